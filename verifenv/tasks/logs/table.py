"""Any table with a response, and perhaps a reward, a step and a reference."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, islice

from verifenv.tasks.columns import Row, cell_at, column_names, known_names
from verifenv.tasks.files import Source
from verifenv.tasks.logs.cells import step_in_name
from verifenv.tasks.logs.layout import Layout
from verifenv.tasks.logs.messages import as_chat, has_given_turns
from verifenv.tasks.logs.records import Record, Records
from verifenv.tasks.logs.rollout import Damage, Notes, Rollout
from verifenv.tasks.logs.rows import Rows

CHAT_FORMAT = "OpenAI messages"
SAMPLE = 256  # rows of each file, from which its columns are told

_MOST_WIDENINGS = 32
_SHARD_WORD = re.compile(r"part|shard|chunk|split|rank|worker|node|gpu|seed|run|-of-|data|train|test", re.I)


def header_names(named: Mapping[str, str]) -> set[str]:
    """Return the plain names that mark a log's header, or one of its rows."""
    return known_names(*named.values()) | {"reward", "rewards", "score"}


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
                self._notes.add("Each file's step is the number in its path.")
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
            rows = Rows(file, layout, step, self.has_rewards, self._given_turns)
            first = yield from rows.read(
                chain([first], records), damage, may_widen=widenings < _MOST_WIDENINGS
            )
            if first is None:
                return
            layout = self._layout([*layout.sample, _as_row(first, file)], file)


def _as_row(record: Record, file: Records) -> Row:
    return Row(f"{file.source.name}, {file.unit} {record[0]}", record[1])


def _steps_in_names(sources: Sequence[Source]) -> list[int | None]:
    """Return the step in each file's name, or its folder's if those differ. A shard's number is none."""
    folders = [source.path.parent.name for source in sources]
    stems = folders if len(set(folders)) > 1 else [source.stem for source in sources]
    named = [int(stem) if re.fullmatch(r"\d{1,18}", stem) else step_in_name(stem) for stem in stems]
    if None not in named:
        return named
    numbers = [re.findall(r"\d+", stem) for stem in stems]
    is_series = len(stems) > 1 and len({re.sub(r"\d+", "0", stem) for stem in stems}) == 1
    if is_series and len(numbers[0]) == 1 and not _SHARD_WORD.search(stems[0]):
        return [int(found[0]) for found in numbers]
    return [None] * len(stems)
