"""A step at fixed sizes as a flat list of operations: long runs then spend their time on arithmetic.

A tape computes both branches of a `where`. If that fails, the evaluator takes the step instead.
"""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from flint import arb, fmpq

from derive.evaluate.numbers import Value, power, sign
from derive.evaluate.point import Point, Position, apply_function
from derive.examples.printed import constant
from derive.model import expr as e
from derive.model.functions import FUNCTIONS

Operation = Callable[[Any, Any], Any]
Bound = Mapping[e.Var, int]


class Untaped(Exception):
    """The step holds something, such as an integral, that only the evaluator computes."""


class Tape:
    """For the values that the index symbols have at `point`. `filters` apply to what is read."""

    def __init__(self, point: Point, step: str, filters: Mapping[str, Callable[[Value], Value]]) -> None:
        self._point, self._filters = point, filters
        self._slots: list[Any] = []
        self._known: dict[Any, int] = {}
        self._inputs: list[tuple[int, str, Position]] = []
        self.operations: list[tuple[int, Operation, int, int]] = []
        self._outputs: dict[str, dict[Position, int]] = {}
        for assignment in point.model.steps[step]:
            indices, outputs = assignment.indices, self._outputs.setdefault(assignment.target.name, {})
            for position in point.positions(tuple(index.axis for index in indices)):
                bound = dict(zip(indices, position, strict=True))
                outputs[self._position(assignment.target, bound)] = self._record(assignment.value, bound)

    def run(self, values: Mapping[str, Mapping[Position, Value]]) -> dict[str, dict[Position, Value]]:
        """The new entries. Raises ArithmeticError, perhaps for a branch that is not taken."""
        slots = self._slots
        for slot, name, position in self._inputs:
            slots[slot] = values[name][position]
        for slot, operation, first, second in self.operations:
            slots[slot] = operation(slots[first], slots[second])
        return {name: {p: slots[slot] for p, slot in found.items()} for name, found in self._outputs.items()}

    def _slot(self, value: Any = None) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def _apply(self, operation: Operation, first: int, second: int) -> int:
        if (key := (operation, first, second)) not in self._known:
            self._known[key] = self._slot()
            self.operations.append((self._known[key], *key))
        return self._known[key]

    def _position(self, ref: e.Ref, bound: Bound) -> Position:
        return tuple(bound[s] if isinstance(s, e.Var) else int(self._point.value(s)) for s in ref.subs)

    def _entry(self, name: str, position: Position) -> int:
        if (name, position) not in self._known:
            if definition := self._point.model.definitions.get(name):
                slot = self._record(definition.body, dict(zip(definition.indices, position, strict=True)))
            elif name in self._point.sizes:
                slot = self._slot(fmpq(self._point.sizes[name]))
            else:
                self._inputs.append((slot := self._slot(), name, position))
            if change := self._filters.get(name):
                slot = self._apply(lambda value, _: change(value), slot, slot)
            self._known[name, position] = slot
        return self._known[name, position]

    def _record(self, expr: e.Expr, bound: Bound) -> int:
        if isinstance(expr, e.Ref):
            return self._entry(expr.name, self._position(expr, bound))
        if (key := (expr, *(bound[index] for index in expr.free))) not in self._known:
            self._known[key] = self._new(expr, bound)
        return self._known[key]

    def _new(self, expr: e.Expr, bound: Bound) -> int:
        match expr:
            case e.Num() | e.Call(_, ()) | e.And(()) | e.Or(()):
                return self._slot(constant(expr))
            case e.Var():
                return self._slot(fmpq(bound[expr]))
            case e.Sum(indices, body):
                positions = self._point.positions(tuple(index.axis for index in indices))
                terms = [
                    self._record(body, {**bound, **dict(zip(indices, p, strict=True))}) for p in positions
                ]
                return self._fold(operator.add, terms)
            case e.Add((first, e.Mul((e.Num(-1), *rest)))) if rest:
                return self._apply(
                    operator.sub, self._record(first, bound), self._record(e.mul(*rest), bound)
                )
            case e.Pow(base, e.Num(2)):
                return self._apply(operator.mul, slot := self._record(base, bound), slot)
        if type(expr) not in (*_FOLDS, e.Pow, e.Call, e.Cmp, e.Not, e.Where):
            raise Untaped
        slots = [self._record(child, bound) for child in expr.children]
        match expr:
            case e.Pow(_, e.Num()):
                return self._apply(power, *slots)
            case e.Pow():
                return self._apply(lambda a, b: self._point.value(_POWER, {_BASE: a, _EXPONENT: b}), *slots)
            case e.Call(name):
                return self._apply(self._function(name), slots[0], slots[-1])
            case e.Cmp(op):
                return self._apply(lambda a, b: sign(a - b) in e.SIGNS[op], *slots)
            case e.Not():
                return self._apply(lambda holds, _: not holds, slots[0], slots[0])
            case e.Where():
                branches = self._apply(lambda then, otherwise: (otherwise, then), slots[1], slots[2])
                return self._apply(operator.getitem, branches, slots[0])
        return self._fold(_FOLDS[type(expr)], slots)

    def _fold(self, operation: Operation, slots: list[int]) -> int:
        return reduce(lambda first, second: self._apply(operation, first, second), slots)

    def _function(self, name: str) -> Operation:
        row, point = FUNCTIONS[name], self._point
        if row.arity == 2:
            return lambda a, b: apply_function(name, point, a, b)
        if (enclose := row.enclose) and row.domain(_BASE) is e.TRUE:
            return lambda x, _: enclose(x) if type(x) is arb else apply_function(name, point, x)
        return lambda x, _: apply_function(name, point, x)


_FOLDS: dict[type, Operation] = {
    e.Add: operator.add,
    e.Mul: operator.mul,
    e.And: operator.and_,
    e.Or: operator.or_,
}
_BASE, _EXPONENT = e.Var("a", e.REAL), e.Var("b", e.REAL)
_POWER = e.Pow(_BASE, _EXPONENT)
