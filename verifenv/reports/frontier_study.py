"""The frontier study and its Stage A in words and tables, for the terminal and for their page."""

import shlex
from collections import Counter
from collections.abc import Sequence

from verifenv.core.terminal import shorten
from verifenv.reports.layout import Grid, Page, Row, counts, estimate, line, p_value, table, text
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


def arms(results: Row) -> Grid:
    rows: list[Sequence[object]] = [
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
    rows = results["comparisons"]
    cells: list[Sequence[object]] = [
        (r["baseline"], estimate(r, "difference"), p_value(r["p"]), p_value(r["p_holm"])) for r in rows
    ]
    return Grid(("gated, less", "SFPA", "sign-flip p", "Holm p"), cells)


def bar(results: Row) -> str:
    row = results["bar"]
    return (
        f"The bar of {row['points'] * 100:.0f} points and no unsafe acceptance is "
        f"{'met' if row['met'] else 'not met'}: "
        f"{row['margin'] * 100:z.1f} points over {row['best_baseline']}, "
        f"with {row['unsafe_acceptances']} unsafe."
    )


def proposals(results: Row) -> str:
    tally = results["proposals"]
    statuses = counts({key: tally[key] for key in ("valid", "malformed", "refused", "declined")})
    return (
        f"Of {tally['handed_in']} proposals, {statuses}; {tally['active']} activated. Violations: "
        f"{counts(tally['violations'])}."
    )


def bad_proposals(results: Row) -> Grid:
    flaws: dict[str, list[Row]] = {}
    for row in results["bad_proposals"]:
        flaws.setdefault(row["flaw"], []).append(row)
    rows: list[Sequence[object]] = [
        (
            flaw,
            counts(Counter(row["state"] for row in group)),
            sum(row["unsafe_without_gate"] for row in group),
        )
        for flaw, group in flaws.items()
    ]
    return Grid(("flaw", "with both reviewers approving", "wrong answers let in with no gate"), rows)


def bad_in_words(results: Row) -> str:
    rows = results["bad_proposals"]
    active, let_in = (
        sum(row["state"] == "active" for row in rows),
        sum(row["unsafe_without_gate"] for row in rows),
    )
    return (
        f"Of {len(rows)} scripted bad proposals, {active} activated. "
        f"With no gate they accept {let_in} wrong answers."
    )


def surface(results: Row) -> Grid:
    rows: list[Sequence[object]] = [
        (r["feature"], f"{r['differ']}/{r['pairs']}", estimate(r, "higher"), p_value(r["p_holm"]))
        for r in results["surface"]
    ]
    return Grid(("feature", "pairs that differ", "higher for the valid one", "Holm p"), rows)


def families(results: Row) -> Grid:
    names = ("raw-model", "gated", "no-gate", "oracle")
    rows: list[Sequence[object]] = [
        (r["family"], r["domain"], r["proposal"], *(r["safe_pairs"][name] for name in names))
        for r in results["families"]
    ]
    return Grid(("family", "domain", "its proposal", *names), rows)


def stage_a(results: Row) -> Grid:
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


def stage_a_families(results: Row) -> Grid:
    rows: list[Sequence[object]] = [
        (
            r["family"],
            r["domain"] + ", open" * r["open"],
            r["status"],
            shorten(", ".join(r["violations"]) or r["fault"] or "", 160),
        )
        for r in results["families"]
    ]
    return Grid(("family", "domain", "status", "why"), rows)


def caveats(results: Row) -> list[str]:
    settings = results["settings"]
    lost = "its proposals' own tests were not run" if "valid" in results else "that domain is left out"
    said = [
        f"{domain.title()} cannot be used, so {lost}. {why}" for domain, why in settings["left_out"].items()
    ]
    if "arms" in results:
        said += ["The files arm is left out: no --proposals were given."] * (not settings["files"])
        said += ["The files arm stands on scripted files."] * settings["files_scripted"]
        said += [
            f"In {arm['arm']}, {arm['failed_replies']} replies failed, and count as undecided."
            for arm in results["arms"]
            if arm["failed_replies"]
        ]
    return said


def _waiting_page(rows: Sequence[Row]) -> Page:
    page: Page = [text(f"{len(rows)} proposals wait for review. Then run the study again with --resume.")]
    for row in rows:
        expert = " --expert MODEL" * (row["awaits"] == "expert_review")
        why = ": the study's expert gave no usable review" * bool(expert)
        command = f"verifenv extend review {row['id']} --dir {shlex.quote(row['folder'])}{expert}"
        page.append(line(f"{command}  # {shorten(row['kind'], 40)}{why}"))
    return page


def study_page(document: Row) -> Page:
    if "waiting" in document:
        return _waiting_page(document["waiting"])
    page: Page = [text(document["claim"]["statement"], "bold"), *map(text, caveats(document)), ""]
    if "arms" in document:
        page += table("Safe frontier-pair accuracy, and twins accepted", *arms(document))
        page += table(bar(document), *comparisons(document))
        least = min(document["surface"], key=lambda row: row["p_holm"])
        telling = (
            f"Of {len(document['surface'])} surface features, "
            f"the most telling has a Holm p of {p_value(least['p_holm'])}."
        )
        page += map(text, (proposals(document), bad_in_words(document), telling))
    else:
        page += table(
            f"Stage A: {len(document['families'])} families, {document['tasks']} public tasks",
            *stage_a(document),
        )
        page += [
            text(f"Replies: {counts(document['statuses'])}."),
            text(f"Violations: {counts(document['violations'])}."),
        ]
    places = [line(f"{key.title() + ':':8} {document[key]}") for key in ("report", "results", "digest")]
    return [*page, text("Brackets are 95% intervals."), *usage_lines(document), *places]


def dry_run_page(document: Row) -> Page:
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
    return [
        line(f"Seal: {document['sha256']}"),
        text("Publish that hash, and keep the folder private until the study has run."),
        line(f"Then: verifenv study frontier --seal {shlex.quote(document['folder'])} --model M --expert E"),
    ]
