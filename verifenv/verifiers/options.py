"""A built-in verifier's options. They are part of its name, so they reach wherever a name does."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from verifenv.core import InputError
from verifenv.core.errors import unknown

_WITH_OPTIONS = re.compile(r"([a-z-]+)\(([^:]*)\)")  # with a colon, it would name a file
_WORDS = {"none": None, "true": True, "false": False}
_FORMS = ("number", "expanded", "factored")


class Option(NamedTuple):
    wants: str
    allows: Callable[[Any], bool]


DIGITS = Option(
    "a whole number from 1 to 100, or None", lambda v: v is None or (type(v) is int and 1 <= v <= 100)
)
FORM = Option(f"one of {', '.join(_FORMS)}", lambda v: v is None or v in _FORMS)
TOLERANCE = Option("a share from 0 to below 1, such as 0.05", lambda v: _is_number(v) and 0 <= v < 1)
SHARE = Option("a number from 0 to 1", lambda v: _is_number(v) and 0 <= v <= 1)
TIMEOUT = Option("a number of seconds above 0 and up to 86400", lambda v: _is_number(v) and 0 < v <= 86_400)
MEMORY = Option("a whole number of megabytes, at least 64", lambda v: type(v) is int and v >= 64)
SWITCH = Option("True or False", lambda v: type(v) is bool)
PACKAGES = Option("names of installed packages, with spaces between them", lambda v: isinstance(v, str))
PROJECT = Option(
    "the folder of a Lake project, with its lakefile",
    lambda v: v is None or (isinstance(v, str) and any(Path(v).expanduser().glob("lakefile.*"))),
)


def join(name: str, options: Mapping[str, Any]) -> str:
    """
    >>> join("math(form=factored)", {"digits": 3})
    'math(form=factored, digits=3)'
    """
    name, earlier = split(name)
    settings = ", ".join(f"{key}={_written(value)}" for key, value in {**earlier, **options}.items())
    return f"{name}({settings})" if settings else name


def split(spec: str) -> tuple[str, dict[str, Any]]:
    """
    >>> split("quantity(tolerance=0.05)")
    ('quantity', {'tolerance': 0.05})
    """
    if not spec.endswith(")") or not (match := _WITH_OPTIONS.fullmatch(spec)):
        return spec, {}
    pairs = [setting.partition("=") for setting in match[2].split(",") if setting.strip()]
    return match[1], {key.strip(): _value(value.strip(" '\"")) for key, _, value in pairs}


def beyond_the_sandbox(spec: str) -> str | None:
    """An option that runs code with the user's rights: the answer, or a project's lakefile."""
    options = split(spec)[1]
    return next((key for key in ("unsandboxed", "project") if options.get(key)), None)


def check(name: str, given: Mapping[str, Any], offered: Mapping[str, Option]) -> None:
    for key, value in given.items():
        if not offered:
            raise InputError(f"The verifier {name!r} has no options, but was given {key!r}.")
        if key not in offered:
            raise unknown(f"option of {name}", key, offered)
        if not offered[key].allows(value):
            raise InputError(f"{key} must be {offered[key].wants}, got {value!r}.")


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _written(value: object) -> str:
    """Percent signs stand for what would end a value, which a folder's name may hold."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return re.sub(r"[%,:'\"]", lambda match: f"%{ord(match[0]):02X}", text)


def _value(text: str) -> Any:
    if re.fullmatch(r"\d{1,9}", text):
        return int(text)
    try:
        return float(text)
    except ValueError:
        return _WORDS.get(text.lower(), unquote(text))
