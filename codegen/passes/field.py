"""Keeps `w @ v` up to date when a step changes one entry of `v` and reads one entry of the product.

The kept value carries rounding errors of its own, so it may only steer comparisons, and only through
monotone functions. Each is made at both ends of an error bound, and if the ends disagree the value is
computed afresh. The decisions are then those that the plain loop takes.
"""

from dataclasses import dataclass
from functools import reduce

from codegen import ir
from codegen.ir import Let, Node, Routine, Store

MONOTONE = frozenset(
    {"add", "mul", "exp", "sigmoid", "tanh", "atan", "sinh", "softplus", "relu", "min", "max"}
)


@dataclass(frozen=True)
class Field:
    """`let` is entry `row` of the product of `matrix` with the vector that `store` changes."""

    let: Let
    matrix: str
    turned: bool  # the matrix has the summed index first
    row: Node
    store: Store
    kept: Let  # the whole product
    slack: str  # the name of the error bound in `near`
    near: Node


def find_field(routine: Routine, varying: set[str]) -> Field | None:
    for let in routine.lets:
        if let.value.op != "dot" or let.axes or len(let.value.args) != 2 or len(let.value.binds) != 1:
            continue
        vector, matrix = sorted(let.value.args, key=lambda arg: len(arg.args))
        if (vector.op, len(vector.args), matrix.op, len(matrix.args)) != ("ref", 1, "ref", 2):
            continue
        rows = [subscript for subscript in matrix.args if subscript.op == "position"]
        stores = [store for store in routine.stores if store.name == vector.data]
        if matrix.data in varying or len(rows) != 1 or len(stores) != 1 or stores[0].target.free:
            continue
        slack = ir.temporary("slack")
        if near := _near(routine, let, ir.ref(slack)):
            kept = Let(ir.temporary("field"), (ir.Index("k", rows[0].data[1]),), ir.ZERO)
            return Field(let, matrix.data, matrix.args[1] == rows[0], rows[0], stores[0], kept, slack, near)
    return None


def stages(routine: Routine, field: Field) -> list[list[Let | Store]]:
    """What does not need the field, its computation afresh, and the rest."""
    later = routine.depending_on([field.let.name])
    rest = [let for let in routine.lets if let.name in later and let is not field.let]
    return [[let for let in routine.lets if let.name not in later], [field.let], [*rest, *routine.stores]]


def _near(routine: Routine, let: Let, slack: Node) -> Node | None:
    """Whether an error of `slack` could change a decision; None if the value does more than decide."""
    tainted = routine.depending_on([let.name])
    values = {each.name: each for each in routine.lets if each.name in tainted and each is not let}
    if any(each.axes for each in values.values()):
        return None
    unfolded: dict[str, Node] = {}
    unfold = ir.rewriter(lambda node: unfolded.get(node.data, node) if node.op == "ref" else node)
    for name, each in values.items():
        unfolded[name] = unfold(each.value)
    margins: dict[Node, None] = {}

    def only_decides(node: Node) -> bool:
        if let.name not in node.names:
            return True
        if node.op in ir.RELATIONS or node.op == "sign":
            margin = node.args[0] if node.op == "sign" else ir.add(node.args[0], ir.negative(node.args[1]))
            if _is_monotone(margin, let.name):
                margins[margin] = None
                return True
        return node.op != "ref" and all(map(only_decides, node.args))

    if not all(only_decides(unfold(node)) for store in routine.stores for node in store.reads):
        return None
    if not margins or any(node.op in ir.REDUCTIONS or node.free for node in ir.walk(*margins)):
        return None

    def moved(margin: Node, by: Node) -> Node:
        return ir.rewriter(lambda node: ir.add(node, by) if node == let.entry else node)(margin)

    def crosses(margin: Node) -> Node:
        ends = ir.mul(moved(margin, ir.negative(slack)), moved(margin, slack))
        return ir.apply("not", ir.apply(">", ends, ir.ZERO))

    return reduce(lambda a, b: ir.apply("or", a, b), map(crosses, margins))


def _is_monotone(node: Node, name: str) -> bool:
    """Whether the name occurs once, under monotone functions only."""
    inner = [arg for arg in node.args if name in arg.names]
    return node.op == "ref" or (node.op in MONOTONE and len(inner) == 1 and _is_monotone(inner[0], name))
