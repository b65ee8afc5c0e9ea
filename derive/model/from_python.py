"""SymPy objects to the model language.

SymPy subscripts count from 0 and the language's from 1, so an index that is used as a number is shifted.
"""

from collections.abc import Collection, Iterable, Mapping
from numbers import Number
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import BooleanFunction

from derive.model.elaborate import BUILT_IN
from derive.model.errors import InputError
from derive.model.from_symbols import Names, plain_symbol
from derive.model.functions import FUNCTIONS

_RENAMED = {"Abs": "abs", "Min": "min", "Max": "max"}
_RECIPROCALS = {"sec": "cos", "csc": "sin", "sech": "cosh", "csch": "sinh", "coth": "tanh"}
_INFIX = ((sp.Add, " + "), (sp.And, " and "), (sp.Or, " or "))
_UNDEFINED = "(1/0)"

Firsts = Mapping[str, int]  # by bound name: SymPy's value at its first position; 1 where nothing is shifted


def decimal_of(value: Any) -> str:
    """A float means the decimal that it prints as."""
    return repr(float(value)) if getattr(value, "_prec", 53) == 53 else str(value)


class Translator:
    """Translates the expressions of one model, and gathers the declarations that they need."""

    def __init__(self, known: Collection[str] = (), index_symbols: Collection[str] = ()) -> None:
        """`known` names are declared elsewhere."""
        self.names = Names(known, index_symbols)

    def study(self, exprs: Iterable[Any]) -> None:
        """Learn each array's axes. This comes before any `text`."""
        self.names.study([expr for expr in exprs if isinstance(expr, sp.Basic)])

    def texts(self, exprs: list[Any]) -> list[str]:
        self.study(exprs)
        return [self.text(expr) for expr in exprs]

    def text(self, expr: Any, indices: Collection[str] = (), arguments: Collection[str] = ()) -> str:
        """`indices` and `arguments` are those of the left side that `expr` is assigned to."""
        if isinstance(expr, str):
            return expr
        if isinstance(expr, bool):
            raise InputError(
                f"Python has already reduced this to {expr}; write `Eq(a, b)` or `Ne(a, b)`, not == or !="
            )
        # Even when strict, `sympify` runs the strings inside a tuple, set or dict as Python.
        if not isinstance(expr, sp.Basic | Number):
            raise InputError(f"a {type(expr).__name__} is neither a SymPy expression nor a string")
        expr = sp.sympify(expr, strict=True)
        firsts = dict.fromkeys((*indices, *self.names.index_symbols, *self.names.free_indices(expr)), 0)
        # As a claim, `false` would speak of the givens instead.
        return "0 == 1" if expr is sp.false else self._write(expr, firsts | dict.fromkeys(arguments, 1))

    def _list(self, exprs: Iterable[Any], firsts: Firsts, separator: str = ", ") -> str:
        return separator.join(self._write(expr, firsts) for expr in exprs)

    def _operand(self, expr: Any, firsts: Firsts) -> str:
        written = self._write(expr, firsts)
        is_whole = expr.is_Symbol or expr.is_Function or (expr.is_Integer and expr >= 0)
        return written if is_whole and not isinstance(expr, BooleanFunction) else f"({written})"

    def _write(self, expr: Any, firsts: Firsts) -> str:
        if isinstance(expr, sp.Indexed):
            return self.names.entry(expr, firsts)
        if isinstance(expr, sp.Symbol | sp.Idx):
            name = self.names.spelled(plain_symbol(expr))
            if name not in firsts:
                return self.names.scalar(plain_symbol(expr))
            return name if firsts[name] == 1 else f"({name} - {1 - firsts[name]})".replace("- -", "+ ")
        if isinstance(expr, sp.Rational):
            return str(expr)
        if isinstance(expr, sp.Float):
            return decimal_of(expr)
        pi = "π" if "pi" in self.names.known else "pi"
        constants = {sp.pi: pi, sp.E: "exp(1)", sp.true: "true", sp.false: "false"}
        if not expr.args and expr in constants:
            return constants[expr]
        for kind, sign in _INFIX:
            if isinstance(expr, kind):
                part = self._write if kind is sp.Add else self._operand
                return sign.join(part(arg, firsts) for arg in expr.args).replace("+ -", "- ")
        if isinstance(expr, sp.Mul):
            factors = (self._operand(arg, firsts) for arg in expr.args)
            return "*".join(factors).replace("(-1)*", "-", expr.args[0] is sp.S.NegativeOne)
        if isinstance(expr, sp.Pow):
            return f"{self._operand(expr.base, firsts)}^{self._operand(expr.exp, firsts)}"
        if isinstance(expr, sp.Rel) and all(isinstance(side, sp.Expr) for side in expr.args):
            return self._list(expr.args, firsts, f" {expr.rel_op} ")
        if isinstance(expr, sp.Not):
            return f"not {self._operand(expr.args[0], firsts)}"
        if isinstance(expr, BooleanFunction):
            return self._write(expr.to_nnf(simplify=False), firsts)
        return self._construct(expr, firsts)

    def _construct(self, expr: Any, firsts: Firsts) -> str:
        match expr:
            case sp.Piecewise():
                written = _UNDEFINED
                for value, condition in reversed(expr.args):
                    both = self._list((condition, value), firsts)
                    written = (
                        self._operand(value, firsts) if condition is sp.true else f"where({both}, {written})"
                    )
                return written
            case sp.Sum():
                return self._sum(expr.function, expr.limits, firsts)
            case sp.Integral() if all(len(limit) == 3 for limit in expr.limits):
                return self._integral(expr.function, expr.limits, firsts)
            case sp.Derivative() if all(count.is_Integer for _, count in expr.variable_count):
                return self._derivative(expr, firsts)
            case sp.Subs(expr=sp.Derivative(expr=AppliedUndef() as call) as slope) if (
                call.args == expr.variables == tuple(set(slope.variables))
            ):
                return self._applied(call.func(*expr.point), len(slope.variables), firsts)
            case AppliedUndef():
                return self._applied(expr, 0, firsts)
            case sp.KroneckerDelta():
                return f"where({self._list(expr.args[:2], firsts, ' == ')}, 1, 0)"
            case sp.Heaviside():
                u, middle = (self._write(arg, firsts) for arg in expr.args)
                return f"where({u} > 0, 1, where({u} < 0, 0, {middle}))"
        name = _RENAMED.get(type(expr).__name__, type(expr).__name__)
        if name in _RECIPROCALS:
            return f"(1/{_RECIPROCALS[name]}({self._list(expr.args, firsts)}))"
        if name == "cot":
            return "(cos({0})/sin({0}))".format(self._list(expr.args, firsts))
        if name in FUNCTIONS and type(expr).__module__.startswith("sympy."):
            return f"{name}({self._list(expr.args, firsts)})"
        raise InputError(f"the model language has nothing for `{str(expr)[:60]}` ({type(expr).__name__})")

    def _sum(self, body: Any, limits: tuple[Any, ...], firsts: Firsts) -> str:
        if not limits:
            return self._write(body, firsts)
        if inner := {self.names.spelled(s) for s in limits[-1][2].free_symbols} & firsts.keys():
            raise InputError(f"a sum runs over a whole axis, so its limit cannot hold `{min(inner)}`")
        name, first, axis = self.names.range_of(limits[-1])
        return f"sum({self._sum(body, limits[:-1], {**firsts, name: first})}, {name} in {axis})"

    def _integral(self, body: Any, limits: tuple[Any, ...], firsts: Firsts) -> str:
        if not limits:
            return self._write(body, firsts)
        name = self.names.spelled(limits[-1][0])
        inner = self._integral(body, limits[:-1], {**firsts, name: 1})
        return f"integral({inner}, {name}, {self._list(limits[-1][1:], firsts)})"

    def _derivative(self, expr: Any, firsts: Firsts) -> str:
        call = expr.expr
        if isinstance(call, AppliedUndef) and len(call.args) == 1 and {*expr.variables} == {*call.args}:
            return self._applied(call, len(expr.variables), firsts)
        written = self._write(call, firsts)
        for variable in expr.variables:
            written = f"grad({written}, {self._write(variable, firsts)})"
        return written

    def _applied(self, call: Any, order: int, firsts: Firsts) -> str:
        name = call.func.__name__.rstrip("'")
        primes = "'" * (order + len(call.func.__name__) - len(name))
        if name in ("next", "change", "rate") and len(call.args) == 2:
            return f"{name}({self._write(call.args[0], firsts)}, {call.args[1]})"
        if name not in self.names.known and (name not in BUILT_IN or hasattr(sp, name)):
            if len(call.args) != 1:
                raise InputError(f'declare `{name} = "function of ..."`, and use it as a plain symbol')
            name = self.names.function(call.func)
        return f"{name}{primes}({self._list(call.args, firsts)})"
