"""Read the quantities in a statement: each a number, read by the maths grammar, and a unit."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers.answers.assertions import FUNCTION_WORDS, asserted, may_stand_alone, words_between
from verifenv.verifiers.answers.surroundings import CLOSERS
from verifenv.verifiers.latex import commands
from verifenv.verifiers.math.arithmetic import EXACT, TooFineError, UndefinedError
from verifenv.verifiers.math.grammar import parse
from verifenv.verifiers.math.identity import Decider
from verifenv.verifiers.math.tokens import looks_like_word, tokenize
from verifenv.verifiers.math.tree import TooLargeError, UnreadableError, variables
from verifenv.verifiers.numerals import SCALES
from verifenv.verifiers.quantity.conversion import convert, measure
from verifenv.verifiers.quantity.notation import plain
from verifenv.verifiers.quantity.units import Unit, read_unit

_MAX_QUANTITIES = 40  # in one statement
_ATOM = (
    r"(?:(?:\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|\.\d+)(?:\.?[eE][-+]?\d+)?"
    rf"|{commands('frac')}|\\(?:sqrt|pi)(?![a-z])|[π√]|(?:sqrt|pi)\b)"
)
_SIGNS = rf"(?:[-+*/^×·⋅÷(){{}} ]|{commands('*', '/')})"
_VALUE = re.compile(
    rf"(?<![\w^_.'])(?<![_^]\{{)(?<!\^-)(?<!\^\{{-)"  # not inside a name or an exponent
    rf"(?:[-+] ?)?[({{]{{0,60}}[-+]?{_ATOM}(?:{_SIGNS}{{0,12}}{_ATOM})*(?: ?[)}}])*"
)
_SIMPLE = re.compile(r"(-?\d{1,20}(?:\.\d{1,20})?(?:e[-+]?\d\d?)?)( [A-Za-z][-\w^()/ ]{0,60})")
_CLOSERS = re.compile(f"^{CLOSERS}")
_CHANGE = re.compile(
    r"(?:Δ|\\Delta) ?T|\b(?:change|difference|(?:rises?|falls?|drops?|[a-z]{2}creases?) by)\b"
)
_SCALE = re.compile(rf" ({'|'.join(SCALES)})\b")
_GAP_WORD = re.compile(r"\\?[^\W\d_]+(?:['’][a-z]+)?|[-=~:,;(+*/×·^<>≤≥≠±|]|^!(?=.)")
_OPERATORS = frozenset(
    "! | - + * / × · ^ < > ≤ ≥ ≠ ± \\times \\cdot \\pm \\sqrt \\le \\ge \\leq \\geq \\neq".split()
)
_FUNCTIONS = re.compile(r"\\[a-z]|(?:sin|cos|tan|ln|log|exp)$")


class Quantity(NamedTuple):
    value: Fraction
    units: Sequence[Unit]  # the ways to read its unit; [()] if it has none
    is_change: bool = False  # then °C is a step, as large as a kelvin


class _Found(NamedTuple):
    text: str
    units: Sequence[Unit]
    start: int
    end: int


def read(
    text: str, *, is_answer: bool = True, bare: bool = False, after: str = ""
) -> list[Quantity] | Result:
    """What a statement puts forward. A `bare` quantity must stand alone, and `after` may hold its unit."""
    if (simple := _SIMPLE.fullmatch(text)) and (units := _whole_unit(simple[2], is_answer)):
        return [Quantity(Fraction(simple[1]), units)]
    text = plain(text)
    found = list(_quantities(text, is_answer))
    if after and found and found[-1].end == len(text) and (outside := _outside(after, found[-1])):
        text += outside
        found = list(_quantities(text, is_answer))
    if not found:
        return rejected("no_answer")
    parts, gaps = _without_working(found, words_between(text, found, _GAP_WORD))
    if bare and (len(parts) > 1 or not may_stand_alone(gaps[0], gaps[-1])):
        raise UnreadableError
    if not is_answer and gaps[-1] and parts[0][0].units == [()]:
        raise UnreadableError  # its unit is one that we lack
    words = [[word.lower() for word in gap if word != "("] for gap in gaps]
    chosen = list(range(len(parts))) if _is_a_list(words) else asserted(words)
    if not chosen:
        return abstain("ambiguous_answer")
    for index in chosen:
        _check_is_whole(gaps[index], parts[index][-1], gaps[index + 1])
    return [
        Quantity(_total(parts[index]), parts[index][0].units, bool(_CHANGE.search(text))) for index in chosen
    ]


def _outside(after: str, inside: _Found) -> str:
    """The unit, the rest of it, or the power of ten, that follows a box."""
    text = plain(_CLOSERS.sub("", after[:100]).partition("\n")[0])
    if text.startswith(("/", "^", "\\times", "×")):
        return text
    text = re.sub(r"^\(in ([^()]*)\)", r"\1", text)
    return f" {text[: read_unit(text).end]}".rstrip() if inside.units == [()] else ""


@lru_cache(maxsize=4096)
def _whole_unit(text: str, is_answer: bool) -> Sequence[Unit] | None:
    if plain(text) != text.strip():
        return None
    units, end = read_unit(text, is_answer=is_answer)
    return tuple(units) if end == len(text) else None


def _is_a_list(gaps: Sequence[Sequence[str]]) -> bool:
    """ "5 m, 6 m" is one, but not "After 2 s, 5 m remain" or "The force at 2 m and 3 s is 12 N"."""
    links = [" ".join(gap) for gap in gaps[1:-1]]
    is_setting = bool(gaps[0]) and gaps[0][-1] in (
        "after",
        "at",
        "in",
        "for",
        "with",
        "when",
        "if",
        "between",
    )
    return (
        bool(links) and links[0] in (",", "and", ", and", "to", ";") and "is" not in links and not is_setting
    )


def _quantities(text: str, is_answer: bool) -> Iterator[_Found]:
    at = count = 0
    while match := _VALUE.search(text, at):
        if (count := count + 1) > _MAX_QUANTITIES:
            raise TooLargeError
        value, start = _balanced(match[0], match.start())
        at = start + len(value)
        if value.endswith(" 1") and text[at:].lstrip().startswith("/"):  # 5 1/s
            value, at = value[:-2], at - 2
        if scale := _SCALE.match(text, at):
            value, at = f"({value})*{SCALES[scale[1]]}", scale.end()
        units, at = read_unit(text, at, is_answer=is_answer)
        yield _Found(value, units, start, at)


def _balanced(value: str, start: int) -> tuple[str, int]:
    """Give back the brackets that belong to the text around the number, and what follows an aside's."""
    for opening, closing in ("()", "{}"):
        if value.count(opening) > value.count(closing) and (aside := value.rfind(f" {opening}")) > 0:
            value = value[:aside]
        while value.startswith(opening) and value.count(opening) > value.count(closing):
            value, start = value[1:], start + 1
        while value.endswith(closing) and value.count(closing) > value.count(opening):
            value = value[:-1].rstrip()
    return value, start


