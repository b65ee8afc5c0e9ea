"""Monomials packed into integers, one byte per variable, so that a product is a sum."""

from collections.abc import Iterable, Iterator
from functools import cache

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

Poly = fmpq_mpoly
Ring = fmpq_mpoly_ctx
Sparse = dict[int, fmpq]

# Three such degrees still add up to less than the top bit of a byte, which detects a borrow.
MAX_DEGREE = 40
ONE: Sparse = {0: fmpq(1)}


def pack(polynomial: Poly) -> Sparse:
    return {int.from_bytes(bytes(powers), "little"): value for powers, value in polynomial.terms()}


def unpack(terms: Sparse, ring: Ring) -> Poly:
    count = ring.nvars()
    return ring.from_dict({tuple(m.to_bytes(count, "little")): value for m, value in terms.items()})


def as_polynomial(monomial: int, ring: Ring) -> Poly:
    return unpack({monomial: fmpq(1)}, ring)


def variable(index: int) -> int:
    return 1 << 8 * index


def degree(monomial: int) -> int:
    return monomial % 255


def graded(monomial: int) -> tuple[int, int]:
    """The sort key of a monomial order that compares degrees first."""
    return monomial % 255, monomial


def powers(monomial: int) -> Iterator[tuple[int, int]]:
    """The index and the exponent of each variable that occurs."""
    exponents = monomial.to_bytes((monomial.bit_length() + 7) // 8, "little")
    return ((index, exponent) for index, exponent in enumerate(exponents) if exponent)


def variables(monomials: Iterable[int]) -> frozenset[int]:
    union = 0
    for monomial in monomials:
        union |= monomial
    return frozenset(index for index, _ in powers(union))


@cache
def odd_bits(count: int) -> int:
    """A mask that keeps the parity of each exponent."""
    return int.from_bytes(b"\x01" * count, "little")


def borrow_bits(count: int) -> int:
    """`(m - t) & borrow_bits(count)` is zero exactly when t divides m."""
    return odd_bits(count) << 7


def multiply(left: Sparse, right: Sparse) -> Sparse:
    if len(left) == 1:
        ((shift, scale),) = left.items()
        return {m + shift: value * scale for m, value in right.items()}
    product: Sparse = {}
    for a, first in left.items():
        for b, second in right.items():
            product[a + b] = product.get(a + b, 0) + first * second
    return {m: value for m, value in product.items() if value}


def add_multiple(target: Sparse, scale: fmpq, source: Sparse) -> None:
    """target += scale * source, in place."""
    for key, value in source.items():
        total = target[key] + scale * value if key in target else scale * value
        if total:
            target[key] = total
        else:
            target.pop(key, None)


def content(values: Iterable[fmpq]) -> fmpq:
    """The positive rational that leaves coprime integers when divided out."""
    common = fmpq(0)
    for value in values:
        common = common.gcd(value)
    return common
