"""Split an answer into sentences, with its markup gone and each citation written as "[1]"."""

import re
import unicodedata

RUN_OF_CITATIONS = r"\[\d+\](?:(?:,| and|, and)? ?\[\d+\])*"

_TYPOGRAPHY = str.maketrans({"’": "'", "“": '"', "”": '"', "【": "[", "】": "]", "\u200b": None})
_LABEL = r"(?:sources?|ref(?:erence)?s?\.?|doc(?:ument)?s?):? ?(?:#|numbers? |no\. ?)?"
_MORE = r"(?:, ?|,? and |; ?| & | ?[-–] ?)"
_OTHER_CITATIONS = re.compile(
    rf"\[\^? ?(?:{_LABEL})?(?P<bracketed>\d\d?(?:{_MORE}(?:source )?\d\d?){{0,9}}) ?\]"
    rf"|\b{_LABEL}(?P<labelled>\(?\d\b\)?(?:{_MORE}#?\(?\d\b\)?){{0,9}})(?![.,]\d)",
    re.I | re.A,
)
_SIGN_OF_OTHER_CITATIONS = re.compile(r"\[(?!\d\])|[:#.s ]\(?\d\b")
_CITATIONS_AFTER_FULL_STOP = re.compile(r"\.(\"?) ?((?:\[\d+\] ?)+)\.?(?= *(?:$|\n)| ?[A-Z])")
_MARKUP = re.compile(r"^[ \t]*(?:\d[.)]|[-*•>]|#+) |^\|[-:| ]+$|\*+|`|\b_+|_+\b", re.M)
_SIGN_OF_MARKUP = re.compile(r"[\n*`_#>•]|^(?:\d[.)]|-) ")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!i\.e\.)\s+(?![a-z])|\s*\n\s*")
_CITATION = re.compile(r"\[(\d{1,6})\]")


def sentences_of(answer: str) -> list[str]:
    """Return the answer's sentences. A line of a list is one too.

    >>> sentences_of("It is **20 GB**. [1, 3]\\n- So says source 2.")
    ['It is 20 GB [1][3].', 'So says source [2].']
    """
    text = answer.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    if _SIGN_OF_MARKUP.search(text):
        text = _MARKUP.sub("", text)
    if _SIGN_OF_OTHER_CITATIONS.search(text):
        text = _OTHER_CITATIONS.sub(_plain_citations, text)
    if ". [" in text or ".[" in text or '." [' in text:
        text = _CITATIONS_AFTER_FULL_STOP.sub(lambda match: f"{match[1]} {match[2].strip()}. ", text)
    return list(filter(None, _SENTENCE_END.split(text)))


def citations_in(text: str) -> frozenset[int]:
    """Return the numbers that a sentence cites."""
    return frozenset(map(int, _CITATION.findall(text)))


def _plain_citations(match: re.Match[str]) -> str:
    listed = match["bracketed"] or match["labelled"]
    numbers = [int(number) for number in re.findall(r"\d+", listed)]
    if len(numbers) == 2 and re.search("[-–]", listed):
        numbers = list(range(numbers[0], numbers[1] + 1))
    citations = "".join(f"[{number}]" for number in numbers)
    closing = ")" * (listed.count(")") - listed.count("("))
    return citations if match["bracketed"] else f"source {citations}{closing}"
