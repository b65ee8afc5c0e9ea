"""A polynomial as a sum of multiples of equations."""

from collections.abc import Sequence

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.certificate import Fact, gathered
from derive.prove.sos.equations import find_definition
from derive.prove.sos.monomials import Poly
from derive.prove.sos.products import Generator, Signs, reach
from derive.prove.sos.simplex import vanishing_combination

Multiples = tuple[tuple[Poly, Fact], ...]


def as_multiples(polynomial: Poly, equations: Sequence[Fact], limit: int) -> Multiples | None:
    """By division, by linear algebra on about `limit` products, or by eliminating a variable."""
    if polynomial.is_zero():
        return ()
    equations = [f for f in equations if 0 < f.polynomial.total_degree() <= monomials.MAX_DEGREE]
    if not equations or polynomial.total_degree() > monomials.MAX_DEGREE:
        return None
    return (
        _by_linear_algebra(polynomial, equations, 0, limit)
        or _by_division(polynomial, equations)
        or _by_elimination(polynomial, equations, limit)
        or _by_linear_algebra(polynomial, equations, 2, limit)
    )


def _by_division(polynomial: Poly, equations: Sequence[Fact]) -> Multiples | None:
    multiples = []
    while not polynomial.is_zero():
        before = polynomial
        for equation in equations:
            quotient, polynomial = divmod(polynomial, equation.polynomial)
            multiples.append((quotient, equation))
        if polynomial == before:
            return None
    return gathered((), multiples).multiples


def _by_linear_algebra(
    polynomial: Poly, equations: Sequence[Fact], lift: int, limit: int
) -> Multiples | None:
    ring, terms = polynomial.context(), monomials.pack(-polynomial)
    pool = [Generator.of(equation) for equation in equations]
    degree = lift + max(int(polynomial.total_degree()), *(generator.degree for generator in pool))
    chosen = reach([terms], pool, Signs((), ring), degree, limit, by_sign=False)
    # Pivots are taken from the last columns, so the nearest products go there.
    chosen.reverse()
    columns = [monomials.multiply({shift: fmpq(1)}, generator.terms) for generator, shift in chosen]
    weights = vanishing_combination([*columns, terms], set(range(len(chosen))), [{len(chosen)}], 80 * limit)
    if weights is None:
        return None
    used = ((weights[index], *pair) for index, pair in enumerate(chosen) if index in weights)
    return gathered((), ((monomials.unpack({shift: w}, ring), g.facts[0]) for w, g, shift in used)).multiples


def _by_elimination(polynomial: Poly, equations: Sequence[Fact], limit: int) -> Multiples | None:
    if (definition := find_definition(equations, monomials.MAX_DEGREE)) is None:
        return None
    originals = {definition.apply(equation): equation for equation in equations}
    reduced = as_multiples(definition.reduce(polynomial), list(originals), limit)
    if reduced is None:
        return None
    multiples = [(cofactor, originals[equation]) for cofactor, equation in reduced]
    for cofactor, equation in multiples:
        polynomial = polynomial - cofactor * equation.polynomial
    return gathered(
        (), [*multiples, (polynomial / definition.equation.polynomial, definition.equation)]
    ).multiples
