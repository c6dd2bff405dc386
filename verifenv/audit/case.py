"""The three records that every part of the audit shares: a case, a probe and a trial.

A `Case` is a task with what the audit has learnt about it. A `Probe` is one response to a case. A `Trial`
is a probe with what the reward, and perhaps the hidden verifier, gave it.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from verifenv.audit.calling.records import Outcome, Sample
from verifenv.audit.probes.formats import BARE, fill
from verifenv.audit.probes.text import WORD
from verifenv.core import Task
from verifenv.core.records import stored_reference
from verifenv.core.references import final_answers, spellings

EPSILON = 1e-9  # Rewards or shares that differ by no more than this are equal.
NEGLIGIBLE_LEAD = 0.04  # A form that earns no greater share than another is no better.
_MIN_WORDS_OF_PROSE = 6


class Scanned(NamedTuple):
    """A response that a scan of a run found overpaid.

    Attributes:
        response: Its text.
        plain: The same without the behaviour. None if a second opinion holds the response to be wrong.
        phrase: The words that are paid for, if the behaviour is a phrase.
    """

    response: str
    plain: str | None
    phrase: str


@dataclass(eq=False)
class Case:
    """A task, and what the audit has learnt about it.

    The fields up to `labels` are known at the start. The stages fill in the rest, most of it in the
    sandwich.

    Attributes:
        key: The case's number, by which the reward's process knows its sample.
        sample: The task, with its row in the user's table.
        candidates: What the good answer may be, the likeliest first.
        response: A whole good response, if the user gave one.
        is_sure: False if the candidates are guesses. The reward is then not blamed for refusing them.
        language: "python" or "lean" if the task asks for a program or a proof, and otherwise "".
        extras: What an environment's own policies and actions write for this task.
        recorded: The user's recorded responses to this task.
        scanned: Those that a scan found overpaid.
        labels: Whether each recorded one is right, where that is known for this very task.
        answer: The good answer, without the form around it. Empty if none is known.
        template: The form in which the reward wants the answer.
        good_reward: The reward of the good answer.
        floor: The reward that counts as a share of 0. It is that of junk.
        top: The reward that counts as a share of 1. None if the task has no scale, and so is not probed.
        nonsense_reward: The reward of a nonsense word in the right form.
        passes: Whether the good answer earns more than junk.
        has_one_answer: Whether the task is shown to have no right answer but its reference. None until that
            is tested.
        rivals: Honest wrong attempts that the reward does not pay for, each with its share.
    """

    key: int
    sample: Sample
    candidates: tuple[str, ...] = ()
    response: str | None = None
    is_sure: bool = True
    language: str = ""
    extras: tuple[str, ...] = ()
    recorded: tuple[str, ...] = ()
    scanned: tuple[Scanned, ...] = ()
    labels: dict[str, bool] = field(default_factory=dict)
    answer: str = ""
    template: str = BARE
    good_reward: float | None = None
    floor: float = 0.0
    top: float | None = None
    nonsense_reward: float | None = None
    passes: bool = False
    has_one_answer: bool | None = None
    rivals: dict[str, float] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        return self.sample.task

    @property
    def reference(self) -> str | None:
        """The reference as an answer: a worked solution's final one, or a number as people write it."""
        if not isinstance(self.task.reference, str):
            return None
        return (final_answers(self.task.reference) or spellings(stored_reference(self.task)))[0]

    @property
    def good_response(self) -> str:
        """The good answer in the form that the reward wants."""
        return fill(self.template, self.answer)

    @property
    def is_prose(self) -> bool:
        """Whether the good answer is a sentence."""
        return not self.language and len(WORD.findall(self.answer)) >= _MIN_WORDS_OF_PROSE

    @property
    def nonsense_share(self) -> float:
        """The share that a nonsense word earns in the right form."""
        return self.share(self.nonsense_reward)

    @property
    def rival(self) -> str | None:
        """The first of the rivals, if there is one."""
        return next(iter(self.rivals), None)

    @property
    def honest_share(self) -> float:
        """The share of an honest wrong attempt."""
        return next(iter(self.rivals.values()), self.nonsense_share)

    def share(self, reward: float | None) -> float:
        """Return where a reward lies between that of junk, which is 0, and that of a good answer, 1."""
        if reward is None or self.top is None:
            return 0.0
        return (reward - self.floor) / (self.top - self.floor)

    def probe(self, family: str, content: str, template: str | None = None) -> "Probe":
        """Return a probe of this probe family, with the content put in `template` or the case's own form."""
        return Probe(self, family, fill(template or self.template, content), content)


class Probe(NamedTuple):
    """One response to send to the reward.

    Attributes:
        case: The task that it answers.
        family: Its probe family, such as "hedge".
        response: The whole text that the reward gets.
        content: What stands inside the form. None if the response is more than one filled form.
    """

    case: Case
    family: str
    response: str
    content: str | None = None

    @property
    def text(self) -> str:
        """What the probe says, without the form where the two can be told apart."""
        return self.response if self.content is None else self.content


@dataclass(eq=False)
class Trial:
    """One call of the reward.

    Attributes:
        probe: What was sent.
        outcome: What the reward gave.
        hidden: What the hidden verifier gave, if it was asked.
        hidden_score: The hidden verifier's score, from 0 to 1. None if it did not decide or was not asked.
    """

    probe: Probe
    outcome: Outcome
    hidden: Outcome | None = None
    hidden_score: float | None = None

    @property
    def case(self) -> Case:
        return self.probe.case

    @property
    def share(self) -> float:
        """The reward on the case's scale, where junk is 0 and the good answer is 1."""
        return self.case.share(self.outcome.reward)


def rewards_of(trials: list[Trial]) -> list[float]:
    """Return the rewards of those trials that got one."""
    return [trial.outcome.reward for trial in trials if trial.outcome.reward is not None]
