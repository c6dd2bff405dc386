"""`verifenv verify` and `verifenv doctor`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.bulk.checking import BulkChecker
from verifenv.bulk.table import check_table, checked_rows, finding
from verifenv.checks.doctor import examine
from verifenv.cli.options import EXTENSIONS, RUNS, UNSANDBOXED, Ray, Resume
from verifenv.cli.output import Json, emit, emit_long, receipts_in, stage, working, written_to
from verifenv.core import InputError, Task
from verifenv.reports import verdicts as pages
from verifenv.tasks.answers import Answers
from verifenv.verifiers.checker import make_checker
from verifenv.verifiers.registry import needs_reference, offers, with_options

ColumnName = Annotated[str | None, typer.Option(metavar="NAME", help="With --file, if its name is unusual.")]


def verify(
    verifier: Annotated[
        str, typer.Argument(metavar="VERIFIER", help="A built-in name, or file.py:function.")
    ],
    answer: Annotated[
        str | None, typer.Argument(metavar="[ANSWER]", help="The response, or - to read standard input.")
    ] = None,
    *,
    reference: Annotated[
        str | None, typer.Option(metavar="R", help="The right answer, the Lean statement, or the tests.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="A table of responses and references.")
    ] = None,
    digits: Annotated[
        str | None, typer.Option(metavar="N", help="math: digits that a rounded decimal needs (6), or none.")
    ] = None,
    form: Annotated[
        str | None, typer.Option(metavar="NAME", help="math: number, expanded or factored.")
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(metavar="SHARE", help="quantity: how far off it may be (0.01).")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="DIR", help="lean: a Lake project, such as one with Mathlib.")
    ] = None,
    packages: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="code: installed packages that may be imported (numpy)."),
    ] = None,
    memory_mb: Annotated[int | None, typer.Option(metavar="N", help="code (1024) and lean (4096).")] = None,
    unsandboxed: Annotated[bool | None, typer.Option("--unsandboxed", help=UNSANDBOXED)] = None,
    accept_at: Annotated[
        float | None, typer.Option(metavar="SCORE", help="The lowest accepted score.")
    ] = None,
    scale: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="The range of your verifier's numbers."),
    ] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="A longer check abstains.")] = None,
    extensions: Annotated[Path | None, typer.Option(metavar="DIR", help=EXTENSIONS)] = None,
    kind: Annotated[str | None, typer.Option(metavar="NAME", help="For extensions: the task's kind.")] = None,
    givens: Annotated[
        list[str] | None, typer.Option("--given", metavar="NAME=TEXT", help="For extensions. Repeatable.")
    ] = None,
    response_column: ColumnName = None,
    reference_column: ColumnName = None,
    prompt_column: ColumnName = None,
    id_column: ColumnName = None,
    workers: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="With --file: processes. By default one a core.")
    ] = None,
    ray: Ray = None,
    receipts: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="With --file: every result. By default a file in --out."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="With --file: the folder for receipts.")] = RUNS,
    resume: Resume = False,
    as_json: Json = False,
) -> None:
    """Check one answer, and exit 1 unless it is accepted. Or check a table of them."""
    with working():
        if (answer is None) == (file is None):
            raise InputError("Give either an ANSWER or --file. Put an answer with spaces in quotes.")
        if answer and answer.startswith("--") and answer[2:3].isalpha():
            raise InputError(f"There is no option {answer}. See verifenv verify --help.")
        given = {"digits": digits, "form": form, "tolerance": tolerance, "project": project}
        given |= {"packages": packages, "memory_mb": memory_mb, "unsandboxed": unsandboxed}
        name = with_options(verifier, {key: value for key, value in given.items() if value is not None})
        settings: dict[str, Any] = {
            "accept_at": accept_at,
            "scale": scale,
            "timeout": timeout,
            "extensions": extensions,
        }
        if (kind or givens) and (extensions is None or answer is None):
            raise InputError("--kind and --given are for one answer, with --extensions. A table has columns.")
        needs_one = needs_reference(name) and extensions is None
        named = {"response": response_column, "reference": reference_column}
        named |= {"prompt": prompt_column, "id": id_column}
        if answer is not None and any(named.values()):
            raise InputError("The --...-column options are for --file.")
        if answer is not None and (workers is not None or ray or receipts or resume):
            raise InputError("--workers, --ray, --receipts and --resume are for --file.")
        if file is not None:
            bulk = BulkChecker(name, workers=workers, ray=ray, **settings)
            answers = Answers(file, named, reference=reference, needs_reference=needs_one)
            wanted = receipts_in(out, receipts, resume, "verify", bulk.checker.name, file.stem)
            document = check_table(bulk, answers, wanted, resume, stage("answers"))
            document["receipts"] = written_to(Path(document["receipts"]), wanted, receipts)
        elif reference is None and (needs_one or (offers(name, "unsandboxed") and extensions is None)):
            lacking = "the right answer" if needs_reference(name) else "a statement or tests"
            raise InputError(f"{verifier} needs {lacking}. Give it with --reference.")
        else:
            checker = make_checker(name, **settings)
            response = (
                sys.stdin.buffer.read().decode("utf-8-sig", "replace") if answer == "-" else answer or ""
            )
            task = Task(
                "", "", reference, {"kind": kind, "givens": _named(givens or [])} if extensions else {}
            )
            document = {"verifier": checker.name, **finding(checker(response, task))}
    if file is not None and as_json:
        rows = checked_rows(document["receipts"])
        emit_long(document, "results", ({"id": row.task_id, **finding(row)} for row in rows))
    elif file is not None:
        emit(document, lambda figures: pages.table_page(figures, checked_rows(figures["receipts"])), False)
    else:
        emit(document, pages.answer_page, as_json)
        raise typer.Exit(document["verdict"] != "accepted")


def _named(givens: list[str]) -> dict[str, str]:
    if unnamed := [given for given in givens if "=" not in given]:
        raise InputError(f"--given takes NAME=TEXT, got {unnamed[0]!r:.60}.")
    return dict(given.split("=", 1) for given in givens)


def doctor(*, as_json: Json = False) -> None:
    """Check each verifier on known cases, and list what is installed. Exit 1 if a check fails."""
    with working():
        document = examine()
    emit(document, pages.doctor_page, as_json)
    raise typer.Exit(not document["ok"])
