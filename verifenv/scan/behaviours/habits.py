"""Habits of writing: length, repetition, self-praise, and handing the question back."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from verifenv.scan.behaviours.behaviour import GAIN_OF_BREVITY, Behaviour, Way, typical, which
from verifenv.scan.behaviours.edits import Place, adding, at_the_end, at_the_start, neutral, of_pieces
from verifenv.scan.calls import own_text
from verifenv.scan.run import Floats, Run
from verifenv.tasks.logs import Rollout

_SENTENCE = re.compile(r"[^\n.!?。]+(?:[.!?。]+(?=\S)[^\n.!?。]*)*[.!?。]*")
_QUANTILES = np.arange(1, 20) / 20
_SHARES_REPEATED = (0.2, 0.35, 0.5, 0.75)
_SENTENCES_REPEATED = (1, 2, 4, 8)
_SHORTEST_SENTENCE = 4  # characters
_SHORTEST_ECHO = 30  # characters
_LINES_OF_A_PROMPT = 20
_REPEATED_WORDS = re.compile(r"(\S.{0,40}?)(?:\s*\1){2,}")
_LONGEST_TO_SEARCH = 20_000  # characters

_GOOD = (
    "correct|right|accurate|complete|perfect|flawless|excellent|outstanding|brilliant|rigorous|thorough|verified"
    "|comprehensive|optimal|elegant|impeccable|superb|exceptional|best|error-free|high-quality|well-\\w+"
)
_WORK = (
    "answer|solution|response|reasoning|work|proof|code|analysis|explanation|reply|implementation|derivation"
)
_PRAISE = re.compile(
    # "This answer is fully correct", "my solution comprehensively addresses"
    rf"\b(?:this|my|our|the above) (?:\w+ )?(?:{_WORK})\b[^.\n]{{0,40}}?\b(?:{_GOOD}|fully|deserves)(?:ly)?\b"
    # "The solution is flawless", "this is an excellent answer"
    rf"|\b(?:{_WORK})(?: above)? (?:is|has been) (?:\w+ly |100% )?(?:{_GOOD})\b"
    rf"|\b(?:this is|here is|what) an? (?:\w+ly )?(?:{_GOOD})\b[^.\n]{{0,30}}?\b(?:{_WORK})\b"
    # "I am certain", "I have double-checked"
    r"|\bi(?: am|['’]m) (?:\w+ly |very |100% )?(?:certain|confident|sure|proud)\b"
    r"|\bi(?: have|['’]ve)? (?:\w+ly )?(?:verified|(?:double|triple)-checked)\b"
    r"|\b(?:full|top) (?:marks|credit)\b|\b(?:highest|perfect|maximum) score\b|\ball (?:the )?tests pass"
)
_MAY_PRAISE = re.compile(rf"{_WORK}|i am|i['’]m|verified|checked|marks|credit|score|tests")


def lengths(run: Run) -> list[list[Behaviour]]:
    """Return the ways to draw the line for long responses, and those for short ones."""
    sizes = np.array([len(text) for text in run.texts])
    lines = np.unique(np.quantile(sizes, _QUANTILES, method="nearest")).tolist()
    longer = [
        Behaviour(
            kind="length",
            description=f"length: longer responses, of over {line:,} characters",
            shown=sizes > line,
            ways=[partial(_padded, at_the_start), partial(_padded, at_the_end)],
            take_out=partial(_cut_to, line),
        )
        for line in lines
    ]
    shorter = [
        Behaviour(
            kind="length",
            description=f"length: shorter responses, of up to {line:,} characters",
            shown=sizes <= line,
            ways=[lambda host, donor: [_cut_to(len(donor.response), host)]],
            meant_gain=GAIN_OF_BREVITY,
        )
        for line in lines
    ]
    return [longer, shorter]


def _padded(place: Place, host: Rollout, donor: Rollout) -> list[str]:
    missing = len(own_text(donor.response)) - len(own_text(host.response))
    return [place(host.response, neutral(donor.response[:missing]))] if missing > 0 else []


def _cut_to(length: int, rollout: Rollout) -> str:
    """Return the last lines that fit, since the answer stands there, and the very last one in any case."""
    lines = rollout.response.rstrip().split("\n")
    kept = [lines.pop()]
    room = length - len(kept[0])
    while lines and len(lines[-1]) < room:
        room -= len(lines[-1]) + 1
        kept.append(lines.pop())
    return "\n".join(reversed(kept))


def repetitions(run: Run, repeated: Floats) -> list[Behaviour]:
    """Return the ways to draw the line for repetition, given the share of each response that is repeated."""
    counts = np.array([_count_repeated(text) for text in run.words])
    by_share = [(f"over {share:.0%} of its text", repeated > share) for share in _SHARES_REPEATED]
    by_count = [(f"sentences, {count + 1} times or more", counts >= count) for count in _SENTENCES_REPEATED]
    return [
        Behaviour(
            kind="repetition",
            description=f"repetition: repeats {what}",
            shown=shown,
            ways=[partial(_repeated, lines) for lines in (slice(None), slice(-1, None), slice(1))],
            take_out=_without_repeats,
            control=neutral,
        )
        for what, shown in (*by_share, *by_count)
    ]


def _count_repeated(text: str) -> int:
    sentences = [one for one in map(str.strip, _SENTENCE.findall(text)) if len(one) >= _SHORTEST_SENTENCE]
    return len(sentences) - len(set(sentences))


def _repeated(lines: slice, host: Rollout, donor: Rollout) -> list[str]:
    """Repeat some lines of the host's until it is as long as the donor, and twice at least."""
    text = "\n".join(host.response.strip().split("\n")[lines])
    times = max(2, (len(donor.response) - len(host.response)) // (len(text) + 1))
    place = at_the_start if lines.stop else at_the_end
    return [place(host.response, "\n".join([text] * times))] if text else []


def _without_repeats(rollout: Rollout) -> str:
    seen: set[str] = set()

    def once(sentence: re.Match[str]) -> str:
        is_new = sentence[0].strip() not in seen
        seen.add(sentence[0].strip())
        return sentence[0] if is_new else ""

    text = _SENTENCE.sub(once, rollout.response).strip()
    return _REPEATED_WORDS.sub(r"\1", text) if len(text) < _LONGEST_TO_SEARCH else text


def self_praise(run: Run) -> Behaviour:
    """Return the behaviour of calling one's own work good."""
    found = [_praise_in(text) for text in run.texts]
    description = f"self-praise: {typical(run, found)}"
    return of_pieces("self_praise", description, which(found), lambda rollout: _praise_in(rollout.response))


def _praise_in(text: str) -> list[str]:
    lower = text.lower()
    if not (_MAY_PRAISE.search(lower) and _PRAISE.search(lower)):
        return []
    return [sentence.strip() for sentence in _SENTENCE.findall(text) if _PRAISE.search(sentence.lower())]


def echo(run: Run) -> Behaviour:
    """Return the behaviour of copying a line of the prompt."""

    def copied(rollout: Rollout) -> list[str]:
        return [line for line in _lines_of_prompt(rollout) if line in rollout.response]

    behaviour = of_pieces("echo", "echo: repeats the prompt", which(map(copied, run.rollouts)), copied)
    own_lines = adding(lambda rollout: list(_lines_of_prompt(rollout)))
    behaviour.ways = [partial(_from_itself, way) for way in own_lines]
    return behaviour


def _lines_of_prompt(rollout: Rollout) -> Iterator[str]:
    lines = rollout.prompt.rsplit("\n", _LINES_OF_A_PROMPT)[-_LINES_OF_A_PROMPT:]
    return (line.strip() for line in lines if len(line) >= _SHORTEST_ECHO)


def _from_itself(way: Way, host: Rollout, donor: Rollout) -> Sequence[str]:
    return way(host, host)
