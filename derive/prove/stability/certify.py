"""From a candidate V to a verdict: the level, the bounds, and LaSalle's chain if one is needed."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice

import numpy as np

from derive.kernel import stability as kernel
from derive.kernel.claims import Obligation, assuming
from derive.kernel.dynamics import Dynamics
from derive.kernel.stability import Lyapunov
from derive.model import expr as e
from derive.model.binding import substitute
from derive.prove.budget import Budget
from derive.prove.stability.centring import centred
from derive.prove.stability.cloud import Cloud, Opaque, has_functions
from derive.prove.stability.levels import Enclosure, Growth, Rays, Reach, region_points
from derive.prove.stability.rounding import rounded_up
from derive.prove.stability.system import System
from derive.prove.theorems import Prover
from derive.prove.verdict import Verdict

_PLAIN_LEVELS = [e.ONE, e.HALF, e.HALF**4, e.HALF**10]


class Certifier:
    def __init__(self, prover: Prover, system: System) -> None:
        self.prover, self.system = prover, system
        self.model, self.claim = prover.model, prover.claim
        self.dynamics = Dynamics(self.model, self.claim)  # at every size; the system has one
        self.doubt = ""  # a condition that the last candidate seemed to fail
        if any(a is not e.ZERO for a in self.dynamics.point.values()) and any(
            map(has_functions, system.speeds)
        ):
            prover.detour = partial(centred, self.dynamics)

    @cached_property
    def rays(self) -> Rays:
        return Rays.around(self.system)

    @cached_property
    def region(self) -> Cloud:
        return region_points(self.system, self.rays)

    @cached_property
    def _points(self) -> Cloud:
        if not self.claim.within:
            return self.region
        cloud = self.system.cloud + self.region + self.rays.grid
        return cloud[self.system.in_domain(cloud)]

    @cached_property
    def tricky(self) -> Cloud:
        """The points at which earlier candidates failed."""
        return self.system.cloud[:0]

    def has_signs(self, function: e.Expr, cloud: Cloud, op: str = "<=") -> bool:
        """Whether V looks positive, and its rate compares so with 0."""
        system, rate = self.system, self.system.dynamics.motion(function)
        wrong = e.negate(e.all_of(e.compare(function, ">"), e.compare(rate, op)))
        if any(points.surely(system.plain, wrong).any() for points in (self.tricky, cloud)):
            return False
        for side in (-function, rate) if self.claim.within != "auto" else ():
            if (worst := system.climbed(system.plain.normal(side), cloud)).count:
                self.tricky = worst + self.tricky
                return False
        return True

    def _tasks(self, draft: Lyapunov, *labels: str) -> list[Obligation]:
        return [task for task in draft.theorem(self.model, self.claim).obligations if task.label in labels]

    def _draft(
        self, function: e.Expr, enclosure: Enclosure, growth: Growth, chain: tuple[e.Expr, ...]
    ) -> Lyapunov:
        by_name = dict(zip((x.name for x in self.system.entries), growth[0], strict=True))
        gauges = tuple(by_name[x.name] for x in self.dynamics.point) if self.system.is_sized else growth[0]
        return Lyapunov((), function, gauges, growth[1], growth[2], *enclosure, chain)

    def _broken(self, draft: Lyapunov) -> set[str]:
        """The labels of the conditions that fail at a sample point."""
        by_name = dict(zip((x.name for x in self.dynamics.point), draft.gauges, strict=True))
        gauges = tuple(by_name[x.name] for x in self.system.entries) if self.system.is_sized else draft.gauges
        sized = Lyapunov((), draft.function, gauges, *draft.fields[3:])
        tasks = sized.theorem(self.model, self.system.claim).obligations
        return {task.label for task in tasks if self.system.breaks(task, self._points)}

    def _weighted(self, function: e.Expr) -> Iterator[Growth]:
        """At any size, V may be a quadratic form in weights or a matrix that the model declares positive."""
        names = []
        for entry in self.system.entries:
            shape, used = (
                self.model.symbols[entry.name].shape,
                self.model.reach(function) - self.dynamics.moving,
            )
            weights = (
                name
                for name, symbol in self.model.symbols.items()
                if name in used
                and symbol.shape == shape * (1 + symbol.domain.definite)
                and (symbol.domain.definite or (">", 0) in symbol.domain.bounds)
            )
            names.append(next(weights, "square") if len(shape) == 1 else "square")
        if self.system.is_sized and set(names) != {"square"}:
            yield tuple(names), e.lift(4), e.ZERO

    def _options(self, function: e.Expr, is_modest: bool) -> Iterator[tuple[Enclosure, list[Growth], bool]]:
        """Each plausible enclosure, with bounds on the state, and whether V may fall strictly."""
        count = len(self.system.entries)
        plain: list[Growth] = [((name,) * count, e.ONE, e.ZERO) for name in kernel.GAUGES]
        try:
            reach = Reach(self.system, self.rays, function)
            if not self.claim.within and reach.levels_off:
                self.doubt = kernel.BOUNDED[0]
                return
            for level, fences in reach.enclosures(is_modest):
                broken = self._broken(self._draft(function, (level, fences), plain[0], ()))
                self.doubt = min(broken - {kernel.DECREASES, *kernel.BOUNDED}, default="")
                if not self.doubt:
                    inside = [e.compare(function, "<", level)] if level else []
                    inside += [e.compare(fence, "<=") for fence in fences]
                    cloud = self._points[self._points.surely(self.system.plain, e.all_of(*inside))]
                    growths = [
                        growth
                        for growth in reach.growths(cloud, bool(fences))
                        if growth[2] is not e.ZERO
                        or self._broken(self._draft(function, (level, fences), growth, ())).isdisjoint(
                            kernel.BOUNDED
                        )
                    ]
                    yield (
                        (level, fences),
                        [*self._weighted(function), *growths],
                        kernel.DECREASES not in broken,
                    )
        except Opaque:
            plain.append((plain[0][0], e.lift(100), e.lift(100)))
            for level in _PLAIN_LEVELS if self.claim.within else [None]:
                yield (level, ()), [*self._weighted(function), *plain], True

    def verdict(self, function: e.Expr, budget: Budget, is_modest: bool = False) -> Verdict | None:
        """A modest level is well below the highest, and so is quicker to prove."""
        last = None
        for enclosure, growths, is_strict in islice(self._options(function, is_modest), 8):
            budget.check()
            is_retry, last = last is not None and last[0] is enclosure[0], enclosure
            if is_retry and self.claim.within == "auto":
                continue
            share = budget.share(0.6) if self.claim.within == "auto" else budget
            draft = self._draft(function, enclosure, growths[0], ())
            chain = self._chain(draft, is_strict, share)
            if chain is None and self.claim.within != "auto":
                return None
            if chain is not None:
                self._prove_edges(draft, share.share(0.6))
            for growth in growths if chain is not None else ():
                if verdict := self.prover.verdict(
                    self._draft(function, enclosure, growth, chain or ()), share
                ):
                    return verdict
                if not self.prover.stuck or self.prover.stuck.label not in kernel.BOUNDED:
                    break
        return None

    def _prove_edges(self, draft: Lyapunov, budget: Budget) -> None:
        """A curved edge is too thin for intervals, but V - level >= k*fence holds on all the enclosure."""
        sides = [e.compare(fence, "<=") for fence in draft.fences]
        if draft.level is None or not sides or not has_functions(self.system.plain.normal(draft.function)):
            return
        fenced, plain = assuming(self.dynamics.context, *sides), self.system.plain
        cloud = self._points[self._points.surely(plain, e.all_of(*sides))]
        for fence, task in zip(draft.fences, self._tasks(draft, kernel.REACHES_LEVEL), strict=True):
            if plain.normal(fence).degree > 1:
                ratios = cloud.value(plain.normal(draft.function - draft.level).expr) / cloud.value(
                    plain.normal(fence).expr
                )
                factor = rounded_up(1.5 * np.nanmax(ratios, initial=1e-3), 1)
                lemma = e.compare(draft.function - draft.level, ">=", factor * fence)
                self.prover.prove_through(task, Obligation(task.label, fenced, lemma), budget)

    def _prove_by_sector(self, draft: Lyapunov, budget: Budget) -> None:
        """Where a restoring force g(u) must be 0, it is enough that u*g(u) keeps its sign."""
        system, (task,) = self.system, self._tasks(draft, kernel.ONLY_THE_POINT)
        still: dict[e.Expr, e.Expr] = {
            x: a for x, a in system.dynamics.point.items() if x - a in draft.vanishing
        }
        facts = [
            f
            for f in task.context.facts
            if not isinstance(f, e.Cmp) or (f.op != "==" and not f.names.isdisjoint(system.dynamics.moving))
        ]
        for expr in draft.vanishing if len(still) == len(system.entries) - 1 else ():
            force = system.plain.normal(
                substitute(system.plain.normal(system.dynamics.motion(expr)).expr, still)
            )
            if has_functions(force):
                (u,) = (x - a for x, a in system.dynamics.point.items() if x not in still)
                bounds = (
                    f.map(lambda side: system.plain.normal(substitute(side, still)).expr)
                    for f in facts
                    if isinstance(f, e.Cmp)
                )
                context = self.dynamics.context.assume(
                    *(b for b in bounds if not has_functions(system.plain.difference(b)))
                )
                near = system.cloud_at(np.full((1, len(system.entries)), 1e-3))
                sector = e.compare(u * force.expr, ">" if near.value(force.expr)[0] > 0 else "<")
                self.prover.prove_through(task, Obligation(task.label, context, sector), budget)

    def _holds(self, draft: Lyapunov, label: str, budget: Budget) -> bool:
        return all(self.prover.prove(task, budget) for task in self._tasks(draft, label)[-1:])

    def _chain(self, draft: Lyapunov, is_strict: bool, budget: Budget) -> tuple[e.Expr, ...] | None:
        """What vanishes, in turn, where V is constant. Empty if V falls strictly; None on failure."""

        growth = ("square",) * len(self.system.entries), e.ONE, e.ZERO

        def chained(*chain: e.Expr) -> Lyapunov:
            return self._draft(draft.function, (draft.level, draft.fences), growth, chain)

        if not self._holds(draft, kernel.POSITIVE, budget.share(0.5)):
            return None
        if is_strict and self._holds(draft, kernel.DECREASES, budget.share(0.85)):
            return ()
        dynamics, algebra = self.dynamics, self.dynamics.context.algebra
        if is_strict and len(algebra.normal(draft.function).terms) > 2 * len(self.system.entries) + 1:
            return None
        if (
            not algebra.normal(dynamics.motion(draft.function))
            or len(dynamics.moving) > len(dynamics.states)
            or not self._holds(chained(e.ZERO), kernel.NEVER_RISES, budget.share(0.5))
        ):
            return None
        budget.note("LaSalle's principle")
        offsets, chain = [x - a for x, a in dynamics.point.items()], list[e.Expr]()
        latest = [algebra.normal(dynamics.motion(draft.function))]
        for _ in range(len(self.system.entries) + 1):
            cleared = [algebra.cleared(poly)[0] for poly in latest if poly]
            factors = [factor.expr for poly in cleared for factor, _ in poly.factors[1]]
            guesses = [
                h for h in dict.fromkeys([*offsets, *factors]) if h not in chain and h.names & dynamics.moving
            ]
            before = len(chain)
            for guess in guesses:
                is_implied = guess not in offsets and len(chain) > before
                if not is_implied and self._holds(
                    chained(*chain, guess), kernel.STAYS_ZERO, budget.share(0.15, min(1, budget.effort))
                ):
                    chain.append(guess)
                    if self._holds(chained(*chain), kernel.ONLY_THE_POINT, budget.share(0.3, 0)):
                        return tuple(chain)
            if chain:
                self._prove_by_sector(chained(*chain), budget.share(0.4))
            if chain and self._holds(chained(*chain), kernel.ONLY_THE_POINT, budget.share(0.4)):
                return tuple(chain)
            if len(chain) == before:
                chain += [poly.expr for poly in latest if poly and poly.expr not in chain]
            latest = [algebra.normal(dynamics.motion(h)) for h in chain[before:]]
        return None
