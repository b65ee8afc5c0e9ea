"""Carries a rank-one update over to the next step, where it shares a sweep with the first use of its target.

The condition is that the increment is a product of vectors and scalars. Those are kept for one step.

If one of the vectors is a sample x, and the matrix is used for nothing but its product with x, updates can
wait longer. For a block of rows, x_s (W + sum_t x_t g_t) = x_s W + sum_t (x_s . x_t) g_t over t < s, and both
x W and the block's update are products of matrices.
"""

from dataclasses import dataclass, field

from codegen import ir
from codegen.ir import Let, Node, Routine, Store
from codegen.passes.schedule import Statement, is_plain, is_total, matrix_vector
from codegen.passes.share import describe

BLOCK = 32


@dataclass(frozen=True)
class Delay:
    """An update that may wait for a block of rows. The sizes decide, when the loop runs, whether it does."""

    matrix: str
    turned: bool  # the matrix has the axis of the sample second
    sample: Node
    factor: Node
    ahead: Let  # each row of the block times the matrix
    gram: Let  # each row times each other
    late: Let  # the factors that wait


@dataclass
class Carried:
    """A step's statements, and what must happen around them."""

    statements: list[Statement]
    riders: dict[str, Store] = field(default_factory=dict)  # updates made by the product of this name
    delays: dict[str, Delay] = field(default_factory=dict)  # by the same names
    rows: dict[str, str] = field(default_factory=dict)  # names for the samples of the step before
    kept: list[Let] = field(default_factory=list)  # factors that wait for the next step; 0 at first
    flush: list[Statement] = field(default_factory=list)  # ends an epoch


def carry(routine: Routine, samples: set[str]) -> Carried:
    result = Carried([])
    early: list[Statement] = []
    late: list[Statement] = []
    for store in routine.stores:
        user = next((let for let in routine.lets if store.name in let.value.names), None)
        parts = _parts(store, samples)
        rows = [part for part in parts if is_plain(part) and part.data in samples]
        product = matrix_vector(user, [store.name]) if user else None
        by_matrix = len(parts) == 2 and product is not None and len(store.target.args) == 2
        by_vector = len(store.target.args) == 1 and user is not None and is_total(user) and bool(rows)
        if not samples or len(parts) == len(rows) or not (by_matrix or by_vector):
            late.append(store)
            continue
        held = []
        for part in parts:
            name = ir.temporary(f"{ir.spelling(part.data) if part.op == 'ref' else describe(part)}_before")
            held.append(ir.ref(name, *map(ir.at, part.free)))
            if part in rows:
                result.rows[name] = part.data
            else:
                result.kept.append(Let(name, part.free, ir.ZERO))
                late.append(Store(held[-1], part))
        update = Store(store.target, ir.mul(*held), adds=True)
        result.flush.append(update)
        if by_matrix and user:
            result.riders[user.name] = update
            uses = sum(node.op == "ref" and node.data == store.name for node in ir.walk(*routine.values))
            side = product[0].args.index(product[1].args[0]) if product else 0
            if product and uses == 1 and parts[side] in rows and parts[side].data == product[1].data:
                result.delays[user.name] = _delay(store.name, bool(side), parts[side], held[1 - side])
        else:
            early.append(update)
    result.flush += [Store(let.entry, ir.ZERO) for let in result.kept]
    result.statements = [*early, *routine.lets, *late]
    return result


def _delay(matrix: str, turned: bool, sample: Node, factor: Node) -> Delay:
    s, t = ir.Index("s", BLOCK), ir.Index("t", BLOCK)
    shapes = {"ahead": (s, *factor.free), "gram": (s, t), "late": (s, *factor.free)}
    arrays = (Let(ir.temporary(f"{matrix}_{hint}"), axes, ir.ZERO) for hint, axes in shapes.items())
    return Delay(matrix, turned, sample, factor, *arrays)


def _parts(store: Store, samples: set[str]) -> list[Node]:
    """The factors of a plain increment: one vector for each axis, or for a vector also one scalar."""
    if not (store.adds and store.whole and store.guard is None and store.target.args):
        return []
    factors = ir.factors(store.value)
    scalar = ir.mul(*(factor for factor in factors if not factor.axes))
    vectors = [ir.mul(*(factor for factor in factors if factor.axes == {axis})) for axis in store.target.free]
    if any(len(factor.axes) > 1 for factor in factors) or not all(vector.axes for vector in vectors):
        return []
    if len(vectors) == 1:
        return [scalar, *vectors]
    # A symmetric product must be rounded alike on both sides of the diagonal.
    if len(vectors) > 2 or vectors[0].pattern == vectors[1].pattern:
        return []
    plain = is_plain(vectors[1]) and vectors[1].data in samples
    return [ir.mul(scalar, vectors[0]), vectors[1]] if plain else [vectors[0], ir.mul(scalar, vectors[1])]
