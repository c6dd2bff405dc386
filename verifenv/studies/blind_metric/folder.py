"""A study's folder. Its ledger says how far the study has got, and lists the digests of its files."""

import contextlib
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from verifenv.core import InputError, ReceiptError
from verifenv.core.version import __version__
from verifenv.receipts.folder import RECEIPTS
from verifenv.receipts.ledger import LEDGER, RESULTS, Ledger
from verifenv.studies.blind_metric.design import Design, planned_runs, receipts_name
from verifenv.studies.blind_metric.plan import Plan
from verifenv.studies.blind_metric.records import PlayedRun, read_run
from verifenv.studies.folders import held_ledger, write_once

KIND = "blind-metric"
PLAN = "plan.toml"


class Study:
    """An open folder of a study. Use `begin` or `open`, in a `with`.

    Attributes:
        path: The folder.
        ledger: Its ledger, which this process has locked.
        plan: The completed plan, from the ledger's header.
        plan_sha256: The hash of the plan's file.
        strata: The description of each stratum's cases.
    """

    def __init__(self, path: Path, ledger: Ledger) -> None:
        self.path = path
        self.ledger = ledger
        self._created_files: set[Path] = set()
        if not ledger.events or ledger.events[0].get("kind") != KIND:
            raise InputError(f"{path} holds no blind-metric study.")
        header = ledger.events[0]
        try:
            self.plan = msgspec.convert(header["plan"], Plan)
            self.plan_sha256: str = header["plan_sha256"]
            self.strata: list[dict[str, Any]] = header["strata"]
        except (KeyError, msgspec.ValidationError) as error:
            raise ReceiptError(ledger.path, 1, f"the header does not follow the format ({error}).") from None

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open the folder of a study that was begun earlier."""
        path = path.expanduser()
        if not (path / LEDGER).is_file():
            raise InputError(f"{path} is not a study's folder: it has no {LEDGER}.")
        with contextlib.ExitStack() as on_failure:
            study = cls(path, on_failure.enter_context(Ledger.held(path / LEDGER)))
            on_failure.pop_all()
        return study

    @classmethod
    def begin(cls, design: Design, path: Path) -> Self:
        """Begin a study, or resume the same one. The plan and its hash are written before any call."""
        ledger = held_ledger(path)
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(ledger)
            if not ledger.events:
                ledger.begin(
                    KIND,
                    plan_sha256=design.file.sha256,
                    plan=msgspec.to_builtins(design.plan),
                    strata=design.describe_strata(),
                    verifenv=__version__,
                )
            study = cls(path, ledger)
            study.require_same(design)
            study.keep_plan_file(design.file.data)
            on_failure.pop_all()
        return study

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ledger.__exit__()

    @property
    def is_played(self) -> bool:
        """Whether every run has been played."""
        return bool(self.ledger.of_type("played"))

    @property
    def is_unblinded(self) -> bool:
        """Whether results have been written, which freezes the ratings."""
        # Cutting the ledger short does not blind anyone again.
        return bool(self.ledger.of_type("unblinded")) or (self.path / RESULTS).exists()

    @cached_property
    def runs(self) -> list[PlayedRun]:
        """Every run, read from its receipts and checked against the ledger."""
        if not self.is_played:
            raise InputError(f"The study in {self.path} has runs left to play. Run it again with --resume.")
        digests = self.ledger.of_type("played")[0]["receipts"]
        names = {key: receipts_name(self.plan, key) for key in planned_runs(self.plan)}
        return [read_run(self.path / name, key, digests.get(name)) for key, name in names.items()]

    def write(self, name: str, data: bytes) -> Path:
        """Write a file into the folder, and return its path. A different file of that name is kept."""
        return write_once(self.path / name, data)

    def discard_if_empty(self) -> None:
        """Remove the study's files if nothing was played.

        After a bad key, say, the corrected command then needs no --resume.
        """
        if any(path.is_file() for path in (self.path / RECEIPTS).rglob("*")):
            return
        shutil.rmtree(self.path / RECEIPTS, ignore_errors=True)
        for file in (*self._created_files, self.ledger.path):
            file.unlink()

    def keep_plan_file(self, data: bytes) -> None:
        """Copy the plan's file into the folder. If the user's own is there, it is never discarded."""
        existing = set(self.path.iterdir())
        copy = self.write(PLAN, data)
        if copy not in existing:
            self._created_files.add(copy)

    def require_same(self, design: Design) -> None:
        """Raise `InputError` unless the study was begun with this plan and these cases."""
        if self.plan_sha256 != design.file.sha256:
            raise InputError(
                f"Cannot resume {self.path}: its plan differs from this one. It is in {self.path / PLAN}."
            )
        if self.strata != design.describe_strata():
            raise InputError(
                f"Cannot resume {self.path}: the cases, their images or the artifacts have changed."
            )
