"""The search for exact points: counterexamples, and witnesses that the givens can hold.

Each plan (a choice of sizes) turns the claim into a short scalar program. Simple exact values are tried on it
first, then floating-point descent whose results are made exact. Nothing is returned that the kernel refuses.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from flint import ctx

from derive.evaluate.numbers import Undecided, Undefined
from derive.kernel.claims import established
from derive.kernel.context import Invalid
from derive.kernel.points import Counterexample, meets_givens, packed
from derive.model.errors import TooLarge
from derive.model.expr import TRUE
from derive.model.model import Claim, Model
from derive.prove.budget import Budget, OutOfTime
from derive.prove.refute.exact import Exact
from derive.prove.refute.plans import fixed_entries, plans
from derive.prove.refute.problem import Problem
from derive.prove.refute.sampling import sampled_points
from derive.prove.refute.shrinking import awkwardness, shrunk
from derive.prove.refute.trajectories import long_runs
lazy from derive.prove.refute.numerical import descended_points

Candidates = Iterator[tuple[Problem, list[Exact]]]

_SAMPLING_WORK = (24_000, 150_000, 600_000)  # operations, shared among the plans of one effort
_LARGEST_COST = (1_500, 10_000, 50_000)  # of a plan that a larger one may follow
_PERSISTENCE = 10  # how much longer the first search goes on if the author expects a counterexample
_SECOND_LOOK_WORK = 20_000
_REFUSALS_PER_PLAN = 4
_MAX_WITNESS_ENTRIES = 300
_TIDY = 20  # the awkwardness of a point that needs no second look


def find_counterexample(
    model: Model, claim: Claim, budget: Budget, tidy: bool = True
) -> Counterexample | None:
    """Effort 0 is exact sampling alone. Higher efforts use new seeds and sizes, and numerical descent.

    Without `tidy`, no time goes on making the point easy to read.
    """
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
                for run in long_runs(model, claim, budget.share(0.4)):
                    if checked(run):
                        return run
        return _Search(model, claim, True, budget).first(evidence_at, tidy)


def find_witness(model: Model, claim: Claim, budget: Budget) -> dict[str, Any] | None:
    """Values that meet the givens. In a large model, only for the symbols that the givens reach."""
    if fixed_entries(model, claim) > _MAX_WITNESS_ENTRIES:
        claim = replace(claim, show=TRUE, invariant=(), under=None)

    def witness_at(problem: Problem, point: list[Exact]) -> dict[str, Any] | None:
        values = problem.values(point)
        return values if meets_givens(model, claim, values) else None

    with ctx.workprec(128):
        return _Search(model, claim, False, budget).first(witness_at, True)


class _Search:
    def __init__(self, model: Model, claim: Claim, refuting: bool, budget: Budget) -> None:
        self.model, self.claim, self.refuting, self.budget = model, claim, refuting, budget
        self.problems: list[Problem] = []

    def first[T](self, accept: Callable[[Problem, list[Exact]], T | None], tidy: bool) -> T | None:
        """What `accept` makes of the first point that it takes, or of a simpler one."""
        for refusals, (problem, point) in enumerate(self._candidates()):
            options = [(problem, point)]
            with suppress(OutOfTime):
                options += [(problem, shrunk(problem, point))] if tidy else []
                if tidy and self.refuting and not refusals:
                    options += self._second_look(*options[-1])
            for option in dict.fromkeys((p, tuple(x)) for p, x in sorted(options, key=_untidiness)):
                with suppress(Invalid, Undecided, Undefined, TooLarge):
                    if (found := accept(option[0], list(option[1]))) is not None:
                        return found
        return None

    def _second_look(self, problem: Problem, point: list[Exact]) -> Candidates:
        """A counterexample is there to be read, so smaller sizes and simpler numbers get another chance."""
        extent = _extent(problem, point)
        rivals = [other for other in self.problems if _extent(other) < extent][:3]
        if awkwardness(point) > _TIDY + len(point):
            rivals.append(problem)
        for rival in rivals:
            points = sorted(islice(sampled_points(rival, _SECOND_LOOK_WORK, -1), 12), key=awkwardness)
            yield from ((rival, shrunk(rival, other)) for other in points[:2])

    def _candidates(self) -> Candidates:
        effort, too_large = self.budget.effort, float("inf")
        planned = list(plans(self.model, self.claim, effort, self.refuting))
        work = _SAMPLING_WORK[effort] // max(4, len(planned))
        if self.refuting and self.claim.expect == "refuted" and not effort:
            work *= _PERSISTENCE
        for seed, plan in enumerate(planned, 1000 * effort):
            extent = float("inf") if plan.blocks else sum(plan.listed.values()) * (plan.steps + 1)
            if extent >= too_large and not plan.blocks:
                continue
            try:
                problem = Problem(self.model, self.claim, plan, self.refuting, self.budget)
            except TooLarge:
                too_large = min(too_large, extent)
                continue
            if problem.cost > _LARGEST_COST[effort]:
                too_large = min(too_large, extent + 1)
            if not problem.is_impossible:
                self.problems.append(problem)
                points = islice(sampled_points(problem, work, seed), _REFUSALS_PER_PLAN)
                yield from ((problem, point) for point in points)
        if effort:
            yield from descended_points(self.problems, self.budget)


def _extent(problem: Problem, point: Sequence[Exact] = ()) -> int:
    """The sizes and the steps together. Without a point, blocks count at their shortest."""
    plan = problem.layout.plan
    unknown_lengths = sum(count for axis, count in plan.blocks.items() if isinstance(axis, str))
    lengths = [int(point[n]) if point else 2 for n in range(unknown_lengths)]
    return sum(plan.listed.values()) + sum(lengths) + plan.steps


def _untidiness(option: tuple[Problem, list[Exact]]) -> int:
    return 60 * _extent(*option) + awkwardness(option[1])
