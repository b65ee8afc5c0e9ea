"""The semidefinite programs to try for a set of facts, from small to large."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flint import fmpq

from derive.prove.sos import bases, monomials
from derive.prove.sos.certificate import Combination, Fact
from derive.prove.sos.coordinates import conditioning
from derive.prove.sos.identity import Layout, Relaxation
from derive.prove.sos.monomials import Ring
from derive.prove.sos.products import Generator, Signs, generators, reach


@dataclass(frozen=True)
class Limits:
    lifts: int
    programs: int
    entries: int
    cost: float


SMALL = Limits(lifts=1, programs=8, entries=2_500, cost=4e7)
LARGE = Limits(lifts=4, programs=60, entries=40_000, cost=2e10)


def semidefinite_identities(
    facts: Sequence[Fact], target: Fact | None, limits: Limits, deadline: float
) -> Iterator[Combination]:
    """Exact identities in which the target, or with none any fact, takes part."""
    everything = [*facts, target] if target else facts
    if target and 4 * len(target.terms) > limits.entries:
        return
    if change := conditioning(everything):
        *changed, last = images = [change.apply(fact) for fact in everything]
        originals = dict(zip(images, everything, strict=True))
        for identity in _identities(
            changed if target else images, last if target else None, limits, deadline
        ):
            yield change.restore(identity, originals)
    if not change or limits is LARGE:
        yield from _identities(facts, target, limits, deadline)


def _identities(
    facts: Sequence[Fact], target: Fact | None, limits: Limits, deadline: float
) -> Iterator[Combination]:
    ring = (target or facts[0]).ring
    tried: set[tuple[tuple[tuple[Fact, ...], tuple[int, ...]], ...]] = set()
    for layout in _layouts(facts, target, ring, limits):
        if time.monotonic() > deadline or len(tried) >= limits.programs:
            return
        key = tuple((generator.facts, tuple(basis)) for generator, basis in layout)
        if key in tried or _entries(layout) > limits.entries:
            continue
        tried.add(key)
        if identity := Relaxation(layout, target, ring).solve(limits.cost, deadline):
            yield identity


def _entries(layout: Layout) -> int:
    return sum(
        len(g.terms) * len(basis) * (1 if g.is_equation else len(basis) + 1) // 2 for g, basis in layout
    )


def _layouts(facts: Sequence[Fact], target: Fact | None, ring: Ring, limits: Limits) -> Iterator[Layout]:
    count = ring.nvars()
    head = Generator.of(target) if target else Generator.of()
    least = head.degree if target else max(int(fact.polynomial.total_degree()) for fact in facts)
    equations = [fact.terms for fact in facts if fact.relation == "=="]
    symmetry = bases.Symmetry(
        [head.terms, *(f.terms for f in facts if f.relation in (">", ">="))], equations, count
    )
    for lift in range(limits.lifts + 1):
        degree = least + least % 2 + 2 * lift
        if degree > monomials.MAX_DEGREE:
            return
        for multiplied in (False, True)[: 1 + (lift > 0 and target is not None)]:
            for pairs in (False, True)[: 1 + (len(facts) > 1)]:
                for build in (_grown, _dense):
                    layout = build(facts, head, degree, multiplied, pairs, ring, limits)
                    if layout is None:
                        continue
                    layout = [
                        (generator, group)
                        for generator, basis in layout
                        for group in symmetry.split(bases.reduced(basis, equations, count))
                    ]
                    if max((len(basis) for _, basis in layout), default=0) > 12:
                        sparse = _sparse(layout)
                        if 3 * _entries(sparse) < _entries(layout):
                            yield _with_equations(sparse, facts, degree, ring, limits)
                    if _entries(layout) <= limits.entries:
                        yield _with_equations(layout, facts, degree, ring, limits)


def _grown(
    facts: Sequence[Fact],
    head: Generator,
    degree: int,
    multiplied: bool,
    pairs: bool,
    ring: Ring,
    limits: Limits,
) -> Layout | None:
    """Only the multipliers that meet the terms of the target, or terms that those bring in."""
    signs = Signs(facts, ring)
    others = [fact for fact in facts if fact not in signs.facts]
    shifts = [0]
    if multiplied:
        indices = sorted(monomials.variables(head.terms))
        room = degree - head.degree
        if math.comb(len(indices) + room, room) > limits.entries:
            return None
        homogeneous = not facts and len(set(map(monomials.degree, head.terms))) == 1
        shifts = [m for m in bases.up_to(indices, room, room if homogeneous else 0) if not m & signs.unsigned]
    chosen = [(head, shift) for shift in shifts]
    pool = generators(others, pairs, degree)
    if not head.facts:
        chosen += [(generator, 0) for generator in pool]
    start = [monomials.multiply({shift: fmpq(1)}, generator.terms) for generator, shift in chosen]
    chosen += reach(start, pool, signs, degree, limits.entries // 50, by_sign=False)
    support = {shift + m for generator, shift in chosen for m in generator.terms} or {0}
    if multiplied or any(generator.is_equation for generator, _ in chosen):
        support |= {
            m + (m & signs.parity) for m in support if monomials.degree(m + (m & signs.parity)) <= degree
        }
    plain = bases.within_bounds(support, ring.nvars(), math.isqrt(4 * limits.entries))
    if plain is None:
        plain = sorted({m >> 1 for m in support if not m & signs.parity})
    unit = Generator.of()
    chosen += [(unit, 2 * root) for root in plain]
    chosen += [(unit, m) for m in sorted(support) if m & signs.parity and not m & signs.unsigned]
    roots: dict[tuple[Fact, ...], dict[int, None]] = {}
    for generator, shift in chosen:
        if not generator.is_equation and not (shift and _is_redundant(generator, head, signs.parity)):
            roots.setdefault(generator.facts + signs.odd_facts(shift), {})[(shift & ~signs.parity) >> 1] = (
                None
            )
    return [(Generator.of(*product), sorted(basis, key=monomials.graded)) for product, basis in roots.items()]


def _dense(
    facts: Sequence[Fact],
    head: Generator,
    degree: int,
    multiplied: bool,
    pairs: bool,
    ring: Ring,
    limits: Limits,
) -> Layout | None:
    """Every multiplier that the degree allows."""
    indices = sorted(monomials.variables(head.terms).union(*(fact.variables for fact in facts)))
    if not facts or math.comb(len(indices) + degree // 2, degree // 2) ** 2 > 4 * limits.entries:
        return None
    inequalities = [fact for fact in facts if fact.relation != "=="]
    pool = [Generator.of(), *generators(inequalities, pairs, degree)]
    if multiplied and pairs:
        pool += [g for fact in inequalities if (g := Generator.of(*head.facts, fact)).degree <= degree]
    parity = monomials.odd_bits(ring.nvars())
    layout = [
        (g, [0] if _is_redundant(g, head, parity) else bases.up_to(indices, (degree - g.degree) // 2))
        for g in pool
    ]
    if head.facts:
        layout.insert(0, (head, bases.up_to(indices, (degree - head.degree) // 2 if multiplied else 0)))
    return layout


def _is_redundant(generator: Generator, head: Generator, parity: int) -> bool:
    """A fact that is plainly a sum of squares adds nothing but its strictness."""
    if not generator.facts or generator.facts == head.facts:
        return False
    return all(fact.relation == "!=" for fact in generator.facts) or all(
        value > 0 and not m & parity for m, value in generator.terms.items()
    )


def _sparse(layout: Layout) -> Layout:
    support = {2 * root + m for generator, basis in layout for root in basis for m in generator.terms}
    return [(g, clique) for g, basis in layout for clique in bases.cliques(basis, g.terms, support)]


def _with_equations(layout: Layout, facts: Sequence[Fact], degree: int, ring: Ring, limits: Limits) -> Layout:
    pool = [Generator.of(fact) for fact in facts if fact.relation == "=="]
    if not pool:
        return layout
    one = fmpq(1)
    support = {a + b + m: one for g, basis in layout for a in basis for b in basis for m in g.terms}
    chosen = reach([support], pool, Signs((), ring), degree, limits.entries // 10, by_sign=False)
    return layout + [(equation, [shift for g, shift in chosen if g is equation]) for equation in pool]
