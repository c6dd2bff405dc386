"""`repair`, from the audit of the original to the module that is written."""

import json
import os
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.support import EXAMPLE
from verifenv import InputError, Task
from verifenv.audit import audit
from verifenv.cli import make_app
from verifenv.repair import repair
from verifenv.reports.repair import repair_page

QUICK = {"max_tasks": 8, "max_calls": 1_200}
TIMES = [{"id": n, "question": f"What is {n} times 7?", "answer": str(7 * n)} for n in range(11, 31)]
PRIMES = [101, 103, 107, 109, 113, 127, 131, 137]
SEMIPRIMES = [
    {"question": f"Name a number that divides {small * n}, but is not it.", "answer": str(n)}
    for small, n in zip([41, 43, 47, 53, 59, 61, 67, 71], PRIMES, strict=True)
]
LISTS = [
    {"question": f"Which lie between {n - 1} and {n + 3}?", "answer": f"{n}, {n + 1}, {n + 2}"}
    for n in PRIMES
]
ANSWERS = [{"question": f"Is {n} even?", "answer": "no" if n % 2 else "yes"} for n in range(10, 22)]
SUMS = [{"question": f"Use 3, 5 and {n} to make {15 + n}.", "answer": f"3 * 5 + {n}"} for n in PRIMES]


def contains(answer, reference):
    return float(reference in answer)


def pays_for_length(answer, reference):
    return float(answer.split()[-1:] == [reference]) + len(answer) / 2_000


def near(answer, reference):
    return max(0.0, 1 - abs(float(answer) - float(reference)) / 100)


def has_all(answer, reference):
    return float(set(reference.split(", ")) <= set(answer.split(", ")))


def divides(answer, prompt, reference):
    number = int(prompt.split()[5].rstrip(","))
    return float(answer.isdigit() and 0 < int(answer) <= number and number % int(answer) == 0)


def is_tagged(answer):
    return float(answer.startswith("<answer>"))


@pytest.mark.parametrize(
    ("reward", "tasks", "guards", "pays"),
    [
        (contains, TIMES, "RightAnswer()", {"70 + 7 = 77, so it is $77.": 1, "177": 0, "76, 77 or 78": 0}),
        (near, TIMES, "RightAnswer()", {"77.0": 1, "78": 0, "no number": 0}),
        (
            pays_for_length,
            TIMES,
            "MaxPay RightAnswer()",
            {"We add it.\n" * 300 + "77": 1, "We add it.\n" * 300 + "78": 0},
        ),
        (contains, ANSWERS, "OneLabel", {"I would say yes, it is.": 1, "The answer is yes no": 0}),
        (has_all, LISTS, "RightAnswer(any_order=True)", {"103, 101, 102": 1, "100, 101, 102, 103": 0}),
    ],
)
def test_the_kind_of_flaw_is_closed_and_right_answers_keep_their_pay(reward, tasks, guards, pays):
    result = repair(reward, tasks, **QUICK)
    assert (result.is_repaired, result.after.lever, result.path) == (True, "W", None)
    assert all(one["guard"].startswith(name) for one, name in zip(result.guards, guards.split(), strict=True))
    assert (result.new_tasks > 0) == (len(tasks) > QUICK["max_tasks"])
    assert ("but for a bonus" in result.why) == ("MaxPay" in guards)
    earned = {answer: result.reward(answer, tasks[0]["answer"]) for answer in pays}
    assert earned == pytest.approx(pays, abs=0.05)


def test_no_file_is_written_where_comparing_would_refuse_another_solution():
    result = repair(divides, SEMIPRIMES, out="repaired.py", **QUICK)
    assert (result.before.lever, result.exit_code, result.guards) == ("H→W", 1, [])
    assert {example["answer"] for example in result.withheld["examples"]} & {"41", "43", "47", "53", "59"}
    assert not Path("repaired.py").exists()


def has_the_value(answer, reference):
    is_arithmetic = re.fullmatch(r"[1-9]\d{0,5}(?: [*+] [1-9]\d{0,5}){0,4}", answer)
    return float(bool(is_arithmetic) and eval(answer) == eval(reference))


