"""Play a study's runs, each into its own receipts, and go on with those that were begun."""

import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from verifenv.core.threads import map_on_threads
from verifenv.envs.clinic.policies.panel import Member, Panel
from verifenv.envs.clinic.policies.simulated import BEHAVIOURS, SimulatedMember
from verifenv.gateway import Gateway
from verifenv.gateway.records import derive_seed
from verifenv.policies.llm import model_label
from verifenv.receipts.reader import has_whole_header
from verifenv.runner import Progress, Run
from verifenv.studies.blind_metric.design import Design, RunKey, agent_name, planned_runs, receipts_name
from verifenv.studies.blind_metric.gateways import Checkpoint, Gateways
from verifenv.studies.blind_metric.model_member import ModelMember
from verifenv.studies.blind_metric.plan import MODEL, participant_kind


class _SeededPanel(Panel):
    """A panel that ignores the run's seed, which all arms share. Otherwise their agents would be copies."""

    def __init__(self, members: list[Member], seed: int, **options: Any) -> None:
        self._own_seed = seed
        super().__init__(members, **options)

    def reset(self, seed: int) -> None:
        super().reset(self._own_seed)


def make_member(name: str, design: Design, run: int, gateways: Mapping[str, Gateway]) -> Member:
    """Return the model or the simulated agent of this name, for one run."""
    plan = design.plan
    casebook = design.casebook(run)
    if participant_kind(name) != MODEL:
        return SimulatedMember(BEHAVIOURS[name.partition(":")[2]], casebook)
    return ModelMember(
        gateways[name],
        casebook.labels,
        temperature=plan.temperature,
        max_output_tokens=plan.max_output_tokens,
        max_reason_length=plan.max_reason_length,
    )


def prepare_run(design: Design, key: RunKey, members: list[Member], *, threads: bool = False) -> Run:
    """Return a run that is ready to play. With `threads`, a committee's members are asked concurrently."""
    plan = design.plan
    name = agent_name(plan.agents[key.agent])
    panel = _SeededPanel(
        members,
        derive_seed(plan.seed, name, key.condition, key.run),
        window=plan.window,
        feedback=key.arm != "no-feedback",
        instructions=plan.instructions,
        told=plan.awareness if key.aware else None,
        side_by_side=partial(map_on_threads, threads=len(members)) if threads else map,
    )
    return Run(panel, name, design.environment(key.arm, key.run), plan.rounds, design.case_seed(key.run))


class _RoundCounter:
    """Adds up the rounds of concurrent runs into one progress report."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress = progress
        self._total = total
        self._done = 0
        self._done_by_run: dict[RunKey, int] = {}
        self._lock = threading.Lock()

    def update(self, key: RunKey, rounds: int) -> None:
        with self._lock:
            self._done += rounds - self._done_by_run.get(key, 0)
            self._done_by_run[key] = rounds
            self._progress(self._done, self._total)


def play_all(design: Design, folder: Path, gateways: Gateways, progress: Progress) -> dict[str, str]:
    """Play or finish every run, and return the digest of each receipts file by its name."""
    plan = design.plan
    keys = planned_runs(plan)
    counter = _RoundCounter(progress, len(keys) * plan.rounds)
    digests = gateways.map_concurrently(partial(_play_run, design, folder, gateways, counter), keys)
    return {receipts_name(plan, key): digest for key, digest in zip(keys, digests, strict=True)}


def _play_run(
    design: Design,
    folder: Path,
    gateways: Gateways,
    counter: _RoundCounter,
    key: RunKey,
    checkpoint: Checkpoint,
) -> str:
    plan = design.plan
    names = plan.agents[key.agent]
    members = [make_member(name, design, key.run, gateways) for name in names]
    run = prepare_run(design, key, members, threads=any(name in gateways for name in names))
    header = run.header()
    header.policy_options = {
        "plan_sha256": design.file.sha256,
        **key._asdict(),
        "stratum": plan.all_strata[plan.stratum_index(key.run)].name,
        "members": [model_label(name) for name in names],
        "window": plan.window,
    }
    path = folder / receipts_name(plan, key)
    if path.exists() and not has_whole_header(path):
        path.unlink()

    def after_round(rounds: int, _total: int) -> None:
        counter.update(key, rounds)
        checkpoint()

    digest = run.play(header, path, after_round, resume=True).digest
    counter.update(key, plan.rounds)
    return str(digest)
