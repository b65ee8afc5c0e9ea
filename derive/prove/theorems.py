"""From a draft of evidence to a verdict: prove each condition that its theorem leaves."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from derive.kernel.certificate import verify
from derive.kernel.claims import Obligation
from derive.kernel.context import Invalid
from derive.kernel.steps import Have, Step
from derive.kernel.theorems import ByTheorem
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget, OutOfTime
from derive.prove.portfolio import search_with
from derive.prove.smt import oracle
from derive.prove.verdict import Verdict

T = TypeVar("T", bound=ByTheorem)

ASK_SOLVER = 3  # an effort beyond the search's own


def _key(task: Obligation) -> Any:
    algebra = task.context.algebra
    return task.context.facts, task.goal, *algebra.sizes.items(), *algebra.values.items()


@dataclass
class Prover:
    """Drafts for one claim share most of their conditions, so each outcome is remembered."""

    model: Model
    claim: Claim
    stuck: Obligation | None = None  # the last condition that was not proved
    refusal: str = ""  # why the kernel last found that a theorem does not apply
    _proofs: dict[Any, Step] = field(default_factory=dict)
    _failed: set[Any] = field(default_factory=set)

    def prove(self, task: Obligation, budget: Budget) -> Step | None:
        key = _key(task)
        for effort in range(budget.effort + 1):
            if key in self._proofs or (key, effort) in self._failed:
                continue
            with suppress(OutOfTime, TooLarge):
                if effort == ASK_SOLVER:
                    proof = oracle(task.context, task.context.exposed(task.goal), replace(budget, effort=2))
                else:
                    share = budget.share(1 if effort == budget.effort else 0.5, effort)
                    proof = search_with(share).prove(task.context, task.goal)
                if proof:
                    self._proofs[key] = proof
                elif budget.left > 0:
                    self._failed.add((key, effort))
        if key not in self._proofs:
            self.stuck = task
        return self._proofs.get(key)

    def prove_through(self, task: Obligation, lemma: Obligation, budget: Budget) -> None:
        """Prove a task by way of a lemma, which has only some of its facts."""
        if _key(task) not in self._proofs and (first := self.prove(lemma, budget.share(0.8))):
            rest = task._replace(context=task.context.assume(lemma.goal))
            if second := self.prove(rest, budget):
                self._proofs[_key(task)] = Have(lemma.goal, first, second)

    def completed(self, draft: T, budget: Budget) -> T | None:
        try:
            tasks = draft.theorem(self.model, self.claim).obligations
        except (Invalid, ArithmeticError, LookupError) as error:
            self.refusal = str(error)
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
