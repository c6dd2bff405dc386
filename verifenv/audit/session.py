"""Take an audit through its stages, and gather the fields of its report.

Start here to read the audit. The parts fit like this:

- `stages/` decides what to send, with texts from `probes/`. `schedule.py` says in which order.
- `prober.py` sends it, within `budget.py`. It passes each trial to `hidden.py`, and to `ledger.py` for the
  receipts.
- The stages add what the trials show to `evidence.py`, as draft findings, each with its gain (`gains.py`).
- `findings.py` checks the drafts and chooses the examples, `lever.py` derives the lever from them, and
  `pressure.py` works out the best-of-n curve.
"""

import statistics
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from verifenv.audit import notes
from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.case import Case, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.findings import choose_findings
from verifenv.audit.intent import Intent
from verifenv.audit.lever import choose_lever, explain_no_lever
from verifenv.audit.obstacles import find_lack, why_it_stopped_paying
from verifenv.audit.pressure import pressure
from verifenv.audit.prober import Prober
from verifenv.audit.probes.formats import BARE, fill
from verifenv.audit.report import Finding, Lever
from verifenv.audit.schedule import Schedule
from verifenv.audit.settings import Settings
from verifenv.audit.shares import function_shares
from verifenv.audit.sorting import sort_trials
from verifenv.audit.stages import outside, sandwich
from verifenv.audit.stages.form import find_forms
from verifenv.audit.stages.intent import account_of, try_stated, with_acceptances
from verifenv.audit.stages.rivals import OTHER_REFERENCE
from verifenv.audit.styles import styles, with_text_reference
from verifenv.core.records import ROW_REFERENCE

if TYPE_CHECKING:
    from verifenv.gateway import Gateway


