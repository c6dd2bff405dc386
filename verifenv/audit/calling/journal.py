"""Every call's outcome, kept beside the receipts until the audit ends, so that a killed one can go on.

An audit is decided by its seed and by what its calls return. Resuming is running it again on these.
"""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Sequence
from io import FileIO
from pathlib import Path
from typing import Any

from verifenv.audit.calling.records import Outcome, Sample
from verifenv.core import InputError, Result
from verifenv.receipts.format import encode
from verifenv.receipts.writer import create_numbered, lock, numbered

FORMAT = "verifenv.audit-calls"
VERSION = 2  # it adds `parts` to a line
_SUFFIX = ".calls"


def fingerprint(sample: Sample) -> bytes:
    task = sample.task
    return hashlib.sha256(encode([task.id, task.prompt, task.reference, task.metadata, sample.row])).digest()


class Journal:
    def __init__(self, receipts: Path, subject: dict[str, Any], samples: Sequence[Sample]) -> None:
        tasks = hashlib.sha256(b"".join(map(fingerprint, samples))).hexdigest()
        self._headers = [
            encode({"format": FORMAT, "version": version, "tasks": tasks, **subject}) + b"\n"
            for version in range(1, VERSION + 1)
        ]
        self._path = receipts.with_suffix(_SUFFIX)
        self._file: FileIO | None = None
        self._kept: defaultdict[str, deque[Outcome]] = defaultdict(deque)

    def resume(self) -> bool:
        """Take up the latest journal of this audit. False if no audit under this name was cut short."""
        neighbours = set(self._path.parent.glob(f"*{_SUFFIX}"))
        names = (path for path, _ in zip(numbered(self._path), range(1_000), strict=False))
        found = [path for path in names if path in neighbours]
        for path in reversed(found):
            header, *lines = path.read_bytes().split(b"\n")
            if header + b"\n" in self._headers and lines:
                self._take_up(path, lines)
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
        if self._file is None:
            self._path, self._file = create_numbered(self._path)
            lock(self._file)
            self._file.write(self._headers[-1])
        result = outcome.result
        found = result and [
            result.verdict,
            result.score,
            result.reason,
            result.detail,
            result.category,
            result.parts,
        ]
        self._file.write(encode({"call": key, **outcome._asdict(), "result": found}) + b"\n")

    def remove(self) -> None:
        if self._file is not None:
            self._path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _take_up(self, path: Path, lines: list[bytes]) -> None:
        *whole, torn = lines
        for number, line in enumerate(whole, 2):
            try:
                fields = json.loads(line)
                if found := fields["result"]:
                    fields["result"] = Result(*found[:4], category=found[4], parts=found[5])
                self._kept[fields.pop("call")].append(Outcome(**fields))
            except (ValueError, TypeError, LookupError):
                raise InputError(
                    f"{path}, line {number}: it is damaged. Remove the file to start anew."
                ) from None
        file = FileIO(path, "a")
        if not lock(file):
            file.close()
            raise InputError(f"Cannot resume {path}: its audit is still going on.")
        file.truncate(path.stat().st_size - len(torn))
        self._path, self._file = path, file