def _without_working(
    found: Sequence[_Found], gaps: list[list[str]]
) -> tuple[list[list[_Found]], list[list[str]]]:
    """Drop what stands left of an equals sign, and join "2 h 30 min" into one."""
    parts: list[list[_Found]] = []
    kept: list[list[str]] = []
    for item, gap in zip(found, gaps, strict=False):
        previous = parts[-1][-1] if parts else None
        is_lone = previous and previous.units != [()] and (_is_lone(kept[-1]) or kept == [[]])
        if previous and gap in ([], ["and"], [","]) and _is_smaller(item, previous):
            parts[-1].append(item)
            continue
        is_lone = is_lone and previous and (gap != ["="] or _is_alike(item, previous))  # ½CV² is no quantity
        if previous and gap in (["("], ["(", "~"], ["(", "="], ["="], ["~"]) and is_lone:
            if ("~" in gap and _is_rounder(item, previous)) or (
                gap == ["("] and not _is_alike(item, previous)
            ):
                continue
            gap = ["or"]
        elif previous and gap[-1:] in (["="], ["~"]) and _is_formula(gap):
            while len(parts) > 1 and _is_formula(kept[-1]):
                parts.pop(), kept.pop()
            gap = [*kept.pop(), "="]
            parts.pop()
        parts.append([item])
        kept.append(gap)
    return parts, [*kept, gaps[-1]]


