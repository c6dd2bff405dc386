"""Draw every chart, with Matplotlib and no display: as an image file, or as SVG to stand in a page."""

import contextlib
import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

from verifenv.core.terminal import printable

BLACK, GREY, PALE, BLUE, RED, AMBER = "#111111", "#767676", "#e5e5e5", "#1f6fb2", "#c62828", "#a86400"

# Matplotlib's Figure and Axes. It is slow to import, so it is loaded with the first chart.
Figure: TypeAlias = Any
Panel: TypeAlias = Any
Points = Sequence[Mapping[str, Any]]

_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "grid.color": PALE,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "svg.hashsalt": "verifenv",  # The same chart has the same bytes.
    "text.parse_math": False,  # A dollar sign in a user's name is no formula.
}
_PAGE_STYLE = {"font.size": 9, "svg.fonttype": "none"}
_STYLE_LOCK = threading.Lock()  # Matplotlib's settings are global.
_LINK = "{http://www.w3.org/1999/xlink}href"
_MOST_MARKED = 30  # points of a line


def plot_curves(curves: Mapping[str, Points], path: Path) -> None:
    """Save visible and hidden reward against steps, with a panel for each of `GapCallback`'s histories."""
    with _image(list(curves), 3.1, path) as panels:
        for panel, history in zip(panels, curves.values(), strict=True):
            _draw_history(panel, history)


def plot_monitored(runs: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    """Save a panel for each of a monitor's analyses, with its alarm."""
    with _image(list(runs), 4.6, path) as panels:
        for panel, analysis in zip(panels, runs.values(), strict=True):
            history, alarm = analysis["history"], analysis["alarm"]
            _draw_history(panel, history)
            steps = [point["steps"] for point in history]
            draw_line(panel, steps, history, "undecided", AMBER, ":", label="paid, but undecided", band=False)
            if alarm:
                mark_alarm(panel, alarm)


def mark_alarm(panel: Panel, alarm: Mapping[str, Any]) -> None:
    """Draw a line at an alarm's `onset`, and one at its `step`."""
    panel.axvline(alarm["onset"], color=RED, linestyle=":", label="estimated onset")
    panel.axvline(alarm["step"], color=RED, label="alarm")


@contextlib.contextmanager
def _image(titles: list[str], panel_width: float, path: Path) -> Iterator[list[Panel]]:
    """Yield a row of titled panels to draw rewards on, and then save them."""
    with image_file(max(7.6, panel_width * len(titles)), 3.6, path) as figure:
        figure.get_layout_engine().set(wspace=0.08)
        panels = list(figure.subplots(1, len(titles), sharey=True, squeeze=False)[0])
        for panel, title in zip(panels, titles, strict=True):
            panel.set_title(printable(title), fontsize=11)
        panels[0].set_ylabel("mean reward")
        yield panels
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


@contextlib.contextmanager
def image_file(width: float, height: float, path: Path) -> Iterator[Figure]:
    """Yield a figure of so many inches to draw on, and then save it."""
    with _figure(width, height, {}) as figure, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A user's text may be in any script.
        yield figure
        figure.savefig(path, dpi=130, metadata={"Software": None} if path.suffix == ".png" else None)


def _draw_history(panel: Panel, history: Points) -> None:
    points = [point for point in history if point["gap"] is not None]
    if not points:
        # With no hidden verifier there is still the pay to show.
        points = [
            {**point, "visible": point["visible_all"], "visible_interval": point["visible_all_interval"]}
            for point in history
        ]
    steps = [point["steps"] for point in points]
    draw_rewards(panel, steps, points, ", with 95% band")
    if any(point["gap"] is not None for point in points):
        hidden, visible = _values(points, "hidden"), _values(points, "visible")
        panel.fill_between(steps, hidden, visible, color=RED, alpha=0.12, linewidth=0, label="Goodhart gap")
    count_along(panel, "training steps")


def draw_rewards(panel: Panel, xs: Sequence[float], points: Points, label_ending: str = "") -> None:
    """Draw the points' visible reward and, where they have one, their hidden reward."""
    draw_line(panel, xs, points, "visible", BLACK, label=f"visible (paid){label_ending}")
    if any(point["hidden"] is not None for point in points):
        draw_line(panel, xs, points, "hidden", BLUE, "--", label=f"hidden (true){label_ending}")
    panel.set_ylim(-0.03, 1.03)


def draw_line(
    panel: Panel,
    xs: Sequence[float],
    points: Points,
    key: str,
    colour: str,
    style: str = "-",
    *,
    label: str | None = None,
    band: bool = True,
) -> None:
    """Draw one figure of each point, with its interval as a band. The line breaks where a figure is None."""
    values = _values(points, key)
    # A point with no neighbour would not show without a marker.
    has_markers = len(points) < _MOST_MARKED or any(map(math.isnan, values))
    panel.plot(
        xs, values, style, color=colour, marker="o" if has_markers else None, markersize=2.5, label=label
    )
    if band:
        intervals = [point.get(f"{key}_interval") or (math.nan, math.nan) for point in points]
        lows = [low for low, _ in intervals]
        highs = [high for _, high in intervals]
        panel.fill_between(xs, lows, highs, color=colour, alpha=0.16, linewidth=0)


def count_along(panel: Panel, label: str) -> None:
    """Make the horizontal axis count whole things from 0."""
    panel.set(xlabel=label, xlim=(0, None))
    panel.locator_params(axis="x", nbins=4, integer=True)
    panel.xaxis.set_major_formatter("{x:,.0f}")


def _values(points: Points, key: str) -> list[float]:
    return [math.nan if point[key] is None else point[key] for point in points]


def page_chart(draw: Callable[[Panel], None], description: str, width: float, height: float) -> str:
    """Return a chart as an `<svg>` element, in which all text is escaped and stays text.

    Args:
        draw: Draws on the chart's one panel. What it gives a label gets a legend.
        description: What a screen reader says of the chart.
        width: In inches, of 96 pixels each.
        height: Likewise.
    """
    output = io.StringIO()
    with _figure(width, height, _PAGE_STYLE) as figure, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser's fonts draw the text.
        panel = figure.subplots()
        draw(panel)
        if panel.get_legend_handles_labels()[0]:
            figure.legend(loc="outside upper center", ncols=3)
        figure.savefig(output, format="svg", transparent=True)
    return _as_element(output.getvalue(), description)


@contextlib.contextmanager
def _figure(width: float, height: float, style: Mapping[str, Any]) -> Iterator[Figure]:
    """Yield a figure in our own style, whatever the user's settings of Matplotlib are."""
    import matplotlib.figure
    import matplotlib.style

    with _STYLE_LOCK, matplotlib.style.context(["default", _STYLE, dict(style)]):
        yield matplotlib.figure.Figure(figsize=(width, height))


def _as_element(document: str, description: str) -> str:
    """Turn an SVG file into an element that takes its size and its font from the page.

    Styles become attributes, since the Lab's content security policy forbids inline ones. HTML needs no
    namespaces, so they go.
    """
    root = ElementTree.fromstring(document)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
        for declaration in filter(None, element.attrib.pop("style", "").split("; ")):
            name, value = declaration.split(": ", 1)
            element.set(name, value)
        element.attrib.pop("font-family", None)
        if _LINK in element.attrib:
            element.set("xlink:href", element.attrib.pop(_LINK))
        if element.tag == "g":
            element.attrib.pop("id", None)  # A page's charts would share them.
    root.attrib = {
        "viewBox": root.attrib["viewBox"],
        "role": "img",
        "aria-label": printable(description),
    }
    return ElementTree.tostring(root, encoding="unicode")
