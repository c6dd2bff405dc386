"""Keep the outcome of each call beside the receipts until the audit ends, so that a killed one can go on.

An audit is decided by its seed and by what its calls return. To resume is to run it again on those outcomes.
"""

import hashlib
import itertools
import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from verifenv.audit.calling.records import Outcome, Sample
from verifenv.core import InputError, Result
from verifenv.receipts.format import encode
from verifenv.receipts.log import LogReader, LogWriter
from verifenv.receipts.reader import has_whole_header
from verifenv.receipts.writer import create_numbered, numbered

FORMAT = "verifenv.audit-calls"
VERSION = 3  # A line of version 2 has no `terms` or `cure`, and one of version 1 no `parts` either.
_SUFFIX = ".calls"
_MOST_JOURNALS = 1_000  # under one name


def fingerprint(sample: Sample) -> bytes:
    """Return a hash of all that a reward is given about a task."""
    task = sample.task
    return hashlib.sha256(encode([task.id, task.prompt, task.reference, task.metadata, sample.row])).digest()


class Journal:
    """The outcomes of one audit's calls.

    Args:
        receipts: The audit's receipts file, beside which the journal lies.
        subject: The rewards and the options, which must be the same for an audit to be resumed.
        samples: The tasks, which must be the same too.
    """

    def __init__(self, receipts: Path, subject: dict[str, Any], samples: Sequence[Sample]) -> None:
        tasks = hashlib.sha256(b"".join(map(fingerprint, samples))).hexdigest()
        without_code = {key: value for key, value in subject.items() if key != "functions"}
        subjects = {1: without_code, 2: subject, VERSION: subject}
        self._headers = {
            version: encode({"format": FORMAT, "version": version, "tasks": tasks, **held})
            for version, held in subjects.items()
        }
        self._path = receipts.with_suffix(_SUFFIX)
        self._log: LogWriter | None = None
        self._kept: defaultdict[str, deque[Outcome]] = defaultdict(deque)

    def resume(self) -> bool:
        """Take up the latest journal of this audit. Return False if none under this name was cut short."""
        neighbours = set(self._path.parent.glob(f"*{_SUFFIX}"))
        names = itertools.islice(numbered(self._path), _MOST_JOURNALS)
        found = [path for path in names if path in neighbours and has_whole_header(path)]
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

    def outcomes(self, keys: Sequence[str], call: Callable[[int], Iterable[Outcome]]) -> Iterator[Outcome]:
        """Yield the outcome of each call, up to the first that ends the process.

        Args:
            keys: One for each call.
            call: Makes the calls from a place on, where the kept outcomes end. Its outcomes are kept too.
        """
        for done, key in enumerate(keys):
            if not self._kept.get(key):
                for new_key, outcome in zip(keys[done:], call(done), strict=False):
                    self._keep(new_key, outcome)
                    yield outcome
                return
            recalled = self._kept[key].popleft()
            yield recalled
            if recalled.is_fatal:
                return

    def remove(self) -> None:
        """Delete the file, once the audit has ended."""
        if self._log is not None:
            self._log.path.unlink(missing_ok=True)

    def close(self) -> None:
        """Close the file, and leave it for a later audit to resume."""
        if self._log is not None:
            self._log.file.close()

    def _keep(self, key: str, outcome: Outcome) -> None:
        """Append a call's outcome. The first one creates the file."""
        if self._log is None:
            self._log = LogWriter(*create_numbered(self._path), chained=False)
            self._log.append(self._headers[VERSION])
        fields = {"call": key, **outcome._asdict(), "result": _stored_result(outcome.result)}
        self._log.append(encode(fields))

    def _take_up(self, path: Path, version: int) -> None:
        self._log = LogWriter.reopen(
            path, f"Cannot resume {path}: its audit is still going on.", chained=False
        )
        lines = LogReader(path, FORMAT, version, chained=False)
        for number, line in itertools.islice(lines, 1, None):
            try:
                fields = json.loads(line)
                fields["result"] = _loaded_result(fields["result"])
                fields["terms"] = tuple(fields.get("terms", ()))
                self._kept[fields.pop("call")].append(Outcome(**fields))
            except (ValueError, TypeError, LookupError):
                raise InputError(
                    f"{path}, line {number}: it is damaged. Remove the file to start anew."
                ) from None
        self._log.size = lines.size


def _stored_result(result: Result | None) -> list[Any] | None:
    if result is None:
        return None
    return [result.verdict, result.score, result.reason, result.detail, result.category, result.parts]


def _loaded_result(stored: list[Any] | None) -> Result | None:
    if stored is None:
        return None
    verdict, score, reason, detail, category, parts = stored
    return Result(verdict, score, reason, detail, category=category, parts=parts)
