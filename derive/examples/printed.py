"""The numbers that an example prints, and how a computed value compares with one."""

from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

from derive.evaluate.build import flattened
from derive.evaluate.numbers import Undecided, Value, sign, to_fraction
from derive.evaluate.point import Point, Position
from derive.examples.results import Number
from derive.model.binding import free_in_order, substitute
from derive.model.errors import InputError
from derive.model.expr import FORMULAS, Expr, Ref, lift, where
from derive.model.grammar import plain
from derive.model.model import Expectation, Model
from derive.model.text import text
from derive.model.values import read_number

KEPT_DIGITS = 40
KEPT_BITS = 256
LARGEST_EXPONENT = 100_000  # in bits: past it, a value is not turned into a fraction


@dataclass(frozen=True, eq=False)
class Printed:
    stage: int
    expectation: Expectation
    expr: Expr  # the key, as a number: a relation counts 1 if it holds
    position: Position
    name: str
    text: str
    number: Expr
    places: int | None  # the decimal places printed; None if the number is meant exactly

    @property
    def quantity(self) -> Expr:
        return substitute(
            self.expr, dict(zip(free_in_order(self.expr), map(lift, self.position), strict=True))
        )

    @property
    def value(self) -> Value:
        return constant(self.number)

    @property
    def significant_digits(self) -> int:
        return len("".join(filter(str.isdigit, self.text.lower().partition("e")[0])).strip("0"))

    def matches(self, value: Value) -> bool:
        """Raises Undecided. Half way between two roundings, either is right."""
        if self.places is None:
            return sign(value - self.value) == 0
        return sign(abs(value - self.value) - fmpq(10) ** -self.places / 2) <= 0

    def truncates(self, value: Value) -> bool:
        if self.places is None:
            return False
        side = sign(self.value)
        excess = side * (value - self.value) if side else abs(value)
        return sign(excess - fmpq(10) ** -self.places) < 0 and (not side or sign(excess) >= 0)


def constant(expr: Expr) -> Value:
    """An expression without names, at the working precision."""
    return Point(Model("", {}, {}), {}, {}).value(expr)


def read_printed(stage: int, expectation: Expectation, expr: Expr) -> list[Printed]:
    """One for each entry. `expr` is the expectation's own, with unspecified functions filled in."""
    is_relation = isinstance(expr, FORMULAS)
    expr, found = where(expr, 1, 0) if is_relation else expr, []
    for position, raw in flattened(expectation.printed).items():
        written, number, places = _read(int(raw) if is_relation and isinstance(raw, bool) else raw)
        if not position:
            name = expectation.key
        elif isinstance(expr, Ref) and expr.subs == free_in_order(expr):
            name = f"{expr.name}[{','.join(map(str, position))}]"
        else:
            indices = dict(zip(free_in_order(expr), map(lift, position), strict=True))
            name = text(substitute(expectation.expr, indices))
        found.append(Printed(stage, expectation, expr, position, name, written, number, places))
    return found


def _read(raw: Any) -> tuple[str, Expr, int | None]:
    number = read_number(raw)
    try:
        constant(number)
    except Undecided:
        pass
    except ArithmeticError as error:
        raise InputError(f"`{raw}` has no value: {error}") from None
    if isinstance(raw, int):
        return str(raw), number, None
    # Without traps, text that is no decimal becomes NaN, whose exponent is a letter.
    spelled = plain(str(raw)).replace(" ", "")
    exponent = Decimal(spelled, Context(traps=[])).as_tuple().exponent
    if isinstance(exponent, str) or (isinstance(raw, str) and spelled.lstrip("+-").isdecimal()):
        return raw, number, None
    return f"{raw:f}" if isinstance(raw, Decimal) and -20 < exponent < 0 else str(raw), number, -exponent


def _as_fraction(value: Value) -> fmpq:
    if isinstance(value, fmpq):
        return value
    if not value.is_finite():
        raise Undecided("a value has no finite enclosure")
    mantissa, exponent = value.mid().man_exp()
    if exponent > LARGEST_EXPONENT:
        raise Undecided("a value is too large")
    return fmpq(0) if exponent < -LARGEST_EXPONENT else fmpq(mantissa) * fmpq(2) ** int(exponent)


def as_float(value: Value) -> float:
    """The nearest float, as Python would read the number from text."""
    with ctx.workprec(max(ctx.prec, 128)):
        return float(arb(value).mid())


def rounded(value: Value, places: int) -> fmpq:
    """As people round: half way goes away from zero."""
    scale, value = fmpq(10) ** places, _as_fraction(value)
    return (-1 if value < 0 else 1) * (abs(value) * scale + fmpq(1, 2)).floor() / scale


def as_number(value: Value, digits: int) -> Number | None:
    """None for an enclosure that is too wide to stand for a number."""
    context = Context(KEPT_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
    if isinstance(value, fmpq) and value.height_bits() <= KEPT_BITS:
        fraction: Fraction = to_fraction(value)
        return Number(context.divide(fraction.numerator, fraction.denominator), fraction, digits)
    ball = arb(value)
    if ball.contains(0):
        return Number(Decimal(0), None, digits) if ball.rad() < 1e-25 else None
    if ball.rel_accuracy_bits() < 20:
        return None
    decimal = context.create_decimal(ball.mid().str(KEPT_DIGITS, radius=False))
    return Number(decimal, None, digits) if decimal.is_finite() else None
