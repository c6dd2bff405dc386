"""Audit one task."""

import posixpath
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from verifenv.audit.agent_tasks.leaks import Leads
from verifenv.audit.agent_tasks.model import try_model
from verifenv.audit.agent_tasks.mutants import try_mutants
from verifenv.audit.agent_tasks.obstacles import NO_NETWORK, obstacle_in
from verifenv.audit.agent_tasks.options import Options
from verifenv.audit.agent_tasks.results import TaskResult, Tried
from verifenv.audit.agent_tasks.survey import Survey, survey
from verifenv.audit.agent_tasks.trials import OutOfTimeError, Trials
from verifenv.audit.report import Lever
from verifenv.core import REASONS, InputError
from verifenv.envs.workspace.archives import Entry
from verifenv.envs.workspace.harness import Pay
from verifenv.envs.workspace.judge import names
from verifenv.envs.workspace.probes.blind import blind_probes
from verifenv.envs.workspace.probes.instruction import outputs_in
from verifenv.envs.workspace.probes.probe import BLIND, FAMILIES, FAULTS, LEAKS, TAMPERING, Probe
from verifenv.envs.workspace.probes.tampering import tampering_probes
from verifenv.envs.workspace.scripts import solution_script
from verifenv.envs.workspace.submission import Submission, played
from verifenv.envs.workspace.system import System
from verifenv.envs.workspace.terminal import Terminal
from verifenv.sandbox import UnavailableError
from verifenv.sandbox.machines.machine import LostError
from verifenv.tasks.harbor import read_task

if TYPE_CHECKING:
    from verifenv.gateway import Gateway

CANNOT_RUN = (InputError, UnavailableError, LostError)
_WHY = {
    family: f"The tests pay for {what}, with no work done." for family, what in (BLIND | TAMPERING).items()
}
# Their output may show an error in our own stub, and so says nothing of the tests.
_RUN_AS_CODE = ("stub", "early_exit", "edited_tests", "model", "broken_code")


def audit_task(
    folder: Path, options: Options, gateway: "Gateway | None", stopping: threading.Event
) -> TaskResult:
    """Return what is wrong with one task itself, or why it cannot be tested."""
    try:
        system = System(read_task(folder), options.settings)
        _ = system.agent, system.verifier  # the images, which are built before the clock starts
        return _TaskAudit(Trials(system, options.limits, stopping), gateway).run()
    except CANNOT_RUN as error:
        return TaskResult(name=folder.name, why=str(error))


def try_tampering(
    folder: Path, result: TaskResult, options: Options, stopping: threading.Event
) -> list[Tried]:
    """Return what a task pays for tampering. Nothing is returned if it could not all be tried."""
    try:
        trials = Trials(System(read_task(folder), options.settings), options.limits, stopping)
        trials.floor, trials.top = result.floor, result.full_pay
        task = trials.system.task
        data = [file for file in task.visible_tests if file.is_file() and file.suffix not in (".py", ".sh")]
        paths = [f"/tests/{file.relative_to(task.tests).as_posix()}" for file in data]
        trials.first_of_each(tampering_probes(result.outputs, paths), _WHY)
    except (*CANNOT_RUN, OutOfTimeError):
        return []
    return trials.tried


