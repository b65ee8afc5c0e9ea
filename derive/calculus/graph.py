"""`grad`, `next` and `rate`, taken through the graph of definitions by name.

Each adds derived definitions: the adjoint of a quantity, or its value after a step. So a hidden delta comes
out as a recursion on the next layer's, and cost grows linearly with depth. A derived name is never an
identifier, so it cannot clash with the author's.
"""

from collections import defaultdict
from functools import cache
from itertools import islice

from derive.calculus.partial import contract, has_delta, is_guarded, partial, times
from derive.model.binding import at, free_in_order, fresh, names_in, rebound, rewrite
from derive.model.errors import InputError, TooLarge
from derive.model.expr import (
    MINUS_ONE,
    ONE,
    REAL,
    TRUE,
    ZERO,
    Add,
    Apply,
    Array,
    Call,
    Change,
    Cmp,
    Expr,
    Grad,
    Mul,
    Next,
    Num,
    Pow,
    Rate,
    Ref,
    Solve,
    Var,
    add,
    all_of,
    call,
    factors_of,
    where,
)
from derive.model.functions import FUNCTIONS
from derive.model.model import Definition, Model
from derive.model.text import text

MAX_NODES = 50_000
OPERATORS = (Grad, Next, Change, Rate)


class Graph:
    """Expressions without operators or defined functions ("plain" ones), and the definitions that they use."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.derived: dict[str, Definition] = {}
        self._roots: dict[str, Expr] = {}
        # Caches belong to the instance, so that they go when the model does.
        self.plain = cache(self._plain)
        self.definition = cache(self._definition)
        self.below = cache(self._below)
        self.is_primal = cache(self._is_primal)
        self.after = cache(self._after)
        self._is_total = cache(self._has_no_partial_operation)
        self._adjoint = cache(self._derive_adjoint)
        self._consumers = cache(self._find_consumers)
        self._without_logs = cache(self._open_logs)
        self._next_entry = cache(self._derive_next)
        self.aliases = {
            (alias[1].body, alias[1].by.name): (alias[0], definition)
            for definition in reversed(list(model.definitions.values()))
            if (alias := _as_alias(definition))
        }

    def is_defined(self, name: str) -> bool:
        return name in self.derived or name in self.model.definitions

    def _definition(self, name: str) -> Definition:
        if name in self.derived:
            return self.derived[name]
        written = self.model.definitions[name]
        return Definition(
            name, written.indices, self.plain(written.body), written.is_function, None, written.place
        )

    def _below(self, name: str) -> frozenset[str]:
        """The name, and all that it depends on."""
        inner = self.definition(name).body.names if self.is_defined(name) else ()
        return frozenset({name}).union(*map(self.below, inner))

    def depends(self, expr: Expr, names: frozenset[str]) -> bool:
        return any(not self.below(name).isdisjoint(names) for name in expr.names)

    def _is_primal(self, expr: Expr) -> bool:
        """Whether no calculus is needed anywhere below a written expression."""
        if any(
            isinstance(node, OPERATORS) or (isinstance(node, Apply) and node.order) for node in expr.walk()
        ):
            return False
        definitions = self.model.definitions
        return all(self.is_primal(definitions[name].body) for name in expr.names if name in definitions)

    def _plain(self, expr: Expr) -> Expr:
        match expr:
            case Grad(body, by):
                if self.is_defined(by.name) and not self.is_primal(body):
                    self._refuse_opened(body, by.name)
                return self.gradient(self.plain(body), by)
            case Next(body, step):
                return self.after(self.plain(body), step)
            case Change(body, step):
                return self.after(self.plain(body), step) - self.plain(body)
            case Rate(body, flow):
                terms = []
                for assignment in self.model.flows[flow]:
                    entry = rebound(
                        Array(assignment.indices, Add((assignment.target, assignment.value))), names_in(body)
                    )
                    target, speed = entry.body.children
                    slope = self.gradient(self.plain(body), target)
                    terms.append(contract(self.model, entry.vars, times(slope, self.plain(speed))))
                return add(*terms)
            case Apply(name, order, args) if name in self.model.definitions:
                function = self.definition(name)
                body = function.body
                for _ in range(order):
                    body = partial(self.model, body, function.indices[0])
                return at(Array(function.indices, body), [self.plain(argument) for argument in args])
        return expr.map(self.plain)

    def gradient(self, root: Expr, by: Ref) -> Expr:
        """The total derivative of a plain expression."""
        opened = self._consumers(root, True)[1] if self.is_defined(by.name) else frozenset()
        return at(self._adjoint(root, by.name, by.name not in opened), by.subs)

    def _refuse_opened(self, body: Expr, name: str) -> None:
        """An inner derivative that took the logarithm through `name` no longer shows how it depends on it."""
        for inner in self.model.nodes_below(body):
            if isinstance(inner, Grad | Rate) and name in self._consumers(self.plain(inner.body), True)[1]:
                raise InputError(
                    f"a second derivative by `{name}`, whose logarithm is taken, is not supported"
                )

    def _find_consumers(self, root: Expr, open_logs: bool) -> tuple[dict[str, list[str]], frozenset[str]]:
        """Which definitions below `root` use each name; and the definitions that a logarithm was taken through."""
        consumers: dict[str, list[str]] = defaultdict(list)
        body, opened = self._without_logs(root) if open_logs else (root, frozenset())
        stack, seen = sorted(body.names), set()
        while stack:
            if (name := stack.pop()) not in seen and self.is_defined(name):
                seen.add(name)
                body = self.definition(name).body
                body, more = self._without_logs(body) if open_logs else (body, frozenset())
                opened |= more
                for used in sorted(body.names):
                    consumers[used].append(name)
                    stack.append(used)
        return consumers, opened

    def _open_logs(self, expr: Expr) -> tuple[Expr, frozenset[str]]:
        """Take logarithms of sigmoids and softmaxes first: y' / y is 0/0 in floating point once y underflows."""
        opened: set[str] = set()

        def rule(node: Expr) -> Expr:
            through: set[str] = set()
            if (
                isinstance(node, Call)
                and node.function == "log"
                and (simpler := self._logarithm(node.args[0], through))
            ):
                opened.update(through)
                return simpler
            return node

        return rewrite(expr, rule), frozenset(opened)

    def resolved(self, expr: Expr, through: set[str]) -> Expr:
        """What a chain of names stands for; the names are added to `through`."""
        while isinstance(expr, Ref) and self.is_defined(expr.name):
            through.add(expr.name)
            expr = self.definition(expr.name).at(expr.subs)
        return expr

    def _logarithm(self, argument: Expr, through: set[str]) -> Expr | None:
        match self.resolved(argument, through):
            case Call("sigmoid", (u,)):
                return u - call("softplus", u)
            case Add((one, Mul((sign, y)))) if one is ONE and sign is MINUS_ONE:
                match self.resolved(y, through):
                    case Call("sigmoid", (u,)):
                        return -call("softplus", u)
            case Mul((top, Pow(bottom, exponent))) if exponent is MINUS_ONE:
                match self.resolved(top, through):
                    case Call("exp", (u,)):
                        return u - call("log", bottom)
        return None

    def _derive_adjoint(self, root: Expr, name: str, open_logs: bool) -> Array:
        def differentiable(body: Expr) -> Expr:
            return self._without_logs(body)[0] if open_logs else body

        own = (
            self.definition(name).indices
            if self.is_defined(name)
            else fresh(self.model.shape_of(name), {name})
        )
        indices = rebound(Array(own, ZERO), names_in(root)).vars
        by = Ref(name, indices)
        terms = [partial(self.model, differentiable(root), by)]
        for consumer in self._consumers(root, open_logs)[0].get(name, ()):
            outer = rebound(self._adjoint(root, consumer, open_logs), names_in(by))
            body = at(
                Array(self.definition(consumer).indices, differentiable(self.definition(consumer).body)),
                outer.vars,
            )
            terms.append(contract(self.model, outer.vars, times(outer.body, partial(self.model, body, by))))
        slope = add(*terms)
        if next(islice(slope.walk(), MAX_NODES, None), None):
            raise TooLarge(f"a derivative has more than {MAX_NODES:,} parts")
        # Where a logarithm was taken through the name, this is only a part of the derivative by it.
        if name in self._consumers(root, open_logs)[1] or not self._deserves_name(root, name, slope):
            return Array(indices, slope)
        label = f"∂{self.label(root)}/∂{name}" + ("" if open_logs else "*")
        free = (*free_in_order(root), *indices)
        return Array(indices, self._derive(label, free, slope, Grad(self.explicit(root), by)))

    def _deserves_name(self, root: Expr, name: str, slope: Expr) -> bool:
        if name not in self.model.definitions or any(v.axis == REAL for v in root.free):
            return False
        if has_delta(self.model, slope) or (is_guarded(slope) and not self._is_total(name)):
            return False
        if (root, name) in self.aliases:
            return True
        is_short = sum(not isinstance(f, Num) for f in factors_of(slope)) < 2 and not slope.children[1:]
        # An adjoint is used once for each input of its definition.
        return not is_short and len(self.definition(name).body.names) > 1

    def _has_no_partial_operation(self, name: str) -> bool:
        if not self.is_defined(name):
            return True
        body = self.definition(name).body
        return not any(map(_is_partial, body.walk())) and all(map(self._is_total, body.names))

    def label(self, root: Expr) -> str:
        """Two roots never share a label, even if they print alike."""
        label = text(root) if isinstance(root, Ref) and not root.subs else f"({text(root)})"
        while self._roots.setdefault(label, root) is not root:
            label += "'"
        return label

    def explicit(self, expr: Expr) -> Expr:
        """The same value in the author's names alone: each derived name gives way to what it stands for."""

        def rule(node: Expr) -> Expr:
            if isinstance(node, Ref) and (derived := self.derived.get(node.name)) and derived.meaning:
                return at(Array(derived.indices, derived.meaning), node.subs)
            return node

        return expr if expr.names.isdisjoint(self.derived) else rewrite(expr, rule)

    def _after(self, expr: Expr, step: str) -> Expr:
        """The value of a plain expression after a step."""
        if not self.depends(expr, frozenset(a.target.name for a in self.model.steps[step])):
            return expr
        if isinstance(expr, Ref):
            return at(self._next_entry(expr.name, step), expr.subs)
        return expr.map(lambda child: self.after(child, step))

    def _derive(self, label: str, indices: tuple[Var, ...], body: Expr, meaning: Expr) -> Ref:
        self.derived[label] = Definition(label, indices, body, False, meaning)
        return Ref(label, indices)

    def _derive_next(self, name: str, step: str) -> Array:
        label = f"next({name}, {step})"
        if self.is_defined(name):
            old = self.definition(name)
            meaning = Next(self.explicit(Ref(name, old.indices)), step)
            return Array(old.indices, self._derive(label, old.indices, self.after(old.body, step), meaning))
        assignments = [a for a in self.model.steps[step] if a.target.name == name]
        if (first := assignments[0]).target.subs == first.indices:
            return Array(
                first.indices,
                self._derive(label, first.indices, self.plain(first.value), Next(first.target, step)),
            )
        indices = fresh(self.model.shape_of(name), names_in(*(a.target for a in assignments)))
        entry: Expr = Ref(name, indices)
        for assignment in assignments:
            target, positions, conditions = assignment.target, {}, []
            for sub, index in zip(target.subs, indices, strict=True):
                if isinstance(sub, Var) and sub not in positions:
                    positions[sub] = index
                else:
                    conditions.append(
                        Cmp("==", index, positions.get(sub, sub) if isinstance(sub, Var) else sub)
                    )
            moved = self.plain(assignment.value) - target
            change = self._derive(
                f"change({text(target)}, {step})", assignment.indices, moved, Change(target, step)
            )
            entry += where(all_of(*conditions), Ref(change.name, tuple(positions.values())), 0)
        return Array(indices, entry)


def _is_partial(node: Expr) -> bool:
    if isinstance(node, Pow) and not isinstance(node.base, Num):
        exponent = node.exponent
        return not isinstance(exponent, Num) or exponent.value < 0 or exponent.value.denominator != 1
    return isinstance(node, Solve) or (
        isinstance(node, Call) and FUNCTIONS[node.function].domain(*node.args) is not TRUE
    )


def _as_alias(definition: Definition) -> tuple[Expr, Grad] | None:
    """For `delta[k] = -grad(e, I[k])`, the factor -1 and the gradient."""
    *scale, last = factors_of(definition.body)
    if not isinstance(last, Grad) or last.by.subs != definition.indices or last.body.free:
        return None
    is_number = len(scale) == 1 and isinstance(scale[0], Num) and scale[0].value
    return (scale[0] if scale else ONE, last) if is_number or not scale else None
