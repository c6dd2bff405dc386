"""The receipts of what is no episode, such as a study's plan and ratings: events, chained as steps are."""

import codecs
import json
import os
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from typing import Any, Self

from verifenv.core import InputError, ReceiptError
from verifenv.receipts.format import MAX_LINE, SEAL_LENGTH, encode, seal
from verifenv.receipts.writer import lock

FORMAT = "verifenv.ledger"
VERSION = 1
LEDGER, RESULTS, MANIFEST = "ledger.jsonl", "results.json", "SHA256SUMS"

Event = dict[str, Any]


def is_ledger(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return f'"{FORMAT}"'.encode() in file.read(60)
    except OSError:  # whoever reads it next says so
        return False


class Ledger:
    """The first event is the header. A line that a kill tore off is no event."""

    def __init__(self, path: Path) -> None:
        self.path, self._digest, self._size = path, b"", 0
        self._file: FileIO | None = None
        self.events: list[Event] = list(self._read()) if path.exists() else []

    @classmethod
    def held(cls, path: Path) -> Self:
        """For adding to, by this process alone. Use it in a `with`."""
        file = FileIO(path, "a")
        try:
            if not lock(file):
                raise InputError(f"Another command is working in {path.parent}. Wait for it to end.")
            ledger = cls(path)
        except BaseException:
            file.close()
            raise
        ledger._file = file
        return ledger

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

    @property
    def digest(self) -> str:
        return self._digest.decode()

    @property
    def is_torn(self) -> bool:
        return self.path.stat().st_size > self._size

    def of_type(self, kind: str) -> list[Event]:
        return [event for event in self.events if event["type"] == kind]

    def digest_before(self, kind: str) -> str:
        """Of all that came before the first event of this type."""
        return str(self.events[self.events.index(self.of_type(kind)[0]) - 1]["digest"])

    def begin(self, kind: str, **fields: Any) -> None:
        self.add("header", format=FORMAT, version=VERSION, kind=kind, **fields)

    def add(self, type: str, /, **fields: Any) -> None:
        assert self._file is not None
        body = b"{" + b",".join(encode({key: value})[1:-1] for key, value in {"type": type, **fields}.items())
        digest, closing = seal(body, self._digest)
        self._file.truncate(self._size)
        line = memoryview(body + closing)
        while line:
            line = line[self._file.write(line) :]
        os.fsync(self._file.fileno())
        self._digest, self._size = digest, self._size + len(body + closing)
        self.events.append(json.loads(body + closing))

    def _read(self) -> Iterator[Event]:
        with self.path.open("rb") as file:
            for number, raw in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
                if len(raw) > MAX_LINE:
                    raise ReceiptError(self.path, number, f"the line is over {MAX_LINE // 2**20} MiB.")
                if not raw.endswith(b"\n"):
                    return
                line = raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n"  # as git may leave it
                event = self._parsed(number, line)
                digest, closing = seal(line[:-SEAL_LENGTH], self._digest)
                if not line.endswith(closing):
                    problem = "this line was edited or moved, or one before it was dropped"
                    raise ReceiptError(self.path, number, f"the digest does not match: {problem}.")
                self._digest, self._size = digest, self._size + len(raw)
                yield event

    def _parsed(self, number: int, line: bytes) -> Event:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            event = None
        if (
            not isinstance(event, dict)
            or "type" not in event
            or (number == 1) != (event.get("format") == FORMAT)
        ):
            raise ReceiptError(self.path, number, "this is not a line of a verifenv ledger.")
        if number == 1 and event.get("version") != VERSION:
            problem = f"unknown format version {event.get('version')!r}; this verifenv reads {VERSION}."
            raise ReceiptError(self.path, 1, f"{problem} If the file is newer, upgrade verifenv.")
        return event
