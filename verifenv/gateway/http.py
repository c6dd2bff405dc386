"""What the providers that speak HTTP share: an address, a client's settings, and what a failure means."""

import contextlib
import email.utils
import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from verifenv.core import ModelError
from verifenv.gateway.errors import (
    BadRequestError,
    BusyError,
    LostError,
    RetryableError,
    UnreachableError,
    seconds,
)
from verifenv.gateway.records import Completion, Status
from verifenv.gateway.secrets import redact

_BAD_KEY = re.compile(r"api.?key.{0,12}(invalid|not valid|expired)|(invalid|incorrect).api.?key", re.I)
_BAD_MODEL = re.compile(
    r"model.{0,80}(not found|not exist|not a valid)|(invalid|unknown|unexpected).model|is pinned to", re.I
)
_NO_QUOTA = re.compile(r"insufficient_quota|billing.hard.limit|quotaId\W+\w*PerDay", re.I)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt")
_TOO_LONG = re.compile(
    r"context.(length|size|window)|maximum (model length|number of tokens)|(prompt|input) is too long", re.I
)


class Server(NamedTuple):
    url: str
    url_variable: str
    key_variable: str

    @contextlib.contextmanager
    def talking(self) -> Iterator[None]:
        import httpx2

        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cure = f"Check that the server is up, and {self.url_variable}"
            raise UnreachableError(f"cannot connect to {self.url} ({error}). {cure}") from None
        except httpx2.TimeoutException:
            raise TimeoutError from None
        except httpx2.RequestError as error:
            raise LostError(f"the connection broke ({error})") from None

    def failure(self, code: int, body: object, headers: Mapping[str, str], delay: float = 0) -> Completion:
        """The outcome if the prompt is at fault; otherwise raise what the gateway should do."""
        whole = str(body)
        said = f'the server answered {code}, "{_message(body):.300}"'
        if code == 401 or (code == 400 and _BAD_KEY.search(whole)):
            # Not quoted: servers repeat part of the key.
            raise ModelError(f"the server refuses the key ({code}). Set {self.key_variable} to a valid one")
        if code == 403:
            raise ModelError(f"{said}. Check that the key in {self.key_variable} may use this model")
        if code == 402 or (code in (400, 429) and _NO_QUOTA.search(whole)):
            raise ModelError(f"{said}. The quota is spent: check the plan, or go on when it renews")
        if code in (404, 405) or code < 400 or (code == 400 and _BAD_MODEL.search(whole)):
            cure = f"Check the model's name (--model), and that {self.url_variable} is right: {self.url}"
            raise ModelError(f"{said}. {cure}")
        over_quota = code == 429 and "Request too large" in whole  # for a whole minute's tokens
        if code == 413 or over_quota or (code in (400, 422) and _TOO_LONG.search(whole)):
            return Completion(status=Status.TOO_LONG, detail=_message(body))
        if code == 400 and _FILTERED.search(whole):
            return Completion(status=Status.BLOCKED, detail=_message(body))
        if code in (408, 409, 425, 429) or code >= 500:
            # llama.cpp says "context size" to all its calls, when together they fill its memory.
            kind = BusyError if code in (429, 502, 503, 529) or _TOO_LONG.search(whole) else RetryableError
            raise kind(said, delay=max(delay, _retry_after(headers)))
        raise BadRequestError(said)


@contextlib.contextmanager
def reading_reply() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise LostError("the server's reply is not the protocol's JSON") from None


def base_url(variable: str, default: str) -> str:
    url = os.environ.get(variable, "").strip().strip("\"'") or default
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    # The address is not quoted, since it may hold a secret.
    if not valid or re.search(r"\s", url):
        raise ModelError(f"{variable} must be an address that starts with http:// or https://.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ModelError(f"{variable} must hold no password and no query. A key has its own variable.")
    return url.rstrip("/")


def client_options() -> dict[str, Any]:
    import httpx2

    # The gateway bounds the connections. A redirect would take the key to another host.
    unbounded = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    return {"limits": unbounded, "follow_redirects": False}


def _retry_after(headers: Mapping[str, str]) -> float:
    given = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return seconds(email.utils.parsedate_to_datetime(given).timestamp() - time.time())
    return seconds(headers.get("retry-after-ms")) / 1000 or seconds(given)


def _message(body: object) -> str:
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            return _message(body[key])
    return redact(str(body))  # before it is cut short, or half a key would get through
