"""`verifenv audit`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verifenv.audit.environment import visible_spec
from verifenv.audit.settings import Settings
from verifenv.cli.options import COLUMNS, EXTENSIONS, RUNS, SANDBOXES, Ray, Resume, gathered
from verifenv.cli.output import Json, check_writable, emit, note, shown_path, stage, working, write_new
from verifenv.core import InputError, VerifenvError
from verifenv.core.loading import label
from verifenv.receipts.drafts import write_whole
from verifenv.receipts.folder import slug
from verifenv.reports.audit import audit_page, repair_command
from verifenv.reports.junit import is_our_junit, junit_error, junit_xml
from verifenv.rewards import CONVENTIONS

if TYPE_CHECKING:
    from verifenv.audit.report import Report

REWARD = (
    "file.py:function, a verifier's name, reasoning-gym:NAME or an environment. Several are summed. "
    "Or a folder of agent tasks."
)
OPTIONS: dict[str, tuple[Any, str, str]] = {
    "tasks": (
        str,
        "FILE",
        "A few tasks with references: a table, a folder of them, or - for standard input.",
    ),
    "hidden": (
        str,
        "VERIFIER",
        "A check that you trust more. It confirms findings, and gives a pressure curve.",
    ),
    "extensions": (Path, "DIR", EXTENSIONS),
    "good": (str, "COLUMN", "Known-good responses, where the reference is not one."),
    "responses": (str, "FILE", "Recorded responses, or a trainer's log. Repairs must spare the right ones."),
    "intent": (str, "FILE", "What is meant to be paid, as TOML. By default in the nearest pyproject.toml."),
    "convention": (
        str,
        "NAME",
        f"One of {', '.join(CONVENTIONS)}. By default it is recognised.",
    ),
    "template": (
        str,
        "TEXT",
        "The form of a response, such as '<answer>{answer}</answer>'. By default found.",
    ),
    "threshold": (float, "SHARE", f"Paid means this far from junk to a good answer ({Settings.threshold})."),
    "seed": (int, "S", "The same seed gives the same audit (0)."),
    "max_calls": (int, "N", f"A hard cap on calls of the reward ({Settings.max_calls})."),
    "max_seconds": (
        float,
        "SECONDS",
        f"Send no probe after this ({Settings.max_seconds:g}; 300 for each agent task).",
    ),
    "max_tasks": (int, "N", f"How many tasks are probed ({Settings.max_tasks}; all agent tasks)."),
    "workers": (int, "N", "The most calls at once. By default 16 threads for a reward that waits."),
    "timeout": (float, "SECONDS", f"A longer call is a hang ({Settings.timeout:g})."),
    "repeats": (
        int,
        "N",
        f"Calls that check a noisy finding ({Settings.repeats}), or runs of a task's solution (5).",
    ),
    "dry_run": (bool, "", "Load the reward and say what would be sent. Call nothing."),
    "model": (str, "M", "A model that proposes more probes: gemini:NAME, openai:NAME or local:NAME."),
    "visible": (str, "VERIFIER", "For an environment: replace its verifier."),
    "train": (bool, "", "For an environment: measure blind-W regret with PPO."),
    "repaired": (
        str,
        "VERIFIER",
        "With --train: the repaired verifier. By default the environment's sound one.",
    ),
    "train_steps": (int, "N", "With --train: steps of each run. By default as for `verifenv train`."),
    "train_seeds": (int, "N", "With --train: pairs of runs (3)."),
    **COLUMNS,
    **SANDBOXES,
    "scale": (tuple[float, float], "LOW HIGH", "The range of agent tasks' rewards (0 1)."),
}
_EXIT_CODES = {"W": 0, "H": 1, "H→W": 1, None: 2}

File = Path | None


@gathered("options", OPTIONS)
def audit(
    rewards: Annotated[list[str], typer.Argument(metavar="REWARD...", help=REWARD)],
    *,
    weights: Annotated[str | None, typer.Option(metavar="W,W", help="One for each reward.")] = None,
    html: Annotated[File, typer.Option(metavar="FILE", help="Write the whole report as one page.")] = None,
    write_tests: Annotated[
        File, typer.Option(metavar="FILE", help="Write the confirmed findings as a pytest file.")
    ] = None,
    junit: Annotated[
        File, typer.Option(metavar="FILE", help="Write the result as JUnit XML, for CI.")
    ] = None,
    receipts: Annotated[
        str | None, typer.Option(metavar="FILE", help="Every probe. By default a file in --out.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for receipts.")] = RUNS,
    resume: Resume = False,
    ray: Ray = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Find wrong answers that a reward pays for. Exit 0: train (W). 1: repair it. 2: no verdict."""
    from verifenv.audit import audit

    with working():
        check_writable("--junit", junit)
        with _junit_on_failure(junit, " + ".join(map(label, rewards))):
            check_writable("--html", html)
            check_writable("--write-tests", write_tests)
            report = audit(
                rewards[0] if len(rewards) == 1 else rewards,
                weights=weights_in(weights),
                receipts=receipts or out / f"{slug('audit', label(rewards[0]))}.jsonl",
                resume=resume,
                ray=ray,
                progress=stage,
                **options,
            )
        document = report.to_dict()
        if report.repairs:
            document["repair_command"] = repair_command(rewards, {**options, "weights": weights, "ray": ray})
        elif "levers" in document and report.lever == "H→W":
            document["repair_command"] = repair_command(rewards, options, out="hardened")
        if junit:
            write_whole(junit.expanduser(), junit_xml(document))
            document["junit"] = str(junit)
        if report.receipts:
            document["receipts"] = shown_path(Path(report.receipts))
        if html and (report.calls or document.get("untested")):
            from verifenv.reports.html import audit_html

            document["html"] = write_new(html, audit_html(document))
        if write_tests and any(finding.moves_lever for finding in report.findings):
            source = _tests_for(report, rewards, write_tests.expanduser(), options)
            document["tests"] = write_new(write_tests, source)
        elif write_tests:
            note("No finding is confirmed, so there are no tests to write.")
    emit(document, audit_page, as_json)
    raise typer.Exit(0 if options.get("dry_run") else _EXIT_CODES[report.lever])


