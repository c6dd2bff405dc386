"""Run a job in a warm Lean, within its limits. Nothing here decides a verdict."""

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from verifenv.core import Result
from verifenv.sandbox import Limits, Outcome, find_bubblewrap, workers
from verifenv.verifiers.lean.toolchain import Toolchain, find_toolchain
from verifenv.verifiers.sandboxed import MEGABYTE, beyond_limits

SECONDS = 30.0
MEMORY_MB = 4096
_MAX_OUTPUT = 64 * MEGABYTE


class Settings(NamedTuple):
    """The Lean that is run, its sandbox and its limits."""

    toolchain: Toolchain
    bubblewrap: str | None
    limits: Limits


class UnsettledError(Exception):
    """Carries a result past a cache, since another try might change it."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result


def settings_of(
    project: str | None = None,
    timeout: float = SECONDS,
    memory_mb: int = MEMORY_MB,
    unsandboxed: bool = False,
) -> Settings:
    """Return the settings for `lean`'s options. Raise `UnavailableError` if a tool is missing."""
    toolchain = find_toolchain(Path(project).expanduser().resolve() if project else None)
    limits = Limits(timeout, memory_mb * MEGABYTE, _MAX_OUTPUT, cap_addresses=False)
    return Settings(toolchain, find_bubblewrap(unsandboxed), limits)


def ask(
    action: str,
    imports: Sequence[str],
    request: Mapping[str, object],
    settings: Settings,
    stdin: bytes = b"",
) -> tuple[Outcome, float]:
    """Run a job, and return its outcome and the seconds that it took once the worker was ready."""
    # Lean's JSON has no surrogate pairs, and its strings no lone ones.
    encoded = json.dumps(request, ensure_ascii=False).encode(errors="replace")
    with workers(settings.toolchain.program(action, imports, settings.bubblewrap)) as (worker,):
        started = time.monotonic()
        worker.start(encoded, settings.limits, stdin=stdin)
        outcome = worker.finish()
    exceeded = beyond_limits(outcome)
    if exceeded:
        raise UnsettledError(exceeded)
    return outcome, time.monotonic() - started
