"""A time limit that works from any thread and in daemon processes, where signals and pools do not."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


def call_within(seconds: float, function: Callable[..., T], *args: Any) -> T:
    """Raise `TimeoutError` if the call takes longer.

    A late call is stopped at its next Python instruction. One compiled call that holds the
    interpreter's lock, such as a runaway regular expression, has to return first.
    """
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(*args))
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=work, daemon=True, name="verifenv-verifier")
    worker.start()
    worker.join(seconds)
    if outcome.done():
        return outcome.result()
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(worker.ident or 0), ctypes.py_object(SystemExit)
    )
    raise TimeoutError(f"no result after {seconds:g} s")
