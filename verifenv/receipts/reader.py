"""Stream a receipts file, checking its chain on the way."""

import codecs
import json
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from verifenv.core import InputError, ReceiptError
from verifenv.receipts.format import (
    FORMAT,
    MAX_LINE,
    SEAL_LENGTH,
    VERSION,
    End,
    Header,
    Line,
    Step,
    decode,
    seal,
)
from verifenv.receipts.writer import StrPath


def read(path: StrPath, *, check: bool = True) -> Iterator[dict[str, Any]]:
    """Yield each step as a dict, so that `pandas.DataFrame(read(path))` is the whole run.

    A file whose run was killed reads up to its last whole step. A line that was altered raises
    `ReceiptError`; with `check=False` it is read as it stands, or skipped with a warning if it cannot be.
    """
    lines = Lines(path, chained=check)
    return (as_dict(line) for _, line in lines if isinstance(line, Step))


def as_dict(step: Step) -> dict[str, Any]:
    row = msgspec.structs.asdict(step)
    category = step.category and step.category.value
    plain = {"verdict": step.verdict.value, "hidden_verdict": step.hidden_verdict.value, "category": category}
    return row | plain | {"task": msgspec.structs.asdict(step.task)}


class Lines:
    """The numbered lines of a file. After a pass, `digest`, `end` and `count` describe it.

    `strict` refuses what a reader can live with: a torn last line, a byte-order mark, CRLF line ends.
    It is for checking, so it also leaves each step's task, observation and action undecoded.
    """

    def __init__(self, path: StrPath, *, strict: bool = False, chained: bool = True) -> None:
        self.path, self._strict, self._chained = Path(path).expanduser(), strict, chained
        if not self.path.is_file():
            problem = "is a folder. Name one receipts file in it" if self.path.is_dir() else "is not a file"
            raise InputError(f"{path} {problem}.")
        self.digest, self.count = "", 0
        self.end: End | None = None

    def header(self) -> Header:
        for _, line in Lines(self.path):
            if isinstance(line, Header):
                return line
        raise ReceiptError(self.path, 1, "the header is missing.")

    def __iter__(self) -> Iterator[tuple[int, Line]]:
        self.end = None
        with self.path.open("rb", buffering=2**20) as file:
            yield from self._scan(file)

    def _scan(self, file: BinaryIO) -> Iterator[tuple[int, Line]]:
        previous, number = b"", 0
        for number, raw in enumerate(iter(partial(file.readline, MAX_LINE + 1), b""), 1):
            if number == 1:
                self._check_version(raw)
            digest, closing = seal(raw[:-SEAL_LENGTH], previous)
            if not raw.endswith(closing):
                whole, raw = raw.endswith(b"\n"), self._untangle(number, raw)
                digest, closing = seal(raw[:-SEAL_LENGTH], previous)
                if not raw.strip() or not (whole or raw.endswith(closing)):
                    continue
                if self._chained and not raw.endswith(closing):
                    raise self._broken(number)
            try:
                line = decode(raw, self._strict)
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                problem = ReceiptError(self.path, number, f"the line does not follow the format ({error}).")
                if self._chained:
                    raise problem from None
                warnings.warn(f"Skipped {problem}", stacklevel=2)
                continue
            if self._chained and (self.end is not None or (type(line) is Header) != (number == 1)):
                place = (
                    "follows the end line" if self.end else "is out of place: a file has one header, first"
                )
                raise ReceiptError(self.path, number, f"the line {place}.")
            if type(line) is End:
                self.end = line
            previous = digest
            yield number, line
        if not number:
            raise ReceiptError(self.path, 1, "the file is empty.")
        self.digest, self.count = previous.decode(), number

    def _untangle(self, number: int, raw: bytes) -> bytes:
        """Undo what copying a file does to it or, when strict, name it."""
        if len(raw) > MAX_LINE:
            raise ReceiptError(self.path, number, f"the line is over {MAX_LINE // 2**20} MiB.")
        if not self._strict:
            return raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n"
        if raw.endswith(b"\r\n") or raw.startswith(codecs.BOM_UTF8):
            problem = "an editor or git added CRLF line ends or a byte-order mark. Use the original bytes."
            raise ReceiptError(self.path, number, problem)
        if not raw.endswith(b"\n") and self.end is None:
            raise ReceiptError(self.path, number, "the line is cut off. The steps before it still read.")
        raise self._broken(number)

    def _broken(self, number: int) -> ReceiptError:
        if self.end is not None:
            return ReceiptError(self.path, number, "the line follows the end line.")
        problem = "the digest does not match: this line was edited or moved, or one before it was dropped."
        return ReceiptError(self.path, number, problem)

    def _check_version(self, raw: bytes) -> None:
        try:
            first = json.loads(raw)
        except (ValueError, RecursionError):
            first = None
        if not isinstance(first, dict) or first.get("format") != FORMAT:
            raise ReceiptError(self.path, 1, "this is not the header of a verifenv receipts file.")
        if first.get("version") != VERSION:
            problem = f"unknown format version {first.get('version')!r}; this verifenv reads {VERSION}."
            raise ReceiptError(self.path, 1, f"{problem} If the file is newer, upgrade verifenv.")
