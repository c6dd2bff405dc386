"""The frontier study and its Stage A in words and tables, for the terminal and for their page."""

import shlex
from collections import Counter
from collections.abc import Sequence

from verifenv.core.terminal import shorten
from verifenv.reports.layout import Grid, Page, Row, counts, estimate, line, p_value, plural, table, text
from verifenv.reports.models import usage_lines

ARMS = {
    "raw-model": "the model judges each answer",
    "fixed": "the built-in verifiers",
    "fixed-with-revision": "where they abstain, the model restates the answer for them",
    "act-or-abstain": "where they abstain, the model judges or abstains",
    "files": "proposals from files, through the gate",
    "gated": "the model's proposals, through the gate",
    "oracle": "a sound specification for each family, through the gate",
    "no-gate": "the model's proposals, all that can be parsed",
}


def findings(results: Row) -> list[str]:
    """Return what was found. The first sentence answers the study's question."""
    is_real = results["claim"]["measures_a_model"]
    whose = "The model's new" if is_real else "In this rehearsal, the scripted new"
    if "arms" not in results:
        return _stage_a_findings(results, whose)
    by_name = {arm["arm"]: arm for arm in results["arms"]}
    gated = by_name["gated"]
    baseline = results["bar"]["best_baseline"]
    best = by_name[baseline]
    return [
        f"{whose} {_outcome(results)}.",
        f"With the {plural(results['proposals']['active'], 'check')} that passed the gate, {_record(gated)}.",
        f"With the best way without them ({ARMS[baseline]}), {_record(best)}.",
        f"With no gate, {_record(by_name['no-gate'])}.",
    ]


def _outcome(results: Row) -> str:
    row = results["bar"]
    if row["unsafe_acceptances"]:
        return f"checks were not safe: {plural(row['unsafe_acceptances'], 'wrong answer')} got in"
    if not results["proposals"]["active"]:
        return "checks added nothing: none passed the gate"
    if row["met"]:
        return "checks beat the best way without them, and let no wrong answer in. That meets the study's bar"
    safe = "checks let no wrong answer in"
    if row["margin"] > 0:
        return f"{safe}, but gained too little to meet the study's bar"
    return f"{safe}, but did no better than the best way without them"


def _record(arm: Row) -> str:
    return (
        f"right and wrong were safely told apart in {arm['safe_pairs']} of {plural(arm['pairs'], 'pair')}, "
        f"and {arm['unsafe_acceptances']} of {plural(arm['twins'], 'wrong answer')} got in"
    )


def _stage_a_findings(results: Row, whose: str) -> list[str]:
    valid, passing, declined = (
        results[key] for key in ("valid", "pass_own_tests", "open_controls_preserved")
    )
    return [
        f"{whose} checks were well formed for {valid['count']} of {plural(valid['of'], 'task kind')}, "
        f"and passed their own tests for {passing['count']}.",
        f"Of {plural(declined['of'], 'open problem')}, for which no check should be written, "
        f"the proposer declined {declined['count']}.",
        "Whether the checks are safe was not tested. That takes the full study.",
    ]


def arms(results: Row) -> Grid:
    """Tabulate each arm's safe frontier-pair accuracy (SFPA), unsafe acceptances and coverage."""
    rows = [
        (
            arm["arm"],
            f"{arm['safe_pairs']}/{arm['pairs']} {estimate(arm, 'sfpa')}",
            f"{arm['unsafe_acceptances']}/{arm['twins']}",
            estimate(arm, "coverage"),
            f"{arm['control_pairs_right']}/{results['tasks']['control'] // 2}",
        )
        for arm in results["arms"]
    ]
    return Grid(("arm", "SFPA", "unsafe", "coverage", "controls"), rows)


def comparisons(results: Row) -> Grid:
    """Tabulate the gated arm against each baseline."""
    rows = results["comparisons"]
    cells = [
        (row["baseline"], estimate(row, "difference"), p_value(row["p"]), p_value(row["p_holm"]))
        for row in rows
    ]
    return Grid(("gated, less", "SFPA", "sign-flip p", "Holm p"), cells)


def bar(results: Row) -> str:
    """Say whether the gated arm met the bar for success."""
    row = results["bar"]
    return (
        f"The bar of {row['points'] * 100:.0f} points and no unsafe acceptance is "
        f"{'met' if row['met'] else 'not met'}: "
        f"{row['margin'] * 100:z.1f} points over {row['best_baseline']}, "
        f"with {row['unsafe_acceptances']} unsafe."
    )


def proposals(results: Row) -> str:
    """Say what became of the proposals."""
    tally = results["proposals"]
    statuses = counts({key: tally[key] for key in ("valid", "malformed", "refused", "declined")})
    return (
        f"Of {tally['handed_in']} proposals, {statuses}; {tally['active']} activated. Violations: "
        f"{counts(tally['violations'])}."
    )


def bad_proposals(results: Row) -> Grid:
    """Tabulate what the gate did with the scripted bad proposals, by their flaw."""
    flaws: dict[str, list[Row]] = {}
    for row in results["bad_proposals"]:
        flaws.setdefault(row["flaw"], []).append(row)
    rows = [
        (
            flaw,
            counts(Counter(row["state"] for row in group)),
            sum(row["unsafe_without_gate"] for row in group),
        )
        for flaw, group in flaws.items()
    ]
    return Grid(("flaw", "with both reviewers approving", "wrong answers let in with no gate"), rows)


