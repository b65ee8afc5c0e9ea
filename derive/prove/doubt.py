"""A quick look for a counterexample to a subgoal, so that the search does not try to prove what is false."""

from contextlib import suppress
from dataclasses import replace

from derive.calculus.conditions import conditions_of
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import closed
from derive.model.errors import TooLarge
from derive.model.model import Claim, Symbol
from derive.prove.budget import Budget, OutOfTime
from derive.prove.refute import find_counterexample


def seems_false(context: Context, goal: e.Expr, budget: Budget) -> bool:
    model = context.model
    facts = [*context.facts, *(e.Cmp("==", atom, value) for atom, value in context.algebra.values.items())]
    if context.algebra.sizes or any(v.axis == e.REAL for formula in (goal, *facts) for v in formula.free):
        return False
    local = [*(fact for fact in facts if fact.free), conditions_of(model).defined(goal, False)]
    if context.vectors:
        model = replace(
            model, symbols={**model.symbols, **{n: Symbol(n, (axis,)) for n, axis in context.vectors.items()}}
        )
    claim = Claim(
        "", closed(e.implies(e.all_of(*local), goal)), tuple(fact for fact in facts if not fact.free)
    )
    with suppress(OutOfTime, TooLarge):
        return (
            find_counterexample(model, claim, replace(budget.share(0.1, 0), tried={}), tidy=False) is not None
        )
    return False
