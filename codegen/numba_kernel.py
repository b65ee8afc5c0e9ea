"""The boundary of a compiled kernel: its memory, its arguments, and the call from Python."""

from collections.abc import Sequence

from codegen import ir
from codegen.ir import Let, Node
from codegen.numba_expressions import EntryPrinter
from codegen.numba_statements import NestWriter
from codegen.numpy_functions import FunctionWriter, returning, unpacking
from codegen.passes.schedule import Statement, matrix_vector, written
from codegen.spec import Size
from codegen.text import block, call, tuple_of


class Kernel:
    """A compiled function under construction.

    It owns, in padded memory, the state, the values that it makes, and `extra` ones. A constant matrix that it
    multiplies by comes cut into strips. All else that the statements read is a parameter, unless it is `local`.
    """

    def __init__(
        self, writer: FunctionWriter, statements: Sequence[Statement], extra: Sequence[Let], local: set[str]
    ):
        self.writer, self.scope, self.host, self.extra = writer, writer.scope, writer.printer, extra
        booleans = set(self.host.booleans)
        for statement in statements:
            if ir.is_boolean(statement.value, booleans):
                booleans.add(statement.name)
        self.owned = {*writer.targets, *(each.name for each in (*statements, *extra))}
        self.printer = EntryPrinter(self.scope, self.owned, booleans)
        shapes = {name: writer.program.shapes[name] for name in writer.targets}
        self.scalars = [self.scope[name] for name, shape in shapes.items() if not shape]
        self._copied: dict[str, Sequence[Size | None]] = {
            name: shape for name, shape in shapes.items() if shape
        }
        self.arguments: dict[str, object] = {}  # each parameter, and what the caller passes for it
        self.matrices = set(self.owned)  # those that products can be taken of, lanes at a time
        for statement in statements:
            operands = matrix_vector(statement)
            if operands and operands[0].data not in self.owned | local:
                self._take_strips(*operands)
                self._take_inputs([operands[1]], local)
            else:
                self._take_inputs([written(statement), *statement.reads], local)

    def contiguous(self, name: str) -> object:
        return call(self.host.np("ascontiguousarray"), self.scope[name], self.host.real)

    def _take_strips(self, matrix: Node, vector: Node) -> None:
        self.matrices.add(matrix.data)
        oriented = self.scope[matrix.data] + ".T" * (matrix.args[0] != vector.args[0])
        self.arguments[self.printer.strips(matrix, vector)] = call(
            self.scope.own("_strips"), oriented, self.host.real
        )

    def _take_inputs(self, nodes: Sequence[Node], local: set[str]) -> None:
        scope = self.scope
        for node in ir.walk(*nodes):
            name = node.data if node.op == "ref" else node.data[0] if node.op == "position" else None
            if name is None or name in self.owned or name in local:
                continue
            plain = node.op == "position" or name in self.printer.booleans
            number = scope[name] if plain else call(scope.own("float"), scope[name])
            self.arguments[scope[name]] = self.contiguous(name) if node.args else number

    def finish(self, nests: NestWriter, body: list[str], flags: list[str]) -> list[str]:
        """Adds the kernel to the module, and gives the statements that run it and collect its results."""
        writer, scope, host = self.writer, self.scope, self.host
        shapes = {scope[name]: list(map(host.size, shape)) for name, shape in self._copied.items()}
        rooms = {name: scope.new(f"{name}_room") for name in shapes}
        scratch = [let for let in (*nests.stored.values(), *self.extra) if let.axes]
        spare = [f"*{scope.new('scratch')}"] if scratch else []
        lines = []
        if sizes := [*shapes.values(), *([host.size(axis.size) for axis in let.axes] for let in scratch)]:
            head = unpacking([*rooms.values(), *spare])
            lines += returning(scope.own("_rooms"), [host.real, *map(tuple_of, sizes)], head)
        used = {name: f"{rooms[name]}[:{', :'.join(shape)}]" for name, shape in shapes.items()}
        lines += [f"{part} = {name}" for name, part in used.items()]

        scalars = {name: call(scope.own("float"), name) for name in self.scalars}
        arguments = {**rooms, **scalars, **self.arguments}
        arguments |= {scope[size]: host.size(size) for size in self.printer.sizes}
        kernel = writer.program.names.own(f"_{writer.name}_kernel")
        signature = returning(kernel, [*arguments, *(scope[let.name] for let in scratch)], "def ")
        zeros = [f"{scope[let.name]} = 0.0" for let in self.extra if not let.axes]
        code = [f"@{scope.own('_kernel')}", *signature[:-1], *block(signature[-1], zeros + body)]
        writer.kernels.append("\n".join(code))

        results = ", ".join([*self.scalars, *flags])
        lines += returning(
            kernel, [*map(str, arguments.values()), *spare], f"{results} = " if results else ""
        )
        for name in map(scope.__getitem__, writer.targets):
            lines.append(f"{name} = {f'{used[name]}.copy()' if name in used else call(host.real, name)}")
        return lines

    def returned(self, *flags: object) -> list[str]:
        results = ", ".join([*self.scalars, *map(str, flags)])
        return [f"return {results}"] * bool(results)
