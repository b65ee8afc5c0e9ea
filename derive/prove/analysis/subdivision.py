"""The search for a tree of boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isinf

from flint import ctx

from derive.kernel import boxes
from derive.kernel import intervals as iv
from derive.kernel import steps as s
from derive.model import expr as e
from derive.prove.analysis.inequality import Inequality
from derive.prove.analysis.terms import leaves, nodes

_NARROWEST = 1e-9
_FURTHEST = 300
_LOPSIDED = 16  # the largest ratio between two sides, each against its first length
_THOROUGH = 1000  # parts, from which a finer enclosure pays
_SMALL_FORMULA = 30  # nodes


@dataclass(frozen=True)
class Stuck:
    """Where halving did not help. A coordinate can be infinite."""

    point: dict[e.Expr, float]
    is_hopeless: bool  # more boxes would not do
    is_false: bool = False  # the claim fails there, and every cut holds


def subdivide(problem: Inequality, most: int, centre: Sequence[e.Expr] = ()) -> boxes.Boxes | Stuck:
    """With at most so many parts. The claim may be tight at `centre`, which has a value for each span."""
    problem.search.budget.note("interval arithmetic")
    spans, claim = problem.spans, problem.written
    variables = [span.variable for span in spans]
    givens = [fact for fact in problem.cuts if set(leaves(fact)) <= set(variables)]
    is_small = len(list(nodes(claim))) <= _SMALL_FORMULA
    order = 1 + is_small + (most > _THOROUGH) if len(spans) == 1 else 1

    def step(used: Sequence[e.Cmp], tree: Sequence[int], at_centre: s.Step = s.EVIDENT) -> boxes.Boxes:
        facts = tuple(s.Fact(given, s.EVIDENT) for given in used)
        return boxes.Boxes(claim, spans, facts, order, tuple(tree), tuple(centre), at_centre)

    with ctx.workprec(boxes.PRECISION):
        task = boxes.Problem(problem.context, step(givens, ()))
        is_bowl = bool(centre) and _is_bowl(task)
        at_centre = problem.side_condition(task.at_centre()) if is_bowl else None if centre else s.EVIDENT
        if at_centre is None:
            return Stuck({}, True)
        tree = _endless_tail(task) or _tree(problem, task, most)
    if isinstance(tree, Stuck):
        is_whole = set(variables) >= {leaf for fact in problem.cuts for leaf in leaves(fact)}
        return replace(tree, is_false=tree.is_false and is_whole)
    used = sorted({code for code in tree if code < boxes.HOLDS}, reverse=True)
    renumbered = {code: boxes.HOLDS - 1 - n for n, code in enumerate(used)}
    return step(
        [givens[boxes.HOLDS - 1 - code] for code in used], [renumbered.get(c, c) for c in tree], at_centre
    )


def _is_bowl(task: boxes.Problem) -> bool:
    slopes = map(task.over(task.centre), task.slopes(task.gaps[0][0]))
    return all(low <= 0 <= high for low, high in slopes) and task.is_convex(tuple(task.centre))


def _endless_tail(task: boxes.Problem) -> Stuck | None:
    """For one variable, a look far out before any work is spent nearer."""
    for half, far in ((0, -inf), (1, inf)) if len(task.box) == 1 else ():
        box = task.box
        while not box[0][half].is_finite() and _settled(task, box)[0] is None:
            if abs(boxes.cut(box[0])) > _FURTHEST:
                return Stuck({task.values[0]: far}, True)
            box = boxes.halves(box, 0)[half]
    return None


def _tree(problem: Inequality, task: boxes.Problem, most: int) -> list[int] | Stuck:
    tree, parts = list[int](), [task.box]
    lengths = [width if 0 < (width := float(high - low)) < inf else 8.0 for low, high in task.box]
    while parts:
        problem.search.budget.check()
        box = parts.pop()
        code, slopes = _settled(task, box)
        if code is None:
            code = _side(box, slopes, lengths)
            is_false = _fails_within(task, box)
            if code is None or len(tree) > 2 * most or is_false:
                places = (
                    float(low + high) / 2 if (low + high).is_finite() else _far(low, high)
                    for low, high in box
                )
                return Stuck(dict(zip(task.values, places, strict=True)), len(tree) <= 2 * most, is_false)
            parts += reversed(boxes.halves(box, code))
        tree.append(code)
    return tree


def _far(low: iv.arb, high: iv.arb) -> float:
    return -inf if high.is_finite() else inf


def _settled(task: boxes.Problem, box: boxes.Box) -> tuple[int | None, list[iv.Interval]]:
    is_shown, slopes = task.holds(0, box)
    if is_shown:
        return boxes.HOLDS, slopes
    for number in range(1, len(task.gaps)):
        if task.holds(number, box)[0]:
            return boxes.HOLDS - number, slopes
    return boxes.CONVEX if task.centre and task.is_convex(box) else None, slopes


def _fails_within(task: boxes.Problem, box: boxes.Box) -> bool:
    middle = task.over([(boxes.cut(side),) * 2 for side in box])
    return all(middle(gap)[1] < 0 for gap, _ in task.gaps)


def _side(box: boxes.Box, slopes: Sequence[iv.Interval], lengths: Sequence[float]) -> int | None:
    """The one to halve: an infinite one, or else that along which the slope is least certain."""
    widths = [float(high) - float(low) for low, high in box]
    if endless := [n for n, width in enumerate(widths) if isinf(width)]:
        nearest = min(endless, key=lambda n: abs(float(boxes.cut(box[n]))))
        return nearest if abs(boxes.cut(box[nearest])) < _FURTHEST else None
    shares = [width / length for width, length in zip(widths, lengths, strict=True)]
    if max(shares, default=0) < _NARROWEST:
        return None
    long = [n for n, share in enumerate(shares) if share * _LOPSIDED >= max(shares)]
    doubts = [min(float(high) - float(low), 1e30) * w for (low, high), w in zip(slopes, widths, strict=False)]
    return max(long, key=lambda n: (doubts[n] if doubts else 0, shares[n]))
