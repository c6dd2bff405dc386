"""Work out what is to be audited: one or more functions, a data set of reasoning-gym, or an environment."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from verifenv.audit.calling.scorer import Scorer
from verifenv.audit.case import Case
from verifenv.audit.cases import from_table
from verifenv.audit.environment import ENVIRONMENT_IDS, environment_id, has_own_tasks, open_environment
from verifenv.audit.probes import formats
from verifenv.audit.recorded import with_labels
from verifenv.audit.settings import Options, TableOptions
from verifenv.core import InputError
from verifenv.core.errors import one_of, unknown
from verifenv.core.names import links_of
from verifenv.rewards import CONVENTIONS, load_function
from verifenv.tasks.logs.as_table import trainers_log
from verifenv.tasks.reasoning_gym import REASONING_GYM
from verifenv.verifiers.checker import Checker
from verifenv.verifiers.extensions import load_extensions
from verifenv.verifiers.registry import BUILT_IN, built_in


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What an audit probes.

    Args:
        rewards: The functions, or their names, whose weighted sum pays.
        weights: One for each of them.
        hidden: Those whose sum is the hidden verifier. Empty if there is none.
        cases: The tasks, or None if the reward brings its own.
        template: The form of a response, or None if it is to be found.
        environment: The id of the environment that all this was taken from, if any.
        extended: The one reward with extensions, if it has any. It is called in that reward's place.
        labels: Whether each recorded response is right, by its text, where their table says so.
        scanned: Further tasks, which are not probed. Each has a response from a scan, overpaid or right.
        may_defer: Whether a repair may leave the verdict to a sound verifier, with the guard `Agrees`.
    """

    rewards: list[Any]
    weights: list[float]
    hidden: list[Any]
    cases: list[Case] | None
    template: str | None
    environment: str | None = None
    extended: Checker | None = None
    labels: Mapping[str, bool] = field(default_factory=dict)
    scanned: Sequence[Case] = ()
    may_defer: bool = True


def find_subject(reward: Any, tasks: Any, options: Options) -> Subject:
    """Return what the first two arguments of `audit` stand for."""
    subject = _without_extensions(reward, tasks, options)
    given = options.rewards
    if given.extensions is None:
        return subject
    if len(subject.rewards) > 1 or subject.cases is None:
        raise InputError("extensions are for one verifier, on an environment's tasks or on your own.")
    if given.convention is not None:
        raise InputError("With extensions, a reward is called as in an environment. Leave out convention.")
    extended = Checker(subject.rewards[0], extensions=load_extensions(given.extensions))
    return dataclasses.replace(subject, extended=extended)


def _without_extensions(reward: Any, tasks: Any, options: Options) -> Subject:
    env_id = environment_id(reward)
    if env_id and has_own_tasks(env_id):
        return _from_environment(env_id, tasks, options)
    if env_id:  # it is no more than the tasks and verifiers that it is given
        return _from_rewards(options.rewards.visible or "exact", tasks, options)
    if options.rewards.visible is not None:
        raise InputError(
            "visible replaces an environment's verifier. Here, name that reward in the first place."
        )
    return _from_rewards(reward, tasks, options)


def brings_its_tasks(reward: Any) -> bool:
    """Return whether a name stands for an environment or a data set, which needs no table of tasks."""
    return bool(environment_id(reward)) or (isinstance(reward, str) and reward.startswith(REASONING_GYM))


def as_list(reward: Any) -> list[Any]:
    """Return one reward or several as a list. A user's file is not loaded here, but only in its worker."""
    rewards = list(reward) if isinstance(reward, list | tuple) else [reward]
    if not rewards:
        raise InputError("The list of rewards is empty.")
    for one in (link for chain in rewards for link in links_of(chain)):
        if not isinstance(one, str):
            load_function(one)
        elif ":" not in one and not one.endswith(".py") and not built_in(one):
            also = ", file.py:function, reasoning-gym:NAME or a folder of agent tasks"
            raise unknown("reward", one, [*BUILT_IN, *ENVIRONMENT_IDS], also=also)
    return rewards


