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
    """Return who plays: the policies that are no language model, and then each model.

    Args:
        policies: The values of --policy. "llm" with no model stands for the default one.
        models: The values of --model.
        flags: The models' other flags that were given.
        concurrency: The most calls in flight.
        out: The folder in which the cache lies by default.
    """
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
    """Return the keywords for a `Gateway` that the flags stand for. The cache is in `out` by default."""
    options = {"cache": out / "cache", **flags}
    if options.pop("no_cache", False):
        if "cache" in flags:
            raise InputError("Give --cache or --no-cache, not both.")
        del options["cache"]
    options["timeout"] = options.pop("call_timeout", None)
    return options


def is_model(run: Run) -> bool:
    """Return whether a language model plays this run."""
    return isinstance(run.policy, LLMPolicy)


def rehearse(runs: Sequence[Run]) -> dict[str, Any]:
    """Return the calls that these runs would make, and the first prompt. Nothing is sent or written."""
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
    prompt = [{"role": message.role, "content": message.content} for message in request.messages]
    if request.system:
        prompt.insert(0, {"role": "system", "content": request.system})
    return {
        "dry_run": True,
        "calls": sum(row["calls"] for row in rows),
        "most_calls": sum(row["most_calls"] for row in rows),
        "first_prompt": prompt,
        "runs": rows,
    }


def about_models(runs: Sequence[Run]) -> dict[str, Any]:
    """Return what the runs' language models were sent, and which audit was chosen to read their answers."""
    about = usage_of(run.policy.gateway for run in runs if is_model(run))
    notes = list(dict.fromkeys(run.note for run in runs if run.note))
    return about | {"model_notes": notes} if notes else about


def usage_of(gateways: Iterable[Gateway]) -> dict[str, Any]:
    """Return what was sent, by model. Receipts leave it out, since it differs between equal runs."""
    usage = {model_label(gateway.model): dataclasses.asdict(gateway.usage) for gateway in gateways}
    return {"usage": usage} if usage else {}


def flag(option: str) -> str:
    """Return an option's name as it is written on the command line."""
    return f"--{option.replace('_', '-')}"
