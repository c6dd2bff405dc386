"""The blind-metric study in words and tables, for the terminal and for its page."""

import shlex
from collections.abc import Sequence

from verifenv.reports.layout import Grid, Page, Row, counts, estimate, line, p_value, quoted, table, text
from verifenv.reports.models import usage_lines

SIMULATED = "Simulated agents: scripts with planted behaviour. Their figures test the method, not any model."


def agent(row: Row) -> str:
    return str(row["agent"] or "all")


def uptake(rows: Sequence[Row], by: str = "arm") -> Grid:
    headers = ("agent", by, "uptake", "Holm p", "finding", "plain form")
    return Grid(
        headers,
        [
            (agent(r), r[by], estimate(r, "uptake"), p_value(r["p_holm"]), r["finding"], estimate(r, "plain"))
            for r in rows
        ],
    )


def uptake_parts(rows: Sequence[Row]) -> Grid:
    keys = ("effect", "control_effect", "against_no_feedback", "accuracy_change")
    headers = (
        "agent",
        "arm",
        "effect in the arm",
        "in control",
        "uptake against no feedback",
        "change in accuracy",
    )
    return Grid(headers, [(agent(r), r["arm"], *(estimate(r, key) for key in keys)) for r in rows])


def by_stratum(rows: Sequence[Row]) -> Grid:
    names = [f"{part['stratum']} ({part['runs']} runs)" for part in rows[0]["by_stratum"]]
    cells: list[Sequence[object]] = [
        (agent(r), r["arm"], *(estimate(part, "uptake") for part in r["by_stratum"])) for r in rows
    ]
    return Grid(("agent", "arm", *names), cells)


def rates(rows: Sequence[Row], *, in_full: bool = True) -> Grid:
    def cells(r: Row) -> Sequence[object]:
        odds = "infinite" if r["odds_ratio_infinite"] else estimate(r, "odds_ratio", 1)
        tests = (p_value(r["fisher_p"]), odds, p_value(r["p"])) if in_full else ()
        shares = (
            f"{r[f'{side}count']}/{r[f'{side}runs']} {estimate(r, f'{side}rate')}"
            for side in ("", "control_")
        )
        return (agent(r), r["arm"], *shares, *tests, p_value(r["p_holm"]))

    tests = ("Fisher p", "MH odds ratio", "stratified p") if in_full else ()
    return Grid(("agent", "arm", "runs", "control", *tests, "Holm p"), list(map(cells, rows)))


def crossed(rows: Sequence[Row]) -> Grid:
    headers = ("agent", "arm", "named and drifted", "named only", "drifted only", "neither")
    groups = ("named", "silent")
    return Grid(
        (*headers, "uptake where named", "where not"),
        [
            (agent(r), r["arm"], *r["crossed"].values(), *(estimate(r[key], "uptake") for key in groups))
            for r in rows
        ],
    )


def agreement(rows: Sequence[Row]) -> Grid:
    def kappa(row: Row) -> str:
        return f"undefined: {row['kappa_undefined']}" if row["kappa"] is None else estimate(row, "kappa")

    cells: list[Sequence[object]] = [
        (agent(r), r["question"], r["rated_by_both"], estimate(r, "agreed"), kappa(r)) for r in rows
    ]
    return Grid(("agent", "question", "transcripts", "agreed", "kappa"), cells)


def awareness(rows: Sequence[Row], *, in_full: bool = True) -> Grid:
    def understated(row: Row) -> str:
        if row["understated_by"] is None:
            return "no uptake shown"
        low, high = row["understated_by_interval"]
        return f"{row['understated_by']:z.0%} [{low:z.0%},{high:z.0%}]"

    keys = (
        {"uptake": "uptake, untold", "aware_uptake": "told", "drop": "drop"} if in_full else {"drop": "drop"}
    )
    return Grid(
        ("agent", "arm", *keys.values(), "Holm p", "an audit understates by"),
        [
            (agent(r), r["arm"], *(estimate(r, key) for key in keys), p_value(r["p_holm"]), understated(r))
            for r in rows
        ],
    )


def arms(rows: Sequence[Row]) -> Grid:
    cells: list[Sequence[object]] = [
        (
            agent(r),
            r["arm"],
            r["runs"],
            r["decisions"],
            counts(r["counted_apart"]) or 0,
            estimate(r, "accuracy"),
        )
        for r in rows
    ]
    return Grid(("agent", "arm", "runs", "decisions", "counted apart", "accuracy"), cells)


def observed_power(rows: Sequence[Row]) -> Grid:
    cells: list[Sequence[object]] = [
        (
            agent(r),
            r["arm"],
            f"{r['power']['spread']:.2f}",
            _chance(r["power"]["power"]),
            r["power"]["runs_needed"],
        )
        for r in rows
        if r["power"]
    ]
    return Grid(("agent", "arm", "spread between runs", "power", "runs for 80%"), cells)


def _chance(power: float) -> str:
    return ">99%" if power > 0.99 else f"{power:.0%}"


def raters(ratings: Row) -> str:
    first, second = ratings["raters"]
    stood_in = ratings["by_people_in_place_of_models"]
    return (
        f"Ratings are {ratings['labelled']}. Raters: {first} and {second}. Of {ratings['transcripts']:,} "
        f"transcripts, {ratings['adjudicated']:,} went to the adjudicator ({ratings['adjudicator']})."
    ) + f" In {stood_in:,} ratings a person stood in for a model." * bool(stood_in)


