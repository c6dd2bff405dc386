"""Stage A: a model proposes for public tasks. It has no folder of extensions, so nothing can be approved."""

from typing import NamedTuple

from verifenv.core import InputError
from verifenv.receipts.ledger import Ledger
from verifenv.runner import Progress
from verifenv.studies.extend.evidence import RecordedStep
from verifenv.studies.extend.gate import MAX_STORED_TEXT
from verifenv.studies.extend.models import Submission
from verifenv.studies.extend.proposal import Draft
from verifenv.studies.extend.screening import KindFacts, screen
from verifenv.studies.extend.trials import run_own_tests
from verifenv.studies.frontier.actors import Actor
from verifenv.studies.frontier.lifecycle import open_problem_steps, public_steps
from verifenv.studies.frontier.tasks.suite import DOMAINS, TASK_KINDS
from verifenv.verifiers.extensions import Extension

# How many tasks are shown of each of a domain's first six kinds. With two open problems, that makes ten.
_TASKS_SHOWN = (2, 2, 1, 1, 1, 1)


class Assignment(NamedTuple):
    """What one proposal is asked for: a task kind or an open problem, with one step for each task shown."""

    domain: str
    steps: list[RecordedStep]
    is_open: bool


def all_assignments() -> list[Assignment]:
    """Return the assignments: in each domain, six task kinds and two open problems."""
    assignments = []
    for domain in DOMAINS:
        kinds = [name for name, kind in TASK_KINDS.items() if kind.domain == domain]
        for kind, count in zip(kinds, _TASKS_SHOWN, strict=False):
            valid_steps = public_steps(kind)[1::2]
            assignments.append(Assignment(domain, valid_steps[:count], is_open=False))
        for step in open_problem_steps(domain):
            assignments.append(Assignment(domain, [step], is_open=True))
    return assignments


def run(ledger: Ledger, actor: Actor, progress: Progress) -> None:
    """Ask for the proposals that the ledger does not hold yet, and screen each."""
    done = len(ledger.of_type("screened"))
    remaining = all_assignments()[done:]
    submissions = actor.propose([assignment.steps for assignment in remaining], progress)
    for assignment, submission in zip(remaining, submissions, strict=True):
        _screen_and_record(ledger, assignment, submission)


def _screen_and_record(ledger: Ledger, assignment: Assignment, submission: Submission) -> None:
    draft = submission.draft
    step = assignment.steps[0]
    facts = KindFacts(is_open=True) if assignment.is_open else KindFacts(givens=step.givens)
    screening = screen(draft, facts)
    ledger.add(
        "screened",
        family=step.kind,
        domain=assignment.domain,
        open=assignment.is_open,
        tasks=len(assignment.steps),
        **screening._asdict(),
        passes_own_tests=_passes_own_tests(draft, step) if draft and screening.status == "valid" else False,
        model_version=submission.model_version,
        text=draft.text[:MAX_STORED_TEXT] if draft else None,
    )


def _passes_own_tests(draft: Draft, step: RecordedStep) -> bool | None:
    """Return whether a valid draft passes its tests, or None if they cannot run on this machine."""
    content = draft.content or {}
    extension = Extension(draft.sha256, step.kind, [str(step.category)], content["specification"])
    try:
        return bool(run_own_tests(extension, content["tests"])["passed"])
    except InputError:
        return None