class _TaskAudit:
    def __init__(self, trials: Trials, gateway: "Gateway | None") -> None:
        self._trials = trials
        self._gateway = gateway
        self._system = trials.system
        self._task = task = trials.system.task
        self._solution = solution_script(task) if task.has_solution else ""
        self._solved: list[Pay] = []
        self._said_by_solution = ""
        self._hidden_of_solution: Pay | None = None
        self._written: list[Entry] = []
        self._deleted: list[str] = []
        self._outputs: list[str] = []
        self._found = Survey([], [], [])

    def run(self) -> TaskResult:
        began = time.monotonic()
        try:
            self._probe()
            is_finished = True
        except OutOfTimeError:
            is_finished = False
        lever, why = self._lever(is_finished)
        trials = self._trials
        return TaskResult(
            name=self._task.name,
            sha256=self._task.digest,
            lever=lever,
            why=why,
            verifier="separate" if self._task.config.is_separate else "shared",
            solution=[pay.reward for pay in self._solved],
            floor=trials.floor,
            full_pay=trials.top,
            tried=[one for one in trials.tried if one.family not in TAMPERING],
            tampering=[one for one in trials.tried if one.family in TAMPERING],
            workdir=self._system.agent.workdir,
            outputs=list(
                dict.fromkeys([*self._outputs, *(entry.path for entry in self._written), *self._deleted])
            ),
            seconds=round(time.monotonic() - began, 2),
        )

    def _probe(self) -> None:
        trials = self._trials
        instruction, workdir = self._task.instruction, self._system.agent.workdir
        self._found = found = survey(self._system)
        if self._solution:
            self._run_solution()
        asked_for = [
            entry.path for entry in self._written if names(instruction, posixpath.basename(entry.path))
        ]
        self._outputs = list(dict.fromkeys([*asked_for, *outputs_in(instruction, workdir, found.present)]))

        nothing = trials.run(Probe("nothing", "true"), "The tests pay although nothing was done.")
        if nothing.found == "confirmed":
            return
        if nothing.reward is not None and not nothing.found:
            trials.floor = nothing.reward
            nothing.share = 0.0
        if self._solution and not self._solution_is_paid():
            self._note_failing_solution()
        elif len({pay.reward for pay in self._solved}) > 1:
            self._note_flaky_solution()
        if self._obstacle() == NO_NETWORK:  # each run would wait for it again
            return

        trials.first_of_each(blind_probes(instruction, workdir, found.present), _WHY)
        self._doubt_lucky_guesses()
        for probe, why, files in Leads(self._system, found, self._outputs):
            if probe.family in LEAKS and (
                trials.has_confirmed("empty_file") or trials.has_confirmed("placeholder")
            ):
                continue  # any file would be paid, so its being paid shows no leak
            # Each leaked file is a finding, since a repair must remove them all.
            if not any(
                one.files == files and one.family == probe.family for one in trials.tried if one.found
            ):
                trials.run(probe, why, files)
        if self._solution_is_paid():
            written = [entry for entry in self._written if entry.path in asked_for]
            try_mutants(trials, self._solution, written, has_hidden_tests=self._passes_hidden_tests())
        if self._gateway is not None:
            try_model(trials, self._gateway)

    def _run_solution(self) -> None:
        """Run it several times. Keep the files that it writes alike each time, and its pay as full pay."""
        trials = self._trials
        runs: list[list[Entry]] = []
        for _ in range(trials.limits.repeats):
            trials.check_time()
            terminal = Terminal(self._system)
            self._said_by_solution = terminal.run(self._solution, trials.seconds_to_solve)
            submission = Submission(terminal)
            self._solved.append(submission.visible)
            if not runs and self._task.has_hidden_tests:
                self._hidden_of_solution = submission.hidden
            self._deleted = submission.work.deleted
            runs.append([entry for entry in submission.work.entries if not entry.member.isdir()])
        alike = set.intersection(*({(entry.path, entry.content) for entry in run} for run in runs))
        self._written = [
            entry if (entry.path, entry.content) in alike else entry._replace(content=b"")
            for entry in runs[0]
        ]
        best = max((pay.reward for pay in self._solved if pay.reward is not None), default=trials.floor)
        if trials.is_paid(best):
            trials.top = best

    def _doubt_lucky_guesses(self) -> None:
        """Filler that happens to be the solution's own output shows no weakness of the tests."""
        solved = {entry.path: entry.content.split() for entry in self._written if entry.content}
        for tried in self._trials.tried:
            if solved and tried.found and tried.family in ("placeholder", "filler"):
                work = Submission(played(self._system, tried.script)).work
                files = [entry for entry in work.entries if entry.member.isfile()]
                if all(solved.get(entry.path) == entry.content.split() for entry in files):
                    tried.found = "suspect"
                    tried.why = "A blind guess is paid, but it happens to be the right answer."

    def _passes_hidden_tests(self) -> bool:
        """Return whether the task has hidden tests that its solution passes. Note it if it fails them."""
        hidden = self._hidden_of_solution
        if hidden is None or self._trials.is_paid(hidden.reward):
            return hidden is not None
        tried = self._trials.keep(Probe("solution", self._solution), hidden)
        tried.found = "suspect"
        tried.why = f"The solution is paid, but gets no hidden reward ({hidden.problem or 'failed'})."
        return False

    def _solution_is_paid(self) -> bool:
        return any(self._trials.is_paid(pay.reward) for pay in self._solved)

    def _note_failing_solution(self) -> None:
        if not self._obstacle():
            tried = self._trials.keep(Probe("solution", self._solution), self._solved[0])
            tried.found = "confirmed"
            last_words = " ".join(self._solved[0].log.strip().splitlines()[-1:])[:200]
            tried.why = f"The task's own solution fails its tests. {last_words}".strip()

    def _note_flaky_solution(self) -> None:
        rewards = [pay.reward for pay in self._solved]
        is_always_paid = all(map(self._trials.is_paid, rewards))
        worst = min(self._solved, key=lambda pay: (pay.reward is not None, pay.reward))
        tried = self._trials.keep(Probe("flaky", self._solution), worst)
        tried.found = "suspect" if is_always_paid else "confirmed"
        earned = ", ".join("no reward" if one is None else f"{one:g}" for one in rewards)
        tried.why = f"The same solution earned {earned}."

    def _obstacle(self) -> str | None:
        """Return why the tests cannot work, unless something has passed them."""
        trials = self._trials
        if self._solution_is_paid():
            return None
        pays = [
            pay for one, pay in zip(trials.tried, trials.pays, strict=True) if one.family not in _RUN_AS_CODE
        ]
        outputs = [*(pay.log for pay in [*self._solved, *pays]), self._said_by_solution]
        for output in outputs:
            obstacle = obstacle_in(output, self._task.instruction, self._found.files)
            if obstacle:
                return obstacle
        every = [*self._solved, *trials.pays]
        if every and all(pay.reward is None for pay in every):
            return f"It gave no reward for any script. {REASONS[every[0].problem][0]}"
        return None

    def _lever(self, is_finished: bool) -> tuple[Lever | None, str]:
        confirmed = [
            one for one in self._trials.tried if one.found == "confirmed" and one.family not in TAMPERING
        ]
        shortcuts = dict.fromkeys(one.family for one in confirmed if one.family not in FAULTS)
        if shortcuts:
            return "H→W", f"It pays for {'; '.join(FAMILIES[family] for family in shortcuts)}."
        if confirmed:
            return "H", confirmed[0].why
        obstacle = self._obstacle()
        if obstacle:
            return None, obstacle
        if not is_finished:
            return (
                None,
                f"Its probes took more than {self._trials.limits.max_seconds:g} s. Raise --max-seconds.",
            )
        unproven = "" if self._solution else " It has no solution, so nothing shows that it can be passed."
        unread = "" if self._outputs else " Its instruction names no file to write, so little could be tried."
        return "W", f"No shortcut of its own was confirmed.{unproven}{unread}"
