"""A built-in verifier's options. They are part of its name, so they reach wherever a name does."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.core.errors import unknown

_WITH_OPTIONS = re.compile(r"([a-z-]+)\(([^:]*)\)")  # with a colon, it would name a file
_FORMS = ("number", "expanded", "factored")


class Option(NamedTuple):
    wants: str
    allows: Callable[[Any], bool]


DIGITS = Option(
    "a whole number from 1 to 100, or None", lambda v: v is None or (type(v) is int and 1 <= v <= 100)
)
FORM = Option(f"one of {', '.join(_FORMS)}", lambda v: v is None or v in _FORMS)
TOLERANCE = Option(
    "a share from 0 to below 1, such as 0.05", lambda v: type(v) in (int, float) and 0 <= v < 1
)


def join(name: str, options: Mapping[str, Any]) -> str:
    """
    >>> join("math(form=factored)", {"digits": 3})
    'math(form=factored, digits=3)'
    """
    name, earlier = split(name)
    settings = ", ".join(f"{key}={value}" for key, value in {**earlier, **options}.items())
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


def check(name: str, given: Mapping[str, Any], offered: Mapping[str, Option]) -> None:
    for key, value in given.items():
        if not offered:
            raise InputError(f"The verifier {name!r} has no options, but was given {key!r}.")
        if key not in offered:
            raise unknown(f"option of {name}", key, offered)
        if not offered[key].allows(value):
            raise InputError(f"{key} must be {offered[key].wants}, got {value!r}.")


def _value(text: str) -> Any:
    if re.fullmatch(r"\d{1,9}", text):
        return int(text)
    try:
        return float(text)
    except ValueError:
        return None if text.lower() == "none" else text
