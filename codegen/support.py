"""Finds the helpers and imports that functions need, and spells them to suit the author's names."""

import ast
import builtins
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby

Import = tuple[str, str | None]  # a module, and what is taken from it

LIBRARIES = {"numpy": ("plain",), "numba": ("plain", "lanes", "kernels", "products", "blocks")}
IMPORTS: dict[str, Import] = {
    "expit": ("scipy.special", "expit"),
    "namedtuple": ("collections", "namedtuple"),
}
NEEDED_ON_IMPORT = frozenset({"_Default", "_ONCE", "_compiler", "_kernel"})
ALSO_NEEDS = {"_Lanes": {"_REGISTERED"}}


@dataclass(frozen=True)
class Helper:
    module: str
    source: str
    words: frozenset[str]


@dataclass(frozen=True)
class Support:
    imports: list[list[str]]
    preamble: list[str]
    helpers: list[str]


@cache
def library_text(name: str) -> str:
    return (files("codegen") / "runtime" / f"{name}.py").read_text("utf-8")


@cache
def _library(backend: str) -> tuple[dict[str, Helper], dict[str, Import]]:
    helpers: dict[str, Helper] = {}
    imports = dict(IMPORTS)
    for name in LIBRARIES[backend]:
        lines, end = library_text(name).splitlines(), 0
        for node in ast.parse(library_text(name)).body:
            source, end = "\n".join(lines[end : node.end_lineno]).strip(), node.end_lineno or 0
            if isinstance(node, ast.Import):
                imports |= {alias.asname or alias.name: (alias.name, None) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imports |= {a.name: (node.module or "", a.name) for a in node.names if a.name not in helpers}
            elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                label = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                words = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - {"_"}
                helpers[label] = Helper(
                    f"codegen.runtime.{name}", source, frozenset(words.union(ALSO_NEEDS.get(label, ())))
                )
    return helpers, imports


def support(used: Iterable[str], backend: str, own: Callable[[str], str], linked: bool) -> Support:
    """A `linked` module imports its helpers from this package; any other holds copies."""
    helpers, imports = _library(backend)
    if linked:
        helpers, imports = {}, imports | {name: (helper.module, name) for name, helper in helpers.items()}
    needed, stack = set(), list(used)
    while stack:
        word = stack.pop()
        if word not in needed and (word in helpers or word in imports or hasattr(builtins, word)):
            needed.add(word)
            stack += helpers[word].words if word in helpers else ()
    renamed = {word: own(word) for word in needed if own(word) != word}
    sources = {word: imports[word] for word in needed if word in imports}
    sources |= {word: ("builtins", word) for word in renamed if word not in helpers and word not in imports}
    texts = {name: _respelled(name, helper, renamed) for name, helper in helpers.items() if name in needed}
    return Support(
        _import_lines({own(word): source for word, source in sources.items()}),
        [text for name, text in texts.items() if name in NEEDED_ON_IMPORT],
        [text for name, text in texts.items() if name not in NEEDED_ON_IMPORT],
    )


def _respelled(name: str, helper: Helper, renamed: dict[str, str]) -> str:
    if renamed.keys().isdisjoint({name, *helper.words}):
        return helper.source
    tree = ast.parse(helper.source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = renamed.get(node.id, node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            node.name = renamed.get(node.name, node.name)
    return ast.unparse(tree)


def _import_lines(sources: dict[str, Import]) -> list[list[str]]:
    """In the order that isort keeps: the standard library first, and `import` before `from`."""
    groups: dict[bool, list[str]] = {True: [], False: []}

    def place(word: str) -> tuple[bool, str, bool]:
        module, name = sources[word]
        return name is not None, module, name not in (None, word)

    ordered = sorted(sources, key=lambda word: (place(word), word.islower(), word))
    for (is_from, module, is_renamed), words in groupby(ordered, place):
        lines = groups[module.partition(".")[0] in sys.stdlib_module_names]
        if not is_from:
            lines += [f"import {module}" + f" as {word}" * (word != module) for word in words]
        elif is_renamed:
            lines += [f"from {module} import {sources[word][1]} as {word}" for word in words]
        else:
            lines.append(f"from {module} import {', '.join(words)}")
    return [lines for lines in groups.values() if lines]
