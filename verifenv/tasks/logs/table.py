"""Any table with a response, and perhaps a reward, a step and a reference."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple

from verifenv.core.records import scalar_as_text
from verifenv.tasks.chat import Messages, parsed_cell, words_of
from verifenv.tasks.columns import (
    Row,
    cell_at,
    column_names,
    known_names,
    names_several_responses,
    none_if_blank,
)
from verifenv.tasks.files import Source
from verifenv.tasks.logs.cells import (
    NO_NUMBER,
    as_failure,
    as_reward,
    as_step,
    failed_check,
    is_cut_off,
    step_in_name,
)
from verifenv.tasks.logs.layout import Layout
from verifenv.tasks.logs.messages import as_chat, first_reply, has_given_turns, last_question, transcript
from verifenv.tasks.logs.records import Record, Records
from verifenv.tasks.logs.rollout import Damage, Notes, Origin, Rollout

CHAT_FORMAT = "OpenAI messages"
SAMPLE = 256  # rows of each file, from which its columns are told

_MOST_WIDENINGS = 32
_SHARD_WORD = re.compile(r"part|shard|chunk|split|rank|worker|node|gpu|seed|run|-of-|data|train|test", re.I)


def header_names(named: Mapping[str, str]) -> set[str]:
    """Return the plain names that mark a log's header, or one of its rows."""
    return known_names(*named.values()) | {"reward", "rewards", "score"}


class _Response(NamedTuple):
    text: str
    turns: Messages | None = None
    is_cut_off: bool | None = None


class TableReader:
    """Reads the rollouts in the files of one table.

    Args:
        sources: The files, in order.
        named: The columns that the user chose, by role.
        notes: Where choices are noted.
    """

    format = "table"
    _no_roles: frozenset[str] = frozenset()

    def __init__(self, sources: Sequence[Source], named: Mapping[str, str], notes: Notes) -> None:
        self._named = named
        self._notes = notes
        known = header_names(named)
        self._files = [Records(source, known) for source in sources]
        self._steps = _steps_in_names(sources)
        self._layouts: dict[frozenset[str], Layout] = {}
        self._given_turns = False
        self.layout = self._first_layout()
        self.has_rewards = self.layout is not None and self.layout.reward is not None
        if self.layout is not None and (self.layout.chat or self.layout.response == "choices"):
            self.format = CHAT_FORMAT

    def _first_layout(self) -> Layout | None:
        for file in self._files:
            sample = self._sample(file)
            if not sample:
                continue
            layout = self._layout(sample, file)
            if layout.step is None and any(step is not None for step in self._steps):
                self._notes.add("Each file's step is the number in its name.")
            if layout.chat:
                chats = filter(None, (as_chat(cell_at(cells, layout.chat)) for _, cells in sample))
                self._given_turns = has_given_turns(chats)
            if self._given_turns:
                self._notes.add("Each chat's turns up to the user's last were taken as its prompt.")
            return layout
        return None

    def _sample(self, file: Records) -> list[Row]:
        return [_as_row(record, file) for record in islice(self._records(file, Damage()), SAMPLE)]

    def _layout(self, sample: Sequence[Row], file: Records) -> Layout:
        present = frozenset(column_names(row.cells for row in sample))
        if present not in self._layouts:
            self._layouts[present] = Layout(sample, self._columns(present), file.source.name, self._no_roles)
        return self._layouts[present]

    def _columns(self, present: frozenset[str]) -> Mapping[str, str]:
        """Return the columns whose roles are known beforehand."""
        return self._named

    def _records(self, file: Records, damage: Damage) -> Iterator[Record]:
        return file.read(damage)

    def rollouts(self, damage: Damage) -> Iterator[Rollout]:
        """Read the log from its start."""
        files = zip(self._files, self._steps, strict=True)
        return chain.from_iterable(self._rollouts_in(file, step, damage) for file, step in files)

    def _rollouts_in(self, file: Records, step: int | None, damage: Damage) -> Iterator[Rollout]:
        records = self._records(file, damage)
        first = next(records, None)
        if first is None:
            return
        layout = self.layout
        if layout is None or first[1].keys() != set(layout.present):
            layout = self._layout(self._sample(file), file)
        for widenings in count():
            rows = _Rows(file, layout, step, self.has_rewards, self._given_turns)
            first = yield from rows.read(
                chain([first], records), damage, may_widen=widenings < _MOST_WIDENINGS
            )
            if first is None:
                return
            layout = self._layout([*layout.sample, _as_row(first, file)], file)


