"""Check one answer, or a table of them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from verifenv.core import Result, Task, Verdict
from verifenv.runner import Progress
from verifenv.stats import share
from verifenv.verifiers._checker import Checker


def finding(result: Result) -> dict[str, Any]:
    return {
        "verdict": str(result.verdict),
        "score": result.score,
        "reason": result.reason,
        "detail": result.detail,
        "category": result.category and str(result.category),
    }


def grade(checker: Checker, answers: Sequence[tuple[str, Task]], progress: Progress) -> dict[str, Any]:
    results = []
    for answer, task in answers:
        results.append({"id": task.id, **finding(checker(answer, task))})
        progress(len(results), len(answers))
    verdicts = Counter(result["verdict"] for result in results)
    accepted, accepted_interval = share(verdicts["accepted"], len(results))
    coverage, coverage_interval = share(len(results) - verdicts["abstain"], len(results))
    return {
        "verifier": checker.name,
        "rows": len(results),
        "accepted": accepted,
        "accepted_interval": accepted_interval,
        "coverage": coverage,
        "coverage_interval": coverage_interval,
        "verdicts": {verdict.value: verdicts[verdict] for verdict in Verdict},
        "reasons": dict(Counter(result["reason"] for result in results).most_common()),
        "results": results,
    }
