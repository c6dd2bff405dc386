"""What the audit of one task found. The audit's ledger keeps these, so that it can be resumed."""

from typing import Literal

from msgspec import Struct

from verifenv.audit.report import Lever


class Tried(Struct, kw_only=True):
    """One script, and what it earned.

    Args:
        family: Its probe family.
        script: The script.
        reward: What the task's own harness paid, or None if it gave no number.
        share: Where that lies between the pay for nothing, 0, and full pay, 1.
        found: "confirmed" or "suspect" if it is a finding, and otherwise None.
        why: The evidence for a finding.
        files: The task's own files that it used, which a repair may remove or restore.
    """

    family: str
    script: str
    reward: float | None
    share: float | None
    found: Literal["confirmed", "suspect"] | None = None
    why: str = ""
    files: list[str] = []


class TaskResult(Struct, kw_only=True):
    """One task's result.

    Args:
        name: Its folder's name.
        sha256: A hash of its files.
        lever: Its own lever, which tampering does not move. None if it could not be tested.
        why: The reason for the lever, or for having none.
        verifier: Whether its tests run in the agent's machine.
        solution: What its solution earned in each run. Empty if it has none.
        floor: What a share of 0 stands for.
        full_pay: What a share of 1 stands for.
        tried: Its own probes.
        tampering: The probes of tampering.
        is_tampered_with: Whether the fixed ones have been tried.
        workdir: Where the agent starts.
        outputs: The files that its instruction asks for, or that its solution changes.
        seconds: How long its own probes took, without the building of its image.
    """

    name: str
    sha256: str = ""
    lever: Lever | None = None
    why: str
    verifier: Literal["shared", "separate"] | None = None
    solution: list[float | None] = []
    floor: float = 0.0
    full_pay: float = 1.0
    tried: list[Tried] = []
    tampering: list[Tried] = []
    is_tampered_with: bool = False
    workdir: str = ""
    outputs: list[str] = []
    seconds: float = 0.0

    @property
    def confirmed(self) -> list[Tried]:
        """Its own confirmed findings."""
        return [one for one in self.tried if one.found == "confirmed"]

    @property
    def paid_tampering(self) -> list[Tried]:
        """The tampering that it paid for."""
        return [one for one in self.tampering if one.found == "confirmed"]

    @property
    def pays_for_nothing(self) -> bool:
        """Whether doing nothing was paid."""
        return any(one.family == "nothing" and one.found for one in self.tried)
