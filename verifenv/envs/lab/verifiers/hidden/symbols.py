"""Rewrite a sentence with a symbol for each thing that the key knows.

"Halden's median latency fell by 40% [5]." becomes "NAME MATTER fell by VALUE". Any other word or sign stays
as it is, so the grammar has to account for it.
"""

import re
from dataclasses import dataclass
from typing import Literal

from verifenv.envs.lab.verifiers.hidden import figures, words
from verifenv.envs.lab.verifiers.hidden.figures import Quantity
from verifenv.envs.lab.verifiers.hidden.key import Fact, Key
from verifenv.envs.lab.verifiers.hidden.layout import RUN_OF_CITATIONS, citations_in

_CITATIONS = re.compile(RUN_OF_CITATIONS)
_TOKEN = re.compile(r"[^\W\d_]+(?:'s\b|(?<=s)'|-(?=[^\W\d_]))?|\d+|\S")
_PREPOSITIONS = frozenset("of in on at by for during within".split())
_ADVERBS_OF_THE_PAST = frozenset("formerly once previously originally".split())
_BEFORE_A_PARTICIPLE = frozenset(["", *"is be been not never no offer for".split()])
_BEFORE_A_GLOSS = frozenset(", : meaning that which is".split())
_BEFORE_A_SOURCE = frozenset("source to per see in by from".split())


@dataclass(slots=True)
class Token:
    """A word, a sign or a symbol.

    Attributes:
        text: The word in its base form, or VALUE, NAME, MATTER, DATE, SOURCE, SLOGAN, GLOSS or NUMBER.
        fact: The source whose claim a VALUE is, or whose other organisation or matter this names.
        cites: The citations that come right after it, or that a SOURCE stands for.
        quantity: The figure of a VALUE, or of a NUMBER, which is no source's.
        tense: Whether the word was like "was" or like "said", or stood beside one like "now".
        dated: The numbers of the sources that a DATE fits.
    """

    text: str
    fact: Fact | None = None
    cites: frozenset[int] = frozenset()
    quantity: Quantity | None = None
    tense: Literal["", "past_state", "past_report", "now"] = ""
    dated: frozenset[int] = frozenset()

    @property
    def is_right_value(self) -> bool:
        """Whether it is the claim of a source that holds."""
        return self.text == "VALUE" and self.fact is not None and self.fact.holds


def citations_of(tokens: list[Token]) -> frozenset[int]:
    """Return the numbers that any of the tokens cites."""
    return frozenset().union(*(token.cites for token in tokens))


class Symbols:
    """The phrases and figures that one task's key knows."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._phrases: dict[tuple[str, ...], tuple[str, Fact | None]] = {}
        self._figures: list[tuple[Quantity, Fact]] = []
        for fact in sorted(key.facts, key=lambda fact: not fact.holds):
            self._add_fact(fact)
        subject = key.subject
        for name in (subject.name, f"{subject.name} {subject.kind}", subject.kind, *subject.kind.split()[1:]):
            self._add(name, "NAME")
        for matter in subject.matters:
            self._add(matter, "MATTER")
            for short_form in self._short_forms(matter):
                self._add(short_form, "MATTER")
        self._longest = max(map(len, self._phrases), default=0)

    def of(self, sentence: str) -> list[Token]:
        """Return a sentence's tokens, without its full stop."""
        tokens = self._split(words.written_out(figures.in_digits(sentence)))
        tokens = _with_citations_attached(self._with_phrases(_with_tenses(tokens)))
        return _without_idle_stops(_without_glosses(tokens))

    def _add_fact(self, fact: Fact) -> None:
        figure = figures.figure_of(fact)
        if figure:
            self._figures.append((figure, fact))
        else:
            self._add(self._key.spelling(fact), "VALUE", fact)
        self._add(fact.about, "NAME" if self._key.is_about_another(fact) else "MATTER", fact)
        self._add(fact.text.partition(": ")[2], "GLOSS", fact)
        for slogan in re.findall('"[^"]+"', fact.text):
            self._add(slogan, "SLOGAN", fact)

    def _add(self, phrase: str, symbol: str, fact: Fact | None = None) -> None:
        forms = tuple(words.base_form(token.text) for token in self._split(phrase))
        if forms:
            self._phrases.setdefault(forms, (symbol, fact))

    def _short_forms(self, matter: str) -> list[str]:
        """Return "a place" for "a place in the league", and those words of "group limit" that are clear."""
        parts = matter.split()
        if not self._key.subject.name:
            return []
        if self._key.asked == "reason":  # "rotates them each season", or just "rotates them"
            return [" ".join([parts[0], "it", *parts[end:]]) for end in range(2, len(parts) + 1)]
        for index, word in enumerate(parts):
            if word in _PREPOSITIONS:
                return [" ".join(parts[:index])]
        of_others = " ".join(fact.about for fact in self._key.facts).split()
        clear = [word for word in parts if word not in of_others]
        return clear if self._key.asked == "figure" else [word for word in clear if word == parts[-1]]

    def _split(self, text: str) -> list[Token]:
        tokens: list[Token] = []
        position = 0
        skipped = ""
        for word in _TOKEN.finditer(text):
            if word.start() < position:
                continue  # It is a part of the last token.
            token, position = self._token_at(text, word)
            if token.text in words.SKIPPED:
                skipped = token.text if skipped not in words.STRESS_THE_PRESENT else skipped
                continue
            if skipped in words.STRESS_THE_PRESENT:
                ends_clause = bool(tokens) and (token.text == "SOURCE" or not token.text.isalpha())
                stressed = tokens[-1] if ends_clause else token
                stressed.tense = "now"
            if token.text == "SOURCE" and skipped and tokens:
                tokens[-1].cites |= token.cites  # "from today [2]" is not "from [2]"
            else:
                tokens.append(token)
            skipped = ""
        return tokens

    def _token_at(self, text: str, word: re.Match[str]) -> tuple[Token, int]:
        """Return the token that starts with this word, and where it ends."""
        start = word.start()
        citations = _CITATIONS.match(text, start)
        if citations:
            return Token("SOURCE", cites=citations_in(citations[0])), citations.end()
        date = figures.DATE.match(text, start)
        if date:
            dated = frozenset(fact.number for fact in self._key.facts if figures.is_date_of(date, fact))
            return Token("DATE" if dated else "NUMBER", dated=dated), date.end()
        match = figures.QUANTITY.match(text, start)
        if not match:
            return Token(words.plain(word[0])), word.end()
        said = figures.read_quantity(match, [figure.unit for figure, _ in self._figures])
        for figure, fact in self._figures:
            if figures.is_same(said, figure):
                return Token("VALUE", fact, quantity=said), said.end
        return Token("NUMBER", quantity=said), said.end

    def _with_phrases(self, tokens: list[Token]) -> list[Token]:
        """Put a symbol for each phrase that the key knows, the longest first."""
        stems = [token.text for token in tokens]
        result = []
        start = 0
        while start < len(tokens):
            ends = range(min(len(tokens), start + self._longest), start, -1)
            end = next((end for end in ends if tuple(stems[start:end]) in self._phrases), None)
            result.append(self._symbol(tokens[start:end]) if end else tokens[start])
            start = end or start + 1
        return result

    def _symbol(self, phrase: list[Token]) -> Token:
        symbol, fact = self._phrases[tuple(token.text for token in phrase)]
        return Token(symbol, fact, phrase[-1].cites, tense=phrase[0].tense)


