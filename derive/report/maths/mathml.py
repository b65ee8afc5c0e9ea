"""Boxes as MathML, which browsers and notebooks show with no script."""

import unicodedata
from html import escape

from derive.report.maths.boxes import Accent, Box, Glyph, Grid, Over, Root, Row, Scripts, pieces, width
from derive.report.maths.symbols import ACCENTS, FONTS

_UNBROKEN = 14  # ems
_HEIGHTS = ("", "1.2em", "1.8em", "2.4em", "3em")
_TIGHT = 'lspace="0" rspace="0"'


def mathml(row: Row, is_display: bool = False) -> str:
    """A browser never breaks a `math` element, so a long formula is several."""
    parts = [row] if width(row) < _UNBROKEN else [piece for _, piece in pieces(row)]
    start = '<math displaystyle="true">' if is_display else "<math>"
    return "<wbr>".join(f"{start}{_row(part)}</math>" for part in parts)


def _row(row: Row) -> str:
    return _box(row[0]) if len(row) == 1 else f"<mrow>{''.join(map(_box, row))}</mrow>"


def _box(box: Box) -> str:
    match box:
        case Glyph():
            return _glyph(box)
        case Scripts(base, below, above):
            is_sum = base == (Glyph("large", "∑"),)
            tags = ("munder", "mover", "munderover") if is_sum else ("msub", "msup", "msubsup")
            tag = tags[bool(below) + 2 * bool(above) - 1]
            return f"<{tag}>{''.join([_row(base), *map(_row, filter(None, (below, above)))])}</{tag}>"
        case Over(top, bottom):
            return f"<mfrac>{_row(top)}{_row(bottom)}</mfrac>"
        case Root(body):
            return f"<msqrt>{_row(body)}</msqrt>"
        case Accent(name, base):
            return f'<mover accent="true">{_row(base)}<mo stretchy="false">{ACCENTS[name][0]}</mo></mover>'
        case Grid(rows, left, right):
            cell = '<mtd style="text-align:left">' if left == "{" else "<mtd>"
            table = "".join(f"<mtr>{''.join(f'{cell}{_row(c)}</mtd>' for c in row)}</mtr>" for row in rows)
            return f"<mrow><mo>{left}</mo><mtable>{table}</mtable><mo>{right}</mo></mrow>"


def _in_font(letter: str, style: str) -> str:
    case = "CAPITAL" if letter.isupper() else "SMALL"
    name = unicodedata.name(letter, "").rpartition(" ")[2]
    # A few letters, such as ℝ, were in Unicode before the mathematical alphabets.
    older = f"{'BLACK-LETTER' if style == 'FRAKTUR' else style} {case} {name}"
    for candidate in (f"MATHEMATICAL {style} {case} {name}", older):
        try:
            return unicodedata.lookup(candidate)
        except KeyError:
            continue
    return letter


def _glyph(glyph: Glyph) -> str:
    text = escape(glyph.text)
    match glyph.kind:
        case "letter" if glyph.font:
            styled = "".join(_in_font(letter, FONTS[glyph.font]) for letter in glyph.text)
            return f'<mi mathvariant="normal">{escape(styled)}</mi>'
        case "letter" if len(text) > 1:
            return f'<mi style="font-style:italic">{text}</mi>'
        case "letter" if text.isupper() and not text.isascii():
            return f'<mi mathvariant="normal">{text}</mi>'
        case "letter" | "word":
            return f"<mi>{text}</mi>"
        case "number":
            return f"<mn>{text}</mn>"
        case "text":
            return f"<mtext>{text.replace(' ', '&#160;')}</mtext>"
        case "open" | "close" if glyph.size:
            height = _HEIGHTS[glyph.size]
            sized = f'stretchy="true" symmetric="true" minsize="{height}" maxsize="{height}"'
            return f"<mo {sized} {_TIGHT}>{text}</mo>"
        case "times" if text != "·":
            return f"<mo {_TIGHT}>{text}</mo>" if text else '<mspace width="0.12em"></mspace>'
        case "open" | "close" | "symbol":
            return f'<mo stretchy="false" {_TIGHT}>{text}</mo>'
    return f"<mo>{text}</mo>" if glyph.kind == "large" else f'<mo form="infix">{text}</mo>'
