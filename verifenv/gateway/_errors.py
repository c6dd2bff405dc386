"""How a call can fail. `ModelError`, which stops a run, is in `core`."""

from verifenv.core import ModelError, VerifenvError


class CapError(ModelError):
    """The next call could pass `max_calls` or `max_total_tokens`, so it was not sent."""


class RetryableError(VerifenvError):
    """A provider's call failed, and may work later. `delay` is the seconds that the server asks for."""

    def __init__(self, message: str, *, delay: float | None = None) -> None:
        super().__init__(message)
        self.delay = delay


class RefusedError(VerifenvError):
    """A provider's server refuses this request, and would do so again."""


class LostError(RetryableError):
    """No readable reply came, though the server may have made one and billed for it."""


class UnreachableError(RetryableError):
    """No connection was made."""


class BusyError(RetryableError):
    """The server takes no calls just now, whatever they ask."""
