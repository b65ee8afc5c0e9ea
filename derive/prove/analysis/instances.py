"""Which rows of the table of lemmas to use on which function values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.lemmas import instantiate
from derive.model import expr as e
from derive.model.binding import substitute
from derive.prove.analysis.constants import at_once, bounds_on
from derive.prove.analysis.terms import leaves, values
from derive.prove.lemmas import lemma_facts
from derive.prove.polynomial import combine
from derive.prove.search import Search

# Of the rows in one entry, the first whose premise can be proved is used.
BASIC = {
    "exp": ["exp-strict-tangent exp-tangent"],
    "log": ["log-strict-tangent log-tangent", "log-strict-reciprocal log-reciprocal"],
    "tanh": ["tanh-strict-sector tanh-sector"],
    "sigmoid": ["sigmoid-strict-sector sigmoid-sector", "sigmoid-sign"],
    "atan": ["atan-strict-sector atan-sector"],
    "softplus": ["softplus-above"],
    "sin": [
        "sin-strict-sector sin-sector",
        "sin-positive sin-strict-sign sin-strict-sign-squared sin-nonnegative sin-sign sin-sign-squared",
    ],
    "cos": [
        "cos-strict-parabola cos-parabola",
        "cos-positive cos-nonnegative",
        "cos-below-one cos-below-one-squared",
    ],
    "tan": ["tan-strict-sector tan-sector"],
    "sinh": ["sinh-strict-sector sinh-sector"],
    "cosh": ["cosh-strict-parabola cosh-parabola"],
    "abs": ["abs-bounds"],
    "sign": ["sign-abs"],
    "relu": ["relu-bounds"],
}
FINER = {
    "exp": ["exp-sign", "exp-growth exp-taylor"],
    "tanh": ["tanh-taylor", "tanh-inverse", "tanh-saturation"],
    "atan": [
        "atan-taylor",
        "atan-range",
        "atan-far",
    ],
    "softplus": ["softplus-strict-tangent softplus-tangent", "softplus-tails"],
    "sin": ["sin-taylor", "sin-lowest-chord"],
    "cos": ["cos-taylor"],
}
SLOPES = {
    **{f: f"{f}-strict-slope {f}-slope" for f in ("tanh", "sigmoid", "atan", "softplus", "sin", "cos")},
    **{f: f"{f}-strict-increasing {f}-increasing" for f in ("exp", "log", "sinh")},
}
TANGENTS = {
    "exp": "exp-strict-convex exp-convex",
    "log": "log-strict-concave log-concave",
    "softplus": "softplus-strict-convex softplus-convex",
}
_IDENTITIES = {("sin", "cos"): "pythagoras", ("sinh", "cosh"): "hyperbola"}
_INVERSES = {"sigmoid": "logit", "tanh": "artanh"}
_MAX_PAIRED, _MAX_TANGENTS = 6, 4  # values of one function
_DIGITS = 6


@dataclass(frozen=True)
class Instances:
    """The facts about some function values. Premises are proved by polynomial means alone."""

    search: Search
    context: Context
    values: Sequence[e.Expr]

    def arguments(self, constant_too: bool = False) -> dict[str, list[e.Expr]]:
        """By function, those that vary, in canonical form."""
        found: dict[str, dict[e.Expr, None]] = defaultdict(dict)
        for value in self.values:
            if isinstance(value, e.Call) and len(value.args) == 1 and (constant_too or leaves(value)):
                found[value.function][self.context.algebra.normal(value.args[0]).expr] = None
        return {function: list(arguments) for function, arguments in found.items()}

    @property
    def are_few(self) -> bool:
        return sum(map(len, self.arguments().values())) <= 3

    def _premise(self, formula: e.Expr, effort: int) -> s.Step | None:
        def tactic(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
            if isinstance(goal, e.Cmp) and not leaves(goal):
                return at_once(context, goal)
            pi = bounds_on(context, e.PI, _DIGITS) if e.PI in goal.walk() else []
            return combine(context, goal, search.budget, pi)

        return Search(self.search.at_effort(effort).budget, tactic).within(
            0.3, lambda part: part.prove(self.context, formula)
        )

    def row(self, names: str, effort: int = 0, /, **arguments: e.Expr) -> list[s.Fact]:
        for name in names.split():
            if found := self._premise(instantiate(name, arguments)[0], effort):
                return lemma_facts(name, found, **arguments)
        return []

    def singles(self, table: dict[str, list[str]]) -> Iterator[s.Fact]:
        for function, arguments in self.arguments().items():
            for u in arguments:
                for names in table.get(function, ()):
                    yield from self.row(names, u=u)

    def identities(self) -> Iterator[s.Fact]:
        """And the bounds on constants: all that a function value has in common with other values only."""
        arguments, algebra = self.arguments(), self.context.algebra
        for (odd, even), name in _IDENTITIES.items():
            for u in arguments.get(odd, ()):
                if u in arguments.get(even, ()):
                    yield from self.row(name, u=u)
        logged = {node for u in arguments.get("log", ()) for node in u.walk()}
        for function, name in _INVERSES.items():
            for u in arguments.get(function, ()):
                if e.call(function, u) in logged:
                    yield from self.row(name, u=u)
        for u, v in combinations(arguments.get("atan", ()), 2):
            if algebra.vanishes(algebra.normal(u * v - 1)):
                yield from self.row("atan-reciprocal", u=u)
        for value in self.values:
            match value:
                case e.Call("softplus", (e.ZERO,)):
                    yield from self.row("softplus-zero")
                case _ if not leaves(value):
                    yield from bounds_on(self.context, value, _DIGITS)
                case e.Call("min" | "max" as name, (a, b)):
                    yield from self.row(f"{name}-bounds", a=a, b=b)
                case e.Pow(base, e.HALF) if -1 in algebra.signs(base):
                    yield from self.row("root-square", u=base)
                case e.Pow(base, exponent) if not isinstance(exponent, e.Num):
                    yield from self.row("power-nonnegative", a=base, b=exponent)

    def basic(self) -> list[s.Fact]:
        facts = [*self.identities(), *self.singles(BASIC)]
        brought = values(*(fact.formula for fact in facts))
        constants = [value for value in brought if not leaves(value) and value not in self.values]
        return facts + [fact for value in constants for fact in bounds_on(self.context, value, _DIGITS)]

    def slopes(self) -> Iterator[s.Fact]:
        for function, arguments in self.arguments(constant_too=True).items():
            if function in SLOPES and len(arguments) <= 2 * _MAX_PAIRED:
                for a, b in _pairs(self.context, arguments):
                    yield from self.row(SLOPES[function], a=a, b=b)
                    # The canonical form may have turned one argument round.
                    if function in ("tanh", "sigmoid", "atan", "sin") and self._are_opposed(a, b):
                        yield from self.row(SLOPES[function], a=a, b=-b)

    def _are_opposed(self, a: e.Expr, b: e.Expr) -> bool:
        first, second = (self.context.algebra.normal(u).terms for u in (a, b))
        return (bool(leaves(b)) and len(first) + len(second) > 2) or self.context.algebra.signs(a * b) == {-1}

    def tangents(self) -> Iterator[s.Fact]:
        for function, arguments in self.arguments().items():
            if function in TANGENTS and len(arguments) <= _MAX_TANGENTS:
                for a, b in permutations(arguments, 2):
                    yield from self.row(TANGENTS[function], a=a, b=b)


def _pairs(context: Context, arguments: Sequence[e.Expr]) -> list[tuple[e.Expr, e.Expr]]:
    """Each argument with its own constant part, as about an equilibrium; failing that, all pairs."""
    found = []
    for u in filter(leaves, arguments):
        offset = context.algebra.normal(substitute(u, dict.fromkeys(leaves(u), e.ZERO)))
        if offset and (offset.expr in arguments or (-offset).expr in arguments):
            found.append((u, offset.expr))
    every = [(a, b) for a, b in combinations(arguments, 2) if leaves(a) or leaves(b)]
    return found or (every if len(arguments) <= _MAX_PAIRED else [])
