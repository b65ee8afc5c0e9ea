"""Unspecified functions and their integrals, through the mean value theorem."""

from collections.abc import Iterator
from itertools import combinations

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.rules import subgoals
from derive.model import expr as e
from derive.model.binding import fresh, names_in
from derive.prove.analysis.inequality import in_case
from derive.prove.analysis.taylor import prove_smooth
from derive.prove.analysis.terms import is_leaf, nodes, only
from derive.prove.polynomial import combine
from derive.prove.search import Search

_MAX_PAIRS = 10


def _atoms(context: Context, goal: e.Expr) -> list[e.Expr]:
    formulas = [formula for formula in (goal, *context.facts) if isinstance(formula, e.Cmp)]
    found = list(nodes(*(context.algebra.difference(formula).expr for formula in formulas)))
    for atom in found:
        if isinstance(atom, e.Apply):
            found += [node for node in nodes(*atom.args) if node not in found]
    return found


def increasing_facts(search: Search, context: Context, atoms: list[e.Expr]) -> Iterator[s.Fact]:
    """Two values of an increasing function are in the order of their arguments."""
    symbols = context.model.symbols
    applied = [a for a in atoms if isinstance(a, e.Apply) and a.order == 0 and a.name in symbols]
    pairs = [
        (a, b) for a, b in combinations(applied, 2) if a.name == b.name and symbols[a.name].domain.increasing
    ]
    for first, second in pairs[:_MAX_PAIRS]:
        (a,), (b,) = first.args, second.args
        var, point = fresh([e.REAL] * 2, context.taken(first, second))
        function = e.Array((var,), e.Apply(first.name, 0, (var,)))
        product, apart = (second - first) * (b - a), e.compare(a, "!=", b)
        known = s.EVIDENT if context.holds(apart) else combine(context, apart, search.deeper(0).budget)
        # The difference quotient is a value of the derivative, so its sign gives both facts.
        for formula in (
            e.compare(product, ">" if known else ">="),
            *([] if known else [e.compare(product, ">=")]),
        ):
            premise, rest = subgoals(
                s.Taylor(function, a, b, 1, point, s.EVIDENT, s.EVIDENT), context, formula
            )
            if not premise.context.holds(premise.goal):
                break
            equation = rest.context.facts[len(context.facts)]
            extra = [s.Fact(apart, known)] if known else []
            if proof := combine(only(rest.context, [equation]), formula, search.deeper(0).budget, extra):
                yield s.Fact(formula, s.Taylor(function, a, b, 1, point, s.EVIDENT, proof))
                break


def _intervals(context: Context, goal: e.Expr) -> Iterator[tuple[e.Array, e.Expr, e.Expr]]:
    """A function and two points, for the goal's integrals: between two upper limits, or else over one's range."""
    own = context.algebra.difference(goal).expr if isinstance(goal, e.Cmp) else e.ZERO
    integrals = [node for node in nodes(own) if isinstance(node, e.Integral)]
    (var,) = fresh([e.REAL], context.taken(own) | names_in(*(i.integrand.vars[0] for i in integrals)))
    for first, second in combinations(integrals, 2):
        if (first.integrand, first.lower) == (second.integrand, second.lower):
            yield e.Array((var,), e.Integral(first.integrand, first.lower, var)), first.upper, second.upper
    for integral in integrals:
        if is_leaf(integral) or len(integrals) == 1:
            yield (
                e.Array((var,), e.Integral(integral.integrand, integral.lower, var)),
                integral.lower,
                integral.upper,
            )


def by_mean_value(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """An integral is its length times one value of the integrand."""
    used = {fact.left for fact in context.facts if isinstance(fact, e.Cmp) and fact.op == "=="}
    for function, a, b in _intervals(context, goal):
        (point,) = fresh([e.REAL], context.taken(goal, function, a, b) | names_in(*function.vars))
        premise, rest = subgoals(s.Taylor(function, a, b, 1, point, s.EVIDENT, s.EVIDENT), context, goal)
        equation, placed = rest.context.facts[-2:]
        if not isinstance(equation, e.Cmp) or not isinstance(placed, e.Or) or equation.left in used:
            continue
        search.budget.note("the mean value theorem")
        if (smooth := prove_smooth(search, premise.context, premise.goal)) is None:
            continue
        inner, branches = only(rest.context, rest.context.facts[:-1]), []
        for case in placed.parts:
            *_, last = e.conjuncts(case)
            assert isinstance(last, e.Cmp)
            if (branch := in_case(search, inner.assume(case), goal, last)) is None:
                break
            branches.append(branch)
        else:
            return s.Taylor(function, a, b, 1, point, smooth, s.Cases(placed, s.EVIDENT, tuple(branches)))
    return None


def monotone_facts(search: Search, context: Context, goal: e.Expr) -> list[s.Fact]:
    if not any(symbol.domain.increasing for symbol in context.model.symbols.values()):
        return []
    return list(increasing_facts(search, context, _atoms(context, goal)))
