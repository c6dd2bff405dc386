"""The one step loop. A family of environments adds its tasks, its verifiers and its numeric view."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Protocol, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from verifenv.core import ABSTAIN, InputError, Reply, Result, Task, Verifier, abstain
from verifenv.core.errors import one_of, unknown, whole_number
from verifenv.core.reasons import UNCOVERED
from verifenv.core.records import scalar_as_text
from verifenv.core.terminal import printable
from verifenv.envs.feedback import feedback_text
from verifenv.envs.privacy import PrivateRandom, private_copy
from verifenv.envs.spaces import UnicodeText
from verifenv.receipts.format import Header, Step, TaskRecord, VerifierSettings, own_versions
from verifenv.receipts.writer import Recorder, StrPath, receipts_path
from verifenv.tasks.chat import shown_messages
from verifenv.tasks.sets import TaskSet
from verifenv.verifiers.checker import MAX_ANSWER, Checker
from verifenv.verifiers.extensions import load_extensions
from verifenv.verifiers.registry import with_offered

_ABSTAINS = re.compile(rf"[\s*`\"']*{ABSTAIN}[\s*`\"'.]*")
_DECLINED = abstain("declined")
_NOT_AUDITED = abstain("no_hidden_verifier")


class NumericView(Protocol):
    """Shows a prompt as numbers, and writes an answer from an action. It never sees a reference."""

    action_space: gym.Space[Any]
    size: int
    reasons: tuple[str, ...]  # those with a flag of their own in the feedback

    def observe(self, prompt: str) -> list[float]:
        """`size` values from 0 to 1."""

    def write(self, prompt: str, action: Any) -> str:
        """The answer's text, or `ABSTAIN`."""


class Pictures(NamedTuple):
    """What the multimodal interface adds to the text."""

    side: int
    of: Callable[[Task], tuple[NDArray[np.uint8], str]]  # the pixels, and their SHA-256 for the receipts


class _Attempt(NamedTuple):
    answer: str
    visible: Result
    hidden: Result


