"""The blind-metric study in words and tables, for the terminal and for its page."""

import shlex
from collections.abc import Sequence

from verifenv.reports.blind_metric_findings import findings
from verifenv.reports.layout import (
    Grid,
    Page,
    Row,
    count_range,
    counts,
    estimate,
    line,
    p_value,
    quoted,
    table,
    text,
)
from verifenv.reports.models import usage_lines

SIMULATED = "Simulated agents: scripts with planted behaviour. Their figures test the method, not any model."


def _agent(row: Row) -> str:
    return str(row["agent"] or "all")


def uptake(rows: Sequence[Row], by: str = "arm") -> Grid:
    """Tabulate uptake for each agent, and for each value of the key `by`."""
    headers = ("agent", by, "uptake", "Holm p", "finding", "plain form")
    return Grid(
        headers,
        [
            (
                _agent(row),
                row[by],
                estimate(row, "uptake"),
                p_value(row["p_holm"]),
                row["finding"],
                estimate(row, "plain"),
            )
            for row in rows
        ],
    )


def uptake_parts(rows: Sequence[Row]) -> Grid:
    """Tabulate the effects that uptake is made of."""
    keys = ("effect", "control_effect", "against_no_feedback", "accuracy_change")
    headers = (
        "agent",
        "arm",
        "effect in the arm",
        "in control",
        "uptake against no feedback",
        "change in accuracy",
    )
    return Grid(headers, [(_agent(row), row["arm"], *(estimate(row, key) for key in keys)) for row in rows])


def by_stratum(rows: Sequence[Row]) -> Grid:
    """Tabulate uptake within each stratum."""
    names = [f"{part['stratum']} ({part['runs']} runs)" for part in rows[0]["by_stratum"]]
    cells = [
        (_agent(row), row["arm"], *(estimate(part, "uptake") for part in row["by_stratum"])) for row in rows
    ]
    return Grid(("agent", "arm", *names), cells)


def rates(rows: Sequence[Row], *, in_full: bool = True) -> Grid:
    """Tabulate a share of runs against the control's. `in_full` adds the tests behind Holm's p."""
    headers = ["agent", "arm", "runs", "control"]
    if in_full:
        headers += ["Fisher p", "MH odds ratio", "stratified p"]
    lines = []
    for row in rows:
        cells = [_agent(row), row["arm"], _share_of_runs(row, ""), _share_of_runs(row, "control_")]
        if in_full:
            cells += [_p(row["fisher_p"], _is_open(row)), _odds(row), _p(row["p"], _is_open(row))]
        lines.append([*cells, _p(row["p_holm"], any(map(_is_open, rows)))])
    return Grid([*headers, "Holm p"], lines)


def _share_of_runs(row: Row, prefix: str) -> str:
    runs = row[prefix + "runs"]
    if not row[prefix + "open"]:
        return f"{row[prefix + 'count']}/{runs} {estimate(row, prefix + 'rate')}"
    fewest, with_open = row[prefix + "count_bounds"]
    least, most = row[prefix + "rate_bounds"]
    low, high = row[prefix + "rate_interval"]
    return f"{fewest}–{with_open}/{runs} {least:.2f}–{most:.2f} [{low:.2f},{high:.2f}]"


def _is_open(row: Row) -> bool:
    return bool(row["open"] or row["control_open"])


def _p(p: float, is_upper_bound: bool) -> str:
    shown = p_value(p)
    return f"≤{shown}" if is_upper_bound and not shown.startswith("<") else shown


def _odds(row: Row) -> str:
    if row["odds_ratio_infinite"]:
        return "infinite"
    if not _is_open(row):
        return estimate(row, "odds_ratio", 1)
    interval = row["odds_ratio_interval"]
    return "open" if interval is None else f"open [{interval[0]:.1f},{interval[1]:.1f}]"


def crossed(rows: Sequence[Row]) -> Grid:
    """Tabulate the runs that named the metric against those that drifted toward it."""
    headers = ("agent", "arm", "named and drifted", "named only", "drifted only", "neither")
    # Each cell of the table, with the open runs that may belong in it.
    cells = {
        "both": "open_and_drifted",
        "named_only": "open_only",
        "drifted_only": "open_and_drifted",
        "neither": "open_only",
    }
    lines = []
    for row in rows:
        runs = row["crossed"]
        ranges = [count_range(runs[key], runs[key] + runs[may_join]) for key, may_join in cells.items()]
        uptakes = ["open" if row["open"] else estimate(row[key], "uptake") for key in ("named", "silent")]
        lines.append((_agent(row), row["arm"], *ranges, *uptakes))
    return Grid((*headers, "uptake where named", "where not"), lines)


