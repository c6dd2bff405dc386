"""The verifier that pays at one point of a loop, and how receipts name it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from verifenv.core import InputError
from verifenv.receipts.format import Header, VerifierSettings
from verifenv.repair.module import Plan, names_of
from verifenv.runner import Run
from verifenv.studies.loop.results import REPAIR


def module_name(seed: int, round_number: int) -> str:
    """Return the file of the repair that was made in a round."""
    return f"repaired_seed{seed}_round{round_number}.py"


@dataclass(frozen=True, eq=False)
class Pay:
    """The environment's own visible verifier, perhaps in the guards of a repair.

    Args:
        original: That verifier's settings.
        plan: The repair, if there is one.
        name: The file for the repair's module.
    """

    original: VerifierSettings
    plan: Plan | None = None
    name: str = ""

    @cached_property
    def options(self) -> dict[str, Any]:
        """What makes an environment pay by it."""
        return {} if self.plan is None else {"visible": self.plan.build()}

    @cached_property
    def module(self) -> str | None:
        """The module's file. None with no repair, or if no module could import the original."""
        if self.plan is None:
            return None
        try:
            names_of(self.plan.subject)
        except InputError:
            return None
        return self.name


@dataclass(kw_only=True)
class PaidRun(Run):
    """A run whose receipts hold the guards that its verifier was in."""

    pay: Pay

    def header(self) -> Header:
        header = super().header()
        pay = self.pay
        if pay.plan is not None:
            name = f"{pay.module}:reward" if pay.module else f"{pay.original.name}, repaired"
            header.visible_verifier.name = name
            header.options[REPAIR] = {"original": msgspec.to_builtins(pay.original), **pay.plan.as_data()}
        return header
