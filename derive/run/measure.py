"""Expressions at many points at once, on code generated with one more axis for the symbols that vary."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from derive.calculus.calculus import calculus_of
from derive.generate import Generated
from derive.model.binding import free_in_order
from derive.model.expr import FORMULAS, Expr, Ref, Var, where
from derive.model.model import Definition, Model, Symbol

AXIS = "all points"  # with a space, so that it is none of the author's names
POINT = Var("one point", AXIS)
BLOCK = 8192


class Measure:
    """A relation counts 1 where it holds. Index symbols count from 0."""

    def __init__(self, model: Model, exprs: Sequence[Expr], varying: Collection[str]) -> None:
        calculus = calculus_of(model)
        bodies = [calculus.lower(where(e, 1, 0) if isinstance(e, FORMULAS) else e) for e in exprs]
        self._names = [f"value {n}" for n in range(len(exprs))]
        asked = map(Definition, self._names, map(free_in_order, exprs), bodies, strict=True)
        self._indices = [name for name in varying if model.symbols[name].domain.index is not None]
        moving = {name for name in varying if name not in self._indices}
        symbols = {
            name: Symbol(name, (AXIS, *symbol.shape)) if name in moving else symbol
            for name, symbol in model.symbols.items()
        }

        def spread(expr: Expr) -> Expr:
            if isinstance(expr, Ref) and expr.name in moving:
                return Ref(expr.name, (POINT, *expr.subs))
            return expr if moving.isdisjoint(expr.names) else expr.map(spread)

        definitions = {}
        for each in (*calculus.definitions_for(*bodies), *asked):
            if not moving.isdisjoint(each.body.names):
                each = replace(each, indices=(POINT, *each.indices), body=spread(each.body))
                moving.add(each.name)
            definitions[each.name] = each
        self._moving = moving
        self._model = Model(model.name, symbols | {AXIS: Symbol(AXIS, is_size=True)}, definitions)
        self._uses_index = [not model.reach(expr).isdisjoint(self._indices) for expr in exprs]
        self._generated = Generated(self._model)

    def __call__(self, values: Mapping[str, Any], points: Mapping[str, Any]) -> list[Any]:
        """An array for each expression, whose first axis runs over the points, or has length 1."""
        count = len(next(iter(points.values()))) if points else 1
        found = []
        for name, uses_index in zip(self._names, self._uses_index, strict=True):
            block = 1 if uses_index else BLOCK
            firsts = range(0, count, block) if uses_index or name in self._moving else [0]
            blocks = ({n: rows[first : first + block] for n, rows in points.items()} for first in firsts)
            found.append(np.concatenate([self._value(name, values, each) for each in blocks]))
        return found

    def _filled(self, name: str, sizes: Mapping[str, Any], entry: float) -> Any:
        return np.full([sizes.get(str(axis), axis) for axis in self._model.shape_of(name)], entry)

    def _value(self, name: str, values: Mapping[str, Any], points: dict[str, Any]) -> Any:
        known = {**values, **points, **{index: points[index][0] for index in self._indices}}
        known[AXIS] = len(next(iter(points.values()))) if points else 1
        for key in map(str, self._generated.parameters("definition", name).values()):
            if key not in known:  # it only carries a size
                known[key] = self._filled(key, known, 0.0)
        try:
            with np.errstate(all="ignore"):
                value = np.asarray(self._generated.call("definition", name, known), float)
        except np.linalg.LinAlgError:
            # One singular matrix must not cost the other points their values.
            if name in self._moving and known[AXIS] > 1:
                halves = (slice(known[AXIS] // 2), slice(known[AXIS] // 2, None))
                parts = ({each: rows[half] for each, rows in points.items()} for half in halves)
                return np.concatenate([self._value(name, values, part) for part in parts])
            value = self._filled(name, known, np.nan)
        return value if name in self._moving else value[None]
