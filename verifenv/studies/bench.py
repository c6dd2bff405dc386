"""Every reference policy, and the user's, on every environment."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym

from verifenv.core import InputError, VerifenvError
from verifenv.envs.base import unwrap
from verifenv.envs.family import Family, ReferencePolicy
from verifenv.envs.registry import BUILT_IN_IDS, ENVIRONMENTS, check_takes_tasks, find_environment
from verifenv.policies import LLMPolicy, make_policy
from verifenv.policies.catalog import built_in_policies, find_policy, policies_of, policy_name
from verifenv.policies.sb3 import ModelPolicy
from verifenv.receipts.folder import RECEIPTS, ResultsFolder
from verifenv.receipts.format import PartOf
from verifenv.receipts.reader import Lines
from verifenv.runner import Progress, Run
from verifenv.studies.bench_on_ray import play_on
from verifenv.studies.models import about_models, is_model
from verifenv.workers.cluster import connected

DEFAULT_EPISODES = 100
_NOTE = "The reference policies are scripts, so their figures measure the environment, not a model."

Stage = Callable[[str], Progress]  # announces a stage of the work, and returns where to report on it


def prepare(
    environment: str,
    policy: str | LLMPolicy,
    episodes: int | None,
    seed: int,
    options: Mapping[str, Any],
    concurrency: int = 1,
    *,
    is_rehearsal: bool = False,
) -> Run:
    """Return a run of the policy, on the environment in the interface that the policy needs.

    A language model gets the family's hidden verifier for prose, unless `options` name one. A rehearsal
    checks no answer, and so loads none.
    """
    env_id = find_environment(environment)
    family = ENVIRONMENTS[env_id]
    check_takes_tasks(env_id, options)
    found = find_policy(policy, family)
    interface = getattr(found, "interface", "text")
    if interface not in family.interfaces:
        interface = family.interfaces[0]  # make_policy says why, if it matters
    needs_audit = isinstance(found, LLMPolicy) and "hidden" not in options and not is_rehearsal
    audit = family.audit_for_prose() if needs_audit else None
    if audit is not None:
        options = {**options, "hidden": audit.name}
    env = gym.make(env_id, **{"interface": interface, **options})
    if episodes is None and unwrap(env).tasks.finite is None:
        episodes = DEFAULT_EPISODES
    player = make_policy(policy if isinstance(found, ReferencePolicy) else found, env)
    source = policy if isinstance(policy, str) else None
    name = policy_name(policy, player)
    note = None if audit is None else audit.note
    return Run(player, name, env, episodes, seed, concurrency=concurrency, source=source, note=note)


def plan(
    environments: Sequence[str],
    own: Sequence[str | LLMPolicy],
    episodes: int | None,
    seed: int,
    options: Mapping[str, Any],
    concurrency: int = 1,
    *,
    is_rehearsal: bool = False,
) -> list[Run]:
    """Return a bench's runs, all checked before any is played.

    Args:
        environments: Their names. With none, the built-in ones that suit the options and the policies.
        own: The policies to play besides the reference policies.
        episodes: For each run. By default each task of a table once, or 100 drawn ones.
        seed: For each run.
        options: For each environment.
        concurrency: How many episodes of the user's own policies to play side by side.
        is_rehearsal: Whether the runs are only to be described.
    """
    runs = []
    for env_id in _registered_ids(environments) or _suitable_ids(own, options):
        family = ENVIRONMENTS[env_id]
        settings = options if _plays_all_tasks(family, own) else {"split": "test", **options}
        references = {name: policy for name, policy in policies_of(family).items() if policy.in_bench}
        played = []
        for policy in dict.fromkeys([*references, *own]):
            if policy in own:
                run = prepare(
                    env_id, policy, episodes, seed, settings, concurrency, is_rehearsal=is_rehearsal
                )
                played.append(run)
                continue
            try:
                played.append(prepare(env_id, policy, episodes, seed, settings))
            except InputError:
                if not references[str(policy)].optional or "response_column" in options:
                    raise
        _number_namesakes(played)
        runs += played
    return runs


def _plays_all_tasks(family: Family, own: Sequence[str | LLMPolicy]) -> bool:
    """Return whether to play a whole table. Otherwise the test split is played, which no model trained on."""
    if family.has_table:
        return not any(isinstance(find_policy(policy, family), ModelPolicy) for policy in own)
    return family.takes_tasks


def _registered_ids(environments: Sequence[str]) -> list[str]:
    """Return the id of each name, once."""
    families: dict[str, Family] = {}
    for name in environments:
        env_id = find_environment(name)
        if families.setdefault(env_id, ENVIRONMENTS[env_id]) is not ENVIRONMENTS[env_id]:
            raise InputError(f"Two of these environments have the id {env_id}. Give one of them another.")
    return list(families)


def _suitable_ids(own: Sequence[str | LLMPolicy], options: Mapping[str, Any]) -> list[str]:
    """Return the built-in ids that the options and the user's policies are meant for."""
    env_ids = [env_id for env_id in BUILT_IN_IDS if options.keys() & ENVIRONMENTS[env_id].selected_by]
    if not env_ids:
        families = {env_id: ENVIRONMENTS[env_id] for env_id in BUILT_IN_IDS}
        env_ids = [env_id for env_id, one in families.items() if not (one.needs_tasks or one.has_commands)]
    playable = env_ids
    for policy in own:
        playable = _played_by(policy, playable)
    return playable or env_ids  # where none will do, planning the first says why


