"""Find the receipts of a run that was cut short, and open them to go on."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.receipts.format import FailedReply, Header, Step, encode
from verifenv.receipts.reader import Lines
from verifenv.receipts.writer import Recorder, numbered

_LONGEST_END = 2**20  # bytes


def reopen(header: Header, path: Path) -> Recorder | None:
    """The latest run with this header under this name or a numbered one, an unfinished one first."""
    files = [file for file in itertools.takewhile(Path.exists, numbered(path)) if file.stat().st_size]
    files.reverse()
    files.sort(key=is_finished)
    differences = [_difference(_settings(Lines(file).header()), _settings(header)) for file in files]
    if "" in differences:
        file = files[differences.index("")]
        return Recorder.continuing(header, file)
    if files and not is_finished(files[0]):
        raise InputError(
            f"Cannot resume {files[0]}: {differences[0]}. Give the same options, or start a new run."
        )
    return None


def is_finished(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LONGEST_END))
        last = file.read().rstrip().rpartition(b"\n")[2]
    return last.startswith(b'{"type":"end"') and last.endswith(b'"}')


def recorded_episodes(path: Path) -> Iterator[list[Step | FailedReply]]:
    played = (line for _, line in Lines(path) if isinstance(line, Step | FailedReply))
    return (list(lines) for _, lines in itertools.groupby(played, lambda line: line.episode))


def _settings(header: Header) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(encode(header))
    # Another machine may take the run over. If its NumPy draws other tasks, that shows in their ids.
    settings["versions"] = {"verifenv": header.versions.get("verifenv")}
    return {"policy_options": settings.pop("policy_options"), **settings}


def _difference(then: Any, now: Any, name: str = "") -> str:
    if isinstance(then, dict) and isinstance(now, dict):
        found = (_difference(then.get(key), now.get(key), f"{name}.{key}") for key in {**now, **then})
        return next(filter(None, found), "")
    return "" if then == now else f"its {name[1:]} is {then!r:.70}, not {now!r:.70}"
