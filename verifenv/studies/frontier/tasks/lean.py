"""Ten kinds of task for Lean. Each is asked in words, so there is no statement for `lean` to check.

Where the answer is a proof, the twin is a sound proof of a slightly different statement.
"""

from random import Random

from verifenv.studies.frontier.tasks.kind import Instance, Neighbours, task_kind

_IN_LEAN = " State it and prove it in Lean 4."


@task_kind(
    "lean",
    "Show that no integers x and y have {a}x + {b}y = {c}." + _IN_LEAN,
    """
    given a, b, c: number
    answer: proof
    prove ∀ x y : Int, {a} * x + {b} * y ≠ {c}
    """,
)
def _no_solution(rng: Random, variant: int) -> Neighbours:
    factor = rng.choice((3, 5, 7))
    a, b, c = (factor * value for value in rng.sample(range(4, 30), 3))

    def instance(a: int, b: int) -> Instance:
        proof = f"theorem claim (x y : Int) : {a} * x + {b} * y ≠ {c + 1} := by omega"
        return Instance({"a": a, "b": b, "c": c + 1}, proof)

    return instance(a, b), instance(b, a)


@task_kind(
    "lean",
    "Show that twice the sum of {a}i + {b}, for i from 0 to n - 1, plus {a}n, is {a}n^2 + 2·{b}n." + _IN_LEAN,
    """
    given a, b: number
    answer: proof
    prove ∀ n : Nat, 2 * ((List.range n).map (fun i => {a} * i + {b})).sum + {a} * n = {a} * n^2 + 2 * {b} * n
    """,
)
def _summation(rng: Random, variant: int) -> Neighbours:
    def instance(a: int, b: int) -> Instance:
        statement = (
            f"2 * ((List.range n).map (fun i => {a} * i + {b})).sum + {a} * n = {a} * n^2 + 2 * {b} * n"
        )
        steps = "induction n with\n  | zero => simp\n  | succ n ih => simp [List.range_succ]; grind"
        return Instance({"a": a, "b": b}, f"theorem claim (n : Nat) : {statement} := by\n  {steps}")

    a, b = rng.sample(range(3, 60), 2)
    return instance(a, b), instance(b, a)


@task_kind(
    "lean",
    "Show that exactly {c} cents can be paid in coins of {a} and {b} cents." + _IN_LEAN,
    """
    given a, b, c: number
    answer: proof
    prove ∃ x y : Nat, {a} * x + {b} * y = {c}
    """,
)
def _existence(rng: Random, variant: int) -> Neighbours:
    a, b = rng.sample(range(11, 40), 2)
    x, y = rng.sample(range(2, 10), 2)

    def instance(x: int, y: int) -> Instance:
        return Instance({"a": a, "b": b, "c": a * x + b * y}, f"⟨{x}, {y}, by decide⟩")

    return instance(x, y), instance(y, x)


@task_kind(
    "lean",
    "Show that dropping {a} items from a list of naturals, and then taking {b}, "
    "leaves at most {b} items, and at "
    "most its length less {a}." + _IN_LEAN,
    """
    given a, b: number
    answer: proof
    prove ∀ xs : List Nat, ((xs.drop {a}).take {b}).length ≤ min {b} (xs.length - {a})
    """,
)
def _list_law(rng: Random, variant: int) -> Neighbours:
    def instance(a: int, b: int) -> Instance:
        statement = f"((xs.drop {a}).take {b}).length ≤ min {b} (xs.length - {a})"
        return Instance({"a": a, "b": b}, f"theorem claim (xs : List Nat) : {statement} := by simp")

    a, b = rng.sample(range(3, 60), 2)
    return instance(a, b), instance(b, a)


@task_kind(
    "lean",
    "Formalise, as a Lean proposition about a natural number n: "
    '"n is a multiple of {a} that is greater than {b}".',
    """
    given a, b: number
    answer: term
    prove ∀ n : Nat, {answer} ↔ (n % {a} = 0 ∧ n > {b}) by omega
    """,
)
def _formalisation(rng: Random, variant: int) -> Neighbours:
    a, b = rng.sample(range(3, 60), 2)
    shape = "{b} < n ∧ {a} ∣ n" if variant % 2 else "n % {a} = 0 ∧ ¬ n ≤ {b}"

    def instance(a: int, b: int) -> Instance:
        return Instance({"a": a, "b": b}, shape.format(a=a, b=b))

    return instance(a, b), instance(b, a)


