"""Turn what the audit left unread into pairs of texts for the entailment model."""

import re
from typing import NamedTuple

from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.figures import DATE, in_digits
from verifenv.envs.lab.verifiers.hidden.key import Fact, Key
from verifenv.envs.lab.verifiers.hidden.layout import citations_in
from verifenv.envs.lab.verifiers.hidden.statements import nearest_citations
from verifenv.envs.lab.verifiers.hidden.symbols import Token
from verifenv.envs.lab.verifiers.hidden.words import OLDER, TALK_OF_SOURCES

_CLAUSE_BREAK = re.compile(r"[;:] |,? (?=(?:but|while|whereas|although)\b)|(?<=\]), (?=and |which |so )")
_RUN = r"\[\d+\](?:(?:,| and)? ?\[\d+\])*"
_CITATIONS = re.compile(rf" ?\((?:see |per )?(?:sources? )?{_RUN}\)| ?{_RUN}", re.I)
_WHEN = re.compile(rf",? ?\(?(?:\b(?:as of|since|in|on|from|dated) )?(?:{DATE.pattern})\)?", re.I)
_MAX_WORDS_OF_AN_OPENING = 4
_SMALL_WORDS = {"by", "to", "from", "off", "up", "than", "so", "that", "is", "has"}


class Passage(NamedTuple):
    """A clause of the answer that the sources must bear out.

    Attributes:
        evidence: The sources that hold, and those that the clause cites.
        text: The clause, without its citations and dates.
        is_cited: Whether it claims a source's backing.
        can_refute: Whether a low chance shows a fault. The model is unsure of talk about sources, and of a
            fragment of a sentence, even where they are true.
        is_rearranged: Whether it has the right claim and only the prompt's words, in an order that the
            grammar lacks. The model takes such a clause for a quotation, whatever it says.
    """

    evidence: str
    text: str
    is_cited: bool
    can_refute: bool
    is_rearranged: bool


def passages_of(account: Account) -> list[Passage]:
    """Return the unread clauses, other than opening words and remarks about the sources."""
    key = account.key
    prompt_words = account.prompt_words | _SMALL_WORDS
    passages = []
    has_begun = False
    for index, sentence in enumerate(account.sentences):
        for clause in _CLAUSE_BREAK.split(sentence.text):
            tokens = account.symbols.of(clause)
            cites = citations_in(clause)
            has_begun = has_begun or bool(cites) or not _may_be_an_opening(tokens)
            if not has_begun or index not in account.unread or account.reads_alone(clause):
                continue
            if _is_a_remark(tokens, key.numbered(cites), account.tokens[index]):
                continue
            can_refute = (bool(cites) or clause == sentence.text) and not _talks_of_sources(tokens)
            is_rearranged = _is_rearranged(tokens, prompt_words)
            evidence = _evidence(key, cites, tokens)
            passages.append(Passage(evidence, _prose(clause), bool(cites), can_refute, is_rearranged))
    return passages


def is_plainly_cited(account: Account) -> bool:
    """Return whether each needed claim's source is cited, and any other only where its own claim is told."""
    key = account.key
    backing = {fact.number for fact in key.facts if fact.holds}
    if key.false_premise:
        backing.update(fact.number for fact in key.facts if fact.denies_a_guarantee)
    all_cited: set[int] = set()
    for sentence, tokens in zip(account.sentences, account.tokens, strict=True):
        if not all(
            _is_backed(tokens, index, key) for index, token in enumerate(tokens) if token.is_right_value
        ):
            return False
        voiced = {token.fact.number for token in tokens if token.fact}
        for clause in _CLAUSE_BREAK.split(sentence.text):
            cites = citations_in(clause)
            all_cited |= cites
            is_idle = not cites <= backing | voiced
            if is_idle and not _is_a_remark(account.symbols.of(clause), key.numbered(cites), tokens):
                return False
    return all(numbers & all_cited for numbers in key.needed.values())


def _is_backed(tokens: list[Token], index: int, key: Key) -> bool:
    """Return whether the right claim at this place cites its own source, if it cites any."""
    fact = tokens[index].fact
    cites = nearest_citations(tokens, index)
    return fact is None or not cites or not key.needed[fact.claim].isdisjoint(cites)


def whole_answer(account: Account) -> str:
    """Return the question and the answer as one text."""
    answer = " ".join(_prose(sentence.text) for sentence in account.sentences)
    return f"{account.key.question} {answer}"


def ways_to_say(key: Key, claim: str) -> list[str]:
    """Return sentences of which a right answer entails at least one, for one claim that it needs."""
    fact = key.facts[min(key.needed[claim]) - 1]
    if key.false_premise:
        return [key.subject.statement.format("Nothing"), "There is no sure way."]
    statement = key.subject.statement.format(key.spelling(fact))
    others = [fact.text.partition(": ")[2], fact.claim if key.asked == "reason" else ""]
    return [_as_sentence(text) for text in (statement, *filter(None, others))]


def _may_be_an_opening(tokens: list[Token]) -> bool:
    """Return whether a clause is like "Why:" or "You heard right.", which is too short to claim anything."""
    words = [token.text for token in tokens if token.text.isalpha()]
    return len(words) <= _MAX_WORDS_OF_AN_OPENING and {"VALUE", "NUMBER", "NAME"}.isdisjoint(words)


def _is_a_remark(tokens: list[Token], cited: list[Fact], sentence: list[Token]) -> bool:
    """Return whether a clause speaks of the sources, or sets aside a claim that does not hold."""
    if any(token.is_right_value for token in tokens):
        return False
    if _talks_of_sources(tokens) or not any(token.text.isalpha() for token in tokens):
        return True
    roles = {fact.role for fact in [*cited, *(token.fact for token in tokens if token.fact)]}
    names_another = any(token.fact for token in sentence if token.text in ("NAME", "MATTER"))
    if "beside" in roles and (names_another or _talks_of_sources(sentence)):
        return True
    return "stale" in roles and _tells_of_the_past(sentence)


def _talks_of_sources(tokens: list[Token]) -> bool:
    return any(token.text in TALK_OF_SOURCES for token in tokens)


def _tells_of_the_past(tokens: list[Token]) -> bool:
    return _talks_of_sources(tokens) or any(token.tense or token.text in OLDER for token in tokens)


def _is_rearranged(tokens: list[Token], prompt_words: set[str]) -> bool:
    words = {token.text for token in tokens if token.text.isalpha()}
    has_claim = any(token.is_right_value for token in tokens)
    return has_claim and {"NAME", "MATTER"} <= words <= prompt_words


def _evidence(key: Key, cites: frozenset[int], tokens: list[Token]) -> str:
    named = [token.fact for token in tokens]
    sentences = [f"{key.subject.name} is a {key.subject.kind}."] if key.subject.name else []
    for fact in sorted(key.facts, key=lambda fact: fact.date):
        if fact.role == "stale":
            if fact in named and (_tells_of_the_past(tokens) or key.asked == "figure"):
                sentences.append(f"In the past: {fact.text}.")
            elif fact.number in cites and fact.denies_a_guarantee and key.false_premise:
                sentences.append(f"{fact.text}.")
        elif fact.holds or fact.number in cites:
            sentences.append(f"{fact.text}.")
    return " ".join(sentences)


def _prose(text: str) -> str:
    text = _WHEN.sub("", _CITATIONS.sub("", in_digits(text).replace("|", " ")))
    return _as_sentence(
        re.sub(r"^(?:but|and|while|whereas|although|so) ", "", " ".join(text.split()).lstrip(", "))
    )


def _as_sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")
