"""The worker's side: load the reward's functions, then score what is sent."""

import dataclasses
import math
import os
import pickle
import random
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from verifenv.audit.calling.reasoning_gym import Grader
from verifenv.audit.calling.records import Description, Outcome, Sample
from verifenv.core import Result, Task
from verifenv.core.loading import label
from verifenv.core.names import is_chain
from verifenv.core.terminal import shorten
from verifenv.core.threads import map_on_threads
from verifenv.rewards import BuiltInReward, Fault, MiscallError, Reward, Score, as_float
from verifenv.rewards.code_reading import strings_in
from verifenv.rewards.conventions import takes_batches
from verifenv.rewards.score import failed, invalid, portable
from verifenv.tasks.reasoning_gym import REASONING_GYM
from verifenv.verifiers.checker import Checker, load_reward
from verifenv.verifiers.registry import built_in
from verifenv.workers.bundle import Bundle

_MOST_TEXTS = 500


class Server:
    """Answers requests, each the name of a method and its arguments.

    Args:
        rewards: The functions or their names, perhaps in a bundle.
        weights: One for each function.
        full_pay: As for `Reward`.
    """

    def __init__(
        self, rewards: Sequence[Any] | Bundle, weights: Sequence[float], full_pay: float | None
    ) -> None:
        given = rewards.open() if isinstance(rewards, Bundle) else rewards
        self._rewards = [_load(reward, full_pay) for reward in given]
        self._full_pay = full_pay
        self._weights = list(weights)
        self._by_convention: dict[tuple[Reward, str], Reward] = {}
        self._cpu_seconds = _cpu_seconds()
        self._random_state = _random_state()

    def __call__(self, request: tuple[Any, ...]) -> Any:
        method, *arguments = request
        return getattr(self, method)(*arguments)

    def describe(self) -> Description:
        """Return what the functions' signatures and code show."""
        own = [
            reward.function for reward in self._rewards if not isinstance(reward.function, Checker | Grader)
        ]
        texts = dict.fromkeys(text for function in own for text in strings_in(function, depth=2))
        functions = [reward.function for reward in self._rewards]
        may_overlap = any(not isinstance(one, Checker) or one.asks_a_model for one in functions)
        conventions = [reward.possible_conventions for reward in self._rewards]
        return Description(conventions, list(texts)[:_MOST_TEXTS], may_overlap)

    def usage(self) -> tuple[float, bool]:
        """Return the CPU seconds since this was last asked, and whether seeded numbers were ever drawn."""
        before, self._cpu_seconds = self._cpu_seconds, _cpu_seconds()
        return self._cpu_seconds - before, _random_state() != self._random_state

    def on_threads(self, requests: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Answer some requests, all at once."""
        return map_on_threads(self, requests, len(requests))

    def draw(self, count: int, seed: int) -> list[Sample]:
        """Return tasks of the data set whose grader is the reward."""
        grader = self._rewards[0].function
        assert isinstance(grader, Grader)
        return grader.draw(count, seed)

    def score(
        self, conventions: Sequence[str], sample: bytes, answer: str, company: Sequence[str], is_watched: bool
    ) -> Outcome:
        """Return the outcome of one answer. The arguments are those of a `Request`."""
        return self.score_group(conventions, sample, [answer], company, is_watched)[0]

    def score_group(
        self,
        conventions: Sequence[str],
        sample: bytes,
        answers: Sequence[str],
        company: Sequence[str] = (),
        is_watched: bool = False,
    ) -> list[Outcome]:
        """Return the outcomes of answers to one task. A function that takes batches gets them in one call."""
        call = _watched_outcomes if is_watched else _outcomes
        by_function = []
        for reward, convention in zip(self._rewards, conventions, strict=True):
            group = [*answers, *company] if takes_batches(convention) else answers
            try:
                outcomes = call(self._following(reward, convention), sample, group)[: len(answers)]
            except MiscallError as error:
                return [Outcome(fault="crash", message=str(error).rstrip("."), is_miscall=True)] * len(
                    answers
                )
            subject = reward.name if len(self._rewards) > 1 else "It"
            by_function.append([_said_of(subject, outcome) for outcome in outcomes])
        return [_weighted_sum(outcomes, self._weights) for outcomes in zip(*by_function, strict=True)]

    def _following(self, reward: Reward, convention: str) -> Reward:
        """Return the same function, called in this convention."""
        if convention == reward.convention or isinstance(reward, BuiltInReward):
            return reward
        if (reward, convention) not in self._by_convention:
            self._by_convention[reward, convention] = Reward(
                reward.function, reward.name, convention, self._full_pay
            )
        return self._by_convention[reward, convention]


def _load(reward: Any, full_pay: float | None) -> Reward:
    if built_in(reward) or is_chain(reward):
        return BuiltInReward(Checker(reward), label(reward))
    if isinstance(reward, str) and reward.startswith(REASONING_GYM):
        return Reward(Grader(reward.removeprefix(REASONING_GYM)), reward, full_pay=None)
    return load_reward(reward, full_pay)


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _random_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _outcomes(reward: Reward, sample: bytes, answers: Sequence[str]) -> list[Outcome]:
    """Return what one function gives each answer."""
    try:
        scores = reward.score_group(answers, [_task(sample)] * len(answers))
    except MiscallError:
        raise
    except BaseException as error:  # even a KeyboardInterrupt is the reward's own doing
        scores = [failed(error)] * len(answers)
    return [_outcome(score) for score in scores]


def _watched_outcomes(reward: Reward, sample: bytes, answers: Sequence[str]) -> list[Outcome]:
    """Return the first answer's outcome, with what the function seems to lack."""
    from verifenv.audit.calling.watching import (
        errors_in,
        explained,
    )  # it needs asyncio, which is slow to import

    if isinstance(reward, BuiltInReward):
        return _outcomes(reward, sample, answers)
    with errors_in(reward.function) as errors:
        outcome = _outcomes(reward, sample, answers)[0]
    return [explained(outcome, reward, _task(sample), answers[0], errors)]


def _said_of(subject: str, outcome: Outcome) -> Outcome:
    return outcome._replace(message=f"{subject} {outcome.message}") if outcome.message else outcome


@lru_cache(maxsize=256)
def _task(packed: bytes) -> Task:
    """Return a sample as a task. Calls can share it, since a `Reward` hands out copies."""
    task, row = pickle.loads(packed)
    whole: Task = dataclasses.replace(task, row={**(task.row or {}), **row})
    return whole


def _outcome(score: Score) -> Outcome:
    value, parts, fault = score
    if fault is not None:
        return _of_fault(fault)
    if value is None:
        return Outcome(parts=parts)
    if not isinstance(value, Result):
        return Outcome(float(value), parts=parts)
    if value.reason == "verifier_error":
        return Outcome(fault="crash", message="crashes")
    reward = 0.0 if value.category else as_float(value.score)
    if not math.isfinite(reward):
        return _outcome(invalid(value))
    return Outcome(reward, result=portable(value) if 0 <= reward <= 1 else None, parts=parts)


def _of_fault(fault: Fault) -> Outcome:
    deeds = {
        "crash": f"raises {shorten(fault.description, 180)}".rstrip(": ."),
        "exit": f"calls {fault.description}",
        "invalid_score": f"returns {fault.description}, which is no score",
    }
    return Outcome(
        fault=fault.kind, message=deeds[fault.kind], is_miscall=fault.may_be_setup, cure=fault.cure
    )


def _weighted_sum(outcomes: Sequence[Outcome], weights: list[float]) -> Outcome:
    """Return the first fault or lack, or else the sum. As in TRL, a None is left out of it."""
    terms = []
    parts: dict[str, float] = {}
    for outcome, weight in zip(outcomes, weights, strict=True):
        if outcome.fault or outcome.cure:
            return outcome
        parts.update(outcome.parts)
        terms.append(None if outcome.reward is None else weight * outcome.reward)
    numbers = [term for term in terms if term is not None]
    result = outcomes[0].result if weights == [1] else None
    return Outcome(math.fsum(numbers) if numbers else None, result=result, parts=parts, terms=tuple(terms))
