"""The options that configure an environment, declared once for every command that makes one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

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
}
_OWN_TASKS: dict[str, tuple[Any, str, str]] = {
    "tasks": (str, "FILE", "Your tasks, for Verifier-v0: JSONL, JSON, CSV, TSV or Parquet."),
    "responses": (str, "FILE", "Recorded responses for the replay policy, joined to the tasks by id."),
    **{
        f"{role}_column": (str, "NAME", f"The column that holds the {role}, if its name is unusual.")
        for role in ("prompt", "reference", "id", "response")
    },
}

Command = Callable[..., None]


def environment_options(*, own_tasks: bool) -> Callable[[Command], Command]:
    """Add the options to a command, which gets those that were given as the dict `options`."""
    declared = {**(_OWN_TASKS if own_tasks else {}), **_SHARED}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: value for name in declared if (value := arguments.pop(name)) is not None}
            command(options=given, **arguments)

        parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        for name, (kind, metavar, help_text) in declared.items():
            annotation = Annotated[kind | None, typer.Option(metavar=metavar, help=help_text)]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            )
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
