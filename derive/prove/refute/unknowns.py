"""The range of one scalar unknown, and simple values in it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from random import Random

from flint import fmpq

from derive.evaluate.numbers import exact
from derive.model.domain import Domain

_MAGNITUDES = [
    fmpq(*pair) for pair in ((1, 1), (2, 1), (1, 2), (3, 1), (4, 1), (1, 4), (3, 2), (5, 1), (10, 1))
]
_SIMPLE = [fmpq(0), *(sign * value for value in _MAGNITUDES for sign in (1, -1))]


@dataclass(frozen=True)
class Unknown:
    low: fmpq | None = None
    high: fmpq | None = None
    excluded: tuple[fmpq, ...] = ()  # open ends too
    choices: tuple[fmpq, ...] = ()
    integer: bool = False
    owner: str = field(default="", compare=False)  # the symbol that it is an entry of

    @staticmethod
    def of(domain: Domain, owner: str) -> Unknown:
        unknown = Unknown(choices=tuple(map(exact, domain.values)), integer=domain.integer, owner=owner)
        for op, bound in domain.bounds:
            unknown = unknown.bounded(op, exact(bound))
        return unknown

    @property
    def is_continuous(self) -> bool:
        return not (self.choices or self.integer or (self.low is not None and self.low == self.high))

    def bounded(self, op: str, bound: fmpq) -> Unknown:
        low = bound if op in (">", ">=", "==") and (self.low is None or bound > self.low) else self.low
        high = bound if op in ("<", "<=", "==") and (self.high is None or bound < self.high) else self.high
        excluded = (*self.excluded, bound) if op in ("<", ">", "!=") else self.excluded
        return replace(self, low=low, high=high, excluded=excluded)

    def admits(self, value: fmpq) -> bool:
        return (
            (self.low is None or value >= self.low)
            and (self.high is None or value <= self.high)
            and value not in self.excluded
            and (not self.choices or value in self.choices)
            and (not self.integer or (isinstance(value, fmpq) and value.q == 1))
        )

    def folded(self, value: fmpq) -> fmpq:
        """Any number, carried into the bounds."""
        if self.low is not None and self.high is not None and not self.integer:
            share = abs(value) / (1 + abs(value))
            return self.low + (self.high - self.low) * share
        if self.low is not None:
            value = self.low + abs(value)
        elif self.high is not None:
            value = self.high - abs(value)
        return nearest_integer(value) if self.integer else value


def nearest_integer(value: fmpq) -> fmpq:
    return fmpq((value + fmpq(1, 2)).floor())


def complexity(value: fmpq) -> int:
    """Lower for numbers that are easier to read."""
    return 2 * int(abs(value.p) + 2 * value.q - 2) + (value < 0)


@lru_cache(maxsize=1024)
def simple_values(unknown: Unknown) -> list[fmpq]:
    """Admitted values, simplest first. Empty only if the range is."""
    ends = [end for end in (unknown.low, unknown.high) if end is not None]
    found = {*unknown.choices, *_SIMPLE, *ends, *map(unknown.folded, _SIMPLE)}
    return sorted(filter(unknown.admits, found), key=lambda value: (complexity(value), value))


def drawn(unknown: Unknown, simple: list[fmpq], variety: int, landmarks: list[fmpq], random: Random) -> fmpq:
    """A random admitted value: one of the few simplest at variety 0, of any scale at variety 3."""
    if variety >= 2 and not unknown.choices:
        value = fmpq(random.randint(-20, 20), random.choice((1, 2, 5, 10)))
        if variety >= 3 and landmarks and random.random() < 0.3:
            value = random.choice(landmarks) * random.choice((1, -1)) + random.choice((0, 0, 1, -1))
        elif variety >= 3:
            value *= fmpq(10) ** random.choice((-6, -3, -2, -1, 0, 0, 1, 1, 2, 2, 3, 6))
        for candidate in (value, unknown.folded(value)):
            if unknown.admits(candidate):
                return candidate
    return random.choice(simple[: (3, 8)[variety]] if variety < 2 else simple)
