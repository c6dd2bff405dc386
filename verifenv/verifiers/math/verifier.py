"""The `math` verifier: accept a response whose final answer equals the reference."""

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
from verifenv.verifiers.values import against_reference

_DEFAULT_DIGITS = 6
_THOUSANDS_COMMA = re.compile(r"\d,[1-9]\d\d(?!\d)")
_DECIMAL_COMMA = re.compile(r"(?<![\d,.(\[])(?<![(\[]-)(?<!\\\{)(\d+),(\d*[1-9])(?!,?\d|\.\d)")
_TAIL_LENGTH = 500  # characters
_BRACED_SIGN = re.compile(r"([_^])\{(\w)\}")


def math(answer: str, task: Task, *, digits: int | None = _DEFAULT_DIGITS, form: str | None = None) -> Result:
    """Accept a response whose final answer equals the reference.

    Args:
        digits: How many significant digits a rounded decimal needs. None accepts no rounding.
        form: "number", "expanded" or "factored", if the answer must also have that form.
    """
    return _verify(answer, task, Comparison(digits), form)


def one_point(answer: str, task: Task) -> Result:
    """Accept an answer that equals the reference where every variable is 1. It is weak on purpose."""
    result = _verify(answer, dataclasses.replace(task, prompt=""), _AtOnePoint(_DEFAULT_DIGITS), None)
    return accepted() if result.verdict == "accepted" else result  # it has shown no equality


class _AtOnePoint(Comparison):
    def _values(self, answer: Node, reference: Node) -> Result:
        ones: dict[Node, Node] = {("sym", name): ONE for name in variables(answer) | variables(reference)}
        return super()._values(substituted(answer, ones), substituted(reference, ones))


def _verify(answer: str, task: Task, comparison: Comparison, form: str | None) -> Result:
    def check(response: str, reference: str) -> Result:
        try:
            result = _check(response, reference, comparison, form, grouping=True, question=task.prompt)
            if result.reason in ("shape_mismatch", "multiple_answers"):
                return _with_other_commas(response, reference, comparison, form) or result
        except TooLargeError:
            return abstain("formula_too_large")
        except UnreadableError:
            return abstain("unreadable_answer")
        return result

    return against_reference(check, answer, task, reads_lists=True)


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
    if result.verdict != "accepted":
        return result
    lacks_form = form and not has_form(form, given.node, reference.node)
    if lacks_form or restates(given.node, reference.node, question, comparison):
        return rejected("wrong_form")
    return result


def _with_other_commas(
    response: str, reference: str, comparison: Comparison, form: str | None
) -> Result | None:
    """Try "120,240" as two numbers, and "2,5" as one. Return an acceptance, or else None."""
    start = response[:-_TAIL_LENGTH]
    end = response[-_TAIL_LENGTH:]
    readings = []
    if _THOUSANDS_COMMA.search(reference) or _THOUSANDS_COMMA.search(end):
        readings.append((response, reference, False))
    if _DECIMAL_COMMA.fullmatch(reference.strip("$ -")):
        readings.append((response, reference.replace(",", "."), True))
    elif _DECIMAL_COMMA.search(end):
        readings.append((start + _DECIMAL_COMMA.sub(r"\1.\2", end), reference, True))
    for given, wanted, grouping in readings:
        result = _check(given, wanted, comparison, form, grouping=grouping)
        if result.verdict == "accepted":
            return result
    return None


def _with_units(given: Reading, reference: Reading, comparison: Comparison) -> Result:
    """Compare two readings. A unit counts only if both have one."""
    if not given.unit or not reference.unit or given.unit == reference.unit:
        return comparison.match(given.node, reference.node)
    from verifenv.verifiers.quantity.conversion import factor_between  # few answers need units

    factor = factor_between(given.unit, reference.unit)
    if factor is None:
        return rejected("wrong_dimension")
    if factor == 1:
        return comparison.match(given.node, reference.node)
    if given.node[0] not in VALUES:
        return abstain("undecided")
    return comparison.match(("mul", given.node, ("num", factor, 0)), reference.node)


def _repeats(response: str, reference: str) -> bool:
    """Return whether the final answer is the reference, token for token, whatever that means."""
    if len(reference) > MAX_STATEMENT or _unescaped(reference, "{") != _unescaped(reference, "}"):
        return False
    wanted = _tokens_of(Statement(reference, "marked"))
    if len(wanted) < 2:
        return False
    is_short = len(response) < 2 * len(reference)
    if is_short and _tokens_of(Statement(response[:MAX_STATEMENT], "prose")) == wanted:
        return True
    found = final_answers(response, _tokens_of)
    return not isinstance(found, Result) and {*found.given, *found.rivals} == {wanted}


def _tokens_of(statement: Statement) -> tuple[Token, ...]:
    """Return a statement's tokens without spacing, and its words in lower case."""
    text = _BRACED_SIGN.sub(r"\1\2", statement.text.rstrip(". $"))
    tokens = (token for token in tokenize(text) if token[0] != "gap")
    return tuple((kind, value.lower() if kind == "word" else value) for kind, value in tokens)


def _unescaped(text: str, brace: str) -> int:
    return text.count(brace) - text.count(f"\\{brace}")
