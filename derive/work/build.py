"""The main job: models to generated code, LaTeX proofs and certificates."""

import keyword
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from difflib import unified_diff
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from derive.kernel.certificate import dumps
from derive.model.errors import InputError, Place, located
from derive.model.model import Model
from derive.report.results import ModelReport
from derive.work import tasks
from derive.work.check import Checking, file_of, outcome
from derive.work.files import PDF_SIGNATURE, is_generated, read_text, refuse_foreign, write_files
from derive.work.gather import Errors
from derive.work.pool import Pool, Settings, open_pool
from derive.work.process import Task
from derive.work.receipts import Receipt
from derive.work.stored import stored_evidence
lazy from derive.report.pdf import typeset

BACKENDS = ("numpy", "numba")
DIFF_LINES = 40


@dataclass(frozen=True)
class Target:
    """What to write, and where."""

    out: Path = Path()
    backend: str = "numpy"
    check: bool = False  # compare, and write nothing
    pdf: bool = False
    fragment: bool = False
    fresh: bool = False  # search again, whatever is stored

    def __post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise InputError(f"unknown back end `{self.backend}`; choose {' or '.join(BACKENDS)}")
        if self.pdf and (self.fragment or self.check):
            raise InputError("a PDF cannot be made from a fragment, or in a check that writes nothing")

    def code(self, model: Model) -> dict[str, Path]:
        """By back end. A numba module that an earlier build wrote is never left behind its model."""
        plain, compiled = (self.out / "generated" / f"{stem(model)}{end}.py" for end in ("", "_numba"))
        is_wanted = self.backend == "numba" or (is_generated(compiled) and not self._is_model(compiled.stem))
        return {"numpy": plain, "numba": compiled} if is_wanted else {"numpy": plain}

    def _is_model(self, name: str) -> bool:
        return (self.out / "proofs" / f"{name}.cert.json").exists()

    def proof(self, model: Model, suffix: str) -> Path:
        return self.out / "proofs" / f"{stem(model)}{suffix}"

    def paths(self, model: Model) -> list[Path]:
        suffixes = (".tex", ".cert.json", ".pdf") if self.pdf else (".tex", ".cert.json")
        return [*self.code(model).values(), *(self.proof(model, suffix) for suffix in suffixes)]


@dataclass
class Built:
    reports: list[ModelReport] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)
    stale: dict[Path, str] = field(default_factory=dict)  # with what is wrong, found by a check


def stem(model: Model) -> str:
    """The model's name as a module's."""
    name = "".join(c if f"a{c}".isidentifier() else "_" for c in normalize("NFKC", model.name))
    name = name if name.isidentifier() else f"_{name}"
    return f"{name}_" if keyword.iskeyword(name) or name == "__init__" else name


def build_models(
    models: Iterable[Model], target: Target, settings: Settings, errors: Errors, is_whole: bool
) -> Built:
    """With `is_whole`, these are all the models of the output folder, so a check also finds orphans."""
    models = list(models)
    built, started, rendering = Built(), deque[_Building](), deque[_Building]()
    with open_pool(settings) as pool:
        for model in _without_clashes(models, target, errors):
            with errors.collected(file_of(model)):
                started.append(_Building(model, target, pool, settings))
        while started or rendering:
            is_finishing = rendering and (not started or rendering[0].is_rendered)
            building = (rendering if is_finishing else started).popleft()
            with errors.collected(file_of(building.model)):
                if is_finishing:
                    building.finish(built)
                else:
                    building.render()
                    rendering.append(building)
    if target.check and is_whole and not errors:
        built.stale |= _orphans(models, target)
    return built


def _orphans(models: Sequence[Model], target: Target) -> dict[Path, str]:
    """Generated files that none of these models accounts for."""
    expected = {path for model in models for path in target.paths(model)}
    found = (
        p for pattern in ("generated/*.py", "proofs/*.tex", "proofs/*.json") for p in target.out.glob(pattern)
    )
    return {
        p: "no model generates it any more" for p in sorted(found) if p not in expected and is_generated(p)
    }


