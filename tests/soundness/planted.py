"""Random pairs of claims, one true and one false, whose truth is known from how they were made.

A true claim is a sum of plainly nonnegative parts. Its neighbour is changed so that it fails at a planted
point. The givens always hold at some point, so no claim is vacuous.
"""

import random
import re
from dataclasses import dataclass, replace

from flint import fmpq, fmpq_mpoly_ctx

NAMES = ("x", "y", "z", "w")
AWKWARD_NAMES = ("E", "I", "N", "S", "e", "gamma", "lambda", "η", "x1", "x10", "beta", "O", "t_0")
MARGINS = (fmpq(1), fmpq(1, 7), fmpq(1, 1000), fmpq(1, 10**6), fmpq(1, 10**12))
SCALES = ("-1", "2", "1/3", "-7/5", "1000", "1/1000", "10^6")

# Each is nonnegative for every u, and zero at u = 0 alone.
GAPS = (
    "exp(u) - 1 - u",
    "u*tanh(u)",
    "u^2 - u*tanh(u)",
    "u^2 - tanh(u)^2",
    "u^2 - sin(u)^2",
    "cos(u) - 1 + u^2/2",
    "cosh(u) - 1 - u^2/2",
    "u^2 - log(1 + u^2)",
    "u^2 - u*atan(u)",
    "u*(sigmoid(u) - 1/2)",
    "1 + u^2/2 - sqrt(1 + u^2)",
    "abs(u) - u/2",
    "relu(u) - u/3",
    "max(u, -2*u)",
    "u^2/(1 + u^2)",
    "where(u > 0, u^3, -u)",
)


@dataclass(frozen=True)
class Claim:
    given: tuple[str, ...]
    show: str


@dataclass(frozen=True)
class Pair:
    family: str
    names: tuple[str, ...]
    true: Claim
    false: Claim


class Maker:
    """Polynomials in a few variables, around one planted point."""

    def __init__(self, source):
        self.source = source
        self.names = NAMES[: source.choice((1, 2, 2, 3, 3, 4))]
        self.ring = fmpq_mpoly_ctx.get(self.names, "deglex")
        self.point = [fmpq(source.randint(-9, 9), source.choice((1, 1, 2, 3, 7))) for _ in self.names]

    def polynomial(self, degree):
        while True:
            total = self.ring.constant(0)
            for _ in range(self.source.randint(2, 4)):
                term = self.ring.constant(self.source.choice((-3, -2, -1, 1, 2, 3)))
                for _ in range(self.source.randint(0, degree)):
                    term *= self.source.choice(self.ring.gens())
                total += term
            if not total.is_constant():
                return total

    def through(self, degree, value=0):
        """A polynomial that has this value at the planted point."""
        polynomial = self.polynomial(degree)
        return polynomial - polynomial(*self.point) + value

    def squares(self, degree):
        return sum(self.through(degree) ** 2 for _ in range(self.source.randint(1, 3)))

    def pair(self, family, given, true, false, false_given=None):
        neighbour = Claim(tuple(given if false_given is None else false_given), false)
        return Pair(family, self.names, Claim(tuple(given), true), neighbour)

    def tight(self, family, given, gap):
        """Claims on a gap that the givens make nonnegative, and that is zero at a point which meets them."""
        margin = self.source.choice(MARGINS)
        true, false = self.source.choice(
            [
                (f"{gap} >= 0", f"{gap} > 0"),
                (f"{gap} >= 0", f"{gap} >= {margin}"),
                (f"-({gap}) <= 0", f"-({gap}) <= -{margin}"),
                (f"{gap} > -{margin}", f"{gap} > {margin}"),
                (f"{gap} + {margin} > 0", f"{gap} + {margin} < 0"),
                (f"{gap} + {margin} != 0", f"{gap} != 0"),
            ]
        )
        return self.pair(family, given, true, false)


def squares(make):
    return make.tight("squares", [], make.squares(make.source.choice((1, 2, 2))))


