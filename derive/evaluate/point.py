"""Evaluation of expressions as written, at one point.

`grad` and `rate` use dual numbers and `next` makes a new point, so nothing here leans on the calculus, and
each can check the other. Lowered expressions evaluate too, given their derived definitions.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from itertools import count, product
from typing import Any

from flint import acb, arb, ctx, fmpq

from derive.evaluate import matrices
from derive.evaluate.numbers import (
    Direction,
    Dual,
    Kink,
    Undecided,
    Undefined,
    Value,
    elementary,
    exact,
    finite,
    latest,
    power,
    primal,
    sign,
    sign_at_threshold,
    split,
)
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.model.model import Assignment, Definition, Model
from derive.model.values import ARGUMENT

Position = tuple[int, ...]  # counted from 1
Entries = Mapping[Position, Value]  # a scalar has the one position ()
Bound = dict[e.Var, Any]
Code = Callable[["Point", Bound], Any]

_levels = count()
_ZERO, _ONE = fmpq(0), fmpq(1)
_ARGUMENTS = (e.Var("a", e.REAL), e.Var("b", e.REAL))


class Missing(LookupError):
    """A symbol, named by the argument, has no value at this point."""


@dataclass(frozen=True, eq=False)
class Point:
    """Values for a model's symbols. Balls use python-flint's working precision."""

    model: Model
    sizes: Mapping[str, int]
    values: Mapping[str, Entries]
    functions: Mapping[str, e.Expr] = field(default_factory=dict)  # bodies for the unspecified functions
    derived: Callable[[str], Definition] | None = None  # lowered definitions, in place of the written ones
    nudges: tuple[tuple[str, Position, Value], ...] = ()  # added to defined quantities that `grad` moves
    memo: dict[Any, Any] = field(default_factory=dict, init=False)

    def value(self, expr: e.Expr, bound: Mapping[e.Var, Any] | None = None) -> Any:
        """A Value, or a bool for a formula. Raises Undefined, Undecided or Missing."""
        return _compile(expr)(self, dict(bound or {}))

    def positions(self, shape: tuple[e.Axis, ...]) -> Iterator[Position]:
        return product(*(range(1, self.length(axis) + 1) for axis in shape))

    def length(self, axis: e.Axis) -> int:
        if isinstance(axis, str) and axis not in self.sizes:
            raise Missing(axis)
        return self.sizes[axis] if isinstance(axis, str) else axis

    def entry(self, name: str, position: Position) -> Any:
        if name in self.values:
            try:
                return self.values[name][position]
            except KeyError:
                raise Undefined(f"`{name}` has no entry {list(position)}") from None
        if (found := self.memo.get((name, position))) is not None:
            return found
        if name in self.model.symbols:
            if name not in self.sizes:
                raise Missing(name)
            return fmpq(self.sizes[name])
        definition = self.derived(name) if self.derived else self.model.definitions[name]
        if any(p > self.length(index.axis) for p, index in zip(position, definition.indices, strict=True)):
            raise Undefined(f"`{name}` has no entry {list(position)}")
        found = _compile(definition.body)(self, dict(zip(definition.indices, position, strict=True)))
        for nudged, nudged_position, nudge in self.nudges:
            if nudged == name and nudged_position == position:
                found = found + nudge
        self.memo[name, position] = found
        return found

    def assigned(self, assignments: tuple[Assignment, ...]) -> dict[str, dict[Position, Value]]:
        """The right sides of a step or flow, for the entries that it sets."""
        found: dict[str, dict[Position, Value]] = {}
        for assignment in assignments:
            entries, indices = found.setdefault(assignment.target.name, {}), assignment.indices
            locate, compute = _locator(assignment.target.subs), _compile(assignment.value)
            for position in self.positions(tuple(index.axis for index in indices)):
                bound = dict(zip(indices, position, strict=True))
                entries[locate(self, bound)] = compute(self, bound)
        return found

    def updated(self, changes: Mapping[str, Entries]) -> Point:
        merged = {name: {**self.values.get(name, {}), **entries} for name, entries in changes.items()}
        return replace(self, values={**self.values, **merged})

    def after(self, step: str) -> Point:
        if step not in self.memo:
            changes = self.assigned(self.model.steps[step])
            # A defined quantity that the step changes is another quantity afterwards.
            kept = [n for n in self.nudges if self.model.reach(e.Ref(n[0], ())).isdisjoint(changes)]
            self.memo[step] = replace(self.updated(changes), nudges=tuple(kept))
        return self.memo[step]

    def moved(self, speeds: Mapping[str, Entries], direction: Direction) -> Point:
        """This point, with the given entries moving at the given speeds."""
        nudges = [
            (n, p, Dual(_ZERO, speed, direction))
            for n, entries in speeds.items()
            for p, speed in entries.items()
        ]
        changes: dict[str, dict[Position, Value]] = {}
        for name, position, nudge in nudges:
            if name in self.values or name in self.model.symbols:
                changes.setdefault(name, {})[position] = self.entry(name, position) + nudge
        return replace(
            self.updated(changes), nudges=(*self.nudges, *(n for n in nudges if n[0] not in changes))
        )


def _slope(value: Value, direction: Direction) -> Value:
    slope = split(value, direction)[1]
    return _ZERO if slope is None else finite(slope)


@lru_cache(maxsize=1 << 14)
def _locator(subs: tuple[e.Expr, ...]) -> Code:
    if all(isinstance(sub, e.Var) for sub in subs):
        if len(subs) == 1:
            return lambda p, b: (b[subs[0]],)  # type: ignore[index]
        pick = operator.itemgetter(*subs) if subs else lambda b: ()
        return lambda p, b: pick(b)
    codes = [_compile(sub) for sub in subs]
    return lambda p, b: tuple([int(code(p, b)) for code in codes])


def _each(binder: e.Binder, point: Point, bound: Bound) -> Iterator[Any]:
    body, inner = _compile(binder.body), dict(bound)
    for position in point.positions(tuple(v.axis for v in binder.vars)):
        inner.update(zip(binder.vars, position, strict=True))
        yield body(point, inner)


def _matrix(array: e.Array, point: Point, bound: Bound) -> matrices.Matrix:
    entries, size = list(_each(array, point, bound)), point.length(array.vars[0].axis)
    return [entries[start : start + size] for start in range(0, size * size, size)]


def apply_function(name: str, point: Point, *args: Value) -> Value:
    row, bound = FUNCTIONS[name], dict(zip(_ARGUMENTS, args, strict=False))
    formal = _ARGUMENTS[: row.arity]
    x = args[0]
    if row.pieces and not (row.derivative and isinstance(x, Dual) and x.direction.at_ties == "follow"):
        if (
            row.enclose
            and all(isinstance(a, arb | fmpq) for a in args)
            and any(isinstance(a, arb) for a in args)
        ):
            return row.enclose(*map(arb, args))
        return _formula(row.pieces, formal)(point, bound)
    if isinstance(x, Dual):
        assert row.derivative
        value = apply_function(name, point, x.value)
        return Dual(
            value, x.slope * _formula(row.derivative, formal)(point, {formal[0]: x.value}), x.direction
        )
    if not isinstance(x, acb) and not _formula(row.domain, formal)(point, bound):
        raise Undefined(f"`{name}` is taken outside its domain")
    return elementary(name, row, x)


@lru_cache(maxsize=256)
def _formula(formula: Callable[..., e.Expr], formal: tuple[e.Var, ...]) -> Code:
    return _compile(formula(*formal))


def _raise(base: Value, exponent: Value, point: Point) -> Value:
    if isinstance(exponent, fmpq):
        return power(base, exponent)
    if isinstance(primal(base), acb) or sign(base) > 0:
        return apply_function("exp", point, exponent * apply_function("log", point, base))
    if isinstance(exponent, Dual) or isinstance(base, Dual) or exponent.contains_integer():
        raise Undecided("a power of a number that is not positive")
    if sign(base) == 0 and sign(exponent) > 0:
        return _ZERO
    raise Undefined("a power of a number that is not positive")


def _apply(expr: e.Apply, point: Point, args: list[Value], order: int) -> Value:
    if order:
        direction = Direction(next(_levels), "follow")
        return _slope(_apply(expr, point, [Dual(args[0], _ONE, direction)], order - 1), direction)
    if definition := point.model.definitions.get(expr.name):
        return _compile(definition.body)(point, dict(zip(definition.indices, args, strict=True)))
    if expr.name not in point.functions:
        raise Missing(expr.name)
    return _compile(point.functions[expr.name])(point, {ARGUMENT: args[0]})


def _field(expr: e.Field, point: Point, bound: Bound) -> Value:
    if expr.name not in point.functions:
        raise Missing(expr.name)
    arguments = {}
    for name, argument in zip(point.model.symbols[expr.name].domain.arguments, expr.args, strict=True):
        array = argument if isinstance(argument, e.Array) else e.Array((), argument)
        arguments[name] = dict(
            zip(point.positions(point.model.shape_of(name)), _each(array, point, bound), strict=True)
        )
    inner = Point(point.model, point.sizes, arguments, point.functions)
    directions = [Direction(next(_levels), "follow") for _ in expr.by]
    for slot, direction in zip(expr.by, directions, strict=True):
        inner = inner.moved({slot.name: {_locator(slot.subs)(point, bound): _ONE}}, direction)
    return reduce(_slope, reversed(directions), inner.value(point.functions[expr.name]))


def _rate(expr: e.Rate, point: Point, bound: Bound) -> Value:
    body, speeds = _compile(expr.body), point.assigned(point.model.flows[expr.flow])
    direction = Direction(next(_levels), "stop")
    try:
        return _slope(body(point.moved(speeds, direction), bound), direction)
    except Kink:
        if isinstance(here := body(point, bound), Dual):
            raise
        for name, position in ((name, position) for name, entries in speeds.items() for position in entries):
            lean = Direction(next(_levels), "lean")
            try:
                sides = [body(point.moved({name: {position: s}}, lean), bound) for s in (_ONE, -_ONE)]
            except Undecided, Undefined:
                # A branch such as sin(x)/x has no value at its threshold, and may still join smoothly.
                continue
            with suppress(Undecided):
                jumps = any(sign(side - here) for side in sides)
                if jumps or sign(_slope(sides[0], lean) + _slope(sides[1], lean)):
                    raise Undefined("a rate is taken where the expression is not differentiable") from None
        raise


def _integrate(integrand: Callable[[Value], Value]) -> Value:
    """Over [0, 1], each slope of a dual number on its own."""
    if direction := latest(integrand(fmpq(1, 2))):
        value = _integrate(lambda u: split(integrand(u), direction)[0])
        return Dual(value, _integrate(lambda u: _slope(integrand(u), direction)), direction)
    result = acb.integral(lambda u, _: acb(integrand(u)), 0, 1, eval_limit=20 * ctx.prec).real
    if not result.is_finite():
        raise Undecided("an integral could not be enclosed")
    return result


def _integral(expr: e.Integral, point: Point, bound: Bound) -> Value:
    lower, upper = point.value(expr.lower, bound), point.value(expr.upper, bound)
    body, (s,), width = _compile(expr.integrand.body), expr.integrand.vars, upper - lower
    if isinstance(width, fmpq) and width == 0:
        return body(point, {**bound, s: lower}) * _ZERO
    try:
        return _integrate(lambda u: width * body(point, {**bound, s: lower + width * u}))
    except (Undefined, TypeError) as error:
        # One point without a value does not make the integral undefined, and an inner integral is not real.
        raise Undecided(f"an integrand cannot be enclosed: {error}") from None


def _solve(expr: e.Solve, point: Point, bound: Bound) -> Value:
    outer = tuple((v, bound[v]) for v in expr.matrix.free | expr.vector.free)
    key = (expr.matrix, expr.vector, tuple((v, x if isinstance(x, int) else object()) for v, x in outer))
    if key not in point.memo:
        point.memo[key] = matrices.solve(
            _matrix(expr.matrix, point, bound), list(_each(expr.vector, point, bound))
        )
    return point.memo[key][int(point.value(expr.index, bound)) - 1]


def _gradient(expr: e.Grad, point: Point, bound: Bound) -> Value:
    direction = Direction(next(_levels), "follow")
    moved = point.moved({expr.by.name: {_locator(expr.by.subs)(point, bound): _ONE}}, direction)
    return _slope(_compile(expr.body)(moved, bound), direction)


def _is_integer(x: Value) -> bool:
    if isinstance(x, Dual):
        if (found := _is_integer(x.value)) and x.direction.at_ties != "follow":
            raise Undecided("a rate is taken where a value passes a whole number")
        return found
    if isinstance(x, arb) and x.contains_integer() and not x.is_exact():
        raise Undecided("a value is too close to a whole number")
    return bool(x.q == 1 if isinstance(x, fmpq) else x.contains_integer())


def _fold(combine: Callable[[Value, Value], Value], codes: list[Code]) -> Code:
    if len(codes) == 2:
        first, second = codes
        return lambda p, b: combine(first(p, b), second(p, b))
    return lambda p, b: reduce(combine, [code(p, b) for code in codes])


_BY_KIND: dict[type, Callable[[Any, Point, Bound], Value]] = {
    e.Field: _field,
    e.Rate: _rate,
    e.Integral: _integral,
    e.Solve: _solve,
    e.Grad: _gradient,
}


@lru_cache(maxsize=1 << 16)
def _compile(expr: e.Expr) -> Code:
    """Closures, since long runs evaluate one expression very often."""
    if special := _BY_KIND.get(type(expr)):
        return lambda p, b: special(expr, p, b)
    match expr:
        case e.Num(value):
            number = exact(value)
            return lambda p, b: number
        case e.Var(_, axis):
            return (lambda p, b: fmpq(b[expr])) if axis else (lambda p, b: b[expr])
        case e.Ref(name, subs):
            locate = _locator(subs)
            return lambda p, b: p.entry(name, locate(p, b))
        case e.Sum():
            return lambda p, b: reduce(operator.add, _each(expr, p, b))
        case e.Forall():
            # A list, since the formula must be defined at every index.
            return lambda p, b: all(list(_each(expr, p, b)))
        case e.Holds(quality, e.Array() as matrix):
            return lambda p, b: matrices.has_quality(quality, _matrix(matrix, p, b))
        case e.Call(name, ()):
            return lambda p, b: FUNCTIONS[name].enclose()  # type: ignore[misc]
    codes = [_compile(child) for child in expr.children]
    match expr:
        case e.Add() | e.Mul():
            return _fold(operator.add if isinstance(expr, e.Add) else operator.mul, codes)
        case e.Pow():
            return lambda p, b: _raise(codes[0](p, b), codes[1](p, b), p)
        case e.Call(name):
            return lambda p, b: apply_function(name, p, *[code(p, b) for code in codes])
        case e.Apply(_, order):
            return lambda p, b: _apply(expr, p, [code(p, b) for code in codes], order)
        case e.Where():
            return lambda p, b: codes[1 if codes[0](p, b) else 2](p, b)
        case e.Next(_, step):
            return lambda p, b: codes[0](p.after(step), b)
        case e.Change(_, step):
            return lambda p, b: codes[0](p.after(step), b) - codes[0](p, b)
        case e.Cmp(op, left, right):
            if left is right:
                return lambda p, b: codes[0](p, b) is not None and 0 in e.SIGNS[op]
            return lambda p, b: sign_at_threshold(codes[0](p, b) - codes[1](p, b)) in e.SIGNS[op]
        case e.And():
            return lambda p, b: all(code(p, b) for code in codes)
        case e.Or():
            return lambda p, b: any(code(p, b) for code in codes)
        case e.Not():
            return lambda p, b: not codes[0](p, b)
        case e.Holds():
            return lambda p, b: _is_integer(codes[0](p, b))
    raise TypeError(f"{type(expr).__name__} has no value by itself")
