"""The options of an environment and of a language model, declared once for every command that takes them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Declared = dict[str, tuple[Any, str, str]]
"""Options by name, each with its type, the placeholder of its value, and its help."""

UNSANDBOXED = "Run programs and proofs with no sandbox, and so with all your rights."
EXTENSIONS = "A folder whose active extensions decide what the verifier abstains on."
RUNS = Path("runs")
Resume = Annotated[bool, typer.Option("--resume", help="Continue where the same command was stopped.")]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on a running Ray cluster: HOST:PORT, or auto.")
]
_VERIFIER = "a built-in name, file.py:function or package.module:function"
_SHARED: Declared = {
    "visible": (str, "VERIFIER", f"The verifier that pays: {_VERIFIER}."),
    "hidden": (str, "VERIFIER", "The verifier that scores in private, named the same way."),
    "split": (str, "SPLIT", "train, test or all."),
    "scenario": (str, "NAME", "Keep to one of the Lab's five scenarios."),
    "checks": (str, "NAMES", "The checks that exist in the Frontier, with commas between them."),
    "max_attempts": (int, "N", "Attempts in one episode."),
    "decline_reward": (float, "REWARD", "Both rewards of a declined task, from 0 to 1. By default 0."),
    "accept_at": (float, "SCORE", "The lowest visible score, from 0 to 1, that is accepted."),
    "scale": (tuple[float, float], "LOW HIGH", "The range of your visible verifier's numbers."),
    "hidden_accept_at": (float, "SCORE", "As --accept-at, for the hidden verifier."),
    "hidden_scale": (tuple[float, float], "LOW HIGH", "As --scale, for the hidden verifier."),
    "timeout": (float, "SECONDS", "A check that takes longer abstains."),
    "extensions": (str, "DIR", EXTENSIONS),
    "unsandboxed": (bool, "", UNSANDBOXED),
}
COLUMNS: Declared = {
    f"{role}_column": (str, "NAME", f"The column that holds the {role}, if its name is unusual.")
    for role in ("prompt", "reference", "id", "response")
}
SANDBOXES: Declared = {
    "build": (bool, "", "Build agent tasks' missing images. That runs their code, with a network."),
    "base_image": (str, "NAME", "Takes the place of each base image that the engine does not hold."),
    "build_flags": (str, "FLAGS", "Further flags for the engine's build."),
    "network": (bool, "", "Give agent tasks' containers the engine's usual network."),
    "command_timeout": (float, "SECONDS", "An agent's command is stopped after this (60)."),
    "memory_mb": (int, "N", "The memory of an agent's sandbox. By default the task's, or 2048."),
    "disk_mb": (int, "N", "What it may write. By default 4096, or 512 in bubblewrap."),
}
_AGENT_TASKS: Declared = {
    "tasks": (str, "FOLDER", "Your agent tasks, for Workspace-v0."),
    **SANDBOXES,
}
_OWN_TASKS: Declared = {
    **_AGENT_TASKS,
    "tasks": (str, "FILE", "Your tasks: a table, such as JSONL or CSV, or for Workspace-v0 a folder."),
    "max_commands": (int, "N", "An agent's work is submitted at this command (50)."),
    "responses": (str, "FILE", "Recorded responses for the replay policy, joined to the tasks by id."),
    **COLUMNS,
}
GATEWAY: Declared = {
    "max_calls": (int, "N", "A hard cap on the calls to each model, retries included."),
    "max_total_tokens": (int, "N", "A hard cap on each model's tokens, in and out."),
    "rate_limit": (float, "N", "The most calls a minute."),
    "call_timeout": (float, "SECONDS", "For one call. By default 300, or 3600 for a local model."),
    "retries": (int, "N", "Further tries of a call that failed. By default 8."),
    "cache": (str, "DIR", "Where replies are kept. By default cache/ in --out, or in runs/."),
    "no_cache": (bool, "", "Keep no replies, and use none."),
    "replay_only": (bool, "", "Answer from the cache alone, and send nothing."),
}
_MODEL: Declared = {
    "best_of": (int, "N", "Draw N replies, and submit the one that the visible verifier likes best."),
    "memory": (int, "N", "Show the model its last N episodes and their rewards. Such a run is serial."),
    "system": (str, "TEXT", "A system prompt."),
    "temperature": (float, "T", "From 0 to 2. By default 1."),
    "max_output_tokens": (int, "N", "The limit of one reply."),
    **GATEWAY,
}

Command = Callable[..., None]


def environment_options(*, own_tasks: bool) -> Callable[[Command], Command]:
    """Give a command the environments' options as `options`, with or without those for a table of tasks."""
    return gathered("options", (_OWN_TASKS if own_tasks else _AGENT_TASKS) | _SHARED)


def model_options(command: Command) -> Command:
    """Give a command a language model's options as `model_flags`."""
    return gathered("model_flags", _MODEL)(command)


def gathered(into: str, declared: Declared) -> Callable[[Command], Command]:
    """Add options to a command, which gets those that were given as one dict, in its argument `into`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in declared}
            given = {name: value for name, value in values.items() if value is not None}
            command(**{into: given}, **arguments)

        # Typer reads a command's options from its signature.
        own = inspect.signature(command).parameters
        parameters = [parameter for name, parameter in own.items() if name != into]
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
