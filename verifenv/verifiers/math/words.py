"""Answers that are no formulas: a choice's letter, or a few words."""

import re

from verifenv.core import Result, abstain, rejected
from verifenv.verifiers.latex import MARKUP
from verifenv.verifiers.math.prose import Reading
from verifenv.verifiers.math.tokens import looks_like_word
from verifenv.verifiers.math.vocabulary import NAMES
from verifenv.verifiers.numerals import NUMBER_WORDS

_MARKUP = re.compile(rf"{MARKUP}|[{{}}$*`\"“”~]")
_IS_FORMULA = re.compile(r"[\d^=+]")
_CHOICE = re.compile(r"\(?([A-H])\)?|\(([a-e])\)")
# More than four words are a remark, not an answer.
_PHRASE = re.compile(r"[^\W\d_]+(?:(?:[ '’-]|, )[^\W\d_]+){0,3}")
_LEADING_LETTER = re.compile(
    r"(?:option |choice )?(?:\(([a-hA-H])\)|([A-H])[).:](?!\w)|([a-h])\)|([a-h])$)", re.I
)
# Not the article in "A cat", nor a letter inside a formula.
_LETTER = re.compile(
    r"(?<![\w\\^/°=+-])(?!A (?!(?:or|and|is|because)\b)[a-z]{2})([A-H])(?![\w'’(^_/]| ?[=+])"
)
_MORE_LETTERS = re.compile(
    r"(?:\b(?:or|and|maybe|perhaps|possibly)|[,/]) ?\(?(?:([A-H])\b(?! [a-z]{3})|([a-h])\))"
    r"|(?<!\w)\(([A-H])\)"
)
_ABOUT_THE_OTHERS = re.compile(r"(?:,? | \()(?:because|since|not|rather than)\b(?<!is not)")
_REFUSES = re.compile(
    r"(?i)\b(?:(?:can)?not|never|false that|incorrect|wrong|except|eliminate|doubt|whether)\b|n['’]t"
)
_REFUTES = re.compile(r" ?(?:this |that )?(?:is|does)", re.I)
_EXPLANATION = re.compile(
    r",? \b(?:because|since|as|which)\b|[;(]|(?<=\byes),|(?<=\bno),|(?<=true),|(?<=false),", re.I
)
_COPULA = re.compile(r"\b(?:is|are|be|was|it's|it’s)\b:?|:|\b(?=does not exist|(?:con|di)verges)")
_OPTIONS = re.compile(r"\b(?:or|maybe|perhaps|possibly|alternatively|could also)\b|/")
_ARTICLE = re.compile(r"^(?:(?:the|an?|so|thus|therefore|hence),? )+")
_YES_OR_NO = ("yes", "no", "true", "false")
_SAME_MEANING = {"does not exist": "dne", "nonexistent": "dne"}


def read_reference(text: str) -> Reading | None:
    """Return the reference as a choice or as words, or None if it is neither."""
    if _IS_FORMULA.search(text):
        return None
    plain = _plain(text)
    choice = _CHOICE.fullmatch(plain)
    if choice:
        return Reading(("choice", (choice[1] or choice[2]).upper()))
    if not _PHRASE.fullmatch(plain):
        return None
    words = [word for word in re.split("[ ,-]+", plain) if word not in ("and", "or")]
    if any(word in NAMES or word.lower() in NUMBER_WORDS for word in words[:1]) and len(words) < 3:
        return None
    as_text = "\\text" in text or not plain.isascii() or (plain.isupper() and len(words[0]) > 2)
    is_prose = any(looks_like_word(word.lower()) or (as_text and len(word) > 1) for word in words)
    return Reading(("word", _canonical(plain))) if is_prose and words else None


def read_choice(text: str, *, bare: bool) -> Reading | Result:
    """Return the one letter that a statement chooses. If it is `bare`, the letter must come first."""
    plain = _plain(text)
    assertion = _ABOUT_THE_OTHERS.split(plain)[0]
    leading = _LEADING_LETTER.match(assertion)
    if leading:
        others = _MORE_LETTERS.findall(assertion, leading.end())
        letters = [leading[leading.lastindex or 0], *("".join(groups) for groups in others)]
    elif bare:
        return rejected("no_answer")
    else:
        letters = _LETTER.findall(assertion)
        if letters and _is_in_a_formula(letters[0], assertion):
            return abstain("unreadable_answer")
    if letters and _REFUSES.search(assertion) and (not leading or _REFUTES.match(assertion, leading.end())):
        return abstain("ambiguous_answer")
    if len({letter.upper() for letter in letters}) > 1:
        return rejected("multiple_answers")
    return Reading(("choice", letters[0].upper())) if letters else rejected("no_answer")


def read_words(text: str, wanted: str, *, bare: bool) -> Reading | Result:
    """Return the words that a statement gives as its answer.

    The reference's words, `wanted`, only settle where those begin, if they hold an "is" or a comma.
    """
    plain = _canonical(_plain(text))
    if not re.search(r"\w", plain) or (bare and len(plain.split()) > len(wanted.split())):
        return rejected("no_answer")
    if plain != wanted:
        assertion = _EXPLANATION.split(plain)[0].strip()
        if (_OPTIONS.search(assertion) and not _OPTIONS.search(wanted)) or re.search(
            r"actually|\(or ", plain
        ):
            return rejected("multiple_answers")
        plain = _canonical(assertion if " is " in wanted else _COPULA.split(assertion)[-1])
        if wanted in _YES_OR_NO and plain not in _YES_OR_NO and len(assertion.split()) > 2:
            return rejected("no_answer")  # "Yes." may come before this explanation
        if _REFUSES.search(assertion.removesuffix(plain)) and plain != "dne":
            return abstain("ambiguous_answer")
    if len(plain.split()) > len(wanted.split()) + 2 or (wanted in plain.split() and plain != wanted):
        return abstain("ambiguous_answer")
    return Reading(("word", plain))


def _is_in_a_formula(letter: str, text: str) -> bool:
    just_before = text.partition(letter)[0][-3:]
    second_character = text[1:2]
    return re.search(r"[-+^/\\=]|\d[A-H]", just_before + second_character) is not None


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", text).split()).strip(" .!").replace("( ", "(").replace(" )", ")")


def _canonical(plain: str) -> str:
    words = _ARTICLE.sub("", " ".join(plain.casefold().replace("-", " ").split()))
    return _SAME_MEANING.get(words, words)
