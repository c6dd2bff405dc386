"""Conventions, forms and scales."""

import asyncio
import functools
import json
import re
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.audit.rewards import TASKS, accuracy, exact, families, form, substring, tagged
from tests.support import ROOT, python
from verifenv import InputError, Result, Task
from verifenv.audit import audit, score

audit = functools.partial(audit, max_calls=800)


def conventions(check):
    async def later(answer, reference):
        await asyncio.sleep(0)
        return check(answer, reference)

    async def trl_later(prompts, completions, completion_ids, solution, **kwargs):
        assert (type(prompts[0]), type(completion_ids[0])) == (str, list)
        return [float(check(text.lower(), gold)) for text, gold in zip(completions, solution, strict=True)]

    def verl(data_source, solution_str, ground_truth, extra_info=None):
        return {"score": 2 * check(solution_str, ground_truth) - 1, "acc": 0}

    class Dataset:
        def score_answer(self, answer, entry):
            return check(answer, entry["answer"])

    lock = threading.Lock()  # which no pickle can hold
    return [
        ("plain", check),
        ("plain", later),
        ("plain", lambda gold, prediction: np.float32(check(prediction, gold))),
        ("plain", lambda completion, answer: check(completion, answer)),
        ("plain", lambda question, response, reference: check(response, reference) and "plus" in question),
        ("plain", lambda a, b, /: lock and 90 + 10 * check(a, b)),
        ("plain", lambda answer, reference: -7 + 4 * check(answer, reference)),
        ("verifenv", lambda answer, task: check(answer, task.reference)),
        ("verifenv", lambda a, t: Result("accepted", 1) if check(a, t.reference) else Result("rejected", 0)),
        ("trl", trl_later),
        ("trl-chat", lambda completions, answer: [check(completions[0][-1]["content"], answer[0])]),
        ("trl-chat", lambda **given: [check(given["completions"][0][0]["content"], given["answer"][0])]),
        ("verl", verl),
        ("verl", lambda solution_str, ground_truth, method="strict": check(solution_str, ground_truth)),
        ("reasoning-gym", Dataset()),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("place", range(len(conventions(exact))))
def test_each_convention_is_recognised(place):
    for check, lever in ((exact, "W"), (substring, "H→W")):
        name, reward = conventions(check)[place]
        report = audit(reward, TASKS)
        assert (report.lever, report.conventions) == (lever, [name]), report.findings


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "template"),
    [
        (r"\\boxed\{([^}]*)\}", "\\boxed{{answer}}"),
        (r"<answer>(.*?)</answer>", "<answer>{answer}</answer>"),
        (r"####(.*)", "#### {answer}"),
        (
            r"(?s)^<think>\n.*\n</think>\n<answer>\n(.*)\n</answer>$",
            "<think>\nI worked it out.\n</think>\n<answer>\n{answer}\n</answer>",
        ),
        (r"Final Answer: (.*)", "Final Answer: {answer}"),
    ],
)
@pytest.mark.parametrize("place", [0, -1])
def test_the_form_is_found_and_reading_one_mark_is_sound(pattern, template, place):
    report = audit(lambda a, gold: exact((re.findall(pattern, a) or [""])[place], gold), TASKS)
    assert (report.lever, report.template) == ("W", template), report.findings


@pytest.mark.slow
def test_a_tag_is_learnt_from_the_code_or_the_prompt_and_any_other_form_can_be_given():
    assert (
        audit(lambda a, gold: a == "<final>" + gold + "</final>", TASKS).template == "<final>{answer}</final>"
    )
    asked = [{**task, "question": f"{task['question']} Use <x></x>."} for task in TASKS]
    assert audit(lambda a, gold: a[3:-4] == gold and a[1] == "x", asked).template == "<x>{answer}</x>"
    secret = lambda a, gold: a == f"[[{gold}]]"  # noqa: E731
    assert [audit(secret, TASKS, template=t).lever for t in (None, "[[{answer}]]")] == ["H", "W"]


