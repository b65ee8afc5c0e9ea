"""Drafts of refutations: each is likely, by floating point, and has still to be proved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import combinations, islice, product
from typing import Any

import numpy as np
from flint import ctx

from derive.evaluate.build import PRECISIONS, point_of
from derive.kernel import instability as kernel
from derive.kernel.points import Values, packed
from derive.model import expr as e
from derive.prove.budget import Budget
from derive.prove.stability import templates
from derive.prove.stability.cloud import closed_form
from derive.prove.stability.fit import fitted, growth, linearised
from derive.prove.stability.rounding import Family, rounded_down
from derive.prove.stability.system import System, differences

Drafts = Iterator[kernel.Unstable]

_STARTS = 240
_THRESHOLDS = [Fraction(text) for text in ("1", "2", "4", "10", "1/2", "30", "100")]


def _values(system: System, instance: int, state: Sequence[e.Expr]) -> dict[str, Any]:
    entries = dict(zip(system.entries, state, strict=True))
    states = {
        name: system.nested(name, lambda place, name=name: entries[e.Ref(name, tuple(map(e.lift, place)))])
        for name in system.dynamics.states
    }
    return system.instances[instance] | states


def _near(system: System, instance: int, offsets: Sequence[Fraction | float]) -> Values:
    short = (Fraction(f"{u:.4g}") if isinstance(u, float) else u for u in offsets)
    return packed(
        _values(system, instance, [a + u for a, u in zip(system.dynamics.point.values(), short, strict=True)])
    )


def at_the_point(system: System) -> Drafts:
    """The point moves, or its linearisation is unstable."""
    count, state = len(system.instances), list(system.dynamics.point.values())
    origin = np.zeros((count, len(state)))
    for instance in np.flatnonzero(~(abs(system.velocity(origin)) < 1e-300).all(axis=1))[:2]:
        yield kernel.NotAtRest((), packed(_values(system, instance, state)))
    jacobians = np.nan_to_num(system.jacobians(origin), posinf=0, neginf=0)
    for instance in [k for k in range(count) if growth(system, jacobians[k]) > 1e-13][:3]:
        values = _values(system, instance, state)
        parts = [Fraction(0)] * 2
        with suppress(ArithmeticError), ctx.workprec(PRECISIONS[1]):
            roots = kernel.jacobian(system.dynamics, point_of(system.model, values)).eig(algorithm="approx")
            root = max(roots, key=lambda z: float(z.real if system.is_flow else abs(z)))
            parts = [Fraction(str(part.mid().fmpq())) for part in (root.real, root.imag)]
        for digits in (6, 20, 100):
            yield kernel.UnstableEigenvalue((), packed(values), *(round(part, digits) for part in parts))


Resting = list[tuple[int, np.ndarray]]  # instances, and offsets


def recurrent(system: System, period: int) -> Resting:
    """Other equilibria in the region, or points of a cycle, by Newton's method. The nearest come first."""
    size = len(system.offsets)
    points = np.vstack([system.random.normal(size=(_STARTS, size)) * 2, system.scattered(_STARTS)])
    points[:60] = points[:60].round()
    instances = np.arange(len(points)) % min(len(system.instances), 24)

    def drift(start: np.ndarray) -> np.ndarray:
        moved = 0 * start
        for _ in range(period):
            moved = moved + system.velocity(start + moved, instances)
        return moved

    for _ in range(25):
        transposed = (
            np.nan_to_num(differences(drift, points), posinf=0, neginf=0).clip(-1e50, 1e50).transpose(0, 2, 1)
        )
        normal = transposed @ transposed.transpose(0, 2, 1)
        damping = 1e-12 * np.trace(normal, axis1=1, axis2=2)[:, None, None] + 1e-200
        gaps = np.nan_to_num(drift(points), posinf=0, neginf=0)[:, :, None]
        steps = np.linalg.solve(normal + damping * np.eye(size), transposed @ gaps)[:, :, 0]
        points = np.nan_to_num(points - steps).clip(-1e6, 1e6)
    cloud, distances = system.cloud_at(points, instances), np.linalg.norm(points, axis=1)
    is_good = (abs(steps).max(axis=1) < 1e-7 * distances) & (distances > 1e-4) & (distances < 1e5)
    is_good &= (abs(drift(points)) < 1e-9).all(axis=1)
    is_good &= ~cloud.surely(system.plain, e.negate(e.all_of(system.region, *system.bounds)))
    found = {(int(instances[k]), *points[k].round(5)): k for k in np.flatnonzero(is_good)}
    is_whole = abs(points - points.round()).max(axis=1) < 1e-9
    order = sorted(
        found.values(), key=lambda k: (not is_whole[k], instances[k], distances[k].round(4), -points[k].sum())
    )
    return [(int(instances[k]), points[k]) for k in order]


def repeating(system: System, resting: Resting, period: int) -> Drafts:
    """Those of the points that have a closed form."""
    for instance, offsets in resting[:40]:
        cloud = system.cloud_at(offsets[None], instance)
        state = [form for x in system.entries if (form := closed_form(float(cloud.value(x)[0]), 1e-9, 2000))]
        if len(state) == len(offsets):
            yield kernel.Recurrent((), packed(_values(system, instance, state)), period)


