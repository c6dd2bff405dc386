"""Recognise a table's columns by their usual names."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from verifenv.core import InputError

# For each role, tiers of names. A later tier is looked at only where no name of an earlier one occurs.
_NAMES = {
    "prompt": (
        ("question", "prompt", "problem"),
        ("messages", "query", "instruction", "input"),
        ("text", "formal_statement"),
    ),
    "reference": (
        ("answer", "reference", "ground_truth", "target"),
        ("final_answer", "reference_answer", "correct_answer", "expected_answer", "gold", "expected"),
        ("reward_model.ground_truth", "solution", "label"),
    ),
    "id": (("id", "task_id"), ("unique_id", "uid", "problem_id", "question_id")),
    "response": (
        ("response", "completion", "output"),
        ("model_response", "model_output", "generation"),
        ("responses", "completions", "outputs", "generations"),
    ),
}


class Row(NamedTuple):
    """A row's cells by column, and its place for messages, such as "tasks.csv, line 3"."""

    where: str
    cells: Mapping[str, Any]


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Return a name without case or separators, so that "Ground Truth" and "ground-truth" are equal."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def usual_names() -> set[str]:
    """Return the plain names that mark a header or a row."""
    names = {plain_name(name) for tiers in _NAMES.values() for tier in tiers for name in tier}
    # {"responses": [...]} more often wraps a table than it is a row of one.
    return names - set(_NAMES["response"][-1])


def role_of_column(name: str) -> str | None:
    """Return "prompt", "reference", "id" or "response" if this is a usual name of that column."""
    for role, tiers in _NAMES.items():
        if any(plain_name(name) == plain_name(usual) for tier in tiers for usual in tier):
            return role
    return None


def names_several_responses(name: str) -> bool:
    """Return whether a column is named like one whose cells are lists of responses."""
    return plain_name(name) in _NAMES["response"][-1]


def column_names(rows: Iterable[Iterable[str]]) -> list[str]:
    """Return the keys of all rows, in the order in which they first occur."""
    return list(dict.fromkeys(name for row in rows for name in row))


def option(role: str) -> str:
    """Return, for a message, the argument and the flag that name a role's column."""
    return f"{role}_column= (--{role}-column)"


class Column:
    """The column that plays a role in a table, or the several of one tier that do.

    Args:
        role: "prompt", "reference", "id" or "response".
        present: The table's columns.
        named: The column that the user chose, if any. It may be a dotted path into nested cells.
        table: What messages call the table.
        flag: The option that gave `named`, if it is not the role's own.
    """

    def __init__(
        self, role: str, present: Iterable[str], named: str | None, table: str, flag: str = ""
    ) -> None:
        self.role = role
        self._present = list(present)
        self._table = table
        if named is None:
            self.names = self._usual_columns()
        else:
            self.names = [named] if named in self._present else self._matching(named)
        if named is not None and not self.names:
            given = f"{flag}= (--{flag})" if flag else option(role)
            raise InputError(f"{table} has no column {named!r}, given as {given}. {self._listing()}")

    def require(self) -> None:
        """Raise an `InputError` if the table has no such column."""
        if not self.names:
            raise InputError(
                f"{self._table} has no {self.role} column ({', '.join(_NAMES[self.role][0])}). "
                f"{self._listing()} Name the right one with {option(self.role)}."
            )

    def value(self, row: Row) -> Any:
        """Return the row's cell, or None if it has none. Two cells that differ are an error."""
        found_name, found = "", None
        for name in self.names:
            cell = _cell(row.cells, name)
            if cell is None:
                continue
            if found is None or found == "":
                found_name, found = name, cell
            elif cell != "" and cell != found:
                raise InputError(
                    f"{row.where}: both {found_name!r} and {name!r} could be the {self.role}, "
                    f"and they differ. Choose one with {option(self.role)}."
                )
        return found

    def _usual_columns(self) -> list[str]:
        for tier in _NAMES[self.role]:
            found = [column for name in tier for column in self._matching(name)]
            if found:
                return found
        return []

    def _matching(self, name: str) -> list[str]:
        found = [column for column in self._present if plain_name(column) == plain_name(name)]
        if found or "." not in name:
            return found
        outer, inner = name.split(".", 1)
        return [f"{column}.{inner}" for column in self._present if plain_name(column) == plain_name(outer)]

    def _listing(self) -> str:
        shown = ", ".join(repr(name[:40]) for name in self._present[:20])
        return f"Its columns are: {shown}." if shown else "It has no other columns."


def _cell(cells: Mapping[str, Any], name: str) -> Any:
    """Return a cell by its name, or by a dotted path into nested ones. NaN is an empty cell."""
    value: Any = cells
    if name in cells:
        value = cells[name]
    else:
        for part in name.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and math.isnan(value):
        return None
    return value
