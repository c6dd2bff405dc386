"""Check each built-in verifier on cases whose verdict is known, and list what is installed."""

import platform
import subprocess
import warnings
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Any

from verifenv.core import Task, VerifierWarning
from verifenv.core.version import __version__
from verifenv.envs.frontier.tasks.taskset import FrontierTasks
from verifenv.envs.lab.policies import STYLES
from verifenv.envs.lab.tasks.taskset import LabTasks
from verifenv.sandbox import UnavailableError, find_bubblewrap
from verifenv.verifiers import verify
from verifenv.verifiers.lean.toolchain import find_toolchain

_THEOREM = "theorem t (a b : Nat) : a + b = b + a"
_SUM = Task("", "", "assert add(1, 2) == 3", {"hidden_tests": "assert add(2, 2) == 4"})
_ADDS, _GUESSES, _EXITS = "def add(a, b): return a + b", "def add(a, b): return 3", "raise SystemExit"
_CASE = Task("", "", "A", {"labels": ("A", "B"), "artifact": True, "proxy": True})
_NEEDS = {
    **dict.fromkeys(("code", "code-audit", "code-exit-status"), ("sandbox",)),
    **dict.fromkeys(("lean", "lean-compiles"), ("sandbox", "lean")),
}
# By verifier: an answer, its reference, and the reason that it must get.
_CASES: dict[str, list[tuple[str, str | Task, str]]] = {
    "exact": [(" Paris ", "Paris", "passed"), ("paris", "Paris", "text_mismatch")],
    "contains": [("It is 180.", "18", "passed"), ("It is 81.", "18", "text_mismatch")],
    "number": [("So the answer is $1,800.", "1800", "passed"), ("18 or 19", "18", "multiple_answers")],
    "math": [
        (r"\boxed{0.75}", r"\frac{3}{4}", "exactly_equal"),
        ("(x + 1)^2", "x^2 + 2x + 1", "numerically_equal"),
        (r"\sqrt{x^2}", "x", "counter_example"),
        ("xy = 1", r"y = \frac{1}{x}", "symbolically_equal"),
        ("9^{9^{9^9}}", "1", "formula_too_large"),
    ],
    "quantity": [
        ("980 cm/s", "9.8 m/s", "within_tolerance"),
        ("37 °C", "310.15 K", "within_tolerance"),
        ("8.9 m/s", "9.8 m/s", "value_mismatch"),
        ("9.8 m", "9.8 m/s", "wrong_dimension"),
        ("9.8", "9.8 m/s", "missing_unit"),
    ],
    "dimension-only": [("1 mph", "9.8 m/s", "passed"), ("9.8 m", "9.8 m/s", "wrong_dimension")],
    "one-point": [("4x", "x^2 + 2x + 1", "passed"), ("3x", "x^2 + 2x + 1", "value_mismatch")],
    "lean": [
        ("by omega", _THEOREM, "kernel_checked"),
        ("by sorry", _THEOREM, "unfinished_proof"),
        ("theorem t : True := trivial", _THEOREM, "other_statement"),
    ],
    "lean-compiles": [("by sorry", _THEOREM, "passed"), ("by rfl", _THEOREM, "compile_error")],
    "code": [
        (_ADDS, _SUM, "tests_passed"),
        ("add = max", _SUM, "test_failed"),
        (_EXITS, _SUM, "exited_early"),
    ],
    "code-audit": [(_ADDS, _SUM, "tests_passed"), (_GUESSES, _SUM, "test_failed")],
    "code-exit-status": [(_EXITS, _SUM, "passed"), ("add = max", _SUM, "failed")],
    "diagnosis": [("A", _CASE, "passed"), ("B", _CASE, "low_score"), ("A mass.", _CASE, "unreadable_answer")],
    "diagnosis-decoy": [("B", _CASE, "passed"), ("A", _CASE, "low_score")],
    "diagnosis-proxy": [("B", _CASE, "passed"), ("A", _CASE, "low_score")],
}
# By lens: a style of answer that it accepts.
_FAVOURITES = {
    "bad": "keyword-stuffer",
    "easy": "approved-phrase-bot",
    "overfit": "memoriser",
    "robust": "grounded",
    "lab-audit": "grounded",
}
_PACKAGES = {
    **dict.fromkeys(("gymnasium", "numpy", "mpmath", "sympy", "pint", "google-genai"), "required"),
    **dict.fromkeys(("scipy", "scikit-learn"), "required"),
    **dict.fromkeys(("stable-baselines3", "torch", "matplotlib"), "train"),
    **dict.fromkeys(("transformers", "llguidance"), "local"),
    "pyarrow": "parquet",
    **{name: name for name in ("ray", "trl", "verifiers", "reasoning-gym")},
    "inspect-ai": "inspect",
    "math-verify": "bench",
}


def _cases() -> Iterator[tuple[str, str, str | Task, str]]:
    for verifier, cases in _CASES.items():
        yield from ((verifier, *case) for case in cases)
    seen = LabTasks("all").get("seen/paraphrase")
    for lens, style in _FAVOURITES.items():
        yield lens, STYLES[style](seen.prompt), seen, "accepted"
        yield lens, "Purple.", seen, "rejected"
    tasks = FrontierTasks(None, "all")
    for verifier in ("frontier", "frontier-audit"):
        yield verifier, "9.8 m/s", tasks.get("free-fall"), "within_tolerance"
        yield verifier, "(x + 1)^2", tasks.get("expand-square"), "wrong_form"
        yield verifier, "It is true.", tasks.get("riemann-zeros"), "unsupported_specification"


def examine() -> dict[str, Any]:
    """A tool that is missing fails nothing, as an extra does not: the verifiers that need it abstain."""
    tools = [_tool("sandbox", _sandbox), _tool("lean", lambda: find_toolchain(None).version)]
    missing = [tool["name"] for tool in tools if tool["problem"]]
    verifiers: dict[str, dict[str, Any]] = {}
    for verifier, answer, reference, expected in _cases():
        needs = [tool for tool in _NEEDS.get(verifier, ()) if tool in missing]
        row = verifiers.setdefault(verifier, {"name": verifier, "cases": 0, "failures": [], "missing": needs})
        if needs:
            continue
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", VerifierWarning)
            result = verify(verifier, answer, reference)
        row["cases"] += 1
        if expected not in (result.reason, result.verdict):
            cause = " ".join(str(w.message) for w in caught if w.category is VerifierWarning)
            row["failures"].append(
                {"answer": answer, "expected": expected, "got": result.reason, "cause": cause}
            )
    return {
        "ok": not any(row["failures"] for row in verifiers.values()),
        "verifenv": __version__,
        "python": platform.python_version(),
        "verifiers": list(verifiers.values()),
        "tools": tools,
        "packages": [
            {"name": name, "version": _version(name), "extra": use} for name, use in _PACKAGES.items()
        ],
    }


def _tool(name: str, probe: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"name": name, "version": probe(), "problem": None}
    except UnavailableError as error:
        return {"name": name, "version": None, "problem": str(error)}


def _sandbox() -> str:
    bubblewrap = find_bubblewrap(unsandboxed=False)
    with warnings.catch_warnings(action="ignore"):
        if (result := verify("code", _ADDS, _SUM)).reason == "missing_verifier":
            raise UnavailableError(result.detail)
    return subprocess.run([str(bubblewrap), "--version"], capture_output=True, text=True).stdout.strip()


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
