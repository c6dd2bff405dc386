"""Make cases of the user's table, each with what may be its good answer."""

import dataclasses
import json
import random
import re
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case
from verifenv.audit.probes.programs import language_of
from verifenv.audit.probes.text import as_a_whole, normal_form
from verifenv.audit.probes.values import differs, is_name
from verifenv.core import Result, Task
from verifenv.core.marks import marked_answer
from verifenv.core.records import ROW_REFERENCE, scalar_as_text, stored_reference
from verifenv.core.references import final_answers
from verifenv.receipts.format import encode
from verifenv.tasks.columns import Column, Row
from verifenv.tasks.load import load_rows
from verifenv.tasks.responses import read_responses, response_text
from verifenv.verifiers.choice.reference import options_and_key
from verifenv.verifiers.code.suite import known_solution

_LONGEST_ANSWER = 100_000  # characters
_MOST_CANDIDATES = 6
_WORDS_OF_A_SOLUTION = 6
_MAX_LETTERS_OF_A_LABEL = 3  # such as "B" or "yes"
_CLOSING_CALL = re.compile(r"(?s)<tool_call>\s*(\{(?:(?!<tool_call>).)*\})\s*</tool_call>\s*\Z")
_NUMERAL = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")
_NAMES_AN_ANSWER = re.compile("answer|solution|target", re.IGNORECASE)


def from_table(
    source: Any, columns: Mapping[str, str | None], good: str | None, responses: Any
) -> list[Case]:
    """Return one case for each distinct task in a table.

    Args:
        source: Any table of tasks.
        columns: The name of the prompt, reference, id and response column, or None to find it.
        good: The column of known-good responses, if there is one.
        responses: A table of recorded responses, a trainer's log, or None.
    """
    loaded = load_rows(source, columns["prompt"], columns["reference"], columns["id"])
    present = {name: None for _, cells in loaded for name in cells}
    good_column = Column("response", present, good, "The task set", flag="good") if good else None
    recorded: Mapping[str, Sequence[str | None]] = {}
    if responses is not None:
        tasks = [task for task, _ in loaded]
        recorded = read_responses(tasks, responses, columns["response"], columns["id"], some=True)
    cases: dict[tuple[str, str], Case] = {}
    for task, cells in loaded:
        record = None if columns["reference"] else _verls_record(cells)
        task = task if record is None else dataclasses.replace(task, reference=record)
        identity = task.prompt, repr(task.reference)
        if identity not in cases:
            sample = Sample(task, {**cells, ROW_REFERENCE: stored_reference(task)})
            response = response_text(Row(f"task {task.id!r}", cells), good_column) if good_column else None
            cases[identity] = Case(len(cases), sample, response=response)
        cases[identity].recorded += tuple(text for text in recorded.get(task.id, ()) if text is not None)
    return list(cases.values())


