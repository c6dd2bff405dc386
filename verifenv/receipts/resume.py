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
_CODE_KEYS = ("code", "functions", "environment_code")  # of the hashes in a header's options


def reopen(header: Header, path: Path) -> Recorder | None:
    """Return a recorder that goes on with the run of this header, or None if there is none.

    It looks under this name and the numbered ones, and takes an unfinished run first, then the latest.
    """
    files = [file for file in itertools.takewhile(Path.exists, numbered(path)) if file.stat().st_size]
    files.reverse()
    files.sort(key=is_finished)
    differences = [_header_difference(Lines(file).header(), header) for file in files]
    if "" in differences:
        return Recorder.continuing(header, files[differences.index("")])
    # A results folder has no room for a second file of one run.
    if files and (header.part_of or not is_finished(files[0])):
        raise InputError(f"Cannot resume {files[0]}: {differences[0]}, or start a new run.")
    return None


def is_finished(path: Path) -> bool:
    """Return whether a receipts file closes with an end line, without reading all of it."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LONGEST_END))
        last = file.read().rstrip().rpartition(b"\n")[2]
    return last.startswith(b'{"type":"end"') and last.endswith(b'"}')


def recorded_episodes(path: Path) -> Iterator[list[Step | FailedReply]]:
    """Yield the lines of each episode in a receipts file."""
    played = (line for _, line in Lines(path) if isinstance(line, Step | FailedReply))
    return (list(lines) for _, lines in itertools.groupby(played, lambda line: line.episode))


def _header_difference(recorded: Header, wanted: Header) -> str:
    """Say why a run cannot go on under another header, and what would mend that. Return "" if it can."""
    found = _difference(_settings(recorded), _settings(wanted))
    if found:
        return f"{found}. Give the same options"
    # Version 0.1.0 kept no hash of a run's code.
    hashes = [key for key in _CODE_KEYS if key in recorded.options]
    if any(recorded.options[key] != wanted.options.get(key) for key in hashes):
        return "the code of its verifiers, its policy or its environment has been edited since. Undo the edit"
    return ""


def _settings(header: Header) -> dict[str, Any]:
    """Return what must be the same for a run to go on, in the order in which differences are named."""
    settings: dict[str, Any] = json.loads(encode(header))
    settings["options"] = {key: value for key, value in settings["options"].items() if key not in _CODE_KEYS}
    # Another machine may take the run over. If its NumPy draws other tasks, that shows in their ids.
    settings["versions"] = {"verifenv": header.versions.get("verifenv")}
    return {"policy_options": settings.pop("policy_options"), **settings}


def _difference(recorded: Any, wanted: Any, name: str = "") -> str:
    """Describe the first setting that differs, or return "" if none does."""
    if isinstance(recorded, dict) and isinstance(wanted, dict):
        for key in wanted | recorded:
            found = _difference(recorded.get(key), wanted.get(key), f"{name}.{key}")
            if found:
                return found
        return ""
    return "" if recorded == wanted else f"its {name[1:]} is {recorded!r:.70}, not {wanted!r:.70}"
