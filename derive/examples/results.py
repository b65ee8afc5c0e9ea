"""What became of a worked example, and its solution, as plain data for the printers."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

from derive.model.errors import Place
from derive.model.expr import DecimalNum, Expr, Mul, Num, Pow, lift

SHORT_DENOMINATOR = 1000


@dataclass(frozen=True)
class Number:
    """A computed value. It is shown to `digits` significant digits, or in full if that is short."""

    decimal: Decimal
    fraction: Fraction | None = None  # the exact value, if it is rational and of moderate length
    digits: int = 6

    @property
    def rounded(self) -> Decimal:
        return self.decimal.normalize(Context(self.digits, ROUND_HALF_UP, MIN_EMIN, MAX_EMAX, traps=[]))

    @property
    def is_exact(self) -> bool:
        """Whether what is shown is the value itself, so that `=` and not `≈` goes before it."""
        return self.fraction is not None and (self._is_short_fraction or self.fraction == self.rounded)

    @property
    def _is_short_fraction(self) -> bool:
        if self.fraction is None or self.fraction == self.rounded:
            return False
        return (
            self.fraction.denominator < SHORT_DENOMINATOR
            and abs(self.fraction) < SHORT_DENOMINATOR
            and (10**10 % self.fraction.denominator != 0)
        )

    @property
    def _is_scientific(self) -> bool:
        return not -7 < self.rounded.adjusted() < max(self.digits, 9)

    @property
    def expr(self) -> Expr:
        if self.fraction is not None and self._is_short_fraction:
            return Num(self.fraction)
        if self._is_scientific:
            digits, exponent = f"{self.rounded:e}".split("e")
            return Mul((_written(Fraction(digits)), Pow(lift(10), lift(int(exponent)))))
        return _written(Fraction(self.rounded))

    def __str__(self) -> str:
        if self._is_short_fraction:
            return str(self.fraction)
        return f"{self.rounded:e}" if self._is_scientific else f"{self.rounded:f}"

    def __float__(self) -> float:
        return float(self.decimal)


def _written(value: Fraction) -> Expr:
    return Num(value) if value.denominator == 1 else DecimalNum(value)


@dataclass(frozen=True)
class Checked:
    """One printed number."""

    stage: int  # from 1
    name: str  # such as `w[1,2]`
    quantity: Expr  # the same, with numbers for its indices
    printed: str
    computed: Number | None  # None if it is undefined, or could not be settled
    verdict: str  # match, rounding, mismatch or unknown
    place: Place = field(default_factory=Place)
    is_erratum: bool = False
    is_expected: bool = True  # it passes, or it belongs to an erratum that has a mismatch
    is_first_wrong: bool = False
    follows_from: str = ""  # the wrong value that explains this one, such as `t - y in stage 2`
    slip: str = ""  # a change to the working that gives the printed number
    reason: str = ""  # which rounding gives it, or why it is undefined or unknown
    generated: float | None = None  # what the generated code gives

    @property
    def remark(self) -> str:
        """All that there is to say beside the verdict, as plain text."""
        parts = [
            "listed in `errata`, but it is right"
            * (self.verdict in ("match", "rounding") and not self.is_expected),
            "first wrong value" * self.is_first_wrong,
            self.follows_from and f"follows from {self.follows_from}",
            self.slip and f"likely slip: {self.slip}",
            self.reason,
        ]
        return "; ".join(filter(None, parts))

    def as_json(self) -> dict[str, Any]:
        fraction = self.computed.fraction if self.computed else None
        return {
            "stage": self.stage,
            "name": self.name,
            "printed": self.printed,
            "computed": _finite(self.computed),
            "verdict": self.verdict,
            "exact": None if fraction is None else str(fraction),
            "generated": _finite(self.generated),
            "erratum": self.is_erratum,
            "as_expected": self.is_expected,
            "first_wrong": self.is_first_wrong,
            "follows_from": self.follows_from or None,
            "slip": self.slip or None,
            "reason": self.reason,
        }


def _finite(value: Number | float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class Difference:
    """A place where the generated code parts from exact arithmetic."""

    kind: str  # "tie" and "rounding" are floating point's doing; "wrong" fails the run
    stage: int
    step: int | None  # counted from 1 within the stage; None in a value of `expect`
    message: str  # a whole sentence, with the place


@dataclass(frozen=True)
class Line:
    """`quantity = formula = substituted = value`. Sums are written out, and indices are numbers."""

    quantity: Expr
    formula: Expr | None  # None where it would only repeat the quantity
    substituted: (
        Expr | None
    )  # the formula with numbers put in; None where it says nothing new, or is too long
    value: Number
    is_update: bool = False  # the quantity's new value: `quantity ← formula`
    is_exact: bool = True  # whether the numbers in `substituted` are shown in full


@dataclass(frozen=True)
class WorkedStep:
    number: int  # from 1 within the stage
    sample: Mapping[str, Any]  # its row of data: by symbol a Number, or nested tuples of them
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Column:
    quantity: Expr  # with free indices if its cells are arrays
    name: str
    is_update: bool = False  # the value after the step


@dataclass(frozen=True)
class Row:
    number: int  # of the step; a gap in the numbers stands for rows left out
    cells: tuple[Any, ...]  # each a Number, nested tuples of them, or None where undefined


@dataclass(frozen=True)
class WorkedStage:
    """To be printed in the order of its fields."""

    number: int
    given: Mapping[str, Any]  # the stage's `set`: by symbol an Expr, or nested tuples of them
    step: str | None = None
    count: int = 0  # how often the step is applied
    steps: tuple[WorkedStep, ...] = ()  # the first few, in full
    columns: tuple[Column, ...] = ()  # the table of steps; empty for a single step
    rows: tuple[Row, ...] = ()
    note: str = ""  # such as that nothing changes from some step on
    lines: tuple[Line, ...] = ()  # how the values of `expect` follow, after the steps


@dataclass(frozen=True)
class ExampleResult:
    id: str
    values: tuple[Checked, ...] = ()
    differences: tuple[Difference, ...] = ()
    solution: tuple[WorkedStage, ...] = ()
    failure: str = ""  # a step that is undefined
    doubt: str = ""  # why the replay could not be finished
    title: str = ""
    source: str = ""
    note: str = ""
    seconds: float = 0.0

    @property
    def status(self) -> str:
        """One of ok, failed and unknown."""
        surprises = {value.verdict for value in self.values if not value.is_expected}
        if self.failure or surprises - {"unknown"} or any(each.kind == "wrong" for each in self.differences):
            return "failed"
        return "unknown" if surprises or self.doubt else "ok"

    @property
    def remarks(self) -> tuple[str, ...]:
        """Sentences about the example as a whole, to print under its values."""
        return tuple(filter(None, (self.failure, self.doubt, *(each.message for each in self.differences))))

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "status": self.status,
            "values": [value.as_json() for value in self.values],
            "differences": [asdict(each) for each in self.differences],
            "reason": self.failure or self.doubt,
            "seconds": round(self.seconds, 4),
        }
