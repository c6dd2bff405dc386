import dataclasses
import math
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support import make
from verifenv import InputError, Result, Task, VerifierWarning, verify


def returning(value):
    return lambda answer, task: value


@pytest.mark.parametrize(
    ("returned", "options", "verdict", "score"),
    [
        (True, {}, "accepted", 1),
        (np.False_, {}, "rejected", 0),
        (1, {}, "accepted", 1),
        (0.99, {}, "rejected", 0.99),
        (Fraction(1, 2), {"accept_at": 0.5}, "accepted", 0.5),
        (np.float32(0.25), {}, "rejected", 0.25),
        (torch.tensor(0.5), {}, "rejected", 0.5),
        (-1, {"scale": (-1, 1)}, "rejected", 0),
        (8, {"scale": (0, 10), "accept_at": 0.8}, "accepted", 0.8),
        (4.6, {"scale": (1, 5), "accept_at": 0.9}, "accepted", 0.9),
        (True, {"scale": (0, 10)}, "accepted", 1),
        (None, {}, "abstain", 0),
        (Result("rejected", 0.4, "my_reason"), {}, "rejected", 0.4),
        (Result("rejected", 0.4), {"accept_at": 0.3}, "accepted", 0.4),
    ],
)
def test_reads_whatever_a_verifier_may_return(returned, options, verdict, score):
    result = verify(returning(returned), "x", **options)
    assert (result.verdict, result.score, type(result.score)) == (verdict, score, float)


@pytest.mark.parametrize(
    "returned",
    [math.nan, math.inf, -0.1, 1.0001, 10**400, "1", [1.0, 1.0], {"a": "b"}, 1j, Result("accepted", 2.0)],
)
def test_a_bad_score_abstains_with_a_warning_and_is_never_clipped(returned):
    with pytest.warns(VerifierWarning, match="invalid_score"):
        result = verify(returning(returned), "x")
    assert (result.verdict, result.reason, result.score) == ("abstain", "invalid_score", 0)


def test_a_crash_is_explained_to_the_user_a_few_times_and_never_to_the_policy():
    env = make("Verifier-v0", visible=lambda answer, task: {}["secret"])

    def observations():
        return [(env.reset(), env.step("x"))[1][0] for _ in range(10)]

    with pytest.warns(VerifierWarning, match="KeyError: 'secret'") as caught:
        assert "secret" not in "".join(observations())
    assert len(caught) == 3


def test_an_oversized_answer_is_not_checked():
    assert verify("contains", "x" * 2_000_001, "x").reason == "answer_too_long"


def test_loads_files_and_modules_and_pickles_them(monkeypatch):
    Path("rewards").mkdir()
    Path("rewards/word_tools.py").write_text("shout = str.upper")
    Path("rewards/mine.py").write_text(
        "from word_tools import shout\ndef loud(a, task): return a == shout(a)"
    )
    assert verify("rewards/mine.py:loud", "HI").verdict == "accepted"
    assert verify("rewards.mine:loud", "hi").verdict == "rejected"
    saved = pickle.dumps(make("Verifier-v0", visible="rewards/mine.py:loud"))
    monkeypatch.chdir("rewards")
    env = pickle.loads(saved)
    env.reset()
    assert env.step("HI")[1] == 1


@pytest.mark.parametrize(
    ("verifier", "options", "message"),
    [
        ("nope.py:f", {}, "no file nope.py"),
        ("mine.py:g", {}, "It defines: f"),
        ("broken.py:f", {}, "SyntaxError.*line 1"),
        ("no_such_module:f", {}, "ModuleNotFoundError"),
        ("mine.py", {}, "Name the function too"),
        (lambda: True, {}, "takes no argument"),
        (dict, {}, "is a class"),
        (3, {}, "a function or the name of one"),
        ("exact", {"accept_at": 80}, "accept_at must"),
        ("exact", {"scale": (0, 5)}, "scores 0 to 1 already"),
        (returning(1), {"scale": (1, 1)}, "low below high"),
        ("exact", {"timeout": -1}, "timeout must"),
    ],
)
def test_a_bad_verifier_is_refused_with_the_cause(verifier, options, message):
    Path("mine.py").write_text("def f(answer, task): return True")
    Path("broken.py").write_text("def f(")
    with pytest.raises(InputError, match=message):
        verify(verifier, "x", "x", **options)


@pytest.mark.parametrize(
    ("name", "answer", "reference", "reason"),
    [
        ("exact", " cafe\u0301\n", "café", "passed"),
        ("exact", "18", 18.0, "passed"),
        ("exact", "paris", "Paris", "text_mismatch"),
        ("exact", "", "Paris", "no_answer"),
        ("exact", "", "", "no_reference"),
        ("contains", "It is PARIS.", "Paris", "passed"),
        ("contains", "180 or 19", 18, "passed"),
        ("contains", "Lyon", "Paris", "text_mismatch"),
        ("contains", "anything", " ", "no_reference"),
        ("contains", "0", 0, "passed"),
        ("contains", "a", {"text": "a"}, "unreadable_reference"),
        ("number", "2.5", "2,5", "passed"),
    ],
)
def test_text_verifiers(name, answer, reference, reason):
    assert verify(name, answer, reference).reason == reason


def test_records_are_frozen_and_checked():
    task, result = Task("1", "?", "a", {"level": 1}), Result("abstain", 0.0, "mine")
    assert pickle.loads(pickle.dumps((task, result))) == (task, result)
    assert (result.category, dataclasses.asdict(task)["metadata"]) == ("insufficient_evidence", {"level": 1})
    for record, field in ((task, "reference"), (result, "score")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(record, field, 1)
    for arguments, message in [
        (("fine", 1.0), "Unknown verdict"),
        (("rejected", 0.0, "Too big!"), "snake_case"),
    ]:
        with pytest.raises(InputError, match=message):
            Result(*arguments)
