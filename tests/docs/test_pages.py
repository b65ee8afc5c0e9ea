"""Each page of the manual runs from top to bottom in an empty folder.

- A `toml` or `csv` block after a line ending in a file's name, "`rule.toml`:", is written as that file.
  So is a `python` block that follows the name of a `.py` file.
- In a `console` block, a line that starts with `$ ` runs in bash, and exits 0 unless it ends in `# exits N`.
  The lines under it occur in its output in that order. Spaces and timings are ignored; `...` is anything.
- Other `python` blocks share one namespace. `sh` and `text` blocks are not run.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:`([^`\s]+\.\w+)`:\s*)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def squeezed(text):
    return "".join(re.sub(r"\d+(\.\d+)? ?m?s\b", "", text).split())


def run_console(block):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, _, shown = entry.partition("\n")
        ran = subprocess.run(
            ["bash", "-c", line],
            env=os.environ | {"PATH": path, "COLUMNS": "110"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        status = re.search(r"# exits (\d)$", line)
        assert ran.returncode == (int(status[1]) if status else 0), f"$ {line}\n{ran.stdout}"
        rest = squeezed(ran.stdout)
        for piece in filter(None, map(squeezed, re.split(r"\.\.\.|\n", shown))):
            assert piece in rest, f"$ {line}\n{ran.stdout}"
            rest = rest.partition(piece)[2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {"__name__": "page"}
    for found in BLOCK.finditer(text):
        file, language, block = found.groups()
        if file and file.endswith({"python": ".py"}.get(language, f".{language}")):
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(block, "utf-8")
        elif language == "toml":
            tomllib.loads(block)
        elif language == "console":
            run_console(block)
        elif language == "python":
            exec(compile("\n" * text.count("\n", 0, found.start(3)) + block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    links = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