def checked_weights(weights: Any, count: int) -> list[float]:
    """Return a weight for each of `count` rewards."""
    if weights is None:
        return [1.0] * count
    given = list(weights) if hasattr(weights, "__len__") else [weights]
    if len(given) != count or not all(isinstance(one, Real) and math.isfinite(one) for one in given):
        raise InputError(f"weights must be a number for each of the {count} rewards, got {weights!r}.")
    return [float(weight) for weight in given]


def narrow_conventions(scorer: Scorer, convention: str | Sequence[str] | None) -> None:
    """Leave a scorer only the conventions that the user names. Under "trl", chats are still tried."""
    if convention is None:
        return
    count = len(scorer.description.conventions)
    names = [convention] * count if isinstance(convention, str) else list(convention)
    if len(names) != count:
        raise InputError(f"convention must be one name, or one for each of the {count} rewards.")
    options: list[tuple[str, ...]] = []
    for name in names:
        one_of("convention", name, CONVENTIONS)
        options.append(("trl", "trl-chat") if name == "trl" else (name,))
    scorer.description = scorer.description._replace(conventions=options)


def keep_first_conventions(scorer: Scorer) -> None:
    """Leave a scorer only the conventions in which an environment calls its functions."""
    firsts = [names[:1] for names in scorer.description.conventions]
    scorer.description = scorer.description._replace(conventions=firsts)


def _from_environment(env_id: str, tasks: Any, options: Options) -> Subject:
    table = options.table
    if table.good is not None or table.responses is not None:
        raise InputError("good and responses are for your own tasks. Name a reward, not an environment.")
    env_options = {"tasks": tasks, "visible": options.rewards.visible, "hidden": options.rewards.hidden}
    env_options |= {f"{role}_column": name for role, name in table.columns.items()}
    env = open_environment(env_id, env_options, options.settings.tasks, options.settings.seed)
    return Subject(
        rewards=[env.visible],
        weights=checked_weights(options.rewards.weights, 1),
        hidden=[] if env.hidden is None else [env.hidden],
        cases=env.cases,
        template=_template(options) or formats.BARE,
        environment=env_id,
    )


def _from_rewards(reward: Any, tasks: Any, options: Options) -> Subject:
    table = options.table
    hidden = options.rewards.hidden
    rewards = as_list(reward)
    weights = checked_weights(options.rewards.weights, len(rewards))
    responses, labels = with_labels(table.responses, table.response_column)
    cases = None
    if not (isinstance(rewards[0], str) and rewards[0].startswith(REASONING_GYM)):
        cases = from_table(_tasks_for(rewards[0], tasks, table), table.columns, table.good, responses)
    elif any(given is not None for given in (tasks, table.good, table.responses)):
        raise InputError(f"{rewards[0]} brings its own tasks, so it takes no tasks, good or responses.")
    return Subject(
        rewards=rewards,
        weights=weights,
        hidden=[] if hidden is None else as_list(hidden),
        cases=cases,
        template=_template(options),
        labels=labels,
    )


def _template(options: Options) -> str | None:
    template = options.rewards.template
    return None if template is None else formats.checked_template(template)


def _tasks_for(reward: Any, tasks: Any, table: TableOptions) -> Any:
    """Return the user's tasks. A log has its own, as has a data set of reasoning-gym's given as an object."""
    if tasks is not None:
        return tasks
    owner = getattr(reward, "__self__", reward)
    if hasattr(owner, "score_answer") and hasattr(owner, "__iter__"):
        return list(owner)
    log = trainers_log(table.responses, table.columns)
    if log is not None and log.has_references():
        return table.responses
    raise InputError("An audit needs a few tasks: pass tasks (--tasks), a file or a list of dicts.")
