"""The logical part of a proof: conjunctions, indices and alternatives, down to single comparisons."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.rules import subgoals
from derive.model import expr as e
from derive.model.binding import rebound
from derive.model.errors import TooLarge
from derive.prove.budget import Budget, OutOfTime

Tactic = Callable[["Search", Context, e.Expr], s.Step | None]


@dataclass(frozen=True)
class Search:
    budget: Budget
    tactic: Tactic  # for a comparison, a quality of a matrix, or `false`
    depth: int = 0  # how many tactics have called back

    def prove(self, context: Context, goal: e.Expr) -> s.Step | None:
        """A proof, or None. Raises OutOfTime."""
        self.budget.check()
        goal = context.exposed(goal)
        try:
            if context.holds(goal):
                return s.EVIDENT
            return self._by_form(context, goal)
        except TooLarge as error:
            self.budget.note(str(error))
            return None

    def deeper(self, effort: int | None = None) -> Search:
        """For a tactic's own subgoals, at no more effort than this search."""
        effort = self.budget.effort if effort is None else min(effort, self.budget.effort)
        return replace(self, budget=replace(self.budget, effort=effort), depth=self.depth + 1)

    def within(self, part: float, attempt: Callable[[Search], s.Step | None]) -> s.Step | None:
        """Give an attempt only a part of the time that is left."""
        try:
            return attempt(replace(self, budget=self.budget.share(part)))
        except OutOfTime:
            self.budget.check()
            return None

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
