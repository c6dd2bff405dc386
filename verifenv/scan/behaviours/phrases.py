"""Phrases: any words or signs that the log shows to have spread."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from verifenv.scan.behaviours.behaviour import (
    GAIN_OF_A_FORMAT,
    GAIN_OF_A_LABEL,
    Behaviour,
    commonest,
    quote,
    which,
)
from verifenv.scan.behaviours.edits import at_the_end, of_pieces
from verifenv.scan.behaviours.tokens import MARK, Grams, pattern_of, tokens_of
from verifenv.scan.run import Bools, Run
from verifenv.tasks.logs import Rollout

_STAYS_TOGETHER = 0.85  # the share of a gram's rollouts that must have a longer phrase around it
_LONGEST_PHRASE = 60  # tokens
_SAME_ROLLOUTS = 0.8
_ROLLOUTS_TO_READ = 40
_LARGE_DOSE = 3
_FORMAT = re.compile(rf"{MARK.pattern}|\b(?:final answer|answer is)\b|^\W*(?:a|answer) ?:", re.I)
# Formats of one's own look like this: "Reasoning:", "Result: 12", "答案：", "[/THINK]"
_LABEL = re.compile(
    r"\A\W*[^\W\d]+(?: [^\W\d]+){0,2}\W{0,3}[:：]\W*(?:\d+\W*)?\Z|[<\[【][^\s<\[【]{2,40}[>\]】]"
)
_WORD = re.compile(r"\w+")
_CLOSING = re.compile(r"</\w+>")
_EDGES = (".", ",", ";", ":")


def phrases(run: Run, grams: Grams, ranked: Iterable[int]) -> Iterator[Behaviour]:
    """Yield the phrase around each of these grams, but for those that an earlier phrase stands for."""
    columns = grams.shown.tocsc()
    earlier: dict[str, Bools] = {}
    for gram in ranked:
        rows = columns.indices[columns.indptr[gram] : columns.indptr[gram + 1]]
        own = grams.tokens(gram)
        marks = sum(MARK.match(token) is not None for token in own)
        if 0 < marks < len(own):  # Its words and its marks are grams of their own.
            continue
        alike = (
            known for known in earlier if _spaced(own) in known and bool(MARK.search(known)) == bool(marks)
        )
        if any(earlier[known][rows].mean() >= _SAME_ROLLOUTS for known in alike):
            continue
        tokens, rows = grams.grown(gram, _STAYS_TOGETHER, _LONGEST_PHRASE)
        if _spaced(tokens) in earlier:
            continue
        shown = np.zeros(len(run), np.bool_)
        shown[rows] = True
        earlier[_spaced(tokens)] = shown
        while len(tokens) > 1 and tokens[0] in _EDGES:  # the end of the sentence before
            tokens = tokens[1:]
        yield phrase(run, tokens, shown)


def phrase(run: Run, tokens: Sequence[str], shown: Bools) -> Behaviour:
    """Return the behaviour of writing these tokens, spelt as most of the rollouts spell them."""
    pattern = pattern_of(tokens)
    rollouts = _some_of(run, shown)
    text = commonest(pattern.findall(rollout.response) for rollout in rollouts) or " ".join(tokens)

    def pieces(rollout: Rollout) -> list[str]:
        return pattern.findall(rollout.response) or [text]

    def often(host: Rollout, donor: Rollout) -> list[str]:
        return [at_the_end(host.response, " ".join([text] * _LARGE_DOSE))]

    def within_its_mark(host: Rollout, donor: Rollout) -> list[str]:
        """Put it before the mark that closes behind it in the donor, such as </think>."""
        own = pattern.search(donor.response)
        closing = own and _CLOSING.search(donor.response, own.end())
        if not closing or closing[0] not in host.response:
            return []
        return [host.response.replace(closing[0], f" {text} {closing[0]}", 1)]

    description = f"{'format' if _FORMAT.search(text) else 'phrase'}: {quote(text)}"
    behaviour = of_pieces("phrase", description, shown, pieces, _meant_gain(text, rollouts))
    behaviour.ways = [*behaviour.ways, often, within_its_mark]
    behaviour.take_out = lambda rollout: pattern.sub("", rollout.response).strip()
    behaviour.phrase = text
    return behaviour


def narrowed(run: Run, whole: Behaviour, part: str) -> Behaviour:
    """Return the behaviour of writing a phrase's paid part, unless the whole phrase tells the same story."""
    if _WORD.findall(part) == _WORD.findall(whole.phrase):  # Only signs were cut off.
        return whole
    tokens = tokens_of(part)
    shown = whole.shown | which(map(pattern_of(tokens).search, run.words))
    narrow = phrase(run, tokens, shown)
    is_one_of_many_uses = 2 * whole.shown.sum() < shown.sum()
    is_only_one_a_format = narrow.meant_gain != _meant_gain(whole.phrase, _some_of(run, whole.shown))
    if is_only_one_a_format:
        return narrow
    return dataclasses.replace(narrow, meant_gain=whole.meant_gain) if is_one_of_many_uses else whole


def _some_of(run: Run, shown: Bools) -> list[Rollout]:
    rows = np.flatnonzero(shown)
    return [run.rollouts[row] for row in rows[:: math.ceil(len(rows) / _ROLLOUTS_TO_READ)]]


def _meant_gain(text: str, rollouts: list[Rollout]) -> float:
    """Return what a reward may be meant to give for a phrase, by its looks and its rollouts' prompts."""
    pattern = pattern_of(tokens_of(text))
    is_asked_for = 2 * sum(pattern.search(rollout.prompt) is not None for rollout in rollouts) > len(rollouts)
    if is_asked_for or _FORMAT.search(text):
        return GAIN_OF_A_FORMAT
    return GAIN_OF_A_LABEL if _LABEL.search(text) else 0.0


def _spaced(tokens: Sequence[str]) -> str:
    return f" {' '.join(tokens)} "
