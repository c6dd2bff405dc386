"""A slow reward is called side by side, and gives what it gives alone."""

import asyncio
import os
import random
import signal
import threading
import time
from pathlib import Path

import pytest

from verifenv import Task
from verifenv.audit.calling.records import Request, Sample
from verifenv.audit.calling.scorer import Scorer

SAMPLE = Sample(Task("t", "?", "0"), {})
ANSWERS = [str(n % 3) for n in range(24)]
PAUSE = 0.02
shared = {}


def waits(answer, reference):
    with open("calls", "a") as calls:
        calls.write(f"{os.getpid()}\n")
    time.sleep(PAUSE)
    return answer == reference


async def awaits(answer, reference):
    await asyncio.sleep(PAUSE)
    return answer == reference


def sets_an_alarm(answer, reference):
    try:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
    except ValueError:
        return False
    return waits(answer, reference)


def shares_state(answer, reference):
    shared["answer"] = answer
    time.sleep(PAUSE)
    return shared["answer"] == reference


def draws(answer, reference):
    return waits(answer, reference) + random.random()


def breaks(answer, reference):
    if answer == "exit":
        os._exit(1)
    if answer == "hang":
        time.sleep(60)
    if answer == "thread" and threading.current_thread() is not threading.main_thread():
        raise RuntimeError("only on the main thread")
    return waits(answer, reference)


def outcomes_of(reward, answers, workers=None, most_repeated=100):
    with Scorer([reward], [1.0], 0.5, 0, workers=workers) as scorer:
        scorer.conventions = scorer.usual_conventions
        scorer.overlap.most_repeated = most_repeated
        outcomes = []
        while len(outcomes) < len(answers):
            batch = answers[len(outcomes) :][: scorer.width]
            outcomes += scorer.score([Request(0, SAMPLE, answer) for answer in batch])
        return outcomes, scorer.overlap


@pytest.mark.parametrize(
    ("reward", "workers", "width", "processes"),
    [
        (waits, None, 16, 1),
        (waits, 3, 3, 1),
        (waits, 1, 1, 1),
        (awaits, None, 16, None),
        (sets_an_alarm, None, 1, 1),
        (sets_an_alarm, 3, 3, 3),
        (shares_state, None, 1, None),
    ],
)
def test_calls_overlap_only_where_that_changes_nothing(reward, workers, width, processes):
    outcomes, overlap = outcomes_of(reward, ANSWERS, workers)
    assert ([outcome.reward for outcome in outcomes], overlap.width) == ([1, 0, 0] * 8, width)
    if processes:
        assert len(set(Path("calls").read_text().split())) == processes


def test_the_seed_still_decides_a_reward_that_draws_numbers():
    assert outcomes_of(draws, ANSWERS[:8])[0] == outcomes_of(draws, ANSWERS[:8], workers=1)[0]


@pytest.mark.parametrize(("answer", "fault"), [("exit", "exit"), ("hang", "hang"), ("thread", "")])
def test_trouble_among_other_calls_is_put_down_to_its_answer(answer, fault):
    outcomes, overlap = outcomes_of(breaks, [*ANSWERS[:8], answer, *ANSWERS[:3]])
    assert [outcome.fault for outcome in outcomes] == [*[""] * 8, fault, "", "", ""]
    assert overlap.width == 8


@pytest.mark.parametrize("most", [0, 7])
def test_repeated_calls_keep_to_their_limit(most):
    outcomes_of(breaks, [*ANSWERS[:8], "exit", *ANSWERS[:8]], most_repeated=most)
    assert len(Path("calls").read_text().split()) <= 16 + most
