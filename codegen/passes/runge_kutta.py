"""The classical Runge-Kutta method as the statements of its four stages."""

from fractions import Fraction

from codegen import ir
from codegen.ir import Let, Node, Routine, Store
from codegen.lower import constant
from codegen.passes.schedule import Statement


def without_division(routine: Routine) -> Routine:
    """Multiplies where the author divides by a number. Stages form a chain, and division is slow."""

    def rule(node: Node) -> Node:
        if node.op != "mul":
            return node
        return ir.mul(
            *(part if (value := constant(part)) is None else ir.number(value) for part in node.args)
        )

    return routine.map(ir.rewriter(rule))


def runge_kutta(routine: Routine, dt: Node) -> tuple[list[list[Statement]], list[Let]]:
    """The stages, and the arrays that they keep."""
    half, sixth = (Node("mul", (ir.number(Fraction(1, parts)), dt)) for parts in (2, 6))
    slopes, kept = [], []
    stages: list[list[Statement]] = [[], [], [], []]
    for store in routine.stores:
        axes, point = store.target.free, store.target
        slopes.append(Let(ir.temporary(f"{store.name}_dot"), axes, store.value))
        kept += [Let(ir.temporary(f"{store.name}_{hint}"), axes, ir.ZERO) for hint in ("start", "total")]
        slope, start, total = (let.entry for let in (slopes[-1], *kept[-2:]))
        twice = Store(total, ir.mul(ir.number(2), slope), adds=True)
        changes = [(half, slope), (half, slope), (dt, slope), (sixth, ir.add(total, slope))]
        before: list[list[Statement]] = [[Store(start, point), Store(total, slope)], [twice], [twice], []]
        for stage, first, change in zip(stages, before, changes, strict=True):
            stage += [*first, Store(point, ir.add(start, Node("mul", change)))]
    return [[*routine.lets, *slopes, *stage] for stage in stages], kept
