"""Calls on daemon threads. Unlike a pool's, they never keep an interrupted program from exiting."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 1.0
_idle: "list[_Worker]" = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class _Worker(threading.Thread):
    """It stays a moment for another call: starting a thread costs a tenth of a whole model call's work."""

    def __init__(self) -> None:
        super().__init__(daemon=True, name="verifenv")
        self.inbox: SimpleQueue[tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while True:
            try:
                if not self._serve(*self.inbox.get(timeout=_IDLE_SECONDS)):
                    return
                _idle.append(self)
            except SystemExit:  # the kill came just after the call had ended
                return
            except Empty:
                with contextlib.suppress(ValueError):  # it has just been taken, so a call is coming
                    _idle.remove(self)
                    return

    def _serve(self, outcome: Future[Any], function: Callable[..., Any], args: tuple[Any, ...]) -> bool:
        """False if the caller gave up, and so is about to kill this thread."""
        try:
            settle = partial(outcome.set_result, function(*args))
        except BaseException as error:
            settle = partial(outcome.set_exception, error)
        if wanted := outcome.set_running_or_notify_cancel():
            settle()
        return wanted


def start(function: Callable[..., T], *args: Any) -> tuple[threading.Thread, Future[T]]:
    outcome: Future[T] = Future()
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _Worker()
    worker.inbox.put((outcome, function, args))
    return worker, outcome


def call_within(seconds: float, function: Callable[..., T], *args: Any) -> T:
    """Raise `TimeoutError` if the call takes longer. It works where signals and process pools do not.

    A late call is stopped at its next Python instruction. One compiled call that holds the
    interpreter's lock, such as a runaway regular expression, has to return first.
    """
    thread, outcome = start(function, *args)
    with contextlib.suppress(TimeoutError):
        outcome.exception(seconds)
    if not outcome.cancel():
        return outcome.result()
    kill, target = ctypes.pythonapi.PyThreadState_SetAsyncExc, ctypes.c_ulong(thread.ident or 0)
    if thread.is_alive():  # or its number may be another thread's by now
        kill(target, ctypes.py_object(SystemExit))
    raise TimeoutError(f"no result after {seconds:g} s")


def map_on_threads(function: Callable[[Any], T], items: Sequence[Any], threads: int) -> list[T]:
    """In order. After a failure no item is begun, and those under way finish before it is raised."""
    if len(items) == 1:
        return [function(items[0])]
    results: dict[int, T] = {}
    failures: dict[int, Exception] = {}
    places = iter(range(len(items)))

    def work() -> None:
        while not failures and (place := next(places, None)) is not None:
            try:
                results[place] = function(items[place])
            except Exception as error:
                failures[place] = error

    for _, outcome in [start(work) for _ in range(min(threads, len(items)))]:
        outcome.result()
    if failures:
        raise failures[min(failures)]
    return [results[place] for place in range(len(items))]
