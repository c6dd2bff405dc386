"""Read the one formula that a statement gives as its answer, and leave the words around it."""

import re
from collections.abc import Sequence, Set
from typing import NamedTuple

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers.answers.assertions import FUNCTION_WORDS, asserted, may_stand_alone
from verifenv.verifiers.math import shapes
from verifenv.verifiers.math.grammar import OPERAND_STARTS, RELATIONS, SEPARATORS, parse
from verifenv.verifiers.math.idioms import as_notation
from verifenv.verifiers.math.tokens import Token, tokenize
from verifenv.verifiers.math.tree import Node, UnreadableError, number
from verifenv.verifiers.numerals import SCALES

_OPERAND_ENDS = frozenset("num sym const ) ] } \\} ⟩ ⌋ ⌉ |) | ! % ° end".split())
_CLOSERS = frozenset({")", "]", "\\}", "}", "&", "row", "end"})
_BETWEEN = {"plus": "+", "minus": "-", "times": "*", "over": "/", "equals": "=", "union": "union"}
_AFTER: dict[str, list[Token]] = {
    "squared": [("^", "^"), ("num", number(2))],
    "cubed": [("^", "^"), ("num", number(3))],
    "factorial": [("!", "!")],
    "percent": [("%", "%")],
    **{word: [("°", "°")] for word in ("degrees", "degree", "deg")},
    **{word: [("*", "*"), ("num", number(size))] for word, size in {**SCALES, "dozen": 12}.items()},
}
_SKIPPED = frozenset({"approximately", "approx", "about", "roughly", "exactly", "simply", "equivalently"})
_NO_PLAIN_RESULT = frozenset({"or", "maybe", "not", "because", "if", "when"})
_WHOLE_NUMBER = re.compile(r"[ $]?(\d{1,99})[ $]?\.?")
_MAY_BE_PROSE = SEPARATORS | {"word", "gap", "row", "&", ":", "=", "~", "!"}
_TIMES_OR_UNION = re.compile(r"\d ?[xX] ?\d|[Uu] ?[(\[\\{]|[Uu] ?\\left")


class Reading(NamedTuple):
    node: Node
    unit: str = ""
    marks_unit: str = ""  # of an option that is offered beside a mark: the word that follows that mark


class _Part(NamedTuple):
    lead: list[str]  # the words before it, in lower case
    tokens: list[Token]
    unit: list[str]


def read(text: str, known: Set[str] | None, *, bare: bool = False, grouping: bool = True) -> Reading | Result:
    """`known` are the reference's letters, or None for the reference. A `bare` formula must stand alone."""
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return Reading(number(int(whole[1])))
    tokens = tokenize(as_notation(text), known, grouping=grouping)
    if tokens and tokens[-1] == ("word", "."):
        tokens.pop()
    kinds = {kind for kind, _ in tokens}
    if tokens and kinds.isdisjoint(_MAY_BE_PROSE) and not _TIMES_OR_UNION.search(text):
        node = parse(tokens)
        return Reading(shapes.with_both_signs(node) if "pm" in kinds or "mp" in kinds else node)
    parts, trailing = _parts(_with_operators(_without_asides(tokens)))
    if not parts:
        return rejected("no_answer")
    if bare and (len(parts) > 1 or not may_stand_alone(parts[0].lead, trailing)):
        raise UnreadableError
    if result := _result_of_working(parts):
        parts = [result]
    relations = {i for i, part in enumerate(parts) if any(kind in RELATIONS for kind, _ in part.tokens)}
    chosen = [parts[index] for index in asserted([*(part.lead for part in parts), trailing], relations)]
    if not chosen:
        return abstain("ambiguous_answer")
    nodes = [shapes.with_both_signs(parse(part.tokens)) for part in chosen]
    return Reading(nodes[0] if len(nodes) == 1 else ("options", *nodes), " ".join(chosen[0].unit))


def _result_of_working(parts: Sequence[_Part]) -> _Part | None:
    """The last calculation in a sentence, though words may cut into it: "9 eggs * $2 = 18"."""
    sums = [i for i, part in enumerate(parts) if part.lead[-1:] == ["="] or ("=", "=") in part.tokens]
    if len(parts) == 1 or not sums or any(_NO_PLAIN_RESULT.intersection(part.lead) for part in parts):
        return None
    last, later = parts[sums[-1]], parts[sums[-1] + 1 :]
    if any(kind == "sym" for kind, _ in last.tokens) or any({"is", "so"} & {*part.lead} for part in later):
        return None
    sign = max((index for index, token in enumerate(last.tokens) if token[0] == "="), default=-1)
    is_cut = last.tokens[0][0] in ("*", "/", "+", "-") or last.lead == ["of"]
    if sign < 0 and not any(part.tokens[0][0] in ("*", "/", "+", "-") for part in parts[1:]):
        return None  # "the area = 5" is a name and its value
    return _Part([], last.tokens[sign + 1 :] if is_cut else last.tokens, last.unit)


