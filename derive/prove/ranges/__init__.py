"""`find` claims: guess the range from small cases, then prove it sufficient and, if it is, necessary."""

from dataclasses import replace

import numpy as np

from derive.kernel.context import Invalid
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.model.text import text
from derive.prove.budget import Budget
from derive.prove.verdict import Verdict
lazy from derive.prove.driver import settle
lazy from derive.prove.ranges.search import Search


def decide_range(model: Model, claim: Claim, budget: Budget) -> Verdict:
    try:
        with np.errstate(all="ignore"):
            search = Search(model, claim)
            if verdict := search.run(budget.share(0.95)):
                return verdict
    except (Invalid, TooLarge, RecursionError) as error:
        return Verdict(claim.id, "unknown", claim.expect, reason=str(error))
    possible = settle(model, replace(claim, find=None, show=e.TRUE), budget)
    if possible.verdict == "vacuous":
        return possible
    if search.guesses:
        reason = f"`{text(search.guesses[0])}` is likely, but was not proved"
    else:
        reason = f"no value of `{claim.find}` was found for which the claim holds"
    return Verdict(claim.id, "unknown", claim.expect, reason=reason)
