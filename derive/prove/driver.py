"""One claim, from statement to verdict: proof and refutation take turns, at rising effort, under one budget."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any

from derive.kernel.certificate import verify
from derive.kernel.claims import Contradiction, Evidence, Obligation, Proofs, obligations, premises
from derive.kernel.context import Invalid
from derive.kernel.points import Counterexample, packed, unpacked
from derive.kernel.steps import Step
from derive.model.errors import TooLarge
from derive.model.expr import FALSE, TRUE, And, Or
from derive.model.model import Claim, Model
from derive.prove import explain
from derive.prove.bells import by_bells
from derive.prove.budget import Budget, OutOfTime
from derive.prove.crosscheck import disagreement
from derive.prove.identities import by_layers
from derive.prove.portfolio import search_with
from derive.prove.refute import find_counterexample, find_witness
from derive.prove.smt import oracle, smt_point
from derive.prove.verdict import Verdict
lazy from derive.prove.ranges import decide_range
lazy from derive.prove.repair import repairs
lazy from derive.prove.stability import decide_stable

DEFAULT_TIMEOUT = 10.0


def decide(model: Model, claim: Claim, timeout: float = DEFAULT_TIMEOUT) -> Verdict:
    """The time limit is checked between steps of the search; only a separate process can make it hard."""
    started, budget = monotonic(), Budget.of(timeout)
    if claim.stable is not None:
        verdict = decide_stable(model, claim, budget)
    elif claim.find is not None:
        verdict = decide_range(model, claim, budget)
    elif (verdict := settle(model, claim, budget)).verdict == "refuted":
        verdict = _first_failing_step(model, claim, verdict, budget)
        verdict = replace(verdict, notes=(*verdict.notes, *repairs(model, claim, verdict, budget)))
    if verdict.verdict in ("proved", "vacuous") and (culprit := disagreement(model, claim)):
        reason = f"the derived formula for `{culprit}` failed its numerical check; please report this"
        verdict = Verdict(claim.id, "unknown", claim.expect, reason=reason)
    return replace(verdict, seconds=monotonic() - started)


def verdict_from(model: Model, claim: Claim, evidence: Evidence) -> Verdict:
    """Replay evidence, new or stored. Raises Invalid."""
    result = verify(model, claim, evidence)
    point = unpacked(evidence.point) if isinstance(evidence, Counterexample) else None
    return Verdict(
        id=claim.id,
        verdict=result.verdict,
        expect=claim.expect,
        method=explain.method(model, claim, evidence),
        certified=result.certified,
        evidence=evidence,
        counterexample=point,
        found=result.found,
        reason=explain.failure(model, claim, point) if point is not None and not claim.under else "",
        notes=explain.conventions(model, claim) if result.verdict == "proved" else (),
    )


def settle(model: Model, claim: Claim, budget: Budget) -> Verdict:
    """A plain or inductive claim: proved, refuted, vacuous or unknown, without suggestions."""
    try:
        for evidence in _attempts(model, claim, budget):
            try:
                verdict = verdict_from(model, claim, evidence)
            except Invalid as error:
                budget.note(f"evidence that the kernel refused ({error})")
                continue
            return _with_witness(model, claim, verdict, budget) if verdict.verdict == "proved" else verdict
        reason = "no method settled it" if budget.left > 0.05 else "out of time"
    except (Invalid, TooLarge, RecursionError) as error:
        reason = str(error)
    tried = f"; tried {', '.join(budget.tried)}" if budget.tried else ""
    return Verdict(claim.id, "unknown", claim.expect, reason=reason + tried)


def _first_failing_step(model: Model, claim: Claim, refuted: Verdict, budget: Budget) -> Verdict:
    """The point found may break a later step of a chain although an earlier one is false too."""
    steps, doubts = explain.links(claim.show) if not claim.under else [], []
    for count in range(1, len(steps)):
        if refuted.reason.startswith(f"step {count} "):
            break
        # The dead branch makes the search give a value to every symbol of the chain.
        step = replace(claim, show=And((steps[count - 1], Or((TRUE, claim.show)))))
        verdict = settle(model, step, replace(budget.share(0.5), tried={}))
        if verdict.verdict == "refuted" and verdict.evidence:
            with suppress(Invalid):
                refuted = verdict_from(model, claim, verdict.evidence)
                break
        if verdict.verdict != "proved":
            doubts.append(f"step {count} of the chain is not decided")
    return replace(refuted, notes=(*refuted.notes, *doubts))


def _timed(attempt: Callable[[Budget], Any], budget: Budget) -> Any:
    try:
        return attempt(budget)
    except OutOfTime:
        pass
    except TooLarge as error:
        budget.note(f"an expansion that was given up ({error})")
    except Exception as error:
        # The search is not trusted, so a fault in one tactic need not stop the others.
        budget.note(f"a tactic that failed ({type(error).__name__}: {error})")
    return None


def _attempts(model: Model, claim: Claim, budget: Budget) -> Iterator[Evidence]:
    tasks = obligations(model, claim)
    done: dict[int, Step] = {}
    search = search_with(budget)

    def prove_with(
        prover: Callable[[Obligation, Budget], Step | None],
    ) -> Callable[[Budget], Evidence | None]:
        def attempt(share: Budget) -> Evidence | None:
            for n, task in enumerate(tasks):
                if n not in done:
                    if (proof := prover(task, share)) is None:
                        return None
                    done[n] = proof
            return Proofs(tuple(done.pop(n) for n in range(len(tasks))))

        return attempt

    def refute(share: Budget) -> Evidence | None:
        return find_counterexample(model, claim, share)

    def refute_by_smt(share: Budget) -> Evidence | None:
        values = smt_point(model, claim, share)
        return None if values is None else Counterexample(packed(values), 0, ())

    def contradict(share: Budget) -> Evidence | None:
        """Givens that clash need not share a symbol with `show`, so the search for its proof can miss that."""
        if (
            claim.show is FALSE
            or _timed(lambda part: find_witness(model, claim, part), share.share(0.5, 0)) is not None
        ):
            return None
        proof = replace(search, budget=share).prove(premises(model, claim), FALSE)
        return Contradiction(proof) if proof else None

    def by_search(task: Obligation, share: Budget) -> Step | None:
        part, goal = replace(search, budget=share), task.context.exposed(task.goal)
        context = task.context
        return by_layers(part, context, goal) or by_bells(part, context, goal) or part.prove(context, goal)

    prove = prove_with(by_search)
    ask = prove_with(lambda task, share: oracle(task.context, task.context.exposed(task.goal), share))
    schedule = [
        (refute, 0.1, 0),
        (prove, 0.2, 0),
        (contradict, 0.05, 0),
        (prove, 0.3, 1),
        (refute_by_smt, 0.05, 1),
        (refute, 0.25, 1),
        (contradict, 0.15, 2),
        (prove, 0.7, 2),
        (refute, 0.5, 2),
        (ask, 0.6, 2),
        (refute_by_smt, 0.9, 2),
    ]
    for attempt, part, effort in schedule:
        if budget.left > 0 and (evidence := _timed(attempt, budget.share(part, effort))):
            yield evidence


def _with_witness(model: Model, claim: Claim, verdict: Verdict, budget: Budget) -> Verdict:
    """A proof says nothing if the givens cannot hold."""
    if claim.show is FALSE:
        return verdict
    for effort in (0, 1, 2):
        witness = _timed(lambda share: find_witness(model, claim, share), budget.share(0.15, effort))
        if witness is not None:
            return replace(verdict, witness=witness)
        proof = _timed(
            lambda share: search_with(share).prove(premises(model, claim), FALSE), budget.share(0.3, effort)
        )
        if proof:
            with suppress(Invalid):
                return verdict_from(model, claim, Contradiction(proof))
    return replace(verdict, notes=(*verdict.notes, "no point that meets the givens was found"))
