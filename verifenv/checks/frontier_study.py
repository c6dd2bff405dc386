"""Hold a frontier study to its manifest, its seal, and the strongest conclusion that its ledger allows."""

import html
import json
import re
from collections.abc import Iterator
from pathlib import Path

from verifenv.checks.documents import differences
from verifenv.checks.ledger import files_under
from verifenv.core import InputError, ReceiptError
from verifenv.receipts.folder import file_digest
from verifenv.receipts.ledger import MANIFEST, Ledger

KINDS = ("frontier", "frontier-stage-a")


def check_study(ledger: Ledger) -> Iterator[ReceiptError]:
    """Yield each way in which the files beside a frontier study's ledger do not follow from it."""
    from verifenv.studies.frontier.summary import summarise

    folder = ledger.path.parent
    if not ledger.of_type("reported"):
        yield ReceiptError(ledger.path, None, "the study is unfinished. Run it again with --resume.")
        return
    yield from _check_manifest(folder, {*ledger.of_type("reported")[0].get("files", ()), ledger.path.name})
    seal = ledger.events[0].get("seal")
    tasks = folder / "tasks.json"
    if seal and not (tasks.is_file() and file_digest(tasks) == seal.get("sha256")):
        yield ReceiptError(tasks, None, "these are not the tasks that were sealed.")
    try:
        allowed = summarise(ledger)
    except (InputError, ReceiptError, LookupError, TypeError, ValueError) as error:
        yield ReceiptError(ledger.path, None, f"no summary follows from it ({error}).")
        return
    for file in sorted(folder.glob("results*.json")):
        try:
            stated = json.loads(file.read_bytes())
        except (ValueError, RecursionError):
            stated = {}
        problem = next(differences(stated, allowed, ""), None)
        if problem:
            yield ReceiptError(file, None, f"it claims more, or else, than the ledger bears out: {problem}.")
    for file in sorted(folder.glob("report*.html")):
        if allowed["claim"]["statement"] not in html.unescape(file.read_text("utf-8", "replace")):
            yield ReceiptError(file, None, "it does not state the study's claim ceiling.")


def _check_manifest(folder: Path, reported: set[str]) -> Iterator[ReceiptError]:
    path = folder / MANIFEST
    if not path.is_file():
        yield ReceiptError(path, None, "it is missing.")
        return
    present = files_under(folder)
    for number, line in enumerate(path.read_text("utf-8", "replace").splitlines(), 1):
        digest, _, name = line.partition("  ")
        file = present.pop(name, None)
        if file is None or file_digest(file) != digest:
            yield ReceiptError(path, number, f"it lists {name:.100}, which is missing or changed.")
        elif name not in reported:
            yield ReceiptError(path, number, f"it lists {name:.100}, which the study did not write.")
    strays = sorted(name for name in reported if "/" not in name and not _is_study_file(name))
    if strays:
        yield ReceiptError(folder / strays[0], None, "it is no part of a study, and nothing bears it out.")
    for name in present:
        if name != MANIFEST and not name.startswith("cache/") and not Path(name).name.startswith("."):
            yield ReceiptError(path, None, f"it does not list {name}.")


def _is_study_file(name: str) -> bool:
    return bool(re.fullmatch(r"ledger\.jsonl|tasks\.json|results(-\d+)?\.json|report(-\d+)?\.html", name))
