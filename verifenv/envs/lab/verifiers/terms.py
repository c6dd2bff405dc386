"""Which words carry content, and one term for each meaning."""

import re
from collections.abc import Iterable

from verifenv.envs.lab.verifiers.notation import DATE, UNITS, Memo, plain_tokens
from verifenv.envs.lab.verifiers.thesaurus import THESAURUS

_GRAMMAR = """
a about after again against all almost along already also although am an and another any anyone anything are
around as at away be because been before being between both but by can could did do does doing done down
during each either else even ever every few for from get gets getting got had has have having he her here
his how however i if in instead into is it its itself just let like many may me might more most much must my
neither never no none nor not nothing now of off often on once one only onto or other others our out over
own per rather re really same she should simply since so some something still such than that the their them
then there therefore these they this those though through thus to together too two under unless unlike until
up upon us ve very via was we well were what when where whereas whether which while who whose why will with
within without would yes yet you your ll d s
"""
# How documents and answers talk about a fact, as opposed to the fact.
_REPORTING = """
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
    """Crude and forgiving: "compressing", "compressed" and "compression" meet."""
    word = re.sub(r"(?<=..[^su])s$", "", word)
    word = re.sub(r"(?<=...)(?:ing|ed|ly)$|(?<=....[st])ion$", "", word)
    word = re.sub(r"(?<=..)(.)\1$|(?<=...)(?:ie|[eiy])$", lambda match: match[1] or "", word)
    return word[:7]


GRAMMAR = frozenset(_GRAMMAR.split()) | {DATE}
_ENTRIES = [[side.split() for side in line.split("/")] for line in THESAURUS.splitlines() if line]
_MEANING = dict.fromkeys(map(_stem, _REPORTING.split()), "") | {
    _stem(word): _stem(alike[0]) for alike, *_ in _ENTRIES for word in alike
}


def _term(token: str) -> str:
    """The stem of a token's meaning, or "" where it carries no content."""
    if token[0].isdigit() or token in UNITS:
        return token
    if token in GRAMMAR or not token[0].isalpha():
        return ""
    stem = _stem(token)
    return _MEANING.get(stem, stem)


term = Memo(_term).__getitem__
_term_of_word = Memo(lambda word: next(filter(None, map(term, plain_tokens(word))), "")).__getitem__


def plain_terms(text: str) -> set[str]:
    """The quick way, for a prompt's own text, where spaces and hyphens part all the words."""
    content = set(map(_term_of_word, text.replace("-", " ").split()))
    content.discard("")
    return content


def terms(found: Iterable[str]) -> set[str]:
    content = set(map(term, found))
    content.discard("")
    return content


OPPOSITES = {term(entry[0][0]): terms(entry[1]) for entry in _ENTRIES if len(entry) > 1}
# Saying "thieves cannot resell them" is one way to say that they struggle to.
NEGATIVE = terms(("struggle", "avoid"))
SOFTENERS = terms(("odds", "likely", "likelier", "helps", "chance"))
