"""What the verifiers that run answers have in common."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

from verifenv.core import Result, Task, Verdict, VerifierWarning, abstain
from verifenv.sandbox import Outcome, UnavailableError

MEGABYTE = 2**20
REASON_OF_LIMIT = {
    "time": "timeout",
    "memory": "memory_limit",
    "processes": "process_limit",
    "output": "output_limit",
    "disk": "output_limit",
}


def beyond_limits(*outcomes: Outcome) -> Result | None:
    """Return an abstention if one of the jobs exceeded a limit, and otherwise None."""
    exceeded = next((outcome.exceeded for outcome in outcomes if outcome.exceeded), None)
    return abstain(REASON_OF_LIMIT[exceeded]) if exceeded else None


def abstains_without_tools(verifier: Callable[..., Result]) -> Callable[..., Result]:
    """Wrap a verifier so that a missing sandbox or tool is an abstention, with a warning."""

    @functools.wraps(verifier)
    def guarded(answer: str, task: Task, **options: Any) -> Result:
        try:
            return verifier(answer, task, **options)
        except UnavailableError as error:
            # A learner reads no detail, and would train on zeros without a sound.
            warnings.warn(str(error), VerifierWarning, stacklevel=1)
            return Result(Verdict.ABSTAIN, 0.0, "missing_verifier", str(error))

    return guarded
