"""Polynomial V by sums of squares: one that exists at a given degree, and one with a larger region."""

from collections.abc import Iterator, Sequence
from math import comb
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
from derive.prove.stability.levels import Rays
from derive.prove.stability.rounding import Family
from derive.prove.stability.system import System
from derive.prove.stability.templates import monomials

MAX_GRAM = 90  # rows


class Polynomials:
    """The polynomials of one degree and their rates, in one flint ring with the facts of the region."""

    def __init__(self, system: System, degree: int) -> None:
        self.system, self.degree = system, degree
        is_odd = all(sum(k for atom, k in m if atom.free) % 2 for speed in system.speeds for m in speed.terms)
        is_symmetric = is_odd and all(isinstance(a, e.Var | e.Ref) for f in system.speeds for a in f.atoms)
        self.family = family = Family(system, monomials(system, *range(2, degree + 1, 1 + is_symmetric)))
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

    def combined(self, polys: Sequence[Any], weights: np.ndarray) -> Any:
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


def enlarged(space: Polynomials, start: Poly, level: float, rays: Rays, budget: Budget) -> np.ndarray | None:
    """Weights of a V whose set V < 1 is larger than start < level.

    The condition is -rate - s*(1 - V) >= 0 for a sum of squares s. It is linear in s and in V, so they take turns;
    the turn of V goes in the direction in which the volume grows fastest.
    """
    system, size, terms = space.system, len(space.offsets), space.family.terms
    if not all(m in {m for t in terms for m in system.algebra.normal(t).terms} for m in start.terms):
        return None
    weights = np.array([float(start.terms.get(*system.algebra.normal(t).terms, 0)) for t in terms]) / (
        0.9 * level
    )
    degrees = np.array([int(term.total_degree()) for term in space.terms])
    on_grid = np.stack([rays.at(np.ones((len(rays.directions), 1))).value(term) for term in terms], axis=1)

    def radii(trial: np.ndarray) -> np.ndarray:
        by_degree = np.stack([on_grid @ (trial * (degrees == k)) for k in range(space.degree + 1)])
        steps = np.geomspace(1e-3, 1e3, 1500)
        heights = np.vander(steps, space.degree + 1, increasing=True) @ by_degree
        last = np.cumprod(heights < 1, axis=0).sum(axis=0).clip(1, len(steps) - 1) - 1
        below, above = (heights[last + k, np.arange(len(last))] for k in (0, 1))
        return steps[last] + (steps[last + 1] - steps[last]) * ((1 - below) / (above - below)).clip(0, 1)

    def volume(trial: np.ndarray) -> float:
        return float(np.mean(radii(trial) ** size))

    ball = sum(u**2 for u in space.offsets) * fmpq(round(1e12 / radii(weights).max() ** 2), 10**12)
    half = max(1, (space.rate_degree - space.degree + 1) // 2, 2 if size <= 2 else 1)
    roots = _roots(space, half)
    speed = fmpq(round(1e6 * abs(space.family.matrix @ weights).max() / abs(weights).max()), 10**9)
    slow = 0
    while budget.left > 0 and slow < 3 and radii(weights).max() < 300:
        program = Program(space.ring)
        multiplier = sum((program.squares(group) for group in roots), Form(0 * ball))
        old, old_rate = space.combined(space.terms, weights), space.combined(space.rates, weights)
        _require_squares(space, program, multiplier * (old - 1) - old_rate - ball * speed / 2)
        if not (estimate := solver.solve(program, budget.deadline)):
            break
        factor, program = estimate.value(multiplier, 10**12), Program(space.ring)
        function, rate = space.unknown(program)
        _require_squares(space, program, function - ball / 100)
        _require_squares(space, program, (function - 1) * factor - rate - ball * speed)
        edge = radii(weights)
        values = on_grid * edge[:, None] ** degrees
        gains = -(edge**size / (values @ (weights * degrees))) @ values
        gains /= abs(gains).max()
        parts = {
            u: space.combined([ball**0], np.array([gain]))
            for u, gain in zip(function.parts, gains, strict=True)
        }
        if not (estimate := solver.solve(program, budget.deadline, Form(0 * ball, parts))):
            break
        target, before = estimate.values[: len(terms)], volume(weights)
        weights = max((weights + part * (target - weights) for part in (0.1, 0.3, 0.6, 0.9)), key=volume)
        slow = slow + 1 if volume(weights) < 1.002 * before else 0
    return weights


def _roots(space: Polynomials, degree: int) -> list[list[Any]]:
    """The monomials of a sum of squares that is 0 at the point, split by parity if the dynamics are odd."""
    system = space.system
    count = len(space.offsets)
    polys = to_flint([system.algebra.normal(m) for m in monomials(system, *range(1, degree + 1))])[1]
    assert polys[0].context().nvars() == count
    if any(term.total_degree() % 2 for term in space.terms) or space.degree == 2:
        return [polys]
    return [group for parity in (0, 1) if (group := [p for p in polys if p.total_degree() % 2 == parity])]


def _require_squares(space: Polynomials, program: Program, form: Form) -> None:
    program.require_nonnegative(form)
