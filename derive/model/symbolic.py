"""Expressions as SymPy objects, with subscripts counted from 0."""

from functools import cache
from typing import Any

import sympy as sp
from sympy.functions.elementary.piecewise import ExprCondPair

from derive.model.binding import readable
from derive.model.expr import (
    ONE,
    ZERO,
    Add,
    And,
    Apply,
    Array,
    Call,
    Change,
    Cmp,
    Expr,
    Field,
    Forall,
    Grad,
    Holds,
    Integral,
    Mul,
    Next,
    Not,
    Num,
    Or,
    Pow,
    Rate,
    Ref,
    Solve,
    Sum,
    Var,
    Where,
)
from derive.model.functions import FUNCTIONS
from derive.model.model import Model

_RELATIONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge, "==": sp.Eq, "!=": sp.Ne}
_NAMED = {"abs": sp.Abs, "min": sp.Min, "max": sp.Max}


def to_sympy(expr: Expr, model: Model, evaluate: bool = False) -> Any:
    """Unevaluated, it keeps the order of terms; evaluated, it uses only functions that SymPy can compute with."""
    return _Converter(model, evaluate).convert(readable(expr, {*model.symbols, *model.definitions}))


def named_objects(model: Model) -> dict[str, Any]:
    """What stands for each of a model's names in converted expressions."""
    objects: dict[str, Any] = {}
    for name in (*model.symbols, *model.definitions):
        if name in model.symbols and model.symbols[name].is_unspecified:
            objects[name] = sp.Function(name, unspecified=True)
        elif name in model.symbols or not model.definitions[name].is_function:
            scalar = _Converter(model, True)._symbol(Ref(name, ()))
            objects[name] = sp.IndexedBase(name, real=True) if model.shape_of(name) else scalar
    return objects


class _Converter:
    def __init__(self, model: Model, evaluate: bool) -> None:
        self.model, self.evaluate = model, evaluate
        self.convert = cache(self._convert)

    def _node(self, kind: Any, *args: Any) -> Any:
        # Even with evaluate=False, SymPy's constructors sort, fold branches out of sums, and take long.
        if not self.evaluate or kind in (sp.Sum, sp.Integral):
            node = sp.Basic.__new__(kind, *args)
            if kind in (sp.Add, sp.Mul, sp.Pow, sp.Sum, sp.Integral):
                node.is_commutative = True
            return node
        return kind(*args)

    def _symbol(self, expr: Var | Ref) -> Any:
        symbol = self.model.symbols.get(expr.name) if isinstance(expr, Ref) else None
        if self.model.axis_of(expr) or (symbol and symbol.domain.integer):
            return sp.Symbol(expr.name, integer=True)
        return sp.Symbol(expr.name, real=True)

    def _subscript(self, sub: Any) -> Any:
        return sp.Integer(int(sub.value) - 1) if isinstance(sub, Num) else self._symbol(sub)

    def _size(self, index: Var) -> Any:
        return sp.Integer(index.axis) if isinstance(index.axis, int) else self._symbol(Ref(index.axis, ()))

    def _limits(self, index: Var) -> Any:
        return sp.Tuple(self._symbol(index), sp.S.Zero, self._size(index) - 1)

    def _call(self, name: str, args: tuple[Expr, ...]) -> Any:
        row = FUNCTIONS[name]
        if not args:
            return getattr(sp, name)
        if function := _NAMED.get(name) or getattr(sp, name, None):
            return function(*map(self.convert, args), evaluate=self.evaluate)
        if self.evaluate and (formula := row.expanded or row.pieces):
            return self.convert(formula(*args))
        return sp.Function(name)(*map(self.convert, args))

    def _convert(self, expr: Expr) -> Any:
        convert = self.convert
        match expr:
            case Num(value):
                return sp.Rational(value.numerator, value.denominator)
            case Var() | Ref(_, ()):
                return self._symbol(expr) + 1 if self.model.axis_of(expr) else self._symbol(expr)
            case Ref(name, subs):
                return sp.Indexed(sp.IndexedBase(name, real=True), *map(self._subscript, subs))
            case Add() | Mul() | Pow():
                return self._node(getattr(sp, type(expr).__name__), *map(convert, expr.children))
            case Call(name, args):
                return self._call(name, args)
            case Apply(name, order, args):
                return sp.Function(name + "'" * order, unspecified=True)(*map(convert, args))
            case Field(name, args, by):
                slots = (sp.Tuple(sp.Symbol(slot.name), *map(self._subscript, slot.subs)) for slot in by)
                return sp.Function(name, unspecified=True)(sp.Tuple(*map(convert, args)), sp.Tuple(*slots))
            case Where(condition, then, otherwise):
                branches = (convert(then), self._condition(condition)), (convert(otherwise), sp.true)
                if self.evaluate and not any(isinstance(node, Where | Sum) for node in condition.walk()):
                    return sp.Piecewise(*branches)
                return sp.Basic.__new__(sp.Piecewise, *(sp.Basic.__new__(ExprCondPair, *b) for b in branches))
            case Sum(indices, body):
                summed = convert(body)
                for index in reversed(indices):
                    summed = self._node(sp.Sum, summed, self._limits(index))
                return summed
            case Array(indices, body):
                return sp.Lambda(tuple(map(self._symbol, indices)), convert(body))
            case Integral(Array((s,), body), lower, upper):
                return self._node(
                    sp.Integral, convert(body), sp.Tuple(convert(s), convert(lower), convert(upper))
                )
            case Solve(matrix, vector, index):
                size = self._size(matrix.vars[0])
                return sp.Function("solve")(convert(matrix), convert(vector), size, self._subscript(index))
            case Holds(quality, subject):
                sizes = [self._size(subject.vars[0])] if isinstance(subject, Array) else []
                return sp.Eq(sp.Function(quality)(convert(subject), *sizes), 1, evaluate=False)
            case Cmp(op, left, right):
                return _RELATIONS[op](convert(left), convert(right), evaluate=False)
            case And(()) | Or(()):
                return sp.true if isinstance(expr, And) else sp.false
            case And() | Or() | Not():
                return getattr(sp, type(expr).__name__)(*map(self._condition, expr.children), evaluate=False)
            case Forall(indices, body):
                return sp.Eq(convert(Sum(indices, Where(body, ZERO, ONE))), 0, evaluate=False)
        assert isinstance(expr, Grad | Next | Change | Rate)
        raise TypeError(f"lower `{type(expr).__name__.lower()}` before converting it")

    def _condition(self, formula: Expr) -> Any:
        """A defined condition is a name whose value is 1 or 0."""
        return (
            sp.Ne(self.convert(formula), 0, evaluate=False)
            if isinstance(formula, Ref)
            else self.convert(formula)
        )
