"""Find the receipts of a run that was cut short, and open them to go on."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.receipts._format import FailedReply, Header, Step, encode
from verifenv.receipts._reader import Lines
from verifenv.receipts._writer import Recorder, numbered


def reopen(header: Header, path: Path) -> Recorder | None:
    """The latest run with this header, under this name or a numbered one. None if there is no run at all."""
    files = [file for file in itertools.takewhile(Path.exists, numbered(path)) if file.stat().st_size]
    differences = {}
    for file in reversed(files):
        differences[file] = _difference(_settings(Lines(file).header()), _settings(header))
        if not differences[file]:
            return Recorder.continuing(header, file, Lines(file))
    if files:
        raise InputError(
            f"Cannot resume {files[-1]}: {differences[files[-1]]}. "
            "Give the same options as before, or start a new run."
        )
    return None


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
