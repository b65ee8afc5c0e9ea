"""A claim cut down to a few real variables: at a small size, or with equal entries at any size."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

from derive.calculus.conditions import conditions_of
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import at, fresh, substitute
from derive.model.model import Claim, Model, Symbol

MAX_VARIABLES = 9


class View:
    def __init__(self, model: Model, claim: Claim, sizes: Mapping[str, int], is_uniform: bool) -> None:
        """On an axis that is not in `sizes`, entries are equal; the first differs unless `is_uniform`."""
        self._is_uniform = is_uniform
        self.model, self.sizes = model, sizes
        start = Context.of(model, replace(claim, sizes={**claim.sizes, **sizes}))
        used = model.reach(*claim.formulas) - {claim.find, *claim.in_terms_of, *claim.fixed}
        symbols = [
            s for name, s in model.symbols.items() if name in used and not (s.is_size or s.is_unspecified)
        ]
        self.variables: list[e.Var] = []
        self.finite: dict[e.Var, list[e.Expr]] = {}
        self._length = start.algebra.length
        self.arrays = {symbol.name: self._array(symbol) for symbol in symbols}
        scalars = {e.Ref(name, ()): array.body for name, array in self.arrays.items() if not array.vars}
        arrays = {name: array for name, array in self.arrays.items() if array.vars}
        self.algebra = start.reading(values={**start.algebra.values, **scalars}, arrays=arrays).algebra
        conditions = conditions_of(model)
        domains = (c for symbol in symbols for c in symbol.domain.conditions(self.arrays[symbol.name]))
        premises = e.all_of(*domains, *map(conditions.demanded, claim.given))
        self.failure = self._grounded(e.all_of(premises, e.negate(conditions.demanded(claim.show))))

    def _array(self, symbol: Symbol) -> e.Array:
        domain, indices = symbol.domain, fresh(symbol.shape, self.model.symbols)

        def variable() -> e.Expr:
            self.variables.append(e.Var(f"ξ{len(self.variables)}", e.REAL))
            self.finite[self.variables[-1]] = [e.lift(value) for value in domain.values]
            return self.variables[-1]

        lengths = [self._length(axis) or 0 for axis in symbol.shape]
        if domain.index is not None:
            return e.Array((), e.ONE)
        if domain.zero_diagonal and lengths[0] == 1:
            return e.Array(indices, e.ZERO)
        if lengths == [0] and not self._is_uniform:
            return e.Array(indices, e.where(e.compare(indices[0], "==", 1), variable(), variable()))
        if not all(lengths) or set(lengths) <= {1}:
            is_split = domain.zero_diagonal or (domain.semidefinite and lengths[0] != 1)
            op = "!=" if domain.zero_diagonal else "=="
            return e.Array(
                indices, e.where(e.compare(indices[0], op, indices[1]) if is_split else e.TRUE, variable(), 0)
            )
        entries: dict[tuple[int, ...], e.Expr] = {}
        for place in product(*(range(1, length + 1) for length in lengths)):
            is_zero = (
                len(set(place)) == 1 if domain.zero_diagonal else domain.semidefinite and len(set(place)) > 1
            )
            mirror = entries.get(place[::-1]) if domain.symmetric else None
            entries[place] = e.ZERO if is_zero else mirror or variable()
        *others, (_, body) = entries.items()
        for place, entry in reversed(others):
            body = e.where(
                e.all_of(*(e.compare(i, "==", k) for i, k in zip(indices, place, strict=True))), entry, body
            )
        return e.Array(indices, body)

    def _grounded(self, formula: e.Expr) -> e.Expr:
        """Comparisons of canonical forms with 0, under `and` and `or` alone. It is only a guide."""
        match formula:
            case e.Cmp(op):
                return e.compare(self.algebra.difference(formula).expr, op)
            case e.And() | e.Or():
                return formula.map(self._grounded)
            case e.Not(body):
                return e.negate(self._grounded(body))
            case e.Forall(indices) if all(index.axis for index in indices):
                places = product(*(range(1, (self._length(index.axis) or 2) + 1) for index in indices))
                return e.all_of(*(self._grounded(at(formula, [*map(e.lift, place)])) for place in places))
            case e.Holds(quality, e.Array((i, _)) as matrix):
                op = {"invertible": "!=", "positive_definite": ">"}.get(quality, ">=")
                return self._grounded(e.Forall((i,), e.compare(at(matrix, (i, i)), op)))
        return e.TRUE

    @property
    def sides(self) -> list[e.Expr]:
        """The expressions whose signs decide the claim."""

        def below(formula: e.Expr) -> Iterator[e.Expr]:
            if isinstance(formula, e.Cmp):
                yield formula.left
            else:
                yield from (side for part in formula.children for side in below(part))

        return list(dict.fromkeys(below(self.failure)))

    def values(self, chosen: Mapping[e.Var, e.Expr]) -> tuple[tuple[str, e.Expr], ...]:
        """As the kernel takes them."""
        arrays = (
            (name, substitute(array if array.vars else array.body, chosen))
            for name, array in self.arrays.items()
        )
        return (*((name, e.lift(length)) for name, length in self.sizes.items()), *arrays)


def views(model: Model, claim: Claim) -> list[View]:
    least = Context.of(model, claim).algebra.least
    free = {
        name: length
        for name, length in least.items()
        if name not in (claim.find, *claim.in_terms_of, *claim.sizes)
    }
    found = [View(model, claim, free, True)]
    if least.keys() - claim.sizes.keys():
        found.append(View(model, claim, {name: length + 1 for name, length in free.items()}, False))
    return [view for view in found if len(view.variables) <= MAX_VARIABLES]
