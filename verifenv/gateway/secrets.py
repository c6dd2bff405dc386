"""Read keys from the environment, and keep them out of all that leaves the gateway."""

import os
import re
from functools import cache

from verifenv.core import ModelError

_KEY_NAME = re.compile(r"API_?KEY$", re.IGNORECASE)
# Servers with no check take any word, such as "ollama" or "not-needed".
_PLACEHOLDER = re.compile(r".{0,7}|[A-Za-z-]{8,11}|\d+")
_RANDOM_LOOKING = re.compile(r"(?=.*\d)\S{20,}")


def read_key(*variables: str) -> tuple[str, str] | None:
    """The first of these variables that is set, and its key."""
    for variable in variables:
        if key := _trimmed(os.environ.get(variable, "")):
            if not re.fullmatch(r"[!-~]+", key):
                raise ModelError(f"{variable} holds a space or a character that no key has. Copy it again.")
            return variable, key
    return None


def redact(text: str, *, answer: bool = False) -> str:
    """Blank the value of every variable that is named like a secret, so any provider's too."""
    secrets = {name: _trimmed(os.environ.get(name, "")) for name in filter(_is_secret, os.environ)}
    for name, secret in sorted(secrets.items(), key=lambda item: -len(item[1])):
        if len(secret) >= 4 and (not answer or _is_no_word(name, secret)):
            text = text.replace(secret, f"[{name}]")
    return text


@cache
def _is_secret(name: str) -> bool:
    return name.upper().endswith(("KEY", "TOKEN", "SECRET", "PASSWORD"))


def _is_no_word(name: str, secret: str) -> bool:
    """An answer is scored, so it keeps whatever it may hold by chance."""
    return not _PLACEHOLDER.fullmatch(secret) and bool(
        _KEY_NAME.search(name) or _RANDOM_LOOKING.fullmatch(secret)
    )


def _trimmed(value: str) -> str:
    return value.strip().strip("\"'")  # an env file's quotes and line end are often kept
