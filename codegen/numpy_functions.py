"""Writes the statements of each kind of function in numpy."""

from dataclasses import dataclass
from itertools import groupby

from codegen import ir, text
from codegen.ir import Node, Routine, Store
from codegen.names import CallableKey, Scope
from codegen.numpy_expressions import REAL, ArrayPrinter
from codegen.passes.in_place import increments, sequence, steady_part
from codegen.passes.share import share
from codegen.program import ENTRIES, Function, Program
from codegen.spec import Size, Variable
from codegen.text import Code, block, call

OPTIONS = {"loop": ("epochs", "until_fixed"), "rk4": ("dt", "steps")}
SUMMARIES = {
    "definition": "The value of {name}.",
    "step": "One step of {name}: the new values. The arguments are not changed.",
    "loop": "The state after a step of {name} for each row of the samples, `epochs` times over.",
    "flow": "The time derivatives of the flow {name}.",
    "rk4": "The state after `steps` classical Runge-Kutta steps of length `dt` along {name}.",
}
LINE = 100


@dataclass(frozen=True)
class Written:
    """A function as text, for the template to lay out."""

    name: str
    parameters: list[str]
    doc: list[str]
    body: list[str]
    decorator: str
    result: str
    fields: list[str]
    is_loop: bool
    kernels: list[str]
    used: set[str]


def returning(function: str, arguments: list[str], head: str = "return ") -> list[str]:
    """A call after `head`: on one line if it fits, else with its arguments together or one to a line."""
    line, together = f"{head}{call(function, *arguments)}", ", ".join(arguments)
    if len(line) <= LINE:
        return [line]
    inside = (
        [together] if len(together) <= LINE and "(" not in together else [f"{each}," for each in arguments]
    )
    return [f"{head}{function}(", *text.indented(inside), ")"]


def unpacking(names: list[str]) -> str:
    return f"{', '.join(names) if names[1:] else text.tuple_of(names)} = "


