"""What a `stable` claim is about: the state, the point, and how they move. Other symbols are constants."""

from itertools import product

from derive.calculus.conditions import conditions_of
from derive.evaluate.build import flattened
from derive.kernel.claims import assuming
from derive.kernel.context import Context, require
from derive.model import expr as e
from derive.model.binding import closed, free_in_order, fresh
from derive.model.domain import Domain
from derive.model.functions import FUNCTIONS
from derive.model.model import Claim, Model


class Dynamics:
    def __init__(self, model: Model, claim: Claim) -> None:
        self.model, self.rule = model, claim.stable or ""
        self.is_flow = self.rule in model.flows
        require(self.is_flow != (self.rule in model.steps), "`stable` must name one flow or one step")
        self.assignments = (model.flows if self.is_flow else model.steps)[self.rule]
        self.states = list(dict.fromkeys(a.target.name for a in self.assignments))
        require(claim.fixed.keys().isdisjoint(self.states), "`set` fixes a symbol that moves; use `at`")
        require(claim.at.keys() <= set(self.states), "`at` names a symbol that does not move; use `set`")
        used = model.reach(*(a.value for a in self.assignments))
        self.samples = [
            n for n, s in model.symbols.items() if s.domain.sample and n in used and not self.is_flow
        ]
        self.moving = frozenset([*self.states, *self.samples]).difference(claim.fixed)
        # Leaving out a given about what moves only makes the claim stronger.
        self.givens = [given for given in claim.given if self.moving.isdisjoint(model.reach(given))]
        self.context = assuming(Context.of(model, claim), *self.givens)
        self.point: dict[e.Ref, e.Expr] = {}  # by entry; on an axis of unknown size, by the general entry
        for name in self.states:
            shape, domain = model.symbols[name].shape, model.symbols[name].domain
            is_box = domain == Domain(domain.bounds) and all(op != "!=" for op, _ in domain.bounds)
            require(is_box, f"the domain of the state `{name}` is not an interval")
            lengths = [self.context.algebra.length(axis) or 0 for axis in shape]
            values = flattened(claim.at[name]) if name in claim.at else None
            for place in product(*(range(1, length + 1) for length in lengths)):
                self.point[e.Ref(name, tuple(map(e.lift, place)))] = values[place] if values else e.ZERO
            if not all(lengths):
                self.point[e.Ref(name, fresh(shape, model.symbols))] = e.ZERO
        self.distance = summed([(entry - value) ** 2 for entry, value in self.point.items()])  # squared

    def motion(self, expr: e.Expr) -> e.Expr:
        return e.Rate(expr, self.rule) if self.is_flow else e.Change(expr, self.rule)

    def bounds(self, entry: e.Ref) -> list[e.Cmp]:
        return [e.compare(entry, op, end) for op, end in self.model.symbols[entry.name].domain.bounds]

    def placed(self, context: Context, point: dict[e.Ref, e.Expr] | None = None) -> Context:
        """With the state put at the point, or at another."""
        for entry, value in (point or self.point).items():
            context = context.substituting(e.for_all(free_in_order(entry), e.compare(entry, "==", value)))
        return context

    def at_rest(self) -> e.Expr:
        return e.all_of(*(closed(e.compare(self.motion(entry), "==")) for entry in self.point))

    def speeds(self) -> list[e.Expr]:
        return [a.value for a in self.assignments]

    def smooth(self, *exprs: e.Expr) -> e.Expr:
        """Enough for each expression to be defined, and differentiable by the state."""
        conditions, moving = conditions_of(self.model), frozenset(self.states)
        return e.all_of(
            *(closed(e.all_of(conditions.defined(x), conditions.smooth(x, moving))) for x in exprs)
        )

    def continuous(self, *exprs: e.Expr) -> e.Expr:
        """Enough for each expression to be defined, and continuous in what moves."""
        conditions = conditions_of(self.model)
        opened = [conditions.calculus.unfolded(expr) for expr in exprs]
        needs = [*map(conditions.defined, (*exprs, *opened)), *map(self._without_jumps, opened)]
        return e.all_of(*map(closed, needs))

    def _moves(self, expr: e.Expr) -> bool:
        return not self.moving.isdisjoint(expr.names) or any(v.axis == e.REAL for v in expr.free)

    def _without_jumps(self, expr: e.Expr) -> e.Expr:
        if not self._moves(expr):
            return e.TRUE
        inner = e.all_of(*map(self._without_jumps, expr.children))
        match expr:
            case e.Mul(factors):
                for n, factor in enumerate(factors):
                    if isinstance(factor, e.Call) and factor.function == "sign" and self._moves(factor):
                        u, rest = factor.args[0], e.mul(*factors[:n], *factors[n + 1 :])
                        hidden = e.any_of(e.compare(u, "!="), e.compare(rest, "=="))
                        return e.all_of(self._without_jumps(u), self._without_jumps(rest), hidden)
            case e.Call(name) if not FUNCTIONS[name].continuous:
                return e.all_of(inner, e.compare(expr.args[0], "!=") if name == "sign" else e.FALSE)
            case e.Pow(base, exponent) if self._moves(exponent):
                return e.all_of(inner, e.compare(base, ">"))
            case e.Where(condition, then, otherwise):
                tests = [c for c in condition.walk() if isinstance(c, e.Cmp) and self._moves(c)]
                clear = e.all_of(*(e.compare(c.left, "!=", c.right) for c in tests))
                meet = conditions_of(self.model).demanded(e.compare(then, "==", otherwise))
                return e.all_of(inner, e.any_of(clear, meet) if clear.free <= expr.free else e.FALSE)
            case e.Integral(e.Array((s,), body), lower, upper) if s not in lower.free | upper.free:
                along = e.for_all([s], e.implies(e.between(s, lower, upper), self._without_jumps(body)))
                return e.all_of(self._without_jumps(lower), self._without_jumps(upper), along)
            case e.Binder(indices):
                return e.for_all(indices, inner)
            case e.Holds():
                return e.FALSE
        return inner


def summed(terms: list[e.Expr]) -> e.Expr:
    """The sum of the terms, each over its free indices."""
    return e.add(*(e.total(free_in_order(term), term) for term in terms))
