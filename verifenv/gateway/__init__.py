"""The one way to a language model. See docs/models.md."""

from verifenv.gateway._errors import BadRequestError, BusyError, CapError, RetryableError
from verifenv.gateway._gateway import Gateway
from verifenv.gateway._limits import Usage
from verifenv.gateway._providers import DEFAULT_MODEL, Provider
from verifenv.gateway._records import Completion, Image, Message, Request, Status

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
