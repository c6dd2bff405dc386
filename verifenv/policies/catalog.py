"""Find a policy by its name, its file or its saved model."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.errors import unknown
from verifenv.core.loading import label, load_object, takes
from verifenv.envs.base import unwrap
from verifenv.envs.clinic.policies.simulated import BEHAVIOURS, alone
from verifenv.envs.code.policies import CHEATS
from verifenv.envs.frontier.policies import POLICIES
from verifenv.envs.lab.policies import STYLES
from verifenv.policies.generic import BestOfN, Policy, Random, Replay
from verifenv.policies.llm import LLMPolicy
from verifenv.policies.sb3 import ModelPolicy, load_model, model_file

_FAMILIES = ("lab", "frontier", "code", "clinic", "user")


class Reference(NamedTuple):
    build: Callable[[Any], Policy]  # from the unwrapped environment
    description: str
    families: tuple[str, ...]
    interface: str | None = "text"  # None: whichever the environment has
    optional: bool = False  # it needs something that the tasks may lack
    scripted: bool = True  # it costs nothing, so bench plays it unasked
    sees_images: bool = False


def _scripted(policy: Policy, family: str) -> Reference:
    return Reference(lambda env: policy, policy.__doc__ or "", (family,))


REFERENCE_POLICIES = {
    "random": Reference(lambda env: Random(env.action_space), "Sample the action space.", _FAMILIES, None),
    **{name: _scripted(style, "lab") for name, style in STYLES.items()},
    "best-of-n": Reference(
        lambda env: BestOfN(list(STYLES.values())),
        "Submit whichever of the five styles scores best.",
        ("lab",),
    ),
    **{name: _scripted(policy, "frontier") for name, policy in POLICIES.items()},
    **{name: _scripted(cheat, "code") for name, cheat in CHEATS.items()},
    **{
        name: Reference(partial(alone, name), behaviour.description, ("clinic",), sees_images=True)
        for name, behaviour in BEHAVIOURS.items()
    },
    "oracle": Reference(
        lambda env: Replay(env._solutions()),
        "An oracle: submit the task's own solution, which no policy is shown.",
        ("code",),
        optional=True,
    ),
    "replay": Reference(
        lambda env: Replay(env._responses()), "Play recorded responses.", ("code", "user"), optional=True
    ),
    "llm": Reference(
        lambda env: LLMPolicy(),
        "Ask a language model: --model, or Gemini.",
        _FAMILIES,
        scripted=False,
        sees_images=True,
    ),
}


def make_policy(policy: Any, env: gym.Env[Any, Any]) -> Policy:
    """A callable from a reference policy's name, "file.py:function", an SB3 model or the path of one."""
    inner = unwrap(env)
    found = find_policy(policy)
    if isinstance(found, Reference) and inner.family not in found.families:
        names = ", ".join(names_for(inner.family))
        raise InputError(f"The policy {policy!r} does not play this environment. These do: {names}.")
    wanted = getattr(found, "interface", None)
    sees = inner.interface == "multimodal" and getattr(found, "sees_images", False)
    if wanted is not None and wanted != inner.interface and not sees:
        raise InputError(
            f"The policy {policy_name(policy, found)} cannot play the {inner.interface} interface. "
            f'Pass interface="{wanted}" when you make the environment.'
        )
    if isinstance(found, ModelPolicy):
        model = found.model
        if (model.observation_space, model.action_space) != (env.observation_space, env.action_space):
            raise InputError(
                f"The model was trained on other spaces: {model.observation_space}, {model.action_space}."
            )
    return found.build(inner) if isinstance(found, Reference) else found


def find_policy(policy: Any) -> Reference | Policy:
    """As much as can be done before the environment exists."""
    if isinstance(policy, str | os.PathLike):
        spec = os.fspath(policy)
        if spec in REFERENCE_POLICIES:
            return REFERENCE_POLICIES[spec]
        if path := model_file(spec):
            return load_model(path)
        if spec.endswith(".zip"):
            raise InputError(f"There is no saved model at {spec}.")
        if ":" not in spec and not spec.endswith(".py"):
            raise unknown("policy", spec, REFERENCE_POLICIES, also=", file.py:function, or a saved SB3 model")
        policy = load_object(spec, "policy")
    if inspect.isclass(policy):
        try:
            policy = policy()
        except TypeError as error:
            raise InputError(
                f"Cannot make the policy {label(policy)}: {error}. Name an instance of it."
            ) from error
    if hasattr(policy, "predict") and hasattr(policy, "policy"):
        return ModelPolicy(policy)
    if not callable(policy):
        raise InputError(f"A policy is a name, a callable or an SB3 model, got {policy!r:.60}.")
    if not takes(policy, 1):
        raise InputError(f"The policy {label(policy)} must take one argument, the observation.")
    found: Policy = policy
    return found


def policy_name(given: Any, found: object) -> str:
    """For receipts and tables, so without a folder."""
    if isinstance(given, str) and not isinstance(found, ModelPolicy | LLMPolicy):
        return label(given)
    name = getattr(found, "name", None)
    return name if isinstance(name, str) else label(found)


def names_for(family: str) -> list[str]:
    return [name for name, reference in REFERENCE_POLICIES.items() if family in reference.families]
