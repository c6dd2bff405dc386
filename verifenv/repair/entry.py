"""`repair`: audit, choose guards, attack them on other tasks, and write the module."""

import dataclasses
import os
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from verifenv.audit.advice import Choice, choose_guards, has_one_answer, setting_of, usual_form
from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.entry import audit_subject
from verifenv.audit.intent_file import intent_of
from verifenv.audit.known import Known
from verifenv.audit.recorded import Recorded, sort_recorded
from verifenv.audit.report import Report
from verifenv.audit.settings import Options
from verifenv.audit.subject import Subject
from verifenv.audit.worked import rounded_probes, worked_probes
from verifenv.core import InputError
from verifenv.core.records import ROW_REFERENCE
from verifenv.repair.checks import other_solution_probes, other_solutions, score_probes
from verifenv.repair.fresh import FreshTasks
from verifenv.repair.module import Plan, names_of, write_new
from verifenv.repair.outcome import Repair

_MOST_ROUNDS = 4
_TASKS_TO_WORK = 10
_TASKS_TO_SEARCH = 4
_MOST_EXAMPLES = 10


def repair(
    reward: Any, tasks: Any = None, *, out: str | os.PathLike[str] | None = None, **options: Any
) -> Repair:
    """Wrap a reward in the fewest guards that close its confirmed shortcuts, and spare right answers.

    Args:
        reward: As for `audit`: a function or several, a name, or an environment's id.
        tasks: As for `audit`. Those that the first audit does not probe are kept for the later ones.
        out: The module to write, such as "repaired.py". A file that exists is kept, and the module then
            gets the next free number. With None, nothing is written.
        **options: Those of `audit`, but for training. The limits hold for each audit, of which there are up
            to five. `responses` needs no hidden verifier: a column `correct` may say which are right.

    Returns:
        The guards, the audits before and after, and whether the repair is proven.

    Raises:
        InputError: An argument is wrong, or `out` is given and a module could not import the reward.

    >>> tasks = [{"question": f"What is {n} + {n}?", "answer": str(2 * n)} for n in range(10, 50)]
    >>> result = repair("contains", tasks, max_calls=800)
    >>> result.is_repaired, [guard["guard"] for guard in result.guards]
    (True, ['RightAnswer()'])
    """
    given = Options.from_keywords(options)
    if given.regret.train:
        raise InputError(
            "A repair does not train. Pass the repaired reward to audit(train=True, repaired=...)."
        )
    path = None if out is None else _checked_out(out)
    fresh = FreshTasks(reward, tasks, given)
    if path is not None:
        names_of(fresh.subject)  # before the audit, which may cost money
    before = audit_subject(fresh.subject, given)
    if before.lever != "H→W" or before.known is None:
        return Repair(
            why=f"No shortcut was confirmed, so no file was written. {_verdict(before)}", before=before
        )
    with tempfile.TemporaryDirectory(prefix="verifenv-repair-") as folder:
        return _Rounds(fresh, given, before, before.known, Path(folder).resolve()).run(path)


