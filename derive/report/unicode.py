"""Formulas as one line of Unicode text."""

from derive.model.expr import Expr
from derive.model.model import Model
from derive.report.maths.boxes import Accent, Box, Glyph, Row, Scripts
from derive.report.maths.notation import Notation
from derive.report.maths.symbols import ACCENTS

_BELOW = dict(zip("0123456789aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
_ABOVE = dict(zip("0123456789+−n′∗", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ′*", strict=True))


def formula(model: Model, expr: Expr) -> str:
    return _line(Notation(model, [expr], is_flat=True)(expr))


def _line(row: Row) -> str:
    return "".join(map(_box, row))


def _script(row: Row, small: dict[str, str], mark: str) -> str:
    written = _line(row).replace(", ", ",")
    is_word = any(isinstance(box, Glyph) and box.kind == "letter" and len(box.text) > 1 for box in row)
    if set(written) <= small.keys() and not is_word:
        return "".join(small[c] for c in written)
    return mark + (written if len(row) == 1 else f"({written})")


def _box(box: Box) -> str:
    match box:
        case Scripts((Glyph("large", sign),), below, above):
            return f"{sign}{_script(below, _BELOW, '_')}{_script(above, _ABOVE, '^')} "
        case Scripts(base, (Glyph("letter", word, _, "mathrm"), Glyph("comma"), *below), above):
            return _box(Scripts((Glyph("letter", f"{_line(base)}_{word}"),), tuple(below), above))
        case Scripts(base, below, above):
            return _line(base) + _script(below, _BELOW, "_") + _script(above, _ABOVE, "^")
        case Accent(name, base):
            return _line(base) + ACCENTS[name][1]
    assert isinstance(box, Glyph), "flat notation has no fractions or grids"
    if box.kind in ("binary", "relation"):
        return f" {box.text} "
    return f"{box.text} " if box.kind == "comma" else box.text.replace("\u200b", "") if box.text else " "
