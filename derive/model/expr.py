"""The expression tree. It keeps what the author wrote: nothing cancels or reorders on construction.

`a - b` is `Add((a, Mul((-1, b))))`, `a/b` is `Mul((a, Pow(b, -1)))` and `sqrt(a)` is `Pow(a, 1/2)`.
Subscripts count from 1, as model files do. The operators and the lower-case builders fold numbers and
flatten, so they are for derived formulas; the parser calls the classes.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property

from derive.model.node import Node

type Axis = str | int
type Operand = Expr | Fraction | int

REAL = ""  # the axis of a variable that runs over the reals


class Expr(Node):
    """A number-valued expression or a formula."""

    @cached_property
    def free(self) -> frozenset[Var]:
        return frozenset().union(*(child.free for child in self.children))

    @cached_property
    def names(self) -> frozenset[str]:
        """The symbols, definitions and functions that are mentioned directly."""
        found = frozenset().union(*(child.names for child in self.children))
        return found | {self.name} if isinstance(self, Ref | Apply | Field) else found

    def __add__(self, other: Operand) -> Expr:
        return add(self, other)

    def __radd__(self, other: Operand) -> Expr:
        return add(other, self)

    def __sub__(self, other: Operand) -> Expr:
        return add(self, mul(-1, other))

    def __rsub__(self, other: Operand) -> Expr:
        return add(other, -self)

    def __neg__(self) -> Expr:
        return mul(-1, self)

    def __mul__(self, other: Operand) -> Expr:
        return mul(self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return mul(other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return mul(self, power(other, -1))

    def __rtruediv__(self, other: Operand) -> Expr:
        return mul(other, power(self, -1))

    def __pow__(self, other: Operand) -> Expr:
        return power(self, other)


class Num(Expr):
    value: Fraction


class DecimalNum(Num):
    """A fraction that the author wrote as a decimal, and that prints as one."""


class Var(Expr):
    """An index that runs over an axis, or (on the axis REAL) a real variable."""

    name: str
    axis: Axis

    @cached_property
    def free(self) -> frozenset[Var]:
        return frozenset({self})


class Ref(Expr):
    """A symbol, size or definition, or one of its entries. A subscript is a Var, a Num or an index symbol."""

    name: str
    subs: tuple[Expr, ...]


class Add(Expr):
    terms: tuple[Expr, ...]


class Mul(Expr):
    factors: tuple[Expr, ...]


class Pow(Expr):
    base: Expr
    exponent: Expr


class Call(Expr):
    """A row of the table of elementary functions; `pi` is the one without arguments."""

    function: str
    args: tuple[Expr, ...]


class Apply(Expr):
    """A function of the model, unspecified or defined, differentiated `order` times."""

    name: str
    order: int
    args: tuple[Expr, ...]


class Slot(Expr):
    """An argument of a Field, or one entry of it, by which the Field is differentiated."""

    name: str
    subs: tuple[Expr, ...]


class Field(Expr):
    """An unspecified scalar (`function of w t`) at `args`, which are scalars or Arrays."""

    name: str
    args: tuple[Expr, ...]
    by: tuple[Slot, ...]


class Where(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


class Binder(Expr):
    vars: tuple[Var, ...]
    body: Expr

    @cached_property
    def free(self) -> frozenset[Var]:
        return self.body.free.difference(self.vars)


class Sum(Binder):
    pass


class Array(Binder):
    """A whole vector or matrix, given by its general entry; over REAL, a function."""


class Forall(Binder):
    pass


class Integral(Expr):
    integrand: Array
    lower: Expr
    upper: Expr


class Solve(Expr):
    matrix: Array
    vector: Array
    index: Expr


class Grad(Expr):
    body: Expr
    by: Ref


class Next(Expr):
    body: Expr
    step: str


class Change(Expr):
    body: Expr
    step: str


class Rate(Expr):
    body: Expr
    flow: str


class Cmp(Expr):
    op: str
    left: Expr
    right: Expr


class And(Expr):
    parts: tuple[Expr, ...]


class Or(Expr):
    parts: tuple[Expr, ...]


class Not(Expr):
    body: Expr


class Holds(Expr):
    """`integer` of a number; `invertible`, `positive_definite` or `positive_semidefinite` of an Array."""

    quality: str
    subject: Expr


FORMULAS = (Cmp, And, Or, Not, Forall, Holds)
MATRIX_QUALITIES = ("invertible", "positive_definite", "positive_semidefinite")
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
SIGNS = {
    op: frozenset(signs)
    for op, signs in {"<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1], "==": [0], "!=": [-1, 1]}.items()
}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}

TRUE: Expr = And(())
FALSE: Expr = Or(())
ZERO, ONE, MINUS_ONE, HALF = (Num(Fraction(value)) for value in ("0", "1", "-1", "1/2"))
PI = Call("pi", ())


_ONE = Fraction(1)


def lift(value: Operand) -> Expr:
    return value if isinstance(value, Expr) else Num(Fraction(value))


def add(*operands: Operand) -> Expr:
    terms = [t for o in map(lift, operands) for t in (o.terms if isinstance(o, Add) else (o,))]
    numbers = [t for t in terms if isinstance(t, Num)]
    if len(numbers) > 1:
        terms = [*(t for t in terms if not isinstance(t, Num)), lift(sum(t.value for t in numbers))]
    terms = [t for t in terms if t is not ZERO]
    return Add(tuple(terms)) if len(terms) > 1 else terms[0] if terms else ZERO


def mul(*operands: Operand) -> Expr:
    coefficient, factors = _ONE, []
    stack = [lift(o) for o in reversed(operands)]
    while stack:
        match stack.pop():
            case Mul(inner):
                stack.extend(reversed(inner))
            case Num(value):
                coefficient = value if coefficient is _ONE else coefficient * value
            case Pow(Num(value), exponent) if value and exponent is MINUS_ONE:
                coefficient /= value
            case factor:
                factors.append(factor)
    if not coefficient or not factors:
        return Num(coefficient)
    if coefficient is not _ONE and coefficient != 1:
        factors.insert(0, Num(coefficient))
    return Mul(tuple(factors)) if len(factors) > 1 else factors[0]


def power(base: Operand, exponent: Operand) -> Expr:
    base, exponent = lift(base), lift(exponent)
    if exponent is ONE or base is ONE:
        return base
    return ONE if exponent is ZERO else Pow(base, exponent)


def call(function: str, *args: Operand) -> Expr:
    return Call(function, tuple(map(lift, args)))


def compare(left: Operand, op: str, right: Operand = 0) -> Cmp:
    return Cmp(op, lift(left), lift(right))


def where(condition: Expr, then: Operand, otherwise: Operand) -> Expr:
    then, otherwise = lift(then), lift(otherwise)
    if condition is TRUE or then is otherwise:
        return then
    return otherwise if condition is FALSE else Where(condition, then, otherwise)


def total(variables: Iterable[Var], body: Expr) -> Expr:
    bound = tuple(variables)
    return Sum(bound, body) if bound and body is not ZERO else body


def for_all(variables: Iterable[Var], body: Expr) -> Expr:
    """Axes are never empty, so a variable that is not used can go."""
    used = tuple(v for v in variables if v in body.free)
    return Forall(used, body) if used else body


def _join(kind: type[And | Or], absorbing: Expr, formulas: Iterable[Expr]) -> Expr:
    parts = tuple(dict.fromkeys(p for f in formulas for p in (f.parts if isinstance(f, kind) else (f,))))
    return absorbing if absorbing in parts else parts[0] if len(parts) == 1 else kind(parts)


def all_of(*formulas: Expr) -> Expr:
    return _join(And, FALSE, formulas)


def any_of(*formulas: Expr) -> Expr:
    return _join(Or, TRUE, formulas)


def negate(formula: Expr) -> Expr:
    match formula:
        case Cmp(op, left, right):
            return Cmp(OPPOSITE[op], left, right)
        case And(parts):
            return any_of(*map(negate, parts))
        case Or(parts):
            return all_of(*map(negate, parts))
        case Not(body):
            return body
    return Not(formula)


def implies(premise: Expr, conclusion: Expr) -> Expr:
    return any_of(negate(premise), conclusion)


def between(value: Expr, one_end: Expr, other_end: Expr, op: str = "<=") -> Expr:
    return any_of(
        all_of(Cmp(op, one_end, value), Cmp(op, value, other_end)),
        all_of(Cmp(op, other_end, value), Cmp(op, value, one_end)),
    )


def size_of(axis: Axis) -> Expr:
    return Ref(axis, ()) if isinstance(axis, str) else lift(axis)


def terms_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.terms if isinstance(expr, Add) else () if expr is ZERO else (expr,)


def factors_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.factors if isinstance(expr, Mul) else (expr,)


def conjuncts(formula: Expr) -> tuple[Expr, ...]:
    return tuple(c for p in formula.parts for c in conjuncts(p)) if isinstance(formula, And) else (formula,)