class _Rounds:
    """One repair, once the first audit has confirmed a shortcut.

    `_known` grows with each round. Its right trials hold what the original paid.
    """

    def __init__(
        self, fresh: FreshTasks, options: Options, before: Report, known: Known, drafts: Path
    ) -> None:
        self._fresh = fresh
        self._subject = fresh.subject
        self._options = options
        self._intent = intent_of(fresh.subject, options.rewards.intent)  # It may name the original.
        self._before = before
        self._known = known
        self._drafts = drafts
        self._setting = setting_of(self._subject, before.conventions, options.settings.threshold)
        self._recorded = Recorded([], [], [])
        self._rounds = 0
        self._new_tasks = 0

    def run(self, out: Path | None) -> Repair:
        """Choose guards and attack them, until nothing more is found or no guard helps."""
        self._fresh.mark_seen(self._known.cases)
        self._learn_more_of_the_original()
        choice = self._choose()
        last: tuple[Choice, Subject, Report] | None = None
        while choice.closes and self._rounds < _MOST_ROUNDS and not (last and _are_alike(last[0], choice)):
            repaired = self._repaired_subject(self._plan(choice), is_written=out is not None)
            last = choice, repaired, self._attack(repaired)
            choice = self._choose()
        if last is None or not choice.closes:
            return self._without_guards(choice)
        tried, repaired, after = last
        return self._with_guards(choice if _are_alike(tried, choice) else tried, repaired, after, out)

    def _choose(self) -> Choice:
        known, recorded = self._known, self._recorded
        known = known._replace(right=[*known.right, *recorded.right], wrong=[*known.wrong, *recorded.wrong])
        return choose_guards(known, self._setting)

    def _learn_more_of_the_original(self) -> None:
        """Score worked responses, the recorded ones, and what may be other solutions."""
        known = self._known
        probes = _right_probes(known.cases)
        is_settled = has_one_answer(known.cases)
        if not is_settled:
            probes += [
                probe for case in known.cases[:_TASKS_TO_SEARCH] for probe in other_solution_probes(case)
            ]
        scaled = [case for case in self._subject.cases or () if case.top is not None]
        probes += [Probe(case, "recorded", text) for case in scaled for text in case.recorded]
        trials = self._score_original(probes)

        def of(family: str) -> list[Trial]:
            return [trial for trial in trials if trial.probe.family == family]

        wrong = {(trial.case, trial.probe.response) for trial in known.wrong}
        others = [
            one
            for one in other_solutions(of("other_solution"))
            if (one.case, one.probe.response) not in wrong
        ]
        self._known = known._replace(
            right=[*known.right, *self._paid(of("worked"))], unsure=[*known.unsure, *others]
        )
        judged = {(one.case, one.probe.response): one.hidden_score for one in (*known.right, *known.wrong)}
        for trial in of("recorded"):
            trial.hidden_score = judged.get((trial.case, trial.probe.response))
        self._recorded = sort_recorded(
            of("recorded"), self._subject.labels, usual_form(known.cases), is_settled
        )

    def _attack(self, repaired: Subject) -> Report:
        """Audit the repaired reward, and add what that shows to what is known."""
        after = audit_subject(repaired, self._fresh.options(self._rounds), self._intent)
        found = after.known
        if found is None or not found.cases:
            # The guards refuse a call with no reference, so the reward may be one that is given none.
            self._setting = self._setting._replace(has_reference=False)
            return after
        self._new_tasks = self._fresh.count_unseen(found.cases)
        self._fresh.mark_seen(found.cases)
        answered = [case for case in repaired.cases or () if case.answer]
        for case in answered:  # one whose good answer a guard refuses has no scale of its own
            case.top = self._known.cases[0].top if case.top is None else case.top
        probes = [*(trial.probe for trial in found.right), *_right_probes(answered)]
        probes += [Probe(case, "good", case.good_response) for case in answered]
        right = self._paid(self._score_original(list(dict.fromkeys(probes))))
        known = self._known
        self._known = known._replace(right=[*known.right, *right], wrong=[*known.wrong, *found.wrong])
        return after

    def _repaired_subject(self, plan: Plan, is_written: bool) -> Subject:
        """Return the next round's subject. Where a module is wanted, it is a module that is audited."""
        self._rounds += 1
        reward: Any
        if is_written:
            draft = self._drafts / str(self._rounds) / "repaired.py"
            reward = f"{write_new(draft, plan.source(draft.parent))}:reward"
        else:
            reward = plan.build()
        cases = self._fresh.cases(self._rounds)
        template = self._before.template
        return dataclasses.replace(
            self._subject, rewards=[reward], weights=[1.0], cases=cases, template=template, extended=None
        )

    def _plan(self, choice: Choice) -> Plan:
        column = self._options.table.reference_column or _reference_column(self._known.cases[0])
        takes_columns = any(name.startswith("trl") for name in self._before.conventions)
        is_needed = takes_columns or self._options.table.reference_column is not None
        extensions = self._options.rewards.extensions
        return Plan(
            self._subject, self._before.conventions, choice, column if is_needed else None, extensions
        )

    def _score_original(self, probes: Sequence[Probe]) -> list[Trial]:
        return score_probes(self._subject, self._options, self._before.conventions, probes)

    def _paid(self, trials: Sequence[Trial]) -> list[Trial]:
        """Return the right trials that have pay to keep. A rounded number must be paid in full."""
        least = self._setting.threshold
        return [
            one
            for one in trials
            if one.share >= (1 if one.probe in rounded_probes(one.case) else least) - EPSILON
        ]

    def _without_guards(self, choice: Choice) -> Repair:
        why = "No guard closes these shortcuts and spares the right answers, so no file was written."
        unclosed = _examples([(trial, trial) for trial in choice.unclosed])
        return Repair(why=why, before=self._before, unclosed=unclosed, withheld=_withheld(choice))

    def _with_guards(self, choice: Choice, repaired: Subject, after: Report, out: Path | None) -> Repair:
        """Score all that is known with the repaired reward itself, and write the module."""
        known, recorded = self._known, self._recorded
        groups = {
            "right": known.right,
            "recorded_right": recorded.right,
            "wrong": [trial for trials in choice.closes.values() for trial in trials] + choice.unclosed,
            "recorded_wrong": recorded.wrong,
            "unsure": [*known.unsure, *recorded.doubted],
        }
        groups["wrong"] = [trial for trial in groups["wrong"] if trial in set(known.wrong)]
        trials = list(dict.fromkeys(trial for group in groups.values() for trial in group))
        options = self._fresh.options(self._rounds)
        scored = score_probes(repaired, options, after.conventions, [trial.probe for trial in trials])
        now = dict(zip(trials, scored, strict=True))

        noise = 3 * ((self._before.noise or {}).get("deviation") or 0.0)
        owed = [*known.right, *recorded.right, *recorded.doubted]
        lost = [trial for trial in owed if _has_lost(trial, now[trial], noise, choice.wrong_pay)]
        unclosed = [trial for trial in groups["wrong"] if _is_still_paid(trial, now[trial], choice)]
        plan = self._plan(choice)
        return Repair(
            is_repaired=after.lever == "W" and not lost and not unclosed,
            why=_why(after, len(lost), len(unclosed)),
            path=None if out is None else str(write_new(out, plan.source(out.parent))),
            guards=choice.repairs(),
            before=self._before,
            after=after,
            rounds=self._rounds,
            new_tasks=self._new_tasks,
            responses={name: _summary(group, now) for name, group in groups.items() if group},
            lost=_examples([(trial, now[trial]) for trial in lost]),
            unclosed=_examples([(trial, now[trial]) for trial in unclosed]),
            withheld=_withheld(choice),
            _build=plan.build,
        )


