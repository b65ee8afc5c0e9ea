"""Formulas as SMT-LIB text in polynomial arithmetic.

Z3 is unsound on transcendental functions, so it never sees one: such an atom, like a sum over an axis,
becomes a variable with the bounds of its kind. That only weakens the facts.
"""

from collections.abc import Iterable

from flint import fmpq

from derive.calculus.algebra import Algebra
from derive.calculus.poly import Poly, in_order
from derive.calculus.relations import finite_values
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.prove.atoms import cleared, evident_bounds

_OPERATORS = {"==": "=", "!=": "distinct"}


def _number(value: fmpq) -> str:
    size = f"{abs(value.p)}.0" if value.q == 1 else f"(/ {abs(value.p)}.0 {value.q}.0)"
    return f"(- {size})" if value < 0 else size


def _applied(operator: str, parts: Iterable[str], empty: str) -> str:
    listed = list(parts)
    return f"({operator} {' '.join(listed)})" if len(listed) > 1 else listed[0] if listed else empty


class Script:
    """Assertions, with a variable and its defining conditions for each atom. Operations are total."""

    def __init__(self, algebra: Algebra, formulas: Iterable[e.Expr]) -> None:
        self.algebra = algebra
        self.names: dict[e.Expr, str] = {}
        self.is_exact = True  # nothing was weakened, so a solution is a real point
        self._declarations: list[str] = []
        self._assertions: list[str] = []
        for formula in formulas:
            self._assertions.append(self._formula(formula))

    @property
    def text(self) -> str:
        return "\n".join([*self._declarations, *(f"(assert {assertion})" for assertion in self._assertions)])

    def _declare(self, node: e.Expr, sort: str) -> str:
        name = self.names[node] = f"v{len(self.names)}"
        self._declarations.append(f"(declare-const {name} {sort})")
        return name

    def _formula(self, formula: e.Expr) -> str:
        match formula:
            case e.Cmp():
                form = cleared(self.algebra, formula)
                return f"({_OPERATORS.get(form.op, form.op)} {self._polynomial(form.poly)} 0.0)"
            case e.And(parts):
                return _applied("and", map(self._formula, parts), "true")
            case e.Or(parts):
                return _applied("or", map(self._formula, parts), "false")
            case e.Not(body):
                return f"(not {self._formula(body)})"
            case e.Holds("integer", subject):
                return f"(is_int {self._term(subject)})"
        self.is_exact = False
        return self.names.get(formula) or self._declare(formula, "Bool")

    def _term(self, expr: e.Expr) -> str:
        return self._polynomial(self.algebra.normal(expr))

    def _polynomial(self, poly: Poly) -> str:
        terms = (
            _applied(
                "*", [_number(c), *(self.variable(a) for a, k in in_order(monomial) for _ in range(k))], ""
            )
            for monomial, c in poly.ordered
        )
        return _applied("+", terms, "0.0")

    def variable(self, atom: e.Expr) -> str:
        if atom not in self.names:
            name = self._declare(atom, "Real")
            conditions = [self._meaning(atom, name), *map(self._formula, evident_bounds(self.algebra, atom))]
            self._assertions += [condition for condition in conditions if condition != "true"]
        return self.names[atom]

    def _meaning(self, atom: e.Expr, name: str) -> str:
        model = self.algebra.model
        match atom:
            case e.Pow(base, e.Num(-1)):
                under = self._term(base)
                return f"(ite (= {under} 0.0) (= {name} 0.0) (= (* {name} {under}) 1.0))"
            case e.Pow(base, e.Num(part)) if part.numerator == 1 and part.denominator <= 12:
                under, power = self._term(base), _applied("*", [name] * part.denominator, "")
                return f"(ite (< {under} 0.0) (= {name} 0.0) (and (>= {name} 0.0) (= {power} {under})))"
            case e.Where(condition, e.Num(1), e.Num(0)):
                return f"(= {name} (ite {self._formula(condition)} 1.0 0.0))"
            case e.Call(function, args) if pieces := FUNCTIONS[function].pieces:
                return f"(= {name} {self._term(pieces(*args))})"
            case e.Ref(symbol, ()) if symbol in model.symbols:
                pass
            case _:
                self.is_exact = False
        if values := finite_values(self.algebra, atom):
            return _applied("or", (f"(= {name} {_number(value)})" for value in values), "")
        is_whole = (
            isinstance(atom, e.Ref) and atom.name in model.symbols and model.symbols[atom.name].domain.integer
        )
        return f"(is_int {name})" if is_whole or model.axis_of(atom) else "true"