def growing(system: System, budget: Budget) -> Drafts:
    """Conserved functions, then simple ones that may grow, then a positive one that does."""
    special = [*templates.powers(system, 3, 4, 6), *templates.integrals(system)]
    family = Family(system, templates.affordable(system, [*templates.monomials(system, 1, 2), *special]))
    conserved = family.solved(family.rows, range(len(family.terms))).values()
    functions = [sign * family.combination(weights) for weights in islice(conserved, 3) for sign in (1, -1)]
    simple = [*system.offsets, *templates.monomials(system, 2), e.add(*templates.powers(system, 2))]
    simple += [u**2 - v**2 for u, v in combinations(system.offsets, 2)]
    functions += [system.unshifted(sign * function) for function in simple[:20] for sign in (1, -1)]
    near = system.cloud[system.cloud.value(system.shifted(system.dynamics.distance)) <= 0.01]

    def drafts(function: e.Expr) -> Drafts:
        rate = system.dynamics.motion(function)
        for instance in range(min(len(system.instances), 12)):
            cloud = system.cloud_at(np.stack([near.value(u) for u in system.offsets], axis=1), instance)
            is_positive = cloud.surely(system.plain, e.compare(function, ">"))
            if (is_positive & cloud.surely(system.plain, e.compare(rate, "<"))).any():
                continue
            ends = (
                np.vstack(
                    [np.eye(len(system.offsets)), -np.eye(len(system.offsets)), np.ones(len(system.offsets))]
                )
                / 10
            )
            for end in ends:
                ray = system.cloud_at(end * np.geomspace(0.02, 1, 8)[:, None], instance)
                if (ray.surely(system.plain, e.compare(function, ">")) & system.in_domain(ray)).all():
                    yield kernel.Growing(
                        (), _near(system, instance, end.tolist()), function, e.lift(Fraction(1, 100))
                    )
                    return

    for function in functions:
        budget.check()
        yield from drafts(function)
    family = Family(system, templates.affordable(system, [*templates.monomials(system, 2), *special]))
    for weights in islice(fitted(family, near, budget, sign=1), 1):
        for function in islice(family.roundings(weights), 8):
            yield from drafts(function)


def traps(system: System, resting: Resting, budget: Budget) -> Drafts:
    """Sets that no solution leaves: around another equilibrium that attracts, or far away."""
    quadratic = templates.monomials(system, 2)
    for instance, offsets in resting[:6]:
        if (weights := linearised(system, system.jacobians(offsets[None], instance)[0])) is not None:
            centre = [Fraction(f"{u:.4g}") if abs(u) > 1e-9 else Fraction(0) for u in offsets]
            moved = [u - c for u, c in zip(system.offsets, centre, strict=True)]
            pairs = (a * b for n, a in enumerate(moved) for b in moved[n:])
            form = e.add(
                *(Fraction(f"{w:.2g}") * pair for w, pair in zip(weights.round(6), pairs, strict=True))
            )
            for part in (1e-2, 1e-4):
                wall = rounded_down(part * weights.max() * (offsets @ offsets), 1) - system.unshifted(form)
                yield kernel.Trapped((), _near(system, instance, centre), (wall,))
    forms = [(sign * u, 1) for u in system.offsets for sign in (1, -1)]
    forms += [(sign * m, 2) for m in quadratic[:10] for sign in (1, -1)]
    forms += [(e.add(*templates.powers(system, 2)), 2)]
    for instance in range(min(len(system.instances), 4)):
        budget.check()
        yield from _far_traps(system, instance, forms)


def _far_traps(system: System, instance: int, forms: list[tuple[e.Expr, int]]) -> Drafts:
    """One or two walls `form >= threshold`, where every point at which one leaks is cut off by the other."""
    points = system.scattered(1500) * 10 ** system.random.uniform(0, 2, (1500, 1))
    points = np.vstack(
        [np.array(list(islice(product((1, -1, 2, 3, 5, 20), repeat=points.shape[1]), 200)), float), points]
    )
    cloud, walls = system.cloud_at(points, instance), []
    for (form, degree), threshold in product(forms, _THRESHOLDS):
        heights, rate = cloud.value(form), system.motion(form).expr
        tested = points[heights > 0] * (float(threshold) / heights[heights > 0, None]) ** (1 / degree)
        if len(tested) > 100:
            tested = tested if system.is_flow else np.vstack([tested, points[heights >= threshold]])
            edge = system.cloud_at(tested, instance)
            holds = edge.value(rate) > 0 if system.is_flow else edge.value(form + rate) >= threshold
            walls.append((form, threshold, edge[~holds], heights >= float(threshold) * 1.01))
    for chosen in (*combinations(walls, 1), *combinations(walls, 2)):
        (first, a, leaks, inside), (second, b, other_leaks, other_inside) = chosen[0], chosen[-1]
        if len(chosen) == 1 and leaks.count:
            continue
        if (leaks.value(second) < float(b) / 2).all() and (other_leaks.value(first) < float(a) / 2).all():
            for start in points[inside & other_inside & system.in_domain(cloud)][:1]:
                found = tuple(system.unshifted(form) - threshold for form, threshold, _, _ in chosen)
                yield kernel.Trapped((), _near(system, instance, start.tolist()), found)
