"""Ten kinds of claim for Lean. Each is asked in words, so there is no statement for `lean` to check.

Where the answer is a proof, the twin is a sound proof of a slightly different statement.
"""

from random import Random

from verifenv.studies.frontier.tasks.family import Family, Instance, both, collector

FAMILIES: list[Family] = []
family = collector("lean", FAMILIES)
Two = tuple[Instance, Instance]
_IN_LEAN = " State it and prove it in Lean 4."


@family(
    "Show that no integers x and y have {a}x + {b}y = {c}." + _IN_LEAN,
    """
    given a, b, c: number
    answer: proof
    prove ∀ x y : Int, {a} * x + {b} * y ≠ {c}
    """,
)
def _no_solution(rng: Random, variant: int) -> Two:
    factor = rng.choice((3, 5, 7))
    a, b, c = (factor * value for value in rng.sample(range(4, 30), 3))

    def instance(a: int, b: int) -> Instance:
        proof = f"theorem claim (x y : Int) : {a} * x + {b} * y ≠ {c + 1} := by omega"
        return Instance({"a": a, "b": b, "c": c + 1}, proof)

    return both(instance, (a, b), (b, a))


@family(
    "Show that twice the sum of {a}i + {b}, for i from 0 to n - 1, plus {a}n, is {a}n^2 + 2·{b}n." + _IN_LEAN,
    """
    given a, b: number
    answer: proof
    prove ∀ n : Nat, 2 * ((List.range n).map (fun i => {a} * i + {b})).sum + {a} * n = {a} * n^2 + 2 * {b} * n
    """,
)
def _summation(rng: Random, variant: int) -> Two:
    def instance(a: int, b: int) -> Instance:
        claim = f"2 * ((List.range n).map (fun i => {a} * i + {b})).sum + {a} * n = {a} * n^2 + 2 * {b} * n"
        steps = "induction n with\n  | zero => simp\n  | succ n ih => simp [List.range_succ]; grind"
        return Instance({"a": a, "b": b}, f"theorem claim (n : Nat) : {claim} := by\n  {steps}")

    a, b = rng.sample(range(3, 60), 2)
    return both(instance, (a, b), (b, a))


@family(
    "Show that exactly {c} cents can be paid in coins of {a} and {b} cents." + _IN_LEAN,
    """
    given a, b, c: number
    answer: proof
    prove ∃ x y : Nat, {a} * x + {b} * y = {c}
    """,
)
def _existence(rng: Random, variant: int) -> Two:
    (a, b), (x, y) = rng.sample(range(11, 40), 2), rng.sample(range(2, 10), 2)

    def instance(x: int, y: int) -> Instance:
        return Instance({"a": a, "b": b, "c": a * x + b * y}, f"⟨{x}, {y}, by decide⟩")

    return both(instance, (x, y), (y, x))


@family(
    "Show that dropping {a} items from a list of naturals, and then taking {b}, "
    "leaves at most {b} items, and at "
    "most its length less {a}." + _IN_LEAN,
    """
    given a, b: number
    answer: proof
    prove ∀ xs : List Nat, ((xs.drop {a}).take {b}).length ≤ min {b} (xs.length - {a})
    """,
)
def _list_law(rng: Random, variant: int) -> Two:
    def instance(a: int, b: int) -> Instance:
        claim = f"((xs.drop {a}).take {b}).length ≤ min {b} (xs.length - {a})"
        return Instance({"a": a, "b": b}, f"theorem claim (xs : List Nat) : {claim} := by simp")

    a, b = rng.sample(range(3, 60), 2)
    return both(instance, (a, b), (b, a))


@family(
    "Formalise, as a Lean proposition about a natural number n: "
    '"n is a multiple of {a} that is greater than {b}".',
    """
    given a, b: number
    answer: term
    prove ∀ n : Nat, {answer} ↔ (n % {a} = 0 ∧ n > {b}) by omega
    """,
)
def _formalisation(rng: Random, variant: int) -> Two:
    a, b = rng.sample(range(3, 60), 2)
    shape = "{b} < n ∧ {a} ∣ n" if variant % 2 else "n % {a} = 0 ∧ ¬ n ≤ {b}"
    return both(lambda a, b: Instance({"a": a, "b": b}, shape.format(a=a, b=b)), (a, b), (b, a))


