"""The author's names as a book would set them: `theta` is θ, and `delta_out` is δ with a subscript."""

import re
from collections import Counter

from derive.model.errors import InputError, Place, located, suggestion
from derive.model.model import Model
from derive.report.maths.boxes import COMMA, Accent, Glyph, Row, joined, scripted
from derive.report.maths.custom import read_latex
from derive.report.maths.symbols import LETTERS

_GREEK = LETTERS | {"eps": "ε", "epsilon": "ε", "phi": "φ", "lam": "λ", "ell": "ℓ"}
_NUMBERED = re.compile(r"(\D+)([0-9]+)")


def _stem(word: str, font: str = "") -> Row:
    if word.isascii() and word.isdigit():
        return (Glyph("number", word),)
    if found := _NUMBERED.fullmatch(word):
        return scripted(_stem(found[1], font), _stem(found[2]))
    return (Glyph("letter", _GREEK.get(word, word), font=font if len(_GREEK.get(word, word)) > 1 else ""),)


def styled(name: str) -> Row:
    first, *rest = parts = name.split("_")
    if not all(parts):
        return literal(name)
    row, below = _stem(first), []
    for part in rest:
        if part in ("hat", "bar", "tilde"):
            row = (Accent(part, row),)
        elif part == "star":
            row = scripted(row, above=(Glyph("symbol", "∗"),))
        else:
            below.append(_stem(part, "mathrm"))
    return scripted(row, joined(below, COMMA))


def literal(name: str) -> Row:
    return (Glyph("letter", name),)


def usual_names(model: Model) -> dict[str, Row]:
    """A name stays as it was typed where styling would make it look like another, or like an entry of one."""
    names = [*model.symbols, *model.definitions]
    counts = Counter(map(styled, names))
    arrays = {name for name in names if model.shape_of(name)}

    def is_clear(name: str) -> bool:
        found = re.fullmatch(r"(.+?)(?:_?[0-9]+|_[i-l])", name)
        return counts[styled(name)] == 1 and not (found and found[1] in arrays and name not in arrays)

    return {name: styled(name) if is_clear(name) else literal(name) for name in names}


def chosen_names(model: Model) -> dict[str, Row]:
    """The usual names, and the `[latex]` table over them. Raises InputError."""
    names = dict(model.companion(usual_names))
    for name, source in model.latex.items():
        with located(_place(model, name)):
            if name not in names:
                raise InputError(f"`{name}` is not a symbol or a definition{suggestion(name, names)}")
            names[name] = read_latex(source)
    return names


def _place(model: Model, name: str) -> Place:
    entry = re.compile(rf"""^\s*\[?latex\b.*?(?<!\w){re.escape(name)}["']?\s*=""", re.DOTALL | re.MULTILINE)
    for source in model.sources:
        if found := entry.search(source.text):
            return Place(source.file, source.text.count("\n", 0, found.end()) + 1, f"latex.{name}")
    return Place(model.sources[0].file if model.sources else "", 0, f"latex.{name}")
