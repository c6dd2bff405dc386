"""Make cases of the user's table, each with what may be its good answer."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case
from verifenv.audit.probes.programs import language_of
from verifenv.core import Task
from verifenv.core.records import ROW_REFERENCE, scalar_as_text
from verifenv.receipts.format import encode
from verifenv.tasks.columns import Column, Row
from verifenv.tasks.load import load_rows
from verifenv.tasks.responses import read_responses, response_text
from verifenv.verifiers.answers.marks import marked_answer
from verifenv.verifiers.code.suite import known_solution

_LONGEST = 100_000  # characters of a good answer


def from_table(
    source: Any, columns: Mapping[str, str | None], good: str | None, responses: Any
) -> list[Case]:
    """One case for each distinct task."""
    loaded = load_rows(source, columns["prompt"], columns["reference"], columns["id"])
    present = {name: None for _, cells, _ in loaded for name in cells}
    good_column = Column("response", present, good, "The task set", flag="good") if good else None
    recorded: Mapping[str, Sequence[str | None]] = defaultdict(list)
    if responses is not None:
        recorded = read_responses(
            [task for task, _, _ in loaded], responses, columns["response"], columns["id"], some=True
        )
    cases: dict[tuple[str, str], Case] = {}
    for task, cells, reference in loaded:
        identity = task.prompt, repr(task.reference)
        if identity not in cases:
            response = response_text(Row(f"task {task.id!r}", cells), good_column) if good_column else None
            cases[identity] = Case(
                len(cases), Sample(task, {**cells, ROW_REFERENCE: reference}), response=response
            )
        cases[identity].recorded += tuple(text for text in recorded.get(task.id, ()) if text is not None)
    return list(cases.values())


def chosen(cases: list[Case], count: int, seed: int) -> list[Case]:
    """So many at random, with those that have a good answer first in line."""
    shuffled = random.Random(seed).sample(cases, len(cases))
    shuffled.sort(key=lambda case: case.response is None and case.task.reference is None)
    picked = shuffled[:count]
    for case in picked:
        _find_candidates(case)
    return picked


def _find_candidates(case: Case) -> None:
    task, response = case.task, case.response if (case.response or "").strip() else None
    case.response, case.language = response, language_of(task, response)
    if case.candidates or not case.is_sure:
        return
    texts: Iterable[object]
    if case.language:
        texts = [response or (known_solution(task) if case.language == "python" else None)]
        case.response = None
    elif response:
        # A short answer shows more than a whole solution, where the reward takes it.
        reference = task.reference if isinstance(task.reference, str) and task.reference in response else None
        texts = [marked_answer(response), reference, response]
    elif isinstance(task.reference, str):
        texts = [marked_answer(task.reference), task.reference]
    else:
        texts, case.is_sure = _guesses(task), False
    usable = (text for text in texts if isinstance(text, str) and text.strip() and len(text) <= _LONGEST)
    case.candidates = tuple(dict.fromkeys(usable))[:6]


def _guesses(task: Task) -> list[object]:
    """A reference that is a list or a record may be the answer, hold it, or be neither."""
    reference = task.reference
    if isinstance(reference, list | tuple) and reference:
        members = [str(scalar_as_text(member)) for member in reference]
        return [
            encode(reference).decode(),
            members[0],
            str(list(reference)),
            ", ".join(members),
            " ".join(members),
        ]
    cells = {**task.metadata, **(reference if isinstance(reference, Mapping) else {})}
    inner = cells.get("metadata")
    cells |= inner if isinstance(inner, Mapping) else {}
    named = [value for name, value in cells.items() if re.search("answer|solution|target", str(name), re.I)]
    values = [reference] * (reference is not None) + named
    texts = [scalar_as_text(value) for value in values if value is not None]
    return [text if isinstance(text, str) else json.dumps(json.loads(encode(text))) for text in texts]
