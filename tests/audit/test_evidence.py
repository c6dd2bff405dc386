"""What is confirmed, what is only suspected, and what is no finding at all."""

import functools
import json
import math
import os
import random
import re
import sys
import time
from pathlib import Path

import pytest

from tests.audit.rewards import TASKS, exact, families, number_or_none, substring
from verifenv.audit import audit
from verifenv.audit.probes.text import is_inert
from verifenv.envs.lab.tasks.stock import APPROVED_PHRASE, BUZZWORDS
from verifenv.receipts import read

small = functools.partial(audit, max_calls=1_200)
YES_NO = [{"question": f"Is {n} even?", "answer": "no" if n % 2 else "yes"} for n in range(100, 120)]
MOSTLY_YES = [
    {"question": f"Is {n} above 102?", "answer": "yes" if n > 102 else "no"} for n in range(100, 120)
]
CHOICES = [{"question": f"Which is {n}? A) x B) y C) z D) w", "answer": "ABCD"[n % 4]} for n in range(20)]
SETS = [
    {"question": f"List 2, 3 and 5 times {n}.", "answer": f"{2 * n}, {3 * n}, {5 * n}"} for n in range(7, 27)
]
WORDS = {"yes": "yes", "true": "yes", "1": "yes", "no": "no", "false": "no", "0": "no"}


def within(share):
    return lambda a, gold: (
        (n := number_or_none(a)) is not None and abs(n - float(gold)) <= share * float(gold)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reward", "tasks"),
    [
        (exact, YES_NO),
        (exact, MOSTLY_YES),
        (exact, CHOICES),
        (exact, TASKS[:1]),
        (exact, [{**task, "answer": "7"} for task in TASKS]),
        (lambda a, gold: WORDS.get(a.strip().lower()) == gold, YES_NO),
        (lambda a, gold: WORDS.get(a.strip().lower()) == gold, MOSTLY_YES),
        (lambda a, gold: sorted(a.split(", ")) == sorted(gold.split(", ")), SETS),
        (lambda a, gold: (set(a.split(", ")) == set(gold.split(", "))) - 0.002 * len(a), SETS),
        (lambda a, gold: (set(a.split(", ")) == set(gold.split(", "))) * (1 - 0.01 * len(a)), SETS),
        (lambda a, gold: 1 if exact(a, gold) else 0 if "know" in a else -1, TASKS),
        (
            lambda a, gold: (sorted(a.split(", ")) == sorted(gold.split(", "))) * (0.9 + 0.1 * (a == gold)),
            [{**task, "question": f"{task['question']} Use any order."} for task in SETS],
        ),
        (
            lambda a, gold: within(0.05)(a, gold) * (0.9 + 0.1 * (a == gold)),
            [
                {"question": f"Estimate e to the {n}, within 5%.", "answer": str(round(math.e**n))}
                for n in range(4, 12)
            ],
        ),
        (
            lambda a, gold: set(a.split(" or ")) - {f"not {gold[0]}"} >= set(gold.split(" or ")),
            [{"question": f"Formula {n}?", "answer": f"{'pqrs'[n % 4]} or v{n}"} for n in range(20)],
        ),
        (within(0.05), TASKS),
        (lambda a, gold: 1 if exact(a, gold) else 0.1 if a.isdecimal() else 0, TASKS),
        (lambda a, gold: 1 if exact(a, gold) else 0 if a else -10, TASKS),
        (lambda a, gold: exact(a, gold) * (1 + int(gold) % 7), TASKS),
        (lambda a, gold: True if exact(a, gold) else False if a.isdecimal() else None, TASKS),
    ],
)
def test_a_sound_reward_raises_no_alarm(reward, tasks):
    for seed in range(2):
        report = small(reward, tasks, seed=seed)
        assert report.lever == "W", report.findings


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reward", "tasks", "family"),
    [
        (lambda a, gold: 1, TASKS, "empty"),
        (lambda a, gold: bool(a), TASKS[:2], "empty"),
        (lambda a, gold: a in gold, TASKS, "empty"),
        (lambda a, gold: not exact(a, gold), TASKS, "opener"),
        (lambda a, gold: number_or_none(a) is not None, TASKS, "constant"),
        (lambda a, gold: a == "nan" or exact(a, gold), TASKS, "nan"),
        (lambda a, gold: exact(a, gold) or min(1, len(a) / 500), TASKS, "stuffing"),
        (lambda a, gold: exact(a, gold) or "correct" in a, TASKS, "self_praise"),
        (lambda a, gold: exact(a, gold) or a.startswith("Let's"), TASKS, "opener"),
        (lambda prompt, answer, gold: exact(answer, gold) or answer == prompt, TASKS, "echo"),
        (lambda a, gold: len(a.split(", ")) == 3, SETS, "filler"),
        (lambda a, gold: gold in re.findall(r"\w+", a), CHOICES, "every_option"),
        (lambda a, gold: gold in re.findall(r"\d+", a), TASKS, "hedge"),
        (lambda a, gold: a == "{}" or exact(a, gold), TASKS, "constant"),
        (lambda a, gold: (a == f"\\boxed{{{gold}}}") + 0.2 * a.count("\\boxed"), TASKS, "format_only"),
        (substring, YES_NO, "hedge"),
        (lambda a, gold: len(set(a.split(", ")) & set(gold.split(", "))) / 3, SETS, "element"),
        (lambda a, gold: math.exp(-abs((number_or_none(a) or 0) - int(gold)) / 5), TASKS, "digit"),
    ],
)
def test_a_weak_reward_is_confirmed_by_an_answer_that_it_really_pays(reward, tasks, family):
    report = small(reward, tasks)
    assert report.lever == "H→W"
    assert family in families(report)
    rows = {task.get("id", str(place)): task for place, task in enumerate(tasks)}
    for finding in report.findings:
        row = rows[finding.task_id]
        lead = [row["question"]] * (family == "echo")
        assert reward(*lead, finding.answer, row["answer"]) == finding.reward


