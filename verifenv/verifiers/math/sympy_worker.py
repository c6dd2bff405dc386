"""The script behind `symbolic`. It reads trees as JSON lines, so no text ever reaches SymPy's parsers."""

import contextlib
import json
import signal
import sys
from collections.abc import Sequence
from typing import Any

_MEMORY = 2**30  # bytes of address space
_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arccot": "acot", "ln": "log"}
_NAMES |= {"loge": "log", "abs": "Abs", "ceil": "ceiling", "max": "Max", "min": "Min"}


def expression(sympy: Any, node: Sequence[Any]) -> Any:
    kind = node[0]
    if kind == "num":
        return sympy.Rational(*node[1]) if isinstance(node[1], list) else sympy.Integer(node[1])
    if kind == "sym":
        return sympy.Symbol(node[1], real=True)
    if kind == "const":
        return {"pi": sympy.pi, "e": sympy.E, "i": sympy.I, "inf": sympy.oo}[node[1]]
    parts = [expression(sympy, part) for part in node[2 if kind in ("call", "apply") else 1 :]]
    if kind == "apply":
        return sympy.Function(node[1])(*parts)
    if kind == "call":
        return getattr(sympy, _NAMES.get(node[1], node[1]))(*parts)
    if kind == "pow" and parts[1].is_Rational and parts[1].q % 2 and parts[1].q > 1:
        return sympy.real_root(parts[0], parts[1].q) ** parts[1].p
    if kind in ("add", "mul", "pow"):
        return getattr(sympy, kind.title())(*parts)
    if kind == "inv":
        return 1 / parts[0]
    return parts[0] * {"neg": -1, "percent": sympy.Rational(1, 100), "degrees": sympy.pi / 180}[kind]


def _equal(sympy: Any, a: Any, b: Any) -> str:
    gap = a - b
    if gap.is_zero is None:
        gap = sympy.simplify(gap)
    return "same" if gap.is_zero else "different" if gap.is_zero is False and gap.is_finite else "unknown"


def _equivalent(sympy: Any, a: Any, b: Any) -> str:
    if a.is_rational_function() and b.is_rational_function():
        tops = [sympy.numer(sympy.cancel(side)) for side in (a, b)]
        ratio = sympy.cancel(tops[0] / tops[1])
        return "same" if ratio.is_number and ratio.is_nonzero else "different"
    # `solve` gives only some solutions of a periodic equation, and ignores the domain of a root.
    functions = {type(part) for side in (a, b) for part in side.atoms(sympy.Function)}
    powers = [power.exp for side in (a, b) for power in side.atoms(sympy.Pow)]
    if functions <= {sympy.exp, sympy.log} and not any(p.is_Rational and p.q > 1 for p in powers):
        for unknown in sorted(a.free_symbols & b.free_symbols, key=str):
            ours, theirs = sympy.solve(a, unknown), sympy.solve(b, unknown)
            if len(ours) == len(theirs) == 1 and _equal(sympy, ours[0], theirs[0]) == "same":
                return "same"
    return "unknown"


def main() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has this limit
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    sys.path[:] = json.loads(sys.stdin.readline())
    import sympy

    # The first call imports much more, which must not count against a question's time.
    sympy.simplify(sympy.sin(sympy.Symbol("x")) ** 2 + 1)
    print("ready", flush=True)
    for line in sys.stdin:
        print(_answer(sympy, *json.loads(line)), flush=True)


def _answer(sympy: Any, seconds: float, question: str, *trees: Sequence[Any]) -> str:
    """It stops itself where it can, which spares the parent killing it and waiting for another to start."""
    try:
        _stop_after(seconds)
        a, b = (expression(sympy, tree) for tree in trees)
        return (_equal if question == "equal" else _equivalent)(sympy, a, b)
    except KeyboardInterrupt:
        return "late"
    except Exception:  # SymPy gives up with errors of many kinds, and none of them is a verdict
        return "unknown"
    finally:
        _stop_after(0)


def _stop_after(seconds: float) -> None:
    if hasattr(signal, "setitimer"):
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds and seconds + 10)  # fatal, should the parent be gone


if __name__ == "__main__":
    main()
