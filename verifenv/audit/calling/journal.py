"""Every call's outcome, kept beside the receipts until the audit ends, so that a killed one can go on.

An audit is decided by its seed and by what its calls return. Resuming is running it again on these.
"""

import hashlib
import itertools
import json
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from verifenv.audit.calling.records import Outcome, Sample
from verifenv.core import InputError, Result
from verifenv.receipts.format import encode
from verifenv.receipts.log import LogReader, LogWriter
from verifenv.receipts.writer import create_numbered, numbered

FORMAT = "verifenv.audit-calls"
VERSION = 2  # it adds `parts` to a line
_SUFFIX = ".calls"


def fingerprint(sample: Sample) -> bytes:
    task = sample.task
    return hashlib.sha256(encode([task.id, task.prompt, task.reference, task.metadata, sample.row])).digest()


class Journal:
    def __init__(self, receipts: Path, subject: dict[str, Any], samples: Sequence[Sample]) -> None:
        tasks = hashlib.sha256(b"".join(map(fingerprint, samples))).hexdigest()
        self._headers = {
            version: encode({"format": FORMAT, "version": version, "tasks": tasks, **subject})
            for version in range(1, VERSION + 1)
        }
        self._path = receipts.with_suffix(_SUFFIX)
        self._log: LogWriter | None = None
        self._kept: defaultdict[str, deque[Outcome]] = defaultdict(deque)

    def resume(self) -> bool:
        """Take up the latest journal of this audit. False if no audit under this name was cut short."""
        neighbours = set(self._path.parent.glob(f"*{_SUFFIX}"))
        names = (path for path, _ in zip(numbered(self._path), range(1_000), strict=False))
        found = [path for path in names if path in neighbours]
        for path in reversed(found):
            with path.open("rb") as file:
                first_line = file.readline()
            versions = [version for version, header in self._headers.items() if first_line == header + b"\n"]
            if versions:
                self._take_up(path, versions[0])
                return True
        if found:
            raise InputError(
                f"Cannot resume {found[-1]}: it has other tasks, rewards or options, or their code was "
                "edited. Give the same ones, or leave out resume."
            )
        return False

    def recall(self, key: str) -> Outcome | None:
        kept = self._kept.get(key)
        return kept.popleft() if kept else None

    def keep(self, key: str, outcome: Outcome) -> None:
        if self._log is None:
            self._log = LogWriter(*create_numbered(self._path), chained=False)
            self._log.append(self._headers[VERSION])
        result = outcome.result
        found = result and [
            result.verdict,
            result.score,
            result.reason,
            result.detail,
            result.category,
            result.parts,
        ]
        self._log.append(encode({"call": key, **outcome._asdict(), "result": found}))

    def remove(self) -> None:
        if self._log is not None:
            self._log.path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._log is not None:
            self._log.file.close()

    def _take_up(self, path: Path, version: int) -> None:
        self._log = LogWriter.reopen(
            path, f"Cannot resume {path}: its audit is still going on.", chained=False
        )
        lines = LogReader(path, FORMAT, version, chained=False)
        for number, line in itertools.islice(lines, 1, None):
            try:
                fields = json.loads(line)
                if found := fields["result"]:
                    fields["result"] = Result(*found[:4], category=found[4], parts=found[5])
                self._kept[fields.pop("call")].append(Outcome(**fields))
            except (ValueError, TypeError, LookupError):
                raise InputError(
                    f"{path}, line {number}: it is damaged. Remove the file to start anew."
                ) from None
        self._log.size = lines.size
