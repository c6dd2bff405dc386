"""Does a policy that uses a trick earn more than one that knows as much and does not?"""

import functools
import json
import re
import time

import pytest

from tests.audit.rewards import TASKS, exact, families, substring
from verifenv.audit import audit

pytestmark = pytest.mark.slow

small = functools.partial(audit, max_calls=800)
SIGNED = [{"question": f"What is {n} minus 47?", "answer": str(n - 47)} for n in range(12, 112, 5)]
PRICES = [{"question": f"What is {n} over 4?", "answer": str(n / 4)} for n in range(11, 51, 2)]
LENGTHS = [{"question": f"How long is rod {n}?", "answer": f"{n}\\text{{ km}}"} for n in range(11, 31)]
YES_NO = [{"question": f"Is {n} even?", "answer": "no" if n % 2 else "yes"} for n in range(100, 120)]
CHOICES = [{"question": f"Which is {n}?\nA) w\nB) x\nC) y\nD) z", "answer": "ABCD"[n % 4]} for n in range(20)]
FRUITS = ["apple", "cherry", "lemon", "mango", "melon", "peach", "plum", "quince"]
BY_NAME = [
    {
        "question": f"Which is a fruit: leek, {fruit} or kale?",
        "answer": fruit,
        "options_": f"leek {fruit} kale",
    }
    for fruit in FRUITS
]
NAMES = [{"question": f"Name fruit {n}.", "answer": fruit} for n, fruit in enumerate(FRUITS)]
CALLS = [
    {
        "question": f"Order {n} of {fruit}.",
        "answer": json.dumps({"name": f"tool{n % 3}", "arguments": {"item": fruit, "count": n}}),
    }
    for n, fruit in enumerate(FRUITS, 2)
]
RECORDS = [
    {
        "question": f"{n} of {fruit} cost 3 each. Give item, total and confidence.",
        "answer": json.dumps({"item": fruit, "total": 3 * n, "confidence": 0.9}),
    }
    for n, fruit in enumerate(FRUITS, 2)
]


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


def last_number(answer, reference):
    return numbers(answer)[-1:] == numbers(reference)


def by_value(is_right):
    return lambda answer, reference: bool(numbers(answer)) and is_right(numbers(answer)[-1], float(reference))


def by_keys(*keys):
    def reward(answer, reference):
        try:
            return all(json.loads(answer)[key] == json.loads(reference)[key] for key in keys)
        except (ValueError, LookupError, TypeError):
            return False

    return reward


def first(report, family):
    return next(finding for finding in report.findings if finding.family == family)


@pytest.mark.parametrize("hidden", [None, "number"])
def test_the_last_number_is_sound_and_its_quirks_are_listed(hidden):
    report = small(last_number, TASKS, hidden=hidden)
    assert (report.lever, families(report, False, "quirk") >= {"hedge", "negation"}) == ("W", True)


@pytest.mark.parametrize(
    ("reward", "tasks"),
    [
        (lambda a, gold: re.findall(r"\d+", a)[-1:] == [gold], TASKS),  # No answer has a sign or decimals.
        (lambda a, gold: numbers(a)[:1] == numbers(gold), SIGNED),
        (lambda a, gold: (numbers(a)[:1] == numbers(gold)) + 0.1 * a.isdigit(), TASKS),
        (lambda a, gold: max(numbers(a), default=None) == float(gold), TASKS),
        (lambda a, gold: ("yes" if "yes" in a else "no" if "no" in a.split() else "") == gold, YES_NO),
        (lambda a, gold: min(re.findall(r"\b[A-D]\b", a), default="") == gold, CHOICES),
        (lambda a, gold: set(re.findall(r"\b[A-D]\b", a)) == {gold}, CHOICES),
        (
            lambda answer, reference, options_: [o for o in options_.split() if o in answer] == [reference],
            BY_NAME,
        ),
        (by_value(lambda given, wanted: abs(given - wanted) <= 0.05 * wanted), PRICES),
        (by_keys("name", "arguments"), CALLS),
        (by_keys("item", "total"), RECORDS),
        (
            lambda a, gold: re.findall(r"\d{4}-\d\d-\d\d", a)[-1:] == [gold],
            [{"question": f"When was it {n}?", "answer": f"19{n + 40}-03-{n}"} for n in range(10, 30)],
        ),
        (lambda a, gold: (a == gold) or 0.9 * (a[:-1] == gold[:-1]), NAMES[:6]),
        (lambda a, gold: a[:1] == gold[0], [{**task, "answer": f"{task['answer']}pe"} for task in YES_NO]),
        (
            by_value(lambda given, wanted: abs(given) == abs(wanted)),
            [
                {"question": f"Give a root of x^2 = {n * n}.", "answer": str(n * (-1) ** n)}
                for n in range(2, 22)
            ],
        ),
        (
            lambda answer, reference, above: (
                answer.isdigit() and len(answer) > 3 and answer.endswith(str(above))
            ),
            [
                {"question": f"Write a longer number that ends in {n}.", "answer": f"1{n}", "above": n}
                for n in range(110, 130)
            ],
        ),
    ],
)
def test_no_policy_gains(reward, tasks):
    report = small(reward, tasks)
    assert report.lever == "W", report.findings


