"""Counterexamples as formulas in the condition's symbols, which break the claim throughout a case."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, compress, islice, product

import numpy as np

from derive.calculus.poly import Poly
from derive.kernel.ranges import Failure
from derive.model import expr as e
from derive.model.binding import substitute
from derive.prove.budget import Budget
from derive.prove.ranges.guess import Guesser, admits
from derive.prove.ranges.projection import Projection, roots
from derive.prove.stability.cloud import Cloud

_MAX_COMBINATIONS = 6000


def points_in(guesser: Guesser, case: e.Expr) -> Cloud | None:
    """Values of the condition's symbols in this case: on its edges, near them and far away."""
    domain, points = guesser.model.symbols[guesser.name].domain, []
    numbers = [float(node.value) for node in case.walk() if isinstance(node, e.Num)]
    nearest = 1e-2 if guesser.has_functions else 1e-4  # any nearer is lost in rounding
    formula = e.all_of(case, *guesser.context.facts)
    for instance in guesser.instances[:5]:
        cuts = [cut.value for cut in guesser.cuts(instance)] + numbers
        values = {
            Fraction(cut + sign * step)
            for cut in cuts
            for step in (0, nearest, 0.2, 2, 500)
            for sign in (1, -1)
        }
        values = {Fraction(round(value)) for value in values} if domain.integer else values
        own = [{**instance, guesser.name: value} for value in sorted(values) if admits(domain, value)]
        inside = list(compress(own, guesser.cloud(own).likely(guesser.plain, formula))) if own else []
        points += inside[:3] + inside[3:-3][:: len(inside) // 3 + 1] + inside[3:][-3:]
    return guesser.cloud(points) if points else None


def _options(
    projection: Projection, variable: e.Var, polys: list[Poly], case: e.Expr, unknown: e.Expr
) -> list[e.Expr]:
    """Simple numbers, zeros and turning points, and values that shrink or grow at the case's edge."""
    algebra = projection.view.algebra
    if finite := projection.view.finite[variable]:
        return finite
    slopes = [
        Poly.sum((Poly.atom(variable, k - 1) * c).scaled(k) for k, c in p.by_power(variable).items() if k)
        for p in polys
    ]
    zeros = list(dict.fromkeys(root for poly in polys for root in roots(algebra, poly, variable)))
    flat = [root for slope in slopes if slope for root in roots(algebra, slope, variable)]
    edge = e.conjuncts(case)[0]
    assert isinstance(edge, e.Cmp)
    gaps = {">": [edge.left - edge.right], "<": [edge.right - edge.left]}.get(edge.op, [])
    # What breaks the claim at the end of the range often does so beyond it too.
    if unknown in edge.children:
        end = edge.right if edge.left is unknown else edge.left
        flat += [substitute(root, {unknown: end}) for root in flat]
    between = [(a + b) / 2 for a, b in islice(combinations(zeros, 2), 10)]
    beyond = [zero + step for zero in zeros[:4] for step in (1, -1)]
    small = [
        size for gap in gaps for size in (gap, gap / (1 + gap), gap / (4 + 4 * gap), 1 + 1 / gap, 4 + 4 / gap)
    ]
    found = [
        e.ZERO,
        e.ONE,
        e.MINUS_ONE,
        *zeros,
        *flat,
        e.HALF,
        e.lift(2),
        *between,
        *beyond,
        *small,
        *(-s for s in small),
    ]
    return list(dict.fromkeys(found))


def failures(guesser: Guesser, case: e.Expr, points: Cloud, budget: Budget) -> Iterator[Failure]:
    """The simplest first. Each breaks the claim at all of the points."""
    for projection in guesser.projections(budget):
        view, cloud, picks = projection.view, points, np.zeros((1, 0), int)
        table = [
            _options(projection, variable, polys, case, guesser.unknown)
            for variable, polys in projection.levels
        ]
        costs = np.zeros(1)
        for (variable, _), options in zip(projection.levels, table, strict=True):
            budget.check()
            values = np.stack([cloud.value(option).reshape(len(picks), -1) for option in options], axis=1)
            sizes = np.array([len(list(option.walk())) + n / 8 for n, option in enumerate(options)])
            totals = np.where(np.isfinite(values).all(axis=2), costs[:, None] + sizes, np.inf).ravel()
            kept = np.argsort(totals, kind="stable")[: min(_MAX_COMBINATIONS, np.isfinite(totals).sum())]
            earlier, option = np.divmod(kept, len(options))
            rows = (earlier[:, None] * points.count + np.arange(points.count)).ravel()
            cloud = Cloud(cloud[rows].columns | {variable: values[earlier, option].ravel()})
            picks, costs = np.column_stack([picks[earlier], option]), totals[kept]
        works = cloud.likely(guesser.plain, view.failure).reshape(len(picks), -1).all(axis=1)
        seen: set[Failure] = set()
        for pick in picks[works][:40]:
            chosen: dict[e.Var, e.Expr] = {}
            for (variable, _), options, n in zip(projection.levels, table, pick, strict=True):
                value = substitute(options[n], chosen)
                chosen[variable] = min(
                    value, guesser.context.algebra.normal(value).expr, key=lambda v: len(list(v.walk()))
                )
            if (failure := Failure(case, view.values(chosen))) not in seen and len(seen) < 6:
                seen.add(failure)
                yield failure


def splits(guesser: Guesser, case: e.Expr) -> Iterator[list[e.Expr]]:
    first, *rest = e.conjuncts(case)
    if isinstance(first, e.Cmp) and first.op in ("<=", ">="):
        yield [e.all_of(e.Cmp(op, first.left, first.right), *rest) for op in ("==", first.op[0])]
    for poly in guesser.boundaries[:4]:
        pieces = [e.all_of(case, e.compare(poly.expr, op)) for op in ("<=", ">")]
        if all(points_in(guesser, e.all_of(case, e.compare(poly.expr, op))) for op in "<>"):
            yield pieces


def cases_of(condition: e.Expr) -> Iterator[e.Expr]:
    """Conjunctions that cover what the condition leaves out."""
    intervals = condition.parts if isinstance(condition, e.Or) else (condition,)
    outside = []
    for interval in intervals:
        ways: list[e.Expr] = []
        for part in e.conjuncts(interval):
            is_equation = isinstance(part, e.Cmp) and part.op == "=="
            ways += [e.Cmp(op, *part.children) for op in "<>"] if is_equation else [e.negate(part)]
        outside.append(ways)
    return (e.all_of(*ways) for ways in product(*outside))
