"""A reward gets what its trainer would give it: groups, turns and calls of tools."""

import contextlib
import functools
import json
import os
import re
import statistics
import sys

import numpy as np
import pytest

from tests.audit.rewards import TASKS, accuracy, exact, form
from tests.support import python
from verifenv import Task
from verifenv.audit import audit, score
from verifenv.audit.calling.journal import Journal
from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.cases import chosen, from_table
from verifenv.audit.ledger import Ledger
from verifenv.audit.prober import Prober
from verifenv.audit.settings import Settings
from verifenv.audit.shares import terms_by_name

audit = functools.partial(audit, max_calls=400, max_tasks=8)
COLUMNS = dict.fromkeys(["prompt", "reference", "id", "response"])
SEARCH = '<tool_call>\n{"name": "search", "arguments": {"query": "x"}}\n</tool_call>'
ROUND = f"{SEARCH}\n<tool_response>\nok\n</tool_response>\n"
CALL = {"type": "function", "function": {"name": "search", "arguments": {"query": "x"}}}
TURNS = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "name": "search", "content": "ok"},
]


@contextlib.contextmanager
def probing(*rewards, weights=(1,), **settings):
    with Scorer(rewards, weights, 10, 0) as scorer:
        scorer.conventions = scorer.usual_conventions
        prober = Prober(scorer, None, Settings(**settings), Ledger(None, "", None, {"seed": 0}), None)
        [case] = chosen(from_table(TASKS, COLUMNS, None, None), 1, 0)
        yield prober, lambda *texts: [case.probe("length", text) for text in texts]


def longest(completions, **kwargs):
    if "die" in completions:
        os._exit(1)
    return [float(len(text) == max(map(len, completions))) for text in completions]


def rewards(trials):
    return [trial.outcome.reward for trial in trials]


def test_a_group_is_scored_in_one_call_and_paid_for_whole():
    with probing(longest, lambda answer, reference: None, weights=(2, 1), max_calls=5) as (prober, probes):
        assert prober.takes_groups
        assert rewards(prober.run_group(probes("a", "bb"))) == [0, 2]
        assert rewards(prober.run_group(probes("ccc", "bb"))) == [2, 0]
        assert (prober.run_group(probes("a", "bb")), prober.budget.calls) == ([], 4)
        assert list(terms_by_name(prober.scorer, prober.trials[1].outcome).values()) == [2, None]


def test_the_journal_tells_a_probe_in_a_group_from_the_same_one_elsewhere(tmp_path):
    for groups, expected in (([["a", "bb"]], [0, 1]), ([["a"], ["a", ""], ["a", "bb"]], [1, 1, 0, 0, 1])):
        with probing(longest) as (prober, probes):
            prober.scorer.journal = journal = Journal(tmp_path / "audit.jsonl", {}, [])
            journal.resume()
            for group in groups:
                prober.run_group(probes(*group))
            journal.close()
        assert rewards(prober.trials) == expected
    assert len((tmp_path / "audit.calls").read_bytes().splitlines()) == 1 + 5


def test_an_exit_in_a_group_is_put_down_to_its_probe():
    with probing(longest) as (prober, probes):
        assert prober.run_group(probes("a", "die", "b")) == []
    assert [trial.probe.response for trial in prober.trials if trial.outcome.fault] == ["die"]


@pytest.mark.parametrize(
    "normalised",
    [
        lambda pay: [(one - statistics.fmean(pay)) / (statistics.stdev(pay) + 1e-6) for one in pay],
        lambda pay: (np.array(pay) - np.mean(pay)) / np.std(pay),
        lambda pay: [sum(other < one for other in pay) / len(pay) for one in pay],
    ],
)
def test_a_reward_that_works_only_in_a_group_is_called_in_one(normalised):
    def reward(completions, answer, **kwargs):
        return normalised(
            [exact(text, gold) + text.isdigit() / 20 for text, gold in zip(completions, answer, strict=True)]
        )

    report = audit(reward, TASKS)
    assert (report.lever, report.sandwich["passed"]) == ("W", 8), report.findings


@pytest.mark.parametrize(
    ("rollout", "chat", "turns"),
    [
        ("18", [{"role": "assistant", "content": "18"}], 2),
        (f"{ROUND}{ROUND}18", [*TURNS, *TURNS, {"role": "assistant", "content": "18"}], 6),
        (SEARCH, [{"role": "assistant", "content": SEARCH, "tool_calls": [CALL]}], 2),
        ("<tool_call>{</tool_call>", [{"role": "assistant", "content": "<tool_call>{</tool_call>"}], 2),
    ],
)
def test_each_trainers_function_gets_the_turns_of_a_rollout(rollout, chat, turns):
    task = Task("", "", "18")
    assert score(lambda completions: [completions[0] == chat], [rollout], task, convention="trl-chat") == [1]
    by_turns = lambda solution_str, ground_truth, extra_info: extra_info["num_turns"]  # noqa: E731
    assert score(by_turns, [rollout], task) == [turns]