class FunctionWriter:
    """Writes one function. Another back end overrides `loop` and `rk4`."""

    def __init__(self, program: Program, function: Function):
        self.program, self.function = program, function
        self.scope = Scope(program.names, OPTIONS.get(function.kind, ()))
        self.printer = ArrayPrinter(self.scope, function.guarded)
        self.key = (function.kind, function.name)
        self.name = program.names.functions[self.key]
        self.result = program.names.results.get(self.key, "")
        self.targets = function.routine.targets
        self.kernels: list[str] = []
        self.keys: list[str | CallableKey] = [
            *(variable.name for variable in function.variables),
            *function.sizes,
            *function.callables,
        ]
        used = [*self.keys, *self._carriers(), *(let.name for let in function.routine.lets)]
        for place, argument in enumerate(function.arguments):
            self.scope.argument(argument, ir.spelling(argument), [*used, *function.arguments[:place]])

    def parameters(self) -> dict[str, str | CallableKey]:
        """The Python name of each parameter that stands for something in the model, and that thing's name."""
        keys: list[str | CallableKey] = [*self.function.arguments, *self.keys]
        return {self.scope[key]: ir.spelling(key) if isinstance(key, str) else key for key in keys}

    def write(self) -> Written:
        function = self.function
        body = getattr(self, function.kind)()
        body = [*self._prologue(), *body]
        extra = list(OPTIONS.get(function.kind, ()))
        if function.kind == "loop":
            extra = [f"epochs={self.scope.own('_ONCE')}", "until_fixed=False"]
        shapes = [f"{self.scope[v.name]} {self._shape(v)}" for v in function.variables if self._axes(v)]
        doc = [SUMMARIES[function.kind].format(name=function.name)]
        doc += ["", *function.formulas] if function.formulas and function.kind not in OPTIONS else []
        doc += ["", f"Shapes: {', '.join(shapes)}."] if shapes else []
        return Written(
            self.name,
            [*self.parameters(), *extra],
            doc,
            body,
            f'{self.printer.np("errstate")}(all="ignore")' if function.guarded else "",
            self.result,
            [self.program.names.values[name] for name in self.targets] if self.result else [],
            function.kind == "loop",
            self.kernels,
            self.scope.used | ({"namedtuple"} if self.result else set()),
        )

    # Conversion and checks

    def _axes(self, variable: Variable) -> list[str]:
        rows = ["*"] * (variable in self.function.samples)
        return rows + [str(size) if isinstance(size, int) else self.scope[size] for size in variable.shape]

    def _shape(self, variable: Variable) -> str:
        return text.tuple_of(self._axes(variable)).replace("*", "rows")

    def _entry(self, variable: Variable) -> str:
        axes, limit = self._axes(variable), variable.axis
        bound = "" if limit is None else f"<{limit if isinstance(limit, int) else self.scope[limit]}"
        return self.scope[variable.name] + (f"[{','.join(axes)}]" if axes else "") + bound

    def _carriers(self) -> dict[Size, str]:
        """Where each size can be read."""
        found: dict[Size, str] = {size: self.scope[size] for size in self.function.sizes}
        for variable in self.function.variables:
            for place, size in enumerate(variable.shape, variable in self.function.samples):
                if isinstance(size, str):
                    found.setdefault(size, f"{self.scope[variable.name]}.shape[{place}]")
        return found

    def _prologue(self) -> list[str]:
        function, scope, printer = self.function, self.scope, self.printer
        lines = []
        arguments = [scope[argument] for argument in function.arguments]
        if arguments:
            flattened = call(scope.own("_flattened"), *arguments)
            lines.append(f"{', '.join([scope.spell(('shape',), 'shape'), *arguments])} = {flattened}")
        reals = arguments + [scope[v.name] for v in function.variables if v.axis is None]
        names = arguments + [scope[variable.name] for variable in function.variables]
        entries = [f"{name}[*]" for name in arguments] + list(map(self._entry, function.variables))
        if function.kind == "rk4":
            names, entries = [*names, "dt"], [*entries, "dt"]
        if names:
            lines += returning(scope.own("_inputs"), [f'"{" ".join(entries)}"', *names], unpacking(names))
        wrapped = list(map(self._wrapped, function.callables))
        for size, source in self._carriers().items():
            least = function.least_sizes.get(str(size), 1)
            checked = least > 1 or size in function.sizes
            value = call(scope.own("_count"), f'"{scope[size]}"', source, least) if checked else source
            if size in printer.sizes:
                lines.append(f"{scope[size]} = {value}")
            elif checked:
                lines.append(str(value))
        for variable in function.variables:
            if variable.axis in function.sizes:
                name = scope[variable.name]
                check = call(scope.own("_to_index"), f'"{name}"', scope[variable.axis])
                lines.append(f"{check}({printer.np('asarray')}({name}))")
        if ENTRIES in printer.sizes:
            lines.append(f"{scope[ENTRIES]} = {arguments[0]}.size")
        if REAL in scope:
            lines.append(f"{printer.real} = {f'{reals[0]}.dtype.type' if reals else printer.np('float64')}")
        if function.kind == "loop":
            lines.append(f"epochs = {call(scope.own('_epochs'), 'epochs', 'until_fixed')}")
        if function.kind == "rk4":
            lines.append(f'steps = {scope.own("_count")}("steps", steps)')
        return lines + wrapped

    def _wrapped(self, key: tuple[str, ...]) -> str:
        name, printer = self.scope[key], self.printer
        (function,) = (each for each in self.program.spec.unspecified if each.name == key[0])
        if not function.depends_on:
            return f"{name} = {call(self.scope.own('_entrywise'), name, printer.real)}"
        shape = text.tuple_of(printer.size(size) for by in key[1:] for size in self.program.shapes[by])
        return f"""{name} = {call(self.scope.own("_shaped"), f'"{name}"', name, shape, printer.real)}"""

    # Single evaluations

    def _owned(self, store: Store) -> Code:
        """The value of a whole array, in memory of its own."""
        code = self.printer.strong(self.printer.whole(store.value, store.target.free))
        return code.then(".copy()") if code.view else code

    def _place(self, target: Node, array: str) -> tuple[str, tuple[ir.Index, ...]]:
        """The entries as the left side of an assignment, and the axes of its right side."""
        printer = self.printer
        if len(target.free) == sum(bool(each.axes) for each in target.args):
            parts = [":" if each.axes else str(printer.code(each, ())) for each in target.args]
            return f"{array}[{', '.join(parts)}]", target.free
        # A repeated index sets a diagonal, which takes index arrays.
        parts = []
        for each in target.args:
            spread = ", None" * (len(target.free) - 1 - target.free.index(each.data)) if each.axes else ""
            run = (
                call(printer.np("arange"), printer.size(each.data.size))
                if each.axes
                else printer.code(each, ())
            )
            parts.append(str(run.then(f"[:{spread}]" if spread else "")))
        return f"{array}[{', '.join(parts)}]", target.free

    def _results(self, routine: Routine, derivatives: bool) -> tuple[list[str], list[str]]:
        """Statements, and then the value of each target."""
        lines, values = [self.printer.let(let) for let in routine.lets], []
        for name in self.targets:
            stores = [store for store in routine.stores if store.name == name]
            if stores[-1].whole:
                values.append(str(self._owned(stores[-1])))
                continue
            old, new = self.scope[name], self.scope.new(f"{name}_{'dot' if derivatives else 'new'}")
            lines.append(
                f"{new} = {call(self.printer.np('zeros_like'), old) if derivatives else f'{old}.copy()'}"
            )
            for store in stores:
                place, axes = self._place(store.target, new)
                lines.append(f"{place} = {self.printer.aligned(store.value, axes)}")
            values.append(new)
        return lines, values

    def definition(self) -> list[str]:
        lines, (value,) = self._results(share(self.function.routine), derivatives=False)
        if not self.function.arguments:
            return [*lines, f"return {value}"]
        result = self.scope.new("value")
        return [
            *lines,
            f"{result} = {value}",
            f"return {result}.reshape({self.scope.spell(('shape',), 'shape')})[()]",
        ]

    def step(self) -> list[str]:
        lines, values = self._results(share(self.function.routine), self.function.kind == "flow")
        return lines + returning(self.result, values)

    flow = step

    # Repetition

    def _update(self, store: Store) -> str:
        printer, name = self.printer, self.scope[store.name]
        place, axes = (name, store.target.free) if store.whole else self._place(store.target, name)
        if store.adds:
            minus, change = ir.unsigned(store.value)
            return f"{place} {'-=' if minus else '+='} {printer.aligned(change, axes)}"
        return f"{place} = {self._owned(store) if store.whole else printer.aligned(store.value, axes)}"

    def _rows_named(self, sample: str) -> str:
        return self.scope.spell(("rows", sample), f"{sample}_rows")

    def loop(self) -> list[str]:
        return self.finished(*self.repeated())

    def finished(self, lines: list[str], converged: str) -> list[str]:
        result = self.scope.new("result")
        made = returning(self.result, [self.scope[name] for name in self.targets], f"{result} = ")
        return [*lines, *made, f"{result}.converged = {converged}", f"return {result}"]

    def repeated(self) -> tuple[list[str], str]:
        """Statements that leave the final state in its own names, and the name of the flag `converged`."""
        function, scope, printer = self.function, self.scope, self.printer
        steady, routine = steady_part(
            sequence(share(increments(function.routine), function.varying)), function.varying
        )
        state = [scope[name] for name in self.targets]
        samples = {variable.name for variable in function.samples}
        fixed, start = scope.spell(("fixed",), "fixed"), scope.new("start")
        lines = [printer.let(let) for let in steady]
        for variable in function.samples:
            listed = ".tolist()" if variable.axis else ""
            lines.append(f"{self._rows_named(variable.name)} = {scope[variable.name]}{listed}")
        arrays = [name for name in self.targets if self.program.shapes[name]]
        copies = {name: f"{scope[name]} = {scope[name]}.copy()" for name in arrays}
        lines += [copy for name, copy in copies.items() if name not in samples]

        snapshot = f"{start} = {fixed} and {call(scope.own('_copies'), *state)}"
        resampled = not samples.isdisjoint(self.targets)
        body = [copy for name, copy in copies.items() if name in samples] + [snapshot] * resampled
        # A view of what is written in place would not keep its old values.
        body += [printer.let(let, not let.value.names.isdisjoint(self.targets)) for let in routine.lets]
        for guard, stores in groupby(routine.stores, lambda store: store.guard):
            updates = list(map(self._update, stores))
            body += updates if guard is None else block(f"if {printer.code(guard, ())}", updates)
        body.append(f"{fixed} = {fixed} and {call(scope.own('_unchanged'), start, *state)}")
        if function.samples:
            rows = [self._rows_named(variable.name) for variable in function.samples]
            source = call(scope.own("zip"), *rows, "strict=True") if rows[1:] else rows[0]
            body = block(f"for {', '.join(scope[each.name] for each in function.samples)} in {source}", body)
        epoch = [f"{fixed} = {scope.own('bool')}(until_fixed)", *[snapshot] * (not resampled), *body]
        epoch += block(f"if {fixed}", ["break"])
        return [
            *lines,
            f"{fixed} = False",
            *block(f"for {self.counter} in {scope.own('range')}(epochs)", epoch),
        ], fixed

    @property
    def counter(self) -> str:
        return self.program.names.own("_")

    def rk4(self) -> list[str]:
        return [*self.integrated(), *returning(self.result, [self.scope[name] for name in self.targets])]

    def integrated(self) -> list[str]:
        """Statements that leave the final state in its own names."""
        function, scope = self.function, self.scope
        steady, routine = steady_part(share(function.routine, function.varying), function.varying)
        state = [scope[name] for name in self.targets]
        lines = [self.printer.let(let) for let in steady]
        lines += [
            f"{scope[name]} = {scope[name]}.copy()" for name in self.targets if self.program.shapes[name]
        ]
        inner, values = self._results(routine, derivatives=True)
        rates, half, sixth = scope.new("rates"), scope.new("half"), scope.new("sixth")
        lines += ["", *block(f"def {call(rates, *state)}", [*inner, f"return {', '.join(values)}"]), ""]
        slopes = [[scope.new(f"{name}_{stage}") for name in self.targets] for stage in (1, 2, 3, 4)]
        body = [f"{', '.join(slopes[0])} = {call(rates, *state)}"]
        for span, before, now in zip((half, half, "dt"), slopes, slopes[1:], strict=False):
            points = [f"{name} + {span} * {slope}" for name, slope in zip(state, before, strict=True)]
            body += returning(rates, points, f"{', '.join(now)} = ")
        for name, (a, b, c, d) in zip(state, zip(*slopes, strict=True), strict=True):
            body.append(f"{name} += {sixth} * ({a} + 2 * ({b} + {c}) + {d})")
        lines.append(f"{half}, {sixth} = dt / 2, dt / 6")
        return lines + block(f"for {self.counter} in {scope.own('range')}(steps)", body)
