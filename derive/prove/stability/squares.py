"""Polynomial V by sums of squares: one that exists at a given degree, and one with a larger region."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations_with_replacement
from math import comb, prod
from typing import Any

import numpy as np
from flint import fmpq

from derive.calculus.poly import UNITY, Poly, to_flint
from derive.kernel.rules import oriented
from derive.model import expr as e
from derive.prove.budget import Budget
from derive.prove.sos import solver
from derive.prove.sos.exact import solve_exactly
from derive.prove.sos.program import Form, Program
from derive.prove.stability.levels import FAR, Rays
from derive.prove.stability.rounding import Family
from derive.prove.stability.system import System
from derive.prove.stability.templates import monomials

MAX_GRAM = 90  # rows


class Polynomials:
    """The polynomials of one degree and their rates, in one flint ring with the facts of the region."""

    def __init__(self, system: System, degree: int) -> None:
        self.system, self.degree = system, degree
        is_odd = all(sum(k for atom, k in m if atom.free) % 2 for speed in system.speeds for m in speed.terms)
        self.is_symmetric = is_odd and all(
            isinstance(a, e.Var | e.Ref) for f in system.speeds for a in f.atoms
        )
        self.family = family = Family(system, monomials(system, *range(2, degree + 1, 1 + self.is_symmetric)))
        constants = [
            e.compare(a, op, end)
            for a in self._constants()
            for op, end in system.model.symbols[a.name].domain.bounds
        ]
        facts = [*e.conjuncts(system.region), *system.dynamics.context.facts, *constants]
        sides = [f.map(system.shifted) for f in facts if isinstance(f, e.Cmp) and f.op not in ("==", "!=")]
        groups = (
            [Poly.atom(u) for u in system.offsets],
            [system.algebra.normal(term) for term in family.terms],
            [*family.rates, family.denominator],
            [oriented(system.algebra, side) for side in (*sides, *system.bounds)],
        )
        self.atoms, polys = to_flint([UNITY, *(poly for group in groups for poly in group)])
        rest, self.ring = iter(polys[1:]), polys[0].context()
        self.offsets, self.terms, self.rates, self.given = ([next(rest) for _ in group] for group in groups)
        self.denominator = self.rates.pop()
        self.rate_degree = max(int(rate.total_degree()) for rate in self.rates)
        is_small = comb(len(self.atoms) + self.rate_degree // 2, len(self.atoms)) <= MAX_GRAM
        self.is_usable = is_small and all(isinstance(atom, e.Var | e.Ref) for atom in self.atoms)

    def _constants(self) -> list[e.Ref]:
        atoms = dict.fromkeys(atom for rate in self.family.rates for atom in rate.atoms)
        return [atom for atom in atoms if isinstance(atom, e.Ref)]

    def unknown(self, program: Program) -> tuple[Form, Form]:
        """V, and its rate times the denominator."""
        function = program.polynomial(self.terms)
        return function, Form(function.known, dict(zip(function.parts, self.rates, strict=True)))

    def combined(self, polys: Sequence[Any], weights: Iterable[float]) -> Any:
        return sum(
            (fmpq(round(w * 1e12), 10**12) * p for w, p in zip(weights, polys, strict=True)), 0 * polys[0]
        )

    def weights(self, poly: Any) -> list[fmpq]:
        return [poly[term.monoms()[0]] for term in self.terms]

    def definite(self, program: Program, degree: int) -> Form:
        """An unknown sum of even powers with every offset in it."""
        total = Form(0 * self.offsets[0])
        for u in self.offsets:
            weights = [program.squares([u**0]) for _ in range(max(1, degree // 2))]
            program.require_zero(sum(weights[1:], weights[0]) - 1)
            total = sum((weight * u ** (2 * k) for k, weight in enumerate(weights, 1)), total)
        return total


def by_squares(space: Polynomials, budget: Budget) -> Iterator[e.Expr]:
    """Candidates whose signs hold on the claim's region, a strictly falling one first."""
    for is_strict in (True, False):
        program = Program(space.ring)
        function, rate = space.unknown(program)
        program.require_nonnegative(function - space.definite(program, space.degree))
        margin = space.definite(program, space.rate_degree) if is_strict else 0
        program.require_nonnegative(-rate - margin, space.given)
        if solution := solve_exactly(program, budget.deadline, max_solves=6):
            weights = space.weights(solution.value(function))
            yield from space.family.roundings(np.array([float(weight) for weight in weights]))
            yield space.family.combination(weights)
            return


