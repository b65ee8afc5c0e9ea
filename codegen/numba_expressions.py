"""Prints IR expressions for one entry, or for the lanes that start at it."""

from dataclasses import replace
from fractions import Fraction

from codegen import ir, text
from codegen.ir import Index, Node
from codegen.names import Scope
from codegen.numpy_expressions import UFUNCS
from codegen.passes.schedule import HIGHEST_POWER
from codegen.spec import Size
from codegen.text import Code, Level, call

HELPERS = frozenset({"exp", "sigmoid", "tanh", "softplus", "abs", "sign", "min", "max"})


class EntryPrinter:
    """Writes the expressions of one kernel, at the place in its loops that the attributes describe."""

    def __init__(self, scope: Scope, owned: set[str], booleans: set[str]):
        self.scope, self.owned, self.booleans = scope, owned, booleans
        self.counters: dict[Index, str] = {}
        self.lane: Index | None = None
        self.held: dict[str, str] = {}  # the locals that hold this entry of an array
        self.sizes: dict[str, None] = {}

    def helper(self, name: str, *arguments: object) -> Code:
        return call(self.scope.own(f"_{name}"), *arguments)

    def size(self, size: Size | None) -> str:
        if not isinstance(size, str):
            return str(size)
        self.sizes[size] = None
        return self.scope[size]

    def strips(self, matrix: Node, vector: Node) -> str:
        """The name of a constant matrix, as it is cut up for its product with this vector."""
        key = ("strips", matrix.data, matrix.args[0] == vector.args[0])
        return self.scope.spell(key, f"{self.scope[matrix.data]}_strips")

    def subscripts(self, entry: Node) -> list[str]:
        return [str(each.data) if each.op == "number" else str(self.code(each)) for each in entry.args]

    def place(self, entry: Node) -> str:
        return self.scope[entry.data] + (f"[{', '.join(self.subscripts(entry))}]" if entry.args else "")

    def as_number(self, node: Node) -> Code:
        """Arrays hold truth values as 1 and 0."""
        code = self.code(node)
        return self.helper("where", code, 1.0, 0.0) if ir.is_boolean(node, self.booleans) else code

    def code(self, node: Node) -> Code:
        op, args = node.op, node.args
        if op in ir.LEAVES:
            return self._leaf(node)
        if op == "add":
            return text.total(node, self.code)
        if op == "mul" or ir.is_divisor(node):
            return text.product(list(args) if op == "mul" else [node], self.code, lambda code: code)
        if op in ir.RELATIONS:
            return text.relation(node, self.code)
        if op in ("and", "or", "not") and self.lane not in node.axes:
            return text.logic(node, self.code)
        operands = list(map(self.code, args))
        if op in ("and", "or", "not"):
            sign = {"and": " & ", "or": " | ", "not": " ^ "}[op]
            return Code(
                sign.join([each.at(Level.UNARY) for each in operands] + ["True"] * (op == "not")), Level.BITS
            )
        if op == "where":
            is_branchless = self.lane in node.axes or self._is_at_hand(node)
            return self.helper("where", *operands) if is_branchless else text.choice(*operands)
        if op == "pow":
            return self._power(node, *operands)
        if op == "relu":
            return self.helper("max", *operands, 0.0)
        return (
            self.helper(op, *operands)
            if op in HELPERS
            else call(f"{self.scope.own('np')}.{UFUNCS[op]}", *operands)
        )

    def _is_at_hand(self, node: Node) -> bool:
        """Whether it only chooses among numbers that are there already. A wrongly guessed branch would cost more."""
        if node.op == "where":
            return all(map(self._is_at_hand, node.args[1:]))
        return node.op == "number" or (node.op == "ref" and node.data not in self.booleans)

    def _power(self, node: Node, base: Code, exponent: Code) -> Code:
        value = node.args[1].data if node.args[1].op == "number" else None
        if value == Fraction(1, 2):
            return self.helper("sqrt", base)
        if value in range(2, HIGHEST_POWER + 1):
            return self.helper("power", base, value)
        return Code(f"{self.helper('double', base)} ** {exponent.at(Level.UNARY)}", Level.POWER)

    def _leaf(self, node: Node) -> Code:
        op = node.op
        if op == "number":
            code = text.literal(node.data)
            return replace(code, text=f"{code}.0") if code.text.lstrip("-").isdecimal() else code
        if op == "ref":
            return self._entry(node)
        if op == "index":
            return Code(self.counters[node.data])
        if op in ("true", "false"):
            return Code(op.title())
        if op == "pi":
            return Code(f"{self.scope.own('np')}.pi")
        return Code(self.size(node.data) if op == "size" else self.scope[node.data[0]])

    def _entry(self, node: Node) -> Code:
        if node.data in self.held:
            code = Code(self.held[node.data])
        elif self.lane in node.axes:
            reader = "fetch" if node.data in self.owned else "load"
            code = self.helper(reader, self.scope[node.data], text.tuple_of(self.subscripts(node)))
        else:
            code = Code(self.place(node))
        return Code(f"{code} != 0.0", Level.RELATION) if node.args and node.data in self.booleans else code