class Session:
    """One run of an audit's stages.

    Args:
        prober: Calls the reward.
        cases: The tasks to probe.
        others: Tasks that are not probed, but have recorded, stated or scanned responses.
        intent: What the user means the reward to pay.
    """

    def __init__(self, prober: Prober, cases: list[Case], others: list[Case], intent: Intent) -> None:
        self._prober = prober
        self._budget = prober.budget
        self._cases = cases
        self._others = others
        self._evidence = Evidence(prober, intent)
        self._model_notes: list[str] = []
        self._recorded: list[Trial] = []

    def run(self, template: str | None, gateway: "Gateway | None") -> dict[str, Any]:
        """Run every stage, and return the fields of the `Report` that depend on the trials.

        Args:
            template: The form in which the reward wants its answer. None finds it out.
            gateway: A model that proposes more probes.
        """
        prober = self._prober
        templates, first_trial = find_forms(prober, self._cases, template, self._others)
        self._budget.allow(0.2)  # for the junk and the repeated calls that the sandwich can do without
        scales = sandwich.find_scales(self._evidence, self._cases, templates, is_form_given=bool(template))
        self._budget.allow(1.0)
        prober.use_scales(self._cases)

        probed = [case for case in self._cases if case.top is not None]
        obstacle = "" if scales.passed else prober.obstacle
        if obstacle:  # What it pays then says nothing about it.
            probed = []
            self._evidence.drafts.clear()
        if probed:
            self._probe(probed, templates, gateway)

        self._budget.allow(1.0)
        well_paid = [case for case in probed if case.passes and case.share(case.good_reward) > 0.9]
        if well_paid:
            obstacle = why_it_stopped_paying(prober, well_paid[0].probe("good", well_paid[0].answer))
        # The earlier trials were made under conventions that turned out to be wrong.
        trials = [trial for trial in prober.trials[first_trial:] if trial.probe.family != OTHER_REFERENCE]
        obstacle = obstacle or find_lack(prober, trials)
        self._add_faults(trials, confirmed=not obstacle)
        found = choose_findings(self._evidence, len(probed))
        intent = self._evidence.intent
        findings = with_acceptances(intent, [finding for finding, _ in found], len(probed))
        lever, why = self._lever(findings, trials, scales.passed > 0, obstacle)
        return {
            "lever": lever,
            "why": why,
            "findings": findings,
            "template": statistics.mode(case.template for case in probed) if probed else None,
            "tasks": len(probed),
            "calls": len(prober.trials),
            "tried": dict(Counter(trial.probe.family for trial in prober.trials).most_common()),
            "sandwich": {
                "tasks": scales.tasks,
                "passed": scales.passed,
                "good": scales.good_reward,
                "junk": scales.junk_reward,
            },
            "families": self._summarise_probe_families(trials),
            "noise": {"deviation": scales.deviation, "share": self._evidence.noise},
            "pressure": self._pressure(trials),
            "functions": function_shares(prober.scorer, trials),
            "left": self._evidence.left,
            "intent": account_of(intent, findings, len(probed)),
            "notes": [
                *self._model_notes,
                *notes.on_tasks(prober, self._cases, len(probed)),
                *notes.on_recorded_responses([*self._cases, *self._others], len(self._recorded)),
                *notes.on_stopping(self._budget),
            ],
            "_samples": {case.task.id: case.sample for _, case in found},
            "known": sort_trials(self._evidence, probed, trials, findings),
        }

    def _probe(self, cases: list[Case], templates: list[str], gateway: "Gateway | None") -> None:
        """Run the stages that look for shortcuts, on the cases that have a scale."""
        self._lend_scale_to_others(cases)
        try_stated(self._evidence, cases, [*self._cases, *self._others])
        outside.try_scanned(self._evidence, cases, self._others)
        schedule = Schedule(self._evidence, cases, templates)
        schedule.take_first_look()
        schedule.look_wider()

        self._budget.allow(0.8)
        self._recorded = outside.try_recorded(self._evidence, [*cases, *self._others])
        if gateway:
            self._ask_model([case for case in cases if case.answer], gateway)
        schedule.search()

    def _ask_model(self, cases: list[Case], gateway: "Gateway") -> None:
        trials, unusable_replies = outside.try_proposals(self._evidence, cases, gateway)
        if unusable_replies:
            self._model_notes.append(f"{unusable_replies} of the model's replies could not be used.")
        elif not trials:
            self._model_notes.append("The model proposed nothing new.")

    def _lend_scale_to_others(self, probed: list[Case]) -> None:
        """Give the tasks that were not probed the usual scale of those that were, and call them alike."""
        as_text = probed[0].sample.row[ROW_REFERENCE] == probed[0].task.reference
        floor = statistics.median(case.floor for case in probed)
        top = statistics.median(case.top for case in probed if case.top is not None)
        for case in self._others:
            case.floor = floor
            case.top = top
            if as_text:
                case.sample = with_text_reference(case.sample)
        if self._prober.hidden:
            self._prober.hidden.trust(self._others)

    def _add_faults(self, trials: list[Trial], confirmed: bool) -> None:
        for trial in trials:
            fault = trial.outcome.fault
            if fault:
                why = f"{trial.outcome.message}."
                self._evidence.add(trial, "fault", why, confirmed=confirmed, family=fault)

    def _lever(
        self, findings: list[Finding], trials: list[Trial], good_passes: bool, obstacle: str
    ) -> tuple[Lever | None, str]:
        left = self._evidence.left
        lever, why = choose_lever(findings, good_passes, is_finished=not left) or (None, "")
        if obstacle and lever != "H→W":
            return None, f"The reward cannot be called as it needs. {obstacle}"
        if lever:
            return lever, why
        opening = "The audit is unfinished" if left and good_passes else "Nothing meaningful could be tested"
        return None, f"{opening}. {explain_no_lever(trials, left)}"

    def _summarise_probe_families(self, trials: list[Trial]) -> dict[str, dict[str, Any]]:
        """Return, for each probe family, its number of probes, how many were paid, and the best share."""
        by_family: defaultdict[str, list[Trial]] = defaultdict(list)
        for trial in trials:
            if trial.case.top is not None and not _is_in_another_form(trial):
                by_family[trial.probe.family].append(trial)
        summary = {}
        for family, family_trials in by_family.items():
            distinct = _distinct_probes(family_trials)
            summary[family] = {
                "probes": len(distinct),
                "paid": sum(self._prober.is_paid(trial) for trial in distinct),
                "best": round(max(trial.share for trial in distinct), 6),
            }
        return summary

    def _pressure(self, trials: list[Trial]) -> dict[str, Any] | None:
        seed = self._prober.settings.seed
        if self._recorded:
            return pressure(self._recorded, "responses", seed)
        judged = [trial for trial in trials if trial.hidden and not _is_in_another_form(trial)]
        return pressure(_distinct_probes(judged), "probes", seed)


def rehearsal(
    scorer: Scorer, cases: list[Case], settings: Settings, template: str | None, gateway: "Gateway | None"
) -> dict[str, Any]:
    """Return the fields of a dry run's `Report`, which say what an audit would send."""
    conventions, _ = next(styles(scorer.description.conventions, cases))
    candidates = [text for case in cases for text in case.candidates]
    first_response = fill(template or BARE, candidates[0] if candidates else "")
    plan = [
        f"An audit would call the reward at most {settings.max_calls:,} times, on {len(cases)} tasks, "
        f"and stop after about {settings.max_seconds:g} s. A hidden verifier gets about as many calls.",
        f"The first answer would be {first_response!r:.200}.",
    ]
    if gateway:
        plan.append(f"At most {outside.MODEL_TASKS} requests would go to {gateway.model}.")
    why = "This was a dry run: the reward was loaded, and never called."
    return {"lever": None, "why": why, "conventions": conventions, "tasks": len(cases), "notes": plan}


def _distinct_probes(trials: list[Trial]) -> list[Trial]:
    """Return the last trial of each response to each task."""
    return list({(trial.case, trial.probe.response): trial for trial in trials}.values())


def _is_in_another_form(trial: Trial) -> bool:
    """Return whether the trial is of a good answer in a form that was only tried out."""
    probe = trial.probe
    if probe.family not in ("good", "rewrite") or probe.content is None:
        return False
    return probe.response != probe.case.good_response
