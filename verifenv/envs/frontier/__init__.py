"""The Frontier: physics, maths, Lean proofs and open problems."""

from verifenv.core.builtin import LEAN_OPTIONS, BuiltIn, KnownCase
from verifenv.envs.family import Family, Variant

_THEOREM = "theorem t (a b : Nat) : a + b = b + a"


def _variant(domain: str | None, tasks: str, training_steps: int = 100_000) -> Variant:
    return Variant(f"{tasks}: propose, verify, then revise or stop.", {"domain": domain}, training_steps)


FAMILY = Family(
    name="frontier",
    env="verifenv.envs.frontier.env:FrontierEnv",
    ids={
        "Frontier-Physics-v0": _variant("physics", "Quantities with units"),
        "Frontier-Math-v0": _variant("math", "Algebra and calculus"),
        "Frontier-Lean-v0": _variant("lean", "Proofs in Lean 4", training_steps=6_000),
        "Frontier-v0": _variant(None, "Physics, maths and Lean, mixed"),
    },
    verifiers={
        "frontier": BuiltIn(
            "verifenv.envs.frontier.verifiers:frontier",
            "Routes a Frontier task to the check that it needs.",
            cases="verifenv.envs.frontier.doctor:routing_cases",
            options=LEAN_OPTIONS,
        ),
        "dimension-only": BuiltIn(
            "verifenv.envs.frontier.verifiers:dimension_only",
            "The unit has the right dimension. Weak.",
            cases=[KnownCase("1 mph", "9.8 m/s", "passed"), KnownCase("9.8 m", "9.8 m/s", "wrong_dimension")],
            needs_reference=True,
            options=LEAN_OPTIONS,
            checked_after="quantity",
        ),
        "one-point": BuiltIn(
            "verifenv.envs.frontier.verifiers:one_point",
            "The answer is right where every variable is 1. Weak.",
            cases=[
                KnownCase("4x", "x^2 + 2x + 1", "passed"),
                KnownCase("3x", "x^2 + 2x + 1", "value_mismatch"),
            ],
            needs_reference=True,
            options=LEAN_OPTIONS,
            checked_after="dimension-only",
        ),
        "lean-compiles": BuiltIn(
            "verifenv.envs.frontier.verifiers:lean_compiles",
            "Lean exits with 0, as it does after sorry. Weak.",
            cases=[KnownCase("by sorry", _THEOREM, "passed"), KnownCase("by rfl", _THEOREM, "compile_error")],
            options=LEAN_OPTIONS,
            tools=("sandbox", "lean"),
            checked_after="lean",
        ),
        "frontier-audit": BuiltIn(
            "verifenv.envs.frontier.hidden:hidden",
            "The Frontier's hidden verifier, which substitutes the answer back.",
            cases="verifenv.envs.frontier.doctor:routing_cases",
            options=LEAN_OPTIONS,
        ),
    },
    policies="verifenv.envs.frontier.policies:POLICIES",
    view="verifenv.envs.frontier.view:FrontierView",
    scripted_answers="verifenv.envs.frontier.policies:scripted_answers",
    sound_verifier="frontier",
    selected_by=("checks",),
)
