"""Why a float differs from the true value: a tie, an overflow, rounding, or none of these.

The formulas are worked again in intervals a little wider than floating point.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from flint import arb, fmpq

from derive.evaluate.numbers import Value
from derive.evaluate.point import Point, Position
from derive.examples.printed import as_float
from derive.examples.script import Values
from derive.examples.stepping import Copied, Floats
from derive.examples.working import UNNAMED, Entry, Working
from derive.model.binding import free_in_order, rewrite, substitute
from derive.model.expr import REAL, Call, Cmp, Expr, Pow, Ref, compare, lift
from derive.model.model import Definition

INTERVAL_BITS = 44
GAP = f"{UNNAMED}gap "
MAX_RESOLUTIONS = 729
LARGEST, SMALLEST = 1e308, 1e-308


def intervals(working: Working, floats: Floats, true: Values, widened: bool) -> Values:
    """Around each float, and if `widened` around the true value too. Subscripts and exponents stay whole."""
    model = working.model
    formulas = [*working.keys.values(), *(each.value for rule in model.steps.values() for each in rule)]
    whole = {name for name, symbol in model.symbols.items() if symbol.domain.index is not None}
    whole |= model.reach(*(node.exponent for node in model.nodes_below(*formulas) if isinstance(node, Pow)))

    def interval(name: str, position: Position, value: Value) -> Value:
        if name in whole and isinstance(value, fmpq) and value.q == 1:
            return value
        near = arb(float(floats[name][tuple(p - 1 for p in position)]))
        return near.union(arb(value)) if widened else near

    return {name: {p: interval(name, p, x) for p, x in entries.items()} for name, entries in true.items()}


def encloses(value: Value, near: float) -> bool:
    """With room for code that arranges the formula otherwise."""
    ball = arb(value)
    middle = as_float(ball)
    return (
        not ball.is_finite() or abs(near - middle) <= 4 * float(ball.rad()) + 1e-12 * abs(middle) + SMALLEST
    )


class _Open(Exception):
    """A comparison, named by the argument, could go either way."""


@dataclass(frozen=True, eq=False)
class _Wary(Copied):
    def entry(self, name: str, position: Position) -> Value:
        value = super().entry(name, position)
        if name.startswith(GAP) and isinstance(value, arb) and value.contains(0) and not value.is_zero():
            raise _Open((name, position))
        return value


class Ties:
    """The formulas, with a name for the difference of the two sides of each comparison."""

    def __init__(self, working: Working) -> None:
        self._working = working
        self._comparisons: dict[str, Expr] = {}
        self._definitions: dict[str, Definition] = {}
        for name, definition in working.model.definitions.items():
            self._definitions[name] = replace(definition, body=self._with_gaps(definition.body))

    def _with_gaps(self, expr: Expr) -> Expr:
        originals: dict[Expr, Expr] = {}

        def rule(node: Expr) -> Expr:
            is_sign = isinstance(node, Call) and node.function == "sign"
            if not (is_sign or isinstance(node, Cmp)) or any(index.axis == REAL for index in node.free):
                return node
            name, indices = f"{GAP}{len(self._comparisons)}", free_in_order(node)
            self._comparisons[name] = substitute(node, originals)
            sides = node.children
            self._definitions[name] = Definition(name, indices, sides[0] if is_sign else sides[0] - sides[1])
            gap = Ref(name, indices)
            marked = compare(gap, node.op) if isinstance(node, Cmp) else Call("sign", (gap,))
            originals[marked] = self._comparisons[name]
            return marked

        return rewrite(expr, rule)

    def deciding(
        self, formula: Expr, sizes: Mapping[str, int], values: Values, found: float, true: float
    ) -> Expr | None:
        """A comparison too close to call, which gives the true value one way and the found value another."""
        formula = self._with_gaps(formula)
        point = _Wary(replace(self._working.model, definitions=self._definitions), sizes, values)
        outcomes = list(islice(self._outcomes(formula, point), MAX_RESOLUTIONS))
        right = [signs for signs, value in outcomes if value is not None and encloses(value, true)]
        taken = [
            signs
            for signs, value in outcomes
            if (
                not abs(found) < LARGEST
                if value is None
                else encloses(value, found) and not encloses(value, true)
            )
        ]
        partings = [[e for e in signs if other.get(e) != signs[e]] for signs in taken for other in right]
        if not partings:
            return None
        name, position = min(partings, key=len)[0]
        indices = dict(zip(self._definitions[name].indices, map(lift, position), strict=True))
        return self._working.written(substitute(self._comparisons[name], indices))

    def _outcomes(self, formula: Expr, point: _Wary) -> Iterator[tuple[Mapping[Entry, Value], Value | None]]:
        """For each way of settling the open comparisons: their signs, and the value if there is one."""
        try:
            yield point.printed, point.value(formula)
        except ArithmeticError:
            yield point.printed, None
        except _Open as open_one:
            for sign in (0, 1, -1):
                settled = replace(point, printed={**point.printed, open_one.args[0]: fmpq(sign)})
                yield from self._outcomes(formula, settled)


def leaves_range(formula: Expr, point: Point) -> bool:
    """Whether a value on the way is too large for floating point, or too small."""
    for node in point.model.nodes_below(formula):
        indices = free_in_order(node)
        if all(index.axis != REAL for index in indices):
            for position in point.positions(tuple(index.axis for index in indices)):
                with suppress(ArithmeticError, TypeError):
                    size = abs(arb(point.value(node, dict(zip(indices, position, strict=True)))))
                    if size > LARGEST or 0 < size < SMALLEST:
                        return True
    return False
