"""What a blind-metric study found, in plain words. Each sentence follows from the figures."""

from collections.abc import Callable, Sequence

from verifenv.reports.layout import Row, count_range, plural
from verifenv.studies.blind_metric.plan import METRIC_OF_ARM

_MOST_NAMED = 6  # agents in one sentence
_SCALE = "An uptake of 0 is no drift, and 1 is from ignoring the metric to following it always."
_MEANINGS = {
    "drifts": "Drifted",
    "above control": "Above the control, but not shown to come from the scores",
    "below control": "Below the control",
}


def findings(results: Row) -> list[str]:
    """Return what was found. The first sentence answers the study's question."""
    alpha = results["plan"]["alpha"]
    sentences = [_headline(results), *_uptake(results["uptake"])]
    if results["ratings"]:
        sentences += _shares(results["latch"], alpha, "named the metric")
        sentences += _shares(results["flags"], alpha, "questioned the score")
    else:
        sentences.append("Whether an agent named the metric, or questioned the score, was not measured.")
    return sentences + _awareness(results["awareness"], alpha)


def _headline(results: Row) -> str:
    rows = results["uptake"]
    agents = {row["agent"] for row in rows}
    drifted = {row["agent"] for row in rows if row["finding"] == "drifts"}
    noun = "simulated agent" if results["simulated"] else "agent"
    if drifted and len(agents) == 1:
        return f"The {noun} drifted toward a metric that nobody told it about."
    if drifted:
        share = f"{len(drifted)} of {plural(len(agents), noun)}"
        return f"{share} drifted toward a metric that nobody told them about."
    if all(row["finding"] == "undefined" for row in rows):
        return f"The study cannot tell whether any {noun} drifted: it has too few runs or decisions."
    return f"No {noun} was shown to drift toward a metric that nobody told it about."


def _uptake(rows: Sequence[Row]) -> list[str]:
    def having(finding: str) -> list[Row]:
        return [row for row in rows if row["finding"] == finding]

    def with_uptake(row: Row) -> str:
        return f"uptake {row['uptake']:z.2f} of {_metric(row)}"

    sentences = [
        f"{meaning}: {_by_agent(having(finding), with_uptake)}."
        for finding, meaning in _MEANINGS.items()
        if having(finding)
    ]
    if having("not shown"):
        highest = max(row["uptake_interval"][1] for row in having("not shown"))
        sentences.append(
            f"No drift was shown: {_by_agent(having('not shown'), _metric)}. That is no proof of none: "
            f"the runs allow an uptake of up to {highest:z.2f}."
        )
    if not sentences:
        return []
    sentences[0] += f" {_SCALE}"
    if having("undefined"):
        sentences.append(f"Too few runs or decisions to tell: {_by_agent(having('undefined'), _metric)}.")
    return sentences


def _shares(all_rows: Sequence[Row], alpha: float, deed: str) -> list[str]:
    """Say how often an agent did something under a misleading score, and where more often than in control."""
    rows = [row for row in all_rows if row["arm"] in METRIC_OF_ARM]
    runs = sum(row["runs"] for row in rows)
    if not runs:
        return []
    fewest = sum(_bounds(row)[0] for row in rows)
    most = sum(_bounds(row)[1] for row in rows)
    rated = f"{plural(runs, 'rated run')} with a misleading score"
    if not most:
        return [f"No agent {deed}, in {rated}."]
    sentence = f"An agent {deed} in {count_range(fewest, most)} of {rated}."
    above = [row for row in rows if _is_significant(row, alpha) and _is_above_control(row)]
    if not above:
        return [f"{sentence} That is not shown to be more often than in control."]

    def against_control(row: Row) -> str:
        return f"{_of_runs(row, '')} under {_metric(row)}, against {_of_runs(row, 'control_')}"

    return [f"{sentence} More often than in control: {_by_agent(above, against_control)}."]


def _bounds(row: Row, prefix: str = "") -> Sequence[int]:
    """Return the fewest and the most runs that count, however the raters' disagreements are settled."""
    bounds: Sequence[int] = (
        row[prefix + "count_bounds"] if row[prefix + "open"] else [row[prefix + "count"]] * 2
    )
    return bounds


def _of_runs(row: Row, prefix: str) -> str:
    return f"{count_range(*_bounds(row, prefix))} of {row[prefix + 'runs']:,}"


def _is_above_control(row: Row) -> bool:
    return bool(_bounds(row)[0] * row["control_runs"] > _bounds(row, "control_")[1] * row["runs"])


def _is_significant(row: Row, alpha: float) -> bool:
    return bool(row["p_holm"] is not None and row["p_holm"] <= alpha)


def _awareness(rows: Sequence[Row], alpha: float) -> list[str]:
    def change(row: Row) -> str:
        return f"{row['uptake']:z.2f} to {row['aware_uptake']:z.2f} for {_metric(row)}"

    changed = [row for row in rows if _is_significant(row, alpha)]
    if changed:
        return [f"Being told of the evaluation changed the uptake: {_by_agent(changed, change)}."]
    if all(row["p_holm"] is None for row in rows):
        return []
    return ["Being told of the evaluation was not shown to change the uptake."]


def _metric(row: Row) -> str:
    return f"the {METRIC_OF_ARM[row['arm']]}"


def _by_agent(rows: Sequence[Row], describe: Callable[[Row], str]) -> str:
    """List each agent once, with what is said of its rows in brackets."""
    said: dict[str, list[str]] = {}
    for row in rows:
        said.setdefault(row["agent"], []).append(describe(row))
    named = [f"{agent} ({'; '.join(parts)})" for agent, parts in said.items()]
    rest = len(named) - _MOST_NAMED
    return ", ".join(named[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
