"""Find the columns of a table of rollouts, once for all its rows."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

from verifenv.core import InputError
from verifenv.tasks.columns import Column, Row, cell_at, column_names, option, plain_name
from verifenv.tasks.logs.cells import STEP_COLUMN, as_reward, as_step
from verifenv.tasks.logs.messages import CHAT_COLUMNS, as_chat, has_reply

ROLES = ("step", "prompt", "response", "reward", "reference", "group", "id")

_FEW = 8  # rows
_TRAINERS_GROUPS = ("groupid", "uid")
_TASK_IDS = ("taskid", "problemid", "questionid", "exampleid", "instanceid", "promptid")
_GROUPS = (*_TRAINERS_GROUPS, *_TASK_IDS, "group")
_HOLDERS = ("metadata", "meta", "extra", "extrainfo", "info")
_ROW_IDS = ("id", "index", "idx")
_ENDS = ("finishreason", "stopreason", "truncated", "istruncated", "cutoff", "finishreasons")
_FAILURE = re.compile(
    r"(?:reward|grader|verifier|judge|scorer|score|grading)(?:error|exception|timeout|timedout|failed|failure)"
)
_OTHER_REWARD = re.compile(".+(?:reward|score)")
_REASON = re.compile("(?!finish|stop).*reason")
_ERROR = re.compile("error|errormessage|exception|timeout|timedout")


class Layout:
    """The column of each role, or None. A name may be a dotted path into nested cells.

    Args:
        sample: A file's first rows.
        named: The columns that the user, or the format, chose.
        table: What messages call the file.
        no_roles: Columns whose names mislead, as those of reward functions may.

    Attributes:
        chat: The column that holds both the prompt and the response, as messages.
        ends: The columns that say whether a response was cut off.
        failures: Those that say that the grader failed.
        errors: Those that say that something failed. Without a reward, that counts as the grader's failure.
        reasons: Those in which our own verifiers may have logged why they gave what they did.
    """

    def __init__(
        self, sample: Sequence[Row], named: Mapping[str, str], table: str, no_roles: Set[str]
    ) -> None:
        self.sample = sample
        self._named = named
        self._table = table
        self.present = column_names(row.cells for row in sample)
        self._free = [name for name in self.present if name not in {*named.values(), *no_roles}]
        self.chat: str | None = None
        self.reward = self._find("reward") or self._find_other_reward() or self._find_within("reward")
        self.response = self._find_response()
        self.prompt = self._find("prompt")
        self.reference = self._find("reference") or self._find_within("reference")
        self.step = self._find_step()
        self.group = self._find("group") if "group" in named else self._find_group()
        ids = Column("id", self.present, named.get("id"), table).names or self._called(_TASK_IDS)
        self.task_id = ids[0] if ids else None
        self.ends = self._called(_ENDS)
        self.failures = self._like(_FAILURE)
        self.errors = self._like(_ERROR)
        self.reasons = self._like(_REASON)

    def describe(self) -> str:
        """Return which column plays which role, for a message."""
        names = (self.step, self.prompt, self.response, self.reward, self.reference, self.group)
        return ", ".join(
            f"{role} from {name!r:.42}" for role, name in zip(ROLES, names, strict=False) if name
        )

    def holds_chats_as_text(self, name: str | None) -> bool:
        """Return whether most of a column's cells are chats that were written as JSON or by pandas."""
        cells = [cell_at(row.cells, name) for row in self.sample[:_FEW]] if name else []
        return 2 * sum(isinstance(cell, str) and as_chat(cell) is not None for cell in cells) > len(cells)

    def _find(self, role: str) -> str | None:
        """Return a role's column. Of two that could be it, the sample's cells must settle which."""
        named = self._named.get(role)
        column = Column(role, self.present if named else self._free, named, self._table)
        if len(column.candidates) > 1 or "." in "".join(column.candidates):
            for row in self.sample:
                column.value(row)
        flat = [name for name in column.names or column.candidates if named or name in self.present]
        used = [name for name in column.candidates if name in column.used]
        found = next(iter(used or flat), None)
        self._free = [name for name in self._free if name != found]
        return found

    def _find_within(self, role: str) -> str | None:
        """Return the path to a role's value in a column such as `metadata`, where chat logs keep it."""
        for holder in self._called(_HOLDERS):
            cells = [row.cells.get(holder) for row in self.sample]
            inner = column_names(cell for cell in cells if isinstance(cell, Mapping))
            names = Column(role, inner, None, self._table).names
            if len(names) == 1:
                return f"{holder}.{names[0]}"
        return None

    def _find_other_reward(self) -> str | None:
        """Return the one column of numbers with a name such as `accuracy_reward`."""
        found = [name for name in self._like(_OTHER_REWARD) if self._count(name, _is_number)]
        if len(found) > 1:
            raise InputError(
                f"{self._table}: both {found[0]!r} and {found[1]!r} could be the reward. "
                f"Choose one with {option('reward')}."
            )
        return found[0] if found else None

    def _find_response(self) -> str:
        chats = [name for name in self._called(CHAT_COLUMNS) if self._count(name, has_reply)]
        completions = [name for name in self._called(["choices"]) if self._count(name, _are_choices)]
        found = self._find("response") or next(iter(completions + chats), None)
        if found is None and self._called(["answer"]) and self._has_other_reference():
            found = self._called(["answer"])[0]
        if found is None:
            Column("response", self.present, None, self._table).require()
        assert found is not None
        self.chat = found if plain_name(found) in CHAT_COLUMNS else None
        self._free = [name for name in self._free if name != found]
        return found

    def _has_other_reference(self) -> bool:
        others = [name for name in self._free if plain_name(name) not in ("answer", "solution")]
        return "reference" in self._named or bool(Column("reference", others, None, "").names)

    def _find_step(self) -> str | None:
        found = self._find("step") or next(iter(self._like(STEP_COLUMN)), None) or self._find_within("step")
        if found is None or "step" in self._named:
            return found
        # An epoch may be a fraction, and a step may be a line of reasoning.
        return found if 2 * self._count(found, _is_step) >= len(self.sample) else None

    def _find_group(self) -> str | None:
        """Return a column of ids that a prompt's rollouts share. Others count rows, or name a subject."""
        has_prompts = bool(self.prompt or self.chat)
        for name in self._called(_GROUPS if has_prompts else _GROUPS + _ROW_IDS):
            groups = self._distinct(self.step, name)
            if groups == len(self.sample) and (has_prompts or plain_name(name) in (*_ROW_IDS, "uid")):
                continue
            if not has_prompts or plain_name(name) in _TRAINERS_GROUPS:
                return name
            if self.prompt and groups == self._distinct(self.step, name, self.prompt):
                return name
        return None

    def _distinct(self, *names: str | None) -> int:
        return len({repr([cell_at(row.cells, name) for name in names if name]) for row in self.sample})

    def _count(self, name: str, fits: Callable[[Any], bool]) -> int:
        return sum(fits(cell_at(row.cells, name)) for row in self.sample)

    def _called(self, plain_names: Sequence[str]) -> list[str]:
        return [name for plain in plain_names for name in self._free if plain_name(name) == plain]

    def _like(self, pattern: re.Pattern[str]) -> list[str]:
        return [name for name in self._free if pattern.fullmatch(plain_name(name))]


def may_hold_responses(present: Sequence[str], named: Mapping[str, str]) -> bool:
    """Return whether a table has a column in which `Layout` looks for responses."""
    wanted = [*CHAT_COLUMNS, "choices", "answer"]
    if "response" in named:
        wanted = [plain_name(named["response"]), plain_name(named["response"].partition(".")[0])]
    elif Column("response", present, None, "").candidates:
        return True
    return any(plain_name(name) in wanted for name in present)


def _are_choices(cell: Any) -> bool:
    """Return whether a cell holds a chat completion's choices, and not a question's."""
    return isinstance(cell, list) and any(isinstance(item, dict) and "message" in item for item in cell)


def _is_number(cell: Any) -> bool:
    try:
        return as_reward(cell) is not None
    except ValueError:
        return False


def _is_step(cell: Any) -> bool:
    try:
        as_step(cell)
    except ValueError:
        return False
    return True


def chosen_columns(columns: Mapping[str, str | None] | None) -> dict[str, str]:
    """Return the columns that a user named, by role."""
    named = {role: name for role, name in (columns or {}).items() if name is not None}
    for role in named:
        if role not in ROLES:
            raise InputError(f"A log has no column of the role {role!r}. The roles are {', '.join(ROLES)}.")
    return named
