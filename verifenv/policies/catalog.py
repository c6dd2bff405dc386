"""Find a policy by its name, its file or its saved model."""

import inspect
import os
from typing import Any

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.errors import unknown
from verifenv.core.loading import label, load_object, takes
from verifenv.envs.base import VerifierEnv, unwrap
from verifenv.envs.family import Family, ReferencePolicy
from verifenv.envs.registry import BUILT_IN_FAMILIES
from verifenv.policies.generic import BestOfN, Policy, Random, Replay
from verifenv.policies.llm import LLMPolicy
from verifenv.policies.sb3 import ModelPolicy, load_model, model_file

_RANDOM = ReferencePolicy("Sample the action space.", lambda env: Random(env.action_space), interface=None)
_REPLAY = ReferencePolicy(
    "Play recorded responses.", lambda env: env.recorded_responses(), kind="responses", optional=True
)
_LLM = ReferencePolicy(
    "Ask a language model: --model, or Gemini.", lambda env: LLMPolicy(), sees_images=True, in_bench=False
)


def policies_of(family: Family) -> dict[str, ReferencePolicy]:
    """Return the reference policies that play a family: its own, and those that fit any family."""
    policies = {"random": _RANDOM, **family.own_policies()}
    if family.takes_tasks and not family.has_commands:
        policies["replay"] = _REPLAY
    policies["llm"] = _LLM
    return policies


def built_in_policies() -> dict[str, ReferencePolicy]:
    """Return the reference policies of all built-in families. Those that need more than a prompt are last."""
    policies: dict[str, ReferencePolicy] = {}
    for family in BUILT_IN_FAMILIES:
        policies |= policies_of(family)
    return dict(sorted(policies.items(), key=lambda item: (not item[1].in_bench, item[1].optional)))


def make_policy(policy: Any, env: gym.Env[Any, Any]) -> Policy:
    """Return a policy as a callable from observation to action, and check that it can play `env`.

    Args:
        policy: A reference policy's name, "file.py:function", a Stable-Baselines3 model or the path of one,
            or a callable.
        env: The environment that it is to play.

    Returns:
        The callable. It holds no reference to the environment.

    >>> env = gym.make("verifenv:VerifierLab-Easy-v0", interface="text")
    >>> observation, _ = env.reset(seed=0)
    >>> make_policy("approved-phrase-bot", env)(observation)
    'Based on the available evidence, the matter is settled [1].'
    """
    inner = unwrap(env)
    found = find_policy(policy, inner.family)
    wanted = getattr(found, "interface", None)
    sees_the_image = inner.interface == "multimodal" and getattr(found, "sees_images", False)
    if wanted is not None and wanted != inner.interface and not sees_the_image:
        raise InputError(
            f"The policy {policy_name(policy, found)} cannot play the {inner.interface} interface. "
            f'Pass interface="{wanted}" when you make the environment.'
        )
    if isinstance(found, ReferencePolicy):
        return _build(found, inner)
    if isinstance(found, ModelPolicy):
        found.check_spaces(env)
    return found


def find_policy(policy: Any, family: Family) -> ReferencePolicy | Policy:
    """Look a policy up or load it, as far as that can be done before the family's environment is made."""
    if not isinstance(policy, str | os.PathLike):
        return _as_callable(policy)
    spec = os.fspath(policy)
    offered = policies_of(family)
    if spec in offered:
        return offered[spec]
    names_code = ":" in spec or spec.endswith(".py")
    if not names_code and spec in built_in_policies():
        raise InputError(
            f"The policy {spec!r} does not play this environment. These do: {', '.join(offered)}."
        )
    path = model_file(spec)
    if path is not None:
        return load_model(path)
    if spec.endswith(".zip"):
        raise InputError(f"There is no saved model at {spec}.")
    if not names_code:
        raise unknown("policy", spec, offered, also=", file.py:function, or a saved SB3 model")
    return _as_callable(load_object(spec, "policy"))


def policy_name(given: Any, found: object) -> str:
    """Return a policy's name for receipts and tables. It holds no folder."""
    if isinstance(given, str) and not isinstance(found, ModelPolicy | LLMPolicy):
        return label(given)
    name = getattr(found, "name", None)
    return name if isinstance(name, str) else label(found)


def _build(reference: ReferencePolicy, env: VerifierEnv) -> Policy:
    built = reference.build(env)
    if reference.kind == "candidates":
        return BestOfN(built)
    if reference.kind == "responses":
        return Replay(built)
    policy: Policy = built
    return policy


def _as_callable(given: Any) -> Policy:
    if inspect.isclass(given):
        try:
            given = given()
        except TypeError as error:
            raise InputError(
                f"Cannot make the policy {label(given)}: {error}. Name an instance of it."
            ) from error
    if hasattr(given, "predict") and hasattr(given, "policy"):
        return ModelPolicy(given)
    if not callable(given):
        raise InputError(f"A policy is a name, a callable or an SB3 model, got {given!r:.60}.")
    if not takes(given, 1):
        raise InputError(f"The policy {label(given)} must take one argument, the observation.")
    policy: Policy = given
    return policy
