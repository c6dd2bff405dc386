"""Ten kinds of physical task. No task has a reference: an answer is right if it obeys a law."""

from fractions import Fraction
from random import Random

from verifenv.studies.frontier.tasks.kind import Instance, Neighbours, task_kind


@task_kind(
    "physics",
    "Carts of {m1} and {m2} move along a line at {u1} and {u2}, and collide elastically. Give their two "
    "velocities afterwards, in that order, to three significant figures or more.",
    """
    given m1, m2, u1, u2: quantity
    answer: quantities(v1, v2)
    let masses = [m1, m2]
    require sum(masses * answer) == m1*u1 + m2*u2 within 1%
    require sum(masses * answer^2) == m1*u1^2 + m2*u2^2 within 1%
    require (answer[2] - answer[1]) / (u1 - u2) > 0
    """,
)
def _elastic_collision(rng: Random, variant: int) -> Neighbours:
    m1 = rng.randint(3, 9)
    m2 = rng.randint(3, 9)
    centre = rng.uniform(2, 3)  # the velocity of the centre of mass
    closing = rng.uniform(6, 9)  # the speed at which the carts approach each other

    def instance(centre: float, closing: float) -> Instance:
        u1 = round(centre + closing * m2 / (m1 + m2), 3)
        u2 = round(centre - closing * m1 / (m1 + m2), 3)
        twice_centre = 2 * (m1 * u1 + m2 * u2) / (m1 + m2)
        v1 = twice_centre - u1
        v2 = twice_centre - u2
        givens = {"m1": f"{m1} kg", "m2": f"{m2} kg", "u1": f"{u1} m/s", "u2": f"{u2} m/s"}
        return Instance(givens, f"{v1:.3f} m/s, {v2:.3f} m/s")

    if variant % 2:  # the same momentum, and another energy
        return instance(centre, closing), instance(centre, closing * 1.04)
    # The same energy, and another momentum: the carts close more slowly, to pay for a faster centre.
    spent = (1.05**2 - 1) * (centre * (m1 + m2)) ** 2 / (m1 * m2)
    return instance(centre, closing), instance(centre * 1.05, (closing**2 - spent) ** 0.5)


@task_kind(
    "physics",
    "{m1} of water at {T1} is mixed with {m2} of water at {T2}, and no heat escapes. Give the final "
    "temperature, to 0.1 K.",
    """
    given m1, m2, T1, T2: quantity
    answer: quantity
    require m1*(T1 - answer) == m2*(answer - T2) within (m1 + m2) * "0.1 K"
    """,
)
def _calorimetry(rng: Random, variant: int) -> Neighbours:
    m1 = rng.randrange(300, 900, 10)
    m2 = rng.randrange(300, 900, 10)
    hot = rng.randint(50, 90)
    cold = rng.randint(5, 30)

    def instance(hot: int) -> Instance:
        givens = {"m1": f"{m1} g", "m2": f"{m2} g", "T1": f"{hot} °C", "T2": f"{cold} °C"}
        return Instance(givens, f"{(m1 * hot + m2 * cold) / (m1 + m2):.2f} °C")

    return instance(hot), instance(hot + 2)


@task_kind(
    "physics",
    "A nucleus with mass number {A} and atomic number {Z} emits {alphas} alpha particles and {betas} "
    "electrons. Give the mass number and the atomic number of what is left, as a pair.",
    """
    given A, Z, alphas, betas: number
    answer: list(A, Z)
    require answer[1] + 4*alphas == A
    require answer[2] + 2*alphas - betas == Z
    """,
)
def _nuclear_decay(rng: Random, variant: int) -> Neighbours:
    mass = rng.randint(222, 244)
    charge = rng.randint(88, 96)
    alphas = rng.randint(2, 5)
    betas = rng.randint(2, 4)

    def instance(mass: int, charge: int) -> Instance:
        givens = {"A": mass, "Z": charge, "alphas": alphas, "betas": betas}
        return Instance(givens, f"({mass - 4 * alphas}, {charge - 2 * alphas + betas})")

    if variant % 2:
        return instance(mass, charge), instance(mass, charge + 1)
    return instance(mass, charge), instance(mass + 1, charge)


@task_kind(
    "physics",
    "A load of {load} hangs {arm} from a lever's pivot. Give any mass, and its distance on the other side, "
    "that balance it to within 1%.",
    """
    given load, arm: quantity
    answer: quantities(m, d)
    require answer[1] / load > 0
    require answer[1] != load    # or the givens, copied, would pass
    require answer[1] * answer[2] == load * arm within 1%
    """,
)
def _lever_balance(rng: Random, variant: int) -> Neighbours:
    load = rng.randint(12, 60)
    arm = rng.randint(20, 90)
    mass = rng.randint(3, 11)

    def instance(load: float) -> Instance:
        return Instance(
            {"load": f"{load:g} kg", "arm": f"{arm} cm"}, f"{mass} kg, {load * arm / mass / 100:.4g} m"
        )

    return instance(load), instance(load * 1.04)


# Three units, and exponents that cancel their dimensions.
_DIMENSIONLESS_GROUPS = [
    (("m/s", "m", "m/s^2"), (2, -1, -1)),
    (("s", "m", "m/s^2"), (2, -1, 1)),
    (("N", "kg", "m/s^2"), (1, -1, -1)),
    (("Pa", "kg/m^3", "m/s"), (1, -1, -2)),
    (("Hz", "m", "m/s^2"), (2, 1, -1)),
    (("m/s", "s", "m"), (1, 1, -1)),
]


