"""A tape at exact values: fractions, and balls where a value is irrational."""

from collections.abc import Sequence
from typing import Any

from flint import arb, fmpq

from derive.evaluate.numbers import Undecided, Undefined, elementary, power, sign, to_fraction
from derive.evaluate.point import Point
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.model.model import Model
from derive.prove.refute.tape import ZERO, Program

Exact = Any  # an fmpq, or an Expr for an irrational constant

_HUGE_BITS = 20_000
_FAR_OUT = 25
_NOWHERE = Point(Model("", {}, {}), {}, {})


class Reading(dict[int, Any]):
    """The value of each node of a program. A ball around 0 counts as 0, and makes the reading unsure."""

    def __init__(self, program: Program, point: Sequence[Exact]) -> None:
        self.is_sure = True
        self._program = program
        for node, kind, args, data in program:
            if kind == "product":
                left, right = self[args[0]], self[args[1]]
                self[node] = ZERO if left == 0 or right == 0 else left * right
            elif kind == "sum":
                total = data[1]
                for weight, arg in zip(data[0], args, strict=True):
                    total = total + weight * self[arg]
                self[node] = total
            elif kind == "unknown":
                self[node] = numeric(point[data])
            else:
                self[node] = self._other(kind, [self[arg] for arg in args], data)

    def _other(self, kind: str, args: list[Any], data: Any) -> Any:
        if kind == "test":
            found = (args[0] > 0) - (args[0] < 0)
            self.is_sure &= bool(found) or args[0] == 0
            return found in e.SIGNS[data]
        if kind == "where":
            return args[1] if args[0] else args[2]
        if kind == "all" or kind == "any":
            return all(args) if kind == "all" else any(args)
        try:
            if kind == "power":
                is_huge = isinstance(args[0], fmpq) and args[0].height_bits() > _HUGE_BITS
                return power(arb(args[0]) if is_huge else args[0], data)
            return _called(data, args)
        except Undefined:
            return ZERO
        except Undecided:
            self.is_sure = False
            return ZERO

    @property
    def is_saturated(self) -> bool:
        """Whether a function is taken so far out that a tie is more likely lost digits than a real one."""
        arguments = (
            self[args[0]]
            for _, kind, args, name in self._program
            if kind == "call" and args and name != "log"
        )
        return not all(abs(argument) < _FAR_OUT for argument in arguments)


def _called(name: str, args: list[Any]) -> Any:
    if name == "fraction":
        return args[0] - args[0].floor()
    if not args:
        return arb.pi()
    return ZERO if name == "log" and sign(args[0]) <= 0 else elementary(name, FUNCTIONS[name], args[0])


def midpoint(value: arb) -> fmpq:
    mantissa, exponent = value.mid().man_exp()
    return mantissa * fmpq(2) ** int(exponent)


def numeric(value: Exact) -> Any:
    return _NOWHERE.value(value) if isinstance(value, e.Expr) else value


def as_expr(value: Exact) -> e.Expr:
    return value if isinstance(value, e.Expr) else e.lift(to_fraction(value))


def written(program: Program, point: Sequence[Exact]) -> e.Expr:
    """The value of a program's last node, in the expression language."""
    reading, found = Reading(program, point), dict[int, e.Expr]()
    for node, kind, args, data in program:
        if isinstance(reading[node], bool):
            continue
        if isinstance(reading[node], fmpq):
            found[node] = as_expr(reading[node])
        elif kind == "unknown":
            found[node] = point[data]
        elif kind == "sum":
            terms = (as_expr(weight) * found[arg] for weight, arg in zip(data[0], args, strict=True))
            found[node] = e.add(*terms, as_expr(data[1]))
        elif kind == "product":
            found[node] = found[args[0]] * found[args[1]]
        elif kind == "power":
            found[node] = found[args[0]] ** as_expr(data)
        elif kind == "where":
            found[node] = found[args[1] if reading[args[0]] else args[2]]
        else:
            found[node] = e.call(data, *(found[arg] for arg in args))
    return found[program[-1][0]]
