"""Writes scheduled statements as the loops of a kernel."""

from collections.abc import Sequence
from itertools import groupby

from codegen import ir
from codegen.ir import Index, Let, Node, Store
from codegen.numba_expressions import EntryPrinter
from codegen.passes.carry import Carried, Delay
from codegen.passes.schedule import (
    Nest,
    Statement,
    fits_lanes,
    is_total,
    loops,
    matrix_vector,
    reads,
    written,
)
from codegen.text import block, tuple_of

PANEL = Let(ir.temporary("panel"), (Index("k", 128), Index("j", 16)), ir.ZERO)


class NestWriter:
    """Notes in `stored` the values that need an array: those that are read outside the nest that makes them.

    A write to a name in `watched` sets the flag `moved` if it changes anything.
    """

    def __init__(
        self,
        printer: EntryPrinter,
        matrices: set[str],
        nests: Sequence[Nest],
        watched: set[str],
        plan: Carried,
    ):
        self.matrices = matrices
        self.printer, self.scope, self.watched = printer, printer.scope, watched
        self.riders, self.delays = plan.riders, plan.delays
        self.row = self.scope.new("row")
        self.moved = self.scope.spell(("moved",), "moved")
        self.stored: dict[str, Let] = {}
        arrays = {s.name: s for nest in nests for s in nest.statements if isinstance(s, Let) and s.axes}
        for nest in nests:
            made = {statement.name for statement in nest.statements}
            names = (entry.data for statement in nest.statements for entry in reads(statement))
            self.stored |= {name: arrays[name] for name in names if name in arrays and name not in made}

    def nests(self, nests: Sequence[Nest]) -> list[str]:
        lines = []
        for guard, group in groupby(nests, lambda nest: nest.guard):
            condition = guard and self.printer.code(guard)
            body = [line for nest in group for line in self._nest(nest)]
            lines += block(f"if {condition}", body) if condition else body
        return lines

    def _counters(self, axes: Sequence[Index], outer: Sequence[str] = ()) -> list[str]:
        names = list(outer)
        for axis in axes:
            choices = (self.scope.spell(("counter", axis.name, n), axis.name) for n in range(len(names) + 1))
            names.append(next(name for name in choices if name not in names))
        return names[len(outer) :]

    def _looped(
        self, axes: Sequence[Index], counters: Sequence[str], lanes: bool, body: list[str]
    ) -> list[str]:
        for axis, counter in reversed(list(zip(axes, counters, strict=True))):
            size = self.printer.size(axis.size)
            span = f"0, {size}, {self.scope.own('_LANES')}" if lanes and axis is axes[-1] else size
            body = block(f"for {counter} in {self.scope.own('range')}({span})", body)
        return body

    def _nest(self, nest: Nest) -> list[str]:
        printer, first = self.printer, nest.statements[0]
        if nest.sizes is None:
            return [self._gemm(first)]
        counters = self._counters(loops(first))
        before: list[str] = []
        body: list[str] = []
        after: list[str] = []
        for statement in nest.statements:
            axes = loops(statement)
            printer.counters = dict(zip(axes, counters, strict=True))
            printer.lane = axes[-1] if nest.lanes else None
            if is_total(statement):
                start, add, end = self._reduction(statement.value, self.scope[statement.name], nest.lanes)
                before, body, after = before + start, body + add, after + end
            elif isinstance(statement, Store):
                body += self._store(statement)
            else:
                body += self._let(statement, counters)
        printer.held, printer.lane = {}, None
        return before + self._looped(loops(first), counters, nest.lanes, body) + after

    def _reduction(self, node: Node, name: str, lanes: bool) -> tuple[list[str], list[str], list[str]]:
        """The lines before, inside and after the loops. `lanes` says that they run along a reduced axis."""
        printer = self.printer
        term = printer.code(Node("mul", node.args) if node.args[1:] else node.args[0])
        if node.op == "peak":
            return (
                [f"{name} = -{self.scope.own('np')}.inf"],
                [f"{name} = {printer.helper('max', name, term)}"],
                [],
            )
        zeros = printer.helper("first", 0, 0.0)
        if not lanes or printer.lane is None:
            return [f"{name} = {zeros if printer.lane else 0.0}"], [f"{name} += {term}"], []
        parts = self.scope.spell(("parts", name), f"{name}_parts")
        left = f"{printer.size(printer.lane.size)} - {printer.counters[printer.lane]}"
        add = f"{parts} += {printer.helper('first', left, term)}"
        return [f"{parts} = {zeros}"], [add], [f"{name} = {printer.helper('total', parts)}"]

    def _let(self, let: Let, counters: list[str]) -> list[str]:
        printer, value = self.printer, let.value
        if not let.axes:
            return [f"{self.scope[let.name]} = {printer.code(value)}"]
        local = self.scope[let.name]
        if let.name in self.stored:
            local = self.scope.spell(("entry", let.name), f"{local}_{counters[-1]}")
        if operands := matrix_vector(let, self.matrices):
            lines = self._product(let, local, *operands)
        elif value.op in ir.REDUCTIONS:
            lines = self._inner_reduction(value, local, counters)
        else:
            lines = [f"{local} = {printer.as_number(value)}"]
        printer.held[let.name] = local
        return lines + ([self._write(let.entry, local)] if let.name in self.stored else [])

    def _inner_reduction(self, node: Node, local: str, outer: list[str]) -> list[str]:
        printer, outer_lane = self.printer, self.printer.lane
        axes = [axis for axis in ir.stored_order(*node.args) if axis in node.binds]
        counters = self._counters(axes, outer)
        printer.counters |= dict(zip(axes, counters, strict=True))
        lanes = not outer_lane and node.op != "peak" and all(fits_lanes(arg, axes[-1]) for arg in node.args)
        printer.lane = axes[-1] if lanes else outer_lane
        start, add, end = self._reduction(node, local, lanes)
        printer.lane = outer_lane
        return start + self._looped(axes, counters, lanes, add) + end

    def _product(self, let: Let, local: str, matrix: Node, vector: Node) -> list[str]:
        printer, scope = self.printer, self.scope
        if matrix.data not in printer.owned:
            arguments = [
                scope[vector.data],
                printer.strips(matrix, vector),
                printer.size(vector.free[0].size),
            ]
            return [f"{local} = {printer.helper('by_strip', *arguments, printer.counters[let.axes[0]])}"]
        helper = "vector_matrix" if matrix.args[0] == vector.args[0] else "matrix_vector"
        shape = tuple_of(printer.size(axis.size) for axis in matrix.free)
        arguments = [scope[vector.data], scope[matrix.data], shape, printer.counters[let.axes[0]]]
        if let.name not in self.riders:
            return [f"{local} = {printer.helper(helper, *arguments, None, None)}[0]"]
        changed = scope.spell(("changed",), "changed")
        factors = [scope[factor.data] for factor in self.riders[let.name].value.args]
        lines = [
            f"{local}, {changed} = {printer.helper(helper, *arguments, *factors)}",
            f"{self.moved} |= {changed}",
        ]
        if let.name not in self.delays:
            return lines
        delay = self.delays[let.name]
        arrays = [scope[each.name] for each in (delay.ahead, delay.gram, delay.late)]
        value = printer.helper("as_updated", self.row, printer.size(let.axes[0].size), arguments[-1], *arrays)
        return block(f"if {self._waits(delay)}", [f"{local} = {value}"]) + block("else", lines)

    def _waits(self, delay: Delay) -> str:
        return self.scope.spell(("waits", delay.matrix), f"{delay.matrix}_waits")

    def around(self, delay: Delay, rows: str) -> tuple[str, list[str], list[str]]:
        """For a delayed update: the line before the loop, and those before and after each step."""
        printer, scope, waits = self.printer, self.scope, self._waits(delay)
        inputs, width = (printer.size(each.free[0].size) for each in (delay.sample, delay.factor))
        repays = printer.helper("repays_delay", inputs, width, f"{scope.own('len')}({rows})")
        common = [self._panel(), rows, self.row, scope[delay.matrix], width, delay.turned]
        before = printer.helper("look_ahead", *common, scope[delay.ahead.name], scope[delay.gram.name])
        after = printer.helper("catch_up", *common, scope[delay.late.name], scope[delay.factor.data])
        start = f"{waits} = until_fixed is None and {repays}"
        return start, block(f"if {waits}", [str(before)]), block(f"if {waits}", [str(after)])

    def _panel(self) -> str:
        self.stored[PANEL.name] = PANEL
        return self.scope[PANEL.name]

    def _write(self, entry: Node, value: object) -> str:
        printer, array = self.printer, self.scope[entry.data]
        where = tuple_of(printer.subscripts(entry))
        if entry.data not in self.watched:
            return (
                str(printer.helper("store", array, where, value))
                if printer.lane
                else f"{printer.place(entry)} = {value}"
            )
        if printer.lane:
            size = printer.size(printer.lane.size)
            return f"{self.moved} |= {printer.helper('update', array, where, size, value)}"
        return f"{self.moved} |= {printer.helper('set', array, where, value)}"

    def _store(self, store: Store) -> list[str]:
        value = self.printer.code(Node("add", (store.target, store.value)) if store.adds else store.value)
        if store.target.args or store.name not in self.watched:
            return [self._write(store.target, value)]
        name, new = self.scope[store.name], self.scope.spell(("new", store.name), f"{store.name}_new")
        return [f"{new} = {value}", f"{self.moved} |= {new} != {name}", f"{name} = {new}"]

    def _gemm(self, statement: Statement) -> str:
        printer, target = self.printer, written(statement)
        product = statement.value
        rows, columns = target.free
        a, b = product.args if rows in product.args[0].axes else product.args[::-1]
        sizes = tuple_of(printer.size(axis.size) for axis in (rows, *product.binds, columns))
        out, left, right = (self.scope[each.data] for each in (target, a, b))
        arguments = [out, left + ".T" * (a.free[0] is not rows), right, b.free[1] is not columns, sizes]
        return str(printer.helper("gemm", self._panel(), *arguments, False))