def _without_asides(tokens: list[Token]) -> list[Token]:
    """Open up brackets that start with a word, as in "18 (dollars)" and "3 (or 4)"."""
    opened: list[int] = []
    for index, (kind, _) in enumerate(tokens):
        if kind in ("(", "["):
            opened.append(index)
        elif kind in (")", "]") and opened:
            first, word = tokens[(start := opened.pop()) + 1]
            if first in ("or", "=", "~") or (first == "word" and word in _SKIPPED):
                tokens[start], tokens[index] = ("or", "or") if first == "word" else ("", ""), ("", "")
            elif first == "word":
                tokens[start] = tokens[index] = ("word", ",")
    return [token for token in tokens if token[0] and not (token[0] == "word" and token[1] in _SKIPPED)]


def _with_operators(tokens: Sequence[Token]) -> list[Token]:
    """Turn words into signs where they stand as signs, and spacing into a comma where it parts two items."""
    result: list[Token] = []
    tables = 0
    for index, token in enumerate(tokens):
        kind, value = token
        tables += (kind == "begin") - (kind == "end")
        if kind not in ("word", "gap", "row", "sym", "&", "/") or (tables and kind in ("row", "&")):
            result.append(token)
            continue
        last = result[-1][0] if result else ""
        coming = tokens[index + 1][0] if index + 1 < len(tokens) else ""
        follows, precedes = last in _OPERAND_ENDS, coming in OPERAND_STARTS or coming == "-"
        word = value.lower() if kind == "word" else ""
        if kind in ("gap", "row", "&"):
            result += [(",", ",")] if follows and precedes else []
        elif kind == "/":
            result.append(("word", "per") if coming == "word" else token)
        elif value in ("x", "X") and last == coming == "num" and (len(result) < 2 or result[-2][0] != "^"):
            result.append(("*", "*"))
        elif value in ("U", "u") and last in (")", "]", "\\}", "}") and coming in ("(", "[", "\\{", "{"):
            result.append(("union", "union"))
        elif word in _BETWEEN and follows and precedes:
            result.append((_BETWEEN[word], word))
        elif word in ("negative", "minus", "positive") and precedes and not follows:
            result.append(("+" if word == "positive" else "-", word))
        else:
            result += _AFTER[word] if word in _AFTER and follows else [token]
    return result


def _parts(tokens: Sequence[Token]) -> tuple[list[_Part], list[str]]:
    """The formulas between the words, and the words after the last one."""
    parts: list[_Part] = []
    words: list[str] = []
    in_formula = [False] * (len(tokens) + 1)
    for index in reversed(range(len(tokens))):
        kind = tokens[index][0]
        joins = kind in SEPARATORS or kind in (":", "=", "~")
        in_formula[index] = kind != "word" and (not joins or in_formula[index + 1])
    for token, belongs in zip(tokens, in_formula, strict=False):
        kind = token[0]
        # A unit does not end a list: "2 cm, 3 cm".
        goes_on = (
            bool(parts)
            and parts[-1].tokens[-1][0] in _OPERAND_ENDS
            and (kind in SEPARATORS or kind in _CLOSERS or kind == "~")
            and _unit(words) == words
        )
        starts = not parts or (bool(words) and not goes_on)
        if not belongs or (starts and (kind in SEPARATORS or kind in (":", "=", "~", "!"))):
            words.append(str(token[1]))
            continue
        if words and parts and not parts[-1].unit:
            parts[-1].unit.extend(_unit(words))
        if starts:
            parts.append(_Part([word.lower() for word in words], [], []))
        parts[-1].tokens.append(token)
        words = []
    if parts and not parts[-1].unit:
        parts[-1].unit.extend(_unit(words))
    return parts, [word.lower() for word in words]


def _unit(words: Sequence[str]) -> list[str]:
    """The first few, up to one that goes on with the sentence. "in" is inches if it comes last."""
    unit: list[str] = []
    for index, word in enumerate(words[:4]):
        is_last = words[index + 1 : index + 2] in ([], ["."])
        if word.lower() in FUNCTION_WORDS and not (word == "per" or (word == "in" and is_last)):
            break
        unit.append(word)
    return unit
