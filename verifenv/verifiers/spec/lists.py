"""Put a list's items in order, where an answer has labelled them."""

import re
from collections.abc import Sequence

from verifenv.core import abstain
from verifenv.verifiers.spec.values import Value, VerdictError, listed, misfit

Labelled = tuple[str | None, Value]


def ordered(found: Sequence[Labelled], names: Sequence[str]) -> list[Value]:
    """By the `names` that the specification gives the items. Other labels must show their own order."""
    if names and len(found) != len(names):
        raise misfit()
    labels, values = [_bare(label or "") for label, _ in found], [value for _, value in found]
    wanted = list(map(_bare, names))
    if wanted and sorted(labels) == sorted(wanted):
        return listed([values[labels.index(name)] for name in wanted])
    in_turn = (["x", "y", "z"][: len(labels)], [f"{labels[0][:-1]}{n + 1}" for n in range(len(labels))])
    if len(labels) > 1 and any(labels) and (labels not in in_turn or set(labels) & set(wanted)):
        raise VerdictError(abstain("ambiguous_answer"))
    return listed(values)


def _bare(label: str) -> str:
    """
    >>> _bare("v_{1}'"), _bare("v1f")
    ('v1', 'v1')
    """
    return re.sub(r"(?<=\d)f$", "", re.sub(r"[\W_]", "", label))
