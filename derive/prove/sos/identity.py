"""One semidefinite search for an identity among given products of facts."""

import math

from flint import fmpq

from derive.prove.sos import gram, monomials
from derive.prove.sos.certificate import Combination, Fact, Term, gathered, scaled
from derive.prove.sos.monomials import ONE, Ring, Sparse
from derive.prove.sos.products import Generator
from derive.prove.sos.program import Form, Program
from derive.prove.sos.system import System, assemble
lazy from derive.prove.sos.exact import solve_exactly, thinner_bases
lazy from derive.prove.sos.rounding import Solution

Layout = list[tuple[Generator, list[int]]]
"""Each generator with a basis: of a sum of squares, or for an equation of a free multiplier."""

_SHORTENING_COST = 2e7
_SHORT = 60


class Relaxation:
    """The program `sum(squares * facts) + sum(cofactor * equation) == 0`, with the target taking part."""

    def __init__(self, layout: Layout, target: Fact | None, ring: Ring) -> None:
        self.program, self.target = Program(ring), target
        self.blocks: list[tuple[tuple[Fact, ...], fmpq]] = []
        self.cofactors: list[tuple[Form, Fact]] = []
        parts = {}
        for generator, basis in layout:
            if generator.is_equation:
                cofactor = self.program.polynomial(monomials.as_polynomial(shift, ring) for shift in basis)
                self.cofactors.append((cofactor, generator.facts[0]))
                parts.update((cofactor * generator.facts[0].polynomial).parts)
                continue
            scale = _magnitude(generator.terms)
            unknown = self.program.block({root: fmpq(1)} for root in basis)
            parts[unknown] = monomials.unpack(generator.terms, ring) / scale
            self.blocks.append((generator.facts, scale))
            if target is None or target in generator.facts:
                self.program.normalised.add(unknown.index)
        self.program.require_zero(Form(ring.constant(0), parts))

    def solve(self, max_cost: float, deadline: float) -> Combination | None:
        program = self.program
        system = assemble(program, program.bases)
        if system.cost > max_cost or not any(system.bases[block] for block in program.normalised):
            return None
        solution = solve_exactly(program, deadline, system)
        identity = self._identity(solution) if solution else None
        if solution and identity and identity.strict and system.cost < _SHORTENING_COST:
            return self._shorten(identity, solution.system, deadline)
        return identity

    def _shorten(self, identity: Combination, system: System, deadline: float) -> Combination:
        """The first solution has the greatest rank, so it uses all it can. Look for one that uses less."""

        def attempt(bases: list[list[Sparse]]) -> None:
            nonlocal identity, system
            if bases != system.bases and (
                solution := solve_exactly(self.program, deadline, assemble(self.program, bases), 2)
            ):
                other = self._identity(solution)
                if other.strict and _length(other) < 1.2 * _length(identity):
                    identity, system = other, solution.system

        strict = [
            block
            for block, (facts, _) in enumerate(self.blocks)
            if system.bases[block][:1] == [ONE] and all(fact.strict for fact in facts)
        ]
        keep = set([block for block in strict if block in self.program.normalised][:1] or strict[:1])
        if len(identity.terms) > 2 and _length(identity) > _SHORT:
            attempt(thinner_bases(system, keep, deadline))
        optional = [
            b for b, (facts, _) in enumerate(self.blocks) if facts and system.bases[b] and b not in keep
        ]
        for block in optional[::-1][:8]:
            if _length(identity) > _SHORT and system.bases[block]:
                attempt([[] if other == block else basis for other, basis in enumerate(system.bases)])
        return identity

    def _identity(self, solution: Solution) -> Combination:
        terms = []
        for (facts, scale), parts, basis in zip(
            self.blocks, solution.parts, solution.system.bases, strict=True
        ):
            squares = gram.written(parts, self.program.ring, dict(enumerate(basis)))
            terms.append(Term(tuple((weight / scale, base) for weight, base in squares), facts))
        identity = gathered(
            terms, ((solution.value(cofactor), equation) for cofactor, equation in self.cofactors)
        )
        leading = (term.squares[0][0] for term in identity.terms if term.facts == (self.target,))
        return scaled(identity, 1 / next(leading, fmpq(1)))


def _length(identity: Combination) -> int:
    return sum(len(f"{weight}{base}") for term in identity.terms for weight, base in term.squares)


def _magnitude(terms: Sparse) -> fmpq:
    """A power of ten that brings the largest coefficient to between 1 and 100, unless it is near there."""
    largest = max(map(abs, terms.values()))
    digits = math.floor(math.log10(int(largest.p)) - math.log10(int(largest.q)))
    return fmpq(10) ** (digits - 1 if digits > 1 else digits if digits < -1 else 0)
