"""Ask SymPy, in a process of its own: that limit holds from any thread, and stops compiled code too."""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

from verifenv.core import Result, abstain, accepted, rejected
from verifenv.verifiers.math.tree import Node

SECONDS = 0.5  # for one question
_SECONDS_OF_GRACE = 0.25
_SECONDS_TO_START = 60.0
_SCRIPT = Path(__file__).with_name("sympy_worker.py")
_VERDICTS = {
    "same": accepted("symbolically_equal"),
    "different": rejected("symbolic_mismatch"),
    "unknown": abstain("undecided"),
    "late": abstain("timeout"),
}


class _Worker:
    def __init__(self) -> None:
        pipe = subprocess.PIPE
        # -P keeps the script's neighbours from shadowing the standard library.
        command = [sys.executable, "-P", str(_SCRIPT)]
        self._process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"PYTHONHASHSEED": "0"},
        )
        if self.exchange(sys.path, _SECONDS_TO_START) != "ready":
            self.close()
            raise ImportError("SymPy did not start. Run: pip install sympy")

    def exchange(self, message: object, seconds: float) -> str:
        """The reply, or "" if the process died or was too slow."""
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        timer = threading.Timer(seconds, self._process.kill)
        timer.daemon = True
        timer.start()
        try:
            self._process.stdin.write(json.dumps(message, default=_as_ratio) + "\n")
            self._process.stdin.flush()
            return self._process.stdout.readline().strip()
        except BrokenPipeError:
            return ""
        finally:
            timer.cancel()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._process.kill()
        with contextlib.suppress(BrokenPipeError):
            self._process.__exit__(None, None, None)


class _Pool:
    def __init__(self) -> None:
        self.idle: list[_Worker] = []
        self.seats = threading.BoundedSemaphore(min(4, os.cpu_count() or 1))

    def take(self) -> _Worker:
        with contextlib.suppress(IndexError):
            while not (worker := self.idle.pop()).is_alive():
                worker.close()
            return worker
        return _Worker()


_pools: dict[int, _Pool] = {}  # by process id, since a forked child must not share its parent's pipes


def decide(question: str, answer: Node, reference: Node) -> Result:
    """`question` is "equal" for two expressions, or "equivalent" for the equations that set them to zero."""
    pool = _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), _Pool())
    with pool.seats:
        worker, reply = pool.take(), ""
        try:
            reply = worker.exchange([SECONDS, question, answer, reference], SECONDS + _SECONDS_OF_GRACE)
        finally:
            if reply:
                pool.idle.append(worker)
            else:
                worker.close()
    return _VERDICTS[reply] if reply else abstain("timeout")


def _as_ratio(value: Fraction) -> list[int]:
    return [value.numerator, value.denominator]


@atexit.register
def _close_idle() -> None:
    for worker in _pools.get(os.getpid(), _Pool()).idle:
        worker.close()