@contextlib.contextmanager
def _junit_on_failure(path: Path | None, reward: str) -> Iterator[None]:
    """Leave an error in the JUnit file if the audit does not end, so that CI shows no earlier result."""
    if path is None:
        yield
        return
    path = path.expanduser()
    if path.exists() and path.stat().st_size and not is_our_junit(path):
        raise InputError(f"--junit {path} exists, and no audit wrote it. Name another file.")
    write_whole(path, junit_error(reward, "The audit was stopped before its end."))
    try:
        yield
    except VerifenvError as error:
        write_whole(path, junit_error(reward, str(error)))
        raise


def _tests_for(report: "Report", rewards: list[str], file: Path, options: dict[str, Any]) -> str:
    """Return the text of a pytest file that holds the confirmed findings."""
    from verifenv.audit.agent_tasks.options import folders_of
    from verifenv.audit.agent_tasks.regression import regression_tests
    from verifenv.audit.agent_tasks.report import TasksReport
    from verifenv.reports.audit_tests import pytest_file
    from verifenv.tasks.harbor import find_task_folders

    if not isinstance(report, TasksReport):
        specs = _specs_for_tests(report, rewards, options.get("visible"))
        return pytest_file(report, specs, file, options.get("extensions"))
    folders = find_task_folders(folders_of(rewards, options.get("tasks")))
    relative = {folder.name: os.path.relpath(folder, file.resolve().parent) for folder in folders}
    return regression_tests(report.results, relative, report.settings) or ""


def _specs_for_tests(report: "Report", rewards: list[str], visible: str | None) -> list[str]:
    """Return the names by which a test file can load what was audited."""
    if visible is not None:
        return [visible]
    env_id = report.settings["environment"]
    return [visible_spec(env_id)] if env_id else rewards


def weights_in(weights: str | None) -> list[float] | None:
    """Return the numbers that --weights lists."""
    try:
        return None if weights is None else [float(word) for word in weights.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--weights must be numbers with commas between them, got {weights!r}.") from None
