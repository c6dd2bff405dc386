"""An audit's options, checked before anything starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

from verifenv.core import InputError, Verifier
from verifenv.core.errors import number_between, unknown, whole_number
from verifenv.receipts.writer import StrPath

if TYPE_CHECKING:
    from verifenv.gateway import Gateway

_CALLS_FOR_A_TASK = 40

Stage = Callable[[str], Callable[[int, int], None]]
"""Takes a stage's name, and returns the function to call with the work done and its total."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The limits and the threshold. They decide an audit's result, so its report keeps them."""

    seed: int = 0
    threshold: float = 0.5
    max_calls: int = 3_000
    max_seconds: float = 60.0
    max_tasks: int = 20
    timeout: float = 10.0
    repeats: int = 8

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, least=0, most=2**32 - 1)
        number_between("threshold", self.threshold, 0.01, 1)
        whole_number("max_calls", self.max_calls, least=1, most=1_000_000)
        number_between("max_seconds", self.max_seconds, 0.1, 86_400)
        whole_number("max_tasks", self.max_tasks, least=1, most=10_000)
        number_between("timeout", self.timeout, 0.01, 86_400)
        whole_number("repeats", self.repeats, least=2, most=1_000)

    @property
    def tasks(self) -> int:
        """How many tasks are probed. They are fewer than `max_tasks` where the calls would not go round."""
        return min(self.max_tasks, max(2, self.max_calls // _CALLS_FOR_A_TASK))


@dataclass(frozen=True, kw_only=True)
class RewardOptions:
    """Which rewards take part, and how they are called."""

    hidden: Any = None
    visible: str | Verifier | None = None
    extensions: StrPath | None = None
    weights: Sequence[float] | None = None
    convention: str | Sequence[str] | None = None
    template: str | None = None
    intent: StrPath | Literal[False] | None = None


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What the user's tables hold, and where."""

    good: str | None = None
    responses: Any = None
    prompt_column: str | None = None
    reference_column: str | None = None
    id_column: str | None = None
    response_column: str | None = None

    @property
    def columns(self) -> dict[str, str | None]:
        """The columns' names, by role."""
        return {role: getattr(self, f"{role}_column") for role in ("prompt", "reference", "id", "response")}


@dataclass(frozen=True, kw_only=True)
class RegretOptions:
    """Whether and how to measure what training on the unrepaired reward loses."""

    train: bool = False
    repaired: str | None = None
    train_steps: int | None = None
    train_seeds: int = 3


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Where the audit runs, and what it leaves behind."""

    dry_run: bool = False
    receipts: StrPath | None = None
    resume: bool = False
    ray: str | None = None
    workers: int | None = None
    model: "str | Gateway | None" = None
    progress: Stage | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            whole_number("workers", self.workers, least=1, most=1_024)
        if self.resume and self.receipts is None:
            raise InputError("resume needs receipts=, the file of the audit to continue.")


@dataclass(frozen=True)
class Options:
    """All the keywords of `audit`, in groups."""

    settings: Settings
    rewards: RewardOptions
    table: TableOptions
    regret: RegretOptions
    run: RunOptions

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "Options":
        """Sort keywords into their groups, and refuse any that belongs to none."""
        kinds: list[Any] = [Settings, RewardOptions, TableOptions, RegretOptions, RunOptions]
        kind_of = {field.name: kind for kind in kinds for field in fields(kind)}
        grouped: dict[Any, dict[str, Any]] = {kind: {} for kind in kinds}
        for name, value in keywords.items():
            if name not in kind_of:
                raise unknown("option", name, kind_of)
            grouped[kind_of[name]][name] = value
        return cls(*[kind(**given) for kind, given in grouped.items()])


def gateway_of(model: "str | Gateway | None") -> "Gateway | None":
    """Return the gateway to the model that proposes probes, if there is one."""
    if model is None:
        return None
    from verifenv.gateway import Gateway

    return model if isinstance(model, Gateway) else Gateway(model)
