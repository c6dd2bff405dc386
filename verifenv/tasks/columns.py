"""Recognise a table's columns by their usual names."""

import logging
import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.core.references import as_saved
from verifenv.tasks import rivals
from verifenv.tasks.rivals import Cell

log = logging.getLogger(__name__)
"""Says which columns were used. Every command shows it."""

# For each role, tiers of names. The first tier that occurs is taken, and the later ones are its rivals.
_NAMES = {
    "prompt": (
        ("question", "prompt", "problem"),
        ("messages", "query", "instruction", "input"),
        ("text", "formal_statement", "question_content"),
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
# The roles that only a trainer's log has. A later tier is something else, and so no rival.
_LOG_NAMES = {
    "reward": (
        ("reward", "total_reward", "final_reward", "episode_reward"),
        ("rewards", "score", "final_score", "total_score", "reward_score"),
        ("scores", "return", "returns"),
    ),
    "step": (
        ("global_step", "global_steps", "train_step", "training_step", "trainer_step"),
        ("step",),
        ("iteration", "iter"),
        ("checkpoint", "ckpt"),
        ("epoch",),
    ),
}
# The names that logs and data sets make up for a role. They rank below the tiers.
_PREDICTION = r"pred|predict|prediction|(?:model|llm|generated|predicted|pred|extracted)answer"
_OTHER_NAMES = {
    "reference": re.compile(
        r"(?:gt|gold|golden|groundtruth|truth)s?|answerkey"
        r"|(?:gt|gold|golden|groundtruth|true|ref|reference|target|correct|expected)(?:answer|label)s?"
    ),
    "response": re.compile(
        rf"(?:{_PREDICTION}|(?:model|llm|generated|assistant)(?:response|output|completion|text))s?"
    ),
}
# Beside another column of their role, these usually hold its working, its template or an extract of it.
_FALLBACKS = {
    "prompt": re.compile("|".join(_NAMES["prompt"][1])),
    "reference": re.compile("solution"),
    "response": re.compile(rf"(?:{_PREDICTION})s?"),
}
_SETTLE: dict[str, rivals.Settle] = {
    "prompt": rivals.settle_prompts,
    "reference": rivals.settle_references,
    "id": rivals.settle_ids,
    "response": rivals.settle_responses,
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


def known_names(*named: str | None) -> set[str]:
    """Return the plain names that mark a header: the usual ones, and those that the user chose."""
    return usual_names() | {plain_name(name) for name in named if name}


def none_if_blank(cell: Any) -> Any:
    """Return None for a cell that holds only white space, and any other cell as it is."""
    if isinstance(cell, str) and not cell.strip():
        return None
    return cell


def kept_reference(cell: Any, delimiter: str) -> Any:
    """Return a reference as a task's row keeps it. A CSV does not say which of its cells were numbers."""
    cell = none_if_blank(cell)
    return as_saved(cell, has_decimal_commas=delimiter == ";") if delimiter else cell


@lru_cache(maxsize=4096)
def role_of_column(name: str) -> str | None:
    """Return "prompt", "reference", "id" or "response" if a column of this name may play that role."""
    for role, tiers in _NAMES.items():
        is_usual = any(plain_name(name) == plain_name(usual) for tier in tiers for usual in tier)
        if is_usual or _matches(_OTHER_NAMES, role, name):
            return role
    return None


def names_several_responses(name: str) -> bool:
    """Return whether a column is named like one whose cells are lists of responses."""
    return plain_name(name).endswith("s") and role_of_column(name) == "response"


def column_names(rows: Iterable[Iterable[str]]) -> list[str]:
    """Return the keys of all rows, in the order in which they first occur."""
    return list(dict.fromkeys(name for row in rows for name in row))


def option(role: str) -> str:
    """Return, for a message, the argument and the flag that name a role's column."""
    return f"{role}_column= (--{role}-column)"


def tell_columns(table: str, *columns: "Column") -> None:
    """Log the columns of a table from which values have been taken."""
    used = [
        f"{column.role} from {' or '.join(map(_quoted, column.used))}" for column in columns if column.used
    ]
    if used:
        log.debug("Columns of %s: %s.", table, ", ".join(used))


class Column:
    """The column that plays a role in a table, with any others that could.

    Args:
        role: "prompt", "reference", "id" or "response" or, in a log, "reward" or "step".
        present: The table's columns.
        named: The column that the user chose, if any. It may be a dotted path into nested cells.
        table: What messages call the table.
        flag: The option that gave `named`, if it is not the role's own.
        settle: Chooses between two cells that differ, in place of the role's own rule.

    Attributes:
        names: The columns with the most usual names. They are no metadata.
        candidates: Those, and then their rivals.
        used: The columns from which a value has been taken so far.
    """

    def __init__(
        self,
        role: str,
        present: Iterable[str],
        named: str | None,
        table: str,
        flag: str = "",
        settle: rivals.Settle | None = None,
    ) -> None:
        self.role = role
        self.used: dict[str, None] = {}
        self._present = list(present)
        self._table = table
        self._settle = settle or _SETTLE.get(role, rivals.settle_ids)
        if named is None:
            self.names, self.candidates = self._recognised()
        else:
            self.names = self.candidates = [named] if named in self._present else self._matching(named)
        if named is not None and not self.names:
            given = f"{flag}= (--{flag})" if flag else option(role)
            raise InputError(f"{table} has no column {named!r}, given as {given}. {self._listing()}")
        self._fallbacks = {name for name in self.candidates if _matches(_FALLBACKS, role, name)}

    def require(self) -> None:
        """Raise an `InputError` if the table has no such column."""
        if not self.candidates:
            raise InputError(
                f"{self._table} has no {self.role} column ({', '.join(_NAMES[self.role][0])}). "
                f"{self._listing()} Name the right one with {option(self.role)}."
            )

    def value(self, row: Row) -> Any:
        """Return the row's cell, or None if it has none. Two that differ must settle which it is."""
        only = row.cells.get(self.names[0]) if len(self.candidates) == len(self.names) == 1 else None
        if type(only) is str and only.strip():  # as in most tables
            self.used[self.names[0]] = None
            return only
        found = None
        blank = None
        for name in self.candidates:
            value = cell_at(row.cells, name)
            if value is None:
                continue
            if isinstance(value, str) and not value.strip():
                blank = value if name in self.names else blank
                continue
            cell = Cell(name, value, name in self._fallbacks)
            if found is not None:
                found = self._settled(found, cell, row.where)
            elif not (cell.is_fallback and self.names and name not in self.names):  # it stands in for nothing
                found = cell
        if found is None:
            return blank
        self.used[found.name] = None
        return found.value

    def _settled(self, first: Cell, second: Cell, where: str) -> Cell:
        chosen = self._settle(first, second)
        if chosen is None:
            raise InputError(
                f"{where}: both {first.name!r} and {second.name!r} could be the {self.role}, "
                f"and they differ. Choose one with {option(self.role)}."
            )
        return chosen

    def _recognised(self) -> tuple[list[str], list[str]]:
        """Return `names` and `candidates`."""
        usual = _NAMES.get(self.role) or _LOG_NAMES[self.role]
        tiers = [[column for name in tier for column in self._matching(name)] for tier in usual]
        names = next(filter(None, tiers), [])
        if self.role in _LOG_NAMES:
            return names, names
        # A table has many kinds of id, and "text" or a formal statement beside a question is something else.
        rival_tiers = tiers[:-1] if self.role in ("id", "prompt") else tiers
        others = [name for name in self._present if _matches(_OTHER_NAMES, self.role, name)]
        return names, column_names([names, *rival_tiers, others])

    def _matching(self, name: str) -> list[str]:
        found = [column for column in self._present if plain_name(column) == plain_name(name)]
        if found or "." not in name:
            return found
        outer, inner = name.split(".", 1)
        return [f"{column}.{inner}" for column in self._present if plain_name(column) == plain_name(outer)]

    def _listing(self) -> str:
        shown = ", ".join(map(_quoted, self._present[:20]))
        return f"Its columns are: {shown}." if shown else "It has no other columns."


def _matches(patterns: Mapping[str, re.Pattern[str]], role: str, name: str) -> bool:
    return role in patterns and patterns[role].fullmatch(plain_name(name)) is not None


def _quoted(name: str) -> str:
    return repr(name[:40])


def cell_at(cells: Mapping[str, Any], name: str) -> Any:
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