def constrained(make):
    gap, given = make.squares(1), []
    for _ in range(make.source.randint(1, 3)):
        kind = make.source.choice((">=", ">", "=="))
        fact = make.through(make.source.choice((1, 2)), 1 if kind == ">" else 0)
        weight = {">=": make.source.randint(1, 3), ">": make.through(1) ** 2, "==": make.polynomial(1)}[kind]
        gap += weight * fact
        given.append(f"{fact} {kind} 0")
    return make.tight("constrained", given, gap)


def dropped_given(make):
    """At the point only the last given fails, and the claim with it."""
    needed = make.through(1, -make.source.choice(MARGINS))
    # Where `needed` is 0 this is 1, so the two can hold together.
    kept = needed * make.polynomial(1)
    kept = kept * (-1 if kept(*make.point) < 0 else 1) + 1
    gap = make.squares(1) + make.through(1) ** 2 * kept + needed
    given, show = [f"{kept} >= 0", f"{needed} >= 0"], f"{gap} >= 0"
    if make.source.random() < 0.5:
        return make.pair("dropped given", given, show, show, given[:1])
    return make.pair("flipped given", given, show, show, [given[0], f"{needed} <= 0"])


def definite(make):
    """Positive away from the point, unless the last of the squares that pin the point down is left out."""
    offsets = [x - value for x, value in zip(make.ring.gens(), make.point, strict=True)]
    pins = [offset + make.source.randint(-2, 2) * sum(offsets[:i]) ** 2 for i, offset in enumerate(offsets)]
    parts = [pin ** (make.source.choice((2, 4)) if len(pin) < 3 else 2) for pin in pins]
    given = [f"{sum(offset**2 for offset in offsets)} > 0"]
    return make.pair("definite", given, f"{sum(parts)} > 0", f"{sum(parts[:-1])} > 0")


def rational(make):
    """A denominator that vanishes makes a claim undefined, and so false."""
    above, below, margin = make.squares(1), make.squares(1), make.source.choice(MARGINS)
    if make.source.random() < 0.3:
        return make.pair("undefined", [], f"({above})/({below + margin}) >= 0", f"({above})/({below}) >= 0")
    sign = make.source.choice((1, -1))
    return make.tight("rational", [], f"({sign * above})/({sign * (below + margin)})")


def identity(make):
    left, right, equation = make.polynomial(2), make.polynomial(1), make.through(2)
    show = f"({left})*({right}) == {left * right + make.polynomial(1) * equation}"
    return make.pair("identity", [f"{equation} == 0"], show, f"{show} + {make.source.choice(MARGINS)}")


def elementary(make):
    parts = [
        re.sub(r"\bu\b", f"({make.through(1)})", make.source.choice(GAPS))
        for _ in range(make.source.randint(1, 2))
    ]
    return make.tight("elementary", [], " + ".join(f"({part})" for part in parts))


FAMILIES = (
    squares,
    squares,
    constrained,
    constrained,
    dropped_given,
    definite,
    rational,
    identity,
    elementary,
)


def substituted(pair, images):
    def text(old):
        return re.sub(r"\b[xyzw]\b", lambda match: images[match[0]], old)

    true, false = (
        Claim(tuple(map(text, claim.given)), text(claim.show)) for claim in (pair.true, pair.false)
    )
    return replace(pair, true=true, false=false)


def rescaled(pair, source):
    return substituted(pair, {name: f"(({source.choice(SCALES)})*{name})" for name in pair.names})


def renamed(pair, source):
    names = tuple(source.sample(AWKWARD_NAMES, len(pair.names)))
    return replace(substituted(pair, dict(zip(pair.names, names, strict=True))), names=names)


def planted_pair(seed):
    source = random.Random(seed)
    pair = source.choice(FAMILIES)(Maker(source))
    if source.random() < 0.25:
        pair = rescaled(pair, source)
    return renamed(pair, source) if source.random() < 0.3 else pair
