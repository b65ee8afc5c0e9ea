"""Long runs of a step, for claims that fail only after many repetitions."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, cycle, islice
from typing import Any

from flint import fmpq

from derive.evaluate.build import broken_domain, point_of
from derive.evaluate.numbers import Undecided, Undefined
from derive.evaluate.point import Point
from derive.kernel.points import Counterexample, Values, packed
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget
from derive.prove.refute.plans import plans
from derive.prove.refute.problem import Problem
from derive.prove.refute.sampling import sampled_points

_STARTS = 12
_LENGTHS = (40, 1500, 20_000)
_LONGEST_FRACTION_BITS = 30_000


def long_runs(model: Model, claim: Claim, budget: Budget) -> Iterator[Counterexample]:
    """From starts that meet the givens. Samples are held, or taken in turn from the starts."""
    groups = []
    for plan in islice(plans(model, claim, budget.effort, False), 4):
        with suppress(TooLarge):
            problem = Problem(model, claim, plan, False, budget)
            if not (problem.is_impossible or plan.blocks):
                points = dict.fromkeys(
                    map(tuple, islice(sampled_points(problem, 20_000, budget.effort), 3 * _STARTS))
                )
                groups.append([problem.values(point) for point in islice(points, _STARTS)])
    for length in _LENGTHS[: budget.effort + 1]:
        for starts in groups:
            pool = [
                {name: x for name, x in start.items() if model.symbols[name].domain.sample}
                for start in starts
            ]
            for start in starts:
                for in_turn in (False, True) if pool[0] else (False,):
                    with suppress(Undecided, Undefined):
                        if found := _run(model, claim, start, pool, in_turn, length, budget):
                            yield found


def _run(
    model: Model,
    claim: Claim,
    start: dict[str, Any],
    pool: list[dict[str, Any]],
    in_turn: bool,
    length: int,
    budget: Budget,
) -> Counterexample | None:
    point, taken = point_of(model, start), list[Values]()
    offers = cycle([(packed(samples), point_of(model, samples).values) for samples in pool])
    for step in range(1, length + 1):
        budget.check()
        point = point.after(claim.under or "")
        if _fails(point, claim):
            while taken and not taken[-1].entries:
                taken.pop()
            return Counterexample(packed(start), step, tuple(taken))
        entries = (x for array in point.values.values() for x in array.values() if isinstance(x, fmpq))
        if any(x.height_bits() > _LONGEST_FRACTION_BITS for x in entries):
            return None
        held: list[tuple[Values, Any]] = [] if in_turn else [(packed({}), {})]
        for samples, values in chain(held, islice(offers, len(pool))):
            if _may_step(following := point.updated(values), claim):
                point = following
                taken.append(samples)
                break
        else:
            return None
    return None


def _fails(point: Point, claim: Claim) -> bool:
    try:
        return not point.value(claim.show)
    except Undefined:
        return True


def _may_step(point: Point, claim: Claim) -> bool:
    with suppress(Undefined):
        return all(point.value(given) for given in claim.given) and broken_domain(point) is None
    return False
