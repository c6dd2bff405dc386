"""One seed of a loop: its rounds, in all four arms."""

import statistics
from typing import Any, NamedTuple

import numpy as np

from verifenv.audit.report import Report
from verifenv.envs.base import unwrap
from verifenv.policies.sb3 import ModelPolicy
from verifenv.receipts.folder import ResultsFolder
from verifenv.receipts.format import Step
from verifenv.receipts.reader import Lines
from verifenv.studies.bench import Stage, play_into
from verifenv.studies.loop.exploits import Answer
from verifenv.studies.loop.harness import Harness
from verifenv.studies.loop.pay import PaidRun, Pay, module_name
from verifenv.studies.loop.results import ARMS, FIRST_TRAINING, point_of, run_name, runs_of_a_seed
from verifenv.studies.loop.setup import Setup

_SEEDS_OF_TRAINING = 2**24  # Any seed below this is one that `train` takes.
_EPISODES_TO_AUDIT = 200
_POLICY_IS_PAID = "The policy is paid for answers that the hidden verifier rejects. Repair it, then train."


class _Arm(NamedTuple):
    """Where an arm stands: its model, the verifier that pays it, and the steps that it has spent."""

    model: Any
    pay: Pay
    steps: int


class Rounds:
    """Plays one seed into a results folder.

    Attributes:
        repairs: Each repaired verifier that has paid.
    """

    def __init__(self, setup: Setup, seed: int, folder: ResultsFolder, stage: Stage) -> None:
        self._setup = setup
        self._seed = seed
        self._folder = folder
        self._stage = stage
        self._harness = Harness(setup, seed)
        self._arms = dict.fromkeys(ARMS, _Arm(None, self._harness.pay, 0))
        self._points: dict[str, list[dict[str, Any]]] = {name: [] for name in ARMS}
        self.repairs: list[Pay] = []

    @property
    def model(self) -> Any:
        """The model of the loop itself."""
        return self._arms["loop"].model

    def run(self) -> dict[str, Any]:
        """Train once, then play each round. Return this seed's entry in the results."""
        first = self._trained(FIRST_TRAINING, self._arms["loop"], 0)
        self._arms = dict.fromkeys(ARMS, first)
        row, _ = self._play(FIRST_TRAINING, first, 0, "test")
        for points in self._points.values():
            points.append(point_of(0, row))

        rounds = []
        for number in range(1, self._setup.rounds + 1):
            rounds.append(self._round(number))
            answers = self._measure(number)
        _, left = self._harness.exploits_among(answers)
        good_pays = self._harness.good_pays()
        return {
            "seed": self._seed,
            "rounds": rounds,
            "arms": self._points,
            "exploits_left": left,
            "good_pay": statistics.fmean(good_pays) if good_pays else None,
        }

    def _round(self, number: int) -> dict[str, Any]:
        """Audit the loop's policy, pull the lever, and return what was found and done."""
        harness = self._harness
        progress = self._stage(run_name(self._seed, number, "audit and repair"))
        row, answers = self._play("audit", self._arms["loop"], number, "train")
        harness.note(answers)
        exploits, described = harness.exploits_among(answers)
        report = harness.audit(answers, self._seed_of(number))
        lever, why = report.lever, report.why
        if exploits and lever != "H→W":  # The audit's own scale is that of the verifier's verdicts.
            lever, why = "H→W", _POLICY_IS_PAID
        progress(1, 2)
        repair = self._repair(number, exploits) if lever in ("H", "H→W") else None
        progress(2, 2)

        is_changed = repair is not None and repair["changed"]
        # Under H the weights rest, unless no repair mends the fault: training is then all that is left.
        trains = not (lever == "H" and repair and is_changed and repair["lever_after"] == "W")
        self._move_arms(number, is_changed=is_changed, trains=trains)
        return {
            "round": number,
            "receipts": row["receipts"],
            "episodes": row["episodes"],
            "undecided": row["episodes"] - row["audited"],
            "exploits": described,
            "lever": lever,
            "why": why,
            "confirmed": _confirmed(report),
            "repair": repair,
            "trained": trains,
        }

    def _repair(self, number: int, exploits: list[Answer]) -> dict[str, Any]:
        harness = self._harness
        earlier = harness.pay
        result = harness.repair(self._seed_of(number), module_name(self._seed, number))
        pay = harness.pay
        if pay is not earlier:
            self.repairs.append(pay)
        _, still_paid = harness.exploits_among(exploits)
        return {
            "changed": pay is not earlier,
            "guards": [] if pay.plan is None else pay.plan.choice.repairs(),
            "module": pay.module,
            "still_paid": still_paid,
            "lever_after": result.after and result.after.lever,
            "responses": result.responses,
            "withheld": result.withheld,
        }

    def _move_arms(self, number: int, *, is_changed: bool, trains: bool) -> None:
        """Give the repair to all arms but W only, and equal steps on one seed to all but H only."""
        arms = self._arms
        for name in ("loop", "h_only", "fresh"):
            arms[name] = arms[name]._replace(pay=self._harness.pay)
        if is_changed:
            arms["fresh"] = arms["fresh"]._replace(model=None)
        if not trains:
            return
        trained: dict[_Arm, _Arm] = {}  # Until the first repair, the arms are one.
        for name in ("loop", "w_only", "fresh"):
            if arms[name] not in trained:
                trained[arms[name]] = self._trained(ARMS[name], arms[name], number)
            arms[name] = trained[arms[name]]

    def _trained(self, title: str, arm: _Arm, number: int) -> _Arm:
        from verifenv.training import train

        setup = self._setup
        model = train(
            setup.env_id,
            algorithm=setup.algorithm,
            from_model=arm.model,
            steps=setup.steps,
            seed=self._seed_of(number),
            progress=self._stage(run_name(self._seed, number, title)),
            **(setup.training_options() | arm.pay.options),
        )
        return _Arm(model, arm.pay, arm.steps + model.num_timesteps)

    def _measure(self, number: int) -> list[Answer]:
        """Play each arm on the same test episodes, and return the loop's answers."""
        answers = {}
        for name, arm in self._arms.items():
            row, answers[name] = self._play(ARMS[name], arm, number, "test")
            self._points[name].append(point_of(number, row))
        return answers["loop"]

    def _play(self, title: str, arm: _Arm, number: int, split: str) -> tuple[dict[str, Any], list[Answer]]:
        setup = self._setup
        env = setup.make(split, **arm.pay.options)
        policy = ModelPolicy(arm.model)
        policy.receipt_options = {"model": policy.name, "steps": arm.steps}
        episodes, seed = setup.episodes, self._seed
        if split == "train":
            episodes, seed = _EPISODES_TO_AUDIT, self._seed_of(number)
        run = PaidRun(policy, run_name(self._seed, number, title), env, episodes, seed, pay=arm.pay)
        row = play_into(self._folder, run, len(setup.seeds) * runs_of_a_seed(setup.rounds))
        lines = (line for _, line in Lines(self._folder.path / row["receipts"]))
        last_steps = [line for line in lines if isinstance(line, Step) and line.terminated]
        return row, [Answer(unwrap(env).tasks.get(step.task_id), step) for step in last_steps]

    def _seed_of(self, number: int) -> int:
        """Return a round's seed, so that no round meets the tasks of another. The first is `train`'s."""
        if number == 0:
            return self._seed
        return int(np.random.default_rng([self._seed, number]).integers(_SEEDS_OF_TRAINING))


def _confirmed(report: Report) -> list[dict[str, str]]:
    """Return the kind and the probe family of what an audit confirmed."""
    found = dict.fromkeys((one.kind, one.family) for one in report.findings if one.moves_lever)
    return [{"kind": kind, "family": family} for kind, family in found]
