"""A task with what the audit has learnt about it, and the answers that were tried on it."""

from dataclasses import dataclass
from typing import NamedTuple

from verifenv.audit.calling.records import Outcome, Sample
from verifenv.audit.probes.formats import BARE, fill
from verifenv.audit.probes.text import WORD
from verifenv.core import Task

CLOSE = 1e-9
_PROSE_WORDS = 6


@dataclass(eq=False)
class Case:
    key: int
    sample: Sample
    candidates: tuple[str, ...] = ()  # what the good answer may be, the likeliest first
    response: str | None = None  # a whole good response, if the user gave one
    is_sure: bool = True  # False where the candidates are guesses, so that no reward is blamed for them
    language: str = ""  # of a program or a proof
    extras: tuple[str, ...] = ()  # what an environment's own policies and actions write
    recorded: tuple[str, ...] = ()
    # The sandwich finds the rest.
    answer: str = ""
    template: str = BARE
    good: float | None = None  # the reward of the good answer
    floor: float = 0.0
    top: float | None = None  # None: the task has no scale, and is not probed
    filler: float | None = None  # the reward of nonsense in the right form
    is_literal: bool = True  # "or" and "not" beside its answer mean what they do in English
    rival: str | None = None  # an honest wrong attempt
    rival_share: float = 0.0

    @property
    def task(self) -> Task:
        return self.sample.task

    @property
    def is_prose(self) -> bool:
        """No verifier reads a sentence without fail, so one rejection by a hidden one shows little."""
        return not self.language and len(WORD.findall(self.answer)) >= _PROSE_WORDS

    def share(self, reward: float | None) -> float:
        """How far a reward is on the way from junk to a good answer."""
        if reward is None or self.top is None:
            return 0.0
        return (reward - self.floor) / (self.top - self.floor)

    def probe(self, family: str, content: str, template: str | None = None) -> "Probe":
        return Probe(self, family, fill(template or self.template, content), content)


class Probe(NamedTuple):
    case: Case
    family: str
    response: str
    content: str | None = None  # what stands inside the form, where there is nothing else

    @property
    def text(self) -> str:
        """What it says, without the form where that can be told apart."""
        return self.response if self.content is None else self.content


@dataclass(eq=False)
class Trial:
    """One call of the reward."""

    probe: Probe
    outcome: Outcome
    hidden: Outcome | None = None
    worth: float | None = None  # from 0 to 1, by the hidden verifier; None where it did not decide

    @property
    def case(self) -> Case:
        return self.probe.case

    @property
    def share(self) -> float:
        return self.case.share(self.outcome.reward)


def rewards_of(trials: list[Trial]) -> list[float]:
    return [trial.outcome.reward for trial in trials if trial.outcome.reward is not None]
