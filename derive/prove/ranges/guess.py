"""Likely conditions, from tests of the claim between the roots of the boundaries."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import islice, pairwise, product
from random import Random

import numpy as np

from derive.calculus.poly import Poly
from derive.kernel.ranges import setting
from derive.model import expr as e
from derive.model.domain import Domain
from derive.model.errors import InputError, TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget, OutOfTime
from derive.prove.ranges.projection import Projection, roots
from derive.prove.ranges.views import views
from derive.prove.refute import find_counterexample
from derive.prove.stability.cloud import Cloud, Opaque, closed_form

_GENERIC = [Fraction(text) for text in ("7/5", "2/7", "13/3", "1/23", "19", "5/6", "12/5")]
_INSTANCES = 10

Instance = Mapping[str, Fraction]


@dataclass(frozen=True)
class End:
    """`left < right`, or `left <= right`, bounds the range on one side."""

    left: e.Expr
    right: e.Expr

    def formula(self, is_closed: bool) -> e.Cmp:
        return e.compare(self.left, "<=" if is_closed else "<", self.right)


@dataclass(frozen=True)
class Cut:
    value: float
    poly: Poly
    root: e.Expr | None


Interval = dict[End, bool]  # lower ends first, each with whether it belongs to the range


def admits(domain: Domain, value: Fraction) -> bool:
    is_within = all((value > end) - (value < end) in e.SIGNS[op] for op, end in domain.bounds)
    return (
        is_within and (value.denominator == 1 or not domain.integer) and value in (domain.values or [value])
    )


def _generic_values(domain: Domain) -> list[Fraction]:
    ends = [end for _, end in domain.bounds] or [Fraction(0)]
    steps = [Fraction(k) for k in (2, 1, 4, 0)] if domain.integer else _GENERIC
    near = [end + sign * step for step in steps for end in ends for sign in (1, -1)]
    inner = [min(ends) + (max(ends) - min(ends)) * step / (1 + step) for step in _GENERIC]
    return [v for v in dict.fromkeys([*domain.values, *near, *inner]) if admits(domain, v)]


def simplest_between(low: float, high: float) -> Fraction:
    """A short fraction in the middle half of an interval, which may be unbounded."""
    if np.isinf(low) or np.isinf(high):
        end = 0 if np.isinf(low) and np.isinf(high) else high if np.isinf(low) else low
        return Fraction(round(end + (-1 if np.isinf(low) and high < np.inf else 1) * (2 + abs(end))))
    middle = Fraction((low + high) / 2)
    shorter = (middle.limit_denominator(2**k) for k in range(60))
    return next((near for near in shorter if abs(near - middle) <= (high - low) / 4), middle)


def _around(cuts: list[Cut]) -> list[Fraction]:
    edges = [-np.inf, *(cut.value for cut in cuts), np.inf]
    return [*(Fraction(cut.value) for cut in cuts), *(simplest_between(a, b) for a, b in pairwise(edges))]


class Guesser:
    def __init__(self, model: Model, claim: Claim) -> None:
        self.model, self.claim, self.name = model, claim, claim.find or ""
        self.unknown, self.context = e.Ref(self.name, ()), setting(model, claim)
        self.terms = [name for name in claim.in_terms_of if name != self.name and name not in claim.fixed]
        self.plain = self.context.algebra.changed()
        self._views, self._projections = views(model, claim), list[Projection]()
        ends = dict.fromkeys([*(end for _, end in model.symbols[self.name].domain.bounds), Fraction(0)])
        self.boundaries = [(Poly.atom(self.unknown) - Poly.number(end)).primitive()[1] for end in ends]
        self.has_functions = any(isinstance(node, e.Call) for node in model.nodes_below(*claim.formulas))
        self.outcomes: list[tuple[Instance, bool]] = []

    def projections(self, budget: Budget) -> Iterator[Projection]:
        """The smallest view first. Each adds its boundaries when it is first asked for."""
        yield from list(self._projections)
        while self._views:
            try:
                projection = Projection(self._views.pop(0), budget.share(0.3))
            except OutOfTime, TooLarge:
                continue
            self._projections.append(projection)
            self.boundaries = list(dict.fromkeys([*self.boundaries, *projection.boundaries]))
            yield projection

    def cloud(self, points: Sequence[Instance]) -> Cloud:
        names = points[0].keys()
        return Cloud(
            {e.ONE: np.ones(len(points))}
            | {e.Ref(n, ()): np.array([float(p[n]) for p in points]) for n in names}
        )

    @cached_property
    def instances(self) -> list[Instance]:
        """Values of the symbols in which the condition is written."""
        options, chooser = (
            [_generic_values(self.model.symbols[name].domain) for name in self.terms],
            Random(0),
        )
        picks = [[values[(k + n) % len(values)] for n, values in enumerate(options)] for k in range(6)]
        picks += [[chooser.choice(values) for values in options] for _ in range(60)]
        points: list[Instance] = [
            dict(zip(self.terms, pick, strict=True)) for pick in dict.fromkeys(map(tuple, picks))
        ]
        facts = e.all_of(*(fact for fact in self.context.facts if self.name not in self.model.reach(fact)))
        fits = self.cloud(points).likely(self.plain, facts)
        least = self.context.algebra.least
        return [
            p
            for p, fit in zip(points, fits, strict=True)
            if fit and all(p[n] >= least[n] for n in p if n in least)
        ]

    def holds(self, point: Instance, budget: Budget) -> bool:
        """Whether no counterexample turns up."""
        budget.check()
        fixed = {**self.claim.fixed, **{name: e.lift(value) for name, value in point.items()}}
        sizes = {name: int(value) for name, value in point.items() if self.model.symbols[name].is_size}
        plain = replace(
            self.claim, find=None, in_terms_of=(), fixed=fixed, sizes={**self.claim.sizes, **sizes}
        )
        outcome = True
        for effort in range(min(budget.effort, 1) + 1):
            with suppress(OutOfTime, InputError):
                outcome = (
                    outcome and find_counterexample(self.model, plain, budget.share(0.1, effort)) is None
                )
        self.outcomes.append((point, outcome))
        return outcome

    def width(self, condition: e.Expr) -> int:
        """How many of the points tested so far meet a condition."""
        return int(self.cloud([point for point, _ in self.outcomes]).likely(self.plain, condition).sum())

    def cuts(self, instance: Instance) -> list[Cut]:
        cloud, found = self.cloud([instance]), dict[float, Cut]()
        for poly in self.boundaries:
            powers = poly.by_power(self.unknown)
            try:
                numbers = [
                    cloud.value(powers[k].expr)[0] if k in powers else 0 for k in range(max(powers), -1, -1)
                ]
                forms = [
                    (cloud.value(root)[0], root) for root in roots(self.context.algebra, poly, self.unknown)
                ]
            except Opaque:
                continue
            for value in (z.real for z in np.roots(np.nan_to_num(numbers)) if abs(z.imag) < 1e-9):
                root = next((root for near, root in forms if abs(near - value) <= 1e-8 * abs(value)), None)
                found.setdefault(float(f"{value:.9g}"), Cut(float(value), poly, root))
        return [found[value] for value in sorted(found)]

    def _end(self, cut: Cut, is_upper: bool, inside: Instance, by_sign: bool) -> End:
        powers = cut.poly.by_power(self.unknown)
        if cut.root and not by_sign and self.context.algebra.signs(powers[max(powers)].expr) in ({1}, {-1}):
            return End(self.unknown, cut.root) if is_upper else End(cut.root, self.unknown)
        return self._side(cut.poly, inside)

    def _side(self, poly: Poly, inside: Instance) -> End:
        """That the polynomial has the sign which it has at this point."""
        poly = poly if self.cloud([inside]).value(poly.expr)[0] > 0 else -poly
        above, below = (Poly({m: abs(c) for m, c in poly.terms.items() if c * sign > 0}) for sign in (1, -1))
        return End(below.expr, above.expr)

    def _intervals(self, instance: Instance, cuts: list[Cut], budget: Budget) -> list[Interval]:
        domain = self.model.symbols[self.name].domain
        edges = [-np.inf, *(cut.value for cut in cuts), np.inf]
        inner = [{**instance, self.name: simplest_between(low, high)} for low, high in pairwise(edges)]
        relaxed = Domain(domain.bounds)
        # A stretch that the givens rule out goes with its nearest neighbour.
        matter = np.flatnonzero(self.cloud(inner).likely(self.plain, e.all_of(*self.context.facts)))
        tested = {
            n: admits(relaxed, inner[n][self.name]) and self.holds(self._whole(inner[n]), budget)
            for n in matter
        }
        truths = [bool(tested) and tested[matter[abs(matter - n).argmin()]] for n in range(len(inner))]

        def is_closed(cut: Cut) -> bool:
            exact = Fraction(cut.value).limit_denominator(10**6)
            is_exact = abs(exact - cut.value) < 1e-14 * max(1, abs(cut.value))
            if not is_exact or not admits(domain, exact):
                return all(cut.value != end or "=" in op for op, end in domain.bounds)
            return self.holds({**instance, self.name: exact}, budget)

        found: list[
            list[tuple[int, bool, bool]]
        ] = []  # each end's cut, whether it is upper, and whether closed
        for n, cut in enumerate(cuts):
            below, above = truths[n : n + 2]
            if n == 0 and below:
                found.append([])
            closed = is_closed(cut) if below or above or not any(truths) else False
            if below and not (above and closed):
                found[-1].append((n, True, closed))
            if above and not (below and closed):
                found.append([(n, False, closed)])
            if closed and not below and not above and cut.root and admits(relaxed, Fraction(cut.value)):
                found.append([(n, False, True), (n, True, True)])

        def written(ends: list[tuple[int, bool, bool]]) -> Interval:
            # Between two roots of one polynomial, its sign says the same without a square root.
            is_pair = len({n for n, _, _ in ends}) == 2 and len({cuts[n].poly for n, _, _ in ends}) == 1
            return {
                self._end(cuts[n], is_upper, inner[n + (not is_upper)], is_pair and bool(self.terms)): closed
                for n, is_upper, closed in ends
            }

        return [written(ends) for ends in found] if cuts or not truths[0] else [{}]

    def _whole(self, point: Instance) -> Instance:
        domain, value = self.model.symbols[self.name].domain, point[self.name]
        near = [k for k in domain.values or map(Fraction, (value // 1, value // 1 + 1)) if admits(domain, k)]
        return (
            point
            if admits(domain, value) or not near
            else {**point, self.name: min(near, key=lambda k: abs(k - value))}
        )

    def conditions(self, budget: Budget) -> Iterator[list[Interval]]:
        """Unions of intervals, each guess resting on more tests than the one before."""
        for _ in self.projections(budget):
            yield from self._merged(budget)

    def _merged(self, budget: Budget) -> Iterator[list[Interval]]:
        merged: list[Interval] = []
        for instance in islice(self.instances, _INSTANCES):
            found = self._intervals(instance, self.cuts(instance), budget)
            before = [dict(interval) for interval in merged]
            if len(found) == len(merged):
                merged = [
                    new | old | {end: False for end in new if not new[end]}
                    for old, new in zip(merged, found, strict=True)
                ]
            elif found and not merged:
                merged = found
            if len(merged) == 1:
                merged = [self._pruned(self._without_strays(merged[0]))]
            if merged != before:
                yield merged

    def _pruned(self, interval: Interval) -> Interval:
        """Without the ends that the others seem to imply."""
        points = self.cloud(
            [{**p, self.name: value} for p in self.instances[:30] for value in _around(self.cuts(p))]
        )
        for end in list(interval) if len(interval) > 1 and self.terms else ():
            rest = {other: closed for other, closed in interval.items() if other != end}
            if points.likely(
                self.plain, e.implies(condition_of([rest], self.unknown), end.formula(interval[end]))
            ).all():
                interval = rest
        return interval

    def _without_strays(self, interval: Interval) -> Interval:
        """Add a condition on the other symbols, if the claim has failed inside the interval."""
        points, truths = self.cloud([p for p, _ in self.outcomes]), np.array([t for _, t in self.outcomes])
        algebra = self.plain
        strays = points.likely(algebra, condition_of([interval], self.unknown)) & ~truths
        for poly in self.boundaries if strays.any() and truths.any() else ():
            end = self._side(poly, self.outcomes[int(truths.argmax())][0])
            if (
                points.likely(algebra, end.formula(True))[truths].all()
                and not points.likely(algebra, end.formula(False))[strays].any()
            ):
                return interval | {end: True}
        return interval

    def by_bisection(self, budget: Budget) -> Iterator[list[Interval]]:
        """Thresholds that are numbers: recognised if possible, and else rounded inwards."""
        domain = self.model.symbols[self.name].domain
        grid = {
            Fraction(sign * k) * Fraction(10) ** p for sign, k, p in product((1, -1), (1, 3), range(-2, 3))
        } | {Fraction(0)}
        values = sorted(v for v in grid | {end for _, end in domain.bounds} if admits(domain, v))
        truths = [self.holds({self.name: value}, budget) for value in values]
        if not any(truths):
            return
        first = min((n for n, truth in enumerate(truths) if truth), key=lambda n: abs(values[n]))
        exact, safe = Interval(), Interval()
        for step in (-1, 1):
            n = first
            while 0 <= n + step < len(values) and truths[n + step]:
                n += step
            if not 0 <= n + step < len(values):
                continue
            good, bad = values[n], values[n + step]
            for _ in range(14):
                middle = simplest_between(*sorted((float(good), float(bad))))
                good, bad = (middle, bad) if self.holds({self.name: middle}, budget) else (good, middle)
            inward = good if good == values[n] else Fraction(f"{float(good - step * abs(good) / 100):.3g}")
            for interval, root in ((exact, closed_form(float(good), 2e-4, 12)), (safe, e.DecimalNum(inward))):
                root = root or e.DecimalNum(inward)
                interval[End(self.unknown, root) if step > 0 else End(root, self.unknown)] = True
        yield [exact]
        yield [safe]


def condition_of(intervals: list[Interval], unknown: e.Ref) -> e.Expr:
    def conjunction(interval: Interval) -> e.Expr:
        ends = list(interval)
        if len(ends) == 2 and ends[0] == End(ends[1].right, ends[1].left):
            return e.compare(ends[1].left, "==", ends[1].right)
        ends.sort(key=lambda end: (end.right is not unknown, end.left is not unknown))
        parts = [end.formula(interval[end]) for end in ends]
        if len(parts) == 1 and parts[0].right is unknown:
            return e.Cmp(e.MIRRORED[parts[0].op], parts[0].right, parts[0].left)
        return e.all_of(*parts)

    return e.any_of(*map(conjunction, intervals))
