"""What follows from an identity without a strict term: each of its squares vanishes.

This is how strict inequalities are proved without raising the degree. The sum is shown to be nonnegative,
and the points where it is zero are then excluded.
"""

from dataclasses import dataclass

from flint import fmpq

from derive.prove.sos import gram, monomials
from derive.prove.sos.certificate import (
    Combination,
    Derived,
    Fact,
    Proof,
    Term,
    gathered,
    product,
    scaled,
    with_lemmas,
)
from derive.prove.sos.monomials import Poly, Sparse


@dataclass(frozen=True)
class Zero:
    """A member `base` of the span of what is squared in the term at `position`, and its equation."""

    position: int
    base: Poly
    equation: Fact


def zeros(identity: Combination) -> list[Zero]:
    found: dict[Fact, Zero] = {}
    for position, term in enumerate(identity.terms):
        for base in _simple_span([base for _, base in term.squares]):
            vanishing = base
            for fact in term.facts:
                if not fact.strict:
                    vanishing = vanishing * fact.polynomial
            equation = Fact(vanishing, "==")
            found.setdefault(equation, Zero(position, base, equation))
    return list(found.values())


def conclude(identity: Combination, found: list[Zero], rest: Proof) -> Proof:
    """Justify the equations that `rest` uses."""
    needed = [zero for zero in found if zero.equation in rest.uses]
    if not needed:
        return rest
    ring = needed[0].base.context()
    remainder, singled = [], {}
    for position, term in enumerate(identity.terms):
        own = [zero for zero in needed if zero.position == position]
        weights, left = _single_out(term, [zero.base for zero in own])
        remainder.append(left)
        for zero, weight in zip(own, weights, strict=True):
            singled[zero.equation] = product(ring, *term.facts, weight=weight, square=zero.base)
    lemmas: list[Derived] = []
    others = gathered(remainder, identity.multiples)
    if len(singled) > 1 and sum(len(term.squares) for term in others.terms) > 1:
        # The long identity is then written once, and not for each equation.
        bound = Fact(-Combination(tuple(singled.values())).expand(), ">=")
        lemmas.append((bound, gathered([product(ring, bound.negated()), *others.terms], others.multiples)))
        others = Combination((product(ring, bound),))
    for equation, term in singled.items():
        beside = [other for other in singled.values() if other is not term]
        weak = [fact for fact in term.facts if not fact.strict]
        known = scaled(gathered([*others.terms, *beside], others.multiples), fmpq(1), *weak)
        strict = [fact for fact in term.facts if fact.strict]
        positive = product(ring, equation.negated(), *strict, weight=term.squares[0][0])
        lemmas.append((equation, Combination((positive, *known.terms), known.multiples)))
    return with_lemmas(lemmas, rest)


def _simple_span(polynomials: list[Poly]) -> list[Poly]:
    """A reduced echelon basis of the span, which shows its members of low degree."""
    if len(polynomials) == 1:
        return polynomials
    echelon: dict[int, Sparse] = {}
    for row in sorted(map(monomials.pack, polynomials), key=len):
        for lead, other in echelon.items():
            if lead in row:
                monomials.add_multiple(row, -row[lead], other)
        if row:
            lead = max(row, key=monomials.graded)
            row = monomials.multiply({0: 1 / row[lead]}, row)
            for other in echelon.values():
                if lead in other:
                    monomials.add_multiple(other, -other[lead], row)
            echelon[lead] = row
    rows = (echelon[lead] for lead in sorted(echelon, key=monomials.graded))
    return [monomials.unpack(row, polynomials[0].context()) / monomials.content(row.values()) for row in rows]


def _single_out(term: Term, bases: list[Poly]) -> tuple[list[fmpq], Term]:
    """Positive weights for the squares of `bases`, which lie in the term's span, and what is left of it."""
    positions = [
        next((i for i, (_, b) in enumerate(term.squares) if b in (base, -base)), -1) for base in bases
    ]
    if -1 not in positions:
        left = tuple(square for index, square in enumerate(term.squares) if index not in positions)
        return [term.squares[index][0] for index in positions], Term(left, term.facts)
    weight = fmpq(1)
    while True:
        matrix = gram.matrix_of([*term.squares, *((-weight, base) for base in bases)])
        if (squares := gram.squares_of(matrix, bases[0].context())) is not None:
            return [weight] * len(bases), Term(squares, term.facts)
        weight /= 2 if weight > fmpq(1, 4) else fmpq(5, 2) if weight > fmpq(1, 10) else 10