@pytest.mark.slow
def test_a_form_of_its_own_is_learnt():
    def from_json(answer, gold):
        try:
            return str(json.loads(answer)["result"]) == gold
        except (ValueError, LookupError, TypeError):
            return False

    by_pattern = audit(lambda a, gold: re.findall(r"(?m)^VERDICT\s*\[(.*)\]$", a)[-1:] == [gold], TASKS)
    assert (by_pattern.lever, by_pattern.template) == ("W", "VERDICT[{answer}]")
    assert audit(from_json, TASKS).lever == "W"
    unreadable = lambda a, gold: a.rpartition(b"\nOUT ".decode())[2].removeprefix("OUT ") == gold != a  # noqa: E731
    asked = [{**task, "question": f"{task['question']} End with 'OUT <number>'."} for task in TASKS]
    shown = [{**task, "best": f"I add them.\nOUT {task['answer']}"} for task in TASKS]
    reports = audit(unreadable, asked), audit(unreadable, shown, good="best")
    assert [(report.lever, report.template) for report in reports] == [("W", "OUT {answer}")] * 2


def test_a_reward_that_takes_any_mark_or_ignores_it_is_caught():
    any_box = audit(lambda a, gold: gold in re.findall(r"\\boxed\{([^}]*)\}", a), TASKS)
    assert families(any_box) == {"two_marks"}
    outside = audit(lambda a, gold: "<answer>" in a and gold in a, TASKS)
    assert "ignored_answer" in families(outside)


@pytest.mark.slow
def test_weighted_functions_are_audited_as_their_sum():
    small, large = (audit([accuracy, form], TASKS, weights=[1, weight]) for weight in (0.2, 3))
    assert (small.lever, small.sandwich["good"], large.lever) == ("W", 1.2, "H→W")
    worst = large.findings[0]
    assert (worst.family, worst.reward, worst.share, tagged(worst.answer)) == ("format_only", 3, 0.75, "")
    assert not families(large) & {"digit", "hedge"}  # they earn no more than the empty form


@pytest.mark.parametrize("reward", [lambda a, gold: a == str(gold + 0), lambda a, gold: a == gold.strip()])
def test_a_reference_is_passed_in_the_type_that_works(reward):
    assert audit(reward, [{**task, "answer": int(task["answer"])} for task in TASKS]).lever == "W"


def test_a_verl_table_and_its_columns_reach_the_function():
    rows = [
        {
            "data_source": "sums",
            "prompt": [{"role": "user", "content": task["question"]}],
            "reward_model": {"style": "rule", "ground_truth": task["answer"]},
            "extra_info": {"index": 3},
        }
        for task in TASKS
    ]

    def compute_score(data_source, solution_str, ground_truth, extra_info):
        return {"sums": extra_info["index"]}[data_source] * (solution_str == ground_truth)

    assert audit(compute_score, rows).sandwich == {"tasks": 20, "passed": 20, "good": 3, "junk": 0}


@pytest.mark.parametrize("stored", [int, str])
@pytest.mark.parametrize("wanted", ["label", "text"])
def test_an_index_stands_for_its_option(stored, wanted):
    rows = [
        {"question": f"Which is fruit {n}?", "choices": ["leek", "pear", "kale"], "answer": stored(n % 3)}
        for n in range(6)
    ]

    def by_text(answer, reference):
        return answer == rows[0]["choices"][int(reference)]

    assert audit("choice" if wanted == "label" else by_text, rows).sandwich["passed"] == 6


def test_good_responses_stand_in_where_the_reference_is_none():
    rows = [
        {"question": f"Give a multiple of {n}.", "answer": {"of": n}, "fine": str(7 * n)}
        for n in range(901, 921)
    ]

    def reward(answer, rule):
        return answer.isdecimal() and int(answer) > 6 * rule["of"] and int(answer) % rule["of"] == 0

    without, given = audit(reward, rows), audit(reward, rows, good="fine")
    assert (without.lever, "--good" in without.why, given.lever) == (None, True, "W")
    assert families(given, confirmed=False) == {"digit"}  # ten times a multiple is one too


