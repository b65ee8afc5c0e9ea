"""The kernel trusts the calculus, so each derivative in a proved claim is compared with the evaluator's own."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from random import Random

from flint import arb, ctx

from derive.calculus.calculus import calculus_of
from derive.calculus.graph import OPERATORS
from derive.evaluate.numbers import Undecided, Undefined
from derive.evaluate.sampling import generic_point
from derive.model.model import Claim, Model
from derive.model.text import text

_MAX_CHECKS = 6


def disagreement(model: Model, claim: Claim) -> str | None:
    """An expression whose derived formula has another value than the expression itself, if one is seen."""
    nodes = [
        n
        for n in model.nodes_below(*claim.formulas)
        if isinstance(n, OPERATORS) and all(v.axis for v in n.free)
    ]
    if not nodes:
        return None
    calculus, random = calculus_of(model), Random(0)
    with ctx.workprec(128):
        if (point := generic_point(model, model.least_sizes(claim.formulas), random)) is None:
            return None
        derived = replace(point, derived=calculus.definition)
        for node in islice(nodes, _MAX_CHECKS):
            bound = {v: random.randint(1, point.length(v.axis)) for v in sorted(node.free, key=repr)}
            with suppress(Undecided, Undefined):
                direct, lowered = point.value(node, bound), derived.value(calculus.lower(node), bound)
                if direct != lowered if isinstance(direct, bool) else not arb(direct - lowered).contains(0):
                    return text(node)
    return None
