"""Arranges the statements of a compiled loop into as few nests of loops as their dependences allow."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from codegen import ir
from codegen.ir import Index, Let, Node, Routine, Store
from codegen.passes.contract import is_matrix_product

Statement = Let | Store

ON_LANES = ir.RELATIONS | {"add", "mul", "where", "and", "or", "not", "exp", "sigmoid", "tanh", "relu"}
ON_LANES |= {"abs", "sign", "min", "max", "sum", "dot"}
NOT_COMPILED = frozenset({"solve", "invertible", "integral", "call", "field"})
HIGHEST_POWER = 8


@dataclass
class Nest:
    """Statements that share their loops. With `lanes`, the innermost loop takes several entries at a time."""

    sizes: tuple[object, ...] | None  # None: the statement makes its own loops
    lanes: bool
    guard: Node | None
    statements: list[Statement]


def is_compilable(routine: Routine) -> bool:
    return not any(node.op in NOT_COMPILED for node in ir.walk(*routine.values))


def is_gemm(node: Node) -> bool:
    return is_matrix_product(node) and len(node.axes) == 2


def is_plain(node: Node) -> bool:
    """Whether the node is a whole array."""
    return node.op == "ref" and len(node.axes) == len(node.args) > 0


def stands_apart(node: Node, parent: Node | None) -> bool:
    """What gets a statement of its own: reductions, and what a larger loop would compute over and over."""
    if node.op == "array" or len(node.axes) < len(node.free):
        return False
    if node.op in ir.REDUCTIONS:
        return True
    if parent is None or node.op in ir.LEAVES or ir.is_divisor(node):
        return parent is not None and is_gemm(parent) and not is_plain(node)
    spread = len(parent.axes) + len(parent.binds) > len(node.axes)
    return is_gemm(parent) or (spread and bool(node.names) and ir.unsigned(node)[1].op not in ir.LEAVES)


def written(statement: Statement) -> Node:
    return statement.target if isinstance(statement, Store) else statement.entry


def is_total(statement: Statement) -> bool:
    """Whether the statement reduces its loops to one number."""
    return statement.value.op in ir.REDUCTIONS and not written(statement).free


def loops(statement: Statement) -> tuple[Index, ...]:
    return ir.stored_order(*statement.value.args) if is_total(statement) else written(statement).free


def fits_lanes(node: Node, index: Index) -> bool:
    """Whether neighbouring values of the index can be computed together."""
    if index not in node.axes:
        return True
    if node.op == "ref":
        return [arg.data for arg in node.args].index(index) == len(node.args) - 1
    if node.op == "pow":
        exponent = abs(node.args[1].data) if node.args[1].op == "number" else None
        return exponent in (0.5, *range(1, HIGHEST_POWER + 1)) and fits_lanes(node.args[0], index)
    return node.op in ON_LANES and all(fits_lanes(arg, index) for arg in node.args)


def matrix_vector(statement: Statement, owned: Container[str] | None = None) -> tuple[Node, Node] | None:
    """The operands, if the statement is the product of a vector with a matrix, one of `owned`."""
    value = statement.value
    if is_matrix_product(value) and len(value.axes) == 1 and loops(statement) == value.free:
        vector, matrix = sorted(value.args, key=lambda arg: len(arg.axes))
        if is_plain(vector) and is_plain(matrix) and (owned is None or matrix.data in owned):
            return matrix, vector
    return None


def reads(statement: Statement) -> list[Node]:
    return [node for node in ir.walk(*statement.reads) if node.op == "ref"]


def schedule(statements: Iterable[Statement], owned: set[str], riders: Mapping[str, Store]) -> list[Nest]:
    """Puts each statement in the last nest of its shape that it reaches without passing one that it needs.

    `riders` are the updates that products make on their way.
    """

    def effects(statement: Statement) -> list[Statement]:
        return [statement, riders[statement.name]] if statement.name in riders else [statement]

    riding = set(map(id, riders.values()))
    nests: list[Nest] = []
    for statement in statements:
        own = _nest_of(statement, owned)
        for nest in reversed(nests):
            alike = own.sizes is not None and (own.sizes, own.lanes, own.guard) == (
                nest.sizes,
                nest.lanes,
                nest.guard,
            )
            pairs = [(a, b) for other in nest.statements for a in effects(other) for b in effects(statement)]
            links = [within and not {id(a), id(b)} & riding for a, b in pairs for within in _links(a, b)]
            if alike and all(links):
                nest.statements.append(statement)
                break
            if links:
                nests.append(own)
                break
        else:
            nests.append(own)
    return nests


def _nest_of(statement: Statement, owned: set[str]) -> Nest:
    guard = statement.guard if isinstance(statement, Store) else None
    axes, value = loops(statement), statement.value
    if is_gemm(value):
        return Nest(None, False, guard, [statement])
    parts = value.args if is_total(statement) else (value, written(statement))
    lanes = bool(axes) and value.op != "peak" and all(fits_lanes(part, axes[-1]) for part in parts)
    return Nest(
        tuple(axis.size for axis in axes), lanes or bool(matrix_vector(statement, owned)), guard, [statement]
    )


def is_pointwise(entry: Node, statement: Statement) -> bool:
    """Whether the entry is the one at the statement's own place in its loops."""
    return entry.args == tuple(map(ir.at, loops(statement)))


def _links(first: Statement, second: Statement) -> list[bool]:
    """For each dependence between two statements, whether it stays within one turn of shared loops."""
    links = []
    for writer, other in ((first, second), (second, first)):
        entry = written(writer)
        for touched in (*reads(other), written(other)):
            if touched.data == entry.data:
                guard = other.guard if isinstance(other, Store) else None
                steers = guard is not None and entry.data in guard.names
                within = is_pointwise(entry, writer) and is_pointwise(touched, other)
                links.append(not steers and (within or not (loops(writer) or loops(other))))
    return links
