"""The proof that a plan stands for: Taylor's theorem, and the sign of the remainder on each side."""

from dataclasses import replace
from fractions import Fraction
from math import factorial

from derive.calculus.conditions import conditions_of
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.rules import subgoals
from derive.model import expr as e
from derive.model.binding import at, fresh, substitute
from derive.prove.analysis import rescaling
from derive.prove.analysis.derivatives import Plan
from derive.prove.analysis.inequality import (
    Inequality,
    having,
    in_case,
    is_accepted,
    product_of,
    side_condition,
)
from derive.prove.analysis.terms import leaves, only, opened_comparison
from derive.prove.search import Search


def carry_out(problem: Inequality, plan: Plan) -> s.Step | None:
    problem.search.budget.note("the signs of derivatives")
    if plan.divisor is e.ONE:
        return _Expansion(problem, plan).proof()
    quotient = e.compare(at(plan.function, [plan.x]), problem.op)
    return rescaling.by_quotient(problem, quotient, plan.divisor, lambda part: _Expansion(part, plan).proof())


def prove_smooth(search: Search, context: Context, premise: e.Expr) -> s.Step | None:
    """The premise of Taylor's theorem: some conditions hold between two points, whichever is the larger."""

    def tactic(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
        cases = next((fact for fact in context.facts if isinstance(fact, e.Or) and fact not in known), None)
        if cases is None:
            return side_condition(search, context, goal) or original.tactic(search_for(search), context, goal)
        rest, branches = only(context, [fact for fact in context.facts if fact is not cases]), []
        for case in cases.parts:
            if (branch := search.prove(rest.assume(case), goal)) is None:
                return None
            branches.append(branch)
        return s.Cases(cases, s.EVIDENT, tuple(branches))

    def search_for(search: Search) -> Search:
        return replace(search, tactic=original.tactic)

    original, known = search, set(context.facts)
    return replace(search, tactic=tactic).prove(context, premise)


class _Expansion:
    def __init__(self, problem: Inequality, plan: Plan) -> None:
        self.problem, self.plan, self.search = problem, plan, problem.search
        (self.point,) = fresh([e.REAL], problem.context.taken(problem.goal, plan.function, plan.a))
        self.slope = substitute(plan.slope.expr, {plan.x: self.point})
        self.lower: list[s.Fact] = []  # on the Taylor polynomial, unless that is 0
        self.op = problem.op  # what is needed of the remainder

    def _taylor(self, smooth: s.Step, then: s.Step) -> s.Taylor:
        plan = self.plan
        return s.Taylor(plan.function, plan.a, plan.x, plan.order, self.point, smooth, then)

    def proof(self) -> s.Step | None:
        proof = self._by_remainder() if self._bound_polynomial() else None
        return proof and having(self.lower, proof)

    def _by_remainder(self) -> s.Step | None:
        known = self.problem.context.assume(*(fact.formula for fact in self.lower))
        premise, rest = subgoals(self._taylor(s.EVIDENT, s.EVIDENT), known, self.problem.goal)
        self.equation, self.placed = rest.context.facts[-2:]
        self.context = only(rest.context, self.problem.context.facts)
        smooth = prove_smooth(self.search, premise.context, premise.goal)
        if smooth is None or not isinstance(self.placed, e.Or):
            return None
        everywhere = e.compare(self.slope, ">=")
        if self.op == ">=" and self.plan.order % 2 == 0 and self.context.holds(everywhere):
            step = self._sum(s.Fact(everywhere, s.EVIDENT), None)
            if is_accepted(self.context, self.problem.goal, step):
                return self._taylor(smooth, step)
        branches = []
        for side, case in zip((1, -1, 0), self.placed.parts, strict=True):
            if (branch := self._branch(case, side)) is None:
                return None
            branches.append(branch)
        return self._taylor(smooth, s.Cases(self.placed, s.EVIDENT, tuple(branches)))

    def _bound_polynomial(self) -> bool:
        problem, plan = self.problem, self.plan
        if not plan.polynomial:
            return True
        is_apart = 0 not in problem.context.algebra.signs(plan.x - plan.a)
        may_be_strict = problem.is_strict and (is_apart or problem.value_at({plan.x: plan.a}))
        for op in (">", ">=") if may_be_strict else (">=",):
            formula = e.compare(plan.polynomial.expr, op)
            if proof := problem.within(0.6, lambda part, goal=formula: part.prove(goal)):  # type: ignore[misc]
                self.lower, self.op = [s.Fact(formula, proof)], ">=" if op == ">" else self.op
                return True
        return False

    def _branch(self, case: e.Expr, side: int) -> s.Step | None:
        x, a, inner = self.plan.x, self.plan.a, self.context.assume(case)
        if inner.is_absurd():
            return s.EVIDENT
        if not side:
            return in_case(
                self.search, only(inner, self.context.facts), self.problem.goal, e.compare(x, "==", a)
            )
        is_unseen = side not in self.problem.samples.seen(x - a)
        if is_unseen and (absurd := side_condition(self.search, inner, e.FALSE)):
            return absurd
        beyond = e.compare(x, ">" if side > 0 else "<", a)
        apart = side_condition(self.search, only(inner, e.conjuncts(case)), beyond)
        carried, known = self._carried(inner)
        formula = e.compare(self.slope, self.op if side**self.plan.order > 0 else e.MIRRORED[self.op])
        if not apart or not is_accepted(
            known, self.problem.goal, self._sum(s.Fact(formula, apart), s.Fact(beyond, apart))
        ):
            return None
        proof = self.search.prove(known, formula)
        return proof and having(carried, self._sum(s.Fact(formula, proof), s.Fact(beyond, apart)))

    def _carried(self, context: Context) -> tuple[list[s.Fact], Context]:
        """What is known of x and holds of the point too; and a context without x, if that was all."""
        x, carried, is_all = self.plan.x, [], True

        def carry(formula: e.Expr, effort: int) -> bool:
            nonlocal context
            if context.holds(formula):
                return True
            proof = side_condition(self.search.deeper(effort), context, formula)
            if proof and isinstance(formula, e.Cmp):
                carried.append(s.Fact(formula, proof))
                context = context.assume(formula)
            return proof is not None

        for fact in sorted(
            (f for f in self.problem.facts if x in leaves(f)), key=lambda f: len(list(f.walk()))
        ):
            is_bound = self.problem.is_bound(fact)
            is_all &= (
                carry(substitute(fact, {x: self.point}), int(not is_bound)) or is_bound or fact.op == "!="
            )
        # The canonical form cancels a denominator only once its sign is known.
        for condition in e.conjuncts(conditions_of(context.model).defined(self.equation)):
            if isinstance(condition, e.Cmp) and self.point in condition.free:
                ops = "><" if condition.op == "!=" else [condition.op]
                sides = [e.Cmp(op, condition.left, condition.right) for op in ops]
                if not any(map(context.holds, sides)):
                    any(carry(side, 1) for side in sides)
        kept = [
            fact
            for fact in context.facts
            if not is_all or not isinstance(fact, e.Cmp) or x not in leaves(opened_comparison(context, fact))
        ]
        return carried, only(context, kept)

    def _sum(self, slope: s.Fact, beyond: s.Fact | None) -> s.Combine:
        """The gap is the polynomial plus the remainder, and neither is negative."""
        assert isinstance(self.equation, e.Cmp)
        order, step = self.plan.order, self.plan.x - self.plan.a
        weight = Fraction(1, factorial(order))
        remainder = (
            s.Product(((weight, e.ONE),), (slope, *[beyond] * order))
            if beyond
            else s.Product(((weight, step ** (order // 2)),), (slope,))
        )
        terms = (
            product_of(e.negate(self.problem.goal)),
            remainder,
            *(product_of(f.formula) for f in self.lower),
        )
        return s.Combine(terms, (s.Multiple(e.ONE, s.Fact(self.equation, s.EVIDENT)),))
