"""Prepares a step for a loop that owns its state: increments, skipped updates, and a safe order of writes."""

from collections import Counter
from dataclasses import replace

from codegen import ir
from codegen.ir import Let, Node, Routine, Store

SWITCHES = frozenset({"where", "sign", "relu", "max", "min"})


def increments(routine: Routine) -> Routine:
    """Writes `w = w + change` as an increment, guarded if a scalar switch can make the change vanish."""
    switches: set[str] = set()
    for let in routine.lets:
        if not let.axes and _is_switch(let.value, switches):
            switches.add(let.name)
    writes = Counter(store.name for store in routine.stores)
    stores = tuple(_increment(s, switches) if writes[s.name] == 1 else s for s in routine.stores)
    return Routine(routine.lets, stores)


def _is_switch(node: Node, switches: set[str]) -> bool:
    """Whether the scalar is likely to be exactly 0 much of the time."""
    if node.op in ("add", "mul"):
        return any(_is_switch(arg, switches) for arg in node.args)
    return node.op in SWITCHES or (node.op == "ref" and node.data in switches)


def _branch_other_than(node: Node, idle: Node) -> tuple[Node | None, Node]:
    """For a scalar choice between `idle` and something else: when it is the something else, and what."""
    if node.op == "where" and not node.args[0].free:
        condition, yes, no = node.args
        if idle in (yes, no):
            return (condition, yes) if no == idle else (ir.apply("not", condition), no)
    return None, node


def _increment(store: Store, switches: set[str]) -> Store:
    guard, value = _branch_other_than(store.value, store.target)
    if value.op != "add" or store.target not in value.args:
        return Store(store.target, value, guard=guard)
    terms = list(value.args)
    terms.remove(store.target)
    parts = ir.factors(ir.add(*terms))
    for place, part in enumerate(parts):
        if guard is None:
            guard, parts[place] = _branch_other_than(part, ir.ZERO)
        if guard is None and not part.free and _is_switch(part, switches):
            guard = ir.apply("!=", part, ir.ZERO)
    return Store(store.target, ir.mul(*parts), adds=True, guard=guard)


def sequence(routine: Routine) -> Routine:
    """Orders the writes so that each still reads old values; one that cannot is computed beforehand."""
    lets, waiting, stores = list(routine.lets), list(routine.stores), []
    written: set[str] = set()

    def is_needed(store: Store) -> bool:
        others = [other for other in waiting if other is not store]
        return any(store.name in node.names for other in others for node in other.reads)

    def early(node: Node, store: Store, hint: str) -> Node:
        own = (each for each in ir.walk(node) if each.op == "ref" and each.data == store.name)
        if written.isdisjoint(node.names) and all(each == store.target for each in own):
            return node
        axes = tuple(axis for axis in store.target.free if axis in node.axes)
        lets.append(Let(ir.temporary(f"{store.name}_{hint}"), axes, node))
        return lets[-1].entry

    while waiting:
        # Of several writes to one array the last wins, so those keep their order.
        firsts = list({store.name: store for store in reversed(waiting)}.values())
        ready = [store for store in waiting if any(store is first for first in firsts)]
        store = min(ready, key=is_needed)
        waiting = [other for other in waiting if other is not store]
        guard = store.guard and early(store.guard, store, "moves")
        stores.append(
            replace(store, guard=guard, value=early(store.value, store, "step" if store.adds else "new"))
        )
        written.add(store.name)
    return Routine(tuple(lets), tuple(stores))


def steady_part(routine: Routine, varying: set[str]) -> tuple[tuple[Let, ...], Routine]:
    """The values that no step changes, and the rest of the routine."""
    moving = routine.depending_on(varying)
    steady = tuple(let for let in routine.lets if let.name not in moving)
    return steady, Routine(tuple(let for let in routine.lets if let.name in moving), routine.stores)
