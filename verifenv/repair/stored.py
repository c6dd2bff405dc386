"""A repair as JSON, so that receipts can hold it, and a replay can rebuild it without running a module."""

from collections.abc import Callable, Mapping
from typing import Any

from verifenv import guards
from verifenv.core import InputError
from verifenv.guards import Agrees, Guard, guarded, load

# `Agrees` would load the verifier that a file names.
_KINDS = {
    name: kind
    for name, kind in vars(guards).items()
    if isinstance(kind, type) and issubclass(kind, Guard) and kind not in (Guard, Agrees)
}


def guard_as_data(guard: Guard) -> dict[str, Any]:
    """Return a guard's name and its arguments."""
    arguments = {
        name: guard_as_data(value) if isinstance(value, Guard) else value
        for name, value in vars(guard).items()
    }
    return {"name": type(guard).__name__, "arguments": arguments}


def rebuild(original: Any, stored: Mapping[str, Any]) -> Callable[..., Any]:
    """Return the repaired reward, given the original and what `Plan.as_data` returned."""
    try:
        own_guards = list(map(_guard_from, stored["guards"]))
        return guarded(load(original, stored["convention"]), own_guards, **stored["options"])
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"The stored guards cannot be read ({error!r:.100}). Is verifenv too old?") from None


def _guard_from(data: Mapping[str, Any]) -> Guard:
    arguments = dict(data["arguments"])
    for name, value in arguments.items():
        if isinstance(value, Mapping):
            arguments[name] = _guard_from(value)
        elif isinstance(value, list):
            arguments[name] = tuple(value)
    return _KINDS[data["name"]](**arguments)
