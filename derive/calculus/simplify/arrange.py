"""Canonical forms written the way that the author would: in their order, with their indices, factored."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any

from flint import fmpq

from derive.calculus.poly import UNIT, Monomial, Poly, in_order
from derive.calculus.relations import delta_of, indicator, is_inverse
from derive.calculus.simplify.surface import Surface
from derive.calculus.simplify.trees import size, summed
from derive.model import expr as e
from derive.model.binding import at, fresh, names_in, readable
from derive.model.errors import TooLarge

Taken = frozenset[str]  # the names of the indices around a place


def _number(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


class Arranger:
    """Follows the order of `like`. `inside` may shorten each summand, argument and denominator first."""

    def __init__(self, surface: Surface, like: e.Expr, inside: Callable[[Poly], Poly] = lambda p: p) -> None:
        self.surface, self.inside, model = surface, inside, surface.model
        self._shortest = cache(self._find_shortest)
        self._power = cache(self._write_power)
        nodes = list(like.walk())
        names = (node.name for node in surface.hidden(like).walk() if isinstance(node, e.Ref | e.Field))
        self._ranks = {
            n: k for k, n in enumerate(dict.fromkeys([*names, *model.symbols, *model.definitions]))
        }
        bodies = (node for d in model.definitions.values() for node in d.body.walk())
        self._indices = list(dict.fromkeys(n for n in chain(nodes, bodies) if isinstance(n, e.Var)))
        self._names = frozenset({*model.symbols, *model.definitions})
        moved = {a.target.name for rule in (*model.steps.values(), *model.flows.values()) for a in rule}
        self._parameters = {
            name
            for name, symbol in model.symbols.items()
            if not (symbol.shape or symbol.domain.sample or symbol.is_unspecified or name in moved)
        }
        self._taken = self._names.union(v.name for v in like.free)
        self._brackets: dict[Poly, e.Expr] = {}
        for node in reversed(nodes):
            if isinstance(node, e.Add) and size(node) < 12:
                with suppress(TooLarge):
                    if len((poly := surface.normal(node)).terms) == len(node.terms):
                        self._brackets[poly] = surface.hidden(node)

    def expanded(self, poly: Poly) -> e.Expr:
        """One term for each monomial."""
        return readable(self.surface.revealed(self._expanded(poly, self._taken)), self._names)

    def shortest(self, poly: Poly) -> e.Expr:
        """Factored, and with sums joined, where that is shorter."""
        return readable(self.surface.revealed(self._shortest(poly, self._taken)), self._names)

    def _rank(self, expr: e.Expr) -> list[int]:
        ranks = [self._ranks.get(name, len(self._ranks)) for name in expr.names]
        return sorted(ranks) or [len(self._ranks)]

    def _product(self, factors: Iterable[e.Expr]) -> e.Expr:
        def place(factor: e.Expr) -> Any:
            base = factor.base if isinstance(factor, e.Pow) else factor
            has_sum = any(isinstance(node, e.Sum) for node in base.walk())
            return (
                isinstance(base, e.Sum),
                has_sum,
                not base.names <= self._parameters,
                self._rank(base)[0],
                size(base),
                base.key,
            )

        return e.mul(*sorted(e.factors_of(e.mul(*factors)), key=place))

    def _sum(self, terms: Iterable[e.Expr]) -> e.Expr:
        return e.add(*sorted(terms, key=lambda term: (self._rank(term)[0], isinstance(term, e.Num))))

    def _term(self, monomial: Monomial, coefficient: fmpq, taken: Taken) -> e.Expr:
        powers = (self._power(atom, exponent, taken) for atom, exponent in in_order(monomial))
        return self._product([e.lift(_number(coefficient)), *powers])

    def _write_power(self, atom: e.Expr, exponent: int, taken: Taken) -> e.Expr:
        algebra = self.surface.algebra
        if is_inverse(atom):
            return e.power(self._shortest(self.inside(algebra.normal(atom.children[0])), taken), -exponent)
        if isinstance(atom, e.Sum):
            indices = self._named(atom, taken)
            return e.power(self._summed(indices, algebra.normal(at(atom, indices)), taken), exponent)
        if delta := delta_of(algebra, atom):
            return indicator(e.compare(delta[0], "==", delta[1]))
        symbol = algebra.model.symbols.get(atom.name) if isinstance(atom, e.Ref) else None
        if isinstance(atom, e.Ref) and symbol and symbol.domain.symmetric:
            subs = sorted(atom.subs, key=lambda s: (isinstance(s, e.Var), not names_in(s) <= self._taken))
            atom = e.Ref(atom.name, tuple(subs))
        return e.power(atom, exponent)

    def _named(self, total: e.Sum, taken: Taken) -> tuple[e.Var, ...]:
        used, chosen = {*taken, *names_in(total)}, []
        for index in total.vars:
            usual = (v for v in self._indices if v.axis == index.axis and v.name.isidentifier())
            chosen.append(next((v for v in usual if v.name not in used), fresh([index.axis], used)[0]))
            used.add(chosen[-1].name)
        return tuple(chosen)

    def _summed(self, indices: tuple[e.Var, ...], body: Poly, taken: Taken) -> e.Expr:
        return summed(indices, self._shortest(self.inside(body), taken.union(v.name for v in indices)))

    def _expanded(self, poly: Poly, taken: Taken) -> e.Expr:
        return self._sum(self._term(monomial, c, taken) for monomial, c in poly.ordered)

    def _joined(self, poly: Poly, taken: Taken) -> e.Expr:
        """Sums over the same axes, with the same factors before them, become one."""
        groups: dict[Any, list[tuple[e.Sum, fmpq]]] = defaultdict(list)
        terms = []
        for monomial, coefficient in poly.ordered:
            match [(atom, k) for atom, k in monomial if isinstance(atom, e.Sum)]:
                case [(total, 1)]:
                    axes = tuple(v.axis for v in total.vars)
                    groups[monomial - {(total, 1)}, axes].append((total, coefficient))
                case _:
                    terms.append(self._term(monomial, coefficient, taken))
        for (outside, _), members in groups.items():
            indices = self._named(members[0][0], taken.union(names_in(*(total for total, _ in members))))
            body = Poly.sum(self.surface.algebra.normal(at(total, indices)).scaled(c) for total, c in members)
            terms.append(
                self._product([self._term(outside, fmpq(1), taken), self._summed(indices, body, taken)])
            )
        return self._sum(terms)

    def _flat(self, poly: Poly, taken: Taken) -> e.Expr:
        if poly in self._brackets:
            return self._brackets[poly]
        if sum(isinstance(atom, e.Sum) for atom in poly.atoms) < 2 or len(poly.terms) < 2:
            written = self._expanded(poly, taken)
        else:
            written = min(self._expanded(poly, taken), self._joined(poly, taken), key=size)
        match e.terms_of(written):
            case (first, second) if is_negative(first) and not is_negative(second):
                return second + first
        return written

    def _bracket(self, poly: Poly, taken: Taken) -> tuple[int, e.Expr]:
        """A sign and a factor, which reads as the author wrote it, or as `1 - y`, or starts with a plus."""
        if poly in self._brackets or -poly in self._brackets:
            sign = 1 if poly in self._brackets else -1
        elif len(poly.terms) == 2 and UNIT in poly.terms:
            sign = 1 if poly.terms[UNIT] > 0 else -1
        else:
            sign = -1 if is_negative(e.terms_of(self._expanded(poly, taken))[0]) else 1
        return sign, self._flat(poly.scaled(sign), taken)

    def _factored(self, poly: Poly, taken: Taken) -> e.Expr:
        top, bottom = self.surface.algebra.cleared(poly)
        if not top:
            return e.ZERO
        (above, raised), (below, lowered) = top.factors, bottom.factors
        exponents: dict[Poly, int] = defaultdict(int)
        for factor, exponent in (*raised, *((factor, -k) for factor, k in lowered)):
            exponents[factor] += exponent
        content, factors = above / below, []
        for factor, exponent in exponents.items():
            sign, written = self._bracket(factor, taken)
            content *= fmpq(sign) ** exponent
            for part in e.factors_of(written):
                match part:
                    case e.Num(value):
                        factors.append(e.lift(value**exponent))
                    case e.Pow(base, e.Num(k)):
                        factors.append(e.power(base, k * exponent))
                    case _:
                        factors.append(e.power(part, exponent))
        return self._product([e.lift(_number(content)), *factors])

    def _find_shortest(self, poly: Poly, taken: Taken) -> e.Expr:
        flat = self._flat(poly, taken)
        if len(poly.terms) < 2:
            return flat
        factored = self._factored(poly, taken)
        is_product = sum(not isinstance(factor, e.Num) for factor in e.factors_of(factored)) > 1
        # A product shows its sign, which is worth a few symbols.
        return factored if size(factored) < size(flat) + 3 * is_product else flat


def is_negative(term: e.Expr) -> bool:
    first = e.factors_of(term)[0]
    return isinstance(first, e.Num) and first.value < 0
