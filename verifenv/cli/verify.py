"""`verifenv verify` and `verifenv doctor`."""

import sys
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from verifenv.bulk.checking import BulkChecker
from verifenv.bulk.table import check_table, checked_rows, finding
from verifenv.cli.options import COLUMNS, EXTENSIONS, RUNS, UNSANDBOXED, Ray, Resume, gathered
from verifenv.cli.output import Json, emit, emit_long, receipts_in, stage, working, written_to
from verifenv.core import InputError, Task
from verifenv.envs.tables import require_references
from verifenv.reports import verdicts as pages
from verifenv.tasks import load_tasks
from verifenv.tasks.answers import Answers
from verifenv.verifiers.checker import make_checker
from verifenv.verifiers.registry import with_options

VERIFIER = "A built-in name, or your reward in any convention as file.py:function or package.module:function."
OWN_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "digits": (str, "N", "For math: the digits that a rounded decimal needs (6), or none."),
    "form": (str, "NAME", "For math: the form that the answer must have: number, expanded or factored."),
    "tolerance": (float, "SHARE", "How far off a quantity (0.01), or a float from code (1e-6), may be."),
    "numbers": (str, "HOW", "For choice: what a reference that is a number means: from_0, from_1 or text."),
    "expect": (str, "KIND", "For json: what the reference is: value, calls or schema."),
    "model": (str, "M", "For judge: gemini:NAME, openai:NAME or local:NAME."),
    "rubric": (str, "TEXT", "For judge: what a right answer must do."),
    "project": (str, "DIR", "For lean: a Lake project, such as one with Mathlib."),
    "packages": (str, "NAMES", "For code: the installed packages that may be imported (numpy)."),
    "memory_mb": (int, "N", "The sandbox's memory: 1024 for code, and 4096 for lean."),
    "unsandboxed": (bool, "", UNSANDBOXED),
}
SETTINGS: dict[str, tuple[Any, str, str]] = {
    "accept_at": (float, "SCORE", "The lowest score, from 0 to 1, that is accepted."),
    "scale": (tuple[float, float], "LOW HIGH", "The range of your reward's numbers."),
    "timeout": (float, "SECONDS", "A check that takes longer is stopped, and abstains."),
    "extensions": (Path, "DIR", EXTENSIONS),
}


class _TableOptions(NamedTuple):
    """The options that only --file takes."""

    columns: dict[str, Any]
    tasks: str | None
    workers: int | None
    ray: str | None
    receipts: str | None
    resume: bool


@gathered("columns", COLUMNS)
@gathered("settings", SETTINGS)
@gathered("own_options", OWN_OPTIONS)
def verify(
    verifier: Annotated[str, typer.Argument(metavar="VERIFIER", help=VERIFIER)],
    answer: Annotated[
        str | None, typer.Argument(metavar="[ANSWER]", help="The response, or - to read standard input.")
    ] = None,
    *,
    reference: Annotated[
        str | None, typer.Option(metavar="R", help="The right answer, the Lean statement, or the tests.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--file", metavar="FILE", help="A table of responses and references, a trainer's log, or -."
        ),
    ] = None,
    tasks: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="With --file: the tasks of a log that has no references, found by their prompts.",
        ),
    ] = None,
    kind: Annotated[str | None, typer.Option(metavar="NAME", help="For extensions: the task's kind.")] = None,
    givens: Annotated[
        list[str] | None,
        typer.Option(
            "--given", metavar="NAME=TEXT", help="For extensions: one of the task's givens. Repeatable."
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="With --file: processes. By default up to one a core."),
    ] = None,
    ray: Ray = None,
    receipts: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="With --file: every result. By default a file in --out."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="With --file: the folder for receipts.")] = RUNS,
    resume: Resume = False,
    as_json: Json = False,
    own_options: dict[str, Any],
    settings: dict[str, Any],
    columns: dict[str, Any],
) -> None:
    """Check one answer, and exit 1 unless it is accepted. Or check a table of them."""
    table = _TableOptions(columns, tasks, workers, ray, receipts, resume)
    with working():
        _check_arguments(answer, file, table)
        if (kind or givens) and ("extensions" not in settings or answer is None):
            raise InputError("--kind and --given are for one answer, with --extensions. A table has columns.")
        name = str(with_options(verifier, own_options))
        if file is not None:
            document = _check_file(name, settings, file, reference, table, out)
        else:
            metadata = {"kind": kind, "givens": _named(givens or [])} if "extensions" in settings else {}
            document = _check_one(name, settings, answer or "", Task("", "", reference, metadata))
    if file is None:
        emit(document, pages.answer_page, as_json)
        raise typer.Exit(0 if document["verdict"] == "accepted" else 1)
    rows = checked_rows(document["receipts"])
    if as_json:
        emit_long(document, "results", ({"id": row.task_id, **finding(row)} for row in rows))
    else:
        emit(document, lambda figures: pages.table_page(figures, rows), False)


