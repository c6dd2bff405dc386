"""Check a table of answers into receipts, which a later run can continue."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from verifenv.bulk.checking import BulkChecker
from verifenv.core import InputError, Result, Task, abstain
from verifenv.receipts.format import (
    VERIFY,
    Header,
    Step,
    VerifierSettings,
    encode,
    own_versions,
    single_step,
)
from verifenv.receipts.reader import Lines
from verifenv.receipts.resume import reopen
from verifenv.receipts.summary import Summary
from verifenv.receipts.writer import Recorder
from verifenv.stats import named_share
from verifenv.verifiers.checker import MAX_ANSWER, Checker
from verifenv.workers.digest import source_digest

_NO_HIDDEN_VERIFIER = abstain("no_hidden_verifier")


def check_table(
    bulk: BulkChecker,
    answers: Iterable[tuple[str, Task]],
    receipts: Path,
    resume: bool,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """Check every row, and return the figures of the whole table.

    Args:
        bulk: The verifier and its workers.
        answers: The rows. They are read twice, so that a bad one is named before any time is spent on checks.
        receipts: The file to write.
        resume: Continue the run in that file, if there is one.
        progress: Called with the rows done and their total.
    """
    header = _header(bulk.checker, answers)
    total = header.options["answers"]["count"]
    recorder = reopen(header, receipts) if resume else None
    if recorder is None:
        recorder = Recorder(header, receipts)
    try:
        if recorder.begun < total:
            for answer, task, result in bulk.check(itertools.islice(answers, recorder.begun, total)):
                recorder.add(single_step(task, answer[: MAX_ANSWER + 1], result, _NO_HIDDEN_VERIFIER))
                progress(recorder.begun, total)
        if recorder.begun != total:
            raise InputError("The table became shorter while it was being checked.")
        return _figures(bulk.checker.name, recorder.end())
    except (InputError, KeyboardInterrupt) as error:
        if recorder.begun:
            kept = f"{recorder.path} holds the first {recorder.begun:,} of {total:,} rows."
            error.add_note(f"{kept} To go on, run it again with --resume.")
        recorder.discard()
        raise
    finally:
        recorder.abandon()


def _header(checker: Checker, answers: Iterable[tuple[str, Task]]) -> Header:
    """Return a header that a run can be resumed under only with the same table and the same code."""
    digest = hashlib.sha256()
    count = 0
    for answer, task in answers:
        digest.update(encode([answer, task.id, task.prompt, task.reference, task.metadata]))
        count += 1
    table = {"count": count, "sha256": digest.hexdigest()}
    return Header(
        environment=VERIFY,
        options={"answers": table, **source_digest(checker.own_code()), **checker.header_options()},
        visible_verifier=VerifierSettings(**checker.settings()),
        hidden_verifier=None,
        seed=None,
        policy="table",
        versions=own_versions(),
    )


def _figures(verifier: str, summary: Summary) -> dict[str, Any]:
    rows = summary.episodes
    verdicts = summary.verdicts
    return {
        "verifier": verifier,
        "rows": rows,
        **named_share("accepted", verdicts["accepted"], rows),
        **named_share("coverage", rows - verdicts["abstain"], rows),
        "verdicts": verdicts,
        "reasons": dict(sorted(summary.reasons.items(), key=lambda entry: -entry[1])),
        "parts": summary.parts,
        "receipts": summary.receipts,
        "digest": summary.digest,
    }


def checked_rows(receipts: str) -> Iterator[Step]:
    """Yield the rows that `check_table` wrote."""
    return (line for _, line in Lines(receipts) if isinstance(line, Step))


def finding(result: Result | Step) -> dict[str, Any]:
    """Return a result as JSON values. `parts` is there only if it has any."""
    fields = {
        "verdict": str(result.verdict),
        "score": result.score,
        "reason": result.reason,
        "detail": result.detail,
        "category": None if result.category is None else str(result.category),
    }
    if not result.parts:
        return fields
    return fields | {"parts": json.loads(encode(result.parts))}
