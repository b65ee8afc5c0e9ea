"""Lays out a module's text, and makes a module in memory whose functions are written when first used."""

from __future__ import annotations

import linecache
from collections.abc import Iterable
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from types import ModuleType
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from codegen.lower import Unsupported
from codegen.numpy_functions import FunctionWriter
from codegen.program import Program
from codegen.spec import Spec
from codegen.support import support

BACKENDS = ("numpy", "numba")
NOTICE = "Generated from a model file: change the model, not this code."
Key = tuple[str, str]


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
        if backend not in BACKENDS:
            raise Unsupported(f"unknown back end {backend!r}: choose {' or '.join(BACKENDS)}")
        self.backend, self.program = backend, Program(spec)
        keys: list[Key] = [("definition", each.name) for each in spec.definitions if each.public]
        keys += [(kind, step.name) for step in spec.steps for kind in ("step", "loop")]
        keys += [(kind, flow.name) for flow in spec.flows for kind in ("flow", "rk4")]
        self.functions = {self.program.names.functions[key]: key for key in keys}

    def writer(self, function: str) -> FunctionWriter:
        return FunctionWriter(self.program, self.program.function(*self.functions[function]))

    def source(self, only: Iterable[str] | None = None) -> str:
        """The module's text, or that of a module with `only` these functions, by their Python names."""
        written = [self.writer(name).write() for name in (self.functions if only is None else only)]
        names, title = self.program.names, self.program.spec.title.strip()
        needs = support({word for each in written for word in each.used}, ("plain",), names.own)
        doc = [title, "", NOTICE] if title else [NOTICE]
        return _template().render(
            doc=doc, functions=written, namedtuple=names.own("namedtuple"), **vars(needs)
        )

    def module(self, name: str) -> ModuleType:
        """Writing every function of a deep model is quadratic in its depth, so each waits until it is used."""
        module = ModuleType(name, self.program.spec.title)

        def load(function: str) -> Any:
            if function not in self.functions:
                raise AttributeError(
                    f"the model {name} has no function {function!r}: it has {', '.join(self.functions)}"
                )
            setattr(module, function, _executed(self.source([function]), name)[function])
            return getattr(module, function)

        vars(module).update(
            __getattr__=load, __dir__=lambda: list(self.functions), __all__=list(self.functions)
        )
        return module


def _executed(source: str, name: str) -> dict[str, Any]:
    label = f"<generated {name} {blake2b(source.encode(), digest_size=6).hexdigest()}>"
    # Tracebacks and inspect.getsource then show the generated lines.
    linecache.cache[label] = (len(source), None, source.splitlines(keepends=True), label)
    namespace: dict[str, Any] = {"__name__": name}
    exec(compile(source, label, "exec", dont_inherit=True), namespace)
    return namespace