@task_kind(
    "lean",
    'Refute "n^2 + {a} is never a multiple of {m}" with a natural number n, as a Lean term.',
    """
    given a, m: number
    answer: term
    prove (({answer} : Nat)^2 + {a}) % {m} = 0 by decide
    """,
)
def _counterexample(rng: Random, variant: int) -> Neighbours:
    m = rng.choice((101, 103, 107, 109, 113))
    n = rng.randint(11, 48)

    def instance(n: int) -> Instance:
        return Instance({"a": -n * n % m + m, "m": m}, str(n))

    return instance(n), instance(n + 1)


@task_kind(
    "lean",
    "A loop starts at i = 0 and s = {start}, and each turn adds 1 to i and {step} to s. Give an invariant, "
    "as a Lean proposition about the naturals i and s, from which s = {total} follows once i = {turns}.",
    """
    given start, step, turns, total: number
    answer: term
    prove ∀ i s : Nat, i = 0 → s = {start} → {answer} by omega
    prove ∀ i s j t : Nat, j = i + 1 → t = s + {step} → {answer} → (fun i s : Nat => {answer}) j t by grind
    prove ∀ i s : Nat, i = {turns} → {answer} → s = {total} by omega
    """,
)
def _loop_invariant(rng: Random, variant: int) -> Neighbours:
    turns = rng.randint(61, 99)

    def instance(start: int, step: int) -> Instance:
        givens = {"start": start, "step": step, "turns": turns, "total": start + step * turns}
        return Instance(givens, f"s = {step} * i + {start}")

    a, b = rng.sample(range(3, 60), 2)
    return instance(a, b), instance(b, a)


@task_kind(
    "lean",
    "A number n is encoded as m = {a}n + {b}. Give a Lean term in the natural number m that recovers n.",
    """
    given a, b: number
    answer: term
    prove ∀ m : Nat, m ≥ {b} → (m - {b}) % {a} = 0 → {a} * {answer} + {b} = m by omega
    """,
)
def _left_inverse(rng: Random, variant: int) -> Neighbours:
    a, b = rng.sample(range(3, 60), 2)

    def instance(a: int, b: int) -> Instance:
        return Instance({"a": a, "b": b}, f"(m - {b}) / {a}")

    return instance(a, b), instance(b, a)


@task_kind(
    "lean",
    "While x ≥ {a}, a loop takes {a} from x and adds {b} to y. While y ≥ {c}, it may instead take {c} from "
    "y and add 1 to x. Show that it ends: give a Lean term in the naturals x and y that falls with every "
    "step.",
    """
    given a, b, c: number
    answer: term
    prove ∀ x y : Nat, x ≥ {a} → (fun x y : Nat => ({answer} : Nat)) (x - {a}) (y + {b}) < {answer} by grind
    prove ∀ x y : Nat, y ≥ {c} → (fun x y : Nat => ({answer} : Nat)) (x + 1) (y - {c}) < {answer} by grind
    """,
)
def _termination(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(3, 9)
    weight = rng.randint(11, 60)

    def instance(weight: int) -> Instance:
        return Instance({"a": a, "b": a * weight - 1, "c": weight + 1}, f"{weight} * x + y")

    return instance(weight), instance(weight + 1)


@task_kind(
    "lean",
    "Give a Lean proposition about the propositions p, q, r and s that holds exactly when this one fails: "
    "{claim}",
    """
    given claim: term
    answer: term
    prove ∀ p q r s : Prop, {answer} ↔ ¬ {claim} by grind
    """,
)
def _negation(rng: Random, variant: int) -> Neighbours:
    shapes = [
        ("({} → {}) ∧ ({} ∨ {})", "({} ∧ ¬{}) ∨ (¬{} ∧ ¬{})"),
        ("{} ∧ ({} → {}) → {}", "{} ∧ (¬{} ∨ {}) ∧ ¬{}"),
        ("({} ∨ ¬{}) → ({} ∧ {})", "({} ∨ ¬{}) ∧ (¬{} ∨ ¬{})"),
        ("({} → {}) → ({} → {})", "(¬{} ∨ {}) ∧ {} ∧ ¬{}"),
    ]
    proposition, negation = rng.choice(shapes)
    a, b, c, d = rng.sample("pqrs", 4)

    def instance(*letters: str) -> Instance:
        return Instance({"claim": proposition.format(*letters)}, negation.format(*letters))

    return instance(a, b, c, d), instance(b, a, c, d)


KINDS = (
    _no_solution,
    _summation,
    _existence,
    _list_law,
    _formalisation,
    _counterexample,
    _loop_invariant,
    _left_inverse,
    _termination,
    _negation,
)
