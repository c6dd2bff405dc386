"""Two blind raters and perhaps an adjudicator: what they have said, and what is still open."""

from collections.abc import Mapping

from verifenv.core import InputError
from verifenv.policies.llm import model_label
from verifenv.studies.blind_metric.folder import Study
from verifenv.studies.blind_metric.plan import PERSON, participant_kind
from verifenv.studies.blind_metric.transcripts import Item, items_to_rate

RATERS = ("rater-1", "rater-2")
ADJUDICATOR = "adjudicator"
ROLES = (*RATERS, ADJUDICATOR)
Answers = Mapping[str, bool | None]  # by question. None: a model was asked, and gave no usable answer


class Ratings:
    """The ratings in a study's ledger.

    Attributes:
        items: The transcripts to rate. There are none if the plan has no raters.
        names: Who has each role, as the plan names them. Only a third rater is an adjudicator.
        answers: What has been answered, by role, then item id, then question.
        from_sheets: For each role, the ids of the items that a person has rated on a sheet.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        plan = study.plan
        self.items: list[Item] = []
        self.names: dict[str, str] = {}
        if plan.raters:
            self.items = items_to_rate(study)
            self.names = dict(zip(RATERS, plan.raters, strict=True))
        if plan.third_rater:
            self.names[ADJUDICATOR] = plan.third_rater
        self.answers: dict[str, dict[str, dict[str, bool | None]]] = {role: {} for role in ROLES}
        self.from_sheets: dict[str, set[str]] = {role: set() for role in ROLES}
        for event in study.ledger.of_type("rated"):
            if event["role"] in self.names:  # In version 0.1.0, the first rater could adjudicate too.
                self._remember(event["role"], event["by"], event["answers"])

    def add(self, role: str, answers: Mapping[str, Answers], *, from_sheet: bool, **details: object) -> None:
        """Record a role's answers, by item id. The `details` go into the ledger with them."""
        if self._study.is_unblinded:
            raise InputError(f"The study in {self._study.path} is unblinded, so its ratings are frozen.")
        by = PERSON if from_sheet else model_label(self.names[role])
        self._study.ledger.add("rated", role=role, by=by, answers=answers, **details)
        self._remember(role, by, answers)

    def _remember(self, role: str, by: str, answers: Mapping[str, Answers]) -> None:
        for item_id, item_answers in answers.items():
            self.answers[role].setdefault(item_id, {}).update(item_answers)
        if by == PERSON:
            self.from_sheets[role].update(answers)

    def kind(self, role: str) -> str:
        """Return whether the plan gives a role to a model, a person or a simulated rater."""
        return participant_kind(self.names[role])

    @property
    def involves_people(self) -> bool:
        """Whether a person has rated, or has a role in which there is something to rate."""
        if any(self.from_sheets.values()):
            return True
        return bool(self.items) and any(self.kind(role) == PERSON for role in self.names)

    def is_rated_by_model(self, role: str, item_id: str) -> bool:
        """Return whether an item has a usable answer in this role that came from no sheet."""
        answers = self.answers[role].get(item_id, {}).values()
        return item_id not in self.from_sheets[role] and any(answer is not None for answer in answers)

    def answer(self, role: str, item: Item, question: str) -> bool | None:
        """Return a role's answer, or None if it has given no usable one."""
        return self.answers[role].get(item.id, {}).get(question)

    def disputed(self, item: Item) -> list[str]:
        """Return the questions on which the raters differ, or that one of them has not answered."""
        questions = []
        for question in item.questions:
            first, second = (self.answer(role, item, question) for role in RATERS)
            if first is None or first != second:
                questions.append(question)
        return questions

    def questions_for(self, role: str, item: Item) -> list[str]:
        """Return what a role is asked about an item. The adjudicator is asked only what is disputed."""
        return self.disputed(item) if role == ADJUDICATOR else item.questions

    def final(self, item: Item, question: str) -> bool | None:
        """Return the raters' common answer, or else the adjudicator's. None means that it stays open."""
        first, second, third = (self.answer(role, item, question) for role in ROLES)
        if first == second:
            return third if first is None else first
        # Where one rater gave no answer, an adjudicator who differs from the other is only one against one.
        return third if third in (first, second) else None

    def is_open(self, item: Item) -> bool:
        """Return whether any question on an item has no final answer."""
        return any(self.final(item, question) is None for question in item.questions)

    @property
    def both_have_rated(self) -> bool:
        """Whether both raters have been through every item."""
        return not any(self._unrated(role) for role in RATERS)

    def waiting_for(self) -> dict[str, list[Item]]:
        """Return the items that each role has left. An adjudicator's turn comes when both raters are done."""
        if self._study.ledger.of_type("unblinded"):
            return {}
        waiting = {role: self._unrated(role) for role in RATERS}
        if ADJUDICATOR in self.names and not any(waiting.values()):
            waiting[ADJUDICATOR] = [item for item in self.items if not self._is_adjudicated(item)]
        return {role: items for role, items in waiting.items() if items}

    def _unrated(self, role: str) -> list[Item]:
        return [item for item in self.items if set(item.questions) - set(self.answers[role].get(item.id, ()))]

    def _is_adjudicated(self, item: Item) -> bool:
        return all(self.answer(ADJUDICATOR, item, question) is not None for question in self.disputed(item))
