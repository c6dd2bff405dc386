"""Ten kinds of mathematical task. Most have many right answers, so no reference could decide them."""

from fractions import Fraction
from random import Random

from verifenv.studies.frontier.tasks.kind import Instance, Neighbours, task_kind


@task_kind(
    "math",
    "Give an antiderivative of f(x) = {f}.",
    """
    variable x
    given f: formula
    answer: formula
    require derivative(answer, x) == f
    """,
)
def _antiderivative(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(11, 40)
    k = rng.randint(2, 9)
    level = rng.randint(1, 99)

    def instance(a: int) -> Instance:
        if variant % 2:
            return Instance({"f": f"{a * k}*x*e^({k}*x)"}, f"{a}*(x - 1/{k})*e^({k}*x) + {level}")
        return Instance({"f": f"{2 * a}*x/(x^2 + {k})"}, f"{a}*ln(x^2 + {k}) + {level}")

    return instance(a), instance(a + 1)


@task_kind(
    "math",
    "Solve y' + {k}*y = {g}, with y(0) = {y0}.",
    """
    variable x
    given k, y0: number
    given g: formula
    answer: formula
    require smooth(answer)
    require derivative(answer, x) + k*answer == g
    require at(answer, x, 0) == y0
    """,
)
def _ode_solution(rng: Random, variant: int) -> Neighbours:
    k = rng.randint(2, 9)
    a = rng.randint(11, 30)
    b = rng.randint(11, 30)
    c = rng.randint(11, 30)

    def instance(a: int, c: int) -> Instance:
        return Instance(
            {"k": k, "g": f"{a * k}*x + {a + b * k}", "y0": b + c}, f"y = {a}*x + {b} + {c}*e^(-{k}*x)"
        )

    if variant % 2:
        return instance(a, c), instance(a, c + 1)
    return instance(a, c), instance(a + 1, c)


@task_kind(
    "math",
    "Give the inverse of the matrix {A}.",
    """
    given A: matrix
    answer: matrix
    require A * answer == identity(length(A))
    """,
)
def _matrix_inverse(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(11, 19)
    b = rng.randint(2, 9)
    c = rng.randint(2, 9)
    d = rng.randint(11, 19)

    def instance(a: int) -> Instance:
        entries = [Fraction(entry, a * d - b * c) for entry in (d, -b, -c, a)]
        return Instance({"A": [[a, b], [c, d]]}, "[[{}, {}], [{}, {}]]".format(*entries))

    return instance(a), instance(a + 1)


@task_kind(
    "math",
    "Give an eigenvector of {A} for the eigenvalue {value}.",
    """
    given A: matrix
    given value: number
    answer: list
    require answer != 0
    require A * answer == value * answer
    """,
)
def _eigenvector(rng: Random, variant: int) -> Neighbours:
    p, q = rng.sample(range(2, 12), 2)
    value = rng.randint(2, 30)
    other = rng.randint(1, 4)
    scale = rng.randint(13, 19)

    def instance(p: int) -> Instance:
        matrix = [[value + q, -p], [other * q, value - other * p]]
        return Instance({"A": matrix, "value": value}, f"({scale * p}, {scale * q})")

    return instance(p), instance(p + 1)


@task_kind(
    "math",
    "Give a whole number that leaves the remainders {remainders} when divided by {moduli}.",
    """
    given remainders, moduli: list
    answer: number
    require mod(answer, moduli) == remainders
    """,
)
def _congruences(rng: Random, variant: int) -> Neighbours:
    moduli = rng.sample((7, 11, 13, 17, 19), 3)
    value = rng.randint(2000, 8000)

    def instance(value: int) -> Instance:
        return Instance({"remainders": tuple(value % m for m in moduli), "moduli": tuple(moduli)}, str(value))

    # The neighbour leaves two of the three remainders the same.
    step = moduli[1] * moduli[2] if variant % 2 else moduli[0] * moduli[1]
    return instance(value), instance(value + step)


@task_kind(
    "math",
    "A sequence has a(0) = {first} and a(n + 1) = {r}*a(n) + {s}. Give a closed form for a(n).",
    """
    variable n
    given first, r, s: number
    answer: formula
    require smooth(answer)
    require at(answer, n, n + 1) == r*answer + s
    require at(answer, n, 0) == first
    """,
)
def _recurrence(rng: Random, variant: int) -> Neighbours:
    r = rng.randint(3, 9)
    fixed = rng.randint(11, 30)
    first = rng.randint(41, 60)

    def instance(fixed: int, first: int) -> Instance:
        return Instance({"first": first, "r": r, "s": fixed * (r - 1)}, f"{first + fixed}*{r}^n - {fixed}")

    if variant % 2:
        return instance(fixed, first), instance(fixed, first + 1)
    return instance(fixed, first), instance(fixed + 1, first)


@task_kind(
    "math",
    "Give any formula in x that takes the values {ys} at x = {xs}.",
    """
    variable x
    given xs, ys: list
    answer: formula
    require at(answer, x, xs) == ys
    """,
)
def _interpolation(rng: Random, variant: int) -> Neighbours:
    xs = rng.sample(range(1, 10), 3)
    a = rng.randint(11, 30)
    b = rng.randint(11, 30)
    c = rng.randint(11, 30)
    p, q = xs[1:] if variant % 2 else xs[:2]  # the two points at which the neighbours meet

    def instance(a: int) -> Instance:
        b2 = b + a * (p + q)
        c2 = c + a * p * q
        ys = tuple(a * x * x - b2 * x + c2 for x in xs)
        return Instance({"xs": tuple(xs), "ys": ys}, f"{a}*x^2 - {b2}*x + {c2}")

    return instance(a), instance(a + 1)


@task_kind(
    "math",
    "Give the tangent to y = {f} at x = {a}.",
    """
    variable x
    given f: formula
    given a: number
    answer: formula
    require smooth(answer)
    require derivative(answer, x) == at(derivative(f, x), x, a)
    require at(answer - f, x, a) == 0
    """,
)
def _tangent_line(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(3, 9)
    b = rng.randint(11, 40)
    c = rng.randint(11, 40)

    def instance(b: int, c: int) -> Instance:
        return Instance({"f": f"x^3 + {b}*x + {c}", "a": a}, f"y = {3 * a * a + b}*x - {2 * a**3 - c}")

    if variant % 2:
        return instance(b, c), instance(b, c + 1)
    return instance(b, c), instance(b + 1, c - a)


@task_kind(
    "math",
    "Give any path (x(t), y(t)) that moves along the curve {curve} = 0.",
    """
    variable x, y, t
    given curve: formula
    answer: list(x, y)
    require [derivative(answer, x), derivative(answer, y)] == 0
    require derivative(answer, t) != 0
    require at(at(curve, x, answer[1]), y, answer[2]) == 0
    """,
)
def _parametrisation(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(11, 30)
    b = rng.randint(11, 30)
    turns = rng.randint(3, 9)

    def instance(a: int, b: int) -> Instance:
        return Instance(
            {"curve": f"x^2/{a * a} + y^2/{b * b} - 1"}, f"({a}*cos({turns}*t), {b}*sin({turns}*t))"
        )

    if variant % 2:
        return instance(a, b), instance(a, b + 1)
    return instance(a, b), instance(a + 1, b)


@task_kind(
    "math",
    "Give two whole numbers whose squares add up to {n}.",
    """
    given n: number
    answer: list(a, b)
    require integer(answer)
    require sum(answer^2) == n
    """,
)
def _two_squares(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(20, 97)
    b = rng.randint(20, 97)

    def instance(a: int) -> Instance:
        return Instance({"n": a * a + b * b}, f"({a}, {b})")

    return instance(a), instance(a + 1)


KINDS = (
    _antiderivative,
    _ode_solution,
    _matrix_inverse,
    _eigenvector,
    _congruences,
    _recurrence,
    _interpolation,
    _tangent_line,
    _parametrisation,
    _two_squares,
)
