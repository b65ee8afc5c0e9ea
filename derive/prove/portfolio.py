"""The tactics for one comparison, cheapest first."""

from derive.kernel.context import Context
from derive.kernel.steps import EVIDENT, Step
from derive.model.expr import Expr
from derive.prove.analysis import prove_analytic
from derive.prove.budget import Budget
from derive.prove.polynomial import combine
from derive.prove.search import Search


def _portfolio(search: Search, context: Context, goal: Expr) -> Step | None:
    if context.is_absurd():
        return EVIDENT
    return combine(context, goal, search.budget) or prove_analytic(search, context, goal)


def search_with(budget: Budget) -> Search:
    return Search(budget, _portfolio)
