"""Where the truth of a claim can change: its variables are eliminated by resultants and discriminants."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice, product
from math import prod

from flint import fmpq

from derive.calculus.algebra import Algebra
from derive.calculus.partial import partial
from derive.calculus.poly import NOTHING, Poly, from_flint, to_flint
from derive.calculus.relations import is_inverse
from derive.model import expr as e
from derive.model.binding import substitute
from derive.model.functions import FUNCTIONS
from derive.prove.budget import Budget
from derive.prove.ranges.views import View
from derive.prove.stability.rounding import quotient

_MAX_TERMS = 60
_MAX_POLYS = 24


def _stand_ins(view: View, atom: e.Expr) -> list[e.Expr]:
    """Polynomials that a function follows: its pieces, or its tangent at 0 and its bounds."""
    if isinstance(atom, e.Where):
        return [atom.then, atom.otherwise]
    if not isinstance(atom, e.Call):
        return [e.ZERO, e.ONE]
    row, u = FUNCTIONS[atom.function], e.Var("u", e.REAL)
    if row.pieces:
        pieces = row.pieces(*atom.args)
        return [
            c
            for node in pieces.walk()
            if isinstance(node, e.Where)
            for c in _stand_ins(view, node)
            if not isinstance(c, e.Where)
        ]
    centre, value = e.lift(row.exact[0] if row.exact else 0), e.call(atom.function, u)
    tangent = substitute(value + partial(view.model, value, u) * (atom.args[0] - u), {u: centre})
    return [tangent, *(e.lift(bound) for _, bound in row.bounds), e.ZERO]


def _numerators(view: View, side: e.Expr) -> Iterator[Poly]:
    """The side as polynomials in the variables, and what must be 0 at its kinks and poles."""
    inner: list[e.Expr] = [
        node for node in side.walk() if node.free and isinstance(node, e.Call | e.Where | e.Apply | e.Field)
    ]
    for choice in islice(product(*(_stand_ins(view, atom) for atom in inner)), 16):
        table, plain = dict(zip(inner, choice, strict=True)), side
        for _ in inner:
            plain = substitute(plain, table)
        poly = view.algebra.normal(plain)
        bases = [atom.children[0] for atom in poly.expr.walk() if is_inverse(atom)]
        algebra = view.algebra
        for base in bases:
            algebra = algebra.assuming(e.compare(base, "!="))
            yield view.algebra.normal(base)
        yield _without_roots(algebra, algebra.cleared(poly)[0])
    for node in inner:
        pieces = FUNCTIONS[node.function].pieces if isinstance(node, e.Call) else None
        match pieces(*node.children) if pieces else node:
            case e.Where(e.Cmp(_, left, right)):
                yield from _numerators(view, view.algebra.normal(left - right).expr)


def _without_roots(algebra: Algebra, poly: Poly) -> Poly:
    for atom in poly.atoms:
        if isinstance(atom, e.Pow) and atom.exponent is e.HALF and atom.free:
            powers, square = poly.by_power(atom), algebra.normal(atom.base)
            even, odd = (
                Poly.sum(c * algebra.power(square, k // 2) for k, c in powers.items() if k % 2 == r)
                for r in (0, 1)
            )
            poly = even * even - odd * odd * square
    return poly


def _factors(polys: Iterable[Poly]) -> list[Poly]:
    found = dict.fromkeys(f for poly in polys if poly.constant is None for f, _ in poly.factors[1])
    short = (poly for poly in found if len(poly.terms) <= _MAX_TERMS and poly.degree <= 24)
    return sorted(short, key=lambda poly: (len(poly.terms), poly.degree, poly.expr.key))[:_MAX_POLYS]


def _eliminated(polys: list[Poly], variable: e.Var, budget: Budget) -> Iterator[Poly]:
    atoms, (own, *converted) = to_flint([Poly.atom(variable), *polys])
    name = own.context().names()[atoms.index(variable)]
    for poly, flint in zip(polys, converted, strict=True):
        powers = poly.by_power(variable)
        yield from (powers[max(powers)], powers.get(0, NOTHING))
        if max(powers) > 1:
            budget.check()
            yield from_flint(atoms, flint.discriminant(name))
    for a, b in combinations(converted, 2):
        budget.check()
        if a.total_degree() * b.total_degree() <= 64:
            yield from_flint(atoms, a.resultant(b, name))


class Projection:
    def __init__(self, view: View, budget: Budget) -> None:
        self.view = view
        self.levels: list[tuple[e.Var, list[Poly]]] = []  # the last variable to go comes first
        polys = _factors(poly for side in view.sides for poly in _numerators(view, side))
        left = list(view.variables)
        while left:
            variable = min(left, key=lambda v: sorted((max(p.by_power(v)) for p in polys), reverse=True))
            left.remove(variable)
            own = [poly for poly in polys if variable in poly.atoms]
            self.levels.insert(0, (variable, own))
            polys = _factors(
                [*(poly for poly in polys if poly not in own), *_eliminated(own, variable, budget)]
            )
        self.boundaries = [poly for poly in polys if not poly.expr.free]


def roots(algebra: Algebra, poly: Poly, variable: e.Expr) -> list[e.Expr]:
    """In closed form, if the polynomial is linear, quadratic or a pure power in the variable."""
    powers = poly.by_power(variable)
    degree, constant = max(powers), powers.get(0, NOTHING)
    if degree == 1:
        return [quotient(-constant, powers[1])]
    if degree and powers.keys() <= {0, degree}:
        root = algebra.normal(e.Pow(quotient(-constant, powers[degree]), 1 / e.lift(degree))).expr
        return [root, -root]
    if degree != 2:
        return []
    a, b = powers[2], powers[1]
    scale, rest = (b * b - (a * constant).scaled(4)).primitive()
    whole = fmpq(prod(p ** (k // 2) for p, k in (scale.p * scale.q).factor_smooth()), scale.q)
    radical = algebra.normal(e.Pow(rest.scaled(scale / whole**2).expr, e.HALF)).scaled(whole)
    return [quotient(radical.scaled(sign) - b, a.scaled(2)) for sign in (1, -1)]
