"""The terms from which V is put together: monomials, and integrals of the nonlinear parts of the dynamics."""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement

lazy import sympy

from derive.calculus.poly import Poly, monomial_expr
from derive.kernel.rules import oriented
from derive.model import expr as e
from derive.model.binding import substitute
from derive.model.errors import InputError
from derive.model.load import parse_expression
from derive.prove.stability.system import System
lazy from derive.model.symbolic import to_sympy

MAX_TERMS = 130
MAX_DEGREE = 8

_ANTIDERIVATIVES: dict[str, Callable[[e.Expr], e.Expr]] = {
    "sin": lambda u: -e.call("cos", u),
    "cos": lambda u: -e.call("sin", u),
    "exp": lambda u: e.call("exp", u),
    "sinh": lambda u: e.call("cosh", u),
    "tanh": lambda u: e.call("log", e.call("cosh", u)),
    "tan": lambda u: -e.call("log", e.call("cos", u)),
    "sigmoid": lambda u: e.call("softplus", u),
    "atan": lambda u: u * e.call("atan", u) - e.call("log", 1 + u**2) / 2,
    "relu": lambda u: e.call("relu", u) ** 2,
}


def monomials(system: System, *degrees: int) -> list[e.Expr]:
    picks = (pick for degree in degrees for pick in combinations_with_replacement(system.offsets, degree))
    return [system.algebra.normal(e.mul(*pick)).expr for pick in picks]


def powers(system: System, *degrees: int) -> list[e.Expr]:
    return [u**degree for degree in degrees for u in system.offsets]


def highest_degree(system: System) -> int:
    """Of a term of V. A step is put into V, so its degree multiplies."""
    if system.is_flow:
        return MAX_DEGREE
    cleared = (
        system.algebra.cleared(Poly.atom(u) + f) for u, f in zip(system.offsets, system.speeds, strict=True)
    )
    tops, bottoms = zip(*cleared, strict=True)
    return max(2, 2 * MAX_DEGREE // max(1, max(p.degree for p in tops) + sum(p.degree for p in set(bottoms))))


def affordable(system: System, terms: list[e.Expr]) -> list[e.Expr]:
    most = highest_degree(system)
    return [term for term in dict.fromkeys(terms) if system.algebra.normal(term).degree <= most]


def _flattened(system: System, expr: e.Expr) -> e.Expr:
    """Less its tangent plane at the point."""
    tangent = (system.at_point(system.slope(expr, u).expr).expr * u for u in system.offsets)
    rest = system.algebra.normal(-system.at_point(expr).expr - e.add(*tangent))
    is_negative = isinstance(expr, e.Mul) and expr.factors[0] is e.MINUS_ONE
    return rest.expr + expr if is_negative else expr + rest.expr


def _antiderivative(system: System, part: e.Expr, u: e.Var) -> e.Expr | None:
    converted = to_sympy(part, system.model, evaluate=True)
    (symbol,) = converted.free_symbols
    found = sympy.integrate(converted, symbol, manual=not converted.is_rational_function())
    try:
        integral = parse_expression(system.model, f"integral({found}, {symbol}, 0, 1)".replace("Abs", "abs"))
    except InputError:
        return None
    assert isinstance(integral, e.Integral)
    return substitute(integral.integrand.body, {integral.integrand.vars[0]: u})


def _nonlinear_parts(system: System) -> Iterator[e.Expr]:
    """Each function value in the dynamics, and each product without constants that holds one."""
    for speed in system.speeds:
        for monomial, _ in speed.ordered:
            moving = frozenset(factor for factor in monomial if factor[0].free)
            yield from (atom for atom in Poly.monomial(moving).atoms if isinstance(atom, e.Call))
            for u in system.offsets:
                own = frozenset(factor for factor in moving if factor[0].free == {u})
                if any(atom is not u for atom, _ in own):
                    yield monomial_expr(own)


def integrals(system: System) -> list[e.Expr]:
    """Terms that are 0 and flat at the point: the potentials of the nonlinearities, and barriers."""
    found = []
    for part in dict.fromkeys(_nonlinear_parts(system)):
        if isinstance(part, e.Call) and part.function in _ANTIDERIVATIVES:
            found.append(_ANTIDERIVATIVES[part.function](part.args[0]))
        elif len(part.free) == 1 and not part.names and system.is_flow:
            found.append(_antiderivative(system, part, *part.free) or e.ZERO)
    flat = (_flattened(system, term) for term in found)
    return [term for term in dict.fromkeys([*flat, *barriers(system)]) if term.free]


def barriers(system: System) -> list[e.Expr]:
    """Terms that grow without bound at an open end of the domain."""
    gaps = (oriented(system.algebra, bound) for bound in system.bounds if bound.op in ("<", ">"))
    return [_flattened(system, -e.call("log", gap.expr)) for gap in gaps]


def _with_parameters(system: System, terms: list[e.Expr]) -> Iterator[list[e.Expr]]:
    yield terms
    for degree in (1, 2) if system.parameters else ():
        picks = (p for k in range(degree + 1) for p in combinations_with_replacement(system.parameters, k))
        yield [e.mul(*pick, term) for pick in picks for term in terms]


def bases(system: System, is_long: bool) -> Iterator[list[e.Expr]]:
    """From short and plain to long."""
    squares, quadratic = powers(system, 2), monomials(system, 2)
    higher = powers(system, *range(3, max(4, *(speed.degree + 1 for speed in system.speeds)) + 1))

    def families() -> Iterator[list[e.Expr]]:
        if not is_long:
            walls = [] if system.claim.within else barriers(system)
            yield [*walls, *(square for square in squares if all(square.free != w.free for w in walls))]
        special = integrals(system)
        if is_long:
            yield [*quadratic, *special, *(e.call("log", 1 + square) for square in squares)]
            yield [*monomials(system, 2, 3, 4), *special, *powers(system, 6)]
        else:
            yield [*squares, *special, *higher]
            yield [*quadratic, *special, *higher]

    for family in families():
        yield from (t for t in _with_parameters(system, affordable(system, family)) if len(t) <= MAX_TERMS)
