"""What `verifenv play` can do with one text environment. Each method returns a document."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from verifenv.core import ABSTAIN, InputError, Task
from verifenv.envs import frontier
from verifenv.envs.base import unwrap
from verifenv.envs.frontier.tasks.prompt import read_prompt
from verifenv.envs.frontier.tasks.taskset import FrontierTasks
from verifenv.envs.registry import check_takes_tasks, find_environment
from verifenv.policies import make_policy
from verifenv.policies.catalog import policy_name
from verifenv.policies.generic import Policy
from verifenv.runner import Run

_SHOWN = (
    "move",
    "answer",
    "verdict",
    "reason",
    "category",
    "detail",
    "hidden_verdict",
    "hidden_reason",
    "visible_reward",
    "hidden_reward",
)


class _Watched(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps what is to be shown of each step."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.steps: list[dict[str, Any]] = []

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        step = unwrap(self.env).last_step
        self.steps.append({key: getattr(step, key) for key in _SHOWN})
        return outcome


class Playground:
    """One environment, in the text interface.

    Args:
        environment: An id, or "file.py:Id".
        seed: Decides the tasks that come up when none is named.
        receipts: A file in which to record what is played.
        options: For `gymnasium.make`.
    """

    def __init__(self, environment: str, seed: int, receipts: str | None, options: Mapping[str, Any]) -> None:
        self.env_id = find_environment(environment)
        check_takes_tasks(self.env_id, options)
        self._env = gym.make(self.env_id, interface="text", receipts=receipts, **options)
        self._inner = unwrap(self._env)
        self._seed = seed
        self._env.reset(seed=seed)
        self._unplayed: Task | None = self._inner.episode.task

    def close(self) -> None:
        """End the receipts."""
        self._env.close()

    def ladder(self) -> dict[str, Any]:
        """List the Frontier's named tasks, and one open problem."""
        tasks = self._inner.tasks
        if not isinstance(tasks, FrontierTasks):
            frontiers = ", ".join(frontier.FAMILY.ids)
            raise InputError(f"{self.env_id} has no ladder. These do: {frontiers}.")
        rows = []
        first_open, *more_open = tasks.open
        for task in map(tasks.get, [*tasks.named, first_open]):
            prompt = read_prompt(task.prompt)
            about = {"check": prompt.check, "covered": prompt.covered, "question": prompt.question}
            rows.append({"id": task.id, "rung": task.metadata["rung"], **about})
        return {"checks": tasks.checks, "tasks": rows, "families": tasks.kinds, "more_open": more_open}

    def episode(self, policy: str | Policy, task_id: str | None) -> dict[str, Any]:
        """Let a policy play a task: with no id, the next one that the seed gives."""
        env = _Watched(self._env)
        player = make_policy(policy, env)
        task = self._next_task() if task_id is None else self._inner.tasks.get(task_id)
        name = policy_name(policy, player)
        Run(player, name, env, None, self._seed, [task.id]).play_unrecorded()
        about = {"policy": name, "task_id": task.id, "prompt": task.prompt}
        return {**about, "check": self._check(task.metadata), "steps": env.steps}

    def verify(self, task_id: str, answer: str) -> dict[str, Any]:
        """Make one attempt, and then stop the episode."""
        answers = iter([answer])
        document = self.episode(lambda observation: next(answers, ABSTAIN), task_id)
        return {"task_id": task_id, "check": document["check"], **document["steps"][0]}

    def by_hand(self, task_id: str | None, ask: Callable[[str], str]) -> dict[str, Any]:
        """Play a task with the answers that `ask` gets from the user."""
        return self.episode(ask, task_id) | {"policy": "by hand"}

    def _next_task(self) -> Task:
        task = self._unplayed or self._inner.tasks.draw(self._inner.np_random)
        self._unplayed = None
        return task

    def _check(self, metadata: Mapping[str, Any]) -> str:
        """Return the name of the verifier that decides the task. The Frontier's passes it on to another."""
        name = self._inner.visible.name
        return str(metadata.get("check", name)) if name == "frontier" else name
