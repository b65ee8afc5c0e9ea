"""What the Python API returns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from derive.model.errors import InputError
from derive.model.expr import Expr
from derive.model.model import Model
from derive.prove.verdict import Verdict
from derive.report.results import OK, ModelReport, exit_status, status_of, step_status
from derive.work.files import require_writable, write_files
lazy from derive.model.symbolic import to_sympy
lazy from derive.report.html import page
lazy from derive.report.notebook import report_html, verdict_html
lazy from derive.report.terminal import print_verdict


class ClaimResult:
    """The verdict on one claim. It is true only if the claim is proved."""

    def __init__(self, model: Model, verdict: Verdict, names: Mapping[str, str] | None = None) -> None:
        self._model, self._verdict, self._names = model, verdict, names or {}
        self.id, self.verdict, self.method = verdict.id, verdict.verdict, verdict.method
        self.certified, self.seconds = verdict.certified, verdict.seconds
        self.reason, self.notes = verdict.reason, verdict.notes

    @property
    def counterexample(self) -> dict[str, Any] | None:
        """Exact SymPy values by name, with arrays as nested lists. An index symbol counts from 0."""
        return self._point(self._verdict.counterexample)

    @property
    def witness(self) -> dict[str, Any] | None:
        """Likewise, a point that meets the givens of a proved claim."""
        return self._point(self._verdict.witness)

    @property
    def found(self) -> dict[str, Any]:
        return {name: self._sympy(value) for name, value in self._verdict.found.items()}

    def _point(self, point: Mapping[str, Any] | None) -> dict[str, Any] | None:
        if point is None:
            return None
        indices = {name for name, symbol in self._model.symbols.items() if symbol.domain.index is not None}
        return {
            self._names.get(name, name): self._sympy(value - 1 if name in indices else value)
            for name, value in point.items()
        }

    def _sympy(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self._sympy(item) for item in value]
        return to_sympy(value, self._model, evaluate=True) if isinstance(value, Expr) else value

    @property
    def report(self) -> Report:
        """A report on this claim alone."""
        return Report([ModelReport(self._model, (self._verdict,))])

    def as_json(self) -> dict[str, Any]:
        return self._verdict.as_json()

    def print(self) -> None:
        print_verdict(self._model, self._verdict)

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __repr__(self) -> str:
        return f"<{self.id}: {_described(self._verdict)}>"

    def _repr_html_(self) -> str:
        return verdict_html(self._model, self._verdict)


def _described(verdict: Verdict) -> str:
    data = verdict.as_json()
    values = ", ".join(
        f"{name} = {value}" for name, value in (data["counterexample"] or data["found"]).items()
    )
    return "; ".join(part for part in (verdict.verdict, values.replace("'", ""), verdict.reason) if part)


class Report(dict[str, Any]):
    """The data that `--json` prints, with the same results as objects."""

    def __init__(
        self,
        reports: Sequence[ModelReport],
        errors: Sequence[InputError] = (),
        written: Sequence[Path] = (),
        stale: Mapping[Path, str] | None = None,
    ) -> None:
        self.reports, self.errors, self.written, self.stale = reports, errors, written, stale or {}
        super().__init__(models=[report.as_json() for report in reports])
        more = {"errors": errors, "written": written, "stale": self.stale}
        self.update({key: [*map(str, items)] for key, items in more.items() if items})

    def __missing__(self, key: str) -> Any:
        """A report on one model also answers to that model's keys."""
        if len(self.reports) != 1:
            raise KeyError(key)
        return self["models"][0][key]

    @property
    def claims(self) -> dict[str, ClaimResult]:
        """By id; with several models, by `model/id`."""
        return {
            (f"{report.model.name}/" if len(self.reports) > 1 else "") + verdict.id: ClaimResult(
                report.model, verdict
            )
            for report in self.reports
            for verdict in report.stated
        }

    @property
    def exit_status(self) -> int:
        if self.errors or self.stale:
            return 2 if self.errors else 1
        return exit_status(status for report in self.reports for status in report.statuses)

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def as_json(self) -> dict[str, Any]:
        return dict(self)

    def write_html(self, path: str | Path) -> None:
        """One page that needs no other file."""
        require_writable(Path(path), ".html")
        write_files({Path(path): page(self.reports)})
        self.written = [*self.written, Path(path)]

    def assert_ok(self) -> None:
        """Raises AssertionError, with a line for each thing that is not as expected."""
        __tracebackhide__ = True
        faults = [*map(str, self.errors), *(f"{path} is stale: {why}" for path, why in self.stale.items())]
        for report in self.reports:
            name = report.model.name
            verdicts = [v for v in report.stated if status_of(v) != OK]
            verdicts += [v for v in report.steps if step_status(v) != OK]
            faults += [f"{name}: {verdict.id}: {_described(verdict)}" for verdict in verdicts]
            faults += [f"{name}: example {e.id}: {e.status}" for e in report.examples if e.status != OK]
        if faults:
            raise AssertionError("\n".join(faults))

    def _repr_html_(self) -> str:
        return "".join(map(report_html, self.reports))