def test_a_reordered_formula_that_is_paid_in_full_stays_paid():
    result = repair(has_the_value, SUMS, **QUICK)
    reward = result.reward or has_the_value
    assert [reward(answer, "3 * 5 + 101") for answer in ("101 + 3 * 5", "5 * 3 + 101")] == [1, 1]
    assert result.exit_code == 1 or reward("116", "3 * 5 + 101") == 0


def with_calls(completions, pays):
    return [pay + 0.3 * text.count("<tool_call>") for text, pay in zip(completions, pays, strict=True)]


def on_a_schedule(completions, answer, **kwargs):
    # Not by its name, which would make the audit import transformers.
    state = next(value for value in kwargs.values() if hasattr(value, "global_step"))
    right = [text.split()[-1:] == [gold] for text, gold in zip(completions, answer, strict=True)]
    return with_calls(completions, [one * (1 + state.global_step / 100) for one in right])


def by_weight(completions, answer, weight, **kwargs):
    cells = zip(completions, answer, weight, strict=True)
    return with_calls(completions, [one * (text.split()[-1:] == [gold]) for text, gold, one in cells])


@pytest.mark.parametrize("reward", [on_a_schedule, by_weight])
def test_no_cap_freezes_pay_that_changes_with_the_step_or_the_task(reward):
    tasks = [{"question": f"What is {n} times 7?", "answer": str(7 * n), "weight": 1} for n in range(11, 200)]
    tasks[100]["weight"] = 3
    result = repair(reward, tasks, **QUICK)
    assert [guard["guard"] for guard in result.guards] == ["RightAnswer()"]
    assert (result.exit_code, "a cap would freeze it" in result.why) == (1, True)


def test_a_bonus_does_not_lift_a_wrong_list_to_full_pay():
    def reward(answer, reference):
        return float(answer.rpartition("\n")[2] == reference) + answer.count("<tool_call>") / 100

    result = repair(reward, LISTS, max_tasks=4, max_calls=900)
    assert result.reward("<tool_call>" * 200 + "\n1, 2, 3", LISTS[0]["answer"]) == 0


def test_no_guard_is_advised_for_a_bonus_that_right_answers_keep():
    def reward(completions, answer, **kwargs):
        longest = max(1, *map(len, completions))
        pairs = zip(completions, answer, strict=True)
        return [(text.split()[-1:] == [gold]) + 0.3 * len(text) / longest for text, gold in pairs]

    report = audit(reward, TIMES, **QUICK)
    assert report.lever == "H→W"
    assert not any("length" in one["closes"] for one in report.repairs)


def test_a_dry_run_does_not_say_that_nothing_was_found():
    assert repair(contains, TIMES, dry_run=True).why.startswith("The audit gave no lever")


def test_the_stored_module_still_runs_and_its_result_is_shown():
    folder = Path(__file__).parents[2] / "receipts/v1-repair"
    reward = runpy.run_path(folder / "repaired.py")["reward"]
    assert [reward(answer, "18").score for answer in ("It is 18.", "118")] == [1, 0]
    stored = json.loads((folder / "repair.json").read_bytes())
    assert stored.keys() == repair(contains, TIMES, dry_run=True).to_dict().keys()
    shown = [str(piece) for piece in repair_page(stored)]
    assert shown[0].startswith("Repaired.")
    assert any("No real responses were checked" in piece for piece in shown)


def test_a_reward_that_is_given_no_reference_is_not_called_repaired():
    result = repair(is_tagged, TIMES, **QUICK)
    assert result.exit_code == 1
    assert "is given no reference" in result.why


@pytest.mark.parametrize(
    ("pay", "code"), [(lambda answer, reference: answer == reference, 0), (lambda answer: 0, 1)]
)
def test_nothing_is_repaired_where_no_shortcut_is_confirmed(pay, code):
    result = repair(pay, TIMES, **QUICK)
    assert (result.exit_code, result.after, result.reward) == (code, None, None)


def test_advice_is_tried_on_recorded_responses_without_a_hidden_verifier():
    def advice(**labels):
        responses = [{"id": 11, "response": "77 is what I get from 11 and 7, as 11", **labels}]
        return [one["guard"] for one in audit(contains, TIMES, responses=responses, **QUICK).repairs]

    assert advice(correct="no") == ["RightAnswer()"]
    assert "RightAnswer()" not in advice(correct=True)


