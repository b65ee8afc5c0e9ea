"""Evidence that appeals to a named theorem: what was found, and a proof of each of its conditions."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from derive.kernel.claims import Established, Evidence, Obligation, discharge, established
from derive.kernel.context import Context, Invalid, require
from derive.kernel.steps import Step
from derive.model.expr import Expr, Var
from derive.model.model import Claim, Model


class Theorem(NamedTuple):
    name: str
    statement: str  # in words, as a printed proof gives it
    obligations: list[Obligation]
    verdict: str
    found: Mapping[str, Any]
    checked: tuple[str, ...] = ()  # the conditions that exact evaluation has settled already


class ByTheorem(Evidence):
    proofs: tuple[Step, ...]  # one for each obligation

    def theorem(self, model: Model, claim: Claim) -> Theorem:
        """Does not look at `proofs`. Raises Invalid if the theorem does not apply."""
        raise Invalid("no theorem is named")


def depends_on(model: Model, expr: Expr) -> set[str]:
    """The names below an expression, and the sizes of the axes that it runs over."""
    return model.reach(expr) | {str(node.axis) for node in model.nodes_below(expr) if isinstance(node, Var)}


def require_closed(context: Context, avoid: Collection[str], *exprs: Expr) -> None:
    """Well-formed expressions without free variables, which do not depend on the symbols in `avoid`."""
    for expr in exprs:
        context.well_formed(expr)
        require(not expr.free, "an expression has a free index")
        used = depends_on(context.model, expr).intersection(avoid)
        require(not used, f"an expression that must not depend on `{min(used, default='')}` does")


@established.register
def _by_theorem(evidence: ByTheorem, model: Model, claim: Claim) -> Established:
    theorem = evidence.theorem(model, claim)
    return Established(theorem.verdict, discharge(theorem.obligations, evidence.proofs), theorem.found)