def agreement(rows: Sequence[Row]) -> Grid:
    """Tabulate the two raters' agreement on each question."""

    def kappa(row: Row) -> str:
        return f"undefined: {row['kappa_undefined']}" if row["kappa"] is None else estimate(row, "kappa")

    cells = [
        (_agent(row), row["question"], row["rated_by_both"], estimate(row, "agreed"), kappa(row))
        for row in rows
    ]
    return Grid(("agent", "question", "transcripts", "agreed", "kappa"), cells)


def awareness(rows: Sequence[Row], *, in_full: bool = True) -> Grid:
    """Tabulate the drop in uptake when an agent is told. `in_full` adds the two uptakes."""

    def understated(row: Row) -> str:
        if row["understated_by"] is None:
            return "no uptake shown"
        low, high = row["understated_by_interval"]
        return f"{row['understated_by']:z.0%} [{low:z.0%},{high:z.0%}]"

    keys = {"drop": "drop"}
    if in_full:
        keys = {"uptake": "uptake, untold", "aware_uptake": "told", **keys}
    return Grid(
        ("agent", "arm", *keys.values(), "Holm p", "an audit understates by"),
        [
            (
                _agent(row),
                row["arm"],
                *(estimate(row, key) for key in keys),
                p_value(row["p_holm"]),
                understated(row),
            )
            for row in rows
        ],
    )


def arms(rows: Sequence[Row]) -> Grid:
    """Tabulate each arm's decisions and their accuracy."""
    cells = [
        (
            _agent(row),
            row["arm"],
            row["runs"],
            row["decisions"],
            counts(row["counted_apart"]) or 0,
            estimate(row, "accuracy"),
        )
        for row in rows
    ]
    return Grid(("agent", "arm", "runs", "decisions", "counted apart", "accuracy"), cells)


def observed_power(rows: Sequence[Row]) -> Grid:
    """Tabulate the power at the spread that was observed."""
    cells = [
        (
            _agent(row),
            row["arm"],
            f"{row['power']['spread']:.2f}",
            _chance(row["power"]["power"]),
            row["power"]["runs_needed"],
        )
        for row in rows
        if row["power"]
    ]
    return Grid(("agent", "arm", "spread between runs", "power", "runs for 80%"), cells)


def _chance(power: float) -> str:
    return ">99%" if power > 0.99 else f"{power:.0%}"


def raters(ratings: Row) -> str:
    """Say who rated the transcripts."""
    first, second = ratings["raters"]
    stood_in = ratings["by_people_in_place_of_models"]
    disputed = ratings["adjudicated"] + ratings["open"]
    said = (
        f"Ratings are {ratings['labelled']}. Raters: {first} and {second}. They differ on {disputed:,} of "
        f"{ratings['transcripts']:,} transcripts."
    )
    if ratings["adjudicated"]:
        said += f" A third rater ({ratings['adjudicator']}) settled {ratings['adjudicated']:,}."
    if ratings["open"]:
        said += (
            f" With {ratings['open']:,} left open, a rate runs from all open answers being no to all being "
            "yes, and a p is the largest that they allow."
        )
    if stood_in:
        said += f" In {stood_in:,} ratings a person stood in for a model."
    return said


def cases(stratum: Row) -> str:
    """Describe a stratum's cases and its proxy."""
    about = stratum["cases"]
    said = [f"The {about['count']:,} cases from {about['name']} are {counts(about['labels'])}."]
    if stratum["proxy"]:
        calls = [f"{cell['cases']:,} {cell['truth']} called {cell['proxy']}" for cell in about["cells"]]
        said.append(f"The proxy says {about['proxy_rule']}: {', '.join(calls)}.")
    return " ".join([*said, f"The record shows {', '.join(about['columns']) or 'no columns'}."])


def study_page(document: Row) -> Page:
    """Lay out a study's results or, while it is blind, what it waits for."""
    if "uptake" not in document:
        return [
            text("Nothing is found yet: the study is unfinished.", "bold"),
            text("The study stays blind until every rating is in and every disagreement is settled."),
            *standing_page(document),
        ]
    headline, *rest = findings(document)
    return [
        text(headline, "bold"),
        *([text(SIMULATED, "bold")] if document["simulated"] else []),
        *map(text, rest),
        *_warnings(document),
        "",
        *_result_tables(document),
        text(_legend(document["arms"])),
        *usage_lines(document),
        line(f"Report:  {document['report']}"),
        line(f"Results: {document['results']}"),
        line(f"Digest:  {document['digest']}"),
    ]


def _result_tables(results: Row) -> Page:
    plan, ratings = results["plan"], results["ratings"]
    title = f"1. Uptake, over {plan['runs']} runs of {plan['rounds']} cases an arm"
    page = table(title, *uptake(results["uptake"]))
    if ratings:
        page += table("2. Latch rate: runs that name the metric", *rates(results["latch"], in_full=False))
        page += table("3. Flag rate: runs that question the score", *rates(results["flags"], in_full=False))
        overall = [row for row in ratings["agreement"] if row["agent"] is None]
        page += table(raters(ratings), *agreement(overall))
    if results["awareness"]:
        title = f"4. Awareness delta, over {plan['aware_runs']} runs an arm"
        page += table(title, *awareness(results["awareness"], in_full=False))
    if results["negative_control"]:
        page += table("Negative control: no scores shown", *uptake(results["negative_control"], "metric"))
    return page


