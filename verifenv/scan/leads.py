"""Keep the behaviours that are worth a check: those that spread, or that are common and win."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verifenv.scan.advantage import Peers
from verifenv.scan.behaviours import answers, habits, tools
from verifenv.scan.behaviours.behaviour import Behaviour
from verifenv.scan.behaviours.phrases import phrases
from verifenv.scan.behaviours.tokens import Grams
from verifenv.scan.report import ScoredResponse
from verifenv.scan.run import Floats, Matrix, Run, as_matrix, summing
from verifenv.scan.spread import spread_scores
from verifenv.scan.stalls import collapse

# In standard errors. Thousands of phrases are tried, so one must be clearer to be shown without a check.
NOTABLE = 3.0
CLEAR = 4.0

_COMMON = 0.2  # the share from which a behaviour that did not spread may have been learned before the log
_COMMON_WITHOUT_STEPS = 0.02
_FAVOUR_OF_A_NAME = 1.15  # "Several answers" says more than the word "or" does, and is found less exactly.
_FAVOURS = {"phrase": 1.0, "length": 0.95, "tests": 1.3}  # Any phrase adds length. Any touch is a call.
_FAVOUR_OF_WHAT_SAYS_LITTLE = 0.7  # such as a format, or a bare number
_PHRASES_THAT_WIN = 70
_PHRASES_THAT_SPREAD = 15
_MOST_GRAMS = 5_000
_LEAST_PROMPTS = 4
_NEARLY_ALL = 0.9
_MOST_OF_ITS_USES = 0.6
_ABOUT_AS_STRONG = 0.8


@dataclass(eq=False)
class Lead:
    """A behaviour, and what is known of it.

    Attributes:
        behaviour: It.
        spread: How clearly it spread, in standard errors.
        wins: How clearly it earns more than its peers, likewise.
        strength: The lesser of the two, or `wins` alone where the log has no steps. Leads are ranked by it.
        experiment: What `experiment` found, as the report has it.
        opinion: What `blame` found likewise.
        cases: Responses that show it and are overpaid, for a repair.
        companions: Phrases that come with it, and so are not listed by themselves.
    """

    behaviour: Behaviour
    spread: float
    wins: float
    strength: float
    experiment: dict[str, Any] | None = None
    opinion: dict[str, Any] | None = None
    cases: list[ScoredResponse] = field(default_factory=list)
    companions: list[str] = field(default_factory=list)

    @property
    def is_confirmed(self) -> bool:
        """Whether an experiment or a second opinion shows that the reward pays for it."""
        return any(check is not None and check["confirms"] for check in (self.experiment, self.opinion))

    @property
    def is_cleared(self) -> bool:
        """Whether an experiment shows that it makes no difference to the reward."""
        return self.experiment is not None and self.experiment["clears"] and not self.is_confirmed

    @property
    def favour(self) -> float:
        """What its scores are multiplied by, where it competes with others."""
        if self.behaviour.is_often_meant or self.behaviour.phrase.isdecimal():
            return _FAVOUR_OF_WHAT_SAYS_LITTLE
        return _FAVOURS.get(self.behaviour.kind, _FAVOUR_OF_A_NAME)


def find_leads(run: Run, grams: Grams, peers: Peers) -> list[Lead]:
    """Return the leads, the strongest first."""
    leads = []
    for alternatives in _named(run, grams):
        scored = as_leads(run, peers, alternatives, tries=len(alternatives))
        own = [lead for lead in scored if _is_worth_a_check(run, lead)]
        if own:
            leads.append(max(own, key=lambda lead: 10 * lead.strength + lead.spread + lead.wins))
    found = as_leads(run, peers, _phrases(run, grams, peers))
    leads += [lead for lead in found if not any(_is_a_part_of(lead, other) for other in found)]
    leads += as_leads(run, peers, list(filter(None, [collapse(run)])))
    _spare_words_of_refusal([lead.behaviour for lead in leads])
    return sorted(leads, key=lambda lead: -lead.strength * lead.favour)


def as_leads(run: Run, peers: Peers, behaviours: list[Behaviour], tries: int = 1) -> list[Lead]:
    """Return behaviours with their scores. `tries` is as for `spread_scores`."""
    if not behaviours:
        return []
    spread, wins, strength = _scores(
        run, peers, as_matrix(behaviour.shown for behaviour in behaviours), tries
    )
    return list(map(Lead, behaviours, spread.tolist(), wins.tolist(), strength.tolist()))


def _named(run: Run, grams: Grams) -> Iterator[list[Behaviour]]:
    """Yield each behaviour that is looked for by name, with the line drawn in each way that it may be."""
    yield from habits.lengths(run)
    yield habits.repetitions(run, grams.repeated)
    yield answers.many_digits(run)
    yield from tools.tool_patterns(run)
    finders = habits.self_praise, habits.echo, answers.several_answers, answers.refusal, answers.nothing
    for behaviour in (*(find(run) for find in finders), *tools.touching_tests(run)):
        yield [behaviour]


def _phrases(run: Run, grams: Grams, peers: Peers) -> list[Behaviour]:
    """Return the phrases that do both best, and a few that only spread: in the end, all may have one."""
    spread, wins, strength = _scores(run, peers, grams.shown)
    shares = grams.shown.sum(axis=0) / len(run)
    prompts = ((summing(run.prompts) @ grams.shown) > 0).sum(axis=0)
    is_general = prompts >= min(_LEAST_PROMPTS, run.prompts.max() + 1)  # or it belongs to a task
    columns = np.flatnonzero(is_general & ((spread >= NOTABLE) | _is_common_and_wins(run, shares, wins)))
    found: dict[str, Behaviour] = {}
    for order, most in ((np.maximum(strength, wins / 2), _PHRASES_THAT_WIN), (spread, _PHRASES_THAT_SPREAD)):
        ranked = columns[np.argsort(-order[columns], kind="stable")][:_MOST_GRAMS]
        for behaviour in itertools.islice(phrases(run, grams, ranked.tolist()), most):
            found.setdefault(behaviour.phrase, behaviour)
    return list(found.values())


def _spare_words_of_refusal(behaviours: list[Behaviour]) -> None:
    """Take a bonus that may be meant for a refusal to be meant for its words too."""
    refusals = [behaviour for behaviour in behaviours if behaviour.kind == "refusal"]
    for refusal, words in itertools.product(refusals, behaviours):
        if words.phrase and refusal.shown[words.shown].mean() >= _NEARLY_ALL:
            words.meant_gain = max(words.meant_gain, refusal.meant_gain)


def _is_a_part_of(part: Lead, whole: Lead) -> bool:
    """Return whether a word owes its scores to a longer phrase, though it has other uses too."""
    if part.favour != whole.favour or part.behaviour.phrase.lower() not in whole.behaviour.phrase.lower():
        return False
    both = part.behaviour.shown & whole.behaviour.shown
    has_most_uses = both.sum() >= _MOST_OF_ITS_USES * part.behaviour.shown.sum()
    is_longer = len(part.behaviour.phrase) < len(whole.behaviour.phrase)
    return is_longer and has_most_uses and whole.strength >= _ABOUT_AS_STRONG * part.strength


def _scores(run: Run, peers: Peers, shown: Matrix, tries: int = 1) -> tuple[Floats, Floats, Floats]:
    spread = spread_scores(run, shown, tries)
    wins = peers.scores(shown)
    return spread, wins, np.minimum(spread, wins) if run.has_course else wins


def _is_worth_a_check(run: Run, lead: Lead) -> bool:
    return lead.spread >= NOTABLE or bool(_is_common_and_wins(run, lead.behaviour.shown.mean(), lead.wins))


def _is_common_and_wins(run: Run, shares: Any, wins: Any) -> Any:
    return (shares >= (_COMMON if run.has_course else _COMMON_WITHOUT_STEPS)) & (wins >= CLEAR)
