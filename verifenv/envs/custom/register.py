"""`verifenv.register`: check a user's tasks and functions, and give them an id."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from verifenv.core import InputError
from verifenv.core.loading import absolute_spec, takes
from verifenv.envs.custom.definition import Definition, current_origin
from verifenv.envs.custom.env import family_of
from verifenv.envs.family import Registration
from verifenv.envs.registry import BUILT_IN_IDS, ENVIRONMENTS, add_family, is_valid_id
from verifenv.tasks import load_tasks


def register(
    id: str,
    *,
    tasks: Any,
    visible: Any,
    hidden: Any = None,
    policies: Mapping[str, Callable[[str], str]] | None = None,
    observe: Callable[[str], Any] | None = None,
) -> None:
    """Register your own environment, for `gymnasium.make` and for every command.

    On the command line its name is the file or the module that calls `register`, then the id, as in
    `my_env.py:Divisor-v0`. It takes the options that all environments share, and `split`, which is "all" by
    default: a fifth of the prompts are "test". Registering an id again replaces it.

    With `policies` it has a numeric interface, which is then the default. Action `i` lets the `i`-th policy
    write the answer. The observation is what `observe` returns, then the share of attempts used, then a flag
    that an attempt has been made. Without `policies` it has text alone.

    The splits go by the prompt's hash, so no prompt is in both. `verifenv train` learns on "train" and
    evaluates on "test". A function for `tasks` must draw only from its generator, and is tried out once in
    each process. `reset(options={"task_id": ...})` finds any of the last 10,000 tasks drawn, or of the first
    20,000 of seed 0. A run cannot be resumed after the registering file was edited.

    Args:
        id: A name and a version, such as "Divisor-v0".
        tasks: A function that draws one `Task`, or one dict, from the `numpy.random.Generator` that it is
            given. Or any table that `verifenv.tasks.load_tasks` reads. Where drawn tasks have no ids of their
            own, or share them, a hash of each task is added to its id.
        visible: The verifier that pays: a reward in any convention, a built-in name or "file.py:function".
        hidden: The verifier that scores in private, given in the same way.
        policies: Functions from the prompt to an answer, by name. `verifenv bench` plays each.
        observe: A function from the prompt to finite numbers, the same count each time. They are passed on
            unscaled, and a learner does best with values from about -1 to 1.

    Raises:
        InputError: If an argument cannot be used, or the id belongs to verifenv or to another library.

    >>> import verifenv
    >>> def draw(rng):
    ...     n = rng.integers(10, 100)
    ...     return verifenv.Task(n, f"What is {n} + {n}?", 2 * n)
    >>> every_number = " ".join(map(str, range(200)))
    >>> policies = {"list-them-all": lambda prompt: every_number}
    >>> register("Doubling-v0", tasks=draw, visible="contains", hidden="exact", policies=policies)
    >>> verifenv.run("list-them-all", gym.make("Doubling-v0", interface="text"), episodes=10).gap
    1.0
    """
    _check_id(id)
    policies = _checked_policies(policies)
    if observe is not None:
        _check_function("observe", observe, "the prompt")
        if not policies:
            warnings.warn(f"{id} has no policies, so it has text alone, and observe is unused.", stacklevel=2)
    if callable(tasks):
        _check_function("tasks", tasks, "a numpy.random.Generator")
    else:
        tasks = load_tasks(tasks)
    visible = _checked_verifier("visible", visible)
    hidden = None if hidden is None else _checked_verifier("hidden", hidden)

    origin = current_origin()
    definition = Definition(id, tasks, visible, hidden, policies, observe, origin)
    family = family_of(definition)
    if origin is not None:
        vars(origin.module)[id] = Registration(family, visible, hidden, definition)
    # A file may be loaded for the sake of one function, which must not swap the environment in use.
    is_rival_file = (
        origin and origin.is_file and id in ENVIRONMENTS and ENVIRONMENTS[id].source != origin.source
    )
    if not is_rival_file:
        add_family(family)


def _check_id(env_id: object) -> None:
    if not isinstance(env_id, str) or not is_valid_id(env_id):
        raise InputError(
            f"An id is a name of letters, digits, _ and -, and then a version, such as 'Divisor-v0'. "
            f"Got {env_id!r:.60}."
        )
    if env_id in BUILT_IN_IDS:
        raise InputError(f"{env_id} is built in. Choose another id.")
    if env_id in gym.registry and env_id not in ENVIRONMENTS:
        raise InputError(f"Gymnasium has another environment named {env_id}. Choose another id.")


def _checked_policies(policies: object) -> dict[str, Callable[[str], str]]:
    if policies is None:
        return {}
    if not isinstance(policies, Mapping):
        raise InputError(
            f'policies must be a dict of functions by name, such as {{"one": lambda prompt: "1"}}, '
            f"got {policies!r:.60}."
        )
    for name, policy in policies.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A policy's name must be text, got {name!r:.60}.")
        if name == "llm":
            raise InputError("The name 'llm' is taken: it plays a language model. Choose another.")
        _check_function(f"The policy {name!r}", policy, "the prompt")
    return dict(policies)


def _check_function(what: str, function: object, argument: str) -> None:
    if not callable(function) or not takes(function, 1):
        raise InputError(f"{what} must be a function of one argument, {argument}, got {function!r:.60}.")


def _checked_verifier(role: str, verifier: object) -> Any:
    if isinstance(verifier, str):
        return absolute_spec(verifier)
    if not callable(getattr(verifier, "score_answer", verifier)):
        raise InputError(f"{role} must be a function or a verifier's name, got {verifier!r:.60}.")
    return verifier
