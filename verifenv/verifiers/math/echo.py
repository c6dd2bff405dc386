"""Tell when an answer is only the question's own formula, which is equal in value but not worked out."""

import contextlib
import re

from verifenv.core import Result
from verifenv.verifiers.answers.layout import SENTENCE_END
from verifenv.verifiers.math.compare import Comparison
from verifenv.verifiers.math.reading import read_response
from verifenv.verifiers.math.tree import VALUES, Node, TooLargeError, UnreadableError, children, walk

_DELIMITED = re.compile(r"\$\$?([^$]+)\$|\\[(\[](.+?)\\[)\]]", re.S)
_MAX_CHARACTERS = 1_000  # of the question's end
_MAX_PIECES = 12


def restates(answer: Node, reference: Node, question: str, comparison: Comparison) -> bool:
    """Return whether the answer is a formula of the question, handed back unchanged."""
    if not question or answer == reference or answer[0] not in VALUES or _is_a_result(answer, reference):
        return False
    text = question[-_MAX_CHARACTERS:]
    pieces = [*map("".join, _DELIMITED.findall(text)), *SENTENCE_END.split(text)]
    for piece in [piece for piece in pieces if piece.strip()][-_MAX_PIECES:]:
        with contextlib.suppress(UnreadableError, TooLargeError):
            reading = read_response(piece.rstrip(" =?"), reference, comparison)
            if not isinstance(reading, Result) and reading.node == answer:
                return True
    return False


def _is_a_result(answer: Node, reference: Node) -> bool:
    """Return whether the answer is one number or letter, or a fraction for a reference that is not whole."""
    parts = walk(answer)
    leaves = sum(1 for part in parts if not children(part))
    kinds = {part[0] for part in parts} - {"neg", "mul"}
    is_whole = all(part[0] == "neg" or (part[0] == "num" and part[1] % 1 == 0) for part in walk(reference))
    return (leaves == 1 and len(kinds) == 1) or (leaves <= 2 and kinds == {"num", "inv"} and not is_whole)
