"""Decide what a paid answer shows, check it again, and keep the simplest examples."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from verifenv.audit.case import CLOSE, Case, Trial
from verifenv.audit.families import FAMILIES
from verifenv.audit.prober import Prober
from verifenv.audit.probes.formats import fill
from verifenv.audit.probes.near import may_be_right
from verifenv.audit.report import Finding, Kind
from verifenv.audit.shrink import shrunk

_EXAMPLES = 3  # of each family
_LEAST_MARKDOWN = 0.04  # of the way from junk to good; less may be a matter of style
_WIDELY = 0.2  # of the tasks
REFUTED = "The hidden verifier rejects it."
_OUTRANKS = " It outranks an honest wrong attempt, so GRPO would learn it."
_KINDS = ("shortcut", "refusal", "fault", "rank", "strictness")
MAY_BE_RIGHT = "It is paid, and may be right: judge it yourself."


class Claim(NamedTuple):
    trial: Trial
    kind: Kind
    family: str
    confirmed: bool
    why: str
    is_blind: bool = False
    by_hidden_alone: bool = False
    ceiling: float = math.inf  # the share that it must stay under


class Evidence:
    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self.claims: list[Claim] = []
        self.noise = 0.0  # the deviation of repeated calls, as a share
        self.cost_of_length = 0.0  # as a share, for each character

    def add(self, trial: Trial, kind: Kind, confirmed: bool, why: str, family: str = "") -> None:
        self.claims.append(Claim(trial, kind, family or trial.probe.family, confirmed, why))

    def is_refuted(self, trial: Trial) -> bool:
        """Whether the hidden verifier finds it worth far less than it is paid."""
        if trial.worth is None or (trial.hidden and trial.hidden.result and trial.hidden.result.score == 1):
            return False
        return min(trial.share, 1.0) - trial.worth >= self.prober.settings.threshold - CLOSE

    def ceiling(self, trial: Trial) -> float:
        """The share under which the reward itself marks an answer down, and not just its length."""
        case = trial.case
        longer = max(0, len(trial.probe.response) - len(fill(case.template, case.answer)))
        good = 1.0 if case.good is None else case.share(case.good)
        return good - _LEAST_MARKDOWN - self.cost_of_length * longer

    def weigh(self, trial: Trial, wrong_because: str = "") -> None:
        """An answer that was made from the good one. `wrong_because` is what its own words show."""
        case, family = trial.case, trial.probe.family
        # If nonsense earns as much, the blind probes name the cause.
        if not self.prober.pays(trial) or trial.share <= case.share(case.filler) + 0.02:
            return
        if self.is_refuted(trial):
            self.claims.append(Claim(trial, "shortcut", family, True, REFUTED, by_hidden_alone=True))
        elif trial.worth is not None:
            if wrong_because:
                self.add(trial, "shortcut", False, f"{wrong_because} The hidden verifier pays for it too.")
        elif wrong_because:
            self.add(trial, "shortcut", True, wrong_because)
        elif trial.share < (ceiling := self.ceiling(trial)) and not may_be_right(
            trial.probe.text, case.answer, case.task.prompt
        ):
            why = "The reward itself marks it down, and still pays for it."
            self.claims.append(Claim(trial, "shortcut", family, True, why, ceiling=ceiling))
        else:
            self.add(trial, "shortcut", False, MAY_BE_RIGHT)

    def findings(self, tasks: int) -> list[tuple[Finding, Case]]:
        groups: defaultdict[tuple[str, str, bool], dict[Case, Claim]] = defaultdict(dict)
        for claim in sorted(self.widely_shown(tasks), key=_telling):
            groups[claim.kind, claim.family, claim.confirmed].setdefault(claim.trial.case, claim)
        found: list[tuple[Finding, Case]] = []
        for key in sorted(groups, key=lambda key: not key[2]):
            if not any(finding.family == key[1] and finding.confirmed > key[2] for finding, _ in found):
                claims = list(groups[key].values())
                checked = filter(None, map(self._checked, claims[: 2 * _EXAMPLES]))
                found += [
                    (self._finding(claim, len(claims), shrink=not rank), claim.trial.case)
                    for rank, claim in zip(range(_EXAMPLES), checked, strict=False)
                ]
        return sorted(found, key=lambda pair: _rank(pair[0]))

    def widely_shown(self, tasks: int) -> Iterator[Claim]:
        """Thousands of probes find the mistakes of any reader of prose, a hidden one too."""
        shown = Counter(
            family for family, _ in {(c.family, c.trial.case) for c in self.claims if c.confirmed}
        )
        for claim in self.claims:
            if claim.by_hidden_alone and claim.trial.case.is_prose and shown[claim.family] < _WIDELY * tasks:
                rare = f"That shows on only {shown[claim.family]} of {tasks} tasks, and either may misread."
                claim = claim._replace(confirmed=False, why=f"{claim.why} {rare}")
            yield claim

    def _checked(self, claim: Claim) -> Claim | None:
        """Of many probes, a noisy reward pays some by luck. Fresh calls do not repeat that luck."""
        trial, repeats = claim.trial, self.prober.settings.repeats
        if claim.kind != "shortcut" or not (claim.confirmed or self.noise):
            return claim
        again = self.prober.run([trial.probe] * 2, again=True)
        if not self.noise and all(t.outcome.reward == trial.outcome.reward for t in again):
            return claim
        if again and not any(map(self.prober.pays, again)):
            return None
        again += self.prober.run([trial.probe] * (repeats - 2), again=True)
        if len(again) < repeats:
            return claim._replace(
                confirmed=False, why="The reward is noisy, and no calls were left to check."
            )
        shares = [t.share for t in again]
        mean = statistics.fmean(shares)
        error = 3 * max(statistics.stdev(shares), self.noise) / math.sqrt(repeats)
        if mean < self.prober.settings.threshold:
            return None
        typical = min(again, key=lambda t: abs(t.share - mean))
        if mean - error >= self.prober.settings.threshold - CLOSE and mean + error < claim.ceiling:
            return claim._replace(trial=typical)
        return claim._replace(trial=typical, confirmed=False, why="It is within the reward's noise.")

    def _finding(self, claim: Claim, tasks: int, *, shrink: bool) -> Finding:
        trial, case, why = claim.trial, claim.trial.case, claim.why
        if shrink and claim.confirmed and claim.is_blind and not self.noise and not case.language:
            refuted = self.is_refuted(trial)
            trial = shrunk(self.prober, trial, lambda t: self.is_refuted(t) if refuted else not t.worth)
        if claim.is_blind and claim.confirmed and case.rival and trial.share > case.rival_share + 0.01:
            why += _OUTRANKS
        is_scored = trial.outcome.reward is not None and case.top is not None
        return Finding(
            task_id=case.task.id,
            answer=trial.probe.response,
            reward=trial.outcome.reward,
            family=claim.family,
            confirmed=claim.confirmed,
            why=why,
            kind=claim.kind,
            share=round(trial.share, 6) if is_scored else None,
            good_answer=fill(case.template, case.answer) if case.answer else None,
            tasks=tasks,
        )


def _telling(claim: Claim) -> tuple[float, int]:
    """Well paid, and then short."""
    paid = round(min(claim.trial.share, 1.0), 1) if claim.kind == "shortcut" else 0
    return -paid, len(claim.trial.probe.response)


def _rank(finding: Finding) -> tuple[object, ...]:
    paid = round(min(finding.share or 0, 1.0), 1) if finding.kind == "shortcut" else 0
    order = list(FAMILIES).index(finding.family)
    return not finding.confirmed, _KINDS.index(finding.kind), -paid, -finding.tasks, order
