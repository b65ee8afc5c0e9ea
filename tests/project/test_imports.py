"""Data flows one way through the packages."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Each part may import those in earlier rows, and none in later ones.
LAYERS = [
    {"codegen", "cache"},
    {"model"},
    {"calculus"},
    {"evaluate"},
    {"kernel"},
    {"prove", "generate"},
    {"examples", "run", "design", "report", "work"},
    {"results"},
    {"api", "console"},
    {"cli"},
]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}
SOLVERS = {"z3", "cvc5", "clarabel", "scipy", "numpy", "numba"}


def imports(part):
    """Each file of a part with each module that it imports, at its top or inside a function."""
    folder = ROOT / ("codegen" if part == "codegen" else f"derive/{part}")
    files = sorted(folder.rglob("*.py")) or [folder.with_suffix(".py")]
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                yield from ((file.name, f"{node.module}.{alias.name}") for alias in node.names)


def test_every_part_has_its_layer():
    parts = {path.stem for path in (ROOT / "derive").iterdir() if path.stem[0] not in "._"}
    assert parts - {"models"} == RANK.keys() - {"codegen"}


@pytest.mark.parametrize("part", sorted(RANK))
def test_no_part_imports_a_later_one(part):
    ours = [(file, name) for file, name in imports(part) if name.startswith("derive.")]
    assert [(file, name) for file, name in ours if RANK[name.split(".")[1]] > RANK[part]] == []


def test_codegen_knows_nothing_of_derive():
    assert [found for found in imports("codegen") if found[1].split(".")[0] == "derive"] == []


@pytest.mark.parametrize("part", ["model", "calculus", "evaluate", "kernel"])
def test_what_is_trusted_imports_no_solver_and_no_generator(part):
    assert [found for found in imports(part) if found[1].split(".")[0] in {*SOLVERS, "codegen"}] == []
