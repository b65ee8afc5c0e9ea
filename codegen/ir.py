"""The array IR: expressions in index notation that know their free indices, and statements made of them.

| op | data | args |
| --- | --- | --- |
| `number`, `pi`, `true`, `false`, `size` | the fraction; the name of the size | |
| `index`, `position` | an `Index`; the name and axis of an index variable | |
| `ref` | a name | subscripts |
| `add`, `mul`, `pow`, an elementary function, `where`, a relation, `and`, `or`, `not` | | operands |
| `sum`, `peak` (a maximum), `integral` (over [0, 1]), `array`: these bind indices | | the body (, start, width) |
| `dot`: a sum of products, which binds indices | | the factors |
| `solve`, `invertible` | | `array`s, then for `solve` a subscript |
| `call`: an unspecified function of one number | its key | the argument |
| `field`: an unspecified function of arrays | its key and number of arguments | arguments, subscripts |
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from hashlib import blake2b
from itertools import count
from typing import Any

from codegen.spec import Size

RELATIONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
BOOLEAN = RELATIONS | {"and", "or", "not", "true", "false", "invertible"}
REDUCTIONS = frozenset({"sum", "dot", "peak"})
LEAVES = frozenset({"number", "pi", "true", "false", "size", "index", "position", "ref"})

_serials = count()


@dataclass(frozen=True, eq=False)
class Index:
    """Runs over an axis; with no size, it is a variable of integration. Equal only to itself."""

    name: str
    size: Size | None


class Node:
    """An immutable expression. Nodes with one `pattern` differ only in the names of their indices."""

    __slots__ = ("args", "axes", "binds", "data", "free", "names", "op", "pattern")

    def __init__(self, op: str, args: tuple[Node, ...] = (), data: Any = None, binds: tuple[Index, ...] = ()):
        self.op, self.args, self.data, self.binds = op, args, data, binds
        places = {index: place for place, index in enumerate(binds)}
        parts: list[object] = [op, data.size if op == "index" else data, [index.size for index in binds]]
        names = {data} if op == "ref" else {data[0]} if op == "position" else set()
        for arg in args:
            parts.append((arg.pattern, [places.setdefault(index, len(places)) for index in arg.free]))
            names |= arg.names
        self.free: tuple[Index, ...] = (data,) if op == "index" else tuple(places)[len(binds) :]
        self.axes: frozenset[Index] = frozenset(index for index in self.free if index.size is not None)
        self.names: frozenset[str] = frozenset(names)
        self.pattern: str = blake2b(repr(parts).encode(), digest_size=16).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.pattern == other.pattern and self.free == other.free

    def __hash__(self) -> int:
        return hash((self.pattern, self.free))

    def __repr__(self) -> str:
        parts = [self.data.name if self.op == "index" else str(self.data)] if self.data is not None else []
        parts += [f"{index.name}:" for index in self.binds] + [repr(arg) for arg in self.args]
        return f"{self.op}({' '.join(parts)})"


@dataclass(frozen=True)
class Let:
    """A named array, with one axis for each of `axes`."""

    name: str
    axes: tuple[Index, ...]
    value: Node

    @property
    def entry(self) -> Node:
        return ref(self.name, *map(at, self.axes))

    @property
    def reads(self) -> tuple[Node, ...]:
        return (self.value,)

    def read(self, subscripts: Iterable[Node]) -> Node:
        """The value at these subscripts."""
        return substitute(self.value, dict(zip(self.axes, subscripts, strict=True)))


@dataclass(frozen=True)
class Store:
    """A result: `value` goes to the entries `target`, or is added to them, unless `guard` is false."""

    target: Node
    value: Node
    adds: bool = False
    guard: Node | None = None

    @property
    def name(self) -> str:
        return self.target.data

    @property
    def whole(self) -> bool:
        """Whether every entry is set."""
        return len(self.target.free) == len(self.target.args)

    @property
    def reads(self) -> tuple[Node, ...]:
        return (self.value,) if self.guard is None else (self.guard, self.value)

    def map(self, change: Callable[[Node], Node]) -> Store:
        guard = None if self.guard is None else change(self.guard)
        return replace(self, guard=guard, value=change(self.value))


@dataclass(frozen=True)
class Routine:
    """Named values in order, and the results made from them."""

    lets: tuple[Let, ...]
    stores: tuple[Store, ...]

    @property
    def values(self) -> list[Node]:
        return [let.value for let in self.lets] + [node for store in self.stores for node in store.reads]

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(store.name for store in self.stores))

    def map(self, change: Callable[[Node], Node]) -> Routine:
        lets = tuple(Let(let.name, let.axes, change(let.value)) for let in self.lets)
        return Routine(lets, tuple(store.map(change) for store in self.stores))

    def pruned(self) -> Routine:
        """Without the values that no result needs."""
        needed = {name for store in self.stores for node in store.reads for name in node.names}
        kept = []
        for let in reversed(self.lets):
            if let.name in needed:
                kept.append(let)
                needed |= let.value.names
        return Routine(tuple(reversed(kept)), self.stores)

    def depending_on(self, names: Iterable[str]) -> set[str]:
        """These names, and every value that is computed from one of them."""
        found = set(names)
        for let in self.lets:
            if not found.isdisjoint(let.value.names):
                found.add(let.name)
        return found


def temporary(hint: str) -> str:
    """A name that no other value has; the printed code spells it like `hint`."""
    return f"{spelling(hint)}\0{next(_serials)}"


def spelling(name: str) -> str:
    return name.partition("\0")[0]


def number(value: int | Fraction) -> Node:
    return Node("number", data=Fraction(value))


ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)


def at(index: Index) -> Node:
    return Node("index", data=index)


def ref(name: str, *subscripts: Node) -> Node:
    return Node("ref", subscripts, name)


def length(size: Size | None) -> Node:
    return number(size) if isinstance(size, int) else Node("size", data=size)


def apply(op: str, *args: Node) -> Node:
    return Node(op, args)


def bind(op: str, indices: Iterable[Index], *args: Node) -> Node:
    return Node(op, args, binds=tuple(indices))


def add(*terms: Node) -> Node:
    """The sum, left to right. Brackets to the right stay, since they decide what cancels."""
    kept = [term for term in terms if term != ZERO]
    if len(kept) < 2:
        return kept[0] if kept else ZERO
    return Node("add", (*kept[0].args, *kept[1:]) if kept[0].op == "add" else tuple(kept))


def factors(node: Node) -> list[Node]:
    return [part for arg in node.args for part in factors(arg)] if node.op == "mul" else [node]


def mul(*parts: Node) -> Node:
    """The flat product, with its numbers gathered in front."""
    flat = [factor for part in parts for factor in factors(part)]
    coefficient = Fraction(1)
    for factor in flat:
        if factor.op == "number":
            coefficient *= factor.data
    rest = [factor for factor in flat if factor.op != "number"]
    if not rest or not coefficient:
        return number(coefficient)
    if coefficient != 1:
        rest.insert(0, number(coefficient))
    return rest[0] if len(rest) == 1 else Node("mul", tuple(rest))


def negative(node: Node) -> Node:
    return mul(MINUS_ONE, node)


def unsigned(node: Node) -> tuple[bool, Node]:
    """Whether the node is written with a minus sign, and the node without it."""
    if node.op == "number" and node.data < 0:
        return True, number(-node.data)
    if node.op == "mul" and node.args[0].op == "number" and node.args[0].data < 0:
        rest = node.args[1:] if node.args[0] == MINUS_ONE else (number(-node.args[0].data), *node.args[1:])
        return True, rest[0] if len(rest) == 1 else Node("mul", rest)
    return False, node


def power(base: Node, exponent: int | Fraction) -> Node:
    if exponent == 1:
        return base
    return ONE if exponent == 0 or base == ONE else Node("pow", (base, number(exponent)))


def is_divisor(node: Node) -> bool:
    return node.op == "pow" and node.args[1].op == "number" and node.args[1].data < 0


def beside(node: Node, term: Node) -> Node | None:
    """The other term of a sum of two."""
    if node.op == "add" and len(node.args) == 2 and term in node.args:
        return node.args[1 - node.args.index(term)]
    return None


def is_boolean(node: Node, boolean_names: Container[str]) -> bool:
    return node.op in BOOLEAN or (node.op == "ref" and node.data in boolean_names)


def rebuilt(node: Node, args: Iterable[Node]) -> Node:
    """The same operation on other operands."""
    new = tuple(args)
    if all(a is b for a, b in zip(new, node.args, strict=True)):
        return node
    return Node(node.op, new, node.data, node.binds)


def rewriter(rule: Callable[[Node], Node]) -> Callable[[Node], Node]:
    """A function that applies `rule` to every node, operands first, and remembers its answers."""
    done: dict[Node, Node] = {}

    def visit(node: Node) -> Node:
        if node not in done:
            done[node] = rule(rebuilt(node, map(visit, node.args)))
        return done[node]

    return visit


def walk(*roots: Node) -> Iterator[Node]:
    """Every occurrence of every node, operations before their operands."""
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.args))


def fresh(indices: Iterable[Index]) -> dict[Index, Node]:
    return {index: at(Index(index.name, index.size)) for index in indices}


def substitute(node: Node, values: Mapping[Index, Node]) -> Node:
    """Replaces free indices. Bound ones are renewed on the way, so that none can capture a replacement."""
    used = {index: values[index] for index in node.free if index in values}
    if not used:
        return node
    if node.op == "index":
        return used[node.data]
    renewed = fresh(node.binds)
    args = tuple(substitute(arg, used | renewed) for arg in node.args)
    return Node(node.op, args, node.data, tuple(new.data for new in renewed.values()))


def stored_order(*nodes: Node) -> tuple[Index, ...]:
    """The axes of the nodes, in the order in which the largest array among their operands stores them."""
    arrays = sorted((leaf for leaf in walk(*nodes) if leaf.op == "ref"), key=lambda leaf: -len(leaf.axes))
    axes = {index for node in nodes for index in node.axes}
    return tuple(dict.fromkeys(index for node in (*arrays, *nodes) for index in node.free if index in axes))
