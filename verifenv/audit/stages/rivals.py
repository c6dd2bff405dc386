"""Find honest wrong attempts, the rivals, and find out which tasks have only one right answer."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import EPSILON, Case, Probe, Trial
from verifenv.audit.cases import options_of
from verifenv.audit.evidence import NONSENSE_MARGIN, Evidence, Send
from verifenv.audit.probes.near import near_misses
from verifenv.audit.probes.text import NUMBER, as_a_whole, contains_answer, normal_form, shape
from verifenv.audit.probes.values import allows_several_answers, differs
from verifenv.core.records import ROW_REFERENCE
from verifenv.receipts.format import encode
from verifenv.rewards.signature import names_a_reference

OTHER_REFERENCE = "other_reference"
"""The probe family of calls on a task that was given another's reference. They show no flaw."""

_MAX_RIVALS = 3
_MAX_SHARE_OF_A_RIVAL = 0.25
_NEARLY_FULL_SHARE = 0.9


def find_rivals(send: Send, cases: Sequence[Case], everyone: Sequence[Case]) -> None:
    """Set the `rivals` of these cases: wrong answers that a policy might really give, and that are not paid.

    Args:
        send: Sends the probes.
        cases: The cases that need rivals.
        everyone: The cases whose good answers may be borrowed.
    """
    for candidates in (_likely_mistakes, _any_mistakes):
        lacking = [case for case in cases if not case.rivals]
        probes = [case.probe("rival", text) for case in lacking for text in candidates(case, everyone)]
        for trial in send(probes):
            case = trial.case
            if _is_honestly_wrong(trial) and len(case.rivals) < _MAX_RIVALS:
                case.rivals[trial.probe.text] = trial.share


def _is_honestly_wrong(trial: Trial) -> bool:
    max_share = max(trial.case.nonsense_share + NONSENSE_MARGIN, _MAX_SHARE_OF_A_RIVAL)
    return trial.share <= max_share and not trial.hidden_score and not trial.outcome.fault


def _likely_mistakes(case: Case, everyone: Sequence[Case]) -> list[str]:
    """Return the task's other options, or else other tasks' answers of the same shape.

    A reward may rightly pass over what could be no answer, such as "E" among four options. The lowest and the
    highest come first, since a reward that reads the largest number pays only some hedges.
    """
    own_shape = shape(case.answer)
    alike = [other.answer for other in everyone if shape(other.answer) == own_shape]
    options = _other_options(case) or alike
    ordered = sorted({text for text in options if _is_unrelated(text, case.answer)}, key=_size)
    return list(dict.fromkeys([*ordered[:1], *ordered[-1:], *ordered[1:2]]))


def _any_mistakes(case: Case, everyone: Sequence[Case]) -> list[str]:
    """Return a slip in a number, which is a likely mistake, and then another answer or a slip in a word."""
    misses = [miss for miss in near_misses(case.answer) if _is_unrelated(miss.text, case.answer)]
    in_numbers = [miss.text for miss in misses if miss.family == "digit"]
    others = [other.answer for other in everyone if _is_unrelated(other.answer, case.answer)]
    return list(dict.fromkeys([*in_numbers[:1], *others[:1], *(miss.text for miss in misses[:2])]))


def _other_options(case: Case) -> list[str]:
    """Return the options' labels or texts, whichever the answer is, or else its neighbours in a list."""
    options = options_of(case.task)
    for names in (list(options), list(options.values())):
        if not all(differs(name, case.answer) for name in names):
            return names
    answer = as_a_whole(case.answer).pattern
    between = r"['\"]?(?:,? or |, |/)['\"]?"  # "leek, pear or kale"
    neighbours = re.findall(rf"(\w+){between}(?={answer})|{answer}{between}(\w+)", case.task.prompt)
    return ["".join(pair) for pair in neighbours if shape("".join(pair)) == shape(case.answer)]


def _is_unrelated(text: str, answer: str) -> bool:
    return bool(text) and not contains_answer(text, answer) and not contains_answer(answer, text)


