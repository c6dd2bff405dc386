"""Check a ledger, and the files beside it that it vouches for."""

from collections.abc import Mapping
from pathlib import Path

from verifenv.checks.integrity import CheckedFile
from verifenv.core import ReceiptError
from verifenv.receipts.folder import RECEIPTS, file_digest
from verifenv.receipts.ledger import RESULTS, Ledger


def check_ledger(ledger: Ledger, checked: Mapping[Path, CheckedFile] | None) -> list[ReceiptError]:
    """An event may list `receipts` by their digests, and other `files` by their SHA-256.

    With no `checked` files, it is the ledger alone that is asked about.
    """
    problems = []
    if ledger.is_torn:
        problems.append(ReceiptError(ledger.path, len(ledger.events) + 1, "the line is cut off."))
    if checked is None:
        return problems
    folder = ledger.path.parent
    # Names are looked up among what is there, so a ledger cannot point outside its folder.
    present = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    unlisted = {name for name in present if name.startswith(f"{RECEIPTS}/") and name.endswith(".jsonl")}
    listed: dict[str, tuple[int, str, str]] = {}
    for number, event in enumerate(ledger.events, 1):
        for kind in ("receipts", "files"):
            if isinstance(names := event.get(kind), dict):
                listed |= {name: (number, kind, digest) for name, digest in names.items()}
    for name, (number, kind, digest) in listed.items():
        cure = " Move it away, and `study report` writes it again." * (
            kind == "files" and ledger.events[0].get("kind") == "blind-metric"
        )
        if (file := present.get(name)) is None:
            problems.append(ReceiptError(ledger.path, number, f"it lists {name}, which is missing."))
        elif digest != (
            file_digest(file) if kind == "files" else checked[file].digest if file in checked else digest
        ):
            problems.append(ReceiptError(ledger.path, number, f"it lists {name}, which has changed.{cure}"))
    if strangers := sorted(unlisted - listed.keys()):
        more = f" and {len(strangers) - 1:,} more: is the study unfinished?" if len(strangers) > 1 else "."
        problems.append(ReceiptError(ledger.path, None, f"it does not list {strangers[0]}{more}"))
    if RESULTS in present and RESULTS not in listed:
        problems.append(ReceiptError(ledger.path, None, f"it does not list {RESULTS}, so its end is lost."))
    return problems
