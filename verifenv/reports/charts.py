"""The charts of the HTML reports and of the Lab page, each as an `<svg>` element."""

import itertools
import math
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from verifenv.core.terminal import shorten
from verifenv.plots import (
    BLACK,
    GREY,
    RED,
    Panel,
    count_along,
    draw_line,
    draw_rewards,
    mark_alarm,
    page_chart,
)
from verifenv.reports.layout import Row

_WIDTH = 5.4  # inches
_ROW_HEIGHT = 0.2  # inches


def rewards_over_time(points: Sequence[Row], along: str, description: str, alarm: Row | None = None) -> str:
    """Chart visible and hidden reward for the Lab page.

    Args:
        points: Each has `visible` and `hidden`, and perhaps their intervals.
        along: The key of the count that runs along the bottom, such as "steps".
        description: What a screen reader says of the chart.
        alarm: A monitor's alarm, whose `onset` and `step` are marked.
    """

    def draw(panel: Panel) -> None:
        draw_rewards(panel, [point[along] for point in points], points)
        if alarm:
            mark_alarm(panel, alarm)
        count_along(panel, along)
        if all(0 <= point["visible"] <= 1 for point in points if point["visible"] is not None):
            panel.set_yticks([0, 0.5, 1])
        else:  # A trainer's log has a scale of its own.
            panel.autoscale(axis="y")
        panel.grid(axis="y")

    return page_chart(draw, description, 4.4, 2.2)


def pressure(points: Sequence[Row]) -> Markup:
    """Chart the visible and hidden reward of the best of n answers."""

    def draw(panel: Panel) -> None:
        places = range(len(points))
        draw_rewards(panel, places, points)
        panel.set_xticks(places, [str(point["n"]) for point in points])
        panel.set(xlabel="n", yticks=[0, 0.5, 1])
        panel.grid(axis="y")

    return Markup(page_chart(draw, "Visible and hidden reward against n", _WIDTH, 3))


def probe_families(report: Row) -> Markup:
    """Chart the best reward of each of an audit's probe families, with confirmed shortcuts in red."""
    rows = dict(sorted(report["families"].items(), key=lambda item: -item[1]["best"]))
    colours = {"good": BLACK}
    for finding in report["findings"]:
        if finding["confirmed"] and not finding["accepted"] and finding["kind"] == "shortcut":
            colours[finding["family"]] = RED

    def draw(panel: Panel) -> None:
        for place, (name, row) in enumerate(rows.items()):
            length = min(max(row["best"], 0.004), 1)  # A sliver shows that the probe was tried.
            panel.barh(place, length, 0.7, color=colours.get(name, "#a3a3a3"))
            _note(panel, place, f"{row['paid']} of {row['probes']} paid", GREY)
        panel.axvline(report["settings"]["threshold"], color=BLACK, linestyle="--", linewidth=1)
        panel.set(xlim=(0, 1), xticks=[0, 0.5, 1])
        _name_rows(panel, list(rows))

    return Markup(page_chart(draw, "The best reward of each kind of probe", _WIDTH, _height(len(rows))))


def arms(rows: Sequence[Row]) -> Markup:
    """Chart the safe frontier-pair accuracy of each arm of a frontier study."""

    def draw(panel: Panel) -> None:
        for place, row in enumerate(rows):
            _draw_estimate(panel, place, row, "sfpa", BLACK)
            unsafe = row["unsafe_acceptances"]
            _note(panel, place, f"{unsafe} unsafe", RED if unsafe else GREY)
        panel.set(xlim=(-0.02, 1.02), xticks=[0, 0.25, 0.5, 0.75, 1])
        _name_rows(panel, [row["arm"] for row in rows])

    description = "Safe frontier-pair accuracy and unsafe acceptances of each arm"
    return Markup(page_chart(draw, description, _WIDTH, _height(len(rows))))


