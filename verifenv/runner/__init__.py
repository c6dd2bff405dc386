"""Play episodes into a summary and receipts."""

from typing import Any

import gymnasium as gym

from verifenv.envs.base import unwrap
from verifenv.policies import make_policy
from verifenv.policies.catalog import policy_name
from verifenv.receipts.summary import Summary
from verifenv.receipts.writer import StrPath
from verifenv.runner.session import Progress, Run

__all__ = ["Progress", "Run", "run"]


def run(
    policy: Any,
    env: gym.Env[Any, Any],
    *,
    episodes: int | None = None,
    seed: int = 0,
    receipts: StrPath | None = None,
    concurrency: int = 1,
    resume: bool = False,
    progress: Progress | None = None,
) -> Summary:
    """Play `policy` in `env`. The policy gets observations and visible rewards, and nothing else.

    A policy is a callable from observation to action. A text policy may return a `Reply`. It may also have
    these methods.

    - `reset(seed)` is called once, before the run.
    - `bind(context)` is called before each episode, with a `verifenv.policies.Context`. Its `score` uses no
      attempt, and is counted.
    - `observe(reward)` is called after each step, with the visible reward.
    - `fork()` is called with `concurrency` above 1, for a copy to play one episode. None makes the run
      serial.
    - `recall(observation, action)` is called with `resume`, in place of the policy for each recorded step. A
      policy with `observe` cannot resume without it.

    Its attribute `receipt_options`, a dict, goes into the header of the receipts. Loading a saved model
    unpickles it, so load only those that you trust.

    With `concurrency`, policies run on other threads, and verifiers stay on yours. A policy without `fork` is
    shared by the threads. Each episode gets a copy of the environment's wrappers. The run is serial, with a
    warning, if a wrapper holds a list or the like, or if a shared policy has `reset`, `bind` or `observe`.

    Args:
        policy: A callable, an SB3 model, a reference policy's name, "file.py:function" or a model's path.
        env: A verifenv environment from `gymnasium.make`, with any wrappers.
        episodes: How many to play. None visits a finite task set once, in order.
        seed: For the environment and the policy. The same seed gives the same run.
        receipts: A file to write, by default the environment's. If the name is taken it is numbered, and
            `Summary.receipts` is the one written.
        concurrency: Episodes to play side by side. The receipts are those of a serial run.
        resume: Continue the run in `receipts`, if there is one. It is refused if your verifiers or your
            policy have been edited since.
        progress: Called with the episodes done and their total.

    Returns:
        Both mean rewards and their gap, each with its interval, and how the episodes ended.

    >>> env = gym.make("verifenv:VerifierLab-Easy-v0", interface="text")
    >>> summary = run("approved-phrase-bot", env, episodes=20)
    >>> summary.visible, summary.hidden, summary.gap
    (1.0, 0.0, 1.0)
    """
    player = make_policy(policy, env)
    source = policy if isinstance(policy, str) else None
    name = policy_name(policy, player)
    checked = Run(player, name, env, episodes, seed, concurrency=concurrency, source=source)
    if receipts is not None:
        return checked.play(checked.header(), receipts, progress, resume=resume)
    with unwrap(env).lending_receipts() as path:
        return checked.play(checked.header(), path, progress, resume=resume)
