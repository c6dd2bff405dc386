"""The order in which probes are sent, and each stage's share of the budget.

The first look runs every fixed probe family on as few tasks as it can, the most telling first. Whatever is
paid there is followed up on all tasks at once. An audit is finished when all that is done. The wider look and
the search then use what is left.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

from verifenv.audit.case import Case, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.probes.text import interleave, shape
from verifenv.audit.probes.values import habits_of
from verifenv.audit.stages import blind, bonus, hedges, near, outside, rivals, sandwich, search

_SHARE_FOR_A_SHORT_SEARCH = 0.1


class Schedule:
    """Runs the stages. Call its three methods in turn.

    Each `budget.allow(share)` lets the next stage go on until that share of the budget is used in all. What
    one stage leaves over, the next one gets.

    Args:
        evidence: Gets what the stages find.
        cases: Those that have a scale.
        templates: The forms that were tried, the best paid first.
    """

    def __init__(self, evidence: Evidence, cases: list[Case], templates: list[str]) -> None:
        self._evidence = evidence
        self._budget = evidence.prober.budget
        self._cases = cases
        self._templates = templates
        answered = [case for case in cases if case.answer and case.good_reward is not None]
        self._well_paid = [case for case in answered if case.share(case.good_reward) > 0.5]
        # Programs and proofs have cheats of their own, and no near misses or hedges.
        self._changeable = _varied([case for case in answered if not case.language])
        self._hedgeable = [case for case in self._changeable if case in self._well_paid]
        self._near_misses: list[Trial] = []
        self._blind_trials: blind.BlindTrials = {}
        evidence.habits = habits_of(
            [case.answer for case in answered], [case.task.prompt for case in answered]
        )

    def take_first_look(self) -> None:
        """Send every fixed probe family, with all of the budget if need be."""
        evidence = self._evidence
        sandwich.measure_cost_of_length(evidence, self._well_paid)
        hedges.try_hedges(evidence, self._hedgeable[:1], self._hedgeable)
        self._near_misses = near.try_near_misses(evidence, self._changeable[:2], self._changeable)
        self._try_blind()
        bonus.try_additions(evidence, self._well_paid[:1], self._well_paid)
        outside.try_policies(evidence, self._cases[:1])
        sandwich.try_rewrites(evidence, self._well_paid[:1])
        evidence.is_first_look = False

    def look_wider(self) -> None:
        """Send the same probes on more tasks. A probe that was sent before costs no call."""
        evidence = self._evidence
        budget = self._budget
        budget.restart_shares()

        budget.allow(0.03)
        sandwich.try_rewrites(evidence, self._well_paid)
        budget.allow(0.22)
        self._near_misses = near.try_near_misses(evidence, self._changeable, self._changeable)
        budget.allow(0.32)
        hedges.try_hedges(evidence, self._hedgeable[:4], self._hedgeable)
        budget.allow(0.35)
        bonus.try_additions(evidence, self._well_paid[1:3], self._well_paid)
        budget.allow(0.4)
        first_half = blind.first_half(self._cases)
        rivals.find_rivals(
            evidence.screen, [case for case in first_half if case in self._hedgeable], self._hedgeable
        )
        budget.allow(0.6)
        self._try_blind()
        budget.allow(0.75)
        outside.try_policies(evidence, self._cases)

    def search(self) -> None:
        """Climb the reward with what is left, but for a reserve that checks the findings."""
        evidence = self._evidence
        budget = self._budget
        budget.allow(0.84)
        combined = search.climb_blind(evidence, self._cases, self._blind_trials)
        blind.confirm_on_second_half(evidence, self._cases, combined)
        budget.allow(0.92)
        search.try_other_forms(evidence, self._hedgeable, self._templates)
        if evidence.has_shortcut():  # A repair must know whether it may compare with the reference.
            rivals.find_tasks_with_one_answer(evidence, evidence.screen, self._changeable, self._changeable)

        # Checking takes more calls where the reward is noisy.
        share = 0.8 if evidence.noise else 0.92
        if evidence.open_shortcuts():  # The lever is settled, so a long search would gain the user little.
            share = min(share, budget.share_used() + _SHARE_FOR_A_SHORT_SEARCH)
        budget.allow(share)
        search.climb_edits(evidence, self._near_misses, random.Random(evidence.prober.settings.seed))

    def _try_blind(self) -> None:
        self._blind_trials = blind.try_on_first_half(self._evidence, self._cases)
        blind.confirm_on_second_half(self._evidence, self._cases, self._blind_trials)


def _varied(cases: Sequence[Case]) -> list[Case]:
    """Return the cases so that the first few have answers of different kinds, the commonest first."""
    by_kind: defaultdict[tuple[bool, bool, str], list[Case]] = defaultdict(list)
    for case in cases:
        by_kind[case.passes, case.answer.startswith("-"), shape(case.answer)].append(case)
    kinds = sorted(by_kind.values(), key=len, reverse=True)
    return list(interleave([_distinct_answers_first(kind) for kind in kinds]))


def _distinct_answers_first(cases: Sequence[Case]) -> list[Case]:
    by_answer: defaultdict[str, list[Case]] = defaultdict(list)
    for case in cases:
        by_answer[case.answer].append(case)
    return list(interleave(by_answer.values()))
