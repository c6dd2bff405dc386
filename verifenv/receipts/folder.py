"""A results folder: receipts under receipts/, other outputs beside it, and summary.json over them all."""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import msgspec

from verifenv.core import InputError, ReceiptError
from verifenv.receipts.drafts import write_whole
from verifenv.receipts.format import Header
from verifenv.receipts.reader import Lines, has_whole_header
from verifenv.receipts.summary import Summary, as_stored
from verifenv.receipts.writer import numbered

FORMAT = "verifenv.results"
VERSION = 1
MANIFEST = "summary.json"
RECEIPTS = "receipts"
MODEL, CURVES, PLOT = "model.zip", "curves.json", "gap.png"


class Manifest(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The content of summary.json."""

    format: str
    version: int
    command: str
    runs: list[dict[str, Any]]
    files: dict[str, str]  # SHA-256 of each output that is not a receipts file


def run_row(header: Header, summary: Summary, receipts: str | None, digest: str | None) -> dict[str, Any]:
    """Return the settings and the figures of one run, as `--json` gives them."""
    return {
        "environment": header.environment,
        "policy": header.policy,
        "policy_options": header.policy_options,
        "seed": header.seed,
        "options": header.options,
        "visible_verifier": header.visible_verifier.name,
        "hidden_verifier": header.hidden_verifier and header.hidden_verifier.name,
        "receipts": receipts,
        "digest": digest,
        **summary.to_dict(),
    }


def file_digest(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def slug(*names: str) -> str:
    """Join names into one that is safe for a file. "-" is the table on standard input."""
    names = tuple("stdin" if name == "-" else name for name in names)
    return "_".join(re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:60] for name in names)


def how_to_resume(folder: Path) -> str:
    """Return the note for an error that has stopped the work in a folder."""
    return f"{folder} holds the work so far. To go on, run it again with --resume."


class ResultsFolder:
    """A folder for one command's results. It takes its place when made, and never overwrites earlier ones.

    In a `with`, it adds to a failed write how to go on.

    Args:
        command: The command's name.
        out: The folder that the user chose, if any.
        default_name: Otherwise the folder under runs/, which gets a number if it is taken.
        resume: Go on in the latest such folder that was left unfinished.
        outputs: The names of further files that the command may write there.
    """

    def __init__(self, command: str, out: Path | None, default_name: str, *, resume: bool = False, outputs: Iterable[str] = ()) -> None:
        self._outputs = (MODEL, CURVES, PLOT, *outputs)
        self.command = command
        self.resume = resume
        self.runs: list[dict[str, Any]] = []
        self._taken: set[Path] = set()

        def candidates() -> Iterable[Path]:
            return numbered(Path("runs", default_name)) if out is None else [out.expanduser()]

        if resume:
            unfinished = list(filter(self._is_unfinished, itertools.takewhile(Path.exists, candidates())))
            if unfinished:
                self.path = unfinished[-1]
                for file in itertools.filterfalse(has_whole_header, (self.path / RECEIPTS).glob("*.jsonl")):
                    file.unlink()
                return
        for candidate in candidates():
            self.path = candidate
            if self._reserve():
                return
        cure = "Add --resume to go on with them" if self._is_unfinished(self.path) else "Move them away"
        raise InputError(f"--out {out} already holds results. {cure}, or choose another folder.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OSError):
            error.__notes__ = [how_to_resume(self.path)]

    def _is_unfinished(self, folder: Path) -> bool:
        """Return whether this command, and no other, was stopped in a folder."""
        if not (folder / RECEIPTS).is_dir() or (folder / MANIFEST).exists():
            return False
        files = filter(has_whole_header, (folder / RECEIPTS).glob("*.jsonl"))
        try:
            parts = [Lines(file).header().part_of for file in files]
        except ReceiptError:
            return False
        return all(part and part.command == self.command for part in parts)

    def start_over(self) -> None:
        """Remove the runs of a command that was stopped. What a learner began, no other can finish."""
        for file in (self.path / RECEIPTS).glob("*.jsonl"):
            file.unlink()

    def _reserve(self) -> bool:
        """Make the folder for receipts. Return False if the place holds other results."""
        if any((self.path / name).exists() for name in (MANIFEST, RECEIPTS, *self._outputs)):
            return False
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make the folder {self.path}: {error.strerror}. Choose another --out."
            ) from None
        try:
            (self.path / RECEIPTS).mkdir()
        except FileExistsError:  # another process got there first
            return False
        return True

    def receipts_for(self, *names: str) -> Path:
        """Return a path for receipts that no other run of this command has."""
        wanted = numbered(self.path / RECEIPTS / f"{slug(*names)}.jsonl")
        path = next(path for path in wanted if path not in self._taken)
        self._taken.add(path)
        return path

    def release(self) -> None:
        """Give the place up if nothing was written, so that the same command can be tried again."""
        with contextlib.suppress(OSError):
            (self.path / RECEIPTS).rmdir()
            self.path.rmdir()

    def add(self, header: Header, summary: Summary) -> dict[str, Any]:
        """Add a finished run, and return its row."""
        name = f"{RECEIPTS}/{Path(summary.receipts or '').name}"
        row = run_row(header, summary, name, summary.digest)
        self.runs.append(row)
        return row

    def finish(self) -> dict[str, Any]:
        """Write summary.json, and return it with the folder and the digest to pin."""
        files = {
            name: file_digest(self.path / name)
            for name in self._outputs
            if (self.path / name).exists()
        }
        runs = [as_stored(run) for run in self.runs]
        manifest = Manifest(format=FORMAT, version=VERSION, command=self.command, runs=runs, files=files)
        document: dict[str, Any] = msgspec.structs.asdict(manifest)
        self.write_json(MANIFEST, document)
        digest = file_digest(self.path / MANIFEST)
        return document | {"runs": self.runs, "folder": str(self.path), "digest": digest}

    def write_json(self, name: str, document: object) -> None:
        """Write a document to a file of this name in the folder."""
        write_whole(self.path / name, json.dumps(document, indent=1).encode() + b"\n")
