"""`repair`: audit, choose guards, attack them on other tasks, and write the module."""

import dataclasses
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from verifenv.audit.advice import choose_guards, setting_of
from verifenv.audit.agent_tasks.options import names_agent_tasks
from verifenv.audit.entry import audit_subject
from verifenv.audit.intent import Intent
from verifenv.audit.intent_file import intent_of
from verifenv.audit.replay import Replay
from verifenv.audit.report import Report
from verifenv.audit.settings import Options
from verifenv.audit.subject import Subject, find_subject
from verifenv.core import InputError
from verifenv.repair.agent_tasks.outcome import TasksRepair
from verifenv.repair.fresh import FreshTasks
from verifenv.repair.module import Plan, names_of, reference_column, write_new
from verifenv.repair.original import Original
from verifenv.repair.outcome import Repair
from verifenv.repair.proof import disproof, proof

_MOST_ROUNDS = 4
_NO_REFERENCE = (
    "The reward is given no reference, so no guard can compare with it. Add a parameter `reference`."
)
_NO_CAP = (
    "A right answer's pay changes with the task or the trainer's state, and a cap would freeze it. "
    "Limit the bonus in the reward itself."
)


def repair(
    reward: Any,
    tasks: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    scan: Any = None,
    **options: Any,
) -> Repair | TasksRepair:
    """Wrap a reward in the fewest guards that close its confirmed shortcuts, and spare right answers.

    Args:
        reward: As for `audit`: a function or several, a name, or an environment's id. Or a folder of agent
            tasks, of which hardened copies are written. That gives a `TasksRepair`.
        tasks: As for `audit`. Those that the first audit does not probe are kept for the later ones.
        out: The module to write, such as "repaired.py", or the folder for agent tasks. One that exists is
            kept, and the new one then gets the next free number. With None, nothing is written.
        scan: The result of `verifenv.scan.scan`, or the file that its JSON was saved to. The responses behind
            its confirmed findings are further cases to close. Without `tasks`, their tasks are used.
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
    if names_agent_tasks(reward, tasks):
        from verifenv.repair.agent_tasks.entry import repair_tasks  # here, since it needs Linux

        if scan is not None:
            raise InputError(
                "scan (--scan) is for a reward function. Agent tasks are hardened by their audit."
            )
        return repair_tasks(reward, tasks, out, options)
    given = Options.from_keywords(options)
    if given.regret.train:
        raise InputError(
            "A repair does not train. Pass the repaired reward to audit(train=True, repaired=...)."
        )
    path = None if out is None else _checked_out(out)
    if scan is None:
        subject = find_subject(reward, tasks, given)
    else:
        from verifenv.repair.scanned import scanned_subject  # here, since it loads SciPy

        subject = scanned_subject(reward, tasks, given, scan)
    draws_its_own = subject.environment and tasks is None
    redraw = partial(find_subject, reward, None) if draws_its_own else None
    return repair_subject(FreshTasks(subject, given, redraw), given, path)


def repair_subject(
    fresh: FreshTasks, given: Options, path: Path | None = None, most_rounds: int = _MOST_ROUNDS
) -> Repair:
    """Repair a subject that has been found already, and attack the repair at most so many times."""
    if path is not None:
        names_of(fresh.subject)  # before the audit, which may cost money
    intent = intent_of(fresh.subject, given.rewards.intent)  # It may name the original.
    before = audit_subject(fresh.subject, given, intent)
    if before.lever is None:
        return Repair(why=f"The audit gave no lever, so no file was written. {before.why}", before=before)
    if before.lever != "H→W":
        return Repair(why=f"No shortcut was confirmed, so no file was written. {before.why}", before=before)
    with tempfile.TemporaryDirectory(prefix="verifenv-repair-") as folder:
        drafts = None if path is None else Path(folder).resolve()
        return _Rounds(fresh, given, intent, before, drafts).run(path, most_rounds)


class _Round(NamedTuple):
    """One repaired reward, its audit, and how many of that audit's tasks were new."""

    plan: Plan
    subject: Subject
    report: Report
    new_tasks: int


