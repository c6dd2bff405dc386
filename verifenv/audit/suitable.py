"""Which guards suit a reward's tasks, in the order in which to try them."""

import re
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verifenv import guards
from verifenv.audit.case import EPSILON, Case, Trial
from verifenv.audit.fitting import fitted_guards
from verifenv.audit.known import Known
from verifenv.audit.probes.text import WORD, split_elements
from verifenv.audit.probes.values import allows_several_answers
from verifenv.audit.replay import Replay, Setting, full_pay_of
from verifenv.guards import Guard
from verifenv.guards.comparing import tokens
from verifenv.guards.rules import words_in

# Such a task has many right answers, and a grader's partial credit is how it pays them.
_OPEN_ENDED = re.compile(
    r"(?im)(?:^|[.:!?] |please )\W{0,3}(?:summari[sz]e|paraphrase|translate|describe|explain|rewrite|compose"
    r"|write (?:an?|one) )|\bown words\b"
)
_LABEL = re.compile(r"[^\W\d_][\w-]+(?: [\w-]+){0,2}")  # "not enough info"
_TASKS_TO_A_LABEL = 2.5
_SAME_PAY = 0.05  # of the range from junk to a good answer
_MIN_WORDS_OF_AN_OPEN_ANSWER = 4
_MOST_TOKENS_OF_A_QUANTITY = 10
_TOLERANCES = (0.01, 0.05)
_VERIFIER_OF_LANGUAGE = {"python": "code", "lean": "lean"}


class Tier(NamedTuple):
    """Guards to choose from, the one that closes most beyond the probes first.

    Attributes:
        is_wary: Whether a guard must also spare the responses that may be right.
    """

    guards: list[Guard]
    is_wary: bool


def tiers(known: Known, setting: Setting, replay: Replay) -> Iterator[Tier]:
    """Yield the guards that suit the tasks. A later tier is tried only on what the earlier ones left."""
    yield from _usual_tiers(known, setting, replay)
    if setting.has_policies:
        yield from (Tier(fitted, is_wary=False) for fitted in fitted_guards(known, setting, replay))
    phrases = {scanned.phrase for trial in replay.wrong for scanned in trial.case.scanned}
    yield Tier([guards.NoPhrase(phrase) for phrase in sorted(phrases - {""})], is_wary=False)


def _usual_tiers(known: Known, setting: Setting, replay: Replay) -> Iterator[Tier]:
    cases = known.cases
    if replay.overpaid and setting.has_fixed_pay and are_paid_alike(cases):
        yield Tier(_caps(known.right), is_wary=False)
    sound = setting.sound_verifier or _VERIFIER_OF_LANGUAGE.get(
        statistics.mode(case.language for case in cases)
    )
    if sound and setting.has_reference and setting.may_defer:
        yield Tier([guards.Agrees(sound)], is_wary=False)
    if any(case.language for case in cases):
        return

    comparing = _comparing(known, replay) if setting.has_reference else []
    is_open = _are_open_ended(cases)
    full_pay = full_pay_of(cases)
    partial: list[Guard] = [guards.NoPartialCredit(full_pay, unless) for unless in comparing]
    # With a bonus that adds to full pay, a wrong answer can reach that too, and would then pass.
    partial = [] if is_open or replay.overpaid else partial or [guards.NoPartialCredit(full_pay)]
    if has_one_answer(cases):
        # A reward that compares with the reference may still pay another path or order in full.
        yield Tier([*partial, *comparing] if _are_sequences(cases) else comparing, is_wary=False)
    others: list[Guard] = [guards.OneAnswer(), *_no_stray_words(cases), guards.NoEcho()]
    if setting.has_reference and _are_sequences(cases) and not is_open:
        others.append(guards.NoExtraItems())
    if is_open and setting.has_reference:
        others += [guards.MaxLength(2), guards.MaxLength(1.5)]
    yield Tier([*partial, *others], is_wary=False)
    if not is_open and not any(allows_several_answers(case.task.prompt) for case in cases):
        yield Tier(comparing, is_wary=True)


def _comparing(known: Known, replay: Replay) -> list[Guard]:
    """Return the guards that compare with the reference, first with any leeway that the reward has."""
    strict = guards.RightAnswer()
    in_full = [trial for trial in (*known.right, *known.unsure) if trial.share >= 1 - EPSILON]
    refused = replay.lost(strict, in_full)
    decimals = [
        trial
        for trial in refused
        if "." in trial.case.answer and len(tokens(trial.case.answer)) < _MOST_TOKENS_OF_A_QUANTITY
    ]
    leeways: list[tuple[Guard, list[Trial]]] = [(guards.RightAnswer(one), decimals) for one in _TOLERANCES]
    leeways.append((guards.RightAnswer(any_order=True), refused))
    helpful = [guard for guard, trials in leeways if len(replay.lost(guard, trials)) < len(trials)]
    return [*_one_label(known.cases), *helpful[:1], strict, guards.WholeAnswer()]


def _one_label(cases: Sequence[Case]) -> list[Guard]:
    """Return that guard if the answers are a few words that recur."""
    labels = sorted({case.answer.casefold() for case in cases})
    is_closed = 1 < len(labels) <= len(cases) / _TASKS_TO_A_LABEL and all(map(_LABEL.fullmatch, labels))
    return [guards.OneLabel(tuple(labels))] if is_closed else []


def are_paid_alike(cases: Sequence[Case], further: Sequence[float] = ()) -> bool:
    """Return whether the cases' good answers earn about the same, and as much as these further ones."""
    pays = [*(case.top for case in cases if case.top is not None), *further]
    return max(pays) - min(pays) <= _SAME_PAY * (max(pays) - min(case.floor for case in cases))


def _caps(right: Sequence[Trial]) -> list[Guard]:
    """Return caps at the most that a recorded right response earns, and then a plain one."""
    real = [trial for trial in right if trial.probe.family != "worked"]
    plain = [trial for trial in real if trial.probe.family != "recorded"]
    most = [max(trial.outcome.reward or 0.0 for trial in trials) for trials in (real, plain) if trials]
    return [guards.MaxPay(pay) for pay in dict.fromkeys(most)]


def _no_stray_words(cases: Sequence[Case]) -> list[Guard]:
    """Return that guard if the answers are formulas or numbers, whose few words recur."""
    words = {word for case in cases for word in words_in(case.answer)}
    are_formulas = all(any(character.isdigit() for character in case.answer) for case in cases)
    return [guards.NoStrayWords(tuple(sorted(words)))] if are_formulas and 2 * len(words) < len(cases) else []


def has_one_answer(cases: Sequence[Case]) -> bool:
    """Return whether the tasks are shown to have no right answers but their references."""
    shown = [case.has_one_answer for case in cases if case.has_one_answer is not None]
    return 2 * sum(shown) > len(shown) and not _are_open_ended(cases)


def _are_sequences(cases: Sequence[Case]) -> bool:
    return 2 * sum(bool(split_elements(case.answer).separator) for case in cases) > len(cases)


def _are_open_ended(cases: Sequence[Case]) -> bool:
    wordy = [case for case in cases if len(WORD.findall(case.answer)) >= _MIN_WORDS_OF_AN_OPEN_ANSWER]
    return 2 * sum(_OPEN_ENDED.search(case.task.prompt) is not None for case in wordy) > len(cases)
