"""One inequality under study, and the small proofs that the tactics on it share."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from derive.calculus.poly import Poly
from derive.kernel import steps as s
from derive.kernel.boxes import Span, within
from derive.kernel.context import Context, Invalid
from derive.kernel.rules import oriented, subgoals
from derive.model import expr as e
from derive.model.binding import substitute
from derive.prove.analysis.constants import rounded
from derive.prove.analysis.instances import Instances
from derive.prove.analysis.terms import (
    gap_of,
    is_polynomial,
    is_rational,
    leaves,
    only,
    opened_comparison,
    related,
    values,
)
from derive.prove.polynomial import combine
from derive.prove.search import Search
lazy from derive.prove.analysis.samples import Samples

_SHORTEST = 0.8  # seconds


@dataclass
class Inequality:
    search: Search  # its tactic is this package's own, one level deeper
    context: Context
    goal: e.Cmp

    @property
    def is_strict(self) -> bool:
        return "=" not in self.goal.op

    @property
    def op(self) -> str:
        """How the gap compares with 0."""
        return ">" if self.is_strict else ">="

    @cached_property
    def gap(self) -> Poly:
        return oriented(self.context.algebra, self.goal)

    @cached_property
    def written(self) -> e.Cmp:
        """The goal opened, unless something in it cancels."""
        formula = opened_comparison(self.context, self.goal)
        return formula if set(leaves(formula)) == set(self.variables) else e.compare(self.gap.expr, self.op)

    @cached_property
    def variables(self) -> tuple[e.Expr, ...]:
        return tuple(sorted(leaves(self.gap.expr), key=lambda leaf: leaf.key))

    @cached_property
    def facts(self) -> list[e.Cmp]:
        return related(self.context, [self.gap.expr])

    @cached_property
    def samples(self) -> Samples:
        return Samples.meeting(self.variables, tuple(self.facts))

    @cached_property
    def looks_false(self) -> bool:
        return -1 in self.samples.seen(gap_of(self.written))

    def within(self, share: float, tactic: Callable[[Inequality], s.Step | None]) -> s.Step | None:
        """Give a tactic a part of the time that is left, and all that has been worked out."""

        def attempt(search: Search) -> s.Step | None:
            other = copy(self)
            other.search = search
            return tactic(other)

        return self.search.within(_enough(self.search, share), attempt)

    def vanishes(self, expr: e.Expr) -> bool:
        algebra = self.context.algebra
        return not self.samples.seen(expr) and algebra.vanishes(algebra.normal(expr))

    def placed(self, point: Sequence[e.Expr]) -> dict[e.Expr, e.Expr]:
        """A point has a value for each span."""
        return {span.variable: value for span, value in zip(self.spans, point, strict=True)}

    def is_tight_at(self, point: Sequence[e.Expr]) -> bool:
        there = substitute(self.gap.expr, self.placed(point))
        return self.samples.is_defined(there) and self.vanishes(there)

    def reaches(self, point: Sequence[e.Expr]) -> bool:
        """Whether a point is in the region or on its edge."""
        gaps = (
            substitute(gap_of(fact), self.placed(point)) for fact in self.facts if fact.op not in ("==", "!=")
        )
        return not any(-1 in self.samples.seen(gap) for gap in gaps)

    def is_met_at(self, point: dict[e.Expr, e.Expr]) -> bool:
        """Whether the gap is seen to be 0 in the region, with some leaves fixed."""
        there = substitute(self.gap.expr, point)
        if not self.samples.is_defined(there) or not self.vanishes(there):
            return False
        meets = self.samples.has_sign(e.ONE, e.SIGNS[">"])
        for fact in self.facts:
            meets &= self.samples.has_sign(substitute(fact.left - fact.right, point), e.SIGNS[fact.op])
        return bool(meets.any())

    @property
    def is_bounded(self) -> bool:
        return all(span.low and span.high for span in self.spans)

    @cached_property
    def alone(self) -> Inequality | None:
        """With only the plain facts on its own leaves, if there are others and it looks true without them."""
        own = [f for f in self.facts if set(leaves(f)) <= set(self.variables) and is_rational(f)]
        if all(fact in own or fact.op == "!=" for fact in self.facts):
            return None
        kept = [
            f
            for f in self.context.facts
            if isinstance(f, e.Cmp) and opened_comparison(self.context, f) in own
        ]
        other = Inequality(self.search, only(self.context, kept), self.goal)
        return None if other.looks_false or len(other.facts) == len(self.facts) else other

    def limits(self, variable: e.Expr) -> list[tuple[str, e.Expr]]:
        """The facts that are linear in a variable, with a number as its coefficient, solved for it."""
        found = []
        for fact in self.facts:
            poly = self.context.algebra.difference(fact)
            if fact.op not in ("==", "!=") and (end := zero_of(poly, variable)) is not None:
                is_rising = poly.by_power(variable)[1].ordered[0][1] > 0
                if poly.by_power(variable)[1].constant:
                    found.append((fact.op if is_rising else e.MIRRORED[fact.op], end))
        return found

    @cached_property
    def cuts(self) -> list[e.Cmp]:
        """The facts, other than bounds on one leaf, that can rule out a part of a box."""

        def is_cut(fact: e.Cmp) -> bool:
            is_idle = self.context.algebra.signs(gap_of(fact), False) <= {0, 1}
            return fact.op not in ("==", "!=") and not is_idle and not self.is_bound(fact)

        sides = (e.Cmp(op, f.left, f.right) for f in self.facts if f.op == "==" for op in (">=", "<="))
        return [*filter(is_cut, self.facts), *sides]

    def is_bound(self, fact: e.Cmp) -> bool:
        poly = self.context.algebra.difference(fact)
        return len(leaves(fact)) == 1 and zero_of(poly, leaves(fact)[0]) is not None

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        """A box around the region: in the goal's leaves, and in those of the cuts if they are few."""
        every = dict.fromkeys([*self.variables, *(leaf for fact in self.cuts for leaf in leaves(fact))])
        return tuple(map(self._span, every if len(every) <= 3 else self.variables))

    def _span(self, variable: e.Expr) -> Span:
        ends = [self._end(variable, op) for op in (">=", "<=")]
        low, high = (end[0] if end else None for end in ends)
        proofs = tuple(end[1] for end in ends if end)
        span = Span(variable, low, high, s.EVIDENT)
        if self.context.holds(within(span)):
            return span
        return Span(variable, low, high, s.Each(proofs) if len(proofs) > 1 else proofs[0])

    def _end(self, variable: e.Expr, op: str) -> tuple[e.Expr, s.Step] | None:
        sign = 1 if op == "<=" else -1
        stated = [end for kind, end in self.limits(variable) if kind[0] == op[0] and not leaves(end)]
        ends = sorted(stated, key=lambda end: sign * self.samples(end))[:1]
        if len(self.samples):
            column = sign * self.samples(variable)
            furthest, width = float(column.max()), float(column.max() - column.min())
            is_far = not ends or sign * self.samples(ends[0]) > furthest + width / 4
            if is_far and furthest < 30 and width > 0:
                guesses = (rounded(furthest + slack * min(width, 30), 2, True) for slack in (0.01, 0.2))
                near = round(furthest) if -0.02 * min(width, 1) < furthest - round(furthest) <= 0 else None
                ends = [*(e.lift(sign * g) for g in (near, *guesses) if g is not None), *ends]
        for end in ends:
            if proof := self.side_condition(e.compare(variable, op, end)):
                return end, proof
        return None

    def side_condition(self, formula: e.Expr, context: Context | None = None) -> s.Step | None:
        """A proof by polynomial means, in little time."""
        return side_condition(self.search, context or self.context, formula)

    def value_at(self, point: dict[e.Expr, e.Expr]) -> Poly:
        return self.context.algebra.cleared(self.context.algebra.normal(substitute(self.gap.expr, point)))[0]

    def prove(self, goal: e.Expr) -> s.Step | None:
        return self.search.prove(self.context, goal)

    def by_cases(self, cases: Sequence[e.Cmp]) -> s.Step | None:
        """The cases compare one thing with one other. The last is tried first, so put the hardest there."""
        proofs = []
        for case in reversed(cases):
            if (proof := in_case(self.search, self.context, self.goal, case)) is None:
                return None
            proofs.append(proof)
        return s.Cases(e.Or(tuple(cases)), s.EVIDENT, tuple(reversed(proofs)))