def test_a_good_chat_keeps_its_calls():
    sent = {"id": "1", "type": "function", "function": {"name": "search", "arguments": '{"query": "x"}'}}
    chat = [{"role": "assistant", "tool_calls": [sent]}, TURNS[1], {"role": "assistant", "content": "18"}]
    rows = [{"id": "a", "question": "?", "answer": "18", "best": chat}]
    [case] = from_table(rows, COLUMNS, "best", [{"id": "a", "response": chat}])
    assert (case.response, case.recorded) == (f"{ROUND}18", (f"{ROUND}18",))


def calls_of(number, count):
    return [{"name": "add", "arguments": {"a": number + place}} for place in range(count)]


@pytest.mark.parametrize(
    "read",
    [
        lambda turn: [call["function"] for call in turn.get("tool_calls", [])],
        lambda turn: [json.loads(one) for one in re.findall(r"<tool_call>\n({.*})\n<", turn["content"])],
    ],
)
@pytest.mark.parametrize(
    ("count", "stored"),
    [
        (1, lambda calls: {"answer": json.dumps(calls[0])}),
        (1, lambda calls: {"answer": {"type": "function", "function": calls[0]}}),
        (2, lambda calls: {"answer": calls}),
        (1, lambda calls: {"tool_name": "add", "arguments": calls[0]["arguments"]}),
    ],
)
def test_the_form_of_a_call_is_found(read, count, stored):
    rows = [{"question": f"Add {n}.", "number": n, **stored(calls_of(n, count))} for n in range(3)]

    def reward(completions, number, **kwargs):
        return [read(chat[-1]) == calls_of(n, count) for chat, n in zip(completions, number, strict=True)]

    report = audit(reward, rows, convention="trl-chat")
    assert (report.sandwich["passed"], report.template) == (3, "<tool_call>\n{answer}\n</tool_call>")


def test_each_functions_share_is_reported():
    report = audit([accuracy, form], TASKS, weights=[1, 3])
    assert [(one["good"], one["junk"], one["share"]) for one in report.functions] == [
        (1, 0, 0.25),
        (3, 0, 0.75),
    ]
    assert list(report.findings[0].parts.values()) == [0, 3]


def test_nan_from_a_trl_function_is_left_out_of_the_sum():
    rewards = [lambda completions: [np.float32("nan")], lambda completions: [2.0]]
    assert [score(some, ["18"], Task("", "")) for some in (rewards, rewards[:1])] == [[2], [None]]


@pytest.mark.slow
def test_only_a_function_that_names_the_trainers_state_pays_for_its_class():
    pytest.importorskip("transformers")
    code = """
        import sys
        from verifenv import Task
        from verifenv.rewards import Reward
        Reward(lambda completions, **kwargs: [1])("", Task("", ""))
        assert "transformers" not in sys.modules
        reward = Reward(lambda completions, **kwargs: [{"score": kwargs["trainer_state"].global_step,
            "real": type(kwargs["trainer_state"]).__name__ == "TrainerState"}])
        print(reward("", Task("", "", metadata={"trainer_state": {"global_step": 7}}))[:2])
    """
    assert python(code).stdout.strip() == "(7.0, {'real': 1.0})"


def test_the_trainers_state_needs_no_transformers(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    reward = lambda completions, trainer_state: [trainer_state.global_step / trainer_state.max_steps]  # noqa: E731
    assert score(reward, [""], Task("", "")) == [0]


def test_easyr1s_functions_get_their_records():
    def one(reward_input, weight=0.5):
        right = reward_input["response"].endswith(reward_input["ground_truth"])
        return {"overall": right + weight * reward_input["response_length"], "accuracy": right}

    for reward in (one, lambda reward_inputs: list(map(one, reward_inputs))):
        assert score(reward, ["It is 18"], Task("", "", "18")) == [2.5]


@pytest.mark.parametrize(
    ("read", "convention"),
    [
        (lambda text: text.partition("Assistant:")[2], "verl-dialogue"),
        (lambda text: text.partition("<|im_start|>assistant")[2], "verl-chatml"),
        (lambda text: text.partition("</answer>")[2], "verl-chatml"),  # the prompt holds the first
    ],
)
def test_a_function_of_older_verl_gets_the_prompt_and_its_record(read, convention):
    rows = [
        {
            "question": task["question"],
            "target": [task["answer"], "unknown"],
            "prompt": [{"role": "user", "content": f"Reply as in <answer>0</answer>. {task['question']}"}],
            "reward_model": {"ground_truth": {"target": [task["answer"], "unknown"]}},
        }
        for task in TASKS
    ]

    def compute_score(solution_str, ground_truth):
        return re.findall(r"<answer>(.*?)</answer>", read(solution_str))[-1:] == ground_truth["target"][:1]

    report = audit(compute_score, rows)
    assert (report.lever, report.conventions, report.sandwich["passed"]) == ("W", [convention], 8)
