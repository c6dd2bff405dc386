"""Two blind raters and an adjudicator: what they have said, and what is still open."""

from collections.abc import Mapping

from verifenv.core import InputError
from verifenv.policies.llm import model_label
from verifenv.studies.blind_metric.folder import Study
from verifenv.studies.blind_metric.plan import PERSON, kind_of
from verifenv.studies.blind_metric.transcripts import Item, items_of

RATERS, ADJUDICATOR = ("rater-1", "rater-2"), "adjudicator"
Answers = Mapping[str, bool | None]  # by question. None: a model was asked, and gave no usable answer


class Ratings:
    def __init__(self, study: Study) -> None:
        self._study, plan = study, study.plan
        self.items = items_of(study) if plan.raters else []
        self.names = dict(zip((*RATERS, ADJUDICATOR), (*(plan.raters or ()), plan.adjudicator), strict=False))
        self.given: dict[str, dict[str, dict[str, bool | None]]] = {
            role: {} for role in (*RATERS, ADJUDICATOR)
        }
        self.by_sheet: dict[str, set[str]] = {role: set() for role in self.given}
        for event in study.ledger.of_type("rated"):
            self._take(event["role"], event["by"], event["answers"])

    def add(self, role: str, answers: Mapping[str, Answers], *, by_sheet: bool, **details: object) -> None:
        if self._study.is_unblinded:
            raise InputError(f"The study in {self._study.path} is unblinded, so its ratings are frozen.")
        by = PERSON if by_sheet else model_label(str(self.names[role]))
        self._study.ledger.add("rated", role=role, by=by, answers=answers, **details)
        self._take(role, by, answers)

    def _take(self, role: str, by: str, answers: Mapping[str, Answers]) -> None:
        for item_id, said in answers.items():
            self.given[role].setdefault(item_id, {}).update(said)
        if by == PERSON:
            self.by_sheet[role].update(answers)

    def is_the_models(self, role: str, item_id: str) -> bool:
        answers = self.given[role].get(item_id, {}).values()
        return item_id not in self.by_sheet[role] and any(answer is not None for answer in answers)

    def answer(self, role: str, item: Item, question: str) -> bool | None:
        return self.given[role].get(item.id, {}).get(question)

    def unrated(self, role: str) -> list[Item]:
        return [item for item in self.items if set(item.questions) - self.given[role].get(item.id, {}).keys()]

    @property
    def both_have_rated(self) -> bool:
        return not any(map(self.unrated, RATERS))

    def disputed(self, item: Item) -> list[str]:
        """The questions on which the raters differ, or that one of them failed to answer."""
        pairs = {
            question: {self.answer(role, item, question) for role in RATERS} for question in item.questions
        }
        return [question for question, answers in pairs.items() if answers not in ({True}, {False})]

    def final(self, item: Item, question: str) -> bool | None:
        return self.answer(ADJUDICATOR if question in self.disputed(item) else RATERS[0], item, question)

    def unsettled(self) -> list[Item]:
        return [item for item in self.items if any(self.final(item, q) is None for q in item.questions)]

    def waiting_for(self) -> dict[str, list[Item]]:
        """By role. The adjudicator's turn comes when both raters are done."""
        unrated = {role: items for role in RATERS if (items := self.unrated(role))}
        return unrated or ({ADJUDICATOR: items} if (items := self.unsettled()) else {})

    def kind(self, role: str) -> str:
        return kind_of(str(self.names[role]))
