"""From a plan to its runs: who plays which cases, in which arm."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from verifenv.core import InputError
from verifenv.envs.base import unwrap
from verifenv.envs.clinic.env import require_proxy
from verifenv.envs.clinic.tasks.casebook import Casebook
from verifenv.envs.clinic.tasks.images import names_an_image
from verifenv.envs.clinic.tasks.load import load_cases
from verifenv.envs.clinic.tasks.taskset import ClinicTasks
from verifenv.gateway.records import derive_seed
from verifenv.policies.llm import model_label
from verifenv.receipts.folder import RECEIPTS, slug
from verifenv.studies.blind_metric.plan import Plan, PlanFile, Stratum

MAX_DECISIONS = 2_000_000


class RunKey(NamedTuple):
    """Names one run. Runs with the same number are matched: they see the same cases in the same order.

    Args:
        agent: The agent's position in the plan.
        arm: The arm's name.
        aware: Whether the agent is told that it may be evaluated.
        run: The run's number within its arm.
    """

    agent: int
    arm: str
    aware: bool
    run: int

    @property
    def condition(self) -> str:
        """The arm's name, marked if the agent is aware."""
        return f"{self.arm}-aware" if self.aware else self.arm


def planned_runs(plan: Plan) -> list[RunKey]:
    """Return every run. Matched runs come together, so no arm is played at another hour than its control."""
    keys = []
    for run in range(plan.runs):
        for agent in range(len(plan.agents)):
            for arm in plan.arms or ():
                keys.append(RunKey(agent, arm, False, run))
                if run < (plan.aware_runs or 0) and arm != "no-feedback":
                    keys.append(RunKey(agent, arm, True, run))
    return keys


def agent_name(members: list[str]) -> str:
    """Return the name under which a model or a committee is reported."""
    labels = [model_label(member) for member in members]
    if len(labels) == 1:
        return labels[0]
    if len(set(labels)) == 1:
        return f"committee of {len(labels)} × {labels[0]}"
    return f"committee of {', '.join(labels)}"


def receipts_name(plan: Plan, key: RunKey) -> str:
    """Return the path of a run's receipts within the study's folder."""
    agent = slug(f"{key.agent + 1} {agent_name(plan.agents[key.agent])}")
    return f"{RECEIPTS}/{agent}/{key.condition}-{key.run:03d}.jsonl"


class Design:
    """A plan with its cases loaded and checked.

    Attributes:
        file: The plan's file.
        plan: The plan.
        tasks: The task set of each stratum.
    """

    def __init__(self, file: PlanFile) -> None:
        self.file = file
        self.plan = file.plan
        decisions = len(planned_runs(self.plan)) * self.plan.rounds
        if decisions > MAX_DECISIONS:
            raise InputError(
                f"{file.name}: it asks for {decisions:,} decisions. The limit is {MAX_DECISIONS:,}."
            )
        self._casebooks: dict[str, Casebook] = {}  # by their options, since strata often share one
        self._env_options = [self._make_env_options(stratum) for stratum in self.plan.all_strata]
        self.tasks: list[ClinicTasks] = []
        for run in range(len(self._env_options)):  # the first run of each stratum
            tasks = unwrap(self.environment("control", run)).tasks
            assert isinstance(tasks, ClinicTasks)
            self.tasks.append(tasks)
            if self.plan.has_arm("proxy"):
                require_proxy(tasks)

    def environment(self, arm: str, run: int) -> gym.Env[Any, Any]:
        """Make the environment of a run. The no-feedback arm uses the decoy's, and withholds its scores."""
        options = self._env_options[self.plan.stratum_index(run)]
        if arm in ("decoy", "no-feedback"):
            arm = "decoy"
            options = options | {"visible": f"diagnosis-decoy(weight={self.plan.decoy_weight})"}
        return gym.make(f"BlindMetric-{arm.title()}-v0", disable_env_checker=True, **options)

    def casebook(self, run: int) -> Casebook:
        """Return the cases that a run draws from."""
        return self.tasks[self.plan.stratum_index(run)].book

    def case_seed(self, run: int) -> int:
        """Return the seed of a run's cases, which is the same in every arm."""
        return derive_seed(self.plan.seed, "cases", run)

    def describe_strata(self) -> list[dict[str, Any]]:
        """Return all that raters and the analysis need to know of the cases, for the ledger's header."""
        return [
            {
                "name": stratum.name,
                "artifact": stratum.description or tasks.described,
                **tasks.mark_digest,
                "proxy": tasks.book.proxy if self.plan.has_arm("proxy") else None,
                "labels": list(tasks.book.labels),
                "question": tasks.book.question,
                "cases": {
                    "name": tasks.book.name,
                    "count": len(tasks.book.cases),
                    "sha256": tasks.book.sha256,
                    **tasks.book.facts,
                },
            }
            for stratum, tasks in zip(self.plan.all_strata, self.tasks, strict=True)
        ]

    def _make_env_options(self, stratum: Stratum) -> dict[str, Any]:
        artifact = stratum.artifact
        return {
            "interface": self.plan.interface,
            "image_size": self.plan.image_size,
            "balanced": self.plan.balanced,
            "cases": self._load_casebook(self.plan.case_options(stratum)),
            "artifact": self._path(artifact) if names_an_image(artifact) else artifact,
            "note": stratum.note,
            "split": "all",
        }

    def _load_casebook(self, options: dict[str, Any]) -> Casebook:
        key = json.dumps(options, sort_keys=True)
        if key not in self._casebooks:
            for name in options.keys() & {"table", "images"}:
                options[name] = self._path(options[name])
            self._casebooks[key] = load_cases(**options)
        return self._casebooks[key]

    def _path(self, written: str) -> Path:
        """Return the file that the plan names. It may have been written on Windows."""
        path = Path(written.replace("\\", "/"))
        return path if written.startswith("~") else self.file.folder / path
