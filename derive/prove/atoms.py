"""Comparisons as polynomials in their atoms, free of denominators, and what is known about those atoms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from derive.calculus.algebra import Algebra
from derive.calculus.poly import UNITY, Poly
from derive.calculus.relations import finite_values, is_inverse
from derive.calculus.signs import facts_about
from derive.kernel.rules import oriented
from derive.model import expr as e

_OPERATOR_OF = {signs: op for op, signs in e.SIGNS.items()}


class Denominator(NamedTuple):
    """`(sign * base) ** power`. With a sign of 0 the base is only known not to be 0, and counts as it is."""

    base: e.Expr
    sign: int
    power: int


@dataclass(frozen=True)
class Cleared:
    """`poly op 0`, where op is one of >=, >, == and !=. It says what its comparison says."""

    poly: Poly
    op: str
    denominators: tuple[Denominator, ...] = ()

    def scale(self, algebra: Algebra) -> Poly:
        """What the comparison was multiplied by. For an inequality it is positive."""
        parts = (
            algebra.power(algebra.normal(d.base).scaled(d.sign or 1), d.power) for d in self.denominators
        )
        return algebra.product(*parts)


def cleared(algebra: Algebra, formula: e.Cmp) -> Cleared:
    op = e.MIRRORED[formula.op] if formula.op in ("<", "<=") else formula.op
    return algebra.remembered(("cleared", formula), lambda: _cleared(algebra, oriented(algebra, formula), op))


def _cleared(algebra: Algebra, poly: Poly, op: str) -> Cleared:
    denominators = []
    while inverses := [a for a in poly.atoms if is_inverse(a) and 0 not in algebra.signs(a.children[0])]:
        outermost = max(inverses, key=lambda atom: sum(map(is_inverse, atom.walk())))
        base, parts = outermost.children[0], poly.by_power(outermost)
        sign, top = sum(algebra.signs(base)), max(parts)
        top += top % 2 if not sign and op in (">", ">=") else 0
        cancelled = (
            algebra.product(part, algebra.power(algebra.normal(base), top - k)) for k, part in parts.items()
        )
        poly = Poly.sum(cancelled).scaled((sign or 1) ** top)
        denominators.append(Denominator(base, sign, top))
    return Cleared(poly, op, tuple(denominators))


def evident_bounds(algebra: Algebra, atom: e.Expr) -> list[e.Cmp]:
    """Comparisons that an atom meets by its kind, its domain or the sign rules."""
    bounds = facts_about(algebra, atom)
    if op := _OPERATOR_OF.get(algebra.signs(atom)):
        bounds.append(e.compare(atom, op))
    return bounds


def built_in_equations(algebra: Algebra, atom: e.Expr) -> Iterator[Poly]:
    """What the canonical form takes to be 0 without being told, such as r^2 - u for a square root r of u."""
    powers = {2, len(finite_values(algebra, atom))}
    match atom:
        case e.Pow(_, e.Num(part)) | e.Call("exp", (e.Num(part) | e.Mul((e.Num(part), *_)),)):
            powers.add(part.denominator)
    for power in sorted(powers - {0, 1}):
        plain = Poly.atom(atom, power)
        if (lower := algebra.reduce(plain)) != plain:
            numerator, scale = algebra.cleared(lower)
            yield (plain * scale if scale != UNITY else plain) - numerator
            return
