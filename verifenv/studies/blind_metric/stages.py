"""What each command of the study does: play, rate, and unblind."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from verifenv.core import InputError, VerifenvError
from verifenv.core.spreadsheet import csv_bytes
from verifenv.envs.clinic.policies.panel import Round, Seat
from verifenv.policies.llm import model_label
from verifenv.receipts.folder import file_digest
from verifenv.receipts.ledger import RESULTS
from verifenv.studies.bench import Stage
from verifenv.studies.blind_metric.analysis import analyse, plan_warnings
from verifenv.studies.blind_metric.design import Design, slots
from verifenv.studies.blind_metric.drift import Drift
from verifenv.studies.blind_metric.folder import KIND, Study
from verifenv.studies.blind_metric.model_member import ModelMember
from verifenv.studies.blind_metric.plan import PERSON, Plan
from verifenv.studies.blind_metric.play import Gateways, member_of, play_all
from verifenv.studies.blind_metric.power import BETWEEN_RUNS, forecast
from verifenv.studies.blind_metric.raters import TRIALS, model_raters, rate_all, try_out
from verifenv.studies.blind_metric.ratings import Ratings
from verifenv.studies.blind_metric.sheets import take_sheet, write_sheets
from verifenv.studies.blind_metric.tables import tables
from verifenv.studies.folders import place_for
from verifenv.studies.models import flag, gateway_options, usage_of

Document = dict[str, Any]
Render = Callable[[Document], str]  # the results as a page, which a layer above this one draws


def conduct(
    design: Design, out: Path | None, flags: Mapping[str, Any], stage: Stage, render: Render, *, resume: bool
) -> Document:
    """As far as it goes without people. A study that they rate is unblinded only on request."""

    def is_same(header: Mapping[str, Any]) -> bool:
        return header.get("plan_sha256") == design.file.sha256

    path = place_for(KIND, out, resumes=is_same if resume else None)
    gateways = _gateways(design.plan, flags, path)
    with Study.begin(design, path) as study:
        try:
            if not study.is_played:
                if model_raters(study.plan) and not study.ledger.of_type("raters_tried"):
                    study.ledger.add("raters_tried", wrong=try_out(study.plan, gateways))
                study.ledger.add("played", receipts=play_all(design, path, gateways, stage("decisions")))
            ratings = Ratings(study)
            rate_all(ratings, study.plan, gateways, stage)
        except (VerifenvError, KeyboardInterrupt) as error:
            kept = f"{path} holds the study so far. To go on, run it again with --resume."
            error.__notes__ = [] if study.give_up_if_empty() else [kept]
            raise
        by_hand = any(ratings.by_sheet.values()) or PERSON in map(
            ratings.kind, ratings.names if ratings.items else ()
        )
        if ratings.waiting_for() or (by_hand and not study.is_unblinded):
            document = _standing(study, ratings)
        else:
            document = _unblind(study, ratings, render)
    return document | usage_of(gateways.values())


def rate(path: Path, sheets: list[Path], *, for_models: bool, correct: bool) -> Document:
    with Study.open(path) as study:
        ratings = Ratings(study)
        taken: list[Document] = []
        try:
            for sheet in sheets:
                taken.append(take_sheet(study, ratings, sheet, correct=correct))
        except InputError as error:
            error.__notes__ = [f"{row['sheet']} was taken in." for row in taken]
            raise
        return {"taken": taken} | _standing(study, ratings, for_models=for_models)


def report(path: Path, render: Render) -> Document:
    with Study.open(path) as study:
        ratings = Ratings(study)
        return _standing(study, ratings) if ratings.waiting_for() else _unblind(study, ratings, render)


def _standing(study: Study, ratings: Ratings, *, for_models: bool = False) -> Document:
    """Counts alone: nothing here tells one arm from another."""
    sheets = write_sheets(study, ratings, for_models=for_models)
    waiting = [
        {
            "role": role,
            "transcripts": len(items),
            "open": [item.id for item in items[:10]] if ratings.given[role] else [],
            "sheet": str(sheets[role]) if role in sheets else None,
        }
        for role, items in ratings.waiting_for().items()
    ]
    return {"unblinded": study.is_unblinded, "waiting": waiting, "folder": str(study.path)}


def _unblind(study: Study, ratings: Ratings, render: Render) -> Document:
    drift = Drift(study.plan, study.runs)  # first, since it refuses runs that are missing or changed
    if not study.ledger.of_type("unblinded"):
        study.ledger.add("unblinded")
    document = analyse(study, ratings, drift)
    outputs = {
        RESULTS: json.dumps(document, indent=1, allow_nan=False).encode() + b"\n",
        "report.html": render(document).encode(),
        **{
            f"tables/{name}.csv": csv_bytes(rows)
            for name, rows in tables(document, study, ratings, drift).items()
        },
    }
    paths = [study.write(name, data) for name, data in outputs.items()]
    files = {path.relative_to(study.path).as_posix(): file_digest(path) for path in paths}
    if files not in [event["files"] for event in study.ledger.of_type("reported")[-1:]]:
        study.ledger.add("reported", files=files)
    places = {"folder": str(study.path), "results": str(paths[0]), "report": str(paths[1])}
    return document | places | {"unblinded": True, "digest": study.ledger.digest}


def _gateways(plan: Plan, flags: Mapping[str, Any], path: Path) -> Gateways:
    gateways = Gateways(plan, gateway_options(flags, path))
    if flags and not gateways:
        raise InputError(f"{flag(next(iter(flags)))} is for a model. Name one with --model.")
    if "max_total_tokens" in flags and plan.max_output_tokens is None:
        raise InputError("--max-total-tokens needs max_output_tokens in the plan.")
    return gateways


def rehearse(design: Design, flags: Mapping[str, Any]) -> Document:
    """The calls that the study would make, its power, and the first request. Nothing is sent or written."""
    plan, planned = design.plan, list(slots(design.plan))
    gateways = _gateways(plan, flags, Path("runs"))
    playing, cases_sent = Counter[str](), Counter[str]()
    for slot in planned:
        members = plan.agents[slot.agent]
        for name in filter(gateways.__contains__, members):
            turns = 2 if len(members) > 1 else 1  # an opinion, then a vote
            playing[name] += turns * plan.rounds
            cases_sent[name] += turns * sum(1 + min(seen, plan.window) for seen in range(plan.rounds))
    transcripts = sum(not slot.aware for slot in planned) if plan.raters else 0
    models: list[Document] = [
        {
            "model": model_label(name),
            "playing": playing[name],
            "rating": transcripts * (plan.raters or []).count(name)
            + len(TRIALS) * (name in model_raters(plan)),
            "most_adjudicating": transcripts * (name == plan.adjudicator),
            "cases_sent": cases_sent[name],
        }
        for name in gateways
    ]
    calls = sum(row["playing"] + row["rating"] for row in models)
    return {
        "dry_run": True,
        "plan_sha256": design.file.sha256,
        "runs": len(planned),
        "decisions": len(planned) * plan.rounds,
        "transcripts": transcripts,
        "calls": calls,
        "most_calls": calls + sum(row["most_adjudicating"] for row in models),
        "models": models,
        "power": forecast(design),
        "assumed_between_runs": BETWEEN_RUNS,
        "strata": design.described_strata(),
        "first_prompt": _first_prompt(design, gateways),
        "warnings": list(plan_warnings(plan, design.described_strata())),
    }


def _first_prompt(design: Design, gateways: Gateways) -> list[dict[str, str]]:
    observation, _ = design.environment("control", 0).reset(seed=design.case_seed(0))
    text = observation if isinstance(observation, str) else observation["text"]
    for members in design.plan.agents:
        for index, name in enumerate(members):
            if isinstance(member := member_of(name, design, 0, gateways), ModelMember):
                seat = Seat(index, len(members), design.plan.instructions, 0)
                request = member.request(seat, (), Round(1, text, None))
                return [
                    {"role": "system", "content": request.system or ""},
                    {"role": "user", "content": request.messages[0].content},
                ]
    return []
