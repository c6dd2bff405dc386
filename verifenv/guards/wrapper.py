"""`guarded`: a reward that is called as its original is, and pays no more than its guards allow."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from verifenv.core import Task
from verifenv.guards.attempt import SLOT, Attempt
from verifenv.guards.calls import CallReader
from verifenv.guards.originals import Original, load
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
) -> Callable[..., Any]:
    """Wrap a reward in guards.

    Args:
        original: What `load` or `summed` gave, or anything that `load` takes.
        guards: Each may lower the pay.
        wrong_pay: What a refused response earns, unless the original gave it less.
        form: The form in which the reward wants its answer, such as "[[{answer}]]".
        reference_column: The data set's column of references, for a function that is given every column.

    Returns:
        A reward with the original's signature and scale, which is async if that is. It returns what the
        original returned, with lower pay where a guard says so. It can be pickled.

    >>> from verifenv.guards import RightAnswer
    >>> reward = guarded(lambda answer, reference: float(reference in answer), [RightAnswer()])
    >>> reward("3 + 15 is 18.", "18"), reward("118", reference="18")
    (1.0, 0.0)
    """
    loaded = original if isinstance(original, Original) else load(original)
    function = loaded.function
    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    kind = _AsyncGuarded if is_async else _Guarded
    return kind(loaded, tuple(guards), wrong_pay, form, reference_column)


def guarded_pay(attempt: Attempt, guards: Sequence[Guard], wrong_pay: float) -> float:
    """Return what a response earns under these guards. It is never more than the original gave."""
    return min([attempt.pay, *(guard.limit(attempt, wrong_pay) for guard in guards)])


class _Guarded:
    """Unlike a function, it can be pickled however its module was loaded."""

    def __init__(
        self, original: Original, guards: tuple[Guard, ...], wrong_pay: float, form: str, column: str | None
    ) -> None:
        self._arguments = original, guards, wrong_pay, form, column
        self._guards = guards
        self._wrong_pay = wrong_pay
        self._form = form
        self._column = column
        self._reader = CallReader(original.function, original.convention, column)
        self.__wrapped__ = original.function
        self.__name__ = self.__qualname__ = getattr(original.function, "__name__", "reward")
        self.__signature__ = inspect.signature(original.function)
        self.convention = original.convention

    def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        pairs = self._reader.read(positional, keywords)  # first, since the original may change its arguments
        returned = self.__wrapped__(*positional, **keywords)
        if inspect.isawaitable(returned):
            return self._once_done(returned, pairs)
        return self._guard(returned, pairs)

    def __reduce__(self) -> tuple[Any, ...]:
        return guarded, self._arguments

    async def _once_done(self, pending: Awaitable[Any], pairs: list[tuple[str, Task]]) -> Any:
        return self._guard(await pending, pairs)

    def _guard(self, returned: Any, pairs: list[tuple[str, Task]]) -> Any:
        scores = read_scores(returned, len(pairs))
        for place, ((response, task), score) in enumerate(zip(pairs, scores, strict=True)):
            pay = pay_in(score.value)
            if pay is None:
                continue
            attempt = Attempt(response, self._checked(task), pay, self._form)
            allowed = guarded_pay(attempt, self._guards, self._wrong_pay)
            if allowed < pay:
                is_refused = allowed <= self._wrong_pay
                returned = lowered_in_batch(returned, len(pairs), place, allowed, is_refused=is_refused)
        return returned

    def _checked(self, task: Task) -> Task:
        """Refuse a call with no reference where a guard needs one, since that guard would pass everything."""
        if task.reference is not MISSING:
            return task
        if any(guard.needs_reference for guard in self._guards):
            wanted = f"the column {self._column!r}" if self._column else "it"
            raise MiscallError(f"The guards need the reference, and this call has none. Pass {wanted}.")
        return Task(task.id, task.prompt, None, task.metadata)


class _AsyncGuarded(_Guarded):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        # Trainers ask `inspect.iscoroutinefunction`, which reads these of anything that is no function.
        for name in ("__code__", "__defaults__", "__kwdefaults__", "__annotations__"):
            setattr(self, name, getattr(type(self).__call__, name))

    async def __call__(self, /, *positional: Any, **keywords: Any) -> Any:
        return await super().__call__(*positional, **keywords)
