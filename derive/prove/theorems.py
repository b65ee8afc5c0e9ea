"""From a draft of evidence to a verdict: prove each condition that its theorem leaves."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any

from derive.kernel.certificate import verify
from derive.kernel.claims import Obligation
from derive.kernel.context import Invalid
from derive.kernel.steps import Have, Step
from derive.kernel.theorems import ByTheorem
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget, OutOfTime
from derive.prove.portfolio import search_with
from derive.prove.search import Search
from derive.prove.smt import oracle
from derive.prove.verdict import Verdict

ASK_SOLVER = 3  # an effort beyond the search's own


def _key(task: Obligation) -> Any:
    algebra = task.context.algebra
    return task.context.facts, task.goal, *algebra.sizes.items(), *algebra.values.items()


@dataclass
class Prover:
    """Drafts for one claim share most of their conditions, so each outcome is remembered."""

    model: Model
    claim: Claim
    detour: Callable[[Search, Obligation], Step | None] | None = None  # a tactic to try first
    stuck: Obligation | None = None  # the last condition that was not proved
    _proofs: dict[Any, Step] = field(default_factory=dict)
    _allowed: dict[Any, float] = field(default_factory=dict)  # the time that a failed attempt had

    def prove(self, task: Obligation, budget: Budget) -> Step | None:
        key = _key(task)
        for effort in range(budget.effort + 1):
            share = budget.share(0.6 if 0 < effort < budget.effort else 1, min(effort, 2))
            if key in self._proofs or share.left <= 2 * self._allowed.get((key, effort), 0):
                continue
            allowed = share.left
            with suppress(OutOfTime, TooLarge):
                if effort == ASK_SOLVER:
                    proof = oracle(task.context, task.context.exposed(task.goal), share)
                else:
                    search = search_with(share)
                    proof = self.detour and self.detour(search_with(share.share(0.6)), task)
                    proof = proof or search.prove(task.context, task.goal)
                if proof:
                    self._proofs[key] = proof
            self._allowed[key, effort] = inf if share.left > 0.8 * allowed else allowed
        if key not in self._proofs:
            self.stuck = task
        return self._proofs.get(key)

    def prove_through(self, task: Obligation, lemma: Obligation, budget: Budget) -> None:
        """Prove a task by way of a lemma, whose own facts are among the task's or follow from them."""
        if _key(task) in self._proofs or not (first := self.prove(lemma, budget.share(0.8))):
            return
        context, steps = task.context, []
        for fact in (fact for fact in lemma.context.facts if fact not in context.facts):
            steps.append((fact, self.prove(Obligation(task.label, context, fact), budget)))
            context = context.assume(fact)
        proof = self.prove(task._replace(context=context.assume(lemma.goal)), budget)
        for formula, reason in reversed([*steps, (lemma.goal, first)]):
            proof = reason and proof and Have(formula, reason, proof)
        if proof:
            self._proofs[_key(task)] = proof

    def completed[T: ByTheorem](self, draft: T, budget: Budget) -> T | None:
        try:
            tasks = draft.theorem(self.model, self.claim).obligations
        except Invalid, ArithmeticError, LookupError:
            return None
        proofs = []
        for task in tasks:
            if (proof := self.prove(task, budget)) is None:
                return None
            proofs.append(proof)
        return type(draft)(tuple(proofs), *draft.fields[1:])

    def verdict(self, draft: ByTheorem, budget: Budget) -> Verdict | None:
        if (evidence := self.completed(draft, budget)) is None:
            return None
        try:
            result = verify(self.model, self.claim, evidence)
        except Invalid as error:
            budget.note(f"evidence that the kernel refused ({error})")
            return None
        method = evidence.theorem(self.model, self.claim).name
        claim = self.claim
        return Verdict(
            claim.id,
            result.verdict,
            claim.expect,
            method,
            result.certified,
            evidence=evidence,
            found=result.found,
        )
