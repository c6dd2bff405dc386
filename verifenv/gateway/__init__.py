"""The one way to a language model. See docs/models.md."""

from verifenv.gateway.errors import BadRequestError, BusyError, CapError, RetryableError
from verifenv.gateway.gateway import Gateway
from verifenv.gateway.limits import Usage
from verifenv.gateway.providers import DEFAULT_MODEL, Provider
from verifenv.gateway.records import Completion, Image, Message, Request, Status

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
