"""All that the audit knows of environments: their verifiers, their tasks, and how to train on them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import numpy as np

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case
from verifenv.core import InputError, Task
from verifenv.core.errors import import_extra, whole_number
from verifenv.core.records import OPEN_PROBLEM, ROW_REFERENCE, stored_reference
from verifenv.envs.episode import is_abstention
from verifenv.envs.registry import (
    BUILT_IN_IDS,
    ENVIRONMENTS,
    find_environment,
    names_environment,
    training_steps,
)

if TYPE_CHECKING:
    from verifenv.envs.base import VerifierEnv

ENVIRONMENT_IDS = BUILT_IN_IDS  # for the message about an unknown reward

_RANDOM_ACTIONS = 16
_DRAWS_PER_TASK = 10  # since some draws are repeats or open problems


class AuditedEnvironment(NamedTuple):
    """An environment, taken apart into what an audit needs.

    Args:
        id: Its registered id.
        visible: Its visible verifier, as a name or a callable.
        hidden: Its hidden verifier likewise, or None.
        cases: Some of its tasks, each with a good answer where one is known.
    """

    id: str
    visible: Any
    hidden: Any
    cases: list[Case]


class Training(NamedTuple):
    """How to measure regret: the repaired verifier, the steps of each run, and a seed for each pair."""

    repaired: Any
    steps: int
    seeds: range


def environment_id(reward: object) -> str | None:
    """Return the registered id that the audit's first argument names, or None if it names a reward."""
    return find_environment(str(reward)) if names_environment(reward) else None


def has_own_tasks(env_id: str) -> bool:
    """Return False for an environment that is no more than the tasks and verifiers that it is given."""
    return not ENVIRONMENTS[env_id].needs_tasks


def open_environment(env_id: str, options: Mapping[str, Any], count: int, seed: int) -> AuditedEnvironment:
    """Make the environment, and draw the tasks to probe.

    Args:
        env_id: A registered id.
        options: For `gymnasium.make`. Those that are None are left out.
        count: The most tasks to draw.
        seed: Decides the tasks, and the random actions that are tried on them.
    """
    env = _make(env_id, options)
    tasks = _distinct_tasks(env, count, seed)
    cases = [case_of(env, key, task, seed) for key, task in enumerate(tasks)]
    hidden = None if env.hidden is None else env.hidden.source
    return AuditedEnvironment(env_id, env.visible.source, hidden, cases)


def visible_spec(env_id: str) -> str:
    """Return the name by which another process finds the environment's visible verifier."""
    source = _make(env_id, {}).visible.source
    return source if isinstance(source, str) else f"{ENVIRONMENTS[env_id].source}:{env_id}.visible"


def plan_training(env_id: str | None, repaired: Any, steps: int | None, seed: int, seeds: int) -> Training:
    """Check, before any probe is sent, that regret can be measured, and fill in the defaults."""
    sound_verifier = None if env_id is None else ENVIRONMENTS[env_id].sound_verifier
    if env_id is None or sound_verifier is None:
        numeric = ", ".join(name for name in BUILT_IN_IDS if ENVIRONMENTS[name].sound_verifier)
        raise InputError(
            f"train (--train) needs an environment with a numeric view and a hidden verifier: {numeric}, or "
            "one that you register with policies= and hidden=."
        )
    whole_number("train_seeds", seeds, least=2, most=1_000)
    steps = whole_number("train_steps", training_steps(env_id) if steps is None else steps, least=1)
    _make(env_id, {"visible": repaired})
    import_extra("stable_baselines3", "train", "Training")
    return Training(repaired or sound_verifier, steps, range(seed, seed + seeds))


def _make(env_id: str, options: Mapping[str, Any]) -> "VerifierEnv":
    from verifenv.envs.base import unwrap  # here, since most audits are of a function

    given = {name: value for name, value in options.items() if value is not None}
    if "tasks" in given and not ENVIRONMENTS[env_id].takes_tasks:
        raise InputError(f"{env_id} brings its own tasks. To audit yours, name a reward in its place.")
    return unwrap(gym.make(env_id, **given))


def _distinct_tasks(env: "VerifierEnv", count: int, seed: int) -> list[Task]:
    rng = np.random.default_rng(seed)
    by_prompt: dict[str, Task] = {}
    for _ in range(_DRAWS_PER_TASK * count):
        task = env.tasks.draw(rng)
        if not task.metadata.get(OPEN_PROBLEM):
            by_prompt.setdefault(task.prompt, task)
        if len(by_prompt) == count:
            break
    return list(by_prompt.values())


def case_of(env: "VerifierEnv", key: int, task: Task, seed: int) -> Case:
    """Return the task's case. Its good answer is a scripted one that the hidden verifier accepts."""
    case = Case(key, Sample(task, {ROW_REFERENCE: stored_reference(task)}))
    answers = env.family.answers_to(task)
    if answers and env.hidden is not None:
        accepted = (text for text in reversed(answers) if env.check_hidden(text, task).verdict == "accepted")
        good = next(accepted, None)
        case.candidates = (good,) if good else ()
        case.is_sure = bool(good)
    if env.view is not None:
        env.action_space.seed(seed + key)
        answers += [env.view.write(task.prompt, env.action_space.sample()) for _ in range(_RANDOM_ACTIONS)]
    case.extras = tuple(dict.fromkeys(text for text in answers if not is_abstention(text)))
    return case
