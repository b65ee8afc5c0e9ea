"""Prints IR expressions as whole-array numpy."""

from dataclasses import replace
from fractions import Fraction
from string import ascii_letters

from codegen import ir, text
from codegen.ir import Index, Let, Node
from codegen.names import Scope
from codegen.passes.contract import is_matrix_product
from codegen.spec import Size
from codegen.text import Code, Level, call

Axes = tuple[Index, ...]

UFUNCS = {
    name: name for name in ("exp", "expm1", "log", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh")
}
UFUNCS |= {"atan": "arctan", "abs": "abs", "sign": "sign", "min": "minimum", "max": "maximum"}
REAL = ("real",)  # the key of the local that holds np.float32 or np.float64


def within(order: Axes, node: Node) -> Axes:
    return tuple(index for index in order if index in node.axes)


class ArrayPrinter:
    """Writes the expressions of one function. Notes the `sizes` that they need."""

    def __init__(self, scope: Scope, guarded: bool):
        self.scope, self.guarded = scope, guarded
        self.sizes: set[Size | None] = set()
        self.booleans: set[str] = set()
        self._weak: set[str] = set()

    def np(self, name: str) -> str:
        return f"{self.scope.own('np')}.{name}"

    @property
    def real(self) -> str:
        return self.scope.spell(REAL, "real")

    def size(self, size: Size | None) -> str:
        self.sizes.add(size)
        return str(size) if isinstance(size, int) else self.scope[size]

    def strong(self, code: Code) -> Code:
        return call(self.real, code) if code.weak else code

    def is_boolean(self, node: Node) -> bool:
        return ir.is_boolean(node, self.booleans)

    def let(self, let: Let, own_memory: bool = False) -> str:
        code = self.whole(let.value, let.axes)
        if self.is_boolean(let.value):
            self.booleans.add(let.name)
        if code.weak:
            self._weak.add(let.name)
        return f"{self.scope[let.name]} = {code.then('.copy()') if own_memory and code.view else code}"

    def whole(self, node: Node, axes: Axes) -> Code:
        """An array with all of these axes, even those along which the node is constant."""
        if len(node.axes) == len(axes):
            return self.code(node, axes)
        dtype = self.scope.own("bool") if self.is_boolean(node) else self.real
        shape = text.tuple_of(self.size(axis.size) for axis in axes)
        return call(self.np("full"), shape, self.aligned(node, axes), dtype)

    def aligned(self, node: Node, axes: Axes) -> Code:
        """The node, ready to broadcast against an array with these axes."""
        present = [axis in node.axes for axis in axes]
        present = present[present.index(True) :] if any(present) else []
        spread = "" if all(present) else f"[{', '.join(':' if there else 'None' for there in present)}]"
        return self.code(node, axes).then(spread)

    def code(self, node: Node, order: Axes) -> Code:
        """The node's value, with its axes in the order that they have in `order`."""
        axes, op = within(order, node), node.op
        if op in ir.LEAVES:
            return self._leaf(node, axes)
        if op == "dot":
            return self._dot(node, axes)
        if op in ("sum", "peak"):
            return self._reduction(node, axes)
        if op in ("array", "integral", "solve", "invertible", "field"):
            return self._composite(node, axes)
        return self._entrywise(node, axes)

    def _leaf(self, node: Node, axes: Axes) -> Code:
        op = node.op
        if op == "ref":
            base = Code(self.scope[node.data], weak=node.data in self._weak, view=bool(axes))
            return self._subscripted(base, node.args, axes)
        if op == "number":
            return text.literal(node.data)
        if op == "index" and axes:
            return call(self.np("arange"), self.size(node.data.size), f"dtype={self.real}")
        if op == "index":
            return Code(self.scope.spell(node.data, node.data.name))
        if op in ("true", "false"):
            return Code(op.title())
        name = (
            self.np("pi")
            if op == "pi"
            else self.size(node.data)
            if op == "size"
            else self.scope[node.data[0]]
        )
        return Code(name, weak=True)

    def _subscripted(self, base: Code, subscripts: tuple[Node, ...], axes: Axes, leading: Axes = ()) -> Code:
        parts = [":"] * len(leading) + [":" if each.axes else str(self.code(each, ())) for each in subscripts]
        while parts and parts[-1] == ":":
            parts.pop()
        base = base.then(f"[{', '.join(parts)}]" if parts else "")
        return self._arranged(base, (*leading, *(each.data for each in subscripts if each.axes)), axes)

    def _arranged(self, code: Code, present: Axes, wanted: Axes) -> Code:
        if present == wanted:
            return code
        if len(present) > len(wanted):
            diagonal = (
                code.then(".diagonal()") if len(present) == 2 else self._einsum([(code, present)], wanted)
            )
            return replace(diagonal, view=True)
        return code.then(
            ".T" if present == wanted[::-1] else f".transpose{text.tuple_of(map(present.index, wanted))}"
        )

    def _einsum(self, operands: list[tuple[Code, Axes]], result: Axes, *options: str) -> Code:
        letters: dict[Index, str] = {}
        for index in dict.fromkeys(index for _, axes in operands for index in axes):
            wishes = [index.name] * (len(index.name) == 1 and index.name in ascii_letters) + list(
                ascii_letters
            )
            letters[index] = next(letter for letter in wishes if letter not in letters.values())
        *inputs, output = (
            "".join(map(letters.__getitem__, axes)) for axes in (*(a for _, a in operands), result)
        )
        formula = f'"{",".join(inputs)}->{output}"'
        return call(self.np("einsum"), formula, *(code for code, _ in operands), *options)

    def _reduction(self, node: Node, axes: Axes) -> Code:
        inner = ir.stored_order(node.args[0])
        places = [place for place, index in enumerate(inner) if index in node.binds]
        along = f"axis={places[0] if len(places) == 1 else tuple(places)}" if axes else ""
        code = self.code(node.args[0], inner).then(f".{'sum' if node.op == 'sum' else 'max'}({along})")
        return self._arranged(replace(code, view=False), within(inner, node), axes)

    def _dot(self, node: Node, axes: Axes) -> Code:
        a, b, *more = node.args
        if not more and not axes and len(node.binds) > 1:
            order = ir.stored_order(a)
            return call(self.np("vdot"), self.code(a, order), self.code(b, order))
        if not is_matrix_product(node):
            operands = [
                (self.code(arg, order), order) for arg in node.args for order in [ir.stored_order(arg)]
            ]
            # Planning pays only if it finds a matrix product; with three operands it may build a cube.
            planned = not more and a.axes - b.axes and b.axes - a.axes
            return self._einsum(operands, axes, *["optimize=True"] * bool(planned))
        (index,) = node.binds
        if len(axes) == 2:
            a, b = (a, b) if axes[0] in a.axes else (b, a)
        elif axes:
            vector, matrix = sorted((a, b), key=lambda arg: len(arg.axes))
            a, b = (vector, matrix) if ir.stored_order(matrix)[0] is index else (matrix, vector)
        left, right = self.code(a, (*axes, index)), self.code(b, (index, *axes))
        bare = a.op == "dot" and left.level == Level.PRODUCT
        return Code(f"{left if bare else left.at(Level.UNARY)} @ {right.at(Level.POWER)}", Level.PRODUCT)

    def _composite(self, node: Node, axes: Axes) -> Code:
        op, args = node.op, node.args
        if op == "array":
            return self.whole(args[0], (*axes, *node.binds))
        if op == "integral":
            integrand = f"lambda {self.code(ir.at(node.binds[0]), ())}: {self.aligned(args[0], axes)}"
            limits = (self.aligned(arg, axes) for arg in args[1:])
            return call(self.scope.own("_integral"), integrand, *limits, self.real)
        if op == "invertible":
            return call(self.scope.own("_invertible"), self.code(args[0], axes))
        if op == "field":
            key, count = node.data
            value = call(self.scope[key], *(self.strong(self.code(arg, ())) for arg in args[:count]))
            return self._subscripted(value, args[count:], axes)
        matrix, vector, subscript = args
        batch = tuple(axis for axis in axes if axis in matrix.axes | vector.axes)
        solve = self.scope.own("_solve_or_nan") if self.guarded else self.np("linalg.solve")
        a, b = (self.whole(each.args[0], (*batch, *each.binds)) for each in (matrix, vector))
        value = call(solve, a, b.then("[..., None]")).then("[..., 0]") if batch else call(solve, a, b)
        return self._subscripted(value, (subscript,), axes, batch)

    def _entrywise(self, node: Node, axes: Axes) -> Code:
        def operand(arg: Node) -> Code:
            code = self.aligned(arg, axes)
            # `2 * a @ b` would scale a first, and `x * a @ b` means something else.
            return (
                Code(f"({code})")
                if arg.op == "dot" and node.op in ("mul", "pow") and code.level < Level.ATOM
                else code
            )

        op, args = node.op, node.args
        if op == "add":
            return text.total(node, operand)
        if op == "mul" and (outer := self._outer(node, axes)):
            return outer
        if op == "mul" or ir.is_divisor(node):
            return text.product(list(args) if op == "mul" else [node], operand, self.strong)
        if op == "pow":
            return self._power(node, operand(args[0]), operand(args[1]))
        if op == "==" and len(axes) == 2 and all(arg.op == "index" for arg in args):
            return call(
                self.np("eye"), *(self.size(axis.size) for axis in axes), f"dtype={self.scope.own('bool')}"
            )
        if op in ir.RELATIONS:
            return text.relation(node, operand)
        if op in ("and", "or", "not") and not axes:
            return text.logic(node, operand)
        if op == "not":
            return Code(f"~{operand(args[0]).at(Level.ATOM)}", Level.UNARY)
        if op in ("and", "or"):
            return Code(
                (" & " if op == "and" else " | ").join(operand(a).at(Level.UNARY) for a in args), Level.BITS
            )
        if op == "where":
            return self._where(node, axes, *map(operand, args))
        return self._function(node, list(map(operand, args)))

    def _outer(self, node: Node, axes: Axes) -> Code | None:
        minus, node = ir.unsigned(node)
        if len(axes) != 2 or node.op != "mul" or [len(arg.axes) for arg in node.args] != [1, 1]:
            return None
        a, b = node.args if axes[0] in node.args[0].axes else node.args[::-1]
        return call(self.np("outer"), self.code(ir.negative(a) if minus else a, axes), self.code(b, axes))

    def _power(self, node: Node, base: Code, exponent: Code) -> Code:
        if node.args[1] == ir.number(Fraction(1, 2)):
            return call(self.np("sqrt"), self.strong(base))
        if exponent.weak and node.args[1] != ir.number(2):
            base = self.strong(base)
        return Code(
            f"{base.at(Level.ATOM)} ** {exponent.at(Level.UNARY)}", Level.POWER, base.weak and exponent.weak
        )

    def _where(self, node: Node, axes: Axes, condition: Code, yes: Code, no: Code) -> Code:
        if not node.args[0].axes and node.args[1].axes == node.args[2].axes:
            return text.choice(condition, yes, no)
        if node.args[1:] == (ir.ONE, ir.ZERO):
            return replace(condition.then(f".astype({self.real})"), view=False)
        return call(self.np("where"), condition, self.strong(yes) if no.weak else yes, no)

    def _function(self, node: Node, operands: list[Code]) -> Code:
        op = node.op
        if op == "relu":
            op, operands = "max", [*operands, text.literal(Fraction(0))]
        if op in ("min", "max") and not node.axes:
            return replace(call(self.scope.own(op), *operands), weak=any(each.weak for each in operands))
        if all(each.weak for each in operands):
            operands[0] = self.strong(operands[0])
        if op == "call":
            return replace(call(self.scope[node.data], *operands), view=bool(node.axes))
        if op == "sigmoid":
            return call(self.scope.own("expit"), *operands)
        if op == "softplus":
            return call(self.np("logaddexp"), 0, *operands)
        return call(self.np(UFUNCS[op]), *operands)
