"""Read keys from the environment, and keep them out of all that leaves the gateway."""

import os
import re
from functools import cache
from typing import NamedTuple

from verifenv.core import ModelError

_KEY_NAME = re.compile(r"API_?KEY$", re.IGNORECASE)
# Servers with no check take any word, such as "ollama" or "not-needed".
_PLACEHOLDER = re.compile(r".{0,7}|[A-Za-z-]{8,11}|\d+")
_RANDOM_LOOKING = re.compile(r"(?=.*\d)\S{20,}")


class ApiKey(NamedTuple):
    """A key, and the environment variable that it came from."""

    variable: str
    value: str


def read_key(*variables: str) -> ApiKey | None:
    """Return the key in the first of these environment variables that is set, or None."""
    for variable in variables:
        key = _read_variable(variable)
        if not key:
            continue
        if not re.fullmatch(r"[!-~]+", key):
            raise ModelError(f"{variable} holds a space or a character that no key has. Copy it again.")
        return ApiKey(variable, key)
    return None


def redact(text: str, *, answer: bool = False) -> str:
    """Replace the value of each environment variable that is named like a secret with that name.

    Args:
        text: What is about to be shown or stored.
        answer: Whether the text will be scored. Then only values that look like a real key are replaced,
            since an answer may hold a plain word or a number by chance.
    """
    secrets = {name: _read_variable(name) for name in os.environ if _is_named_like_secret(name)}
    longest_first = sorted(secrets.items(), key=lambda item: -len(item[1]))
    for name, secret in longest_first:
        if len(secret) >= 4 and (not answer or _looks_like_key(name, secret)):
            text = text.replace(secret, f"[{name}]")
    return text


@cache
def _is_named_like_secret(name: str) -> bool:
    return name.upper().endswith(("KEY", "TOKEN", "SECRET", "PASSWORD"))


def _looks_like_key(name: str, value: str) -> bool:
    if _PLACEHOLDER.fullmatch(value):
        return False
    return bool(_KEY_NAME.search(name) or _RANDOM_LOOKING.fullmatch(value))


def _read_variable(name: str) -> str:
    return os.environ.get(name, "").strip().strip("\"'")  # an env file's quotes and line end are often kept
