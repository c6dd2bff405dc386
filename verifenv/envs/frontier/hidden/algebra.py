"""Check algebra by undoing what the question asks for: multiply out, substitute or differentiate."""

import ast
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from verifenv.core import Result, abstain, accepted, rejected
from verifenv.envs.frontier.hidden import forms
from verifenv.envs.frontier.hidden.final_answer import UnreadableError, last_side
from verifenv.envs.frontier.hidden.formulas import Ratio, X, multiplied_out, parse

_QUESTION = re.compile(r"(?P<verb>\w+)[^$]*\$(?P<formula>[^$]+)\$")
_SEPARATOR = re.compile(r", (?:or |and )?|,(?!\d)| or | and ")
_NAMED_VALUE = re.compile(r"(?:x(?:_?\{?\d\}?)? ?= ?)?(?P<both>± ?)?(?P<value>[^=]+)")
_SET = re.compile(r"(?:x ?(?:∈|\\in|=) ?)?\\?\{(.*?)\\?\}")
_COMPARISON = re.compile(r"([^<>=]+)([<>]=?)([^<>=]+)")
_INTERVAL_UP_TO = re.compile(r"(?:x ?(?:∈|\\in) ?)?\(- ?(?:∞|\\infty), ?(.+)\)")
_SIGNS = {"≤": "<=", "≥": ">=", "\\leq": "<=", "\\geq": ">=", "\\le": "<=", "\\ge": ">="}
_MAY_BE_ROUNDED = re.compile(r"[1-9]\d*\.\d\d|\.0*[1-9]\d\d")  # a decimal with three digits or more
_WRONG_VALUE = ("value_mismatch", "counter_example")


def check(answer: str, question: str) -> Result:
    """Check an answer against the question's verb and its formula."""
    asked = _QUESTION.match(question)
    if asked is None or asked["verb"] not in _BY_VERB:
        return abstain("unsupported_task")
    for sign, plain in _SIGNS.items():
        answer = answer.replace(sign, plain)
    result = _BY_VERB[asked["verb"]](answer, asked["formula"])
    if result.reason in _WRONG_VALUE and _MAY_BE_ROUNDED.search(answer):
        return abstain("undecided")
    return result


def _one_formula(holds: Callable[[ast.expr, Ratio], Result], answer: str, formula: str) -> Result:
    """Check an answer that must be one formula."""
    if _comparison(answer):
        return rejected("shape_mismatch")
    given = multiplied_out(parse(formula))
    results = [holds(parse(last_side(item)), given) for item in _SEPARATOR.split(answer)]
    return results[0] if len({result.verdict for result in results}) == 1 else rejected("multiple_answers")


def _rewrites(has_form: Callable[[ast.expr], bool], tree: ast.expr, given: Ratio) -> Result:
    if not multiplied_out(tree).equals(given):
        return rejected("counter_example")
    return accepted("exactly_equal") if has_form(tree) else rejected("wrong_form")


def _is_the_sum(tree: ast.expr, given: Ratio) -> Result:
    if not multiplied_out(tree).equals(given):
        return rejected("value_mismatch")
    if isinstance(tree, ast.Constant):  # whether 0.6 is "one fraction" is a matter of taste
        return abstain("undecided")
    return _rewrites(forms.is_lowest_fraction, tree, given)


def _undoes(tree: ast.expr, given: Ratio) -> Result:
    return _holds(multiplied_out(tree, x=given).equals(X), "counter_example")


def _is_the_derivative(tree: ast.expr, given: Ratio) -> Result:
    return _holds(given.derivative().equals(multiplied_out(tree)), "counter_example")


def _is_the_integral(tree: ast.expr, given: Ratio) -> Result:
    claimed = multiplied_out(tree)
    if not claimed.derivative().equals(given):
        return rejected("counter_example")
    if not claimed.bottom[0]:  # it has no value at 0 as it is written
        return abstain("undecided")
    return _holds(claimed.at(0) == 0, "counter_example")


