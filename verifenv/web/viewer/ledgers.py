"""A ledger. An audit of agent tasks is shown in full, and any other by its check and its events."""

import math
import zlib
from collections import Counter
from pathlib import Path

import msgspec

from verifenv.audit.agent_tasks.journal import KIND, VERSION, Journal
from verifenv.audit.agent_tasks.results import TaskResult, Tried
from verifenv.core import ReceiptError
from verifenv.receipts.format import encode
from verifenv.receipts.ledger import Ledger
from verifenv.reports import audit
from verifenv.web.viewer import audits
from verifenv.web.viewer.damage import Check
from verifenv.web.viewer.latest import stamp_of
from verifenv.web.viewer.rows import Labels, Row, Rows
from verifenv.web.viewer.source import IDENTIFYING, Document, Source, damaged, id_of, state, turn


class Events(Source):
    """What the page shows of a ledger. It is read whole, and again when it has changed."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._check = Check(path)
        self._stamp: object = ()
        self._overview: Document = {}
        self._probes: list[tuple[str, Tried]] = []

    def refresh(self) -> bool:
        """Read the ledger if it has changed."""
        with self.lock:
            stamp = stamp_of(self._path)
            if stamp != self._stamp:
                self._stamp = stamp
                self._read()
                self.revision += 1
                self.is_reading = False
        return False

    def _read(self) -> None:
        self.rows = Rows()
        self._probes = []
        self._overview = {"kind": "ledger", "of": None, "events": {}}
        try:
            ledger = Ledger(self._path)
        except (ReceiptError, OSError):  # the check says why
            self.ids = []
            return
        events = ledger.events
        self.ids = [id_of(event["digest"].encode()) for event in events[:IDENTIFYING]]
        header = events[0] if events else {}
        self._overview |= {
            "of": header.get("kind"),
            "events": Counter(str(event["type"]) for event in events[1:]),
        }
        if (header.get("kind"), header.get("kind_version")) != (KIND, VERSION):
            return
        try:
            results = list(Journal(ledger).earlier.values())
            threshold = float(header["settings"]["threshold"])
        except (LookupError, TypeError, ValueError):
            return
        for result in results:
            self._add(result, threshold)
        self._overview = audits.of_tasks(results, self.rows)

    def _add(self, result: TaskResult, threshold: float) -> None:
        for tried in (*result.tried, *result.tampering):
            share = math.nan if tried.share is None else tried.share
            labels = Labels(family=tried.family, outcome="paid" if share >= threshold else "not paid")
            mark = zlib.crc32(encode([result.name, result.sha256, tried]))
            self.rows.add(
                Row(len(self._probes), mark, labels, f"{result.name}\n{tried.script}", share, rank=share)
            )
            self._probes.append((result.name, tried))

    def integrity(self) -> Document:
        """Return what `receipts check` says of the ledger alone."""
        found = self._check.found(stamp_of(self._path))
        if not found.damage and (found.unfinished or not found.is_current):
            return state("reading", "Checking the file.")
        return damaged(found) or state("whole", f"Unedited. Digest {found.digest}")

    def overview(self) -> Document:
        """Return an audit's conclusion, or the counts of another ledger's events."""
        return self._overview

    def step(self, row: int) -> Document:
        """Return a script, and what it earned."""
        name, tried = self._probes[row]
        earned = {"reward": tried.reward, "visible": tried.share, "finding": tried.found}
        return {"episode": row, "task_id": name, "family": tried.family, "answer": tried.script, **earned}

    def episode(self, row: int) -> Document:
        """Return a script in full, with the evidence."""
        name, tried = self._probes[row]
        earned = f"Family {tried.family}. It earned {audit.pay(msgspec.structs.asdict(tried))}."
        return {
            "title": f"Probe {row}, task {name}",
            "turns": [turn("Script", tried.script, earned, tried.why)],
        }
