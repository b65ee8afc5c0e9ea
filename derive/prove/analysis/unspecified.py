"""Unspecified functions and their integrals, through the mean value theorem."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.rules import subgoals
from derive.model import expr as e
from derive.model.binding import at, fresh, names_in
from derive.prove.analysis.inequality import in_case, product_of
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


def _ordered(search: Search, context: Context, name: str, a: e.Expr, b: e.Expr) -> s.Fact | None:
    """Two values of an increasing function are in the order of their arguments."""
    order, budget = None, search.at_effort(0).budget
    for formula in (e.compare(b, op, a) for op in (">", "<", "!=")):
        if proof := s.EVIDENT if context.holds(formula) else combine(context, formula, budget):
            order = s.Fact(formula, proof)
            break
    var, point = fresh([e.REAL] * 2, context.taken(a, b) | {name})
    function, slope = e.Array((var,), e.Apply(name, 0, (var,))), e.compare(e.Apply(name, 1, (point,)), ">")
    low, high = at(function, [a]), at(function, [b])
    if order and order.formula.op != "!=":
        claim, factor = e.compare(high, order.formula.op, low), e.lift(1 if order.formula.op == ">" else -1)
    else:
        claim, factor = e.compare((high - low) * (b - a), ">" if order else ">="), b - a
    rise = (
        product_of(slope, order) if order else s.Product(((Fraction(1), b - a),), (s.Fact(slope, s.EVIDENT),))
    )
    premise, rest = subgoals(s.Taylor(function, a, b, 1, point, s.EVIDENT, s.EVIDENT), context, claim)
    equation = rest.context.facts[len(context.facts)]
    if not isinstance(equation, e.Cmp) or not context.holds(premise.goal):
        return None
    step = s.Combine((product_of(e.negate(claim)), rise), (s.Multiple(factor, s.Fact(equation, s.EVIDENT)),))
    return s.Fact(claim, s.Taylor(function, a, b, 1, point, s.EVIDENT, step))


def increasing_facts(search: Search, context: Context, atoms: Sequence[e.Expr]) -> list[s.Fact]:
    rising = {name for name, symbol in context.model.symbols.items() if symbol.domain.increasing}
    applied = [
        atom for atom in atoms if isinstance(atom, e.Apply) and atom.order == 0 and atom.name in rising
    ]
    pairs = [(first, second) for first, second in combinations(applied, 2) if first.name == second.name]
    facts = (_ordered(search, context, f.name, f.args[0], g.args[0]) for f, g in pairs[:_MAX_PAIRS])
    return [fact for fact in facts if fact]


def _intervals(context: Context, goal: e.Expr) -> Iterator[tuple[e.Array, e.Expr, e.Expr]]:
    """A function and two points: the upper limits of two integrals in the goal, or both limits of one."""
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
    return increasing_facts(search, context, _atoms(context, goal))