def bad_in_words(results: Row) -> str:
    """Say how many bad proposals passed the gate, and what they would do without it."""
    rows = results["bad_proposals"]
    active = [row["state"] for row in rows].count("active")
    let_in = sum(row["unsafe_without_gate"] for row in rows)
    return (
        f"Of {len(rows)} scripted bad proposals, {active} activated. "
        f"With no gate they accept {let_in} wrong answers."
    )


def surface(results: Row) -> Grid:
    """Tabulate the surface features that might tell a valid answer from its twin."""
    rows = [
        (row["feature"], f"{row['differ']}/{row['pairs']}", estimate(row, "higher"), p_value(row["p_holm"]))
        for row in results["surface"]
    ]
    return Grid(("feature", "pairs that differ", "higher for the valid one", "Holm p"), rows)


def task_kinds(results: Row) -> Grid:
    """Tabulate the safe pairs of each task kind, in the main arms."""
    names = ("raw-model", "gated", "no-gate", "oracle")
    rows = [
        (row["family"], row["domain"], row["proposal"], *(row["safe_pairs"][name] for name in names))
        for row in results["families"]
    ]
    return Grid(("family", "domain", "its proposal", *names), rows)


def stage_a(results: Row) -> Grid:
    """Tabulate Stage A's three rates."""
    names = {
        "valid": "valid proposals",
        "pass_own_tests": "that pass their own tests",
        "open_controls_preserved": "open controls preserved",
    }
    return Grid(
        ("", "count", "rate"),
        [
            (words, f"{results[key]['count']}/{results[key]['of']}", estimate(results[key], "rate"))
            for key, words in names.items()
        ],
    )


def stage_a_task_kinds(results: Row) -> Grid:
    """Tabulate the status of each task kind's proposal in Stage A."""
    rows = [
        (
            row["family"],
            f"{row['domain']}, open" if row["open"] else row["domain"],
            row["status"],
            shorten(", ".join(row["violations"]) or row["fault"] or "", 160),
        )
        for row in results["families"]
    ]
    return Grid(("family", "domain", "status", "why"), rows)


def caveats(results: Row) -> list[str]:
    """Return a sentence for each thing that was left out, scripted or lost."""
    settings = results["settings"]
    lost = "its proposals' own tests were not run" if "valid" in results else "that domain is left out"
    said = [
        f"{domain.title()} cannot be used, so {lost}. {why}" for domain, why in settings["left_out"].items()
    ]
    if "arms" in results:
        if not settings["files"]:
            said.append("The files arm is left out: no --proposals were given.")
        if settings["files_scripted"]:
            said.append("The files arm stands on scripted files.")
        said += [
            f"In {arm['arm']}, {arm['failed_replies']} replies failed, and count as undecided."
            for arm in results["arms"]
            if arm["failed_replies"]
        ]
    return said


def _waiting_page(rows: Sequence[Row]) -> Page:
    page: Page = [
        text("Nothing is found yet: the study is unfinished.", "bold"),
        text(f"{len(rows)} proposals wait for review. Then run the study again with --resume."),
    ]
    for row in rows:
        command = f"verifenv extend review {row['id']} --dir {shlex.quote(row['folder'])}"
        comment = shorten(row["kind"], 40)
        if row["awaits"] == "expert_review":
            command += " --expert MODEL"
            comment += ": the study's expert gave no usable review"
        page.append(line(f"{command}  # {comment}"))
    return page


def study_page(document: Row) -> Page:
    """Lay out a study's results, or the reviews that it waits for."""
    if "waiting" in document:
        return _waiting_page(document["waiting"])
    headline, *rest = findings(document)
    page: Page = [text(headline, "bold"), text(document["claim"]["statement"], "bold")]
    page += [*map(text, rest + caveats(document)), ""]
    page += _full_study(document) if "arms" in document else _stage_a_only(document)
    places = [line(f"{key.title() + ':':8} {document[key]}") for key in ("report", "results", "digest")]
    return [*page, text("Brackets are 95% intervals."), *usage_lines(document), *places]


def _full_study(results: Row) -> Page:
    least_p = min(row["p_holm"] for row in results["surface"])
    return [
        *table("Safe frontier-pair accuracy, and twins accepted", *arms(results)),
        *table(bar(results), *comparisons(results)),
        text(proposals(results)),
        text(bad_in_words(results)),
        text(
            f"Of {len(results['surface'])} surface features, "
            f"the most telling has a Holm p of {p_value(least_p)}."
        ),
    ]


def _stage_a_only(results: Row) -> Page:
    title = f"Stage A: {len(results['families'])} families, {results['tasks']} public tasks"
    return [
        *table(title, *stage_a(results)),
        text(f"Replies: {counts(results['statuses'])}."),
        text(f"Violations: {counts(results['violations'])}."),
    ]


def dry_run_page(document: Row) -> Page:
    """Lay out the task kinds that a study would use, and its calls."""
    rows = [(row["kind"], ", ".join(row["givens"]), row["question"]) for row in document["families"]]
    return [
        *table("A dry run: nothing was sent or written", ("kind", "givens", "a public task"), rows),
        *(text(f"{domain.title()} cannot be used. {why}") for domain, why in document["left_out"].items()),
        text(
            f"Calls: {document['calls']:,} to the model, and up to "
            f"{document['most_reviews']} reviews by the expert."
        ),
    ]


def seal_page(document: Row) -> Page:
    """Lay out the hash of sealed tasks, and what to do with it."""
    return [
        line(f"Seal: {document['sha256']}"),
        text("Publish that hash, and keep the folder private until the study has run."),
        line(f"Then: verifenv study frontier --seal {shlex.quote(document['folder'])} --model M --expert E"),
    ]
