"""Which sizes to try at each effort, smallest first."""

from collections.abc import Iterator, Mapping
from itertools import islice, product

from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.model import Claim, Model
from derive.prove.refute.layout import Plan
from derive.prove.refute.problem import reached_symbols

_LONGEST = {1: 3000, 2: 130, 3: 30}  # by how deeply loops over an axis nest: the kernel runs them all
_STEPS = ((0, 1, 2), (1, 2, 3, 5), (1, 2, 3, 4, 6, 9))


def _nesting(model: Model, claim: Claim, axis: str) -> int:
    nodes = model.nodes_below(*claim.formulas)
    binders = (node for node in nodes if isinstance(node, e.Binder))
    depths = [sum(v.axis == axis for v in (*node.vars, *node.free)) for node in binders]
    depths += [model.shape_of(name).count(axis) for name in model.reach(*claim.formulas)]
    return max([1, *depths]) + any(isinstance(node, e.Grad) for node in nodes)


def _small_sizes(least: Mapping[str, int], effort: int) -> list[dict[str, int]]:
    """Equal sizes, then sizes that differ."""
    equal = [
        [length] * len(least)
        for length in ((1, 2, 3), (1, 2, 3, 4), (2, 3, 5, 1, 8, 13, 30, 64, 300))[effort]
    ]
    mixed = sorted(islice(product((1, 2, 3), repeat=len(least)), 300), key=sum)[: (4, 8, 12)[effort]]
    rows = sorted([*equal, *map(list, mixed)], key=sum) if effort < 2 else [*equal, *map(list, mixed)]
    fitted = (
        tuple(max(low, length) for low, length in zip(least.values(), row, strict=True)) for row in rows
    )
    return [dict(zip(least, row, strict=True)) for row in dict.fromkeys(fitted)]


def plans(model: Model, claim: Claim, effort: int, refuting: bool) -> Iterator[Plan]:
    symbols, least = reached_symbols(model, claim), Context.of(model, claim).algebra.least
    free = {s.name: least[s.name] for s in symbols if s.is_size and s.name not in claim.sizes}
    indices = [s for s in symbols if s.domain.index is not None and s.name not in claim.fixed]
    has_choices = bool(indices) or (effort > 0 and any(symbol.is_unspecified for symbol in symbols))
    variants = range(2 + effort * bool(indices)) if has_choices else range(1)
    for steps in _STEPS[effort] if claim.under and refuting else (0,):
        for sizes in _small_sizes(free, effort)[: 3 if steps else None]:
            yield from (Plan({**sizes, **claim.sizes}, steps=steps, variant=v) for v in variants)
    if not free or (claim.under and refuting):
        return
    groups = [tuple(free), *((axis,) for axis in free if effort and len(free) > 1)]
    for (extra, blocks), axes in product(
        (((0, 1), (1, 1)), ((0, 1), (1, 1), (0, 2)), ((1, 1), (0, 2), (2, 2)))[effort], groups
    ):
        # A subscript that is written, or an index symbol, needs a position of its own.
        listed = {
            axis: low if axis not in axes else max(extra, _named(model, claim, axis, low))
            for axis, low in free.items()
        }
        depth = sum(_nesting(model, claim, axis) for axis in axes)
        yield Plan({**listed, **claim.sizes}, dict.fromkeys(axes, blocks), _LONGEST.get(depth, 12) // blocks)


def _named(model: Model, claim: Claim, axis: str, least: int) -> int:
    nodes = model.nodes_below(*claim.formulas)
    subs = {
        sub
        for node in nodes
        for on, sub in model.subscripts(node)
        if on == axis and not isinstance(sub, e.Var)
    }
    is_indexed = any(model.axis_of(node) == axis for node in nodes if isinstance(node, e.Ref))
    return max(least, len(subs)) if subs or is_indexed else 0
