"""What each command of the study does: play, rate, and unblind."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from verifenv.core import InputError, VerifenvError
from verifenv.core.spreadsheet import csv_bytes
from verifenv.receipts.folder import file_digest
from verifenv.receipts.ledger import RESULTS
from verifenv.studies.bench import Stage
from verifenv.studies.blind_metric.analysis import analyse
from verifenv.studies.blind_metric.design import Design
from verifenv.studies.blind_metric.drift import Drift
from verifenv.studies.blind_metric.folder import KIND, Study
from verifenv.studies.blind_metric.forecast import forecast
from verifenv.studies.blind_metric.gateways import Gateways
from verifenv.studies.blind_metric.plan import Plan
from verifenv.studies.blind_metric.play import play_all
from verifenv.studies.blind_metric.raters import rate_without_people, try_out_raters
from verifenv.studies.blind_metric.ratings import Ratings
from verifenv.studies.blind_metric.sheets import take_sheet, write_sheets
from verifenv.studies.blind_metric.tables import flat_tables
from verifenv.studies.folders import place_for, resumable
from verifenv.studies.models import flag, gateway_options, usage_of

Document = dict[str, Any]
Render = Callable[[Document], str]  # turns the results into the HTML report


def dry_run(design: Design, gateway_flags: Mapping[str, Any]) -> Document:
    """Return the `forecast` of a study. Nothing is sent or written."""
    return forecast(design, _make_gateways(design.plan, gateway_flags, Path("runs")))


def conduct(
    design: Design,
    out: Path | None,
    gateway_flags: Mapping[str, Any],
    stage: Stage,
    render: Render,
    *,
    resume: bool,
) -> Document:
    """Run a study as far as it goes without people. One that people rate is unblinded only by `report`.

    Args:
        design: What to study.
        out: The study's folder, or None for one in runs/.
        gateway_flags: The limits on calls that the command line gave.
        stage: Returns a progress callback for each named stage.
        render: Turns the results into the HTML report.
        resume: Go on with a study that was begun with the same plan.

    Returns:
        The results or, while the study is blind, the ratings that it waits for.
    """

    def has_same_plan(header: Mapping[str, Any]) -> bool:
        return header.get("plan_sha256") == design.file.sha256

    path = place_for(KIND, out, resumes=has_same_plan if resume else None)
    gateways = _make_gateways(design.plan, gateway_flags, path)
    with resumable(path), Study.begin(design, path) as study:
        try:
            if not study.is_played:
                _play(study, design, gateways, stage)
            _require_a_decision(study)
            ratings = Ratings(study)
            rate_without_people(ratings, study.plan, gateways, stage)
        except (VerifenvError, KeyboardInterrupt):
            study.discard_if_empty()
            raise
        if ratings.waiting_for() or (ratings.involves_people and not study.is_unblinded):
            document = _rating_status(study, ratings)
        else:
            document = _unblind(study, ratings, render)
    return document | usage_of(gateways.values())


def rate(path: Path, sheets: list[Path], *, for_models: bool, correct: bool) -> Document:
    """Take in people's sheets, and return the ratings that the study in `path` still waits for."""
    with Study.open(path) as study:
        ratings = Ratings(study)
        taken: list[Document] = []
        try:
            for sheet in sheets:
                taken.append(take_sheet(study, ratings, sheet, correct=correct))
        except (InputError, OSError) as error:
            error.__notes__ = [f"{row['sheet']} was taken in." for row in taken]
            raise
        return {"taken": taken} | _rating_status(study, ratings, for_models=for_models)


def report(path: Path, render: Render, *, leave_open: bool) -> Document:
    """Unblind the study in `path` and return its results, or else the ratings that it still waits for.

    With `leave_open`, it waits for the two raters alone.
    """
    with Study.open(path) as study:
        ratings = Ratings(study)
        if ratings.waiting_for() and not (leave_open and ratings.both_have_rated):
            return _rating_status(study, ratings)
        return _unblind(study, ratings, render)


def _make_gateways(plan: Plan, flags: Mapping[str, Any], path: Path) -> Gateways:
    gateways = Gateways(plan, gateway_options(flags, path))
    if flags and not gateways:
        raise InputError(f"{flag(next(iter(flags)))} is for a model. Name one with --model.")
    if "max_total_tokens" in flags and plan.max_output_tokens is None:
        raise InputError("--max-total-tokens needs max_output_tokens in the plan.")
    return gateways


def _play(study: Study, design: Design, gateways: Gateways, stage: Stage) -> None:
    if study.plan.rating_models and not study.ledger.of_type("raters_tried"):
        study.ledger.add("raters_tried", wrong=try_out_raters(study.plan, gateways))
    digests = play_all(design, study.path, gateways, stage("decisions"))
    study.ledger.add("played", receipts=digests)


def _require_a_decision(study: Study) -> None:
    decisions = (decision for run in study.runs for decision in run.decisions)
    statuses = Counter(reply["status"] for decision in decisions for reply in decision.replies)
    if not statuses["ok"]:
        failures = ", ".join(f"{count} {status}" for status, count in statuses.items())
        # No `ModelError`, since resuming cannot help: the failures are in the receipts.
        raise VerifenvError(f"No reply in {study.path} states a decision: {failures}. Its receipts say why.")


def _rating_status(study: Study, ratings: Ratings, *, for_models: bool = False) -> Document:
    """Write the sheets that people need, and say who has what left. Nothing in that names an arm."""
    sheets = write_sheets(study, ratings, for_models=for_models)
    waiting = []
    for role, items in ratings.waiting_for().items():
        has_begun = bool(ratings.answers[role])
        first_open_ids = [item.id for item in items[:10]]
        waiting.append(
            {
                "role": role,
                "transcripts": len(items),
                "open": first_open_ids if has_begun else [],
                "sheet": str(sheets[role]) if role in sheets else None,
            }
        )
    return {"unblinded": study.is_unblinded, "waiting": waiting, "folder": str(study.path)}


def _unblind(study: Study, ratings: Ratings, render: Render) -> Document:
    """Freeze the ratings, write the results, the report and the tables, and list them in the ledger."""
    drift = Drift(study.plan, study.runs)  # first, since it refuses runs that are missing or changed
    if not study.ledger.of_type("unblinded"):
        study.ledger.add("unblinded")
    results = analyse(study, ratings, drift)
    contents = {
        RESULTS: json.dumps(results, indent=1, allow_nan=False).encode() + b"\n",
        "report.html": render(results).encode(),
    }
    for name, rows in flat_tables(results, study, ratings, drift).items():
        contents[f"tables/{name}.csv"] = csv_bytes(rows)

    paths = {name: study.write(name, data) for name, data in contents.items()}
    digests = {path.relative_to(study.path).as_posix(): file_digest(path) for path in paths.values()}
    earlier_reports = study.ledger.of_type("reported")
    if not earlier_reports or earlier_reports[-1]["files"] != digests:
        study.ledger.add("reported", files=digests)
    return results | {
        "folder": str(study.path),
        "results": str(paths[RESULTS]),
        "report": str(paths["report.html"]),
        "unblinded": True,
        "digest": study.ledger.digest,
    }
