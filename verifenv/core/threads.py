"""Calls on daemon threads. Unlike a pool's, they never keep an interrupted program from exiting."""

import ctypes
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


def start(function: Callable[..., T], *args: Any) -> tuple[threading.Thread, Future[T]]:
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(*args))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=work, daemon=True, name="verifenv")
    thread.start()
    return thread, outcome


def call_within(seconds: float, function: Callable[..., T], *args: Any) -> T:
    """Raise `TimeoutError` if the call takes longer. It works where signals and process pools do not.

    A late call is stopped at its next Python instruction. One compiled call that holds the
    interpreter's lock, such as a runaway regular expression, has to return first.
    """
    thread, outcome = start(function, *args)
    thread.join(seconds)
    if outcome.done():
        return outcome.result()
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
    )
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
