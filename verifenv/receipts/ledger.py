"""A ledger: the receipts of events that are no episodes, such as a study's plan and ratings."""

import json
import os
from pathlib import Path
from typing import Any, Self

from verifenv.core import ReceiptError
from verifenv.receipts.drafts import at_path
from verifenv.receipts.format import encode
from verifenv.receipts.log import LogReader, LogWriter

FORMAT = "verifenv.ledger"
VERSION = 1
LEDGER, RESULTS, MANIFEST = "ledger.jsonl", "results.json", "SHA256SUMS"

Event = dict[str, Any]


def is_ledger(path: Path) -> bool:
    """Return whether a file begins as a ledger does."""
    try:
        with path.open("rb") as file:
            return f'"{FORMAT}"'.encode() in file.read(60)
    except OSError:  # whoever reads it next says so
        return False


class Ledger:
    """The events of a ledger file, of which the first is the header. A line that a kill tore is none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reader = LogReader(path, FORMAT, VERSION, needs_line_end=True)
        self._writer: LogWriter | None = None
        self.events: list[Event] = []
        if path.exists():
            self.events = [self._parse(number, line) for number, line in self._reader]

    @classmethod
    def held(cls, path: Path) -> Self:
        """Open a ledger that this process alone may add to. Use it in a `with`."""
        writer = LogWriter.reopen(path, f"Another command is working in {path.parent}. Wait for it to end.")
        try:
            ledger = cls(path)
        except BaseException:
            writer.file.close()
            raise
        writer.size, writer.digest = ledger._reader.size, ledger._reader.digest
        ledger._writer = writer
        return ledger

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer is not None:
            self._writer.file.close()

    @property
    def digest(self) -> str:
        """The digest of the last event."""
        return (self._writer or self._reader).digest.decode()

    @property
    def is_torn(self) -> bool:
        """Whether anything follows the last whole event."""
        return self.path.stat().st_size > (self._writer or self._reader).size

    def of_type(self, kind: str) -> list[Event]:
        """Return the events of this type, in order."""
        return [event for event in self.events if event["type"] == kind]

    def digest_before(self, kind: str) -> str:
        """Return the digest of all that came before the first event of this type."""
        position = self.events.index(self.of_type(kind)[0])
        return str(self.events[position - 1]["digest"])

    def begin(self, kind: str, **fields: Any) -> None:
        """Write the header, which says what kind of work the ledger records."""
        self.add("header", format=FORMAT, version=VERSION, kind=kind, **fields)

    def add(self, type: str, /, **fields: Any) -> None:
        """Append an event, and return when it is on the disk."""
        assert self._writer is not None, "only a held ledger can be added to"
        # Each field is encoded alone, since the encoder would sort them.
        pairs = [encode({key: value})[1:-1] for key, value in {"type": type, **fields}.items()]
        self._before_last = self._writer.size, self._writer.digest
        line = self._writer.append(b"{" + b",".join(pairs) + b"}")
        self.events.append(json.loads(line))
        try:
            os.fsync(self._writer.file.fileno())
        except OSError as error:  # a network disk may say only now that it is full
            self.take_back()
            raise at_path(error, self.path) from error

    def take_back(self) -> None:
        """Remove the event that this process has just added, since what it records did not come about."""
        assert self._writer is not None, "only a held ledger can be added to"
        self._writer.size, self._writer.digest = self._before_last
        self._writer.cut_back()
        self.events.pop()

    def _parse(self, number: int, line: bytes) -> Event:
        try:
            event: Event = json.loads(line)
        except (ValueError, RecursionError):
            event = {}
        if "type" not in event or (number == 1) != (event.get("format") == FORMAT):
            raise ReceiptError(self.path, number, "this is not a line of a verifenv ledger.")
        return event
