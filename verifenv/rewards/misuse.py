"""Notice a function that takes its argument for something else, such as a `Task` for the reference.

Such a function often raises nothing. It compares the answer with the wrong thing and rejects everything.
So until it has shown that it knows what it has, it gets a stand-in that records how it is used.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Number
from typing import Any, NoReturn

from verifenv.core import InputError, Task
from verifenv.rewards.code_reading import TASK_FIELDS
from verifenv.rewards.signature import Signature

_VALUES = (str, bytes, Number, list, tuple, dict, set)
_TEXT_AS_CHAT = ("string indices must be integers", "'str' object has no attribute 'get'")
_ABOUT_A_TASK = re.compile(r"\bWatchedTask\b|'Task'")
_NO_PATTERN = "first argument must be string or compiled pattern"  # of `re`, which does not name the type
_WRONG_FORM = (
    "is given each completion as {given}, but treats it as {wanted}. "
    "After its definition, say which it takes: function.convention = {convention!r}."
)


class MiscallError(InputError):
    """A reward cannot be called with these tasks, or wants other arguments than it was given."""


@dataclass
class Usage:
    """How a function used a stand-in during one call."""

    rightly: bool = False
    wrongly: bool = False
    doubtfully: bool = False  # as text, which a function that only logs it would do too


class WatchedTask(Task):
    """Behaves as a task, and records in `usage` what is done with it."""

    __slots__ = ("_watched",)

    def __init__(self, task: Task, usage: Usage) -> None:
        object.__setattr__(self, "_watched", (task, usage))

    def __getattribute__(self, name: str) -> Any:
        task, usage = _watched(self)
        if name in TASK_FIELDS or name == "__reduce_ex__":
            usage.rightly = True
        elif name == "__class__" or not hasattr(task, name):  # `isinstance` asks for the class
            usage.doubtfully = True
        return getattr(task, name)

    def __eq__(self, other: object) -> bool:
        task, usage = _watched(self)
        usage.rightly |= isinstance(other, Task)
        usage.wrongly |= isinstance(other, _VALUES)
        return task == other

    def __hash__(self) -> int:
        task, usage = _watched(self)
        usage.doubtfully = True
        return hash(task)

    def __repr__(self) -> str:
        task, usage = _watched(self)
        usage.doubtfully = True
        return repr(task)

    def _as_a_value(self, *_: object) -> NoReturn:
        _watched(self)[1].wrongly = True
        raise TypeError("a Task is no text, number, list or dict")

    __float__ = __int__ = __getitem__ = _as_a_value
    __add__ = __radd__ = __sub__ = __rsub__ = __lt__ = __le__ = __gt__ = __ge__ = _as_a_value


def _watched(stand_in: WatchedTask) -> tuple[Task, Usage]:
    found: tuple[Task, Usage] = object.__getattribute__(stand_in, "_watched")
    return found


class WatchedChat(list[Any]):
    """A completion's messages, which record in `usage` what is done with them."""

    def __init__(self, messages: list[Any], usage: Usage) -> None:
        super().__init__(messages)
        self._usage = usage

    def __getitem__(self, place: Any) -> Any:
        self._usage.rightly = True
        return super().__getitem__(place)

    def __iter__(self) -> Iterator[Any]:
        self._usage.rightly = True
        return super().__iter__()

    def __contains__(self, item: object) -> bool:
        self._usage.wrongly |= isinstance(item, str)
        return super().__contains__(item)

    def __eq__(self, other: object) -> bool:
        self._usage.wrongly |= isinstance(other, str)
        return super().__eq__(other)

    def __str__(self) -> str:
        self._usage.doubtfully = True
        return repr(self)

    __hash__ = None


class Watcher:
    """Watches the calls of one function, and raises a `MiscallError` that names the cure.

    Attributes:
        is_proven: The function has used its arguments as what they are, and needs no more stand-ins.
    """

    def __init__(self, signature: Signature, convention: str, name: str) -> None:
        self.is_proven = False
        self._convention = convention
        self._name = name
        self._second = signature.positional[1] if len(signature.positional) > 1 else None
        self._asked_for_task = self._second is not None and signature.wants_task(self._second)

    def call(self, function: Callable[..., Any], positional: list[Any], keywords: dict[str, Any]) -> Any:
        """Call the function, with stand-ins for the arguments that it may mistake."""
        if self.is_proven:
            return function(*positional, **keywords)
        usage = Usage()
        if self._convention == "verifenv" and len(positional) > 1 and isinstance(positional[1], Task):
            positional = [positional[0], WatchedTask(positional[1], usage), *positional[2:]]
        elif self._convention == "trl-chat" and "completions" in keywords:
            chats = [WatchedChat(turns, usage) for turns in keywords["completions"]]
            keywords = keywords | {"completions": chats}
        try:
            returned = function(*positional, **keywords)
        except Exception as error:
            self._judge(usage, positional, error)
            raise
        self._judge(usage, positional, None)
        self.is_proven = usage.rightly or self._convention == "trl"
        return returned

    def _judge(self, usage: Usage, positional: list[Any], error: Exception | None) -> None:
        complaint = str(error) if isinstance(error, TypeError | AttributeError) else ""
        if self._convention == "verifenv" and self._takes_task_for_reference(usage, complaint):
            problem = self._about_the_task()
        elif self._convention == "trl-chat" and _takes_chat_for_text(usage, complaint):
            problem = _WRONG_FORM.format(given="a chat", wanted="text", convention="trl")
        elif self._convention == "trl" and complaint.startswith(_TEXT_AS_CHAT):
            problem = _WRONG_FORM.format(given="text", wanted="a chat", convention="trl-chat")
        elif self._convention in ("plain", "reasoning-gym") and _takes_value_for_task(error, positional[1:]):
            problem = f"is given no Task, but reads a field of one ({error}). Name that parameter task."
        else:
            return
        raise MiscallError(f"The reward {self._name} {problem}") from error

    def _takes_task_for_reference(self, usage: Usage, complaint: str) -> bool:
        if usage.wrongly:
            return True
        if usage.rightly:
            return False
        is_doubtful = usage.doubtfully or complaint.startswith(_NO_PATTERN)
        return _ABOUT_A_TASK.search(complaint) is not None or (is_doubtful and not self._asked_for_task)

    def _about_the_task(self) -> str:
        if self._second is None:
            return (
                "is given a Task as its second argument, but treats it as the reference. "
                "Declare it as (answer, reference), or give its decorator functools.wraps."
            )
        return (
            f"is given a Task as {self._second!r}, but treats it as the reference. Name that parameter "
            "reference to get the right answer, or like a column to get that. "
            f"Or else read {self._second}.reference. If it only logs the Task, name it task."
        )


def _takes_chat_for_text(usage: Usage, complaint: str) -> bool:
    return not usage.rightly and (usage.wrongly or usage.doubtfully or "WatchedChat" in complaint)


def _takes_value_for_task(error: Exception | None, arguments: list[Any]) -> bool:
    if not isinstance(error, AttributeError) or error.name not in TASK_FIELDS:
        return False
    return any(error.obj is argument for argument in arguments)
