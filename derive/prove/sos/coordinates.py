"""Changes of variables that make a problem better conditioned before floating point sees it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq, fmpq_mat, fmpz
lazy import numpy as np

from derive.prove.sos import monomials
from derive.prove.sos.certificate import Combination, Fact, Term
from derive.prove.sos.monomials import Poly

_PRIMES = [number for number in range(2, 200) if fmpz(number).is_prime()]
_SMALL_BITS = 8


@dataclass(frozen=True)
class Change:
    """`forward` gives the old variables in terms of the new, and `backward` the new in terms of the old."""

    forward: list[Poly]
    backward: list[Poly]

    def apply(self, fact: Fact) -> Fact:
        return Fact(fact.polynomial.compose(*self.forward), fact.relation)

    def then(self, other: Change) -> Change:
        return Change(
            [image.compose(*other.forward) for image in self.forward],
            [image.compose(*self.backward) for image in other.backward],
        )

    def restore(self, identity: Combination, originals: dict[Fact, Fact]) -> Combination:
        terms = []
        for term in identity.terms:
            bases = [(weight, base.compose(*self.backward)) for weight, base in term.squares]
            scales = [monomials.content(base.coeffs()) for _, base in bases]
            squares = tuple(
                (w * scale**2, base / scale) for (w, base), scale in zip(bases, scales, strict=True)
            )
            terms.append(Term(squares, tuple(originals[fact] for fact in term.facts)))
        multiples = (
            (cofactor.compose(*self.backward), originals[fact]) for cofactor, fact in identity.multiples
        )
        return Combination(tuple(terms), tuple(multiples))


def conditioning(facts: Sequence[Fact]) -> Change | None:
    """Each step is kept only if it makes the problem plainly simpler. The last fact is the main one."""
    total = None
    for step in (_drop_idle_directions, _centre, _shrink_heights, _balance):
        if change := step(facts):
            facts = [change.apply(fact) for fact in facts]
            total = total.then(change) if total else change
    return total


def _relations(columns: list[Sequence[Poly]]) -> dict[int, dict[int, fmpq]]:
    """Each column that is a linear combination of earlier ones, with the coefficients."""
    entries = [
        {(i, m): v for i, p in enumerate(column) for m, v in monomials.pack(p).items()} for column in columns
    ]
    keys = sorted({key for column in entries for key in column})
    if not keys:
        return {}
    echelon, rank = fmpq_mat([[column.get(key, 0) for column in entries] for key in keys]).rref()
    pivots = [next(j for j in range(len(columns)) if echelon[i, j]) for i in range(rank)]
    dependent = (j for j in range(len(columns)) if j not in pivots)
    return {j: {pivot: echelon[i, j] for i, pivot in enumerate(pivots) if echelon[i, j]} for j in dependent}


def _shift(facts: Sequence[Fact], offsets: dict[int, Poly | fmpq]) -> Change:
    variables = facts[0].ring.gens()
    return Change(
        [x + offsets.get(index, 0) for index, x in enumerate(variables)],
        [x - offsets.get(index, 0) for index, x in enumerate(variables)],
    )


def _drop_idle_directions(facts: Sequence[Fact]) -> Change | None:
    """Facts that depend only on differences such as x - y need one variable fewer."""
    ring = facts[0].ring
    indices = sorted(frozenset().union(*(fact.variables for fact in facts)))
    relations = _relations([[fact.polynomial.derivative(index) for fact in facts] for index in indices])
    offsets: dict[int, Poly | fmpq] = {}
    for column, weights in relations.items():
        for pivot, weight in weights.items():
            offsets[indices[pivot]] = offsets.get(indices[pivot], 0) - weight * ring.gen(indices[column])
    return _shift(facts, offsets) if offsets else None


def _centre(facts: Sequence[Fact]) -> Change | None:
    """Move the origin to the centre of the main fact, or of a given such as `(x - 1)^2 + y^2 > 0`."""
    best, size = None, sum(len(fact.terms) for fact in facts)
    for fact in [fact for fact in facts[:-1] if fact.polynomial.total_degree() == 2][:3]:
        change = _shift(facts, _offsets(fact))
        if (moved := sum(len(change.apply(other).terms) for other in facts)) < 0.9 * size:
            best, size = change, moved
    if best is None and (offsets := _offsets(facts[-1])):
        return _shift(facts, offsets)
    return best


def _offsets(fact: Fact) -> dict[int, Poly | fmpq]:
    """Where each variable's second highest power cancels, if moving there makes the fact simpler."""
    main = fact.polynomial
    offsets: dict[int, Poly | fmpq] = {}
    variables = main.context().gens()
    for index in sorted(fact.variables):
        power = int(main.degrees()[index])
        line = main
        for _ in range(power - 1):
            line = line.derivative(index)
        slope = line.derivative(index)
        lead = slope.monoms()[0]
        offset = -line[lead] / slope[lead]
        if power < 2 or not offset:
            continue
        moved = main.compose(*(x + offset if i == index else x for i, x in enumerate(variables)))
        if len(moved) < (0.8 if power > 2 else 1) * len(main) or (
            len(moved) <= len(main) and _spread(moved) < _spread(main) - 3
        ):
            main, offsets[index] = moved, offset
    return offsets


