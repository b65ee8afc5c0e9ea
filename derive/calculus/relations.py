"""Relations between the atoms of one monomial."""

from flint import fmpq, fmpq_poly

from derive.calculus.poly import NOTHING, UNITY, Monomial, Poly, in_order, monomial_expr
from derive.model import expr as e
from derive.model.binding import substitute
from derive.model.model import Model
lazy from derive.calculus.algebra import Algebra


def is_inverse(atom: e.Expr) -> bool:
    return isinstance(atom, e.Pow) and atom.exponent is e.MINUS_ONE


def indicator(condition: e.Expr) -> e.Expr:
    return e.Where(condition, e.ONE, e.ZERO)


def finite_values(algebra: Algebra, atom: e.Expr) -> list[fmpq]:
    symbol = algebra.model.symbols.get(atom.name) if isinstance(atom, e.Ref) else None
    return [fmpq(v.numerator, v.denominator) for v in symbol.domain.values] if symbol else []


def of_one_atom(atom: e.Expr, poly: fmpq_poly) -> Poly:
    return Poly.sum(Poly.atom(atom, k).scaled(c) for k, c in enumerate(poly.coeffs()))


def delta_of(algebra: Algebra, atom: e.Expr) -> tuple[e.Expr, e.Expr] | None:
    """For a Kronecker delta, the index that gives way and the position that replaces it."""
    match atom:
        case e.Where(e.Cmp("==", e.Add((a, e.Mul((e.Num(-1), b)))))):
            pass
        case e.Where(e.Cmp("==", e.Add((a, e.Num(value))))):
            b = e.Num(-value)
        case _:
            return None
    if isinstance(b, e.Var):
        a, b = b, a
    axis = algebra.model.axis_of(a)
    return (a, b) if axis and algebra.fits(b, axis) else None


def reduced(algebra: Algebra, poly: Poly) -> Poly:
    terms: list[tuple[Monomial, fmpq]] = []
    changed = False
    for monomial, coefficient in poly.terms.items():
        if any(_has_relations(algebra.model, atom) for atom, _ in monomial):
            simpler = algebra.remembered(monomial, lambda m=monomial: _reduced(algebra, m))  # type: ignore[misc]
            if simpler is not None:
                terms += [(m, c * coefficient) for m, c in simpler.terms.items()]
                changed = True
                continue
        terms.append((monomial, coefficient))
    return Poly.collect(terms) if changed else poly


def _has_relations(model: Model, atom: e.Expr) -> bool:
    if isinstance(atom, e.Ref):
        return atom.name in model.symbols and bool(model.symbols[atom.name].domain.values)
    return isinstance(atom, e.Where | e.Pow | e.Call)


def _reduced(algebra: Algebra, monomial: Monomial) -> Poly | None:
    powers = dict(monomial)
    for atom, exponent in in_order(monomial):
        rest = monomial - {(atom, exponent)}
        if (lower := _lower_power(algebra, atom, exponent)) is not None:
            return algebra.product(lower, Poly.monomial(rest))
        match atom:
            case e.Pow(base, e.Num(-1)) if base in powers and 0 not in algebra.signs(base):
                common = min(exponent, powers[base])
                return algebra.reduce(
                    Poly.monomial({**powers, atom: exponent - common, base: powers[base] - common}.items())
                )
            case e.Where(e.Cmp(">", left)) if indicator(e.compare(left, "==")) in powers:
                return NOTHING
            case e.Where() if delta := delta_of(algebra, atom):
                others = monomial_expr(rest)
                if (moved := substitute(others, {delta[0]: delta[1]})) is not others:
                    return algebra.product(Poly.atom(atom), algebra.normal(moved))
    return None


def _lower_power(algebra: Algebra, atom: e.Expr, exponent: int) -> Poly | None:
    """`atom ** exponent` with a lower power of the atom, if there is such a form."""
    if (values := finite_values(algebra, atom)) and exponent >= len(values):
        vanishing = fmpq_poly([1])
        for root in values:
            vanishing *= fmpq_poly([-root, 1])
        return of_one_atom(atom, fmpq_poly([0, 1]) ** exponent % vanishing)
    if exponent == 1:
        return None
    match atom:
        case e.Where():
            return Poly.atom(atom)
        case e.Pow(e.Call("abs" | "exp") | e.Pow() as base, e.Num(-1)):
            lower = _lower_power(algebra, base, exponent)
            return None if lower is None else algebra.inverse(lower)
        case e.Call("abs", (u,)):
            order, value = 2, algebra.power(algebra.normal(u), 2)
        case e.Call("cos", (u,)) if "cos" in algebra.expand:
            order, value = 2, UNITY - algebra.normal(e.call("sin", u) ** 2)
        case e.Call("exp", (e.Mul((e.Num(part), *factors)),)) if (
            part.numerator == 1 and exponent >= part.denominator > 1
        ):
            order, value = part.denominator, algebra.normal(e.call("exp", e.mul(*factors)))
        case e.Call("exp", (e.Num(part),)) if part.numerator == 1 and exponent >= part.denominator > 1:
            order, value = part.denominator, algebra.normal(e.call("exp", 1))
        case e.Pow(u, e.Num(part)) if (
            part > 0 and exponent >= part.denominator and -1 not in algebra.signs(u)
        ):
            order, value = part.denominator, algebra.normal(u)
        case _:
            return None
    return algebra.power(value, exponent // order) * Poly.atom(atom, exponent % order)
