"""A verifier in a process of its own, where a hang or a crash costs one answer."""

import dataclasses
import pickle
import warnings
from collections.abc import Sequence, Sized
from functools import partial
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, NamedTuple

from verifenv.core import InputError, Result, abstain
from verifenv.verifiers.checker import Checker
from verifenv.workers.child import FIRST_CALL, SECONDS_TO_LOAD, Child
from verifenv.workers.parcel import Parcel

_STANDARD_ERROR = 2
_MOST_KNOWN = 1_000  # results
_SECONDS_TO_REPORT = 1.0  # so that a kill loses little where quick rows are followed by slow ones


class Order(NamedTuple):
    """What a guard is to run."""

    name: str
    checker: Parcel
    seconds: float


class Checked(NamedTuple):
    results: list[Result]  # of the first row at least
    remarks: list[str]  # the warnings on the way
    seconds: float  # of checking alone


class Guard:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._child: Child | None = None
        self._known: list[Result] = []
        self._is_warm = self._is_abandoned = False

    def check(self, packed: bytes, ids: Sequence[str]) -> Checked:
        """`packed` is the pickled rows, and `ids` are their tasks'."""
        results: list[Result] = []
        remarks: list[str] = []
        seconds, suspect = 0.0, -1
        while len(results) < len(ids):
            if seconds > _SECONDS_TO_REPORT and results and suspect != len(results):
                break
            child = self._child or self._start()
            child.send((packed, len(results)))
            started = monotonic()
            try:
                while len(results) < len(ids) and (result := self._next(child, remarks)) is not None:
                    results.append(result)
            except TimeoutError:
                self.close()
                remarks.append(
                    self._remark("timeout", ids[len(results)], f"took over {self._order.seconds:g} s")
                )
                results.append(abstain("timeout"))
            except EOFError:
                ending = self.close()
                # Once may be a kill from outside. Twice, it is this answer's doing.
                if suspect == len(results):
                    remarks.append(self._remark("verifier_died", ids[suspect], f"{ending}, twice"))
                    results.append(abstain("verifier_died"))
                else:
                    suspect = len(results)
            seconds += monotonic() - started
        return Checked(results, remarks, seconds)

    def abandon(self) -> None:
        """From another thread: make `check` give up."""
        self._is_abandoned = True
        if child := self._child:
            child.kill()

    def close(self) -> str:
        child, self._child = self._child, None
        return child.stop() if child else ""

    def _next(self, child: Child, remarks: list[str]) -> Result | None:
        """None once the child has left the rest of its rows."""
        limit = self._order.seconds * (1 if self._is_warm else FIRST_CALL)
        while isinstance(reply := child.receive(limit), str):
            remarks.append(reply)
        self._is_warm = True
        if isinstance(reply, int):
            return self._known[reply]
        if reply is not None and _is_kept(reply, self._known):
            self._known.append(reply)
        return reply  # type: ignore[no-any-return]

    def _start(self, tries: int = 2) -> Child:
        self._child = child = Child(partial(_serve, self._order.checker), _STANDARD_ERROR)
        self._known, self._is_warm = [], False
        try:
            if self._is_abandoned:
                raise InputError("The batch was given up.")
            child.receive(SECONDS_TO_LOAD)
        except TimeoutError:
            raise InputError(f"Loading {self._order.name} takes over {SECONDS_TO_LOAD:g} s.") from None
        except EOFError:
            ending = self.close()
            if tries > 1:
                return self._start(tries - 1)
            raise InputError(f"Cannot load {self._order.name}: its process {ending}.") from None
        return child

    def _remark(self, reason: str, task_id: str, problem: str) -> str:
        where = f" on task {task_id!r:.60}" if task_id else ""
        return f"Verifier {self._order.name} abstains ({reason}){where}: its process {problem}."


def _is_kept(result: Result, known: Sized) -> bool:
    return not result.parts and len(known) < _MOST_KNOWN


def _serve(parcel: Parcel, connection: Connection) -> None:
    with warnings.catch_warnings(action="ignore"):  # the parent has loaded it too
        try:
            checker: Checker = parcel.open()
        except (AttributeError, ImportError, pickle.UnpicklingError) as error:
            raise InputError(
                f"A worker process cannot load the verifier: {error}. "
                "Name it as file.py:function, or pass workers=0."
            ) from None
    checker.leave_time_to_caller()
    remarks: list[str] = []
    warnings.showwarning = lambda message, *_, **__: remarks.append(str(message))
    connection.send(None)
    # Few results differ, and a number costs the parent far less to read.
    known: dict[Result, int] = {}
    while True:
        packed, start = connection.recv()
        due = monotonic() + _SECONDS_TO_REPORT
        for done, (answer, task) in enumerate(pickle.loads(packed)[start:]):
            if done and monotonic() > due:
                connection.send(None)
                break
            result = checker(answer, task)
            while remarks:
                connection.send(remarks.pop(0))
            number = None if result.parts else known.get(result)
            if number is None and _is_kept(result, known):
                known[result] = len(known)
            connection.send(_portable(result) if number is None else number)


def _portable(result: Result) -> Result:
    try:
        pickle.loads(pickle.dumps(result))
    except Exception:
        parts: dict[str, Any] = {key: repr(part) for key, part in result.parts.items()}
        return dataclasses.replace(result, parts=parts)
    return result
