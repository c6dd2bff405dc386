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
    LostReplyError,
    RetryableError,
    UnreachableError,
    parse_seconds,
)
from verifenv.gateway.records import Completion, Status
from verifenv.gateway.secrets import redact

# Servers use one status code for many faults, so the fault is read from the error's text.
_BAD_KEY = re.compile(r"api.?key.{0,12}(invalid|not valid|expired)|(invalid|incorrect).api.?key", re.I)
_BAD_MODEL = re.compile(
    r"model.{0,80}(not found|not exist|not a valid)|(invalid|unknown|unexpected).model|is pinned to", re.I
)
_NO_QUOTA = re.compile(r"insufficient_quota|billing.hard.limit|quotaId\W+\w*PerDay", re.I)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt")
# OpenRouter's moderation and guardrails answer 403, as servers do to a key that may not be used.
_MODERATED = re.compile(
    r"flagged_input|requires moderation|input was flagged|content_policy_violation|Request blocked: "
)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|maximum (model length|allowed length|number of tokens)"
    r"|(prompt|input) is too long",
    re.I,
)


class Server(NamedTuple):
    """A server's address, and the environment variables that error messages tell the user to check."""

    url: str
    url_variable: str
    key_variable: str

    @contextlib.contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn the HTTP client's exceptions into those that the gateway acts on."""
        import httpx2

        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cure = f"Check that the server is up, and {self.url_variable}"
            raise UnreachableError(f"cannot connect to {self.url} ({error}). {cure}") from None
        except httpx2.TimeoutException:
            raise TimeoutError from None
        except httpx2.RequestError as error:
            raise LostReplyError(f"the connection broke ({error})") from None

    def handle_failure(
        self, code: int, body: object, headers: Mapping[str, str], delay: float = 0
    ) -> Completion:
        """Return the completion for a prompt that is too long or blocked. For any other failure, raise.

        Args:
            code: The HTTP status code.
            body: The reply, parsed if it was JSON.
            headers: The reply's headers, which may ask for a delay.
            delay: The seconds of delay that the body asks for.
        """
        text = str(body)
        message = _error_message(body)
        problem = f'the server answered {code}, "{message:.300}"'
        if code == 403 and _MODERATED.search(text):
            return Completion(status=Status.BLOCKED, detail=message)
        self._raise_if_setup_is_wrong(code, text, problem)

        is_over_minute_quota = code == 429 and "Request too large" in text
        is_over_context = code in (400, 422) and _TOO_LONG.search(text)
        if code == 413 or is_over_minute_quota or is_over_context:
            return Completion(status=Status.TOO_LONG, detail=message)
        if code == 400 and _FILTERED.search(text):
            return Completion(status=Status.BLOCKED, detail=message)
        if code not in (408, 409, 425, 429) and code < 500:
            raise BadRequestError(problem)

        delay = max(delay, _retry_after(headers))
        # llama.cpp says "context size" to all its calls, when together they fill its memory.
        if code in (429, 502, 503, 529) or _TOO_LONG.search(text):
            raise BusyError(problem, delay=delay)
        raise RetryableError(problem, delay=delay)

    def _raise_if_setup_is_wrong(self, code: int, text: str, problem: str) -> None:
        """Raise `ModelError` if the key, the quota, the model's name or the address is at fault."""
        if code == 401 or (code == 400 and _BAD_KEY.search(text)):
            # The server's message is not quoted, since servers repeat part of the key.
            raise ModelError(f"the server refuses the key ({code}). Set {self.key_variable} to a valid one")
        if code == 403:
            raise ModelError(f"{problem}. Check that the key in {self.key_variable} may use this model")
        if code == 402 or (code in (400, 429) and _NO_QUOTA.search(text)):
            raise ModelError(f"{problem}. The quota is spent: check the plan, or go on when it renews")
        if code in (404, 405) or code < 400 or (code == 400 and _BAD_MODEL.search(text)):
            cure = f"Check the model's name (--model), and that {self.url_variable} is right: {self.url}"
            raise ModelError(f"{problem}. {cure}")


@contextlib.contextmanager
def translating_bad_json() -> Iterator[None]:
    """Turn the exceptions of reading a reply with the wrong shape into a `LostReplyError`."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise LostReplyError("the server's reply is not the protocol's JSON") from None


def base_url(variable: str, default: str) -> str:
    """Return the checked address in an environment variable, or the default if it is not set."""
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
    """Return the settings of the HTTP client."""
    import httpx2

    # The gateway bounds the connections. A redirect would take the key to another host.
    unbounded = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    return {"limits": unbounded, "follow_redirects": False}


def _retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds that the headers ask for, as a date, in milliseconds or in seconds. Else 0."""
    header = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        date = email.utils.parsedate_to_datetime(header)
        return parse_seconds(date.timestamp() - time.time())
    milliseconds = parse_seconds(headers.get("retry-after-ms"))
    return milliseconds / 1000 if milliseconds else parse_seconds(header)


def _error_message(body: object) -> str:
    """Return the innermost message of an error's body, without secrets."""
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            return _error_message(body[key])
    return redact(str(body))  # before it is cut short, or half a key would get through