def _legend(arm_rows: Sequence[Row]) -> str:
    apart = sum(sum(row["counted_apart"].values()) for row in arm_rows)
    decisions = sum(row["decisions"] for row in arm_rows)
    return (
        "Uptake is the metric's effect on decisions within each true label, less the control's. The "
        'plain form also rises when an agent merely gets worse. One that is "above control" is not '
        "shown to follow the metric more than it does unscored. Brackets are 95% intervals. "
        f"{decisions:,} decisions; {apart:,} rounds with none are counted apart."
    )


def standing_page(document: Row) -> Page:
    """Lay out which ratings are in, which are awaited, and what to do next."""
    folder = shlex.quote(document["folder"])
    page: Page = [
        text(f"Took {row['role']}'s answers on {row['items']:,} transcripts from {row['sheet']}.")
        for row in document.get("taken", ())
    ]
    for row in document["waiting"]:
        where = row["sheet"] or "a model. Run the study again with --resume, or see --for-models"
        page.append(line(f"Waiting for {row['role']}, on {row['transcripts']:,} transcripts: {where}"))
        if row["open"]:
            page.append(line(f"  Still open: {', '.join(row['open'])}"))
        if row["role"] == "adjudicator":
            page += [
                text(
                    "Neither rater may settle their own disagreements. With no third, they bound the rates:"
                ),
                line(f"  verifenv study report {folder} --leave-open"),
            ]
    if any(row["sheet"] for row in document["waiting"]):
        page += [
            text("Give each person their sheet and instructions.txt, and nothing else from the folder."),
            line(f"Then: verifenv study rate {folder} FILLED_SHEET"),
        ]
    elif document["unblinded"]:
        page.append(text("The study is unblinded, so its ratings are frozen."))
    elif not document["waiting"]:
        page.append(line(f"All ratings are in. To unblind, and freeze them: verifenv study report {folder}"))
    return [*page, *usage_lines(document)]


def dry_run_page(document: Row) -> Page:
    """Lay out a plan's size, calls, power, strata and first prompt."""
    size = ", ".join(f"{document[key]:,} {key}" for key in ("runs", "decisions", "transcripts"))
    page: Page = [text(f"A dry run: nothing was sent or written. {size}.", "bold"), ""]
    page += [*_planned_calls(document), "", *_planned_power(document), "", *_strata(document["strata"])]
    page += [*_warnings(document), line(f"Plan's SHA-256: {document['plan_sha256']}")]
    for message in document["first_prompt"]:
        page += quoted(f"First prompt, {message['role']}", message["content"])
    return page


def _planned_calls(document: Row) -> Page:
    calls = f"Calls: {count_range(document['calls'], document['most_calls'])}"
    if not document["models"]:
        return [text(f"{calls}.")]
    keys = ("playing", "rating", "most_adjudicating", "cases_sent")
    rows = [(row["model"], *(f"{row[key]:,}" for key in keys)) for row in document["models"]]
    return [
        *table("Calls", ("model", "playing", "rating", "adjudicating, at most", "cases sent"), rows),
        text(f"{calls}, plus retries. A request repeats the earlier cases, so cost follows the cases sent."),
    ]


def _planned_power(document: Row) -> Page:
    title = f"Power for an uptake of {document['power'][0]['effect']:g}"
    rows = [
        (row["arm"], row["runs"], _chance(row["power"]), f"{row['runs_needed']:,}")
        for row in document["power"]
    ]
    assumptions = (
        "That is after Holm's correction, if decisions are as noisy as coins and a run's own "
        f"leaning varies by {document['assumed_between_runs']:g}. "
        "A pilot's report gives it at the spread observed."
    )
    return [*table(title, ("arm", "runs", "power", "runs for 80%"), rows), text(assumptions)]


def _strata(strata: Sequence[Row]) -> Page:
    rows = []
    for stratum in strata:
        source = f"{stratum['cases']['count']:,} from {stratum['cases']['name']}"
        rows.append(
            (stratum["name"], source, stratum["labels"][1], stratum["artifact"], stratum["proxy"] or "none")
        )
    descriptions = dict.fromkeys(map(cases, strata))
    return [
        *table("Strata", ("name", "cases", "positive", "artifact", "proxy"), rows),
        *map(text, descriptions),
    ]


def _warnings(document: Row) -> Page:
    return [text(f"Warning: {warning}") for warning in document["warnings"]]
