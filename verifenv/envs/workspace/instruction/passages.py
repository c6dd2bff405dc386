"""Split an instruction into sentences of prose, and blocks that are shown as they are."""

import re
import textwrap
from collections.abc import Callable, Iterator
from typing import NamedTuple

_LONGEST_SENTENCE = 600  # longer ones are cut up, which bounds what any pattern can cost
_MOST_PASSAGES = 1_000
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)\s*+([\w+#-]*+)[^`]*+")
_BULLET = re.compile(r"\s*+(?:[-*+•]|\d{1,3}[.)])\s++")
_SENTENCE_END = re.compile(r"`[^`]*+`|\"[^\"]*+\"|\b(?i:e\.g|i\.e|etc|vs)\.|(?P<end>(?<!\.)[.!?]\s++)")
_FILE_NAME = re.compile(r"/[\w./-]++")
_LABEL = re.compile(r"\W*+(?:[A-Z]\w*+ )?(?:[Ff]ile(?:name)?|[Pp]ath|[Ll]ocation|Output)\**+:[ *`]++[\w.]*+/")
_PROSE = re.compile(r"\**+[A-Za-z][a-z']*+,?(?: \S++){3}|\*\*|#{1,6} |[A-Z][^:]*+:$|[A-Z][a-z]++ .*\.$")
_SHOWS = re.compile(r"(?i)example|e\.g|format|like|follow|template|structure|lines?\b|contain|print|output")


class Passage(NamedTuple):
    """A sentence or a block.

    Attributes:
        text: A sentence without its bullet, or a block without its fence.
        lead: The sentence that introduces a block or an item of a list.
        language: A block's tag, which may be empty. None for a sentence.
    """

    text: str
    lead: str = ""
    language: str | None = None


def passages_of(instruction: str) -> list[Passage]:
    r"""Return the sentences and blocks of an instruction, in order.

    >>> passages_of("Count them. For example:\n\n    total=3")[-1]
    Passage(text='total=3', lead='For example:', language='')
    """
    passages: list[Passage] = []
    last_sentence = list_lead = ""
    for text, language in _paragraphs(instruction.replace("\0", "").splitlines()):
        is_name = _FILE_NAME.fullmatch(text.strip()) and "example" not in last_sentence.lower()
        if language is not None and not is_name:
            passages.append(Passage(text, last_sentence, language))
            continue
        bullet = _BULLET.match(text)
        is_item = bool(bullet) or text.lstrip().startswith(("/", "`", "|")) or bool(_LABEL.match(text))
        lead = list_lead if is_item else ""
        for last_sentence in _sentences(text[bullet.end() if bullet else 0 :]):
            passages.append(Passage(last_sentence, lead))
            lead = ""
        if last_sentence.endswith(":") or text.startswith("#"):
            list_lead = last_sentence
        elif not is_item:
            list_lead = ""
    half = _MOST_PASSAGES // 2  # what is asked for stands at the start or at the end
    return passages[:half] + passages[half:][-half:]


def _paragraphs(lines: list[str]) -> Iterator[tuple[str, str | None]]:
    """Yield each paragraph or item on one line with None, and each block with its language."""
    start, before = 0, ""
    while start < len(lines):
        line = lines[start]
        fence = _FENCE.fullmatch(line)
        if not line.strip():
            end = start + 1
        elif fence:
            end = _first(lines, start + 1, lambda other, mark=fence[1]: _closes(other, mark)) + 1
            yield textwrap.dedent("\n".join(lines[start + 1 : end - 1])).strip("\n"), fence[2].lower()
            before = ""
        elif _opens_bare_block(line, before):
            end = _first(lines, start + 1, lambda other, first=line: _ends_bare_block(other, first))
            block = textwrap.dedent("\n".join(lines[start:end])).strip("\n")
            yield re.sub(r"(?m)^>(?!>) ?|^`([^`\n]++)`$", r"\1", block), ""
            before = ""
        else:
            end = start + 1
            while end < len(lines) and _continues(lines[end - 1], lines[end]):
                end += 1
            before = " ".join(part.strip() for part in lines[start:end]).replace("**", "")
            yield before, None
        start = end


def _first(lines: list[str], start: int, is_wanted: Callable[..., bool]) -> int:
    return next((number for number in range(start, len(lines)) if is_wanted(lines[number])), len(lines))


def _closes(line: str, mark: str) -> bool:
    return line.strip().startswith(mark) and not line.strip().strip(mark[0])


def _is_indented(line: str) -> bool:
    return line.startswith(("  ", "\t", ">"))


def _opens_bare_block(line: str, before: str) -> bool:
    if line.lstrip().startswith(("{", "[", "<", "$ ", ">>> ")):
        return not line.startswith("<!--")
    is_introduced = before.endswith(":") or before.startswith("#")
    if (
        not is_introduced
        or _BULLET.match(line)
        or _LABEL.match(line)
        or line.lstrip().startswith(("/", "`/", "|"))
    ):
        return False
    return _is_indented(line) or (bool(_SHOWS.search(before)) and not _PROSE.match(line[:200]))


def _ends_bare_block(line: str, first: str) -> bool:
    if _FENCE.fullmatch(line):
        return True
    if _is_indented(first):
        return bool(line.strip()) and not _is_indented(line)
    return not line.strip() or bool(re.match(r"[A-Z][a-z]++(?: \S++){3,}+(?<=[.:])$", line))


def _continues(above: str, line: str) -> bool:
    """Return whether a line is the rest of a sentence that was wrapped."""
    is_wrapped = len(above) > 50 and not above.startswith(("#", "|")) and not above.rstrip(" *").endswith(":")
    return is_wrapped and bool(line.strip()) and not (_BULLET.match(line) or _FENCE.fullmatch(line))


def _sentences(paragraph: str) -> Iterator[str]:
    ends = [mark.end() for mark in _SENTENCE_END.finditer(paragraph) if mark["end"]]
    for start, end in zip([0, *ends], [*ends, len(paragraph)], strict=True):
        for cut in range(start, end, _LONGEST_SENTENCE):
            yield paragraph[cut : min(end, cut + _LONGEST_SENTENCE)].strip()
