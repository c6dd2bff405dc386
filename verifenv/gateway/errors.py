"""The ways in which a call can fail. `ModelError`, which stops a run, is in `core`."""

import math

from verifenv.core import ModelError, VerifenvError


class CapError(ModelError):
    """The next call could pass `max_calls` or `max_total_tokens`, so it was not sent.

    Args:
        *args: The message, which names the cap to raise.

    Example:
        >>> from verifenv import ModelError
        >>> issubclass(CapError, ModelError)  # so it stops a run
        True
    """


class RetryableError(VerifenvError):
    """A provider raises this when a call failed but may work later. The gateway then tries again.

    Args:
        message: What went wrong.
        delay: The seconds that the server asks callers to wait, as a number or as text such as "2.5s".
            The gateway holds back every call for that long.

    Example:
        >>> RetryableError("the server is restarting", delay="2.5s").delay
        2.5
    """

    def __init__(self, message: str, *, delay: float | str | None = None) -> None:
        super().__init__(message)
        self.delay = parse_seconds(delay)


class BusyError(RetryableError):
    """A provider raises this when its server takes no calls at present, whatever the prompt.

    The gateway tries again. If the server is still busy after the retries, the run stops, so that no prompt
    is blamed for it.

    Args:
        message: What the server said.
        delay: The seconds that the server asks callers to wait.

    Example:
        >>> BusyError("too many requests", delay=30).delay
        30.0
    """


class BadRequestError(VerifenvError):
    """A provider raises this when its server refuses a request, and would do so again.

    The gateway does not retry. It returns a completion with the status `bad_request`.

    Args:
        *args: The message, which becomes the completion's `detail`.

    Example:
        >>> str(BadRequestError("the image is too small"))
        'the image is too small'
    """


class LostReplyError(RetryableError):
    """No readable reply came, though the server may have made one and billed for it."""


class ResendError(RetryableError):
    """The provider has learnt how its server must be asked. It asks again, even with no retries left."""


class ResendPaidError(ResendError, LostReplyError):
    """It learnt that from a reply, which the server may have billed for."""


class UnreachableError(RetryableError):
    """No connection was made."""


def parse_seconds(value: object) -> float:
    """Return a length of time such as 3 or "3s" in seconds, or 0 if the value is not one."""
    try:
        seconds = float(str(value).removesuffix("s"))
    except ValueError:
        return 0.0
    return seconds if 0 < seconds < math.inf else 0.0
