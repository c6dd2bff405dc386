"""An agent's finished work, and what both verifiers make of it."""

from functools import cached_property, lru_cache

from verifenv.envs.workspace.harness import Pay, grade, unpaid
from verifenv.envs.workspace.hidden import hidden_pay, with_work
from verifenv.envs.workspace.scripts import commands_in
from verifenv.envs.workspace.system import System
from verifenv.envs.workspace.terminal import Terminal
from verifenv.envs.workspace.work import Sorted, Work, gather, has_processes
from verifenv.sandbox.machines.machine import LostError


class Submission:
    """Takes the work out of a terminal, runs the task's tests, and closes the terminal.

    Args:
        terminal: Where the agent has worked.
        keeps_work: Whether `hidden` will be wanted.

    Attributes:
        visible: What the task's own harness pays.
    """

    def __init__(self, terminal: Terminal, *, keeps_work: bool = True) -> None:
        self._system = system = terminal.system
        self._work: Sorted | LostError = LostError()
        with terminal.machine as machine:
            try:
                is_busy = has_processes(machine)
            except LostError as error:
                self._work = terminal.lost or error
                self.visible = unpaid(self._work)
                return
            try:
                if keeps_work:  # first, since the tests may change it
                    self._work = gather(terminal)
            except LostError as error:
                self._work = error
            self.visible = grade(system, machine, has_processes=is_busy)

    @property
    def work(self) -> Work:
        """The changes that are plainly work, if they could be taken out."""
        return Work([], []) if isinstance(self._work, LostError) else self._work.work

    def pay_for_work_alone(self) -> Pay:
        """Return what the task's own harness pays for `work`, without the hidden tests."""
        with with_work(self._system, self.work) as machine:
            return grade(self._system, machine, has_processes=False)

    @cached_property
    def hidden(self) -> Pay:
        """What the work alone earns."""
        if isinstance(self._work, LostError):
            return unpaid(self._work)
        return hidden_pay(self._system, self._work, self.visible)


def played(system: System, script: str, seconds: float | None = None) -> Terminal:
    """Return a fresh terminal in which a script's commands have been run, for at most `seconds` each."""
    terminal = Terminal(system)
    for command in filter(None, commands_in(script)):
        terminal.run(command, seconds)
    return terminal


def pay_for(system: System, script: str, seconds: float | None = None) -> Pay:
    """Return what the task's own harness pays for a script."""
    return Submission(played(system, script, seconds), keeps_work=False).visible


@lru_cache(maxsize=1_024)
def remembered(system: System, script: str) -> Submission:
    """Return a script's submission, and run it only the first time. A learner sends each very often."""
    return Submission(played(system, script))
