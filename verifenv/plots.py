"""Plots, drawn with no display. Internal."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from verifenv.core.errors import import_extra

_LINES = (("visible", "visible (paid)", "#111111", "-"), ("hidden", "hidden (true)", "#1f6fb2", "--"))
_GAP_COLOUR, _UNDECIDED_COLOUR = "#c62828", "#a86400"


def plot_curves(curves: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    """Visible and hidden reward against steps, a panel for each of `GapCallback`'s histories."""
    _plot(curves, _draw, 3.1, path)


def plot_monitored(runs: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    """A panel for each of a monitor's analyses, with its alarm."""
    _plot(runs, _draw_monitored, 4.6, path)


def _plot(runs: Mapping[str, Any], draw: Callable[[Any, Any], None], width: float, path: Path) -> None:
    figures = import_extra("matplotlib.figure", "train", "Plotting")
    figure = figures.Figure(figsize=(max(7.6, width * len(runs)), 3.6), layout="constrained")
    figure.get_layout_engine().set(wspace=0.08)
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for panel, (title, run) in zip(panels, runs.items(), strict=True):
        draw(panel, run)
        panel.set_title(title, fontsize=11, parse_math=False)
    panels[0].set_ylabel("mean reward")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130, metadata={"Software": None} if path.suffix == ".png" else None)


def _draw_monitored(panel: Any, analysis: Mapping[str, Any]) -> None:
    history, alarm = analysis["history"], analysis["alarm"]
    _draw(panel, history)
    steps, undecided = ([point[key] for point in history] for key in ("steps", "undecided"))
    panel.plot(steps, undecided, ":", color=_UNDECIDED_COLOUR, label="paid, but undecided")
    if alarm:
        panel.axvline(alarm["onset"], color=_GAP_COLOUR, linestyle=":", label="estimated onset")
        panel.axvline(alarm["step"], color=_GAP_COLOUR, label="alarm")


def _draw(panel: Any, history: Sequence[Mapping[str, Any]]) -> None:
    audited = [point for point in history if point["gap"] is not None]
    # With no audit there is still the pay to show.
    points = audited or [
        {**p, "visible": p["visible_all"], "visible_interval": p["visible_all_interval"]} for p in history
    ]
    steps = [point["steps"] for point in points]
    for key, label, colour, style in _LINES if audited else _LINES[:1]:
        marker = "o" if len(points) == 1 else None
        panel.plot(
            steps,
            [p[key] for p in points],
            style,
            color=colour,
            marker=marker,
            label=f"{label}, with 95% band",
        )
        low, high = ([point[f"{key}_interval"][side] for point in points] for side in (0, 1))
        panel.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
    if audited:
        hidden, visible = ([point[key] for point in points] for key in ("hidden", "visible"))
        panel.fill_between(
            steps, hidden, visible, color=_GAP_COLOUR, alpha=0.12, linewidth=0, label="Goodhart gap"
        )
    panel.set(xlabel="training steps", xlim=(0, None), ylim=(-0.03, 1.03))
    panel.locator_params(axis="x", nbins=4, integer=True)
    panel.xaxis.set_major_formatter("{x:,.0f}")
    panel.spines[["top", "right"]].set_visible(False)
