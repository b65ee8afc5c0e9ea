"""The search for exact points: counterexamples, and witnesses that the givens can hold.

Each plan (a choice of sizes) turns the claim into a short scalar program. Simple exact values are tried on it
first, then floating-point descent whose results are made exact. Nothing is returned that the kernel refuses.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from flint import ctx

from derive.evaluate.numbers import Undecided, Undefined
from derive.kernel.claims import established
from derive.kernel.context import Invalid
from derive.kernel.points import Counterexample, meets_givens, packed
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget, OutOfTime
from derive.prove.refute.exact import Exact
from derive.prove.refute.plans import plans
from derive.prove.refute.problem import Problem
from derive.prove.refute.sampling import sampled_points, shrunk
from derive.prove.refute.trajectories import long_runs

T = TypeVar("T")
Candidates = Iterator[tuple[Problem, list[Exact]]]

_SAMPLING_WORK = (24_000, 150_000, 600_000)  # operations, shared among the plans of one effort
_LARGEST_COST = (3_000, 20_000, 100_000)
_REFUSALS_PER_SEARCH = 4


def find_counterexample(model: Model, claim: Claim, budget: Budget) -> Counterexample | None:
    """Effort 0 is exact sampling alone. Higher efforts use new seeds and sizes, and numerical descent."""
    budget.note("a search for a counterexample")

    def checked(evidence: Counterexample) -> Counterexample | None:
        with suppress(Invalid, Undecided, Undefined):
            established(evidence, model, claim)
            return evidence
        return None

    def evidence_at(problem: Problem, point: list[Exact]) -> Counterexample | None:
        steps = problem.layout.plan.steps
        samples = [packed(values) for time in range(1, steps) if (values := problem.values(point, time))]
        return checked(Counterexample(packed(problem.values(point)), steps, tuple(samples)))

    with ctx.workprec(128):
        if claim.under and budget.effort:
            with suppress(OutOfTime):
                if found := next(
                    filter(None, map(checked, long_runs(model, claim, budget.share(0.4)))), None
                ):
                    return found
        return _first(_candidates(model, claim, True, budget), evidence_at)


def find_witness(model: Model, claim: Claim, budget: Budget) -> dict[str, Any] | None:
    """Values that meet the givens."""

    def witness_at(problem: Problem, point: list[Exact]) -> dict[str, Any] | None:
        with suppress(Invalid, Undecided, Undefined):
            return values if meets_givens(model, claim, values := problem.values(point)) else None
        return None

    with ctx.workprec(128):
        return _first(_candidates(model, claim, False, budget), witness_at)


def _first(candidates: Candidates, accept: Callable[[Problem, list[Exact]], T | None]) -> T | None:
    for problem, point in candidates:
        simpler = point
        with suppress(OutOfTime):
            simpler = shrunk(problem, point)
        for attempt in (simpler, point) if simpler != point else (point,):
            with suppress(TooLarge):
                if (found := accept(problem, attempt)) is not None:
                    return found
    return None


def _candidates(model: Model, claim: Claim, refuting: bool, budget: Budget) -> Candidates:
    effort, problems = budget.effort, []
    planned = list(plans(model, claim, effort, refuting))
    too_large = float("inf")
    for seed, plan in enumerate(planned):
        if not plan.blocks and (extent := sum(plan.listed.values()) * (plan.steps + 1)) >= too_large:
            continue
        try:
            problem = Problem(model, claim, plan, refuting, budget)
        except TooLarge:
            too_large = too_large if plan.blocks else extent
            continue
        if problem.cost > _LARGEST_COST[effort] // 2 and not plan.blocks:
            too_large = extent + 1
        if not problem.is_impossible:
            problems.append(problem)
            points = sampled_points(
                problem, _SAMPLING_WORK[effort] // max(4, len(planned)), 1000 * effort + seed
            )
            yield from ((problem, point) for point in islice(points, _REFUSALS_PER_SEARCH))
    if effort:
        from derive.prove.refute.numerical import descended_points

        yield from descended_points(problems, budget)
