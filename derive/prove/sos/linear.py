"""Identities that are linear combinations of products of facts and monomials of known sign."""

from collections.abc import Sequence
from itertools import combinations, islice

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.certificate import Combination, Fact, Term, gathered
from derive.prove.sos.products import Generator, Signs, generators, reach
from derive.prove.sos.simplex import vanishing_combination


def linear_identity(facts: Sequence[Fact], target: Fact | None, lift: int, limit: int) -> Combination | None:
    """A strict identity, or failing that one which involves the target.

    With `lift` 0 the degree is that of the target or the facts, and facts are used singly. A higher `lift`
    allows that many more degrees, products of two facts, multipliers on the target, and squares of
    binomials.
    """
    everything = [*facts, target] if target else list(facts)
    signs = Signs(everything, everything[0].ring)
    others = [fact for fact in everything if fact not in signs.facts]
    seeds = [Generator.of(fact) for fact in ([target] if target else others)]
    if sum(len(seed.terms) for seed in seeds) > limit // (1 + 2 * lift) and not (others[1:] and not lift):
        return None
    max_degree = lift + max((seed.degree for seed in seeds), default=0)
    if not lift:
        max_degree = max([max_degree, *(int(fact.polynomial.total_degree()) for fact in others)])
    pool = [Generator.of(), *generators(others, lift > 0, max_degree, squares=True)]
    chosen = [(seed, 0) for seed in seeds]
    if target and lift:
        chosen += [(seeds[0], monomials.variable(index)) for index in signs.signed]
    start = [_column(generator, shift, signs) for generator, shift in chosen]
    chosen += reach(start, pool, signs, max_degree, limit, by_sign=True)
    if not target:
        chosen += [(Generator.of(fact), 0) for fact in everything if fact in signs.facts]
    columns = [_column(generator, shift, signs) for generator, shift in chosen]
    binomials = _binomials({m for column in columns for m in column}, signs, limit // 3) if lift else []
    columns += [_binomial_column(binomial, signs) for binomial in binomials]
    free = {index for index, (generator, _) in enumerate(chosen) if generator.is_equation}
    strict = {
        index
        for index, (generator, shift) in enumerate(chosen)
        if signs.is_nonzero(shift) and all(fact.strict for fact in generator.facts)
    }
    # An identity that only shows squares to vanish is progress too.
    squares = {i for i, (g, _) in enumerate(chosen) if all(fact.strict for fact in g.facts)} - strict
    weights = vanishing_combination(columns, free, (strict, squares), 100 * limit)
    if weights is None:
        return None
    unit = weights[0] if target and weights.get(0, 0) > 0 else monomials.content(weights.values())
    witness = min(strict & weights.keys(), key=lambda index: chosen[index][1], default=None)
    terms, multiples = [], []
    for index, weight in sorted(weights.items()):
        if index >= len(chosen):
            odd, root = binomials[index - len(chosen)]
            term = signs.term(odd, weight / unit, (), False)
            terms.append(Term(((term.squares[0][0], monomials.unpack(root, signs.ring)),), term.facts))
            continue
        generator, shift = chosen[index]
        if index in free:
            sign = -1 if signs.is_negative(shift) else 1
            multiples.append(
                (monomials.unpack({shift: sign * weight / unit}, signs.ring), generator.facts[0])
            )
        else:
            terms.append(signs.term(shift, weight / unit, generator.facts, index == witness))
    return gathered(terms, multiples)


def _column(generator: Generator, shift: int, signs: Signs) -> monomials.Sparse:
    if signs.is_negative(shift):
        return {monomial + shift: -value for monomial, value in generator.terms.items()}
    return {monomial + shift: value for monomial, value in generator.terms.items()}


def _binomials(support: set[int], signs: Signs, limit: int) -> list[tuple[int, monomials.Sparse]]:
    """Each `m * (u + v)^2` and `m * (u - v)^2`, m of known sign, whose three terms are in the support."""
    groups: dict[int, list[int]] = {}
    for monomial in sorted(support, key=monomials.graded):
        if not monomial & signs.unsigned:
            groups.setdefault(monomial & signs.parity, []).append((monomial & ~signs.parity) >> 1)
    found = (
        (odd, {u: fmpq(1), v: fmpq(sign)})
        for odd, roots in groups.items()
        for u, v in combinations(roots, 2)
        if odd + u + v in support
        for sign in (-1, 1)
    )
    return list(islice(found, limit))


def _binomial_column(binomial: tuple[int, monomials.Sparse], signs: Signs) -> monomials.Sparse:
    odd, root = binomial
    return _column(Generator((), monomials.multiply(root, root), 0), odd, signs)
