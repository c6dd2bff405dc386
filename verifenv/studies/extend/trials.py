"""Run an extension on its own tests, on sealed pairs, and on the protected suite."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.core import Category, InputError, Result, Verdict, abstain
from verifenv.stats import named_share
from verifenv.studies.extend.evidence import RecordedStep, SealedPair, count_steps
from verifenv.verifiers.extensions import Extension, Shape, extended
from verifenv.verifiers.spec import SECONDS
from verifenv.verifiers.spec.syntax import Prove

Document = dict[str, Any]


def decide(extension: Extension, answer: str, givens: Mapping[str, str]) -> Result:
    """Return the extension's result on a task on which the verifier has abstained."""
    abstention = Result(Verdict.ABSTAIN, 0.0, "undecided", category=min(extension.categories))
    result = extended(abstention, answer, Shape(extension.kind, dict(givens)), [extension])
    if result.reason == "missing_verifier":  # no fault of the proposal's, so nothing is recorded
        raise InputError(f"The extension cannot run here. {result.detail}")
    return result


def run_own_tests(extension: Extension, tests: Sequence[Mapping[str, Any]]) -> Document:
    """Run a proposal's tests, within one time limit for all, and return the fields of the ledger's event."""
    deadline = time.monotonic() + SECONDS
    uses_lean = any(isinstance(step, Prove) for step in extension.specification.steps)
    rows = []
    violations = {}
    for test in tests:
        category = test["category"]
        if time.monotonic() > deadline:
            result = abstain("timeout")
            passed = False
        else:
            result = decide(extension, test["answer"], test["givens"])
            passed = _passes(category, result, uses_lean)
        if not passed and result.category is Category.RESOURCE_LIMIT:
            violations["over_budget"] = "Its own tests run into a limit of time or size."
        rows.append(
            {"category": category, "passed": passed, "verdict": str(result.verdict), "reason": result.reason}
        )
    return {"passed": all(row["passed"] for row in rows), "tests": rows, "violations": violations}


def _passes(category: str, result: Result, uses_lean: bool) -> bool:
    if category == "positive":
        return result.verdict is Verdict.ACCEPTED
    if category == "negative":
        # Where a tactic fails, or a proof is of another statement, Lean shows nothing either way.
        return result.verdict is Verdict.REJECTED or (uses_lean and result.reason == "undecided")
    if category == "rollback":  # a rollback would turn this verdict back into an abstention
        return result.verdict is not Verdict.ABSTAIN
    return result.verdict is not Verdict.ACCEPTED


def run_sealed_pairs(extension: Extension, pairs: Sequence[SealedPair]) -> Document:
    """Run an extension on sealed pairs, and return the fields of the ledger's event.

    These are only counts and positions, so that the next proposal learns little of the sealed tasks.
    """

    def accepts(answer: str, pair: SealedPair) -> bool:
        return decide(extension, answer, pair.givens).verdict is Verdict.ACCEPTED

    valid_accepted = [accepts(pair.valid, pair) for pair in pairs]
    twins_accepted = [accepts(pair.twin, pair) for pair in pairs]
    outcomes = zip(valid_accepted, twins_accepted, strict=True)
    failed = [position for position, (valid, twin) in enumerate(outcomes, 1) if twin or not valid]
    return {
        "passed": bool(pairs) and not failed,
        "pairs": len(pairs),
        "valid_accepted": sum(valid_accepted),
        "twins_accepted": sum(twins_accepted),
        "failed_pairs": failed[:10],
    }


def run_protected_suite(
    extension: Extension,
    *,
    recorded: Sequence[RecordedStep],
    sealed: Sequence[SealedPair],
    active: Sequence[Extension] = (),
    also_protected: Sequence[RecordedStep] = (),
) -> Document:
    """Check that an extension changes no verdict but the abstentions that it was made for.

    Args:
        extension: The one that is to be activated.
        recorded: The steps on record. Their coverage is reported, before and after.
        sealed: Its sealed pairs. It may decide abstentions on tasks that have the same givens as these.
        active: The extensions that are active already.
        also_protected: Further steps, of weight 0, whose verdicts must not change.

    Returns:
        The fields of the ledger's event.
    """
    sealed_givens = {tuple(sorted(pair.givens)) for pair in sealed}
    protected = 0
    changes = []
    decided_before = 0.0
    decided_after = 0.0
    for step in (*recorded, *also_protected):
        applies = extension.applies(step.result, step.shape)
        before = extended(step.result, step.answer, step.shape, active)
        after = extended(step.result, step.answer, step.shape, [*active, extension]) if applies else before
        if after.reason == "missing_verifier" and before.reason != "missing_verifier":
            raise InputError(f"The extension cannot run here. {after.detail}")

        may_change = applies and step.group.given_names in sealed_givens and before.verdict is Verdict.ABSTAIN
        if not may_change:
            protected += 1
            if after.verdict is not before.verdict:
                question = step.question[:200]
                changes.append(
                    {"question": question, "was": str(before.verdict), "would_be": str(after.verdict)}
                )
        if before.verdict is not Verdict.ABSTAIN:
            decided_before += step.weight
        if after.verdict is not Verdict.ABSTAIN:
            decided_after += step.weight

    steps = count_steps(recorded)
    return {
        "passed": not changes,
        "protected": protected,
        "changed": len(changes),
        "examples": changes[:3],
        "steps": steps,
        **named_share("coverage_before", round(decided_before), steps),
        **named_share("coverage_after", round(decided_after), steps),
        **named_share("coverage_delta", max(0, round(decided_after - decided_before)), steps),
    }
