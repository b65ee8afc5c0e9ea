"""Take an activation off a difference: f(a) - f(b) is no larger than its steepest slope times a - b."""

from collections.abc import Iterator
from fractions import Fraction

from derive.calculus.poly import Poly
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.doubt import seems_false
from derive.prove.polynomial import combine
from derive.prove.reading import explicit, goal_poly, opened_once, written_nodes
from derive.prove.search import Search
from derive.prove.sized.views import quotient

_SLOPES = (Fraction(1, 4), Fraction(1))


def _opened(context: Context, expr: e.Expr) -> e.Expr:
    inside = opened_once(context, expr)
    return _opened(context, inside) if inside else expr


def _run(context: Context, rise: e.Expr) -> e.Expr | None:
    """The a - b of f(a) - f(b)."""
    match _opened(context, rise):
        case e.Add((first, e.Mul((e.MINUS_ONE, second)))):
            match _opened(context, first), _opened(context, second):
                case e.Call(f, (a,)), e.Call(g, (b,)) if f == g:
                    return explicit(context, a - b)
    return None


def _bounds(context: Context, goal: e.Expr) -> Iterator[e.Cmp]:
    """Each square or absolute value of such a difference, under what may bound it, tightest first."""
    for node in written_nodes(context, goal):
        match node:
            case e.Pow(rise, e.Num(2)) if run := _run(context, rise):
                yield from (e.Cmp("<=", explicit(context, node), k**2 * run**2) for k in _SLOPES)
            case e.Call("abs", (rise,)) if run := _run(context, rise):
                yield from (e.Cmp("<=", explicit(context, node), k * e.call("abs", run)) for k in _SLOPES)


def _with_bound(context: Context, goal: e.Cmp, bound: e.Cmp) -> e.Cmp | None:
    """The stronger goal that has the right side of the bound in place of its left."""
    left = context.algebra.normal(bound.left).ordered
    if not left or not left[0][0]:
        return None
    shares = ((quotient(m, left[0][0]), c / left[0][1]) for m, c in goal_poly(context, goal).ordered)
    weight = Poly.collect((m, -c) for m, c in shares if m is not None)
    if not weight or -1 in context.algebra.signs(weight.expr):
        return None
    if bound.left in goal.children:
        return goal.map(lambda side: bound.right if side is bound.left else side)
    smaller, larger = goal.children[:: 1 if "<" in goal.op else -1]
    return e.Cmp(goal.op.replace(">", "<"), smaller + weight.expr * (bound.right - bound.left), larger)


def by_lipschitz(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    if not isinstance(goal, e.Cmp) or goal.op in ("==", "!="):
        return None
    for bound in _bounds(context, goal):
        rest = None if bound.left in search.used else _with_bound(context, goal, bound)
        if rest is None or seems_false(context, bound, search.budget):
            continue
        inner = search.using(bound.left)
        if seems_false(context, rest, search.budget) or not (proof := inner.prove(context, rest)):
            return None
        slope = inner.shallow().prove(context, bound)
        return slope and combine(
            context, goal, search.at_effort(0).budget, [s.Fact(rest, proof), s.Fact(bound, slope)]
        )
    return None
