"""What the folders of all studies have in common."""

import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from verifenv.core import InputError, ReceiptError
from verifenv.receipts.folder import RECEIPTS
from verifenv.receipts.ledger import LEDGER, RESULTS, Event, Ledger
from verifenv.receipts.writer import create_numbered, numbered


def place_for(name: str, out: Path | None, *, resumes: Callable[[Event], bool] | None) -> Path:
    """Return the folder of the study to go on with, or else a free one.

    Args:
        name: Of the folder in runs/, where `out` is None.
        out: The folder that the user named.
        resumes: Tells from a ledger's first event whether it is the study to go on with. None begins anew.
    """
    if out is not None:
        out = out.expanduser()
        has_ledger = (out / LEDGER).is_file()
        if not _is_free(out) and not (resumes and has_ledger):
            cure = "Add --resume to go on with it" if has_ledger else "Move them away"
            raise InputError(f"--out {out} already holds results. {cure}, or choose another folder.")
        return out
    default = Path("runs", name)
    if resumes:
        begun = [path for path in itertools.takewhile(Path.exists, numbered(default)) if not _is_free(path)]
        for path in reversed(begun):
            with contextlib.suppress(ReceiptError):
                events = Ledger(path / LEDGER).events
                if events and resumes(events[0]):
                    return path
        if begun:
            raise InputError(f"No study in {default.parent}/ has this plan. Name its folder with --out.")
    return next(filter(_is_free, numbered(default)))


def _is_free(path: Path) -> bool:
    return not any((path / name).exists() for name in (LEDGER, RECEIPTS, RESULTS))


def held_ledger(folder: Path) -> Ledger:
    """Make the folder, and open its ledger so that no other process can write to it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Ledger.held(folder / LEDGER)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


def write_once(wanted: Path, data: bytes) -> Path:
    """Write a file and return its path. An earlier one that differs is kept, and the new one numbered."""
    for path in itertools.takewhile(Path.exists, numbered(wanted)):
        if path.is_file() and path.read_bytes() == data:
            return path
    path, file = create_numbered(wanted)
    with file, open(file.fileno(), "wb", closefd=False) as stream:
        stream.write(data)
    return path


def rounded(value: Any) -> Any:
    """Round every float in a document to ten digits, so that no machine's last bits show."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    if isinstance(value, float):
        return float(f"{value:.10g}") + 0.0  # the addition turns -0.0 into 0.0
    return value
