"""Refutations of polynomial facts as plain data. A proof names the facts that it uses by value."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.monomials import Poly, Ring, Sparse

Relation = Literal[">=", ">", "==", "!="]
Square = tuple[fmpq, Poly]


@dataclass(frozen=True, eq=False)
class Fact:
    """`polynomial relation 0`."""

    polynomial: Poly
    relation: Relation

    @cached_property
    def text(self) -> str:
        return f"{self.polynomial} {self.relation} 0"

    @cached_property
    def terms(self) -> Sparse:
        return monomials.pack(self.polynomial)

    @cached_property
    def variables(self) -> frozenset[int]:
        return monomials.variables(self.terms)

    @property
    def ring(self) -> Ring:
        return self.polynomial.context()

    @property
    def strict(self) -> bool:
        return self.relation in (">", "!=")

    @property
    def factor(self) -> Poly:
        """What the fact contributes to a product: of `d != 0` only the square has a sign."""
        return self.polynomial**2 if self.relation == "!=" else self.polynomial

    def negated(self) -> Fact:
        if self.relation in ("==", "!="):
            return Fact(self.polynomial, "==" if self.strict else "!=")
        return Fact(-self.polynomial, ">=" if self.strict else ">")

    def admits(self, value: fmpq) -> bool:
        """Whether the fact holds where its polynomial has this value."""
        if value == 0:
            return not self.strict
        return self.relation == "!=" or (self.relation != "==" and value > 0)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fact) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Term:
    """A sum of squares with positive weights, times the `factor` of each inequality or `!=` fact."""

    squares: tuple[Square, ...]
    facts: tuple[Fact, ...] = ()

    @property
    def strict(self) -> bool:
        return all(fact.strict for fact in self.facts) and any(
            base.is_constant() and not base.is_zero() for _, base in self.squares
        )

    def expand(self) -> Poly:
        total = self.squares[0][1].context().constant(0)
        for weight, base in self.squares:
            total += weight * base**2
        for fact in self.facts:
            total *= fact.factor
        return total


@dataclass(frozen=True)
class Combination:
    """Terms and multiples of equations that add up to zero: a contradiction if a term is strict."""

    terms: tuple[Term, ...]
    multiples: tuple[tuple[Poly, Fact], ...] = ()

    @property
    def strict(self) -> bool:
        return any(term.strict for term in self.terms)

    @cached_property
    def uses(self) -> frozenset[Fact]:
        return frozenset(f for term in self.terms for f in term.facts) | {f for _, f in self.multiples}

    def expand(self) -> Poly:
        parts = [term.expand() for term in self.terms] + [q * f.polynomial for q, f in self.multiples]
        return sum(parts[1:], parts[0])


@dataclass(frozen=True)
class Lemma:
    """`proof` refutes the negation of `fact`, and `rest` refutes `fact`. A case split is the same thing."""

    fact: Fact
    proof: Proof
    rest: Proof

    @cached_property
    def uses(self) -> frozenset[Fact]:
        return (self.proof.uses - {self.fact.negated()}) | (self.rest.uses - {self.fact})


Proof = Combination | Lemma
Derived = tuple[Fact, Proof]


def product(ring: Ring, *facts: Fact, weight: fmpq | int = 1, square: Poly | None = None) -> Term:
    """The term `weight * square^2 * facts`."""
    return Term(((fmpq(weight), ring.constant(1) if square is None else square),), facts)


def with_lemmas(lemmas: Sequence[Derived], rest: Proof) -> Proof:
    """Put before `rest` those of the lemmas that it needs. A lemma may use the earlier ones."""
    for fact, proof in reversed(lemmas):
        if fact in rest.uses:
            rest = Lemma(fact, proof, rest) if fact.negated() in proof.uses else proof
    return rest


def rewrite(proof: Proof, change: Callable[[Combination], Combination]) -> Proof:
    if isinstance(proof, Combination):
        return change(proof)
    return Lemma(proof.fact, rewrite(proof.proof, change), rewrite(proof.rest, change))


def gathered(terms: Iterable[Term], multiples: Iterable[tuple[Poly, Fact]] = ()) -> Combination:
    """A combination with one term for each product of facts and one multiple for each equation."""
    squares: dict[tuple[Fact, ...], tuple[Square, ...]] = {}
    for term in terms:
        facts = tuple(sorted(term.facts, key=repr))
        squares[facts] = squares.get(facts, ()) + term.squares
    cofactors: dict[Fact, Poly] = {}
    for cofactor, equation in multiples:
        cofactors[equation] = cofactor + cofactors.get(equation, 0)
    return Combination(
        tuple(Term(group, facts) for facts, group in squares.items() if group),
        tuple((cofactor, equation) for equation, cofactor in cofactors.items() if not cofactor.is_zero()),
    )


def scaled(combination: Combination, weight: fmpq, *facts: Fact) -> Combination:
    """The combination times a positive weight and some inequality facts."""
    multiples = []
    for cofactor, equation in combination.multiples:
        for fact in facts:
            cofactor = cofactor * fact.factor
        multiples.append((cofactor * weight, equation))
    terms = (
        Term(tuple((w * weight, base) for w, base in t.squares), t.facts + facts) for t in combination.terms
    )
    return Combination(tuple(terms), tuple(multiples))
