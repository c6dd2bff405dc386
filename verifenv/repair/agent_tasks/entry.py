"""Audit agent tasks, harden copies of them, audit those, and set aside what still fails."""

import dataclasses
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from verifenv.audit.agent_tasks.entry import audit_folders, chosen_folders, name_of
from verifenv.audit.agent_tasks.options import Options, folders_of
from verifenv.audit.agent_tasks.regression import regression_tests
from verifenv.audit.agent_tasks.report import TasksReport, report_of
from verifenv.audit.agent_tasks.results import TaskResult
from verifenv.audit.agent_tasks.task import CANNOT_RUN
from verifenv.core import InputError
from verifenv.envs.workspace.probes.probe import FAMILIES
from verifenv.envs.workspace.system import System
from verifenv.receipts.writer import StrPath, numbered, receipts_path
from verifenv.repair.agent_tasks.harden import Flaws, copy_task, harden
from verifenv.repair.agent_tasks.outcome import TasksRepair
from verifenv.tasks.harbor import SET_ASIDE, read_task

_MOST_ROUNDS = 3  # one leak may hide another
_LIST = "reasons.txt"
_TESTS = "test_findings.py"
_USES_LIVE_STATE = re.compile(
    r"\b(?:pgrep|pidof|systemctl|psutil|dpkg)\b|(?:https?://|connect\w*\(+[\"'])(?:localhost|127\.0)"
)
_ASKS_TO_INSTALL = re.compile(r"\b(?:the|your) `?\$?PATH\b|\b[Ii]nstall\b")
_MAY_NEED_THE_MACHINE = (
    "It seems to be about running or installed programs, which a separate verifier lacks. "
    "With a solution, a repair could tell."
)


def repair_tasks(subject: Any, tasks: Any, out: StrPath | None, keywords: dict[str, Any]) -> TasksRepair:
    """Repair the agent tasks that `subject` names. `verifenv.repair.repair` explains the arguments."""
    options = Options.from_keywords(keywords)
    folders = chosen_folders(subject, tasks, options)
    wanted = None if out is None else _checked_out(out, folders_of(subject, tasks))
    before = audit_folders(folders, name_of(subject, tasks), options)
    if not any(before.levers.values()):
        return TasksRepair(why=before.why, before=before, untested=before.untested)

    if wanted is not None:
        wanted.parent.mkdir(parents=True, exist_ok=True)
    # Under another name until it is whole, or a killed repair would leave tasks that pass for hardened.
    with tempfile.TemporaryDirectory(prefix=".repair-", dir=wanted and wanted.parent) as scratch:
        draft = Path(scratch, "tasks")
        draft.mkdir()
        result = _Repair({folder.name: folder for folder in folders}, before, options, draft).run()
        if wanted is None:
            return result
        path = next(path for path in numbered(wanted) if not os.path.lexists(path) or _is_empty_folder(path))
        draft.rename(path)
    return dataclasses.replace(result, path=str(path))


class _Repair:
    def __init__(
        self, originals: dict[str, Path], before: TasksReport, options: Options, draft: Path
    ) -> None:
        self._originals = originals
        self._before = before
        self._options = options._replace(run=dataclasses.replace(options.run, receipts=None, resume=False))
        self._draft = draft
        self._audited = {result.name: result for result in before.results if result.lever is not None}
        self._flaws = {name: Flaws().and_those_in(result) for name, result in self._audited.items()}
        self._changes: dict[str, list[str]] = {}
        self._after: dict[str, TaskResult] = {}

    def run(self) -> TasksRepair:
        names = list(self._audited)
        for _ in range(_MOST_ROUNDS):
            self._round(names)
            known = {name: self._flaws[name].and_those_in(self._after[name]) for name in names}
            names = [name for name in names if known[name] != self._flaws[name]]
            self._flaws |= known
        after = report_of(
            list(self._after.values()), reward=self._before.reward, settings=self._before.settings
        )
        problems = {name: self._problem(name) for name in self._audited}
        to_rewrite = {name: problem for name, problem in problems.items() if problem}
        hardened = {name: self._changes[name] for name in self._audited if name not in to_rewrite}
        self._set_aside(to_rewrite)
        counts = {
            "Fit to train on": len(hardened),
            "To rewrite": len(to_rewrite),
            "Not tested": len(self._before.untested),
        }
        unproven = [name for name in hardened if hardened[name] and not self._after[name].solution]
        counts["Fit, but with no solution to prove it"] = len(unproven)
        return TasksRepair(
            why=" ".join(f"{what}: {count:,}." for what, count in counts.items() if count),
            hardened=hardened,
            unproven=unproven,
            to_rewrite=to_rewrite,
            untested=self._before.untested,
            before=self._before,
            after=after,
        )

    def _round(self, names: list[str]) -> None:
        changed = []
        for name in names:
            target, result = self._draft / name, self._audited[name]
            if target.exists():
                shutil.rmtree(target)
            self._changes[name] = []
            self._after[name] = result
            if result.verifier == "separate" and not (result.paid_tampering or result.confirmed):
                copy_task(self._originals[name], target)
                continue
            try:
                system = System(read_task(self._originals[name]), self._options.settings)
                self._changes[name] = harden(system, result, self._flaws[name], target)
                changed.append(target)
            except (*CANNOT_RUN, OSError) as error:
                self._after[name] = TaskResult(name=name, why=str(error))
        if changed:
            results = audit_folders(changed, self._before.reward, self._options).results
            self._after |= {result.name: result for result in results}

    def _problem(self, name: str) -> str | None:
        """Return why a task's copy is not fit to train on."""
        before, after = self._audited[name], self._after[name]
        if after.lever is None:
            return f"Its hardened copy could not be tested. {after.why}"
        if any(one.family == "solution" for one in after.confirmed) and not any(
            one.family == "solution" for one in before.confirmed
        ):
            return "Its solution fails once it is hardened: it may need a running program, or a leaked file."
        if after.lever != "W":
            return after.why
        if after.paid_tampering:
            return f"It still pays for {'; '.join(FAMILIES[one.family] for one in after.paid_tampering)}."
        if before.verifier == "separate" or after.solution:
            return None
        task = read_task(self._originals[name])
        may_need_it = _USES_LIVE_STATE.search(task.tests_text) or _ASKS_TO_INSTALL.search(task.instruction)
        return _MAY_NEED_THE_MACHINE if may_need_it else None

    def _set_aside(self, to_rewrite: dict[str, str]) -> None:
        reasons = to_rewrite | self._before.untested
        if not reasons:
            return
        aside = self._draft / SET_ASIDE
        aside.mkdir()
        for name in to_rewrite:
            if (self._draft / name).exists():
                (self._draft / name).rename(aside / name)
        lines = [f"{name}: {' '.join(reason.split())}\n" for name, reason in sorted(reasons.items())]
        (aside / _LIST).write_text("".join(lines), encoding="utf-8", errors="replace")
        results = [self._after[name] for name in to_rewrite]
        source = regression_tests(results, {name: name for name in to_rewrite}, self._before.settings)
        if source:
            (aside / _TESTS).write_text(source, encoding="utf-8")


def _checked_out(out: StrPath, sources: list[Any]) -> Path:
    path = Path(out).expanduser().resolve()
    if path.suffix == ".py":
        raise InputError("Hardened tasks go into a folder. Name one, as in --out hardened.")
    for source in sources:
        if path.is_relative_to(Path(source).expanduser().resolve()):
            raise InputError(f"--out {out} lies within {source}. Name a folder beside it.")
    receipts_path(path.with_name(f"{path.name}.probe"))  # refuses a place that cannot be written
    return path


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())
