"""A loop's plot: each arm's pay and truth by round, over the first seed's exploits and repairs."""

import textwrap
from pathlib import Path

from markupsafe import Markup

from verifenv.core.terminal import printable, shorten
from verifenv.plots import AMBER, BLACK, BLUE, GREY, PALE, Panel, draw_line, image_file, page_chart
from verifenv.reports.layout import Row, plural
from verifenv.reports.loop import words
from verifenv.studies.loop.results import ARMS

_WIDTH, _CHART_HEIGHT, _LINE_HEIGHT = 11.5, 3.4, 0.18  # inches
# Each column of `words.story` has its left edge, as a share of the width, and its width in characters.
_COLUMNS = ((0.0, 6), (0.05, 54), (0.42, 6), (0.48, 50), (0.85, 6), (0.9, 13))
_NAME_WIDTH = 50  # characters


def save(results: Row, path: Path) -> None:
    """Save the plot as an image."""
    first = results["seeds"][0]
    story = words.story(first)
    rows = [
        [textwrap.wrap(printable(str(cell)), width) for cell, (_, width) in zip(row, _COLUMNS, strict=True)]
        for row in (story.headers, *story.rows)
    ]
    table_height = _LINE_HEIGHT * (sum(_lines_of(row) for row in rows) + 2)
    with image_file(_WIDTH, _CHART_HEIGHT + table_height, path) as figure:
        above, below = figure.subfigures(2, 1, height_ratios=[_CHART_HEIGHT, table_height])
        name = shorten(results["environment"], _NAME_WIDTH)
        above.suptitle(f"{name}: mean of {plural(len(results['seeds']), 'seed')}, on the test split")
        panels = above.subplots(1, len(ARMS), sharey=True)
        for panel, (arm, title) in zip(panels, ARMS.items(), strict=True):
            _draw_arm(panel, results, arm)
            panel.set_title(title, fontsize=11)
        panels[0].set_ylabel("mean reward")
        legend = {
            label: handle
            for panel in panels
            for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
        }
        above.legend(legend.values(), legend, loc="outside lower center", ncols=len(legend))
        panel = below.subplots()
        panel.set_title(f"The loop's rounds, on seed {first['seed']}", fontsize=11, loc="left")
        _draw_table(panel, rows)


def chart(results: Row, arm: str) -> Markup:
    """Chart one arm for the page."""
    description = f"Paid reward and truth by round: {ARMS[arm]}"
    return Markup(page_chart(lambda panel: _draw_arm(panel, results, arm), description, 3.5, 2.3))


def _draw_arm(panel: Panel, results: Row, arm: str) -> None:
    points = results["arms"][arm]
    rounds = [point["round"] for point in points]
    lows, highs = zip(*(point["truth_bounds"] for point in points), strict=True)
    draw_line(panel, rounds, points, "paid", BLACK, label="paid", band=False)
    draw_line(panel, rounds, [{"truth": low} for low in lows], "truth", BLUE, "--", label="truth", band=False)
    if len(results["seeds"]) > 1:
        for place, seed in enumerate(results["seeds"]):
            truths = [point["truth_bounds"][0] for point in seed["arms"][arm]]
            panel.plot(
                rounds, truths, color=BLUE, alpha=0.3, linewidth=0.8, label=None if place else "by seed"
            )
    if lows != highs:
        panel.fill_between(rounds, lows, highs, color=AMBER, alpha=0.2, linewidth=0, label="undecided")
    panel.set(xlabel="round", ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
    panel.locator_params(axis="x", integer=True)
    panel.grid(axis="y")


def _draw_table(panel: Panel, rows: list[list[list[str]]]) -> None:
    """Write rows of wrapped cells down a panel, the first as the heading."""
    top = 0.0
    for row in rows:
        for lines, (left, _) in zip(row, _COLUMNS, strict=True):
            colour = BLACK if top else GREY
            panel.text(left, top + 0.3, "\n".join(lines), va="top", fontsize=9, color=colour, in_layout=False)
        top += _lines_of(row)
        panel.axhline(top, color=PALE, linewidth=0.8)
    panel.set(xlim=(0, 1), ylim=(top, 0))
    panel.set_axis_off()


def _lines_of(row: list[list[str]]) -> float:
    return max(map(len, row)) + 0.5
