"""Check a file, a results folder, or any folder of them."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from verifenv.checks import frontier_study
from verifenv.checks.integrity import CheckedFile, check_file, difference
from verifenv.checks.ledger import check_ledger
from verifenv.checks.loop import check_loop
from verifenv.core import InputError, ReceiptError
from verifenv.receipts.folder import FORMAT, MANIFEST, RECEIPTS, VERSION, Manifest, file_digest, run_row
from verifenv.receipts.format import PartOf
from verifenv.receipts.ledger import LEDGER, Ledger, is_ledger
from verifenv.receipts.summary import as_stored
from verifenv.studies.loop.results import COMMAND as LOOP


@dataclass
class Findings:
    """What a check found.

    `digest` is that of the one file, of a results folder's summary.json, or of a study's ledger.
    """

    files: int = 0
    lines: int = 0
    digest: str | None = None
    problems: list[ReceiptError] = field(default_factory=list)


def receipts_under(path: Path) -> list[Path]:
    """Return the file itself, or the JSON Lines files in and below a folder."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("*.jsonl") if not file.is_dir())


def check(path: Path, pinned: str | None = None) -> Findings:
    """Check all the receipts and ledgers at a path, and that its digest is `pinned`, if that is given."""
    files = receipts_under(path)
    findings = Findings(files=len(files))
    checked, ledgers = _read_all(files, findings.problems)
    findings.lines = sum(file.lines for file in checked.values())
    for file, ledger in ledgers.items():
        findings.problems += check_ledger(ledger, checked if path.is_dir() else None)
        if path.is_dir() and ledger.events and ledger.events[0].get("kind") in frontier_study.KINDS:
            findings.problems += frontier_study.check_study(ledger)
        findings.lines += len(ledger.events)
        if path in (file, file.parent):
            findings.digest = ledger.digest
    if path.is_dir():
        _check_folders(path, checked, findings)
    elif checked:
        findings.digest = checked[path].digest
    if pinned is not None and not findings.problems:
        _check_pinned(path, pinned, findings)
    return findings


def _read_all(
    files: list[Path], problems: list[ReceiptError]
) -> tuple[dict[Path, CheckedFile], dict[Path, Ledger]]:
    """Return the receipts that pass and the ledgers that open. Add any other file to `problems`."""
    checked = {}
    ledgers = {}
    for file in files:
        try:
            if is_ledger(file):
                ledgers[file] = Ledger(file)
            else:
                checked[file] = check_file(file)
        except ReceiptError as problem:
            problems.append(problem)
        except (InputError, OSError) as error:
            cause = getattr(error, "strerror", error)
            problems.append(ReceiptError(file, None, f"it cannot be read ({cause})."))
    return checked, ledgers


def _check_folders(path: Path, checked: dict[Path, CheckedFile], findings: Findings) -> None:
    """Check the studies and the results folders in and below `path`."""
    findings.problems += _missing_ledgers(path, checked)
    # The receipts say that they belong to a summary, so removing it does not hide anything.
    folders = {
        file.parent.parent for file, found in checked.items() if found.header.part_of and file.parent != path
    }
    folders |= {manifest.parent for manifest in path.rglob(MANIFEST) if _is_ours(manifest)}
    for folder in sorted(folders):
        findings.problems += _check_results(folder, checked)
    if not findings.files and not folders:
        findings.problems.append(ReceiptError(path, None, "the folder holds no receipts (*.jsonl)."))
    if path in folders and (path / MANIFEST).is_file():
        findings.digest = file_digest(path / MANIFEST)


def _check_pinned(path: Path, pinned: str, findings: Findings) -> None:
    if findings.digest is None:
        raise InputError("--digest pins one receipts file, one results folder or one study.")
    if findings.digest != pinned.strip().lower():
        line = None if path.is_dir() else findings.lines
        problem = f"the digest is {findings.digest}, not the pinned one."
        findings.problems.append(ReceiptError(path, line, problem))


def _missing_ledgers(path: Path, checked: dict[Path, CheckedFile]) -> list[ReceiptError]:
    """Return a problem for each study that has no ledger."""
    # A study's receipts name its plan, and lie two folders below its ledger.
    studies = {
        file.parents[2]
        for file, found in checked.items()
        if "plan_sha256" in (found.header.policy_options or ()) and len(file.relative_to(path).parts) > 2
    }
    studies |= {manifest.parent for manifest in path.rglob("results.json") if _belongs_to_study(manifest)}
    missing = [folder / LEDGER for folder in sorted(studies) if not (folder / LEDGER).exists()]
    return [
        ReceiptError(ledger, None, "it is missing, though the folder is a study's.") for ledger in missing
    ]


def _belongs_to_study(results: Path) -> bool:
    with results.open("rb") as file:
        return b'"format": "verifenv.frontier' in file.read(200)


def _is_ours(manifest: Path) -> bool:
    with manifest.open("rb") as file:
        return FORMAT.encode() in file.read(4096)


def _read_manifest(path: Path) -> Manifest:
    try:
        document = json.loads(path.read_bytes())
        if isinstance(document, dict) and document.get("version") != VERSION:
            raise ValueError(f"unknown version {document.get('version')!r}; upgrade verifenv if it is newer")
        manifest = msgspec.convert(document, Manifest)
    except FileNotFoundError:
        raise ReceiptError(
            path, None, "it is missing, so the command that wrote here did not finish."
        ) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ReceiptError(path, getattr(error, "lineno", None), f"it cannot be read ({error}).") from None
    if manifest.format != FORMAT or not manifest.runs:
        raise ReceiptError(path, None, "it is not the summary of a results folder.")
    return manifest


def _check_results(folder: Path, checked: dict[Path, CheckedFile]) -> list[ReceiptError]:
    """Return the ways in which a results folder differs from its summary."""
    try:
        manifest = _read_manifest(folder / MANIFEST)
    except ReceiptError as problem:
        return [problem]
    # Names are looked up among what is there, so a summary cannot point outside its folder.
    present = {
        file.relative_to(folder).as_posix(): file
        for file in (*folder.glob("*"), *folder.glob(f"{RECEIPTS}/*.jsonl"))
    }
    problems = _differences(manifest, present, checked)
    if not problems and manifest.command == LOOP:
        return check_loop(folder, manifest)
    return [ReceiptError(folder / MANIFEST, None, problem) for problem in problems]


def _differences(manifest: Manifest, present: dict[str, Path], checked: dict[Path, CheckedFile]) -> list[str]:
    problems = []
    for row in manifest.runs:
        name = str(row.get("receipts"))
        file = present.pop(name, None)
        if file is None:
            problems.append(f"it lists {name}, which is missing.")
        elif file in checked:
            header, summary, digest, _ = checked[file]
            problem = difference(row, as_stored(run_row(header, summary, name, digest)))
            if problem:
                problems.append(f"for {name}, {problem}.")
            elif header.part_of != PartOf(manifest.command, len(manifest.runs)):
                return [f"it does not list all the runs that {name} was made with."]
        elif file.suffix != ".jsonl":
            problems.append(f"it lists {name}, which holds no receipts.")
    for name, digest in manifest.files.items():
        if name not in present or not present[name].is_file() or file_digest(present[name]) != digest:
            problems.append(f"it lists {name}, which is missing or changed.")
    unlisted = [name for name in present if name.startswith(f"{RECEIPTS}/")]
    return problems + [f"it does not list {name}." for name in unlisted]
