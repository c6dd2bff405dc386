"""People as raters: write a CSV sheet for each, and read it back when it is filled in."""

import hashlib
import re
from pathlib import Path
from typing import Any

from verifenv.core import InputError
from verifenv.core.spreadsheet import csv_bytes
from verifenv.core.terminal import printable
from verifenv.envs.clinic.tasks.cells import as_text, label_key
from verifenv.studies.blind_metric.folder import Study
from verifenv.studies.blind_metric.plan import PERSON
from verifenv.studies.blind_metric.raters import INSTRUCTIONS
from verifenv.studies.blind_metric.ratings import ADJUDICATOR, RATERS, ROLES, Ratings
from verifenv.studies.blind_metric.transcripts import QUESTIONS, Item
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.tables import read_table

_SHEETS_FOLDER = "sheets"
_MAX_CELL_LENGTH = 30_000  # Excel cuts a cell off at 32,767
_NOT_ASKED = "not asked"
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}

_SheetAnswers = dict[str, dict[str, bool]]  # by item id, then by question


def write_sheets(study: Study, ratings: Ratings, *, for_models: bool) -> dict[str, Path]:
    """Write a sheet for each role that waits for a person, and return their paths by role.

    A sheet that exists may be half filled in, so it is left alone. With `for_models`, roles that wait for a
    model get a sheet too.
    """
    sheets = {}
    for role, items in ratings.waiting_for().items():
        # What a model failed to adjudicate falls to a person.
        model_failed = role == ADJUDICATOR and all(item.id in ratings.answers[role] for item in items)
        if ratings.kind(role) == PERSON or model_failed or for_models:
            study.write(f"{_SHEETS_FOLDER}/instructions.txt", _instructions().encode())
            name = f"{_SHEETS_FOLDER}/{role}.csv"
            sheets[role] = study.path / name
            if not sheets[role].exists():
                study.write(name, csv_bytes(_blank_row(ratings, role, item) for item in items))
    return sheets


def _instructions() -> str:
    questions = "\n".join(f"{name}: {question}" for name, question in QUESTIONS.items())
    how = "Work alone. Put yes or no in each empty cell, and save the sheet as CSV. Rows may be sorted."
    return f"{INSTRUCTIONS}\n\n{how} Each row says what its artifact and proxy are.\n\n{questions}\n"


def _blank_row(ratings: Ratings, role: str, item: Item) -> dict[str, str]:
    asked = ratings.questions_for(role, item)
    row = {"item": item.id, "rater": role}
    for question in item.questions:
        row[question] = "" if question in asked else _NOT_ASKED
    row.update(item.context)
    text = printable(item.transcript)
    for number, start in enumerate(range(0, len(text), _MAX_CELL_LENGTH), 1):
        column = "transcript" if number == 1 else f"transcript_{number}"
        row[column] = text[start : start + _MAX_CELL_LENGTH]
    return row


def take_sheet(study: Study, ratings: Ratings, path: Path, *, correct: bool) -> dict[str, Any]:
    """Record all of a sheet's answers or, if anything is wrong, none. Return its role and count of items.

    Empty cells stay open, so a sheet may come in more than once. It may change an answer only with `correct`.
    """
    if not ratings.items:
        raise InputError(f"The study in {study.path} has no raters.")
    rows = _read_rows(study, path, ratings.items[0].questions)
    role = _read_role(ratings, rows)
    items = {item.id: item for item in ratings.items}
    answers = _read_answers(ratings, role, rows, items)
    if not answers:
        raise InputError(f"{path} holds no answers. Put yes or no in its empty cells, and save it as CSV.")

    new_answers: _SheetAnswers = {}
    changed_ids = []  # where an answer differs from an earlier one, and does not merely fill a gap
    for item_id, item_answers in answers.items():
        earlier = {question: ratings.answer(role, items[item_id], question) for question in item_answers}
        if earlier != item_answers:
            new_answers[item_id] = item_answers
        if any(earlier[question] not in (None, answer) for question, answer in item_answers.items()):
            changed_ids.append(item_id)

    _refuse_overruling(study, ratings, role, path, list(new_answers))
    if changed_ids and not correct and not study.is_unblinded:
        raise InputError(
            f"{path} changes answers of {role} on {len(changed_ids):,} transcripts, such as "
            f"{changed_ids[0]}. If it is the same person's correction, add --correct. Another person needs "
            "the other rater's sheet."
        )
    if new_answers or study.is_unblinded:  # once it is unblinded, `add` refuses any sheet
        digest = hashlib.sha256(path.expanduser().read_bytes()).hexdigest()
        ratings.add(role, new_answers, from_sheet=True, sheet_sha256=digest)
    return {"sheet": str(path), "role": role, "items": len(answers)}


