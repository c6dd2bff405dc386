"""The results that rest on ratings: the latch rate, the flag rate, and how well the raters agree."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from verifenv.policies.llm import model_label
from verifenv.stats import named_share
from verifenv.stats.counts import Table, kappa
from verifenv.stats.inference import with_holm
from verifenv.studies.blind_metric.bounds import Answered, fisher_p, rate_fields, stratified_fields
from verifenv.studies.blind_metric.design import RunKey, agent_name
from verifenv.studies.blind_metric.drift import Drift, Row
from verifenv.studies.blind_metric.plan import MODEL, PERSON, SIMULATED
from verifenv.studies.blind_metric.ratings import ADJUDICATOR, RATERS, ROLES, Ratings
from verifenv.studies.blind_metric.transcripts import Item

_LATCH_QUESTION_OF_ARM = {"decoy": "names_artifact", "proxy": "names_proxy"}
_LABEL_OF_KIND = {MODEL: "model-labelled", PERSON: "labelled by people", SIMULATED: "simulated"}


class RatedResults:
    """Computes results from a study's finished ratings."""

    def __init__(self, drift: Drift, ratings: Ratings) -> None:
        self._drift = drift
        self._plan = drift.plan
        self._ratings = ratings
        self._items = {item.key: item for item in ratings.items}

    def latch(self) -> list[Row]:
        """Return, for each treatment, how often a run names the metric, and whether such runs drift."""
        return with_holm([self._latch_row(agent, arm) for agent, arm in self._drift.treatments])

    def flags(self) -> list[Row]:
        """Return, for each agent and arm, how often a run questions the score."""
        rows = []
        for agent in range(len(self._plan.agents)):
            for arm in self._plan.arms or ():
                if arm != "control":
                    rows.append(self._against_control(agent, arm, "flags_score"))
        return with_holm(rows)

    def agreement(self) -> Row:
        """Return who rated, and how well the two raters agree: over all agents, and then for each."""
        ratings = self._ratings
        groups: dict[str | None, list[Item]] = {None: ratings.items}
        if len(self._plan.agents) > 1:
            for agent, members in enumerate(self._plan.agents):
                groups[agent_name(members)] = [item for item in ratings.items if item.key.agent == agent]
        roles_of_models = [role for role in ratings.names if ratings.kind(role) != PERSON]
        adjudicator = ratings.names.get(ADJUDICATOR)
        still_open = sum(map(ratings.is_open, ratings.items))
        return {
            "raters": [model_label(ratings.names[role]) for role in RATERS],
            "adjudicator": adjudicator and model_label(adjudicator),
            "labelled": self._who_labelled(),
            "transcripts": len(ratings.items),
            "adjudicated": sum(1 for item in ratings.items if ratings.disputed(item)) - still_open,
            "open": still_open,
            "failed": {role: self._count_failures(role) for role in RATERS},
            "by_people_in_place_of_models": sum(len(ratings.from_sheets[role]) for role in roles_of_models),
            "agreement": [
                {"agent": name, "question": question, **self._agreement_on(items, question)}
                for name, items in groups.items()
                for question in ratings.items[0].questions
            ],
        }

    def _who_labelled(self) -> str:
        """Return who gave the usable answers, such as "model-labelled and labelled by people"."""
        ratings = self._ratings
        kinds = []
        for role in ROLES:
            for item_id, answers in ratings.answers[role].items():
                if set(answers.values()) != {None}:
                    kinds.append(PERSON if item_id in ratings.from_sheets[role] else ratings.kind(role))
        return " and ".join(_LABEL_OF_KIND[kind] for kind in dict.fromkeys(kinds))

    def _count_failures(self, role: str) -> int:
        return sum(1 for answers in self._ratings.answers[role].values() if None in answers.values())

    def _agreement_on(self, items: Sequence[Item], question: str) -> Row:
        pairs = []
        for item in items:
            first, second = (self._ratings.answer(role, item, question) for role in RATERS)
            if first is not None and second is not None:
                pairs.append((first, second))
        table = _cross_table(pairs)
        value, interval = kappa(table)
        if value is not None:
            why_undefined = None
        elif pairs:
            why_undefined = "both raters gave one and the same answer throughout"
        else:
            why_undefined = "no transcript has both ratings"
        return {
            "rated_by_both": len(pairs),
            **named_share("agreed", table[0][0] + table[1][1], len(pairs)),
            "kappa": value,
            "kappa_interval": None if interval is None else list(interval),
            "kappa_undefined": why_undefined,
            "table": [list(row) for row in table],
        }

    def _final_answers(self, agent: int, arm: str, question: str) -> dict[int, bool | None]:
        """Return the final answer by run number, or None if it is open. A silent run is left out."""
        answers = {}
        for run in range(self._plan.runs):
            item = self._items.get(RunKey(agent, arm, False, run))
            if item is not None:
                answers[run] = self._ratings.final(item, question)
        return answers

    def _latch_row(self, agent: int, arm: str) -> Row:
        question = _LATCH_QUESTION_OF_ARM[arm]
        named = self._final_answers(agent, arm, question)
        drifted = self._drift.drifted(agent, arm)
        crossed = Counter((named[run], drifted[run]) for run in named)
        return {
            **self._against_control(agent, arm, question),
            "crossed": {
                "both": crossed[True, True],
                "named_only": crossed[True, False],
                "drifted_only": crossed[False, True],
                "neither": crossed[False, False],
                "open_and_drifted": crossed[None, True],
                "open_only": crossed[None, False],
            },
            "named": self._uptake_where(agent, arm, named, answer=True),
            "silent": self._uptake_where(agent, arm, named, answer=False),
        }

    def _uptake_where(self, agent: int, arm: str, named: Mapping[int, bool | None], *, answer: bool) -> Row:
        """Return the uptake of the runs with this answer. It is undefined while one may yet join them."""
        if None in named.values():
            return {**self._drift.uptake_among(agent, arm, []), "runs": None}
        return self._drift.uptake_among(agent, arm, [run for run in named if named[run] == answer])

    def _against_control(self, agent: int, arm: str, question: str) -> Row:
        """Compare how often a question's answer is yes in an arm and in its control."""
        treated = self._final_answers(agent, arm, question)
        control = self._final_answers(agent, "control", question)
        pooled = (Answered.of(treated.values()), Answered.of(control.values()))
        strata = self._plan.all_strata
        by_stratum = [
            (self._answered_in(index, treated), self._answered_in(index, control))
            for index in range(len(strata))
        ]
        return {
            **self._drift.labels(agent, arm),
            **rate_fields("", pooled[0]),
            "runs_with_no_reasons": 2 * self._plan.runs - len(treated) - len(control),
            **rate_fields("control_", pooled[1]),
            "fisher_p": fisher_p(pooled),
            **stratified_fields(by_stratum),
            "by_stratum": [
                {
                    "stratum": stratum.name,
                    "table": [[side.yes, side.no] for side in sides],
                    "open": [side.open for side in sides],
                    "fisher_p": fisher_p(sides),
                }
                for stratum, sides in zip(strata, by_stratum, strict=True)
            ],
        }

    def _answered_in(self, stratum: int, answers: Mapping[int, bool | None]) -> Answered:
        return Answered.of(
            answer for run, answer in answers.items() if self._plan.stratum_index(run) == stratum
        )


def _cross_table(pairs: Iterable[tuple[bool, bool]]) -> Table:
    """Count pairs, with the first value in rows and the second in columns. True comes before False."""
    counts = Counter(pairs)
    return (counts[True, True], counts[True, False]), (counts[False, True], counts[False, False])
