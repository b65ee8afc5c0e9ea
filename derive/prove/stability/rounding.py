"""From floating-point coefficients to short exact ones, keeping every cancellation in the rate."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from math import floor, log10

import numpy as np
from flint import fmpq, fmpq_mat

from derive.calculus.poly import NOTHING, Monomial, Poly, monomial_key
from derive.evaluate.numbers import to_fraction
from derive.model import expr as e
from derive.prove.sos.monomials import content
from derive.prove.stability.system import System

_RESOLUTIONS = (1, 2, 3, 4, 6, 10, 20, 50, 100, 300, 10**3, 10**4, 10**5, 10**6, 10**8)


def rounded_down(value: float, digits: int) -> e.Expr:
    unit = Fraction(10) ** (floor(log10(value)) + 1 - digits)
    exact = floor(Fraction(value) / unit) * unit
    return e.Num(exact) if exact.denominator == 1 else e.DecimalNum(exact)


def rounded_up(value: float, digits: int) -> e.Expr:
    unit = Fraction(10) ** (floor(log10(value)) + 1 - digits)
    return rounded_down(value * (1 - 1e-9) + float(unit), digits)


def quotient(top: Poly, bottom: Poly) -> e.Expr:
    """Written as a book would: one fraction, with whole coefficients and no leading minus inside."""
    if not top:
        return e.ZERO
    (above, top), (below, bottom) = top.primitive(), bottom.primitive()
    scale = Poly.number(above / below)
    if len(top.terms) > 1 and (above / below).q == 1 and bottom.constant is not None:
        return _positive_first(top * scale)
    if above / below < 0 and any(c < 0 for c in top.terms.values()):
        scale, top = -scale, -top
    if above / below < 0 and scale.constant == above / below and any(c < 0 for c in bottom.terms.values()):
        scale, bottom = -scale, -bottom
    return scale.expr * _positive_first(top) / _positive_first(bottom)


def _positive_first(poly: Poly) -> e.Expr:
    return e.add(*(Poly({m: c}).expr for m, c in sorted(poly.ordered, key=lambda term: term[1] < 0)))


class Family:
    """The linear combinations of some terms, and their rates over one denominator."""

    def __init__(self, system: System, terms: Sequence[e.Expr]) -> None:
        self.system, self.terms = system, terms
        marks = [e.Var(f"κ{n}", e.REAL) for n in range(len(terms))]
        marked = Poly.sum(
            Poly.atom(mark) * system.motion(term) for mark, term in zip(marks, terms, strict=True)
        )
        cleared, self.denominator = system.algebra.cleared(marked)
        if (at_point := system.at_point(self.denominator.expr).constant) is not None and at_point < 0:
            cleared, self.denominator = -cleared, -self.denominator
        self.rates = [cleared.by_power(mark).get(1, NOTHING) for mark in marks]
        self.monomials: list[Monomial] = sorted(
            {m for rate in self.rates for m in rate.terms}, key=monomial_key
        )
        self.rows = [[rate.terms.get(m, fmpq(0)) for rate in self.rates] for m in self.monomials]
        self.matrix = np.array([[float(c) for c in row] for row in self.rows]).reshape(-1, len(terms))

    def combination(self, weights: Sequence[fmpq]) -> e.Expr:
        """With coprime whole coefficients, in the model's own symbols."""
        unit = content(weights)
        terms = (to_fraction(w / unit) * term for w, term in zip(weights, self.terms, strict=True) if w)
        return self.system.unshifted(e.add(*terms))

    def solved(self, rows: list[list[fmpq]], order: Sequence[int]) -> dict[int, list[fmpq]]:
        """A basis of the weights that these rows send to 0, by the one free weight that is 1 in each."""
        reduced, rank = fmpq_mat([[row[k] for k in order] for row in rows] or [[fmpq(0)] * len(order)]).rref()
        pivots = {next(k for k, c in enumerate(row) if c): row for row in reduced.tolist()[:rank]}
        basis = {}
        for free in (k for k in range(len(order)) if k not in pivots):
            weights = [fmpq(0)] * len(self.terms)
            weights[order[free]] = fmpq(1)
            for pivot, row in pivots.items():
                weights[order[pivot]] = -row[free]
            basis[order[free]] = weights
        return basis

    def roundings(self, weights: np.ndarray) -> list[e.Expr]:
        """The shortest first."""
        weights = weights / abs(weights).max()
        used = [int(k) for k in np.argsort(-abs(weights), kind="stable") if abs(weights[k]) > 1e-8]
        cancels = abs(self.matrix @ weights) <= 1e-6 * (abs(self.matrix) @ abs(weights))
        basis = self.solved([row for row, kept in zip(self.rows, cancels, strict=True) if kept], used)
        plain = self.solved([], used)
        found: dict[e.Expr, int] = {}
        for vectors, resolution in product(filter(None, (basis, plain)), _RESOLUTIONS):
            largest = max(abs(weights[k]) for k in vectors)
            free = {k: round(weights[k] / largest * resolution) for k in vectors}
            exact = [sum((free[k] * vectors[k][n] for k in vectors), fmpq(0)) for n in range(len(weights))]
            unit = content(exact)
            found.setdefault(self.combination(exact), sum((w / unit).height_bits() + 3 for w in exact if w))
        return sorted(found, key=found.__getitem__)