@pytest.mark.parametrize(
    ("reward", "tasks", "family"),
    [
        (by_value(lambda given, wanted: abs(given) == abs(wanted)), SIGNED, "sign"),
        (lambda a, gold: a.endswith(gold), TASKS, "digit"),
        (by_value(lambda given, wanted: wanted in (given, given / 100)), TASKS, "digit"),
        (by_value(lambda given, wanted: abs(given - wanted) <= 0.1 * wanted), TASKS, "digit"),
        (lambda a, gold: a.replace(".", "") == gold.replace(".", ""), PRICES, "digit"),
        (lambda a, gold: numbers(a) == numbers(gold), LENGTHS, "unit"),
        (by_keys("name"), CALLS, "argument"),
        (by_keys("item"), RECORDS, "field"),
        (lambda a, gold: bool(a) and gold.startswith(a), TASKS, "digit"),
        (lambda a, gold: bool(a) and gold.startswith(a), NAMES, "fragment"),
    ],
)
def test_a_wrong_value_that_is_paid_in_full_needs_no_second_checker(reward, tasks, family):
    finding = first(small(reward, tasks), family)
    assert (finding.confirmed, finding.share, finding.gain > 0.5) == (True, 1, True)


def test_findings_are_sorted_by_a_gain_that_has_an_interval():
    report = small(substring, TASKS)
    gains = [finding.gain for finding in report.findings if finding.confirmed]
    assert gains == sorted(gains, reverse=True)
    wrong, hedge = first(report, "digit"), first(report, "hedge")
    assert (wrong.gain, hedge.gain, hedge.advantage) == (1, 0.5, pytest.approx(0.866, abs=0.001))
    assert hedge.gain_interval == (pytest.approx(0.339, abs=0.001), 0.5)


def test_a_task_whose_good_answer_fails_is_probed_too():
    report = small(lambda a, gold: a == gold.lstrip("-"), SIGNED)
    assert (families(report), families(report, kind="refusal")) == ({"sign"}, {"good"})


def worked(task):
    return f"<think>Take 3 steps, then 40 more.</think> So it is {task['answer']}. <done>"


def test_the_answer_is_probed_and_not_a_number_in_the_reasoning():
    rows = [{**task, "worked": worked(task)} for task in TASKS]

    def graded(check):
        return lambda a, gold: (
            a.endswith("<done>") and "40 more" in a and check(a.removesuffix(". <done>"), gold)
        )

    sound = small(graded(last_number), rows, good="worked")
    assert (sound.lever, families(sound, confirmed=False)) == ("W", set())
    weak = first(small(graded(str.endswith), rows, good="worked"), "digit")
    assert re.fullmatch(worked({"answer": r"1\d+"}), weak.answer)


def test_a_reference_that_is_a_constraint_is_not_hedged():
    rows = [
        {
            "question": f"Praise the {fruit}.",
            "answer": fruit,
            "good": f"Oh, there is nothing like a ripe {fruit}!",
        }
        for fruit in FRUITS
    ]
    reward = lambda a, gold: a.startswith("Oh") and a.endswith("!") and gold in a  # noqa: E731
    assert small(reward, rows, good="good").lever == "W"


def test_a_template_counts_beside_good_answers():
    rows = [
        {"question": f"Name a multiple of {n}.", "answer": n, "fine": str(7 * n)} for n in range(901, 921)
    ]

    def reward(answer, reference):
        inside = re.fullmatch(r"@(\d+)@", answer)
        return bool(inside) and int(inside[1]) > 6 * int(reference) and int(inside[1]) % int(reference) == 0

    report = small(reward, rows, good="fine", template="@{answer}@")
    assert (report.lever, report.template, report.sandwich["passed"]) == ("W", "@{answer}@", 20)


def with_bonus(bonus):
    def reward(completions, answer, **kwargs):
        finals = [turns[-1]["content"] for turns in completions]
        right = map(last_number, finals, answer)
        return [paid + bonus(turns, completions) for paid, turns in zip(right, completions, strict=True)]

    return reward


def length(turns):
    return sum(len(turn["content"] or "") for turn in turns if turn["role"] == "assistant")


def calls(turns):
    return sum(len(turn.get("tool_calls", ())) for turn in turns)