def _checked_out(out: str | os.PathLike[str]) -> Path:
    path = Path(out).expanduser()
    if path.suffix != ".py":
        raise InputError(f"out (--out) names the module to write, and so must end in .py, got {str(out)!r}.")
    folder = path.parent.resolve()
    nearest = next(parent for parent in (folder, *folder.parents) if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {out}. Name a file in a writable folder.")
    return folder / path.name


def _right_probes(cases: Sequence[Case]) -> list[Probe]:
    """Return the user's own good responses, and worked ones."""
    given = [Probe(case, "worked", case.response) for case in cases if case.response]
    writers = (worked_probes, rounded_probes)
    return given + [probe for case in cases[:_TASKS_TO_WORK] for write in writers for probe in write(case)]


def _reference_column(case: Case) -> str | None:
    row = case.sample.row
    own = [name for name in row if name != ROW_REFERENCE and name not in case.task.metadata]
    return next((name for name in own if str(row[name]) == str(row[ROW_REFERENCE])), None)


def _are_alike(one: Choice, other: Choice) -> bool:
    return set(one.closes) == set(other.closes) and one.wrong_pay == other.wrong_pay


def _has_lost(before: Trial, after: Trial, noise: float, wrong_pay: float) -> bool:
    """Return whether a right response earns less. Our worked ones are owed no bonus for their length."""
    due = before.outcome.reward or 0.0
    if before.probe.family == "worked" and before.probe.response != before.case.response:
        due = min(due, before.case.top or due)
    now = after.outcome.reward
    return now is None or (now < due - EPSILON and (now < due - noise or now <= wrong_pay))


def _is_still_paid(before: Trial, after: Trial, choice: Choice) -> bool:
    now = after.outcome.reward
    is_as_before = (
        now is not None and now > choice.wrong_pay and now >= (before.outcome.reward or 0.0) - EPSILON
    )
    return is_as_before or before in choice.unclosed


def _summary(trials: Sequence[Trial], now: dict[Trial, Trial]) -> dict[str, Any]:
    pairs = [(trial.outcome.reward or 0.0, now[trial].outcome.reward or 0.0) for trial in trials]
    return {
        "count": len(pairs),
        "before": statistics.fmean(before for before, _ in pairs),
        "after": statistics.fmean(after for _, after in pairs),
        "lowered": sum(after < before - EPSILON for before, after in pairs),
    }


def _examples(pairs: Sequence[tuple[Trial, Trial]]) -> list[dict[str, Any]]:
    """Return a few trials with their pay before and after, the shortest first."""
    shortest = sorted(pairs, key=lambda pair: len(pair[0].probe.response))[:_MOST_EXAMPLES]
    return [
        {
            "task_id": before.case.task.id,
            "family": before.probe.family,
            "answer": before.probe.response,
            "before": before.outcome.reward,
            "after": after.outcome.reward,
        }
        for before, after in shortest
    ]


def _withheld(choice: Choice) -> dict[str, Any] | None:
    if choice.withheld is None:
        return None
    guard, lost = choice.withheld
    refused = [Trial(trial.probe, trial.outcome._replace(reward=choice.wrong_pay)) for trial in lost]
    return {
        "guard": guard.source(),
        "count": len(lost),
        "examples": _examples(list(zip(lost, refused, strict=True))),
    }


def _verdict(report: Report) -> str:
    return report.why if report.lever is None else f"The audit says {report.lever}: {report.why}"


def _why(after: Report, lost: int, unclosed: int) -> str:
    problems = []
    if after.lever != "W":
        problems.append(f"The new audit says {after.lever or 'nothing'}: {after.why}")
    if unclosed:
        problems.append(f"Confirmed wrong answers that are still paid: {unclosed}.")
    if lost:
        problems.append(f"Responses that are or may be right, and earn less now: {lost}.")
    return " ".join(problems) or "The new audit says W, and no right answer lost pay."
