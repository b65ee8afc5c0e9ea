"""Finds where a value may be undefined or overflow: harmless in a branch that is not taken, if kept there."""

from codegen import ir
from codegen.ir import Node, Routine

PARTIAL = frozenset(
    {"log", "log1p", "exp", "expm1", "sinh", "cosh", "tan", "solve", "integral", "call", "field"}
)


def is_partial(node: Node, partial_names: set[str]) -> bool:
    return not partial_names.isdisjoint(node.names) or any(map(_may_fail, ir.walk(node)))


def _may_fail(node: Node) -> bool:
    if node.op != "pow":
        return node.op in PARTIAL
    base, exponent = node.args
    if exponent.op != "number":
        return True
    whole = exponent.data.denominator == 1 and exponent.data >= 0
    return not (whole or base.op == "size" or (base.op == "number" and base.data > 0))


def partial_names(routine: Routine) -> set[str]:
    names: set[str] = set()
    for let in routine.lets:
        if is_partial(let.value, names):
            names.add(let.name)
    return names


def is_guarded(routine: Routine) -> bool:
    """Whether something may fail and do no harm: in a branch not taken, or by overflow in a divisor."""
    names, nodes = partial_names(routine), list(ir.walk(*routine.values))
    branches = (branch for node in nodes if node.op in ("where", "and", "or") for branch in node.args[1:])
    divisors = (node.args[0] for node in nodes if ir.is_divisor(node) and node.args[0].op == "add")
    overflows = any(
        factor.op == "exp" for each in divisors for term in each.args for factor in ir.factors(term)
    )
    return overflows or any(is_partial(branch, names) for branch in branches)
