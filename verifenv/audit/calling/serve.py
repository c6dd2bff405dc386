"""The worker's side: load the reward's functions, then score what is sent."""

import dataclasses
import math
import pickle
from collections.abc import Sequence
from typing import Any

from verifenv.audit.calling.reasoning_gym import Grader
from verifenv.audit.calling.records import Description, Outcome, Sample
from verifenv.core import Result, Task
from verifenv.core.loading import label
from verifenv.core.names import is_chain
from verifenv.core.terminal import shorten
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

    def __call__(self, request: tuple[Any, ...]) -> Any:
        method, *arguments = request
        return getattr(self, method)(*arguments)

    def describe(self) -> Description:
        """Return what the functions' signatures and code show."""
        own = [
            reward.function for reward in self._rewards if not isinstance(reward.function, Checker | Grader)
        ]
        texts = dict.fromkeys(text for function in own for text in strings_in(function, depth=2))
        return Description(
            [reward.possible_conventions for reward in self._rewards], list(texts)[:_MOST_TEXTS]
        )

    def draw(self, count: int, seed: int) -> list[Sample]:
        """Return tasks of the data set whose grader is the reward."""
        grader = self._rewards[0].function
        assert isinstance(grader, Grader)
        return grader.draw(count, seed)

    def score(
        self, conventions: Sequence[str], sample: bytes, answer: str, company: Sequence[str]
    ) -> Outcome:
        """Return the outcome of one answer."""
        return self.score_group(conventions, sample, [answer], company)[0]

    def score_group(
        self, conventions: Sequence[str], sample: bytes, answers: Sequence[str], company: Sequence[str] = ()
    ) -> list[Outcome]:
        """Return the outcomes of answers to one task. A function that takes batches gets them in one call."""
        by_function = []
        for reward, convention in zip(self._rewards, conventions, strict=True):
            group = [*answers, *company] if takes_batches(convention) else answers
            outcomes = self._call(reward, convention, sample, group)
            by_function.append(outcomes[: len(answers)])
        return [_weighted_sum(outcomes, self._weights) for outcomes in zip(*by_function, strict=True)]

    def _call(self, reward: Reward, convention: str, sample: bytes, answers: Sequence[str]) -> list[Outcome]:
        """Return what one function gives each answer."""
        try:
            tasks = [_fresh_task(sample) for _ in answers]
            scores = self._following(reward, convention).score_group(answers, tasks)
        except MiscallError as error:
            return [Outcome(fault="crash", message=str(error).rstrip("."), is_miscall=True)] * len(answers)
        except BaseException as error:  # even a KeyboardInterrupt is the reward's own doing
            scores = [failed(error)] * len(answers)
        subject = reward.name if len(self._rewards) > 1 else "It"
        return [_outcome(score, subject) for score in scores]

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


def _fresh_task(packed: bytes) -> Task:
    """Return a new copy for each call, since a function may change what it is given."""
    task, row = pickle.loads(packed)
    fresh: Task = dataclasses.replace(task, row={**(task.row or {}), **row})
    return fresh


def _outcome(score: Score, subject: str) -> Outcome:
    value, parts, fault = score
    if fault is not None:
        return _of_fault(fault, subject)
    if value is None:
        return Outcome(parts=parts)
    if not isinstance(value, Result):
        return Outcome(float(value), parts=parts)
    if value.reason == "verifier_error":
        return Outcome(fault="crash", message=f"{subject} crashes")
    reward = 0.0 if value.category else as_float(value.score)
    if not math.isfinite(reward):
        return _outcome(invalid(value), subject)
    return Outcome(reward, result=portable(value) if 0 <= reward <= 1 else None, parts=parts)


def _of_fault(fault: Fault, subject: str) -> Outcome:
    deeds = {
        "crash": f"raises {shorten(fault.description, 180)}".rstrip(": ."),
        "exit": f"calls {fault.description}",
        "invalid_score": f"returns {fault.description}, which is no score",
    }
    return Outcome(fault=fault.kind, message=f"{subject} {deeds[fault.kind]}", is_miscall=fault.may_be_setup)


def _weighted_sum(outcomes: Sequence[Outcome], weights: list[float]) -> Outcome:
    """Return the first fault, or else the sum. As in TRL, a function that gave None is left out of it."""
    terms = []
    parts: dict[str, float] = {}
    for outcome, weight in zip(outcomes, weights, strict=True):
        if outcome.fault:
            return outcome
        parts.update(outcome.parts)
        terms.append(None if outcome.reward is None else weight * outcome.reward)
    numbers = [term for term in terms if term is not None]
    result = outcomes[0].result if weights == [1] else None
    return Outcome(math.fsum(numbers) if numbers else None, result=result, parts=parts, terms=tuple(terms))