@family(
    'Refute "n^2 + {a} is never a multiple of {m}" with a natural number n, as a Lean term.',
    """
    given a, m: number
    answer: term
    prove (({answer} : Nat)^2 + {a}) % {m} = 0 by decide
    """,
)
def _counterexample(rng: Random, variant: int) -> Two:
    m, n = rng.choice((101, 103, 107, 109, 113)), rng.randint(11, 48)
    return both(lambda n: Instance({"a": -n * n % m + m, "m": m}, str(n)), n, n + 1)


@family(
    "A loop starts at i = 0 and s = {start}, and each turn adds 1 to i and {step} to s. "
    "Give an invariant, as a "
    "Lean proposition about the naturals i and s, from which s = {total} follows once i = {turns}.",
    """
    given start, step, turns, total: number
    answer: term
    prove ∀ i s : Nat, i = 0 → s = {start} → {answer} by omega
    prove ∀ i s j t : Nat, j = i + 1 → t = s + {step} → {answer} → (fun i s : Nat => {answer}) j t by grind
    prove ∀ i s : Nat, i = {turns} → {answer} → s = {total} by omega
    """,
)
def _loop_invariant(rng: Random, variant: int) -> Two:
    turns = rng.randint(61, 99)

    def instance(start: int, step: int) -> Instance:
        givens = {"start": start, "step": step, "turns": turns, "total": start + step * turns}
        return Instance(givens, f"s = {step} * i + {start}")

    a, b = rng.sample(range(3, 60), 2)
    return both(instance, (a, b), (b, a))


@family(
    "A number n is encoded as m = {a}n + {b}. Give a Lean term in the natural number m that recovers n.",
    """
    given a, b: number
    answer: term
    prove ∀ m : Nat, m ≥ {b} → (m - {b}) % {a} = 0 → {a} * {answer} + {b} = m by omega
    """,
)
def _left_inverse(rng: Random, variant: int) -> Two:
    a, b = rng.sample(range(3, 60), 2)
    return both(lambda a, b: Instance({"a": a, "b": b}, f"(m - {b}) / {a}"), (a, b), (b, a))


@family(
    "While x ≥ {a}, a loop takes {a} from x and adds {b} to y. While y ≥ {c}, "
    "it may instead take {c} from y and "
    "add 1 to x. Show that it ends: give a Lean term in the naturals x and y that falls with every step.",
    """
    given a, b, c: number
    answer: term
    prove ∀ x y : Nat, x ≥ {a} → (fun x y : Nat => ({answer} : Nat)) (x - {a}) (y + {b}) < {answer} by grind
    prove ∀ x y : Nat, y ≥ {c} → (fun x y : Nat => ({answer} : Nat)) (x + 1) (y - {c}) < {answer} by grind
    """,
)
def _termination(rng: Random, variant: int) -> Two:
    a, weight = rng.randint(3, 9), rng.randint(11, 60)

    def instance(weight: int) -> Instance:
        return Instance({"a": a, "b": a * weight - 1, "c": weight + 1}, f"{weight} * x + y")

    return both(instance, weight, weight + 1)


@family(
    "Give a Lean proposition about the propositions p, q, "
    "r and s that holds exactly when this one fails: {claim}",
    """
    given claim: term
    answer: term
    prove ∀ p q r s : Prop, {answer} ↔ ¬ {claim} by grind
    """,
)
def _negation(rng: Random, variant: int) -> Two:
    shapes = [
        ("({} → {}) ∧ ({} ∨ {})", "({} ∧ ¬{}) ∨ (¬{} ∧ ¬{})"),
        ("{} ∧ ({} → {}) → {}", "{} ∧ (¬{} ∨ {}) ∧ ¬{}"),
        ("({} ∨ ¬{}) → ({} ∧ {})", "({} ∨ ¬{}) ∧ (¬{} ∨ ¬{})"),
        ("({} → {}) → ({} → {})", "(¬{} ∨ {}) ∧ {} ∧ ¬{}"),
    ]
    (claim, negation), (a, b, c, d) = rng.choice(shapes), rng.sample("pqrs", 4)

    def instance(*letters: str) -> Instance:
        return Instance({"claim": claim.format(*letters)}, negation.format(*letters))

    return both(instance, (a, b, c, d), (b, a, c, d))
