"""`find` claims: a condition that can be met and is sufficient, and perhaps necessary too."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from derive.calculus.conditions import conditions_of
from derive.kernel.claims import Obligation, assuming, obligation
from derive.kernel.context import Context, require
from derive.kernel.points import Values, meets_givens, unpacked
from derive.kernel.theorems import ByTheorem, Theorem, depends_on, require_closed
from derive.model import expr as e
from derive.model.binding import at, whole
from derive.model.model import Claim, Model
from derive.model.node import Node


class Failure(Node):
    """In this case the claim fails at these values, whatever the symbols that are left out."""

    case: e.Expr
    values: tuple[tuple[str, e.Expr], ...]  # a size is a Num, and a vector or matrix an Array


class Range(ByTheorem):
    condition: e.Expr
    example: Values
    failures: tuple[Failure, ...] | None  # None if the condition is not shown to be necessary

    def theorem(self, model: Model, claim: Claim) -> Theorem:
        require(claim.find, "the claim asks for no range")
        start, others = Context.of(model, claim), _others(model, claim)
        require_closed(start, others, self.condition, *(failure.case for failure in self.failures or ()))
        narrowed = replace(claim, given=(*claim.given, self.condition))
        require(
            meets_givens(model, narrowed, unpacked(self.example)), "the example does not meet the condition"
        )
        tasks = [obligation("the condition is sufficient", assuming(start, *narrowed.given), claim.show)]
        statement = "The claim holds wherever the condition does."
        if self.failures is not None:
            statement += " Everywhere else it has a counterexample."
            cases = e.any_of(self.condition, *(failure.case for failure in self.failures))
            tasks.append(obligation("these are all the cases", setting(model, claim), cases))
            tasks += [task for failure in self.failures for task in failing(model, claim, failure)]
        found = {str(claim.find): self.condition, "exact": self.failures is not None}
        name = "A sufficient condition" if self.failures is None else "A necessary and sufficient condition"
        return Theorem(
            name, statement, tasks, "proved", found, ("the condition and the givens hold at a point",)
        )


def _others(model: Model, claim: Claim) -> set[str]:
    return set(model.symbols) - {claim.find, *claim.in_terms_of}


def setting(model: Model, claim: Claim, sizes: Mapping[str, int] | None = None) -> Context:
    """Givens about the condition's own symbols count as part of their domain."""
    free = _others(model, claim) - {*claim.fixed, *claim.sizes}
    own = (given for given in claim.given if free.isdisjoint(depends_on(model, given)))
    return assuming(Context.of(model, replace(claim, sizes={**claim.sizes, **(sizes or {})})), *own)


def failing(model: Model, claim: Claim, failure: Failure) -> Iterator[Obligation]:
    values, others, conditions = dict(failure.values), _others(model, claim), conditions_of(model)
    require(values.keys() <= others - {*claim.fixed, *claim.sizes}, "a symbol is not free to choose")
    sizes = {n: int(v.value) for n, v in values.items() if model.symbols[n].is_size and isinstance(v, e.Num)}
    chosen = context = assuming(setting(model, claim, sizes), failure.case)
    admitted = []
    for name, value in values.items():
        symbol, array = model.symbols[name], value if isinstance(value, e.Array) else e.Array((), value)
        require_closed(context, others - set(context.algebra.least), array)
        require(tuple(v.axis for v in array.vars) == symbol.shape, "a value has the wrong shape")
        require(not symbol.is_unspecified and symbol.is_size == (name in sizes), "a value of the wrong kind")
        admitted += [conditions.defined(array), *symbol.domain.conditions(array)]
        if not symbol.is_size:
            entry = whole(name, symbol.shape)
            chosen = chosen.substituting(
                e.for_all(entry.vars, e.compare(entry.body, "==", at(array, entry.vars)))
            )
    if unclear := [condition for condition in admitted if not context.holds(context.exposed(condition))]:
        yield Obligation("the counterexample lies in the domain", context, e.all_of(*unclear))
    if claim.given:
        yield obligation("the counterexample meets the givens", chosen, *claim.given)
    yield Obligation(
        "the claim fails at the counterexample", chosen, e.negate(conditions.assumed(claim.show))
    )
