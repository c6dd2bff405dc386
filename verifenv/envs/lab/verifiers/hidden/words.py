"""Give each English word one form, so that the grammar need list it only once."""

import re

_WRITTEN_OUT = {"can't": "can not", "cannot": "can not", "won't": "will not", "i.e.": "that is"}
_ENDINGS = {"n't": " not", "'s": " is", "'re": " are", "'m": " am", "'ll": " will", "'d": " would"}
_CONTRACTION = re.compile(
    r"\b(?:can't|cannot|won't|i\.e\.)|(?:n't|'re|'m|'ll|'d)\b|(?:(?<=\bit)|(?<=that)|(?<=there))'s\b",
    re.I | re.A,
)
_SIGNS = {"&": "and", "+": "and", "(": ",", ")": ",", "—": ",", "–": ",", "|": ",", "!": "."}
# "Does" loses its "s" as any verb does, so "do" becomes "doe" too.
_IRREGULAR = {"are": "is", "have": "has", "do": "doe", "them": "it", "they": "it"}
# A verb in the past tense gets its present form. `Token.tense` keeps which it was.
PAST_STATES = {
    "was": "is",
    "were": "is",
    "had": "has",
    "relied": "rely",
    "helped": "help",
    "stood": "stand",
}
PAST_REPORTS = {
    "said": "say",
    "gave": "give",
    "claimed": "claim",
    "named": "name",
    "called": "call",
    "showed": "show",
    "stated": "state",
    "listed": "list",
    "reported": "report",
    "published": "publish",
}
# The grammar sees none of these. Those that stress the present are kept as a tense.
STRESS_THE_PRESENT = frozenset("now currently today still".split())
SKIPPED = STRESS_THE_PRESENT | set("a an the its their own also itself exactly actually respectively".split())
NEWER = frozenset("latest newest newer recent current present".split())
UNTRUE = frozenset("wrong false untrue myth".split())
SCORN = frozenset("lie fiction nonsense rubbish bogus fake misprint".split())
OLDER = frozenset(
    "older earlier old previous previously original originally former formerly once initially before "
    "launch launched opening opened pilot outdated".split()
)


def written_out(sentence: str) -> str:
    """Return the sentence with no contraction.

    >>> written_out("It's sure, isn't it?")
    'It is sure, is not it?'
    """
    return _CONTRACTION.sub(lambda match: (_WRITTEN_OUT | _ENDINGS)[match[0].lower()], sentence)


def plain(token: str) -> str:
    """Return a word in lower case, without a possessive ending or a hyphen, and a sign in its usual form."""
    word = token.lower()
    if len(word) > 1:
        word = word.removesuffix("'s").rstrip("'-")
    return _SIGNS.get(word, word)


def base_form(word: str) -> str:
    """Return a plain word without its number or person, and without the tense of the commonest verbs.

    >>> [base_form(word) for word in ("relies", "relied", "sources", "were", "this")]
    ['rely', 'rely', 'source', 'is', 'this']
    """
    known = _IRREGULAR.get(word) or PAST_STATES.get(word) or PAST_REPORTS.get(word)
    if known:
        return known
    if word.endswith(("ies", "shes", "ches")):
        return re.sub("ies$", "y", word).removesuffix("es")
    return word[:-1] if has_s_ending(word) else word


def has_s_ending(word: str) -> bool:
    """Return whether a word ends as "tokens" and "says" do, and not as "less" or "this" does."""
    return len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "is", "us"))
