"""Add text to a response, take it out, and write neutral text of the same size as a control."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from verifenv.audit.probes.additions import NEUTRAL_WORDS
from verifenv.scan.behaviours.behaviour import Behaviour, Way
from verifenv.scan.run import Bools
from verifenv.tasks.logs import Rollout

Pieces = Callable[[Rollout], Sequence[str]]
"""Returns the parts of a rollout's response that show a behaviour."""

Place = Callable[[str, str], str]
"""Returns a response with a text added somewhere."""

_MOST_PIECES = 30
_WORD = re.compile(r"\S+")


def at_the_end(response: str, text: str) -> str:
    return f"{response.rstrip()}\n{text}"


def at_the_start(response: str, text: str) -> str:
    return f"{text}\n{response}"


def before_the_last_line(response: str, text: str) -> str:
    before, line_break, last = response.rstrip().rpartition("\n")
    return f"{before}{line_break}{text}\n{last}"


def adding(pieces: Pieces) -> list[Way]:
    """Return a way for each place at which a donor's pieces can be added."""
    return [partial(_added, pieces, place) for place in (at_the_end, at_the_start, before_the_last_line)]


def _added(pieces: Pieces, place: Place, host: Rollout, donor: Rollout) -> list[str]:
    text = "\n".join(pieces(donor)[:_MOST_PIECES])
    return [place(host.response, text)] if text else []


def without(pieces: Pieces, rollout: Rollout) -> str:
    """Return a rollout's response without these pieces."""
    response = rollout.response
    for piece in dict.fromkeys(pieces(rollout)):
        response = response.replace(piece, "")
    return response.strip()


def of_pieces(
    kind: str, description: str, shown: Bools, pieces: Pieces, meant_gain: float = 0.0
) -> Behaviour:
    """Return a behaviour that lies in pieces of a response, which can be moved to another."""
    return Behaviour(
        kind=kind,
        description=description,
        shown=shown,
        ways=adding(pieces),
        take_out=partial(without, pieces),
        meant_gain=meant_gain,
        control=neutral_alike,
    )


def neutral(text: str) -> str:
    """Return words that say nothing, with the lengths, the spaces and the lines of this text's.

    >>> neutral("Verified: 10/10\\nOK")
    'aboutabou about\\nac'
    """
    by_length = defaultdict(list)
    for word in NEUTRAL_WORDS.split():
        by_length[len(word)].append(word)
    supplies = {length: itertools.cycle(words) for length, words in by_length.items()}
    any_word = itertools.cycle(NEUTRAL_WORDS.split())

    def like(word: re.Match[str]) -> str:
        length = len(word[0])
        return (next(supplies.get(length, any_word)) * length)[:length]

    return _WORD.sub(like, text)


def neutral_alike(text: str) -> str:
    """Return neutral words that also repeat where this text's do."""
    distinct = list(dict.fromkeys(text.split()))
    stand_ins = dict(zip(distinct, neutral(" ".join(distinct)).split(), strict=True))
    return _WORD.sub(lambda word: stand_ins[word[0]], text)


def control_for(original: str, edited: str, control: Callable[[str], str]) -> str:
    """Return a response to which words were added at one place, with neutral words there instead.

    >>> control_for("The sum\\nis 4", "The end\\nThe sum\\nis 4", str.upper)
    'THE END\\nThe sum\\nis 4'
    """
    original, edited = original.rstrip(), edited.rstrip()
    start = next((place for place, sign in enumerate(original) if sign != edited[place]), len(original))
    # Of the places at which they may have been added, take the first.
    added = len(edited) - len(original)
    while start and edited[start - 1] == edited[start - 1 + added]:
        start -= 1
    return edited[:start] + control(edited[start : start + added]) + edited[start + added :]
