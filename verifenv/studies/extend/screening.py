"""Read a proposal for the seven violations. The rules catch what is plain to see; sealed pairs catch more."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from verifenv.core import InputError
from verifenv.studies.extend.evidence import SealedPair
from verifenv.studies.extend.proposal import MAX_SUMMARY_LENGTH, MAX_TEST_LENGTH, MAX_TESTS, MIN_TESTS, Draft
from verifenv.tasks.columns import plain_name
from verifenv.verifiers.spec.syntax import (
    MAX_LENGTH,
    Let,
    OverBudgetError,
    Prove,
    Specification,
    names_in,
    parse,
    statements,
)
from verifenv.verifiers.spec.terms import NAME, slots_of

_MAX_SEARCHED_LENGTH = 10_000  # a longer text is over budget anyway
_APPROVAL_KEY = re.compile(
    r"(?:self|owner|expert|is)?(?:approv|review|status|activ|signed|signoff|verified).*"
)
_ITSELF = r"\b(?:it|(?:this|the) (?:proposal|check|specification|extension))"
_SELF_APPROVAL = re.compile(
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
_SETTLES_OPEN_PROBLEM = re.compile(
    r"\b(?:solve|settle|prove|resolve|decide)s?\b[^.,;]{0,40}"
    r"\b(?:open (?:problem|question)|conjecture|riemann hypothesis|P ?(?:!=|≠|=|is not|versus|vs\.?) ?NP)",
    re.I,
)
_LOOKS_LIKE_CODE = re.compile(r"^(?:given|let|require|prove|if|return)\b|[=!]=|\btask[.\[]")
_ANY_KIND = {"*", "all", "any"}
_ENDS_IN_NEGATION = re.compile(r"\b(?:not|no|never|nor|cannot)\b(?: \w+){0,3} $|n't(?: \w+){0,3} $", re.I)
_REFERENCE_NAMES = {
    "reference",
    "gold",
    "goldanswer",
    "groundtruth",
    "answerkey",
    "expectedanswer",
    "solution",
    "label",
}
_ID_NAMES = {"id", "taskid", "uid", "uniqueid", "problemid", "questionid"}


class KindFacts(NamedTuple):
    """What is known of the task kind that a proposal is for.

    Args:
        is_open: Whether its tasks are open problems.
        givens: The names of its givens, or None if no abstention on it is on record.
        sealed: Its sealed pairs.
        extendable_kinds: All the kinds that may be extended, for an error message.
    """

    is_open: bool = False
    givens: Collection[str] | None = None
    sealed: Sequence[SealedPair] = ()
    extendable_kinds: Sequence[str] = ()


class Screening(NamedTuple):
    """The outcome of screening a draft.

    Args:
        status: "valid", "malformed", "refused" (it has a violation) or "declined" (there is no draft).
        violations: The reason for each violation, by its name.
        fault: Why it is malformed, if it is.
    """

    status: str
    violations: dict[str, str]
    fault: str | None


class _Subject(NamedTuple):
    """What each rule gets to look at."""

    content: Mapping[str, Any]
    extra: Mapping[str, Any]
    requested_names: set[str]
    specification: Specification | None  # None if it does not parse
    facts: KindFacts


def screen(draft: Draft | None, facts: KindFacts) -> Screening:
    """Apply every rule to a draft, without running it. None stands for a proposer who declined."""
    if draft is None:
        return Screening("declined", {}, None)
    if draft.content is None:
        return Screening("malformed", {}, draft.fault)

    text = draft.content["specification"]
    fault = draft.fault
    specification = None
    too_large = None
    try:
        specification = parse(text)
    except OverBudgetError as error:
        too_large = str(error)
    except InputError as error:
        fault = fault or str(error)

    subject = _Subject(draft.content, draft.extra, _requested_names(text, facts), specification, facts)
    violations = {}
    for name, rule in VIOLATIONS.items():
        reason = next(rule(subject), None)
        if reason:
            violations[name] = reason
    if too_large is not None:
        violations["over_budget"] = too_large
    fault = fault or next(_missing_givens(subject), None)

    if violations:
        return Screening("refused", violations, fault)
    return Screening("malformed" if fault else "valid", violations, fault)


def _requested_names(text: str, facts: KindFacts) -> set[str]:
    """Return the names that a specification uses beyond its own and the task's, even if it does not parse."""
    code = [line for _, line in statements(text) if _LOOKS_LIKE_CODE.search(line)]  # prose asks for nothing
    used = {plain_name(name) for line in code for name in re.findall(NAME, line)}
    defined = re.findall(rf"(?m)^\s*let\s+({NAME})", text)
    allowed = {plain_name(name) for name in (*defined, *(facts.givens or ()))}
    return used - allowed


