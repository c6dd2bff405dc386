"""Read a TOML file that a person wrote, with errors in that person's terms."""

import re
import tomllib
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from verifenv.core import InputError
from verifenv.core.errors import unknown
from verifenv.core.fences import unfenced
from verifenv.tasks.text import decode

S = TypeVar("S", bound=Struct)


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    """Return the document in a file's bytes. `name` is for messages."""
    text = re.sub(r"\r\n?", "\n", unfenced(decode(data, name)))
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cure = "Text goes in straight quotes, and in single ones if it has backslashes."
        raise InputError(f"{name} is not TOML: {error}. {cure}") from None


def as_struct(document: object, kind: type[S], kind_at: Callable[[str], type[Struct]]) -> S:
    """Return a document as a struct, or raise an `InputError` that names the key at fault.

    Args:
        document: What `parse_toml` returned, or a table of it.
        kind: The struct of the whole.
        kind_at: Returns the struct of the inner table at a place such as "strata[0].cases".
    """
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
    place = place.rstrip("`")
    match = re.search("unknown field `(.*)`", problem, re.DOTALL)
    if match is None:
        problem = problem.replace("`", "").replace(" | null", "")
        raise InputError(f"{place}: {problem}." if place else f"{problem}.")
    key = match[1]
    if not place:
        raise unknown("key", key, kind.__struct_fields__)
    hint = ". The file's own keys go above the first [table]" if key in kind.__struct_fields__ else ""
    raise unknown(f"key of {place}", key, kind_at(place).__struct_fields__, also=hint)
