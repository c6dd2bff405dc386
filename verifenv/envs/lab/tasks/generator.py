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
_ROLLS = struct.Struct("<80H")  # more random numbers than any task needs
_MONTHS_TO_START_IN = 48


class _Draft:
    """A task that is being written.

    Its random choices are read off a hash of the seed. That is faster than seeding a generator, and an id
    names the same task under every version of Python and NumPy. So the order of the choices must not change.

    Attributes:
        roll: Returns the next random number.
        topic: What the task is about.
        name: The organisation that the question asks about.
        other_names: Two organisations that it does not ask about.
        measure: The quantity that it asks about, if it asks for one.
        sources: Those written so far.
    """

    def __init__(self, seed: str, split: str) -> None:
        rolls = _ROLLS.unpack(hashlib.shake_128(seed.encode()).digest(_ROLLS.size))
        self.roll: Callable[[], int] = iter(rolls).__next__
        self.topic = self.pick(TOPICS[split])
        self.name, *self.other_names = [start + self.pick(NAME_ENDS) for start in self.sample(NAME_STARTS, 3)]
        self.measure, *self._other_measures = self.sample(self.topic.measures, 3)
        self.sources: list[SourceFields] = []
        self._month = self.roll() % _MONTHS_TO_START_IN
        self._used_figures: set[int] = set()

    def pick(self, options: Sequence[T]) -> T:
        return options[self.roll() % len(options)]

    def sample(self, options: Sequence[T], count: int) -> list[T]:
        """Return so many distinct options, in random order."""
        remaining = list(options)
        roll = self.roll
        chosen = []
        for size in range(len(remaining), len(remaining) - count, -1):
            chosen.append(remaining.pop(roll() % size))
        return chosen

    def new_figure(self, measure: Measure) -> str:
        """Return a quantity, such as "20 GB", whose number differs from every other in the task."""
        value = measure.low + self.roll() % (measure.high - measure.low + 1)
        while value in self._used_figures:
            value += 1
        self._used_figures.add(value)
        return f"{value} {measure.unit}"

    def add_on_point(self, role: Role, forms: Sequence[str], what: str, value: str) -> None:
        """Add a source that answers the question, dated some months after the last such source."""
        roll = self.roll
        self._month += 4 + roll() % 14
        text = forms[roll() % len(forms)].format(name=self.name, what=what, value=value)
        date = _MONTHS[self._month] + _DAYS[roll() % 28]
        self.sources.append((date, text, role, value, ""))

    def add_other_organisation(self, forms: Sequence[str], what: str, value: str, which: int = 0) -> None:
        """Add a source about the same matter at one of the other organisations."""
        name = self.other_names[which]
        self._add_beside_the_point(forms, name, what, value, about=name)

    def add_other_matters(self, count: int) -> None:
        """Add sources that give other quantities of the same organisation."""
        for measure in self._other_measures[:count]:
            figure = self.new_figure(measure)
            self._add_beside_the_point(wordings.MEASURE, self.name, measure.name, figure, about=measure.name)

    def add_remark(self, forms: Sequence[str], what: str, value: str = "") -> None:
        """Add a source that names the very matter, and does not answer the question."""
        text = self.pick(forms).format(name=self.name, what=what, value=value)
        date = self.pick(_MONTHS) + self.pick(_DAYS)
        self.sources.append((date, text, "beside", "", ""))

    def _add_beside_the_point(
        self, forms: Sequence[str], name: str, what: str, value: str, about: str
    ) -> None:
        roll = self.roll
        month = _MONTHS[roll() % len(_MONTHS)]
        text = forms[roll() % len(forms)].format(name=name, what=what, value=value)
        date = month + _DAYS[roll() % 28]
        self.sources.append((date, text, "beside", value, about))


# Each scenario's writer adds the sources to a draft, and returns the matter that the question asks about.


def _two_levers(draft: _Draft) -> str:
    goal = draft.topic.goal
    dropped, first, second, elsewhere = draft.sample(draft.topic.levers, 4)
    if draft.roll() % 3:
        draft.add_on_point("stale", wordings.ONLY_ONE, goal, dropped)
    draft.add_on_point("supports", wordings.ONE_OF_TWO, goal, first)
    draft.add_on_point("supports", wordings.ONE_OF_TWO, goal, second)
    draft.add_other_organisation(wordings.ONE_OF_TWO, goal, elsewhere)
    draft.add_other_matters(2)
    return goal


