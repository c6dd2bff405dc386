"""How a call can fail. `ModelError`, which stops a run, is in `core`."""

import contextlib
import math

from verifenv.core import ModelError, VerifenvError


class CapError(ModelError):
    """The next call could pass `max_calls` or `max_total_tokens`, so it was not sent."""


class RetryableError(VerifenvError):
    """A provider's call failed, and may work later. `delay` is the seconds that the server asks for."""

    def __init__(self, message: str, *, delay: float | str | None = None) -> None:
        super().__init__(message)
        self.delay = seconds(delay)


class BadRequestError(VerifenvError):
    """A provider's server refuses this request, and would do so again."""


class LostError(RetryableError):
    """No readable reply came, though the server may have made one and billed for it."""


class UnreachableError(RetryableError):
    """No connection was made."""


class BusyError(RetryableError):
    """The server takes no calls just now, whatever they ask."""


def seconds(value: object) -> float:
    """0 for whatever is no length of time."""
    with contextlib.suppress(ValueError):
        if 0 < (number := float(str(value).removesuffix("s"))) < math.inf:
            return number
    return 0.0