class _Shape:
    """The set V < 1 for given weights, measured along rays."""

    def __init__(self, space: Polynomials, rays: Rays) -> None:
        self.size, self.degrees = len(space.offsets), np.array([int(t.total_degree()) for t in space.terms])
        sphere = rays.at(np.ones((len(rays.directions), 1)))
        self.on_sphere = np.stack([sphere.value(term) for term in space.family.terms], axis=1)
        self.steps = np.geomspace(1e-3, FAR, 600)
        self.powers = np.vander(self.steps, space.degree + 1, increasing=True)

    def radii(self, weights: np.ndarray) -> np.ndarray:
        by_degree = [self.on_sphere @ (weights * (self.degrees == k)) for k in range(self.powers.shape[1])]
        heights, steps = self.powers @ np.stack(by_degree), self.steps
        heights[-1] = np.maximum(heights[-1], 1)
        last = np.maximum((heights >= 1).argmax(axis=0), 1) - 1
        below, above = (heights[last + k, np.arange(len(last))] for k in (0, 1))
        return steps[last] + (steps[last + 1] - steps[last]) * ((1 - below) / (above - below)).clip(0, 1)

    def volume(self, weights: np.ndarray) -> float:
        return float(np.mean(self.radii(weights) ** self.size))

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        """Of the volume, up to a factor."""
        edge = self.radii(weights)
        values = self.on_sphere * edge[:, None] ** self.degrees
        gains = -(edge**self.size / (values @ (weights * self.degrees))) @ values
        return gains / abs(gains).max()


def enlarged(space: Polynomials, start: Poly, level: float, rays: Rays, budget: Budget) -> np.ndarray:
    """Weights of a V whose set V < 1 is larger than start < level.

    The condition is -rate - s*(1 - V) >= 0 for a sum of squares s. It is linear in s and in V, so they take
    turns, and V moves in the direction in which the volume grows fastest.
    """
    shape, one = _Shape(space, rays), space.ring.constant(1)
    keys = (next(iter(space.system.algebra.normal(term).terms)) for term in space.family.terms)
    weights = np.array([float(start.terms.get(key, 0)) for key in keys]) / (0.9 * level)
    ball = space.combined(
        [u**2 for u in space.offsets], np.full(shape.size, shape.radii(weights).max() ** -2)
    )
    margin = space.combined([ball], [1e-3 * abs(space.family.matrix @ weights).max() / abs(weights).max()])
    roots, slow = _multiplier_roots(space), 0
    while budget.left > 0 and slow < 3 and shape.radii(weights).max() < FAR / 3:
        program = Program(space.ring)
        multiplier = sum((program.squares(group) for group in roots), Form(0 * one))
        old, old_rate = space.combined(space.terms, weights), space.combined(space.rates, weights)
        program.require_nonnegative(multiplier * (old - 1) - old_rate - margin / 2)
        if not (estimate := solver.solve(program, budget.deadline)):
            break
        factor, program = estimate.value(multiplier, 10**12), Program(space.ring)
        function, rate = space.unknown(program)
        program.require_nonnegative(function - ball / 100)
        program.require_nonnegative((function - 1) * factor - rate - margin)
        gains = (space.combined([one], [gain]) for gain in shape.gradient(weights))
        goal = Form(0 * one, dict(zip(function.parts, gains, strict=True)))
        if not (estimate := solver.solve(program, budget.deadline, goal)):
            break
        target, before = estimate.values[: len(weights)], shape.volume(weights)
        weights = max(
            (weights + part * (target - weights) for part in (0.1, 0.3, 0.6, 0.9)), key=shape.volume
        )
        slow = slow + 1 if shape.volume(weights) < 1.002 * before else 0
    return weights


def _multiplier_roots(space: Polynomials) -> list[list[Any]]:
    """The monomials of a sum of squares that is 0 at the point, split by parity if the dynamics are odd."""
    most = max(1 + (len(space.offsets) <= 2), (space.rate_degree - space.degree + 1) // 2)
    by_degree = [[prod(p) for p in combinations_with_replacement(space.offsets, k + 1)] for k in range(most)]
    groups = (by_degree[::2], by_degree[1::2]) if space.is_symmetric else (by_degree,)
    return [list(chain(*group)) for group in groups if group]
