"""Run a specification on an answer and a task's givens, and nothing else. See docs/specifications.md."""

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
    try:
        return call_within(SECONDS, _decide, specification, answer, givens)
    except TimeoutError:
        return abstain("timeout")


def _decide(specification: Specification, answer: str, givens: Mapping[str, str]) -> Result:
    deadline = time.monotonic() + SECONDS
    names: dict[str, Value] = {name: Scalar(("sym", name)) for name in specification.variables}
    terms: dict[str, str] = {}
    letters = set(specification.variables)
    letters |= {
        letter for name, _ in specification.givens for letter in re.findall(r"\b[A-Za-z]\b", givens[name])
    }
    try:
        for name, kind in specification.givens:
            _bind(name, kind, givens[name], letters, names, terms)
    except _FAULTS:
        return abstain("unreadable_givens")
    try:
        if specification.answer != "proof":
            _bind("answer", specification.answer, answer, letters | {"C"}, names, terms, specification.items)
        if "answer" in names:
            _check_answer(names["answer"], names)
        for step in specification.steps:
            if isinstance(step, Let):
                names[step.name] = evaluate(step.value, names)
            elif isinstance(step, Prove):
                terms |= {name: _as_term(names[name]) for name in lean.slots_of(step.template) - terms.keys()}
                seconds = min(_LEAN_SECONDS, max(0.1, deadline - time.monotonic() - 1))
                if (result := lean.prove(step, terms, answer, seconds)).verdict != Verdict.ACCEPTED:
                    # Lean's own message would quote the statement, and so the specification.
                    return (
                        result
                        if result.reason == "missing_verifier"
                        else Result(result.verdict, 0.0, result.reason)
                    )
            elif not holds(step, names):
                return rejected("requirement_failed")
    except _FAULTS as fault:
        return _result_of(fault)
    return accepted("requirements_met")


def _bind(
    name: str,
    kind: str,
    text: str,
    letters: set[str],
    names: dict[str, Value],
    terms: dict[str, str],
    items: Sequence[str] = (),
) -> None:
    if kind != "term":
        names[name] = read_as(kind, text, () if kind == "number" else letters, items)
    elif (term := lean.read_term(text)) is None:
        raise UnreadableError
    else:
        terms[name] = term


def _check_answer(answer: Value, names: Mapping[str, Value]) -> None:
    """What a derivative would drop must mean something too. A stray letter would pass for a constant."""
    known = {
        part
        for name, value in names.items()
        if name != "answer"
        for leaf in leaves(value)
        for part in walk(leaf.node)
    }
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
    return (
        rejected("requirement_failed") if isinstance(fault, UndefinedError) else abstain("formula_too_large")
    )
