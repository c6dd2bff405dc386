"""Tell when an answer is only the question's own formula, which is equal in value but not worked out."""

import contextlib
import re

from verifenv.core import Result
from verifenv.verifiers.answers.layout import SENTENCE_END
from verifenv.verifiers.math.compare import Comparison
from verifenv.verifiers.math.reading import read_response
from verifenv.verifiers.math.tree import VALUES, Node, TooLargeError, UnreadableError, children, walk

_DELIMITED = re.compile(r"\$\$?([^$]+)\$|\\[(\[](.+?)\\[)\]]", re.S)
_END_OF_QUESTION, _MOST_PIECES = 1_000, 12


def restates(answer: Node, reference: Node, question: str, comparison: Comparison) -> bool:
    if not question or answer == reference or answer[0] not in VALUES or _is_a_result(answer, reference):
        return False
    text = question[-_END_OF_QUESTION:]
    pieces = [*map("".join, _DELIMITED.findall(text)), *SENTENCE_END.split(text)]
    for piece in [piece for piece in pieces if piece.strip()][-_MOST_PIECES:]:
        with contextlib.suppress(UnreadableError, TooLargeError):
            read = read_response(piece.rstrip(" =?"), reference, comparison)
            if not isinstance(read, Result) and read.node == answer:
                return True
    return False


def _is_a_result(answer: Node, reference: Node) -> bool:
    """One number or letter, or a fraction where the reference is not whole."""
    parts = walk(answer)
    leaves = sum(not children(part) for part in parts)
    kinds = {part[0] for part in parts} - {"neg", "mul"}
    is_whole = all(part[0] == "neg" or (part[0] == "num" and part[1] % 1 == 0) for part in walk(reference))
    return (leaves == 1 and len(kinds) == 1) or (leaves <= 2 and kinds == {"num", "inv"} and not is_whole)
