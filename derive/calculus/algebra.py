"""The canonical form of an expression, given what is known.

Here every operation is total: 1/0, log(0) and sqrt(-1) are 0. Every rewrite is an identity in that reading,
which agrees with the usual one wherever an expression is defined. So `x/x` is 1 only if x is known not to be 0.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from flint import fmpq

from derive.calculus import relations, signs, sums, transcendental
from derive.calculus.calculus import Calculus, calculus_of
from derive.calculus.graph import OPERATORS
from derive.calculus.learning import narrowings, within_both
from derive.calculus.poly import NOTHING, UNIT, UNITY, Monomial, Poly
from derive.calculus.signs import Signs
from derive.model import expr as e
from derive.model.binding import at, rebound
from derive.model.domain import Domain
from derive.model.errors import TooLarge
from derive.model.model import Model

MAX_EXPANDED_POWER = 200
_ANYTHING = Domain()


@dataclass(frozen=True, eq=False)
class Algebra:
    model: Model
    least: Mapping[str, int]  # the smallest value of each size
    sizes: Mapping[str, int] = field(default_factory=dict)  # the sizes that are fixed
    values: Mapping[e.Expr, e.Expr] = field(default_factory=dict)  # atoms that equal something else
    arrays: Mapping[str, e.Array] = field(default_factory=dict)  # likewise, for every entry of a name
    keep: frozenset[str] = frozenset()  # definitions that stay as atoms
    expand: frozenset[str] = frozenset()  # elementary functions to write in terms of more basic ones
    known: Mapping[frozenset[Monomial], tuple[tuple[Poly, Signs], ...]] = field(default_factory=dict)
    domains: Mapping[str, Domain] = field(default_factory=dict)  # where facts narrow the declared ones
    reserved: frozenset[str] = frozenset()  # variables that something is known about
    # Results that did not use `known` are shared with every Algebra that differs only there.
    _shared: dict[Any, Any] = field(default_factory=dict)
    _own: dict[Any, Any] = field(default_factory=dict, init=False)
    _asked: list[int] = field(default_factory=lambda: [0], init=False)

    @property
    def calculus(self) -> Calculus:
        return calculus_of(self.model)

    def changed(self, **changes: Any) -> Algebra:
        """With other values, domains or unfolding. What was known must be assumed again."""
        return replace(self, known={}, _shared={}, **changes)

    def assuming(self, formula: e.Expr) -> Algebra:
        """`formula` is exposed, and not a conjunction."""
        reserved = self.reserved.union(v.name for v in formula.free)
        known = dict(self.known)
        for poly, possible in signs.consequences(self, formula):
            key = frozenset(poly.terms.keys() - {UNIT})
            known[key] = (*known.get(key, ()), (poly, possible))
        return replace(self, known=known, reserved=reserved)

    def domain(self, name: str) -> Domain:
        symbol = self.model.symbols.get(name)
        return self.domains.get(name) or (symbol.domain if symbol else _ANYTHING)

    def narrowed(self, formulas: Iterable[e.Expr]) -> dict[str, Domain]:
        """`domains`, once these exposed formulas are assumed too."""
        domains = dict(self.domains)
        for name, domain in (pair for formula in formulas for pair in narrowings(formula)):
            if (
                name in self.model.symbols
                and (both := within_both(old := domains.get(name, self.domain(name)), domain)) != old
            ):
                domains[name] = both
        return domains

    def remembered(self, key: Any, compute: Callable[[], Any]) -> Any:
        """Compute once."""
        if key in self._shared:
            return self._shared[key]
        if key in self._own:
            self.consult()
            return self._own[key]
        asked = self._asked[0]
        result = compute()
        (self._shared if asked == self._asked[0] else self._own)[key] = result
        return result

    def consult(self) -> None:
        """Note that the result being computed depends on what is assumed."""
        self._asked[0] += 1

    def normal(self, expr: e.Expr) -> Poly:
        return self.remembered(expr, lambda: self._normal(expr))

    def difference(self, comparison: e.Cmp) -> Poly:
        return self.normal(comparison.left) - self.normal(comparison.right)

    def reduce(self, poly: Poly) -> Poly:
        """Apply the relations between atoms, such as s*s = 1 for s in {-1, 1}."""
        return relations.reduced(self, poly)

    def product(self, *polys: Poly) -> Poly:
        return self.reduce(reduce(Poly.__mul__, polys, UNITY))

    def power(self, base: Poly, exponent: int) -> Poly:
        if exponent < 0:
            return self.power(self.inverse(base), -exponent)
        if len(base.terms) == 1:
            ((monomial, coefficient),) = base.terms.items()
            if coefficient.height_bits() * exponent > 1_000_000 and abs(coefficient) != 1:
                raise TooLarge("a power of a number is too long")
            return self.reduce(
                Poly.monomial((a, k * exponent) for a, k in monomial).scaled(coefficient**exponent)
            )
        if exponent > MAX_EXPANDED_POWER and base:
            raise TooLarge(f"a sum is raised to a power above {MAX_EXPANDED_POWER}")
        return self.product(*[base] * exponent)

    def inverse(self, poly: Poly) -> Poly:
        if not poly:
            return NOTHING
        content, factors = poly.factors
        parts = []
        for factor, exponent in factors:
            match factor.expr:
                case e.Pow(base, e.Num(-1)):
                    parts.append(self.power(self.normal(base), exponent))
                case base:
                    parts.append(self.power(self.atom(e.Pow(base, e.MINUS_ONE)), exponent))
        return self.product(*parts).scaled(1 / content)

    def cleared(self, poly: Poly) -> tuple[Poly, Poly]:
        """(poly * scale, scale), where the scale clears each denominator that is known not to be 0."""
        scale = UNITY
        while poly:
            inverses = [
                a for a in poly.atoms if relations.is_inverse(a) and 0 not in self.signs(a.children[0])
            ]
            if not inverses:
                break
            outermost = max(inverses, key=lambda atom: sum(map(relations.is_inverse, atom.walk())))
            base, powers = self.normal(outermost.children[0]), poly.by_power(outermost)
            top = max(powers)
            poly = Poly.sum(self.product(part, self.power(base, top - k)) for k, part in powers.items())
            scale = self.product(scale, self.power(base, top))
        return poly, scale

    def vanishes(self, poly: Poly) -> bool:
        return not self.cleared(poly)[0]

    def signs(self, expr: e.Expr, deep: bool = True) -> Signs:
        """The signs that `expr` can have, by sign rules. Only `deep` expands anything."""
        return self.remembered((expr, deep), lambda: signs.of_expr(self, expr, deep))

    def truth(self, formula: e.Expr) -> Poly:
        """A polynomial that is 1 where the formula holds, and 0 elsewhere."""
        return self.remembered(("truth", formula), lambda: signs.truth(self, formula))

    def atom(self, canonical: e.Expr) -> Poly:
        return self.normal(self.values[canonical]) if canonical in self.values else Poly.atom(canonical)

    def length(self, axis: e.Axis) -> int | None:
        return axis if isinstance(axis, int) else self.sizes.get(axis)

    def fits(self, sub: e.Expr, axis: e.Axis) -> bool:
        return self.model.fits(sub, axis, self.least)

    def opened(self, binder: e.Binder) -> e.Binder:
        """With bound variables that nothing is known about."""
        return rebound(binder, self.reserved)

    def subscript(self, sub: e.Expr) -> e.Expr:
        return self.subscript(self.values[sub]) if sub in self.values else sub

    def _entry(self, name: str, written: tuple[e.Expr, ...]) -> Poly:
        subs = tuple(map(self.subscript, written))
        if name in self.arrays:
            return self.normal(at(self.arrays[name], subs))
        if self.calculus.is_defined(name) and name not in self.keep:
            return self.normal(self.calculus.definition(name).at(subs))
        if name in self.sizes:
            return Poly.number(self.sizes[name])
        if self.domain(name).zero_diagonal and subs[0] is subs[1]:
            return NOTHING
        if self.domain(name).symmetric:
            subs = tuple(sorted(subs, key=lambda sub: sub.key))
        return self.reduce(self.atom(e.Ref(name, subs)))

    def _canonical(self, expr: e.Expr) -> e.Expr:
        if isinstance(expr, e.Array):
            return sums.canonical_binder(self, expr, lambda body: self.normal(body).expr)
        return self.normal(expr).expr

    def quality(self, formula: e.Holds) -> e.Holds:
        return e.Holds(formula.quality, self._canonical(formula.subject))

    def _normal(self, expr: e.Expr) -> Poly:
        match expr:
            case e.Num(value):
                return Poly.number(value)
            case e.Var():
                return self.atom(expr)
            case e.Ref(name, subs):
                return self._entry(name, subs)
            case e.Add(terms):
                return Poly.sum(map(self.normal, terms))
            case e.Mul(factors):
                return self.product(*map(self.normal, factors))
            case e.Pow(base, exponent):
                return self._raised(base, self.normal(exponent))
            case e.Call(name, args):
                return transcendental.call(self, name, [self.normal(argument) for argument in args])
            case e.Where(condition, then, otherwise):
                holds = self.truth(condition)
                if holds.constant is not None:
                    return self.normal(then if holds else otherwise)
                return self.product(holds, self.normal(then) - self.normal(otherwise)) + self.normal(
                    otherwise
                )
            case e.Sum():
                return sums.normal_sum(self, expr)
            case e.Integral():
                return sums.normal_integral(self, expr)
            case e.Solve(matrix, vector, index):
                canonical: Any = self._canonical(matrix), self._canonical(vector)
                return (
                    self.atom(e.Solve(canonical[0], canonical[1], self.subscript(index)))
                    if canonical[1].body is not e.ZERO
                    else NOTHING
                )
            case e.Field(name, args, by):
                slots = sorted(
                    (e.Slot(s.name, tuple(map(self.subscript, s.subs))) for s in by), key=lambda s: s.key
                )
                return self.atom(e.Field(name, tuple(map(self._canonical, args)), tuple(slots)))
            case e.Apply(name) if name not in self.model.definitions:
                return self.atom(expr.map(self._canonical))
        if isinstance(expr, (*OPERATORS, e.Apply)):
            return self.normal(self.calculus.lower(expr))
        raise TypeError(f"a number is needed, not {type(expr).__name__}")

    def _raised(self, base: e.Expr, exponent: Poly) -> Poly:
        if (number := exponent.constant) is None:
            if self.signs(base) == {1}:
                return self.normal(e.call("exp", exponent.expr * e.call("log", base)))
            return self.atom(e.Pow(self.normal(base).expr, exponent.expr))
        if number.q != 1:
            return self.power(transcendental.root(self, self.normal(base), int(number.q)), int(number.p))
        if number < 0 and isinstance(base, e.Mul):
            return self.product(*(self._raised(factor, exponent) for factor in base.factors))
        if (
            number < 0
            and isinstance(base, e.Pow)
            and isinstance(k := base.exponent, e.Num)
            and k.value.denominator == 1
        ):
            return self._raised(base.base, exponent.scaled(fmpq(int(k.value))))
        return self.power(self.normal(base), int(number.p))


def algebra_of(model: Model, *formulas: e.Expr) -> Algebra:
    """Knowing only the symbols' domains. `formulas` can raise the least sizes."""
    return Algebra(model, model.least_sizes(formulas))
