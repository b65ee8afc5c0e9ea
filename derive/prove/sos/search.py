"""The strategy: exact and cheap steps first, semidefinite programs last."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from flint import fmpq

from derive.prove.sos import factors, monomials, relevance, vanishing
from derive.prove.sos.certificate import Combination, Fact, Proof, product, with_lemmas
from derive.prove.sos.equations import Definition, find_definition
from derive.prove.sos.gram import evident_identity
from derive.prove.sos.linear import linear_identity
from derive.prove.sos.relaxations import LARGE, SMALL, semidefinite_identities

Results = dict[tuple[frozenset[Fact], Fact | None, int], Proof | None]

_MAX_DEPTH = 6
_SUBGOALS = (40, 200, 2000)
_COLUMNS = (150, 400, 1500)


def prove(facts: Sequence[Fact], goal: Fact | None, deadline: float, effort: int = 2) -> Proof | None:
    """Refute the facts together with `goal.negated()`; with no goal, the facts alone.

    `deadline` is on the clock of `time.monotonic`. Effort 0 uses exact algebra only, 1 adds small
    semidefinite programs, and 2 tries everything. None means that no proof was found.
    """
    if goal and goal.polynomial.total_degree() > monomials.MAX_DEGREE:
        return None
    usable = [fact for fact in facts if fact.polynomial.total_degree() <= monomials.MAX_DEGREE]
    target = goal.negated() if goal else None
    if not usable and not target:
        return None
    failures = _failures(tuple(usable), target, (target or usable[0]).ring)
    for level in range(len(failures), effort + 1):
        results = dict(failures[-1]) if failures else {}
        proof = Search(deadline, level, results, len(results) + _SUBGOALS[level]).refute(usable, target)
        if proof or time.monotonic() > deadline:
            return proof
        failures.append(results)
    return None


@lru_cache(maxsize=512)
def _failures(facts: tuple[Fact, ...], target: Fact | None, ring: monomials.Ring) -> list[Results]:
    """What each level that failed on this problem found, since callers come back with more effort."""
    return []


@dataclass
class Search:
    """One level of the search. Its copies for subgoals share the record of what was tried."""

    deadline: float
    effort: int
    results: Results
    max_results: int
    depth: int = 0

    def prove(self, facts: Sequence[Fact], goal: Fact) -> Proof | None:
        return self.deeper().refute(facts, goal.negated())

    def deeper(self) -> Search:
        return replace(self, depth=self.depth + 1)

    def cheaper(self) -> Search:
        """For side conditions, which are many and mostly false."""
        return replace(self, effort=max(self.effort - 1, 0))

    def refute(self, facts: Sequence[Fact], target: Fact | None) -> Proof | None:
        """A contradiction from the facts and the target, on which the search is centred."""
        for fact in [*facts, target] if target else facts:
            if fact.polynomial.is_constant() and (absurdity := _absurd(fact)):
                return absurdity
        if target and target.polynomial.is_constant():
            target = None
        facts = [f for f in dict.fromkeys(facts) if not f.polynomial.is_constant() and f != target]
        if target:
            facts = relevance.connected(facts, target)
        elif not facts:
            return None
        key = (frozenset(facts), target, self.effort)
        if key not in self.results:
            exhausted = self.depth > _MAX_DEPTH or len(self.results) > self.max_results
            if exhausted or any(
                f.polynomial.total_degree() > monomials.MAX_DEGREE for f in [*facts, target] if f
            ):
                return None
            self.results[key] = None
            for proof in self._attempts(facts, target):
                if proof or time.monotonic() > self.deadline:
                    self.results[key] = proof
                    break
        return self.results[key]

    def _attempts(self, facts: list[Fact], target: Fact | None) -> Iterator[Proof | None]:
        everything = [*facts, target] if target else facts
        if target and target.relation == "!=":
            yield self._by_linear(facts, target, 0)
        if definition := find_definition(everything, 1):
            yield self._by_definition(definition, facts, target)
            return
        if relevance.has_small_model(everything, 6 if self.effort == 0 else 60):
            return
        if target and target.relation == "==":
            yield self._by_either_side(facts, target)
            facts, target = everything, None
        yield self._by_linear(facts, target, 0)
        inequality = target if target and target.relation != "!=" else None
        if inequality:
            yield self.finish(evident_identity(inequality), facts, target)
        if lemmas := factors.consequences(everything):
            added = [fact for fact, _ in lemmas]
            kept = [f for f in facts if f.relation != "==" or not factors.is_superseded(f, added)]
            rest = self.refute([*kept, *added], target)
            yield rest and with_lemmas(lemmas, rest)
            return
        if inequality:
            yield factors.by_factors(self, facts, inequality)
        yield self._by_linear(facts, target, 2)
        if definition := find_definition(everything, monomials.MAX_DEGREE):
            yield self._by_definition(definition, facts, target)
        if target and not inequality:
            yield self._by_both_sides(facts, target)
            return
        if inequality:
            yield from factors.by_completing_squares(self.cheaper(), facts, inequality)
            yield self._without_slack(facts, inequality)
        yield factors.by_cases(self, facts, target)
        if self.effort:
            limits = SMALL if self.effort == 1 else LARGE
            for selection in relevance.selections(facts, target):
                for identity in semidefinite_identities(selection, target, limits, self.deadline):
                    yield self.finish(identity, facts, target)

    def _by_linear(self, facts: list[Fact], target: Fact | None, lift: int) -> Proof | None:
        if target and target.relation == "==":
            return None
        return self.finish(linear_identity(facts, target, lift, _COLUMNS[self.effort]), facts, target)

    def _by_definition(self, definition: Definition, facts: list[Fact], target: Fact | None) -> Proof | None:
        reduced = {fact: definition.apply(fact) for fact in [*facts, target] if fact}
        proof = self.refute([reduced[fact] for fact in facts], reduced[target] if target else None)
        originals = {new: old for old, new in reduced.items() if new not in reduced}
        return proof and definition.restore(proof, originals)

    def _by_both_sides(self, facts: list[Fact], target: Fact) -> Proof | None:
        above, below = Fact(target.polynomial, ">="), Fact(-target.polynomial, ">=")
        if (first := self.prove(facts, above)) and (second := self.prove(facts, below)):
            clash = Combination((product(target.ring, target), product(target.ring, above, below)))
            return with_lemmas([(above, first), (below, second)], clash)
        return None

    def _by_either_side(self, facts: list[Fact], target: Fact) -> Proof | None:
        for sign in (1, -1):
            side = Fact(sign * target.polynomial, ">")
            if proof := self.prove(facts, side):
                clash = Combination((product(target.ring, side),), ((target.ring.constant(-sign), target),))
                return with_lemmas([(side, proof)], clash)
        return None

    def _without_slack(self, facts: list[Fact], target: Fact) -> Proof | None:
        """A margin such as 1e-12 is too fine for floating point, so prove the tight bound beside it."""
        constant = -target.terms.get(0, fmpq(0))
        grid = monomials.content(value for monomial, value in target.terms.items() if monomial).q
        grid = (grid * 100).lcm(constant.q // constant.q.gcd(10**40))
        slack = constant - fmpq((constant * grid).floor(), grid)
        if not 0 < slack * grid < fmpq(1, 50):
            return None
        tight = Fact(-target.polynomial - slack, ">=")
        proof = (self.cheaper() if self.effort == 1 else self).prove(facts, tight)
        terms = product(target.ring, target), product(target.ring, tight), product(target.ring, weight=slack)
        return proof and with_lemmas([(tight, proof)], Combination(terms))

    def finish(self, identity: Combination | None, facts: list[Fact], target: Fact | None) -> Proof | None:
        """A strict identity is a proof. Any other makes its squares vanish, which may be contradictory."""
        if identity is None or identity.strict:
            return identity
        found = [zero for zero in vanishing.zeros(identity) if zero.equation not in facts]
        if not found:
            return None
        equations = [zero.equation for zero in found]
        simple = [equation for equation in equations if equation.polynomial.total_degree() <= 1]
        known = [*facts, target] if target else facts
        for chosen in (simple, equations) if 0 < len(simple) < len(equations) else (equations,):
            if rest := self.cheaper().deeper().refute([*known, *chosen], None):
                return vanishing.conclude(identity, found, rest)
        return None


def _absurd(fact: Fact) -> Combination | None:
    """The refutation of a false fact about a number."""
    ring = fact.ring
    value = fact.terms.get(0, fmpq(0))
    if fact.admits(value):
        return None
    if fact.relation == "==":
        return Combination((product(ring),), ((ring.constant(-1 / value), fact),))
    return Combination(
        (product(ring, fact), product(ring, weight=-value)) if value else (product(ring, fact),)
    )