def _magnitude(value: fmpq) -> float:
    return math.log2(abs(int(value.p))) - math.log2(int(value.q))


def _spread(polynomial: Poly) -> float:
    sizes = [_magnitude(value) for value in polynomial.coeffs()]
    return max(sizes) - min(sizes)


def _height(facts: Sequence[Fact]) -> float:
    """The mean number of bits in a coefficient, once denominators are cleared."""
    sizes = []
    for fact in facts:
        unit = monomials.content(fact.terms.values())
        sizes += [_magnitude(value / unit) for value in fact.terms.values()]
    return sum(sizes) / len(sizes)


def _fit(facts: Sequence[Fact], measures: list[list[float]]) -> list[list[float]]:
    """For each measure of the coefficients, the slopes per variable that best explain it within each fact."""
    count = facts[0].ring.nvars()
    tables = [np.array([list(m.to_bytes(count, "little")) for m in fact.terms], float) for fact in facts]
    centred = np.vstack([table - table.mean(axis=0) for table in tables])
    return np.linalg.lstsq(centred, np.array(measures, float).T, rcond=1e-9)[0].T.tolist()


def _scaling(facts: Sequence[Fact], scales: list[fmpq]) -> Change:
    pairs = list(zip(facts[0].ring.gens(), scales, strict=True))
    return Change([x * scale for x, scale in pairs], [x / scale for x, scale in pairs])


def _valuation(value: fmpq, prime: int) -> int:
    count = 0
    for part, step in ((int(value.p), 1), (int(value.q), -1)):
        while part % prime == 0:
            part, count = part // prime, count + step
    return count


def _shrink_heights(facts: Sequence[Fact]) -> Change | None:
    """Undo a rational rescaling of the variables, one prime at a time."""
    height = _height(facts)
    if height < _SMALL_BITS / 2:
        return None
    values = [value for fact in facts for value in fact.terms.values()]
    scales = [fmpq(1)] * facts[0].ring.nvars()
    fits = _fit(facts, [[_valuation(value, prime) for value in values] for prime in _PRIMES])
    for prime, slopes in zip(_PRIMES, fits, strict=True):
        # Homogeneous facts fix only the differences of the slopes.
        offset = min(
            (0.0, *(s - round(s) for s in slopes)), key=lambda o: sum(_misfit(s - o) for s in slopes if s)
        )
        scales = [scale / fmpq(prime) ** round(s - offset) for scale, s in zip(scales, slopes, strict=True)]
    change = _scaling(facts, scales)
    return change if _height([change.apply(fact) for fact in facts]) < height - 2 else None


def _misfit(slope: float) -> float:
    return abs(slope - round(slope))


def _balance(facts: Sequence[Fact]) -> Change | None:
    """Scale by powers of two, so that the coefficients of each fact are of one size."""
    spread = max(_spread(fact.polynomial) for fact in facts)
    if spread < _SMALL_BITS:
        return None
    (slopes,) = _fit(facts, [[_magnitude(value) for fact in facts for value in fact.terms.values()]])
    change = _scaling(facts, [fmpq(2) ** -round(slope) for slope in slopes])
    return change if max(_spread(change.apply(fact).polynomial) for fact in facts) < spread - 4 else None
