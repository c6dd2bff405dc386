"""Check a table of answers into receipts, which a later run can continue."""

import hashlib
import itertools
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
from verifenv.verifiers.checker import MAX_ANSWER
from verifenv.workers.bundle import source_digest

_NOT_AUDITED = abstain("no_hidden_verifier")


def check_table(
    bulk: BulkChecker,
    answers: Iterable[tuple[str, Task]],
    receipts: Path,
    resume: bool,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """`answers` is read twice, so that a bad row is named before any time is spent on checks."""
    digest, total = hashlib.sha256(), 0
    for answer, task in answers:
        digest.update(encode([answer, task.id, task.prompt, task.reference, task.metadata]))
        total += 1
    table, own_code = {"count": total, "sha256": digest.hexdigest()}, source_digest([bulk.checker.source])
    header = Header(
        environment=VERIFY,
        options={"answers": table, **own_code, **bulk.checker.header_options()},
        visible_verifier=VerifierSettings(**bulk.checker.settings()),
        hidden_verifier=None,
        seed=None,
        policy="table",
        versions=own_versions(),
    )
    recorder = (resume and reopen(header, receipts)) or Recorder(header, receipts)
    try:
        if recorder.begun < total:
            for answer, task, result in bulk.check(itertools.islice(answers, recorder.begun, total)):
                recorder.add(single_step(task, answer[: MAX_ANSWER + 1], result, _NOT_AUDITED))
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


def _figures(verifier: str, summary: Summary) -> dict[str, Any]:
    rows, verdicts = summary.episodes, summary.verdicts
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
    return (line for _, line in Lines(receipts) if isinstance(line, Step))


def finding(result: Result | Step) -> dict[str, Any]:
    return {
        "verdict": str(result.verdict),
        "score": result.score,
        "reason": result.reason,
        "detail": result.detail,
        "category": result.category and str(result.category),
    }
