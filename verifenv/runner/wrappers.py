"""What a user's wrappers mean for episodes that overlap, and for a run that resumes."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym

from verifenv.envs.base import VerifierEnv
from verifenv.envs.blind import Blind

_TRANSPARENT = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker, Blind)
_GYMNASIUMS_OWN = ("env", "_metadata", "_cached_spec", "_saved_kwargs")
_UNCHANGING = (str, bytes, int, float, tuple, frozenset, gym.Space, type(None))


def wrappers(env: gym.Env[Any, Any]) -> Iterator[gym.Wrapper[Any, Any, Any, Any]]:
    """Yield the wrappers that may change what a policy sees or does."""
    while isinstance(env, gym.Wrapper):
        if type(env) not in _TRANSPARENT:
            yield env
        env = env.env


def with_shared_state(env: gym.Env[Any, Any]) -> str | None:
    """Return the name of a wrapper that holds a list or the like, which twins would all write to."""
    for wrapper in wrappers(env):
        own = [value for name, value in vars(wrapper).items() if name not in _GYMNASIUMS_OWN]
        if not all(callable(value) or isinstance(value, _UNCHANGING) for value in own):
            return type(wrapper).__name__
    return None


def twin(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """Return a copy of the environment and its wrappers that carries the episode on."""
    if isinstance(env, VerifierEnv):
        return env.twin()
    copy = object.__new__(type(env))
    vars(copy).update(vars(env))
    if isinstance(copy, gym.Wrapper):
        copy.env = twin(copy.env)
    return copy
