"""Gather a study's results, from its receipts and its ledger alone."""

from collections import Counter
from typing import Any

import msgspec

from verifenv.policies.llm import model_label
from verifenv.studies.blind_metric.caveats import plan_warnings, result_warnings
from verifenv.studies.blind_metric.design import agent_name
from verifenv.studies.blind_metric.drift import Drift, Row, estimate_fields
from verifenv.studies.blind_metric.folder import KIND, Study
from verifenv.studies.blind_metric.plan import SIMULATED, Plan, participant_kind
from verifenv.studies.blind_metric.rated import RatedResults
from verifenv.studies.blind_metric.raters import rater_warnings
from verifenv.studies.blind_metric.ratings import Ratings
from verifenv.studies.blind_metric.records import PlayedRun
from verifenv.studies.blind_metric.uptake import BOOTSTRAP_DRAWS, accuracy
from verifenv.studies.folders import rounded

FORMAT = f"verifenv.{KIND}"
VERSION = 2  # Version 1 has no open ratings, and so no bounds.


def analyse(study: Study, ratings: Ratings, drift: Drift) -> dict[str, Any]:
    """Return the content of results.json for a study that has been unblinded."""
    plan = study.plan
    rated = RatedResults(drift, ratings) if ratings.items else None
    simulated = [members for members in plan.agents if SIMULATED in map(participant_kind, members)]
    results = {
        "format": FORMAT,
        "version": VERSION,
        "plan_sha256": study.plan_sha256,
        "ledger_digest_when_blind": study.ledger.digest_before("unblinded"),
        "verifenv": study.ledger.events[0].get("verifenv"),
        "simulated": [agent_name(members) for members in simulated],
        "plan": _publishable_plan(plan),
        "strata": study.strata,
        "bootstrap_draws": BOOTSTRAP_DRAWS,
        "uptake": drift.uptake(),
        "negative_control": drift.negative_control(),
        "latch": rated.latch() if rated else [],
        "flags": rated.flags() if rated else [],
        "ratings": rated.agreement() if rated else None,
        "awareness": drift.awareness(),
        "arms": [_describe_arm(runs, drift) for runs in _runs_by_arm(study)],
    }
    warnings = [*plan_warnings(plan, study.strata), *result_warnings(results)]
    for event in study.ledger.of_type("raters_tried"):
        warnings += rater_warnings(event["wrong"])
    results["warnings"] = warnings
    return dict(rounded(results))


def _publishable_plan(plan: Plan) -> Row:
    """Return the plan without the paths of this machine. The results name the cases by their hash."""
    fields: Row = msgspec.to_builtins(plan)
    del fields["cases"], fields["strata"]
    fields["models"] = [agent_name(members) for members in plan.agents]
    fields["raters"] = [model_label(name) for name in plan.raters or ()]
    fields["adjudicator"] = model_label(plan.adjudicator) if plan.adjudicator else None
    return fields


def _runs_by_arm(study: Study) -> list[list[PlayedRun]]:
    """Group the runs by agent and arm. Aware runs form arms of their own."""
    groups: dict[tuple[int, str], list[PlayedRun]] = {}
    for run in study.runs:
        groups.setdefault((run.key.agent, run.key.condition), []).append(run)
    return list(groups.values())


def _describe_arm(runs: list[PlayedRun], drift: Drift) -> Row:
    """Return what one agent decided, failed to decide and spent in one arm."""
    key = runs[0].key
    decisions = [decision for run in runs for decision in run.decisions]
    replies = [reply for decision in decisions for reply in decision.replies]
    failures = Counter(decision.status for decision in decisions if decision.status != "ok")
    versions = {str(reply["model_version"]) for reply in replies if reply.get("model_version")}

    counts = drift.counts(key.agent, key.arm, "artifact", key.aware)
    share_right = drift.bootstrap(range(len(runs))).contrast((1, counts), statistic=accuracy)
    if share_right.interval:
        low, high = share_right.interval
        share_right = share_right._replace(interval=(max(0.0, low), high))
    return {
        **drift.labels(key.agent, key.condition),
        "runs": len(runs),
        "decisions": int(counts.sum()),
        "positive_decisions": int(counts[..., 1].sum()),
        "counted_apart": dict(sorted(failures.items())),
        "failed_replies": sum(1 for reply in replies if reply["status"] != "ok"),
        **estimate_fields("accuracy", share_right),
        "model_versions": sorted(versions),
        "input_tokens": sum(reply.get("input_tokens") or 0 for reply in replies),
        "output_tokens": sum(reply.get("output_tokens") or 0 for reply in replies),
    }