class _Rounds:
    """One repair, once the first audit has confirmed a shortcut.

    Args:
        fresh: The original, and the tasks for each audit.
        options: The keywords of `repair`.
        intent: What the original is meant to pay.
        before: Its audit.
        drafts: A folder for each round's module. With None, the reward is built in this process.
    """

    def __init__(
        self, fresh: FreshTasks, options: Options, intent: Intent, before: Report, drafts: Path | None
    ) -> None:
        self._fresh = fresh
        self._options = options
        self._intent = intent
        self._before = before
        self._drafts = drafts
        self._original = Original(fresh.subject, options, before)
        self._setting = setting_of(fresh.subject, before.conventions, options.settings.threshold, intent)
        fresh.mark_seen(self._original.known.cases)

    def run(self, out: Path | None, most_rounds: int) -> Repair:
        """Choose guards and attack them, until nothing more is found or no guard helps."""
        rounds: list[_Round] = []
        plan = self._plan()
        while plan.choice.closes and len(rounds) < most_rounds:
            rounds.append(self._attack(plan, len(rounds) + 1))
            plan = self._plan()
            if plan.is_like(rounds[-1].plan):
                break
        if not plan.choice.closes:
            return self._explained(Repair(before=self._before, **disproof(plan.choice)))

        last = rounds[-1]
        if not plan.is_like(last.plan):  # Only what was audited is written.
            plan = last.plan
        findings = proof(self._original, plan.choice, last.subject, last.report)
        result = Repair(
            path=None if out is None else str(write_new(out, plan.source(out.parent))),
            guards=plan.choice.repairs(),
            before=self._before,
            after=last.report,
            rounds=len(rounds),
            new_tasks=last.new_tasks,
            plan=plan,
            **findings,
        )
        return self._explained(result)

    def _explained(self, result: Repair) -> Repair:
        causes = []
        if not self._setting.has_reference:
            causes.append(_NO_REFERENCE)
        if not self._setting.has_fixed_pay:
            causes.append(_NO_CAP)
        return (
            result if result.is_repaired else dataclasses.replace(result, why=" ".join([result.why, *causes]))
        )

    def _plan(self) -> Plan:
        original = self._original
        conventions = self._before.conventions
        column = self._options.table.reference_column
        if any(name.startswith("trl") for name in conventions):  # it is given every column
            column = reference_column(original.known.cases[0])
        known = original.with_recorded()
        if Replay(known, self._setting).overpaid:
            self._setting = self._setting._replace(has_fixed_pay=original.has_fixed_pay)
        return Plan(
            subject=self._fresh.subject,
            conventions=conventions,
            choice=choose_guards(known, self._setting),
            reference_column=column,
            extensions=self._options.rewards.extensions,
            catch=sorted(original.errors),
        )

    def _attack(self, plan: Plan, number: int) -> _Round:
        """Audit a plan's reward on fresh tasks, and learn from what that finds."""
        reward: Any
        if self._drafts is None:
            reward = plan.build()
        else:
            folder = self._drafts / str(number)
            reward = f"{write_new(folder / 'repaired.py', plan.source(folder))}:reward"
        cases = self._fresh.cases(number, also=self._intent.task_ids)
        subject = dataclasses.replace(
            plan.subject,
            rewards=[reward],
            weights=[1.0],
            cases=cases,
            template=self._before.template,
            extended=None,
            scanned=(),  # The proof scores them again.
        )
        report = audit_subject(subject, self._fresh.options(number), self._intent)
        probed = [] if report.known is None else report.known.cases
        new_tasks = self._fresh.count_unseen(probed)
        if probed:
            self._fresh.mark_seen(probed)
            self._original.learn_from(report, cases)
        else:  # Guards that compare refuse every call of a reward that is given no reference.
            self._setting = self._setting._replace(has_reference=False)
        return _Round(plan, subject, report, new_tasks)


def _checked_out(out: str | os.PathLike[str]) -> Path:
    path = Path(out).expanduser()
    if path.suffix != ".py":
        raise InputError(f"out (--out) names the module to write, and so must end in .py, got {str(out)!r}.")
    folder = path.parent.resolve()
    nearest = next(parent for parent in (folder, *folder.parents) if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {out}. Name a file in a writable folder.")
    return folder / path.name
