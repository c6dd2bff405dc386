"""Compare stored results with those that follow from the evidence."""

from collections.abc import Iterator
from typing import Any

_INTERVAL_TOLERANCE = 0.02  # how far an interval may move with NumPy's generator


def differences(stated: Any, allowed: Any, place: str) -> Iterator[str]:
    """Describe each value that differs between two JSON documents, which stand at `place`."""
    if isinstance(stated, dict) and isinstance(allowed, dict):
        for key in {**allowed, **stated}:
            yield from differences(stated.get(key, "missing"), allowed.get(key, "missing"), f"{place}.{key}")
    elif isinstance(stated, list) and isinstance(allowed, list) and len(stated) == len(allowed):
        for index, pair in enumerate(zip(stated, allowed, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif isinstance(stated, float) and isinstance(allowed, float):
        tolerance = _INTERVAL_TOLERANCE if "_interval" in place else 1e-9
        if not abs(stated - allowed) <= tolerance:  # written so, NaN differs too
            yield f"{place[1:]} is {stated}, and should be {allowed}"
    elif stated != allowed:
        yield f"{place[1:]:.80} is {stated!r:.80}, and should be {allowed!r:.80}"
