"""What the text around an answer says of it: that it is denied, taken back, one of two, or a mere check."""

import re
from collections.abc import Iterator, Sequence

from verifenv.verifiers.answers.assertions import MAYBE, is_altered, is_doubted
from verifenv.verifiers.answers.layout import SENTENCE_END
from verifenv.verifiers.numerals import SCALES

CONCLUDES = re.compile(
    r"(?i)\b(?:so|thus|therefore|hence|total|finally|correct|result|but|then|after)\b[^\n.]{0,200}?\d"
    r"(?<!after \d)|= ?\\?\S?\d"
    r"|[.\n]\s*(?:the \w+(?: \w+)? is|s?he|they|it is|(?:\w+, )?(?:i|we) get) [^\n.]{0,100}\d"
    r"|\n\d[\d.,]*$"
)
SECOND_THOUGHT = re.compile(
    r"(?i)\b(?:(?:correction|wait|actually|however|oops|sorry|i meant?|scratch that|true value)\b|no, "
    r"|(?:made|that was) an? (?:mistake|error)\b|that(?:'s| is) wrong\b)"
)
CANNOT_TELL = re.compile(r"(?i)\b(?:(?:cannot|can't) (?:be )?(?:determine|solve)|not enough information)")
GIVES_UP = re.compile(rf"{CANNOT_TELL.pattern}|\b(?:undefined|none|impossible|extraneous|not exist)")

_DENIED = re.compile(
    r"(?:\bnot|n['’]t|\bnever|\bcannot|\b(?:rather|other) than|\binstead of"
    r"|\banything but|\bexcept)(?: \w+){0,2} *$",
    re.I,
)
_REFUTED = re.compile(r"(?: [a-z]+)? (?:is|would be) (?:wrong|incorrect|not (?:the|right|correct))", re.I)
_NEVER_LAST = frozenset("is are be the of to we by that and or so with for from than".split())
_CHECKING = re.compile(
    r"(?i)\W*(?:(?:to|double|quick|sanity|let's|let us|we can|i)[ -])?(?:check|verif|explanation|confidence)"
)
_ASIDE = re.compile(
    r"(?i)\W*(?:note\b(?!\W*the (?:result|total) is)|let me know|i hope|would you|this assumes)"
    r"|\s*\([A-Za-z]{2}.*\)\W*$"
)
_RESUMES = re.compile(r"(?i)\W*(?:so|thus|therefore|hence)\b")
CLOSERS = r"(?:[\s$*}]|\\[\])]|</answer>)*"
_FILLER = (
    r"(?:[\s,.;:!?(—…*]|\\text\{"
    r"|\b(?:it['’]s|it|that|this|is|else|even|just|rather|no|well|should|be|the answer)\b)*"
)
_OFFERS = re.compile(
    rf"{CLOSERS}(?P<unit>(?:\\text\{{ ?)?\\?[A-Za-z/%°^\d]{{1,20}}(?![A-Za-z]){CLOSERS})??{_FILLER}"
    rf"(?:(?:{MAYBE}|wait|actually|correction|oops|sorry|i meant?|(?:an|the )other \w+)\b{_FILLER})+\}}?",
    re.I,
)
_OFFERS_LATER = re.compile(
    rf"\D{{0,60}}?\b{MAYBE}\b(?! (?:about|approx|roughly))[^\d=.\n\\$]{{0,30}}?(?=[-$]{{0,2}}\d)", re.I
)
_OFFERED = re.compile(
    r"(?i)(?:(?:,| |\\text\{)or|(?<=\d)\$? and)(?: maybe| perhaps| possibly)? ?\}?[ $]*"
    r"(?:\\[(\[] ?)?(?:\\boxed\{|\*\*|<answer>|#### )$"
)
_OPENERS = re.compile(r"(?:[ $]|\\[(\[]|\\boxed\{|\*\*)*$")
_CONTINUES = re.compile(
    rf"\*\*(?:[/^√π]|\\[a-z]| ?[-+×*] ?\d| (?:{'|'.join(SCALES)})\b| (?:to|of the \*\*)(?: \d|$)| \w+ and \d"
    r"|(?:,| and)? \d[\d.]*$)"
)