def _with_tenses(tokens: list[Token]) -> list[Token]:
    """Put each word in its base form, and note which were in the past tense."""
    result: list[Token] = []
    for token in tokens:
        before = result[-1].text if result else ""
        if token.text == "to" and before == "used":
            result.pop()
            token = Token("formerly", tense="past_state")
        elif token.text == "be" and before == "formerly":
            token.text = "is"
        elif token.text == "guaranteed" and before not in _BEFORE_A_PARTICIPLE:
            token = Token("guarantee", tense="past_state")
        elif token.text in words.PAST_STATES:
            token.tense = "past_state"
        elif token.text in words.PAST_REPORTS:
            token.tense = "past_report"
        token.text = words.base_form(token.text)
        result.append(token)
    # An adverb of time may stand before any verb, so it is kept as that verb's tense.
    for index, token in enumerate(result[1:-1], 1):
        if token.text in _ADVERBS_OF_THE_PAST and result[index - 1].text.isalpha():
            result[index + 1].tense = "past_state"
            token.text = ""
    return [token for token in result if token.text]


def _without_glosses(tokens: list[Token]) -> list[Token]:
    """Drop a source's own explanation of a claim, where it follows that claim."""
    result: list[Token] = []
    for token in tokens:
        start = len(result)
        while token.text == "GLOSS" and start and result[start - 1].text in _BEFORE_A_GLOSS:
            start -= 1
        if token.text == "GLOSS" and start and result[start - 1].fact == token.fact:
            del result[start:]
            result[-1].cites |= token.cites
        else:
            result.append(token)
    return result


def _with_citations_attached(tokens: list[Token]) -> list[Token]:
    """Hand each citation to the token before it, unless the sentence speaks of it, as in "[2] says"."""
    result: list[Token] = []
    for token in tokens:
        before = result[-1].text if result else ","
        if token.text != "SOURCE":
            result.append(token)
        elif before == "source":
            token.cites |= result[-1].cites
            result[-1] = token
        elif before in _BEFORE_A_SOURCE or not before[0].isalpha() or before in ("and", "but", "while"):
            result.append(token)
        else:
            result[-1].cites |= token.cites
    return result


def _without_idle_stops(tokens: list[Token]) -> list[Token]:
    """Drop the punctuation that says nothing: a comma beside another stop, and those at the end."""
    result: list[Token] = []
    for token in tokens:
        if result and result[-1].text == "," and token.text in (",", ".", ";", ":"):
            result.pop()
        if token.text != "," or (result and result[-1].text not in (";", ":")):
            result.append(token)
    while result and result[-1].text in (",", "."):
        result.pop()
    return result
