"""Which facts are worth using, and whether a search is worth starting."""

import random
from collections.abc import Iterator, Sequence
from functools import cache

from flint import fmpq

from derive.prove.sos.certificate import Fact
from derive.prove.sos.products import Signs

_SIZES = [
    fmpq(*pair) for pair in ((1, 1), (1, 2), (2, 1), (1, 3), (3, 1), (1, 10), (10, 1), (1, 100), (0, 1))
]


def connected(facts: Sequence[Fact], target: Fact) -> list[Fact]:
    """The facts linked to the target by a chain of shared variables."""
    reached = target.variables
    while True:
        linked = [fact for fact in facts if fact.variables & reached]
        wider = reached.union(*(fact.variables for fact in linked))
        if wider == reached:
            return linked
        reached = wider


def selections(facts: Sequence[Fact], target: Fact | None) -> Iterator[list[Fact]]:
    """Growing sets of facts: those on the target's own variables, and then all."""
    if target:
        own = [fact for fact in facts if fact.variables <= target.variables]
        if len(own) < len(facts):
            yield own
    yield list(facts)


def has_small_model(facts: Sequence[Fact], tries: int) -> bool:
    """Whether one of a few simple points meets every fact, so that no refutation exists."""
    ring = facts[0].ring
    signs = {
        i: 1 if f.polynomial.leading_coefficient() > 0 else -1 for i, f in Signs(facts, ring).signed.items()
    }
    ordered = facts[::-1]
    for attempt in range(tries):
        point = list(_point(ring.nvars(), attempt))
        for index, sign in signs.items():
            point[index] = sign * abs(point[index])
        if all(fact.admits(fact.polynomial(*point)) for fact in ordered):
            return True
    return False


@cache
def _point(count: int, seed: int) -> tuple[fmpq, ...]:
    source = random.Random(seed)
    sizes = _SIZES[: 2 + seed]
    return tuple(source.choice(sizes) * source.choice((1, -1)) for _ in range(count))
