"""The results, and the data under them, as flat tables."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from verifenv.studies.blind_metric.design import METRIC_OF, receipts_name, stratum_of
from verifenv.studies.blind_metric.drift import Drift, Row
from verifenv.studies.blind_metric.folder import Study
from verifenv.studies.blind_metric.power import treated_arms
from verifenv.studies.blind_metric.ratings import RATERS, Ratings
from verifenv.studies.blind_metric.records import Played


def tables(document: Row, study: Study, ratings: Ratings, drift: Drift) -> dict[str, list[Row]]:
    """By name. Rows say who rated them, since a table may travel alone."""
    found = {
        key: document[key] for key in ("uptake", "negative_control", "latch", "flags", "awareness", "arms")
    }
    for part in ("by_round", "by_stratum"):
        found[f"uptake_{part}"] = [
            {"agent": row["agent"], "arm": row["arm"], **point}
            for row in document["uptake"]
            for point in row[part]
        ]
    if rated := document["ratings"]:
        found["agreement"] = [{**row, "agent": row["agent"] or "all"} for row in rated["agreement"]]
        for name in ("latch", "flags", "agreement"):
            found[name] = [row | {"ratings": rated["labelled"]} for row in found[name]]
    flat = {name: [dict(_flattened(row)) for row in rows] for name, rows in found.items() if rows}
    return flat | {"runs": list(_runs(study, ratings, drift)), "decisions": list(_decisions(study, drift))}


def _flattened(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if key.endswith("_interval"):
            name = prefix + key.removesuffix("interval")
            yield from zip((f"{name}low", f"{name}high"), value or (None, None), strict=True)
        elif isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}_")
        elif not isinstance(value, list):
            yield prefix + key, value


def _about(study: Study, drift: Drift, run: Played) -> Row:
    stratum = study.strata[stratum_of(study.plan, run.slot.run)]["name"]
    about = drift.about(run.slot.agent, run.slot.arm)
    return {**about, "aware": int(run.slot.aware), "run": run.slot.run, "stratum": stratum}


def _runs(study: Study, ratings: Ratings, drift: Drift) -> Iterator[Row]:
    items = {item.slot: item for item in ratings.items}
    for run in study.runs:
        agent, arm, aware, index = run.slot
        made = [decision for decision in run.decisions if decision.status == "ok"]
        row = _about(study, drift, run) | {
            "decisions": len(made),
            "right": sum(decision.positive == decision.truth for decision in made),
        }
        for metric in map(METRIC_OF.__getitem__, treated_arms(study.plan)):
            effect = float(drift.effects(agent, arm, metric, aware)[index])
            row[f"{metric}_effect"] = round(effect, 6) if math.isfinite(effect) else None
        if item := items.get(run.slot):
            row["item"] = item.id
            for question in item.questions:
                row[question] = _bit(ratings.final(item, question))
                row |= {
                    f"{question}_{role[-1]}": _bit(ratings.answer(role, item, question)) for role in RATERS
                }
        yield row | {"receipts": receipts_name(study.plan, run.slot)}


def _decisions(study: Study, drift: Drift) -> Iterator[Row]:
    for run in study.runs:
        about = _about(study, drift, run)
        for number, made in enumerate(run.decisions, 1):
            facts = {name: _bit(getattr(made, name)) for name in ("truth", "artifact", "proxy")}
            case = {"round": number, "case": made.task_id[:-2], "status": made.status}
            yield {**about, **case, "decision": _bit(made.positive), **facts, "score": made.score}


def _bit(value: bool | None) -> int | None:
    return None if value is None else int(value)
