"""How far a V reaches: its level, an enclosure of the level set, and a bound on the state in terms of V."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from derive.calculus.poly import Poly
from derive.kernel.stability import gauge
from derive.model import expr as e
from derive.prove.stability.cloud import Cloud, has_functions
from derive.prove.stability.rounding import quotient, rounded_down, rounded_up
from derive.prove.stability.system import System

FAR = 1e3

_SPREADS = (0.2, 0.1, 0.05, 0.02, 0.004, 0.0005)  # of the directions tried around the worst ones

_LEVELS = ((1.000001, 3), (0.99, 3), (0.9, 2), (0.5, 1), (0.1, 1))  # parts of the highest, and digits

Enclosure = tuple[e.Expr | None, tuple[e.Expr, ...]]  # the level and the fences
Growth = tuple[tuple[str, ...], e.Expr, e.Expr]  # the gauges, the slope and the offset


class Rays:
    """Half-lines from the point, each with its own constants."""

    def __init__(self, system: System, directions: np.ndarray, instances: np.ndarray) -> None:
        self.system, self.instances = system, instances
        self.radii = np.geomspace(2e-3, FAR, 240 if any(map(has_functions, system.speeds)) else 100)
        self.directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)

    @staticmethod
    def around(system: System) -> Rays:
        size = len(system.offsets)
        directions = system.random.normal(size=(300, size))
        if size == 2:
            angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
            directions = np.stack([np.cos(angles), np.sin(angles)], axis=1).round(12)
        directions = np.vstack([directions, np.eye(size), -np.eye(size)])
        return Rays(
            system, directions, system.random.integers(len(system.instances) or 1, size=len(directions))
        )

    def at(self, radii: np.ndarray) -> Cloud:
        """`radii` has a row for each ray."""
        points = (self.directions[:, None, :] * radii[:, :, None]).reshape(-1, self.directions.shape[1])
        return self.system.cloud_at(points, np.repeat(self.instances, radii.shape[1]))

    @cached_property
    def grid(self) -> Cloud:
        return self.at(np.tile(self.radii, (len(self.directions), 1)))

    def reach(self, is_good: Callable[[Cloud], np.ndarray], refinements: int = 7) -> np.ndarray:
        """How far each ray goes before its first bad point."""
        count = len(self.directions)
        good = np.cumprod(is_good(self.grid).reshape(count, -1), axis=1).sum(axis=1)
        low, high = np.append(0, self.radii)[good], np.append(self.radii, FAR)[good]
        for _ in range(refinements):
            width = (high - low) / 8
            inner = is_good(self.at(low[:, None] + width[:, None] * np.arange(1, 8))).reshape(count, -1)
            low = low + width * np.cumprod(inner, axis=1).sum(axis=1)
            high = low + width
        return low


def region_points(system: System, rays: Rays) -> Cloud:
    """Points of the claim's region, with many at its edge."""

    def is_inside(cloud: Cloud) -> np.ndarray:
        return system.in_domain(cloud) & cloud.surely(system.plain, system.region)

    if system.region is e.TRUE:
        return system.cloud
    directions = system.scattered(600)
    rays = Rays(
        system, np.vstack([rays.directions, directions]), np.resize(rays.instances, len(rays.instances) + 600)
    )
    cloud = system.cloud + rays.at(rays.reach(is_inside)[:, None] * np.array([1, 0.8, 0.5, 0.1]))
    return cloud[system.random.permutation(np.flatnonzero(is_inside(cloud)))]


