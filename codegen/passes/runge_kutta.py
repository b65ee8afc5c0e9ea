"""The classical Runge-Kutta method as statements that are run once for each of its four stages."""

from __future__ import annotations

from fractions import Fraction

from codegen import ir
from codegen.ir import Let, Node, Routine, Store
from codegen.passes.schedule import Statement


def runge_kutta(
    routine: Routine, stage: Node, dt: Node
) -> tuple[list[Statement], list[Statement], list[Let]]:
    """One stage of the classical method, the statements that start it, and the arrays that it keeps."""

    def during(number: int, then: Node, otherwise: Node) -> Node:
        return ir.apply("where", ir.apply("==", stage, ir.number(number)), then, otherwise)

    half = ir.mul(ir.number(Fraction(1, 2)), dt)
    span = Let(ir.temporary("span"), (), during(2, dt, half))
    sixth = Let(ir.temporary("sixth"), (), ir.mul(dt, ir.power(ir.number(6), -1)))
    slopes, stores, start, kept = [], [], [], []
    for store in routine.stores:
        axes, point = store.target.free, store.target
        slope = Let(ir.temporary(f"{store.name}_dot"), axes, store.value)
        origin, total = (
            Let(ir.temporary(f"{store.name}_{hint}"), axes, ir.ZERO) for hint in ("start", "total")
        )
        end = ir.add(origin.entry, ir.mul(sixth.entry, ir.add(total.entry, slope.entry)))
        stores += [
            Store(point, during(3, end, ir.add(origin.entry, ir.mul(span.entry, slope.entry)))),
            Store(
                total.entry, during(0, slope.entry, ir.add(total.entry, ir.mul(ir.number(2), slope.entry)))
            ),
            Store(origin.entry, during(3, point, origin.entry)),
        ]
        slopes.append(slope)
        start.append(Store(origin.entry, point))
        kept += [origin, total]
    return [span, sixth, *routine.lets, *slopes, *stores], list(start), kept
