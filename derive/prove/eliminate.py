"""Use one fact to cancel an atom of the goal, and prove what is left by any tactic."""

from collections.abc import Iterator

from derive.calculus.poly import Poly
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.rules import oriented
from derive.model import expr as e
from derive.prove.doubt import seems_false
from derive.prove.polynomial import combine
from derive.prove.reading import goal_poly
from derive.prove.search import Search

_MAX_REMAINDERS = 3


def _remainders(context: Context, goal: e.Cmp, fact: e.Cmp) -> Iterator[e.Expr]:
    algebra, poly = context.algebra, goal_poly(context, goal)
    side = oriented(algebra, fact)
    # Function values first: they are what the other tactics can do least with.
    for atom in sorted(set(side.atoms) & set(poly.atoms), key=lambda a: (not isinstance(a, e.Call), a.key)):
        ours, theirs = poly.by_power(atom), side.by_power(atom)
        if (
            isinstance(atom, e.Call | e.Sum | e.Ref)
            and max(ours) == max(theirs) == 1
            and len(theirs[1].terms) == 1
        ):
            multiplier = algebra.product(ours[1], algebra.inverse(theirs[1]))
            rest: Poly = poly - algebra.product(multiplier, side)
            if atom not in rest.atoms and (fact.op == "==" or -1 not in algebra.signs(multiplier.expr)):
                yield rest.expr


def by_elimination(search: Search, context: Context, goal: e.Expr, fact: e.Cmp) -> s.Step | None:
    """`fact` is one of the context's."""
    if not isinstance(goal, e.Cmp) or "!=" in (goal.op, fact.op) or (goal.op == "==" != fact.op):
        return None
    op = e.MIRRORED[goal.op] if "<" in goal.op else goal.op
    for rest in list(dict.fromkeys(_remainders(context, goal, fact)))[:_MAX_REMAINDERS]:
        left = e.compare(rest, ">=" if op == ">" and "=" not in fact.op else op)
        finish = combine(context, goal, search.at_effort(0).budget, [s.Fact(left, s.EVIDENT)])
        if (
            finish
            and not seems_false(context, left, search.budget)
            and (proof := search.deeper().using(fact).prove(context, left))
        ):
            return combine(context, goal, search.at_effort(0).budget, [s.Fact(left, proof)])
    return None
