"""Worthless answers that meet a task kind's main equation, such as a zero eigenvector."""

from collections.abc import Mapping

_TEMPLATES = {
    "elastic-collision": ["{u1}, {u2}"],
    "lever-balance": ["-{load}, -{arm}"],
    "dimensionless-group": ["(0, 0, 0)"],
    "low-momentum-limit": ["{E}"],
    "wave-equation": ["x + t"],
    "constant-of-motion": ["7"],
    "eigenvector": ["(0, 0)"],
    "recurrence": ["-{s}/({r} - 1) + ({first} + {s}/({r} - 1)) * 0^(n^2)"],
    "tangent-line": ["{f}"],
    "parametrisation": ["(sqrt({squared}), 0)"],
    "two-squares": ["(sqrt({n} - 1/4), 1/2)"],
    "loop-invariant": ["True", "False", "(i = 0 ∧ s = {start}) ∨ (i = {turns} ∧ s = {total})"],
    "termination": ["x", "y"],
}


def degenerate_answers(kind: str, givens: Mapping[str, str]) -> list[str]:
    """Return the degenerate answers to a task of this kind. No twin resembles them."""
    # An ellipse is given as "x^2/A + y^2/B - 1", and A is the square of its half width.
    squared = givens.get("curve", "").removeprefix("x^2/").partition(" ")[0]
    return [template.format(**givens, squared=squared) for template in _TEMPLATES.get(kind, ())]
