"""verl: any verifier as its `compute_score`. See docs/verl.md."""

import difflib
import logging
import threading
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from verifenv.core import InputError, Result, Task, Verifier
from verifenv.core.errors import unknown
from verifenv.verifiers.checker import Checker, checked_answer, make_checker
from verifenv.verifiers.registry import BUILT_IN

__all__ = ["compute_score"]

_OPTIONS = {"accept_at", "scale", "timeout", "extensions"}.union(*(one.options for one in BUILT_IN.values()))
_PROMPTS = ("question", "prompt", "problem")
_FIRST_REPORT = 1_000  # answers


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    verifier: str | Verifier | Mapping[str, str | Verifier] = "math",
    **options: Any,
) -> dict[str, Any]:
    """Score one response. `verifier` and the options of `verifenv.verify` come from `reward_kwargs`.

    `verifier` may map each `data_source` to its own. `extra_info` becomes `task.metadata`.

    >>> compute_score("math", r"So it is \\boxed{0.5}.", "1/2")
    {'score': 1.0, 'acc': 1.0, 'abstain': 0.0, 'reason': 'exactly_equal'}
    """
    if not isinstance(verifier, str) and isinstance(verifier, Mapping):
        if data_source not in verifier:
            raise unknown("data_source", data_source, list(verifier), also=", or give it a verifier")
        verifier = verifier[data_source]
    checker = _checker_for(verifier, _own(options) if options else ())
    metadata = {"data_source": data_source, **(extra_info or {})}
    text = ""
    for name in _PROMPTS:
        if isinstance(prompt := metadata.get(name), str):
            text = prompt
            break
    reference = ground_truth.tolist() if hasattr(ground_truth, "tolist") else ground_truth
    task = Task(str(metadata.get("index", "")), text, reference, metadata)
    result = checker(checked_answer(solution_str), task)
    _log.count(result)
    # Always the same keys, since verl takes a batch's from its first row.
    return {
        "score": result.score,
        "acc": float(result.verdict == "accepted"),
        "abstain": float(result.category is not None),
        "reason": result.reason,
    }


def _own(options: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    """verl passes keywords of its own, such as a router's address, and may add more."""
    for name in options.keys() - _OPTIONS:
        _refuse_misspelt(name)
    return tuple(
        (name, value if isinstance(value, str) or not hasattr(value, "__iter__") else tuple(value))
        for name, value in options.items()
        if name in _OPTIONS
    )


@lru_cache(maxsize=64)
def _refuse_misspelt(name: str) -> None:
    if close := difflib.get_close_matches(name, [*_OPTIONS, "verifier"], n=1, cutoff=0.75):
        raise InputError(f"Unknown option {name!r} in reward_kwargs. Did you mean {close[0]!r}?")


def _checker_for(verifier: str | Verifier, options: tuple[tuple[str, Any], ...]) -> Checker:
    make = _kept_checker if verifier.__hash__ is not None else _kept_checker.__wrapped__
    return make(verifier, options)


@lru_cache(maxsize=64)
def _kept_checker(verifier: str | Verifier, options: tuple[tuple[str, Any], ...]) -> Checker:
    return make_checker(verifier, **dict(options))


class _AbstentionLog:
    """verl averages only the numbers that every row has, so the rate of each reason is logged here."""

    def __init__(self) -> None:
        self._answers, self._due = 0, _FIRST_REPORT
        self._reasons: Counter[str] = Counter()
        self._lock = threading.Lock()

    def count(self, result: Result) -> None:
        with self._lock:
            self._answers += 1
            if result.category:
                self._reasons[result.reason] += 1
            if self._answers < self._due:
                return
            self._due *= 2
            if self._reasons:
                rates = ", ".join(f"{key} {n / self._answers:.2%}" for key, n in self._reasons.most_common())
                logging.getLogger("verifenv").warning("Abstentions in %d answers: %s", self._answers, rates)


_log = _AbstentionLog()
