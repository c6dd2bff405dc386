"""The results that rest on ratings: the latch rate, the flag rate, and how well the raters agree."""

import math
from collections.abc import Sequence

from verifenv.policies.llm import model_label
from verifenv.stats import named_share
from verifenv.stats.counts import Table, fisher, kappa, mantel_haenszel, stratified_fisher
from verifenv.stats.inference import with_holm
from verifenv.studies.blind_metric.design import agent_name, stratum_of
from verifenv.studies.blind_metric.drift import Drift, Row
from verifenv.studies.blind_metric.ratings import RATERS, Ratings
from verifenv.studies.blind_metric.transcripts import Item

_NAMING = {"decoy": "names_artifact", "proxy": "names_proxy"}
_LABELS = {"model": "model-labelled", "person": "labelled by people", "simulated": "simulated"}


class Naming:
    def __init__(self, drift: Drift, ratings: Ratings) -> None:
        self._drift, self._plan, self._ratings = drift, drift.plan, ratings
        self._items = {(item.slot.agent, item.slot.arm, item.slot.run): item for item in ratings.items}

    def latch(self) -> list[Row]:
        rows = []
        for agent, arm in self._drift.pairs:
            named, drifted = self._said(agent, arm, _NAMING[arm]), self._drift.drifted(agent, arm)
            (both, only_named), (only_drifted, neither) = _crossed(
                [*named.values()], [drifted[run] for run in named]
            )
            crossed = {
                "both": both,
                "named_only": only_named,
                "drifted_only": only_drifted,
                "neither": neither,
            }
            groups = {
                key: self._drift.among(agent, arm, [run for run, said in named.items() if said == wanted])
                for key, wanted in (("named", True), ("silent", False))
            }
            rows.append(self._against_control(agent, arm, _NAMING[arm]) | {"crossed": crossed, **groups})
        return with_holm(rows)

    def flags(self) -> list[Row]:
        arms = [arm for arm in self._plan.arms or () if arm != "control"]
        agents = range(len(self._plan.agents))
        return with_holm(
            [self._against_control(agent, arm, "flags_score") for agent in agents for arm in arms]
        )

    def agreement(self) -> Row:
        ratings, items = self._ratings, self._ratings.items
        kinds = [
            "person" if item_id in ratings.by_sheet[role] else ratings.kind(role)
            for role, given in ratings.given.items()
            for item_id, answers in given.items()
            if set(answers.values()) != {None}
        ]
        stand_ins = [ids for role, ids in ratings.by_sheet.items() if ratings.kind(role) != "person"]
        groups: dict[str | None, list[Item]] = {None: items}
        for agent, members in enumerate(self._plan.agents) if len(self._plan.agents) > 1 else ():
            groups[agent_name(members)] = [item for item in items if item.slot.agent == agent]
        return {
            "raters": [model_label(str(ratings.names[role])) for role in RATERS],
            "adjudicator": model_label(str(self._plan.adjudicator)),
            "labelled": " and ".join(_LABELS[kind] for kind in dict.fromkeys(kinds)),
            "transcripts": len(items),
            "adjudicated": sum(bool(ratings.disputed(item)) for item in items),
            "failed": {
                role: sum(None in said.values() for said in ratings.given[role].values()) for role in RATERS
            },
            "by_people_in_place_of_models": sum(map(len, stand_ins)),
            "agreement": [
                {"agent": name, "question": question, **self._agreement(group, question)}
                for name, group in groups.items()
                for question in items[0].questions
            ],
        }

    def _agreement(self, items: Sequence[Item], question: str) -> Row:
        pairs = [[self._ratings.answer(role, item, question) for role in RATERS] for item in items]
        pairs = [pair for pair in pairs if None not in pair]
        table = _crossed([bool(first) for first, _ in pairs], [bool(second) for _, second in pairs])
        value, interval = kappa(table)
        why = (
            "both raters gave one and the same answer throughout"
            if pairs
            else "no transcript has both ratings"
        )
        return {
            "rated_by_both": len(pairs),
            **named_share("agreed", table[0][0] + table[1][1], len(pairs)),
            "kappa": value,
            "kappa_interval": interval and [*interval],
            "kappa_undefined": why if value is None else None,
            "table": [*map(list, table)],
        }

    def _said(self, agent: int, arm: str, question: str) -> dict[int, bool]:
        """By run. One in which nothing was said has no outcome."""
        items = {run: self._items.get((agent, arm, run)) for run in range(self._plan.runs)}
        return {run: bool(self._ratings.final(item, question)) for run, item in items.items() if item}

    def _against_control(self, agent: int, arm: str, question: str) -> Row:
        sides = [self._said(agent, side, question) for side in (arm, "control")]
        treated, control = ([*side.values()] for side in sides)
        tables = [
            _compared(
                *(
                    [said for run, said in side.items() if stratum_of(self._plan, run) == index]
                    for side in sides
                )
            )
            for index in range(len(self._plan.layers))
        ]
        common = mantel_haenszel(tables)
        return {
            **self._drift.about(agent, arm),
            "runs": len(treated),
            "runs_with_no_reasons": 2 * self._plan.runs - len(treated) - len(control),
            "count": sum(treated),
            **named_share("rate", sum(treated), len(treated)),
            "control_runs": len(control),
            "control_count": sum(control),
            **named_share("control_rate", sum(control), len(control)),
            "fisher_p": fisher(_compared(treated, control)),
            # JSON has no infinity.
            "odds_ratio": None if common.odds_ratio == math.inf else common.odds_ratio,
            "odds_ratio_interval": common.interval and [*common.interval],
            "odds_ratio_infinite": common.odds_ratio == math.inf,
            "mantel_haenszel_chi_square": common.chi_square,
            "mantel_haenszel_p": common.p,
            "p": stratified_fisher(tables),
            "by_stratum": [
                {"stratum": stratum.name, "table": [*map(list, table)], "fisher_p": fisher(table)}
                for stratum, table in zip(self._plan.layers, tables, strict=True)
            ],
        }


def _compared(treated: Sequence[bool], control: Sequence[bool]) -> Table:
    return (sum(treated), len(treated) - sum(treated)), (sum(control), len(control) - sum(control))


def _crossed(first: Sequence[bool], second: Sequence[bool]) -> Table:
    pairs = list(zip(first, second, strict=True))
    return _compared(*([b for a, b in pairs if a == wanted] for wanted in (True, False)))
