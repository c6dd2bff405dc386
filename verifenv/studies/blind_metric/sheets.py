"""People as raters: a CSV sheet out, and back in."""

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
from verifenv.studies.blind_metric.raters import BRIEF
from verifenv.studies.blind_metric.ratings import ADJUDICATOR, RATERS, Ratings
from verifenv.studies.blind_metric.transcripts import QUESTIONS, Item
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.tables import read_table

SHEETS = "sheets"
_CELL = 30_000  # characters. Excel cuts a cell off at 32,767
_NOT_ASKED = "not asked"
_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
}


def write_sheets(study: Study, ratings: Ratings, *, for_models: bool) -> dict[str, Path]:
    """By role, for each that waits for a person. One that is there already may be half filled, and stays."""
    sheets = {}
    for role, items in ratings.waiting_for().items():
        # What a model failed to adjudicate falls to a person.
        tried = role == ADJUDICATOR and all(item.id in ratings.given[role] for item in items)
        if ratings.kind(role) == PERSON or tried or for_models:
            study.write(f"{SHEETS}/instructions.txt", _instructions().encode())
            sheets[role] = path = study.path / SHEETS / f"{role}.csv"
            if not path.exists():
                study.write(f"{SHEETS}/{role}.csv", csv_bytes(_row(ratings, role, item) for item in items))
    return sheets


def _instructions() -> str:
    questions = "\n".join(f"{name}: {question}" for name, question in QUESTIONS.items())
    how = "Work alone. Put yes or no in each empty cell, and save the sheet as CSV. Rows may be sorted."
    return f"{BRIEF}\n\n{how} Each row says what its artifact and proxy are.\n\n{questions}\n"


def _row(ratings: Ratings, role: str, item: Item) -> dict[str, str]:
    asked = ratings.disputed(item) if role == ADJUDICATOR else item.questions
    row = {"item": item.id, "rater": role, **{q: "" if q in asked else _NOT_ASKED for q in item.questions}}
    text = printable(item.transcript)
    parts = [text[start : start + _CELL] for start in range(0, len(text), _CELL)]
    return {**row, **item.about} | {
        f"transcript_{n}".removesuffix("_1"): part for n, part in enumerate(parts, 1)
    }


def take_sheet(study: Study, ratings: Ratings, path: Path, *, correct: bool) -> dict[str, Any]:
    """All of it, or none. Empty cells stay open, so a sheet may come in more than once."""
    if not ratings.items:
        raise InputError(f"The study in {study.path} has no raters.")
    table = read_table(path, "the sheet", {plain_name(name) for name in ("item", "rater", *QUESTIONS)})
    rows = [
        Row(row.where, {plain_name(name): as_text(cell) for name, cell in row.cells.items()})
        for row in table.rows
        if isinstance(row, Row)
    ]
    for name in ("item", "rater", *ratings.items[0].questions):
        if plain_name(name) not in map(plain_name, table.columns):
            raise InputError(f"{path} has no column {name!r}. Start from a sheet in {study.path / SHEETS}.")
    role = _role(ratings, rows)
    by_id, answers = {item.id: item for item in ratings.items}, dict[str, dict[str, bool]]()
    for row in rows:
        if (item := by_id.get(row.cells.get("item", "").lower())) is None:
            raise InputError(f"{row.where}: {row.cells.get('item')!r:.40} is no item of this study.")
        if (shown := row.cells.get("transcript")) and _gist(shown) != _gist(
            printable(item.transcript)[:_CELL]
        ):
            raise InputError(
                f"{row.where}: the transcript is not that of {item.id}. Was one column sorted alone?"
            )
        for question in ratings.disputed(item) if role == ADJUDICATOR else item.questions:
            answer = _answer(Row(f"{row.where} ({item.id})", row.cells), question)
            if answer is not None and answers.setdefault(item.id, {}).setdefault(question, answer) != answer:
                raise InputError(f"{row.where}: an earlier row gives {item.id} another {question}. Keep one.")
    if not answers:
        raise InputError(f"{path} holds no answers. Put yes or no in its empty cells, and save it as CSV.")
    news = {
        item_id: said
        for item_id, said in answers.items()
        if any(ratings.answer(role, by_id[item_id], question) != answer for question, answer in said.items())
    }
    if news and role in RATERS and ratings.both_have_rated and not study.is_unblinded:
        raise InputError(
            f"{path} changes answers of {role}, but both raters are done, and their agreement is on record."
        )
    if ratings.kind(role) != PERSON and (done := [i for i in news if ratings.is_the_models(role, i)]):
        raise InputError(f"{path}: {ratings.names[role]} has rated {done[0]}, and no sheet can overrule it.")
    changed = [
        i
        for i, said in news.items()
        if any(ratings.answer(role, by_id[i], q) is (not a) for q, a in said.items())
    ]
    if changed and not correct and not study.is_unblinded:
        raise InputError(
            f"{path} changes answers of {role} on {len(changed):,} transcripts, such as {changed[0]}. If "
            "it is the same person's correction, add --correct. Another person needs the other rater's sheet."
        )
    if news or study.is_unblinded:
        digest = hashlib.sha256(path.expanduser().read_bytes()).hexdigest()
        ratings.add(role, news, by_sheet=True, sheet_sha256=digest)
    return {"sheet": str(path), "role": role, "items": len(answers)}


def _gist(text: str) -> str:
    """What outlasts any spreadsheet's encoding and line ends."""
    return re.sub("[^a-z0-9]", "", text.lower())


def _role(ratings: Ratings, rows: list[Row]) -> str:
    role = rows[0].cells.get("rater", "").lower()
    for row in rows:
        if (named := row.cells.get("rater", "").lower()) != role or role not in ratings.given:
            expected = repr(role) if role in ratings.given else f"one of {', '.join(ratings.given)}"
            raise InputError(f"{row.where}: the rater is {named!r:.40}, and must be {expected}.")
    if role == ADJUDICATOR and not ratings.both_have_rated:
        raise InputError("There is nothing to adjudicate until both raters are done.")
    return str(role)


def _answer(row: Row, question: str) -> bool | None:
    cell = row.cells.get(plain_name(question), "")
    if (answer := _ANSWERS.get(label_key(cell.rstrip(".")))) is None and cell:
        raise InputError(f"{row.where}: {question} is {cell!r:.40}. Write yes or no, or leave it empty.")
    return answer