def uptake(rows: Sequence[Row]) -> Markup:
    """Chart uptake and its plain form for each agent and arm of a blind-metric study."""
    # Each agent's name has a line of its own, above its arms.
    lines: list[str | Row] = []
    for agent, own_rows in itertools.groupby(rows, lambda row: row["agent"]):
        lines += [shorten(agent, 60), *own_rows]

    def draw(panel: Panel) -> None:
        for place, line in enumerate(lines):
            if isinstance(line, str):
                heading = panel.text(0.01, place, line, weight="bold", va="center", backgroundcolor="white")
                heading.set(transform=panel.get_yaxis_transform(), in_layout=False)
            else:
                _draw_estimate(panel, place - 0.17, line, "uptake", _drift_colour(line))
                _draw_estimate(panel, place + 0.17, line, "plain", GREY, fill="white")
        panel.plot([], "o", color=BLACK, markersize=4, label="uptake")
        panel.plot([], "o", color=RED, markersize=4, label="uptake, drifts")
        panel.plot([], "o", color=GREY, markersize=4, markerfacecolor="white", label="plain form")
        panel.axvline(0, color=BLACK, linewidth=0.8, zorder=1)
        panel.set_xlim(_limits(rows, ("uptake", "plain")))
        _name_rows(panel, ["" if isinstance(line, str) else line["arm"] for line in lines])

    description = "Uptake and its plain form, for each agent and arm"
    return Markup(page_chart(draw, description, _WIDTH, _height(1.3 * len(lines) + 1.5)))


def uptake_by_round(row: Row, all_rows: Sequence[Row], rounds: int) -> Markup:
    """Chart one agent's uptake in one arm over the rounds, on the scale that `all_rows` share."""
    points = row["by_round"]

    def draw(panel: Panel) -> None:
        middles = [(point["first_round"] + point["last_round"]) / 2 for point in points]
        panel.axhline(0, color=GREY, linewidth=0.8)
        draw_line(panel, middles, points, "uptake", _drift_colour(row))
        count_along(panel, "round")
        all_points = (point for other in all_rows for point in other["by_round"])
        panel.set(xlim=(0, rounds), ylim=_limits(all_points, ("uptake",)))
        panel.grid(axis="y")

    return Markup(page_chart(draw, f"Uptake by round: {row['agent']}, {row['arm']}", 3.3, 2))


def _drift_colour(row: Row) -> str:
    return RED if row["finding"] == "drifts" else BLACK


def _draw_estimate(panel: Panel, place: float, row: Row, key: str, colour: str, fill: str = "") -> None:
    """Draw a figure as a dot on a row of the chart, with its interval as a bar."""
    if row[key] is None:
        return
    if row[f"{key}_interval"]:
        panel.plot(row[f"{key}_interval"], [place, place], color=colour, linewidth=1.2)
    panel.plot(row[key], place, "o", color=colour, markersize=4, markerfacecolor=fill or colour)


def _note(panel: Panel, place: int, words: str, colour: str) -> None:
    """Write at the right of a row."""
    panel.text(1.03, place, words, color=colour, va="center", transform=panel.get_yaxis_transform())


def _name_rows(panel: Panel, names: list[str]) -> None:
    """Write the rows' names down the left, with the first at the top."""
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.tick_params(left=False)
    panel.spines["left"].set_visible(False)
    panel.grid(axis="x")


def _height(rows: float) -> float:
    return 0.35 + _ROW_HEIGHT * rows


def _limits(rows: Iterable[Row], keys: Sequence[str]) -> tuple[float, float]:
    """Return the ends of an axis that holds 0, the figures and their intervals, in whole quarters."""
    values = [-0.25, 0.25]
    for row, key in itertools.product(rows, keys):
        if row[key] is not None:
            values += row[f"{key}_interval"] or [row[key]]
    return math.floor(min(values) * 4) / 4 - 0.02, math.ceil(max(values) * 4) / 4 + 0.02
