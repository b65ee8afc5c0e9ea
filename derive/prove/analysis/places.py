"""Exact values of one leaf, in terms of the others, at which something happens."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from derive.calculus.poly import UNITY, Poly
from derive.model import expr as e
from derive.model.binding import substitute
from derive.prove.analysis.inequality import Inequality, zero_of
from derive.prove.analysis.terms import function_of, leaves, unsigned_factors, values

_INVERSES = {"exp": "log", "log": "exp"}


def zeros(problem: Inequality, expr: e.Expr, x: e.Expr, hints: Sequence[e.Expr] = ()) -> list[e.Expr]:
    """Those among the likely places: simple numbers, bounds, other leaves, and where two arguments meet."""
    algebra = problem.context.algebra
    calls = [v for v in values(expr, problem.written) if v.children and not isinstance(v, e.Integral)]
    arguments = list(dict.fromkeys(algebra.normal(call.children[0]) for call in calls))[:6]
    others = [leaf for leaf in leaves(expr) if leaf is not x]
    ties = [*arguments, *(u - UNITY for u in arguments), *(u - v for u, v in combinations(arguments, 2))]
    guesses = [
        *hints,
        e.ZERO,
        e.ONE,
        *others,
        *(end for _, end in problem.limits(x)),
        *(zero_of(tie, x) for tie in ties),
        *(-other for other in others),
    ]
    places = dict.fromkeys(algebra.normal(guess).expr for guess in guesses if guess is not None)
    return [a for a in places if problem.vanishes(substitute(expr, {x: a}))]


def stationary(problem: Inequality, slope: Poly, x: e.Expr) -> Iterator[e.Expr]:
    """Where a factor of the slope vanishes that is linear in x, in exp(x) or in log(x)."""
    algebra = problem.context.algebra
    for factor, _ in unsigned_factors(problem.context, slope) if slope else ():
        moving = [atom for atom in factor.atoms if x in leaves(atom)]
        if len(moving) != 1 or (value := zero_of(factor, moving[0])) is None:
            continue
        if inverse := _INVERSES.get(function_of(moving[0])):
            value = e.call(inverse, value)
        if x in (moving[0], *(moving[0].children if inverse else ())) and problem.samples.is_defined(value):
            yield algebra.normal(value).expr
