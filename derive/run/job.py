"""One run, from its settings to its result and figures. Bad input is refused before the work begins."""

from math import prod

import numpy as np
lazy from matplotlib.figure import Figure

from derive.calculus.calculus import calculus_of
from derive.examples.script import with_bodies
from derive.model.binding import free_in_order, whole
from derive.model.errors import InputError, located
from derive.model.expr import FORMULAS, Expr, Ref
from derive.model.load import parse_expression
from derive.model.model import Model
from derive.run.advance import Advance, Progress
from derive.run.result import History, RunResult
from derive.run.settings import Settings, option
from derive.run.start import offset, start_of
lazy from derive.prove.driver import decide
lazy from derive.run.boundary import Boundary
lazy from derive.run.drawing import over_time
lazy from derive.run.phase import Portrait, applies, attraction_of, state_entries

DEFAULT_WATCHES = 4
MAX_WATCHED_ENTRIES = 10_000
PROOF_SECONDS = 20


class Job:
    def __init__(self, model: Model, settings: Settings, title: str | None = None) -> None:
        self._model, self._settings = model, settings
        self.start = start_of(model, settings)
        self._title = model.title or model.name if title is None else title
        self._notes: list[str] = []
        self.keeps_history = bool(settings.watch or {"plot", "phase"} & settings.files.keys()) or any(
            path.suffix.lower() == ".csv" for path in settings.files.values()
        )
        watch = [settings.watch] if isinstance(settings.watch, str) else settings.watch
        self.watched = {
            " ".join(text.split()): self._expression(text, "watch") for text in watch
        } or self._usual()
        self._until = None if settings.until is None else self._expression(settings.until, "until")
        if self._until is not None and not isinstance(self._until, FORMULAS):
            raise InputError('give a condition, such as "e < 0.001"', option("until"))
        self._path: dict[str, Expr] = {}
        if settings.phase is not None:
            self._prepare_portrait()
        if settings.boundary is not None:
            if settings.output is None and "y" not in model.definitions:
                raise InputError("say which expression to colour, with --output", option("boundary"))
            with located(option("boundary")):
                self._boundary = Boundary(self.start, self._expression(settings.output or "y", "output"))

    def _expression(self, text: str, source: str) -> Expr:
        with located(option(source)):
            expr = with_bodies(parse_expression(self._model, text), self.start.functions)
            self.start.require(expr)
            if self._entries(expr) > MAX_WATCHED_ENTRIES:
                raise InputError(f"`{text}` has over {MAX_WATCHED_ENTRIES:,} entries; take one, or a sum")
        return expr

    def _entries(self, expr: Expr) -> int:
        return prod(int(self.start.sizes.get(str(v.axis), v.axis)) for v in free_in_order(expr))

    def _usual(self) -> dict[str, Expr]:
        """The scalars that judge the state, such as an energy: those that the rule does not compute."""
        start, calculus = self.start, calculus_of(self.start.model)
        computed = calculus.definitions_for(*(calculus.lower(each.value) for each in start.assignments))
        names = [
            name
            for name, definition in start.model.definitions.items()
            if not definition.indices
            and name not in {each.name for each in computed}
            and not start.missing(Ref(name, ()))
            and not start.model.reach(Ref(name, ())).isdisjoint(start.targets)
        ]
        if not names and self.keeps_history:
            names = [name for name in start.targets if name not in start.clocks] or start.targets
        exprs = {name: whole(name, start.model.shape_of(name)).body for name in names[:DEFAULT_WATCHES]}
        exprs = {name: expr for name, expr in exprs.items() if self._entries(expr) <= MAX_WATCHED_ENTRIES}
        if not exprs and self._settings.plot is not None:
            raise InputError("say what to plot, with --watch", option("plot"))
        return exprs

    def _prepare_portrait(self) -> None:
        start, levels, attraction = self.start, self._settings.levels, None
        entries = state_entries(start)
        self._path = {f"path {n}": entry.expr for n, entry in enumerate(entries[:2])}
        function = None if levels is None else self._expression(levels, "levels")
        if function is not None and (function.free or isinstance(function, FORMULAS) or entries[2:]):
            raise InputError(
                "level sets need a scalar expression, and a state of two entries", option("levels")
            )
        for claim in self._model.claims if function is None and len(entries) == 2 else ():
            if attraction is None and applies(claim, start):
                attraction = attraction_of(claim, decide(self._model, claim, PROOF_SECONDS), start)
                if attraction is None:
                    self._notes.append(f"The claim {claim.id} was not proved, so it shades no region.")
        scalars = [expr for expr in self.watched.values() if not expr.free and not isinstance(expr, FORMULAS)]
        named = [expr for expr in scalars if isinstance(expr, Ref) and expr.name in start.model.definitions]
        self._portrait = Portrait(start, function or next(iter(named), None), attraction)

    def result(self, progress: Progress | None = None) -> RunResult:
        start = self.start
        advance = Advance(start, self._settings, self.watched | self._path, self._until)
        outcome = advance.outcome(self.keeps_history, progress)
        series = outcome.history.series
        self._trace = np.array([series[name] for name in self._path]).T
        if start.drawn:
            self._notes.append(f"Drawn with seed {self._settings.seed}: {', '.join(start.drawn)}.")
        if means := [
            n for n, expr in self.watched.items() if not start.model.reach(expr).isdisjoint(start.rows)
        ]:
            self._notes += [f"Mean over the {start.length:,} rows: {', '.join(means)}."] * (start.length > 1)
        indices = tuple(name for name in (*start.values, *outcome.state) if offset(start.model, name))
        return RunResult(
            self._model.name,
            start.rule,
            outcome.ending,
            outcome.steps,
            outcome.state,
            {
                name: value
                for name, value in start.values.items()
                if name not in {*start.rows, *outcome.state}
            },
            History(
                outcome.history.unit, outcome.history.times, {name: series[name] for name in self.watched}
            ),
            outcome.backend,
            indices,
            tuple(self._notes),
        )

    def figure(self, kind: str, result: RunResult) -> Figure:
        """`kind` is plot, phase or boundary."""
        if kind == "plot":
            return over_time(result.history, self._title)
        if kind == "phase":
            return self._portrait.figure(self._trace, self._title)
        return self._boundary.figure(result.state, self._title)
