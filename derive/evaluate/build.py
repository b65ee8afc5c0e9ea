"""Points from values written in the expression language, and whether they lie in their domains."""

from collections.abc import Callable, Mapping
from typing import Any

from flint import ctx

from derive.evaluate.numbers import Undecided
from derive.evaluate.point import Point, Position
from derive.model.expr import Expr, Holds, Ref, compare, size_of
from derive.model.load import scope_of
from derive.model.model import Model
from derive.model.values import sizes_of

PRECISIONS = (128, 512, 4096)


def flattened(value: Any, position: Position = ()) -> dict[Position, Any]:
    """Nested tuples or lists, by position."""
    if not isinstance(value, tuple | list):
        return {position: value}
    return {p: x for n, row in enumerate(value, 1) for p, x in flattened(row, (*position, n)).items()}


def point_of(model: Model, values: Mapping[str, Any]) -> Point:
    """`values` is as in `Claim.fixed`. Raises InputError if the shapes disagree."""
    empty = Point(model, {}, {})
    functions = {name: body for name, body in values.items() if model.symbols[name].is_unspecified}
    arrays = {
        name: {position: empty.value(entry) for position, entry in flattened(value).items()}
        for name, value in values.items()
        if name not in functions and not model.symbols[name].is_size
    }
    return Point(model, sizes_of(values, scope_of(model)), arrays, functions)


def broken_domain(point: Point) -> tuple[str, Expr] | None:
    """The first symbol with a value outside its domain, and the condition that fails."""
    for name in (*point.sizes, *point.values):
        symbol = point.model.symbols[name]
        conditions = symbol.conditions()
        if (axis := symbol.domain.index) is not None:
            index = Ref(name, ())
            conditions += [Holds("integer", index), compare(index, ">=", 1)]
            if isinstance(axis, int) or axis in point.sizes:
                conditions.append(compare(index, "<=", size_of(axis)))
        for condition in conditions:
            if not point.value(condition):
                return name, condition
    return None


def with_rising_precision[T](attempt: Callable[[], T]) -> T:
    """Repeat at more bits for as long as the attempt is Undecided. It must build its own Point."""
    for precision in PRECISIONS[:-1]:
        try:
            with ctx.workprec(precision):
                return attempt()
        except Undecided:
            continue
    with ctx.workprec(PRECISIONS[-1]):
        return attempt()
