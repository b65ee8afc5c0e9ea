"""Cutting the region into parts that suit different tactics: tails, and near a tight point."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, takewhile
from math import exp, log, pi

from derive.kernel import steps as s
from derive.model import expr as e
from derive.model.binding import substitute
from derive.prove.analysis.derivatives import MAX_ORDER, Derivatives
from derive.prove.analysis.inequality import Inequality
from derive.prove.analysis.places import zeros

_TOLERANCE = 2e-6
_TAILS = (4, 16, 32)


def recognised(value: float) -> Iterator[e.Expr]:
    """Simple exact numbers that are close to a float."""
    if abs(value) > 500:
        return
    forms = [
        (value, 100, lambda q: q),
        (value / pi, 12, lambda q: q * e.PI),
        (exp(value), 12, lambda q: e.call("log", q)),
    ]
    if value > 0:
        forms.append((log(value), 6, lambda q: e.call("exp", q)))
    forms.append((value**2, 12, lambda q: q**e.HALF * (1 if value > 0 else -1)))
    for number, largest, form in forms:
        if (
            abs((close := Fraction(number).limit_denominator(largest)) - number) < _TOLERANCE
            and abs(close) < 1000
        ):
            yield form(e.lift(close))


def by_tail(problem: Inequality, sign: float) -> s.Step | None:
    """Far out, and the rest. One variable goes in the direction of `sign`."""
    unbounded = [span.variable for span in problem.spans if not (span.low and span.high)]
    for radius in _TAILS:
        if len(problem.spans) > 1:
            size, end, ops = e.add(*(leaf**2 for leaf in unbounded)), radius**2, ("<=", ">")
        else:
            size, end, ops = unbounded[0], *((radius, ("<=", ">")) if sign > 0 else (-radius, (">=", "<")))
        cases = [e.compare(size, op, end) for op in ops]
        if cases[1] in problem.context.facts:
            return None  # this is a tail already, and its caller will try the next
        if len(problem.samples.seen(size - end)) > 1 and (proof := _in_share(problem, cases)):
            return proof
    return None


def by_midpoint(problem: Inequality) -> s.Step | None:
    """Between two places at which the claim is tight."""
    for x in problem.variables:
        for a, b in combinations(zeros(problem, problem.gap.expr, x), 2):
            middle = problem.context.algebra.normal((a + b) / 2).expr
            if len(problem.samples.seen(x - middle)) > 1:
                return problem.by_cases([e.compare(x, op, middle) for op in ("<=", ">")])
    return None


def _in_share(problem: Inequality, cases: list[e.Cmp]) -> s.Step | None:
    return problem.within(0.6, lambda part: part.by_cases(cases))


def by_neighbourhood(problem: Inequality, a: e.Expr) -> s.Step | None:
    """For one variable: as far from `a` as the leading derivative there keeps its sign, and the rest."""
    (x,), samples = problem.variables, problem.samples
    derivatives, centre = Derivatives(problem.context, problem.gap, x), float(samples(a))
    orders = takewhile(derivatives.reaches, range(MAX_ORDER + 1))
    is_singular = not samples.is_defined(substitute(problem.gap.expr, {x: a}))
    order = 0 if is_singular else next((n for n in orders if derivatives.at(n, a)), 0)
    signs = samples.signs(derivatives[order].expr)
    offsets = samples(x) - centre
    for side in (1, -1):
        distances = side * offsets
        if (distances > 0).any():
            wrong = distances[(distances > 0) & (signs * side**order < 0)]
            reach = min(0.7 * wrong.min(initial=3.0), 2 if order else 1 / 8)
            if reach > 1e-4 and distances.max() > 1.2 * reach:
                end = Fraction(centre + side * reach).limit_denominator(int(4 / reach) + 1)
                return problem.by_cases(
                    [e.compare(x, op, end) for op in ((">", "<=") if side > 0 else ("<", ">="))]
                )
    return None


def by_ball(problem: Inequality, centre: list[e.Expr]) -> s.Step | None:
    """Near a point where the claim is too flat for convexity, Taylor's bounds may do."""
    distance = e.add(*((span.variable - c) ** 2 for span, c in zip(problem.spans, centre, strict=True)))
    if len(problem.samples.seen(distance - Fraction(3, 10))) < 2:
        return None
    return _in_share(problem, [e.compare(distance, op, Fraction(1, 4)) for op in (">", "<=")])
