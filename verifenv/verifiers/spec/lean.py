"""Decide a specification's `prove` steps with Lean."""

from collections.abc import Mapping

from verifenv.core import Result, Task, abstain, rejected
from verifenv.verifiers.lean import lean
from verifenv.verifiers.spec.syntax import Prove
from verifenv.verifiers.spec.terms import filled

_MEMORY_MB = 1024  # for each of the prover and the judge


def prove(step: Prove, terms: Mapping[str, str], proof: str, seconds: float) -> Result:
    """Prove the step's statement about `terms`, by its tactic or else by the answer's `proof`."""
    proposition = filled(step.template, terms)
    if step.tactic is None:
        result = _checked(proposition, proof, seconds)
        # The statement is not shown, so one that is worded otherwise may be just as good.
        return abstain("undecided") if result.reason == "other_statement" else result
    result = _checked(proposition, _tactic(step.tactic), seconds / 2)
    if result.reason == "invalid_statement":  # the template has passed its tests, so the term is at fault
        return abstain("unreadable_answer")
    if result.verdict != "rejected":
        return result
    # A tactic that fails has shown nothing. Only a proof of the opposite rejects.
    if (
        step.tactic == "decide"
        and _checked(f"¬ ({proposition})", "by decide", seconds / 2).verdict == "accepted"
    ):
        return rejected("requirement_failed")
    return abstain("undecided")


def _tactic(name: str) -> str:
    return "by decide" if name == "decide" else f"by\n  intros\n  {name}"


def _checked(proposition: str, proof: str, seconds: float) -> Result:
    # With no implicit variables, a stray letter in an answer is an error, not a quantifier.
    statement = f"set_option autoImplicit false\ntheorem claim : {proposition}"
    return lean(proof, Task("", "", statement), timeout=seconds, memory_mb=_MEMORY_MB)
