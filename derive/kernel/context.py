"""The facts at hand, at one place in a proof."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

from derive.calculus.algebra import Algebra
from derive.calculus.conditions import conditions_of
from derive.calculus.poly import UNITY
from derive.evaluate.build import broken_domain, flattened, point_of, with_rising_precision
from derive.evaluate.numbers import Undefined
from derive.model import expr as e
from derive.model.binding import at, names_in, same_up_to_renaming
from derive.model.errors import InputError
from derive.model.functions import FUNCTIONS
from derive.model.model import Claim, Model
from derive.model.node import Node
from derive.model.text import text


class Invalid(Exception):
    """A certificate does not establish what it says."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Invalid(complaint)


@dataclass(frozen=True, eq=False)
class Context:
    algebra: Algebra
    facts: tuple[e.Expr, ...] = ()  # exposed, and none a conjunction
    vectors: dict[str, e.Axis] = field(default_factory=dict)  # brought in by Probe

    @staticmethod
    def of(model: Model, claim: Claim) -> Context:
        """Knowing the symbols' domains and what the claim sets, but not yet its givens."""
        least, values = model.least_sizes(claim.formulas), dict[e.Expr, e.Expr]()
        try:
            with_rising_precision(lambda: point_of(model, {**claim.fixed, **claim.at}))
        except Undefined as error:
            raise InputError(f"a value in `set` or `at` is undefined: {error}", claim.place) from None
        if claim.fixed and (
            broken := with_rising_precision(lambda: broken_domain(point_of(model, claim.fixed)))
        ):
            raise InputError(f"the value set for `{broken[0]}` breaks `{text(broken[1])}`", claim.place)
        for name, value in claim.fixed.items():
            if isinstance(axis := model.symbols[name].domain.index, str):
                require(isinstance(value, e.Num), "an index is set to a plain number")
                least[axis] = max(least[axis], int(value.value))
            if name not in claim.sizes:
                values |= {e.Ref(name, tuple(map(e.lift, p))): entry for p, entry in flattened(value).items()}
        if short := [name for name, length in claim.sizes.items() if length < least[name]]:
            raise InputError(
                f"the size `{short[0]}` is too small for a subscript that is written", claim.place
            )
        return Context(Algebra(model, least | dict(claim.sizes), claim.sizes, values))

    @property
    def model(self) -> Model:
        return self.algebra.model

    def exposed(self, formula: e.Expr) -> e.Expr:
        return conditions_of(self.model).exposed(formula)

    def assume(self, *formulas: e.Expr) -> Context:
        new = [f for f in dict.fromkeys(e.conjuncts(self.exposed(e.And(formulas)))) if f not in self.facts]
        if (domains := self.algebra.narrowed(new)) != self.algebra.domains:
            return self.reading(domains=domains).assume(*new)
        return replace(self, algebra=reduce(Algebra.assuming, new, self.algebra), facts=(*self.facts, *new))

    def reading(self, **changes: Any) -> Context:
        """The same facts, under other values, domains or unfolding."""
        return replace(self, algebra=self.algebra.changed(**changes), facts=()).assume(*self.facts)

    def substituting(self, equation: e.Expr) -> Context:
        reserved = self.algebra.reserved.union(v.name for v in equation.free)
        match equation:
            case e.Forall(indices, e.Cmp("==", e.Ref(name, subs), value)) if subs == indices:
                require(
                    name not in self.algebra.calculus.unfolded(value).names, "an array is put into itself"
                )
                arrays = {**self.algebra.arrays, name: e.Array(indices, value)}
                return self.assume(equation).reading(arrays=arrays, reserved=reserved)
            case e.Cmp("==", left, value):
                atom = self.algebra.normal(left).expr
                require(self.algebra.normal(left).atoms == (atom,), "only an atom can be replaced")
                require(atom not in self.algebra.normal(value).expr.walk(), "an atom is put into itself")
                if axis := self.model.axis_of(atom):
                    require(self.algebra.fits(value, axis), "an index is replaced by something else")
                values = {**self.algebra.values, atom: value}
                return self.assume(equation).reading(values=values, reserved=reserved)
        raise Invalid("a substitution needs an equation")

    def taken(self, *others: e.Expr) -> set[str]:
        """The names that a fresh variable must avoid."""
        return {*self.algebra.reserved, *self.vectors, *names_in(*self.facts, *others)}

    def instance(self, general: e.Binder, subs: tuple[e.Expr, ...]) -> e.Expr:
        for var, sub in zip(general.vars, subs, strict=True):
            require(
                var.axis == e.REAL or self.algebra.fits(sub, var.axis), "an index is put on the wrong axis"
            )
        # Under `grad` or `next` a real variable is constant, so those are worked out before it gets a value.
        moves = any(
            var.axis == e.REAL and not isinstance(sub, e.Var)
            for var, sub in zip(general.vars, subs, strict=True)
        )
        return at(
            e.Array(general.vars, self.algebra.calculus.written_out(general.body)) if moves else general, subs
        )

    def holds(self, goal: e.Expr) -> bool:
        """Whether an exposed formula is a fact, or true by canonical form and sign rules."""
        if goal in self.facts:
            return True
        if isinstance(goal, e.And):
            return all(map(self.holds, goal.parts))
        if (truth := self.algebra.truth(goal)) == UNITY:
            return True
        if isinstance(goal, e.Cmp):
            return 0 in e.SIGNS[goal.op] and self.algebra.vanishes(self.algebra.difference(goal))
        alike = (fact for fact in self.facts if type(fact) is type(goal))
        return any(same_up_to_renaming(fact, goal) or self.algebra.truth(fact) == truth for fact in alike)

    def is_absurd(self) -> bool:
        algebra = self.algebra
        for fact in self.facts:
            if not algebra.truth(fact) or (
                isinstance(fact, e.Cmp) and not algebra.signs(fact.left - fact.right)
            ):
                return True
        return False

    def well_formed(self, root: Node) -> None:
        """Refuse an expression that the model language would refuse: each index must stand on its own axis."""
        model = self.model

        def axes(array: e.Expr) -> tuple[e.Axis, ...]:
            return tuple(v.axis for v in array.vars) if isinstance(array, e.Array) else ()

        for node in root.walk():
            match node:
                case e.Var(_, axis):
                    is_axis = (
                        axis >= 1 if isinstance(axis, int) else axis == e.REAL or axis in self.algebra.least
                    )
                    require(is_axis, "a variable has no such axis")
                case e.Ref(name, subs) if name in self.vectors:
                    require(
                        len(subs) == 1 and self.algebra.fits(subs[0], self.vectors[name]), "a bad subscript"
                    )
                    continue
                case e.Ref(name):
                    is_value = name in model.symbols and not model.symbols[name].is_unspecified
                    require(
                        is_value or not model.definitions[name].is_function, "a function is used as a value"
                    )
                case e.Binder(indices):
                    require(len(set(indices)) == len(indices), "a variable is bound twice")
                    require(
                        not isinstance(node, e.Sum) or all(v.axis for v in indices),
                        "a sum runs over the reals",
                    )
                case e.Call(name, args):
                    require(
                        len(args) == FUNCTIONS[name].arity, "a function has the wrong number of arguments"
                    )
                case e.Apply(name, order, args):
                    is_free = name in model.symbols and model.symbols[name].domain.function and len(args) == 1
                    require(
                        0 <= order < 99 and (is_free or model.definitions[name].is_function),
                        "no such function",
                    )
                case e.Field(name, args, by):
                    slots = model.symbols[name].domain.arguments
                    require([axes(a) for a in args] == [model.shape_of(s) for s in slots], "a bad argument")
                    require(slots and all(slot.name in slots for slot in by), "a bad derivative")
                case e.Integral(integrand):
                    require(axes(integrand) == (e.REAL,), "an integral runs over one real variable")
                case e.Solve(matrix, vector):
                    require(
                        axes(matrix) == axes(vector) * 2 and len(vector.vars) == 1 and axes(vector)[0],
                        "a bad system",
                    )
                case e.Holds(quality, subject) if quality != "integer":
                    is_square = len(axes(subject)) == 2 and axes(subject)[0] == axes(subject)[1] != e.REAL
                    require(
                        quality in e.MATRIX_QUALITIES and is_square,
                        "a quality of something not a square matrix",
                    )
                case e.Grad(_, by):
                    require(
                        not model.axis_of(by) and by.name not in self.algebra.least,
                        "a derivative by an index",
                    )
            if isinstance(node, e.Expr):
                require(
                    all(self.algebra.fits(sub, axis) for axis, sub in model.subscripts(node)),
                    "a bad subscript",
                )
