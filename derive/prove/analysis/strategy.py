"""From any goal to lemmas, unspecified functions, or an inequality to study."""

from collections.abc import Sequence
from functools import partial

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.prove.analysis import relaxation, unspecified
from derive.prove.analysis.constants import at_once
from derive.prove.analysis.inequality import Inequality, having
from derive.prove.analysis.schedule import by_any_tactic
from derive.prove.analysis.terms import has_kink, is_rational, leaves, nodes, only, opened_comparison, pruned
from derive.prove.polynomial import combine
from derive.prove.search import Search

_MAX_DEPTH = 8


def prove_analytic(
    search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact] = ()
) -> s.Step | None:
    """Prove a comparison, or `false`, that `combine` alone did not."""
    if not isinstance(goal, e.Cmp) and goal is not e.FALSE:
        return None
    return _analyse(Search(search.budget, _subgoal), context, goal, extra)


def _subgoal(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    if context.is_absurd():
        return s.EVIDENT
    if not isinstance(goal, e.Cmp) and goal is not e.FALSE:
        return None
    return combine(context, goal, search.deeper(0).budget) or _analyse(search, context, goal, ())


def _analyse(search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact]) -> s.Step | None:
    if search.depth > _MAX_DEPTH:
        return None
    inner, context = search.deeper(), pruned(context)
    if isinstance(goal, e.Cmp):
        written = opened_comparison(context, goal)
        if not leaves(written) and (evaluated := at_once(context, written)):
            return evaluated
    if monotone := unspecified.monotone_facts(search, context, goal):
        extra = [*extra, *monotone]
        if proof := combine(context, goal, search.budget, extra):
            return proof
    if proof := relaxation.by_lemmas(search, context, goal, extra, effort=0):
        return proof
    if not search.budget.effort:
        return None
    if signs := _argument_signs(context):
        proof = search.prove(context.assume(*(fact.formula for fact in signs)), goal)
        return proof and having(signs, proof)
    if isinstance(goal, e.Cmp) and _has_settled_kink(context, goal):
        # Under another unfolding the sign rules might not settle it again.
        proof = _analyse(search, context, written, extra)
        return proof and s.Have(written, proof, s.EVIDENT)
    is_screened = False
    if isinstance(goal, e.Cmp) and goal.op not in ("==", "!="):
        problem = Inequality(inner, context, goal)
        if len(problem.samples) and not problem.looks_false:
            if proof := by_any_tactic(problem):
                return proof
            is_screened = not extra and not is_rational(problem.gap.expr)
    return (
        inner.within(0.5, lambda part: unspecified.by_mean_value(part, context, goal))
        or (
            None if search.depth else inner.within(0.6, lambda part: _by_refuting_a_fact(part, context, goal))
        )
        or (
            None
            if is_screened
            else relaxation.by_lemmas(inner, context, goal, extra, effort=1 + (not search.depth))
        )
    )


def _argument_signs(context: Context) -> list[s.Fact]:
    """From facts such as tanh(u) > 0."""
    found = []
    for fact in context.facts:
        match fact:
            case e.Cmp(op, e.Call(name, (u,)), e.ZERO) if FUNCTIONS[name].keeps_sign:
                if not context.holds(sign := e.compare(u, op)) and context.assume(e.negate(sign)).is_absurd():
                    found.append(s.Fact(sign, s.Absurd(s.EVIDENT)))
    return found


def _has_settled_kink(context: Context, goal: e.Cmp) -> bool:
    return any(map(has_kink, nodes(goal))) and not any(map(has_kink, nodes(opened_comparison(context, goal))))


def _by_refuting_a_fact(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """Where the functions are in a fact, prove that it would fail if the goal did."""
    if isinstance(goal, e.Cmp) and not is_rational(context.algebra.difference(goal).expr):
        return None
    inner = context.assume(e.negate(goal))
    for fact in reversed(context.facts):
        if (
            isinstance(fact, e.Cmp)
            and fact.op not in ("==", "!=")
            and not is_rational(context.algebra.difference(fact).expr)
        ):
            others, opposite = only(inner, [f for f in inner.facts if f is not fact]), e.negate(fact)
            if proof := search.within(0.5, partial(Search.prove, context=others, goal=opposite)):
                step = s.Have(opposite, proof, s.EVIDENT)
                return step if goal is e.FALSE else s.Absurd(step)
    return None
