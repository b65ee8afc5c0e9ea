"""Exact fractions, Arb balls once a value is irrational, and dual numbers over both."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import acb, arb, fmpq

from derive.model.functions import Function

Value = Any  # fmpq | arb | Dual, and acb inside an integral

MAX_EXACT_BITS = 200_000


class Undefined(ArithmeticError):
    """The expression certainly has no value here."""


class Undecided(ArithmeticError):
    """The working precision does not settle a comparison, or a derivative's existence."""


class Kink(Undecided):
    """A `rate` met a threshold exactly."""


@dataclass(frozen=True, eq=False)
class Direction:
    """One differentiation in progress. A later one has a higher level, so that derivatives can nest."""

    level: int
    at_ties: str  # "follow" the branch taken, "stop" with Kink, or "lean" the way that the value moves


@dataclass(frozen=True, slots=True, eq=False)
class Dual:
    value: Value
    slope: Value
    direction: Direction

    def __add__(self, other: Value) -> Dual:
        (a, da), (b, db), direction = _split_both(self, other)
        return Dual(a + b, db if da is None else da if db is None else da + db, direction)

    def __mul__(self, other: Value) -> Dual:
        (a, da), (b, db), direction = _split_both(self, other)
        return Dual(a * b, a * db if da is None else da * b if db is None else da * b + a * db, direction)

    def __neg__(self) -> Dual:
        return Dual(-self.value, -self.slope, self.direction)

    def __sub__(self, other: Value) -> Dual:
        return self + -other

    def __rsub__(self, other: Value) -> Dual:
        return -self + other

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True, slots=True)
class Steep:
    """The slope of a root at 0. It is a fault only if it reaches the result, which a branch not taken does not."""

    is_certain: bool  # false once it may have cancelled, as in x*sqrt(x)

    def __add__(self, other: Value) -> Steep:
        if isinstance(other, Dual):
            return NotImplemented
        return Steep(False) if isinstance(other, Steep) else self

    def __mul__(self, other: Value) -> Steep:
        if isinstance(other, Dual):
            return NotImplemented
        return Steep(self.is_certain and isinstance(other, fmpq | arb) and (other > 0 or other < 0))

    def __neg__(self) -> Steep:
        return self

    __radd__, __rmul__ = __add__, __mul__


def finite(slope: Value) -> Value:
    if isinstance(steep := primal(slope), Steep):
        if steep.is_certain:
            raise Undefined("a root has no slope at 0")
        raise Undecided("a root is differentiated at 0")
    return slope


def split(x: Value, direction: Direction) -> tuple[Value, Value | None]:
    """The value, and the slope in one direction; None if `x` does not move that way at all."""
    return (x.value, x.slope) if isinstance(x, Dual) and x.direction is direction else (x, None)


def latest(*values: Value) -> Direction | None:
    return max((x.direction for x in values if isinstance(x, Dual)), key=lambda d: d.level, default=None)


def _split_both(a: Dual, b: Value) -> tuple[Any, Any, Direction]:
    direction = b.direction if isinstance(b, Dual) and b.direction.level > a.direction.level else a.direction
    return split(a, direction), split(b, direction), direction


def primal(x: Value) -> Value:
    while isinstance(x, Dual):
        x = x.value
    return x


def exact(value: Fraction | int) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def to_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def sign(x: Value) -> int:
    """Of the value alone, whatever its slopes."""
    x = primal(x)
    if isinstance(x, acb):
        raise Undecided("an integrand has a threshold")
    if x > 0:
        return 1
    if x < 0:
        return -1
    if x == 0:
        return 0
    raise Undecided("two values are too close to tell apart")


def sign_at_threshold(x: Value) -> int:
    """The sign by which a branch is chosen."""
    if (found := sign(x)) or not isinstance(x, Dual):
        return found
    while isinstance(x, Dual):
        if x.direction.at_ties == "stop":
            raise Kink("a rate is taken at a kink")
        if x.direction.at_ties == "lean":
            if not (found := sign(finite(x.slope))):
                raise Undecided("a rate is taken at a kink")
            return found
        x = x.value
    return 0


def power(base: Value, exponent: fmpq) -> Value:
    if isinstance(base, Dual):
        if exponent.q != 1 and not isinstance(primal(base), acb) and sign(base) == 0:
            if exponent < 1:
                steep = base.slope * Steep(True)
                # Away from every kink, a root whose argument passes through 0 is undefined on one side.
                steep = finite(steep) if base.direction.at_ties == "stop" else steep
                return Dual(power(base.value, exponent), steep, base.direction)
            if base.direction.at_ties != "follow":
                raise Undecided("a root is differentiated at 0")
        slope = base.slope * (exponent * power(base.value, exponent - 1)) if exponent else exponent
        return Dual(power(base.value, exponent), slope, base.direction)
    if isinstance(base, acb):
        return base ** int(exponent.p) if exponent.q == 1 else _off_cut(base, base ** acb(exponent))
    if exponent < 0 or exponent.q != 1:
        if (found := sign(base)) == 0 and exponent < 0:
            raise Undefined("division by zero")
        if found < 0 and exponent.q != 1:
            raise Undefined("a root of a negative number")
        if found == 0:
            return fmpq(0)
    if exponent.q != 1:
        base = _root(base, int(exponent.q))
    if isinstance(base, fmpq):
        return (base if base.height_bits() * abs(exponent.p) <= MAX_EXACT_BITS else arb(base)) ** int(
            exponent.p
        )
    return ball_power(base, int(exponent.p))


def ball_power(base: arb, exponent: int) -> arb:
    """Arb's own power is not finite for a ball around 0."""
    if exponent < 0 or not base.contains(0):
        return base**exponent
    result = arb(1)
    for bit in f"{exponent:b}":
        result = result * result * base if bit == "1" else result * result
    return result


def _root(x: Value, degree: int) -> Value:
    if isinstance(x, fmpq) and (guess := fmpq(x.p.root(degree), x.q.root(degree))) ** degree == x:
        return guess
    return arb(x).root(degree)


def _off_cut(argument: acb, result: acb) -> acb:
    """Complex quadrature needs a value that is not finite wherever the function might not be analytic."""
    return result if argument.real > 0 else acb("nan")


def elementary(name: str, row: Function, x: Value) -> Value:
    """A smooth function of the table, at a number in its domain."""
    assert row.enclose
    if isinstance(x, acb):
        if name == "softplus":
            return elementary("log", row, 1 + x.exp()) if abs(x.imag) < 1 else acb("nan")
        if name == "atan":
            return x.atan() if abs(x.imag) < 1 else acb("nan")
        return _off_cut(x, x.log()) if name == "log" else row.enclose(x)
    if row.exact and x == row.exact[0]:
        return exact(row.exact[1])
    return row.enclose(arb(x))