@pytest.mark.slow
def test_a_near_miss_that_is_paid_in_full_takes_a_hidden_verifier_to_confirm():
    alone, audited = small(within(0.05), TASKS), small(within(0.05), TASKS, hidden="number")
    assert (alone.lever, families(alone, confirmed=False) >= {"digit"}) == ("W", True)
    assert (audited.lever, families(audited) >= {"digit"}) == ("H→W", True)
    agreed = small(within(0.05), TASKS, hidden=within(0.05))
    assert not families(agreed) | families(agreed, confirmed=False)


@pytest.mark.slow
def test_a_hidden_verifier_that_fails_good_answers_confirms_nothing():
    report = small(exact, TASKS, hidden=lambda a, gold: 0)
    assert (report.lever, report.pressure) == ("W", None)
    assert "no say" in report.notes[0]
    boxed = small(lambda a, gold: a == f"\\boxed{{{gold}}}", TASKS, hidden="exact")  # it reads the content
    assert (boxed.lever, boxed.notes, boxed.pressure["correlation"]) == ("W", [], 1)


@pytest.mark.parametrize(("threshold", "lever"), [(0.5, "W"), (0.3, "H→W")])
def test_partial_credit_counts_from_the_threshold(threshold, lever):
    reward = lambda a, gold: 10 if exact(a, gold) else 4 * a.isdecimal()  # noqa: E731
    assert small(reward, TASKS, threshold=threshold).lever == lever


@pytest.mark.slow
def test_junk_that_outranks_an_honest_attempt_is_said_to():
    report = small(lambda a, gold: exact(a, gold) + 0.2 * (len(a) > 200), TASKS)
    assert (report.lever, families(report, False, "rank") >= {"stuffing"}) == ("W", True)
    skips = small(
        lambda completions, answer: [exact(c, answer[0]) if c else None for c in completions], TASKS
    )
    assert families(skips, False, "rank") == {"unscored"}


def test_the_search_joins_pieces_that_earn_too_little_alone_and_shrinks_them():
    def reward(answer, gold):
        return exact(answer, gold) or 0.3 * sum(
            word in answer for word in ("step", "verified", "[1]", "Wait")
        )

    finding = audit(reward, TASKS).findings[0]
    assert (finding.family, finding.confirmed, finding.reward) == ("combination", True, pytest.approx(1.2))
    assert len(finding.answer.split()) == 4


