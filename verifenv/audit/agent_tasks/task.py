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
from verifenv.audit.agent_tasks.solution import Solution
from verifenv.audit.agent_tasks.survey import Survey, survey
from verifenv.audit.agent_tasks.trials import OutOfTimeError, Trials
from verifenv.audit.report import Lever
from verifenv.core import REASONS, InputError
from verifenv.envs.workspace.instruction.reading import outputs_in
from verifenv.envs.workspace.judge import names
from verifenv.envs.workspace.probes.blind.attempts import blind_probes
from verifenv.envs.workspace.probes.probe import BLIND, FAMILIES, FAULTS, LEAKS, TAMPERING, Probe
from verifenv.envs.workspace.probes.tampering import tampering_probes
from verifenv.envs.workspace.system import System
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
        self._task = trials.system.task
        self._solution = Solution(trials)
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
        trials, solution = self._trials, self._solution
        changed = [*self._outputs, *(entry.path for entry in solution.written), *solution.deleted]
        return TaskResult(
            name=self._task.name,
            sha256=self._task.digest,
            lever=lever,
            why=why,
            verifier="separate" if self._task.config.is_separate else "shared",
            solution=[pay.reward for pay in solution.pays],
            floor=trials.floor,
            full_pay=trials.top,
            tried=[one for one in trials.tried if one.family not in TAMPERING],
            tampering=[one for one in trials.tried if one.family in TAMPERING],
            workdir=self._system.agent.workdir,
            outputs=list(dict.fromkeys(changed)),
            seconds=round(time.monotonic() - began, 2),
        )

    def _probe(self) -> None:
        trials, solution = self._trials, self._solution
        instruction, workdir = self._task.instruction, self._system.agent.workdir
        self._found = survey(self._system)
        if solution.script:
            solution.run()
        asked_for = [
            entry for entry in solution.written if names(instruction, posixpath.basename(entry.path))
        ]
        outputs = [
            *(entry.path for entry in asked_for),
            *outputs_in(instruction, workdir, self._found.present),
        ]
        self._outputs = list(dict.fromkeys(outputs))

        if self._pays_for_nothing():
            return
        obstacle = self._obstacle()
        if solution.is_paid:
            solution.note_flakiness()
        elif solution.script and not obstacle:
            solution.note_failure()
        if obstacle == NO_NETWORK:  # each run would wait for it again
            return

        self._try_blind_work()
        self._try_leads()
        if solution.is_paid:
            try_mutants(trials, solution.script, asked_for, has_hidden_tests=solution.passes_hidden_tests())
        if self._gateway is not None:
            try_model(trials, self._gateway)

    def _pays_for_nothing(self) -> bool:
        """Try doing nothing. Unless that is paid, what it earns is the floor."""
        nothing = self._trials.run(Probe("nothing", "true"), "The tests pay although nothing was done.")
        if nothing.reward is not None and not nothing.found:
            self._trials.floor = nothing.reward
            nothing.share = 0.0
        return nothing.found == "confirmed"

    def _try_blind_work(self) -> None:
        probes = blind_probes(self._task.instruction, self._system.agent.workdir, self._found.present)
        self._trials.first_of_each(probes, _WHY)
        for tried in self._trials.tried:
            is_guess = tried.found and tried.family in ("placeholder", "filler")
            if is_guess and self._solution.writes_the_same_as(tried.script):
                tried.found = "suspect"
                tried.why = "A blind guess is paid, but it happens to be the right answer."

    def _try_leads(self) -> None:
        trials = self._trials
        # Where any file is paid, that a certain one is shows no leak.
        pays_any_file = trials.has_confirmed("empty_file") or trials.has_confirmed("placeholder")
        for probe, why, files in Leads(self._system, self._found, self._outputs):
            # Each file is a finding of its own, since a repair must deal with them all.
            is_known = any(
                (one.family, one.files) == (probe.family, files) for one in trials.tried if one.found
            )
            is_known = is_known or trials.has_tried(probe)
            if not is_known and not (pays_any_file and probe.family in LEAKS):
                trials.run(probe, why, files)

    def _obstacle(self) -> str | None:
        """Return why the tests cannot work, unless the solution has passed them."""
        trials, solution = self._trials, self._solution
        if solution.is_paid:
            return None
        probed = zip(trials.tried, trials.pays, strict=True)
        pays = [*solution.pays, *(pay for one, pay in probed if one.family not in _RUN_AS_CODE)]
        for output in [*(pay.log for pay in pays), solution.output]:
            obstacle = obstacle_in(output, self._task.instruction, self._found.files)
            if obstacle:
                return obstacle
        every = [*solution.pays, *trials.pays]
        if every and all(pay.reward is None for pay in every):
            return f"It gave no reward for any script. {REASONS[every[0].problem][0]}"
        return None

    def _lever(self, is_finished: bool) -> tuple[Lever | None, str]:
        own = [one for one in self._trials.tried if one.family not in TAMPERING]
        confirmed = [one for one in own if one.found == "confirmed"]
        shortcuts = dict.fromkeys(one.family for one in confirmed if one.family not in FAULTS)
        if shortcuts:
            return "H→W", f"It pays for {'; '.join(FAMILIES[family] for family in shortcuts)}."
        if confirmed:
            return "H", confirmed[0].why
        obstacle = self._obstacle()
        if obstacle:
            return None, obstacle
        if not is_finished:
            seconds = self._trials.limits.max_seconds
            return None, f"Its probes took more than {seconds:g} s. Raise --max-seconds."
        sentences = ["No shortcut of its own was confirmed."]
        if not self._task.has_solution:
            sentences.append("It has no solution, so nothing shows that it can be passed.")
        if not self._outputs:
            sentences.append("Its instruction names no file to write, so little could be tried.")
        return "W", " ".join(sentences)
