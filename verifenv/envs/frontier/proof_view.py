"""Build a Lean proof from two choices: how to open it, and how to close the goals that this leaves."""

from verifenv.envs.frontier.tasks.prompt import read_theorem

# Each real tactic suits a few task kinds. `grind` proves nearly all, which would leave nothing to learn.
CLOSINGS = ("sorry", "omega", "simp", "decide", "ac_rfl", "solve_by_elim", "simp only [{unfold}] <;> omega")
OPENINGS = ("", "intros; ", "induction {variable} <;> ", "constructor <;> ")


def write_proof(question: str, closing: int, opening: int) -> str:
    """Return the proof that these places in `CLOSINGS` and `OPENINGS` stand for.

    >>> write_proof("```lean\\ntheorem t (n : Nat) : 0 + n = n\\n```", 1, 2)
    'by induction n <;> omega'
    """
    theorem = read_theorem(question)
    slots = {"variable": theorem.variable, "unfold": ", ".join([*theorem.definitions, "List.length"])}
    return f"by {OPENINGS[opening]}{CLOSINGS[closing]}".format(**slots)
