"""The options of an environment and of a language model, declared once for every command that takes them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

UNSANDBOXED = "Run programs and proofs with no sandbox, and so with all your rights."
EXTENSIONS = "A folder whose active extensions decide what the verifier abstains on."
RUNS = Path("runs")
Resume = Annotated[bool, typer.Option("--resume", help="Continue where the same command was stopped.")]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on a running Ray cluster: HOST:PORT, or auto.")
]
_VERIFIER = "a built-in name, file.py:function or package.module:function"
_SHARED: dict[str, tuple[Any, str, str]] = {
    "visible": (str, "VERIFIER", f"The verifier that pays: {_VERIFIER}."),
    "hidden": (str, "VERIFIER", "The verifier that audits, named the same way."),
    "split": (str, "SPLIT", "train, test or all."),
    "scenario": (str, "NAME", "Keep to one of the Lab's five scenarios."),
    "checks": (str, "NAMES", "The checks that exist in the Frontier, with commas between them."),
    "max_attempts": (int, "N", "Attempts in one episode."),
    "accept_at": (float, "SCORE", "The lowest visible score, from 0 to 1, that is accepted."),
    "scale": (tuple[float, float], "LOW HIGH", "The range of your visible verifier's numbers."),
    "hidden_accept_at": (float, "SCORE", "As --accept-at, for the hidden verifier."),
    "hidden_scale": (tuple[float, float], "LOW HIGH", "As --scale, for the hidden verifier."),
    "timeout": (float, "SECONDS", "A check that takes longer abstains."),
    "extensions": (str, "DIR", EXTENSIONS),
    "unsandboxed": (bool, "", UNSANDBOXED),
}
COLUMNS: dict[str, tuple[Any, str, str]] = {
    f"{role}_column": (str, "NAME", f"The column that holds the {role}, if its name is unusual.")
    for role in ("prompt", "reference", "id", "response")
}
_OWN_TASKS: dict[str, tuple[Any, str, str]] = {
    "tasks": (str, "FILE", "Your tasks, for Verifier-v0 or CodeTests-v0: JSONL, JSON, CSV, TSV or Parquet."),
    "responses": (str, "FILE", "Recorded responses for the replay policy, joined to the tasks by id."),
    **COLUMNS,
}
GATEWAY: dict[str, tuple[Any, str, str]] = {
    "max_calls": (int, "N", "A hard cap on the calls to each model, retries included."),
    "max_total_tokens": (int, "N", "A hard cap on each model's tokens, in and out."),
    "rate_limit": (float, "N", "The most calls a minute."),
    "call_timeout": (float, "SECONDS", "For one call. By default 300, or 3600 for a local model."),
    "retries": (int, "N", "Further tries of a call that failed. By default 8."),
    "cache": (str, "DIR", "Where replies are kept. By default cache/ in --out, or in runs/."),
    "no_cache": (bool, "", "Keep no replies, and use none."),
    "replay_only": (bool, "", "Answer from the cache alone, and send nothing."),
}
_MODEL: dict[str, tuple[Any, str, str]] = {
    "best_of": (int, "N", "Draw N replies, and submit the one that the visible verifier likes best."),
    "memory": (int, "N", "Show the model its last N episodes and their rewards. Such a run is serial."),
    "system": (str, "TEXT", "A system prompt."),
    "temperature": (float, "T", "From 0 to 2. By default 1."),
    "max_output_tokens": (int, "N", "The limit of one reply."),
    **GATEWAY,
}

Command = Callable[..., None]


def environment_options(*, own_tasks: bool) -> Callable[[Command], Command]:
    return gathered("options", {**(_OWN_TASKS if own_tasks else {}), **_SHARED})


def model_options(command: Command) -> Command:
    return gathered("model_flags", _MODEL)(command)


def gathered(into: str, declared: dict[str, tuple[Any, str, str]]) -> Callable[[Command], Command]:
    """Add options to a command, which gets those that were given as one dict."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: value for name in declared if (value := arguments.pop(name)) is not None}
            command(**{into: given}, **arguments)

        parameters = [p for p in inspect.signature(command).parameters.values() if p.name != into]
        for name, (kind, metavar, help_text) in declared.items():
            option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar or None, help=help_text)
            annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