def options_beside(before: str, after: str) -> Iterator[tuple[str, str]]:
    """What follows or precedes the answer with an "or", and the text that may hold the answer's own unit."""
    if len(after) > 4 and (offer := _OFFERS.match(after)):
        option = SENTENCE_END.split(after[offer.end() :], maxsplit=1)[0].partition(" if ")[0].rstrip(". ")
        yield (
            option.removesuffix(")") if option.count(")") > option.count("(") else option,
            offer["unit"] or "",
        )
    if len(after) > 4 and (offer := _OFFERS_LATER.match(after)):
        yield SENTENCE_END.split(after[offer.end() :], maxsplit=1)[0].rstrip(". )"), after
    if offer := _OFFERED.search(before[-40:]):
        sentence = SENTENCE_END.split(before[: -len(offer[0])])[-1]
        yield re.split(r"(?i)\b(?:is|are|be|either|between|get)\b", sentence)[-1], after


def offers_another(sentence: str) -> bool:
    return _OFFERS.match(sentence[:300]) is not None


def are_offered_together(between: str) -> bool:
    if len(between) < 60 and re.search(rf"(?i)\b{MAYBE}\b", between):
        return True
    return re.fullmatch(r"[^\w=+×]*(?:(?!is\b)[A-Za-z]+[^\w=+×]+)?(?:and\W+)?", between) is not None


def is_denied(before: str, after: str) -> bool:
    r""" "Not \boxed{18}", or "\boxed{18} is wrong"."""
    lead = before[-60:]
    if is_doubted(lead):
        return True
    if re.search("(?i)not|n['’]t|never|than|instead|but|except", lead):
        words = _OPENERS.sub("", lead)
        if _DENIED.search(words) and not re.search(r"none other than$|\d but$", words):
            return True
    return len(after) > 8 and _REFUTED.match(" " + after.lstrip("}$*\\)] ")) is not None


def is_part_of_more(before: str, after: str) -> bool:
    """Whether bold covers only a piece of the answer, as in "**18** million" and "at least **18**"."""
    if _CONTINUES.match(after) or re.search(r"(?:\S[-+/^√]| -|\d (?:and|to) |\d, \d+, )\*\*$", before[-12:]):
        return True
    words_before, words_after = (
        re.findall(r"[a-z'’]+|[.,:]", text.lower()) for text in (before[-60:], after[:60])
    )
    offers = _OFFERS.match(after) and re.search(r"\d", after[:40])
    return is_altered([] if words_before[-1:] == ["or"] else words_before, [] if offers else words_after)


def is_supposed(before: str) -> bool:
    """ "If they cost $3, the answer would be", and "a common mistake is to say that the answer is"."""
    sentence = SENTENCE_END.split(before)[-1].lower()
    return (
        ("would be" in sentence and "if " in sentence)
        or "mistake is" in sentence
        or "check whether" in sentence
    )


def breaks_off(last_sentences: Sequence[str]) -> bool:
    """Whether the response was cut off in mid-sentence, so that its last number is only a step."""
    words = last_sentences[0].split() if len(last_sentences) == 1 else []
    return len(words) > 2 and (words[-1] in _NEVER_LAST or re.fullmatch(r"[a-z]+,", words[-1]) is not None)


def closing_order(sentences: Sequence[str]) -> list[int]:
    """From the last to the first, with checks and asides put off until nothing else is left."""
    is_checking, later = False, set()
    for index, sentence in enumerate(sentences):
        is_checking = (is_checking and not _RESUMES.match(sentence)) or bool(
            index and _CHECKING.match(sentence)
        )
        if is_checking or (index and _ASIDE.match(sentence)):
            later.add(index)
    return sorted(range(len(sentences)), key=lambda index: (index in later, -index))
