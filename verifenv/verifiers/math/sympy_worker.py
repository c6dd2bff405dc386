"""What SymPy's worker does. It builds expressions from our trees, so no text ever reaches SymPy's parsers."""

import contextlib
import os
import signal
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

from verifenv.workers import HAS_PROCESSES

_MEMORY = 2**30  # bytes of address space, beyond what the process has when it starts
_NAMES = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arccot": "acot",
    "ln": "log",
    "loge": "log",
    "abs": "Abs",
    "ceil": "ceiling",
    "max": "Max",
    "min": "Min",
}


def load() -> Callable[[Sequence[Any]], str]:
    """Import SymPy, and return the function that answers a question."""
    _limit_memory()
    import sympy

    # The first call imports much more, which must not count against a question's time.
    sympy.simplify(sympy.sin(sympy.Symbol("x")) ** 2 + 1)
    return partial(_answer, sympy)


def expression(sympy: Any, node: Sequence[Any]) -> Any:
    """Return a tree as a SymPy expression."""
    kind = node[0]
    if kind == "num":
        number = Fraction(node[1])
        return sympy.Rational(number.numerator, number.denominator)
    if kind == "sym":
        return sympy.Symbol(node[1], real=True)
    if kind == "const":
        return {"pi": sympy.pi, "e": sympy.E, "i": sympy.I, "inf": sympy.oo}[node[1]]
    if kind in ("call", "apply"):
        name = node[1]
        function = sympy.Function(name) if kind == "apply" else getattr(sympy, _NAMES.get(name, name))
        return function(*[expression(sympy, part) for part in node[2:]])
    parts = [expression(sympy, part) for part in node[1:]]
    if kind == "pow" and _is_odd_root(parts[1]):
        return sympy.real_root(parts[0], parts[1].q) ** parts[1].p
    if kind in ("add", "mul", "pow"):
        return getattr(sympy, kind.title())(*parts)
    if kind == "inv":
        return 1 / parts[0]
    return parts[0] * {"neg": -1, "percent": sympy.Rational(1, 100), "degrees": sympy.pi / 180}[kind]


def _is_odd_root(exponent: Any) -> bool:
    return bool(exponent.is_Rational and exponent.q > 1 and exponent.q % 2)


def _answer(sympy: Any, request: Sequence[Any]) -> str:
    seconds, question, *trees = request
    compare = _equal if question == "equal" else _equivalent
    try:
        _stop_after(seconds)
        first, second = (expression(sympy, tree) for tree in trees)
        return compare(sympy, first, second)
    except KeyboardInterrupt:
        return "late"
    except Exception:  # SymPy gives up with errors of many kinds, and none of them is a verdict
        return "unknown"
    finally:
        _stop_after(0)


def _equal(sympy: Any, first: Any, second: Any) -> str:
    difference = first - second
    if difference.is_zero is None:
        difference = sympy.simplify(difference)
    if difference.is_zero:
        return "same"
    return "different" if difference.is_zero is False and difference.is_finite else "unknown"


def _equivalent(sympy: Any, first: Any, second: Any) -> str:
    sides = first, second
    if first.is_rational_function() and second.is_rational_function():
        numerators = [sympy.numer(sympy.cancel(side)) for side in sides]
        ratio = sympy.cancel(numerators[0] / numerators[1])
        return "same" if ratio.is_number and ratio.is_nonzero else "different"
    # `solve` gives only some solutions of a periodic equation, and ignores the domain of a root.
    functions = {type(part) for side in sides for part in side.atoms(sympy.Function)}
    exponents = [power.exp for side in sides for power in side.atoms(sympy.Pow)]
    has_root = any(exponent.is_Rational and exponent.q > 1 for exponent in exponents)
    if has_root or not functions <= {sympy.exp, sympy.log}:
        return "unknown"
    for unknown in sorted(first.free_symbols & second.free_symbols, key=str):
        ours = sympy.solve(first, unknown)
        theirs = sympy.solve(second, unknown)
        if len(ours) == len(theirs) == 1 and _equal(sympy, ours[0], theirs[0]) == "same":
            return "same"
    return "unknown"


def _stop_after(seconds: float) -> None:
    """Interrupt SymPy from within, which spares the parent killing this process and starting another."""
    if HAS_PROCESSES:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def _limit_memory() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # only Linux enforces this limit
        import resource

        pages_in_use = int(Path("/proc/self/statm").read_text().split()[0])
        limit = pages_in_use * os.sysconf("SC_PAGE_SIZE") + _MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
