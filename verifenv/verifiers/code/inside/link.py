"""One end of the connection between the tests and the solution. Either end may ask while it answers."""

import contextlib
import sys
from _thread import RLock, get_ident
from collections.abc import Callable
from importlib import import_module
from json import JSONDecoder, JSONEncoder
from os import getpid
from typing import Any, NoReturn

from .references import References
from .standins import Mirror

_DESCRIPTOR = 4
_MAX_LINE_BYTES = 64 * 2**20
_FRAMES_FOR_A_MESSAGE = 10_000
_FRAMES_FOR_A_CALL = 10  # the link's own, which a recursive program should not pay for
_POLL_SECONDS = 0.001
# Tests may patch `json.dumps`.
_to_json = JSONEncoder(check_circular=False).encode
_from_json = JSONDecoder().decode


def call_special(thing: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
    """Call a special method, looked up on the type as Python does."""
    if name == "__call__":
        return thing(*arguments, **named)
    if name == "__bool__":
        return bool(thing)
    if name == "__getitem__":
        return thing[arguments[0]]
    method = next((vars(kind)[name] for kind in type(thing).__mro__ if name in vars(kind)), None)
    if method is None:
        raise TypeError(f"{type(thing).__name__!r} object has no {name}")
    if hasattr(type(method), "__get__"):
        method = type(method).__get__(method, thing, type(thing))
    return method(*arguments, **named)


class Link(References):
    """Sends requests and answers them.

    Attributes:
        operations: What the other end may ask for, by name.
    """

    def __init__(self, first_number: int) -> None:
        super().__init__(first_number)
        Mirror.link = self
        self.operations: dict[str, Callable[..., Any]] = {
            "special": call_special,
            "getattr": getattr,
            "setattr": setattr,
            "delattr": delattr,
            "copy": lambda thing: import_module("copy").copy(thing),
            "deepcopy": lambda thing: import_module("copy").deepcopy(thing),
            "poll": self._poll,
        }
        self._tasks: dict[int, Any] = {}
        self._loop: Any = None
        self._busy_thread = 0  # it is writing or reading a message, and can send no other
        self._process = getpid()
        self._lock = RLock()
        self._reader = open(_DESCRIPTOR, "rb", closefd=False)  # noqa: SIM115
        self._writer = open(_DESCRIPTOR, "wb", closefd=False)  # noqa: SIM115

    def ask(self, operation: str, /, *arguments: Any, **named: Any) -> Any:
        """Have the other end do an operation. Return its result, or raise what it raised."""
        if getpid() != self._process:
            raise RuntimeError("A child process cannot reach the other sandbox.")
        with self._lock, _MoreFrames(_FRAMES_FOR_A_CALL):
            if self._is_busy:
                raise RuntimeError("The other sandbox cannot be reached just now.")
            self._send("asks", (operation, arguments, tuple(named.items())))
            message = self._receive()
            while message[0] == "asks":
                self._send(*self._answer(message))
                message = self._receive()
        if message[0] == "raised":
            raise message.pop()
        return message.pop()

    def special(self, thing: Any, name: str, /, *arguments: Any, **named: Any) -> Any:
        """Call a special method of a stand-in."""
        if self._is_busy and name in ("__hash__", "__eq__"):  # it is a key of what is being read
            return self._hashes[self.number(thing)] if name == "__hash__" else thing is arguments[0]
        if name in ("__exit__", "__aexit__"):
            arguments = (*arguments[:2], None)  # a traceback leads to every variable
        return self.ask("special", thing, name, *arguments, **named)

    def attribute(self, thing: Any, name: str) -> Any:
        """Read an attribute of a stand-in."""
        return self.ask("getattr", thing, name)

    def derive(self, base: type) -> Any:
        """Refuse a subclass of a mirror, which would live in both processes."""
        raise NotImplementedError

    async def awaited(self, thing: Any) -> Any:
        """Wait for an awaitable of the other end's. Both event loops take turns meanwhile."""
        asyncio = import_module("asyncio")
        while True:
            outcome = self.ask("poll", thing, False)
            if outcome:
                return outcome[0]
            try:
                await asyncio.sleep(0)
            except asyncio.CancelledError:
                self.ask("poll", thing, True)
                raise

    @property
    def _is_busy(self) -> bool:
        return self._busy_thread == get_ident()

    def _surroundings(self) -> tuple[Any, ...]:
        """Return what has changed around the program since the last message: its files, for one."""
        raise NotImplementedError

    def _adopt(self, surroundings: tuple[Any, ...]) -> None:
        """Take over what has changed around the other end."""
        raise NotImplementedError

    def _broken(self, error: BaseException) -> NoReturn:
        """End the process, since a message could not be sent or read."""
        raise NotImplementedError

    def _sent(self, text: str) -> None:
        """Look at the JSON of a request or a result."""

    def _answer(self, message: list[Any]) -> tuple[str, Any]:
        try:
            operation, arguments, named = message.pop()  # so that the arguments can be let go
            return "returned", self.operations[operation](*arguments, **dict(named))
        except BaseException as error:
            return "raised", error

    def _send(self, kind: str, value: Any) -> None:
        self._busy_thread = get_ident()
        try:
            with _MoreFrames(_FRAMES_FOR_A_MESSAGE):
                unused = self._sweep()
                changed, released = self._codec.changes()
                surroundings = self._surroundings()
                around = self._codec.encode(surroundings) if any(surroundings) else None
                body = _to_json(self._codec.encode(value))
                head = _to_json([kind, changed, around, released, unused])
            self._sent(body)
            self._writer.write(f"[{head},{body}]\n".encode())
            self._writer.flush()
        except Exception as error:
            self._broken(error)
        self._busy_thread = 0

    def _receive(self) -> list[Any]:
        self._busy_thread = get_ident()
        try:
            line = self._reader.readline(_MAX_LINE_BYTES)
            if not line:
                raise EOFError
            with _MoreFrames(_FRAMES_FOR_A_MESSAGE):
                (kind, changed, around, released, unused), body = _from_json(line.decode())
                for container in changed:
                    self._codec.decode(container)
                if around:
                    self._adopt(self._codec.decode(around))
                value = self._codec.decode(body)
            for number in released:
                self._codec.release(number)
            for number in unused:
                if number % 2 == self._parity:
                    self._forget(number)
            if kind == "raised" and not issubclass(type(value), BaseException):
                raise TypeError("It is no exception.")
        except Exception as error:
            self._broken(error)
        self._busy_thread = 0
        return [kind, value]

    def _poll(self, awaitable: Any, cancel: bool) -> tuple[Any, ...]:
        """Let an awaitable run for a moment. Return its result in a tuple, or nothing if it is not done."""
        asyncio = import_module("asyncio")
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            loop = self._loop = self._loop or asyncio.new_event_loop()
            asyncio.set_event_loop(loop)
        number = self.number(awaitable)
        if number not in self._tasks:
            self._tasks[number] = asyncio.ensure_future(awaitable, loop=loop)
        task = self._tasks[number]
        if cancel:
            task.cancel()
        if not loop.is_running():
            loop.run_until_complete(asyncio.wait([task], timeout=_POLL_SECONDS))
        return (self._tasks.pop(number).result(),) if task.done() and not cancel else ()


class _MoreFrames:
    """Raises the limit of recursion within a `with` block."""

    def __init__(self, frames: int) -> None:
        self._frames = frames

    def __enter__(self) -> None:
        sys.setrecursionlimit(sys.getrecursionlimit() + self._frames)

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(RecursionError, ValueError):  # the program has set a limit of its own
            sys.setrecursionlimit(sys.getrecursionlimit() - self._frames)
