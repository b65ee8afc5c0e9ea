"""The bridge to `codegen`: a model's derived formulas as SymPy expressions, and the code made from them."""

from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from codegen import spec
from codegen.lower import Unsupported
from codegen.module import Generator
from codegen.names import CallableKey
from derive.cache import cache_folder
from derive.calculus.calculus import calculus_of
from derive.model.binding import free_in_order
from derive.model.errors import InputError, Place, located
from derive.model.expr import Array, Expr, Ref, Var
from derive.model.model import Assignment, Definition, Model
from derive.model.symbolic import to_sympy
from derive.model.text import text


def source(model: Model, backend: str = "numpy", only: Iterable[str] | None = None) -> str:
    """The text of the model's module, or of one with `only` these functions, by their Python names."""
    return Generated(model, backend).generator.source(only)


def compile_model(model: Model, backend: str = "numpy") -> ModuleType:
    """The module in memory."""
    return Generated(model, backend).module


class Generated:
    """A model's code, called by the model's own names.

    `kind` is definition, step, loop, flow or rk4. Each `extra` expression becomes one more definition, under
    any name that the model does not use; its free indices, in order of appearance, are its axes.
    """

    def __init__(self, model: Model, backend: str = "numpy", extra: Mapping[str, Expr] | None = None):
        try:
            self.generator = Generator(specification(model, extra or {}), backend)
        except Unsupported as error:
            raise InputError(str(error), Place(model.sources[0].file if model.sources else "")) from None
        self.module = self.generator.module(model.name, cache_folder())
        self._parameters: dict[str, dict[str, str | CallableKey]] = {}

    def function_name(self, kind: str, name: str) -> str:
        return self.generator.program.names.functions[kind, name]

    def parameters(self, kind: str, name: str) -> dict[str, str | CallableKey]:
        """What each parameter stands for: a symbol or size by its name, or a callable by a tuple.

        Those are `("f",)`, `("f", "prime")` and `("J", "w", "t")`. Options such as `epochs` are not listed.
        """
        function = self.function_name(kind, name)
        if function not in self._parameters:
            self._parameters[function] = self.generator.writer(function).parameters()
        return self._parameters[function]

    def call(self, kind: str, name: str, values: Mapping[Any, Any], **options: Any) -> Any:
        """Calls a function with those of `values` that it takes. Index symbols count from 0 here."""
        arguments = {parameter: values[key] for parameter, key in self.parameters(kind, name).items()}
        return getattr(self.module, self.function_name(kind, name))(**arguments, **options)

    def state(self, name: str, result: tuple[Any, ...]) -> dict[str, Any]:
        """The result of the step or flow `name`, or of its repetition, by the names of the symbols."""
        program = self.generator.program.spec
        (rule,) = (rule for rule in (*program.steps, *program.flows) if rule.name == name)
        return dict(zip(dict.fromkeys(each.target for each in rule.assignments), result, strict=True))


def specification(model: Model, extra: Mapping[str, Expr]) -> spec.Spec:
    calculus = calculus_of(model)
    if clashes := extra.keys() & {*model.symbols, *model.definitions}:
        raise InputError(f"the model already has a `{min(clashes)}`")
    rules = {**model.steps, **model.flows}
    for definition in model.definitions.values():
        with located(definition.place):
            calculus.definition(definition.name)
    values = {}
    for assignment in (assignment for rule in rules.values() for assignment in rule):
        with located(assignment.place):
            values[assignment] = calculus.lower(assignment.value)
    added = [Definition(name, free_in_order(expr), calculus.lower(expr)) for name, expr in extra.items()]
    roots = [*(Ref(name, ()) for name in model.definitions), *values.values(), *(each.body for each in added)]

    def dynamics(names: Iterable[str]) -> tuple[spec.Dynamics, ...]:
        return tuple(
            spec.Dynamics(name, tuple(_assignment(model, each, values[each]) for each in rules[name]))
            for name in names
        )

    symbols = model.symbols.values()
    return spec.Spec(
        model.title,
        tuple(
            spec.Variable(each.name, each.shape, each.domain.index, each.domain.sample, each.domain.symmetric)
            for each in symbols
            if not each.is_size and not each.is_unspecified
        ),
        tuple(_definition(model, each, extra) for each in (*calculus.definitions_for(*roots), *added)),
        dynamics(model.steps),
        dynamics(model.flows),
        tuple(spec.Unspecified(each.name, each.domain.arguments) for each in symbols if each.is_unspecified),
        tuple(each.name for each in symbols if each.is_size),
    )


def _over(model: Model, indices: tuple[Var, ...], body: Expr) -> tuple[list[str], Any]:
    """The body in SymPy, and the names that its free indices have there, which hide no symbol."""
    if not indices:
        return [], to_sympy(body, model)
    function = to_sympy(Array(indices, body), model)
    return [symbol.name for symbol in function.variables], function.expr


def _definition(model: Model, lowered: Definition, extra: Mapping[str, Expr]) -> spec.Definition:
    name, written = lowered.name, model.definitions.get(lowered.name)
    names, value = _over(model, lowered.indices, lowered.body)
    axes = () if lowered.is_function else tuple(zip(names, lowered.shape, strict=True))
    if written is None:
        return spec.Definition(name, value, axes, public=name in extra)
    indices = [index.name for index in written.indices]
    head = f"{name}({', '.join(indices)})" if written.is_function else text(Ref(name, written.indices))
    arguments = tuple(zip(names, indices, strict=True)) if written.is_function else ()
    formula = f"{head} = {text(written.body)}"
    return spec.Definition(name, value, axes, arguments, True, formula, tuple(sorted(written.body.names)))


def _assignment(model: Model, written: Assignment, value: Expr) -> spec.Assignment:
    names, converted = _over(model, written.indices, value)
    spelled = dict(zip(written.indices, names, strict=True))
    subscripts = tuple(
        spelled[sub] if isinstance(sub, Var) else sub.name if isinstance(sub, Ref) else int(text(sub)) - 1
        for sub in written.target.subs
    )
    formula = f"{text(written.target)}: {text(written.value)}"
    return spec.Assignment(written.target.name, subscripts, converted, formula)
