"""Computes each thing once: small factors before large ones, repeated and constant parts ahead of time."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from codegen import ir
from codegen.ir import Let, Node, Routine

WORDS = {
    "sum": "total",
    "dot": "product",
    "peak": "max",
    "pow": "power",
    "where": "choice",
    "solve": "solved",
}
LONGEST_HINT = 20

type Order = tuple[ir.Index, ...]


def regroup(node: Node) -> Node:
    """Brackets a product so that numbers meet before vectors and vectors before matrices."""
    if node.op == "log" and (rest := ir.beside(node.args[0], ir.ONE)):
        return ir.apply("log1p", rest)
    if (rest := ir.beside(node, ir.MINUS_ONE)) and rest.op == "exp":
        return ir.apply("expm1", rest.args[0])
    if node.op != "mul":
        return node
    minus, node = ir.unsigned(ir.mul(*node.args))
    # The sign stays outside, so that a product and its negative are seen to be the same work.
    return _product([ir.MINUS_ONE] * minus + [_bracketed(node) if node.axes else node])


def _bracketed(node: Node) -> Node:
    groups: dict[frozenset[ir.Index], list[Node]] = {}
    for factor in sorted(ir.factors(node), key=lambda factor: len(factor.axes)):
        groups.setdefault(factor.axes, []).append(factor)
    parts: list[Node] = []
    if is_symmetric(node):
        vectors = [_product(group) for axes, group in groups.items() if axes]
        groups = {frozenset(): groups.get(frozenset(), []), node.axes: [_product(vectors)]}
    divisors: list[Node] = []
    for axes, group in groups.items():
        if all(map(ir.is_divisor, group)):
            divisors += group
            continue
        if all(part.axes <= axes for part in parts):
            group, parts = parts + group, []
        group += [divisor for divisor in divisors if divisor.axes <= axes]
        divisors = [divisor for divisor in divisors if not divisor.axes <= axes]
        parts.append(_product(group))
    if len(parts) == 1 and parts[0].op == "mul":
        parts = list(parts[0].args)
    return _product(parts + divisors)


def is_symmetric(node: Node) -> bool:
    """Whether the product is `c * x[i] * x[j]`. Scaling one vector first would break its symmetry."""
    sides = [[f.pattern for f in ir.factors(node) if f.axes == {axis}] for axis in node.axes]
    plain = all(len(factor.axes) < 2 for factor in ir.factors(node))
    return plain and len(sides) == 2 and sorted(sides[0]) == sorted(sides[1])


def _product(parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Node("mul", tuple(parts))


def _is_trivial(node: Node) -> bool:
    negation = node.op == "mul" and len(node.args) == 2 and node.args[0] == ir.MINUS_ONE
    literal = not node.names and node.op in ("add", "mul") and len(node.axes) < 2
    return negation or literal or node.op in ir.LEAVES or (node.op in ir.RELATIONS and not node.axes)


def _can_stand_alone(node: Node) -> bool:
    return not (
        _is_trivial(node) or ir.is_divisor(node) or node.op == "array" or len(node.axes) < len(node.free)
    )


def describe(node: Node) -> str:
    """A short name for a value that the author did not name."""
    minus, node = ir.unsigned(node)
    words = [ir.spelling(leaf.data) for leaf in ir.walk(node) if leaf.op == "ref"]
    if node.op in ir.BOOLEAN:
        return "condition"
    if node.op == "add" and len(node.args) == 2 and len(words) == 2:
        hint = ("_minus_" if ir.unsigned(node.args[1])[0] else "_plus_").join(words)
    elif node.op in ("add", "mul", "dot"):
        hint = "_".join(words) if len(words) == 2 and node.op != "add" else WORDS.get(node.op, "term")
    else:
        key = node.data[0] if node.op == "field" else node.data if node.op == "call" else None
        hint = "_".join([*(key or [WORDS.get(node.op, node.op)]), *words[:1]])
    hint = hint if len(hint) <= LONGEST_HINT else WORDS.get(node.op, "term")
    return f"minus_{hint}" if minus else hint


def share(
    routine: Routine,
    varying: set[str] | None = None,
    apart: Callable[[Node, Node | None], bool] = lambda node, parent: False,
) -> Routine:
    """Names what is needed twice, what must stand `apart`, and in a loop what no `varying` name enters."""
    routine = routine.map(ir.rewriter(regroup))
    moving = None if varying is None else routine.depending_on(varying)
    counts: Counter[str] = Counter()
    stack = routine.values
    while stack:
        node = stack.pop()
        assert node.op not in ir.REDUCTIONS or all(arg.axes >= set(node.binds) for arg in node.args), node
        counts[node.pattern] += 1
        if counts[node.pattern] == 1 or not _can_stand_alone(node):
            stack += node.args

    lets: list[Let] = []
    known: dict[str, tuple[str, list[int]]] = {}

    def is_steady(node: Node) -> bool:
        return moving is not None and moving.isdisjoint(node.names)

    def inside(node: Node, wanted: Order) -> Node:
        return ir.rebuilt(node, (visit(arg, wanted, node) for arg in node.args))

    def name(node: Node, let: Let) -> None:
        lets.append(let)
        if node.axes == set(let.axes) and node.op not in ir.LEAVES:
            known.setdefault(node.pattern, (let.name, [node.free.index(axis) for axis in let.axes]))

    def visit(node: Node, wanted: Order, parent: Node | None = None) -> Node:
        if node.op in ir.LEAVES and not apart(node, parent):
            return node
        if node.op in ir.LEAVES:
            lets.append(Let(ir.temporary(describe(node)), node.free, node))
            return lets[-1].entry
        if node.pattern not in known:
            hoisted = is_steady(node) and not (parent and is_steady(parent))
            repeated = counts[node.pattern] > 1
            if not (apart(node, parent) or (_can_stand_alone(node) and (hoisted or repeated))):
                return inside(node, wanted)
            # A product of matrices can be made either way round, so it is laid out as its reader is.
            is_free = node.op == "dot" and node.axes == set(wanted)
            axes = wanted if is_free else ir.stored_order(node)
            name(node, Let(ir.temporary(describe(node)), axes, inside(node, axes)))
        label, places = known[node.pattern]
        return ir.ref(label, *(ir.at(node.free[place]) for place in places))

    for let in routine.lets:
        # A value that lacks some of its axes is broadcast, so it is no stand-in for the bare expression.
        bare = let.value.pattern in known or let.value.axes != set(let.axes)
        name(let.value, Let(let.name, let.axes, (visit if bare else inside)(let.value, let.axes)))
    stores = tuple(store.map(partial(visit, wanted=store.target.free)) for store in routine.stores)
    return Routine(tuple(lets), stores)