def _check_arguments(answer: str | None, file: Path | None, table: _TableOptions) -> None:
    if (answer is None) == (file is None):
        raise InputError("Give either an ANSWER or --file. Put an answer with spaces in quotes.")
    if answer is None:
        return
    if answer.startswith("--") and answer[2:3].isalpha():
        raise InputError(f"There is no option {answer}. See verifenv verify --help.")
    if table.columns:
        raise InputError("The --...-column options are for --file.")
    if table.tasks:
        raise InputError("--tasks is for --file.")
    if table.workers is not None or table.ray or table.receipts or table.resume:
        raise InputError("--workers, --ray, --receipts and --resume are for --file.")


def _check_one(name: str, settings: dict[str, Any], answer: str, task: Task) -> dict[str, Any]:
    checker = make_checker(name, **settings)
    if task.reference is None and not checker.extensions:
        if checker.needs_reference or checker.reward.lacks_reference(task):
            raise InputError(f"{checker.name} needs the right answer. Give it with --reference.")
        if checker.is_sandboxed:
            raise InputError(f"{checker.name} needs a statement or tests. Give it with --reference.")
    if answer == "-":
        answer = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    return {"verifier": checker.name, **finding(checker(answer, task))}


def _check_file(
    name: str, settings: dict[str, Any], file: Path, reference: str | None, table: _TableOptions, out: Path
) -> dict[str, Any]:
    bulk = BulkChecker(name, workers=table.workers, ray=table.ray, **settings)
    named = {option.removesuffix("_column"): column for option, column in table.columns.items()}
    tasks = None
    if table.tasks is not None:
        if reference is not None:
            raise InputError("--tasks brings the references. Leave out --reference.")
        of_tasks = {f"{role}_column": named.pop(role, None) for role in ("prompt", "reference", "id")}
        tasks = load_tasks(table.tasks, **of_tasks)
        require_references(tasks, name, None, settings.get("extensions"))
    answers = Answers(
        file,
        named,
        reference=reference,
        needs_reference=bulk.checker.needs_reference,
        with_calls=bulk.checker.reads_calls,
        tasks=tasks,
    )
    wanted = receipts_in(out, table.receipts, table.resume, "verify", bulk.checker.name, file.stem)
    document = check_table(bulk, answers, wanted, table.resume, stage("answers"))
    return document | {"receipts": written_to(Path(document["receipts"]), wanted, table.receipts)}


def _named(givens: list[str]) -> dict[str, str]:
    for given in givens:
        if "=" not in given:
            raise InputError(f"--given takes NAME=TEXT, got {given!r:.60}.")
    return dict(given.split("=", 1) for given in givens)


def doctor(*, as_json: Json = False) -> None:
    """Check each verifier on known cases, and list what is installed. Exit 1 if a check fails."""
    from verifenv.checks.doctor import examine

    with working():
        document = examine()
    emit(document, pages.doctor_page, as_json)
    raise typer.Exit(0 if document["ok"] else 1)
