"""The canonical form of sums: flattened, deltas contracted, split into connected parts, indices named alike."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, groupby, islice, permutations, product
from math import prod
from typing import Any

from flint import fmpq

from derive.calculus.poly import NOTHING, Monomial, Poly, in_order, monomial_expr, monomial_key
from derive.calculus.relations import delta_of, is_inverse
from derive.model import expr as e
from derive.model.binding import at, fresh, names_in, substitute
from derive.model.errors import MAX_INDICES, TooLarge
lazy from derive.calculus.algebra import Algebra

WRITTEN_OUT_UP_TO = 12  # a sum over an axis of this fixed length, or less, is written out
_MAX_LABELLINGS = 720


def is_written_out(algebra: Algebra, axis: e.Axis) -> bool:
    return axis in algebra.sizes or (isinstance(axis, int) and axis <= WRITTEN_OUT_UP_TO)


@lru_cache(maxsize=1 << 16)
def _height(expr: e.Expr) -> int:
    return isinstance(expr, e.Binder) + max(map(_height, expr.children), default=0)


def _canonical_vars(algebra: Algebra, indices: Sequence[e.Var], body: e.Expr) -> tuple[e.Var, ...]:
    """Named by the depth of binders inside, so that an inner name never hides an outer one."""
    taken, height = {*algebra.reserved, *(v.name for v in body.free.difference(indices))}, _height(body)
    while any(name.startswith(f"#{height}.") for name in taken):
        height += 1
    return tuple(e.Var(f"#{height}.{place}", index.axis) for place, index in enumerate(indices))


def canonical_binder[B: e.Binder](algebra: Algebra, binder: B, canonical: Callable[[e.Expr], e.Expr]) -> B:
    opened = algebra.opened(binder)
    indices = _canonical_vars(algebra, opened.vars, canonical(opened.body))
    return type(binder)(
        indices, canonical(substitute(canonical(opened.body), dict(zip(opened.vars, indices, strict=True))))
    )


def normal_sum(algebra: Algebra, expr: e.Sum) -> Poly:
    opened = algebra.opened(expr)
    for index in opened.vars:
        if is_written_out(algebra, index.axis):
            rest = e.total((v for v in opened.vars if v is not index), opened.body)
            positions = range(1, (algebra.length(index.axis) or 0) + 1)
            return Poly.sum(algebra.normal(substitute(rest, {index: e.lift(p)})) for p in positions)
    return summed(algebra, opened.vars, algebra.normal(opened.body))


def summed(algebra: Algebra, indices: tuple[e.Var, ...], body: Poly) -> Poly:
    """Nothing may be known about `indices`."""
    if not indices:
        return body
    parts = []
    for monomial, coefficient in body.terms.items():
        inside = frozenset(factor for factor in monomial if not factor[0].free.isdisjoint(indices))
        bound = algebra.remembered((indices, inside), lambda m=inside: _bound(algebra, indices, m))  # type: ignore[misc]
        parts.append(bound * Poly({monomial - inside: coefficient}))
    return algebra.reduce(Poly.sum(parts))


def _without(indices: tuple[e.Var, ...], index: e.Expr) -> tuple[e.Var, ...]:
    return tuple(v for v in indices if v is not index)


def _bound(algebra: Algebra, indices: tuple[e.Var, ...], monomial: Monomial) -> Poly:
    factors = in_order(monomial)
    for atom, _ in factors:
        if delta := delta_of(algebra, atom):
            for index, position in (delta, delta[::-1]):
                if index in indices:
                    contracted = algebra.normal(substitute(monomial_expr(monomial), {index: position}))
                    return summed(algebra, _without(indices, index), contracted)
    for atom, exponent in factors:
        if isinstance(atom, e.Sum):
            if exponent > MAX_INDICES:
                raise TooLarge(f"a sum inside a sum is raised to a power above {MAX_INDICES}")
            taken = {*algebra.reserved, *names_in(*indices, *(a for a, _ in factors))}
            inner = fresh((v.axis for v in atom.vars), taken)
            rest = Poly.monomial({**dict(monomial), atom: exponent - 1}.items())
            return summed(algebra, (*indices, *inner), algebra.product(rest, algebra.normal(at(atom, inner))))
    parts = []
    for connected, members in _components(indices, factors):
        parts.append(
            _connected(algebra, connected, frozenset(members))
            if members
            else algebra.normal(e.size_of(connected[0].axis))
        )
    return algebra.product(*parts)


def _components(
    indices: tuple[e.Var, ...], factors: list[tuple[e.Expr, int]]
) -> list[tuple[tuple[e.Var, ...], list[Any]]]:
    groups = [{index} for index in indices]
    for atom, _ in factors:
        joined = set().union(*(group for group in groups if not group.isdisjoint(atom.free)))
        groups = [*(group for group in groups if group.isdisjoint(atom.free)), joined]
    return [
        (tuple(v for v in indices if v in group), [f for f in factors if not group.isdisjoint(f[0].free)])
        for group in groups
    ]


def _is_simpler(algebra: Algebra, term: Monomial, than: Monomial, indices: tuple[e.Var, ...]) -> bool:
    """Whether it has lost a factor or will lose an index, as a symmetric summand over i < j does."""
    deltas = (delta_of(algebra, atom) or () for atom, _ in term)
    return term < than or any(index in delta for delta in deltas for index in indices)


def _connected(algebra: Algebra, indices: tuple[e.Var, ...], monomial: Monomial) -> Poly:
    # A row of a softmax: summing over one index can give exactly the denominator.
    denominators = [a for a, _ in in_order(monomial) if is_inverse(a) and isinstance(a.children[0], e.Sum)]
    for index in indices if denominators and len(indices) > 1 else ():
        inner = summed(algebra, (index,), Poly.monomial(monomial))
        if len(inner.terms) == 1 and any(
            dict(next(iter(inner.terms))).get(a, 0) < dict(monomial)[a]
            for a in denominators
            if index not in a.free
        ):
            return summed(algebra, _without(indices, index), inner)

    def role(index: e.Var) -> tuple[str, list[Any]]:
        def place(atom: e.Expr) -> list[int]:
            ordered = isinstance(atom, e.Ref) and not algebra.domain(atom.name).symmetric
            return [n for n, sub in enumerate(atom.children) if sub is index] if ordered else []

        uses = [
            (sorted(a.names), type(a).__name__, k, len(a.free), place(a))
            for a, k in monomial
            if index in a.free
        ]
        return str(index.axis), sorted(uses)

    # Indices are told apart by their own factors, then by their neighbours'; only the ties are permuted.
    roles: dict[e.Var, Any] = {index: role(index) for index in indices}
    for _ in range(len(indices) // 2):
        rank = {index: sum(other < roles[index] for other in roles.values()) for index in indices}
        near = [
            (atom.free, (sorted(atom.names), sorted(rank[v] for v in atom.free if v in rank)))
            for atom, _ in monomial
        ]
        roles = {
            index: (rank[index], sorted(seen for free, seen in near if index in free)) for index in indices
        }
    body = monomial_expr(monomial)
    ties = [list(tied) for _, tied in groupby(sorted(indices, key=roles.__getitem__), key=roles.__getitem__)]
    names = _canonical_vars(algebra, list(chain(*ties)), body)
    is_many = prod(prod(range(1, len(tied) + 1)) for tied in ties) > _MAX_LABELLINGS
    orders = islice(product(*([tied] if is_many else permutations(tied) for tied in ties)), _MAX_LABELLINGS)
    renamed = [
        algebra.normal(substitute(body, dict(zip(chain(*order), names, strict=True)))) for order in orders
    ]
    if any(len(poly.terms) != 1 for poly in renamed):
        # Renaming can turn f(a - b) into 1 - f(b - a); any one labelling is still right, and so is their mean.
        chosen = min(renamed, key=lambda poly: (len(poly.terms), poly.expr.key))
        if len(chosen.terms) != 1:
            # The terms are summed one by one, but only once, since they might turn back.
            if not any(index.name.startswith("#") for index in indices):
                return summed(algebra, names, chosen)
            return algebra.atom(e.Sum(names, chosen.expr))
        mean = Poly.sum(renamed).scaled(fmpq(1, len(renamed)))
        if all(_is_simpler(algebra, term, next(iter(chosen.terms)), names) for term in mean.terms):
            return summed(algebra, names, mean)
        renamed = [chosen]
    first = min((next(iter(poly.terms)) for poly in renamed), key=monomial_key)
    # Every labelling has the same sum, so their mean has too; it is 0 for an antisymmetric summand.
    coefficients = [poly.terms[first] for poly in renamed if first in poly.terms]
    return algebra.atom(e.Sum(names, monomial_expr(first))).scaled(
        sum(coefficients, fmpq(0)) / len(coefficients)
    )


def normal_integral(algebra: Algebra, expr: e.Integral) -> Poly:
    lower, upper = algebra.normal(expr.lower), algebra.normal(expr.upper)
    if lower == upper:
        return NOTHING
    opened = algebra.opened(expr.integrand)
    (s,), body = opened.vars, algebra.normal(opened.body)
    if all(atom is s or s not in atom.free for atom in body.atoms):
        return Poly.sum(
            algebra.product(part, algebra.power(upper, k + 1) - algebra.power(lower, k + 1)).scaled(
                fmpq(1, k + 1)
            )
            for k, part in body.by_power(s).items()
        )
    integrand = canonical_binder(algebra, expr.integrand, lambda inner: algebra.normal(inner).expr)
    content, rest = algebra.normal(integrand.body).primitive()
    return algebra.atom(e.Integral(e.Array(integrand.vars, rest.expr), lower.expr, upper.expr)).scaled(
        content
    )
