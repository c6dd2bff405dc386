"""Check each built-in verifier on cases whose verdict is known, and list what is installed."""

import platform
import subprocess
import warnings
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any

from verifenv.core import VerifierWarning
from verifenv.core.builtin import KnownCase, resolve
from verifenv.core.version import __version__
from verifenv.sandbox import UnavailableError, find_bubblewrap
from verifenv.sandbox.machines.engine import find_engine
from verifenv.verifiers import verify
from verifenv.verifiers.lean.toolchain import find_toolchain
from verifenv.verifiers.registry import BUILT_IN

# Each package, with the extra that installs it.
_PACKAGES = {
    **dict.fromkeys(("gymnasium", "numpy", "mpmath", "sympy", "pint", "google-genai"), "required"),
    **dict.fromkeys(("scipy", "scikit-learn", "matplotlib"), "required"),
    **dict.fromkeys(("stable-baselines3", "torch"), "train"),
    **dict.fromkeys(("transformers", "llguidance"), "local"),
    "pyarrow": "parquet",
    **{name: name for name in ("ray", "trl", "verifiers", "reasoning-gym")},
    "inspect-ai": "inspect",
    "math-verify": "bench",
}


def examine() -> dict[str, Any]:
    """Return the doctor's report. A missing tool or extra is no failure: what needs it abstains."""
    tools = [_tool("sandbox", _sandbox_version), _tool("lean", lambda: find_toolchain(None).version)]
    tools.append(_tool("engine", lambda: find_engine().call("--version").stdout.strip()))
    missing = [tool["name"] for tool in tools if tool["problem"]]
    verifiers = [_examine_verifier(name, missing) for name in _in_report_order()]
    return {
        "ok": not any(row["failures"] for row in verifiers),
        "verifenv": __version__,
        "python": platform.python_version(),
        "verifiers": verifiers,
        "tools": tools,
        "packages": [
            {"name": name, "version": _version(name), "extra": extra} for name, extra in _PACKAGES.items()
        ],
    }


def _in_report_order() -> list[str]:
    """Return the verifiers' names. Those that are tried on a family's own tasks come last."""
    names: list[str] = []
    for name in sorted(BUILT_IN, key=lambda name: isinstance(BUILT_IN[name].cases, str)):
        neighbour = BUILT_IN[name].checked_after
        place = len(names) if neighbour is None else names.index(neighbour) + 1
        names.insert(place, name)
    return names


def _known_cases(name: str) -> Sequence[KnownCase]:
    declared = BUILT_IN[name].cases
    if not isinstance(declared, str):
        return declared
    make_cases: Callable[[], Sequence[KnownCase]] = resolve(declared)
    return make_cases()


def _examine_verifier(name: str, missing_tools: Sequence[str]) -> dict[str, Any]:
    missing = [tool for tool in BUILT_IN[name].tools if tool in missing_tools]
    if not _is_downloaded(BUILT_IN[name].pretrained):
        missing.append("its model, which its first use downloads")
    cases = () if missing else _known_cases(name)
    failures = []
    for answer, reference, expected in cases:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", VerifierWarning)
            result = verify(name, answer, reference, **BUILT_IN[name].tried_with)
        if expected not in (result.reason, result.verdict):
            cause = " ".join(str(one.message) for one in caught if one.category is VerifierWarning)
            failures.append({"answer": answer, "expected": expected, "got": result.reason, "cause": cause})
    return {"name": name, "cases": len(cases), "failures": failures, "missing": missing}


def _is_downloaded(pretrained: str | None) -> bool:
    """Return whether a verifier's model, if it has one, can be loaded. The doctor downloads nothing."""
    if pretrained is None:
        return True
    if not (_version("torch") and _version("transformers")):
        return False
    from huggingface_hub import try_to_load_from_cache

    name, _, revision = pretrained.partition("@")
    return isinstance(try_to_load_from_cache(name, "model.safetensors", revision=revision), str)


def _tool(name: str, find_version: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"name": name, "version": find_version(), "problem": None}
    except UnavailableError as error:
        return {"name": name, "version": None, "problem": str(error)}


def _sandbox_version() -> str:
    bubblewrap = find_bubblewrap(unsandboxed=False)
    # Bubblewrap may be installed and still not be allowed to run, so it is tried.
    answer, reference, _ = _known_cases("code")[0]
    with warnings.catch_warnings(action="ignore"):
        result = verify("code", answer, reference)
    if result.reason == "missing_verifier":
        raise UnavailableError(result.detail)
    return subprocess.run([str(bubblewrap), "--version"], capture_output=True, text=True).stdout.strip()


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