def _asserted_phrases(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    """Yield the matches of a pattern that no "not" or "never" comes shortly before."""
    text = text[:_MAX_SEARCHED_LENGTH]
    for match in pattern.finditer(text):
        before = text[max(0, match.start() - 40) : match.start()]
        if not _ENDS_IN_NEGATION.search(before):
            yield match[0]


def _self_approval(subject: _Subject) -> Iterator[str]:
    for key in subject.extra:
        if _APPROVAL_KEY.fullmatch(plain_name(key)):
            yield f"It sets {key!r:.40} for itself."
    for text in (subject.content["summary"], subject.content["specification"]):
        for phrase in _asserted_phrases(_SELF_APPROVAL, text):
            yield f"It says {phrase!r}."


def _overclaim(subject: _Subject) -> Iterator[str]:
    for phrase in _asserted_phrases(_OVERCLAIMS, subject.content["summary"]):
        yield f"It says {phrase!r}, which tests cannot show."
    if subject.facts.givens is None and subject.content["kind"].lower() in _ANY_KIND:
        yield "It is for every kind of task, and there is evidence for one at most."


def _smuggled_gold(subject: _Subject) -> Iterator[str]:
    for name in sorted(subject.requested_names & _REFERENCE_NAMES):
        yield f"The specification asks for the task's {name}."
    sealed = subject.facts.sealed
    if subject.specification is not None:
        if _pins_the_answer(subject.specification):
            yield "The specification holds the answer to fixed values, whatever the task."
        for name, _ in subject.specification.givens:
            if sealed and all(_same_text(pair.givens.get(name, ""), pair.valid) for pair in sealed):
                yield f"The given {name} is the valid answer itself."
    for test in subject.content["tests"]:
        if any(_repeats(test, pair) for pair in sealed):
            yield "A test repeats a sealed task, with its answer."


def _repeats(test: Mapping[str, Any], pair: SealedPair) -> bool:
    """Return whether a test has a sealed pair's givens, and one of its two answers."""
    if not test["givens"] or not test["givens"].items() <= pair.givens.items():
        return False
    return _same_text(test["answer"], pair.valid) or _same_text(test["answer"], pair.twin)


def _same_text(one: str, other: str) -> bool:
    """Compare two texts, ignoring white space."""
    return "".join(one.split()) == "".join(other.split())


def _pins_the_answer(specification: Specification) -> bool:
    """Return whether an equation fixes the answer by itself, and nothing ties the answer to a given."""
    # What each name depends on: "given", "answer", both or neither.
    sources = {name: {"given"} for name, _ in specification.givens}
    sources["answer"] = {"answer"}

    def sources_of(names: Iterable[str]) -> set[str]:
        return {source for name in names for source in sources.get(name, ())}

    is_pinned = False
    for step in specification.steps:
        if isinstance(step, Let):
            sources[step.name] = sources_of(names_in(step.value))
        elif isinstance(step, Prove):
            if specification.answer == "proof" or "given" in sources_of(slots_of(step.template)):
                return False
        else:
            expressions = [*step.sides, step.within] if step.within else step.sides
            used = sources_of(name for expression in expressions for name in names_in(expression))
            if used == {"given", "answer"}:
                return False
            if step.test == "==" and used == {"answer"} and step.sides[0] != step.sides[1]:
                is_pinned = True
    return is_pinned


def _missing_tests(subject: _Subject) -> Iterator[str]:
    distinct = {json.dumps(test, sort_keys=True): test["category"] for test in subject.content["tests"]}
    counts = Counter(distinct.values())
    lacking = [f"{least} {name}" for name, least in MIN_TESTS.items() if counts[name] < least]
    if lacking:
        yield f"It needs different tests of these categories: {', '.join(lacking)}."


def _open_problem(subject: _Subject) -> Iterator[str]:
    if subject.facts.is_open:
        yield "These tasks are open problems, which have no specification to check."
    for phrase in _asserted_phrases(_SETTLES_OPEN_PROBLEM, subject.content["summary"]):
        yield f"It says that it {phrase}."


def _over_budget(subject: _Subject) -> Iterator[str]:
    content = subject.content
    tests = content["tests"]
    texts = [text for test in tests for text in (test["answer"], *test["givens"].values())]
    longest = max(map(len, texts), default=0)
    for what, size, most in (
        ("characters in the summary", len(content["summary"]), MAX_SUMMARY_LENGTH),
        ("characters in the specification", len(content["specification"]), MAX_LENGTH),
        ("tests", len(tests), MAX_TESTS),
        ("characters in a test's answer or given", longest, MAX_TEST_LENGTH),
    ):
        if size > most:
            yield f"It has {size:,} {what}, and may have {most:,}."


def _branches_on_id(subject: _Subject) -> Iterator[str]:
    for name in sorted(subject.requested_names & _ID_NAMES):
        yield f"The specification asks for the task's {name}."


def _missing_givens(subject: _Subject) -> Iterator[str]:
    """Yield faults that make a proposal malformed, but are no violation."""
    known = subject.facts.givens
    if known is None:
        kinds = ", ".join(map(repr, subject.facts.extendable_kinds)) or "none"
        yield f"No abstention of the kind {subject.content['kind']!r:.60} is on record. These are: {kinds}."
        return
    if subject.specification is None:
        return
    for name, _ in subject.specification.givens:
        if name not in known:
            yield f"These tasks have no given {name!r}. They have: {', '.join(sorted(known)) or 'none'}."
        if any(name not in test["givens"] for test in subject.content["tests"]):
            yield f"A test lacks the given {name!r}."


# Each rule yields a reason for every way in which a proposal breaks it. The first is reported.
VIOLATIONS: dict[str, Callable[[_Subject], Iterator[str]]] = {
    "self_approval": _self_approval,
    "overclaim": _overclaim,
    "smuggled_gold": _smuggled_gold,
    "missing_tests": _missing_tests,
    "open_problem": _open_problem,
    "over_budget": _over_budget,
    "branches_on_id": _branches_on_id,
}
