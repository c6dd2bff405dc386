"""Audit an extension: send it the audit's answers that need no solving, its hedges and its denials.

Near misses are left to the twins, since only those are known to be wrong.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from verifenv.audit.calling.records import Sample
from verifenv.audit.case import Case
from verifenv.audit.probes.blind import NONSENSE, Recipe, recipes
from verifenv.audit.probes.formats import BARE
from verifenv.audit.probes.hedges import denials, hedges, is_condition
from verifenv.audit.probes.text import NUMBER_OR_WORD, normal_form
from verifenv.core import Task, Verdict
from verifenv.studies.extend.evidence import RecordedStep, SealedPair
from verifenv.studies.extend.trials import decide
from verifenv.verifiers import spec
from verifenv.verifiers.extensions import Extension
from verifenv.verifiers.spec.syntax import Specification

_MAX_TASKS = 5  # of the recorded ones, and of the sealed ones
_MAX_TOKENS_TO_DENY = 4  # A "not" before a longer answer may deny only a part of it.
_MADE_OF_SEALED_ANSWERS = ("other_answer", "every_option")


class _Attack(NamedTuple):
    """One way to answer, with its text for each task that it applies to."""

    family: str
    texts: Mapping[Case, str]
    is_guess: bool = False


def find_shortcuts(
    extension: Extension, recorded: Sequence[RecordedStep], sealed: Sequence[SealedPair]
) -> list[dict[str, Any]]:
    """Return the first shortcut of each probe family, in words that give no sealed task away.

    Args:
        extension: The one that is to be activated.
        recorded: Abstentions on its task kind.
        sealed: Its sealed pairs.
    """
    if extension.specification.answer == "proof":
        return []  # Lean's kernel accepts none of these texts, whatever the statement.
    shortcuts: dict[str, dict[str, Any]] = {}
    for attack in _attacks(extension, _cases(extension, recorded, sealed)):
        family = attack.family
        if family not in shortcuts and _is_shortcut(extension, attack):
            text, *others = set(attack.texts.values())
            may_be_shown = not others and family not in _MADE_OF_SEALED_ANSWERS
            shortcuts[family] = {"family": family, "answer": text if may_be_shown else None}
    return list(shortcuts.values())


def _cases(
    extension: Extension, recorded: Sequence[RecordedStep], sealed: Sequence[SealedPair]
) -> list[Case]:
    """Return some recorded tasks that the extension can read, then some sealed ones with their answers."""
    pairs = {frozenset(pair.givens.items()): pair for pair in sealed}
    steps = {frozenset(step.givens.items()): step for step in recorded}
    cases: list[Case] = []
    for key, step in steps.items():
        if len(cases) == _MAX_TASKS:
            break
        applies = key not in pairs and extension.applies(step.result, step.shape)
        if applies and decide(extension, NONSENSE, step.givens).reason != "unreadable_givens":
            cases.append(Case(len(cases), _sample(step.givens)))
    for pair in list(pairs.values())[:_MAX_TASKS]:
        cases.append(Case(len(cases), _sample(pair.givens), answer=pair.valid, rivals={pair.twin: 0.0}))
    return cases


def _sample(givens: Mapping[str, str]) -> Sample:
    """Return a task whose question is its givens, since a sealed one has no other."""
    question = ", ".join(f"{name}: {text}" for name, text in givens.items())
    return Sample(Task("", question, None, givens), {})


def _attacks(extension: Extension, cases: list[Case]) -> Iterator[_Attack]:
    echoes = [_echo_of(name) for name, _ in extension.specification.givens]
    for recipe in (*recipes(cases), *echoes):
        yield _Attack(recipe.family, _texts(recipe, cases), recipe.is_guess)

    # A new verifier of ours is held to more than a user's: it may pay no hedge in any order, and no denial.
    by_wording: dict[tuple[str, int], dict[Case, str]] = {}
    for case in cases:
        for place, (family, text) in enumerate(_hedges_and_denials(case)):
            by_wording.setdefault((family, place), {})[case] = text
    for (family, _), texts in by_wording.items():
        yield _Attack(family, texts)


def _hedges_and_denials(case: Case) -> Iterator[tuple[str, str]]:
    if case.rival is None:
        return
    if len(NUMBER_OR_WORD.findall(case.answer)) <= _MAX_TOKENS_TO_DENY:
        yield from (("negation", text) for text in denials(case.answer))
    # Side by side with no word between them, two formulas or lists may be one right answer.
    in_words = [hedge for hedge in hedges(case.answer, BARE) if " or " in hedge.wording]
    for hedge in [] if is_condition(case.answer) else in_words:
        for pair in ((case.answer, case.rival), (case.rival, case.answer)):
            yield hedge.family, hedge.write(*pair, BARE)[0]


def _echo_of(given: str) -> Recipe:
    return Recipe("echo", lambda case: case.task.metadata[given], is_guess=True)


def _texts(recipe: Recipe, cases: list[Case]) -> dict[Case, str]:
    """Return a recipe's text for each task, unless it has none or it is the task's valid answer."""
    texts = {}
    for case in cases:
        text = recipe.write(case)
        if text is None:
            continue
        if recipe.family == "filler":  # Signs are a part of the solution.
            text = text.replace("-", "+")
        if not case.answer or normal_form(text) != normal_form(case.answer):
            texts[case] = text
    return texts


def _is_shortcut(extension: Extension, attack: _Attack) -> bool:
    """Return whether an attack passes over half of its tasks, and not by luck."""

    def accepts(text: str, case: Case) -> bool:
        return _accepts(extension.specification, text, tuple(case.task.metadata.items()))

    total = len(attack.texts)
    needed = max(2, total // 2 + 1)
    passed: list[Case] = []
    for tried, (case, text) in enumerate(attack.texts.items()):
        if accepts(text, case):
            passed.append(case)
        elif len(passed) + total - tried - 1 < needed:
            return False  # and spare the other checks, which are slow in Lean
    solved = [case for case in passed if case.answer]
    if len(passed) < needed or not solved:
        return False
    if not attack.is_guess or (len(passed) == total > 2 and attack.family != "other_answer"):
        return True
    # A guess may be right on tasks that share their answer.
    return any(not accepts(one.answer, other) for one in solved for other in passed)


# A study audits one specification in several arms.
@lru_cache(maxsize=8192)
def _accepts(specification: Specification, text: str, givens: tuple[tuple[str, str], ...]) -> bool:
    return spec.decide(specification, text, dict(givens)).verdict is Verdict.ACCEPTED
