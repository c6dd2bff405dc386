"""The one way to a language model.

A `Gateway` takes a `Request` and returns a `Completion`. It looks in its cache, waits until its limits allow
a call, hands the request to a `Provider`, and retries what may work later.
"""

from verifenv.gateway.errors import BadRequestError, BusyError, CapError, RetryableError
from verifenv.gateway.gateway import Gateway
from verifenv.gateway.images import Image
from verifenv.gateway.limits import Usage
from verifenv.gateway.providers import DEFAULT_MODEL, Provider
from verifenv.gateway.records import Completion, Message, Request, Status

__all__ = [
    "DEFAULT_MODEL",
    "BadRequestError",
    "BusyError",
    "CapError",
    "Completion",
    "Gateway",
    "Image",
    "Message",
    "Provider",
    "Request",
    "RetryableError",
    "Status",
    "Usage",
]
