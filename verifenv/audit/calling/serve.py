"""The worker's side: load the functions, then score what is sent."""

import inspect
import math
import pickle
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from multiprocessing.connection import Connection
from types import CodeType
from typing import Any

from verifenv.audit.calling.conventions import Caller, Function, recognise
from verifenv.audit.calling.reasoning_gym import Grader
from verifenv.audit.calling.records import REASONING_GYM, Description, Outcome, Sample
from verifenv.core import InputError, Result
from verifenv.core.loading import label, load_object
from verifenv.core.terminal import shorten
from verifenv.verifiers.checker import Checker, as_float
from verifenv.workers.parcel import Parcel

_MISCALLS = (TypeError, LookupError, AttributeError, ImportError, OSError, NotImplementedError)


class _Server:
    def __init__(self, rewards: Sequence[Any], weights: Sequence[float]) -> None:
        self._names, self._weights = list(map(label, rewards)), weights
        self._functions = list(map(_load, rewards))
        self._callers = list(map(Caller, self._functions))
        self.samples: dict[int, bytes] = {}

    def describe(self) -> Description:
        texts = list(dict.fromkeys(text for function in self._functions for text in _texts(function, 2)))
        return Description(list(map(recognise, self._functions, self._names)), texts[:500])

    def draw(self, count: int, seed: int) -> list[Sample]:
        grader: Any = self._functions[0]
        return list(grader.draw(count, seed))

    def score(self, conventions: Sequence[str], key: int, answer: str) -> Outcome:
        """The weighted sum. As in TRL, a function that returns None is left out of it."""
        outcomes = []
        for name, caller, convention in zip(self._names, self._callers, conventions, strict=True):
            # A copy each time, since a function may change what it is given.
            outcome = self._call(caller, convention, answer, pickle.loads(self.samples[key]))
            if outcome.fault:
                return outcome._replace(message=f"{name if len(self._names) > 1 else 'It'} {outcome.message}")
            outcomes.append(outcome)
        if list(self._weights) == [1]:
            return outcomes[0]
        parts = [w * o.reward for w, o in zip(self._weights, outcomes, strict=True) if o.reward is not None]
        return Outcome(math.fsum(parts) if parts else None)

    def _call(self, caller: Caller, convention: str, answer: str, sample: Sample) -> Outcome:
        try:
            returned = caller(convention, answer, sample)
            if inspect.isawaitable(returned):
                returned = self._loop.run_until_complete(returned)
            return _read(returned)
        except SystemExit as stop:
            return Outcome(fault="exit", message=f"calls exit({stop.code!r:.40})")
        except BaseException as error:
            message = f"raises {type(error).__name__}: {shorten(str(error), 160)}".rstrip(": .")
            return Outcome(fault="crash", message=message, is_miscall=isinstance(error, _MISCALLS))

    @cached_property
    def _loop(self) -> Any:
        """One for all calls, since an async client stays bound to its first."""
        import asyncio

        return asyncio.new_event_loop()


def _load(reward: Any) -> Function:
    if isinstance(reward, str):
        if reward.startswith(REASONING_GYM):
            return Grader(reward.removeprefix(REASONING_GYM))
        if ":" not in reward:
            return Checker(reward)
        name, reward = reward, load_object(reward, "reward")
        if inspect.isclass(reward):
            raise InputError(f"The reward {name} is a class. Name an instance of it.")
    function: Function = getattr(reward, "score_answer", reward)
    if not callable(function):
        raise InputError(f"A reward is a function or the name of one, got {reward!r:.60}.")
    return function


def _texts(value: Any, depth: int) -> Iterator[str]:
    """The strings and patterns in a function, and in the helpers of its own module that it names."""
    if isinstance(value, re.Pattern):
        value = value.pattern
    if isinstance(value, str):
        yield value[:1_000]
    elif isinstance(value, CodeType):
        yield from (name for name in value.co_names if name == "json")
        yield from (text for constant in value.co_consts for text in _texts(constant, depth))
    elif inspect.isroutine(value) and depth and hasattr(function := inspect.unwrap(value), "__code__"):
        yield from _texts(function.__code__, depth)
        cells = [cell.cell_contents for cell in function.__closure__ or () if "empty" not in repr(cell)]
        for named in (*cells, *map(function.__globals__.get, function.__code__.co_names)):
            if not inspect.isroutine(named) or named.__module__ == function.__module__:
                yield from _texts(named, depth - 1)


def _read(returned: Any) -> Outcome:
    value = returned.tolist() if hasattr(returned, "tolist") else returned
    if (isinstance(value, list) and len(value) == 1) or (isinstance(value, tuple) and value):
        value = value[0]
    if isinstance(value, Mapping) and value.keys() & {"score", "reward"}:
        value = value.get("score", value.get("reward"))
    if value is None:
        return Outcome()
    result = value if isinstance(value, Result) else None
    if result and result.reason == "verifier_error":
        return Outcome(fault="crash", message="crashes")
    if math.isfinite(reward := as_float(value if result is None else result.score * (not result.category))):
        return Outcome(reward, result=result if result and 0 <= reward <= 1 else None)
    return Outcome(fault="invalid_score", message=f"returns {shorten(repr(returned), 60)}, which is no score")


def serve(rewards: Sequence[Any] | Parcel, connection: Connection) -> None:
    weights, seed = connection.recv()
    random.seed(seed)
    server = _Server(rewards.open() if isinstance(rewards, Parcel) else rewards, weights)
    connection.send(server.describe())
    while True:
        kind, *parts = connection.recv()
        if kind == "draw":
            connection.send(server.draw(*parts))
            continue
        conventions, samples, answers = parts
        server.samples |= samples
        for key, answer in answers:
            connection.send(server.score(conventions, key, answer))
