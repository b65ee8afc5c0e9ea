"""Decides which definitions are worth an array of their own, and how much of each."""

from collections import Counter, defaultdict
from collections.abc import Callable

from codegen import ir
from codegen.ir import Let, Node, Routine

MOST_ROWS = 4


def is_outer(node: Node) -> bool:
    """Whether the node has more axes than any array that it is made of."""
    if node.op == "ref" or node.op in ir.REDUCTIONS or len(node.axes) < 2:
        return False
    return all(arg.axes != node.axes or is_outer(arg) for arg in node.args)


def delta(node: Node) -> tuple[Node, Node, Node] | None:
    """For `where(a == b, value, 0)` with a and b on one axis: a, b and the value."""
    if node.op != "where" or node.args[0].op not in ("==", "!="):
        return None
    value, otherwise = node.args[1:] if node.args[0].op == "==" else node.args[:0:-1]
    a, b = node.args[0].args
    sizes = [s.data.size if s.op == "index" else s.data[1] if s.op == "position" else None for s in (a, b)]
    return (a, b, value) if otherwise == ir.ZERO and sizes[0] is not None and sizes[0] == sizes[1] else None


def unfold(routine: Routine, wanted: Callable[[Let, int], bool]) -> Routine:
    """Writes a value out where it is used, if that is `wanted` of it and its number of uses."""
    uses = Counter(node.data for node in ir.walk(*routine.values) if node.op == "ref")
    unfolded: dict[str, Let] = {}

    def rule(node: Node) -> Node:
        if node.op == "ref" and node.data in unfolded:
            return unfolded[node.data].read(node.args)
        return ir.mul(*node.args) if node.op == "mul" else node

    rewriter = ir.rewriter(rule)

    def rewrite(node: Node) -> Node:
        return node if node.names.isdisjoint(unfolded) else rewriter(node)

    kept = []
    for let in routine.lets:
        let = Let(let.name, let.axes, rewrite(let.value))
        if wanted(let, uses[let.name]):
            unfolded[let.name] = let
        else:
            kept.append(let)
    return Routine(tuple(kept), tuple(store.map(rewrite) for store in routine.stores))


def unfold_wasteful(routine: Routine, public: frozenset[str]) -> Routine:
    """Unfolds outer products, which a sum may never need whole, and derived values that are trivial."""

    def wanted(let: Let, uses: int) -> bool:
        value, derived = let.value, let.name not in public
        if value.op in ("add", "mul", "where") and is_outer(value):
            return uses == 1 or len(let.axes) > 2 or (derived and value.op == "mul")
        terms = value.args if value.op == "add" else (value,)
        sparse = any(delta(factor) for term in terms for factor in ir.factors(term))
        return derived and (ir.unsigned(value)[1].op in ir.LEAVES or (sparse and uses == 1))

    return unfold(routine, wanted)


def unfold_into_results(routine: Routine) -> Routine:
    """Unfolds an array that only one result reads, so that it is not computed when that update is skipped."""
    read = {name for store in routine.stores for name in store.value.names}

    def wanted(let: Let, uses: int) -> bool:
        # A contraction counts on its operands having every axis that it sums over.
        return uses == 1 and let.name in read and 0 < len(let.axes) == len(let.value.axes)

    return unfold(routine, wanted)


def narrow(routine: Routine) -> Routine:
    """Computes only the rows or entries of a value that are read, as `h[k]` is in an asynchronous update."""
    reads: dict[str, dict[tuple[Node | None, ...], None]] = defaultdict(dict)
    parts: dict[tuple[str, tuple[Node | None, ...]], str] = {}

    def fixed(node: Node) -> tuple[Node | None, ...]:
        return tuple(None if subscript.free else subscript for subscript in node.args)

    def note(*values: Node) -> None:
        for node in ir.walk(*values):
            if node.op == "ref":
                reads[node.data][fixed(node)] = None

    note(*(node for store in routine.stores for node in store.reads))
    lets = []
    for let in reversed(routine.lets):
        rows = list(reads[let.name])
        pieces = [let]
        if all(any(row) for row in rows) and len(rows) <= MOST_ROWS:
            pieces = [_row(let, row) for row in reversed(rows)]
            parts |= {(let.name, row): piece.name for row, piece in zip(rows[::-1], pieces, strict=True)}
        lets += pieces
        note(*(piece.value for piece in pieces))

    def rule(node: Node) -> Node:
        part = parts.get((node.data, fixed(node))) if node.op == "ref" else None
        return node if part is None else ir.ref(part, *(each for each in node.args if each.free))

    return Routine(tuple(reversed(lets)), routine.stores).map(ir.rewriter(rule)) if parts else routine


def _row(let: Let, row: tuple[Node | None, ...]) -> Let:
    labels = [str(each.data[0] if each.op == "position" else each.data) for each in row if each]
    pairs = list(zip(let.axes, row, strict=True))
    value = let.read(each or ir.at(axis) for axis, each in pairs)
    name = ir.temporary("_".join([ir.spelling(let.name), *labels]))
    return Let(name, tuple(axis for axis, each in pairs if not each), value)
