"""The order in which refutations and candidates for V are tried."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from derive.kernel.points import unpacked
from derive.model import expr as e
from derive.model.binding import free_in_order, substitute
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget, OutOfTime
from derive.prove.stability import squares, templates, unstable
from derive.prove.stability.certify import Certifier
from derive.prove.stability.cloud import Cloud, Opaque
from derive.prove.stability.fit import fitted, linearised
from derive.prove.stability.rounding import Family
from derive.prove.stability.system import System
from derive.prove.stability.widest import widest
from derive.prove.theorems import ASK_SOLVER, Prover
from derive.prove.verdict import Verdict

Stage = Callable[[Budget], Verdict | None]

_REFITS = 4


class Search:
    def __init__(self, model: Model, claim: Claim) -> None:
        self.model, self.claim, self.prover = model, claim, Prover(model, claim)
        self.system = System(model, claim)
        self.certifier = Certifier(self.prover, self.system)
        self.is_sized = self.system.is_sized
        self.can_refute = len(self.system.dynamics.givens) == len(claim.given)
        self.tried: list[e.Expr] = []
        self.resting: unstable.Resting = []

    def run(self, budget: Budget) -> Verdict | None:
        stages: list[tuple[Stage, float]] = [(self._refuted_at_once, 0.3)]
        if self.claim.within == "auto":
            stages += [(self._refuted_nearby, 0.15), (self._widest, 0.9)]
        else:
            stages += [(lambda share: self._first(self._plain(self.certifier.region), share), 0.5)]
            stages += [(self._refuted_nearby, 0.15), (partial(self._searched, self._short), 0.6)]
            stages += [(self._refuted_far, 0.2), (partial(self._searched, self._long), 0.8)]
        for stage, part in [*stages, (self._again, 1)]:
            with suppress(OutOfTime, TooLarge, Opaque):
                if verdict := stage(budget.share(part)):
                    return verdict
        return None

    def _refuted(self, drafts: unstable.Drafts, budget: Budget) -> Verdict | None:
        for draft in islice(drafts, 12) if self.can_refute else ():
            budget.check()
            if verdict := self.prover.verdict(draft, budget.share(0.5, 1)):
                return replace(verdict, counterexample=unpacked(draft.point))
        return None

    def _refuted_at_once(self, budget: Budget) -> Verdict | None:
        budget.note("the linearisation")
        for system in (
            (System(self.model, self.claim, n) for n in (1, 2, 3, 5)) if self.is_sized else [self.system]
        ):
            if verdict := self._refuted(unstable.at_the_point(system), budget):
                return verdict
            if self.claim.within != "auto":
                for period in (1,) if system.is_flow else (1, 2, 3, 4):
                    found = unstable.recurrent(system, period)
                    self.resting = found if period == 1 and system is self.system else self.resting
                    if verdict := self._refuted(unstable.repeating(system, found, period), budget):
                        return verdict
        return None

    def _linearised(self) -> np.ndarray | None:
        return linearised(self.system, self.system.jacobians(np.zeros((1, len(self.system.offsets))), 0)[0])

    def _refuted_nearby(self, budget: Budget) -> Verdict | None:
        if self._linearised() is not None and len(self.system.instances) == 1:
            return None
        budget.note("conserved and growing functions")
        return self._refuted(unstable.growing(self.system, budget), budget)

    def _refuted_far(self, budget: Budget) -> Verdict | None:
        if self.claim.within:
            return None
        budget.note("invariant sets")
        return self._refuted(unstable.traps(self.system, self.resting, budget), budget)

    def _best(self, roundings: Iterable[e.Expr], cloud: Cloud, op: str = "<=") -> list[e.Expr]:
        """The shortest that has the right signs."""
        return list(islice((V for V in roundings if self.certifier.has_signs(V, cloud, op)), 1))

    def _plain(self, cloud: Cloud) -> Iterator[e.Expr]:
        """The V that is supplied, or else the squared distance."""
        if self.claim.lyapunov:
            yield from self._best([self.claim.lyapunov], cloud)
            return
        dynamics = self.certifier.dynamics
        yield from self._best([dynamics.distance], cloud, "<=" if self.is_sized else "<")

    def _summed(self, budget: Budget) -> Iterator[e.Expr]:
        """At any size: the V of a single unit, summed over the units."""
        single = Search(self.model, System(self.model, self.claim, 1).claim)
        index = next(i for x in self.certifier.dynamics.point for i in free_in_order(x))

        def general(node: e.Expr) -> e.Expr:
            if isinstance(node, e.Ref) and set(self.model.shape_of(node.name)) == {index.axis}:
                return e.Ref(node.name, (index,) * len(node.subs))
            return node

        for function in single._fitted(single.certifier.region, budget):
            entries: dict[e.Expr, e.Expr] = {
                node: general(node) for node in function.walk() if isinstance(node, e.Ref)
            }
            terms = [substitute(term, entries) for term in e.terms_of(function)]
            own = e.total([index], e.add(*(term for term in terms if term.free)))
            yield from self._best(
                [own + e.add(*(term for term in terms if not term.free))], self.certifier.region
            )

    def _fitted(self, cloud: Cloud, budget: Budget, is_long: bool = False) -> Iterator[e.Expr]:
        budget.note("templates for V")
        for terms in templates.bases(self.system, is_long):
            family = Family(self.system, terms)
            for _ in range(_REFITS):
                known = self.certifier.tricky.count
                for weights in fitted(family, self.certifier.tricky + cloud, budget):
                    roundings = list(family.roundings(weights))
                    if found := self._best(roundings, cloud, "<") or self._best(roundings, cloud):
                        yield from found
                    elif self.certifier.tricky.count > known:
                        break
                else:
                    break

    def _from_linearisation(self, cloud: Cloud) -> list[e.Expr]:
        if (weights := self._linearised()) is None:
            return []
        return self._best(
            Family(self.system, templates.monomials(self.system, 2)).roundings(weights), cloud, "<"
        )

    def _by_squares(self, degrees: tuple[int, ...], budget: Budget) -> Iterator[e.Expr]:
        for degree in degrees:
            budget.check()
            if degree > templates.highest_degree(self.system):
                return
            if not (space := squares.Polynomials(self.system, degree)).is_usable:
                return
            budget.note(f"sums of squares for V, of degree {degree}")
            found = list(squares.by_squares(space, budget.share(0.6)))
            yield from self._best(found[:-1], self.certifier.region)
            yield from found[-1:]

    def _short(self, budget: Budget) -> Iterator[e.Expr]:
        if self.is_sized:
            yield from self._summed(budget)
        else:
            yield from self._fitted(self.certifier.region, budget)
            yield from self._from_linearisation(self.certifier.region)

    def _long(self, budget: Budget) -> Iterator[e.Expr]:
        sources: list[tuple[Callable[[Budget], Iterable[e.Expr]], float]] = [
            (lambda share: self._by_squares((2, 4), share), 0.4),
            (lambda share: self._fitted(self.certifier.region, share, is_long=True), 0.6),
            (lambda share: self._by_squares((6, 8), share), 1),
        ]
        for source, part in () if self.is_sized else sources:
            budget.check()
            with suppress(OutOfTime, TooLarge):
                yield from source(budget.share(part))

    def _searched(self, source: Callable[[Budget], Iterator[e.Expr]], budget: Budget) -> Verdict | None:
        return None if self.claim.lyapunov else self._first(source(budget), budget, 0.5)

    def _first(self, candidates: Iterable[e.Expr], budget: Budget, part: float = 0.6) -> Verdict | None:
        for function in candidates:
            if function not in self.tried:
                self.tried.append(function)
                with suppress(OutOfTime, TooLarge):
                    if verdict := self.certifier.verdict(function, budget.share(part, 1)):
                        return verdict
        return None

    def _again(self, budget: Budget) -> Verdict | None:
        """With more effort; and blindly, if the dynamics cannot be sampled."""
        functions = self.tried or [self.claim.lyapunov or self.certifier.dynamics.distance]
        for effort in (2, ASK_SOLVER):
            for function in functions[:3]:
                with suppress(OutOfTime, TooLarge):
                    if verdict := self.certifier.verdict(function, budget.share(0.6, effort)):
                        return verdict
        return None

    def _widest(self, budget: Budget) -> Verdict | None:
        system = self.system
        distance = system.cloud.value(system.shifted(system.dynamics.distance))
        functions = list(self._plain(system.cloud[distance < 1e-3]))
        if not self.claim.lyapunov and not self.is_sized:
            if (weights := self._linearised()) is not None:
                functions += Family(system, templates.monomials(system, 2)).roundings(weights)[:7:2]
            with suppress(OutOfTime):
                share = budget.share(0.25)
                fits = (self._fitted(system.cloud[distance < most], share) for most in (np.inf, 4, 0.1))
                functions += next(filter(None, (list(islice(fit, 2)) for fit in fits)), [])
        self.tried = list(dict.fromkeys(functions))
        return widest(self.certifier, self.tried, budget)
