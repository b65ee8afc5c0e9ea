"""Which sizes to try at each effort, smallest first."""

from collections.abc import Iterator, Mapping
from itertools import islice, product
from math import prod

from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.model import Claim, Model
from derive.prove.refute.layout import Plan
from derive.prove.refute.problem import reached_symbols

Lengths = dict[e.Axis, int]

# By effort.
_EQUAL_SIZES = ((1, 2, 3), (1, 2, 3, 4), (2, 3, 5, 1, 8, 13, 30, 64, 300))
_MIXED_SIZES = (4, 8, 12)
_STEPS = ((0, 1, 2), (1, 2, 3, 5), (1, 2, 3, 4, 6, 9))
_LISTED_AND_BLOCKS = (((0, 1), (1, 1)), ((0, 1), (1, 1), (0, 2)), ((1, 1), (0, 2), (2, 2)))
_MOST_ENTRIES = (300, 3_000, 20_000)  # that get unknowns of their own

_LONGEST = {1: 3000, 2: 130, 3: 30}  # by how deeply loops over an axis nest: the kernel runs them all
_LONG_AXIS = 12  # a longer one of fixed length is also tried as a block
_MAX_POINT_ENTRIES = 20_000


def fixed_entries(model: Model, claim: Claim) -> int:
    """How many numbers a point has, if every named size is 1."""
    shapes = (symbol.shape for symbol in reached_symbols(model, claim))
    return sum(prod(axis for axis in shape if isinstance(axis, int)) for shape in shapes)


def plans(model: Model, claim: Claim, effort: int, refuting: bool) -> Iterator[Plan]:
    if (entries := fixed_entries(model, claim)) > _MAX_POINT_ENTRIES:
        return
    symbols, least = reached_symbols(model, claim), Context.of(model, claim).algebra.least
    free: Lengths = {s.name: least[s.name] for s in symbols if s.is_size and s.name not in claim.sizes}
    given: Lengths = dict(claim.sizes.items())
    has_indices = any(s.domain.index is not None and s.name not in claim.fixed for s in symbols)
    has_choices = has_indices or (effort > 0 and any(symbol.is_unspecified for symbol in symbols))
    variants = range(2 + effort * has_indices if has_choices else 1)
    is_run = bool(claim.under and refuting)

    axes = dict.fromkeys(axis for symbol in symbols for axis in symbol.shape if isinstance(axis, int))
    named: Lengths = {axis: max(1, _named(model, claim, axis)) for axis in axes}
    if (long := {axis: n for axis, n in named.items() if int(axis) > n + _LONG_AXIS}) and not claim.fixed:
        for sizes in _small_sizes(free, effort)[:2]:
            yield Plan({**sizes, **long}, dict.fromkeys(long, 1))
    for steps in (_STEPS[effort] if is_run else (0,)) if entries <= _MOST_ENTRIES[effort] else ():
        for sizes in _small_sizes(free, effort)[: 3 if steps else None]:
            yield from (Plan({**sizes, **given}, steps=steps, variant=variant) for variant in variants)
    if not free or is_run:
        return
    groups = [tuple(free), *((axis,) for axis in free if effort and len(free) > 1)]
    for (extra, blocks), group in product(_LISTED_AND_BLOCKS[effort], groups):
        listed = {**free, **{axis: max(extra, _named(model, claim, axis)) for axis in group}, **given}
        depth = sum(_nesting(model, claim, axis) for axis in group)
        yield Plan(listed, dict.fromkeys(group, blocks), _LONGEST.get(depth, 12) // blocks)


def _small_sizes(least: Mapping[e.Axis, int], effort: int) -> list[Lengths]:
    """Equal sizes, and sizes that differ."""
    equal = [(length,) * len(least) for length in _EQUAL_SIZES[effort]]
    mixed = sorted(islice(product((1, 2, 3), repeat=len(least)), 300), key=sum)[: _MIXED_SIZES[effort]]
    rows = sorted([*equal, *mixed], key=sum) if effort < 2 else [*equal[:4], *mixed, *equal[4:]]
    fitted = (tuple(map(max, least.values(), row, strict=True)) for row in rows)
    return [dict(zip(least, row, strict=True)) for row in dict.fromkeys(fitted)]


def _nesting(model: Model, claim: Claim, axis: e.Axis) -> int:
    nodes = model.nodes_below(*claim.formulas)
    binders = (node for node in nodes if isinstance(node, e.Binder))
    depths = [sum(v.axis == axis for v in (*node.vars, *node.free)) for node in binders]
    depths += [model.shape_of(name).count(axis) for name in model.reach(*claim.formulas)]
    return max([1, *depths]) + any(isinstance(node, e.Grad) for node in nodes)


def _named(model: Model, claim: Claim, axis: e.Axis) -> int:
    """How many positions must be listed: those up to a written subscript, and one for each index symbol."""
    nodes = model.nodes_below(*claim.formulas)
    subs = [sub for node in nodes for on, sub in model.subscripts(node) if on == axis]
    indices = [node for node in nodes if isinstance(node, e.Ref) and model.axis_of(node) == axis]
    subs += [claim.fixed[index.name] for index in indices if index.name in claim.fixed]
    return max([len(indices), *(int(sub.value) for sub in subs if isinstance(sub, e.Num))])
