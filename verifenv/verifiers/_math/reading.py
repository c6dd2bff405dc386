"""From a whole response, or a reference, to the one tree that it gives as its answer."""

import re
from collections.abc import Sequence

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers._final_answer import explicit_marks
from verifenv.verifiers._math import prose, words
from verifenv.verifiers._math.compare import Comparison
from verifenv.verifiers._math.prose import Reading
from verifenv.verifiers._math.relations import named
from verifenv.verifiers._math.tokens import MAX_FORMULA
from verifenv.verifiers._math.tree import E, Node, TooLargeError, UnreadableError, walk
from verifenv.verifiers._statements import Statement, final_answers

_IN_OWN_WORDS = re.compile(r"(?i)no (?:real )?(?:solution|root)|empty set|(?:all|any) real")
_TWO_WORDS = re.compile(r"[a-z]{2} ")
_FIRST_WORD = re.compile(r"(?:[\s$*}]|\\[\]),; ]|\\text\{)*(\\?%|[A-Za-z]{2,})")


def read_reference(text: str, comparison: Comparison, *, grouping: bool = True) -> Reading | None:
    """The formula itself, or the last mark in a worked solution. None if it is unreadable."""
    if ("box" in text or "####" in text or "<answer>" in text) and (marks := explicit_marks(text)):
        text = text[marks[-1].start : marks[-1].end]
    if len(text) > MAX_FORMULA:
        return None
    if (worded := words.read_reference(text)) and not _IN_OWN_WORDS.search(text):
        return worded
    try:
        reading = prose.read(text, None, bare=True, grouping=grouping)
        node = None if isinstance(reading, Result) else comparison.settled(reading.node)
    except (UnreadableError, TooLargeError):
        return None
    return Reading(node, reading.unit) if node and isinstance(reading, Reading) else None


def read_response(
    response: str, reference: Node, comparison: Comparison, *, grouping: bool = True
) -> Reading | Result:
    """Only the reference's kind and letters guide the reading, never its values."""
    parts = list(walk(reference))
    known = {part[1] for part in parts if part[0] in ("sym", "apply") or part == E}
    has_factorial = any(part[:2] == ("call", "factorial") for part in parts)

    def read(statement: Statement) -> Reading | Result:
        text = statement.text
        if reference[0] == "choice":
            return words.read_choice(text)
        if reference[0] == "word":
            return words.read_words(text, reference[1])
        in_a_sentence = statement.kind == "prose" and (text != response or _TWO_WORDS.search(text))
        if in_a_sentence and not has_factorial:
            text = text.rstrip().rstrip("!")  # "It is 5!" is glad, not 120
        try:
            reading = prose.read(text, known, bare=statement.kind == "rival", grouping=grouping)
            if isinstance(reading, Result):
                return reading
            node = comparison.settled(reading.node)
        except UnreadableError:
            return abstain("unreadable_answer")
        except TooLargeError:
            return abstain("formula_too_large")
        if statement.kind == "rival" and (not node or _is_no_rival(node, reading.unit, statement.after)):
            return rejected("no_answer")
        return Reading(node, reading.unit) if node else rejected("multiple_answers")

    found = final_answers(response, read)
    if isinstance(found, Result):
        return found
    nodes = list(dict.fromkeys(reading.node for reading in found.given))
    node = comparison.one_of(nodes) or _as_one_list(nodes, reference, comparison)
    if node is None or any(comparison.one_of([node, rival.node]) is None for rival in found.rivals):
        return rejected("multiple_answers")
    return Reading(node, found.given[-1].unit)


def _is_no_rival(node: Node, unit: str, after_mark: str) -> bool:
    """ "3x = 9, or \\boxed{x = 3}" is a step, and "\\boxed{2} hours, or 120 minutes" is a conversion."""
    marks_unit = match[1] if (match := _FIRST_WORD.match(after_mark)) else ""
    converts = (unit and unit.split()[0] != marks_unit) or marks_unit.endswith("%")
    return bool(converts) or (node[0] == "rel" and node[1] == ("=",) and not named(node)[0])


def _as_one_list(nodes: Sequence[Node], reference: Node, comparison: Comparison) -> Node | None:
    """Each solution may have a box of its own, where the reference has several."""
    several = named(reference)[1][0] in ("list", "set", "union") or all(named(node)[0] for node in nodes)
    lists = [node for node in nodes if node[0] in ("list", "set")]
    singles = [node for node in nodes if node not in lists]
    if not several or len(singles) < 2:
        return None
    return comparison.one_of([("list", "and", *singles), *lists])