def _without_clashes(models: list[Model], target: Target, errors: Errors) -> list[Model]:
    # Letter case does not tell files apart on every system.
    owners: dict[str, list[Model]] = defaultdict(list)
    for model in models:
        for path in target.code(model).values():
            owners[path.stem.casefold()].append(model)
    clashes = {name: group for name, group in owners.items() if len(group) > 1}
    for name, group in clashes.items():
        files = " and ".join(map(file_of, group))
        errors.append(InputError(f"{files} would both be written as `{name}`; rename one"))
    refused = {model for group in clashes.values() for model in group}
    return [model for model in models if model not in refused]


class _Building:
    def __init__(self, model: Model, target: Target, pool: Pool, settings: Settings) -> None:
        self.model, self._target, self._patience = model, target, settings.patience
        if not target.check:
            refuse_foreign(target.paths(model))
        stored = {} if target.fresh else stored_evidence(model, target.proof(model, ".cert.json"))
        if settings.timeout is not None and not target.check:
            stored = {claim: evidence for claim, evidence in stored.items() if evidence}
        self._checking = Checking(model, pool, settings, stored, target.backend)
        self._texts: dict[Path, Future[str]] = {}
        self._receipts: dict[Path, Receipt] = {}  # those still to be kept
        for backend, path in target.code(model).items():
            self._make(
                path, Task(tasks.write_code, (backend,), self._patience), model.name, model.sources, backend
            )

    def _make(self, path: Path, task: Task, *inputs: object) -> None:
        """Start on the text of a file, unless an earlier build made what is there from the same inputs."""
        if not self._target.check:
            receipt = Receipt(path, *inputs)
            if not self._target.fresh and (text := receipt.unchanged_text()):
                self._texts[path] = Future()
                self._texts[path].set_result(text)
                return
            self._receipts[path] = receipt
        self._texts[path] = self._checking.submit(task)

    def render(self) -> None:
        self._report = report = self._checking.report()
        fragment, self._tex = self._target.fragment, self._target.proof(self.model, ".tex")
        self._certificate = dumps(
            self.model, [(each.id, each.verdict, each.evidence) for each in report.claims]
        )
        task = Task(tasks.write_proofs, (report.claims, report.examples, fragment), self._patience)
        examples = [replace(example, seconds=0.0) for example in report.examples]
        self._make(self._tex, task, self._certificate, examples, fragment)

    @property
    def is_rendered(self) -> bool:
        return self._texts[self._tex].done()

    def finish(self, built: Built) -> None:
        model, target = self.model, self._target
        files = {
            path: outcome(future, "writing the proofs" if path == self._tex else "generating the code", model)
            for path, future in self._texts.items()
        }
        files[target.proof(model, ".cert.json")] = self._certificate
        if target.check:
            built.stale |= {path: why for path, new in files.items() if (why := _difference(path, new))}
        else:
            pdf = {target.proof(model, ".pdf"): _typeset(files[self._tex], model)} if target.pdf else {}
            refuse_foreign(target.paths(model))  # again: the search took time
            built.written += write_files(files | pdf)
            for path, receipt in self._receipts.items():
                receipt.keep(files[path])
        built.reports.append(self._report)


def _typeset(document: str, model: Model) -> bytes:
    with located(Place(file_of(model))):
        return typeset(document)[0] + PDF_SIGNATURE


def _difference(path: Path, new: str) -> str:
    if not path.exists():
        return "it is missing"
    if (old := read_text(path)) == new:
        return ""
    lines = unified_diff(old.splitlines(), new.splitlines(), "on disk", "from the model", n=1, lineterm="")
    shown = [line[:200] for line in islice(lines, DIFF_LINES)]
    return "\n".join(["it differs", *shown, *("..." for _ in islice(lines, 1))])
