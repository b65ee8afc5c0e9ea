"""Goals as polynomials in their atoms: combinations of the facts, and sums of squares."""

from collections.abc import Sequence

from derive.kernel.context import Context
from derive.kernel.steps import Fact, Step
from derive.model.expr import Expr
from derive.prove.budget import Budget


def combine(context: Context, goal: Expr, budget: Budget, extra: Sequence[Fact] = ()) -> Step | None:
    """Prove a comparison, or `false`, from the context's comparisons, its atoms' bounds and signs, and `extra`."""
    return None