def _is_lone(lead: Sequence[str]) -> bool:
    return bool(lead) and (lead[-1] in ("=", "~", ":") or (lead[-1].isalpha() and len(lead[-1]) > 1))


def _is_formula(gap: Sequence[str]) -> bool:
    return not any(
        word in (",", ";")
        or word.lower() in FUNCTION_WORDS - {"=", "~"}
        or (looks_like_word(word.lstrip("\\")) and word[0] != "\\")
        for word in gap
    )


def _is_alike(a: _Found, b: _Found) -> bool:
    return measure(a.units[0]).dimension == measure(b.units[0]).dimension


def _is_smaller(item: _Found, previous: _Found) -> bool:
    if [()] in (item.units, previous.units) or not _is_alike(item, previous):
        return False
    small, large = measure(item.units[0]), measure(previous.units[0])
    return (
        not large.offset and small.factor < large.factor and 0 < convert(_value(item.text), small, large) < 1
    )


def _is_rounder(item: _Found, previous: _Found) -> bool:
    """As in "19.6 m/s ≈ 20 m/s": the same to two significant digits."""
    if not _is_alike(item, previous):
        return False
    exact = convert(_value(previous.text), measure(previous.units[0]), measure(item.units[0]))
    return abs(exact - _value(item.text)) <= abs(exact) / 24


def _check_is_whole(lead: Sequence[str], item: _Found, following: Sequence[str]) -> None:
    """Refuse a piece of a formula, such as the 3 m of "x + 3 m", and a unit that was read in part."""
    last, word = ["", *(word for word in lead if word != "(")][-1], (following or [""])[0]
    if last in _OPERATORS or (_FUNCTIONS.match(last) and last not in ("\\therefore", "\\implies")):
        raise UnreadableError
    if item.text[0] in "+-" and len(last) == 1 and last.isalpha() and lead[-1] == last:
        raise UnreadableError
    if word in _OPERATORS - {"-"} or (word == "-" and not looks_like_word((*following, "")[1])):
        raise UnreadableError
    if "per" in following[:4]:
        raise UnreadableError
    if word.lower() in FUNCTION_WORDS or word in ("", "(", "-", "a"):
        return
    # After a unit, a word or a substance says what was measured. In its place, it is a unit that we lack.
    if item.units == [()] or word[0] == "\\" or not (looks_like_word(word) or word[0].isupper()):
        raise UnreadableError


def _total(items: Sequence[_Found]) -> Fraction:
    value = _value(items[0].text)
    for item in items[1:]:
        smaller = convert(_value(item.text), measure(item.units[0]), measure(items[0].units[0]))
        value += smaller if value >= 0 else -smaller
    return value


def _value(text: str) -> Fraction:
    if re.fullmatch(r"\d{1,20}(?:\.\d{1,20})?", text):
        return Fraction(text)
    node = parse(tokenize(text))
    if variables(node):
        raise UnreadableError
    try:
        value = Decider().evaluated(lambda at: at.real(at.value(node)))
    except (UndefinedError, TooFineError):
        raise UnreadableError from None
    if not isinstance(value, EXACT):
        if not 1e-300 < abs(value) < 1e300:
            raise TooLargeError
        return Fraction(float(value))
    return Fraction(value)
