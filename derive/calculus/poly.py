"""Polynomials with exact coefficients, in atoms: entries, function values and irreducible sums."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx, fmpz

from derive.model.errors import TooLarge
from derive.model.expr import Expr, add, mul, power

type Monomial = frozenset[tuple[Expr, int]]

UNIT: Monomial = frozenset()
MAX_PRODUCT = 4_000_000  # pairs of terms in one product
MAX_TERMS = 200_000
_FLINT_FROM = 3_000  # pairs of terms from which converting pays
_FACTOR_UP_TO = 400  # terms


def monomial_product(a: Monomial, b: Monomial) -> Monomial:
    if not a or not b:
        return a or b
    merged = dict(a)
    for atom, exponent in b:
        merged[atom] = merged.get(atom, 0) + exponent
    return frozenset(merged.items())


def in_order(monomial: Monomial) -> list[tuple[Expr, int]]:
    return sorted(monomial, key=lambda factor: factor[0].key)


@lru_cache(maxsize=1 << 16)
def monomial_key(monomial: Monomial) -> tuple[Any, ...]:
    """Higher degrees first."""
    return -sum(exponent for _, exponent in monomial), [(atom.key, -k) for atom, k in in_order(monomial)]


def monomial_expr(monomial: Monomial) -> Expr:
    return mul(*(power(atom, exponent) for atom, exponent in in_order(monomial)))


class Poly:
    """Never changed once made. The operators know no relation between atoms; `Algebra.reduce` applies those."""

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        if len(terms) > MAX_TERMS:
            raise TooLarge(f"an expansion has more than {MAX_TERMS:,} terms")
        self.terms = terms

    @staticmethod
    def number(value: Fraction | fmpq | int) -> Poly:
        exact = fmpq(value.numerator, value.denominator) if isinstance(value, Fraction) else fmpq(value)
        return Poly({UNIT: exact} if exact else {})

    @staticmethod
    def atom(atom: Expr, exponent: int = 1) -> Poly:
        return Poly({frozenset({(atom, exponent)} if exponent else ()): fmpq(1)})

    @staticmethod
    def monomial(factors: Iterable[tuple[Expr, int]]) -> Poly:
        return Poly({frozenset(factor for factor in factors if factor[1]): fmpq(1)})

    @staticmethod
    def collect(terms: Iterable[tuple[Monomial, fmpq]]) -> Poly:
        found: dict[Monomial, fmpq] = {}
        for monomial, coefficient in terms:
            found[monomial] = found[monomial] + coefficient if monomial in found else coefficient
        return Poly({monomial: coefficient for monomial, coefficient in found.items() if coefficient})

    @staticmethod
    def sum(polys: Iterable[Poly]) -> Poly:
        return Poly.collect(term for poly in polys for term in poly.terms.items())

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    def __add__(self, other: Poly) -> Poly:
        return Poly.sum((self, other))

    def __neg__(self) -> Poly:
        return self.scaled(-1)

    def __sub__(self, other: Poly) -> Poly:
        return self + -other

    def __mul__(self, other: Poly) -> Poly:
        if (pairs := len(self.terms) * len(other.terms)) > MAX_PRODUCT:
            raise TooLarge(f"an expansion multiplies more than {MAX_PRODUCT:,} pairs of terms")
        if pairs > _FLINT_FROM:
            atoms, (a, b) = to_flint([self, other])
            return from_flint(atoms, a * b)
        right = other.terms.items()
        return Poly.collect((monomial_product(m, n), c * d) for m, c in self.terms.items() for n, d in right)

    def scaled(self, factor: fmpq | int) -> Poly:
        return Poly({monomial: c * factor for monomial, c in self.terms.items()} if factor else {})

    @cached_property
    def atoms(self) -> tuple[Expr, ...]:
        return tuple(
            sorted({atom for monomial in self.terms for atom, _ in monomial}, key=lambda atom: atom.key)
        )

    @cached_property
    def ordered(self) -> list[tuple[Monomial, fmpq]]:
        return sorted(self.terms.items(), key=lambda term: monomial_key(term[0]))

    @cached_property
    def expr(self) -> Expr:
        return add(
            *(mul(Fraction(int(c.p), int(c.q)), monomial_expr(monomial)) for monomial, c in self.ordered)
        )

    @property
    def constant(self) -> fmpq | None:
        """The value, if there is no atom."""
        return None if self.terms.keys() - {UNIT} else self.terms.get(UNIT, fmpq(0))

    @property
    def degree(self) -> int:
        return max((sum(exponent for _, exponent in monomial) for monomial in self.terms), default=0)

    def primitive(self) -> tuple[fmpq, Poly]:
        """A number and the rest, whose coefficients are coprime integers, the first one positive."""
        if not self.terms:
            return fmpq(1), self
        top, bottom = fmpz(0), fmpz(1)
        for coefficient in self.terms.values():
            top, bottom = top.gcd(coefficient.p), bottom.lcm(coefficient.q)
        content = fmpq(top if self.ordered[0][1] > 0 else -top, bottom)
        return content, self.scaled(1 / content)

    def by_power(self, atom: Expr) -> dict[int, Poly]:
        """The coefficient of each power of one atom."""
        found: dict[int, dict[Monomial, fmpq]] = {}
        for monomial, coefficient in self.terms.items():
            exponent = next((k for a, k in monomial if a is atom), 0)
            found.setdefault(exponent, {})[monomial - {(atom, exponent)}] = coefficient
        return {exponent: Poly(terms) for exponent, terms in found.items()}

    @cached_property
    def factors(self) -> tuple[fmpq, list[tuple[Poly, int]]]:
        """A number, and primitive factors with their powers. A very long polynomial is left whole."""
        if len(self.terms) == 1:
            ((monomial, coefficient),) = self.terms.items()
            return coefficient, [(Poly.atom(atom), exponent) for atom, exponent in in_order(monomial)]
        if self.degree < 2 or self.degree > 64 or len(self.terms) > _FACTOR_UP_TO:
            content, rest = self.primitive()
            return content, [(rest, 1)]
        atoms, (whole,) = to_flint([self])
        content, parts = whole.factor()
        found = []
        for part, exponent in parts:
            scale, rest = from_flint(atoms, part).primitive()
            content *= scale ** int(exponent)
            found.append((rest, int(exponent)))
        return content, sorted(found, key=lambda factor: factor[0].expr.key)


NOTHING, UNITY = Poly.number(0), Poly.number(1)


def to_flint(polys: Sequence[Poly]) -> tuple[list[Expr], list[Any]]:
    """The atoms, and each polynomial as an `fmpq_mpoly` with one variable for each."""
    atoms = sorted({atom for poly in polys for atom in poly.atoms}, key=lambda atom: atom.key)
    ring = fmpq_mpoly_ctx.get(("x", max(len(atoms), 1)), "degrevlex")
    places = {atom: place for place, atom in enumerate(atoms)}

    def exponents(monomial: Monomial) -> tuple[int, ...]:
        row = [0] * ring.nvars()
        for atom, exponent in monomial:
            row[places[atom]] = exponent
        return tuple(row)

    return atoms, [ring.from_dict({exponents(m): c for m, c in poly.terms.items()}) for poly in polys]


def from_flint(atoms: Sequence[Expr], poly: Any) -> Poly:
    if len(poly) > MAX_TERMS:
        raise TooLarge(f"an expansion has more than {MAX_TERMS:,} terms")
    return Poly(
        {frozenset((a, int(k)) for a, k in zip(atoms, row, strict=False) if k): c for row, c in poly.terms()}
    )
