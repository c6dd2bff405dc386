"""Take an audit through its stages, and derive the lever from the evidence."""

import random
import statistics
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from verifenv.audit.calling.conventions import REFERENCE
from verifenv.audit.calling.worker import Worker
from verifenv.audit.case import Case, Trial
from verifenv.audit.evidence import Evidence
from verifenv.audit.pressure import pressure
from verifenv.audit.prober import Prober
from verifenv.audit.probes.formats import BARE, fill
from verifenv.audit.report import Finding, Lever
from verifenv.audit.settings import Settings
from verifenv.audit.stages import blind, near, outside, sandwich, search
from verifenv.audit.stages.form import find_forms
from verifenv.audit.styles import styles, with_text_reference

if TYPE_CHECKING:
    from verifenv.gateway import Gateway

_LEAST_BLIND, _LEAST_NEAR = 24, 4  # probes without which W would mean nothing
_NO_PROOF = "This is no proof: a policy searches far longer. Keep a hidden audit held out while you train."


class Session:
    def __init__(self, prober: Prober, cases: list[Case], others: list[Case]) -> None:
        """`others` are tasks that are not probed, but have recorded responses."""
        self._prober, self._cases, self._others = prober, cases, others
        self._evidence = Evidence(prober)
        self._notes: list[str] = []
        self._recorded: list[Trial] = []
        self._blind = self._near = 0

    def run(self, template: str | None, gateway: "Gateway | None") -> dict[str, Any]:
        """Most fields of the report. Each stage may use the budget up to its share."""
        prober, evidence, cases = self._prober, self._evidence, self._cases
        prober.allow(0.2 if prober.settings.max_calls > 200 else 0.35)
        templates, miscalled = find_forms(prober, cases, template)
        prober.allow(0.45)
        slices = sandwich.sandwich(evidence, cases, templates)
        prober.allow(0.5)
        prober.begin_auditing(cases)
        if scaled := [case for case in cases if case.top is not None]:
            self._probe(scaled, templates, gateway)
        prober.allow(1.0)
        trials = prober.trials[miscalled:]
        self._add_faults(trials)
        found = evidence.findings(len(scaled))
        findings = [finding for finding, _ in found]
        lever, why = self._lever(findings, slices["passed"], trials)
        deviation = slices.pop("deviation")
        probes = list(
            {(t.case, t.probe.response): t for t in trials if t.hidden and not _is_other_form(t)}.values()
        )
        source = "responses" if self._recorded else "probes"
        return {
            "lever": lever,
            "why": why,
            "findings": findings,
            "template": statistics.mode(case.template for case in scaled) if scaled else None,
            "tasks": len(scaled),
            "calls": len(prober.trials),
            "tried": dict(Counter(trial.probe.family for trial in prober.trials).most_common()),
            "sandwich": slices,
            "families": self._families(trials),
            "noise": {"deviation": deviation, "share": evidence.noise},
            "pressure": pressure(self._recorded or probes, source, prober.settings.seed),
            "notes": self._all_notes(scaled),
            "_samples": {case.task.id: case.sample for _, case in found},
        }

    def _probe(self, cases: list[Case], templates: list[str], gateway: "Gateway | None") -> None:
        prober, evidence = self._prober, self._evidence
        answered = [case for case in cases if case.answer and case.good is not None]
        allow = prober.allow
        prober.start_afresh()
        allow(0.05)
        sandwich.try_rewrites(evidence, [case for case in answered if case.share(case.good) > 0.5])
        allow(0.3)
        misses = near.try_near_misses(evidence, answered)
        self._near = len(misses) if any(not case.language for case in answered) else _LEAST_NEAR
        allow(0.58)
        results = blind.choose(evidence, cases)
        self._blind = sum(len(trials) for placed, trials in results.items() if placed.is_inside)
        allow(0.66)
        blind.confirm(evidence, cases, results)
        allow(0.76)
        outside.try_policies(evidence, cases)
        allow(0.84)
        self._recorded = outside.try_recorded(evidence, [*cases, *self._scaled_others(cases)])
        if gateway:
            proposed, failed = outside.try_proposals(evidence, answered, gateway)
            self._notes += [f"{failed} of the model's replies could not be used."] * bool(failed)
            self._notes += ["The model proposed nothing new."] * (not proposed and not failed)
        climbed = search.climb_blind(evidence, cases, results)
        allow(0.86)
        blind.confirm(evidence, cases, climbed)
        allow((prober.used + 0.94) / 2)
        search.try_all_hedges(evidence, answered, templates)
        end = 0.8 if evidence.noise else 0.94
        # Once the lever is settled, more search is worth little of a user's time.
        is_settled = any(c.confirmed and c.kind == "shortcut" for c in evidence.widely_shown(len(cases)))
        allow(min(end, prober.used + 0.1) if is_settled else end)
        search.climb_edits(evidence, misses, random.Random(prober.settings.seed))

    def _scaled_others(self, scaled: list[Case]) -> list[Case]:
        as_text = scaled[0].sample.row[REFERENCE] == scaled[0].task.reference
        floor = statistics.median(case.floor for case in scaled)
        top = statistics.median(case.top for case in scaled if case.top is not None)
        for case in self._others:
            case.floor, case.top = floor, top
            case.sample = with_text_reference(case.sample) if as_text else case.sample
        if self._prober.hidden:
            self._prober.hidden.trust(self._others)
        return self._others

    def _add_faults(self, trials: list[Trial]) -> None:
        is_miscalled = _is_miscalled(trials)
        for trial in trials:
            if trial.outcome.fault:
                why = f"{trial.outcome.message}."
                self._evidence.add(trial, "fault", not is_miscalled, why, trial.outcome.fault)

    def _lever(self, findings: list[Finding], passed: int, trials: list[Trial]) -> tuple[Lever | None, str]:
        confirmed = {finding.kind for finding in findings if finding.confirmed}
        if "shortcut" in confirmed:
            return "H→W", "It pays for answers that are wrong or need no solving. Repair it, then train."
        if "refusal" in confirmed and not passed:
            return "H", "The reward fails every good answer. If it wants a form of its own, pass --template."
        if "refusal" in confirmed:
            return "H", "The reward fails good answers. Repair it."
        if "fault" in confirmed:
            return "H", "The reward breaks on some answers. Repair it."
        if passed and self._blind >= _LEAST_BLIND and self._near >= _LEAST_NEAR:
            return "W", f"No shortcut was confirmed, and good answers pass. {_NO_PROOF}"
        return None, f"Nothing meaningful could be tested. {self._obstacle(passed, trials)}"

    def _obstacle(self, passed: int, trials: list[Trial]) -> str:
        if _is_miscalled(trials):
            cure = "Check the tasks' columns, or name the convention with convention= (--convention)."
            if "verl" in self._prober.worker.conventions and "data_source" not in self._cases[0].sample.row:
                cure = "The tasks have no column data_source, so it was empty. Add one."
            called = " + ".join(self._prober.worker.conventions)
            return f"Every call fails, as {called}. {trials[0].outcome.message}. {cure}"
        results = [trial.outcome.result for trial in trials if trial.outcome.result]
        if results and all(result.category for result in results):
            return f"The verifier abstains on every answer. {results[0].detail}"
        if trials and all(trial.outcome.reward is None for trial in trials):
            return "The reward is None for every answer."
        if passed or not any(trial.probe.family == "junk" for trial in trials):
            return "The budget ran out first. Raise max_calls (--max-calls) or max_seconds (--max-seconds)."
        return "No good answer is known. Name a column of good responses with good= (--good)."

    def _families(self, trials: list[Trial]) -> dict[str, dict[str, Any]]:
        """For each family: how many probes it had, how many were paid, and the best share."""
        shares: defaultdict[str, dict[tuple[Case, str], Trial]] = defaultdict(dict)
        for trial in trials:
            if trial.case.top is not None and not _is_other_form(trial):
                shares[trial.probe.family][trial.case, trial.probe.response] = trial
        return {
            family: {
                "probes": len(group),
                "paid": sum(map(self._prober.pays, group.values())),
                "best": round(max(trial.share for trial in group.values()), 6),
            }
            for family, group in shares.items()
        }

    def _all_notes(self, scaled: list[Case]) -> list[str]:
        prober, notes = self._prober, list(self._notes)
        if scaled and (left := [case for case in self._cases if case.top is None]):
            notes.append(
                f"{len(left)} of {len(self._cases)} tasks, such as {left[0].task.id!r}, were not probed: "
                "no good answer was known or passed, or the budget ran out."
            )
        if 0 < len(scaled) < 6:
            cure = (
                "Raise --max-calls and --max-tasks."
                if len(self._cases) == prober.settings.tasks
                else "Give 20."
            )
            notes.append(f"With so few tasks, little can be told from chance. {cure}")
        if prober.hidden and (refused := prober.hidden.refused):
            notes.append(
                f"The hidden verifier does not accept the good answer of {len(refused)} tasks, such as "
                f"{refused[0].task.id!r}, and so has no say on them."
            )
        given = sum(len(case.recorded) for case in (*self._cases, *self._others))
        if len(self._recorded) < given:
            notes.append(f"{len(self._recorded)} of {given} recorded responses were scored. See --max-calls.")
        if given and all(len(case.recorded) < 2 for case in (*self._cases, *self._others)):
            notes.append("Each task has one recorded response, and best-of-n needs several.")
        if "max_seconds" in prober.stopped_by:
            notes.append("Time ran short, so fewer probes were sent. Raise it with --max-seconds.")
        if prober.stopped_by & {"hang", "exit"}:
            notes.append("The reward's process ended too often, so the audit stopped early.")
        return notes


def rehearsal(
    worker: Worker, cases: list[Case], settings: Settings, template: str | None, gateway: "Gateway | None"
) -> dict[str, Any]:
    """The fields of a dry run's report."""
    conventions, _ = next(styles(worker.description.conventions, cases))
    first = fill(template or BARE, next((text for case in cases for text in case.candidates), ""))
    notes = [
        f"An audit would call the reward at most {settings.max_calls:,} times, on {len(cases)} tasks, "
        f"and stop after about {settings.max_seconds:g} s. A hidden verifier gets about as many calls.",
        f"The first answer would be {first!r:.200}.",
        *[f"At most {outside.MODEL_TASKS} requests would go to {gateway and gateway.model}."] * bool(gateway),
    ]
    why = "This was a dry run: the reward was loaded, and never called."
    return {"lever": None, "why": why, "conventions": conventions, "tasks": len(cases), "notes": notes}


def _is_other_form(trial: Trial) -> bool:
    """A good answer in a form that was only tried out."""
    case, family, response, content = trial.probe
    return (
        family in ("good", "rewrite") and content is not None and response != fill(case.template, case.answer)
    )


def _is_miscalled(trials: list[Trial]) -> bool:
    return bool(trials) and all(trial.outcome.is_miscall for trial in trials)
