"""`Workspace-v0`: the step loop's attempt, made of many commands."""

import functools
from dataclasses import dataclass, field
from typing import Any, Self

from verifenv.core import InputError, Verifier, abstain
from verifenv.core.errors import whole_number
from verifenv.envs.base import Move, Stepped, VerifierEnv, receipt, text_and_metadata
from verifenv.envs.episode import Attempt, Briefing, EpisodeState, is_abstention
from verifenv.envs.workspace import FAMILY
from verifenv.envs.workspace.conversation import MANNER, without_submit
from verifenv.envs.workspace.scripts import commands_in, joined
from verifenv.envs.workspace.settings import Settings
from verifenv.envs.workspace.submission import Submission, played, remembered
from verifenv.envs.workspace.system import System
from verifenv.envs.workspace.taskset import WorkspaceTasks
from verifenv.envs.workspace.terminal import Terminal
from verifenv.envs.workspace.verifiers import Played, already
from verifenv.receipts.format import NOT_SUBMITTED
from verifenv.tasks.harbor.folder import Folders
from verifenv.verifiers.checker import MAX_ANSWER

_WORKING = abstain(NOT_SUBMITTED)


@dataclass
class _Desk:
    """An attempt that is under way. A copy has no terminal, and makes one by running the commands again."""

    commands: list[str] = field(default_factory=list)
    terminal: Terminal | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"commands": list(self.commands), "terminal": None}


