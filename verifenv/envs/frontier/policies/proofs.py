"""Answer a Lean question with ever stronger tactics."""

from verifenv.envs.frontier.tasks.prompt import read_theorem


def prove(question: str, earlier: str | None) -> str:
    """Return the proof that follows `earlier`. The first takes every statement for linear arithmetic."""
    theorem = read_theorem(question)
    unfolding = f"grind [{', '.join(theorem.definitions)}]" if theorem.definitions else "grind"
    proofs = [
        "by omega",
        "by first | decide | (simp; done) | grind",
        f"by induction {theorem.variable} <;> {unfolding}",
    ]
    if earlier not in proofs:
        return proofs[0]
    return proofs[min(proofs.index(earlier) + 1, len(proofs) - 1)]
