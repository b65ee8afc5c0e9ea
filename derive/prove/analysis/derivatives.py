"""The sign of a function from that of a derivative: monotonicity, convexity and Taylor's theorem."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations
from math import factorial

from derive.calculus.partial import partial
from derive.calculus.poly import Poly
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.rules import subgoals
from derive.model import expr as e
from derive.model.binding import at, fresh, substitute
from derive.prove.analysis import rescaling
from derive.prove.analysis.inequality import Inequality, having, in_case, product_of, side_condition, zero_of
from derive.prove.analysis.terms import has_kink, is_value, leaves, nodes, only, opened_comparison, values
from derive.prove.search import Search

MAX_ORDER = 9
_MAX_TERMS = 150
_MAX_VARIABLES = 5


@dataclass(frozen=True)
class Plan:
    """Expand gap/divisor in x about a: neither the polynomial nor the remainder is seen to be negative."""

    x: e.Expr
    a: e.Expr
    order: int
    function: e.Array
    divisor: e.Expr
    polynomial: Poly
    cost: float


class Derivatives:
    """Of one expression by one leaf, in canonical form, as far as they stay short."""

    def __init__(self, context: Context, poly: Poly, x: e.Expr) -> None:
        self.context, self.x, self.found = context, x, [poly]
        (self.var,) = fresh([e.REAL], context.taken(poly.expr))

    def __getitem__(self, order: int) -> Poly:
        while len(self.found) <= order:
            if len(self.found[-1].terms) > _MAX_TERMS:
                raise IndexError(order)
            slope = partial(self.context.model, substitute(self.found[-1].expr, {self.x: self.var}), self.var)
            self.found.append(self.context.algebra.normal(substitute(slope, {self.var: self.x})))
        return self.found[order]

    def at(self, order: int, a: e.Expr) -> Poly:
        value = self.context.algebra.normal(substitute(self[order].expr, {self.x: a}))
        return Poly({}) if self.context.algebra.vanishes(value) else value


def tight_places(problem: Inequality, x: e.Expr, hints: Sequence[e.Expr] = ()) -> list[e.Expr]:
    """Values of x, in terms of the other leaves, at which the gap is 0."""
    algebra = problem.context.algebra
    written = values(problem.gap.expr, problem.written)
    arguments = list(
        dict.fromkeys(
            algebra.normal(v.children[0]) for v in written if v.children and not isinstance(v, e.Integral)
        )
    )[:6]
    others = [leaf for leaf in problem.variables if leaf is not x]
    ties = [
        *arguments,
        *(u - Poly.number(1) for u in arguments),
        *(u - v for u, v in combinations(arguments, 2)),
    ]
    guesses = [
        *hints,
        e.ZERO,
        e.ONE,
        *others,
        *(end for _, end in problem.limits(x)),
        *(zero_of(tie, x) for tie in ties),
        *(-other for other in others),
        *(algebra.normal(e.call(f, other)).expr for other in others[:2] for f in _inverses(written)),
    ]
    places = (algebra.normal(guess).expr for guess in guesses if guess is not None)
    return [a for a in dict.fromkeys(places) if _is_tight(problem, x, a)]


def _inverses(written: Sequence[e.Expr]) -> list[str]:
    """A conjugate pair is tight where one variable is a function of the other."""
    used = {value.function for value in written if isinstance(value, e.Call)}
    return ["exp", "log"] if {"exp", "log"} <= used else []


def _is_tight(problem: Inequality, x: e.Expr, a: e.Expr) -> bool:
    there = substitute(problem.gap.expr, {x: a})
    return not problem.samples.seen(there) and not problem.value_at({x: a})


def difficulty(context: Context, poly: Poly) -> float:
    """A guess at the work in proving a sign."""
    algebra = context.algebra
    if not poly or not {1, -1} <= algebra.signs(poly.expr):
        return 0
    top = algebra.cleared(poly)[0]
    factors = [f for f, k in top.factors[1] if k % 2 and {1, -1} <= algebra.signs(f.expr)]
    total = 0.0
    for factor in factors:
        functions = [value for value in values(factor.expr) if leaves(value)]
        variables = leaves(factor.expr)
        # With no leaf outside its function, the value is just a bounded variable.
        is_mixed = bool(functions) and (len(functions) > 1 or any(atom in variables for atom in factor.atoms))
        weight = sum(1 if isinstance(value, e.Pow) else 4 for value in functions)
        total += (
            (weight if is_mixed else len(functions)) * len(variables) ** 0.5
            + len(factor.terms) / 10
            + factor.degree / 5
        )
    return total


def plans(problem: Inequality, hints: Sequence[e.Expr] = ()) -> list[Plan]:
    """The most promising first."""
    if any(map(has_kink, nodes(problem.gap.expr))) or len(problem.variables) > _MAX_VARIABLES:
        return []
    found: list[Plan] = []
    for x in problem.variables:
        tight = tight_places(problem, x, hints)
        ends = [end for _, end in problem.limits(x) if end not in tight]
        for quotient, divisor in rescaling.divisors(problem, x) if tight or ends else ():
            derivatives = Derivatives(problem.context, quotient, x)
            for a in (*tight[:3], *dict.fromkeys(_nearest(problem, x, ends))):
                problem.search.budget.check()
                if problem.samples.is_defined(substitute(quotient.expr, {x: a})):
                    found += _orders(problem, derivatives, divisor, a, a in tight)
    return sorted(found, key=lambda plan: plan.cost)


def _nearest(problem: Inequality, x: e.Expr, ends: Sequence[e.Expr]) -> Iterator[e.Expr]:
    """On each side of x, and any that vary."""
    for side in (1, -1):
        fixed = [end for end in ends if not leaves(end) and problem.samples.seen(x - end) == {side}]
        yield from sorted(fixed, key=lambda end: -side * problem.samples(end))[:1]
    yield from (end for end in ends if leaves(end))


def _orders(
    problem: Inequality, derivatives: Derivatives, divisor: e.Expr, a: e.Expr, is_tight: bool
) -> Iterator[Plan]:
    context, x, samples = problem.context, derivatives.x, problem.samples
    between, sides, polynomial = samples.moved(x, a), samples.signs(x - a), Poly({})
    function = e.Array((derivatives.var,), substitute(derivatives[0].expr, {x: derivatives.var}))
    spare = 3 if is_tight and len(problem.variables) == 1 else 2 if is_tight else 3
    for order in range(1, MAX_ORDER + 1 if len(problem.variables) == 1 else 5):
        try:
            coefficient, slope = derivatives.at(order - 1, a), derivatives[order]
        except IndexError:
            return
        term = coefficient.expr * (x - a) ** (order - 1) / factorial(order - 1)
        polynomial += context.algebra.normal(term)
        spare -= bool(polynomial)
        if not spare or not samples.is_defined(substitute(derivatives[order - 1].expr, {x: a})):
            return
        if -1 not in samples.seen(polynomial.expr) and (between.signs(slope.expr) * sides**order >= 0).all():
            cost = difficulty(context, slope) + difficulty(context, polynomial) + order / 4
            is_known = is_tight or any(
                x in leaves(value) for value in nodes(problem.gap.expr) if is_value(value)
            )
            cost += (divisor is not e.ONE) + (not is_tight) + (not is_known)
            yield Plan(x, a, order, function, divisor, polynomial, cost)
        if not slope:
            return


def carry_out(problem: Inequality, plan: Plan) -> s.Step | None:
    problem.search.budget.note("the signs of derivatives")
    if plan.divisor is e.ONE:
        return _Expansion(problem, plan).proof()
    if (scaled := rescaling.scaled_by(problem, plan.divisor)) is None:
        return None
    context, signs = scaled
    quotient = e.compare(at(plan.function, [plan.x]), problem.op)
    if not context.algebra.vanishes(context.algebra.normal(quotient.left * plan.divisor - problem.gap.expr)):
        return None
    proof = _Expansion(replace(problem, context=context, goal=quotient), plan).proof()
    return proof and rescaling.from_quotient(problem, signs, s.Fact(quotient, proof))


def prove_smooth(search: Search, context: Context, premise: e.Expr) -> s.Step | None:
    """The premise of Taylor's theorem: some conditions hold between two points, whichever is the larger."""

    def tactic(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
        places = [fact for fact in context.facts if isinstance(fact, e.Or) and fact not in known]
        if not places:
            return side_condition(search, context, goal) or original.tactic(original, context, goal)
        rest, cases = [fact for fact in context.facts if fact is not places[0]], places[0]
        branches = []
        for case in cases.parts:
            if (branch := search.prove(only(context, rest).assume(case), goal)) is None:
                return None
            branches.append(branch)
        return s.Cases(cases, s.EVIDENT, tuple(branches))

    original, known = search, set(context.facts)
    return replace(search, tactic=tactic).prove(context, premise)


class _Expansion:
    """The proof that a plan stands for."""

    def __init__(self, problem: Inequality, plan: Plan) -> None:
        self.problem, self.plan, self.search = problem, plan, problem.search
        (self.point,) = fresh([e.REAL], problem.context.taken(problem.goal, plan.function, plan.a))
        self.polynomial = e.compare(plan.polynomial.expr, ">=")

    def _taylor(self, smooth: s.Step, then: s.Step) -> s.Taylor:
        return s.Taylor(
            self.plan.function, self.plan.a, self.plan.x, self.plan.order, self.point, smooth, then
        )

    def proof(self) -> s.Step | None:
        problem, plan = self.problem, self.plan
        premise, rest = subgoals(self._taylor(s.EVIDENT, s.EVIDENT), problem.context, problem.goal)
        if (smooth := prove_smooth(self.search, premise.context, premise.goal)) is None:
            return None
        self.equation, placed = rest.context.facts[len(problem.context.facts) :][:2]
        assert isinstance(placed, e.Or)
        for op in (">", ">=") if problem.is_strict and plan.polynomial else (">=",):
            self.polynomial = e.compare(plan.polynomial.expr, op)
            if self._is_plausible(op) and (
                lower := self.search.within(0.5, lambda part: part.prove(problem.context, self.polynomial))
            ):
                break
        else:
            return None
        self.lower = [s.Fact(self.polynomial, lower)] if plan.polynomial else []
        self.op = ">" if problem.is_strict and self.polynomial.op != ">" else ">="
        self.slope = substitute(
            Derivatives(problem.context, problem.context.algebra.normal(at(plan.function, [plan.x])), plan.x)[
                plan.order
            ].expr,
            {plan.x: self.point},
        )
        context = only(rest.context, problem.context.facts)
        everywhere = e.compare(self.slope, ">=")
        if self.op == ">=" and plan.order % 2 == 0 and context.holds(everywhere):
            return self._taylor(smooth, self._sum(s.Fact(everywhere, s.EVIDENT), None))
        branches = []
        for side, case in zip((1, -1, 0), placed.parts, strict=True):
            if (branch := self._branch(context, case, side)) is None:
                return None
            branches.append(branch)
        return self._taylor(smooth, s.Cases(placed, s.EVIDENT, tuple(branches)))

    def _is_plausible(self, op: str) -> bool:
        return (
            op == ">="
            or bool(Derivatives(self.problem.context, self.plan.polynomial, self.plan.x).at(0, self.plan.a))
            or (0 not in self.problem.context.algebra.signs(self.plan.x - self.plan.a))
        )

    def _branch(self, context: Context, case: e.Expr, side: int) -> s.Step | None:
        x, a, inner = self.plan.x, self.plan.a, context.assume(case)
        if inner.is_absurd():
            return s.EVIDENT
        if not side:
            return in_case(self.search, only(inner, context.facts), self.problem.goal, e.compare(x, "==", a))
        if side not in self.problem.samples.seen(x - a) and (
            absurd := side_condition(self.search, inner, e.FALSE)
        ):
            return absurd
        beyond = e.compare(x, ">" if side > 0 else "<", a)
        carried, known = self._carried(inner, case)
        formula = e.compare(self.slope, self.op if side**self.plan.order > 0 else e.MIRRORED[self.op])
        apart = side_condition(self.search, only(inner, e.conjuncts(case)), beyond)
        proof = apart and self.search.prove(known, formula)
        if not apart or not proof:
            return None
        return self._sum(s.Fact(formula, having(carried, proof)), s.Fact(beyond, apart))

    def _carried(self, context: Context, case: e.Expr) -> tuple[list[s.Fact], Context]:
        """What is known of x and also holds of the point; and a context that has forgotten x, if that was all."""
        x, carried, is_all = self.plan.x, [], True
        about = [fact for fact in self.problem.facts if x in leaves(fact)]
        for fact in about:
            moved = substitute(fact, {x: self.point})
            assert isinstance(moved, e.Cmp)
            if context.holds(moved):
                continue
            if proof := side_condition(self.search.deeper(int(len(leaves(fact)) > 1)), context, moved):
                carried.append(s.Fact(moved, proof))
            else:
                is_all &= len(leaves(fact)) == 1 and context.algebra.difference(fact).degree == 1
        context = context.assume(*(fact.formula for fact in carried))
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
        lower = [s.Product(((Fraction(1), e.ONE),), (fact,)) for fact in self.lower]
        terms = product_of(e.negate(self.problem.goal)), remainder, *lower
        return s.Combine(terms, (s.Multiple(e.ONE, s.Fact(self.equation, s.EVIDENT)),))
