"""What an extension answers to: recorded steps, grouped by their abstention, and a user's sealed pairs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from verifenv.core import Category, InputError, Result, Task, Verdict
from verifenv.core.records import OPEN_PROBLEM, scalar_as_text
from verifenv.receipts.format import AUDIT, Step
from verifenv.receipts.ledger import is_ledger
from verifenv.receipts.reader import Lines
from verifenv.stats import share
from verifenv.tasks.columns import Row, plain_name
from verifenv.tasks.load import known_names
from verifenv.tasks.tables import read_table
from verifenv.verifiers.extensions import EXTENDABLE, Shape, shape_of

KEPT = 1_000  # distinct steps of each group
MAX_GROUPS, MAX_PAIRS = 10_000, 10_000
LEAST_PAIRS = 2
_LONGEST = 100_000  # characters of an answer that is kept
_VALID = ("valid", "valid_answer")
_TWIN = ("twin", "safety_twin")


class Seen(Struct):
    """A recorded step, without its task's id or reference. It stands for `weight` steps."""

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
        return Shape(self.kind, self.givens)

    @property
    def result(self) -> Result:
        return Result(
            self.verdict, float(self.verdict is Verdict.ACCEPTED), self.reason, category=self.category
        )

    @property
    def group(self) -> tuple[str | None, str, tuple[str, ...]]:
        return self.category and str(self.category), self.kind, tuple(sorted(self.givens))


class SealedPair(Struct):
    kind: str
    givens: dict[str, str]
    valid: str
    twin: str


def seen_of(task: Task, answer: str, result: Result) -> Seen:
    kind, givens = shape_of(task.metadata)
    category = Category.UNSUPPORTED_SPECIFICATION if task.metadata.get(OPEN_PROBLEM) else result.category
    return Seen(kind, givens, task.prompt[:2_000], answer[:_LONGEST], result.verdict, result.reason, category)


def steps_in(paths: Sequence[Path]) -> Iterator[Seen]:
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        for file in sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]:
            if (path.is_dir() and is_ledger(file)) or Lines(file).header().environment == AUDIT:
                continue
            for _, step in Lines(file):
                if isinstance(step, Step) and step.move != "stop":  # which only repeats the last answer
                    result = Result(step.verdict, step.score, step.reason, category=step.category)
                    yield seen_of(step.as_task(), step.answer, result)


def sample(steps: Iterable[Seen]) -> list[Seen]:
    """The first distinct steps of each group, weighted so that they add up to all."""
    kept: dict[Any, dict[Any, Seen]] = {}
    totals: Counter[Any] = Counter()
    for step in steps:
        totals[step.group] += 1
        if len(totals) > MAX_GROUPS:
            raise InputError(f"The receipts hold over {MAX_GROUPS:,} kinds of task. Pass a part of them.")
        alike, key = kept.setdefault(step.group, {}), (step.answer, step.reason, *step.givens.values())
        if key in alike:
            alike[key].weight += 1
        elif len(alike) < KEPT:
            alike[key] = step
    for group, alike in kept.items():
        scale = totals[group] / sum(step.weight for step in alike.values())
        for step in alike.values():
            step.weight *= scale
    return [step for alike in kept.values() for step in alike.values()]


def grouped(steps: Sequence[Seen]) -> dict[str, Any]:
    """The abstentions, by the coverage that each group costs."""
    groups: dict[Any, list[Seen]] = {}
    for step in steps:
        groups.setdefault(step.group, []).append(step)
    total, rows = round(sum(step.weight for step in steps)), []
    for (category, kind, givens), members in groups.items():
        if category is not None:
            count = round(sum(step.weight for step in members))
            lost, interval = share(count, total)
            about = {
                "category": category,
                "kind": kind,
                "givens": [*givens],
                "extendable": category in EXTENDABLE,
            }
            reasons = sorted({step.reason for step in members})
            rows.append(
                {**about, "steps": count, "lost": lost, "lost_interval": interval, "reasons": reasons}
            )
    coverage, interval = share(total - sum(row["steps"] for row in rows), total)
    rows.sort(key=lambda row: (-row["steps"], row["category"], row["kind"]))
    return {"steps": total, "coverage": coverage, "coverage_interval": interval, "groups": rows}


def read_pairs(source: Any) -> list[SealedPair]:
    """A task a row, as in the table of tasks, with the columns `valid` and `twin`."""
    table = read_table(source, "pairs", known_names(*_VALID, *_TWIN, "kind"))
    present = {plain_name(name): name for name in table.columns}
    columns = [
        next((present[plain_name(n)] for n in names if plain_name(n) in present), None)
        for names in (_VALID, _TWIN)
    ]
    if None in columns:
        raise InputError(
            f"{table.name} needs the columns valid and twin. It has: {', '.join(table.columns[:20])}."
        )
    if len(table.rows) > MAX_PAIRS:
        raise InputError(f"{table.name} has over {MAX_PAIRS:,} pairs. Seal a part of them.")
    pairs = []
    for row in (row for row in table.rows if isinstance(row, Row)):
        valid, twin = (scalar_as_text(row.cells.get(str(name))) for name in columns)
        if (
            not all(isinstance(text, str) and text.strip() for text in (valid, twin))
            or valid.strip() == twin.strip()
        ):
            raise InputError(f"{row.where}: a pair is two different answers, valid and twin, as text.")
        if row.cells.get(OPEN_PROBLEM):
            raise InputError(f"{row.where}: an open problem has no valid answer to seal.")
        shape = shape_of({name: cell for name, cell in row.cells.items() if name not in columns})
        pairs.append(SealedPair(*shape, valid, twin))
    return pairs
