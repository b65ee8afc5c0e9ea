"""Identities that are linear combinations of products of facts and monomials of known sign."""

from collections.abc import Sequence

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.certificate import Combination, Fact, gathered
from derive.prove.sos.products import Generator, Signs, generators, reach
from derive.prove.sos.simplex import vanishing_combination


def linear_identity(
    facts: Sequence[Fact], target: Fact | None, lift: int, limit: int, deadline: float
) -> Combination | None:
    """A strict identity, or failing that one which involves the target.

    With `lift` 0 the degree is that of the target or the facts, and facts are used singly. A higher `lift`
    allows that many more degrees, products of two facts, and multipliers on the target.
    """
    everything = [*facts, target] if target else list(facts)
    signs = Signs(everything, everything[0].ring)
    others = [fact for fact in everything if fact not in signs.facts]
    seeds = [Generator.of(fact) for fact in ([target] if target else others)]
    max_degree = lift + max((seed.degree for seed in seeds), default=0)
    if not lift:
        max_degree = max([max_degree, *(int(fact.polynomial.total_degree()) for fact in others)])
    pool = [Generator.of(), *generators(others, lift > 0, max_degree)]
    chosen = [(seed, 0) for seed in seeds]
    if target and lift:
        chosen += [(seeds[0], monomials.variable(index)) for index in signs.signed]
    start = [_column(generator, shift, signs) for generator, shift in chosen]
    chosen += reach(start, pool, signs, max_degree, limit, by_sign=True)
    if not target:
        chosen += [(Generator.of(fact), 0) for fact in everything if fact in signs.facts]
    columns = [_column(generator, shift, signs) for generator, shift in chosen]
    free = {index for index, (generator, _) in enumerate(chosen) if generator.is_equation}
    strict = {
        index
        for index, (generator, shift) in enumerate(chosen)
        if signs.is_nonzero(shift) and all(fact.strict for fact in generator.facts)
    }
    weights = vanishing_combination(columns, free, strict, deadline)
    if weights is None:
        # An identity that only shows squares to vanish is progress too.
        squares = {i for i, (g, _) in enumerate(chosen) if all(fact.strict for fact in g.facts)} - strict
        weights = vanishing_combination(columns, free, squares, deadline)
    if weights is None:
        return None
    unit = weights[0] if target and weights.get(0, 0) > 0 else monomials.content(weights.values())
    witness = min(strict & weights.keys(), key=lambda index: chosen[index][1], default=None)
    terms, multiples = [], []
    for index, weight in sorted(weights.items()):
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
    return monomials.multiply({shift: fmpq(-1 if signs.is_negative(shift) else 1)}, generator.terms)
