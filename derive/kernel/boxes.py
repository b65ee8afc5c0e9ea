"""Branch and bound: a box is halved until, on each part, the claim holds or a given fails."""

from collections.abc import Sequence
from functools import cache

from flint import arb, ctx

from derive.calculus.partial import partial
from derive.kernel import intervals as iv
from derive.kernel.context import Context, require
from derive.kernel.intervals import Enclosure, Interval
from derive.kernel.rules import Subgoal, subgoals
from derive.kernel.steps import EVIDENT, Fact, Step
from derive.model import expr as e
from derive.model.binding import fresh, names_in, substitute
from derive.model.node import Node

Box = tuple[Interval, ...]

PRECISION = 100
CONVEX, HOLDS = -1, -2  # how a part is settled; HOLDS - n says that the n-th given fails there


class Span(Node):
    """One side of the box. An end that is missing is infinite."""

    variable: e.Expr
    low: e.Expr | None
    high: e.Expr | None
    proof: Step


class Boxes(Step):
    """The goal is evident from `claim`, an inequality that interval arithmetic shows.

    `tree` lists the parts in prefix order: the number of the side that is halved, or how the part is settled.
    Enclosures use the mean value theorem, nested `order` times. A CONVEX part is joined to `centre` by a box
    on which the claim's gap is strictly convex. `at_centre` proves the gap flat and not negative there.
    """

    claim: e.Cmp
    spans: tuple[Span, ...]
    givens: tuple[Fact, ...]
    order: int
    tree: tuple[int, ...]
    centre: tuple[e.Expr, ...]
    at_centre: Step


def cut(side: Interval) -> arb:
    low, high = side
    if low.is_finite() and high.is_finite():
        return min(max(((low + high) / 2).mid(), low), high)
    return (2 * low + 1).mid() if low >= 0 else (2 * high - 1).mid() if high <= 0 else iv.NOUGHT


def halves(box: Box, side: int) -> list[Box]:
    (low, high), middle = box[side], cut(box[side])
    return [(*box[:side], half, *box[side + 1 :]) for half in ((low, middle), (middle, high))]


class Problem:
    """The claim and the negated givens, each as a gap that is to be positive, in variables of their own."""

    def __init__(self, context: Context, step: Boxes) -> None:
        formulas = [step.claim, *(e.negate(given.formula) for given in step.givens)]
        self.step, self.values = step, [span.variable for span in step.spans]
        self.vars = fresh([e.REAL] * len(self.values), names_in(*formulas, *self.values, *step.centre))
        self.gaps: list[tuple[e.Expr, bool]] = []
        for formula in formulas:
            assert isinstance(formula, e.Cmp)
            require(formula.op not in ("==", "!="), "boxes take inequalities only")
            gap = formula.left - formula.right if ">" in formula.op else formula.right - formula.left
            gap = substitute(gap, dict(zip(self.values, self.vars, strict=True)))
            self.gaps.append((gap, "=" not in formula.op))
        self.slopes = cache(lambda gap: [partial(context.model, gap, v) for v in self.vars])
        constant = Enclosure({})
        self.centre = [constant(value) for value in step.centre]
        self.box: Box = tuple(
            (constant(s.low)[0] if s.low else iv.LINE[0], constant(s.high)[1] if s.high else iv.INFINITY)
            for s in step.spans
        )

    def over(self, box: Sequence[Interval]) -> Enclosure:
        return Enclosure(dict(zip(self.vars, box, strict=True)))

    def _mean_value(self, value: Interval, slopes: Sequence[Interval], box: Box, point: Box) -> Interval:
        for slope, side, place in zip(slopes, box, point, strict=True):
            value = iv.plus(value, iv.times(slope, iv.minus(side, place)))
        return value

    def holds(self, number: int, box: Box) -> tuple[bool, list[Interval]]:
        """Whether one gap is seen to be positive; and its slopes, if they were needed."""
        (gap, is_strict), over = self.gaps[number], self.over(box)
        middle = tuple((cut(side),) * 2 for side in box)
        at_middle, slopes = self.over(middle), []

        @cache
        def enclosed(expr: e.Expr, order: int) -> Interval:
            if order <= 0:
                return over(expr)
            inner = [enclosed(slope, order - 1) for slope in self.slopes(expr)]
            return iv.meet(over(expr), self._mean_value(at_middle(expr), inner, box, middle))

        if (least := over(gap)[0]) <= 0 and over.is_smooth:
            slopes = [enclosed(slope, self.step.order - 1) for slope in self.slopes(gap)]
            ends = (
                low if d[0] >= 0 else high if d[1] <= 0 else iv.INFINITY
                for d, (low, high) in zip(slopes, box, strict=True)
            )
            point = tuple((end, end) if end.is_finite() else m for end, m in zip(ends, middle, strict=True))
            if over.is_smooth:
                least = max(least, self._mean_value(self.over(point)(gap), slopes, box, point)[0])
        return least > 0 if is_strict else least >= 0, slopes

    def is_convex(self, box: Box) -> bool:
        """Whether every pivot of the Hessian is positive, between the box and the centre."""
        gap, over = (
            self.gaps[0][0],
            self.over([iv.hull(*pair) for pair in zip(box, self.centre, strict=True)]),
        )
        over(gap)
        rows = [[over(d) for d in self.slopes(slope)[: n + 1]] for n, slope in enumerate(self.slopes(gap))]
        for k, pivot in enumerate(rows):
            if not pivot[k][0] > 0:
                return False
            for i in range(k + 1, len(rows)):
                for j in range(k + 1, i + 1):
                    product = iv.raised(rows[i][k], 2) if i == j else iv.times(rows[i][k], rows[j][k])
                    rows[i][j] = iv.minus(rows[i][j], iv.times(product, iv.raised(pivot[k], -1)))
        return over.is_smooth

    def at_centre(self) -> e.Expr:
        (gap, is_strict), centre = self.gaps[0], self.step.centre
        there = dict(zip(self.vars, centre, strict=True))
        distance = e.add(*((value - c) ** 2 for value, c in zip(self.values, centre, strict=True)))
        return e.all_of(
            e.compare(substitute(gap, there), ">="),
            *(e.compare(substitute(slope, there), "==") for slope in self.slopes(gap)),
            e.compare(distance, ">") if is_strict else e.TRUE,
        )


def within(span: Span) -> e.Expr:
    ends = ((">=", span.low), ("<=", span.high))
    return e.all_of(*(e.compare(span.variable, op, end) for op, end in ends if end))


@subgoals.register
def _boxes(step: Boxes, context: Context, goal: e.Expr) -> list[Subgoal]:
    require(1 <= step.order <= 6, "an enclosure has no such order")
    with ctx.workprec(PRECISION):
        problem = Problem(context, step)
        parts = [problem.box]
        for code in step.tree:
            box = parts.pop()
            if code >= 0:
                parts += reversed(halves(box, code))
            else:
                is_settled = problem.is_convex(box) if code == CONVEX else problem.holds(HOLDS - code, box)[0]
                require(is_settled, "a box is not settled")
    require(not parts, "a box is left over")
    return [
        *(Subgoal(context, within(span), span.proof) for span in step.spans),
        *(Subgoal(context, given.formula, given.proof) for given in step.givens),
        *([Subgoal(context, problem.at_centre(), step.at_centre)] if CONVEX in step.tree else []),
        Subgoal(context.assume(step.claim), goal, EVIDENT),
    ]
