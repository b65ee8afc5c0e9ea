"""One search problem: formulas on a tape that a point must meet, and the way back to the model's symbols."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from flint import fmpq

from derive.calculus.conditions import conditions_of
from derive.model import expr as e
from derive.model.binding import rewrite, substitute
from derive.model.model import Claim, Model, Symbol
from derive.model.values import ARGUMENT
from derive.prove.budget import Budget
from derive.prove.refute.exact import Exact, Reading, numeric, written
from derive.prove.refute.ground import State
from derive.prove.refute.layout import Layout, Plan, is_factored
from derive.prove.refute.tape import Program
from derive.prove.refute.unknowns import complexity, simple_values

_MAX_BRANCHES = 24


def reached_symbols(model: Model, claim: Claim) -> list[Symbol]:
    """Every symbol and size that a point must give, in the model's order."""
    roots = [*claim.formulas, *([e.Next(e.TRUE, claim.under)] if claim.under else [])]
    names = model.reach(*roots) | set(claim.fixed)
    axes = {node.axis for node in model.nodes_below(*roots) if isinstance(node, e.Var)}
    axes |= {v.axis for node in model.nodes_below(*roots) if isinstance(node, e.Binder) for v in node.vars}
    for name in list(names):
        if name in model.symbols:
            names |= model.reach(*(e.Ref(argument, ()) for argument in model.symbols[name].domain.arguments))
    for name in names:
        axes |= {*model.shape_of(name), model.axis_of(e.Ref(name, ())) or e.REAL}
    return [symbol for name, symbol in model.symbols.items() if name in names or name in axes]


