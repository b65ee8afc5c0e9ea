"""A point with nothing special about it, for comparing two formulas."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from math import prod
from random import Random

from flint import fmpq

from derive.evaluate.point import Entries, Point
from derive.model import expr as e
from derive.model.model import Model, Symbol
from derive.model.values import ARGUMENT

_MAX_ENTRIES = 400


def _function(point: Point, symbol: Symbol, random: Random) -> e.Expr:
    arguments: list[e.Expr] = [ARGUMENT] if symbol.domain.function else []
    for name in symbol.domain.arguments:
        arguments += [e.Ref(name, tuple(map(e.lift, p))) for p in point.positions(point.model.shape_of(name))]
    first, second = (e.add(*(Fraction(random.randint(1, 9), 7) * a for a in arguments)) for _ in range(2))
    return first**3 + e.call("atan", second)


def generic_point(model: Model, least: Mapping[str, int], random: Random) -> Point | None:
    """Entries lie between 0 and 1 whatever their domains, so most formulas are defined. None if it is too large."""
    point = Point(model, {name: max(size, 2) for name, size in least.items()}, {})
    if sum(prod(map(point.length, symbol.shape)) for symbol in model.symbols.values()) > _MAX_ENTRIES:
        return None
    values: dict[str, Entries] = {}
    functions = {}
    for name, symbol in model.symbols.items():
        if symbol.is_unspecified:
            functions[name] = _function(point, symbol, random)
        elif (axis := symbol.domain.index) is not None:
            values[name] = {(): fmpq(random.randint(1, point.length(axis)))}
        elif not symbol.is_size:
            values[name] = {
                position: fmpq(random.randint(1, 30), 31) for position in point.positions(symbol.shape)
            }
    return replace(point, values=values, functions=functions)
