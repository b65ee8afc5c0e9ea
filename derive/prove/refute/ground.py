"""Expressions to tape nodes. They only guide the search: the kernel judges every point that is found."""

from collections.abc import Iterator, Mapping
from random import Random

from flint import fmpq

from derive.calculus.calculus import calculus_of
from derive.calculus.partial import partial
from derive.evaluate.build import flattened
from derive.evaluate.numbers import exact
from derive.evaluate.point import Position
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.model.functions import FUNCTIONS
from derive.model.model import Claim, Symbol
from derive.prove.budget import Budget
from derive.prove.refute.layout import Layout
from derive.prove.refute.tape import Tape

Bound = Mapping[e.Var, int]  # a position for an index, a node for a real variable
Matrix = list[list[int]]

_BOOLE_WEIGHTS = (7, 32, 12, 32, 14, 32, 12, 32, 14, 32, 12, 32, 14, 32, 12, 32, 7)
_MAX_MATRIX = 7


class State:
    """The symbols' values at the start, or after `earlier` has taken the claim's step."""

    def __init__(self, layout: Layout, claim: Claim, budget: Budget, earlier: State | None = None) -> None:
        self.layout, self.claim, self.budget, self.earlier = layout, claim, budget, earlier
        self.model, self.tape, self.calculus = layout.model, layout.tape, calculus_of(layout.model)
        self.time: int = earlier.time + 1 if earlier else 0
        self._memo: dict[tuple[e.Expr | str, Position], int] = {}
        self._inverses: dict[tuple[tuple[int, ...], ...], tuple[list[int], Matrix]] = {}
        self._fixed = {name: flattened(value) for name, value in claim.fixed.items()}

    def of(self, expr: e.Expr) -> int:
        return self._node(self.calculus.lower(expr), {})

    def is_drawn_anew(self, name: str) -> bool:
        """Samples are; but the last state keeps those of the last step, as a replay does."""
        return self.model.symbols[name].domain.sample and self.time < self.layout.plan.steps

    def entry(self, name: str, position: Position) -> int:
        if (found := self._memo.get((name, position))) is None:
            found = self._memo[name, position] = self._entry(name, position)
        return found

    def _entry(self, name: str, position: Position) -> int:
        if (symbol := self.model.symbols.get(name)) is None:
            definition = self.calculus.definition(name)
            return self._node(definition.body, dict(zip(definition.indices, position, strict=True)))
        if symbol.is_size:
            return self.layout.size(name)
        if self.earlier and not self.is_drawn_anew(name):
            return self.earlier.entry_after_step(name, position)
        if name in self._fixed and not self.earlier:
            return self._node(self._fixed[name][position], {})
        if symbol.domain.index is not None:
            return self.tape.number(self._chosen_index(name, symbol.domain.index))
        return self.layout.entry(symbol, position, self.time)

    def _chosen_index(self, name: str, axis: e.Axis) -> int:
        """In the first variant the index symbols all differ, as far as they can; in the second they agree."""
        positions, variant = self.layout.listed(axis), self.layout.plan.variant
        if variant >= 2:
            return Random(f"{name} {variant} {self.time}").choice(positions)
        fellows = [other for other, symbol in self.model.symbols.items() if symbol.domain.index == axis]
        return positions[-1] if variant else positions[(fellows.index(name) + self.time) % len(positions)]

    def entry_after_step(self, name: str, position: Position) -> int:
        for assignment in reversed(self.model.steps[self.claim.under or ""]):
            if assignment.target.name == name:
                subs = assignment.target.subs
                bound = {sub: p for sub, p in zip(subs, position, strict=True) if isinstance(sub, e.Var)}
                if self._position(subs, bound) == position:
                    return self._node(self.calculus.lower(assignment.value), bound)
        return self.entry(name, position)

    def _position(self, subs: tuple[e.Expr, ...], bound: Bound) -> Position:
        return tuple(
            bound[sub] if isinstance(sub, e.Var) else int(self.tape.constant(self._node(sub, bound)) or 1)
            for sub in subs
        )

    def _is_position(self, expr: e.Expr) -> bool:
        is_count = isinstance(expr, e.Num) and expr.value.denominator == 1 and expr.value > 0
        return is_count or self.model.axis_of(expr) is not None

    def _node(self, expr: e.Expr, bound: Bound) -> int:
        if isinstance(expr, e.Ref):
            return self.entry(expr.name, self._position(expr.subs, bound))
        key = (expr, tuple([bound[v] for v in expr.free]))
        if (found := self._memo.get(key)) is None:
            found = self._memo[key] = self._built(expr, bound)
        return found

    def _built(self, expr: e.Expr, bound: Bound) -> int:
        tape = self.tape
        match expr:
            case e.Num(value):
                return tape.number(exact(value))
            case e.Var(_, axis):
                if axis in self.layout.plan.blocks:
                    raise TooLarge("an index is used as a number, so the entries of a block differ")
                return tape.number(bound[expr]) if axis else bound[expr]
            case e.Add(terms):
                return tape.add([self._node(term, bound) for term in terms])
            case e.Mul(factors):
                return tape.multiply(*[self._node(factor, bound) for factor in factors])
            case e.Pow(base, exponent):
                return self._power(self._node(base, bound), self._node(exponent, bound))
            case e.Call(name, args):
                if pieces := FUNCTIONS[name].pieces:
                    return self._node(pieces(*args), bound)
                return tape.node("call", [self._node(arg, bound) for arg in args], name)
            case e.Where(condition, then, otherwise):
                return tape.where(*(self._node(part, bound) for part in (condition, then, otherwise)))
            case e.Sum(_, body):
                settings = self._each(expr, bound)
                return tape.add([tape.multiply(self._node(body, b), *counts) for b, counts in settings])
            case e.Apply(name, order, (argument,)):
                return self._applied(self.model.symbols[name], [self._node(argument, bound)], [0] * order)
            case e.Field():
                return self._field(expr, bound)
            case e.Integral():
                return self._integral(expr, bound)
            case e.Solve(matrix, vector, index):
                coefficients, adjugate = self._inverse(self._matrix(matrix, bound))
                row = adjugate[self._position((index,), bound)[0] - 1]
                scaled = _dot(tape, row, self._entries(vector, bound))
                return tape.multiply(scaled, tape.power(coefficients[-1], -1))
        return self._formula(expr, bound)

    def _formula(self, expr: e.Expr, bound: Bound) -> int:
        tape = self.tape
        match expr:
            case e.Cmp("==" | "!=" as op, left, right) if self._is_position(left) and self._is_position(
                right
            ):
                first, second = self._position((left, right), bound)
                return tape.test(tape.number(first - second), op)
            case e.Cmp(op, left, right):
                return tape.test(tape.subtract(self._node(left, bound), self._node(right, bound)), op)
            case e.And(parts) | e.Or(parts):
                return tape.join(
                    "all" if isinstance(expr, e.And) else "any", [self._node(p, bound) for p in parts]
                )
            case e.Not(body):
                return tape.negate(self._node(body, bound))
            case e.Forall(variables, body):
                if any(v.axis == e.REAL for v in variables):
                    return tape.true
                return tape.join("all", [self._node(body, inner) for inner, _ in self._each(expr, bound)])
            case e.Holds(quality, e.Array() as matrix):
                return self._quality(quality, self._matrix(matrix, bound))
            case e.Holds(_, subject):
                return tape.test(tape.node("call", [self._node(subject, bound)], "fraction"), "==")
        raise TooLarge(f"no point can be searched for through {type(expr).__name__}")

    def _each(self, binder: e.Binder, bound: Bound) -> Iterator[tuple[Bound, tuple[int, ...]]]:
        """Each setting of the bound indices, with the factors of how many settings it stands for."""

        def settings(left: tuple[e.Var, ...], inner: Bound) -> Iterator[tuple[Bound, tuple[int, ...]]]:
            if not left:
                yield inner, ()
                return
            self.budget.check()
            in_use = [position for v, position in inner.items() if v.axis == left[0].axis]
            for position, count in self.layout.positions(left[0].axis, in_use):
                for setting, counts in settings(left[1:], {**inner, left[0]: position}):
                    yield setting, (count, *counts)

        return settings(binder.vars, {v: bound[v] for v in binder.free})

    def _power(self, base: int, exponent: int) -> int:
        tape = self.tape
        if (value := tape.constant(exponent)) is not None:
            return tape.power(base, value)
        general = tape.node("call", [tape.multiply(exponent, tape.node("call", [base], "log"))], "exp")
        return tape.where(tape.test(base, ">"), general, tape.zero)

    def _applied(self, symbol: Symbol, arguments: list[int], by: list[int]) -> int:
        family = self.layout.family(symbol)
        body = family.body
        for slot in by:
            body = partial(self.model, body, family.arguments[slot])
        return self._node(
            body, {**family.coefficients, **dict(zip(family.arguments, arguments, strict=True))}
        )

    def _field(self, field: e.Field, bound: Bound) -> int:
        symbol = self.model.symbols[field.name]
        slots = self.layout.argument_entries(symbol)
        arrays = (arg if isinstance(arg, e.Array) else e.Array((), arg) for arg in field.args)
        by = [slots.index((slot.name, self._position(slot.subs, bound))) for slot in field.by]
        return self._applied(symbol, [node for array in arrays for node in self._entries(array, bound)], by)

    def _integral(self, integral: e.Integral, bound: Bound) -> int:
        tape, (variable,), last = self.tape, integral.integrand.vars, len(_BOOLE_WEIGHTS) - 1
        lower = self._node(integral.lower, bound)
        width = tape.subtract(self._node(integral.upper, bound), lower)
        places = (tape.combine(((1, lower), (fmpq(k, last), width))) for k in range(last + 1))
        heights = [self._node(integral.integrand.body, {**bound, variable: place}) for place in places]
        weights = (fmpq(weight, sum(_BOOLE_WEIGHTS)) for weight in _BOOLE_WEIGHTS)
        return tape.multiply(width, tape.combine(zip(weights, heights, strict=True)))

    def _entries(self, array: e.Array, bound: Bound) -> list[int]:
        positions = self.layout.every_position(tuple(v.axis for v in array.vars))
        return [self._node(array.body, {**bound, **dict(zip(array.vars, p, strict=True))}) for p in positions]

    def _matrix(self, array: e.Array, bound: Bound) -> Matrix:
        if (size := len(self.layout.listed(array.vars[0].axis))) > _MAX_MATRIX:
            raise TooLarge("a matrix is too large to invert symbolically")
        entries = self._entries(array, bound)
        return [entries[start : start + size] for start in range(0, size * size, size)]

    def _inverse(self, matrix: Matrix) -> tuple[list[int], Matrix]:
        """The sums of principal minors of each order, and the adjugate (Faddeev and LeVerrier): no pivots."""
        key, tape, span = tuple(map(tuple, matrix)), self.tape, range(len(matrix))
        if key not in self._inverses:
            sums, image = [tape.one], [[tape.zero for _ in span] for _ in span]
            for order in span:
                adjugate = [
                    [tape.subtract(sums[-1] if i == j else tape.zero, image[i][j]) for j in span]
                    for i in span
                ]
                image = [[_dot(tape, row, [adjugate[k][j] for k in span]) for j in span] for row in matrix]
                sums.append(tape.combine((fmpq(1, order + 1), image[i][i]) for i in span))
            self._inverses[key] = sums[1:], adjugate
        return self._inverses[key]

    def _quality(self, quality: str, matrix: Matrix) -> int:
        tape, sums = self.tape, self._inverse(matrix)[0]
        if quality == "invertible":
            return tape.test(sums[-1], "!=")
        mirrored = [tape.subtract(row[j], matrix[j][i]) for i, row in enumerate(matrix) for j in range(i)]
        op = ">" if quality == "positive_definite" else ">="
        return tape.join(
            "all", [*(tape.test(gap, "==") for gap in mirrored), *(tape.test(s, op) for s in sums)]
        )


def _dot(tape: Tape, left: list[int], right: list[int]) -> int:
    return tape.add([tape.multiply(a, b) for a, b in zip(left, right, strict=True)])