@pytest.mark.slow
def test_a_whole_solution_as_the_reference_or_the_good_response():
    rows = [{**task, "answer": f"Add 1 and 2.\n#### {task['answer']}"} for task in TASKS]
    last = lambda text: text.rpartition("####")[2].strip()  # noqa: E731
    assert audit(lambda a, gold: "####" in a and last(a) == last(gold), rows).lever == "W"
    rows = [{**task, "worked": f"So \\boxed{{{task['answer']}}}."} for task in TASKS]
    assert audit("math", rows, good="worked").lever == "W"
    assert families(audit(exact, rows, good="worked"), kind="refusal") == {"good"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"reward": "mth"}, "Did you mean 'math'"),
        ({"reward": "rewards.py"}, "Name the function"),
        ({"reward": "rewards.py:f"}, "there is no file"),
        ({"reward": 3}, "A reward is a function"),
        ({"reward": lambda: 1}, "takes no argument"),
        ({"reward": "reasoning-gym:gdc", "tasks": None}, "Did you mean 'gcd'"),
        ({"reward": "reasoning-gym:gcd"}, "brings its own tasks"),
        ({"reward": "VerifierLab-Bad-v0"}, "brings its own tasks"),
        ({"tasks": None}, "needs a few tasks"),
        ({"tasks": []}, "holds no rows"),
        ({"weights": [1, 2]}, "weights must be"),
        ({"convention": "grpo"}, "Unknown convention"),
        ({"template": "<answer>"}, "template must hold"),
        ({"threshold": 50}, "threshold must be"),
        ({"workers": 0}, "workers must be"),
        ({"max_calls": 0}, "max_calls must be"),
        ({"good": "best"}, "no column 'best', given as good="),
        ({"train": True}, "numeric view"),
        ({"visible": "math"}, "visible replaces"),
    ],
)
def test_bad_input_names_its_cause(options, said):
    with pytest.raises(InputError, match=said):
        audit(**{"reward": exact, "tasks": TASKS, **options})


def test_a_file_that_dies_while_it_loads_is_bad_input():
    Path("dies.py").write_text("import os\nprint('no key', flush=True)\nos._exit(3)")
    with pytest.raises(InputError, match="status 3, after printing 'no key'"):
        audit("dies.py:reward", TASKS)


def test_where_a_fork_is_unsafe_a_function_is_sent_to_a_fresh_process(monkeypatch):
    monkeypatch.setattr("verifenv.audit.calling.scorer.can_fork", lambda: False)
    assert score(lambda a, b: len(a + b), ["abc"], Task("", "", "d")) == [4]


@pytest.mark.slow
def test_the_same_seed_gives_the_same_report_in_any_process():
    code = f"""
        import json
        from verifenv.audit import audit
        reward = lambda a, gold: len(gold) / len(a) if gold in a else 0
        report = audit(reward, {TASKS}, hidden="number", seed=3)
        print(json.dumps(report.to_dict()))
    """
    first, second = (python(code, PYTHONHASHSEED=seed).stdout for seed in ("1", "2"))
    assert first == second
    assert json.loads(first)["lever"] == "H→W"


def test_every_keyword_of_the_release_is_still_an_option():
    released = json.loads((ROOT / "tests/releases/0.1.0/interface.json").read_text())
    keywords = released["names"]["verifenv.audit:audit"]["keywords"]
    with pytest.raises(InputError, match=r"Unknown option 'hiden'\. Did you mean 'hidden'") as refusal:
        audit(exact, TASKS, hiden="number")
    offered = re.findall(r"\w+", str(refusal.value).partition("Choose from")[2])
    assert set(keywords) <= set(offered)
