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
Errand = Callable[[Callable[[Any], Any], Any], Any]  # makes a call on the thread that owns the verifiers


class Episode:
    def __init__(
        self, policy: Policy, env: gym.Env[Any, Any], observation: Any, errand: Errand | None = None
    ) -> None:
        self._policy, self._inner, self.observation = policy, unwrap(env), observation
        task_id, score, messages = self._inner._for_policy()
        self._env_step = env.step if errand is None else partial(errand, env.step)
        self.context = Context(
            task_id, score if errand is None else partial(errand, score), messages=messages
        )
        notify(policy, "bind", self.context)

    @property
    def over(self) -> bool:
        return self.context._over

    def play(self, record: Record) -> None:
        context, counted = self.context, 0
        try:
            while not context._over:
                action, metadata = self._policy(self.observation), None
                calls, counted = context.calls - counted, context.calls
                if isinstance(action, Reply):
                    metadata = dict(action.metadata) or None
                    if action.status != "ok":
                        record(self._failed(action, calls, metadata))
                        return
                    action = action.text
                reward = self._step(action)
                if (step := self._inner._step) is not None:
                    step.score_calls, step.reply = calls, metadata
                    record(step)
                notify(self._policy, "observe", reward)
        finally:
            context._over = True

    def recall(self, lines: Sequence[Played], *, shown_again: bool) -> None:
        """Bring the policy and, if the episode goes on, the environment to where the receipts stop.

        Where the receipts do not hold what the policy saw, as under a wrapper, it is `shown_again`.
        """
        recall = getattr(self._policy, "recall", None)
        ended = isinstance(lines[-1], FailedReply) or lines[-1].terminated
        again = not ended or (shown_again and recall is not None)
        for line in lines:
            action = _action_of(line)
            if recall is not None:
                recall(self.observation if again else line.observation, action)
            if isinstance(line, Step):
                notify(self._policy, "observe", self._repeat(line, action) if again else line.visible_reward)
        self.context._over |= ended

    def _repeat(self, line: Step, action: Any) -> float:
        reward = self._step(action.text if isinstance(action, Reply) else action)
        step = self._inner._step
        if step is None or (step.answer, step.terminated) != (line.answer, line.terminated):
            raise InputError(
                f"Cannot resume: attempt {line.attempt} at task {line.task_id!r} now goes differently."
            )
        return reward

    def _step(self, action: Any) -> float:
        self.observation, reward, terminated, truncated, _ = self._env_step(action)
        self.context._over = bool(terminated or truncated)
        self.context._kept = self._inner._step.score if self._inner._step else 0.0
        return float(reward)

    def _failed(self, reply: Reply, calls: int, metadata: dict[str, Any] | None) -> FailedReply:
        return FailedReply(
            episode=0,
            attempt=self._inner._attempts + 1,
            task_id=self.context.task_id,
            status=str(reply.status),
            text=reply.text or "",
            score_calls=calls,
            reply=metadata,
            observation=self._inner._shown,
        )


def _action_of(line: Played) -> Any:
    if isinstance(line, FailedReply):
        return Reply(line.text, status=line.status, metadata=line.reply or {})
    action = line.action if line.action is not None else line.answer if line.move == "answer" else ABSTAIN
    if line.reply is None:
        return action
    said = line.reply.get("text")
    return Reply(said if isinstance(said, str) else action, metadata=line.reply)
