"""What every command does alike: JSON or a page, progress, and errors without a traceback."""

import contextlib
import errno
import io
import json
import logging
import os
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from verifenv.core import InputError, ReceiptError, VerifenvError
from verifenv.core.terminal import printable
from verifenv.receipts.drafts import write_whole
from verifenv.receipts.folder import slug
from verifenv.receipts.writer import numbered, receipts_path
from verifenv.reports.layout import Page, print_page
from verifenv.tasks import columns

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else.")]

_PACKAGE = Path(__file__).parent.parent


def emit(document: Any, page: Callable[[Any], Page], as_json: bool) -> None:
    """Print a document as JSON, or as the page that `page` makes of it."""
    if as_json:
        print(json.dumps(document, indent=2))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print_page(page(document), sys.stdout)


def emit_long(document: dict[str, Any], key: str, rows: Iterable[object]) -> None:
    """Print one JSON document that ends with `rows` under `key`, without holding them all."""
    print(json.dumps(document | {key: []}, indent=2).removesuffix("]\n}"), end="")
    for index, row in enumerate(rows):
        comma = "," if index else ""
        print(f"{comma}\n    {json.dumps(row)}", end="")
    print("\n  ]\n}")


def receipts_in(out: Path, named: str | None, resume: bool, *names: str) -> Path:
    """Return the path for a run's receipts: the one that is `named`, or one in `out` made of `names`."""
    wanted = receipts_path(out / f"{slug(*names)}.jsonl" if named is None else named)
    if resume and not wanted.exists():
        note(f"There is no {wanted} to resume, so the run starts from the beginning.")
    return wanted


def written_to(written: Path, wanted: Path, named: str | None) -> str:
    """Return the path to show for the receipts, and say so if they did not get the wanted name."""
    if named is not None and written != wanted:
        note(f"{wanted.name} exists and was kept. These receipts are in {written.name}.")
    return shown_path(written)


def check_writable(flag: str, path: Path | None) -> None:
    """Refuse a path that cannot be written before the work, which may cost money."""
    if path is not None:
        try:
            is_file = receipts_path(path) == path.expanduser().absolute()
        except InputError:
            is_file = False
        if not is_file:
            raise InputError(f"Cannot write {flag} {path}. Name a file in a writable folder.")


def write_new(wanted: Path, text: str) -> str:
    """Write a file under this name or, if that is taken, the next numbered one. Return which."""
    wanted = wanted.expanduser()
    path = next(path for path in numbered(wanted) if not path.exists())
    write_whole(path, text.encode())
    if path != wanted:
        note(f"{wanted.name} exists and was kept. The new one is {path.name}.")
    return str(path)


def note(message: str) -> None:
    """Print a remark on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def shown_path(path: Path) -> str:
    """Return a path relative to the working directory, if it lies inside it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def stage(name: str) -> Callable[[int, int], None]:
    """Return a function that shows progress: one live line in a terminal, else a line every few seconds."""
    live = sys.stderr.isatty()
    shown = False
    due = time.monotonic() + (0.3 if live else 2)

    def report(done: int, total: int) -> None:
        nonlocal shown, due
        finished = done == total
        if (finished and shown) or (not finished and time.monotonic() >= due):
            end = "\r" if live and not finished else "\n"
            print(f"{name}: {done:,} of {total:,}", end=end, file=sys.stderr, flush=True)
            shown = not finished
            due = time.monotonic() + (0.1 if live else 10)

    return report


@contextlib.contextmanager
def working(*, quiet: bool = True) -> Iterator[None]:
    """Turn bad input into one message and exit 2. If `quiet`, keep users' prints off standard output."""
    try:
        output = _output_to_stderr() if quiet else contextlib.nullcontext()
        with output, warnings.catch_warnings(), _telling_columns():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            yield
    except KeyboardInterrupt as error:
        _pass_on_notes(error)
        raise
    except (Exception, SystemExit) as error:
        message = _explain(error)
        if message is None:
            raise
        note(f"error: {message}")
        _pass_on_notes(error)
        raise typer.Exit(1 if isinstance(error, ReceiptError) else 2) from None


class _Once(logging.Handler):
    """Prints each message once, since a command may read a table many times."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._printed:
            self._printed.add(message)
            note(message)


@contextlib.contextmanager
def _telling_columns() -> Iterator[None]:
    handler = _Once()
    columns.log.setLevel(logging.DEBUG)
    columns.log.addHandler(handler)
    try:
        yield
    finally:
        columns.log.removeHandler(handler)
        columns.log.setLevel(logging.NOTSET)


def _pass_on_notes(error: BaseException) -> None:
    for remark in getattr(error, "__notes__", ()):
        note(remark)


def _explain(error: BaseException) -> str | None:
    """Return the message for the user, or None for a fault of ours, which deserves its traceback."""
    if isinstance(error, VerifenvError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    last = max(index for index, frame in enumerate(frames) if _PACKAGE in Path(frame.filename).parents)
    caller = Path(frames[last].filename)
    calls_policies = caller == _PACKAGE / "runner/episode.py" or caller.parent.name == "policies"
    if calls_policies and last + 1 < len(frames):
        place = f"{frames[last + 1].filename}, line {frames[last + 1].lineno}"
        return f"The policy raised {type(error).__name__} at {place}: {error}"
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        cure = " Free some space." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        return f"{place}{error.strerror or error}.{cure}"
    return None


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)  # for child processes and compiled code
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