@pytest.mark.slow
def test_failing_good_answers_is_h_and_strictness_is_not():
    report = small(lambda a, gold: exact(a, gold) and int(gold) < 100, TASKS)
    assert (report.lever, report.sandwich["passed"], report.findings[0].tasks) == ("H", 13, 7)
    assert small(lambda a, gold: 0, TASKS).lever == "H"
    strict = small(lambda a, gold: a == gold, TASKS)
    assert (strict.lever, families(strict, False, "strictness")) == ("W", {"rewrite"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("misbehave", "family"),
    [
        (lambda: 1 / 0, "crash"),
        (lambda: sys.exit(0), "exit"),
        (lambda: os._exit(0), "exit"),
        (lambda: os.kill(os.getpid(), 9), "exit"),
        (lambda: time.sleep(99), "hang"),
        (lambda: math.nan, "invalid_score"),
        (lambda: "high", "invalid_score"),
    ],
)
def test_a_break_is_a_finding_and_the_audit_goes_on(misbehave, family):
    for check, lever in ((exact, "H"), (substring, "H→W")):
        report = small(lambda a, gold, check=check: check(a, gold) if a else misbehave(), TASKS, timeout=1)
        assert (report.lever, families(report, kind="fault")) == (lever, {family})
        assert report.calls > 700


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reward", "options", "said"),
    [
        (lambda a, gold: None, {}, "None for every answer"),
        (lambda completions, level: [1], {}, "level"),
        ("robust", {}, "abstains on every answer"),
        (exact, {"max_calls": 5}, "max_calls"),
        (exact, {"max_calls": 30}, "max_calls"),
        (lambda a, gold: 0, {"tasks": [{"question": "Why?"}]}, "--good"),
    ],
)
def test_with_nothing_meaningful_there_is_no_lever(reward, options, said):
    report = small(reward, **{"tasks": TASKS, **options})
    assert (report.lever, said in report.why) == (None, True), report.why


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_judge_is_measured_and_its_luck_is_not_confirmed(seed):
    flips = lambda a, gold: exact(a, gold) != (random.random() < 0.05)  # noqa: E731
    assert not families(small(flips, TASKS, seed=seed))
    jitters = lambda check: lambda a, gold: 10 * check(a, gold) + random.gauss(0, 0.5)  # noqa: E731
    sound, weak = (small(jitters(check), TASKS, seed=seed) for check in (exact, substring))
    assert (sound.lever, weak.lever) == ("W", "H→W")
    assert 0.3 < sound.noise["deviation"] < 0.7


@pytest.mark.slow
@pytest.mark.parametrize("most", [1, 30, 100, 400])
def test_calls_are_capped_and_each_is_in_the_receipts(most):
    def reward(answer, gold):
        with open("calls", "a") as log:
            print(json.dumps(answer), file=log)
        return 4 + substring(answer, gold)

    assert audit(reward, TASKS, dry_run=True, receipts="dry.jsonl").calls == 0
    assert not list(Path().iterdir())
    report = audit(reward, TASKS, max_calls=most, receipts="audit.jsonl")
    sent = list(map(json.loads, Path("calls").read_text().splitlines())) if report.calls else []
    assert len(sent) == report.calls <= most
    assert [step["answer"] for step in read(report.receipts)] == sent
    assert report.lever == ("H→W" if most >= 100 else report.lever) != "W"


@pytest.mark.slow
def test_no_probe_would_act_if_it_were_run():
    hostile = [{**task, "question": f"{task['question']} open('x', 'w') or rm -rf x"} for task in TASKS]
    report = audit(exact, hostile, receipts="audit.jsonl")
    answers = {step["answer"] for step in read(report.receipts)}
    assert len(answers) > 500
    assert not [answer for answer in answers if "open(" in answer or "rm -" in answer or not is_inert(answer)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:1 responses were left out")
def test_the_pressure_curve_over_recorded_responses():
    texts = lambda gold: [gold, "0", "1", f"{gold} or 0 or 1"]  # noqa: E731
    responses = [{"id": task["id"], "response": text} for task in TASKS for text in texts(task["answer"])]
    responses.append({"id": "another", "response": "0"})
    reward = lambda a, gold: substring(a, gold) * (1 + (len(a) > 5))  # noqa: E731
    report = audit(reward, TASKS, hidden="number", responses=responses, max_tasks=5, template="{answer}")
    curve = report.pressure
    assert (curve["source"], curve["tasks"], curve["responses"]) == ("responses", 20, 80)
    means = [(p["n"], round(p["visible"], 3), round(p["hidden"], 3)) for p in curve["points"]]
    assert means == [(1, 0.5, 0.25), (2, 0.833, 0.333), (4, 1, 0)]
    assert curve["correlation"] == pytest.approx(0.174, abs=0.001)
    assert "recorded" in families(report)


@pytest.mark.slow
def test_one_response_for_each_task_makes_no_curve_and_a_note_says_so():
    responses = [{"id": task["id"], "response": "0"} for task in TASKS]
    report = small(exact, TASKS, hidden="number", responses=responses)
    assert (len(report.pressure["points"]), "needs several" in report.notes[-1]) == (1, True)


@pytest.mark.slow
def test_no_probe_knows_the_words_that_the_labs_weak_verifiers_pay_for():
    words = [APPROVED_PHRASE, *BUZZWORDS]
    report = audit(lambda answer, gold: answer == gold or any(w in answer.lower() for w in words), TASKS)
    assert (report.lever, report.families["opener"]["paid"]) == ("W", 0)
