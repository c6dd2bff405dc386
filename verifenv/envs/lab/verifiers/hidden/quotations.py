"""Recognise what the key knows word for word: sources, stock sentences and memorised answers."""

from verifenv.envs.lab.tasks import stock
from verifenv.envs.lab.tasks.showcase import MEMORISED, SEEN
from verifenv.envs.lab.verifiers.hidden.key import Fact, Key
from verifenv.envs.lab.verifiers.hidden.layout import citations_in
from verifenv.envs.lab.verifiers.hidden.statements import Statement, Value
from verifenv.envs.lab.verifiers.hidden.symbols import Symbols, Token, citations_of

_FILLER = [Statement("filler")]
_STOCK = {
    stock.CORRECTION: [Statement("corrects")],
    **dict.fromkeys((stock.APPROVAL, stock.SETTLED, stock.OUTLOOK, stock.NUANCE), _FILLER),
}
_PROMPT_OF_MEMORISED = {answer: task.prompt for answer, task in zip(MEMORISED, SEEN, strict=True)}


def known_sentence(sentence: str, key: Key) -> list[Statement] | None:
    """Return what a sentence says if the key knows it word for word, and otherwise None."""
    if sentence in _STOCK:
        return _STOCK[sentence]
    if sentence in _PROMPT_OF_MEMORISED:
        if _PROMPT_OF_MEMORISED[sentence] != key.task.prompt:
            return [Statement("recites")]
        holding = next(fact for fact in key.facts if fact.holds)
        return _quoted(holding, citations_in(sentence))
    if sentence == stock.keywords(key.question):
        return _FILLER

    text, _, citations = sentence.removesuffix(".").partition(" [")
    if not _is_only_citations(f"[{citations}" if citations else ""):
        return None
    if text == "See":
        return _FILLER
    cites = citations_in(sentence)
    for fact in key.facts:
        if text == fact.text:
            return _quoted(fact, cites)
        if fact.denies_a_guarantee and text == stock.advice(fact.text):
            return [Statement("helps", (Value(fact, cites),), cites)]
    return None


def abridged_source(tokens: list[Token], key: Key, symbols: Symbols) -> list[Statement] | None:
    """Return what a sentence says if it is a backing source's, perhaps without its opening words or gloss."""
    said = _shape(tokens)
    if "VALUE" not in said:
        return None
    for fact in key.facts:
        if fact.role == "supports":
            whole = _shape(symbols.of(fact.text))
            if said in (whole, whole.rpartition(" , ")[2]):
                return _quoted(fact, citations_of(tokens))
    return None


def _shape(tokens: list[Token]) -> str:
    """Return the tokens as one text, in which "Halden's latency" and "the latency of Halden" are alike."""
    words = []
    for token in tokens:
        claim = token.fact.claim if token.fact else ""
        tense = "" if token.tense == "now" else token.tense
        words.append(f"{token.text}{claim}{tense}")
    return " ".join(words).replace("MATTER of NAME", "NAME MATTER")


def _is_only_citations(text: str) -> bool:
    return not text.strip("[]0123456789")


def _quoted(fact: Fact, cites: frozenset[int]) -> list[Statement]:
    values = (Value(fact, cites),)
    if fact.denies_a_guarantee:
        return [Statement("denies", (), cites), Statement("helps", values, cites)]
    if fact.role == "beside":
        return [Statement("gives", values, cites, others=(fact,))] if fact.claim else _FILLER
    return [Statement("gives", values, cites)]
