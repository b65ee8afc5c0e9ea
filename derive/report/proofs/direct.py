"""A comparison by one calculation: the sides are worked until they meet, or the sign is plain."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from derive.calculus.simplify.surface import QUALITIES, Surface
from derive.calculus.simplify.trees import size, tidy
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.report.blocks import Block, Chain, Inline, Link
from derive.report.proofs.desk import MAX_SHOWN, Desk, confirmed, operators_in
from derive.report.proofs.signs import Signed, SignReader
from derive.report.proofs.working import Line, Working, are_alike, visible

_MAX_UNFOLDINGS = 10
_MAX_EXPANSION = 200


class Shown(NamedTuple):
    blocks: list[Block]  # none if `reasons` say it all
    reasons: tuple[e.Expr | str, ...] = ()


def chain(desk: Desk, lines: Sequence[Line], *more: Link) -> Chain:
    voice = desk.voice
    return Chain(voice.side(lines[0].expr), [*(voice.link("==", *line) for line in lines[1:]), *more])


def larger_less_smaller(formula: e.Cmp) -> e.Expr:
    larger, smaller = formula.children[:: -1 if "<" in formula.op else 1]
    return larger - smaller


def _run(
    sides: Sequence[Working], is_enough: Callable[..., object], choose: Callable[[], list[e.Expr | str]]
) -> bool:
    """Calculus first, then algebra, and a definition put in only when nothing else helps.

    `is_enough` judges the last lines, and may be asked about a line before it is added.
    """
    polished = {side.last for side in sides[1:]}
    for _ in range(_MAX_UNFOLDINGS):
        for side in sides:
            while not is_enough() and side.advance():
                pass
        if is_enough():
            return True
        for side in sides:
            if side.last not in polished and side.polish(is_enough):
                return True
            polished.add(side.last)
        if any(side.advance() for side in sides):
            continue
        if not any(
            [side.unfold(what) for side in sides if what in side.foldable()].count(True) for what in choose()
        ):
            break
    return bool(is_enough())


def worked_out(desk: Desk, context: Context, expr: e.Expr) -> list[Line]:
    """Down to its shortest form in the author's names."""
    side = Working(desk, context, expr, (), set())
    with suppress(TooLarge):
        _run([side], lambda line=None: False, list)
    return side.lines


def by_sign(desk: Desk, context: Context, goal: e.Cmp, may_leap: bool = False) -> Shown | None:
    """With `may_leap`, the last line may be a known fact in another form. Raises TooLarge."""
    if goal.right is e.ZERO or goal.left is e.ZERO:
        start, op = (goal.left, goal.op) if goal.right is e.ZERO else (goal.right, e.MIRRORED[goal.op])
    else:
        start, op = larger_less_smaller(goal), goal.op.replace("<", ">")
    if size(start) > MAX_SHOWN:
        return None
    side, wanted = Working(desk, context, start, (), set()), e.SIGNS[op]
    reader = SignReader(desk, context, 0 not in wanted or op == "==")

    def plain_sign(line: e.Expr | None = None) -> Signed | None:
        signed = reader.of_line(line or side.last)
        return signed if signed.signs <= wanted else None

    _run([side], plain_sign, side.foldable)
    if (signed := plain_sign()) is None:
        signed = SignReader(desk, context, reader.is_strict, may_leap=True).looked_up(start)
        if not may_leap or not signed.signs <= wanted:
            return None
        side.lines = worked_out(desk, context, start) if operators_in(start) else side.lines[:1]
    if len(side.lines) == 1:
        return Shown([], signed.reasons)
    ending = (
        []
        if side.last is e.ZERO and op == "=="
        else [desk.voice.link(op, e.ZERO, desk.because(signed.reasons))]
    )
    return Shown([chain(desk, side.lines, *ending)], signed.reasons)


