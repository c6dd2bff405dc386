"""Stage A: a model proposes for public tasks. It has no folder of extensions, so nothing can be approved."""

from collections.abc import Iterator
from typing import NamedTuple

from verifenv.core import InputError
from verifenv.receipts.ledger import Ledger
from verifenv.runner import Progress
from verifenv.studies.extend import trials
from verifenv.studies.extend.evidence import Seen
from verifenv.studies.extend.proposal import Draft
from verifenv.studies.extend.screening import Screened, Setting, screen
from verifenv.studies.frontier.actors import Actor
from verifenv.studies.frontier.programme import open_steps, public_steps
from verifenv.studies.frontier.tasks.suite import DOMAINS, FAMILIES
from verifenv.verifiers.extensions import Extension

_A_DOMAIN, _WITH_TWO_TASKS = 6, 2


class Brief(NamedTuple):
    domain: str
    steps: list[Seen]  # one for each task
    is_open: bool


def briefs() -> Iterator[Brief]:
    """In each domain, six families and two open problems, on ten tasks."""
    for domain in DOMAINS:
        names = [name for name, family in FAMILIES.items() if family.domain == domain]
        for index, name in enumerate(names[:_A_DOMAIN]):
            yield Brief(domain, public_steps(name)[1::2][: 1 + (index < _WITH_TWO_TASKS)], False)
        yield from (Brief(domain, [step], True) for step in open_steps(domain))


def run(ledger: Ledger, actor: Actor, progress: Progress) -> None:
    left = list(briefs())[len(ledger.of_type("screened")) :]
    for brief, submission in zip(left, actor.propose([brief.steps for brief in left], progress), strict=True):
        draft, first = submission.draft, brief.steps[0]
        setting = Setting(brief.is_open, None if brief.is_open else first.givens)
        screened = Screened("declined", {}, None) if draft is None else screen(draft, setting)
        ledger.add(
            "screened",
            family=first.kind,
            domain=brief.domain,
            open=brief.is_open,
            tasks=len(brief.steps),
            **screened._asdict(),
            passes_own_tests=_passes(draft, first) if draft and screened.status == "valid" else False,
            model_version=submission.model_version,
            text=draft and draft.text[:50_000],
        )


def _passes(draft: Draft, step: Seen) -> bool | None:
    """None if they cannot be run here."""
    content = draft.content or {}
    extension = Extension(draft.sha256, step.kind, [str(step.category)], content["specification"])
    try:
        return bool(trials.own_tests(extension, content["tests"])["passed"])
    except InputError:
        return None