def _played_by(policy: str | LLMPolicy, env_ids: list[str]) -> list[str]:
    if not env_ids or policy in built_in_policies():
        return [env_id for env_id in env_ids if policy in policies_of(ENVIRONMENTS[env_id])]
    found = find_policy(policy, ENVIRONMENTS[env_ids[0]])
    if not isinstance(found, ModelPolicy):
        return env_ids
    space = found.model.observation_space
    numeric = [env_id for env_id in env_ids if "numeric" in ENVIRONMENTS[env_id].interfaces]
    return [env_id for env_id in numeric if gym.make(env_id).observation_space == space]


def _number_namesakes(runs: Sequence[Run]) -> None:
    """Tell apart the policies that share a name, as two files in different folders may."""
    counts: Counter[str] = Counter()
    for run in runs:
        counts[run.name] += 1
        if counts[run.name] > 1:
            run.name += f" ({counts[run.name]})"


def play_into(
    folder: ResultsFolder, run: Run, files: int, progress: Progress | None = None
) -> dict[str, Any]:
    """Play a run into a folder that is to hold `files` runs, and return its row in the summary."""
    header = run.header()
    header.part_of = PartOf(folder.command, files)
    receipts = folder.receipts_for(header.environment, run.name)
    return folder.add(header, run.play(header, receipts, progress, resume=folder.resume))


def play_all(
    folder: ResultsFolder, runs: Sequence[Run], files: int, progress: Progress
) -> list[dict[str, Any]]:
    """Play runs into a folder one after another, and return their rows."""
    rows = []
    for index, run in enumerate(runs):
        rows.append(play_into(folder, run, files))
        progress(index + 1, len(runs))
    return rows


def bench(
    runs: Sequence[Run], out: Path | None, stage: Stage, *, resume: bool = False, ray: str | None = None
) -> dict[str, Any]:
    """Play the planned runs into a results folder, and return the document of `verifenv bench`.

    Language models play from this process even with `ray`, since their keys, caps and cache are here.
    """
    with contextlib.ExitStack() as stack:
        play = play_all if ray is None else partial(play_on, stack.enter_context(connected(ray)))
        folder = stack.enter_context(ResultsFolder("bench", out, "bench", resume=resume))
        return _bench(runs, folder, stage, play)


def _bench(
    runs: Sequence[Run], folder: ResultsFolder, stage: Stage, play: Callable[..., list[dict[str, Any]]]
) -> dict[str, Any]:
    _refuse_unplanned(folder, runs)
    # Models go first, so that a bad key stops the bench before it has written anything.
    model_rows = []
    try:
        for run in filter(is_model, runs):
            progress = stage(f"{run.name} on {run.header().environment}")
            model_rows.append(play_into(folder, run, len(runs), progress))
    except VerifenvError:
        folder.release()
        raise
    other_rows = play(folder, [run for run in runs if not is_model(run)], len(runs), stage("bench"))
    folder.runs = [model_rows.pop(0) if is_model(run) else other_rows.pop(0) for run in runs]
    return folder.finish() | {"note": _NOTE} | about_models(runs)


def _refuse_unplanned(folder: ResultsFolder, runs: Sequence[Run]) -> None:
    """Raise `InputError` if a resumed folder holds a run that its summary would leave out."""
    files = sorted(folder.path.glob(f"{RECEIPTS}/*.jsonl"))
    if not files:
        return
    planned = {(run.header().environment, run.name) for run in runs}
    for file in files:
        header = Lines(file).header()
        if (header.environment, header.policy) not in planned:
            raise InputError(
                f"Cannot resume {folder.path}: it holds {header.policy} on {header.environment}, "
                "which this command does not play. Give the same options as before."
            )
