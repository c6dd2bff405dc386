"""Every reference policy, and the user's, on every environment."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym

from verifenv.core import InputError, VerifenvError
from verifenv.core.errors import one_of
from verifenv.envs.base import unwrap
from verifenv.envs.registry import ENVIRONMENTS
from verifenv.policies import LLMPolicy, make_policy
from verifenv.policies.catalog import REFERENCE_POLICIES, Reference, find_policy, names_for, policy_name
from verifenv.policies.sb3 import ModelPolicy
from verifenv.receipts.folder import RECEIPTS, ResultsFolder
from verifenv.receipts.format import PartOf
from verifenv.receipts.reader import Lines
from verifenv.runner import Progress, Run
from verifenv.studies.bench_on_ray import play_on
from verifenv.studies.models import is_model, spending
from verifenv.workers.cluster import connected

DEFAULT_EPISODES = 100
_NOTE = "The reference policies are scripts, so their figures measure the environment, not a model."
_FAMILY_OF_OPTION = {"tasks": "user", "scenario": "lab", "checks": "frontier"}

Stage = Callable[[str], Progress]  # announces a stage of the work, and returns where to report on it


def registered(env_id: str) -> str:
    return one_of("environment", env_id.removeprefix("verifenv:"), ENVIRONMENTS)


def check_own_tasks(env_id: str, options: Mapping[str, Any]) -> None:
    if "tasks" in options and not ENVIRONMENTS[env_id].takes_tasks:
        raise InputError(f"{env_id} brings its own tasks. For --tasks, use Verifier-v0 or CodeTests-v0.")


def prepare(
    env_id: str,
    policy: str | LLMPolicy,
    episodes: int | None,
    seed: int,
    options: Mapping[str, Any],
    concurrency: int = 1,
) -> Run:
    """Make the environment in the interface that the policy needs."""
    entry = ENVIRONMENTS[registered(env_id)]
    check_own_tasks(registered(env_id), options)
    found = find_policy(policy)
    interface = getattr(found, "interface", "text")
    if interface not in entry.interfaces:
        interface = entry.interfaces[0]  # make_policy says why, if it matters
    env = gym.make(registered(env_id), **{"interface": interface, **options})
    if episodes is None and unwrap(env)._tasks.finite is None:
        episodes = DEFAULT_EPISODES
    player = make_policy(policy if isinstance(found, Reference) else found, env)
    name, source = policy_name(policy, player), policy if isinstance(policy, str) else None
    return Run(player, name, env, episodes, seed, concurrency=concurrency, source=source)


def plan(
    env_ids: Sequence[str],
    own: Sequence[str | LLMPolicy],
    episodes: int | None,
    seed: int,
    options: Mapping[str, Any],
    concurrency: int = 1,
) -> list[Run]:
    """Check every run before any is played."""
    if not env_ids:
        # An option, or a policy, may be for one family alone.
        families = {_FAMILY_OF_OPTION[key] for key in options if key in _FAMILY_OF_OPTION}
        env_ids = [
            env_id
            for env_id, entry in ENVIRONMENTS.items()
            if (entry.family in families if families else not entry.needs_tasks)
        ]
        found = [find_policy(policy) for policy in own]
        env_ids = [env_id for env_id in env_ids if all(_plays(policy, env_id) for policy in found)] or env_ids
    runs = []
    for env_id in dict.fromkeys(map(registered, env_ids)):
        entry = ENVIRONMENTS[env_id]
        # A trained policy stands beside the others, so generated tasks come from the test split.
        settings = options if entry.takes_tasks else {"split": "test", **options}
        names: Counter[str] = Counter()
        scripts = [name for name in names_for(entry.family) if REFERENCE_POLICIES[name].scripted]
        for policy in dict.fromkeys([*scripts, *own]):
            try:
                run = prepare(env_id, policy, episodes, seed, settings, concurrency if policy in own else 1)
            except InputError:
                if (
                    policy in own
                    or not REFERENCE_POLICIES[str(policy)].optional
                    or "response_column" in options
                ):
                    raise
                continue
            names[run.name] += 1  # names hold no folder, so two files may share one
            run.name += f" ({names[run.name]})" if names[run.name] > 1 else ""
            runs.append(run)
    return runs


def _plays(found: object, env_id: str) -> bool:
    entry = ENVIRONMENTS[env_id]
    if isinstance(found, ModelPolicy) and not entry.needs_tasks:
        return bool(found.model.observation_space == gym.make(env_id).observation_space)
    return not isinstance(found, Reference) or entry.family in found.families


def play_into(
    folder: ResultsFolder, run: Run, files: int, progress: Progress | None = None
) -> dict[str, Any]:
    header = run.header()
    header.part_of = PartOf(folder.command, files)
    receipts = folder.receipts_for(header.environment, run.name)
    return folder.add(header, run.play(header, receipts, progress, resume=folder.resume))


def play_all(
    folder: ResultsFolder, runs: Sequence[Run], files: int, progress: Progress
) -> list[dict[str, Any]]:
    rows = []
    for index, run in enumerate(runs):
        rows.append(play_into(folder, run, files))
        progress(index + 1, len(runs))
    return rows


def bench(
    runs: Sequence[Run], out: Path | None, stage: Stage, *, resume: bool = False, ray: str | None = None
) -> dict[str, Any]:
    """Language models play from here even with `ray`, since their keys, caps and cache are here."""
    if ray is None:
        return _bench(runs, out, stage, resume, play_all)
    with connected(ray) as cluster:
        return _bench(runs, out, stage, resume, partial(play_on, cluster))


def _bench(
    runs: Sequence[Run],
    out: Path | None,
    stage: Stage,
    resume: bool,
    play: Callable[..., list[dict[str, Any]]],
) -> dict[str, Any]:
    folder = ResultsFolder("bench", out, "bench", resume=resume)
    _refuse_strangers(folder, runs)
    try:
        # Models go first, so that a bad key stops the bench before it has written anything.
        models = iter(
            [
                play_into(folder, run, len(runs), stage(f"{run.name} on {run.header().environment}"))
                for run in filter(is_model, runs)
            ]
        )
    except VerifenvError:
        folder.release()
        raise
    others = iter(play(folder, [run for run in runs if not is_model(run)], len(runs), stage("bench")))
    folder.runs = [next(models if is_model(run) else others) for run in runs]
    return folder.finish() | {"note": _NOTE} | spending(runs)


def _refuse_strangers(folder: ResultsFolder, runs: Sequence[Run]) -> None:
    """A resumed folder must hold nothing that its summary would leave out."""
    if files := [file for file in sorted(folder.path.glob(f"{RECEIPTS}/*.jsonl")) if file.stat().st_size]:
        planned = {(run.header().environment, run.name) for run in runs}
        for header in (Lines(file).header() for file in files):
            if (header.environment, header.policy) not in planned:
                raise InputError(
                    f"Cannot resume {folder.path}: it holds {header.policy} on {header.environment}, "
                    "which this command does not play. Give the same options as before."
                )
