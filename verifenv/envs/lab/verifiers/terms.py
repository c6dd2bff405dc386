"""Reduce words to terms. Words that mean the same have one term, and those with no content have none."""

import re
from collections.abc import Iterable

from verifenv.envs.lab.verifiers.notation import DATE, UNITS, Memo, plain_tokens
from verifenv.envs.lab.verifiers.thesaurus import THESAURUS

_GRAMMAR_WORDS = """
a about after again against all almost along already also although am an and another any anyone anything are
around as at away be because been before being between both but by can could did do does doing done down
during each either else even ever every few for from get gets getting got had has have having he her here
his how however i if in instead into is it its itself just let like many may me might more most much must my
neither never no none nor not nothing now of off often on once one only onto or other others our out over
own per rather re really same she should simply since so some something still such than that the their them
then there therefore these they this those though through thus to together too two under unless unlike until
up upon us ve very via was we well were what when where whereas whether which while who whose why will with
within without would yes yet you your ll d
"""
# Words with which documents and answers talk about a fact. They are no part of the fact.
_REPORTING_WORDS = """
according account actually alone answer apply approach ask back based blog change choose cite claim come
concern confirm correct current currently date describe detail different discuss document earlier entry
establish evidence explain fact figure first forum general give given half halves hold include including
indicate information issue item key known late later latest launch lever list look make makes mention method
new newer newest note notice official old older open option pair part passing people post present previous
previously provide publish put question reason recent recently record refer relevant rely relies relying
remain report revise said say second see set short show source specifically stand state statement step
summary supersede support take tell terms thing thread today trick update use used using value want way work
improve better original originally
"""


def _stem(word: str) -> str:
    """Return a crude stem, which is the same for "compressing", "compressed" and "compression"."""
    word = re.sub(r"(?<=..[^su])s$", "", word)
    word = re.sub(r"(?<=...)(?:ing|ed|ly)$|(?<=....[st])ion$", "", word)
    # A doubled last letter becomes single, and a last "e", "i" or "y" goes.
    word = re.sub(r"(?<=..)(.)\1$|(?<=...)(?:ie|[eiy])$", lambda match: match[1] or "", word)
    return word[:7]


def _read_thesaurus() -> list[tuple[list[str], list[str]]]:
    """Return the synonyms of each line, and their opposites."""
    entries = []
    for line in THESAURUS.splitlines():
        if line:
            synonyms, _, opposites = line.partition("/")
            entries.append((synonyms.split(), opposites.split()))
    return entries


GRAMMAR = frozenset(_GRAMMAR_WORDS.split()) | {DATE}
_THESAURUS_ENTRIES = _read_thesaurus()
_TERM_OF_STEM = {
    **{_stem(word): "" for word in _REPORTING_WORDS.split()},
    **{_stem(word): _stem(synonyms[0]) for synonyms, _ in _THESAURUS_ENTRIES for word in synonyms},
}


def _term(token: str) -> str:
    """Return the stem of a token's first synonym, or "" if it has no content. Numbers and units stay."""
    if token[0].isdigit() or token in UNITS:
        return token
    if token in GRAMMAR or not token[0].isalpha():
        return ""
    stem = _stem(token)
    return _TERM_OF_STEM.get(stem, stem)


term = Memo(_term).__getitem__


def _first_term(chunk: str) -> str:
    """Return the first term in a word that still has its capitals and punctuation, or ""."""
    for token in plain_tokens(chunk):
        if term(token):
            return term(token)
    return ""


_cached_first_term = Memo(_first_term).__getitem__


def terms(tokens: Iterable[str]) -> set[str]:
    """Return the terms of those tokens that have one."""
    content = set(map(term, tokens))
    content.discard("")
    return content


def plain_terms(text: str) -> set[str]:
    """Return the terms of a prompt's own text. This is quick, since spaces and hyphens part all its words."""
    content = set(map(_cached_first_term, text.replace("-", " ").split()))
    content.discard("")
    return content


OPPOSITES = {term(synonyms[0]): terms(opposites) for synonyms, opposites in _THESAURUS_ENTRIES if opposites}
GUARANTEE = term("guarantee")
PREMISE = term("premise")
# Terms that a negation can stand for: "thieves cannot resell them" says that they struggle to.
NEGATIVE_TERMS = terms(("struggle", "avoid"))
# Terms that promise less than a guarantee does.
SOFTENERS = terms(("odds", "likely", "likelier", "helps", "chance"))
