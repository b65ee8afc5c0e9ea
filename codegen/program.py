"""From a specification to one optimised routine for each function, with the inputs that it takes."""

from dataclasses import dataclass

from codegen import ir
from codegen.ir import Index, Let, Node, Routine, Store
from codegen.lower import Lowering
from codegen.names import CallableKey, Names
from codegen.passes.contract import contract
from codegen.passes.partial import is_guarded
from codegen.passes.stable import Stabiliser
from codegen.passes.unfold import narrow, unfold_wasteful
from codegen.spec import Size, Spec, Variable

ENTRIES = "entries\0"  # the size of the flattened arguments of a function definition


@dataclass(frozen=True)
class Function:
    """What a printer needs to write one function.

    `kind` is definition, step, loop, flow or rk4. The parameters are, in order: `arguments`, `variables`,
    `sizes` (those that no array of the model has) and `callables`.
    """

    kind: str
    name: str
    routine: Routine
    arguments: tuple[str, ...]
    variables: tuple[Variable, ...]
    sizes: tuple[str, ...]
    callables: tuple[CallableKey, ...]
    least_sizes: dict[str, int]
    guarded: bool
    formulas: tuple[str, ...]

    @property
    def samples(self) -> list[Variable]:
        """The variables that are given a row for each step."""
        return [variable for variable in self.variables if variable.sample and self.kind == "loop"]

    @property
    def varying(self) -> set[str]:
        return {*self.routine.targets, *(variable.name for variable in self.samples)}


def callable_key(node: Node) -> CallableKey | None:
    return node.data if node.op == "call" else node.data[0] if node.op == "field" else None


class Program:
    """A specification in the IR. The work that all its functions have in common is done once, here."""

    def __init__(self, spec: Spec):
        self.spec = spec
        lowering, stabiliser = Lowering(spec), Stabiliser()
        self.shapes = lowering.shapes
        self._definitions = {definition.name: definition for definition in spec.definitions}
        self._public = frozenset(definition.name for definition in spec.definitions if definition.public)
        self._arguments: dict[str, list[str]] = {}
        self._written: dict[str, Let] = {}
        for definition in spec.definitions:
            if definition.arguments:
                arguments = self._arguments[definition.name] = [
                    ir.temporary(a) for _, a in definition.arguments
                ]
                self._written[definition.name] = lowering.function(definition, arguments, Index("s", ENTRIES))
            else:
                self._written[definition.name] = lowering.definition(definition)
        self._lets = tuple(map(stabiliser.define, self._written.values()))
        self._rules = {("step", step.name): step for step in spec.steps}
        self._rules |= {("flow", flow.name): flow for flow in spec.flows}
        self._stores = {key: tuple(map(lowering.assignment, r.assignments)) for key, r in self._rules.items()}
        self._stabilise = stabiliser.rewrite
        everything = Routine(self._lets, tuple(store for rule in self._stores.values() for store in rule))
        self.names = Names(spec, self._callables(everything))

    def function(self, kind: str, name: str) -> Function:
        mentions: tuple[str, ...] = ()
        formulas: tuple[str, ...]
        if kind == "definition":
            place = list(self._written).index(name)
            written: tuple[Store, ...] = (Store(self._written[name].entry, self._written[name].value),)
            stores: tuple[Store, ...] = (Store(self._lets[place].entry, self._lets[place].value),)
            definition = self._definitions[name]
            formulas, mentions = (definition.text,), definition.mentions
        else:
            key = ("step" if kind in ("step", "loop") else "flow", name)
            written = self._stores[key]
            stores = tuple(store.map(self._stabilise) for store in written)
            formulas = tuple(assignment.text for assignment in self._rules[key].assignments)
        routine = unfold_wasteful(Routine(self._lets, stores).pruned(), self._public)
        # Contracting a delta fixes a subscript, which can narrow more.
        routine = narrow(contract(narrow(routine))).pruned()
        # Parameters follow from the mathematics as written, not from what the passes made of it.
        source = Routine(tuple(self._written.values()), written).pruned()
        nodes = list(ir.walk(*source.values, *(store.target for store in written)))
        variables, sizes = self._inputs(nodes, mentions)
        return Function(
            kind,
            name,
            routine,
            tuple(self._arguments.get(name, ())) if kind == "definition" else (),
            variables,
            sizes,
            self._callables(source),
            self._least_sizes(nodes),
            is_guarded(routine),
            tuple(filter(None, formulas)),
        )

    def _callables(self, routine: Routine) -> tuple[CallableKey, ...]:
        keys = {key for node in ir.walk(*routine.values) if (key := callable_key(node))}
        order = [function.name for function in self.spec.unspecified]
        depends_on = {function.name: (*function.depends_on, "prime") for function in self.spec.unspecified}
        return tuple(
            sorted(keys, key=lambda k: (order.index(k[0]), [depends_on[k[0]].index(by) for by in k[1:]]))
        )

    def _inputs(
        self, nodes: list[Node], mentions: tuple[str, ...]
    ) -> tuple[tuple[Variable, ...], tuple[str, ...]]:
        """The variables that are read, with more if a size has to be read from one; and the other sizes."""
        read = {name for node in nodes if node.op in ("ref", "position") for name in node.names}
        sizes: set[Size | None] = {node.data for node in nodes if node.op == "size"}
        sizes |= {index.size for node in nodes for index in (*node.free, *node.binds)}
        sizes |= {size for node in nodes if node.op == "ref" for size in self.shapes.get(node.data, ())}
        keys = filter(None, map(callable_key, nodes))
        sizes |= {size for key in keys for by in key[1:] for size in self.shapes.get(by, ())}
        passed = []
        for size in filter(sizes.__contains__, self.spec.sizes):
            carriers = [variable for variable in self.spec.variables if size in variable.shape]
            if not carriers:
                passed.append(size)
            elif read.isdisjoint(variable.name for variable in carriers):
                read.add(min(carriers, key=lambda each: (each.name not in mentions, each.sample)).name)
        return tuple(variable for variable in self.spec.variables if variable.name in read), tuple(passed)

    def _least_sizes(self, nodes: list[Node]) -> dict[str, int]:
        """The sizes that a number used as a subscript puts above 1."""
        least: dict[str, int] = {}
        for node in nodes:
            subscripts, shape = node.args, self.shapes.get(node.data, ()) if node.op == "ref" else ()
            if node.op == "solve":
                subscripts, shape = node.args[2:], (node.args[1].binds[0].size or 1,)
            for subscript, size in zip(subscripts, shape, strict=False):
                if subscript.op == "number" and isinstance(size, str) and subscript.data > 0:
                    least[size] = max(least.get(size, 1), int(subscript.data) + 1)
        return least