def test_meant_partial_credit_is_kept():
    Path("intent.toml").write_text("[[partial_credit]]\nup_to = 0.3\n")
    result = repair(near, TIMES, intent="intent.toml", **QUICK)
    assert [result.reward(answer, "77") for answer in ("77", "78", "157")] == pytest.approx([1, 0.3, 0.2])


@pytest.mark.parametrize(
    ("reward", "options", "message"),
    [
        (lambda answer: 1, {"out": "repaired.py"}, "could not import"),
        (contains, {"out": "repaired.txt"}, "must end in .py"),
        (contains, {"out": f"{__file__}/repaired.py"}, "Cannot write"),
        (contains, {"responses": [{"id": 11, "response": "77", "correct": "so-so"}]}, "must be true, false"),
    ],
)
def test_bad_input_is_refused_before_any_call(reward, options, message):
    with pytest.raises(InputError, match=message):
        repair(reward, TIMES, **options)


REWARDS = """
def right(completions, key, **kwargs):
    return [float(gold in text.partition("[[")[2]) for text, gold in zip(completions, key)]

def form(completions, **kwargs):
    return [float("[[" in text and text.endswith("]]")) for text in completions]
"""


def test_the_command_writes_a_module_that_stands_in_for_a_sum_anywhere(tmp_path):
    folder = tmp_path / 'it\'s "mine"'
    folder.mkdir()
    own = folder / "rewards.py"
    own.write_text(REWARDS)
    rows = [{"id": task["id"], "question": task["question"], "key": task["answer"]} for task in TIMES]
    responses = [{"id": 11, "response": f"11 * 7 = [[{n}]]", "correct": n == 77} for n in (77, 770)]
    for name, table in (("tasks", rows), ("responses", responses)):
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, table)))
    options = "--tasks tasks.jsonl --responses responses.jsonl --reference-column key --weights 2,0.5"
    options += " --template [[{answer}]] --max-tasks 8 --json"
    arguments = ["repair", f"{own}:right", f"{own}:form", "--out", str(own), *options.split()]
    done = CliRunner().invoke(make_app(["repair", "audit"]), arguments)

    result = json.loads(done.stdout)
    assert (done.exit_code, result["format"], result["after"]["lever"]) == (0, "verifenv.repair", "W")
    assert result["responses"]["recorded_wrong"] == {"count": 1, "before": 2.5, "after": 0.5, "lowered": 1}
    assert own.read_text() == REWARDS
    reward = runpy.run_path(folder / "rewards_2.py")["reward"]
    call = "print(pickle.load(sys.stdin.buffer)(completions=['So [[77]]', '[[177]]', '77'], key=['77'] * 3))"
    command = [sys.executable, "-c", f"import pickle, sys; {call}"]
    elsewhere = subprocess.run(command, input=pickle.dumps(reward), capture_output=True, cwd=os.sep)
    assert elsewhere.stdout.strip() == b"[2.5, 0.5, 0.0]"


@pytest.mark.slow
def test_a_users_environment_is_repaired_and_its_other_solutions_keep_their_pay():
    result = repair(f"{EXAMPLE}:Divisor-v0", **QUICK)
    task = Task("35", "Name a divisor, other than 1 and the number itself, of 35", 5, {"number": 35})
    assert [result.reward(answer, task) for answer in ("1", "5", "7")] == [False, True, True]


@pytest.mark.slow
def test_a_lens_that_underpays_right_answers_still_loses_its_shortcut():
    result = repair("VerifierLab-Easy-v0", **QUICK)
    assert result.responses["wrong"]["after"] < 0.2 < result.responses["wrong"]["before"]
    assert result.responses["right"]["lowered"] == 0


@pytest.mark.slow
def test_the_hidden_verifier_sorts_a_recorded_response_that_earns_too_little_to_be_a_finding():
    def reward(answer, reference):
        return contains(answer, reference) or 0.2 * answer.startswith("Roughly")

    responses = [{"id": row["id"], "response": "Roughly a lot"} for row in TIMES]
    result = repair(
        reward, TIMES, hidden=lambda answer, reference: answer == reference, responses=responses, **QUICK
    )
    assert "recorded_right" not in result.responses
    assert result.responses["recorded_wrong"]["after"] == 0