def _as_row(record: Record, file: Records) -> Row:
    return Row(f"{file.source.name}, {file.unit} {record[0]}", record[1])


class _Rows:
    """Makes rollouts of the rows of one file."""

    def __init__(
        self, file: Records, layout: Layout, step: int | None, has_rewards: bool, given_turns: bool
    ) -> None:
        self._layout = layout
        self._step = step
        self._has_rewards = has_rewards
        self._given_turns = given_turns
        taken = frozenset(filter(None, (layout.prompt, layout.reference)))
        withheld = frozenset([layout.response])
        self._origin = Origin(file.source.name, file.unit, taken, withheld, file.delimiter)

    def read(
        self, records: Iterator[Record], damage: Damage, *, may_widen: bool
    ) -> Generator[Rollout, None, Record | None]:
        """Yield rollouts up to a row that has further columns, and return that row."""
        layout, origin, file_step = self._layout, self._origin, self._step
        present = frozenset(layout.present)
        names = (layout.prompt, layout.response, layout.reward, layout.reference, layout.step)
        is_flat = present.issuperset(filter(None, names)) and not layout.chat and not origin.delimiter
        prompt_at, response_at, reward_at, reference_at, step_at = (name or "\0" for name in names)
        has_more = bool(layout.ends or layout.failures or layout.reasons or layout.group or layout.task_id)
        is_unpaid = not self._has_rewards and layout.reward is None
        for number, cells in records:
            # Most rows hold plain text and numbers, and this is the time that a scan spends on each.
            get = cells.get
            prompt, response, reward, step = (
                get(prompt_at, ""),
                get(response_at),
                get(reward_at),
                get(step_at, file_step),
            )
            if type(reward) is int:
                reward = float(reward)
            if (
                is_flat
                and present.issuperset(cells)
                and type(prompt) is type(response) is str
                and ((type(reward) is float and reward - reward == 0) or is_unpaid)
                and (type(step) is int or step is None)
            ):
                reference = get(reference_at)
                if reference == "":
                    reference = None
                rollout = Rollout(step, prompt, prompt, response, reward, reference, cells, origin, number)
                yield self._complete(rollout) if has_more else rollout
            elif may_widen and not present.issuperset(cells):
                return number, cells
            else:
                try:
                    yield from self._of_any_row(number, cells)
                except (ValueError, TypeError, RecursionError) as error:
                    damage.add(f"{origin.place(number)}: {error}")
        return None

    def _complete(self, rollout: Rollout) -> Rollout:
        """Add what few logs have."""
        layout, cells = self._layout, rollout.cells
        if layout.group:
            rollout.group = _text(cell_at(cells, layout.group)) or rollout.group
        if layout.task_id:
            rollout.task_id = _text(cells.get(layout.task_id))
        for name in layout.ends:
            is_cut = is_cut_off(cells.get(name))
            if is_cut is not None:
                rollout.cut_off = is_cut or bool(rollout.cut_off)
        for name in layout.failures if rollout.reward is not None else layout.failures + layout.errors:
            rollout.failure = as_failure(name, cells.get(name)) or rollout.failure
        for name in layout.reasons:
            rollout.failure = failed_check(cells.get(name)) or rollout.failure
        return rollout

    def _of_any_row(self, number: int, cells: Mapping[str, Any]) -> list[Rollout]:
        layout = self._layout

        def cell(name: str | None) -> Any:
            return None if name is None else cell_at(cells, name)

        if all(none_if_blank(value) is None for value in cells.values()):
            return []
        if layout.response not in cells and layout.response.partition(".")[0] not in cells:
            raise ValueError(f"the row has no {layout.response!r}.")
        prompt, messages = _prompt(cell(layout.prompt))
        if layout.chat:
            messages, rest = self._split(cell(layout.chat))
            prompt = words_of(messages) or prompt
            responses = [_Response(transcript(rest), rest)]
        else:
            responses = _responses(cell(layout.response), layout.response)
        step = as_step(cell(layout.step))
        reference = none_if_blank(cell(layout.reference))
        rollouts = []
        for (text, turns, is_cut), paid in zip(
            responses, _rewards(cell(layout.reward), len(responses)), strict=True
        ):
            reward = as_reward(paid, self._origin.delimiter)
            rollout = Rollout(
                self._step if step is None else step,
                prompt,
                prompt,
                text,
                reward,
                reference,
                cells,
                self._origin,
                number,
                cut_off=is_cut,
                turns=turns,
                messages=messages or None,
            )
            if len(responses) > 1 and not prompt:
                rollout.group = rollout.where
            if reward is None and self._has_rewards:
                rollout.failure = NO_NUMBER
            rollouts.append(self._complete(rollout))
        return rollouts

    def _split(self, cell: Any) -> tuple[Messages, Messages]:
        """Return a chat's prompt, and the turns that followed it."""
        chat = as_chat(cell)
        if chat is None:
            raise ValueError(f"expected a list of messages, got {cell!r:.40}.")
        start = first_reply(chat, last_question(chat) if self._given_turns else 0)
        return chat[:start], chat[start:]


