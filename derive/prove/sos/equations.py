"""Elimination of a variable by an equation that defines it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from derive.prove.sos import monomials
from derive.prove.sos.certificate import Combination, Fact, Proof, Term, gathered, rewrite
from derive.prove.sos.monomials import Poly

_MAX_EXPANSION = 100_000  # terms in a power of a definition


@dataclass(frozen=True)
class Definition:
    """An equation `c * x + rest == 0`, where c is a number and x does not occur in the rest."""

    equation: Fact
    index: int

    def reduce(self, polynomial: Poly) -> Poly:
        variables = list(polynomial.context().gens())
        equation = self.equation.polynomial
        variables[self.index] -= equation / equation.derivative(self.index)
        return polynomial.compose(*variables)

    def apply(self, fact: Fact) -> Fact:
        return Fact(self.reduce(fact.polynomial), fact.relation) if self.index in fact.variables else fact

    def restore(self, proof: Proof, originals: dict[Fact, Fact]) -> Proof:
        """Turn a proof from the reduced facts into one from the originals and the equation."""

        def lift(combination: Combination) -> Combination:
            terms = [Term(t.squares, tuple(originals.get(f, f) for f in t.facts)) for t in combination.terms]
            multiples = [(cofactor, originals.get(fact, fact)) for cofactor, fact in combination.multiples]
            excess = Combination(tuple(terms), tuple(multiples)).expand()
            return gathered(terms, [*multiples, (-excess / self.equation.polynomial, self.equation)])

        return rewrite(proof, lift)


def find_definition(facts: Sequence[Fact], max_degree: int) -> Definition | None:
    """The simplest definition, preferring variables that the fewest facts mention."""
    candidates = []
    for position, fact in enumerate(facts):
        degree = fact.polynomial.total_degree()
        if fact.relation != "==" or degree > max_degree:
            continue
        for index in fact.variables:
            unit = monomials.variable(index)
            if unit in fact.terms and sum(bool(m & 255 * unit) for m in fact.terms) == 1:
                users = [other for other in facts if index in other.variables]
                power = max(int(other.polynomial.degrees()[index]) for other in users)
                if math.comb(power + len(fact.terms), power) <= _MAX_EXPANSION:
                    candidates.append((degree, len(fact.terms), len(users), position, index))
    if not candidates:
        return None
    *_, position, index = min(candidates)
    return Definition(facts[position], index)
