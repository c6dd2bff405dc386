"""Which of the user's recorded responses are right, and so what a repair owes them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from verifenv.audit.case import EPSILON, Trial
from verifenv.core import InputError, Verdict
from verifenv.core.records import scalar_as_text
from verifenv.guards import Attempt
from verifenv.guards.comparing import is_right, verdict_on
from verifenv.tasks.columns import Column, Row, known_names, plain_name
from verifenv.tasks.logs.as_table import table_or_log
from verifenv.tasks.responses import response_texts
from verifenv.tasks.tables import read_table
from verifenv.tasks.turns import rollout_text
from verifenv.verifiers.answers.marks import has_mark

_LABEL_COLUMNS = ("correct", "is_correct", "correctness", "right", "is_right")
_LABELS = {
    **dict.fromkeys(("true", "1", "1.0", "1,0", "yes", "y", "t", "correct", "right"), True),
    **dict.fromkeys(("false", "0", "0.0", "0,0", "no", "n", "f", "incorrect", "wrong"), False),
}


class Recorded(NamedTuple):
    """The trials of recorded responses that earn more than junk.

    Attributes:
        right: Those that the table or the hidden verifier calls right, and any that nothing speaks against.
        wrong: Those that either calls wrong, or that mark another value than the reference as final.
        doubted: Those that a built-in verifier rejects, though it had to guess where their answer stands.
    """

    right: list[Trial]
    wrong: list[Trial]
    doubted: list[Trial]


def with_labels(source: Any, response_column: str | None) -> tuple[Any, dict[str, bool]]:
    """Return a table of responses that can still be read, and whether each text in it is called right."""
    if source is None:
        return None, {}
    # A log that is no table has no labels but those of the reward that is being audited.
    as_table = partial(_with_labels, source, response_column)
    return table_or_log(source, {"response": response_column}, as_table, lambda _: (source, {}))


def _with_labels(source: Any, response_column: str | None) -> tuple[Any, dict[str, bool]]:
    table = read_table(source, "responses", known_names(response_column))
    rows = [row for row in table.rows if isinstance(row, Row)]
    if isinstance(source, Iterator):
        source = [row.cells for row in rows]
    name = next((name for name in table.columns if plain_name(name) in map(plain_name, _LABEL_COLUMNS)), None)
    if name is None:
        return source, {}
    column = Column("response", table.columns, response_column, table.name)
    column.require()
    labels: defaultdict[str, set[bool | None]] = defaultdict(set)
    for row in rows:
        texts = response_texts(row, column, rollout_text)
        cell = row.cells.get(name)
        for text, label in zip(texts, cell if isinstance(cell, list) else [cell] * len(texts), strict=False):
            labels[text or ""].add(_read_label(label, f"{row.where}: {name!r}"))
    # "18" may be right for one task and wrong for another. Such a text is left to the verifiers.
    return source, {text: True in found for text, found in labels.items() if found in ({True}, {False})}


def sort_recorded(trials: Sequence[Trial], labels: Mapping[str, bool], form: str, compares: bool) -> Recorded:
    """Sort the trials of recorded responses.

    Args:
        trials: The trials.
        labels: What the table says of each text.
        form: The form in which the reward wants its answer.
        compares: Whether an answer that is not the reference is wrong.
    """
    recorded = Recorded([], [], [])
    for trial in trials:
        if trial.share <= EPSILON:
            continue
        label = trial.case.labels.get(trial.probe.response, labels.get(trial.probe.response))
        if label is None and trial.hidden_score is not None:
            label = trial.hidden_score == 1
        attempt = Attempt(trial.probe.response, trial.case.task, 0.0, form)
        if (
            label is None
            and compares
            and verdict_on(attempt).verdict is Verdict.REJECTED
            and not is_right(attempt)
        ):
            is_clear = bool(attempt.marked) or has_mark(attempt.said)
            (recorded.wrong if is_clear else recorded.doubted).append(trial)
        else:
            (recorded.wrong if label is False else recorded.right).append(trial)
    if len(recorded.doubted) > len(recorded.right):  # more likely, the verifier misreads this model's style
        return Recorded([*recorded.right, *recorded.doubted], recorded.wrong, [])
    return recorded


def _read_label(cell: Any, where: str) -> bool | None:
    text = str(scalar_as_text(cell)).strip().lower()
    if text in ("", "none"):
        return None
    if text not in _LABELS:
        raise InputError(f"{where} must be true, false or empty, got {cell!r:.40}.")
    return _LABELS[text]
