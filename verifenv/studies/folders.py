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
    """The folder of the study to go on with, known by its ledger's header, or else a free one."""
    if out is not None:
        out = out.expanduser()
        if not _is_free(out) and not (resumes and (out / LEDGER).is_file()):
            cure = "Add --resume to go on with it" if (out / LEDGER).is_file() else "Move them away"
            raise InputError(f"--out {out} already holds results. {cure}, or choose another folder.")
        return out
    default = Path("runs", name)
    if resumes:
        begun = [path for path in itertools.takewhile(Path.exists, numbered(default)) if not _is_free(path)]
        for path in reversed(begun):
            with contextlib.suppress(ReceiptError):
                if any(map(resumes, Ledger(path / LEDGER).events[:1])):
                    return path
        if begun:
            raise InputError(f"No study in {default.parent}/ has this plan. Name its folder with --out.")
    return next(filter(_is_free, numbered(default)))


def _is_free(path: Path) -> bool:
    return not any((path / name).exists() for name in (LEDGER, RECEIPTS, RESULTS))


def held_ledger(folder: Path) -> Ledger:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Ledger.held(folder / LEDGER)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


def write_once(wanted: Path, data: bytes) -> Path:
    """A file that differs is kept, and the new one is numbered."""
    for path in itertools.takewhile(Path.exists, numbered(wanted)):
        if path.is_file() and path.read_bytes() == data:
            return path
    path, file = create_numbered(wanted)
    with file, open(file.fileno(), "wb", closefd=False) as stream:
        stream.write(data)
    return path


def rounded(value: Any) -> Any:
    """To ten digits, so that the last bits of a machine's arithmetic do not show."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    return float(f"{value:.10g}") + 0.0 if isinstance(value, float) else value
