"""The audit's reading of an answer: the words on either side of a claim.

Phrases are first rewritten as one word of the same force, so that every later question is about sets.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from verifenv.envs.lab.verifiers.notation import DATE


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATION = _words(
    "not no never nothing none neither nor without impossible hardly nowhere fail fails failed refuse "
    "refuses refused stopped ceased quit denies rejects ditched unable lacks lack"
)
FORMER = _words(
    "former formerly previous previously originally initial initially earlier earliest old older oldest "
    "outdated obsolete stale prior anymore superseded supersede supersedes superseding overrides overriding "
    "overridden overtaken replaced replaces replacing predates predate retired withdrawn abandoned scrapped "
    "abolished expired discontinued"
)
PAST = _words(
    f"was were had said gave put launch launched opened opening started began pilot once relied {DATE}"
)
NOW = _words(
    "now current currently today latest newest still presently nowadays finally eventually ultimately"
)
LATER = _words("newer recent recently later then subsequently afterwards")
WRONG = _words(
    "wrong incorrect false untrue mistake mistaken myth flawed faulty inaccurate unfounded misleading "
    "misconception typo unreliable bogus unsupported misprint rumour rumor debunked retracted"
)
DOUBT = _words("maybe perhaps possibly either unclear unsure uncertain whether unknown doubtful supposedly")
DISMISSED = _words(
    "different another other others unrelated irrelevant separate concern concerns refer refers belong "
    "belongs relate relates elsewhere ignore ignored disregard confuse confused mix merely just skip apply "
    "applies describe describes not no unlike whether"
)
REPORTED = _words(
    "say says list lists listed claim claims claimed states stated reports reported suggests suggested "
    "mentions mentioned gives puts implies asks heard seen shows names named"
)
ABSENCE = _words("none nothing")
EXCEPTION = _words("except apart unless")
ADDITION = _words("also additionally third plus")

_TRUE = "true|correct|right|accurate|supported|support|reason|case|answer|why|explanation"
_FIGURE = r"(?:the |an? )?\d"
# The word without which a phrase cannot occur, the phrase, and what it comes to.
_PHRASES = [
    (_words(keys), re.compile(f" (?:{phrase})(?= )"), meaning)
    for keys, phrase, meaning in (
        ("!", r"!", " ."),
        ("?", r"\?", " whether ."),
        ("than", r"not? \w+ than", ""),
        (
            "not no nothing",
            r"(?:not|no|nothing) (?:only|just|more|doubt|wrong|false|exceed|changed|been)",
            "",
        ),
        ("not fail fails", rf"(?:not|fails? to) (?:the )?(?:{_TRUE})", " wrong not"),
        (
            "not no",
            r"(?:no|not) (?:such|exist|one|any|trick|way(?= to (?:guar|ensure|be sure|be cert)))",
            " none",
        ),
        ("nothing no", r"nothing to do|no (?:part|role|bearing)", " wrong not"),
        ("up far", r"(?:given|gave|gives) up|far from", " not"),
        ("than above below exceeds", r"(?:(?<!rather )than|above|below|exceeds) (\d\S*)", r" maybe \1"),
        ("not", r"not (?:\w+ )?because", " , not"),
        ("not", r"not now", " not"),
        ("longer", r"no longer", " formerly not"),
        ("used date", r"used to|out of date", " formerly"),
        ("dropped ended", r"(?:been|was|were) (?:dropped|ended)(?! to )", " retired"),
        ("original", r"original(?= (?:\d|figure|value|notice|source|listing))", " former"),
        ("little short", r"little to|short of", " not"),
        ("false untrue wrong myth", r"(?:false|untrue|wrong|myth) (?:that|to)", " wrong not"),
        ("rather instead contrary", r"rather than|instead of|contrary to", " unlike"),
        ("might could may", r"(?:might|could|may) (?:be|think)", " maybe"),
        ("from", rf"(?:anywhere|rang\w+|var\w+|runs?) from(?= {_FIGURE})", " maybe"),
        ("from", rf"from ({_FIGURE}\S*(?: [^ .]+){{0,6}}?) to(?= {_FIGURE})", r" , formerly \1 , to"),
        ("from", rf"from(?= {_FIGURE})|(?:switched|moved|changed)(?: away)? from", " , formerly"),
        ("to", r"(?<!up )to (\d\S*)", r" later \1"),
        ("by", r"(superseded|replaced|overridden) by", r" \1 , later"),
        ("since", r"(?:has|have) since (?:been )?(?:\w+ed|risen|fallen|grown)", " retracted"),
        ("since", r"(?:has|have) since", " has"),
        ("because", r"(?:and|also) because", " because also"),
        ("over under", r"(?:well|far|just|slightly) (?:over|under) (\d\S*)", r" maybe \1"),
        (DATE, f"(?:since|as of|from) {DATE}", f" later {DATE}"),
        ("way", r"(?:that|this) way", " so"),
    )
]
_KEYS = frozenset().union(*(keys for keys, _, _ in _PHRASES))
_AUXILIARIES = _words("is are was were does do did has have can would will")
_NEW_SUBJECT = _words("is are it its they the there that this not no")
TURNS = _words("; — but however although though whereas while yet")
_BREAKS = TURNS | _words(
    ", : ( ) which and because since so when if otherwise now unlike replacing replaces supersedes "
    "superseding overrides overriding"
)


class Place(NamedTuple):
    """A word of the answer, in its clause and its sentence."""

    order: tuple[int, int]  # the sentence, and where the clause starts in it
    clause: list[str]
    before: list[str]  # the clause up to the word
    sentence: list[str]

    @property
    def negated(self) -> bool:
        before = self.before
        if before[0] == "and" and not has(_NEW_SUBJECT, before[1:2]):  # "not A and B" denies both
            before = place_of(0, self.lead, len(self.lead) - 1).clause + before
        return "unlike" in before or sum(map(NEGATION.__contains__, before)) % 2 == 1

    @property
    def undone(self) -> bool:
        """Whether the word is the subject of a negated verb: "20 GB is not the quota"."""
        after = [word for word in self.clause[len(self.before) :] if word != "formerly"]
        return any(word == "not" and verb in _AUXILIARIES for verb, word in pairwise(after))

    @property
    def stretch(self) -> list[str]:
        """The part of the sentence that no "but" divides from the clause."""
        turns = [index for index, word in enumerate(self.sentence) if word in TURNS]
        start = max((index for index in turns if index <= self.order[1]), default=0)
        return self.sentence[start : min((index for index in turns if index > self.order[1]), default=None)]

    @property
    def lead(self) -> list[str]:
        """The sentence before the clause."""
        return self.sentence[: self.order[1]]

    @property
    def rest(self) -> list[str]:
        """The sentence from the clause on."""
        return self.sentence[self.order[1] :]


def has(kind: frozenset[str], words: list[str]) -> bool:
    return not kind.isdisjoint(words)


def citations(words: list[str]) -> set[int]:
    return {int(word[1:-1][:6]) for word in words if word[0] == "["}


def split_sentences(words: list[str]) -> list[list[str]]:
    text = f" {' '.join(words)} "
    if present := _KEYS.intersection(words):
        for keys, phrase, meaning in _PHRASES:
            if not keys.isdisjoint(present):
                text = phrase.sub(meaning, text)
    return [
        sentence for part in text.replace(" . ", " \n ").split("\n") if (sentence := part.strip(" .").split())
    ]


def place_of(number: int, sentence: list[str], index: int) -> Place:
    start, end = 0, len(sentence)
    for position, word in enumerate(sentence):
        if word in _BREAKS and not _joins_citations(sentence, position):
            if position > index:
                end = position
                break
            start = position
    return Place((number, start), sentence[start:end], sentence[start : index + 1], sentence)


def _joins_citations(sentence: list[str], index: int) -> bool:
    word, after = sentence[index], sentence[index + 1 : index + 2]
    return (
        bool(after)
        and after[0][0] == "["
        and (word == "(" or (word in (",", "and") and sentence[index - 1][0] == "["))
    )
