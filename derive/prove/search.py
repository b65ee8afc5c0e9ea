"""The logical part of a proof: conjunctions, indices and alternatives, down to single comparisons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from derive.kernel import steps as s
from derive.kernel.context import Context, Invalid
from derive.kernel.rules import replay, subgoals
from derive.model import expr as e
from derive.model.binding import rebound
from derive.model.errors import TooLarge
from derive.prove.budget import Budget, OutOfTime

MAX_DEPTH = 3

Tactic = Callable[["Search", Context, e.Expr], s.Step | None]


@dataclass(frozen=True)
class Search:
    budget: Budget
    tactic: Tactic  # for a comparison, a quality of a matrix, or `false`
    depth: int = 0  # how many tactics have called back
    used: frozenset[object] = frozenset()  # the splits and instances already made on the way here
    found: dict[object, s.Step] = field(default_factory=dict)  # subgoals proved so far, at any effort

    def prove(self, context: Context, goal: e.Expr) -> s.Step | None:
        """A proof, or None. Raises OutOfTime."""
        self.budget.check()
        goal = context.exposed(goal)
        try:
            if context.holds(goal):
                return s.EVIDENT
            algebra = context.algebra
            key = (
                goal,
                context.facts,
                algebra.keep,
                algebra.expand,
                *algebra.values.items(),
                *algebra.arrays,
            )
            if key not in self.found and (proof := self._by_form(context, goal)):
                self.found[key] = proof
            return self.found.get(key)
        except TooLarge as error:
            self.budget.note(str(error))
            return None

    def at_effort(self, effort: int) -> Search:
        """At no more effort than this search."""
        return replace(self, budget=replace(self.budget, effort=min(effort, self.budget.effort)))

    def deeper(self, effort: int = 2) -> Search:
        """For a tactic's own subgoals."""
        return replace(self.at_effort(effort), depth=self.depth + 1)

    def shallow(self) -> Search:
        """For a side condition: the tactics that call back are left out."""
        return replace(self, depth=max(self.depth, MAX_DEPTH))

    def using(self, *marks: object) -> Search:
        return replace(self, used=self.used.union(marks))

    def replays(self, context: Context, goal: e.Expr, proof: s.Step) -> bool:
        """Whether a proof found with more facts at hand holds without them."""
        try:
            return replay(context, goal, proof)
        except Invalid, TooLarge, ValueError:
            return False

    def having(self, context: Context, goal: e.Expr, known: Sequence[tuple[e.Expr, s.Step]]) -> s.Step | None:
        """Prove the goal with some proved formulas at hand, and keep only those that the proof needs."""
        if (then := self.prove(context.assume(*(formula for formula, _ in known)), goal)) is None:
            return None
        needed = list(known)
        for pair in reversed(known):
            fewer = [other for other in needed if other is not pair]
            if self.budget.left > 0 and self.replays(
                context.assume(*(formula for formula, _ in fewer)), goal, then
            ):
                needed = fewer
        for formula, proof in reversed(needed):
            then = s.Have(formula, proof, then)
        return then

    def within(self, part: float, attempt: Callable[[Search], s.Step | None]) -> s.Step | None:
        """Give an attempt only a part of the time that is left."""
        try:
            return attempt(replace(self, budget=self.budget.share(part)))
        except OutOfTime:
            self.budget.check()
            return None

    def prove_within(self, part: float, context: Context, goal: e.Expr) -> s.Step | None:
        return self.within(part, lambda search: search.prove(context, goal))

    def complete(
        self, context: Context, goal: e.Expr, make: Callable[..., s.Step], holes: int
    ) -> s.Step | None:
        """`make(*proofs)`, with a proof found for each of the subgoals that the kernel leaves, in its order."""
        proofs = []
        for task in subgoals(make(*[s.EVIDENT] * holes), context, goal):
            if (proof := self.prove(task.context, task.goal)) is None:
                return None
            proofs.append(proof)
        return make(*proofs)

    def _by_form(self, context: Context, goal: e.Expr) -> s.Step | None:
        match goal:
            case e.And(parts):
                return self.complete(context, goal, lambda *proofs: s.Each(proofs), len(parts))
            case e.Forall():
                indices = rebound(goal, context.taken(goal)).vars
                return self.complete(context, goal, lambda proof: s.Fix(indices, proof), 1)
            case e.Or(parts) if parts:
                for part in reversed(range(len(parts))):
                    if proof := self.complete(context, goal, lambda proof, n=part: s.Suppose(n, proof), 1):
                        return proof
                    if all(isinstance(p, e.Cmp) for p in parts):
                        break  # the other alternatives give the same problem
                return None
            case e.Not():
                return self.complete(context, goal, s.Absurd, 1)
        return self.tactic(self, context, goal)
