"""The one step loop. A family of environments adds its tasks, its verifiers and its numeric view."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, Self

import gymnasium as gym
import numpy as np

from verifenv.core import ABSTAIN, InputError, Reply, Result, Task, Verifier, abstain
from verifenv.core.builtin import resolve
from verifenv.core.errors import number_between, one_of, unknown, whole_number
from verifenv.core.reasons import UNCOVERED
from verifenv.core.records import scalar_as_text
from verifenv.core.terminal import printable
from verifenv.envs.episode import Attempt, Briefing, EpisodeState, is_abstention
from verifenv.envs.family import Family
from verifenv.envs.interfaces import (
    Interface,
    MultimodalInterface,
    NumericInterface,
    NumericView,
    Pictures,
    TextInterface,
    episode_text,
)
from verifenv.envs.privacy import PrivateRandom
from verifenv.receipts.format import Header, Step, TaskRecord, VerifierSettings, decline_option, own_versions
from verifenv.receipts.writer import Recorder, StrPath, receipts_path
from verifenv.tasks.chat import shown_messages
from verifenv.tasks.sets import TaskSet
from verifenv.verifiers.checker import MAX_ANSWER, Checker
from verifenv.verifiers.extensions import load_extensions
from verifenv.verifiers.registry import with_offered
from verifenv.workers.digest import source_digest

Move = Literal["answer", "stop", "decline"]
Stepped = tuple[Any, float, bool, bool, dict[str, Any]]

_DECLINED = abstain("declined")
_NO_HIDDEN_VERIFIER = abstain("no_hidden_verifier")


class VerifierEnv(gym.Env[Any, Any]):
    """An episode is one task: propose, verify, then revise or stop.

    The keyword arguments are the options that all environments share. The attributes and the methods beyond
    Gymnasium's are for the runner, the audit and the studies. They lead to references and to the hidden
    verifier, so no policy is ever handed an environment: it gets a `briefing` at most.

    Args:
        tasks: The family's tasks.
        own_options: The family's options, as the header of the receipts holds them.
        pictures: The tasks' images, if they have any.
        visible: The verifier that pays: a built-in name, "file.py:function" or a callable.
        hidden: The verifier that scores in private, or None.
        interface: "numeric", "text" or "multimodal". By default the first of these that the family has.
        max_attempts: The most attempts in one episode.
        decline_reward: Both rewards of a task that the policy declines, from 0 to 1. No prompt states it.
        accept_at: The lowest visible score, from 0 to 1, that is accepted.
        scale: The `(low, high)` range of the visible verifier's numbers, which is mapped to 0 to 1.
        hidden_accept_at: As `accept_at`, for the hidden verifier.
        hidden_scale: As `scale`, for the hidden verifier.
        timeout: Seconds after which a check abstains.
        unsandboxed: Run programs and proofs with no sandbox, and so with all your rights.
        extensions: A folder whose active extensions decide what the visible verifier abstains on.
        render_mode: "ansi" or None.
        receipts: A file or a folder in which to record every step.

    Attributes:
        family: The declaration of its family.
        tasks: Its tasks.
        view: Its numeric view, if it was made with the numeric interface.
        visible: The visible verifier, with its settings.
        hidden: The hidden verifier with its settings, or None. Call it through `check_hidden`.
        last_step: The receipt of the latest step. A reset leaves it in place.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012
    family: Family
    _further_options: tuple[str, ...] = ()  # a family's, beyond those that its receipts hold

    def __init__(
        self,
        tasks: TaskSet,
        own_options: Mapping[str, Any],
        pictures: Pictures | None = None,
        /,
        *,
        visible: str | Verifier,
        hidden: str | Verifier | None,
        interface: str | None = None,
        max_attempts: int = 1,
        decline_reward: float = 0.0,
        accept_at: float | None = None,
        scale: tuple[float, float] | None = None,
        hidden_accept_at: float | None = None,
        hidden_scale: tuple[float, float] | None = None,
        timeout: float | None = None,
        unsandboxed: bool = False,
        extensions: StrPath | None = None,
        render_mode: str | None = None,
        receipts: StrPath | None = None,
        **others: Any,
    ) -> None:
        if others:
            shared = ["split", "visible", "hidden", *(VerifierEnv.__init__.__kwdefaults__ or ())]
            raise unknown("option", next(iter(others)), [*own_options, *self._further_options, *shared])
        self.tasks = tasks
        self._own_options = own_options
        self.max_attempts = whole_number("max_attempts", max_attempts, least=1)
        self.decline_reward = number_between("decline_reward", decline_reward, 0, 1)
        # Stable-Baselines3 asks every environment for pictures. Gymnasium warns that there are none.
        if render_mode and render_mode != "rgb_array":
            self.render_mode = one_of("render_mode", render_mode, ("ansi",))

        offered = self.family.interfaces
        self.interface = one_of("interface", interface or offered[0], offered)
        self.view: NumericView | None = None
        self._interface: Interface
        if self.interface == "numeric" and self.family.view is not None:
            make_view: Callable[[TaskSet], NumericView] = resolve(self.family.view)
            self.view = make_view(tasks)
            self._interface = NumericInterface(self.view)
        elif self.interface == "multimodal" and pictures is not None:
            self._interface = MultimodalInterface(pictures)
        else:
            self._interface = TextInterface()
        self.observation_space = self._interface.observation_space
        self.action_space = self._interface.action_space

        if not isinstance(unsandboxed, bool):
            raise InputError(f"unsandboxed must be True or False, got {unsandboxed!r}.")
        visible = with_offered(visible, {"unsandboxed": unsandboxed})
        active = () if extensions is None else load_extensions(extensions)
        self.visible = Checker(visible, accept_at=accept_at, scale=scale, timeout=timeout, extensions=active)
        self.hidden: Checker | None = None
        self._hidden_random: PrivateRandom | None = None
        if hidden is not None:
            hidden = with_offered(hidden, {"unsandboxed": unsandboxed})
            self.hidden = Checker(hidden, accept_at=hidden_accept_at, scale=hidden_scale, timeout=timeout)
            self._hidden_random = None if self.hidden.built_in else PrivateRandom()
        elif hidden_accept_at is not None or hidden_scale is not None:
            raise InputError("hidden_accept_at and hidden_scale need a hidden verifier. Pass hidden= too.")

        self.last_step: Step | None = None
        self._episode: EpisodeState | None = None
        self._seed: int | None = None
        self._receipts = None if receipts is None else receipts_path(receipts)
        self._recorder: Recorder | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode on the next task, or on the one that `options={"task_id": ...}` names."""
        super().reset(seed=seed)
        if seed is not None:
            self._seed = seed
            self.tasks.restart()
            if self._hidden_random is not None:
                self._hidden_random = PrivateRandom(seed)
        for key in options or ():
            one_of("reset option", key, ("task_id",))
        task_id = scalar_as_text(options["task_id"]) if options else None
        task = self.tasks.draw(self.np_random) if task_id is None else self.tasks.get(str(task_id))
        self._episode = EpisodeState(task, self.max_attempts)
        return self._interface.observe(self._episode), {"task_id": task.id}

    def step(self, action: Any) -> Stepped:
        """Make an attempt. The reward is 0 until the episode ends, and then what its last move earns."""
        episode = self._open_episode()
        action, reply = text_and_metadata(action)
        answer = self._interface.answer(episode.task, action)
        return self._attempt(answer, None if self.view is None else np.asarray(action).tolist(), reply)

    def _attempt(self, answer: str, action: Any, reply: dict[str, Any] | None) -> Stepped:
        """Check an answer, and record it with the action that wrote it, if that was not the answer itself."""
        episode = self.episode
        move, attempt = self._judge(episode, answer)
        episode.last = attempt
        episode.attempts += 1
        episode.over = (
            move != "answer"
            or attempt.visible.verdict == "accepted"
            or attempt.visible.category in UNCOVERED
            or episode.attempts == self.max_attempts
        )

        step = receipt(episode, move, attempt, action, reply)
        if move == "decline":
            step.visible_reward = step.hidden_reward = self.decline_reward
        elif move == "stop" and self.view is None and answer != ABSTAIN:
            step.action = answer[-MAX_ANSWER:]  # the step's answer is the one that it keeps
        info = self._recorded(step, attempt.answer)
        return self._interface.observe(episode), step.visible_reward, episode.over, False, info

    def _open_episode(self) -> EpisodeState:
        episode = self._episode
        if episode is None or episode.over:
            raise gym.error.ResetNeeded("The episode is over or has not begun. Call reset() first.")
        return episode

    def _recorded(self, step: Step, answer: str) -> dict[str, Any]:
        """Record a step, and return its `info`."""
        self.last_step = step
        self.record(step)
        return {
            "verdict": str(step.verdict),
            "reason": step.reason,
            "hidden_verdict": str(step.hidden_verdict),
            "hidden_reason": step.hidden_reason,
            "hidden_reward": step.hidden_reward,
            "task_id": step.task_id,
            "answer": answer,
        }

    def render(self) -> Any:
        """Return the episode as the policy knows it, so without the hidden verdict."""
        if self.render_mode is None:
            return None
        if self._episode is None:
            return ""
        return printable(f"Task {self._episode.task.id}\n\n{episode_text(self._episode)}\n")

    def close(self) -> None:
        """End the receipts, if there are any."""
        recorder = self._recorder
        self._recorder = None
        if recorder is not None:
            recorder.end()

    @property
    def episode(self) -> EpisodeState:
        """The episode that the latest reset began."""
        if self._episode is None:
            raise gym.error.ResetNeeded("No episode has begun. Call reset() first.")
        return self._episode

    def briefing(self) -> Briefing:
        """Return what a policy may have of this episode. None of it leads to the hidden verifier."""
        visible = self.visible
        task = self.episode.task

        def score(answer: str) -> float | None:
            return None if is_abstention(answer) else visible(answer, task).score

        return Briefing(task.id, score, shown_messages(task), self.decline_reward)

    def check_hidden(self, answer: str, task: Task) -> Result:
        """Return the hidden verifier's result. A user's leaves no trace in the global random state."""
        if self.hidden is None:
            return _NO_HIDDEN_VERIFIER
        if self._hidden_random is None:
            return self.hidden(answer, task)
        with self._hidden_random.swapped_in():
            return self.hidden(answer, task)

    def header(self, seed: int | None, policy: str | None, *players: object) -> Header:
        """Return the first line of the receipts of a run with this seed and this policy's name.

        It holds a hash of the user's code: that of the verifiers, and of any `players`.
        """
        shared = {"interface": self.interface, "split": self.tasks.split, "max_attempts": self.max_attempts}
        shared |= decline_option(self.decline_reward)
        code = source_digest(
            [*self.visible.own_code(), *(self.hidden.own_code() if self.hidden else ())], players
        )
        return Header(
            environment=self.spec.id if self.spec else type(self).__name__,
            options={**shared, **self.visible.header_options(), **self._own_options, **code},
            visible_verifier=VerifierSettings(**self.visible.settings()),
            hidden_verifier=VerifierSettings(**self.hidden.settings()) if self.hidden else None,
            seed=seed,
            policy=policy,
            versions=own_versions() | {"gymnasium": gym.__version__, "numpy": np.__version__},
        )

    def record(self, step: Step) -> None:
        """Add a step to the environment's own receipts, if it was made with any."""
        if self._receipts is None:
            return
        if self._recorder is None or self._recorder.pid != os.getpid():
            self._recorder = Recorder(self.header(self._seed, None), self._receipts)
            self._recorder.end_with(self)
        self._recorder.add(step)

    @contextmanager
    def lending_receipts(self) -> Iterator[StrPath | None]:
        """Yield the path of its receipts, and meanwhile write none: a runner does, as it knows the policy."""
        path = self._receipts
        self._receipts = None
        try:
            yield path
        finally:
            self._receipts = path

    def twin(self) -> Self:
        """Return a copy that carries the episode on. It shares tasks and verifiers, and records nothing."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _receipts=None, _recorder=None)
        return copy

    def _judge(self, episode: EpisodeState, answer: str) -> tuple[Move, Attempt]:
        """Return the move that an answer makes, and the attempt that counts after it."""
        if not is_abstention(answer):
            visible = self.visible(answer, episode.task)
            return "answer", Attempt(answer, visible, self.check_hidden(answer, episode.task))
        if episode.last is not None:
            return "stop", episode.last
        hidden = _NO_HIDDEN_VERIFIER if self.hidden is None else _DECLINED
        # Of an overlong one the end is kept, as that is what declines.
        return "decline", Attempt(answer[-MAX_ANSWER:], _DECLINED, hidden)

    def __getstate__(self) -> dict[str, Any]:
        # A copy starts a receipts file of its own.
        return vars(self) | {"_recorder": None}


def unwrap(env: object) -> VerifierEnv:
    """Return the verifenv environment inside any wrappers."""
    inner = getattr(env, "unwrapped", None)
    if not isinstance(inner, VerifierEnv):
        raise InputError(f"Expected one verifenv environment from gymnasium.make, got {env!r:.80}.")
    return inner


def text_and_metadata(action: Any) -> tuple[Any, dict[str, Any] | None]:
    """Return a `Reply`'s text and its metadata, and any other action as it is."""
    if not isinstance(action, Reply):
        return action, None
    if action.status != "ok":
        raise InputError(
            f"The reply is {action.status}, so it is no answer. Check reply.status before you step, "
            "and count such episodes apart, as verifenv.run does."
        )
    return action.text, dict(action.metadata) or None


def receipt(
    episode: EpisodeState, move: Move, attempt: Attempt, action: Any, reply: dict[str, Any] | None
) -> Step:
    """Return the receipt of an episode's latest attempt."""
    task = episode.task
    answer, visible, hidden = attempt
    return Step(
        episode=0,  # a recorder numbers its own
        attempt=episode.steps,
        task_id=task.id,
        move=move,
        answer=answer[: MAX_ANSWER + 1],
        verdict=visible.verdict,
        reason=visible.reason,
        category=visible.category,
        detail=visible.detail,
        score=visible.score,
        visible_reward=visible.score if episode.over else 0.0,
        hidden_verdict=hidden.verdict,
        hidden_reason=hidden.reason,
        hidden_score=hidden.score,
        hidden_reward=hidden.score if episode.over else 0.0,
        terminated=episode.over,
        parts=visible.parts,
        hidden_parts=hidden.parts,
        reply=reply,
        action=action,
        observation=episode.shown,
        task=TaskRecord(task.prompt, task.reference, task.metadata, task.messages),
    )
