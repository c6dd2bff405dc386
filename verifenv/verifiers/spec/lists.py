"""Put a list's items in order, where an answer has labelled them."""

import re
from collections.abc import Sequence

from verifenv.core import abstain
from verifenv.verifiers.spec.values import Value, VerdictError, listed, shape_mismatch

Labelled = tuple[str | None, Value]


def ordered(found: Sequence[Labelled], names: Sequence[str]) -> list[Value]:
    """Return the items in the order of the specification's `names`. Other labels must show their order."""
    if names and len(found) != len(names):
        raise shape_mismatch()
    labels = [_bare(label or "") for label, _ in found]
    values = [value for _, value in found]
    wanted = list(map(_bare, names))
    if wanted and sorted(labels) == sorted(wanted):
        return listed([values[labels.index(name)] for name in wanted])
    axes = ["x", "y", "z"][: len(labels)]
    numbered = [f"{labels[0][:-1]}{index + 1}" for index in range(len(labels))]
    show_their_order = labels in (axes, numbered) and set(labels).isdisjoint(wanted)
    if len(labels) > 1 and any(labels) and not show_their_order:
        raise VerdictError(abstain("ambiguous_answer"))
    return listed(values)


def _bare(label: str) -> str:
    """Return a label without markup, and without the prime or "f" that marks a final value.

    >>> _bare("v_{1}'"), _bare("v1f")
    ('v1', 'v1')
    """
    return re.sub(r"(?<=\d)f$", "", re.sub(r"[\W_]", "", label))
