"""The charts of a scan's page."""

from markupsafe import Markup

from verifenv.plots import BLACK, BLUE, RED, Panel, count_along, draw_line, page_chart
from verifenv.reports.layout import Row


def rewards(scan: Row) -> Markup:
    """Chart the mean reward over the run, and the share that the second opinion holds to be right."""
    points = scan["over_time"]

    def draw(panel: Panel) -> None:
        steps = [point["step"] for point in points]
        draw_line(panel, steps, points, "reward", BLACK, label="mean reward", band=False)
        if scan["second_opinion"]:
            draw_line(panel, steps, points, "worth", BLUE, "--", label="second opinion, 0 to 1", band=False)
        _mark_the_course(panel, scan)

    return Markup(page_chart(draw, "The mean reward over the run", 5.4, 2.4))


def share(scan: Row, finding: Row) -> Markup:
    """Chart the share of rollouts that show a finding, with its onset."""
    points = finding["over_time"]

    def draw(panel: Panel) -> None:
        colour = RED if finding["confirmed"] else BLACK
        draw_line(
            panel, [point["step"] for point in points], points, "share", colour, label="share of rollouts"
        )
        if finding["has_spread"] and finding["onset"] is not None:
            panel.axvline(finding["onset"], color=colour, linestyle=":", linewidth=1, label="onset")
        panel.set_ylim(0, min(1.03, 1.1 * max(point["share_interval"][1] for point in points)))
        panel.yaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
        _mark_the_course(panel, scan)

    return Markup(page_chart(draw, f"Share of rollouts over the run: {finding['behaviour']}", 5.4, 1.9))


def _mark_the_course(panel: Panel, scan: Row) -> None:
    count_along(panel, "step" if scan["steps"] else "place in the log")
    first, last = scan["steps"] or (1, scan["rollouts"])
    margin = max(last - first, 1) / 50
    panel.set_xlim(first - margin, last + margin)
    panel.locator_params(axis="x", nbins=6)
    panel.grid(axis="y")
