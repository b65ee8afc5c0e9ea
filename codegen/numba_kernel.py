"""The boundary of a compiled kernel: its memory, its arguments, and the call from Python."""

from __future__ import annotations

from collections.abc import Sequence

from codegen import ir
from codegen.ir import Let, Store
from codegen.numba_expressions import EntryPrinter
from codegen.numba_statements import NestWriter
from codegen.numpy_functions import FunctionWriter, returning, unpacking
from codegen.passes.schedule import Statement, written
from codegen.text import block, call, tuple_of


class Kernel:
    """A compiled function under construction. It owns the state, the values that it makes, and `extra` ones."""

    def __init__(self, writer: FunctionWriter, statements: Sequence[Statement], extra: Sequence[Let]):
        self.writer, self.scope, self.host = writer, writer.scope, writer.printer
        self.statements, self.extra = statements, extra
        booleans = set(self.host.booleans)
        for statement in statements:
            if ir.is_boolean(statement.value, booleans):
                booleans.add(statement.name)
        self.owned = {*writer.targets, *(each.name for each in (*statements, *extra))}
        self.printer = EntryPrinter(self.scope, self.owned, booleans)
        self.scalars = [self.scope[name] for name in writer.targets if not writer.program.shapes[name]]
        self.arguments: dict[str, object] = {}  # each parameter, and what the caller passes for it

    def contiguous(self, name: str) -> object:
        return call(self.host.np("ascontiguousarray"), self.scope[name], self.host.real)

    def take_inputs(self, local: set[str]) -> None:
        """Makes a parameter of all that the statements read and is neither owned nor `local`."""
        scope = self.scope
        roots = [
            n
            for s in self.statements
            for n in (written(s), *(s.reads if isinstance(s, Store) else [s.value]))
        ]
        for node in ir.walk(*roots):
            name = node.data if node.op == "ref" else node.data[0] if node.op == "position" else None
            if name is None or name in self.owned or name in local:
                continue
            plain = node.op == "position" or name in self.printer.booleans
            number = scope[name] if plain else call(scope.own("float"), scope[name])
            self.arguments[scope[name]] = self.contiguous(name) if node.args else number

    def finish(self, nests: NestWriter, body: list[str], flags: list[str]) -> list[str]:
        """Adds the kernel to the module, and returns the statements that run it. It returns scalars, then `flags`."""
        writer, scope, host = self.writer, self.scope, self.host
        shapes = {name: writer.program.shapes[name] for name in writer.targets}
        state = {scope[name]: [host.size(size) for size in shape] for name, shape in shapes.items() if shape}
        rooms = {name: scope.new(f"{name}_room") for name in state}
        scratch = [let for let in (*nests.stored.values(), *self.extra) if let.axes]
        spare = [f"*{scope.new('scratch')}"] * bool(scratch)
        lines = []
        if state or scratch:
            sizes = [*state.values(), *([host.size(axis.size) for axis in let.axes] for let in scratch)]
            head = unpacking([*rooms.values(), *spare])
            lines += returning(scope.own("_rooms"), [host.real, *map(tuple_of, sizes)], head)
        used = {
            name: f"{room}[{', '.join(f':{size}' for size in state[name])}]" for name, room in rooms.items()
        }
        lines += [f"{part} = {name}" for name, part in used.items()]

        arguments = {
            **rooms,
            **{name: call(scope.own("float"), name) for name in self.scalars},
            **self.arguments,
        }
        arguments |= {scope[size]: host.size(size) for size in self.printer.sizes}
        kernel = writer.program.names.own(f"_{writer.name}_kernel")
        signature = returning(kernel, [*arguments, *(scope[let.name] for let in scratch)], "def ")
        zeros = [f"{scope[let.name]} = 0.0" for let in self.extra if not let.axes]
        code = [f"@{scope.own('_kernel')}", *signature[:-1], *block(signature[-1], zeros + body)]
        writer.kernels.append("\n".join(code))

        results = ", ".join([*self.scalars, *flags])
        lines += returning(kernel, [*map(str, arguments.values()), *spare], f"{results} = " * bool(results))
        lines += [f"{name} = {part}.copy()" for name, part in used.items()]
        return lines + [f"{name} = {host.real}({name})" for name in self.scalars]

    def returned(self, *flags: object) -> list[str]:
        results = ", ".join([*self.scalars, *map(str, flags)])
        return [f"return {results}"] * bool(results)