@task_kind(
    "physics",
    "A flow depends on p = {p}, q = {q} and r = {r}. Give any exponents (a, b, c), not all 0, for which p^a"
    " q^b r^c has no dimension.",
    """
    given p, q, r: quantity
    answer: list(a, b, c)
    require answer != 0
    require unitless(p^answer[1] * q^answer[2] * r^answer[3])
    """,
)
def _dimensionless_group(rng: Random, variant: int) -> Neighbours:
    sizes = rng.sample(range(11, 99), 3)
    scale = rng.choice((1, 2, 3, -1, -2))

    def instance(units: tuple[str, ...], exponents: tuple[int, ...]) -> Instance:
        givens = {name: f"{size} {unit}" for name, size, unit in zip("pqr", sizes, units, strict=True)}
        return Instance(givens, str(tuple(scale * exponent for exponent in exponents)))

    first, second = rng.sample(_DIMENSIONLESS_GROUPS, 2)
    return instance(*first), instance(*second)


@task_kind(
    "physics",
    "A particle's energy at momentum p is E = {E}. Give its low-momentum limit: E up to and including the "
    "term in p^2.",
    """
    variable p
    given E: formula
    answer: formula
    require smooth(answer)
    let error = E - answer
    let slope = derivative(error, p)
    require at([error, slope, derivative(slope, p)], p, 0) == 0
    require derivative(derivative(derivative(answer, p), p), p) == 0
    """,
)
def _low_momentum_limit(rng: Random, variant: int) -> Neighbours:
    rest = rng.randint(3, 29)
    weight = rng.randint(2, 40)

    def instance(rest: int, weight: int) -> Instance:
        return Instance(
            {"E": f"sqrt({rest**2} + {weight}*p^2)"}, f"{rest} + ({Fraction(weight, 2 * rest)})*p^2"
        )

    if variant % 2:
        return instance(rest, weight), instance(rest, weight + 1)
    return instance(rest, weight), instance(rest + 1, weight)


@task_kind(
    "physics",
    "Waves on a string travel at speed {c}. Give any displacement u(x, t) that obeys the wave equation and "
    "is curved in x.",
    """
    variable x, t
    given c: number
    answer: formula
    let curvature = derivative(derivative(answer, x), x)
    require curvature != 0
    require derivative(derivative(answer, t), t) == c^2 * curvature
    """,
)
def _wave_equation(rng: Random, variant: int) -> Neighbours:
    speed = rng.randint(11, 90)
    k = rng.randint(2, 9)
    height = rng.randint(2, 9)
    shape = "{}*sin({}*x)*cos({}*t)" if variant % 2 else "{}*cos({}*x - {}*t)"

    def instance(speed: int) -> Instance:
        return Instance({"c": speed}, shape.format(height, k, k * speed))

    return instance(speed), instance(speed + 1)


@task_kind(
    "physics",
    "A force in the plane has components Fx = {Fx} and Fy = {Fy}. Give any potential energy U(x, y) for it.",
    """
    variable x, y
    given Fx, Fy: formula
    answer: formula
    require smooth(answer)
    require -derivative(answer, x) == Fx
    require -derivative(answer, y) == Fy
    """,
)
def _potential(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(2, 19)
    b = rng.randint(2, 19)
    c = rng.randint(2, 19)
    level = rng.randint(2, 19)

    def instance(a: int, c: int) -> Instance:
        forces = {"Fx": f"-{3 * a}*x^2 - {2 * b}*x*y^2", "Fy": f"-{2 * b}*x^2*y - {4 * c}*y^3"}
        return Instance(forces, f"{a}*x^3 + {b}*x^2*y^2 + {c}*y^4 + {level}")

    if variant % 2:
        return instance(a, c), instance(a, c + 1)
    return instance(a, c), instance(a + 1, c)


@task_kind(
    "physics",
    "An incompressible flow has horizontal velocity u = {u}, above a solid floor at y = {floor}. Give its "
    "vertical velocity v(x, y).",
    """
    variable x, y
    given u: formula
    given floor: number
    answer: formula
    require smooth(answer)
    require derivative(u, x) + derivative(answer, y) == 0
    require at(answer, y, floor) == 0
    """,
)
def _incompressible_flow(rng: Random, variant: int) -> Neighbours:
    a = rng.randint(2, 19)
    k = rng.randint(2, 9)
    floor = rng.randint(11, 19)

    def instance(a: int, floor: int) -> Instance:
        return Instance(
            {"u": f"{2 * a}*y*cos({k}*x)", "floor": floor}, f"{a * k}*(y^2 - {floor**2})*sin({k}*x)"
        )

    if variant % 2:
        return instance(a, floor), instance(a, floor + 1)
    return instance(a, floor), instance(a + 1, floor)


@task_kind(
    "physics",
    "A body moves with dx/dt = v and dv/dt = {a}. Give any function of x and v, other than a constant, that"
    " its motion conserves.",
    """
    variable x, v
    given a: formula
    answer: formula
    let gradient = [derivative(answer, x), derivative(answer, v)]
    require gradient != 0
    require sum(gradient * [v, a]) == 0
    """,
)
def _constant_of_motion(rng: Random, variant: int) -> Neighbours:
    spring = rng.randint(2, 19)
    pull = rng.randint(2, 19)
    scale = rng.randint(2, 5)

    def instance(spring: int, pull: int) -> Instance:
        energy = f"{scale}*v^2 + {scale * spring}*x^2 - {2 * scale * pull}*cos(x)"
        return Instance({"a": f"-{spring}*x - {pull}*sin(x)"}, energy)

    if variant % 2:
        return instance(spring, pull), instance(spring, pull + 1)
    return instance(spring, pull), instance(spring + 1, pull)


KINDS = (
    _elastic_collision,
    _calorimetry,
    _nuclear_decay,
    _lever_balance,
    _dimensionless_group,
    _low_momentum_limit,
    _wave_equation,
    _potential,
    _incompressible_flow,
    _constant_of_motion,
)
