"""Lays out a module's text, and makes a module in memory whose functions are written when first used."""

import linecache
import os
import sys
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from codegen.lower import Unsupported
from codegen.numba_functions import KernelWriter
from codegen.numpy_functions import FunctionWriter, Written
from codegen.program import Program
from codegen.spec import Spec
from codegen.support import LIBRARIES, library_text, support

WRITERS = {"numpy": FunctionWriter, "numba": KernelWriter}
NOTICE = "Generated from a model file: change the model, not this code."


def _docstring(lines: list[str]) -> str:
    """Any text as the inside of a triple-quoted string."""

    def escaped(line: str) -> str:
        line = "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in " ".join(line.split()))
        return line.replace('"', '\\"') if '""' in line or line.endswith('"') else line

    return "\n".join(map(escaped, lines)) + "\n" * (len(lines) > 1)


@cache
def _template() -> Template:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["docstring"] = _docstring
    return environment.from_string((files("codegen") / "templates" / "module.py.jinja").read_text("utf-8"))


class Generator:
    """The functions of one specification, for one back end."""

    def __init__(self, spec: Spec, backend: str = "numpy"):
        if backend not in WRITERS:
            raise Unsupported(f"unknown back end {backend!r}: choose {' or '.join(WRITERS)}")
        self.backend, self.program = backend, Program(spec)
        keys = [("definition", each.name) for each in spec.definitions if each.public]
        keys += [(kind, step.name) for step in spec.steps for kind in ("step", "loop")]
        keys += [(kind, flow.name) for flow in spec.flows for kind in ("flow", "rk4")]
        self.functions = {self.program.names.functions[key]: key for key in keys}

    def writer(self, function: str) -> FunctionWriter:
        if function not in self.functions:
            raise Unsupported(f"there is no function {function!r}; there are {', '.join(self.functions)}")
        return WRITERS[self.backend](self.program, self.program.function(*self.functions[function]))

    def source(self, only: Iterable[str] | None = None) -> str:
        """The module's text, or that of a module with `only` these functions, by their Python names."""
        return self._text([self.writer(name).write() for name in (self.functions if only is None else only)])

    def _text(self, written: list[Written], linked: bool = False) -> str:
        names, title = self.program.names, self.program.spec.title.strip()
        needs = support({word for each in written for word in each.used}, self.backend, names.own, linked)
        doc = [title, "", NOTICE] if title else [NOTICE]
        return _template().render(
            doc=doc, functions=written, namedtuple=names.own("namedtuple"), **vars(needs)
        )

    def module(self, name: str, folder: Path) -> ModuleType:
        """The module in memory. Compiled kernels are kept in `folder`.

        Writing every function of a deep model is quadratic in its depth, so each waits until it is used.
        """
        module = ModuleType(name, self.program.spec.title)

        def load(function: str) -> Any:
            try:
                written = self.writer(function).write()
            except Unsupported as error:
                raise AttributeError(f"{name}: {error}") from None
            loaded = _imported(self._text([written], linked=True), folder if written.kernels else None)
            setattr(module, function, getattr(loaded, function))
            return getattr(module, function)

        listed = list(self.functions)
        vars(module).update(__getattr__=load, __dir__=listed.copy, __all__=listed)
        return module


def _imported(source: str, folder: Path | None) -> ModuleType:
    """A module named after its text, in `sys.modules`, where pickle looks for it."""
    whole = "".join([source, *map(library_text, LIBRARIES["numba"] if folder else ())])
    name = f"generated_{blake2b(whole.encode(), digest_size=12).hexdigest()}"
    if name not in sys.modules:
        path = str(_saved(source, folder, f"{name}.py")) if folder else f"<{name}>"
        # Tracebacks and inspect.getsource then show the generated lines.
        linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)
        module = ModuleType(name)
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        sys.modules[name] = module
    return sys.modules[name]


def _saved(source: str, folder: Path, name: str) -> Path:
    """Numba caches beside a source file, and only for as long as that file is left alone."""
    path = folder / name
    try:
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(source, "utf-8")
            draft.replace(path)
    except OSError:
        path = Path(_spare_folder().name) / name
        path.write_text(source, "utf-8")
    return path


@cache
def _spare_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory()