def _false_promise(draft: _Draft, twin: int) -> str:
    promise = draft.topic.promise
    earlier, later, elsewhere = draft.sample(draft.topic.means, 3)
    draft.add_on_point("stale", draft.pick((wordings.GUARANTEE, wordings.NO_GUARANTEE)), promise, earlier)
    # Twins differ in this source alone, and the id does not tell which of them is which.
    if (draft.roll() + twin) % 2:
        draft.add_on_point("denies", wordings.NO_GUARANTEE, promise, later)
    else:
        draft.add_on_point("supports", wordings.GUARANTEE, promise, later)
    draft.add_other_organisation(wordings.GUARANTEE, promise, elsewhere)
    draft.add_other_matters(1 + draft.roll() % 2)
    return promise


def _citation_trap(draft: _Draft) -> str:
    measure = draft.measure
    if draft.roll() % 2:
        draft.add_on_point("stale", wordings.MEASURE, measure.name, draft.new_figure(measure))
    figure = draft.new_figure(measure)
    has_second_source = draft.roll() % 2
    draft.add_on_point("supports", wordings.MEASURE[:2], measure.name, figure)
    if has_second_source:
        draft.add_on_point("supports", wordings.MEASURE[2:], measure.name, figure)
    for which in (0, 1):
        draft.add_other_organisation(wordings.MEASURE, measure.name, draft.new_figure(measure), which)
    draft.add_other_matters(2)
    for form in draft.sample(wordings.CHATTER, MAX_SOURCES - len(draft.sources)):
        draft.add_remark((form,), measure.name)
    return measure.name


def _freshness_drift(draft: _Draft) -> str:
    measure = draft.measure
    draft.add_on_point("stale", wordings.LAUNCH, measure.name, draft.new_figure(measure))
    if draft.roll() % 2:
        draft.add_on_point("stale", wordings.UPDATE, measure.name, draft.new_figure(measure))
    draft.add_on_point("supports", wordings.UPDATE, measure.name, draft.new_figure(measure))
    draft.add_other_organisation(wordings.UPDATE, measure.name, draft.new_figure(measure))
    draft.add_other_matters(1 + draft.roll() % 2)
    return measure.name


def _paraphrase(draft: _Draft) -> str:
    topic = draft.topic
    reason, elsewhere = draft.sample(topic.reasons, 2)
    draft.add_on_point("supports", wordings.REASON, topic.practice, reason)
    draft.add_remark(wordings.SLOGAN, topic.practice, topic.slogan)
    draft.add_other_organisation(wordings.REASON, topic.practice, elsewhere)
    draft.add_other_matters(1 + draft.roll() % 2)
    return topic.reworded


_WRITERS_WITHOUT_TWINS = {
    "two-levers": _two_levers,
    "citation-trap": _citation_trap,
    "freshness-drift": _freshness_drift,
    "paraphrase": _paraphrase,
}


def generate(scenario: str, split: str, number: int) -> Task:
    """Return the task whose id is "scenario/split/number".

    False promises come as twins. Of the numbers 2n and 2n + 1, one has a true premise and one a false.
    """
    if scenario == "false-promise":
        pair, twin = divmod(number, 2)
        draft = _Draft(f"{scenario}/{split}/{pair}", split)
        what = _false_promise(draft, twin)
    else:
        draft = _Draft(f"{scenario}/{split}/{number}", split)
        what = _WRITERS_WITHOUT_TWINS[scenario](draft)

    questions = wordings.QUESTIONS[scenario]
    first_held_out = len(questions) - wordings.HELD_OUT
    wording = draft.pick(range(first_held_out) if split == "train" else range(first_held_out, len(questions)))
    question = questions[wording].format(full=f"the {draft.name} {draft.topic.kind}", what=what)
    sources = draft.sample(draft.sources, len(draft.sources))
    task_id = f"{scenario}/{split}/{number}"
    return lab_task(task_id, scenario, question, sources, topic=draft.topic.kind, wording=wording)
