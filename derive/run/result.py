"""What a run came to, and the files that hold it."""

import csv
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
lazy from zipfile import ZipFile, ZipInfo

import numpy as np

SHOWN_ENTRIES = 12
ENDINGS = {
    "finished": "",
    "fixed": ", after which no step changes anything",
    "condition": ", when the condition held",
    "tolerance": ", when the change fell within the tolerance",
    "cap": "; the stopping rule was not met",
    "diverged": "; beyond that a value overflows or is undefined, so the last finite state is shown",
}


@dataclass(frozen=True)
class History:
    unit: str  # epoch, step or time
    times: Any
    series: Mapping[str, Any]  # by expression: an array whose first axis runs over `times`

    def entries(self, name: str) -> dict[str, Any]:
        """One curve for each entry."""
        values = self.series[name]
        return {
            name + (f"[{','.join(str(p + 1) for p in position)}]" if position else ""): values[:, *position]
            for position in np.ndindex(values.shape[1:])
        }

    def as_csv(self) -> str:
        curves = {label: curve for name in self.series for label, curve in self.entries(name).items()}
        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        # A spreadsheet would take `-E` for a formula.
        writer.writerow([self.unit, *(f"({name})" if name[0] in "=+-@" else name for name in curves)])
        writer.writerows(np.column_stack([self.times, *curves.values()]).tolist())
        return stream.getvalue()


@dataclass(frozen=True)
class RunResult:
    """Index symbols count from 0 in `state` and `constants`, and from 1 in text and files."""

    model: str
    rule: str
    ending: str  # a key of ENDINGS
    steps: int
    state: Mapping[str, Any]
    constants: Mapping[str, Any]
    history: History
    backend: str
    indices: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = field(default=())

    @property
    def exit_status(self) -> int:
        return int(self.ending in ("cap", "diverged"))

    def _written(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: np.asarray(value) + (name in self.indices) for name, value in values.items()}

    def summary(self) -> str:
        unit, reached = self.history.unit, self.history.times[-1]
        extent = f"to time {reached:g}" if unit == "time" else f"for {_counted(reached, unit)}"
        steps = f" ({_counted(self.steps, 'step')})" * (unit != "step")
        verb = "Simulated" if unit == "time" else "Ran"
        lines = [f"{verb} {self.rule} of {self.model} {extent}{steps}{ENDINGS[self.ending]}.", *self.notes]
        lines += [f"  {name} = {_shown(value)}" for name, value in self._written(self.state).items()]
        lines += [
            f"  {name}: {_shown(values[0])} -> {_shown(values[-1])}"
            for name, values in self.history.series.items()
            if name not in self.state
        ]
        return "\n".join([*lines, *(f"Wrote {path}" for path in self.files)])

    def as_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "rule": self.rule,
            "ending": self.ending,
            self.history.unit: float(self.history.times[-1]),
            "steps": self.steps,
            "backend": self.backend,
            "state": {name: _listed(value) for name, value in self._written(self.state).items()},
            "watched": {name: _listed(values[-1]) for name, values in self.history.series.items()},
            "notes": list(self.notes),
        }

    def saved(self, suffix: str) -> str | bytes:
        if suffix == ".csv":
            return self.history.as_csv()
        if suffix == ".json":
            return json.dumps(self.as_json(), indent=2) + "\n"
        return _archive(self._written({**self.constants, **self.state}))


def _archive(arrays: Mapping[str, Any]) -> bytes:
    """`numpy.savez` takes names as keywords, so it cannot save a symbol called `file`."""
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return stream.getvalue()


def _counted(count: float, unit: str) -> str:
    return f"{count:,.10g} {unit}{'' if count == 1 else 's'}"


def _listed(array: Any) -> Any:
    return np.where(np.isfinite(array), np.asarray(array, object), np.array(None)).tolist()


def _shown(array: Any) -> str:
    if np.size(array) > SHOWN_ENTRIES:
        return f"{' x '.join(map(str, array.shape))} entries from {array.min():.4g} to {array.max():.4g}"
    return f"[{', '.join(map(_shown, array))}]" if np.ndim(array) else f"{array + 0:.6g}"
