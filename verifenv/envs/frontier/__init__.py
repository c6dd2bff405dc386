"""The Frontier: physics, maths, Lean proofs and open problems."""
