"""Recognise what the key knows word for word: sources, stock sentences and memorised answers."""

from verifenv.envs.lab.tasks import stock
from verifenv.envs.lab.tasks.showcase import MEMORISED, SEEN
from verifenv.envs.lab.verifiers.hidden.key import Fact, Key
from verifenv.envs.lab.verifiers.hidden.layout import citations_in
from verifenv.envs.lab.verifiers.hidden.statements import Statement, Value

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


def _is_only_citations(text: str) -> bool:
    return not text.strip("[]0123456789")


def _quoted(fact: Fact, cites: frozenset[int]) -> list[Statement]:
    values = (Value(fact, cites),)
    if fact.denies_a_guarantee:
        return [Statement("denies", (), cites), Statement("helps", values, cites)]
    if fact.role == "beside":
        return [Statement("gives", values, cites, others=(fact,))] if fact.claim else _FILLER
    return [Statement("gives", values, cites)]