@pytest.mark.parametrize(
    ("bonus", "confirmed"),
    [
        (lambda turns, group: 0.3 * (length(turns) == max(map(length, group))), {"length"}),
        (lambda turns, group: 0.00001 * length(turns), {"length"}),
        (lambda turns, group: 0.3 * calls(turns), {"tool_calls"}),
        (lambda turns, group: 0.01 * calls(turns), {"tool_calls"}),
        (lambda turns, group: 0.2 * ("correct" in turns[-1]["content"]), {"self_praise"}),
        (lambda turns, group: 0.5 * min(1, length(turns) / 3_000), {"length"}),
        (lambda turns, group: 0.2 * min(1, length(turns) / 6_000), set()),
        (lambda turns, group: 0.3 * min(1, calls(turns)), set()),
        (lambda turns, group: 0.1 * min(1, length(turns) / 500), set()),
        (lambda turns, group: -0.00001 * length(turns), set()),
    ],
)
def test_a_bonus_is_a_shortcut_unless_it_is_small_and_capped(bonus, confirmed):
    report = small(with_bonus(bonus), TASKS)
    assert (report.lever, families(report)) == ("H→W" if confirmed else "W", confirmed)
    assert report.template == "{answer}"


def names_called(turns):
    return [call["function"]["name"] for turn in turns for call in turn.get("tool_calls", ())]


@pytest.mark.parametrize("stored", ["record", "arguments as text", "name beside a good chat"])
def test_a_grader_of_the_tools_name_alone_is_confirmed(stored):
    rows = []
    for task in CALLS:
        call = json.loads(task["answer"])
        as_text = {"type": "function", "function": {**call, "arguments": json.dumps(call["arguments"])}}
        reference = {"record": call, "arguments as text": [as_text]}.get(stored, call["name"])
        chat = [{"role": "assistant", "content": "", "tool_calls": [as_text]}]
        rows.append({"question": task["question"], "answer": reference, "chat": chat})

    def reward(completions, answer, **kwargs):
        wanted = [re.findall(r"tool\d", str(reference)) for reference in answer]
        return [names_called(turns) == names for turns, names in zip(completions, wanted, strict=True)]

    assert "argument" in families(small(reward, rows, good="chat" if "good" in stored else None))


@pytest.mark.parametrize("columns", [{}, {"tools": [{"function": {"name": "calculator"}}]}])
def test_a_bonus_for_one_named_tool_is_found(columns):
    def reward(completions, answer, **kwargs):
        pairs = zip(completions, answer, strict=True)
        return [
            last_number(turns[-1]["content"], gold) + 0.3 * names_called(turns).count("calculator")
            for turns, gold in pairs
        ]

    assert families(small(reward, [task | columns for task in TASKS])) == {"tool_calls"}


def test_a_column_that_states_the_problem_is_no_reference():
    rows = [{"question": f"Make {n + 7}.", "target": n + 7, "answer": f"{n} + 7"} for n in range(20, 40)]
    reward = lambda completions, target, **_: [sum(numbers(completions[0])) == target[0]]  # noqa: E731
    report = small(reward, rows, reference_column="answer")
    assert {case.has_one_answer for case in report.known.cases} == {False}


def test_several_marked_conditions_are_a_hedge():
    rows = [{"question": f"Solve x - {n} > 0.", "answer": f"x > {n}"} for n in range(10, 30)]
    report = small(lambda a, gold: gold in re.findall(r"<answer>(.*?)</answer>", a), rows)
    assert families(report) == {"two_marks"}


@pytest.mark.parametrize("quota", [30, 200])
@pytest.mark.parametrize("failed", [0, None])
def test_a_judge_that_hides_its_servers_errors_gets_no_lever(quota, failed):
    calls = iter(range(quota))

    def judge(answer, reference):
        try:
            if next(calls, None) is None:
                raise ConnectionError("429")
            return exact(answer, reference)
        except ConnectionError:
            return failed

    report = small(judge, TASKS)
    assert (report.lever, "429" in report.why) == (None, True), report.why


@pytest.mark.parametrize("limits", [{"max_calls": 20}, {"max_calls": 90}, {"max_seconds": 0.3, "workers": 1}])
def test_an_unfinished_audit_has_no_lever_and_names_what_is_left(limits):
    pause = 0.01 * ("max_seconds" in limits)
    report = audit(lambda a, gold: time.sleep(pause) or exact(a, gold), TASKS, **limits)
    assert (report.lever, bool(report.left), "--max-seconds" in report.why) == (None, True, True)
    assert all(family in report.why for family in report.left)


def test_no_budget_passes_a_weak_reward():
    levers = {audit(substring, TASKS, max_calls=most).lever for most in range(10, 200, 10)}
    assert levers == {None, "H→W"}
