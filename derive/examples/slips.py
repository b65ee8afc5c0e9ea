"""The slips that people make, each as a variation of the model's own formulas. The likelier come first."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from derive.calculus.calculus import calculus_of
from derive.examples.working import UNNAMED, Working
from derive.model.binding import rewrite, substitute
from derive.model.expr import (
    ONE,
    Add,
    Call,
    Cmp,
    Expr,
    Mul,
    Num,
    Pow,
    Ref,
    add,
    compare,
    factors_of,
    mul,
    where,
)
from derive.model.model import Assignment, Definition, Model
from derive.model.text import as_fraction, text

Slip = tuple[str, Model]
Edit = Callable[[Expr], Expr]

OTHER_TIE = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
SCALES = ((-1, "has the opposite sign"), (2, "is twice too large"), (ONE / 2, "has lost a factor 2"))


class Slips:
    def __init__(self, working: Working, sizes: Mapping[str, int]) -> None:
        self._working, self._model, self._sizes = working, working.model, sizes
        self._targets = {each.target.name for rule in working.model.steps.values() for each in rule}

    def all(self) -> dict[str, Model]:
        kinds = (self._too_early, self._ties, self._lost_constants, self._scaled_steps, self._transposed)
        found: dict[str, Model] = {}
        for kind in (*kinds, self._flipped_inputs, self._scaled_definitions, self._within_formulas):
            for description, model in kind():
                found.setdefault(description, model)
        return found

    def _shown(self, expr: Expr) -> str:
        return f"`{text(self._working.written(expr))}`"

    def _formulas(self) -> Iterator[tuple[str, Expr, Callable[[Expr], Model]]]:
        """Each formula: what to call it, its body, and the model with another body in its place."""
        model = self._model

        def defining(definition: Definition) -> Callable[[Expr], Model]:
            return lambda body: replace(
                model, definitions={**model.definitions, definition.name: replace(definition, body=body)}
            )

        def assigning(assignment: Assignment) -> Callable[[Expr], Model]:
            return lambda value: self._with_steps(lambda each: value if each is assignment else each.value)

        for name, definition in model.definitions.items():
            yield self._shown(Ref(name, definition.indices)), definition.body, defining(definition)
        for rule in model.steps.values():
            for assignment in rule:
                yield f"the update of `{assignment.target.name}`", assignment.value, assigning(assignment)

    def _with_steps(self, value_of: Callable[[Assignment], Expr], model: Model | None = None) -> Model:
        model = model or self._model
        steps = {n: tuple(replace(a, value=value_of(a)) for a in rule) for n, rule in model.steps.items()}
        return replace(model, steps=steps)

    def _everywhere(self, rule: Edit) -> Model:
        definitions = {n: replace(d, body=rewrite(d.body, rule)) for n, d in self._model.definitions.items()}
        return self._with_steps(
            lambda a: rewrite(a.value, rule), replace(self._model, definitions=definitions)
        )

    def _nodes(self) -> list[Expr]:
        return list(dict.fromkeys(node for _, body, _ in self._formulas() for node in body.walk()))

    def _too_early(self) -> Iterator[Slip]:
        for rule in self._model.steps.values():
            whole = {a.target.name: a for a in rule if a.target.subs == a.indices}
            names = list(whole)
            groups = [[name] for name in names] + [names[n:] for n in range(1, len(names) - 1)]
            groups += [names[:n] for n in range(2, len(names))]
            for afresh in (False, True) if rule[1:] else ():
                for group in groups:
                    yield from self._updated_first({name: whole[name] for name in group}, rule, afresh)
            if len(names) > 2:
                yield from self._updated_first(whole, rule, afresh=False)

    def _updated_first(
        self, first: Mapping[str, Assignment], rule: tuple[Assignment, ...], afresh: bool
    ) -> Iterator[Slip]:
        """Derivatives use the new values of `first`; with `afresh`, so does everything else."""
        model, original = self._model, self._working.original
        definitions, users = dict(model.definitions), []
        needs = {name: model.reach(each.value) for name, each in first.items()}
        read = model.reach(*(each.value for each in rule))

        def new(name: str) -> str:
            return f"{UNNAMED}new {name}"

        @cache
        def renewed(expr: Expr, user: str) -> Expr:
            if not isinstance(expr, Ref):
                return expr.map(lambda child: renewed(child, user))
            if expr.name in first and user != expr.name and user not in needs[expr.name] - {*model.symbols}:
                if user in first and not afresh:
                    return expr
                definitions[new(expr.name)] = Definition("", first[expr.name].indices, first[expr.name].value)
                users.append(user)
                return Ref(new(expr.name), expr.subs)
            if afresh and expr.name in model.definitions:
                old = model.definitions[expr.name]
                definitions[new(expr.name)] = replace(old, body=renewed(old.body, ""))
                return Ref(new(expr.name), expr.subs)
            return expr

        for name, definition in model.definitions.items() if not afresh else ():
            is_forward = name in original.definitions and calculus_of(original).graph.is_primal(Ref(name, ()))
            if name in read and not is_forward:
                definitions[name] = replace(definition, body=renewed(definition.body, name))
        values = {a: renewed(a.value, a.target.name) for a in rule if a.target.name not in first}
        if users:
            names = ", ".join(f"`{name}`" for name in first)
            shown = [
                f"the update of `{user}`" if user in model.symbols else self._named(user)
                for user in dict.fromkeys(users)
                if user
            ]
            later = (
                "the rest of the step was worked out afresh" if afresh else f"{', '.join(shown)} was taken"
            )
            varied = replace(model, definitions=definitions)
            if not _has_cycle(varied):
                yield (
                    f"{names} was already updated when {later}",
                    self._with_steps(lambda each: values.get(each, each.value), varied),
                )

    def _named(self, name: str) -> str:
        is_own = name in self._working.original.definitions
        return f"`{name}`" if is_own else self._shown(Ref(name, self._model.definitions[name].indices))

    def _ties(self) -> Iterator[Slip]:
        def swapping(old: Expr, new: Expr) -> Model:
            return self._everywhere(lambda node: new if node is old else node)

        for node in self._nodes():
            match node:
                case Cmp(op, left, right) if op in OTHER_TIE:
                    other = Cmp(OTHER_TIE[op], left, right)
                    yield (
                        f"the other tie rule, {self._shown(other)} for {self._shown(node)}",
                        swapping(node, other),
                    )
                case Call("sign", (argument,)):
                    for at_zero in (1, -1):
                        tied = where(compare(argument, "=="), at_zero, node)
                        yield f"the other tie rule, with sign(0) = {at_zero}", swapping(node, tied)

    def _symbols(self) -> list[str]:
        used = {node.name for node in self._nodes() if isinstance(node, Ref)}
        symbols = self._model.symbols.values()
        return [each.name for each in symbols if each.name in used and each.domain.index is None]

    def _replacing(self, name: str, edit: Callable[[Ref], Expr]) -> Edit:
        return lambda node: edit(node) if isinstance(node, Ref) and node.name == name else node

    def _lost_constants(self) -> Iterator[Slip]:
        factors = {
            factor.base if isinstance(factor, Pow) else factor
            for node in self._nodes()
            if isinstance(node, Mul)
            for factor in node.factors
        }
        for name in self._symbols():
            if (
                Ref(name, ()) in factors
                and name not in self._targets
                and not self._model.symbols[name].domain.sample
            ):
                yield (
                    f"the factor `{name}` was left out",
                    self._everywhere(self._replacing(name, lambda _: ONE)),
                )

    def _scaled_steps(self) -> Iterator[Slip]:
        def scaled(scale: Expr | int, only: str | None) -> Model:
            return self._with_steps(
                lambda a: (
                    a.target + scale * (a.value - a.target) if only in (None, a.target.name) else a.value
                )
            )

        for only in (None, *sorted(self._targets)) if self._targets else ():
            for scale, words in SCALES:
                subject = f"the change of `{only}`" if only else "the step's change"
                yield f"{subject} {words}", scaled(scale, only)

    def _transposed(self) -> Iterator[Slip]:
        for name in (*self._symbols(), *self._model.definitions):
            lengths = [self._sizes.get(a) if isinstance(a, str) else a for a in self._model.shape_of(name)]
            if len(lengths) == 2 and lengths[0] == lengths[1] != 1 and not name.startswith(UNNAMED):
                swap = self._replacing(name, lambda ref: Ref(ref.name, ref.subs[::-1]))
                everywhere = self._everywhere(swap)
                steps = {
                    step: tuple(replace(each, target=rewrite(each.target, swap)) for each in rule)  # type: ignore[arg-type]
                    for step, rule in everywhere.steps.items()
                }
                label = f"`{name}`" if name in self._model.symbols else self._named(name)
                yield f"{label} was transposed", replace(everywhere, steps=steps)
                for user, body, with_body in self._formulas():
                    if name in body.names:
                        yield f"{label} was transposed in {user}", with_body(rewrite(body, swap))

    def _flipped_inputs(self) -> Iterator[Slip]:
        for name in self._symbols():
            if self._model.symbols[name].domain.sample:
                negated = self._everywhere(self._replacing(name, lambda ref: -ref))
                yield f"`{name}` was taken with the opposite sign", negated

    def _scaled_definitions(self) -> Iterator[Slip]:
        for scale, words in SCALES:
            for label, body, with_body in list(self._formulas())[: len(self._model.definitions)]:
                yield f"{label} {words}", with_body(scale * body)

    def _within_formulas(self) -> Iterator[Slip]:
        for label, body, with_body in self._formulas():
            for node in body.walk():
                for words, edited in self._edits(node):
                    yield f"{words} in {label}", with_body(substitute(body, {node: edited}))

    def _edits(self, node: Expr) -> Iterator[tuple[str, Expr]]:
        parts = node.children
        for position, part in enumerate(parts if isinstance(node, Add | Mul) else ()):
            before, after = parts[:position], parts[position + 1 :]
            if isinstance(node, Add):
                term = self._shown(-part if as_fraction(part)[0] else part)
                yield f"the sign of {term} was flipped", add(*before, -part, *after)
                yield f"the term {term} was left out", add(*before, *after)
            elif not isinstance(part, Num) or abs(part.value) != 1:
                yield f"the factor {self._shown(part)} was left out", mul(*before, *after)
        match factors_of(node):
            case (*_, y, Add((Num(1), Mul((Num(-1), same))))) if y is same:
                slope = node.children[-2:]
                yield f"the slope {self._shown(Mul(slope))} was left out", mul(*node.children[:-2])


def _has_cycle(model: Model) -> bool:
    return any(name in model.reach(definition.body) for name, definition in model.definitions.items())