def equal(desk: Desk, context: Context, a: e.Expr, b: e.Expr, *ending: Link) -> list[Block] | None:
    """From `a` to `b`, and then `ending`. None if they are not found equal. Raises TooLarge."""
    if size(a) + size(b) > 2 * MAX_SHOWN:
        return None
    shared, unfolded = set(operators_in(a)) & set(operators_in(b)), set[str]()
    left, right = (Working(desk, context, start, shared, unfolded) for start in (a, b))
    surfaces = [
        Surface(context.algebra, frozenset(list(QUALITIES)[:count])) for count in range(len(QUALITIES) + 1)
    ]

    def differing() -> list[e.Expr | str]:
        gap = surfaces[-1].revealed(surfaces[-1].normal(left.last - right.last).expr)
        found = [w for w in (*left.foldable(), *right.foldable()) if w in gap.names or w in gap.walk()]
        order = [*desk.model.definitions][::-1]
        return sorted(found, key=lambda what: order.index(what) if isinstance(what, str) else -1)

    if _run([left, right], lambda line=None: surfaces[0].agree(left.last, right.last), differing):
        bridge = _bridge(left, right.last, surfaces[0])
    elif quality := next(
        (q for q, s in zip(QUALITIES, surfaces[1:], strict=True) if s.agree(left.last, right.last)), None
    ):
        bridge = [Line(right.last, desk.by_quality(quality, left.last + right.last))]
    elif not operators_in(e.Add((left.last, right.last))) and confirmed(context, left.last, right.last):
        bridge = [Line(right.last, _by_functions(left.last + right.last))]
    else:
        return None
    if _is_drudgery(lines := [*left.lines, *bridge, *right.lines[1:]]):
        reasons = desk.voice.say("{}", [line.reason for line in lines if line.reason])
        return [chain(desk, [Line(a), Line(b, reasons)], *ending)]
    if len(right.lines) > 3:
        return [
            chain(desk, [*left.lines, *bridge]),
            desk.voice.paragraph("The other side comes to the same:"),
            chain(desk, right.lines, *ending),
        ]
    back = [
        Line(before.expr, after.reason) for before, after in zip(right.lines, right.lines[1:], strict=False)
    ]
    lines = [*left.lines, *bridge, *reversed(back)]
    return [chain(desk, lines, *ending)] if lines[1:] or ending else []


def _is_drudgery(lines: Sequence[Line]) -> bool:
    """Long lines of plain expansion teach nothing: a reader does better to expand for themselves."""
    return sum(size(line.expr) for line in lines[1:]) > _MAX_EXPANSION and not any(
        operators_in(line.expr) for line in lines
    )


def _bridge(left: Working, target: e.Expr, surface: Surface) -> list[Line]:
    """The lines between two forms that school algebra makes equal."""
    if are_alike(left.last, target) and (left.lines[1:] or left.last is target):
        left.lines[-1] = Line(target, left.lines[-1].reason)
        return []
    middle = left.multiplied_out(surface)
    if middle is None:
        is_factored = not isinstance(tidy(target), e.Add | e.Num) and isinstance(left.last, e.Add)
        return [Line(target, ("factor" if is_factored else "check by multiplying out",))]
    if are_alike(middle.expr, target):
        return [Line(target, middle.reason)]
    return [middle, Line(target, ("regroup" if isinstance(tidy(target), e.Add) else "factor",))]


def _by_functions(expr: e.Expr) -> Inline:
    nodes = list(visible(expr))
    names = list(dict.fromkeys(n.function for n in nodes if isinstance(n, e.Call) and n.args))
    if any(isinstance(n, e.Where) for n in nodes):
        return ("compare the two on each branch",)
    if names:
        return (f"properties of {', '.join(names)}",)
    return ("work out the integral" if any(isinstance(n, e.Integral) for n in nodes) else "simplify",)


def directly(desk: Desk, context: Context, goal: e.Cmp, may_leap: bool = False) -> Shown | None:
    with suppress(TooLarge):
        if goal.op == "==" and (blocks := equal(desk, context, goal.left, goal.right)) is not None:
            return Shown(blocks)
        return by_sign(desk, context, goal, may_leap)
    return None
