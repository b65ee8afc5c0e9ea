"""The dynamics as the search sees them: at a fixed size, in offsets from the point, and on sample points."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, reduce
from itertools import product
from random import Random
from typing import Any

import numpy as np

from derive.calculus.conditions import conditions_of
from derive.calculus.partial import partial
from derive.calculus.poly import Poly
from derive.evaluate.build import flattened
from derive.kernel.claims import Obligation
from derive.kernel.context import Invalid
from derive.kernel.dynamics import Dynamics
from derive.kernel.points import meets_givens
from derive.model import expr as e
from derive.model.binding import free_in_order, rewrite, substitute
from derive.model.model import Claim, Model, Symbol
from derive.model.values import ARGUMENT
from derive.prove.stability.cloud import Cloud, Opaque

_MAGNITUDES = [Fraction(text) for text in ("1", "2", "1/2", "3", "1/4", "10", "1/10", "100", "1/100")]
_INSTANCES = 48
_POINTS = 3000


def differences(function: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """The Jacobian at each row, by central differences."""
    nudges = 1e-6 * np.eye(points.shape[1])
    return np.stack([(function(points + h) - function(points - h)) / 2e-6 for h in nudges], axis=2)


class System:
    def __init__(self, model: Model, claim: Claim, size: int = 2) -> None:
        least = model.least_sizes(claim.formulas)
        sizes = {name: max(size, smallest) for name, smallest in least.items()} | dict(claim.sizes)
        self.model, self.claim = model, replace(claim, sizes=sizes)
        self.dynamics = dynamics = Dynamics(model, self.claim)
        self.is_flow, self.entries = dynamics.is_flow, list(dynamics.point)
        self.offsets = [e.Var(f"δ{n}", e.REAL) for n in range(len(self.entries))]
        general = Dynamics(model, claim).point
        self.is_sized = any(x.free for x in general)  # whether the claim is for more sizes than this one
        self.count = (
            e.add(*(e.mul(*(e.size_of(i.axis) for i in free_in_order(x))) for x in general))
            if self.is_sized
            else e.ONE
        )
        self._shift: dict[e.Expr, e.Expr] = {
            x: u + a for (x, a), u in zip(dynamics.point.items(), self.offsets, strict=True)
        }
        self.plain = dynamics.context.algebra
        speeds = [self.shifted(dynamics.motion(x)) for x in self.entries]
        self.bounds = [b.map(self.shifted) for x in self.entries for b in dynamics.bounds(x)]
        defined = map(conditions_of(model).defined, speeds)
        self.algebra = dynamics.context.assume(*self.bounds, *defined).algebra
        self.speeds = [self.algebra.normal(speed) for speed in speeds]  # for a step, the changes
        self.region = dynamics.context.exposed(e.And(() if isinstance(claim.within, str) else claim.within))
        self.random = np.random.default_rng(0)

    def shifted(self, expr: e.Expr) -> e.Expr:
        """An expression of the model, in the offsets."""
        return substitute(self.plain.normal(expr).expr, self._shift)

    def unshifted(self, expr: e.Expr) -> e.Expr:
        back = {u: x - a for (x, a), u in zip(self.dynamics.point.items(), self.offsets, strict=True)}

        def tidy(node: e.Expr) -> e.Expr:
            return node.map(lambda u: self.plain.normal(u).expr) if isinstance(node, e.Call) else node

        moved = substitute(expr, back)
        return rewrite(moved, tidy) if any(a is not e.ZERO for a in self.dynamics.point.values()) else moved

    def at_point(self, expr: e.Expr) -> Poly:
        return self.algebra.normal(substitute(expr, dict.fromkeys(self.offsets, e.ZERO)))

    def slope(self, expr: e.Expr, offset: e.Var) -> Poly:
        return self.algebra.normal(partial(self.model, expr, offset))

    def motion(self, expr: e.Expr) -> Poly:
        """The rate or change of an expression in the offsets."""
        pairs = list(zip(self.offsets, self.speeds, strict=True))
        if self.is_flow:
            return Poly.sum(self.algebra.product(self.slope(expr, u), speed) for u, speed in pairs)
        return self.algebra.normal(substitute(expr, {u: (Poly.atom(u) + f).expr for u, f in pairs}) - expr)

    @cached_property
    def constants(self) -> list[Symbol]:
        """The symbols that matter, other than states and sizes."""
        used = self.model.reach(*self.dynamics.speeds(), *self.claim.formulas) | set(self.claim.fixed)
        symbols = self.model.symbols.items()
        return [
            s for name, s in symbols if name in used and name not in self.dynamics.states and not s.is_size
        ]

    @cached_property
    def parameters(self) -> list[e.Expr]:
        """The entries of constants in the dynamics, on which V may depend."""
        nodes = dict.fromkeys(node for speed in self.speeds for node in speed.expr.walk())
        return [n for n in nodes if isinstance(n, e.Ref) and n.name not in self.dynamics.moving]

    def nested(self, name: str, entry: Any, place: tuple[int, ...] = ()) -> Any:
        """The value of a symbol, from a function of the position."""
        shape = self.model.symbols[name].shape
        if len(place) == len(shape):
            return entry(place)
        length = self.plain.length(shape[len(place)]) or 0
        return tuple(self.nested(name, entry, (*place, k + 1)) for k in range(length))

    @cached_property
    def instances(self) -> list[dict[str, Any]]:
        """Exact values for the constants that meet the givens, simple ones first."""
        chooser, found = Random(0), list[dict[str, Any]]()
        claim = replace(self.claim, given=tuple(self.dynamics.givens))
        sizes = {name: e.lift(length) for name, length in claim.sizes.items()}
        for attempt in range(12 * _INSTANCES if self.constants else 1):
            magnitudes = _MAGNITUDES[: 1 + attempt // 2]
            values = {s.name: self._drawn(s, chooser, magnitudes) for s in self.constants}
            values = {**values, **sizes, **claim.fixed}
            try:
                if values not in found and meets_givens(self.model, claim, values):
                    found.append(values)
            except Invalid, ArithmeticError, LookupError:
                continue
            if len(found) == _INSTANCES:
                break
        return found

    def _drawn(self, symbol: Symbol, chooser: Random, magnitudes: list[Fraction]) -> Any:
        domain, drawn = symbol.domain, dict[tuple[int, ...], e.Expr]()
        if symbol.is_unspecified:
            return ARGUMENT if domain.function else e.ZERO
        ends = [end for _, end in domain.bounds] or [Fraction(0)]
        near = {end + sign * step for end in ends for step in (*magnitudes, Fraction(0)) for sign in (1, -1)}
        near |= {min(ends) + (max(ends) - min(ends)) * k / 10 for k in (1, 5, 9)}
        options = domain.values or [
            value
            for value in sorted(near)
            if all((value > end) - (value < end) in e.SIGNS[op] for op, end in domain.bounds)
        ]

        def entry(place: tuple[int, ...]) -> e.Expr:
            value, is_diagonal = chooser.choice(options or ends), len(set(place)) == 1
            if domain.semidefinite:
                value = abs(value) if is_diagonal else value * Fraction(chooser.randrange(2), 10)
            value = Fraction(0) if domain.zero_diagonal and is_diagonal else value
            return drawn.setdefault(tuple(sorted(place)) if domain.symmetric else place, e.lift(value))

        return e.ONE if domain.index else self.nested(symbol.name, entry)

    @cached_property
    def _table(self) -> dict[e.Expr, np.ndarray]:
        if not self.instances:
            raise Opaque
        origin, columns = Cloud({e.ONE: np.ones(1)}), dict[e.Expr, list[float]]()
        for values, symbol in product(self.instances, self.constants):
            for place, value in flattened(values[symbol.name]).items() if not symbol.is_unspecified else ():
                entry = e.Ref(symbol.name, tuple(map(e.lift, place)))
                columns.setdefault(entry, []).append(origin.value(value)[0])
        table = {entry: np.array(column) for entry, column in columns.items()}
        return table | {
            x: np.full(len(self.instances), origin.value(a)[0]) for x, a in self.dynamics.point.items()
        }

    def cloud_at(self, offsets: np.ndarray, instances: np.ndarray | int | None = None) -> Cloud:
        """One point for each row, with the constants of the instances, or of each in turn."""
        chosen = np.arange(len(offsets)) % max(len(self.instances), 1) if instances is None else instances
        columns = {
            name: column[np.broadcast_to(chosen, len(offsets))] for name, column in self._table.items()
        }
        for x, u, column in zip(self.entries, self.offsets, offsets.T, strict=True):
            columns |= {u: column, x: columns[x] + column}
        return Cloud(columns)

    def scattered(self, count: int) -> np.ndarray:
        """Offsets at every scale, many of them with entries of very different sizes, or 0."""
        shape, random = (count, len(self.offsets)), self.random
        apart = random.choice([-1, 1], shape) * 10 ** random.uniform(-2.5, 3, shape)
        alike = random.normal(size=shape) * 10 ** random.normal(0.2, 1, (count, 1)).clip(-2.5, 3)
        points = np.where(random.random((count, 1)) < 0.35, apart, alike)
        sparse = points * (random.random(shape) < 0.5)
        return np.where((random.random((count, 1)) < 0.3) & sparse.any(axis=1, keepdims=True), sparse, points)

    def in_domain(self, cloud: Cloud) -> np.ndarray:
        return cloud.surely(self.plain, e.And(tuple(self.bounds)))

    @cached_property
    def cloud(self) -> Cloud:
        cloud = self.cloud_at(self.scattered(_POINTS))
        return cloud[self.in_domain(cloud)]

    def velocity(self, offsets: np.ndarray, instances: np.ndarray | int | None = None) -> np.ndarray:
        cloud = self.cloud_at(offsets, instances)
        return np.stack([cloud.value(speed.expr) for speed in self.speeds], axis=1)

    def jacobians(self, offsets: np.ndarray, instances: np.ndarray | int | None = None) -> np.ndarray:
        return differences(lambda points: self.velocity(points, instances), offsets)

    def climbed(self, poly: Poly, cloud: Cloud) -> Cloud:
        """Points of the region where a polynomial is positive, by random ascent from the nearest misses."""
        allowed = e.all_of(self.region, *self.bounds)
        for spread in (1, 0.5, 1, 0.2, 1, 0.1, 0.03, 0):
            value, noise = cloud.measured(poly)
            score = np.where(
                cloud.surely(self.plain, allowed), np.nan_to_num(value / noise, nan=-np.inf), -np.inf
            )
            best = np.argsort(-score)[:20]
            if not len(best) or score[best[0]] > 1 or not spread:
                break
            cloud, columns = cloud[np.repeat(best, 12)], dict[e.Expr, np.ndarray]()
            for x, u in zip(self.entries, self.offsets, strict=True):
                factors = np.exp(
                    spread * self.random.normal(size=cloud.count) * (np.arange(cloud.count) % 12 > 0)
                )
                moved = cloud.value(u) * factors
                columns[u] = np.where((abs(moved) > 1e-3) & (abs(moved) < 1e7), moved, cloud.value(u))
                columns[x] = self._table[x][0] + columns[u]
            cloud = Cloud(cloud.columns | columns)
        return cloud[best[score[best] > 1]]

    def breaks(self, task: Obligation, cloud: Cloud) -> bool:
        """Whether an obligation fails at one of the points."""
        context = task.context
        algebra = self.plain if context.algebra.values == self.plain.values else context.algebra
        open_facts = (fact for fact in context.facts if fact not in self.dynamics.context.facts)
        try:
            failing = cloud.surely(algebra, e.negate(context.exposed(task.goal)))
            if failing.any():
                failing = reduce(np.logical_and, (cloud.surely(algebra, f) for f in open_facts), failing)
        except Opaque:
            return False
        return bool(failing.any())
