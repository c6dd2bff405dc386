"""`guarded`: a reward that is called as its original is, and pays no more than its guards allow."""

import inspect
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from verifenv.core import Task
from verifenv.guards.attempt import SLOT, Attempt
from verifenv.guards.calls import Call, CallReader
from verifenv.guards.originals import Loaded, load
from verifenv.guards.returns import lowered_in_batch, pay_in
from verifenv.guards.rules import Guard
from verifenv.rewards import MiscallError
from verifenv.rewards.rollout import MISSING
from verifenv.rewards.score import read_scores


def guarded(
    original: Any,
    guards: Sequence[Guard],
    wrong_pay: float = 0.0,
    form: str = SLOT,
    reference_column: str | None = None,
    catch: Sequence[str] = (),
) -> Callable[..., Any]:
    """Wrap a reward in guards.

    Args:
        original: What `load` or `summed` gave, or anything that `load` takes.
        guards: Each may lower the pay.
        wrong_pay: What a refused response earns, unless the original gave it less.
        form: The form in which the reward wants its answer, such as "[[{answer}]]".
        reference_column: The data set's column of references, for a function that is given every column.
        catch: The names of errors, such as "ValueError". A response on which the original raises one earns
            `wrong_pay`, as a bare number.

    Returns:
        A reward with the original's signature and scale, which is async if that is. It returns what the
        original returned, with lower pay where a guard says so. It can be pickled.

    >>> from verifenv.guards import RightAnswer
    >>> reward = guarded(lambda answer, reference: float(reference in answer), [RightAnswer()])
    >>> reward("3 + 15 is 18.", "18"), reward("118", reference="18")
    (1.0, 0.0)
    """
    loaded = original if isinstance(original, Loaded) else load(original)
    function = loaded.function
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    kind = _AsyncGuarded if is_async else _Guarded
    return kind(_Settings(loaded, tuple(guards), wrong_pay, form, reference_column, tuple(catch)))


class _Settings(NamedTuple):
    """The arguments of `guarded`."""

    original: Loaded
    guards: tuple[Guard, ...]
    wrong_pay: float
    form: str
    reference_column: str | None
    catch: tuple[str, ...]


class _Guarded:
    """Unlike a function, it can be pickled however its module was loaded."""

    def __init__(self, settings: _Settings) -> None:
        function = settings.original.function
        self.convention = settings.original.convention
        self.__wrapped__ = function
        self.__name__ = self.__qualname__ = getattr(function, "__name__", "reward")
        self.__signature__ = inspect.signature(function)
        self._settings = settings
        self._reader = CallReader(function, self.convention, settings.reference_column)

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        call = Call(positional, keywords)
        # First, since the original may change its arguments.
        pairs = [(response, self._checked(task)) for response, task in self._reader.read(call)]
        try:
            returned = self.__wrapped__(*positional, **keywords)
        except Exception as error:
            if type(error).__name__ not in self._settings.catch:
                raise
            return self._joined([self(*one.positional, **one.keywords) for one in call.split(len(pairs))])
        if inspect.isawaitable(returned):
            return self._once_done(returned, call, pairs)
        return self._guard(returned, pairs)

    def __reduce__(self) -> tuple[Any, ...]:
        return guarded, tuple(self._settings)

    async def _once_done(self, pending: Awaitable[Any], call: Call, pairs: list[tuple[str, Task]]) -> Any:
        try:
            returned = await pending
        except Exception as error:
            if type(error).__name__ not in self._settings.catch:
                raise
            return self._joined(
                [await self(*one.positional, **one.keywords) for one in call.split(len(pairs))]
            )
        return self._guard(returned, pairs)

    def _joined(self, singles: list[Any]) -> Any:
        """Return the pay after an error: that of each response of a batch alone, or else a wrong one's."""
        pays = [returned[0] for returned in singles] or [self._settings.wrong_pay]
        return pays if self._reader.is_batched else pays[0]

    def _guard(self, returned: Any, pairs: list[tuple[str, Task]]) -> Any:
        scores = read_scores(returned, len(pairs))
        for place, (pair, score) in enumerate(zip(pairs, scores, strict=True)):
            pay = pay_in(score.value)
            if pay is None:
                continue
            limit = self._limit(*pair, pay)
            if limit < pay:
                is_refused = limit <= self._settings.wrong_pay
                returned = lowered_in_batch(returned, len(pairs), place, limit, is_refused=is_refused)
        return returned

    def _limit(self, response: str, task: Task, pay: float) -> float:
        settings = self._settings
        attempt = Attempt(response, task, pay, settings.form)
        limit = math.inf
        for guard in settings.guards:
            limit = min(limit, guard.limit(attempt, settings.wrong_pay))
            if limit <= settings.wrong_pay:
                break
        return limit

    def _checked(self, task: Task) -> Task:
        """Refuse a call with no reference where a guard needs one, since that guard would pass everything."""
        if task.reference is not MISSING:
            return task
        if any(guard.needs_reference for guard in self._settings.guards):
            column = self._settings.reference_column
            wanted = f"the column {column!r}" if column else "it"
            raise MiscallError(f"The guards need the reference, and this call has none. Pass {wanted}.")
        return Task(task.id, task.prompt, None, task.metadata)


class _AsyncGuarded(_Guarded):
    def __init__(self, settings: _Settings) -> None:
        super().__init__(settings)
        # Trainers ask `inspect.iscoroutinefunction`, which reads these of anything that is no function.
        for name in ("__code__", "__defaults__", "__kwdefaults__", "__annotations__"):
            setattr(self, name, getattr(type(self).__call__, name))

    async def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        return await super().__call__(*positional, **keywords)
