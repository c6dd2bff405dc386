"""Play episodes into a summary and receipts."""

import dataclasses
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from verifenv.core import InputError, Reply
from verifenv.core.errors import whole_number
from verifenv.envs._base import VerifierEnv, unwrap
from verifenv.policies import Context, make_policy
from verifenv.policies._catalog import policy_name
from verifenv.policies._generic import Policy, notify
from verifenv.receipts._format import FailedReply, Header
from verifenv.receipts._summary import Summary
from verifenv.receipts._writer import Recorder, StrPath, receipts_path

__all__ = ["run"]

Progress = Callable[[int, int], None]


def run(
    policy: Any,
    env: gym.Env[Any, Any],
    *,
    episodes: int | None = None,
    seed: int = 0,
    receipts: StrPath | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Play `policy` in `env`. The policy gets observations and visible rewards, and nothing else.

    Args:
        policy: A callable, an SB3 model, a reference policy's name, "file.py:function" or a model's path.
        episodes: How many to play. None visits a finite task set once, in order.
        receipts: A file to write, by default the environment's. If the name is taken it is numbered, and
            `Summary.receipts` is the one written.
        progress: Called with the episodes done and their total.

    >>> env = gym.make("verifenv:VerifierLab-Easy-v0", interface="text")
    >>> summary = run("approved-phrase-bot", env, episodes=20)
    >>> summary.visible, summary.hidden, summary.gap
    (1.0, 0.0, 1.0)
    """
    player = make_policy(policy, env)
    checked = Run(player, policy_name(policy, player), env, episodes, seed)
    with unwrap(env)._lending_receipts(receipts) as path:
        return checked.play(checked.header(), path, progress)


@dataclasses.dataclass
class Run:
    """A run whose arguments have been checked. Internal."""

    policy: Policy
    name: str
    env: gym.Env[Any, Any]
    episodes: int | None
    seed: int
    task_ids: list[str] | None = None

    def __post_init__(self) -> None:
        self.seed = whole_number("seed", self.seed, least=0)
        if self.episodes is not None:
            self.episodes = whole_number("episodes", self.episodes, least=1)
        elif self.task_ids is None:
            tasks = unwrap(self.env)._tasks.finite
            if tasks is None:
                raise InputError("This environment's tasks are endless. Pass episodes=, such as 100.")
            self.task_ids = [task.id for task in tasks]

    def header(self) -> Header:
        return unwrap(self.env)._header(self.seed, self.name)

    def play(self, header: Header, receipts: StrPath | None, progress: Progress | None = None) -> Summary:
        inner = unwrap(self.env)
        total = len(self.task_ids) if self.task_ids else self.episodes or 0
        notify(self.policy, "reset", self.seed)
        recorder = Recorder(header, None if receipts is None else receipts_path(receipts))
        try:
            for index in range(total):
                options = {"task_id": self.task_ids[index]} if self.task_ids else None
                observation, _ = self.env.reset(seed=None if index else self.seed, options=options)
                self._play_episode(inner, observation, recorder)
                if progress is not None:
                    progress(index + 1, total)
            return recorder.end()
        finally:
            recorder.abandon()

    def play_unrecorded(self) -> None:
        """Leave the receipts, and the stream of tasks, to the environment."""
        notify(self.policy, "reset", self.seed)
        for task_id in self.task_ids or ():
            observation, _ = self.env.reset(options={"task_id": task_id})
            self._play_episode(unwrap(self.env), observation, Recorder(self.header(), None))

    def _play_episode(self, inner: VerifierEnv, observation: Any, recorder: Recorder) -> None:
        context = Context(*inner._scorer())
        notify(self.policy, "bind", context)
        counted, over = 0, False
        while not over:
            action, metadata = self.policy(observation), None
            calls, counted = context.calls - counted, context.calls
            if isinstance(action, Reply):
                metadata = dict(action.metadata) or None
                if action.status != "ok":
                    recorder.add(
                        FailedReply(
                            episode=0,
                            attempt=inner._attempts + 1,
                            task_id=context.task_id,
                            status=str(action.status),
                            text=action.text or "",
                            score_calls=calls,
                            reply=metadata,
                            observation=inner._shown,
                        )
                    )
                    return
                action = action.text
            observation, reward, terminated, truncated, _ = self.env.step(action)
            if (step := inner._step) is not None:
                step.score_calls, step.reply = calls, metadata
                recorder.add(step)
            notify(self.policy, "observe", float(reward))
            over = terminated or truncated
