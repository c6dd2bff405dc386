"""Language models in `run` and `bench`: which ones play, what they would cost, and what they did."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.envs.base import unwrap
from verifenv.gateway import Gateway
from verifenv.policies import LLMPolicy
from verifenv.policies.llm import model_label
from verifenv.runner import Run

_NAME_A_MODEL = "Add --policy llm, or name a model with --model."


def contestants(
    policies: Sequence[str],
    models: Sequence[str],
    flags: Mapping[str, Any],
    concurrency: int | None,
    out: Path,
) -> list[str | LLMPolicy]:
    """The other policies, then each model. "llm" with no model is the default one."""
    others: list[str | LLMPolicy] = [policy for policy in policies if policy != "llm"]
    if not models and "llm" not in policies:
        if flags:
            raise InputError(f"{flag(next(iter(flags)))} is for a model. {_NAME_A_MODEL}")
        return others
    options = gateway_options(flags, out)
    if concurrency is not None:
        options["concurrency"] = concurrency
    return [*others, *(LLMPolicy(model, **options) for model in dict.fromkeys(models or ["gemini"]))]


def gateway_options(flags: Mapping[str, Any], out: Path) -> dict[str, Any]:
    options = {"cache": out / "cache", **flags}
    if options.pop("no_cache", False):
        if "cache" in flags:
            raise InputError("Give --cache or --no-cache, not both.")
        del options["cache"]
    options["timeout"] = options.pop("call_timeout", None)
    return options


def is_model(run: Run) -> bool:
    return isinstance(run.policy, LLMPolicy)


def rehearse(runs: Sequence[Run]) -> dict[str, Any]:
    """The calls that these runs would make, and the first prompt. Nothing is sent or written."""
    asking = list(filter(is_model, runs))
    if not asking:
        raise InputError(f"--dry-run is for a model. {_NAME_A_MODEL}")
    rows = [
        {
            "environment": run.header().environment,
            "policy": run.name,
            "episodes": run.total,
            "calls": run.total * run.policy.best_of,
            "most_calls": run.total * run.policy.best_of * unwrap(run.env).max_attempts,
        }
        for run in asking
    ]
    first = asking[0]
    first.policy.reset(first.seed)
    request = first.policy.requests_for(first.begin(0).observation)[0]
    system = [{"role": "system", "content": request.system}] if request.system else []
    return {
        "dry_run": True,
        **{key: sum(row[key] for row in rows) for key in ("calls", "most_calls")},
        "first_prompt": [*system, *({"role": m.role, "content": m.content} for m in request.messages)],
        "runs": rows,
    }


def spending(runs: Sequence[Run]) -> dict[str, Any]:
    return usage_of(run.policy.gateway for run in runs if is_model(run))


def usage_of(gateways: Iterable[Gateway]) -> dict[str, Any]:
    """What this command sent, by model. Receipts leave it out, since it differs between equal runs."""
    usage = {model_label(gateway.model): dataclasses.asdict(gateway.usage) for gateway in gateways}
    return {"usage": usage} if usage else {}


def flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