def _text(cell: Any) -> str:
    return "" if cell is None else str(scalar_as_text(cell))


def _prompt(cell: Any) -> tuple[str, Messages | None]:
    chat = as_chat(cell)
    if chat is not None:
        return words_of(chat), chat
    if isinstance(cell, Mapping | list):
        raise ValueError(f"the prompt is {cell!r:.40}, which is neither text nor a chat.")
    return _text(cell), None


def _responses(cell: Any, column: str) -> list[_Response]:
    """Return the one or more responses in a cell."""
    if isinstance(cell, str) and cell.startswith("[") and names_several_responses(column):
        cell = parsed_cell(cell)  # CSV and spreadsheets hold a list as text
    if isinstance(cell, Mapping) and isinstance(cell.get("choices"), list):
        cell = cell["choices"]
    is_chat = isinstance(cell, list) and any(isinstance(item, dict) and "role" in item for item in cell)
    if isinstance(cell, list) and cell and not is_chat:
        return [_response(item) for item in cell]
    return [_response(cell)]


def _response(cell: Any) -> _Response:
    is_cut = None
    if isinstance(cell, Mapping):
        is_cut = is_cut_off(cell.get("finish_reason") or cell.get("stop_reason"))
        cell = cell if "role" in cell else cell.get("message", cell.get("text", cell))
    chat = as_chat(cell)
    if chat is not None:
        turns = chat[first_reply(chat) :]
        return _Response(transcript(turns), turns, is_cut)
    if cell and isinstance(cell, Mapping | list | bytes):
        raise ValueError(f"the response is {cell!r:.40}, which is neither text nor a chat.")
    return _Response("" if cell in ([], {}) else _text(cell), None, is_cut)


def _rewards(cell: Any, responses: int) -> list[Any]:
    """Return a cell for each of a row's responses."""
    if responses == 1 or cell is None:
        return [cell] * responses
    rewards = parsed_cell(cell) if isinstance(cell, str) else cell
    if not isinstance(rewards, list) or len(rewards) != responses:
        raise ValueError(f"the row has {responses} responses, but its rewards are {cell!r:.40}.")
    return rewards


def _steps_in_names(sources: Sequence[Source]) -> list[int | None]:
    """Return the step in each file's name. The number of a shard is none."""
    stems = [source.stem for source in sources]
    named = [int(stem) if re.fullmatch(r"\d{1,18}", stem) else step_in_name(stem) for stem in stems]
    if None not in named:
        return named
    numbers = [re.findall(r"\d+", stem) for stem in stems]
    is_series = len(stems) > 1 and len({re.sub(r"\d+", "0", stem) for stem in stems}) == 1
    if is_series and len(numbers[0]) == 1 and not _SHARD_WORD.search(stems[0]):
        return [int(found[0]) for found in numbers]
    return [None] * len(stems)
