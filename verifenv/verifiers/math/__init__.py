"""The `math` verifier. See docs/math.md."""

import dataclasses
import re

from verifenv.core import Result, Task, abstain, accepted, rejected
from verifenv.verifiers.answers.finder import MAX_STATEMENT, Statement, final_answers
from verifenv.verifiers.math.compare import Comparison
from verifenv.verifiers.math.echo import restates
from verifenv.verifiers.math.forms import has_form
from verifenv.verifiers.math.prose import Reading
from verifenv.verifiers.math.reading import read_reference, read_response
from verifenv.verifiers.math.tokens import Token, tokenize
from verifenv.verifiers.math.tree import (
    ONE,
    VALUES,
    Node,
    TooLargeError,
    UnreadableError,
    substituted,
    variables,
)
from verifenv.verifiers.text import unusable_reference

_DIGITS = 6
_GROUPED = re.compile(r"\d,[1-9]\d\d(?!\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d,.(\[])(?<![(\[]-)(?<!\\\{)(\d+),(\d*[1-9])(?!,?\d|\.\d)")
_TAIL = 500  # characters
_BRACED_SIGN = re.compile(r"([_^])\{(\w)\}")


def math(answer: str, task: Task, *, digits: int | None = _DIGITS, form: str | None = None) -> Result:
    """Accept a response whose final answer equals the reference.

    Args:
        digits: How many significant digits a rounded decimal needs. None accepts no rounding.
        form: "number", "expanded" or "factored", if the answer must also have that form.
    """
    return _guarded(answer, task, Comparison(digits), form)


def one_point(answer: str, task: Task) -> Result:
    result = _guarded(answer, dataclasses.replace(task, prompt=""), _AtOnePoint(_DIGITS), None)
    return accepted() if result.verdict == "accepted" else result  # it has shown no equality


class _AtOnePoint(Comparison):
    def _values(self, answer: Node, reference: Node) -> Result:
        ones: dict[Node, Node] = {("sym", name): ONE for name in variables(answer) | variables(reference)}
        return super()._values(substituted(answer, ones), substituted(reference, ones))


def _guarded(answer: str, task: Task, comparison: Comparison, form: str | None) -> Result:
    if problem := unusable_reference(task):
        return problem
    try:
        result = _check(answer, task.reference, comparison, form, grouping=True, question=task.prompt)
        if result.reason in ("shape_mismatch", "multiple_answers"):
            return _with_other_commas(answer, task.reference, comparison, form) or result
    except TooLargeError:
        return abstain("formula_too_large")
    except UnreadableError:
        return abstain("unreadable_answer")
    return result


def _check(
    response: str, text: str, comparison: Comparison, form: str | None, *, grouping: bool, question: str = ""
) -> Result:
    reference = read_reference(text, comparison, grouping=grouping)
    if reference is None:
        return accepted("same_text") if _repeats(response, text) else abstain("unreadable_reference")
    if form and not has_form(form, reference.node, reference.node):
        return abstain("unreadable_reference")
    given = read_response(response, reference.node, comparison, grouping=grouping)
    if isinstance(given, Result):
        return given
    result = _with_units(given, reference, comparison)
    if form and result.verdict == "accepted" and not has_form(form, given.node, reference.node):
        return rejected("wrong_form")
    if result.verdict == "accepted" and restates(given.node, reference.node, question, comparison):
        return rejected("wrong_form")
    return result


def _with_other_commas(
    response: str, reference: str, comparison: Comparison, form: str | None
) -> Result | None:
    """Where the other side calls for it, "120,240" is two numbers, and "2,5" is one."""
    start, end = response[:-_TAIL], response[-_TAIL:]
    readings = []
    if _GROUPED.search(reference) or _GROUPED.search(end):
        readings.append((response, reference, False))
    if _DECIMAL_COMMA.fullmatch(reference.strip("$ -")):
        readings.append((response, reference.replace(",", "."), True))
    elif _DECIMAL_COMMA.search(end):
        readings.append((start + _DECIMAL_COMMA.sub(r"\1.\2", end), reference, True))
    results = (
        _check(given, wanted, comparison, form, grouping=grouping) for given, wanted, grouping in readings
    )
    return next((result for result in results if result.verdict == "accepted"), None)


def _with_units(given: Reading, reference: Reading, comparison: Comparison) -> Result:
    """A unit counts only if both have one."""
    if not given.unit or not reference.unit or given.unit == reference.unit:
        return comparison.match(given.node, reference.node)
    from verifenv.verifiers.quantity.conversion import factor_between  # which itself reads numbers here

    factor = factor_between(given.unit, reference.unit)
    if factor is None:
        return rejected("wrong_dimension")
    if factor == 1:
        return comparison.match(given.node, reference.node)
    if given.node[0] not in VALUES:
        return abstain("undecided")
    return comparison.match(("mul", given.node, ("num", factor, 0)), reference.node)


def _repeats(response: str, reference: str) -> bool:
    """Whatever a reference means, the same signs in the same order mean it too."""

    def signs(statement: Statement) -> tuple[Token, ...]:
        tokens = tokenize(_BRACED_SIGN.sub(r"\1\2", statement.text.rstrip(". $")))
        return tuple((kind, v.lower() if kind == "word" else v) for kind, v in tokens if kind != "gap")

    if len(reference) > MAX_STATEMENT or _unescaped(reference, "{") != _unescaped(reference, "}"):
        return False
    if len(wanted := signs(Statement(reference, "marked"))) < 2:
        return False
    if len(response) < 2 * len(reference) and signs(Statement(response[:MAX_STATEMENT], "prose")) == wanted:
        return True
    found = final_answers(response, signs)
    return not isinstance(found, Result) and {*found.given, *found.rivals} == {wanted}


def _unescaped(text: str, brace: str) -> int:
    return text.count(brace) - text.count(f"\\{brace}")
