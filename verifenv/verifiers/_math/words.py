"""Answers that are no formulas: a choice's letter, or a few words."""

import re

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers._math.prose import Reading
from verifenv.verifiers._math.tokens import looks_like_word
from verifenv.verifiers._math.vocabulary import NAMES
from verifenv.verifiers._numerals import NUMBER_WORDS

_MARKUP = re.compile(
    r"\\(?:text[a-z]*|math[a-z]{2}|mbox|boxed|rm|bf|left|right|q?quad)\b|\\[ ,;!()\[\]]|[{}$*`\"“”~]"
)
_IS_FORMULA = re.compile(r"[\d^=+]")
_CHOICE = re.compile(r"\(?([A-H])\)?|\(([a-e])\)")
_PHRASE = re.compile(r"[^\W\d_]+(?:(?:[ '’-]|, )[^\W\d_]+){0,11}")
_LEADING_LETTER = re.compile(
    r"(?:option |choice )?(?:\(([a-hA-H])\)|([A-H])[).:](?!\w)|([a-h])\)|([a-h])$)", re.I
)
# Not the article in "A cat", nor a letter inside a formula.
_LETTER = re.compile(
    r"(?<![\w\\^/°=+-])(?!A (?!(?:or|and|is|because)\b)[a-z]{2})([A-H])(?![\w'’(^_/]| ?[=+])"
)
_MORE_LETTERS = re.compile(
    r"(?:\b(?:or|and|maybe|perhaps|possibly)|[,/]) ?\(?([A-H])\b(?! [a-z]{3})|\(([A-H])\)"
)
_EXPLANATION = re.compile(
    r",? \b(?:because|since|as|which)\b|[;(]|(?<=\byes),|(?<=\bno),|(?<=true),|(?<=false),", re.I
)
_COPULA = re.compile(r"\b(?:is|are|be|was|it's|it’s)\b:?|:")
_OPTIONS = re.compile(r"\b(?:or|maybe|perhaps|possibly)\b|/")
_ARTICLE = re.compile(r"^(?:(?:the|an?|so|thus|therefore|hence),? )+")
_SAME_MEANING = {"does not exist": "dne", "nonexistent": "dne"}


def read_reference(text: str) -> Reading | None:
    """None unless it is a choice or words."""
    if _IS_FORMULA.search(text):
        return None
    plain = _plain(text)
    if choice := _CHOICE.fullmatch(plain):
        return Reading(("choice", (choice[1] or choice[2]).upper()))
    if not _PHRASE.fullmatch(plain):
        return None
    words = [word for word in re.split("[ ,-]+", plain) if word not in ("and", "or")]
    if any(word in NAMES or word.lower() in NUMBER_WORDS for word in words[:1]) and len(words) < 3:
        return None
    as_text = "\\text" in text or not plain.isascii() or (plain.isupper() and len(words[0]) > 2)
    is_prose = any(looks_like_word(word.lower()) or (as_text and len(word) > 1) for word in words)
    return Reading(("word", _canonical(plain))) if is_prose and words else None


def read_choice(text: str) -> Reading | Result:
    plain = _plain(text)
    if leading := _LEADING_LETTER.match(plain):
        claim = _EXPLANATION.split(plain[leading.end() :].replace("(", " ( ").replace(" ( ", "["))[0]
        others = _MORE_LETTERS.findall(claim.replace("[", "("))
        letters = [leading[leading.lastindex or 0].upper(), *(a or b for a, b in others)]
    else:
        claim = re.split(r",? (?:because|since|not|rather than)\b(?<!is not)", plain)[0]
        letters = _LETTER.findall(claim)
        if letters and re.search(r"(?i)\b(?:not|isn't|incorrect|wrong|except)\b", claim):
            return abstain("ambiguous_answer")
        if letters and re.search(r"[-+^/\\=]|\d[A-H]", claim.partition(letters[0])[0][-3:] + claim[1:2]):
            return abstain("unreadable_answer")
    if len(set(letters)) > 1:
        return rejected("multiple_answers")
    return Reading(("choice", letters[0])) if letters else rejected("no_answer")


def read_words(text: str, wanted: str) -> Reading | Result:
    """`wanted` only settles where the answer's own words begin, when it has an "is" or a comma itself."""
    plain = _canonical(_plain(text))
    if not re.search(r"\w", plain):
        return rejected("no_answer")
    if plain != wanted:
        if _OPTIONS.search(plain) and not _OPTIONS.search(wanted):
            return rejected("multiple_answers")
        claim = _EXPLANATION.split(plain)[0].strip()
        plain = _canonical(claim if _COPULA.search(wanted) else _COPULA.split(claim)[-1])
        if re.search(r"\b(?:not|never|false|wrong)\b|n['’]t", claim.removesuffix(plain)):
            return abstain("ambiguous_answer")
    if len(plain.split()) > len(wanted.split()) + 2 or (wanted in plain.split() and plain != wanted):
        return abstain("ambiguous_answer")
    return Reading(("word", plain))


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", text).split()).strip(" .!").replace("( ", "(").replace(" )", ")")


def _canonical(plain: str) -> str:
    words = _ARTICLE.sub("", " ".join(plain.casefold().replace("-", " ").split()))
    return _SAME_MEANING.get(words, words)
