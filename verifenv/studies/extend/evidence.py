"""The evidence that an extension is judged on: steps recorded in receipts, and a user's sealed pairs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from verifenv.core import Category, InputError, Result, Task, Verdict
from verifenv.core.records import OPEN_PROBLEM, scalar_as_text
from verifenv.receipts.format import AUDIT, Step
from verifenv.receipts.ledger import is_ledger
from verifenv.receipts.reader import Lines
from verifenv.stats import share
from verifenv.tasks.columns import Row, known_names, plain_name
from verifenv.tasks.tables import read_table
from verifenv.verifiers.extensions import EXTENDABLE, Shape, shape_of

MAX_STEPS_PER_GROUP = 1_000
MAX_GROUPS = 10_000
MIN_PAIRS = 2
MAX_PAIRS = 10_000
_MAX_QUESTION_LENGTH = 2_000
_MAX_ANSWER_LENGTH = 100_000
_VALID_COLUMNS = ("valid", "valid_answer")
_TWIN_COLUMNS = ("twin", "safety_twin")


class Group(NamedTuple):
    """What steps share that one extension could decide together. Decided steps have no category."""

    category: str | None
    kind: str
    given_names: tuple[str, ...]


class RecordedStep(Struct):
    """A step from receipts, without its task's id or reference. It stands for `weight` steps."""

    kind: str
    givens: dict[str, str]
    question: str
    answer: str
    verdict: Verdict
    reason: str
    category: Category | None
    weight: float = 1.0

    @property
    def shape(self) -> Shape:
        """All that an extension may know of the task."""
        return Shape(self.kind, self.givens)

    @property
    def result(self) -> Result:
        """What the visible verifier said."""
        score = 1.0 if self.verdict is Verdict.ACCEPTED else 0.0
        return Result(self.verdict, score, self.reason, category=self.category)

    @property
    def group(self) -> Group:
        """The group that it is counted and sampled in."""
        category = None if self.category is None else str(self.category)
        return Group(category, self.kind, tuple(sorted(self.givens)))


class SealedPair(Struct):
    """A task that proposers never see, with a valid answer and a near miss (its twin)."""

    kind: str
    givens: dict[str, str]
    valid: str
    twin: str


def recorded_step(task: Task, answer: str, result: Result) -> RecordedStep:
    """Return the record of one check. An open problem gets a category that no extension may decide."""
    kind, givens = shape_of(task.metadata)
    category = Category.UNSUPPORTED_SPECIFICATION if task.metadata.get(OPEN_PROBLEM) else result.category
    question = task.prompt[:_MAX_QUESTION_LENGTH]
    answer = answer[:_MAX_ANSWER_LENGTH]
    return RecordedStep(kind, givens, question, answer, result.verdict, result.reason, category)


def read_steps(paths: Sequence[Path]) -> Iterator[RecordedStep]:
    """Yield the steps in files of receipts, or in folders of them. An audit's receipts are passed over."""
    for file in _receipts_files(paths):
        if Lines(file).header().environment == AUDIT:
            continue
        for _, step in Lines(file):
            if isinstance(step, Step) and step.move != "stop":  # a stop only repeats the last answer
                result = Result(step.verdict, step.score, step.reason, category=step.category)
                yield recorded_step(step.as_task(), step.answer, result)


def _receipts_files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        if path.is_dir():
            yield from (file for file in sorted(path.rglob("*.jsonl")) if not is_ledger(file))
        else:
            yield path


def sample_steps(steps: Iterable[RecordedStep]) -> list[RecordedStep]:
    """Return the first distinct steps of each group, with weights that add up to the group's size."""
    kept: dict[Group, dict[tuple[str, ...], RecordedStep]] = {}
    sizes: Counter[Group] = Counter()
    for step in steps:
        group = step.group
        sizes[group] += 1
        if len(sizes) > MAX_GROUPS:
            raise InputError(f"The receipts hold over {MAX_GROUPS:,} kinds of task. Pass a part of them.")
        distinct = kept.setdefault(group, {})
        key = (step.answer, step.reason, *step.givens.values())
        if key in distinct:
            distinct[key].weight += 1
        elif len(distinct) < MAX_STEPS_PER_GROUP:
            distinct[key] = step

    for group, distinct in kept.items():
        scale = sizes[group] / sum(step.weight for step in distinct.values())
        for step in distinct.values():
            step.weight *= scale
    return [step for distinct in kept.values() for step in distinct.values()]


def count_steps(steps: Iterable[RecordedStep]) -> int:
    """Return how many steps these stand for."""
    return round(sum(step.weight for step in steps))


def summarise_abstentions(steps: Sequence[RecordedStep]) -> dict[str, Any]:
    """Return the coverage, and the groups of abstentions. The group that costs most coverage comes first."""
    groups: dict[Group, list[RecordedStep]] = {}
    for step in steps:
        groups.setdefault(step.group, []).append(step)
    total = count_steps(steps)
    rows = [
        _describe_group(group, members, total)
        for group, members in groups.items()
        if group.category is not None
    ]
    rows.sort(key=lambda row: (-row["steps"], row["category"], row["kind"]))
    abstained = sum(row["steps"] for row in rows)
    coverage, interval = share(total - abstained, total)
    return {"steps": total, "coverage": coverage, "coverage_interval": interval, "groups": rows}


def _describe_group(group: Group, steps: Sequence[RecordedStep], total: int) -> dict[str, Any]:
    count = count_steps(steps)
    lost, interval = share(count, total)
    return {
        "category": group.category,
        "kind": group.kind,
        "givens": list(group.given_names),
        "extendable": group.category in EXTENDABLE,
        "steps": count,
        "lost": lost,
        "lost_interval": interval,
        "reasons": sorted({step.reason for step in steps}),
    }


def read_pairs(source: Any) -> list[SealedPair]:
    """Read a table that has one task in each row, with the further columns `valid` and `twin`."""
    table = read_table(source, "pairs", known_names(*_VALID_COLUMNS, *_TWIN_COLUMNS, "kind"))
    valid_column = _find_column(table.columns, _VALID_COLUMNS)
    twin_column = _find_column(table.columns, _TWIN_COLUMNS)
    if valid_column is None or twin_column is None:
        raise InputError(
            f"{table.name} needs the columns valid and twin. It has: {', '.join(table.columns[:20])}."
        )
    if len(table.rows) > MAX_PAIRS:
        raise InputError(f"{table.name} has over {MAX_PAIRS:,} pairs. Seal a part of them.")
    return [_read_pair(row, valid_column, twin_column) for row in table.rows if isinstance(row, Row)]


def _find_column(columns: Iterable[str], wanted_names: Sequence[str]) -> str | None:
    by_plain_name = {plain_name(column): column for column in columns}
    for name in map(plain_name, wanted_names):
        if name in by_plain_name:
            return by_plain_name[name]
    return None


def _read_pair(row: Row, valid_column: str, twin_column: str) -> SealedPair:
    valid = scalar_as_text(row.cells.get(valid_column))
    twin = scalar_as_text(row.cells.get(twin_column))
    both_are_text = all(isinstance(answer, str) and answer.strip() for answer in (valid, twin))
    if not both_are_text or valid.strip() == twin.strip():
        raise InputError(f"{row.where}: a pair is two different answers, valid and twin, as text.")
    if row.cells.get(OPEN_PROBLEM):
        raise InputError(f"{row.where}: an open problem has no valid answer to seal.")
    others = {name: cell for name, cell in row.cells.items() if name not in (valid_column, twin_column)}
    kind, givens = shape_of(others)
    return SealedPair(kind, givens, valid, twin)