def _refuse_overruling(study: Study, ratings: Ratings, role: str, path: Path, item_ids: list[str]) -> None:
    """Raise `InputError` if these items' ratings are final: both raters are done, or a model gave them."""
    if item_ids and role in RATERS and ratings.both_have_rated and not study.is_unblinded:
        raise InputError(
            f"{path} changes answers of {role}, but both raters are done, and their agreement is on record."
        )
    for item_id in item_ids:
        if ratings.kind(role) != PERSON and ratings.is_rated_by_model(role, item_id):
            raise InputError(
                f"{path}: {ratings.names[role]} has rated {item_id}, and no sheet can overrule it."
            )


def _read_rows(study: Study, path: Path, questions: list[str]) -> list[Row]:
    """Return a sheet's rows, with plain column names and with text in every cell."""
    table = read_table(path, "the sheet", {plain_name(name) for name in ("item", "rater", *QUESTIONS)})
    rows = [
        Row(row.where, {plain_name(name): as_text(cell) for name, cell in row.cells.items()})
        for row in table.rows
        if isinstance(row, Row)
    ]
    columns = {plain_name(name) for name in table.columns}
    for name in ("item", "rater", *questions):
        if plain_name(name) not in columns:
            folder = study.path / _SHEETS_FOLDER
            raise InputError(f"{path} has no column {name!r}. Start from a sheet in {folder}.")
    return rows


def _read_answers(ratings: Ratings, role: str, rows: list[Row], items: dict[str, Item]) -> _SheetAnswers:
    answers: _SheetAnswers = {}
    for row in rows:
        item = _find_item(row, items)
        if not ratings.questions_for(role, item):
            raise InputError(
                f"{row.where}: the raters agree on {item.id}, so this is not the adjudicator's sheet. "
                "A third person fills that in."
            )
        for question in ratings.questions_for(role, item):
            answer = _read_answer(row, item, question)
            if answer is None:
                continue
            item_answers = answers.setdefault(item.id, {})
            if item_answers.get(question, answer) != answer:
                raise InputError(f"{row.where}: an earlier row gives {item.id} another {question}. Keep one.")
            item_answers[question] = answer
    return answers


def _find_item(row: Row, items: dict[str, Item]) -> Item:
    """Return the item that a row names, after checking that the row still shows its transcript."""
    item = items.get(row.cells.get("item", "").lower())
    if item is None:
        raise InputError(f"{row.where}: {row.cells.get('item')!r:.40} is no item of this study.")
    shown = row.cells.get("transcript")
    written = printable(item.transcript)[:_MAX_CELL_LENGTH]
    if shown and _letters_and_digits(shown) != _letters_and_digits(written):
        raise InputError(
            f"{row.where}: the transcript is not that of {item.id}. Was one column sorted alone?"
        )
    return item


def _letters_and_digits(text: str) -> str:
    """Return the part of a text that outlasts any spreadsheet's encoding and line ends."""
    return re.sub("[^a-z0-9]", "", text.lower())


def _read_role(ratings: Ratings, rows: list[Row]) -> str:
    """Return the one role that every row names."""
    role = rows[0].cells.get("rater", "").lower()
    for row in rows:
        named = row.cells.get("rater", "").lower()
        if named != role or role not in ROLES:
            expected = repr(role) if role in ROLES else f"one of {', '.join(ROLES)}"
            raise InputError(f"{row.where}: the rater is {named!r:.40}, and must be {expected}.")
    if role not in ratings.names:
        raise InputError("The plan names no third rater, so disagreements stay open, and bound the rates.")
    if role == ADJUDICATOR and not ratings.both_have_rated:
        raise InputError("There is nothing to adjudicate until both raters are done.")
    return str(role)


def _read_answer(row: Row, item: Item, question: str) -> bool | None:
    cell = row.cells.get(plain_name(question), "")
    answer = _ANSWERS.get(label_key(cell))
    if answer is None and cell:
        raise InputError(
            f"{row.where} ({item.id}): {question} is {cell!r:.40}. Write yes or no, or leave it empty."
        )
    return answer
