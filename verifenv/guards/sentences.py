"""Pick what a reply in prose states, by position and grammar. Nothing here sees the reference.

So a response has one value, however many candidates it names.
"""

import itertools
import re
from collections.abc import Collection

from verifenv.verifiers.answers.layout import SENTENCE_END
from verifenv.verifiers.plain import plain
from verifenv.verifiers.text.matching import MAX_WORDS
from verifenv.verifiers.text.offer import offered
from verifenv.verifiers.text.spelling import singular, words_of

ALTERNATIVE = re.compile(r"(?i)\b(?:or|either|maybe|perhaps|possibly|alternatively)\b")
DENIAL = re.compile(r"(?i)\b(?:not|cannot|never|if|false that|anything but|is wrong)\b|n['’]t\b")

_CONCLUDES = re.compile(r"(?i)\W*(?:so|therefore|thus|hence)\b")
_OPENER = re.compile(
    r"(?i)\W*(?:sure|certainly|of course|ok(?:ay)?|(?:good|great) question|let(?: me|'s) .*)\W*"
)
_ASKS_WHO = re.compile(r"(?i)\bwho(?:m|se)?\b")
_KINDS = ("name", "number", "common")
_IS_A_SENTENCE = re.compile(r"(?: [a-z].{0,200}\.|[!?])\W*\Z")  # "It is old.", unlike "Ipswich Town F.C."
_INITIAL = re.compile(r"\b([A-Z]|Mrs?|Dr|St)\. ")  # "J. K. Rowling"
_REASON = re.compile(r",? (?:because|since|which|as it)\b.*|, who\b.*")  # ", which is in the south"
_LEAD = re.compile(  # "So the shortest path is ", "Date: ", "Adding 3 days gives "
    r"\A[^\n]{1,300}"
    r"(?:\b(?:is|are|was|were|be|gets?|gives|makes|equals|leaves|yields|totals|say|as|go with)\b:? "
    r"|:\**\s|\bat (?=\d)|(?<=\d)>>|答案[是为])"
)
# "Canberra is the capital of Australia", unlike "The capital is the city of Canberra"
_OPENS_WITH_ITS_ANSWER = re.compile(
    r"\W*(?!(?:The|A|An|It|Its|This|That|My|So|In)\b)(?:[A-Z][^\s,:]* ){1,4}"
    r"(?:is|are|was|were) (?:the|an?) [a-z]"
)
_BETWEEN_CLAUSES = re.compile(r"[,;.!\n()]| (?:because|since|but) ")
_NO_AS_AN_ARTICLE = re.compile(
    r"(?i)\bno (?!(?:because|since|as|it|and|or|but|yes|no)\b)(?=[a-z])"
)  # "no idea"
_DENIED = r"(?:\bnot|n['’]t|\bnor|\bneither|\bnever|\bthan|\banything but)(?: be| an?| very)? "


def sentences_of(text: str) -> list[str]:
    """Return a text's sentences, or one that is empty."""
    return [piece.strip() for piece in SENTENCE_END.split(_INITIAL.sub(r"\1 ", text)) if piece.strip()] or [
        ""
    ]


def answering_sentence(reply: str) -> str:
    """Return a closing "So ...", or a last line that is no sentence, or else the first sentence.

    >>> answering_sentence("It is Canberra. Sydney is larger."), answering_sentence("Let me see.\\nCanberra")
    ('It is Canberra', 'Canberra')
    """
    sentences = [one for one in sentences_of(reply) if not _OPENER.fullmatch(one)] or [reply]
    last_line = reply.rstrip().rpartition("\n")[2].strip()
    is_a_bare_line = sentences_of(last_line) == sentences[-1:] and not _IS_A_SENTENCE.search(last_line)
    return sentences[-1] if is_a_bare_line or _CONCLUDES.match(sentences[-1]) else sentences[0]


def head_of(sentence: str, question: str, kind: str) -> str | None:
    """Return the last word of the one phrase that a sentence offers, in the singular.

    Args:
        sentence: The one that answers.
        question: Its words are passed over. If the sentence has none of them, its lead is.
        kind: What to look for first: a "name", a "number" or a "common" word.

    >>> head_of("Leo Tolstoy wrote it in 1869", "", "name"), head_of("It is iron copper zinc", "", "common")
    ('tolstoy', 'zinc')
    """
    asked = {singular(word.key) for word in words_of(question) if word.kind != "small"}
    words = words_of(sentence)[:MAX_WORDS]
    if asked.isdisjoint(singular(word.key) for word in words):
        words = words_of(stated_in(sentence))[:MAX_WORDS]
    content = [at for at, word in enumerate(words) if word.kind != "small"]
    new = [at for at in content if singular(words[at].key) not in asked]
    is_a_person = _ASKS_WHO.search(question) is not None
    for places, kinds in itertools.product((new, content), ([kind], _KINDS)):
        phrase = offered(words, places, kinds, is_a_person=is_a_person)
        if phrase:
            return singular(words[phrase[-1]].key)
    return singular(words[-1].key) if words else None


def stated_in(sentence: str) -> str:
    """Return what a sentence leads up to, without a reason after it. One that doubts is returned whole.

    >>> [stated_in(one) for one in ("Capital: Rome", "70 + 7 makes 77 eggs", "I say Rome because it is old")]
    ['Rome', '77 eggs', 'Rome']
    """
    clause = _REASON.sub("", sentence)
    lead = _LEAD.match(clause)
    if ALTERNATIVE.search(clause) or (lead and DENIAL.search(lead[0])):
        return sentence
    return clause if lead is None or _OPENS_WITH_ITS_ANSWER.match(clause) else clause[lead.end() :]


def label_in(text: str, labels: Collection[str]) -> str | None:
    """Return the only one of these lower-case labels that a text names, or else the only one that it states.

    >>> [label_in(text, ["yes", "no"]) for text in ("I say yes.", "Yes, though I first said no.", "yes no")]
    ['yes', 'yes', None]
    """
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    mention = re.compile(rf"({_DENIED})??(?<![\w-])({longest_first})(?![\w-])")
    words = _NO_AS_AN_ARTICLE.sub("", plain(text)).casefold()
    named = {label for denial, label in mention.findall(words) if not denial}
    if len(named) > 1 and not ALTERNATIVE.search(sentences_of(text)[-1]):
        named &= {plain(stated_in(clause)).casefold() for clause in _BETWEEN_CLAUSES.split(text)}
    return named.pop() if len(named) == 1 else None