def _enough(search: Search, share: float) -> float:
    """Shares of shares soon become too short for anything, so a little time is not divided further."""
    return min(1.0, max(share, 2 * _SHORTEST * share / max(search.budget.left, 1e-9)))


def side_condition(search: Search, context: Context, formula: e.Expr) -> s.Step | None:
    def tactic(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
        facts = [f for f in context.facts if isinstance(f, e.Cmp) and (f.op != "==" or is_polynomial(f))]
        constants = [value for value in values(goal, *facts) if not leaves(value)]
        return combine(
            only(context, facts),
            goal,
            search.budget,
            list(Instances(search, context, constants).identities()),
        )

    return Search(search.deeper(1).budget, tactic).within(
        _enough(search, 0.1), lambda quick: quick.prove(context, formula)
    )


def in_case(search: Search, context: Context, goal: e.Expr, case: e.Cmp) -> s.Step | None:
    """A proof that may assume `case`. An equation that gives a leaf's value is put in."""
    inner = context.assume(case)
    if inner.is_absurd():
        return s.EVIDENT
    poly = context.algebra.difference(case)
    for leaf in poly.atoms if case.op == "==" else ():
        if leaves(leaf) == (leaf,) and (value := zero_of(poly, leaf)) and poly.by_power(leaf)[1].constant:
            equation = e.compare(leaf, "==", value)
            proof = search.prove(inner.substituting(equation), goal)
            return proof and s.Substitute(equation, s.EVIDENT, proof)
    return search.prove(inner, goal)


def zero_of(poly: Poly, leaf: e.Expr) -> e.Expr | None:
    """The value of a leaf at which a polynomial that is linear in it vanishes."""
    parts = poly.by_power(leaf)
    if max(parts, default=0) != 1 or any(leaf in atom.walk() for atom in poly.atoms if atom is not leaf):
        return None
    rest = -parts.get(0, Poly({}))
    return rest.scaled(1 / slope).expr if (slope := parts[1].constant) else rest.expr / parts[1].expr


def product_of(*facts: s.Fact | e.Expr) -> s.Product:
    """A bare comparison is one that is evident."""
    proved = (s.Fact(fact, s.EVIDENT) if isinstance(fact, e.Cmp) else fact for fact in facts)
    return s.Product(((Fraction(1), e.ONE),), tuple(fact for fact in proved if isinstance(fact, s.Fact)))


def is_accepted(context: Context, goal: e.Expr, step: s.Step) -> bool:
    """This one step, whatever its subgoals. A true identity can escape the canonical form."""
    try:
        subgoals(step, context, goal)
    except Invalid:
        return False
    return True


def having(facts: Iterable[s.Fact], then: s.Step) -> s.Step:
    for fact in reversed(list(facts)):
        then = s.Have(fact.formula, fact.proof, then)
    return then
