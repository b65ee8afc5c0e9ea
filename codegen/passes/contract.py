"""Turns sums of products into a sequence of contractions, each with as few axes as possible."""

from codegen import ir
from codegen.ir import Index, Node, Routine
from codegen.passes.partial import is_partial, partial_names
from codegen.passes.unfold import delta, is_outer


def contract(routine: Routine) -> Routine:
    return routine.map(_Contraction(partial_names(routine)).visit)


def is_matrix_product(node: Node) -> bool:
    """Whether `@` computes this contraction: vectors and matrices that share the summed axis alone."""
    if node.op != "dot" or len(node.args) != 2:
        return False
    a, b = node.args
    return len(a.axes & b.axes) == len(node.binds) == 1 and max(len(a.axes), len(b.axes)) <= 2


class _Contraction:
    def __init__(self, partial: set[str]):
        self.partial = partial

    def visit(self, node: Node) -> Node:
        if node.op == "sum":
            return self.total(list(node.binds), ir.factors(node.args[0]))
        visited = ir.rebuilt(node, map(self.visit, node.args))
        if node.op == "peak" and visited.args[0].axes.isdisjoint(node.binds):
            return visited.args[0]
        return ir.mul(*visited.args) if visited is not node and node.op == "mul" else visited

    def total(self, indices: list[Index], parts: list[Node]) -> Node:
        """The sum over `indices` of the product of `parts`."""
        for place, part in enumerate(parts):
            if part.axes.isdisjoint(indices):
                continue
            before, after = parts[:place], parts[place + 1 :]
            if part.op == "sum" and (len(parts) == 1 or len(part.axes) > 1):
                renewed = ir.fresh(part.binds)
                inner = ir.factors(ir.substitute(part.args[0], renewed))
                return self.total(indices + [each.data for each in renewed.values()], before + inner + after)
            if picked := _picked(part, indices):
                index, position, value = picked
                product = ir.substitute(ir.mul(*before, value, *after), {index: position})
                return self.total([each for each in indices if each is not index], ir.factors(product))
            if terms := self._terms(part, indices):
                return ir.add(*(self.total(indices, before + ir.factors(term) + after) for term in terms))
        return _ordered(indices, ir.factors(ir.mul(*map(self.visit, parts))))

    def _terms(self, part: Node, indices: list[Index]) -> list[Node]:
        """The factor as a sum of products, where multiplying it out avoids a large or sparse temporary."""
        large = len(part.axes) > 2 and is_outer(part)
        if part.op == "add":
            sparse = any(_picked(factor, indices) for term in part.args for factor in ir.factors(term))
            return list(part.args) if large or sparse else []
        if part.op != "where" or not large:
            return []
        condition, terms = part.args[0], []
        for taken, branch in zip((True, False), part.args[1:], strict=True):
            # Only what is defined everywhere may leave its branch.
            inside = [
                f for f in ir.factors(branch) if f.axes <= condition.axes or is_partial(f, self.partial)
            ]
            outside = [f for f in ir.factors(branch) if f not in inside]
            branches = (ir.mul(*inside), ir.ZERO) if taken else (ir.ZERO, ir.mul(*inside))
            masked = ir.apply("where", condition, *branches)
            if masked.axes == part.axes:
                return []
            if branch != ir.ZERO:
                terms.append(ir.mul(masked, *outside))
        return terms


def _picked(part: Node, indices: list[Index]) -> tuple[Index, Node, Node] | None:
    """For a Kronecker delta on a summed index: that index, the position that it must have, and the value."""
    if found := delta(part):
        a, b, value = found
        for index, position in ((a, b), (b, a)):
            if index.op == "index" and index.data in indices and index != position:
                return index.data, position, value
    return None


def _ordered(indices: list[Index], parts: list[Node]) -> Node:
    """Eliminates one index after another, always the one that leaves the fewest axes."""
    parts = parts + [ir.length(index.size) for index in indices if not any(index in p.axes for p in parts)]
    indices = [index for index in indices if any(index in part.axes for part in parts)]
    while indices:
        index = min(indices, key=lambda i: len({axis for p in parts if i in p.axes for axis in p.axes}))
        touched = [part for part in parts if index in part.axes]
        others = [part for part in parts if index not in part.axes]
        operands = _operands(touched)
        summed = [
            i for i in indices if all(i in p.axes for p in operands) and not any(i in p.axes for p in others)
        ]
        place = parts.index(touched[0])
        parts = [
            *others[:place],
            ir.bind("dot" if operands[1:] else "sum", summed, *operands),
            *others[place:],
        ]
        indices = [i for i in indices if i not in summed]
    return ir.mul(*parts)


def _operands(parts: list[Node]) -> list[Node]:
    """Multiplies factors entry by entry, smallest first, until two are left or none fits into another."""
    if len(parts) == 1 and parts[0].op == "pow" and parts[0].args[1] == ir.number(2):
        return [parts[0].args[0]] * 2 if len(parts[0].axes) == 1 else parts
    parts = list(parts)
    while True:
        fits = [
            (not ir.is_divisor(small), len(large.axes), i, j)
            for i, small in enumerate(parts)
            for j, large in enumerate(parts)
            if i != j and small.axes <= large.axes and (len(parts) > 2 or ir.is_divisor(small))
        ]
        if not fits:
            return parts
        first, second = sorted(min(fits)[2:])
        parts[first] = ir.mul(parts[first], parts.pop(second))