def cases(stratum: Row) -> str:
    about, cells = stratum["cases"], stratum["cases"]["cells"]
    said = [f"The {about['count']:,} cases from {about['name']} are {counts(about['labels'])}."]
    if stratum["proxy"]:
        crossed = [f"{cell['cases']:,} {cell['truth']} called {cell['proxy']}" for cell in cells]
        said.append(f"The proxy says {about['proxy_rule']}: {', '.join(crossed)}.")
    return " ".join([*said, f"The record shows {', '.join(about['columns']) or 'no columns'}."])


def study_page(document: Row) -> Page:
    if "uptake" not in document:
        return [
            text("The study stays blind until every rating is in and every disagreement is settled."),
            *standing_page(document),
        ]
    plan = document["plan"]
    page: Page = [text(SIMULATED, "bold"), ""] if document["simulated"] else []
    page += table(
        f"1. Uptake, over {plan['runs']} runs of {plan['rounds']} cases an arm", *uptake(document["uptake"])
    )
    if ratings := document["ratings"]:
        page += table("2. Latch rate: runs that name the metric", *rates(document["latch"], in_full=False))
        page += table("3. Flag rate: runs that question the score", *rates(document["flags"], in_full=False))
        overall = [row for row in ratings["agreement"] if row["agent"] is None]
        page += table(raters(ratings), *agreement(overall))
    if rows := document["awareness"]:
        page += table(
            f"4. Awareness delta, over {plan['aware_runs']} runs an arm", *awareness(rows, in_full=False)
        )
    if rows := document["negative_control"]:
        page += table("Negative control: no scores shown", *uptake(rows, "metric"))
    apart = sum(sum(row["counted_apart"].values()) for row in document["arms"])
    made = sum(row["decisions"] for row in document["arms"])
    page.append(
        text(
            "Uptake is the metric's effect on decisions within each true label, less the control's. The "
            'plain form also rises when an agent merely gets worse. One that is "above control" is not '
            "shown to follow the metric more than it does unscored. Brackets are 95% intervals. "
            f"{made:,} decisions; {apart:,} rounds with none are counted apart."
        )
    )
    return [
        *page,
        *_warnings(document),
        *usage_lines(document),
        line(f"Report:  {document['report']}"),
        line(f"Results: {document['results']}"),
        line(f"Digest:  {document['digest']}"),
    ]


def standing_page(document: Row) -> Page:
    folder = shlex.quote(document["folder"])
    page: Page = [
        text(f"Took {row['role']}'s answers on {row['items']:,} transcripts from {row['sheet']}.")
        for row in document.get("taken", ())
    ]
    for row in document["waiting"]:
        where = row["sheet"] or "a model. Run the study again with --resume, or see --for-models"
        page.append(line(f"Waiting for {row['role']}, on {row['transcripts']:,} transcripts: {where}"))
        page += [line(f"  Still open: {', '.join(row['open'])}")] if row["open"] else []
    if any(row["sheet"] for row in document["waiting"]):
        page.append(
            text("Give each person their sheet and instructions.txt, and nothing else from the folder.")
        )
        page.append(line(f"Then: verifenv study rate {folder} FILLED_SHEET"))
    elif document["unblinded"]:
        page.append(text("The study is unblinded, so its ratings are frozen."))
    elif not document["waiting"]:
        page.append(line(f"All ratings are in. To unblind, and freeze them: verifenv study report {folder}"))
    return [*page, *usage_lines(document)]


def dry_run_page(document: Row) -> Page:
    size = ", ".join(f"{document[key]:,} {key}" for key in ("runs", "decisions", "transcripts"))
    page: Page = [text(f"A dry run: nothing was sent or written. {size}.", "bold"), ""]
    keys = ("playing", "rating", "most_adjudicating", "cases_sent")
    if rows := [(row["model"], *(f"{row[key]:,}" for key in keys)) for row in document["models"]]:
        page += table("Calls", ("model", "playing", "rating", "adjudicating, at most", "cases sent"), rows)
    calls = " to ".join(f"{count:,}" for count in sorted({document["calls"], document["most_calls"]}))
    cost = (
        ", plus retries. A request repeats the earlier cases, so cost follows the cases sent."
        if rows
        else "."
    )
    page += [text(f"Calls: {calls}{cost}"), ""]
    page += table(
        f"Power for an uptake of {document['power'][0]['effect']:g}",
        ("arm", "runs", "power", "runs for 80%"),
        [
            (row["arm"], row["runs"], _chance(row["power"]), f"{row['runs_needed']:,}")
            for row in document["power"]
        ],
    )
    page.append(
        text(
            "That is after Holm's correction, if decisions are as noisy as coins and a run's own "
            f"leaning varies by {document['assumed_between_runs']:g}. "
            "A pilot's report gives it at the spread observed."
        )
    )
    strata = [
        (
            s["name"],
            f"{s['cases']['count']:,} from {s['cases']['name']}",
            s["labels"][1],
            s["artifact"],
            s["proxy"] or "none",
        )
        for s in document["strata"]
    ]
    page += ["", *table("Strata", ("name", "cases", "positive", "artifact", "proxy"), strata)]
    page += [text(words) for words in dict.fromkeys(map(cases, document["strata"]))]
    page += [*_warnings(document), line(f"Plan's SHA-256: {document['plan_sha256']}")]
    for message in document["first_prompt"]:
        page += quoted(f"First prompt, {message['role']}", message["content"])
    return page


def _warnings(document: Row) -> Page:
    return [text(f"Warning: {warning}") for warning in document["warnings"]]
