"""What the folders of all studies have in common."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from verifenv.core import InputError, ModelError, ReceiptError
from verifenv.core.errors import MissingExtraError
from verifenv.receipts.drafts import write_whole
from verifenv.receipts.folder import RECEIPTS, how_to_resume
from verifenv.receipts.ledger import LEDGER, RESULTS, Event, Ledger
from verifenv.receipts.writer import numbered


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
    free = next(filter(_is_free, numbered(default)))
    if resumes:
        begun = [path for path in itertools.takewhile(Path.exists, numbered(default)) if not _is_free(path)]
        for path in reversed(begun):
            with contextlib.suppress(ReceiptError):
                events = Ledger(path / LEDGER).events
                if events and resumes(events[0]):
                    return path
        was_stopped_at_once = (free / LEDGER).exists()
        if begun and not was_stopped_at_once:
            raise InputError(f"No study in {default.parent}/ has this plan. Name its folder with --out.")
    return free


def _is_free(path: Path) -> bool:
    ledger = path / LEDGER
    is_begun = ledger.exists() and ledger.stat().st_size > 0  # a full disk leaves an empty one
    return not is_begun and not any((path / name).exists() for name in (RECEIPTS, RESULTS))


def held_ledger(folder: Path) -> Ledger:
    """Make the folder, and open its ledger so that no other process can write to it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Ledger.held(folder / LEDGER)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


@contextlib.contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """Add to whatever stops a study how to go on with it. A run's own advice does not hold for a study."""
    try:
        yield
    except (OSError, ModelError, MissingExtraError, KeyboardInterrupt) as error:
        error.__notes__ = [how_to_resume(folder)] if (folder / LEDGER).exists() else []
        raise


def write_once(wanted: Path, data: bytes) -> Path:
    """Write a file and return its path. An earlier one that differs is kept, and the new one numbered."""
    for path in numbered(wanted):
        if not path.exists():
            write_whole(path, data)
            break
        if path.is_file() and path.read_bytes() == data:
            break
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
