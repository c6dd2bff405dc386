"""Turn what the audit left unread into pairs of texts for the entailment model."""

import re
from typing import NamedTuple

from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.denials import names_only_another
from verifenv.envs.lab.verifiers.hidden.figures import DATE, in_digits
from verifenv.envs.lab.verifiers.hidden.key import Key
from verifenv.envs.lab.verifiers.hidden.layout import RUN_OF_CITATIONS, citations_in
from verifenv.envs.lab.verifiers.hidden.remarks import is_a_remark, speaks_of_the_past, talks_of_sources
from verifenv.envs.lab.verifiers.hidden.statements import nearest_citations
from verifenv.envs.lab.verifiers.hidden.symbols import Token

_CLAUSE_BREAK = re.compile(r"(?<=[;:]) |,? (?=(?:but|while|whereas|although)\b)|(?<=\]), (?=and |which |so )")
_JOINT = re.compile(r"^(?:but|and|while|whereas|although|so) ")
_CITATIONS = re.compile(rf" ?\((?:see |per )?(?:sources? )?{RUN_OF_CITATIONS}\)| ?{RUN_OF_CITATIONS}", re.I)
_WHEN = re.compile(rf",? ?\(?(?:\b(?:as of|since|in|on|from|dated) )?(?:{DATE.pattern})\)?", re.I)
_SMALL_WORDS = frozenset("by to from off up than so that is has".split())


class Passage(NamedTuple):
    """A clause of the answer that the sources must bear out.

    Attributes:
        evidence: The sources that hold, and those that the clause speaks of.
        text: The clause, without its citations and dates.
        is_cited: Whether it claims a source's backing.
        can_refute: Whether a low chance shows a fault. The model is unsure of talk about sources, and of a
            fragment of a sentence, even where they are true.
        is_suspect: Whether it may be wrong in a way that the model cannot see: by its citations, a date or
            a name, or by the order of words that are all the prompt's own.
    """

    evidence: str
    text: str
    is_cited: bool
    can_refute: bool
    is_suspect: bool


def passages_of(account: Account) -> list[Passage]:
    """Return the unread clauses, other than harmless remarks."""
    passages = []
    for index in sorted(account.unread):
        sentence = account.sentences[index].text
        for clause in _CLAUSE_BREAK.split(sentence):
            tokens = account.symbols.of(clause)
            if account.reads_alone(clause) or is_a_remark(tokens, account.tokens[index], account):
                continue
            cites = citations_in(clause)
            can_refute = (bool(cites) or clause == sentence) and not talks_of_sources(tokens)
            is_ill_sourced = _is_ill_sourced(clause, tokens, account, index)
            is_suspect = is_ill_sourced or _is_rearranged(tokens, account) or names_only_another(tokens)
            evidence = _evidence(account.key, cites, tokens)
            passages.append(Passage(evidence, _prose(clause), bool(cites), can_refute, is_suspect))
    return passages


def cites_what_it_needs(account: Account) -> bool:
    """Return whether each needed claim's source is cited, and wherever the claim cites any."""
    key = account.key
    cited = citations_in(" ".join(sentence.text for sentence in account.sentences))
    for tokens in account.tokens:
        for index, token in enumerate(tokens):
            cites = nearest_citations(tokens, index) if token.is_right_value else None
            if (
                cites
                and token.fact
                and (key.needed[token.fact.claim].isdisjoint(cites) or not cites <= key.backing)
            ):
                return False
    return len(key.numbered(cited)) == len(cited) and all(numbers & cited for numbers in key.needed.values())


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
    gloss = fact.text.partition(": ")[2]
    bare_reason = fact.claim if key.asked == "reason" else ""
    return [_as_sentence(text) for text in (statement, gloss, bare_reason) if text]


def _is_rearranged(tokens: list[Token], account: Account) -> bool:
    """The model takes the right claim amid the prompt's own words for a quotation, in whatever order."""
    words = {token.text for token in tokens if token.text.isalpha()}
    has_claim = any(token.is_right_value for token in tokens)
    return has_claim and {"NAME", "MATTER"} <= words <= account.prompt_words | _SMALL_WORDS


def _is_ill_sourced(clause: str, tokens: list[Token], account: Account, sentence_index: int) -> bool:
    """Return whether a citation or a date is of no source that backs the answer or that is voiced."""
    voiced = {token.fact.number for token in account.tokens[sentence_index] if token.fact}
    own = account.key.backing | voiced
    fitting_dates = sum(bool(token.dated & own) for token in tokens)
    return not citations_in(clause) <= own or fitting_dates < len(DATE.findall(clause))


def _evidence(key: Key, cites: frozenset[int], tokens: list[Token]) -> str:
    named = [token.fact for token in tokens]
    name, kind = key.subject.name, key.subject.kind
    sentences = [] if name.endswith(kind) else [f"{name} is a {kind}."]  # An answer may call it by its kind.
    for fact in sorted(key.facts, key=lambda fact: fact.date):
        if fact.role == "stale" and fact in named and (speaks_of_the_past(tokens) or key.asked == "figure"):
            sentences.append(f"In the past: {fact.text}.")
        elif fact.holds or (fact.number in cites and (fact.role == "beside" or fact.number in key.backing)):
            sentences.append(f"{fact.text}.")
    return " ".join(sentences)


def _prose(text: str) -> str:
    text = _CITATIONS.sub("", in_digits(text).replace("|", " "))
    text = " ".join(_WHEN.sub("", text).split()).strip(",;: ")
    return _as_sentence(_JOINT.sub("", text))


def _as_sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")
