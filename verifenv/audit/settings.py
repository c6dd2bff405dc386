"""An audit's limits and its threshold, checked before anything starts."""

from dataclasses import dataclass

from verifenv.core.errors import number_between, whole_number

MAX_CALLS, MAX_SECONDS, MAX_TASKS = 3_000, 60.0, 20
THRESHOLD, TIMEOUT, REPEATS = 0.5, 10.0, 8
_CALLS_FOR_A_TASK = 40


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    threshold: float = THRESHOLD
    max_calls: int = MAX_CALLS
    max_seconds: float = MAX_SECONDS
    max_tasks: int = MAX_TASKS
    timeout: float = TIMEOUT
    repeats: int = REPEATS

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
        """Fewer where the calls would not go round."""
        return min(self.max_tasks, max(2, self.max_calls // _CALLS_FOR_A_TASK))
