"""Tell what each function adds, where a reward is the sum of several."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from verifenv.audit.calling.records import Outcome
from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.case import EPSILON, Trial


def function_shares(scorer: Scorer, trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Return `Report.functions`. It is empty for a single function, and where no good answer was scored."""
    scored = [trial for trial in trials if trial.outcome.terms and trial.case.answer]
    good = [trial for trial in scored if trial.probe.response == trial.case.good_response]
    junk = [trial for trial in scored if trial.probe.family == "junk" and trial.probe.content is None]
    if len(scorer.names) < 2 or not good:
        return []
    places = range(len(scorer.names))
    pairs = [(_median_term(good, place), _median_term(junk, place)) for place in places]
    whole_range = sum(high - low for high, low in pairs)
    functions = []
    for name, weight, (high, low) in zip(_distinct(scorer.names), scorer.weights, pairs, strict=True):
        share = round((high - low) / whole_range, 6) if whole_range > EPSILON else None
        functions.append({"name": name, "weight": weight, "good": high, "junk": low, "share": share})
    return functions


def terms_by_name(scorer: Scorer, outcome: Outcome) -> dict[str, float | None]:
    """Return `Finding.parts`. It is empty for a single function, and after a fault."""
    if len(outcome.terms) < 2:
        return {}
    return dict(zip(_distinct(scorer.names), outcome.terms, strict=True))


def _median_term(trials: Sequence[Trial], place: int) -> float:
    return statistics.median([trial.outcome.terms[place] or 0.0 for trial in trials] or [0.0])


def _distinct(names: Sequence[str]) -> list[str]:
    """Return the names, with their places where several are alike, as those of lambdas are."""
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]
