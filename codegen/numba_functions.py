"""Writes loops and integrations as compiled kernels, each behind a Python function that prepares it."""

from codegen import ir
from codegen.ir import Let, Routine
from codegen.numba_kernel import Kernel
from codegen.numba_statements import NestWriter
from codegen.numpy_functions import FunctionWriter
from codegen.passes.carry import Carried, carry
from codegen.passes.field import Field, find_field, stages
from codegen.passes.in_place import increments, sequence, steady_part
from codegen.passes.runge_kutta import runge_kutta, without_division
from codegen.passes.schedule import is_compilable, schedule, stands_apart
from codegen.passes.share import share
from codegen.passes.unfold import unfold_into_results
from codegen.text import block, call


class KernelWriter(FunctionWriter):
    """A step or flow that calls Python functions, solves or integrates is left to the numpy loop."""

    def _steady(self, routine: Routine) -> tuple[list[str], Routine] | None:
        """Numpy statements for what no step changes, and the rest, if that can be compiled."""
        steady, routine = steady_part(routine, self.function.varying)
        resampled = any(variable.name in self.targets for variable in self.function.samples)
        if resampled or not is_compilable(routine):
            return None
        return [self.printer.let(let) for let in steady], routine

    def _times(self, counter: str, count: object, body: list[str]) -> list[str]:
        return block(f"for {counter} in {self.scope.own('range')}({count})", body)

    def repeated(self) -> tuple[list[str], str]:
        function, scope = self.function, self.scope
        routine = unfold_into_results(function.routine)
        prepared = self._steady(sequence(share(increments(routine), function.varying, stands_apart)))
        if prepared is None:
            return super().repeated()
        lines, routine = prepared
        samples = {variable.name for variable in function.samples}
        field = find_field(routine, routine.depending_on(function.varying))
        plan = Carried([*routine.lets, *routine.stores]) if field else carry(routine, samples)
        extra: list[Let] = [
            let for delay in plan.delays.values() for let in (delay.ahead, delay.gram, delay.late)
        ]
        kernel = Kernel(
            self, plan.statements, [field.kept] if field else plan.kept + extra, samples | set(plan.rows)
        )
        parts = [
            schedule(part, kernel.matrices, plan.riders)
            for part in (stages(routine, field) if field else [plan.statements])
        ]
        nests = NestWriter(
            kernel.printer,
            kernel.matrices,
            [nest for part in parts for nest in part],
            set(self.targets),
            plan,
        )
        texts = list(map(nests.nests, parts))
        start, epoch = self._keeping(kernel, field, *texts) if field else ([], texts[0])
        if function.samples:
            start, epoch = self._over_rows(kernel, nests, plan, start, epoch)
        epoch = [f"{nests.moved} = False", *epoch, *nests.nests(schedule(plan.flush, kernel.matrices, {}))]
        epoch += block(f"if until_fixed is not None and not {nests.moved}", kernel.returned(True))
        # None for False makes the choice part of the type, so a loop that does not watch pays nothing for it.
        kernel.arguments |= {"epochs": "epochs", "until_fixed": "True if until_fixed else None"}
        body = [*start, *self._times(self.counter, "epochs", epoch), *kernel.returned(False)]
        fixed = scope.spell(("fixed",), "fixed")
        return lines + kernel.finish(nests, body, [fixed]), fixed

    def _over_rows(
        self, kernel: Kernel, nests: NestWriter, plan: Carried, start: list[str], step: list[str]
    ) -> tuple[list[str], list[str]]:
        """The statements before all epochs, and the loop over the samples."""
        scope = self.scope
        rows = {variable.name: self._rows_named(variable.name) for variable in self.function.samples}
        count = call(scope.own("len"), next(iter(rows.values())))
        for variable in self.function.samples:
            positions = call(self.printer.np("ascontiguousarray"), scope[variable.name])
            kernel.arguments[rows[variable.name]] = (
                positions if variable.axis else kernel.contiguous(variable.name)
            )
        if plan.rows:
            start = start + block(
                f"if {count} == 0", kernel.returned("until_fixed is not None and epochs > 0")
            )
            start += [f"{scope[before]} = {rows[sample]}[0]" for before, sample in plan.rows.items()]
        for delay in plan.delays.values():
            decision, before, after = nests.around(delay, rows[delay.sample.data])
            start, step = [*start, decision], before + step + after
        step = [f"{scope[name]} = {source}[{nests.row}]" for name, source in rows.items()] + step
        step += [f"{scope[before]} = {scope[sample]}" for before, sample in plan.rows.items()]
        return start, self._times(nests.row, count, step)

    def _keeping(
        self, kernel: Kernel, field: Field, before: list[str], afresh: list[str], after: list[str]
    ) -> tuple[list[str], list[str]]:
        """The statements before all epochs and those of a step, with the field kept up to date."""
        scope, printer, host = self.scope, kernel.printer, self.printer
        hints = ("source", "columns", "mirrored", "keeping", "mass", "terms", "eps", "old")
        source, columns, mirrored, keeping, mass, terms, eps, old = map(scope.new, hints)
        kept = scope[field.kept.name]
        symmetric = any(each.name == field.matrix and each.symmetric for each in self.function.variables)
        steps = "epochs" + "".join(
            f" * {scope.own('len')}({scope[each.name]})" for each in self.function.samples[:1]
        )
        matrix = f"{kernel.contiguous(field.matrix)}{'.T' * field.turned}"
        kernel.arguments[source] = call(scope.own("_columns"), matrix, symmetric and not field.turned, steps)
        kernel.arguments[eps] = call(scope.own("float"), f"{host.np('finfo')}({host.real}).eps")
        length = printer.size(self.program.shapes[field.store.name][0])
        start = [
            f"{columns}, {mirrored} = {source}",
            f"{keeping}, {terms} = {scope.own('len')}({columns}) > 0, 2 * {length} + 2",
            f"{mass} = {printer.helper('start_field', kept, columns, mirrored, scope[field.store.name])}",
        ]
        entry, (position,) = printer.place(field.store.target), printer.subscripts(field.store.target)
        added = printer.helper("add_row", kept, f"{columns}[{position}]", f"{entry} - {old}")
        return start, [
            *before,
            f"{scope[field.let.name]} = {kept}[{printer.code(field.row)}]",
            f"{scope[field.slack]} = {eps} * {terms} * {mass}",
            *block(f"if not {keeping} or {printer.code(field.near)}", afresh),
            f"{old} = {printer.helper('double', entry)}",
            *after,
            *block(f"if {keeping} and {entry} != {old}", [f"{mass} += {added}", f"{terms} += 1"]),
        ]

    def integrated(self) -> list[str]:
        function, scope = self.function, self.scope
        prepared = self._steady(share(without_division(function.routine), function.varying, stands_apart))
        if prepared is None:
            return super().integrated()
        lines, routine = prepared
        dt = ir.temporary("dt")
        scope.alias(dt, "dt")
        parts, extra = runge_kutta(routine, ir.ref(dt))
        kernel = Kernel(self, parts[0], extra, set())
        kernel.arguments["steps"] = "steps"
        scheduled = [nest for part in parts for nest in schedule(part, kernel.matrices, {})]
        nests = NestWriter(kernel.printer, kernel.matrices, scheduled, set(), Carried([]))
        body = self._times(self.counter, "steps", nests.nests(scheduled))
        return lines + kernel.finish(nests, body + kernel.returned(), [])
