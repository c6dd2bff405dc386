"""Run a specification on an answer and a task's givens, and nothing else.

A specification is a short program, in a small language, that says what a right answer satisfies.
`syntax` parses it, `reading` reads the answer, and `evaluation` and `lean` decide its steps.
"""

import re
import time
from collections.abc import Mapping, Sequence

from verifenv.core import Result, Verdict, abstain, accepted, rejected
from verifenv.core.threads import call_within
from verifenv.verifiers.math.arithmetic import OutOfReachError, TooFineError, UndefinedError
from verifenv.verifiers.math.tree import TooLargeError, UnreadableError, variables, walk
from verifenv.verifiers.spec import lean
from verifenv.verifiers.spec.evaluation import evaluate, holds, require_a_value
from verifenv.verifiers.spec.reading import read_as
from verifenv.verifiers.spec.syntax import Let, Prove, Specification
from verifenv.verifiers.spec.terms import read_term, slots_of
from verifenv.verifiers.spec.values import (
    Scalar,
    Value,
    VerdictError,
    leaves,
    rational,
    scalar,
    unitless,
)

SECONDS = 120.0
_LEAN_SECONDS = 30.0
_FAULTS = (VerdictError, UnreadableError, TooLargeError, UndefinedError, TooFineError, RecursionError)


def decide(specification: Specification, answer: str, givens: Mapping[str, str]) -> Result:
    """Check an answer against a specification, given the text of each of the task's givens."""
    try:
        return call_within(SECONDS, _decide, specification, answer, givens)
    except TimeoutError:
        return abstain("timeout")


def _decide(specification: Specification, answer: str, givens: Mapping[str, str]) -> Result:
    scope = _Scope(specification.variables)
    letters = set(specification.variables)
    for name, _ in specification.givens:
        letters.update(re.findall(r"\b[A-Za-z]\b", givens[name]))
    try:
        for name, kind in specification.givens:
            scope.bind(name, kind, givens[name], letters)
    except _FAULTS:
        return abstain("unreadable_givens")
    try:
        if specification.answer != "proof":
            scope.bind("answer", specification.answer, answer, letters | {"C"}, specification.items)
        if "answer" in scope.values:
            _check_answer(scope.values["answer"], scope.values)
        for step in specification.steps:
            if isinstance(step, Let):
                scope.values[step.name] = evaluate(step.value, scope.values)
            elif isinstance(step, Prove):
                scope.prove(step, answer)
            elif not holds(step, scope.values):
                return rejected("requirement_failed")
    except _FAULTS as fault:
        return _result_of(fault)
    return accepted("requirements_met")


class _Scope:
    """What each name stands for in one run of a specification: a value, or a term of Lean."""

    def __init__(self, variable_names: Sequence[str]) -> None:
        self.values: dict[str, Value] = {name: Scalar(("sym", name)) for name in variable_names}
        self._terms: dict[str, str] = {}
        self._deadline = time.monotonic() + SECONDS

    def bind(self, name: str, kind: str, text: str, letters: set[str], items: Sequence[str] = ()) -> None:
        """Read `text` as the type `kind`, and keep it under `name`."""
        if kind != "term":
            self.values[name] = read_as(kind, text, () if kind == "number" else letters, items)
            return
        term = read_term(text)
        if term is None:
            raise UnreadableError
        self._terms[name] = term

    def prove(self, step: Prove, answer: str) -> None:
        """Raise `VerdictError` unless Lean proves the step."""
        for name in slots_of(step.template) - self._terms.keys():
            self._terms[name] = _as_term(self.values[name])
        seconds_left = max(0.1, self._deadline - time.monotonic() - 1)
        result = lean.prove(step, self._terms, answer, min(_LEAN_SECONDS, seconds_left))
        if result.reason == "missing_verifier":
            raise VerdictError(result)
        if result.verdict != Verdict.ACCEPTED:
            # Lean's own message would quote the statement, and so the specification.
            raise VerdictError(Result(result.verdict, 0.0, result.reason))


def _check_answer(answer: Value, names: Mapping[str, Value]) -> None:
    """Refuse an answer with no value or with a stray letter, either of which a derivative could hide."""
    others = [leaf for name, value in names.items() if name != "answer" for leaf in leaves(value)]
    known = {part for leaf in others for part in walk(leaf.node)}
    for leaf in leaves(answer):
        strays = [part for part in walk(leaf.node) if part[0] == "sym" and part[1][0] not in "CcK"]
        strays += [part for part in walk(leaf.node) if part == ("const", "i") and variables(leaf.node)]
        if not known.issuperset(strays):
            raise UnreadableError
        require_a_value(leaf.node)


def _as_term(value: Value) -> str:
    found = rational(unitless(scalar(value)))
    if found is None or found.denominator != 1 or abs(found) >= 10**30:
        raise UnreadableError
    return str(found)


def _result_of(fault: Exception) -> Result:
    if isinstance(fault, VerdictError):
        result: Result = fault.args[0]
        return result
    if isinstance(fault, UnreadableError):
        return abstain("unreadable_answer")
    if isinstance(fault, OutOfReachError | TooFineError):
        return abstain("undecided")
    if isinstance(fault, UndefinedError):
        return rejected("requirement_failed")
    return abstain("formula_too_large")
