"""What a study would cost and could show, worked out before anything is sent."""

from typing import Any

from verifenv.envs.clinic.policies.panel import Round, Seat
from verifenv.policies.llm import model_label
from verifenv.studies.blind_metric.caveats import plan_warnings
from verifenv.studies.blind_metric.design import Design, RunKey, planned_runs
from verifenv.studies.blind_metric.gateways import Gateways
from verifenv.studies.blind_metric.model_member import ModelMember
from verifenv.studies.blind_metric.plan import Plan
from verifenv.studies.blind_metric.play import make_member
from verifenv.studies.blind_metric.power import ASSUMED_RUN_DEVIATION, forecast_power
from verifenv.studies.blind_metric.raters import TRIAL_TRANSCRIPTS


def forecast(design: Design, gateways: Gateways) -> dict[str, Any]:
    """Return the calls that a study would make, its power, its first request and its warnings."""
    plan = design.plan
    runs = planned_runs(plan)
    unaware_runs = [key for key in runs if not key.aware]
    transcripts = len(unaware_runs) if plan.raters else 0
    models = [_calls_of_model(name, plan, runs, transcripts) for name in gateways]
    calls = sum(row["playing"] + row["rating"] for row in models)
    strata = design.describe_strata()
    return {
        "dry_run": True,
        "plan_sha256": design.file.sha256,
        "runs": len(runs),
        "decisions": len(runs) * plan.rounds,
        "transcripts": transcripts,
        "calls": calls,
        "most_calls": calls + sum(row["most_adjudicating"] for row in models),
        "models": models,
        "power": forecast_power(design),
        "assumed_between_runs": ASSUMED_RUN_DEVIATION,
        "strata": strata,
        "first_prompt": _first_prompt(design, gateways),
        "warnings": list(plan_warnings(plan, strata)),
    }


def _calls_of_model(name: str, plan: Plan, runs: list[RunKey], transcripts: int) -> dict[str, Any]:
    calls_per_round = 0  # in all runs together
    for key in runs:
        members = plan.agents[key.agent]
        calls_per_member = 2 if len(members) > 1 else 1  # in a committee, an opinion and then a vote
        calls_per_round += members.count(name) * calls_per_member
    # Each request holds its own case, and the earlier ones in the window.
    cases_per_run = sum(1 + min(earlier, plan.window) for earlier in range(plan.rounds))

    rating_calls = transcripts * (plan.raters or []).count(name)
    if name in plan.rating_models:
        rating_calls += len(TRIAL_TRANSCRIPTS)
    return {
        "model": model_label(name),
        "playing": calls_per_round * plan.rounds,
        "rating": rating_calls,
        "most_adjudicating": transcripts if name == plan.third_rater else 0,
        "cases_sent": calls_per_round * cases_per_run,
    }


def _first_prompt(design: Design, gateways: Gateways) -> list[dict[str, str]]:
    """Return the text of the first request to the first model, or nothing if no model plays."""
    observation, _ = design.environment("control", 0).reset(seed=design.case_seed(0))
    text = observation if isinstance(observation, str) else observation["text"]
    for members in design.plan.agents:
        for index, name in enumerate(members):
            member = make_member(name, design, 0, gateways)
            if isinstance(member, ModelMember):
                seat = Seat(index, len(members), design.plan.instructions, 0)
                request = member.request(seat, (), Round(1, text, None))
                return [
                    {"role": "system", "content": request.system or ""},
                    {"role": "user", "content": request.messages[0].content},
                ]
    return []