def _minimises(answer: str, formula: str) -> Result:
    """Accept the place where a parabola is level and bends upwards."""
    places = _numbers(answer)
    if places is None:
        return rejected("shape_mismatch")
    slope = multiplied_out(parse(formula)).derivative()
    are_least = (slope.at(place) == 0 and slope.derivative().at(place) > 0 for place in places)
    return _holds(all(are_least), "value_mismatch")


def _solves(answer: str, formula: str) -> Result:
    left, sign, right = re.split("([=>])", formula)
    difference = multiplied_out(parse(f"({left}) - ({right})"))
    if sign == ">":
        return _bounds(answer, difference)
    roots = _numbers(answer)
    if roots is None:
        return rejected("shape_mismatch")
    if any(difference.at(root) for root in roots):
        return rejected("value_mismatch")
    # A line has one root, and a parabola two, unless it only touches the axis.
    found = sum(1 if difference.derivative().at(root) else 2 for root in roots)
    return _holds(found == len(difference.top) - 1, "shape_mismatch")


def _bounds(answer: str, line: Ratio) -> Result:
    """Accept a half-line that ends where `line` is 0, and on which `line` is positive."""
    comparison = _comparison(answer)
    if comparison is None:
        _numbers(answer)  # which raises unless it is numbers or formulas, and so no half-line
        return rejected("shape_mismatch")
    left, sign, right = comparison
    is_x_left = left.equals(X)
    end = _as_number(right if is_x_left else left)
    if end is None or not (is_x_left or right.equals(X)):
        return rejected("wrong_form")
    inside = end - 1 if ("<" in sign) == is_x_left else end + 1
    return _holds("=" not in sign and line.at(end) == 0 and line.at(inside) > 0, "value_mismatch")


def _comparison(answer: str) -> tuple[Ratio, str, Ratio] | None:
    """Return the sides and the sign of an inequality, or None if the answer is none."""
    interval = _INTERVAL_UP_TO.fullmatch(answer)
    sides = _COMPARISON.fullmatch(f"x < {interval[1]}" if interval else answer)
    if sides is None:
        return None
    return multiplied_out(parse(sides[1])), sides[2], multiplied_out(parse(sides[3]))


def _numbers(answer: str) -> set[Fraction] | None:
    """Return the numbers that an answer lists, or None if it is an inequality or has a formula in x."""
    if _comparison(answer):
        return None
    in_braces = _SET.fullmatch(answer)
    numbers = set()
    for item in _SEPARATOR.split(in_braces[1] if in_braces else answer):
        named = _NAMED_VALUE.fullmatch(item.strip())
        if named is None:
            raise UnreadableError
        tree = parse(named["value"])
        number = _as_number(multiplied_out(tree))
        if number is None:
            return None
        if named["both"] and not forms.is_expanded(tree):  # the sign belongs to its first term alone
            raise UnreadableError
        numbers |= {number, -number} if named["both"] else {number}
    return numbers


def _as_number(value: Ratio) -> Fraction | None:
    return value.at(0) if len(value.top) <= len(value.bottom) == 1 else None


def _holds(is_true: bool, otherwise: str) -> Result:
    return accepted("exactly_equal") if is_true else rejected(otherwise)


_BY_VERB: dict[str, Callable[[str, str], Result]] = {
    "Expand": partial(_one_formula, partial(_rewrites, forms.is_expanded)),
    "Simplify": partial(_one_formula, partial(_rewrites, forms.is_expanded)),
    "Factor": partial(_one_formula, partial(_rewrites, forms.is_factored)),
    "Write": partial(_one_formula, _is_the_sum),
    "Invert": partial(_one_formula, _undoes),
    "Differentiate": partial(_one_formula, _is_the_derivative),
    "Integrate": partial(_one_formula, _is_the_integral),
    "Minimise": _minimises,
    "Solve": _solves,
}
