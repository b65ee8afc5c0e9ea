"""Finds the helpers and imports that a module's functions need, and spells them to suit the author's names."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby

Import = tuple[str, str | None]  # a module, and what is taken from it

IMPORTS: dict[str, Import] = {
    "np": ("numpy", None),
    "expit": ("scipy.special", "expit"),
    "namedtuple": ("collections", "namedtuple"),
}


@dataclass(frozen=True)
class Helper:
    source: str
    words: frozenset[str]
    early: bool  # needed while the module is being imported


@dataclass(frozen=True)
class Support:
    imports: list[list[str]]
    preamble: list[str]
    helpers: list[str]


@cache
def _library(names: tuple[str, ...]) -> tuple[dict[str, Helper], dict[str, Import]]:
    helpers: dict[str, Helper] = {}
    imports = dict(IMPORTS)
    for name in names:
        source = (files("codegen") / "runtime" / f"{name}.py").read_text("utf-8")
        lines = source.splitlines()
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import):
                imports |= {alias.asname or alias.name: (alias.name, None) for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imports |= {alias.name: (node.module or "", alias.name) for alias in node.names}
            elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                words = frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
                label = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                text = "\n".join(lines[first - 1 : node.end_lineno])
                helpers[label] = Helper(text, words, not isinstance(node, ast.FunctionDef))
    return helpers, imports


def support(used: Iterable[str], libraries: tuple[str, ...], own: Callable[[str], str]) -> Support:
    helpers, imports = _library(libraries)
    needed, stack = set(), list(used)
    while stack:
        word = stack.pop()
        if word not in needed and (word in helpers or word in imports or hasattr(builtins, word)):
            needed.add(word)
            stack += helpers[word].words if word in helpers else ()
    renamed = {word: own(word) for word in needed if own(word) != word}
    sources = {word: imports[word] for word in needed if word in imports}
    sources |= {word: ("builtins", word) for word in renamed if word not in helpers and word not in imports}
    chosen = [(name, helper) for name, helper in helpers.items() if name in needed]
    texts = [(helper.early, _respelled(name, helper, renamed)) for name, helper in chosen]
    return Support(
        _import_lines({own(word): source for word, source in sources.items()}),
        [text for early, text in texts if early],
        [text for early, text in texts if not early],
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
