"""A goal and its facts as a problem for the polynomial engine, and the engine's proofs as kernel steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from derive.calculus.poly import Poly, from_flint, to_flint
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.atoms import Cleared, Denominator, built_in_equations, cleared, evident_bounds
from derive.prove.sos import certificate as sos
from derive.prove.sos import monomials
from derive.prove.sos.ideal import Multiples

_MAX_HINTS = 12


@dataclass(frozen=True)
class Source:
    """Where a polynomial fact comes from. An equation that the canonical form knows needs no `fact`."""

    fact: s.Fact | None
    form: Cleared


Sources = dict[sos.Fact, Source]


class Translation:
    """The facts that share atoms with the goal, directly or through others. Each atom is a variable."""

    def __init__(self, context: Context, goal: e.Expr, extra: Sequence[s.Fact]) -> None:
        self.context, self.goal = context, goal
        opposite = [self._source(e.negate(goal))] if isinstance(goal, e.Cmp) else []
        written = [fact for fact in context.facts if isinstance(fact, e.Cmp)]
        known = [
            *map(self._source, written),
            *(Source(f, cleared(context.algebra, f.formula)) for f in extra),
        ]
        known = self._relevant(opposite or known, known)
        squares = [self._source(e.compare(square, ">=")) for square in self._written_squares()]
        everything = [*opposite, *known, *squares]
        everything = [x for x in everything if x.form.poly.degree <= monomials.MAX_DEGREE or x in opposite]
        self.atoms, polynomials = to_flint([source.form.poly for source in everything])
        self.sources: Sources = {}
        self.facts: list[sos.Fact] = []
        self.hints: list[sos.Fact] = []
        self.target: sos.Fact | None = None
        for source, polynomial in zip(everything, polynomials, strict=True):
            fact = sos.Fact(polynomial, cast(sos.Relation, source.form.op))
            if self.sources.setdefault(fact, source) is not source:
                continue
            if opposite and source is opposite[0]:
                self.target = fact
            else:
                (self.hints if any(source is square for square in squares) else self.facts).append(fact)

    def _source(self, formula: e.Expr) -> Source:
        comparison = cast(e.Cmp, formula)
        return Source(s.Fact(comparison, s.EVIDENT), cleared(self.context.algebra, comparison))

    def _relevant(self, start: list[Source], written: list[Source]) -> list[Source]:
        algebra = self.context.algebra
        mentions: dict[e.Expr, list[Source]] = {}
        for source in written:
            for atom in source.form.poly.atoms:
                mentions.setdefault(atom, []).append(source)
        queue = list(dict.fromkeys(atom for source in start for atom in source.form.poly.atoms))
        seen, implied = set(queue), []
        for atom in queue:
            own = [self._source(bound) for bound in evident_bounds(algebra, atom)]
            own += [Source(None, Cleared(poly, "==")) for poly in built_in_equations(algebra, atom)]
            implied += own
            for source in (*own, *mentions.get(atom, ())):
                queue += [other for other in source.form.poly.atoms if other not in seen]
                seen.update(source.form.poly.atoms)
        return [source for source in written if seen.issuperset(source.form.poly.atoms)] + implied

    def _written_squares(self) -> list[e.Expr]:
        """Even powers of sums in the goal as it is written. Expansion would hide them."""
        found: dict[e.Expr, None] = {}
        calculus, seen, stack = self.context.algebra.calculus, set(), [self.goal]
        while stack and len(found) < _MAX_HINTS:
            if (node := stack.pop()) in seen:
                continue
            seen.add(node)
            match node:
                case e.Pow(base, e.Num(power)) if power > 0 and power % 2 == 0:
                    if len(self.context.algebra.normal(base).terms) > 1:
                        found[node] = None
                case e.Cmp() | e.Add() | e.Mul():
                    stack += reversed(node.children)
                case e.Ref(name, subs) if calculus.is_defined(name) and name not in self.context.algebra.keep:
                    stack.append(calculus.definition(name).at(subs))
        return list(found)

    def poly(self, polynomial: monomials.Poly) -> Poly:
        return from_flint(self.atoms, polynomial)

    def equate(self, multiples: Multiples) -> s.Equate:
        """The goal is an equation, whose cleared form is the sum of these multiples."""
        scale, sign = [], 1
        for denominator in self.sources[cast(sos.Fact, self.target)].form.denominators:
            scale += [s.Fact(e.compare(denominator.base, "!="), s.EVIDENT)] * denominator.power
            sign *= (denominator.sign or 1) ** denominator.power
        return s.Equate(
            tuple(scale), self._multiples(tuple((q * sign, h) for q, h in multiples), self.sources)
        )

    def step(self, proof: sos.Proof) -> s.Step:
        return self._step(proof, self.target, self.sources)

    def _step(self, proof: sos.Proof, opposite: sos.Fact | None, sources: Sources) -> s.Step:
        """`opposite` is the negation of the present goal, which only a final combination may use for free."""
        if isinstance(proof, sos.Combination):
            products = (self._product(term, sources) for term in proof.terms)
            return s.Combine(tuple(products), self._multiples(proof.multiples, sources))
        fact, negation = proof.fact, proof.fact.negated()
        formula = self._formula(fact)
        known = sources | {fact: Source(s.Fact(formula, s.EVIDENT), Cleared(Poly({}), fact.relation))}
        if self.context.holds(formula):
            return self._step(proof.rest, None if opposite == fact else opposite, known)
        if opposite in proof.proof.uses - {negation}:
            return s.Absurd(self._step(proof, None, sources))
        supposed = Source(
            s.Fact(cast(e.Cmp, e.negate(formula)), s.EVIDENT), Cleared(Poly({}), negation.relation)
        )
        inner = self._step(proof.proof, negation, sources | {negation: supposed})
        return s.Have(formula, inner, self._step(proof.rest, None if opposite == fact else opposite, known))

    def _formula(self, fact: sos.Fact) -> e.Cmp:
        poly = self.poly(fact.polynomial)
        if fact.relation in (">", ">=") and all(value < 0 for value in poly.terms.values()):
            return e.compare((-poly).expr, e.MIRRORED[fact.relation])
        return e.compare(poly.expr, fact.relation)

    def _product(self, term: sos.Term, sources: Sources) -> s.Product:
        facts: list[s.Fact] = []
        for source in (sources[fact] for fact in term.facts):
            facts.append(cast(s.Fact, source.fact))
            for denominator in source.form.denominators:
                facts += _positive_factors(denominator, 2 if source.form.op == "!=" else 1)
        squares = ((Fraction(int(w.p), int(w.q)), self.poly(base).expr) for w, base in term.squares)
        return s.Product(tuple(squares), tuple(facts))

    def _multiples(self, multiples: Multiples, sources: Sources) -> tuple[s.Multiple, ...]:
        return tuple(
            s.Multiple((self.poly(cofactor) * source.form.scale(self.context.algebra)).expr, source.fact)
            for cofactor, equation in multiples
            if (source := sources[equation]).fact
        )


def _positive_factors(denominator: Denominator, times: int) -> list[s.Fact]:
    """Facts whose product is the denominator to the power `times`."""
    base, sign, power = denominator
    squares = [s.Fact(e.compare(base, "!="), s.EVIDENT)] * (power * times // 2)
    return squares + [s.Fact(e.compare(base, ">" if sign > 0 else "<"), s.EVIDENT)] * (power * times % 2)
