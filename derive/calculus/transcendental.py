"""Canonical forms of roots and elementary functions."""

from fractions import Fraction
from math import prod

from flint import fmpq

from derive.calculus.poly import NOTHING, UNIT, UNITY, Monomial, Poly, monomial_expr
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
lazy from derive.calculus.algebra import Algebra

_SMALL = 12  # exp(c*u) is a power of exp(u/q) while c = p/q has p and q up to this


def _square_part(number: fmpq) -> fmpq:
    """Taking it out makes sqrt(8) and sqrt(1/2) multiples of one atom. Long numbers are not factored."""
    if number.height_bits() > 32:
        return fmpq(1)
    return fmpq(prod(prime ** (k // 2) for prime, k in abs(number.p * number.q).factor()), number.q)


def root(algebra: Algebra, radicand: Poly, degree: int) -> Poly:
    if not radicand:
        return NOTHING
    content, factors = radicand.factors
    whole = fmpq(abs(content.p).root(degree), content.q.root(degree))
    if whole**degree != abs(content):
        whole = _square_part(content) if degree == 2 and not factors else fmpq(1)
    outside, inside = [], [Poly.number(content / whole**degree)]
    for factor, exponent in factors:
        # Only a factor that is not negative can leave: the root of a negative number counts as 0.
        if exponent % degree == 0 and exponent % 2 == 0:
            outside.append(algebra.power(call(algebra, "abs", [factor]), exponent // degree))
        elif (
            len(factor.terms) == 1
            and -1 not in algebra.signs(factor.expr)
            and (len(factors) > 1 or exponent > 1)
        ):
            outside.append(algebra.power(root(algebra, factor, degree), exponent))
        elif (
            isinstance(inverse := factor.expr, e.Pow)
            and inverse.exponent is e.MINUS_ONE
            and radicand == factor
        ):
            return algebra.inverse(root(algebra, algebra.normal(inverse.base), degree))
        else:
            inside.append(algebra.power(factor, exponent))
    rest = algebra.product(*inside)
    under = UNITY if rest == UNITY else algebra.atom(e.Pow(rest.expr, e.Num(Fraction(1, degree))))
    return algebra.product(under, *outside).scaled(whole)


def call(algebra: Algebra, name: str, args: list[Poly]) -> Poly:
    row = FUNCTIONS[name]
    if not args:
        return algebra.atom(e.Call(name, ()))
    u = args[0]
    if row.pieces and (piece := _piece(algebra, name, args)) is not None:
        return piece
    if row.exact and u.constant == row.exact[0]:
        return Poly.number(row.exact[1])
    if row.expanded and name in algebra.expand:
        return algebra.normal(row.expanded(u.expr))
    if row.mirror and u and u.ordered[0][1] < 0:
        return algebra.normal(row.mirror(e.call(name, (-u).expr), (-u).expr))
    if name == "exp":
        return algebra.product(*(_exp(algebra, monomial, c) for monomial, c in u.ordered))
    if name == "log" and (logarithm := _log(algebra, u)) is not None:
        return logarithm
    if name == "atan" and u == UNITY:
        return Poly.atom(e.PI).scaled(fmpq(1, 4))
    if name in ("sin", "cos") and (angles := _angles(algebra, name, u)) is not None:
        return angles
    if name == "abs":
        content, factors = u.factors
        if abs(content) != 1 or len(factors) > 1 or factors[0][1] > 1:
            return algebra.product(*(algebra.power(call(algebra, name, [f]), k) for f, k in factors)).scaled(
                abs(content)
            )
    return algebra.atom(
        e.Call(name, tuple(sorted((argument.expr for argument in args), key=lambda a: a.key)))
    )


def _piece(algebra: Algebra, name: str, args: list[Poly]) -> Poly | None:
    """A function with a kink, once the side of the kink is known, or if it is to be expanded."""
    a, b = args[0], args[1] if args[1:] else NOTHING
    switch = (a - b).expr
    possible = algebra.signs(switch)
    if name == "sign":
        if len(possible) > 1 and name not in algebra.expand:
            return None
        return algebra.truth(e.compare(switch, ">")) - algebra.truth(e.compare(switch, "<"))
    above, below = {"abs": (a, -a), "min": (b, a)}.get(name, (a, b))
    if -1 not in possible or 1 not in possible:
        return below if -1 in possible else above
    if name not in algebra.expand:
        return None
    # The branches meet at the kink, so one indicator serves for both sides.
    if (a - b).ordered[0][1] < 0:
        switch, above, below = (b - a).expr, below, above
    return below + algebra.product(algebra.truth(e.compare(switch, ">")), above - below)


def _exp(algebra: Algebra, monomial: Monomial, coefficient: fmpq) -> Poly:
    match monomial_expr(monomial):
        case e.Call("log", (u,)) if (
            algebra.signs(u) == {1} and max(abs(coefficient.p), coefficient.q) <= _SMALL
        ):
            return algebra.normal(e.Pow(u, Poly.number(coefficient).expr))
    is_small = max(abs(coefficient.p), coefficient.q) <= _SMALL
    part, count = (
        (fmpq(1, coefficient.q), int(coefficient.p))
        if is_small
        else (abs(coefficient), 1 if coefficient > 0 else -1)
    )
    return algebra.power(algebra.atom(e.call("exp", Poly({monomial: part}).expr)), count)


def _log(algebra: Algebra, u: Poly) -> Poly | None:
    match u.expr:
        case e.Call("exp", (inner,)):
            return algebra.normal(inner)
        case e.Pow(base, e.Num(exponent)) if algebra.signs(base) == {1}:
            return algebra.normal(exponent * e.call("log", base))
        case e.Mul((e.Num(-1), e.Pow(base, e.Num(-1)))) if algebra.signs(base) == {-1}:
            return -algebra.normal(e.call("log", -base))
        case e.Num(value):
            if value > 0 and value.denominator > 1:
                return algebra.normal(e.call("log", value.numerator) - e.call("log", value.denominator))
            primes = u.terms[UNIT].p.factor() if 1 < value < 10**9 else []
            if sum(k for _, k in primes) > 1:
                return Poly.sum(call(algebra, "log", [Poly.number(int(p))]).scaled(k) for p, k in primes)
            return None
    content, factors = algebra.cleared(u)[0].factors if "log" in algebra.expand else u.factors
    if "log" in algebra.expand:
        below, denominators = algebra.cleared(u)[1].factors
        content, factors = content / below, [*factors, *((factor, -k) for factor, k in denominators)]
    parts = []
    for factor, times in factors:
        if (possible := algebra.signs(factor.expr)) not in ({1}, {-1}):
            return None
        if possible == {-1}:
            factor, content = -factor, -content if times % 2 else content
        parts.append((factor, times))
    if content <= 0 or (content == 1 and len(parts) == 1 and parts[0][1] == 1):
        return None
    return Poly.sum(call(algebra, "log", [part]).scaled(k) for part, k in ((Poly.number(content), 1), *parts))


def _angles(algebra: Algebra, name: str, u: Poly) -> Poly | None:
    """Multiples of pi/2 always come out; other sums and multiples of angles, if the function is to be expanded."""
    turns = u.terms.get(frozenset({(e.PI, 1)}), fmpq(0)) * 2
    if turns and turns.q == 1:
        rest = (u - Poly.atom(e.PI).scaled(turns / 2)).expr
        quarter = (int(turns.p) + (name == "cos")) % 4
        return algebra.normal(e.call("cos" if quarter % 2 else "sin", rest)).scaled(-1 if quarter > 1 else 1)
    if len(u.terms) == 1 and (twelfths := turns * 6) and twelfths.q == 1:
        place = (int(twelfths.p) + 6 * (name == "cos")) % 24
        if square := {2: 1, 3: 2, 4: 3}.get(min(place % 12, 12 - place % 12)):
            return root(algebra, Poly.number(square), 2).scaled(fmpq(1 if place < 12 else -1, 2))
    monomial, coefficient = u.ordered[0]
    first = Poly({monomial: coefficient / coefficient.p if 1 < coefficient.p <= _SMALL else coefficient})
    if name not in algebra.expand or first == u:
        return None
    (sin_a, cos_a), (sin_b, cos_b) = (
        (e.call("sin", x.expr), e.call("cos", x.expr)) for x in (first, u - first)
    )
    return algebra.normal(sin_a * cos_b + cos_a * sin_b if name == "sin" else cos_a * cos_b - sin_a * sin_b)