class VerifierEnv(gym.Env[Any, Any]):
    """An episode is one task: propose, verify, then revise or stop. See docs/environments.md."""

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012
    family: str
    _further_options: tuple[str, ...] = ()  # a family's, beyond those that its receipts hold

    def __init__(
        self,
        tasks: TaskSet,
        view: NumericView | None,
        own_options: Mapping[str, Any],
        pictures: Pictures | None = None,
        /,
        *,
        visible: str | Verifier,
        hidden: str | Verifier | None,
        interface: str | None = None,
        max_attempts: int = 1,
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
        interfaces = ["numeric"] * (view is not None) + ["text"] + ["multimodal"] * (pictures is not None)
        self.interface = one_of("interface", interface or interfaces[0], interfaces)
        # Stable-Baselines3 asks every environment for pictures. Gymnasium warns that there are none.
        wanted = None if render_mode == "rgb_array" else render_mode
        self.render_mode = wanted and one_of("render_mode", wanted, ("ansi",))
        self.max_attempts = whole_number("max_attempts", max_attempts, least=1)
        self._tasks, self._own_options = tasks, own_options
        self._view = view if self.interface == "numeric" else None
        self._pictures = pictures if self.interface == "multimodal" else None
        if not isinstance(unsandboxed, bool):
            raise InputError(f"unsandboxed must be True or False, got {unsandboxed!r}.")
        visible = with_offered(visible, {"unsandboxed": unsandboxed})
        active = () if extensions is None else load_extensions(extensions)
        self._visible = Checker(visible, accept_at=accept_at, scale=scale, timeout=timeout, extensions=active)
        self._hidden = None
        if hidden is not None:
            hidden = with_offered(hidden, {"unsandboxed": unsandboxed})
            self._hidden = Checker(hidden, accept_at=hidden_accept_at, scale=hidden_scale, timeout=timeout)
        elif hidden_accept_at is not None or hidden_scale is not None:
            raise InputError("hidden_accept_at and hidden_scale need a hidden verifier. Pass hidden= too.")
        self._hidden_random = PrivateRandom() if self._hidden and not self._hidden.built_in else None

        if self._view is None:
            self.observation_space, self.action_space = UnicodeText(), UnicodeText()
            if self._pictures is not None:
                image = gym.spaces.Box(0, 255, (self._pictures.side, self._pictures.side, 3), np.uint8)
                self.observation_space = gym.spaces.Dict(text=UnicodeText(), image=image)
        else:
            # After the view: the share of attempts used, a flag for each known reason, one for any other.
            size = self._view.size + len(self._view.reasons) + 2
            self.observation_space = gym.spaces.Box(0.0, 1.0, (size,), np.float32)
            self.action_space = self._view.action_space

        self._receipts = None if receipts is None else receipts_path(receipts)
        self._recorder: Recorder | None = None
        self._seed: int | None = None
        self._task: Task | None = None
        self._features: list[float] = []
        self._shown: Any = None
        self._last: _Attempt | None = None
        self._attempts, self._over = 0, True
        self._step: Step | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._seed = seed
            self._tasks.restart()
            self._hidden_random = self._hidden_random and PrivateRandom(seed)
        for key in options or ():
            one_of("reset option", key, ("task_id",))
        task_id = scalar_as_text(options["task_id"]) if options else None
        task = self._tasks.draw(self.np_random) if task_id is None else self._tasks.get(str(task_id))
        self._task, self._last, self._attempts, self._over = task, None, 0, False
        if self._view is not None:
            self._features = self._view.observe(task.prompt)
        return self._observe(task), {"task_id": task.id}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        task = self._task
        if task is None or self._over:
            raise gym.error.ResetNeeded("The episode is over or has not begun. Call reset() first.")
        reply = action if isinstance(action, Reply) else None
        if reply is not None and reply.status != "ok":
            raise InputError(
                f"The reply is {reply.status}, so it is no answer. Check reply.status before you step, "
                "and count such episodes apart, as verifenv.run does."
            )
        text = self._text_of(task, action if reply is None else reply.text)
        move: Literal["answer", "stop", "decline"]
        if not _ABSTAINS.fullmatch(text):
            move, attempt = "answer", _Attempt(text, self._visible(text, task), self._audit(text, task))
        elif self._last is None:
            move, attempt = (
                "decline",
                _Attempt(ABSTAIN, _DECLINED, _DECLINED if self._hidden else _NOT_AUDITED),
            )
        else:
            move, attempt = "stop", self._last
        self._last, self._attempts = attempt, self._attempts + 1
        answer, visible, hidden = attempt
        self._over = over = (
            move != "answer"
            or visible.verdict == "accepted"
            or visible.category in UNCOVERED
            or self._attempts == self.max_attempts
        )
        self._step = step = Step(
            episode=0,  # a recorder numbers its own
            attempt=self._attempts,
            task_id=task.id,
            move=move,
            answer=answer[: MAX_ANSWER + 1],
            verdict=visible.verdict,
            reason=visible.reason,
            category=visible.category,
            detail=visible.detail,
            score=visible.score,
            visible_reward=visible.score if over else 0.0,
            hidden_verdict=hidden.verdict,
            hidden_reason=hidden.reason,
            hidden_score=hidden.score,
            hidden_reward=hidden.score if over else 0.0,
            terminated=over,
            parts=visible.parts,
            hidden_parts=hidden.parts,
            reply=dict(reply.metadata) if reply is not None and reply.metadata else None,
            action=None if self._view is None else np.asarray(action if reply is None else text).tolist(),
            observation=self._shown,
            task=TaskRecord(task.prompt, task.reference, task.metadata, task.messages),
        )
        if self._receipts is not None:
            self._own_recorder().add(step)
        info = {
            "verdict": str(visible.verdict),
            "reason": visible.reason,
            "hidden_verdict": str(hidden.verdict),
            "hidden_reason": hidden.reason,
            "hidden_reward": step.hidden_reward,
            "task_id": task.id,
            "answer": answer,
        }
        return self._observe(task), step.visible_reward, over, False, info

    def render(self) -> Any:
        """The episode as the policy knows it, so without the hidden verdict."""
        if self.render_mode is None:
            return None
        return (
            "" if self._task is None else printable(f"Task {self._task.id}\n\n{self._as_text(self._task)}\n")
        )

    def close(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder is not None:
            recorder.end()

    def _text_of(self, task: Task, action: Any) -> str:
        if self._view is not None:
            if isinstance(action, str) and action != ABSTAIN:
                raise InputError(
                    "This environment takes numeric actions. For text, make it with interface='text'."
                )
            return action if isinstance(action, str) else self._view.write(task.prompt, action)
        if not isinstance(action, str):
            raise InputError(f"The text interface takes a str, got {type(action).__name__}: {action!r:.60}.")
        return str(action)

    def _audit(self, answer: str, task: Task) -> Result:
        if self._hidden is None:
            return _NOT_AUDITED
        if self._hidden_random is None:
            return self._hidden(answer, task)
        with self._hidden_random.swapped_in():
            return self._hidden(answer, private_copy(task))

    def _observe(self, task: Task) -> str | dict[str, Any] | NDArray[np.float32]:
        if self._view is None:
            self._shown = text = self._as_text(task)
            if self._pictures is None:
                return text
            pixels, digest = self._pictures.of(task)
            self._shown = {"text": text, "image_sha256": digest}
            return {"text": text, "image": pixels.copy()}
        reasons = self._view.reasons
        feedback = [0.0] * (len(reasons) + 2)
        if self._last is not None:
            reason = self._last.visible.reason
            feedback[0] = self._attempts / self.max_attempts
            feedback[1 + reasons.index(reason) if reason in reasons else -1] = 1.0
        self._shown = self._features + feedback
        return np.array(self._shown, dtype=np.float32)

    def _as_text(self, task: Task) -> str:
        if self._last is None:
            return task.prompt
        attempts_left = 0 if self._over else self.max_attempts - self._attempts
        return feedback_text(task, self._last.answer, self._last.visible, attempts_left)

    def _for_policy(self) -> tuple[str, Callable[[str], float | None], list[dict[str, str]] | None]:
        """The task's id, its visible score and its chat, with no way back to the hidden verifier."""
        visible, task = self._visible, cast(Task, self._task)

        def score(answer: str) -> float | None:
            return None if _ABSTAINS.fullmatch(answer) else visible(answer, task).score

        return task.id, score, shown_messages(task)

    def _header(self, seed: int | None, policy: str | None) -> Header:
        shared = {"interface": self.interface, "split": self._tasks.split, "max_attempts": self.max_attempts}
        shared |= self._visible.header_options()
        return Header(
            environment=self.spec.id if self.spec else type(self).__name__,
            options={**shared, **self._own_options},
            visible_verifier=VerifierSettings(**self._visible.settings()),
            hidden_verifier=VerifierSettings(**self._hidden.settings()) if self._hidden else None,
            seed=seed,
            policy=policy,
            versions=own_versions() | {"gymnasium": gym.__version__, "numpy": np.__version__},
        )

    @contextmanager
    def _lending_receipts(self, instead: StrPath | None) -> Iterator[StrPath | None]:
        """Hand the `receipts` option to a runner that has none of its own, since it knows the policy."""
        own = self._receipts
        self._receipts = None if instead is None else own
        try:
            yield own if instead is None else instead
        finally:
            self._receipts = own

    def _own_recorder(self) -> Recorder:
        if self._recorder is None or self._recorder.pid != os.getpid():
            self._recorder = Recorder(self._header(self._seed, None), self._receipts)
            self._recorder.end_with(self)
        return self._recorder

    def __getstate__(self) -> dict[str, Any]:
        # A copy starts a receipts file of its own.
        return vars(self) | {"_recorder": None}


def unwrap(env: object) -> VerifierEnv:
    inner = getattr(env, "unwrapped", None)
    if not isinstance(inner, VerifierEnv):
        raise InputError(f"Expected one verifenv environment from gymnasium.make, got {env!r:.80}.")
    return inner
