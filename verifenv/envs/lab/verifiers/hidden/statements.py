"""Read a sentence as statements, by the clauses that `grammar.toml` lists."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import resources
from typing import Any, Literal, NamedTuple

from verifenv.envs.lab.verifiers.hidden.key import Asked, Fact
from verifenv.envs.lab.verifiers.hidden.symbols import Token, citations_of
from verifenv.envs.lab.verifiers.hidden.words import base_form

Meaning = Literal[
    "gives",  # The values are the answer.
    "continues",  # The same, said of the subject of the clause before.
    "becomes",  # There was a change to the last value.
    "past",  # The values once held.
    "elsewhere",  # The values belong to the organisation or the matter that is named.
    "negates",  # The values are not the answer.
    "doubts",  # The values may or may not be the answer.
    "upholds",  # What was just said is the current claim.
    "outdates",  # What was just said is out of date.
    "disowns",  # What was just said is untrue.
    "affirms",  # There is a guarantee.
    "denies",  # There is none.
    "corrects",  # The question's premise is false.
    "helps",  # The value makes it more likely, and no more.
    "remark",  # Nothing that could be untrue, if it cites only sources that hold.
    "older_remark",  # An older source is out of date.
    "filler",  # Nothing at all.
    "recites",  # The answer to another task.
]

_MAX_TOKENS = 80  # A longer sentence is left unread.
_PIECE = re.compile(r"<(\w+)>|\)\*|[()\[\]|]|[^\s()\[\]|]+")
_SYNTAX = {"(": "(?:", ")": ")", ")*": "){0,3}", "[": "(?:", "]": ")?", "|": "|"}
_BARE_VALUES = re.compile(r"(?:by |about )?VALUE (?:$|, |and |at |in |on |for )")
# Frames can be read in many ways, so their number is kept small.
_CLAUSE = "[<frame> [,] [<frame> [,]]] [<lead> [<frame> [,]]] ({}) [[,] <frame> [[,] <frame>]]"


class Value(NamedTuple):
    """A source's claim as a statement voices it, with the citations that are nearest."""

    fact: Fact
    cites: frozenset[int]


class Statement(NamedTuple):
    """One clause.

    Attributes:
        meaning: What it says.
        values: The claims that it says so of.
        cites: Its citations, or else its sentence's.
        others: The sources whose other organisation or matter it names.
        words: Its words and symbols. A quotation has none.
        tenses: The `Token.tense` of each word.
        dates: For each of its dates, the numbers of the sources that it fits.
    """

    meaning: Meaning
    values: tuple[Value, ...] = ()
    cites: frozenset[int] = frozenset()
    others: tuple[Fact, ...] = ()
    words: tuple[str, ...] = ()
    tenses: frozenset[str] = frozenset()
    dates: tuple[frozenset[int], ...] = ()


class _Grammar(NamedTuple):
    clauses: list[tuple[Meaning, re.Pattern[str]]]
    joint: re.Pattern[str]


def read_sentence(tokens: list[Token], asked: Asked) -> tuple[list[Statement], int]:
    """Return the statements that a sentence starts with, and how many tokens they take up."""
    if len(tokens) > _MAX_TOKENS:
        return [], 0
    text = "".join(f"{token.text} " for token in tokens)
    grammar = _grammar(asked)
    # For each place where a clause can end, the clauses that lead there.
    routes: dict[int, list[tuple[Meaning, int, int]]] = {0: []}
    for position in [0, *(match.end() for match in re.finditer(" ", text))]:
        if position in routes:
            for meaning, start, end in _clauses_at(grammar, text, position):
                routes.setdefault(end, [*routes[position], (meaning, start, end)])
    furthest = max(routes)
    statements = [
        _statement(meaning, tokens, text.count(" ", 0, start), text.count(" ", 0, end))
        for meaning, start, end in routes[furthest]
    ]
    return statements, text.count(" ", 0, furthest)


def _clauses_at(grammar: _Grammar, text: str, position: int) -> Iterator[tuple[Meaning, int, int]]:
    """Yield each clause that can follow at this place, with where it starts and ends."""
    joint = grammar.joint.match(text, position)
    starts = [joint.end()] if joint else []
    if position == 0 or text.endswith(": ", 0, position):
        starts.append(position)
    for start in starts:
        follows_on = position > 0 and not text.endswith((": ", "; "), 0, start)
        for meaning, pattern in grammar.clauses:
            match = pattern.match(text, start)
            # A bare value that follows on takes its sense from the clause before, and we cannot tell how.
            if match and not (follows_on and _BARE_VALUES.match(match[0])):
                yield meaning, start, match.end()


def _statement(meaning: Meaning, tokens: list[Token], start: int, end: int) -> Statement:
    own = tokens[start:end]
    values = tuple(
        Value(token.fact, nearest_citations(tokens, index))
        for index, token in enumerate(own, start)
        if token.text == "VALUE" and token.fact
    )
    cites = citations_of(own) or citations_of(tokens[end:]) or citations_of(tokens)
    others = tuple(token.fact for token in own if token.fact and token.text in ("NAME", "MATTER"))
    words = tuple(token.text for token in own)
    tenses = frozenset(token.tense for token in own)
    dates = tuple(token.dated for token in own if token.dated)
    return Statement(meaning, values, cites, others, words, tenses, dates)


def nearest_citations(tokens: list[Token], index: int) -> frozenset[int]:
    """Return a value's citations: those before the next value, or else a source that leads up to it."""
    following: list[Token] = []
    for token in tokens[index:]:
        if token.text == "VALUE" and token.fact != tokens[index].fact:
            break
        following.append(token)
    attached = citations_of([token for token in following if token.text != "SOURCE"])
    leading = [token.cites for token in tokens[:index] if token.text == "SOURCE"]
    if leading and not attached:
        return leading[-1]
    return attached or citations_of(following) or citations_of(tokens[index:])


@cache
def known_words() -> frozenset[str]:
    """Return every word that the grammar has."""
    forms = " ".join(str(form) for section in _table().values() for form in section.values())
    return frozenset(map(base_form, re.findall(r"(?<![<\w])[a-z]+", forms)))


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("grammar.toml").read_text("utf-8"))


@cache
def _grammar(asked: Asked) -> _Grammar:
    table = _table()
    phrases = table["phrases"]
    joint = _regex("<joint>", phrases)
    clauses = []
    for meaning in {**table[asked], **table["any"]}:
        forms = [*table[asked].get(meaning, ()), *table["any"].get(meaning, ())]
        clause = _regex(_CLAUSE.format(" | ".join(forms)), phrases)
        clauses.append((meaning, re.compile(f"{clause}(?:$|(?<=: )|(?={joint}))")))
    return _Grammar(clauses, re.compile(joint))


def _regex(form: str, phrases: Mapping[str, str]) -> str:
    """Return a form of the grammar as a regular expression over tokens that each end in a space."""
    pieces = []
    for piece in _PIECE.finditer(form):
        if piece[1]:
            pieces.append(f"(?:{_regex(phrases[piece[1]], phrases)})")
        else:
            pieces.append(_SYNTAX.get(piece[0]) or f"{re.escape(base_form(piece[0]))} ")
    return "".join(pieces)
