"""Recognise a table's columns by their usual names."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from verifenv.core import InputError

# A later row of names is looked at only where none of the earlier ones occurs.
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
    "response": (("response", "completion", "output"), ("model_response", "model_output", "generation")),
}


class Row(NamedTuple):
    where: str  # for messages: "tasks.csv, line 3"
    cells: Mapping[str, Any]


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """ "Ground Truth", "ground-truth" and "groundTruth" are one name."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).casefold()


def usual_names() -> set[str]:
    return {plain_name(name) for tiers in _NAMES.values() for tier in tiers for name in tier}


def option(role: str) -> str:
    return f"{role}_column= (--{role}-column)"


class Column:
    """The column, or the several of one rank, that plays a role in a table."""

    def __init__(
        self, role: str, present: Iterable[str], named: str | None, table: str, flag: str = ""
    ) -> None:
        self.role, self._present, self._table = role, list(present), table
        self.names: list[str] = []
        for tier in _NAMES[role] if named is None else [(named,)]:
            self.names = self.names or [found for name in tier for found in self._matching(name, bool(named))]
        if named is not None and not self.names:
            given = f"{flag}= (--{flag})" if flag else option(role)
            raise InputError(f"{table} has no column {named!r}, given as {given}. {self._listing()}")

    def require(self) -> None:
        if not self.names:
            raise InputError(
                f"{self._table} has no {self.role} column ({', '.join(_NAMES[self.role][0])}). "
                f"{self._listing()} Name the right one with {option(self.role)}."
            )

    def value(self, row: Row) -> Any:
        values = [(name, value) for name in self.names if (value := _cell(row.cells, name)) is not None]
        if len(values) > 1:
            values = [(name, value) for name, value in values if value != ""] or values
            for name, value in values[1:]:
                if value != values[0][1]:
                    raise InputError(
                        f"{row.where}: both {values[0][0]!r} and {name!r} could be the {self.role}, "
                        f"and they differ. Choose one with {option(self.role)}."
                    )
        return values[0][1] if values else None

    def _matching(self, name: str, exact_first: bool) -> list[str]:
        if exact_first and name in self._present:
            return [name]
        head, dot, inner = name.partition(".")
        found = [column for column in self._present if plain_name(column) == plain_name(name)]
        return found or [f"{c}.{inner}" for c in self._present if dot and plain_name(c) == plain_name(head)]

    def _listing(self) -> str:
        shown = ", ".join(repr(name[:40]) for name in self._present[:20])
        return f"Its columns are: {shown}." if shown else "It has no other columns."


def _cell(cells: Any, name: str) -> Any:
    """A cell by its name, or by a dotted path into nested ones. NaN is an empty cell."""
    if name in cells:
        cells = cells[name]
    else:
        for part in name.split("."):
            cells = cells.get(part) if isinstance(cells, Mapping) else None
    if hasattr(cells, "tolist"):
        cells = cells.tolist()
    return None if isinstance(cells, float) and cells != cells else cells
