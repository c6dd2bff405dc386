"""Check a ledger, and the files beside it that it vouches for."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from verifenv.checks.integrity import CheckedFile
from verifenv.core import ReceiptError
from verifenv.receipts.folder import RECEIPTS, file_digest
from verifenv.receipts.ledger import RESULTS, Ledger


class _Listed(NamedTuple):
    """A file as a ledger lists it: receipts by their digest, any other by its SHA-256."""

    line: int
    is_receipts: bool
    digest: str


def files_under(folder: Path) -> dict[str, Path]:
    """Return the files in and below a folder, by relative name.

    Listed names are looked up here, so that no list can point outside its folder.
    """
    return {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}


def check_ledger(ledger: Ledger, checked: Mapping[Path, CheckedFile] | None) -> list[ReceiptError]:
    """Return what is wrong with a ledger and the files that it lists.

    Args:
        ledger: The ledger.
        checked: The receipts that passed their own check. With None, the ledger alone is checked.
    """
    problems = []
    if ledger.is_torn:
        problems.append(ReceiptError(ledger.path, len(ledger.events) + 1, "the line is cut off."))
    if checked is None:
        return problems
    present = files_under(ledger.path.parent)
    listed = _listed_files(ledger)
    for name, entry in listed.items():
        if name not in present:
            problems.append(ReceiptError(ledger.path, entry.line, f"it lists {name}, which is missing."))
        elif _has_changed(present[name], entry, checked):
            problem = f"it lists {name}, which has changed."
            if not entry.is_receipts and ledger.events[0].get("kind") == "blind-metric":
                problem += " Move it away, and `study report` writes it again."
            problems.append(ReceiptError(ledger.path, entry.line, problem))
    receipts = {name for name in present if name.startswith(f"{RECEIPTS}/") and name.endswith(".jsonl")}
    unlisted = sorted(receipts - listed.keys())
    if unlisted:
        more = f" and {len(unlisted) - 1:,} more: is the study unfinished?" if len(unlisted) > 1 else "."
        problems.append(ReceiptError(ledger.path, None, f"it does not list {unlisted[0]}{more}"))
    if RESULTS in present and RESULTS not in listed:
        problems.append(ReceiptError(ledger.path, None, f"it does not list {RESULTS}, so its end is lost."))
    return problems


def _listed_files(ledger: Ledger) -> dict[str, _Listed]:
    listed = {}
    for line, event in enumerate(ledger.events, 1):
        for key in ("receipts", "files"):
            digests = event.get(key)
            if isinstance(digests, dict):
                for name, digest in digests.items():
                    listed[name] = _Listed(line, key == "receipts", digest)
    return listed


def _has_changed(file: Path, entry: _Listed, checked: Mapping[Path, CheckedFile]) -> bool:
    if not entry.is_receipts:
        return file_digest(file) != entry.digest
    # Receipts that failed their own check have been reported already.
    return file in checked and checked[file].digest != entry.digest