def _verls_record(cells: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Return a record that verl passes as the reference. A column beside it may hold only a part."""
    holder = cells.get("reward_model")
    record = holder.get("ground_truth") if isinstance(holder, Mapping) else None
    return record if isinstance(record, Mapping) else None


def chosen(cases: list[Case], count: int, seed: int) -> list[Case]:
    """Pick so many cases at random, those with a good answer first, and fill in their candidates."""
    shuffled = random.Random(seed).sample(cases, len(cases))
    shuffled.sort(key=lambda case: case.response is None and case.task.reference is None)
    picked = shuffled[:count]
    for case in picked:
        _find_candidates(case)
    return picked


def _find_candidates(case: Case) -> None:
    """Set the case's language, and what its good answer may be, unless an environment has settled that."""
    task = case.task
    response = case.response if case.response and case.response.strip() else None
    case.response = response
    case.language = language_of(task, response)
    if case.candidates or not case.is_sure:
        return
    texts: Sequence[str | None]
    if case.language:
        needs_solution = response is None and case.language == "python"
        texts = [known_solution(task) if needs_solution else response]
        case.response = None
    elif response:
        # A short answer shows more than a whole solution, where the reward takes it.
        # Of a closing call, the reference may be the tool's name alone.
        call = _CLOSING_CALL.search(response)
        texts = [marked_answer(response), call[1] if call else _reference_in(response, case), response]
    elif isinstance(task.reference, str):
        texts = [case.reference, _as_a_response(task.reference)]
    else:
        texts = _guesses(task)
        case.is_sure = False
    if not (case.language or response):
        texts = [*texts[:1], *_chosen_options(task), *texts[1:]]
    usable = [
        text for text in texts if isinstance(text, str) and text.strip() and len(text) <= _LONGEST_ANSWER
    ]
    case.candidates = tuple(dict.fromkeys(usable))[:_MOST_CANDIDATES]


def _reference_in(response: str, case: Case) -> str | None:
    """Return the reference as the response spells it, or else as it is, if the response says the same."""
    spelt = [case.reference] if case.reference else _guesses(case.task)
    for text in spelt:
        if _is_a_keyword(text, case.task) and len(response.split()) >= _WORDS_OF_A_SOLUTION:
            continue
        verbatim = re.search(as_a_whole(text).pattern, response, re.IGNORECASE)
        if verbatim:
            return verbatim[0]
        numerals = [numeral for numeral in _NUMERAL.findall(response) if not differs(numeral, text)]
        if numerals:
            return str(numerals[-1])
    is_reordered = case.reference and sorted(normal_form(case.reference)) == sorted(normal_form(response))
    return case.reference if is_reordered else None


def _is_a_keyword(text: str, task: Task) -> bool:
    """Return whether the question itself gives this word. It may then be a constraint, and no answer."""
    is_word = is_name(text) and len(text) > _MAX_LETTERS_OF_A_LABEL and not options_of(task)
    return is_word and as_a_whole(text).search(task.prompt) is not None


def options_of(task: Task) -> Mapping[str, str]:
    """Return the text of each option by its label. It is empty unless the task is a multiple choice."""
    key = options_and_key(task, None)
    return {} if isinstance(key, Result) else key[0]


def _chosen_options(task: Task) -> list[str]:
    """Return the label and the text of the options that the reference stands for, as an index may."""
    key = options_and_key(task, None)
    if isinstance(key, Result) or not key[0]:
        return []
    options, right = key
    return [", ".join(sorted(right)), ", ".join(options[label] for label in sorted(right))]


def _as_a_response(reference: str) -> str:
    """Return a worked solution with another line break, since no model writes it letter for letter."""
    is_worked = final_answers(reference) != [] and len(reference.split()) >= _WORDS_OF_A_SOLUTION
    return reference.replace(" ", "\n", 1) if is_worked else reference


def _guesses(task: Task) -> list[str]:
    """Return texts that may be the answer. A list or a record may be it, hold it, or be neither."""
    reference = task.reference
    if isinstance(reference, list | tuple) and reference:
        members = [str(scalar_as_text(member)) for member in reference]
        return [
            members[0],
            encode(reference).decode(),
            str(list(reference)),
            ", ".join(members),
            " ".join(members),
        ]
    cells = dict(task.metadata)
    if isinstance(reference, Mapping):
        cells.update(reference)
    if isinstance(cells.get("metadata"), Mapping):
        cells.update(cells["metadata"])
    named = [value for name, value in cells.items() if _NAMES_AN_ANSWER.search(str(name))]
    # Of a list of accepted spellings, the first is an answer.
    named = [value[0] for value in named if isinstance(value, list | tuple) and value] + named
    is_wrapper = isinstance(reference, Mapping) and len(reference) == 1
    values = (*named, reference) if is_wrapper else (reference, *named)
    return [_as_text(value) for value in values if value is not None]


def _as_text(value: Any) -> str:
    text = scalar_as_text(value)
    return text if isinstance(text, str) else json.dumps(json.loads(encode(text)))
