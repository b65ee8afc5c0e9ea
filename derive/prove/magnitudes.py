"""A bound on an absolute value is two linear bounds, so it never needs a case split."""

from fractions import Fraction
from typing import cast

from derive.kernel import steps as s
from derive.model import expr as e


def magnitude_bound(fact: e.Expr) -> tuple[e.Expr, str, e.Expr] | None:
    """The u, the `<` or `<=`, and the c of a fact that says `abs(u) <= c`."""
    match fact:
        case e.Cmp("<" | "<=" as op, e.Call("abs", (u,)), limit):
            return u, op, limit
        case e.Cmp(">" | ">=" as op, limit, e.Call("abs", (u,))):
            return u, e.MIRRORED[op], limit
    return None


def within_magnitude(u: e.Expr) -> list[s.Fact]:
    """abs(u) >= u, and abs(u) >= -u."""
    lemma = s.Lemma("abs-bounds", (("u", u),), s.EVIDENT)
    return [s.Fact(e.Cmp(">=", e.call("abs", u), side), lemma) for side in (u, -u)]


def linear_bounds(fact: s.Fact) -> list[s.Fact]:
    """From `abs(u) <= c`: `u <= c` and `-u <= c`. From any other fact, nothing."""
    if not (parts := magnitude_bound(fact.formula)):
        return []
    (u, op, limit), found = parts, []
    for within in within_magnitude(u):
        bound = e.Cmp(op, within.formula.right, limit)
        addends = (fact, within, s.Fact(cast(e.Cmp, e.negate(bound)), s.EVIDENT))
        proof = s.Combine(tuple(s.Product(((Fraction(1), e.ONE),), (each,)) for each in addends), ())
        found.append(s.Fact(bound, proof))
    return found
