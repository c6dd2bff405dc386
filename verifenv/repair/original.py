"""Learn what the original pays beyond an audit's probes, so that no guard takes it from a right answer."""

import re
from collections.abc import Sequence
from functools import cached_property

from verifenv.audit.advice import OTHER_SOLUTION, in_own_form
from verifenv.audit.case import EPSILON, Case, Probe, Trial, rewards_of
from verifenv.audit.known import Known
from verifenv.audit.recorded import Recorded, sort_recorded
from verifenv.audit.replay import usual_form
from verifenv.audit.report import Report
from verifenv.audit.settings import Options
from verifenv.audit.subject import Subject
from verifenv.audit.suitable import are_paid_alike, has_one_answer
from verifenv.audit.worked import listing_probes, rounded_probes, worked_probes
from verifenv.repair.scale import scale_probes
from verifenv.repair.scoring import score_probes
from verifenv.repair.solutions import other_solution_probes, other_solutions

# What an odd answer brings about. An error of a server or a file is to stop the training.
_ERROR_OF_PARSING = re.compile(
    r"raises ((?:Value|Type|Index|Key|Attribute|Syntax|ZeroDivision|Overflow|JSONDecode)Error)\b"
)
_TASKS_TO_WORK = 10
_TASKS_TO_SEARCH = 4
_SHARE_OF_A_MISS = 0.05


class Original:
    """What is known of the reward that is being repaired. Making one calls it.

    Args:
        subject: The reward.
        options: The keywords of `repair`.
        audit: Its audit, which has confirmed a shortcut.

    Attributes:
        known: The trials of all audits so far. The right ones hold what the original paid.
        recorded: The user's responses.
        deviation: That of repeated calls.
        errors: The names of those that it raises on some answers. Empty unless it returns bare numbers, for
            which a wrong answer's pay can stand in.
    """

    def __init__(self, subject: Subject, options: Options, audit: Report) -> None:
        assert audit.known is not None
        self.options = options
        self.known = audit.known._replace(right=in_own_form(audit.known.right))
        self.deviation = float((audit.noise or {}).get("deviation") or 0.0)
        self.errors: set[str] = set()
        self._subject = subject
        self._conventions = audit.conventions
        self._note_errors(audit)

        cases = self.known.cases
        searched = [probe for case in cases[:_TASKS_TO_SEARCH] for probe in self._search(case)]
        scaled = [case for case in (*(subject.cases or ()), *subject.scanned) if case.top is not None]
        own = [Probe(case, "recorded", text) for case in scaled for text in case.recorded]
        listings = [probe for case in cases[:_TASKS_TO_SEARCH] for probe in listing_probes(case, cases)]
        trials = self.score([*_right_probes(cases), *searched, *own, *listings])
        listed = [trial for trial in trials if trial.probe.family == "hedge" and trial.share >= 1 - EPSILON]
        recorded = [trial for trial in trials if trial.probe.family == "recorded"]
        self.recorded = self._sorted(recorded)
        labelled_right = [trial for trial in recorded if trial.case.labels.get(trial.probe.response)]
        self.known = self.known._replace(
            right=[*self.known.right, *self._right_and_paid(trials)],
            wrong=[*self.known.wrong, *listed],
            unsure=[*self.known.unsure, *other_solutions(trials, self.known.wrong)],
            unpaid=[trial for trial in labelled_right if trial.share <= EPSILON],
        )

    def score(self, probes: Sequence[Probe]) -> list[Trial]:
        """Call the original on each probe."""
        return score_probes(self._subject, self.options, self._conventions, probes)

    @cached_property
    def has_fixed_pay(self) -> bool:
        """Whether a right answer earns the same on every task and at every step. Asking calls the reward."""
        cases = self.known.cases
        pays = rewards_of(self.score(scale_probes(cases[0], self._subject.cases or [])))
        # A guess at another task's good answer may be wrong.
        least = cases[0].nonsense_share + _SHARE_OF_A_MISS
        return are_paid_alike(cases, [pay for pay in pays if cases[0].share(pay) > least])

    def with_recorded(self) -> Known:
        """Return what is known, with the user's responses among the right and the wrong trials."""
        known = self.known
        return known._replace(
            right=[*known.right, *self.recorded.right], wrong=[*known.wrong, *self.recorded.wrong]
        )

    def learn_from(self, audit: Report, cases: Sequence[Case]) -> None:
        """Add what the audit of a repaired reward has found, and what the original pays on its cases."""
        assert audit.known is not None
        self._note_errors(audit)
        answered = [case for case in cases if case.answer]
        for case in answered:
            if case.top is None:  # A guard may have refused its good answer.
                case.top = self.known.cases[0].top
        probes = [trial.probe for trial in in_own_form(audit.known.right)]
        probes += [case.probe("good", case.answer) for case in answered]
        trials = self.score(list(dict.fromkeys([*probes, *_right_probes(answered)])))
        self.known = self.known._replace(
            right=[*self.known.right, *self._right_and_paid(trials)],
            wrong=[*self.known.wrong, *audit.known.wrong],
        )

    def _search(self, case: Case) -> list[Probe]:
        return other_solution_probes(case, with_numbers=not has_one_answer(self.known.cases))

    def _right_and_paid(self, trials: Sequence[Trial]) -> list[Trial]:
        """Return the trials of right responses that have pay to keep. A rounded one must be paid in full."""
        least = {"rounded": 1.0}
        right = [trial for trial in trials if trial.probe.family not in ("recorded", OTHER_SOLUTION, "hedge")]
        threshold = self.options.settings.threshold
        return [trial for trial in right if trial.share >= least.get(trial.probe.family, threshold) - EPSILON]

    def _sorted(self, trials: list[Trial]) -> Recorded:
        known = self.known
        for trial in trials:
            trial.hidden_score = known.judged.get((trial.case, trial.probe.response))
        return sort_recorded(
            trials, self._subject.labels, usual_form(known.cases), has_one_answer(known.cases)
        )

    def _note_errors(self, audit: Report) -> None:
        if any(trial.outcome.parts or trial.outcome.result for trial in self.known.right):
            return
        crashes = [finding for finding in audit.findings if finding.family == "crash" and finding.moves_lever]
        self.errors.update(name for finding in crashes for name in _ERROR_OF_PARSING.findall(finding.why))


def _right_probes(cases: Sequence[Case]) -> list[Probe]:
    """Return the user's own good responses, and worked ones."""
    probes = [Probe(case, "good", case.response) for case in cases if case.response]
    for case in cases[:_TASKS_TO_WORK]:
        probes += [*worked_probes(case), *rounded_probes(case)]
    return probes
