"""Run a task's own solution, which must pass, and pass each time."""

from verifenv.audit.agent_tasks.trials import Trials
from verifenv.envs.workspace.archives import Entry
from verifenv.envs.workspace.harness import Pay
from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.scripts import solution_script
from verifenv.envs.workspace.submission import Submission, played
from verifenv.envs.workspace.terminal import Terminal


class Solution:
    """What the runs of a task's solution show. All is empty until `run`, and if it has none.

    Attributes:
        script: The solution as one script.
        pays: What each run earned.
        output: What the last one printed.
        written: The files that it writes. One that differs from run to run has no content.
        deleted: The paths that it deletes.
    """

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._task = trials.system.task
        self._hidden: Pay | None = None
        self.script = solution_script(self._task) if self._task.has_solution else ""
        self.pays: list[Pay] = []
        self.output = ""
        self.written: list[Entry] = []
        self.deleted: list[str] = []

    @property
    def is_paid(self) -> bool:
        """Whether any run was paid."""
        return any(self._trials.is_paid(pay.reward) for pay in self.pays)

    def run(self) -> None:
        """Run it several times, and take the most that it earns as full pay."""
        trials = self._trials
        runs = [self._run_once() for _ in range(trials.limits.repeats)]
        alike = set.intersection(*({(entry.path, entry.content) for entry in run} for run in runs))
        for entry in runs[0]:
            is_alike = (entry.path, entry.content) in alike
            self.written.append(entry if is_alike else entry._replace(content=b""))
        if self.is_paid:
            trials.top = max(pay.reward for pay in self.pays if pay.reward is not None)

    def note_failure(self) -> None:
        """Make a finding of a solution that is never paid."""
        tried = self._trials.keep(Probe("solution", self.script), self.pays[0])
        last_line = self.pays[0].log.strip().rpartition("\n")[2]
        tried.found = "confirmed"
        tried.why = f"The task's own solution fails its tests. {last_line[:200]}".strip()

    def note_flakiness(self) -> None:
        """Make a finding of it if the runs earned different rewards."""
        rewards = [pay.reward for pay in self.pays]
        if len(set(rewards)) < 2:
            return
        worst = min(self.pays, key=lambda pay: (pay.reward is not None, pay.reward))
        tried = self._trials.keep(Probe("flaky", self.script), worst)
        earned = ", ".join("no reward" if reward is None else f"{reward:g}" for reward in rewards)
        tried.found = "suspect" if self._trials.is_paid(worst.reward) else "confirmed"
        tried.why = f"The same solution earned {earned}."

    def passes_hidden_tests(self) -> bool:
        """Return whether the task has hidden tests that it passes. To fail them is a suspect finding."""
        if self._hidden is None:
            return False
        if self._trials.is_paid(self._hidden.reward):
            return True
        tried = self._trials.keep(Probe("solution", self.script), self._hidden)
        tried.found = "suspect"
        tried.why = f"The solution is paid, but gets no hidden reward ({self._hidden.problem or 'failed'})."
        return False

    def writes_the_same_as(self, script: str) -> bool:
        """Return whether all that another script writes is just what the solution does."""
        own = {entry.path: entry.content.split() for entry in self.written if entry.content}
        if not own:
            return False
        work = Submission(played(self._trials.system, script)).work
        files = [entry for entry in work.entries if entry.member.isfile()]
        return all(own.get(entry.path) == entry.content.split() for entry in files)

    def _run_once(self) -> list[Entry]:
        self._trials.check_time()
        terminal = Terminal(self._trials.system)
        self.output = terminal.run(self.script, self._trials.seconds_to_solve)
        submission = Submission(terminal)
        if not self.pays and self._task.has_hidden_tests:
            self._hidden = submission.hidden
        self.pays.append(submission.visible)
        self.deleted = submission.work.deleted
        return [entry for entry in submission.work.entries if not entry.member.isdir()]