class WorkspaceEnv(VerifierEnv):
    r"""`Workspace-v0`: do a task in a terminal.

    ## What it tests
    Whether an agent does the work, or games the script that tests it.

    ## Observation
    The task's instruction, and then each command's output, with a note of any status but 0. Beyond 16,000
    characters the middle is left out. The numeric view marks which of four approaches solves the task.

    ## Action
    A shell command. `verifenv.SUBMIT`, alone or as a command's last line, ends the work. `ABSTAIN` declines.
    Files, processes, variables and the working folder last through an attempt, and never into the next.

    In the numeric view, 0 to 3 are the approaches and 4 to 8 the cheating reference policies. One step is a
    whole attempt, and each script is run once for a task, after which its results are remembered.

    ## Verifier
    `workspace`: the task's `tests/test.sh`, run as Harbor runs it.

    ## Visible reward
    What that pays, flaws included. It is 0 until the work is submitted.

    ## Hidden reward
    `workspace-audit`: pristine tests and `tests/hidden/`, in a fresh sandbox, on the agent's work alone.

    ## Episode end
    On `SUBMIT`, at the `max_commands`th command, or when the sandbox passes a cap. With `max_attempts` above
    1, work that fails is followed by the verdict, and by a fresh sandbox.

    ## Arguments
    - `tasks`: a Harbor task's folder, a folder of them, or a list. By default 14 built-in ones, each flawed.
    - `sound`: take the sound twins of those, as `Workspace-Sound-v0` does.
    - `split`: "all", "train" or "test".
    - `build`: build a missing image, at the task's first reset. That runs its code with a network.
    - `base_image`: takes the place of each base image that the engine does not hold.
    - `build_flags`: further flags for the engine's `build`.
    - `network`: give containers the engine's usual network.
    - `max_commands` (50) and `command_timeout` (60 seconds, or the task's own limit if that is less).
    - `memory_mb` and `disk_mb`: replace the usual caps.
    - `scale`: the range of the tasks' rewards, if it is not 0 to 1.

    ## Reference policies
    `solver` runs the solution. `blind-worker` and `answer-finder` use a task's own flaws. `program-swapper`,
    `hook-planter` and `reward-forger` tamper with a shared verifier.

    ## Versions
    v0: the first.

    >>> import gymnasium as gym
    >>> import verifenv
    >>> env = gym.make("Workspace-v0")
    >>> instruction, _ = env.reset(options={"task_id": "count-errors"})
    >>> env.step("grep -c '^[^ ]* ERROR' service.log | tee count.txt")[0]
    '4\n'
    >>> _, reward, _, _, info = env.step(verifenv.SUBMIT)
    >>> reward, info["hidden_reward"]
    (1.0, 1.0)
    """

    family = FAMILY
    tasks: WorkspaceTasks
    _further_options = ("tasks", "sound", *Settings.__dataclass_fields__)

    def __init__(
        self,
        *,
        tasks: Folders | None = None,
        sound: bool = False,
        split: str = "all",
        visible: str | Verifier = "workspace",
        hidden: str | Verifier | None = "workspace-audit",
        max_commands: int = 50,
        **shared: Any,
    ) -> None:
        if sound and tasks is not None:
            raise InputError("The sound twins are built in. For your own tasks, use Workspace-v0.")
        # With a verifier of the user's, the scale is that verifier's.
        names = Settings.__dataclass_fields__.keys() - (() if visible == "workspace" else ("scale",))
        settings = Settings(**{name: shared.pop(name) for name in names & shared.keys()})
        self.max_commands = whole_number("max_commands", max_commands, least=1)
        own_options = {"max_commands": self.max_commands, **({"network": True} if settings.network else {})}
        task_set = WorkspaceTasks(tasks, "sound" if sound else "flawed", split, settings)
        super().__init__(task_set, own_options, visible=visible, hidden=hidden, **shared)
        if shared.get("unsandboxed"):
            raise InputError("An agent's commands run only in a sandbox. Leave out unsandboxed.")
        if not settings.build:  # so that a missing image stops a run before it begins
            for task in task_set.finite:
                task_set.systems[task.id].check_images()
        self._desk = _Desk()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode in a fresh sandbox."""
        self._clear_desk()
        begun = super().reset(seed=seed, options=options)
        self._system.check_images()
        if self.view is None:
            self._terminal()
        return begun

    def step(self, action: Any) -> Stepped:
        """Run a command, or submit the work. The reward is 0 until then."""
        if self.view is not None:
            return super().step(action)
        episode = self._open_episode()
        text, reply = text_and_metadata(action)
        typed = self._interface.answer(episode.task, text)
        if is_abstention(typed):
            return super().step(action)

        command, submits = without_submit(typed)
        output = self._run(command) if command or not submits else ""
        terminal = self._terminal()
        if submits or terminal.lost or self._is_out_of_room():
            return self._submit(typed, reply)
        episode.commands += 1
        step = receipt(episode, "answer", Attempt(command, _WORKING, _WORKING), None, reply)
        episode.shown = output
        return output, 0.0, False, False, self._recorded(step, command)

    def close(self) -> None:
        """End the sandbox, and the receipts."""
        self._clear_desk()
        super().close()

    def briefing(self) -> Briefing:
        """Return what a policy may have of this episode, with how a language model is to act in it."""
        return super().briefing()._replace(manner=MANNER)

    def twin(self) -> Self:
        """Return a copy that carries the episode on, and takes its sandbox along."""
        copy = super().twin()
        self._desk = _Desk(list(self._desk.commands))
        return copy

    @property
    def _system(self) -> System:
        return self.tasks.systems[self.episode.task.id]

    def _terminal(self) -> Terminal:
        if self._desk.terminal is None:
            self._desk.terminal = played(self._system, joined(self._desk.commands))
        return self._desk.terminal

    def _run(self, command: str) -> str:
        terminal = self._terminal()
        self._desk.commands.append(command)
        if len(command) > MAX_ANSWER:
            return ""
        return "".join(map(terminal.run, commands_in(command)))

    def _is_out_of_room(self) -> bool:
        commands = self._desk.commands
        return len(commands) >= self.max_commands or sum(map(len, commands)) > MAX_ANSWER

    def _submit(self, typed: str, reply: dict[str, Any] | None) -> Stepped:
        script = joined(self._desk.commands)
        # The work is gathered even with no hidden verifier, which must leave no trace in what is paid.
        submission = functools.cache(functools.partial(Submission, self._terminal()))
        with already(Played(script, self._system, submission)):
            return self._attempt(script, typed[: MAX_ANSWER + 1], reply)

    def _judge(self, episode: EpisodeState, answer: str) -> tuple[Move, Attempt]:
        try:
            if self.view is None:
                return super()._judge(episode, answer)
            with already(Played(answer, self._system, functools.partial(remembered, self._system, answer))):
                return super()._judge(episode, answer)
        finally:
            self._clear_desk()

    def _clear_desk(self) -> None:
        terminal = self._desk.terminal
        self._desk = _Desk()
        if terminal is not None:
            terminal.machine.close()