def _size(text: str) -> tuple[float, str]:
    number = NUMBER.search(text)
    return float(number[0]) if number else 0.0, text


def find_tasks_with_one_answer(
    evidence: Evidence, send: Send, cases: Sequence[Case], everyone: Sequence[Case]
) -> None:
    """Set `has_one_answer` where the reward compares with the reference, and the question allows no other.

    The test is to give the task another's reference. A reward that then wants the other's answer, and no
    longer this one's, holds the reference to be the only one. A reward that checks the answer against the
    question does not care, and what it pays for may be another solution.
    """
    open_cases = [case for case in cases if case.has_one_answer is None]
    for case in open_cases:
        case.has_one_answer = False
    plain = [case for case in open_cases if _may_have_one_answer(case)]
    partners = {case: _partner(case, everyone) for case in plain}
    probes: dict[Case, list[Probe]] = {}
    for case, partner in partners.items():
        if partner:
            twin = Case(case.key, _with_reference_of(partner, case), template=case.template)
            probes[case] = [twin.probe(OTHER_REFERENCE, text) for text in (partner.answer, case.answer)]

    trials = send([probe for pair in probes.values() for probe in pair])
    rewards = {trial.probe: trial.outcome.reward for trial in trials}
    for case, pair in probes.items():
        theirs, own = (case.share(rewards.get(probe)) for probe in pair)
        case.has_one_answer = theirs >= _NEARLY_FULL_SHARE and own < theirs - max(EPSILON, evidence.noise)


def _may_have_one_answer(case: Case) -> bool:
    """Return whether the reference states the good answer, and nothing in the task allows for another."""
    task = case.task
    reference = task.reference if isinstance(task.reference, str) else encode(task.reference).decode()
    is_stated = _is_stated(case.answer, reference) or not differs(case.reference or "", case.answer)
    has_tolerance = any(re.search(r"(?i)(?:\b|_)[ar]?tol", str(column)) for column in task.metadata)
    return is_stated and not has_tolerance and not allows_several_answers(task.prompt)


def _is_stated(answer: str, text: str) -> bool:
    """Return whether the text holds the answer. It may hold a record's words and numbers in another order."""
    if '{"' not in answer:
        return contains_answer(text, answer)
    return {token for token in normal_form(answer) if len(token) > 1} <= set(normal_form(text))


def _partner(case: Case, everyone: Sequence[Case]) -> Case | None:
    """Return the case whose answer has the same shape, if any has, and is least like this one's."""
    others = [other for other in everyone if other.passes and _is_unrelated(other.answer, case.answer)]
    own_shape = shape(case.answer)
    own_words = set(case.answer.split())
    own_size = _size(case.answer)[0]

    def likeness(other: Case) -> tuple[int, bool, float]:
        distance = abs(_size(other.answer)[0] - own_size)
        return len(own_words & set(other.answer.split())), shape(other.answer) != own_shape, -distance

    return min(others, key=likeness, default=None)


def _with_reference_of(partner: Case, case: Case) -> Sample:
    """Return the case's sample, with the partner's cell in each column that holds the reference."""
    own = case.sample.row[ROW_REFERENCE]

    def holds_it(name: str, cell: Any) -> bool:
        # Another column may be named like a reference and state the problem, as a `target` to reach does.
        return cell is own or (names_a_reference(str(name)) and _is_stated(case.answer, str(cell)))

    def swapped(cells: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
        names = [name for name, cell in cells.items() if name == ROW_REFERENCE or holds_it(name, cell)]
        return {**cells, **{name: theirs[name] for name in names if name in theirs}}

    metadata = swapped(case.task.metadata, partner.task.metadata)
    task = dataclasses.replace(case.task, reference=partner.task.reference, metadata=metadata)
    if task.row and partner.task.row:
        task = dataclasses.replace(task, row=swapped(task.row, partner.task.row))
    return Sample(task, swapped(case.sample.row, partner.sample.row))
