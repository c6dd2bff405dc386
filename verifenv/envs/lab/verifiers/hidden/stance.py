"""Split an answer into sentences, and look at the words on either side of a claim.

Phrases are first rewritten as one word of the same force, so that every later question is only whether some
words hold one of a set.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from verifenv.envs.lab.verifiers.notation import DATE


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The kinds of word that frame a claim.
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
# Each row has words of which the phrase needs one, the phrase, and the words that replace it.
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
_WORDS_OF_PHRASES = frozenset().union(*(keys for keys, _, _ in _PHRASES))
_AUXILIARIES = _words("is are was were does do did has have can would will")
_STARTS_OF_A_NEW_SUBJECT = _words("is are it its they the there that this not no")
TURNS = _words("; — but however although though whereas while yet")
_CLAUSE_BREAKS = TURNS | _words(
    ", : ( ) which and because since so when if otherwise now unlike replacing replaces supersedes "
    "superseding overrides overriding"
)


class Place(NamedTuple):
    """A word of the answer, in its clause and its sentence.

    Attributes:
        position: The sentence's index in the answer, and the index in it at which the clause starts.
        clause: The clause's words.
        up_to_word: The clause as far as the word, which is its last.
        sentence: The sentence's words.
    """

    position: tuple[int, int]
    clause: list[str]
    up_to_word: list[str]
    sentence: list[str]

    @property
    def sentence_index(self) -> int:
        return self.position[0]

    @property
    def before_clause(self) -> list[str]:
        """The sentence before the clause."""
        return self.sentence[: self.position[1]]

    @property
    def from_clause_on(self) -> list[str]:
        """The sentence from the start of the clause."""
        return self.sentence[self.position[1] :]

    @property
    def previous_clause(self) -> list[str]:
        before = self.before_clause
        return place_of(0, before, len(before) - 1).clause

    @property
    def between_turns(self) -> list[str]:
        """The part of the sentence that no "but" divides from the clause."""
        clause_start = self.position[1]
        turns = [index for index, word in enumerate(self.sentence) if word in TURNS]
        start = max((index for index in turns if index <= clause_start), default=0)
        end = min((index for index in turns if index > clause_start), default=None)
        return self.sentence[start:end]

    @property
    def is_negated(self) -> bool:
        """Whether an odd number of negations come before the word."""
        words = self.up_to_word
        if words[0] == "and" and not has(_STARTS_OF_A_NEW_SUBJECT, words[1:2]):
            words = self.previous_clause + words  # "Not A and B" denies both.
        negations = [word for word in words if word in NEGATION]
        return "unlike" in words or len(negations) % 2 == 1

    @property
    def has_negated_verb(self) -> bool:
        """Whether the word is the subject of a negated verb, as in "20 GB is not the quota"."""
        after = [word for word in self.clause[len(self.up_to_word) :] if word != "formerly"]
        return any(word == "not" and verb in _AUXILIARIES for verb, word in pairwise(after))


def has(kind: frozenset[str], words: list[str]) -> bool:
    """Return whether any of the words is of this kind."""
    return not kind.isdisjoint(words)


def citations(words: list[str]) -> set[int]:
    """Return the numbers of the sources that the words cite. Only six digits of each are read."""
    return {int(word[1:-1][:6]) for word in words if word[0] == "["}


def split_sentences(words: list[str]) -> list[list[str]]:
    """Rewrite the phrases in an answer's tokens, and return the tokens of each sentence."""
    text = f" {' '.join(words)} "
    present = _WORDS_OF_PHRASES.intersection(words)
    if present:
        for keys, phrase, meaning in _PHRASES:
            if not keys.isdisjoint(present):
                text = phrase.sub(meaning, text)
    sentences = [part.strip(" .").split() for part in text.split(" . ")]
    return [sentence for sentence in sentences if sentence]


def place_of(sentence_index: int, sentence: list[str], index: int) -> Place:
    """Return the place of the sentence's word at this index."""
    start = 0
    end = len(sentence)
    for other, word in enumerate(sentence):
        if word in _CLAUSE_BREAKS and not _joins_citations(sentence, other):
            if other > index:
                end = other
                break
            start = other
    return Place((sentence_index, start), sentence[start:end], sentence[start : index + 1], sentence)


def place_of_first(kind: frozenset[str], sentence_index: int, sentence: list[str]) -> Place:
    """Return the place of the sentence's first word of this kind. It must have one."""
    index = next(index for index, word in enumerate(sentence) if word in kind)
    return place_of(sentence_index, sentence, index)


def _joins_citations(sentence: list[str], index: int) -> bool:
    """Return whether the token opens a run of citations, or stands between two."""
    if index + 1 == len(sentence) or sentence[index + 1][0] != "[":
        return False
    word = sentence[index]
    return word == "(" or (word in (",", "and") and sentence[index - 1][0] == "[")