class Problem:
    """To meet the givens and, if `refuting`, to make `show` false or undefined."""

    def __init__(self, model: Model, claim: Claim, plan: Plan, refuting: bool, budget: Budget) -> None:
        self.layout, self.claim, self.budget = Layout(model, plan), claim, budget
        self.tape, self.symbols = self.layout.tape, reached_symbols(model, claim)
        self.states = [State(self.layout, claim, budget)]
        for _ in range(plan.steps):
            self.states.append(State(self.layout, claim, budget, self.states[-1]))
        conditions = conditions_of(model)
        demands = [self.states[0].of(conditions.assumed(start)) for start in claim.initially]
        for state in self.states[: max(1, plan.steps)]:
            demands += [state.of(formula) for formula in self._assumptions(model)]
        if refuting:
            demands.append(self.tape.negate(self.states[-1].of(conditions.demanded(claim.show))))
        if claim.under and not plan.blocks:
            # A start for a run needs unknowns for all that the step reads.
            for name in dict.fromkeys(assignment.target.name for assignment in model.steps[claim.under]):
                for position in self.layout.every_position(model.shape_of(name)):
                    self.states[0].entry_after_step(name, position)
        self.target = self.tape.join("all", demands)
        self.unknowns = list(self.layout.unknowns)
        self.parts = [part for part in self.tape.parts("all", self.target) if not self._absorb(part)]
        self.simple = [simple_values(unknown) for unknown in self.unknowns]
        self.program: Program = self.tape.program(*self.parts)
        self.cost = sum(len(args) + 1 for _, _, args, _ in self.program) + len(self.unknowns) + 10

    def _assumptions(self, model: Model) -> list[e.Expr]:
        found = [conditions_of(model).assumed(given) for given in self.claim.given]
        for symbol in self.symbols:
            if symbol.domain.semidefinite and not is_factored(symbol.domain):
                found += symbol.conditions()
        if self.claim.under and len(self.states) > 1:
            found.append(conditions_of(model).assumed(e.Next(e.TRUE, self.claim.under)))
            moved = {assignment.target.name for assignment in model.steps[self.claim.under]}
            bounded = (s for s in self.symbols if s.name in moved and not s.domain.semidefinite)
            found += [condition for symbol in bounded for condition in symbol.conditions()]
        return found

    def _absorb(self, part: int) -> bool:
        """Make a bound on one unknown part of its range."""
        kind, args, op = self.tape.operations[part]
        if kind != "test":
            return False
        terms, constant = self.tape.linear(args[0])
        if len(terms) != 1 or (inner := self.tape.operations[terms[0][1]]).kind != "unknown":
            return False
        weight = terms[0][0]
        bounded = self.unknowns[inner.data].bounded(op if weight > 0 else e.MIRRORED[op], -constant / weight)
        self.unknowns[inner.data] = bounded
        return True

    @property
    def is_impossible(self) -> bool:
        return self.target == self.tape.false or not all(self.simple)

    @cached_property
    def landmarks(self) -> list[fmpq]:
        """The numbers that the formulas mention."""
        sums = (data for _, kind, _, data in self.program if kind == "sum")
        found = {abs(number) for weights, constant in sums for number in (constant, *weights[:4])}
        return sorted(found, key=lambda number: (complexity(number), number))[:40]

    @cached_property
    def branches(self) -> list[list[int]]:
        """Conjunctions that each imply the target, with the last disjunctions multiplied out."""
        found, pending = list[list[int]](), [self.parts]
        while pending:
            parts = pending.pop(0)
            split = next((p for p in reversed(parts) if self.tape.operations[p].kind == "any"), None)
            if split is None or len(found) + len(pending) >= _MAX_BRANCHES // 3:
                found.append(parts)
                continue
            options = self.tape.parts("any", split)
            if len(options) > _MAX_BRANCHES:
                options = (*options[: _MAX_BRANCHES // 2], *options[-_MAX_BRANCHES // 2 :])
            rest = [part for part in parts if part != split]
            for option in options:
                if self.tape.negate(option) not in rest:
                    pending.append(list(dict.fromkeys([*rest, *self.tape.parts("all", option)])))
        return found or [self.parts]

    def sides(self, parts: Sequence[int], *ops: str) -> tuple[int, ...]:
        """What is compared with 0, in those parts that use one of these comparisons."""
        operations = (self.tape.operations[part] for part in parts)
        return tuple(args[0] for kind, args, op in operations if kind == "test" and op in ops)

    def admits(self, point: Sequence[Exact]) -> bool:
        return all(unknown.admits(numeric(x)) for unknown, x in zip(self.unknowns, point, strict=True))

    def read(self, point: Sequence[Exact]) -> Reading:
        self.budget.check()
        return Reading(self.program, point)

    def is_met(self, point: Sequence[Exact], surely: bool = False) -> bool:
        if not self.admits(point):
            return False
        reading = self.read(point)
        is_credible = reading.is_sure or not (surely or reading.is_saturated)
        return is_credible and all(reading[part] for part in self.parts)

    def values(self, point: Sequence[Exact], time: int = 0) -> dict[str, Any]:
        """By symbol, as the kernel takes them. After the start, only the samples."""
        state, layout, whole = self.states[time], self.layout, list(point)
        known: dict[int, e.Expr] = {}

        def value(node: int) -> e.Expr:
            if node not in known:
                # Entries that no formula reads get their unknowns only now.
                whole.extend(simple_values(unknown)[0] for unknown in layout.unknowns[len(whole) :])
                known[node] = written(self.tape.program(node), whole)
            return known[node]

        def array(symbol: Symbol, position: tuple[int, ...]) -> Any:
            if len(position) == len(symbol.shape):
                return value(state.entry(symbol.name, position))
            places = layout.spelled_out(symbol.shape[len(position)], lambda node: int(numeric(value(node))))
            return tuple(array(symbol, (*position, place)) for place in places)

        def function(symbol: Symbol) -> e.Expr:
            family = layout.family(symbol)
            entries: list[e.Expr] = [
                e.Ref(name, tuple(map(e.lift, p))) for name, p in layout.argument_entries(symbol)
            ]
            arguments = dict(zip(family.arguments, entries or [ARGUMENT], strict=True))
            coefficients = {variable: value(node) for variable, node in family.coefficients.items()}
            return rewrite(substitute(family.body, {**arguments, **coefficients}), _folded)

        symbols = [symbol for symbol in self.symbols if not time or symbol.domain.sample]
        found = {s.name: function(s) if s.is_unspecified else array(s, ()) for s in symbols}
        return found if time else {**found, **self.claim.fixed}


def _folded(expr: e.Expr) -> e.Expr:
    if isinstance(expr, e.Add | e.Mul):
        return (e.add if isinstance(expr, e.Add) else e.mul)(*expr.children)
    return expr
