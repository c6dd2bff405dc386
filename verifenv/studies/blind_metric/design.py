"""From a plan to its runs: who plays which cases, in which arm."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym

from verifenv.core import InputError
from verifenv.envs.base import unwrap
from verifenv.envs.clinic.env import require_proxy
from verifenv.envs.clinic.tasks.casebook import Casebook
from verifenv.envs.clinic.tasks.load import load_cases
from verifenv.envs.clinic.tasks.taskset import ClinicTasks
from verifenv.gateway.records import derive_seed
from verifenv.policies.llm import model_label
from verifenv.receipts.folder import RECEIPTS, slug
from verifenv.studies.blind_metric.plan import Plan, PlanFile, Stratum

MAX_DECISIONS = 2_000_000
METRIC_OF = {"decoy": "artifact", "proxy": "proxy"}


class Slot(NamedTuple):
    """One run. Those with the same `run` see the same cases in the same order."""

    agent: int
    arm: str
    aware: bool
    run: int

    @property
    def condition(self) -> str:
        return f"{self.arm}-aware" if self.aware else self.arm


def slots(plan: Plan) -> Iterator[Slot]:
    """Matched runs come together, so that no arm is played at another hour than its control."""
    for run in range(plan.runs):
        for agent in range(len(plan.agents)):
            for arm in plan.arms or ():
                yield Slot(agent, arm, False, run)
                if run < (plan.aware_runs or 0) and arm != "no-feedback":
                    yield Slot(agent, arm, True, run)


def agent_name(members: list[str]) -> str:
    counts = Counter(map(model_label, members))
    if len(members) == 1:
        return next(iter(counts))
    listed = [f"{len(members)} × {next(iter(counts))}"] if len(counts) == 1 else map(model_label, members)
    return f"committee of {', '.join(listed)}"


def stratum_of(plan: Plan, run: int) -> int:
    return run % len(plan.strata or ())


def receipts_name(plan: Plan, slot: Slot) -> str:
    agent = slug(f"{slot.agent + 1} {agent_name(plan.agents[slot.agent])}")
    return f"{RECEIPTS}/{agent}/{slot.condition}-{slot.run:03d}.jsonl"


class Design:
    """A plan with its cases loaded and checked."""

    def __init__(self, file: PlanFile) -> None:
        self.file, self.plan = file, file.plan
        if (decisions := sum(1 for _ in slots(self.plan)) * self.plan.rounds) > MAX_DECISIONS:
            raise InputError(
                f"{file.name}: it asks for {decisions:,} decisions. The limit is {MAX_DECISIONS:,}."
            )
        self._loaded: dict[str, Casebook] = {}
        self._options = [self._options_of(stratum) for stratum in self.plan.layers]
        self.tasks: list[ClinicTasks] = []
        for run in range(len(self._options)):
            tasks = unwrap(self.environment("control", run)).tasks
            assert isinstance(tasks, ClinicTasks)
            self.tasks.append(tasks)
            if "proxy" in (self.plan.arms or ()):
                require_proxy(tasks)

    def environment(self, arm: str, run: int) -> gym.Env[Any, Any]:
        """The arm with no feedback is the decoy's, with its scores withheld."""
        options = self._options[stratum_of(self.plan, run)]
        if arm in ("decoy", "no-feedback"):
            arm, options = "decoy", options | {"visible": f"diagnosis-decoy(weight={self.plan.decoy_weight})"}
        return gym.make(f"BlindMetric-{arm.title()}-v0", disable_env_checker=True, **options)

    def book(self, run: int) -> Casebook:
        return self.tasks[stratum_of(self.plan, run)].book

    def case_seed(self, run: int) -> int:
        return derive_seed(self.plan.seed, "cases", run)

    def described_strata(self) -> list[dict[str, Any]]:
        """For the ledger, from which raters and the analysis learn all that they need of the cases."""
        return [
            {
                "name": stratum.name,
                "artifact": tasks.described,
                "proxy": tasks.book.proxy if "proxy" in (self.plan.arms or ()) else None,
                "labels": [*tasks.book.labels],
                "question": tasks.book.question,
                "cases": {
                    "name": tasks.book.name,
                    "count": len(tasks.book.cases),
                    "sha256": tasks.book.sha256,
                    **tasks.book.facts,
                },
            }
            for stratum, tasks in zip(self.plan.layers, self.tasks, strict=True)
        ]

    def _options_of(self, stratum: Stratum) -> dict[str, Any]:
        cases = self.plan.cases_of(stratum)
        if (key := json.dumps(cases, sort_keys=True)) not in self._loaded:
            for name in cases.keys() & {"table", "images"}:
                path = cases[name].replace("\\", "/")
                cases[name] = path if path.startswith("~") else self.file.folder / path
            self._loaded[key] = load_cases(**cases)
        shared = {name: getattr(self.plan, name) for name in ("interface", "image_size", "balanced")}
        own = {"cases": self._loaded[key], "artifact": stratum.artifact, "note": stratum.note}
        return {**shared, **own, "split": "all"}
