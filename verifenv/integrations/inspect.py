"""Inspect: any verifier as a scorer. See docs/inspect.md."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from verifenv.core import Result, Task, Verifier
from verifenv.core.errors import import_extra
from verifenv.integrations.shared import is_quick, on_a_thread
from verifenv.verifiers.checker import make_checker

if not TYPE_CHECKING:
    import_extra("inspect_ai", "inspect", "The scorer for Inspect")

from inspect_ai import scorer as scoring
from inspect_ai.solver import TaskState

__all__ = ["scorer"]


@scoring.metric(scores="unreduced")  # type: ignore[untyped-decorator]
def abstentions() -> scoring.Metric:
    """The share of answers on which the verifier abstained, in all and by reason."""

    def rates(scores: list[scoring.SampleScore]) -> dict[str, float]:
        findings = (sample.score.metadata or {} for sample in scores)
        reasons = Counter(found["reason"] for found in findings if found.get("verdict") == "abstain")
        counts = {"abstain": reasons.total()} | {f"abstain/{key}": n for key, n in sorted(reasons.items())}
        return {key: count / max(1, len(scores)) for key, count in counts.items()}

    return rates


_METRICS = [scoring.mean(), scoring.stderr(), abstentions()]


@scoring.scorer(metrics=_METRICS, name="verifier")  # type: ignore[untyped-decorator]
def scorer(verifier: str | Verifier = "math", **options: Any) -> scoring.Scorer:
    """Score a sample's completion against its target. `options` are those of `verifenv.verify`.

    The value is the verifier's score, and 0 for an abstention. Of several targets, the best counts.
    """
    checker = make_checker(verifier, **options)

    async def score(state: TaskState, target: scoring.Target) -> scoring.Score:
        answer, prompt, results = state.output.completion, _prompt(state), []
        quick = is_quick(checker, answer)
        for reference in target.target or [""]:
            task = Task(str(state.sample_id), prompt, reference or None, state.metadata)
            results.append(checker(answer, task) if quick else await on_a_thread(checker, answer, task))
        result = max(results, key=_merit) if results[1:] else results[0]
        finding = {"verdict": str(result.verdict), "reason": result.reason}
        return scoring.Score(value=result.score, answer=answer, explanation=result.detail, metadata=finding)

    return score


def _prompt(state: TaskState) -> str:
    if isinstance(state.input, str):
        return state.input
    return next((message.text for message in reversed(state.input) if message.role == "user"), "")


def _merit(result: Result) -> tuple[float, bool]:
    """An answer is not known to be wrong while one of its targets is undecided."""
    return result.score, result.category is not None
