"""A user's file as text: its encoding, and its content a piece at a time."""

import codecs
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from verifenv.core import InputError

BLOCK = 2**18  # bytes
MAX_LINE = 2**26  # characters

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Runs of high bytes mean another script, or a mixed file.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|[\xc2\xc3][\x80-\xbf]|[\x00\x81\x8d\x8f\x90\x9d]")
_OPENING_FENCE = re.compile(r"\s*```\w*(?=[\r\n])")
_EDGE = 4_096  # characters at each end, in which a fence is looked for


class TextFile:
    """It can be read any number of times, and is never held whole."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self.name = path, name
        self._encoding = _encoding(self._bytes, name)
        head, tail, length = "", "", 0
        for block in codecs.iterdecode(self._bytes(), self._encoding):
            head, tail, length = (
                head + block[: _EDGE - len(head)],
                (tail + block)[-_EDGE:],
                length + len(block),
            )
        self._start, self._end, self._lead = 0, length, ""
        if (opening := _OPENING_FENCE.match(head)) and tail.rstrip().endswith("```"):
            self._start, self._end = opening.end(), length - len(tail) + len(tail.rstrip()) - 3
            self._lead = "\n" * opening[0].count("\n")
        self.head = head[self._start :]

    def blocks(self) -> Iterator[str]:
        """Without the fence of text that was copied from a chat. Line numbers are kept."""
        position = 0
        for block in codecs.iterdecode(self._bytes(), self._encoding):
            kept = block[max(0, self._start - position) : max(0, self._end - position)]
            yield kept if position else self._lead + kept
            position += len(block)

    def lines(self) -> Iterator[str]:
        rest = ""
        for block in self.blocks():
            if "\n" in block or "\r" in block:
                *whole, rest = io.StringIO(rest + block, newline="")
                yield from whole
            elif len(rest := rest + block) > MAX_LINE:
                raise InputError(f"{self.name} has a line of over {MAX_LINE:,} characters.")
        yield from io.StringIO(rest, newline="")

    def _bytes(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            yield from iter(partial(file.read, BLOCK), b"")


def decode(data: bytes, name: str) -> str:
    return data.decode(_encoding(lambda: [data], name))


def without_fence(text: str) -> str:
    """Text copied from a chat comes between lines of backticks. Line numbers are kept."""
    opening = _OPENING_FENCE.match(text)
    if not (opening and text.rstrip().endswith("```")):
        return text
    return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip()[:-3]


def _encoding(read: Callable[[], Iterable[bytes]], name: str) -> str:
    first = next(iter(read()), b"")
    encoding = next((encoding for mark, encoding in _BYTE_ORDER_MARKS if first.startswith(mark)), "utf-8")
    if encoding == "utf-8" and first[:2].count(0) == 1:  # UTF-16 with no mark
        encoding = "utf-16-le" if first[0] else "utf-16-be"
    line = 1
    try:
        for text in codecs.iterdecode(read(), encoding):
            line += text.count("\n")
        return encoding
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
    problem = f"{name}, line {line}: the text is not {encoding.upper().removesuffix('-SIG')}."
    if encoding == "utf-8" and _is_western(read()):  # as Excel's plain "CSV" is
        warnings.warn(f"{problem} It was read as Windows-1252; save it as UTF-8 to be sure.", stacklevel=2)
        return "cp1252"
    raise InputError(f"{problem} Save the file as UTF-8.")


def _is_western(blocks: Iterable[bytes]) -> bool:
    seam = b""
    for block in blocks:
        if _NOT_WESTERN.search(seam + block):
            return False
        seam = block[-2:]
    return True
