"""What a claim asks for, read from the model alone, and the evidence that settles it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any, NamedTuple

from derive.calculus.conditions import conditions_of
from derive.kernel.context import Context, Invalid, require
from derive.kernel.rules import replay
from derive.kernel.steps import Step
from derive.model import expr as e
from derive.model.binding import whole
from derive.model.model import Claim, Model
from derive.model.node import Node


class Obligation(NamedTuple):
    label: str
    context: Context
    goal: e.Expr


@dataclass(frozen=True)
class Established:
    verdict: str
    certified: bool = True
    found: Mapping[str, Any] = field(default_factory=dict)


class Evidence(Node):
    pass


class Proofs(Evidence):
    """One proof for each obligation of the claim."""

    steps: tuple[Step, ...]


class Contradiction(Evidence):
    """The givens cannot hold together."""

    proof: Step


def assuming(context: Context, *givens: e.Expr) -> Context:
    return context.assume(*map(conditions_of(context.model).assumed, givens))


def obligation(label: str, context: Context, *shows: e.Expr) -> Obligation:
    """That each formula is defined and true."""
    return Obligation(label, context, e.all_of(*map(conditions_of(context.model).demanded, shows)))


def domain_claim(model: Model, step: str) -> Claim | None:
    """That a step, where it is defined, keeps its symbols in their domains. None if they have no restriction."""
    symbols = [model.symbols[name] for name in dict.fromkeys(a.target.name for a in model.steps[step])]
    kept = [
        e.Next(c, step)
        for symbol in symbols
        for c in symbol.domain.conditions(whole(symbol.name, symbol.shape))
    ]
    if not kept:
        return None
    title = f"The step {step} keeps its symbols in their domains"
    return Claim(
        f"domain of {step}",
        e.all_of(*kept),
        (e.Next(e.TRUE, step),),
        title=title,
        place=model.steps[step][0].place,
    )


def varying(model: Model, step: str) -> set[str]:
    """The symbols that do not stay constant as a step is repeated."""
    return {a.target.name for a in model.steps[step]} | {
        n for n, s in model.symbols.items() if s.domain.sample
    }


def constant_givens(model: Model, claim: Claim, step: str) -> list[e.Expr]:
    return [given for given in claim.given if varying(model, step).isdisjoint(model.reach(given))]


def obligations(model: Model, claim: Claim) -> list[Obligation]:
    require(claim.find is None and claim.stable is None, "this kind of claim needs other evidence")
    start = Context.of(model, claim)
    if claim.under is None:
        return [obligation("claim", assuming(start, *claim.given), claim.show)]
    step, invariant = claim.under, claim.invariant or (claim.show,)
    samples = {
        name
        for name in model.reach(*invariant)
        if name in model.symbols and model.symbols[name].domain.sample
    }
    require(not samples, f"the invariant mentions `{min(samples, default='')}`, which is new at each step")
    # What is set holds only at the start, if the step goes on to change it.
    fixed = {name: value for name, value in claim.fixed.items() if name not in varying(model, step)}
    later = Context.of(model, Claim(claim.id, claim.show, claim.formulas, fixed, claim.sizes))
    always, domain = constant_givens(model, claim, step), domain_claim(model, step)
    kept = [e.Next(formula, step) for formula in invariant] + ([domain.show] if domain else [])
    return [
        obligation("at the start", assuming(start, *always, *claim.initially), *invariant),
        obligation("after a step", assuming(later, *claim.given, *invariant), *kept),
        obligation("conclusion", assuming(later, *always, *invariant), claim.show),
    ]


def discharge(tasks: list[Obligation], proofs: tuple[Step, ...]) -> bool:
    """Raises Invalid unless each proof holds. Returns whether all are certified."""
    require(len(tasks) == len(proofs), "a proof is missing")
    return all([replay(task.context, task.goal, proof) for task, proof in zip(tasks, proofs, strict=True)])  # noqa: C419


def premises(model: Model, claim: Claim) -> Context:
    """What must be able to hold for a claim to say anything."""
    givens = (
        claim.given
        if claim.under is None
        else (*constant_givens(model, claim, claim.under), *claim.initially)
    )
    return assuming(Context.of(model, claim), *givens)


@singledispatch
def established(evidence: Evidence, model: Model, claim: Claim) -> Established:
    """The verdict that the evidence gives. Raises Invalid if it gives none."""
    raise Invalid(f"no such evidence as {type(evidence).__name__}")


@established.register
def _proofs(evidence: Proofs, model: Model, claim: Claim) -> Established:
    return Established("proved", discharge(obligations(model, claim), evidence.steps))


@established.register
def _contradiction(evidence: Contradiction, model: Model, claim: Claim) -> Established:
    require(claim.show is not e.FALSE or claim.stable, "a claim of `false` is proved by a contradiction")
    return Established("vacuous", replay(premises(model, claim), e.FALSE, evidence.proof))
