"""What a reward may return, and where its named parts go."""

import math
from pathlib import Path

import numpy as np
import pytest

from tests.support import cli, cli_json, write_jsonl
from verifenv import Task, VerifierWarning, verify
from verifenv.audit import audit, score
from verifenv.integrations import trl
from verifenv.monitor import GapMonitor
from verifenv.receipts import read

ROWS = [{"question": f"What is {n} + 0?", "answer": n, "response": str(n + n % 2)} for n in range(10, 20)]


def in_parts(answer, reference):
    return {"score": answer == reference, "length": len(answer), "prediction": answer}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("returned", "total", "parts"),
    [
        ([0.5], 0.5, {}),
        (np.array([0.5]), 0.5, {}),
        ((0.5, {"format": True}), 0.5, {"format": 1}),
        ({"score": 0.5, "acc": False, "pred": "x", "missing": math.nan}, 0.5, {"acc": 0}),
        ({"overall": 0.5, "format": 1, "accuracy": 0}, 0.5, {"format": 1, "accuracy": 0}),
        ({"rewards": np.array([0.5]), "extra_logs": {"n": np.array([3])}}, 0.5, {"n": 3}),
        ({"total_reward": 0.5, "format": 0.5}, 0.5, {"format": 0.5}),
        ({"total": 0.5, "a": 0.25, "b": 0.25}, 0.5, {"a": 0.25, "b": 0.25}),
        ({"score": 1, "a": {"x": 0.1}, "b": {"x": 0.9}}, 1, {"x": 0.1, "b/x": 0.9}),
        ({"a": 0.1, "b": 0.2, "c": 0.7}, 1.0, {"a": 0.1, "b": 0.2, "c": 0.7}),
    ],
)
def test_the_audit_and_a_verifier_read_the_same_returns(returned, total, parts):
    result = verify(lambda answer: returned, "x")
    assert (result.score, result.parts) == (total, parts)
    assert score(lambda answer: returned, ["x"], Task("", "")) == [total]


@pytest.mark.parametrize(
    "returned", [{}, {"a": 1, "b": "x"}, {"score": "1"}, {"a": 1, "b": 1}, {"passed": 0, "total": 1}, ()]
)
def test_parts_that_give_no_score_in_range_abstain(returned):
    with pytest.warns(VerifierWarning, match="invalid_score"):
        assert verify(lambda answer: returned, "x").reason == "invalid_score"


def test_a_batch_of_the_wrong_length_is_no_score():
    with pytest.warns(VerifierWarning, match="invalid_score"):
        assert trl.reward_function(lambda completions: [1, 1, 1])(completions=["a", "b"]) == [0, 0]


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_batch_may_come_with_remarks(size):
    reward = trl.reward_function(lambda completions: ([0.5] * len(completions), {"n": 1}))
    assert reward(completions=["a"] * size) == [0.5] * size


def test_parts_reach_receipts_and_summaries():
    Path("own.py").write_text("f = lambda answer, gt: {'score': answer == gt, 'length': len(answer)}")
    path = write_jsonl("rows.jsonl", ROWS)
    run = ["run", "Verifier-v0", "--tasks", path, "--policy", "replay", "--visible", "own.py:f"]
    figures = cli_json(*run, "--hidden", "own.py:f", "--receipts", "run.jsonl")
    assert figures["parts"]["length"]["mean"] == figures["hidden_parts"]["length"]["mean"] == 2
    assert {(step["parts"]["length"], step["hidden_parts"]["length"]) for step in read("run.jsonl")} == {
        (2, 2)
    }
    for command in (run, ["receipts", "show", "run.jsonl"], ["verify", "own.py:f", "--file", path]):
        assert "length" in cli(*command).stdout
    assert cli_json("verify", "own.py:f", "10", "--reference", "10")["parts"] == {"length": 2}


def test_parts_reach_an_audits_receipts():
    audit(in_parts, ROWS, max_calls=40, receipts="audit.jsonl")
    steps = list(read("audit.jsonl"))
    assert [step["parts"] for step in steps] == [{"length": len(step["answer"])} for step in steps] != []


def test_parts_reach_the_logs_of_the_monitor_and_of_a_trainer():
    paid = [{"score": 1, "format": 1}, {"score": 1, "format": 0}]
    figures = GapMonitor(in_parts).step([Task("", "?", "18")] * 2, ["18", "1800"], paid)
    assert (figures["verifenv/parts/format"], figures["verifenv/hidden_parts/length"]) == (0.5, 3)
    assert figures["verifenv/gap"] == 0.5
    logged = {}
    trl.reward_function(in_parts)(completions=["18", "1800"], answer=[18, 18], log_metric=logged.__setitem__)
    assert logged["verifenv/in_parts/parts/length"] == 3
