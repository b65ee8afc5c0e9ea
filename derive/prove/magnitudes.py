"""A bound on an absolute value is two linear bounds, so it never needs a case split."""

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.lemmas import lemma_facts
from derive.prove.search import Search


def magnitude_bound(fact: e.Expr) -> tuple[e.Expr, str, e.Expr] | None:
    """The u, the `<` or `<=`, and the c of a fact that says `abs(u) <= c`."""
    match fact:
        case e.Cmp("<" | "<=" as op, e.Call("abs", (u,)), limit):
            return u, op, limit
        case e.Cmp(">" | ">=" as op, limit, e.Call("abs", (u,))):
            return u, e.MIRRORED[op], limit
    return None


def linear_bounds(fact: s.Fact) -> list[s.Fact]:
    """From `abs(u) <= c`: `u <= c` and `-u <= c`. From any other fact, nothing."""
    if not (parts := magnitude_bound(fact.formula)):
        return []
    u, op, limit = parts
    name = "abs-below" if op == "<" else "abs-at-most"
    return lemma_facts(name, s.Have(fact.formula, fact.proof, s.EVIDENT), u=u, c=limit)


def is_open_magnitude(context: Context, goal: e.Expr) -> bool:
    """Whether the goal bounds the absolute value of something that may have either sign."""
    parts = magnitude_bound(goal)
    return parts is not None and context.algebra.signs(parts[0]) >= {-1, 1}


def by_both_signs(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    parts = magnitude_bound(goal)
    assert parts
    u, op, limit = parts
    name = "abs-strictly-within" if op == "<" else "abs-within"
    above = search.prove(context, e.Cmp(op, u, limit))
    below = above and search.prove(context, e.Cmp(op, -u, limit))
    return s.Lemma(name, (("u", u), ("c", limit)), s.Each((above, below))) if above and below else None
