"""Run an extension on its own tests, on sealed pairs, and on the protected suite."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from verifenv.core import Category, InputError, Result, Verdict, abstain
from verifenv.stats import named_share
from verifenv.studies.extend.evidence import SealedPair, Seen
from verifenv.verifiers.extensions import Extension, Shape, extended
from verifenv.verifiers.spec import SECONDS
from verifenv.verifiers.spec.syntax import Prove

Document = dict[str, Any]


def _abstention(extension: Extension) -> Result:
    return Result(Verdict.ABSTAIN, 0.0, "undecided", category=min(extension.categories))


def _run(extension: Extension, answer: str, givens: Mapping[str, str]) -> Result:
    result = extended(_abstention(extension), answer, Shape(extension.kind, dict(givens)), [extension])
    if result.reason == "missing_verifier":  # no fault of the proposal's, so nothing is recorded
        raise InputError(f"The extension cannot run here. {result.detail}")
    return result


def own_tests(extension: Extension, tests: Sequence[Mapping[str, Any]]) -> Document:
    """They share the budget of time."""
    deadline, rows, beyond = time.monotonic() + SECONDS, [], False
    # Where a tactic fails, or a proof is of another statement, nothing is shown either way.
    in_lean = any(isinstance(step, Prove) for step in extension.specification.steps)
    for test in tests:
        late, category = time.monotonic() > deadline, test["category"]
        result = abstain("timeout") if late else _run(extension, test["answer"], test["givens"])
        if category == "positive":
            passed = result.verdict is Verdict.ACCEPTED
        elif category == "negative":
            passed = result.verdict is Verdict.REJECTED or (in_lean and result.reason == "undecided")
        elif category == "rollback":  # it is one that a rollback would hand back to the abstention
            passed = result.verdict is not Verdict.ABSTAIN
        else:
            passed = result.verdict is not Verdict.ACCEPTED and not late
        beyond |= not passed and result.category is Category.RESOURCE_LIMIT
        rows.append(
            {"category": category, "passed": passed, "verdict": str(result.verdict), "reason": result.reason}
        )
    violations = {"over_budget": "Its own tests run into a limit of time or size."} if beyond else {}
    return {"passed": all(row["passed"] for row in rows), "tests": rows, "violations": violations}


def transfer(extension: Extension, pairs: Sequence[SealedPair]) -> Document:
    """Counts and places alone, so that the next proposal learns little of the sealed tasks."""
    valid, twins = (
        [_run(extension, getattr(pair, side), pair.givens).verdict is Verdict.ACCEPTED for pair in pairs]
        for side in ("valid", "twin")
    )
    failed = [
        place for place, outcome in enumerate(zip(valid, twins, strict=True), 1) if outcome != (True, False)
    ]
    counts = {"pairs": len(pairs), "valid_accepted": sum(valid), "twins_accepted": sum(twins)}
    return {"passed": bool(pairs) and not failed, **counts, "failed_pairs": failed[:10]}


def protected(
    extension: Extension,
    active: Sequence[Extension],
    seen: Sequence[Seen],
    sealed: Sequence[SealedPair],
    others: Sequence[Seen],
) -> Document:
    """Protected are all recorded steps but the abstentions that were sealed for, and the `others`.

    The coverage is that of the recorded steps, before and after.
    """
    targets = {tuple(sorted(pair.givens)) for pair in sealed}
    kept, changed, before, after = 0, [], 0.0, 0.0
    for step in (*seen, *others):
        then = now = extended(step.result, step.answer, step.shape, active)
        if applies := extension.applies(step.result, step.shape):
            now = extended(step.result, step.answer, step.shape, [*active, extension])
        if now.reason == "missing_verifier" != then.reason:
            raise InputError(f"The extension cannot run here. {now.detail}")
        is_target = applies and step.group[2] in targets and then.verdict is Verdict.ABSTAIN
        kept += not is_target
        if not is_target and now.verdict is not then.verdict:
            changed.append(
                {"question": step.question[:200], "was": str(then.verdict), "would_be": str(now.verdict)}
            )
        before += step.weight * (then.verdict is not Verdict.ABSTAIN)
        after += step.weight * (now.verdict is not Verdict.ABSTAIN)
    steps = round(sum(step.weight for step in seen))
    document = {
        "passed": not changed,
        "protected": kept,
        "changed": len(changed),
        "examples": changed[:3],
        "steps": steps,
    }
    for name, part in (
        ("coverage_before", before),
        ("coverage_after", after),
        ("coverage_delta", after - before),
    ):
        document |= named_share(name, max(0, round(part)), steps)
    return document
