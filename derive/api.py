"""The facade that users hold. Expressions go in as strings or SymPy objects, and come out in SymPy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os.path import isdir
from pathlib import Path
from types import ModuleType
from typing import Any

from derive.model import model as data
from derive.model.errors import InputError
from derive.model.expr import Expr
from derive.model.inline import claim_model, model_from_table, with_claim
from derive.model.load import load_model, parse_expression
from derive.model.text import text
from derive.results import ClaimResult, Report
from derive.work.build import Target, build_models
from derive.work.check import check_models, decide_alone, derive_alone
from derive.work.gather import Errors, load_models
from derive.work.pool import Settings
from derive.work.process import warm_up
from derive.work.recheck import recheck
lazy from derive import run
lazy from derive.generate import Generated, compile_model, source
lazy from derive.model.from_tables import plain_table, translator_of
lazy from derive.model.symbolic import named_objects, to_sympy
lazy from derive.report import latex, unicode
lazy from derive.report.notebook import model_html
lazy from derive.run import RunResult

__all__ = ["ClaimResult", "InputError", "Model", "Report", "build", "check", "load", "prove", "recheck"]


def prove(
    relation: Any, given: Any = (), *, symbols: Mapping[str, str] | None = None, timeout: float | None = None
) -> ClaimResult:
    """Decide whether `relation` holds wherever each of `given` does.

    `symbols` declares names as a file's `[symbols]` does. Others are real, or what SymPy assumes of them.
    """
    warm_up()
    formulas, declared, names = [relation, *_listed(given)], dict(symbols or {}), {}
    if not all(isinstance(formula, str) for formula in formulas):
        translator = translator_of(declared)
        formulas = translator.texts(formulas)
        declared |= translator.names.declarations()
        names = {spelled: str(name) for name, spelled in translator.names.spellings.items()}
    return _decided(claim_model(formulas[0], formulas[1:], declared), timeout, names)


def load(model: str | Path) -> Model:
    """A model file, or a built-in model by its name."""
    loaded = Model.__new__(Model)
    loaded._model = load_model(model)
    return loaded


def check(*models: Model | str | Path, **settings: Any) -> Report:
    """Decide the claims and replay the examples of models, files or folders.

    Bad input is listed in the report. `settings` are `timeout`, `jobs` and `scheduler`, as for the command.
    """
    errors = Errors()
    return Report(check_models(_gathered(models, errors), Settings(**settings), errors), errors)


def build(
    *models: Model | str | Path,
    out: str | Path = ".",
    backend: str = "numpy",
    check: bool = False,
    pdf: bool = False,
    fragment: bool = False,
    fresh: bool = False,
    **settings: Any,
) -> Report:
    """As `check`, and write code, proofs and certificates."""
    errors, target = Errors(), Target(Path(out), backend, check, pdf, fragment, fresh)
    is_whole = all(not isinstance(model, Model) and isdir(model) for model in models)
    built = build_models(_gathered(models, errors), target, Settings(**settings), errors, is_whole)
    return Report(built.reports, errors, built.written, built.stale)


class Model:
    """A model, built with the keys of a file: symbols, define, step, flow, claim, example and the rest."""

    _model: data.Model

    def __init__(self, table: Mapping[str, Any] | None = None, /, name: str = "model", **parts: Any) -> None:
        self._model = model_from_table(plain_table({**(table or {}), **parts}), name)

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def toml(self) -> str:
        """The model as a file's text."""
        return self._model.sources[0].text

    @property
    def symbols(self) -> dict[str, Any]:
        """The SymPy symbol, IndexedBase or function that `expr` uses for each name."""
        return named_objects(self._model)

    def expr(self, expression: Any, *, unfold: bool = False, timeout: float | None = None) -> Any:
        """The derived, simplified expression in SymPy. With `unfold`, definitions are written out."""
        warm_up()
        derived = derive_alone(self._model, self._parsed(expression), unfold, True, Settings(timeout))
        return to_sympy(derived, self._model, evaluate=True)

    def show(
        self, expression: Any, *, unfold: bool = False, style: str = "text", timeout: float | None = None
    ) -> str:
        """The same, written in the model language (`text`), in `unicode` or in `latex`."""
        if style not in ("text", "unicode", "latex"):
            raise InputError(f"unknown style `{style}`; choose text, unicode or latex")
        derived = derive_alone(self._model, self._parsed(expression), unfold, False, Settings(timeout))
        if style == "text":
            return text(derived, self._model)
        return (latex.formula if style == "latex" else unicode.formula)(self._model, derived)

    def evaluate(self, expression: Any, /, **values: Any) -> Any:
        """The value in floating point, by generated code. Free indices become the array's axes."""
        name = "value" + "_" * max(map(len, [*self._model.symbols, *self._model.definitions]), default=0)
        code = Generated(self._model, extra={name: self._parsed(expression)})
        needed = code.parameters("definition", name)
        if missing := [parameter for parameter in needed if parameter not in values]:
            raise InputError(f"a value is needed for {', '.join(missing)}")
        return code.call("definition", name, {key: values[parameter] for parameter, key in needed.items()})

    def prove(self, relation: Any, given: Any = (), *, timeout: float | None = None) -> ClaimResult:
        """Decide one more claim about this model."""
        show, *givens = self._texts([relation, *_listed(given)])
        return _decided(with_claim(self._model, show, givens), timeout)

    def check(self, **options: Any) -> Report:
        """The report that `derive check --json` prints. `options` are those of `derive.check`."""
        return _raising(check(self, **options))

    def build(self, out: str | Path = ".", **options: Any) -> Report:
        """Write the code, the proofs and the certificate. `options` are those of `derive.build`."""
        return _raising(build(self, out=out, **options))

    def source(self, backend: str = "numpy") -> str:
        """The text of the generated module."""
        return source(self._model, backend)

    def compile(self, backend: str = "numpy") -> ModuleType:
        """The generated module, in memory."""
        return compile_model(self._model, backend)

    def run(self, rule: str | None = None, progress: Any = None, **settings: Any) -> RunResult:
        """Train or simulate. `settings` are the options of `derive run`, with `values` for `--set`."""
        return run.run(self._model, run.Settings(rule=rule, **settings), progress)

    def _texts(self, expressions: list[Any]) -> list[str]:
        if all(isinstance(expression, str) for expression in expressions):
            return expressions
        return translator_of({}, model=self._model).texts(expressions)

    def _parsed(self, expression: Any) -> Expr:
        return parse_expression(self._model, self._texts([expression])[0])

    def __repr__(self) -> str:
        return (
            f"<Model {self.name}: {len(self._model.claims)} claim(s), {len(self._model.examples)} example(s)>"
        )

    def _repr_html_(self) -> str:
        return model_html(self._model)


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _gathered(models: Sequence[Model | str | Path], errors: Errors) -> Iterator[data.Model]:
    yield from (model._model for model in models if isinstance(model, Model))
    if (names := [model for model in models if not isinstance(model, Model)]) or not models:
        yield from load_models(names, errors)


def _raising(report: Report) -> Report:
    if report.errors:
        raise report.errors[0]
    return report


def _decided(model: data.Model, timeout: float | None, names: Mapping[str, str] | None = None) -> ClaimResult:
    return ClaimResult(model, decide_alone(model, Settings(timeout)), names)
