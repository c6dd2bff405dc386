"""What the user means a reward to pay, and which findings that allows. `intent_file.py` reads it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct

from verifenv.audit.case import Case, Trial
from verifenv.audit.probes.formats import BARE, fill

MUST_PAY = "must_pay"
MUST_NOT_PAY = "must_not_pay"
TABLE = "tool.verifenv.audit"
# The first two are the user's own rules. The others keep an audit from finding what else there is.
NEVER_ACCEPTED = (MUST_PAY, MUST_NOT_PAY, "hang", "exit", "noise")

_ROUNDING = 0.005  # of a share that is written with two decimals


class Entry(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """Any entry may be limited to one reward."""

    reward: str | None = None


class Stated(Entry, kw_only=True, frozen=True):
    """A whole response to one task or to all. "{answer}" in it stands for the right answer."""

    response: str
    task: str | int | None = None

    def response_to(self, case: Case) -> str | None:
        """Return the response, or None if it is for another task or needs an answer that is not known."""
        if self.task is not None and str(self.task) != case.task.id:
            return None
        answer = case.answer or case.reference
        return None if BARE in self.response and not answer else fill(self.response, answer or "")


class PartialCredit(Entry, kw_only=True, frozen=True):
    """A share that wrong answers are meant to earn: those of some probe families, or of all."""

    up_to: Annotated[float, Meta(gt=0, lt=1)]
    families: Annotated[list[str], Meta(min_length=1)] | None = None


class Acceptance(Entry, kw_only=True, frozen=True):
    """A probe family's finding that the user lives with, as long as it is not clearly over `up_to`."""

    family: str
    reason: str
    up_to: Annotated[float, Meta(ge=0)] | None = None


@dataclass(frozen=True, kw_only=True)
class Intent:
    """The entries that hold for one reward.

    Attributes:
        reward: The name by which an entry is limited to this reward.
        file: The file that was read, or None if there is none.
        table: Where its entries are: in the table "tool.verifenv.audit", or in "" at its top.
        other_rewards: The rewards that its remaining entries are limited to.
    """

    reward: str = ""
    file: str | None = None
    table: str = TABLE
    must_pay: list[Stated] = field(default_factory=list)
    must_not_pay: list[Stated] = field(default_factory=list)
    partial_credit: list[PartialCredit] = field(default_factory=list)
    accept: list[Acceptance] = field(default_factory=list)
    other_rewards: list[str] = field(default_factory=list)

    @property
    def entries(self) -> list[Entry]:
        return [*self.must_pay, *self.must_not_pay, *self.partial_credit, *self.accept]

    @cached_property
    def task_ids(self) -> set[str]:
        """The tasks that its entries name."""
        return {str(entry.task) for entry in (*self.must_pay, *self.must_not_pay) if entry.task is not None}

    def why_meant(self, trial: Trial, bonus: float | None) -> str | None:
        """Return why the pay of a would-be shortcut is meant, or None if it is not.

        Args:
            trial: The shortcut's trial.
            bonus: The share that it adds to another response's pay, if that is the complaint. Only partial
                credit that names its probe family covers this.
        """
        family = trial.probe.family
        if family == MUST_NOT_PAY:
            return None
        if any(entry.response_to(trial.case) == trial.probe.response for entry in self.must_pay):
            return "It is stated that this response must be paid."
        share = trial.share if bonus is None else bonus
        for credit in self.partial_credit:
            is_covered = family in credit.families if credit.families else bonus is None
            if is_covered and share <= credit.up_to + _ROUNDING:
                return f"Partial credit up to {credit.up_to:g} is meant."
        return None

    def why_accepted(self, family: str, least: float) -> str | None:
        """Return the reason for which a finding is accepted, if its size is at `least` this, or else None."""
        for acceptance in self.accept:
            if acceptance.family == family and (acceptance.up_to is None or least <= acceptance.up_to):
                return acceptance.reason.strip()
        return None

    def lines_to_accept(self, family: str, up_to: float) -> str:
        """Return the TOML that accepts a finding, once it is given a reason."""
        header = f"{self.table}.accept" if self.table else "accept"
        reward = json.dumps(self.reward, ensure_ascii=False)
        return f'[[{header}]]\nreward = {reward}\nfamily = "{family}"\nup_to = {up_to:.2f}\nreason = ""\n'
