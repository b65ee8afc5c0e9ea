"""`stable` claims: the search for V and its region, or for a proof of instability."""

from dataclasses import replace
from math import inf, prod

import numpy as np

from derive.kernel.context import Invalid
from derive.kernel.dynamics import Dynamics
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.budget import Budget
from derive.prove.verdict import Verdict
lazy from derive.prove.driver import settle
lazy from derive.prove.stability.search import Search


def decide_stable(model: Model, claim: Claim, budget: Budget) -> Verdict:
    try:
        system = Dynamics(model, claim)
        if reason := _out_of_reach(system):
            raise Invalid(reason)
        possible = (
            settle(model, _plain(claim, e.TRUE, *system.givens), budget.share(0.2)) if system.givens else None
        )
        if possible and possible.verdict == "vacuous":
            return possible
        with np.errstate(all="ignore"):
            search = Search(model, claim)
            verdict = search.run(budget.share(0.9 if claim.lyapunov else 1))
    except (Invalid, TooLarge, RecursionError) as error:
        return Verdict(claim.id, "unknown", claim.expect, reason=str(error))
    if verdict and possible and verdict.verdict == "proved":
        return replace(verdict, witness=possible.witness, notes=possible.notes)
    if verdict:
        return verdict
    missing = search.prover.stuck.label if search.prover.stuck else search.certifier.doubt
    detail = f"; not shown: {missing}" if missing else ""
    if claim.lyapunov:
        reason = _failure(system, claim, budget) or f"the V supplied does not settle it{detail}"
    else:
        detail = detail if "continuous" in missing else ""
        reason = f"no V was found, and no proof of instability{detail}; tried {', '.join(budget.tried)}"
    if len(system.givens) < len(claim.given):
        reason += "; a given about the state is not used, so state a region with `within`"
    return Verdict(claim.id, "unknown", claim.expect, reason=reason)


def _plain(claim: Claim, show: e.Expr, *givens: e.Expr) -> Claim:
    return Claim(claim.id, show, givens, claim.fixed, claim.sizes, claim.expect, place=claim.place)


def _out_of_reach(system: Dynamics) -> str | None:
    """Where the literal reading of the claim is unlikely to be the author's, no verdict is given."""
    for own in system.assignments:
        name, others = own.target.name, [a for a in system.assignments if a is not own]
        is_clock = (
            not own.target.subs and system.context.algebra.normal(system.motion(own.target)).constant == 1
        )
        if is_clock and name in system.model.reach(*(a.value for a in others)):
            return (
                f"the dynamics depend on the time `{name}`, and the theorems here are for those that do not"
            )
        lengths = [system.context.algebra.length(axis) or inf for axis in system.model.shape_of(name)]
        parts = [a.target.subs for a in system.assignments if a.target.name == name]
        covered = sum(
            prod(n for n, sub in zip(lengths, subs, strict=True) if isinstance(sub, e.Var)) for subs in parts
        )
        if covered < prod(lengths):
            return f"only some entries of `{name}` move; give the others a symbol of their own"
    return None


def _failure(system: Dynamics, claim: Claim, budget: Budget) -> str | None:
    """An exact point at which the V supplied has the wrong sign."""
    function, region = claim.lyapunov or e.ZERO, () if isinstance(claim.within, str) else claim.within
    away = [*system.givens, *region, e.compare(system.distance, ">")]
    conditions = {
        "V is 0 at the point": (e.compare(function, "=="), [*system.givens, e.compare(system.distance, "==")])
    }
    if claim.within != "auto":
        conditions["V > 0"] = e.compare(function, ">"), away
        conditions["V does not increase"] = e.compare(system.motion(function), "<="), away
    for name, (show, givens) in conditions.items():
        verdict = settle(system.model, _plain(claim, show, *givens), budget.share(0.4))
        if verdict.counterexample is not None:
            point = ", ".join(
                f"{symbol} = {value}" for symbol, value in verdict.as_json()["counterexample"].items()
            )
            return f"the V supplied refutes nothing, but “{name}” fails at {point}".replace("'", "")
    return None
