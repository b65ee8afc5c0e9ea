"""Repeating a step, or following a flow, on the generated code, until the run is to stop."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np

from derive.generate import Generated
from derive.model.errors import InputError
from derive.model.expr import Expr
from derive.run.measure import Measure
from derive.run.result import History
from derive.run.settings import Settings, option
from derive.run.start import Start

EPOCHS, EPOCH_CAP = 100, 10_000
TIME, TIME_CAP, DT = 10.0, 1000.0, 0.01
RECORDS = 1000
DETAILED_EPOCHS, DETAILED_RECORDS = 20, 200  # a short run is also recorded within its epochs
# Compiling takes a few seconds: about as long as this many numpy steps on a small state.
COMPILED_STEPS = 200_000
ENTRIES_PER_STEP = 10_000  # so many entries double the time of a step

Progress = Callable[[int, int], None]
State = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    ending: str
    steps: int
    state: State
    history: History
    backend: str


class Advance:
    """A round is an epoch of a step, or one Runge-Kutta step of a flow."""

    def __init__(
        self, start: Start, settings: Settings, watched: Mapping[str, Expr], until: Expr | None
    ) -> None:
        self._start, self._settings, self._watched = start, settings, watched
        self._rounds, self._dt = _extent(start, settings)
        self._measure = Measure(start.model, list(watched.values()), start.rows) if watched else None
        self._until = None if until is None else Measure(start.model, [until], start.rows)
        self._constants = {**start.sizes, **start.values}
        self._records: list[tuple[float, list[Any]]] = []
        self._backend = "numpy" if settings.backend == "auto" else settings.backend
        self._generated = Generated(start.model, self._backend)

    def _compile_if_worthwhile(self, rounds: int, state: State) -> None:
        steps = rounds * self._start.length * (4 if self._start.is_flow else 1)
        work = steps * (1 + sum(array.size for array in state.values()) / ENTRIES_PER_STEP)
        if (
            (self._settings.backend, self._backend) == ("auto", "numpy")
            and work > COMPILED_STEPS
            and _HAS_NUMBA
        ):
            self._backend, self._generated = "numba", Generated(self._start.model, "numba")

    def _call(self, state: State, rounds: int, rows: slice) -> tuple[State, bool]:
        """The new state, and whether every step left it as it was."""
        start = self._start
        values = self._constants | state
        if start.is_flow:
            result = self._generated.call("rk4", start.rule, values, dt=self._dt, steps=rounds)
        else:
            for name in map(str, self._generated.parameters("loop", start.rule).values()):
                if name not in values and name not in start.rows:  # it only carries a size
                    values[name] = np.zeros(start.shape(name))
                if name in start.rows:
                    values[name] = start.rows[name][rows]
                elif start.model.symbols[name].domain.sample:
                    values[name] = np.repeat(values[name][None], len(range(start.length)[rows]), axis=0)
            options = {"epochs": rounds, "until_fixed": self._settings.until_fixed}
            result = self._generated.call("loop", start.rule, values, **options)
        new = {name: np.asarray(value) for name, value in self._generated.state(start.rule, result).items()}
        return new, getattr(result, "converged", False)

    def _record(self, rounds: float, state: State) -> None:
        found = self._measure(self._constants | state, self._start.rows) if self._measure else []
        self._records.append((rounds * self._dt, [values.mean(axis=0) for values in found]))

    def _holds(self, state: State) -> bool:
        return self._until is not None and bool(
            self._until(self._constants | state, self._start.rows)[0].all()
        )

    def _pieces(self, done: int, keeps_history: bool) -> list[slice]:
        planned = DETAILED_EPOCHS if self._settings.has_stopping_rule else self._rounds
        length, parts = self._start.length, 1
        if keeps_history and done < min(planned, self._rounds):
            parts = min(length, max(DETAILED_RECORDS // min(planned, self._rounds), 1))
        return [slice(a, b) for a, b in pairwise(length * part // parts for part in range(parts + 1))]

    def _ending(self, old: State, new: State, is_fixed: bool) -> str | None:
        tolerance, moving = self._settings.tolerance, [n for n in old if n not in self._start.clocks]
        if is_fixed:
            return "fixed"
        if self._holds(new):
            return "condition"
        if tolerance is not None and all(
            np.abs(new[n] - old[n]).max() <= tolerance * self._dt for n in moving
        ):
            return "tolerance"
        return None

    def outcome(self, keeps_history: bool, progress: Progress | None) -> Outcome:
        start, may_stop = self._start, self._settings.has_stopping_rule
        state = {
            name: start.values[name] if name in start.values else start.rows[name][0]
            for name in start.targets
        }
        chunk = 1 if may_stop else max(math.ceil(self._rounds / RECORDS), 1)
        done, stride, ending = 0, chunk, "condition" if self._holds(state) else None
        self._record(0, state)
        while ending is None and done < self._rounds:
            # With a stopping rule, only the work done so far says how much is to come.
            self._compile_if_worthwhile(done if may_stop else self._rounds, state)
            rounds, new, is_fixed = min(chunk, self._rounds - done), state, True
            for rows in self._pieces(done, keeps_history):
                new, is_unchanged = self._finite(new, rounds, rows)
                if not new:
                    break
                is_fixed &= is_unchanged
                if rows.stop < start.length:
                    self._record(done + rows.stop / start.length, new)
            if not new:
                ending, chunk = "diverged" if rounds == 1 else None, max(rounds // 2, 1)
                continue
            done, ending, state = done + rounds, self._ending(state, new, is_fixed), new
            if keeps_history and done % stride == 0:
                self._record(done, state)
            if done == DETAILED_EPOCHS + 1 and may_stop:
                self._records = [record for record in self._records if start.is_flow or record[0] % 1 == 0]
            if len(self._records) > 2 * RECORDS:
                self._records, stride = self._records[::2], 2 * stride
            if progress:
                progress(done, self._rounds)
        self._records = [record for record in self._records if record[0] < done * self._dt]
        self._record(done, state)
        ending = ending or ("cap" if may_stop else "finished")
        return Outcome(ending, done * start.length, state, self._history(), self._backend)

    def _finite(self, state: State, rounds: int, rows: slice) -> tuple[State, bool]:
        """The state is empty if a value overflows or is undefined."""
        try:
            with np.errstate(all="ignore"):
                new, is_fixed = self._call(state, rounds, rows)
        except ArithmeticError, np.linalg.LinAlgError:
            return {}, False
        return new if all(np.isfinite(array).all() for array in new.values()) else {}, is_fixed

    def _history(self) -> History:
        times, found = zip(*self._records, strict=True)
        series = {name: np.array([each[n] for each in found]) for n, name in enumerate(self._watched)}
        unit = "time" if self._start.is_flow else "epoch" if self._start.length > 1 else "step"
        return History(unit, np.array(times, float), series)


_HAS_NUMBA = find_spec("numba") is not None


def _extent(start: Start, settings: Settings) -> tuple[int, float]:
    """The most rounds to take, and the time that each stands for."""
    unsuited = ("epochs", "until_fixed") if start.is_flow else ("time", "dt")
    for name in unsuited:
        if getattr(settings, name) is not None and getattr(settings, name) is not False:
            instead = "a flow; use --time and --tolerance" if start.is_flow else "a step; use --epochs"
            raise InputError(f"`{start.rule}` is {instead}", option(name))
    if not start.is_flow:
        default = EPOCH_CAP if settings.has_stopping_rule else start.epochs or EPOCHS
        return default if settings.epochs is None else settings.epochs, 1.0
    time = settings.time or (TIME_CAP if settings.has_stopping_rule else TIME)
    if (ratio := time / (settings.dt or DT)) > 2**62:
        raise InputError("that is too many steps; raise --dt", option("time"))
    rounds = max(math.ceil(ratio * (1 - 1e-12)), 1)
    return rounds, time / rounds
