"""`timeout=` stops anything, and costs only the answer that was late."""

import os
import random
import re
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import verifenv
from tests.support import cli_json, make, write_jsonl
from verifenv import InputError, VerifierWarning, verify
from verifenv.verifiers.checker import Checker, as_task

RUNAWAY = "a" * 99 + "b"


def troubled(answer, reference):
    if answer == "exit":
        os._exit(3)
    if answer == "warn":
        warnings.warn("mind this", stacklevel=1)
    return bool(re.fullmatch("(a+)+", answer))


@pytest.mark.slow
def test_run_stops_a_runaway_regular_expression():
    Path("own.py").write_text("import re\nf = lambda answer, task: bool(re.fullmatch('(a+)+', answer))")
    rows = [{"question": str(n), "response": text} for n, text in enumerate(["a", RUNAWAY, "aa"])]
    run = "run", "Verifier-v0", "--tasks", write_jsonl("rows.jsonl", rows), "--policy", "replay"
    assert cli_json(*run, "--visible", "own.py:f", "--timeout", 1)["reasons"] == {"passed": 2, "timeout": 1}


@pytest.mark.parametrize("forks", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_hang_or_an_exit_costs_one_answer_from_any_thread(forks, monkeypatch):
    monkeypatch.setattr("verifenv.rewards.timed.can_fork", lambda: forks)
    checker = Checker(troubled, timeout=1)
    answers = ["a", RUNAWAY, "exit", "warn", "aa"]
    with pytest.warns(VerifierWarning) as warned, ThreadPoolExecutor(2) as threads:
        reasons = [one.reason for one in threads.map(checker, answers, [as_task("")] * 5)]
    assert reasons == ["passed", "timeout", "verifier_died", "failed", "passed"]
    said = " ".join(str(warning.message) for warning in warned)
    assert [cause for cause in ("over 1 s", "status 3", "mind this") if cause not in said] == []


def test_a_callable_is_copied_as_it_is_now_and_its_worker_ends_with_the_check():
    state = {"lock": threading.Lock()}  # which no pickle can hold

    def reward(answer):
        return {"score": state["pay"], "pid": os.getpid()}

    for state["pay"] in (0.25, 0.5):
        result = verify(reward, "x", timeout=60)
        assert result.score == state["pay"]
        assert not psutil.pid_exists(int(result.parts["pid"]))


def test_where_a_fork_is_unsafe_what_cannot_be_pickled_is_refused(monkeypatch):
    monkeypatch.setattr("verifenv.rewards.timed.can_fork", lambda: False)
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"name it as file\.py:function"):
        verify(lambda answer: bool(lock), "x", timeout=60)


def test_a_file_keeps_its_worker_until_it_is_edited():
    def call():
        return verify("own.py:f", "x", timeout=60)

    Path("own.py").write_text("import os\nf = lambda answer: {'score': 1, 'pid': os.getpid()}")
    assert call().parts == call().parts
    Path("own.py").write_text("f = lambda answer: 0.5")
    assert call().score == 0.5


def test_a_random_reward_differs_between_checks():
    assert len({verify(lambda answer: random.random(), "x", timeout=60).score for _ in range(3)}) == 3


@pytest.mark.slow
def test_a_built_in_verifier_loads_outside_the_limit():
    assert verify("quantity", "980 cm/s", "9.8 m/s", timeout=0.5).verdict == "accepted"
    assert verify("frontier", "1/2", verifenv.Task("", "", "0.5", {"check": "math"}), timeout=5).score == 1


def test_a_worker_does_not_keep_a_finished_runs_receipts_locked():
    env = make("Verifier-v0", visible=lambda answer: True, timeout=60)
    first = verifenv.run("random", env, receipts="run.jsonl")
    assert verifenv.run("random", env, receipts="run.jsonl", resume=True).digest == first.digest


def test_without_processes_a_thread_keeps_the_time(monkeypatch):
    def spin(answer):
        while answer:
            pass
        return True

    monkeypatch.setattr("verifenv.workers.pool.HAS_PROCESSES", False)
    with pytest.warns(VerifierWarning, match="timeout"):
        assert verify(spin, "x", timeout=0.05).reason == "timeout"
    assert verify(spin, "", timeout=60).verdict == "accepted"
