"""Products of facts and monomials that can cancel the terms of a goal, grown outwards from the goal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.certificate import Fact, Term, product
from derive.prove.sos.monomials import ONE, Ring, Sparse


@dataclass(frozen=True)
class Generator:
    """A product of inequality facts, or a single equation, expanded."""

    facts: tuple[Fact, ...]
    terms: Sparse
    degree: int

    @classmethod
    def of(cls, *facts: Fact) -> Generator:
        terms = ONE
        for fact in facts:
            terms = monomials.multiply(terms, fact.terms)
            if fact.relation == "!=":
                terms = monomials.multiply(terms, fact.terms)
        return cls(facts, terms, max(map(monomials.degree, terms), default=0))

    @property
    def is_equation(self) -> bool:
        return bool(self.facts) and self.facts[0].relation == "=="


class Signs:
    """The facts about the sign of a single variable, which give a sign to whole monomials."""

    def __init__(self, facts: Iterable[Fact], ring: Ring) -> None:
        self.ring = ring
        self.signed: dict[int, Fact] = {}
        self.nonzero: dict[int, Fact] = {}
        for fact in facts:
            if len(fact.terms) == 1 and fact.polynomial.total_degree() == 1 and fact.relation != "==":
                (index,) = fact.variables
                if fact.strict and (index not in self.nonzero or fact.relation == ">"):
                    self.nonzero[index] = fact
                if fact.relation != "!=" and (index not in self.signed or fact.strict):
                    self.signed[index] = fact
        self.facts = {*self.signed.values(), *self.nonzero.values()}
        self.parity = monomials.odd_bits(ring.nvars())
        self.unsigned = self.parity - sum(map(monomials.variable, self.signed))
        self._negative = sum(
            monomials.variable(i)
            for i, fact in self.signed.items()
            if fact.polynomial.leading_coefficient() < 0
        )
        self._may_vanish = 255 * (self.parity - sum(map(monomials.variable, self.nonzero)))

    def is_negative(self, monomial: int) -> bool:
        return (monomial & self._negative).bit_count() % 2 == 1

    def is_nonzero(self, monomial: int) -> bool:
        return not monomial & self._may_vanish

    def odd_facts(self, monomial: int) -> tuple[Fact, ...]:
        return tuple(self.signed[index] for index, _ in monomials.powers(monomial & self.parity))

    def term(self, monomial: int, weight: fmpq, facts: tuple[Fact, ...], strict: bool) -> Term:
        """`weight * |monomial| * facts`; if `strict`, with the square too written as a product of facts."""
        own, root = self.odd_facts(monomial), (monomial & ~self.parity) >> 1
        if strict:
            for index, exponent in monomials.powers(root):
                fact = self.nonzero[index]
                own += (fact,) * (exponent if fact.relation == "!=" else 2 * exponent)
            root = 0
        for fact in own:
            weight /= abs(fact.factor.leading_coefficient())
        return product(
            self.ring, *own, *facts, weight=weight, square=monomials.as_polynomial(root, self.ring)
        )


def generators(facts: Sequence[Fact], pairs: bool, max_degree: int, squares: bool = False) -> list[Generator]:
    """Each fact, and optionally each product of two inequalities, up to a degree."""
    singles = [Generator.of(fact) for fact in facts]
    found = [single for single in singles if single.degree <= max_degree]
    if pairs:
        inequalities = [single for single in found if not single.is_equation]
        found += [
            Generator(a.facts + b.facts, monomials.multiply(a.terms, b.terms), a.degree + b.degree)
            for a, b in combinations_with_replacement(inequalities, 2)
            if a.degree + b.degree <= max_degree
            and (squares or a is not b)
            and len(a.terms) * len(b.terms) <= 64
        ]
    return found


def reach(
    start: Iterable[Sparse],
    pool: Sequence[Generator],
    signs: Signs,
    max_degree: int,
    limit: int,
    by_sign: bool,
) -> list[tuple[Generator, int]]:
    """Pairs of a generator and a monomial multiplier whose product meets a term already in play.

    With `by_sign`, the product must have the sign that cancels the term. About `limit` pairs, nearest first.
    """
    borrow = monomials.borrow_bits(signs.ring.nvars())
    seen = dict.fromkeys((m, value > 0) for terms in start for m, value in terms.items())
    divisors: dict[int, list[tuple[int, bool]]] = {}
    for position, generator in enumerate(pool):
        for monomial, value in generator.terms.items():
            divisors.setdefault(monomial, []).append((position, value > 0))
    chosen: dict[tuple[int, int], None] = {}
    queue = list(seen)
    for monomial, positive in queue:
        for divisor in [divisor for divisor in divisors if not (monomial - divisor) & borrow]:
            shift = monomial - divisor
            room, negative = max_degree - monomials.degree(shift), signs.is_negative(shift)
            for position, above in divisors[divisor]:
                generator = pool[position]
                if generator.degree > room or (position, shift) in chosen:
                    continue
                equation = generator.is_equation
                if not equation and (shift & signs.unsigned or (by_sign and (above != negative) == positive)):
                    continue
                chosen[position, shift] = None
                flipped = (above == positive) if equation else negative
                for term, value in generator.terms.items():
                    side = (value > 0) != flipped
                    for entry in [(term + shift, side), (term + shift, not side)][: 1 + equation]:
                        if entry not in seen:
                            seen[entry] = None
                            queue.append(entry)
        if len(chosen) >= limit:
            break
    return [(pool[position], shift) for position, shift in chosen]
