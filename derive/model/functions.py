"""The elementary functions: one row holds all that the engine knows about each."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

lazy from flint import arb

from derive.model.expr import ONE, TRUE, ZERO, Expr, call, compare, lift, where

Formula = Callable[..., Expr]


@dataclass(frozen=True)
class Function:
    arity: int = 1
    derivative: Formula | None = None
    pieces: Formula | None = (
        None  # a function with a kink, as a `where` whose branch at the kink is the convention
    )
    continuous: bool = True
    domain: Formula = lambda *args: TRUE
    enclose: Callable[..., Any] | None = None  # on Arb balls
    exact: tuple[int, Fraction | int] | None = None  # the one rational point with a rational value
    mirror: Formula | None = None  # f(-u), given f(u) and u
    bounds: tuple[tuple[str, int], ...] = ()  # every value compares so with the number
    keeps_sign: bool = False
    expanded: Formula | None = None  # in terms of more basic functions


def _odd(value: Expr, u: Expr) -> Expr:
    return -value


def _even(value: Expr, u: Expr) -> Expr:
    return value


def _exp(u: Expr) -> Expr:
    return call("exp", u)


def _by_sign(u: Expr, above: Expr, below: Expr) -> Expr:
    return where(compare(u, ">"), above, where(compare(u, "<"), below, 0))


def _enclose_softplus(x: Any) -> Any:
    return x + (-x).exp().log1p() if x > 0 else x.exp().log1p()


def _enclose_pi() -> Any:
    return arb.pi()


FUNCTIONS = {
    "pi": Function(arity=0, enclose=_enclose_pi, bounds=((">", 3), ("<", 4))),
    "exp": Function(derivative=_exp, enclose=lambda x: x.exp(), exact=(0, 1), bounds=((">", 0),)),
    "log": Function(
        derivative=lambda u: 1 / u, domain=lambda u: compare(u, ">"), enclose=lambda x: x.log(), exact=(1, 0)
    ),
    "sin": Function(
        derivative=lambda u: call("cos", u),
        enclose=lambda x: x.sin(),
        exact=(0, 0),
        mirror=_odd,
        bounds=((">=", -1), ("<=", 1)),
    ),
    "cos": Function(
        derivative=lambda u: -call("sin", u),
        enclose=lambda x: x.cos(),
        exact=(0, 1),
        mirror=_even,
        bounds=((">=", -1), ("<=", 1)),
    ),
    "tan": Function(
        derivative=lambda u: 1 + call("tan", u) ** 2,
        domain=lambda u: compare(call("cos", u), "!="),
        enclose=lambda x: x.tan(),
        exact=(0, 0),
        mirror=_odd,
        expanded=lambda u: call("sin", u) / call("cos", u),
    ),
    "atan": Function(
        derivative=lambda u: 1 / (1 + u**2),
        enclose=lambda x: x.atan(),
        exact=(0, 0),
        mirror=_odd,
        keeps_sign=True,
    ),
    "sinh": Function(
        derivative=lambda u: call("cosh", u),
        enclose=lambda x: x.sinh(),
        exact=(0, 0),
        mirror=_odd,
        keeps_sign=True,
        expanded=lambda u: (_exp(u) - _exp(-u)) / 2,
    ),
    "cosh": Function(
        derivative=lambda u: call("sinh", u),
        enclose=lambda x: x.cosh(),
        exact=(0, 1),
        mirror=_even,
        bounds=((">=", 1),),
        expanded=lambda u: (_exp(u) + _exp(-u)) / 2,
    ),
    "tanh": Function(
        derivative=lambda u: 1 - call("tanh", u) ** 2,
        enclose=lambda x: x.tanh(),
        bounds=((">", -1), ("<", 1)),
        exact=(0, 0),
        mirror=_odd,
        keeps_sign=True,
        expanded=lambda u: (_exp(u) ** 2 - 1) / (_exp(u) ** 2 + 1),
    ),
    "sigmoid": Function(
        derivative=lambda u: call("sigmoid", u) * (1 - call("sigmoid", u)),
        enclose=lambda x: 1 / (1 + (-x).exp()),
        exact=(0, Fraction(1, 2)),
        mirror=lambda value, u: 1 - value,
        bounds=((">", 0), ("<", 1)),
        expanded=lambda u: _exp(u) / (1 + _exp(u)),
    ),
    "softplus": Function(
        derivative=lambda u: call("sigmoid", u),
        enclose=_enclose_softplus,
        mirror=lambda value, u: value - u,
        bounds=((">", 0),),
        expanded=lambda u: call("log", 1 + _exp(u)),
    ),
    "abs": Function(
        derivative=lambda u: call("sign", u), pieces=lambda u: _by_sign(u, u, -u), enclose=abs, mirror=_even
    ),
    "sign": Function(
        pieces=lambda u: _by_sign(u, ONE, lift(-1)),
        continuous=False,
        bounds=((">=", -1), ("<=", 1)),
        mirror=_odd,
        keeps_sign=True,
    ),
    "relu": Function(pieces=lambda u: where(compare(u, ">"), u, ZERO), enclose=lambda x: x.max(0)),
    "min": Function(
        arity=2, pieces=lambda a, b: where(compare(a, "<=", b), a, b), enclose=lambda a, b: a.min(b)
    ),
    "max": Function(
        arity=2, pieces=lambda a, b: where(compare(a, ">=", b), a, b), enclose=lambda a, b: a.max(b)
    ),
}
