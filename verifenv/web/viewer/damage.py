"""What `verifenv receipts check` finds, sorted into damage and work that has merely not ended."""

import time
from pathlib import Path
from typing import NamedTuple

from verifenv.checks.folder import check
from verifenv.core import InputError, ReceiptError
from verifenv.web.viewer.latest import Latest

# How the check begins its sentence about work that may be going on, and about a line that may be on its way.
_UNFINISHED = ("the end line is missing", "it is missing, so the command", "the study is unfinished")
_TORN = ("the line is cut off", "the file is empty")
_FRESH = 1.0  # seconds since a file was written, within which its last line may be on its way
_NOTHING_YET = "the folder holds no receipts"


class Found(NamedTuple):
    """What a check found. If it is not current, the files have changed since, or it has not ended yet."""

    damage: list[ReceiptError]
    unfinished: list[ReceiptError]
    digest: str | None
    is_current: bool


class Check:
    """Checks a file or a folder again whenever it has changed."""

    def __init__(self, path: Path) -> None:
        self._latest = Latest(lambda: _checked(path))

    def found(self, stamp: object) -> Found:
        """Return what is known so far. `stamp` is anything that changes whenever the files do."""
        result = self._latest.get(stamp)
        if result is None:
            return Found([], [], None, False)
        problems, digest = result.value
        found = Found([], [], digest, result.is_current)
        for one in problems:
            is_on_its_way = one.problem.startswith(_TORN) and (not result.is_current or _is_fresh(one.path))
            if is_on_its_way or one.problem.startswith(_UNFINISHED):
                found.unfinished.append(one)
            elif not one.problem.startswith(_NOTHING_YET):
                found.damage.append(one)
        return found


def _is_fresh(path: str) -> bool:
    try:
        return abs(time.time() - Path(path).stat().st_mtime) < _FRESH
    except OSError:
        return False


def _checked(path: Path) -> tuple[list[ReceiptError], str | None]:
    try:
        findings = check(path)
    except (InputError, OSError) as error:
        cause = getattr(error, "strerror", error)
        return [ReceiptError(path, None, f"it can no longer be read ({cause}).")], None
    return findings.problems, findings.digest


def in_words(problem: ReceiptError) -> str:
    """Say what is wrong with a file that the reader already has before them."""
    if problem.line:
        return f"Line {problem.line:,}: {problem.problem}"
    return problem.problem[:1].upper() + problem.problem[1:]
