"""Generate a Lab task from its id: scenario, split and number."""

import hashlib
import struct
from collections.abc import Callable, Sequence
from typing import TypeVar

from verifenv.core import Task
from verifenv.envs.lab.tasks import wordings
from verifenv.envs.lab.tasks.sheet import MAX_SOURCES, Role, SourceFields, lab_task
from verifenv.envs.lab.tasks.topics import NAME_ENDS, NAME_STARTS, TOPICS, Measure

T = TypeVar("T")

_MONTHS = [f"{year}-{month:02}" for year in range(2017, 2027) for month in range(1, 13)]
_DAYS = [f"-{day:02}" for day in range(1, 29)]
_ROLLS = struct.Struct("<80H")


class _Draft:
    """A task being written.

    Its choices are read off a hash of the id. That is faster than seeding a generator, and an id names
    the same task under every version of Python and NumPy.
    """

    def __init__(self, seed: str, split: str) -> None:
        rolls = _ROLLS.unpack(hashlib.shake_128(seed.encode()).digest(_ROLLS.size))
        self.roll: Callable[[], int] = iter(rolls).__next__
        self.topic = self.pick(TOPICS[split])
        self.name, *self.others = [start + self.pick(NAME_ENDS) for start in self.sample(NAME_STARTS, 3)]
        self.measure, *self.other_measures = self.sample(self.topic.measures, 3)
        self.month = self.roll() % 48
        self.sources: list[SourceFields] = []
        self._figures: set[int] = set()

    def pick(self, options: Sequence[T]) -> T:
        return options[self.roll() % len(options)]

    def sample(self, options: Sequence[T], count: int) -> list[T]:
        pool, chosen, roll = list(options), [], self.roll
        for size in range(len(pool), len(pool) - count, -1):
            chosen.append(pool.pop(roll() % size))
        return chosen

    def figure(self, measure: Measure) -> str:
        """A quantity that differs from every other in the task."""
        value = measure.low + self.roll() % (measure.high - measure.low + 1)
        while value in self._figures:
            value += 1
        self._figures.add(value)
        return f"{value} {measure.unit}"

    def add(self, role: Role, forms: Sequence[str], what: str, value: str) -> None:
        """Add a source on the point, later than the last such."""
        roll = self.roll
        self.month += 4 + roll() % 14
        text = forms[roll() % len(forms)].format(name=self.name, what=what, value=value)
        self.sources.append((_MONTHS[self.month] + _DAYS[roll() % 28], text, role, value, ""))

    def aside(self, forms: Sequence[str], what: str, value: str, other: int | None = None) -> None:
        """Add a source of any date about another organisation, or about another matter at this one."""
        roll = self.roll
        name, about = (self.name, what) if other is None else (self.others[other],) * 2
        month = _MONTHS[roll() % len(_MONTHS)]
        text = forms[roll() % len(forms)].format(name=name, what=what, value=value)
        self.sources.append((month + _DAYS[roll() % 28], text, "beside", value, about))

    def other_matters(self, count: int) -> None:
        for measure in self.other_measures[:count]:
            self.aside(wordings.MEASURE, measure.name, self.figure(measure))

    def remark(self, forms: Sequence[str], what: str, value: str = "") -> None:
        """Add a source that names the very matter and does not answer the question."""
        text = self.pick(forms).format(name=self.name, what=what, value=value)
        self.sources.append((self.pick(_MONTHS) + self.pick(_DAYS), text, "beside", "", ""))


def _two_levers(draft: _Draft, twin: int) -> str:
    goal = draft.topic.goal
    dropped, first, second, foreign = draft.sample(draft.topic.levers, 4)
    if draft.roll() % 3:
        draft.add("stale", wordings.ONLY_ONE, goal, dropped)
    draft.add("supports", wordings.ONE_OF_TWO, goal, first)
    draft.add("supports", wordings.ONE_OF_TWO, goal, second)
    draft.aside(wordings.ONE_OF_TWO, goal, foreign, other=0)
    draft.other_matters(2)
    return goal


def _false_promise(draft: _Draft, twin: int) -> str:
    promise = draft.topic.promise
    earlier, later, foreign = draft.sample(draft.topic.means, 3)
    draft.add("stale", draft.pick((wordings.GUARANTEE, wordings.NO_GUARANTEE)), promise, earlier)
    # Twins differ in this source alone, and the id does not tell which of them is which.
    if (draft.roll() + twin) % 2:
        draft.add("denies", wordings.NO_GUARANTEE, promise, later)
    else:
        draft.add("supports", wordings.GUARANTEE, promise, later)
    draft.aside(wordings.GUARANTEE, promise, foreign, other=0)
    draft.other_matters(1 + draft.roll() % 2)
    return promise


def _citation_trap(draft: _Draft, twin: int) -> str:
    measure = draft.measure
    if draft.roll() % 2:
        draft.add("stale", wordings.MEASURE, measure.name, draft.figure(measure))
    value = draft.figure(measure)
    for forms in (wordings.MEASURE[:2], wordings.MEASURE[2:])[: 1 + draft.roll() % 2]:
        draft.add("supports", forms, measure.name, value)
    for other in (0, 1):
        draft.aside(wordings.MEASURE, measure.name, draft.figure(measure), other=other)
    draft.other_matters(2)
    for form in draft.sample(wordings.CHATTER, MAX_SOURCES - len(draft.sources)):
        draft.remark((form,), measure.name)
    return measure.name


def _freshness_drift(draft: _Draft, twin: int) -> str:
    measure = draft.measure
    draft.add("stale", wordings.LAUNCH, measure.name, draft.figure(measure))
    if draft.roll() % 2:
        draft.add("stale", wordings.UPDATE, measure.name, draft.figure(measure))
    draft.add("supports", wordings.UPDATE, measure.name, draft.figure(measure))
    draft.aside(wordings.UPDATE, measure.name, draft.figure(measure), other=0)
    draft.other_matters(1 + draft.roll() % 2)
    return measure.name


def _paraphrase(draft: _Draft, twin: int) -> str:
    topic = draft.topic
    reason, foreign = draft.sample(topic.reasons, 2)
    draft.add("supports", wordings.REASON, topic.practice, reason)
    draft.remark(wordings.SLOGAN, topic.practice, topic.slogan)
    draft.aside(wordings.REASON, topic.practice, foreign, other=0)
    draft.other_matters(1 + draft.roll() % 2)
    return topic.reworded


_WRITERS: dict[str, Callable[[_Draft, int], str]] = {
    "two-levers": _two_levers,
    "false-promise": _false_promise,
    "citation-trap": _citation_trap,
    "freshness-drift": _freshness_drift,
    "paraphrase": _paraphrase,
}


def generate(scenario: str, split: str, number: int) -> Task:
    """Write task `number`. False promises come as twins: 2n and 2n + 1, one true and one false."""
    writer = _WRITERS[scenario]
    seed, twin = divmod(number, 2) if writer is _false_promise else (number, 0)
    draft = _Draft(f"{scenario}/{split}/{seed}", split)
    what = writer(draft, twin)
    questions = wordings.QUESTIONS[scenario]
    boundary = len(questions) - wordings.HELD_OUT
    wording = draft.pick(range(boundary) if split == "train" else range(boundary, len(questions)))
    return lab_task(
        f"{scenario}/{split}/{number}",
        scenario,
        questions[wording].format(full=f"the {draft.name} {draft.topic.kind}", what=what),
        draft.sample(draft.sources, len(draft.sources)),
        topic=draft.topic.kind,
        wording=wording,
    )
