"""A claim at fixed sizes, as a straight-line program over scalar unknowns. Every operation is total."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from flint import fmpq

from derive.model.errors import TooLarge
from derive.model.expr import OPPOSITE, SIGNS

MAX_OPERATIONS = 40_000
ZERO, ONE = fmpq(0), fmpq(1)


class Operation(NamedTuple):
    """By kind, `data` is: unknown, its number; sum, the weights and a constant; power, the exponent;
    call, the function; test, how the argument compares with 0. product, max, where, all and any have none.
    """

    kind: str
    args: tuple[int, ...]
    data: Any = None


Program = list[tuple[int, str, tuple[int, ...], Any]]


def members(mask: int) -> list[int]:
    return [n for n in range(mask.bit_length()) if mask >> n & 1]


class Tape:
    """A node is a position in `operations`. Equal operations share a node, and constants fold."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self.support: list[int] = []  # of each node: a bit for each unknown that it depends on
        self._nodes: dict[Operation, int] = {}
        self._programs: dict[tuple[int, ...], Program] = {}
        self.true, self.false = self.node("all", ()), self.node("any", ())
        self.zero, self.one = self.number(0), self.number(1)

    def node(self, kind: str, args: Iterable[int], data: Any = None) -> int:
        operation = Operation(kind, tuple(args), data)
        found = self._nodes.setdefault(operation, len(self.operations))
        if found == len(self.operations):
            if found > MAX_OPERATIONS:
                raise TooLarge("the claim is too long at these sizes")
            self.operations.append(operation)
            mask = 1 << data if kind == "unknown" else 0
            for arg in operation.args:
                mask |= self.support[arg]
            self.support.append(mask)
        return found

    def number(self, value: fmpq | int) -> int:
        return self.node("sum", (), ((), fmpq(value)))

    def constant(self, node: int) -> fmpq | None:
        kind, args, data = self.operations[node]
        return data[1] if kind == "sum" and not args else None

    def linear(self, node: int) -> tuple[list[tuple[fmpq, int]], fmpq]:
        """Weighted terms and a constant."""
        kind, args, data = self.operations[node]
        return (list(zip(data[0], args, strict=True)), data[1]) if kind == "sum" else ([(ONE, node)], ZERO)

    def combine(self, terms: Iterable[tuple[Any, int]], constant: Any = ZERO) -> int:
        weights: dict[int, fmpq] = {}
        for scale, term in terms:
            inner, shift = self.linear(term)
            constant += scale * shift
            for weight, node in inner:
                weights[node] = weights.get(node, ZERO) + scale * weight
        args = sorted(node for node, weight in weights.items() if weight)
        if len(args) == 1 and not constant and weights[args[0]] == 1:
            return args[0]
        return self.node("sum", args, (tuple(weights[node] for node in args), fmpq(constant)))

    def add(self, nodes: Iterable[int]) -> int:
        return self.combine((ONE, node) for node in nodes)

    def subtract(self, left: int, right: int) -> int:
        return self.combine(((1, left), (-1, right)))

    def multiply(self, *nodes: int) -> int:
        scale, factors = ONE, []
        for node in nodes:
            terms, constant = self.linear(node)
            if not terms:
                scale *= constant
            elif len(terms) == 1 and not constant:
                scale *= terms[0][0]
                factors.append(terms[0][1])
            else:
                factors.append(node)
        if not factors or not scale:
            return self.number(scale)
        product = reduce(lambda a, b: self.node("product", (a, b)), sorted(factors))
        return product if scale == 1 else self.combine([(scale, product)])

    def power(self, base: int, exponent: fmpq | int) -> int:
        if exponent == 0 or exponent == 1:
            return base if exponent else self.one
        value, exponent = self.constant(base), fmpq(exponent)
        if value is not None and exponent.q == 1 and value.height_bits() * abs(exponent) < 10_000:
            return self.number(value ** int(exponent) if value else 0)
        return self.node("power", (base,), exponent)

    def where(self, condition: int, then: int, otherwise: int) -> int:
        if condition == self.true or then == otherwise:
            return then
        return otherwise if condition == self.false else self.node("where", (condition, then, otherwise))

    def test(self, node: int, op: str) -> int:
        terms, constant = self.linear(node)
        if op in ("==", "!=") and len(terms) == 1 and not constant:
            kind, factors, exponent = self.operations[terms[0][1]]
            if kind == "product" or (kind == "power" and exponent.q == 1):
                return self.join("any" if op == "==" else "all", [self.test(f, op) for f in factors])
        if (value := self.constant(node)) is None:
            return self.node("test", (node,), op)
        return self.true if (value > 0) - (value < 0) in SIGNS[op] else self.false

    def parts(self, kind: str, formula: int) -> tuple[int, ...]:
        """The conjuncts (`all`) or the disjuncts (`any`)."""
        operation = self.operations[formula]
        return operation.args if operation.kind == kind else (formula,)

    def join(self, kind: str, formulas: Iterable[int]) -> int:
        parts = tuple(dict.fromkeys(part for formula in formulas for part in self.parts(kind, formula)))
        absorbing = self.false if kind == "all" else self.true
        return absorbing if absorbing in parts else parts[0] if len(parts) == 1 else self.node(kind, parts)

    def negate(self, formula: int) -> int:
        kind, args, op = self.operations[formula]
        if kind == "test":
            return self.test(args[0], OPPOSITE[op])
        return self.join("any" if kind == "all" else "all", map(self.negate, args))

    def program(self, *roots: int) -> Program:
        """The operations that the roots need, in order."""
        if roots not in self._programs:
            needed, stack = set(roots), list(roots)
            while stack:
                new = set(self.operations[stack.pop()].args) - needed
                needed |= new
                stack += new
            self._programs[roots] = [(node, *self.operations[node]) for node in sorted(needed)]
        return self._programs[roots]

    def degree(self, roots: Sequence[int], mask: int) -> float:
        """The roots' highest degree in the unknowns of `mask`; infinite if they are not polynomials."""
        found: dict[int, float] = {}
        for node, kind, args, data in self.program(*roots):
            if not self.support[node] & mask:
                found[node] = 0
            elif kind == "unknown":
                found[node] = 1
            elif kind == "product":
                found[node] = found[args[0]] + found[args[1]]
            elif kind == "sum" or kind == "where":
                found[node] = max(found[arg] for arg in args)
            elif kind == "power" and data.q == 1 and data > 0:
                found[node] = found[args[0]] * int(data)
            else:
                found[node] = float("inf")
        return max(found[root] for root in roots)
