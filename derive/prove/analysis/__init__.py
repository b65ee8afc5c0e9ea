"""Goals with elementary functions in them."""

from collections.abc import Sequence

from derive.kernel.context import Context
from derive.kernel.steps import Fact, Step
from derive.model.expr import Expr
from derive.prove.search import Search


def function_facts(search: Search, context: Context, atoms: Sequence[Expr]) -> list[Fact]:
    """The few most useful facts about the function values and roots among `atoms`."""
    return []


def prove_analytic(search: Search, context: Context, goal: Expr, extra: Sequence[Fact] = ()) -> Step | None:
    """Prove a comparison, or `false`, that `combine` alone did not."""
    return None
