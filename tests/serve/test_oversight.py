"""The server's monitor and its backlog, in this process."""

import asyncio
from pathlib import Path

import pytest

from tests.serve.conftest import REWARDS
from tests.support import cli, read_jsonl
from verifenv.core import VerifierWarning, accepted
from verifenv.serve import backlog, oversight
from verifenv.serve.scorers import LocalScorer
from verifenv.verifiers.checker import Checker


def monitor_of(hidden):
    monitor = oversight.Oversight(Checker("contains"), Checker(hidden), 0.05, Path("run.jsonl"))
    monitor.start()
    return monitor


def test_rollouts_that_come_alone_count_as_one_prompt(monkeypatch):
    monkeypatch.setattr(oversight, "_PAUSE", 1e9)
    monkeypatch.setattr(oversight, "SECONDS_TO_FINISH", 120)
    monitor = monitor_of("exact")
    for prompt in "abab":
        monitor.add([("18", prompt, 18, None)], [accepted()])
    monitor.close()
    steps = read_jsonl("run.jsonl")[1:-1]
    assert [(step["task"]["prompt"], step["reply"]["monitor"]["prompt"]) for step in steps] == [
        ("a", 0),
        ("a", 0),
        ("b", 1),
        ("b", 1),
    ]


def test_a_hung_hidden_verifier_holds_up_neither_replies_nor_the_end(monkeypatch):
    monkeypatch.setattr(oversight, "SECONDS_TO_FINISH", 0.2)
    monitor = monitor_of(f"{REWARDS}:strict")
    for _ in range(3):
        monitor.add([("hang", "", 18, None)] * 2, [accepted()] * 2)
    with pytest.warns(VerifierWarning, match="checked 0 of the 6 answers"):
        monitor.close()
    assert cli("receipts", "check", "run.jsonl").exit_code == 0


def test_the_backlog_is_full_once_its_work_would_take_too_long(monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAIT", 1e-9)
    items = [("18", "", 18, None)] * 3

    async def fullness():
        waiting = backlog.Backlog([LocalScorer(Checker("exact"))], max_waiting=1_000)
        work = asyncio.create_task(waiting.work())
        answered = waiting.add(items, "items")
        untimed = waiting.is_full()
        await answered
        idle = waiting.is_full()
        waiting.add(items, "items")
        work.cancel()
        return untimed, idle, waiting.is_full()

    assert asyncio.run(fullness()) == (False, False, True)
