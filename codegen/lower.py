"""From SymPy expressions to the IR, with no simplification that could change a value or an order of terms."""

from fractions import Fraction
from typing import Any

import sympy as sp

from codegen import ir
from codegen.ir import Index, Let, Node, Store
from codegen.spec import Assignment, Definition, Size, Spec

Scope = dict[str, Node]

FUNCTIONS = {
    **{name: name for name in ("exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "sign")},
    **{name: name for name in ("sigmoid", "softplus", "relu")},
    **{"Abs": "abs", "Not": "not"},
}
CHAINS = {"Min": "min", "Max": "max", "And": "and", "Or": "or"}
CONSTANTS = {sp.pi: Node("pi"), sp.true: Node("true"), sp.false: Node("false"), sp.E: ir.apply("exp", ir.ONE)}


class Unsupported(ValueError):
    """The specification holds something that has no translation."""


class Lowering:
    """Translates the parts of one specification."""

    def __init__(self, spec: Spec):
        self.shapes = {variable.name: variable.shape for variable in spec.variables}
        self.shapes |= {each.name: tuple(size for _, size in each.indices) for each in spec.definitions}
        self.positions = {each.name: each.axis for each in spec.variables if each.axis is not None}
        self.depends_on = {function.name: function.depends_on for function in spec.unspecified}
        self.booleans: set[str] = set()

    def definition(self, definition: Definition) -> Let:
        axes = tuple(Index(name, size) for name, size in definition.indices)
        scope = {index.name: ir.at(index) for index in axes}
        value = self.expression(definition.value, scope)
        if ir.is_boolean(value, self.booleans):
            self.booleans.add(definition.name)
        return Let(definition.name, axes, value)

    def function(self, definition: Definition, arguments: list[str], entry: Index) -> Let:
        """A function of numbers, as an array with one entry for each entry of its flattened arguments."""
        pairs = zip(definition.arguments, arguments, strict=True)
        scope = {written: ir.ref(name, ir.at(entry)) for (written, _), name in pairs}
        return Let(definition.name, (entry,), self.expression(definition.value, scope))

    def assignment(self, assignment: Assignment) -> Store:
        scope: Scope = {}
        for subscript, size in zip(assignment.subscripts, self.shapes[assignment.target], strict=True):
            if isinstance(subscript, str) and subscript not in self.positions:
                scope.setdefault(subscript, ir.at(Index(subscript, size)))
        subscripts = [
            ir.number(each) if isinstance(each, int) else scope.get(each) or self._symbol(each)
            for each in assignment.subscripts
        ]
        return Store(ir.ref(assignment.target, *subscripts), self.expression(assignment.value, scope))

    def expression(self, expr: Any, scope: Scope) -> Node:
        if isinstance(expr, sp.Symbol):
            return scope.get(expr.name) or self._symbol(expr.name)
        if isinstance(expr, sp.Rational):
            return ir.number(Fraction(expr.p, expr.q))
        if isinstance(expr, sp.Indexed):
            return ir.ref(expr.base.name, *(self.expression(each, scope) for each in expr.indices))
        if not expr.args and expr in CONSTANTS:
            return CONSTANTS[expr]
        if isinstance(expr, sp.Piecewise):
            return self._cases(expr.args, scope)
        if isinstance(expr, sp.Sum | sp.Integral):
            return self._bound(expr, expr.limits, scope)
        name = type(expr).__name__
        if getattr(type(expr), "unspecified", False):
            return self._unspecified(name, expr.args, scope)
        if name == "solve":
            size = _size(expr.args[2])
            arrays = [self._array(each, (size, size), scope) for each in expr.args[:2]]
            return ir.apply("solve", *arrays, self.expression(expr.args[3], scope))
        if name == "invertible":
            return ir.apply("invertible", self._array(expr.args[0], (_size(expr.args[1]),) * 2, scope))
        if isinstance(expr, sp.Function) and name not in FUNCTIONS:
            raise Unsupported(f"no code can be generated for `{name}`")
        return self._operation(expr, [self.expression(arg, scope) for arg in expr.args])

    def _symbol(self, name: str) -> Node:
        if name in self.positions:
            return Node("position", data=(name, self.positions[name]))
        return ir.ref(name) if name in self.shapes else ir.length(name)

    def _operation(self, expr: Any, args: list[Node]) -> Node:
        name = type(expr).__name__
        if isinstance(expr, sp.Add):
            return ir.add(*args)
        if isinstance(expr, sp.Mul):
            return ir.mul(*args)
        if isinstance(expr, sp.Pow):
            exponent = constant(args[1])
            return ir.apply("pow", *args) if exponent is None else ir.power(args[0], exponent)
        if isinstance(expr, sp.Rel):
            if ir.is_boolean(args[0], self.booleans) and args[1].op == "number":
                return args[0] if (expr.rel_op == "==") == (args[1] == ir.ONE) else ir.apply("not", args[0])
            return _relation(expr.rel_op, *args)
        if name in FUNCTIONS:
            return ir.apply(FUNCTIONS[name], *args)
        if name in CHAINS:
            result = args[0]
            for arg in args[1:]:
                result = ir.apply(CHAINS[name], result, arg)
            return result
        raise Unsupported(f"no code can be generated for {name}")

    def _cases(self, pairs: tuple[Any, ...], scope: Scope) -> Node:
        value, condition = (self.expression(each, scope) for each in pairs[0].args)
        if condition.op == "true":
            return value
        if len(pairs) == 1:
            raise Unsupported("the last case of a Piecewise must be True")
        return ir.apply("where", condition, value, self._cases(pairs[1:], scope))

    def _bound(self, expr: Any, limits: tuple[Any, ...], scope: Scope) -> Node:
        if not limits:
            return self.expression(expr.function, scope)
        symbol, start, stop = limits[-1]
        if isinstance(expr, sp.Sum):
            index = Index(symbol.name, _size(stop, 1))
            return ir.bind(
                "sum", [index], self._bound(expr, limits[:-1], scope | {symbol.name: ir.at(index)})
            )
        # Over [0, 1], one quadrature serves all entries even when each has limits of its own.
        index = Index(symbol.name, None)
        low = self.expression(start, scope)
        width = ir.add(self.expression(stop, scope), ir.negative(low))
        point = ir.add(low, ir.mul(width, ir.at(index)))
        body = self._bound(expr, limits[:-1], scope | {symbol.name: point})
        return ir.mul(width, ir.bind("integral", [index], body, low, width))

    def _array(self, expr: Any, shape: tuple[Size, ...], scope: Scope) -> Node:
        if not isinstance(expr, sp.Lambda):
            return self.expression(expr, scope)
        axes = [Index(symbol.name, size) for symbol, size in zip(expr.variables, shape, strict=False)]
        return ir.bind("array", axes, self.expression(expr.expr, scope | {i.name: ir.at(i) for i in axes}))

    def _unspecified(self, name: str, args: tuple[Any, ...], scope: Scope) -> Node:
        """The key of a callable is the function's name, then what it is differentiated by."""
        base = name.rstrip("'")
        depends_on = self.depends_on[base]
        if not depends_on:
            key = (base, *["prime"] * (len(name) - len(base)))
            return Node("call", (self.expression(args[0], scope),), key)
        pairs = zip(args[0], depends_on, strict=True)
        arguments = [self._array(each, self.shapes[of], scope) for each, of in pairs]
        if any(argument.axes for argument in arguments):
            raise Unsupported(f"the arguments of {name} depend on a free index")
        derivatives = sorted(args[1], key=lambda by: depends_on.index(by[0].name))
        subscripts = [self.expression(each, scope) for by in derivatives for each in by[1:]]
        key = (base, *(by[0].name for by in derivatives))
        return Node("field", (*arguments, *subscripts), (key, len(arguments)))


def constant(node: Node) -> Fraction | None:
    """The value of a number, or of a product and quotient of numbers."""
    value = Fraction(1)
    for factor in ir.factors(node):
        if factor.op == "number":
            value *= factor.data
        elif factor.op == "pow" and factor.args[1] == ir.MINUS_ONE and (divisor := constant(factor.args[0])):
            value /= divisor
        else:
            return None
    return value


def _relation(op: str, left: Node, right: Node) -> Node:
    # Two indices that count from 1 compare as they do from 0, and only then is `i == j` seen as a delta.
    plain = [ir.beside(side, ir.ONE) for side in (left, right)]
    if all(side and (side.op == "position" or (side.op == "index" and side.axes)) for side in plain):
        left, right = filter(None, plain)
    return ir.apply(op, left, right)


def _size(expr: Any, offset: int = 0) -> Size:
    """The size that is `expr + offset`."""
    symbols = expr.free_symbols
    return symbols.pop().name if symbols else int(expr) + offset
