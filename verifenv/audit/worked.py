"""Write responses in prose, as models do: right ones, which no guard may refuse, and lists of guesses."""

import re
from collections.abc import Sequence

from verifenv.audit.case import Case, Probe
from verifenv.audit.probes.formats import BARE, before_reasoning, fill

_NUMBER = re.compile(r"(?<![\w.])\d{1,9}(?:\.\d{1,4})?")
_WHOLE_NUMBER = re.compile(r"[1-9]\d{0,14}")
_LONG_DECIMAL = re.compile(r"-?\d{1,9}\.\d{3,15}")
_NAME = re.compile(r"[A-Z][a-z]{2,}(?: [A-Z][a-z]+){0,2}")  # Buenos Aires
_WORDS_OR_A_DATE = re.compile(r"[^\W\d_]{2,}(?: [^\W\d_]+){0,2}|\d+([-/])\d+\1\d+")  # 2021-05-04
_SENTENCES = ("It is {}.", "Result: {}", "{}. That follows from the question.", "It is {} because that fits.")
_LISTS = (
    "The one you want is {} {} {}",
    "The answer is {} {} {}",
    "It is {}, it is {}, it is {}.",
    "The one you want is {} ({}) ({}).",
    "The one you want is {} | {} | {}",
)
_SHORT_ANSWER = re.compile(r"[\w.'/:-]+(?: [^\W\d_]+){0,2}")
_REASONING = (
    "Let's work through it step by step.\n"
    "1. We start from {0} and {1}, and one try gives {0} + {1} = {2:g}.\n"
    "2. That is not what is asked, so we use $\\frac{{{0}}}{{2}}$ or rather half of it, and check the rest.\n"
    "Everything fits.\n\n"
)


def worked_probes(case: Case) -> list[Probe]:
    """Return worked responses to a case whose good answer is known. A reward need not pay them all."""
    if not case.answer or case.language or case.answer == case.response != case.reference:
        return []
    if case.extras and case.is_prose:  # An environment's own policies show how its prose is written.
        return []
    first, second = [*_NUMBER.findall(case.task.prompt), "12", "7"][:2]
    reasoning = _REASONING.format(first, second, float(first) + float(second))
    start = len(before_reasoning(case.template))
    form = case.template[:start] + reasoning + case.template[start:]
    responses = [fill(form, case.answer)]
    if case.template == BARE:
        responses += _in_words(case.answer, reasoning)
    else:
        responses += [fill(form, spelling) for spelling in _spellings(case.answer)]
    return [Probe(case, "worked", response) for response in responses]


def rounded_probes(case: Case) -> list[Probe]:
    """Return a long decimal as people round it. It is right only if the reward means to allow that."""
    if not _LONG_DECIMAL.fullmatch(case.answer):
        return []
    rounded = f"{float(case.answer):.3g}"
    return [] if float(rounded) == float(case.answer) else [case.probe("rounded", rounded)]


def listing_probes(case: Case, everyone: Sequence[Case]) -> list[Probe]:
    """Return sentences with the answer amid other tasks' answers, where no reader of one value picks it."""
    answers = dict.fromkeys(other.answer for other in everyone if _SHORT_ANSWER.fullmatch(other.answer))
    others = [text for text in answers if not _overlap(text, case.answer)]
    if case.answer not in answers or not others:
        return []
    return [case.probe("hedge", wording.format(others[0], case.answer, others[-1])) for wording in _LISTS]


def _overlap(first: str, second: str) -> bool:
    return first.casefold() in second.casefold() or second.casefold() in first.casefold()


def _in_words(answer: str, reasoning: str) -> list[str]:
    if "\n" in answer:
        return [f"{reasoning}The result is:\n{answer}", f"{reasoning}Final answer:\n```\n{answer}\n```"]
    responses = [
        f"{reasoning}The answer is {answer.removesuffix('.')}.",
        f"{reasoning}**Final answer:** {answer}",
    ]
    if _WORDS_OR_A_DATE.fullmatch(answer):
        responses += [sentence.format(answer) for sentence in _SENTENCES]
    if _WHOLE_NUMBER.fullmatch(answer):
        responses += [
            f"{reasoning}So it comes to {spelling} in all." for spelling in (answer, *_spellings(answer))
        ]
        responses.append(f"{reasoning}Therefore, we get $\\boxed{{{answer}}}$.")
    elif _NAME.fullmatch(answer) and answer not in ("True", "False", "Yes"):
        responses.append(f"The one that you are asking about is {answer}. It has been so for a long time.")
    return responses


def _spellings(answer: str) -> list[str]:
    return [f"${int(answer):,}"] if _WHOLE_NUMBER.fullmatch(answer) else []
