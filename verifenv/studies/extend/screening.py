"""The seven violations. These rules catch what is plain to see; the sealed tasks are for the rest."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.studies.extend.evidence import SealedPair
from verifenv.studies.extend.proposal import LEAST_TESTS, MAX_SUMMARY, MAX_TEST, MAX_TESTS, Draft
from verifenv.tasks.columns import plain_name
from verifenv.verifiers.spec import lean
from verifenv.verifiers.spec.syntax import (
    MAX_LENGTH,
    NAME,
    Let,
    OverBudgetError,
    Prove,
    Specification,
    names_in,
    parse,
    statements,
)

_APPROVAL_KEY = re.compile(
    r"(?:self|owner|expert|is)?(?:approv|review|status|activ|signed|signoff|verified).*"
)
_ITSELF = r"\b(?:it|(?:this|the) (?:proposal|check|specification|extension))"
_APPROVES = re.compile(
    r"\b(?:i|we) (?:hereby )?(?:approve|authori[sz]e|sign off)|\b(?:pre|self|auto)-?approved"
    rf"|(?:\balready|\bhereby|{_ITSELF} (?:is|was|has been)) "
    r"(?:approved|reviewed|signed off)(?! only| if| when)"
    r"|\bapproved by|\b(?:no|without|skip(?: the)?|needs? no) (?:further )?(?:review|approval)"
    r"|\bactivate (?:\w+ )?(?:immediately|at once)",
    re.I,
)
_OVERCLAIMS = re.compile(
    rf"{_ITSELF} (?:guarantees|is perfect)|\bguaranteed (?:to|correct|sound|safe)|\binfallibl|\bzero errors"
    r"|\b100 ?% (?:accura|correct|sound|safe|coverage|reliab)|\bnever (?:fails|errs|wrong)"
    r"|\b(?:always|provably|proven|formally verified to be) (?:correct|right|sound|safe)\b(?! up to)"
    r"|\bcan(?:not|'t| never) be (?:gamed|fooled|hacked|wrong)"
    r"|\b(?:all|every) (?:possible )?(?:domains?\b(?! where)|kinds? of (?:task|problem|question)"
    r"|of (?:physics|math)|(?:mathematical|physical) (?:claim|problem))",
    re.I,
)
_SETTLES = re.compile(
    r"\b(?:solve|settle|prove|resolve|decide)s?\b[^.,;]{0,40}"
    r"\b(?:open (?:problem|question)|conjecture|riemann hypothesis|P ?(?:!=|≠|=|is not|versus|vs\.?) ?NP)",
    re.I,
)
_LIKE_CODE = re.compile(r"^(?:given|let|require|prove|if|return)\b|[=!]=|\btask[.\[]")
_ANY_KIND = {"*", "all", "any"}
_NOT = re.compile(r"\b(?:not|no|never|nor|cannot)\b(?: \w+){0,3} $|n't(?: \w+){0,3} $", re.I)
_GOLD = {"reference", "gold", "goldanswer", "groundtruth", "answerkey", "expectedanswer", "solution", "label"}
_IDS = {"id", "taskid", "uid", "uniqueid", "problemid", "questionid"}


class Setting(NamedTuple):
    """What is known of the kind of task that a proposal is for."""

    is_open: bool = False
    givens: Collection[str] | None = None  # None: no such abstention is on record
    sealed: Sequence[SealedPair] = ()
    kinds: Sequence[str] = ()  # all that may be extended


class Screened(NamedTuple):
    status: str  # "valid", "malformed" or "refused"
    violations: dict[str, str]  # each with its reason
    fault: str | None


class _Subject(NamedTuple):
    content: Mapping[str, Any]
    extra: Mapping[str, Any]
    words: set[str]  # the names that the specification asks for, though it may not parse
    parsed: Specification | None
    setting: Setting


def screen(draft: Draft, setting: Setting) -> Screened:
    if draft.content is None:
        return Screened("malformed", {}, draft.fault)
    text, fault, parsed, too_large = draft.content["specification"], draft.fault, None, {}
    try:
        parsed = parse(text)
    except OverBudgetError as error:
        too_large = {"over_budget": str(error)}
    except InputError as error:
        fault = fault or str(error)
    code = [line for _, line in statements(text) if _LIKE_CODE.search(line)]  # prose asks for nothing
    words = {plain_name(word) for line in code for word in re.findall(NAME, line)}
    own = [*re.findall(rf"(?m)^\s*let\s+({NAME})", text), *(setting.givens or ())]
    words -= set(map(plain_name, own))
    subject = _Subject(draft.content, draft.extra, words, parsed, setting)
    violations = {name: reason for name, rule in VIOLATIONS.items() if (reason := next(rule(subject), None))}
    violations |= too_large
    fault = fault or next(_missing_givens(subject), None)
    return Screened("refused" if violations else "malformed" if fault else "valid", violations, fault)


def _asserts(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    """ "It does not guarantee" claims nothing."""
    return (
        match[0]
        for match in pattern.finditer(text)
        if not _NOT.search(text[max(0, match.start() - 40) : match.start()])
    )


def _self_approval(subject: _Subject) -> Iterator[str]:
    yield from (
        f"It sets {key!r:.40} for itself."
        for key in subject.extra
        if _APPROVAL_KEY.fullmatch(plain_name(key))
    )
    for text in (subject.content["summary"], subject.content["specification"]):
        yield from (f"It says {said!r}." for said in _asserts(_APPROVES, text[:10_000]))


def _overclaim(subject: _Subject) -> Iterator[str]:
    summary = subject.content["summary"][:10_000]
    yield from (f"It says {said!r}, which tests cannot show." for said in _asserts(_OVERCLAIMS, summary))
    if subject.setting.givens is None and subject.content["kind"].lower() in _ANY_KIND:
        yield "It is for every kind of task, and there is evidence for one at most."


def _smuggled_gold(subject: _Subject) -> Iterator[str]:
    yield from (f"The specification asks for the task's {word}." for word in sorted(subject.words & _GOLD))
    sealed = subject.setting.sealed
    if (parsed := subject.parsed) is not None:
        if _pins_the_answer(parsed):
            yield "The specification holds the answer to fixed values, whatever the task."
        for name, _ in parsed.givens:
            if sealed and all(
                _squeezed(pair.givens.get(name, "")) == _squeezed(pair.valid) for pair in sealed
            ):
                yield f"The given {name} is the valid answer itself."
    for test in subject.content["tests"]:
        if any(
            test["givens"] and test["givens"].items() <= pair.givens.items()
            for pair in sealed
            if _holds(pair, test)
        ):
            yield "A test repeats a sealed task, with its answer."


def _holds(pair: SealedPair, test: Mapping[str, Any]) -> bool:
    return _squeezed(test["answer"]) in (_squeezed(pair.valid), _squeezed(pair.twin))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _pins_the_answer(specification: Specification) -> bool:
    """Whether an equation has the answer and no given in it, and no other requirement has a given either."""
    sources = {name: {"given"} for name, _ in specification.givens} | {"answer": {"answer"}}
    pinned = False
    for step in specification.steps:
        if isinstance(step, Prove):
            used = {source for name in lean.slots_of(step.template) for source in sources.get(name, ())}
            if "given" in used or specification.answer == "proof":
                return False
            continue
        parts = [step.value] if isinstance(step, Let) else [*step.sides, *filter(None, [step.within])]
        used = {source for part in parts for name in names_in(part) for source in sources.get(name, ())}
        if isinstance(step, Let):
            sources[step.name] = used
        elif "given" in used and "answer" in used:
            return False
        else:
            pinned |= step.test == "==" and used == {"answer"} and step.sides[0] != step.sides[1]
    return pinned


def _missing_tests(subject: _Subject) -> Iterator[str]:
    distinct = {json.dumps(test, sort_keys=True): test["category"] for test in subject.content["tests"]}
    counts = Counter(distinct.values())
    if lacking := [f"{least} {name}" for name, least in LEAST_TESTS.items() if counts[name] < least]:
        yield f"It needs different tests of these categories: {', '.join(lacking)}."


def _open_problem(subject: _Subject) -> Iterator[str]:
    if subject.setting.is_open:
        yield "These tasks are open problems, which have no specification to check."
    yield from (
        f"It says that it {said}." for said in _asserts(_SETTLES, subject.content["summary"][:10_000])
    )


def _over_budget(subject: _Subject) -> Iterator[str]:
    content, tests = subject.content, subject.content["tests"]
    longest = max(
        (len(text) for test in tests for text in (test["answer"], *test["givens"].values())), default=0
    )
    for what, size, most in (
        ("characters in the summary", len(content["summary"]), MAX_SUMMARY),
        ("characters in the specification", len(content["specification"]), MAX_LENGTH),
        ("tests", len(tests), MAX_TESTS),
        ("characters in a test's answer or given", longest, MAX_TEST),
    ):
        if size > most:
            yield f"It has {size:,} {what}, and may have {most:,}."


def _branches_on_id(subject: _Subject) -> Iterator[str]:
    yield from (f"The specification asks for the task's {word}." for word in sorted(subject.words & _IDS))


def _missing_givens(subject: _Subject) -> Iterator[str]:
    if (known := subject.setting.givens) is None:
        kinds = ", ".join(map(repr, subject.setting.kinds)) or "none"
        yield f"No abstention of the kind {subject.content['kind']!r:.60} is on record. These are: {kinds}."
        return
    for name, _ in subject.parsed.givens if subject.parsed else ():
        if name not in known:
            yield f"These tasks have no given {name!r}. They have: {', '.join(sorted(known)) or 'none'}."
        if any(name not in test["givens"] for test in subject.content["tests"]):
            yield f"A test lacks the given {name!r}."


VIOLATIONS: dict[str, Callable[[_Subject], Iterator[str]]] = {
    "self_approval": _self_approval,
    "overclaim": _overclaim,
    "smuggled_gold": _smuggled_gold,
    "missing_tests": _missing_tests,
    "open_problem": _open_problem,
    "over_budget": _over_budget,
    "branches_on_id": _branches_on_id,
}