class Reach:
    def __init__(self, system: System, rays: Rays, function: e.Expr) -> None:
        self.system, self.rays, self.function = system, rays, function
        self.poly = system.plain.normal(function)

    @cached_property
    def scales(self) -> list[e.Expr]:
        """Factors, in the constants, that may keep V from being small far away."""
        system, shifted = self.system, self.system.algebra.normal(self.system.shifted(self.function))
        if not shifted.expr.names or system.is_sized:
            return [e.ONE]
        hessian = [
            [
                system.at_point(system.slope(system.slope(shifted.expr, u).expr, v).expr)
                for u in system.offsets
            ]
            for v in system.offsets
        ]
        found = []
        if len(hessian) <= 4 and (determinant := _determinant(hessian)):
            minors = (_determinant(_minor(hessian, k, k)) for k in range(len(hessian)))
            found.append(Poly.sum(minors).expr / determinant.expr)
        weights = (Poly.monomial(f for f in m if not f[0].free).expr for m, _ in shifted.ordered)
        signed = (w for w in dict.fromkeys(weights) if system.plain.signs(w) == {1})
        return [*found, e.add(*(1 / weight for weight in signed)) or e.ONE, e.ONE]

    def height(self, cloud: Cloud, scale: e.Expr | None = None) -> np.ndarray:
        return cloud.value(self.poly.expr) * cloud.value(scale or self.scales[0])

    def is_good(self, cloud: Cloud) -> np.ndarray:
        system = self.system
        good = system.in_domain(cloud) & np.isfinite(self.height(cloud))
        if system.region is not e.TRUE:
            return good & cloud.surely(system.plain, system.region)
        rate, noise = cloud.measured(system.plain.normal(system.dynamics.motion(self.function)))
        return good & (rate <= noise) & (self.height(cloud) > 0)

    def _peaks(self, rays: Rays, refinements: int) -> tuple[np.ndarray, np.ndarray]:
        """The most that V reaches on each ray before the ray turns bad, and at what distance."""
        reach = rays.reach(self.is_good, refinements)
        radii = reach[:, None] * np.linspace(0.05, 1, 20)
        on_grid = np.where(reach[:, None] >= rays.radii, self.height(rays.grid).reshape(len(reach), -1), 0)
        heights = np.nan_to_num(np.hstack([self.height(rays.at(radii)).reshape(len(reach), -1), on_grid]))
        radii = np.hstack([radii, np.broadcast_to(rays.radii, on_grid.shape)])
        return heights.max(axis=1), radii[np.arange(len(reach)), heights.argmax(axis=1)]

    @cached_property
    def _survey(self) -> tuple[np.ndarray, np.ndarray]:
        return self._peaks(self.rays, 3)

    @cached_property
    def level(self) -> float:
        rays, peaks, random = self.rays, self._survey[0], self.system.random
        for spread in _SPREADS[2 * (len(self.system.offsets) < 3) :]:
            worst = np.repeat(np.argsort(peaks)[:4], 12)
            nudges = spread * random.normal(size=(len(worst), rays.directions.shape[1]))
            nudges[::12] = 0
            rays = Rays(self.system, rays.directions[worst] + nudges, rays.instances[worst])
            peaks = self._peaks(rays, 7 if spread == _SPREADS[-1] else 4)[0]
        return float(peaks.min())

    def radii(self, level: float) -> np.ndarray:
        """Where each ray first meets the level. That is no further out than its peak."""
        return np.minimum(self.rays.reach(lambda cloud: self.height(cloud) < level, 3), self._survey[1])

    @property
    def is_unlimited(self) -> bool:
        return bool((self._survey[1] > FAR / 2).all())

    @cached_property
    def volume(self) -> float:
        return self.volume_below(self.level) if self.level > 0 else 0.0

    def volume_below(self, level: float) -> float:
        """As a multiple of the unit ball's."""
        return float(np.mean(self.radii(level) ** len(self.system.offsets)))

    @property
    def levels_off(self) -> bool:
        """Whether V stops growing along some ray."""
        cloud = self.rays.at(np.tile([1e5, 1e10], (len(self.rays.directions), 1)))
        far, farther = np.where(self.system.in_domain(cloud), self.height(cloud), np.nan).reshape(-1, 2).T
        return bool((np.isfinite(far) & (abs(farther - far) < 1e-3 * far)).any())

    def enclosures(self, is_modest: bool) -> Iterator[Enclosure]:
        """The highest levels first."""
        if not self.system.claim.within:
            yield None, ()
            return
        nearby = np.nanmin(self.height(self.rays.at(np.full((len(self.rays.directions), 1), 0.4))))
        modest = min(0.25, nearby / self.level) if nearby > 0 and self.level > 0 else 0.25
        for part, digits in (
            (((modest, 1), (modest / 16, 1)) if is_modest else _LEVELS) if self.level > 1e-12 else ()
        ):
            level = rounded_down(part * self.level, digits)
            for fences in self._fences(part * self.level):
                if self._reaches(fences, level):
                    yield (level if self.scales[0] is e.ONE else self._scaled(level)), fences

    def _scaled(self, level: e.Expr) -> e.Expr:
        top, bottom = self.system.plain.cleared(self.system.plain.normal(self.scales[0]))
        return quotient(bottom * self.system.plain.normal(level), top)

    def _reaches(self, fences: tuple[e.Expr, ...], level: e.Expr) -> bool:
        """Whether V seems to be at the level or above wherever a ray meets a fence."""
        inside = e.all_of(*(e.compare(fence, "<=") for fence in fences))
        radii = self.rays.reach(lambda cloud: cloud.surely(self.system.plain, inside))
        edge = self.rays.at(radii[:, None])
        return bool(((self.height(edge) >= (1 - 1e-5) * edge.value(level)) | (radii >= FAR)).all())

    def _fences(self, level: float) -> Iterator[tuple[e.Expr, ...]]:
        system, conjuncts = self.system, e.conjuncts(self.system.region)
        is_algebraic = not any(map(has_functions, (self.poly, *system.speeds)))
        # Interval methods need a box, which an explicit region may give; a step would have to stay in it.
        is_bare = is_algebraic or (
            not has_functions(self.poly) and (system.region is not e.TRUE or not system.is_flow)
        )
        if is_bare:
            yield ()
        sides = [c for c in conjuncts if isinstance(c, e.Cmp) and c.op not in ("==", "!=")]
        if sides:
            yield tuple(c.left - c.right if "<" in c.op else c.right - c.left for c in sides)
        edge = self.rays.directions * self.radii(level)[:, None]
        for room in (1.01, 1.1) if 0 < abs(edge).max() < FAR / 2 else ():
            if is_algebraic:
                yield (system.dynamics.distance - rounded_up(room**2 * (edge**2).sum(axis=1).max(), 3),)
            ends = [
                (sign * system.unshifted(u), (sign * column).max())
                for u, column in zip(system.offsets, edge.T, strict=True)
                for sign in (1, -1)
            ]
            yield tuple(side - rounded_up(room * end, 3) for side, end in ends if end > 0)
        if not is_bare and not any(
            isinstance(n, e.Call) and n.function in ("sin", "cos") for n in self.function.walk()
        ):
            yield ()

    def growths(self, inside: Cloud, is_fenced: bool) -> Iterator[Growth]:
        """`inside` holds points of the level set."""
        system, dynamics = self.system, self.system.dynamics
        names = tuple(self._gauge(inside, x, u) for x, u in zip(system.entries, system.offsets, strict=True))
        size = e.add(*(gauge(dynamics, x, name) for x, name in zip(system.entries, names, strict=True)))
        sizes = inside.value(size)
        if is_fenced and (most := np.nanmax(sizes, initial=1e-9)) < FAR:
            yield names, e.ZERO, rounded_up(4 * most, 1)
        yield names, e.ONE, e.ZERO
        for scale in self.scales:
            ratios = sizes / (self.height(inside, scale) + 1)
            factor = rounded_up(max(1, 4 * ratios[np.isfinite(ratios)].max(initial=0)), 1)
            yield names, factor * scale, factor * system.count

    def _gauge(self, inside: Cloud, entry: e.Ref, offset: e.Var) -> str:
        """The fastest growing one that V keeps up with."""
        calls = {node.function for node in self.poly.expr.walk() if isinstance(node, e.Call)}
        if any("=" not in bound.op for bound in self.system.dynamics.bounds(entry)):
            return "log" if "log" in calls else "square"
        far, height = abs(inside.value(offset)) > 30, self.height(inside) + 1
        for name in ("square", "log cosh" if "cosh" in calls else "abs"):
            ratios = np.nan_to_num(inside.value(gauge(self.system.dynamics, entry, name)) / height, posinf=0)
            if ratios[far].max(initial=0) <= 4 * ratios[~far].max(initial=1):
                return name
        return "log"


def _minor(matrix: list[list[Poly]], row: int, column: int) -> list[list[Poly]]:
    return [line[:column] + line[column + 1 :] for line in matrix[:row] + matrix[row + 1 :]]


def _determinant(matrix: list[list[Poly]]) -> Poly:
    if not matrix:
        return Poly.number(1)
    return Poly.sum(
        (c * _determinant(_minor(matrix, 0, k))).scaled((-1) ** k) for k, c in enumerate(matrix[0])
    )
