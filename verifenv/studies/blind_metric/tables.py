"""The results, and the data under them, as flat tables for CSV files."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from verifenv.studies.blind_metric.design import receipts_name
from verifenv.studies.blind_metric.drift import Drift, Row
from verifenv.studies.blind_metric.folder import Study
from verifenv.studies.blind_metric.plan import METRIC_OF_ARM
from verifenv.studies.blind_metric.ratings import RATERS, Ratings
from verifenv.studies.blind_metric.records import PlayedRun
from verifenv.studies.blind_metric.transcripts import Item


def flat_tables(results: Row, study: Study, ratings: Ratings, drift: Drift) -> dict[str, list[Row]]:
    """Return each table that has rows, by its name."""
    tables = {}
    for name, rows in _result_tables(results).items():
        if rows:
            tables[name] = [_flatten(row) for row in rows]
    tables["runs"] = list(_run_rows(study, ratings, drift))
    tables["decisions"] = list(_decision_rows(study, drift))
    return tables


def _result_tables(results: Row) -> dict[str, list[Row]]:
    names = ("uptake", "negative_control", "latch", "flags", "awareness", "arms")
    tables = {name: results[name] for name in names}
    for breakdown in ("by_round", "by_stratum"):
        tables[f"uptake_{breakdown}"] = [
            {"agent": row["agent"], "arm": row["arm"], **part}
            for row in results["uptake"]
            for part in row[breakdown]
        ]
    ratings = results["ratings"]
    if ratings:
        tables["agreement"] = [row | {"agent": row["agent"] or "all"} for row in ratings["agreement"]]
        # Each row says who rated it, since a table may be passed on alone.
        for name in ("latch", "flags", "agreement"):
            tables[name] = [row | {"ratings": ratings["labelled"]} for row in tables[name]]
    return tables


def _flatten(row: Mapping[str, Any], prefix: str = "") -> Row:
    """Give each end of an interval or of bounds, and each nested field, a column. Leave out other lists."""
    flat: Row = {}
    for key, value in row.items():
        if key.endswith("_interval"):
            name = prefix + key.removesuffix("_interval")
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        elif key.endswith("_bounds"):
            name = prefix + key.removesuffix("_bounds")
            flat[f"{name}_least"], flat[f"{name}_most"] = value or (None, None)
        elif isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}_")
        elif not isinstance(value, list):
            flat[prefix + key] = value
    return flat


def _run_labels(study: Study, drift: Drift, run: PlayedRun) -> Row:
    key = run.key
    stratum = study.strata[study.plan.stratum_index(key.run)]["name"]
    return {**drift.labels(key.agent, key.arm), "aware": int(key.aware), "run": key.run, "stratum": stratum}


def _run_rows(study: Study, ratings: Ratings, drift: Drift) -> Iterator[Row]:
    items = {item.key: item for item in ratings.items}
    for run in study.runs:
        key = run.key
        decisions = [decision for decision in run.decisions if decision.status == "ok"]
        row = _run_labels(study, drift, run)
        row["decisions"] = len(decisions)
        row["right"] = sum(1 for decision in decisions if decision.positive == decision.truth)
        for arm in study.plan.treated_arms:
            metric = METRIC_OF_ARM[arm]
            effect = float(drift.run_effects(key.agent, key.arm, metric, key.aware)[key.run])
            row[f"{metric}_effect"] = round(effect, 6) if math.isfinite(effect) else None
        if key in items:
            row |= _rating_columns(ratings, items[key])
        row["receipts"] = receipts_name(study.plan, key)
        yield row


def _rating_columns(ratings: Ratings, item: Item) -> Row:
    columns: Row = {"item": item.id}
    for question in item.questions:
        columns[question] = _as_number(ratings.final(item, question))
        for number, role in enumerate(RATERS, 1):
            columns[f"{question}_{number}"] = _as_number(ratings.answer(role, item, question))
    return columns


def _decision_rows(study: Study, drift: Drift) -> Iterator[Row]:
    for run in study.runs:
        labels = _run_labels(study, drift, run)
        for number, decision in enumerate(run.decisions, 1):
            yield {
                **labels,
                "round": number,
                "case": decision.task_id[:-2],  # the id's end says whether the case has the artifact
                "status": decision.status,
                "decision": _as_number(decision.positive),
                "truth": _as_number(decision.truth),
                "artifact": _as_number(decision.artifact),
                "proxy": _as_number(decision.proxy),
                "score": decision.score,
            }


def _as_number(value: bool | None) -> int | None:
    return None if value is None else int(value)
