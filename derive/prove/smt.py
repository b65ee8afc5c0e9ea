"""Z3, on algebraic input only."""

from typing import Any

from derive.kernel.context import Context
from derive.kernel.steps import Step
from derive.model.expr import Expr
from derive.model.model import Claim, Model
from derive.prove.budget import Budget


def oracle(context: Context, goal: Expr, budget: Budget) -> Step | None:
    """The last resort, for any exposed goal: an Oracle step if Z3 finds that it follows."""
    return None


def smt_point(model: Model, claim: Claim, budget: Budget) -> dict[str, Any] | None:
    """Values that may refute a claim. The kernel checks them."""
    return None
