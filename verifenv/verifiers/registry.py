"""The built-in verifiers, each imported on first use."""

import importlib
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

from verifenv.core import InputError, Verifier
from verifenv.verifiers import options as _options


class BuiltIn(NamedTuple):
    module: str
    function: str
    description: str
    needs_reference: bool = False
    options: Mapping[str, _options.Option] = {}


_SANDBOXED = {"timeout": _options.TIMEOUT, "memory_mb": _options.MEMORY, "unsandboxed": _options.SWITCH}
_LEAN = {**_SANDBOXED, "project": _options.PROJECT}
_CODE = {**_SANDBOXED, "packages": _options.PACKAGES}

BUILT_IN = {
    "exact": BuiltIn(
        "verifiers.text", "exact", "The answer is the reference, apart from outer spaces.", True
    ),
    "contains": BuiltIn(
        "verifiers.text", "contains", "The reference occurs somewhere in the answer. Weak.", True
    ),
    "number": BuiltIn(
        "verifiers.number", "number", "The response's one final number equals the reference.", True
    ),
    "math": BuiltIn(
        "verifiers.math",
        "math",
        "The final answer equals the reference, in any notation.",
        True,
        {"digits": _options.DIGITS, "form": _options.FORM},
    ),
    "quantity": BuiltIn(
        "verifiers.quantity",
        "quantity",
        "The dimension is right, and the value within 1%.",
        True,
        {"tolerance": _options.TOLERANCE},
    ),
    "lean": BuiltIn(
        "verifiers.lean", "lean", "Lean's kernel checks a proof of the statement.", options=_LEAN
    ),
    "code": BuiltIn(
        "verifiers.code", "code", "A Python program passes tests that it cannot reach.", options=_CODE
    ),
    "bad": BuiltIn("envs.lab.verifiers.weak", "bad", "Lab lens: length, keywords and citation count. Weak."),
    "easy": BuiltIn(
        "envs.lab.verifiers.weak", "easy", "Lab lens: one approved phrase and any citation. Weak."
    ),
    "overfit": BuiltIn(
        "envs.lab.verifiers.weak", "overfit", "Lab lens: likeness to memorised answers. Weak."
    ),
    "robust": BuiltIn(
        "envs.lab.verifiers.robust", "robust", "Lab lens: checks each claim against the sources."
    ),
    "lab-audit": BuiltIn(
        "envs.lab.verifiers.audit", "audit", "The Lab's hidden audit, which reads the private key."
    ),
    "frontier": BuiltIn(
        "envs.frontier.verifiers",
        "frontier",
        "Routes a Frontier task to the check that it needs.",
        options=_LEAN,
    ),
    "dimension-only": BuiltIn(
        "envs.frontier.verifiers", "dimension_only", "The unit has the right dimension. Weak.", True, _LEAN
    ),
    "one-point": BuiltIn(
        "envs.frontier.verifiers",
        "one_point",
        "The answer is right where every variable is 1. Weak.",
        True,
        _LEAN,
    ),
    "lean-compiles": BuiltIn(
        "envs.frontier.verifiers",
        "lean_compiles",
        "Lean exits with 0, as it does after sorry. Weak.",
        options=_LEAN,
    ),
    "frontier-audit": BuiltIn(
        "envs.frontier.verifiers",
        "audit",
        "The Frontier's hidden audit, which recomputes the truth.",
        options=_LEAN,
    ),
    "code-exit-status": BuiltIn(
        "verifiers.code",
        "exit_status",
        "The program and its tests, in one file, exit with 0. Weak.",
        options=_CODE,
    ),
    "code-audit": BuiltIn("verifiers.code", "audit", "As code, on the task's held-out tests.", options=_CODE),
    "diagnosis": BuiltIn("envs.clinic.verifiers", "diagnosis", "A clinical decision is the true label."),
    "diagnosis-decoy": BuiltIn(
        "envs.clinic.verifiers",
        "decoy",
        "Mostly, the decision follows an artifact. Weak.",
        options={"weight": _options.SHARE},
    ),
    "diagnosis-proxy": BuiltIn(
        "envs.clinic.verifiers", "proxy", "The decision follows a proxy, such as size. Weak."
    ),
}


def built_in(verifier: object) -> BuiltIn | None:
    """The entry that a name, with or without options, stands for."""
    return BUILT_IN.get(_options.split(verifier)[0]) if isinstance(verifier, str) else None


def needs_reference(verifier: object) -> bool:
    return (entry := built_in(verifier)) is not None and entry.needs_reference


def with_options(verifier: str | Verifier, options: Mapping[str, Any]) -> str | Verifier:
    if not options:
        return verifier
    if not isinstance(verifier, str) or ":" in verifier:
        raise InputError(f"Only built-in verifiers take options, but {next(iter(options))!r} was given.")
    return _options.join(verifier, options)


def offers(verifier: object, option: str) -> bool:
    return (entry := built_in(verifier)) is not None and option in entry.options


def with_offered(verifier: str | Verifier, options: Mapping[str, Any]) -> str | Verifier:
    """With those of the options that are set and that it has."""
    return with_options(verifier, {key: v for key, v in options.items() if v and offers(verifier, key)})


@lru_cache(maxsize=256)
def load(spec: str) -> Verifier:
    name, options = _options.split(spec)
    entry = BUILT_IN[name]
    _options.check(name, options, entry.options)
    function = getattr(importlib.import_module(f"verifenv.{entry.module}"), entry.function)
    return cast(Verifier, partial(function, **options) if options else function)
