"""`next`, `change`, `rate` and `grad`, taken one layer at a time as a book does."""

from collections.abc import Callable, Collection, Iterator
from functools import partial as bound
from typing import NamedTuple

from derive.calculus.calculus import calculus_of
from derive.calculus.partial import contract, partial, times
from derive.calculus.simplify.surface import is_delta
from derive.calculus.simplify.trees import body_of, unfolding, worked_body
from derive.model import expr as e
from derive.model.binding import at, free_in_order, names_in, rebound, substitute, whole
from derive.model.model import Assignment, Model


class Rewrite(NamedTuple):
    """Rewrites of the lowest rank come first, together on one line. `why` has a `{}` for the subjects."""

    rank: int
    value: e.Expr
    why: str
    subjects: tuple[str | e.Expr, ...] = ()


NAMED, OPENED, LOCAL, CHAINED, MOVED, WORKED = range(6)
DEFINITION = "definition of {}"


class Operators:
    """`unfolded` lists the names whose definitions have been put in, and must not come back.

    `is_known` says whether a numbered equation gives a derivative.
    """

    def __init__(self, model: Model, unfolded: Collection[str], is_known: Callable[[e.Expr], bool]) -> None:
        self.is_known = is_known
        self.model, self.unfolded, self.calculus = model, unfolded, calculus_of(model)
        self.graph = self.calculus.graph

    def rewrites(self, node: e.Expr) -> Iterator[Rewrite]:
        """The best first. The last is the calculus's own result, in one step."""
        match node:
            case e.Next() | e.Change():
                yield from self._step(node)
            case e.Rate():
                yield from self._rate(node)
            case e.Grad():
                yield from self._grad(node)
        is_step = isinstance(node, e.Next | e.Change)
        yield Rewrite(WORKED, self._worked(node), "put in the new values" if is_step else "differentiate")

    def is_entry_change(self, node: e.Expr) -> bool:
        """Whether it is the change of the one entry or row that a step sets: that keeps its name for long."""
        if not isinstance(node, e.Change) or not isinstance(entry := node.body, e.Ref):
            return False
        return any(
            a.target.subs != a.indices for a in self.model.steps[node.step] if a.target.name == entry.name
        )

    def _worked(self, expr: e.Expr) -> e.Expr:
        return unfolding(self.calculus.lower(expr), self.graph.derived, bound(body_of, self.calculus))

    def _is_defined(self, expr: e.Expr) -> bool:
        return isinstance(expr, e.Ref) and expr.name in self.model.definitions

    def _after(self, expr: e.Expr, step: str) -> e.Expr:
        if not self.graph.depends(self.graph.plain(expr), _moved(self.model.steps[step])):
            return expr
        if isinstance(expr, e.Ref | e.Grad | e.Rate | e.Next | e.Change):
            return e.Next(expr, step)
        return expr.map(lambda child: self._after(child, step))

    def _step(self, node: e.Next | e.Change) -> Iterator[Rewrite]:
        body, step, is_change = node.body, node.step, isinstance(node, e.Change)
        if self._after(body, step) is body:
            yield Rewrite(MOVED, e.ZERO if is_change else body, "the step does not change {}", (body,))
        elif not isinstance(body, e.Ref):
            after = self._after(body, step)
            if after is not node:
                yield Rewrite(
                    OPENED, after - body if is_change else after, "after the step, less before it" * is_change
                )
        elif self._is_defined(body):
            before = worked_body(self.calculus, body)
            after = self._after(before, step)
            yield Rewrite(OPENED, after - before if is_change else after, DEFINITION, (body.name,))
        elif (value := _assigned(self.model.steps[step], body)) is not None:
            terms = e.terms_of(value)
            change = e.add(*terms[1:]) if terms[:1] == (body,) else value - body
            yield Rewrite(MOVED, change if is_change else value, "the rule for {}", (body.name,))
        elif not is_change:
            after = self.graph.explicit(self.graph.after(body, step))
            targets = tuple(a.target for a in self.model.steps[step] if a.target.name == body.name)
            yield Rewrite(MOVED, after, "the step changes only {}", targets)

    def _rate(self, node: e.Rate) -> Iterator[Rewrite]:
        body, flow = node.body, self.model.flows[node.flow]
        if isinstance(body, e.Ref) and not self._is_defined(body):
            if (speed := _assigned(flow, body)) is not None:
                yield Rewrite(MOVED, speed, "the equation for {}", (body.name,))
            return
        # Where the flow is stated by this very gradient, or the gradient is known, it is the shortest way.
        entries = [self._entry(name, body) for name in dict.fromkeys(a.target.name for a in flow)]
        is_stated = any(isinstance(n, e.Grad) and n.body is body for a in flow for n in a.value.walk())
        if is_stated or all(self.is_known(e.Grad(body, _ref(entry))) for entry in entries):
            terms = (e.total(x.vars, e.Grad(body, _ref(x)) * e.Rate(x.body, node.flow)) for x in entries)
            yield Rewrite(CHAINED, e.add(*terms), "chain rule")
        inner = worked_body(self.calculus, body) if isinstance(body, e.Ref) else self._worked(body)
        names = (n.name for n in inner.walk() if isinstance(n, e.Ref))
        moving = [n for n in dict.fromkeys(names) if not self.graph.below(n).isdisjoint(_moved(flow))]
        rate = e.add(
            *(
                contract(
                    self.model, x.vars, times(partial(self.model, inner, _ref(x)), e.Rate(x.body, node.flow))
                )
                for x in (self._entry(name, inner) for name in moving)
            )
        )
        if isinstance(body, e.Ref):
            yield Rewrite(OPENED, rate, "chain rule through {}", (body.name,))
        else:
            yield Rewrite(OPENED, rate, "chain rule")

    def _entry(self, name: str, *beside: e.Expr) -> e.Array:
        """The general entry, with the author's indices where they are free to use."""
        defined = self.model.definitions.get(name)
        entry = (
            e.Array(defined.indices, e.Ref(name, defined.indices))
            if defined
            else whole(name, self.model.shape_of(name))
        )
        return rebound(entry, {*names_in(*beside), *self.model.symbols})

    def _grad(self, node: e.Grad) -> Iterator[Rewrite]:
        root, by = node.body, node.by
        scale, alias = self.graph.aliases.get((root, by.name), (e.ONE, None))
        if alias and alias.name not in self.unfolded:
            yield Rewrite(NAMED, e.Ref(alias.name, by.subs) / scale, DEFINITION, (alias.name,))
        if not self.graph.is_primal(root):
            return
        own = (root.name,) if isinstance(root, e.Ref) else ()
        reached = self.model.reach(root).difference(own)
        users = [
            name
            for name, definition in self.model.definitions.items()
            if name in reached and not definition.is_function and by.name in definition.body.names
        ]
        if not users:
            yield Rewrite(LOCAL, self._worked(node), "differentiate {}" if own else "differentiate", own)
            return
        inner = worked_body(self.calculus, root) if isinstance(root, e.Ref) else self.graph.plain(root)
        terms = [partial(self.model, inner, by)]
        for entry in (self._entry(name, root, by) for name in users):
            slope = partial(self.model, worked_body(self.calculus, _ref(entry)), by)
            local = self._guarded(slope, e.Grad(entry.body, by))
            terms.append(contract(self.model, entry.vars, times(e.Grad(root, _ref(entry)), local)))
        yield Rewrite(CHAINED, e.add(*terms), "chain rule through {}", tuple(users))

    def _guarded(self, slope: e.Expr, symbol: e.Expr) -> e.Expr:
        """`symbol` under the slope's Kronecker deltas, so that a sum keeps only the terms that count."""
        if isinstance(slope, e.Where) and slope.otherwise is e.ZERO and is_delta(self.model, slope.condition):
            return e.Where(slope.condition, self._guarded(slope.then, symbol), e.ZERO)
        return symbol


def _ref(entry: e.Array) -> e.Ref:
    assert isinstance(entry.body, e.Ref)
    return entry.body


def _moved(rule: tuple[Assignment, ...]) -> frozenset[str]:
    return frozenset(assignment.target.name for assignment in rule)


def _assigned(rule: tuple[Assignment, ...], entry: e.Ref) -> e.Expr | None:
    """The right side that is written for exactly this entry."""
    for assignment in (a for a in rule if a.target.name == entry.name):
        pairs = zip(assignment.target.subs, entry.subs, strict=True)
        places = {own: sub for own, sub in pairs if isinstance(own, e.Var)}
        if substitute(assignment.target, places) is entry:
            indices = free_in_order(assignment.target)
            return at(e.Array(indices, assignment.value), [places[index] for index in indices])
    return None
