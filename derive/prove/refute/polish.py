"""Newton's method at high precision on a tie, and closed forms for the numbers that it converges to."""

from collections.abc import Iterator, Sequence
from itertools import product

from flint import arb, arb_mat, ctx, fmpq, fmpz_mat

from derive.evaluate.numbers import power
from derive.model import expr as e
from derive.prove.refute.equations import surd
from derive.prove.refute.exact import Exact, Reading, as_expr, midpoint
from derive.prove.refute.problem import Problem
from derive.prove.refute.rounding import fraction, rounded, simplest_near

_BITS = 700
_ACCURATE_BITS = 100
_MAX_WORK = 40_000  # operations in one Newton step
_SMALL_BITS = 36  # of a fraction that is believed


def polished_points(
    problem: Problem, branch: Sequence[int], near: Sequence[float], held: set[int]
) -> Iterator[list[Exact]]:
    """Points that meet the problem at a tie close to `near`. Held unknowns are simple already."""
    point = [rounded(u, fraction(x), fmpq(1, 10**9)) for u, x in zip(problem.unknowns, near, strict=True)]
    free = [n for n in range(len(point)) if n not in held]
    sides = problem.sides(branch, "<=", ">=")
    if not free or problem.cost * len(free) ** 2 > _MAX_WORK:
        return
    reading = Reading(problem.tape.program(*sides), point)
    ties = [*problem.sides(branch, "=="), *(side for side in sides if abs(reading[side]) < fmpq(1, 10**5))]
    tape = problem.tape
    # A lone inequality that only touches 0 is stationary there; otherwise the ties have a common root.
    targets = [
        *(ties if len(ties) == 1 and ties[0] in sides else ()),
        tape.add(tape.power(t, 2) for t in ties),
    ]
    for target in targets if ties else ():
        with ctx.workprec(_BITS):
            limit = _stationary(problem, target, point, free)
            forms = (
                [list(_closed_forms(limit[n])) if n in free else [x] for n, x in enumerate(point)]
                if limit
                else [[]]
            )
        yield from (list(choice) for choice in product(*forms) if problem.is_met(choice))


def _stationary(problem: Problem, target: int, start: list[fmpq], free: list[int]) -> list[fmpq] | None:
    program, h = problem.tape.program(target), arb(2) ** -170
    point = [arb(x) for x in start]

    def at(*shifts: tuple[int, int]) -> arb:
        moved = list(point)
        for n, sign in shifts:
            moved[n] += sign * h
        return arb(Reading(program, moved)[target])

    previous, speed = arb(0), 1
    for _ in range(40):
        problem.budget.check()
        here, ahead = at(), {n: at((n, 1)) for n in free}
        gradient = arb_mat([[(ahead[n] - at((n, -1))) / (2 * h)] for n in free])
        hessian = [[(at((m, 1), (n, 1)) - ahead[m] - ahead[n] + here) / h**2 for n in free] for m in free]
        try:
            step = arb_mat(hessian).mid().solve(gradient.mid(), algorithm="approx").entries()
        except ZeroDivisionError:
            return None
        length = sum((abs(x) for x in step), arb(0)).mid()
        if not length < 1:
            return None
        # At a flat minimum the steps shrink by a fixed ratio, which tells how much longer they should be.
        ratio = float(length / previous) if previous > 0 else 0.0
        speed = round(1 / (1 - ratio)) if 0.45 < ratio < 0.95 and speed == 1 else 1
        for n, x in zip(free, step, strict=True):
            point[n] = (point[n] - speed * x).mid()
        if length < arb(2) ** -(_ACCURATE_BITS + 10):
            return [midpoint(x) for x in point]
        previous = length
    return None


def _small_fraction(value: arb) -> fmpq | None:
    if not (value.is_finite() and abs(value) < 2**_SMALL_BITS):
        return None
    near = simplest_near(midpoint(value), fmpq(1, 2**_ACCURATE_BITS))
    return near if near.height_bits() <= _SMALL_BITS else None


def _closed_forms(value: fmpq) -> Iterator[Exact]:
    """A fraction, a quadratic surd, a root, a multiple of pi, a logarithm or an exponential."""
    ball, sign = arb(value), 1 if value > 0 else -1
    if (ratio := _small_fraction(ball)) is not None:
        yield ratio
        return
    rows = [[*(int(i == k) for i in range(3)), (value**k * 2**_ACCURATE_BITS).round()] for k in range(3)]
    c, b, a, _ = fmpz_mat(rows).lll().tolist()[0]
    if a and max(abs(a), abs(b), abs(c)) < 2**24 and (square := fmpq(b * b - 4 * a * c, 4 * a * a)) > 0:
        middle = fmpq(-b, 2 * a)
        if not isinstance(power(square, fmpq(1, 2)), fmpq):
            yield as_expr(middle) + (1 if value > middle else -1) * surd(square)
            return
    for degree in (3, 4, 5):
        if ratio := _small_fraction(abs(ball) ** degree):
            yield sign * as_expr(ratio) ** as_expr(fmpq(1, degree))
            return
    if ratio := _small_fraction(ball / arb.pi()):
        yield as_expr(ratio) * e.PI
    elif abs(ball) < 20 and (ratio := _small_fraction(ball.exp())):
        yield e.call("log", as_expr(ratio))
    elif ratio := _small_fraction(abs(ball).log()):
        yield sign * e.call("exp", as_expr(ratio))
    else:
        # Not a tie after all, perhaps, but a violation too slight for floating point to show.
        yield simplest_near(value, fmpq(1, 2**_ACCURATE_BITS))
