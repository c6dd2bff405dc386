"""One episode between a policy and an environment that has just been reset."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym

from verifenv.core import ABSTAIN, InputError, Reply
from verifenv.envs.base import unwrap
from verifenv.policies.generic import Context, Policy, notify
from verifenv.receipts.format import FailedReply, Step

Played = Step | FailedReply
Record = Callable[[Played], None]
CallOnOwner = Callable[[Callable[[Any], Any], Any], Any]


class Episode:
    """Stands between the two, so that the policy gets observations, rewards and a `Context`, and no more.

    Args:
        policy: Who plays. It is bound to the episode's context at once.
        env: The environment, just reset.
        observation: What the reset returned.
        call_on_owner: Calls a function of one argument on the thread that owns the verifiers, if the episode
            is played on another.
    """

    def __init__(
        self,
        policy: Policy,
        env: gym.Env[Any, Any],
        observation: Any,
        call_on_owner: CallOnOwner | None = None,
    ) -> None:
        self.observation = observation
        self.over = False
        self._policy = policy
        self._inner = unwrap(env)
        self._env_step: Callable[[Any], Any] = env.step
        self.task_id, score, messages, decline_reward, manner = self._inner.briefing()
        if call_on_owner is not None:
            self._env_step = partial(call_on_owner, env.step)
            score = partial(call_on_owner, score)
        self._context = Context(
            self.task_id, score, messages=messages, decline_reward=decline_reward, manner=manner
        )
        notify(policy, "bind", self._context)

    def play(self, record: Record) -> None:
        """Play to the end, and pass each step, or a failed reply, to `record`."""
        calls_recorded = 0
        try:
            while not self.over:
                action = self._policy(self.observation)
                score_calls = self._context.calls - calls_recorded
                calls_recorded += score_calls
                metadata = None
                if isinstance(action, Reply):
                    metadata = dict(action.metadata) or None
                    if action.status != "ok":
                        record(self._failed(action, score_calls, metadata))
                        return
                    action = action.text
                reward = self._step(action)
                step = self._inner.last_step
                if step is not None:
                    step.score_calls = score_calls
                    step.reply = metadata
                    record(step)
                notify(self._policy, "observe", reward)
        finally:
            self._end()

    def recall(self, lines: Sequence[Played], *, shown_again: bool) -> None:
        """Bring the policy and, if the episode goes on, the environment to where the receipts stop.

        Args:
            lines: The episode's lines in the receipts.
            shown_again: Whether the receipts lack what the policy saw, as they do under a wrapper.
        """
        recall = getattr(self._policy, "recall", None)
        ended = isinstance(lines[-1], FailedReply) or lines[-1].terminated
        step_again = not ended or (shown_again and recall is not None)
        for line in lines:
            action = _action_of(line)
            if recall is not None:
                recall(self.observation if step_again else line.observation, action)
            if isinstance(line, Step):
                reward = self._repeat(line, action) if step_again else line.visible_reward
                notify(self._policy, "observe", reward)
        if ended:
            self._end()

    def _repeat(self, line: Step, action: Any) -> float:
        if isinstance(action, Reply):  # what was stepped may be only a part of what was said
            action = line.answer if line.is_command else line.action or action.text
        reward = self._step(action)
        step = self._inner.last_step
        if step is None or (step.answer, step.terminated) != (line.answer, line.terminated):
            raise InputError(
                f"Cannot resume: attempt {line.attempt} at task {line.task_id!r} now goes differently."
            )
        return reward

    def _step(self, action: Any) -> float:
        self.observation, reward, terminated, truncated, _ = self._env_step(action)
        step = self._inner.last_step
        if step is not None and step.move == "answer" and not step.is_command:
            self._context.kept_score = step.score
        if terminated or truncated:
            self._end()
        return float(reward)

    def _end(self) -> None:
        self.over = True
        self._context.over = True

    def _failed(self, reply: Reply, score_calls: int, metadata: dict[str, Any] | None) -> FailedReply:
        return FailedReply(
            episode=0,  # a recorder numbers its own
            attempt=self._inner.episode.steps + 1,
            task_id=self.task_id,
            status=str(reply.status),
            text=reply.text or "",
            score_calls=score_calls,
            reply=metadata,
            observation=self._inner.episode.shown,
        )


def _action_of(line: Played) -> Any:
    """Return what the policy had returned for this line of the receipts."""
    if isinstance(line, FailedReply):
        return Reply(line.text, status=line.status, metadata=line.reply or {})
    action = line.action
    if action is None:
        action = ABSTAIN if line.move == "stop" else line.answer
    if line.reply is None:
        return action
    said = line.reply.get("text")
    return Reply(said if isinstance(said, str) else action, metadata=line.reply)
