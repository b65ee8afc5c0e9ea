"""Numbers and arrays written in a file: `set`, `at` and `data`."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from derive.model.elaborate import Scope
from derive.model.errors import MAX_AXIS, InputError, suggestion
from derive.model.expr import REAL, Axis, DecimalNum, Expr, Num, Var
from derive.model.grammar import number, parse

ARGUMENT = Var("z", REAL)  # an unspecified function is given as its body in z


def read_number(raw: Any) -> Expr:
    if isinstance(raw, str):
        return Scope({}, {}).value(parse(raw), {})
    if isinstance(raw, bool) or not isinstance(raw, int | Decimal) or not Decimal(raw).is_finite():
        raise InputError(f"`{raw}` is not a number")
    value = number(str(raw))
    return Num(value) if value.denominator == 1 else DecimalNum(value)


def read_array(raw: Any, name: str) -> Any:
    """An Expr, or nested tuples of them."""
    dimensions(raw, name)
    return _read_entries(raw, name, ())


def _read_entries(raw: Any, name: str, position: tuple[int, ...]) -> Any:
    if isinstance(raw, list | tuple):
        return tuple(_read_entries(item, name, (*position, n)) for n, item in enumerate(raw, 1))
    try:
        return read_number(raw)
    except InputError as error:
        entry = f"{name}[{','.join(map(str, position))}]" if position else name
        raise InputError(f"the value of `{entry}`: {error.cause}") from None


def map_entries(value: Any, change: Any) -> Any:
    return tuple(map_entries(v, change) for v in value) if isinstance(value, list | tuple) else change(value)


def dimensions(value: Any, name: str) -> tuple[int, ...]:
    if not isinstance(value, list | tuple):
        return ()
    if not value:
        raise InputError(f"`{name}` has an empty row; every size is at least 1")
    rows = [dimensions(row, name) for row in value]
    for position, row in enumerate(rows, 1):
        if row != rows[0]:
            found, first = (" x ".join(map(str, r)) + " entries" if r else "a number" for r in (row, rows[0]))
            raise InputError(f"`{name}` is ragged: item {position} has {found}, but item 1 has {first}")
    return (len(value), *rows[0])


def fit_shape(name: str, found: tuple[int, ...], shape: tuple[Axis, ...], sizes: dict[str, int]) -> None:
    """Check an array's lengths against its shape, and record the sizes that follow."""
    if len(found) != len(shape):
        wanted = f"an array of shape [{', '.join(map(str, shape))}]" if shape else "one number"
        raise InputError(f"`{name}` is {wanted}, but its value has {len(found)} level(s) of brackets")
    for length, axis in zip(found, shape, strict=True):
        if length != (wanted_length := sizes.setdefault(axis, length) if isinstance(axis, str) else axis):
            size = f"{axis} = {wanted_length}" if isinstance(axis, str) else axis
            raise InputError(f"`{name}` has {length} entries on an axis of size {size}")


def read_values(table: Mapping[str, Any], scope: Scope) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, raw in table.items():
        if (name := scope.name_of(key)) in values:
            raise InputError(f"`{name}` is given twice")
        if name not in scope.symbols:
            derived = (
                "; it is a definition, so its value follows from the symbols" if scope.knows(name) else ""
            )
            raise InputError(f"`{name}` is not a symbol{derived or suggestion(name, scope.symbols)}")
        domain = scope.symbols[name].domain
        if domain.function:
            values[name] = Scope({}, {}).value(parse(str(raw)), {ARGUMENT.name: ARGUMENT})
        elif domain.arguments:
            values[name] = scope.value(scope.parse(str(raw)), {})
            if others := {n for n in values[name].names - {*domain.arguments} if not _is_size(n, scope)}:
                raise InputError(
                    f"`{name}` is a function of {' '.join(domain.arguments)}, not of `{min(others)}`"
                )
        else:
            values[name] = read_array(raw, name)
    return values


def _is_size(name: str, scope: Scope) -> bool:
    return name in scope.symbols and scope.symbols[name].is_size


def sizes_of(values: Mapping[str, Any], scope: Scope) -> dict[str, int]:
    """The sizes that follow from values. Raises InputError if they disagree."""
    sizes: dict[str, int] = {}
    for name, value in values.items():
        if _is_size(name, scope):
            if not isinstance(value, Num) or value.value.denominator != 1 or not 1 <= value.value <= MAX_AXIS:
                raise InputError(f"the size `{name}` is a whole number from 1 to {MAX_AXIS}")
            sizes[name] = int(value.value)
    for name, value in values.items():
        fit_shape(name, dimensions(value, name), scope.symbols[name].shape, sizes)
    return sizes
