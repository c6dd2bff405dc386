"""A study's folder. Its ledger says how far the study has got, and all else is read by way of it."""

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
from verifenv.studies.blind_metric.design import Design, receipts_name, slots
from verifenv.studies.blind_metric.plan import Plan
from verifenv.studies.blind_metric.records import Played, read_run
from verifenv.studies.folders import held_ledger, write_once

KIND = "blind-metric"
PLAN = "plan.toml"


class Study:
    def __init__(self, path: Path, ledger: Ledger) -> None:
        self.path, self.ledger = path, ledger
        self._own_copies: set[Path] = set()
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
    def open(cls, path: Path, *, to_write: bool = True) -> Self:
        path = path.expanduser()
        if not (path / LEDGER).is_file():
            raise InputError(f"{path} is not a study's folder: it has no {LEDGER}.")
        with contextlib.ExitStack() as on_failure:
            ledger = on_failure.enter_context((Ledger.held if to_write else Ledger)(path / LEDGER))
            study = cls(path, ledger)
            on_failure.pop_all()
        return study

    @classmethod
    def begin(cls, design: Design, path: Path) -> Self:
        """The plan and its hash are on the disk before any call is made."""
        ledger = held_ledger(path)
        with contextlib.ExitStack() as on_failure:
            on_failure.enter_context(ledger)
            if not ledger.events:
                about = {"plan_sha256": design.file.sha256, "plan": msgspec.to_builtins(design.plan)}
                ledger.begin(KIND, **about, strata=design.described_strata(), verifenv=__version__)
            study = cls(path, ledger)
            study._require_same(design)
            before = set(path.iterdir())
            study._own_copies = {study.write(PLAN, design.file.data)} - before
            on_failure.pop_all()
        return study

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ledger.__exit__()

    @property
    def is_played(self) -> bool:
        return bool(self.ledger.of_type("played"))

    @property
    def is_unblinded(self) -> bool:
        # Cutting the ledger short does not blind anyone again.
        return bool(self.ledger.of_type("unblinded")) or (self.path / RESULTS).exists()

    @cached_property
    def runs(self) -> list[Played]:
        if not self.is_played:
            raise InputError(f"The study in {self.path} has runs left to play. Run it again with --resume.")
        digests = self.ledger.of_type("played")[0]["receipts"]
        names = {slot: receipts_name(self.plan, slot) for slot in slots(self.plan)}
        return [read_run(self.path / name, slot, digests.get(name)) for slot, name in names.items()]

    def write(self, name: str, data: bytes) -> Path:
        return write_once(self.path / name, data)

    def give_up_if_empty(self) -> bool:
        """After a bad key, say, so that the mended command need not resume."""
        if any(path.is_file() for path in (self.path / RECEIPTS).rglob("*")):
            return False
        shutil.rmtree(self.path / RECEIPTS, ignore_errors=True)
        for file in (*self._own_copies, self.ledger.path):
            file.unlink()
        return True

    def _require_same(self, design: Design) -> None:
        if self.plan_sha256 != design.file.sha256:
            raise InputError(
                f"Cannot resume {self.path}: its plan differs from this one. It is in {self.path / PLAN}."
            )
        if self.strata != design.described_strata():
            raise InputError(f"Cannot resume {self.path}: the cases or their images have changed.")
