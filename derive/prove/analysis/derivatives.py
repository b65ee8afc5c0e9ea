"""The sign of a function from that of a derivative: monotonicity, convexity and Taylor's theorem."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import factorial

from derive.calculus.partial import partial
from derive.calculus.poly import NOTHING, Poly
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import fresh, substitute
from derive.prove.analysis.inequality import Inequality
from derive.prove.analysis.places import stationary, zeros
from derive.prove.analysis.rescaling import quotients
from derive.prove.analysis.terms import (
    has_kink,
    leaves,
    nodes,
    unsigned_factors,
    values,
)

MAX_ORDER = 9
_MAX_TERMS = 150
_MAX_VARIABLES = 5
_TRIVIAL = 1.5
_BY_BOXES = 2.25  # the difficulty of a sign that holds with room to spare on a bounded interval


@dataclass(frozen=True)
class Plan:
    """Expand gap/divisor in x about a: neither the polynomial nor the remainder is seen to be negative."""

    x: e.Expr
    a: e.Expr
    order: int
    function: e.Array
    divisor: e.Expr
    polynomial: Poly
    slope: Poly  # the derivative in the remainder
    cost: float


class Derivatives:
    """Of one expression by one leaf, in canonical form, as far as they stay short."""

    def __init__(self, context: Context, poly: Poly, x: e.Expr) -> None:
        self.context, self.x, self.found = context, x, [poly]
        (self.var,) = fresh([e.REAL], context.taken(poly.expr))

    def reaches(self, order: int) -> bool:
        return all(len(self[n].terms) <= _MAX_TERMS for n in range(order))

    def __getitem__(self, order: int) -> Poly:
        while len(self.found) <= order:
            slope = partial(self.context.model, substitute(self.found[-1].expr, {self.x: self.var}), self.var)
            self.found.append(self.context.algebra.normal(substitute(slope, {self.var: self.x})))
        return self.found[order]

    def at(self, order: int, a: e.Expr) -> Poly:
        value = self.context.algebra.normal(substitute(self[order].expr, {self.x: a}))
        return NOTHING if self.context.algebra.vanishes(value) else value

    def polynomial(self, order: int, a: e.Expr) -> Poly:
        """Taylor's, up to the remainder of that order."""
        terms = (self.at(n, a).expr * (self.x - a) ** n / factorial(n) for n in range(order))
        return self.context.algebra.normal(e.add(*terms))


def difficulty(context: Context, poly: Poly) -> float:
    """A guess at the work in proving a sign."""
    algebra = context.algebra
    if not poly or not {1, -1} <= algebra.signs(poly.expr):
        return 0
    factors = [f for f, k in unsigned_factors(context, poly) if k % 2 and {1, -1} <= algebra.signs(f.expr)]
    total = 0.0
    for factor in factors:
        functions = [value for value in values(factor.expr) if leaves(value)]
        variables = leaves(factor.expr)
        # With no leaf outside its function, the value is just a bounded variable.
        is_mixed = bool(functions) and (len(functions) > 1 or any(atom in variables for atom in factor.atoms))
        weight = sum(1 if isinstance(value, e.Pow) else 4 for value in functions)
        total += (
            (weight if is_mixed else len(functions)) * len(variables) ** 0.5
            + len(factor.terms) / 10
            + factor.degree / 5
        )
    return total


def plans(problem: Inequality, hints: Sequence[e.Expr] = ()) -> list[Plan]:
    """The most promising first."""
    if any(map(has_kink, nodes(problem.gap.expr))) or len(problem.variables) > _MAX_VARIABLES:
        return []
    found: list[Plan] = []
    for x in problem.variables:
        tight = zeros(problem, problem.gap.expr, x, hints)[:3]
        ends = _nearest(problem, x, [end for _, end in problem.limits(x)])
        flat = () if tight else stationary(problem, Derivatives(problem.context, problem.gap, x)[1], x)
        places = dict.fromkeys([*tight, *flat, *ends])
        for quotient, divisor in quotients(problem, x) if places else ():
            derivatives = Derivatives(problem.context, quotient, x)
            for a in places:
                problem.search.budget.check()
                found += _orders(problem, derivatives, divisor, a)
            if any(plan.cost < _TRIVIAL and not plan.polynomial for plan in found):
                break
    return sorted(found, key=lambda plan: plan.cost)


def _nearest(problem: Inequality, x: e.Expr, ends: Sequence[e.Expr]) -> Iterator[e.Expr]:
    """On each side of x, and any that vary."""
    for side in (1, -1):
        fixed = [end for end in ends if not leaves(end) and problem.samples.seen(x - end) == {side}]
        yield from sorted(fixed, key=lambda end: -side * problem.samples(end))[:1]
    yield from (end for end in ends if leaves(end))


def _orders(problem: Inequality, derivatives: Derivatives, divisor: e.Expr, a: e.Expr) -> Iterator[Plan]:
    context, x, samples = problem.context, derivatives.x, problem.samples
    between, there, sides = samples.moved(x, a), samples.placed(x, a), samples.signs(x - a)
    function = e.Array((derivatives.var,), substitute(derivatives[0].expr, {x: derivatives.var}))
    is_alone, terms = len(problem.variables) == 1, list[e.Expr]()
    for order in range(1, MAX_ORDER + 1 if is_alone else 5):
        last = derivatives[order - 1].expr
        if not derivatives.reaches(order) or not there.is_defined(last) or len(terms) > 1 + is_alone:
            return
        if there.seen(last):
            terms.append(substitute(last, {x: a}) * (x - a) ** (order - 1) / factorial(order - 1))
        if not (slope := derivatives[order]):
            return
        if -1 not in samples.seen(e.add(*terms)) and (between.signs(slope.expr) * sides**order >= 0).all():
            polynomial, cost = derivatives.polynomial(order, a), difficulty(context, slope)
            if is_alone and cost > _BY_BOXES and problem.is_bounded and there.seen(slope.expr):
                sizes = abs(between(slope.expr))
                cost = _BY_BOXES if sizes.min() > 1e-3 * sizes.max() else cost
            is_easy = cost <= _BY_BOXES
            # A gain is worst at an end of its range, and the claim there is no harder than the whole.
            is_gain = order == 1 and divisor is e.ONE and not any(x in leaves(v) for v in values(last))
            cost += (
                (1 if is_gain else difficulty(context, polynomial))
                + order / 8
                + ((divisor is not e.ONE) + bool(polynomial)) / 2
            )
            yield Plan(x, a, order, function, divisor, polynomial, slope, cost)
            if is_easy:
                return
