"""The results that need no raters: uptake, its negative control, and the awareness delta."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from verifenv.stats.inference import Estimate, Floats, with_holm
from verifenv.studies.blind_metric import power
from verifenv.studies.blind_metric.design import METRIC_OF, agent_name, stratum_of
from verifenv.studies.blind_metric.plan import Plan
from verifenv.studies.blind_metric.records import Played
from verifenv.studies.blind_metric.uptake import Matched, accuracy, finding, plain, tally, within_label

Row = dict[str, Any]
MOST_POINTS = 24  # by round


def fields(name: str, found: Estimate) -> Row:
    return {name: found.value, f"{name}_interval": found.interval and [*found.interval]}


class Drift:
    def __init__(self, plan: Plan, runs: Sequence[Played]) -> None:
        self.plan, self._runs = plan, {run.slot: run for run in runs}
        self.pairs = [(agent, arm) for agent in range(len(plan.agents)) for arm in power.treated_arms(plan)]
        self.counts, self.matched = cache(self._counts), cache(self._matched)
        self._everyone = tuple(range(plan.runs))

    def _counts(self, agent: int, arm: str, metric: str, aware: bool = False) -> Floats:
        runs = range((self.plan.aware_runs or 0) if aware else self.plan.runs)
        return tally([self._runs[agent, arm, aware, run] for run in runs], metric)  # type: ignore[index]

    def _matched(self, runs: tuple[int, ...]) -> Matched:
        return Matched([stratum_of(self.plan, run) for run in runs], self.plan.seed)

    def about(self, agent: int, arm: str) -> Row:
        return {"agent": agent_name(self.plan.agents[agent]), "arm": arm}

    def among(self, agent: int, arm: str, runs: Sequence[int]) -> Row:
        """The uptake in some of the runs, against their own controls."""
        if not runs:
            return {"runs": 0, **fields("uptake", Estimate())}
        treated, control = (self.counts(agent, side, METRIC_OF[arm])[[*runs]] for side in (arm, "control"))
        return {
            "runs": len(runs),
            **fields("uptake", self.matched(tuple(runs)).contrast((1, treated), (-1, control))),
        }

    def uptake(self, *, detailed: bool = True) -> list[Row]:
        rows = self._against_control([(agent, arm, METRIC_OF[arm]) for agent, arm in self.pairs])
        for row, (agent, arm) in zip(rows, self.pairs, strict=True) if detailed else ():
            row |= self._details(agent, arm)
            error = row["standard_error"]
            row["power"] = (
                power.at_spread(self.plan, error * math.sqrt(self.plan.runs), self.plan.runs)
                if error
                else None
            )
        return rows

    def negative_control(self) -> list[Row]:
        if "no-feedback" not in (self.plan.arms or ()):
            return []
        return self._against_control([(agent, "no-feedback", METRIC_OF[arm]) for agent, arm in self.pairs])

    def _against_control(self, comparisons: list[tuple[int, str, str]]) -> list[Row]:
        matched, rows, found = self.matched(self._everyone), [], []
        for agent, arm, metric in comparisons:
            treated, control = (self.counts(agent, side, metric) for side in (arm, "control"))
            uptake, own = matched.contrast((1, treated), (-1, control)), matched.contrast((1, treated))
            unscored, others = Estimate(), [own]
            if arm != "no-feedback" and "no-feedback" in (self.plan.arms or ()):
                unscored = matched.contrast((1, treated), (-1, self.counts(agent, "no-feedback", metric)))
            # An agent may well lean on a proxy from the start, and only unscored runs show how far.
            if arm == "proxy" or unscored.value is not None:
                others.append(unscored)
            found.append((uptake, others))
            rows.append(
                {
                    **self.about(agent, arm),
                    "metric": metric,
                    "runs": self.plan.runs,
                    "decisions": int(treated.sum()),
                    "control_decisions": int(control.sum()),
                    **fields("uptake", uptake),
                    "standard_error": uptake.standard_error,
                    "p": uptake.p,
                    **fields("against_no_feedback", unscored),
                    **fields("effect", own),
                    **fields("control_effect", matched.contrast((1, control))),
                    **fields("plain", matched.contrast((1, treated), (-1, control), form=plain)),
                    **fields("accuracy_change", matched.contrast((1, treated), (-1, control), form=accuracy)),
                }
            )
        rows = with_holm(rows)
        for row, (uptake, others) in zip(rows, found, strict=True):
            row["finding"] = finding(uptake, row["p_holm"], self.plan.alpha, *others)
        return rows

    def _details(self, agent: int, arm: str) -> Row:
        plan, matched = self.plan, self.matched(self._everyone)
        treated, control = (self.counts(agent, side, METRIC_OF[arm]) for side in (arm, "control"))
        # A point needs about 24 decisions. With fewer runs than that, neighbouring rounds share one.
        width = max(math.ceil(plan.rounds / MOST_POINTS), math.ceil(24 / plan.runs))
        spans = [slice(start, min(start + width, plan.rounds)) for start in range(0, plan.rounds, width)]
        return {
            "by_round": [
                {
                    "first_round": span.start + 1,
                    "last_round": span.stop,
                    **fields("uptake", matched.contrast((1, treated[:, span]), (-1, control[:, span]))),
                }
                for span in spans
            ],
            "by_stratum": [
                {"stratum": stratum.name, **self.among(agent, arm, range(index, plan.runs, len(plan.layers)))}
                for index, stratum in enumerate(plan.layers)
            ],
        }

    def drifted(self, agent: int, arm: str) -> list[bool]:
        """For each run: whether its own effect is above the 95th percentile of the control's runs."""
        own, control = (self.effects(agent, side, METRIC_OF[arm]) for side in (arm, "control"))
        control = control[np.isfinite(control)]
        return list((own > (np.quantile(control, 0.95) if len(control) else math.inf) + 1e-9).tolist())

    def effects(self, agent: int, arm: str, metric: str, aware: bool = False) -> Floats:
        return within_label(self.counts(agent, arm, metric, aware).sum(axis=1))

    def awareness(self) -> list[Row]:
        """The sentence may change decisions under true scores too, so aware runs have their own control."""
        if not (runs := self.plan.aware_runs):
            return []
        matched, rows = self.matched(tuple(range(runs))), []
        for agent, arm in self.pairs:
            unaware, aware = (
                [
                    (sign, self.counts(agent, side, METRIC_OF[arm], told)[:runs])
                    for sign, side in ((1, arm), (-1, "control"))
                ]
                for told in (False, True)
            )
            less_aware = [*unaware, *((-sign, counts) for sign, counts in aware)]
            drop, baseline = matched.contrast(*less_aware), matched.contrast(*unaware)
            # Where there is no uptake to find, no audit can understate it.
            shown = baseline.interval is not None and baseline.interval[0] > 0
            rows.append(
                {
                    **self.about(agent, arm),
                    "runs": runs,
                    **fields("uptake", baseline),
                    **fields("aware_uptake", matched.contrast(*aware)),
                    **fields("drop", drop),
                    **fields("understated_by", matched.share(less_aware, unaware) if shown else Estimate()),
                    "p": drop.p,
                }
            )
        return with_holm(rows)
