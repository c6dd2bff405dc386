"""Load the reward that was repaired, and add several up to one."""

import inspect
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from verifenv.core import InputError, Result, Task
from verifenv.core.loading import also_search, label, names_a_file, names_code
from verifenv.core.names import is_chain, map_links
from verifenv.guards.calls import Call, CallReader
from verifenv.guards.returns import pay_in
from verifenv.rewards import CONVENTIONS, Reward, Score, load_function
from verifenv.rewards.score import read_scores
from verifenv.tasks.reasoning_gym import REASONING_GYM
from verifenv.verifiers.checker import as_task, make_checker

StrPath = str | os.PathLike[str]


class Loaded:
    """A reward that is ready to be called. It pickles as the arguments that made it.

    Attributes:
        function: What is called.
        convention: How it is called.
        name: What messages call it.
    """

    def __init__(self, function: Callable[..., Any], convention: str | None, name: str, recipe: Any) -> None:
        self.function = function
        self.reward = Reward(function, name, convention)
        self.convention = self.reward.convention
        self.name = name
        self._recipe = recipe

    def __reduce__(self) -> Any:
        return self._recipe


def load(
    reward: Any, convention: str | None = None, folder: StrPath = ".", extensions: StrPath | None = None
) -> Loaded:
    """Load a reward, for `guarded` or `summed`.

    Args:
        reward: A function, a built-in verifier's name, "file.py:function", "package.module:function" or
            "reasoning-gym:NAME".
        convention: How it is called, such as "trl". By default it is recognised.
        folder: Where files and modules are looked for, whatever the working folder is.
        extensions: A folder whose active extensions decide what the reward abstains on.

    Returns:
        The reward, with the way to call it.

    >>> load("contains").function("It is 180.", "18").score
    1.0
    """
    folder = Path(folder).resolve()
    recipe = load, (reward, convention, folder, extensions)
    located = map_links(lambda link: _located(link, folder), reward)
    is_name = isinstance(reward, str) and not names_code(reward) and not reward.startswith(REASONING_GYM)
    if not (is_name or is_chain(reward) or extensions):
        return Loaded(load_function(located), convention, label(reward), recipe)
    checker = make_checker(located, extensions=extensions and folder / extensions)

    def verifier(answer: str, task: Task) -> Result:
        return checker(checker.answer_in(answer), as_task(task))

    verifier.__name__ = checker.short_name
    return Loaded(verifier, "verifenv", checker.name, recipe)


def summed(originals: Sequence[Loaded], weights: Sequence[float]) -> Loaded:
    """Add several rewards up to one. As in TRL, one that returns None is left out of the sum.

    Args:
        originals: What `load` gave for each.
        weights: One for each.

    Returns:
        The sum. Where all have the same parameters, so has it. Else it is called as the first of them that is
        written for a trainer is, or, if none is, with an answer and a `Task` or a reference.

    >>> summed([load("contains"), load("exact")], [1, 2]).function("It is 18.", "18")
    1.0
    """
    if not originals or len(originals) != len(weights):
        raise InputError(f"summed needs a weight for each reward, got {len(weights)} for {len(originals)}.")
    total = _Sum(originals, weights)
    name = " + ".join(original.name for original in originals)
    return Loaded(total, total.convention, name, (summed, (list(originals), list(weights))))


class _Sum:
    """Calls each function as the trainer would have, and returns the weighted sum."""

    def __init__(self, originals: Sequence[Loaded], weights: Sequence[float]) -> None:
        self.__name__ = "reward"
        self._originals = originals
        self._weights = weights
        first = originals[0]
        self._are_alike = len({(one.convention, _parameters(one.function)) for one in originals}) == 1
        for_trainers = [one for one in originals if CONVENTIONS[one.convention].by_name]
        if self._are_alike:
            self.convention = first.convention
            self.__signature__ = inspect.signature(first.function)
        elif for_trainers:
            self.convention = for_trainers[0].convention
            self.__signature__ = _open_signature(for_trainers[0].function)
        else:
            self.convention = "verifenv"
            self.__signature__ = inspect.signature(lambda answer, task: None)
        self._reader = CallReader(self, self.convention, None)

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        pairs = self._reader.read(Call(positional, keywords))
        columns = [self._scores(one, pairs, positional, keywords) for one in self._originals]
        totals = [self._total(scores) for scores in zip(*columns, strict=True)]
        return totals if self._reader.is_batched else totals[0]

    def _scores(
        self,
        one: Loaded,
        pairs: list[tuple[str, Task]],
        positional: tuple[Any, ...],
        keywords: dict[str, Any],
    ) -> list[Score]:
        if self._are_alike:
            returned = one.function(*positional, **keywords)
        elif CONVENTIONS[one.convention].by_name and one.convention == self.convention:
            named = dict(zip(self.__signature__.parameters, positional, strict=False)) | keywords
            returned = one.function(**_accepted(one.function, named))
        else:
            return one.reward.score_group(*zip(*pairs, strict=True))
        if inspect.isawaitable(returned):
            from verifenv.rewards.coroutines import wait_for  # asyncio is slow to import

            returned = wait_for(returned)
        return read_scores(returned, len(pairs), CONVENTIONS[one.convention].nan_is_none)

    def _total(self, scores: Sequence[Score]) -> float | None:
        terms = []
        for score, weight, original in zip(scores, self._weights, self._originals, strict=True):
            if score.fault:
                raise ValueError(f"The reward {original.name} gave no score: {score.fault.description}")
            pay = pay_in(score.value)
            if pay is not None:
                terms.append(weight * pay)
        return math.fsum(terms) if terms else None


def _located(reward: Any, folder: Path) -> Any:
    if names_a_file(reward):
        return str(folder / reward)
    if names_code(reward):
        also_search(str(folder))
    return reward


def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(str(one.replace(annotation=one.empty)) for one in parameters)


def _open_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return a function's signature with `**kwargs`, so that the other functions get their columns too."""
    named = [one for one in inspect.signature(function).parameters.values() if one.kind != one.VAR_KEYWORD]
    return inspect.Signature([*named, inspect.Parameter("kwargs", inspect.Parameter.VAR_KEYWORD)])


def _accepted(function: Callable[..., Any], keywords: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    if any(one.kind == one.VAR_KEYWORD for one in parameters.values()):
        return keywords
    return {name: value for name, value in keywords.items() if name in parameters}
