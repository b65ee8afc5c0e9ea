"""A definition such as exp(-(a - b)^2), left as a name for a number in (0, 1].

The canonical form would split it into a product of exponentials, none of which has that bound.
"""

from collections.abc import Iterator

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.search import Search
from derive.prove.sized.views import new_indices


def _bells(context: Context, goal: e.Expr) -> Iterator[tuple[str, e.Expr, s.Step]]:
    """Each such name, with its bounds and their proof."""
    reached = context.model.reach(goal)
    for name, definition in context.model.definitions.items():
        body = definition.body
        if (
            name in reached
            and isinstance(body, e.Call)
            and body.function == "exp"
            and not definition.is_function
        ):
            indices = new_indices(context, definition.shape, goal)
            value, (u,) = e.Ref(name, indices), definition.at(indices).children
            if 1 not in context.algebra.signs(u) and len(context.algebra.normal(u).terms) > 1:
                bounds = e.for_all(indices, e.all_of(e.compare(value, ">"), e.compare(value, "<=", 1)))
                lemma = s.Lemma("exp-at-most-one", (("u", u),), s.EVIDENT)
                yield name, bounds, s.Fix(indices, lemma) if indices else lemma


def by_bells(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    if not (bells := list(_bells(context, goal))):
        return None
    keep = tuple(name for name, _, _ in bells)
    inner = context.assume(*(bounds for _, bounds, _ in bells)).reading(keep=frozenset(keep))
    if (proof := search.prove_within(0.4, inner, goal)) is None:
        return None
    proof = s.Unfold(keep, (), proof)
    for _, bounds, reason in reversed(bells):
        proof = s.Have(bounds, reason, proof)
    return proof
