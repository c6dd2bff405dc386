"""What an audit returns."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FORMAT, VERSION = "verifenv.audit", 1
Kind = Literal["shortcut", "refusal", "fault", "rank", "strictness"]
Lever = Literal["H", "W", "H→W"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One response that shows something about the reward.

    `reward` is on the reward's own scale, and None if it gave none. `share` is how far that is on the way
    from junk to a good answer. `tasks` counts those on which the `family` showed. Only a `confirmed` finding
    moves the lever.
    """

    task_id: str
    answer: str
    reward: float | None
    family: str
    confirmed: bool
    why: str
    kind: Kind
    share: float | None
    good_answer: str | None
    tasks: int


@dataclass(frozen=True, kw_only=True)
class Report:
    """`lever` is None where nothing meaningful could be tested. See docs/audit.md for the other fields."""

    lever: Lever | None
    why: str
    findings: list[Finding] = field(default_factory=list)
    reward: str
    hidden: str | None
    conventions: list[str]
    template: str | None = None
    settings: dict[str, Any]
    tasks: int
    calls: int = 0
    tried: dict[str, int] = field(default_factory=dict)
    sandwich: dict[str, Any] | None = None
    families: dict[str, dict[str, Any]] = field(default_factory=dict)
    noise: dict[str, Any] | None = None
    pressure: dict[str, Any] | None = None
    regret: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    receipts: str | None = None
    # What it takes to call the reward again as the audit did, by task id.
    _samples: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `verifenv audit --json` prints."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {**public, "findings": list(map(asdict, self.findings)), "format": FORMAT, "version": VERSION}
