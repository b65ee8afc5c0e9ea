"""Rational bounds on values, shown by one evaluation in interval arithmetic."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor, log10

from flint import arb, ctx

from derive.kernel.boxes import HOLDS, PRECISION, Boxes, Problem, Span
from derive.kernel.context import Context
from derive.kernel.intervals import Interval
from derive.kernel.steps import EVIDENT, Fact
from derive.model import expr as e
from derive.prove.analysis.terms import leaves

_LARGEST = 1e30


def at_once(context: Context, claim: e.Cmp, spans: Sequence[Span] = ()) -> Boxes | None:
    if claim.op in ("==", "!="):
        return None
    step = Boxes(claim, tuple(spans), (), 1, (HOLDS,), (), EVIDENT)
    with ctx.workprec(PRECISION):
        problem = Problem(context, step)
        return step if problem.holds(0, problem.box)[0] else None


def rounded(value: float, digits: int, upward: bool) -> Fraction:
    unit = Fraction(10) ** (floor(log10(max(abs(value), 1e-12))) + 1 - digits)
    return (ceil if upward else floor)(Fraction(value) / unit) * unit


def enclosure(context: Context, value: e.Expr, spans: Sequence[Span] = ()) -> Interval:
    step = Boxes(e.compare(value, ">"), tuple(spans), (), 1, (), (), EVIDENT)
    with ctx.workprec(PRECISION):
        problem = Problem(context, step)
        return problem.over(problem.box)(problem.gaps[0][0])


def bounds_on(context: Context, value: e.Expr, digits: int, spans: Sequence[Span] = ()) -> list[Fact]:
    """Those that the sign rules do not give already."""
    spans, facts = [span for span in spans if span.variable in leaves(value)], []
    for end, op in zip(enclosure(context, value, spans), "><", strict=True):
        if abs(end) < arb(_LARGEST):
            claim = e.compare(value, op + "=" * bool(spans), rounded(float(end), digits, op == "<"))
            if not context.holds(claim) and (proof := at_once(context, claim, spans)):
                facts.append(Fact(claim, proof))
    return facts
