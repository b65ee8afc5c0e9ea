"""The search for exact points."""

from typing import Any

from derive.kernel.points import Counterexample
from derive.model.model import Claim, Model
from derive.prove.budget import Budget


def find_counterexample(model: Model, claim: Claim, budget: Budget) -> Counterexample | None:
    """Each effort tries only what the lower ones did not."""
    return None


def find_witness(model: Model, claim: Claim, budget: Budget) -> dict[str, Any] | None:
    """Values that meet the givens."""
    return None
