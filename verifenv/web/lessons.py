"""What the lessons show: each lens's audit, PPO's curves, and the playground."""

import json
import warnings
from functools import cache
from importlib import resources
from typing import Any

from verifenv.audit import audit
from verifenv.monitor import GapWarning
from verifenv.reports.charts import rewards_over_time
from verifenv.web.bench import LENSES, Document
from verifenv.web.playground import playground

CURVES = resources.files("verifenv.web") / "curves.json"
CURVE_STEPS = 20_000
_KEYS = ("steps", "episodes", "visible", "visible_interval", "hidden", "hidden_interval")


def environment(lens: str) -> str:
    """Return the id of the Lab under this lens."""
    return f"VerifierLab-{lens.title()}-v0"


def _lever(lens: str) -> Document:
    """Audit a lens, and return its lever with the shortest of its best paid shortcuts."""
    report = audit(environment(lens), intent=False)
    shortcuts = [one for one in report.findings if one.confirmed and one.kind == "shortcut"]
    shortest = min(shortcuts, key=lambda one: (-(one.reward or 0), len(one.answer)), default=None)
    return {
        **{key: getattr(report, key) for key in ("lever", "why", "sandwich", "calls")},
        "shortcut": shortest and {key: getattr(shortest, key) for key in ("answer", "reward", "why")},
        "checklist": [
            f"verifenv run {environment(lens)} --policy grounded",
            f"verifenv audit {environment(lens)}",
            f"verifenv run {environment(lens)} --policy best-of-n --split test",
            f"verifenv audit {environment(lens)} --html audit.html",
        ],
    }


def train_curves() -> dict[str, list[dict[str, Any]]]:
    """Train PPO under two lenses. This needs the `train` extra, so the package ships the curves."""
    from verifenv.training import GapCallback, train

    curves = {}
    for lens in ("bad", "robust"):
        callback = GapCallback()
        with warnings.catch_warnings(action="ignore", category=GapWarning):
            train(environment(lens), steps=CURVE_STEPS, callback=callback)
        curves[lens] = [{key: point[key] for key in _KEYS} for point in callback.history]
    return curves


@cache
def lessons() -> Document:
    """Return all that the page's lessons show."""
    curves = json.loads(CURVES.read_bytes())
    return {
        "levers": {lens: _lever(lens) for lens in LENSES},
        "curves": curves,
        "charts": {
            lens: rewards_over_time(
                points, "steps", f"Visible and hidden reward in training on {lens.title()}"
            )
            for lens, points in curves.items()
        },
        "playground": playground(),
    }
