"""From guessed conditions to a proved one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product

from derive.kernel.claims import Obligation, assuming
from derive.kernel.context import Context
from derive.kernel.points import packed
from derive.kernel.ranges import Failure, Range, failing
from derive.model import expr as e
from derive.model.binding import substitute
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget, OutOfTime
from derive.prove.ranges.guess import Guesser, Interval, admits, condition_of
from derive.prove.ranges.necessity import cases_of, failures, points_in, splits
from derive.prove.refute import find_counterexample, find_witness
from derive.prove.stability.cloud import Opaque
from derive.prove.theorems import ASK_SOLVER, Prover
from derive.prove.verdict import Verdict


def narrowed(claim: Claim, condition: e.Expr) -> Claim:
    return replace(claim, find=None, in_terms_of=(), given=(*claim.given, condition))


def _variants(intervals: list[Interval], unknown: e.Ref) -> Iterator[e.Expr]:
    """The guess, then the same with some of its ends left out."""
    closed = [(n, end) for n, interval in enumerate(intervals) for end in interval if interval[end]][:3]
    for kept in sorted(product((True, False), repeat=len(closed)), key=sum, reverse=True):
        changed = dict(zip(closed, kept, strict=True))
        yield condition_of(
            [{end: changed.get((n, end), own[end]) for end in own} for n, own in enumerate(intervals)],
            unknown,
        )


def plausible(guesser: Guesser, budget: Budget) -> Iterator[e.Expr]:
    """Conditions under which a quick search finds no counterexample."""
    seen = set()
    numerical = guesser.by_bisection(budget) if not guesser.terms and budget.effort else ()
    for intervals in chain(guesser.conditions(budget), numerical):
        for condition in (c for c in _variants(intervals, guesser.unknown) if c not in seen):
            seen.add(condition)
            try:
                found = find_counterexample(
                    guesser.model, narrowed(guesser.claim, condition), budget.share(0.1, 0)
                )
            except OutOfTime:
                found = None
            if not found:
                yield condition


class Search:
    def __init__(self, model: Model, claim: Claim) -> None:
        self.model, self.claim, self.prover = model, claim, Prover(model, claim)
        self.guesser = Guesser(model, claim)
        self.guesses: list[e.Expr] = []

    def run(self, budget: Budget) -> Verdict | None:
        best = None
        for condition in self._guesses(budget.share(0.8)):
            with suppress(OutOfTime, TooLarge, Opaque):
                if best and self.guesser.width(condition) <= self.guesser.width(
                    best.found[self.guesser.name]
                ):
                    continue
                best = self._settled(condition, budget.share(0.6)) or best
                if best and best.found["exact"]:
                    return best
        for condition in self.guesses[:2] if not best else ():
            with suppress(OutOfTime, TooLarge, Opaque):
                if verdict := self._settled(condition, budget.share(0.7, ASK_SOLVER)):
                    return verdict
        return best

    def _guesses(self, budget: Budget) -> Iterator[e.Expr]:
        """By quick tests, then by more careful ones."""
        for effort in (0, 1):
            with suppress(OutOfTime, TooLarge, Opaque):
                self.guesser.outcomes.clear()
                for condition in plausible(self.guesser, budget.share(1, effort)):
                    if condition not in self.guesses:
                        self.guesses.append(condition)
                        yield condition

    def _settled(self, condition: e.Expr, budget: Budget) -> Verdict | None:
        plain = narrowed(self.claim, condition)
        examples = (find_witness(self.model, plain, budget.share(0.2, effort)) for effort in (0, 1))
        if (example := next((point for point in examples if point is not None), None)) is None:
            return None
        draft = Range((), condition, packed(example), None)
        if self.guesser.has_functions and not self.prover.completed(draft, budget.share(0.3, 1)):
            self._by_ends(draft, budget.share(0.5))
        if not (verdict := self.prover.verdict(draft, budget.share(0.7))):
            return None
        with suppress(OutOfTime, TooLarge, Opaque):
            if (
                self._seems_necessary(condition, budget)
                and (found := self._failures(condition, budget)) is not None
            ):
                verdict = self.prover.verdict(Range((), condition, packed(example), found), budget) or verdict
        return replace(verdict, witness=example)

    def _by_ends(self, draft: Range, budget: Budget) -> None:
        """A claim that is linear in the unknown follows from its two ends, which have a variable fewer."""
        (task,), unknown = draft.theorem(self.model, self.claim).obligations, self.guesser.unknown
        ends = [
            part.left if part.right is unknown else part.right
            for part in e.conjuncts(draft.condition)
            if unknown in part.children and isinstance(part, e.Cmp)
        ]
        show = self.guesser.plain.calculus.unfolded(self.claim.show)
        if ends and isinstance(show, e.Cmp):
            context = assuming(
                Context.of(self.model, self.claim),
                *(g for g in self.claim.given if unknown.name not in self.model.reach(g)),
            )
            lemma = e.all_of(*(substitute(show, dict[e.Expr, e.Expr]({unknown: end})) for end in ends))
            self.prover.prove_through(task, Obligation(task.label, context, lemma), budget)

    def _seems_necessary(self, condition: e.Expr, budget: Budget) -> bool:
        """Whether the claim fails a little way outside each end that is a number."""
        name, domain = self.guesser.name, self.model.symbols[self.guesser.name].domain
        sides = [side for part in condition.walk() if isinstance(part, e.Cmp) for side in part.children]
        ends = [side.value for side in sides if isinstance(side, e.Num) and not self.guesser.terms]
        beyond = e.all_of(e.negate(condition), *self.guesser.context.facts)
        near = [{name: end + step * (1 + abs(end)) / 8} for end in ends for step in (1, -1)]
        outside = (
            p
            for p in near
            if admits(domain, p[name]) and self.guesser.cloud([p]).likely(self.guesser.plain, beyond)[0]
        )
        return not any(self.guesser.holds(point, budget) for point in outside)

    def _failures(self, condition: e.Expr, budget: Budget) -> tuple[Failure, ...] | None:
        found: list[Failure] = []
        for case in cases_of(condition):
            if (covering := self._in_pieces(case, budget, 2)) is None:
                return None
            found += covering
        return tuple(found)

    def _in_pieces(self, case: e.Expr, budget: Budget, depth: int) -> list[Failure] | None:
        """Where no one formula serves a whole case, it is cut at its edge or at another boundary."""
        if (whole := self._covering(case, budget.share(0.6))) is not None or not depth:
            return whole
        for pieces in splits(self.guesser, case):
            coverings = []
            for piece in pieces:
                if (covering := self._in_pieces(piece, budget, depth - 1)) is None:
                    break
                coverings += covering
            else:
                return coverings
        return None

    def _covering(self, case: e.Expr, budget: Budget) -> list[Failure] | None:
        """A counterexample for the case, or none at all if it seems empty."""
        if (points := points_in(self.guesser, case)) is None:
            return []
        candidates = []
        for failure in failures(self.guesser, case, points, budget):
            candidates.append(failure)
            if self._fails(failure, budget.share(0.25, 1)):
                return [failure]
        return next(([f] for f in candidates[:2] if self._fails(f, budget.share(0.4, ASK_SOLVER))), None)

    def _fails(self, failure: Failure, budget: Budget) -> bool:
        return all(self.prover.prove(task, budget) for task in failing(self.model, self.claim, failure))
