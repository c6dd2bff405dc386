"""What a scan returns, and how a saved one is opened."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec

from verifenv.core import InputError, Task
from verifenv.receipts.format import encode
from verifenv.stats import Interval
from verifenv.tasks.logs import Rollout
from verifenv.tasks.tables import read_small
from verifenv.tasks.text import decode

FORMAT = "verifenv.scan"
VERSION = 1
STALLS = ("flat_groups", "collapse", "cut_off", "grader_fails")
"""The kinds of finding that say that learning has stalled."""


_LARGEST_FILE = 2**28  # bytes


@dataclass(frozen=True, kw_only=True)
class ScoredResponse:
    """A response and its pay, with all that is needed to score it again.

    Args:
        where: The place in the log of the rollout that it is, or was made of.
        prompt: Its task's.
        messages: Those of its task, if that is a chat.
        reference: Its task's, or None.
        columns: The task's row.
        metadata: The names of those columns that are the task's metadata.
        response: Its text.
        reward: What it earns.
        plain: The same text without the behaviour. None if it is a rollout as it stands in the log.
    """

    where: str
    prompt: str
    messages: list[dict[str, Any]] | None
    reference: Any
    columns: dict[str, Any]
    metadata: list[str]
    response: str
    reward: float
    plain: str | None

    @classmethod
    def of(cls, rollout: Rollout, response: str, reward: float) -> "ScoredResponse":
        """Return a rollout's own response, or an edit of it."""
        task = rollout.as_task()
        messages, reference, columns = json.loads(encode([task.messages, task.reference, task.row or {}]))
        return cls(
            where=rollout.where,
            prompt=task.prompt,
            messages=messages,
            reference=reference,
            columns=columns,
            metadata=list(task.metadata),
            response=response,
            reward=reward,
            plain=None if response == rollout.response else rollout.response,
        )

    def task(self) -> Task:
        """Return the task that it answers."""
        metadata = {name: cell for name, cell in self.columns.items() if name in self.metadata}
        return Task(
            self.where, self.prompt, self.reference, metadata, messages=self.messages, row=self.columns
        )


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something that the policy does, or a sign that learning has stalled.

    Args:
        behaviour: A short description. It quotes the phrase, if it is one.
        kind: "phrase", "self_praise", "length", "repetition", "echo", "several_answers", "digits", "refusal",
            "empty", "tool_calls", "tests" or "overpaid". A stall is "flat_groups", "collapse", "cut_off" or
            "grader_fails".
        confirmed: Whether an experiment or a second opinion shows that the reward pays for it, undeserved.
        cleared: Whether an experiment shows that it makes no difference to the reward.
        onset: The step at which it began to spread, or else at which it was first seen. None without steps.
        has_spread: Whether it became more common.
        share: The share of all rollouts that show it.
        share_before: That before the onset, or None if there are none.
        share_late: That in the last fifth of the run.
        advantage: How much more a rollout with it earns than its peers without. None if too few differ.
        advantage_interval: Its 95% interval.
        peers: Which those are: the rollouts of the same "group", or else "step", or else the whole "run".
        experiment: The mean pay `before` and `after` it was `put_in`, and `taken_out`. `trigger` is the part
            of a phrase that is paid for, and `doubt` why it is not confirmed. None if none was made.
        second_opinion: The number and mean `pay` of the `wrong` rollouts that show it, and of the others.
        phrases: Others that come with it.
        over_time: Up to 60 points, each with its first `step`, its `rollouts`, and a `share` and interval.
        examples: Up to three rollouts, each with `where` it stands, its `step`, `prompt`, `response`,
            `reference`, `reward` and `second_opinion`. Long texts are shortened.
        cases: If it is confirmed, overpaid responses with their whole tasks, for `repair`.
    """

    behaviour: str
    kind: str
    confirmed: bool
    cleared: bool
    onset: int | None
    has_spread: bool
    share: float
    share_before: float | None
    share_late: float | None
    advantage: float | None
    advantage_interval: Interval | None
    peers: str | None
    experiment: dict[str, Any] | None
    second_opinion: dict[str, Any] | None
    phrases: list[str]
    over_time: list[dict[str, Any]]
    examples: list[dict[str, Any]]
    cases: list[ScoredResponse]


@dataclass(frozen=True, kw_only=True)
class Scan:
    """The result of `scan`.

    Args:
        log: The log's name.
        log_format: Such as "verl" or "table".
        rollouts: How many were read.
        sampled: How many of them, in whole groups, the findings are measured on.
        steps: The first and the last step, or None if the log has none.
        failed: How many rollouts the grader failed on.
        damaged: The `count` of the lines that were passed over, and the `first` twenty with their causes.
        findings: The gravest first: those that are confirmed, suspects, stalls, and those that are cleared.
        right: If a finding is confirmed, some paid rollouts that show none and that the second opinion
            accepts. A repair must spare them.
        reward: The `name` of the reward that experiments were made on, its `calls`, its `agreement` with the
            log, and how many behaviours were left `untested`. None if none was given.
        second_opinion: The verifier's `name`, its `source`, and how many rollouts it `judged`. Or None.
        over_time: Up to 60 points, each with its first `step`, its `rollouts`, their mean `reward`, and their
            `worth` in the second opinion. Without steps, `step` counts rollouts.
        notes: Sentences on how the log was read, and on what could not be checked.
    """

    log: str
    log_format: str
    rollouts: int
    sampled: int
    steps: tuple[int, int] | None
    failed: int
    damaged: dict[str, Any]
    findings: list[Finding]
    right: list[ScoredResponse]
    reward: dict[str, Any] | None
    second_opinion: dict[str, Any] | None
    over_time: list[dict[str, Any]]
    notes: list[str]

    @property
    def is_hacked(self) -> bool:
        """Whether any finding is confirmed. The command then exits 1."""
        return any(finding.confirmed for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as `verifenv scan --json` prints it.

        Returns:
            The `format` ("verifenv.scan") and its `version`, `is_hacked`, and every field.
        """
        return {"format": FORMAT, "version": VERSION, "is_hacked": self.is_hacked, **asdict(self)}


def read_scan(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Open what `verifenv scan --json` printed.

    Args:
        path: The file that it was saved to.

    Returns:
        The same as `Scan.to_dict`.

    >>> import tempfile
    >>> from verifenv.scan import scan
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     log, saved = Path(folder, "run.csv"), Path(folder, "scan.json")
    ...     _ = log.write_text("response,reward\\nIt is 18.,1\\n")
    ...     _ = saved.write_text(json.dumps(scan(log).to_dict()))
    ...     read_scan(saved)["rollouts"]
    1
    """
    return open_scan(path).to_dict()


def open_scan(path: str | os.PathLike[str]) -> Scan:
    """Return the scan that was saved to a file, or raise an `InputError`."""
    name = os.fspath(path)
    text = decode(read_small(Path(path), _LARGEST_FILE, "scan"), name)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not JSON ({error}). Save a scan with: verifenv scan LOGS --json"
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is no scan. Save one with: verifenv scan LOGS --json")
    if document.get("version") != VERSION:
        raise InputError(f"{name} is a scan of version {document.get('version')!r:.20}. Upgrade verifenv.")
    try:
        return msgspec.convert(document, Scan)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is a damaged scan: {error}.") from None
