"""Boxes and plain text as LaTeX. Text stays text, whatever it holds."""

import re
import unicodedata

from derive.report.maths.boxes import Accent, Box, Glyph, Grid, Over, Root, Row, Scripts, pieces, width
from derive.report.maths.symbols import COMMANDS

_UNBROKEN = 9  # ems; a shorter formula stays on one line
_SHRUNK_FROM = 13  # ems; a wider box is measured, and scaled if it would pass the margin
_PIECES_IN_A_LINE = 6  # of the source
_LONGEST_WORD = 24

_LETTERS = "ss ae AE oe OE o O i j l L"
# Only glyphs of Computer Modern, which every TeX has.
_SPECIALS = {
    **{c: f"\\{c}" for c in "#%&_"},
    **{c: f"\\texttt{{\\char{ord(c)}}}" for c in '\\^~${}"`'},
    **{c: f"\\ensuremath{{{c}}}" for c in "<>|"},
    **dict(zip("–—‘’“”¡¿\u00a0", ["--", "---", "`", "'", "``", "''", "!`", "?`", "~"], strict=True)),
    **{c: f"\\{name}{{}}" for c, name in zip("ßæÆœŒøØıȷłŁ", _LETTERS.split(), strict=True)},
    **{c: f"\\ensuremath{{^{{{d}}}}}" for c, d in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "0123456789+-n", strict=True)},
    **{c: f"\\ensuremath{{_{{{d}}}}}" for c, d in zip("₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₘₙ", "0123456789ijkmn", strict=True)},
    "°": "\\ensuremath{^\\circ}",
    "½": "\\ensuremath{\\frac12}",
    "√": "\\ensuremath{\\surd}",
}
_MARKS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_SIZES = ("", "big", "Big", "bigg", "Bigg")
_OPERATORS = {"exp", "log", "sin", "cos", "tan", "arctan", "sinh", "cosh", "tanh", "min", "max"}


def _character(c: str) -> str:
    if c in _SPECIALS:
        return _SPECIALS[c]
    if c.isspace() or unicodedata.category(c)[0] == "C":
        return " "
    if c in COMMANDS:
        return f"\\ensuremath{{{COMMANDS[c]}}}"
    letter, *marks = list(unicodedata.normalize("NFD", c))
    if letter.isascii() and letter.isalpha() and all(mark in _MARKS for mark in marks):
        for mark in marks:
            letter = f"\\{_MARKS[mark]}{{{letter}}}"
        return letter
    return c  # a document declares each such character, for pdfLaTeX has no glyph for it


def escaped(text: str) -> str:
    def word(found: re.Match[str]) -> str:
        between = "\\allowbreak{}" if len(found[0]) > _LONGEST_WORD else ""
        return between.join(map(_character, found[0]))

    return re.sub(r" +", " ", re.sub(r"[^\s-]+|\s", word, unicodedata.normalize("NFC", text)))


def _after(tex: str, more: str) -> str:
    is_open_command = more[:1].isalpha() and re.search(r"\\[A-Za-z]+$", tex[-20:])
    return f"{tex} {more}" if is_open_command else tex + more


def tex(row: Row) -> str:
    """As standard LaTeX, with amsmath and amssymb."""
    written = ""
    for n, box in enumerate(row):
        if isinstance(box, Glyph) and box.kind == "times" and not box.text:
            beside = (*row[n - 1 : n], *row[n + 1 : n + 2])
            written += "" if any(map(_is_spaced, beside)) or _is_number(row[n - 1]) else "\\,"
        else:
            written = _after(written, _box(box))
    return written


def _is_spaced(box: Box) -> bool:
    first = box.base[0] if isinstance(box, Scripts) and box.base else box
    return isinstance(first, Glyph) and first.kind in ("large", "word")


def _is_number(box: Box) -> bool:
    return isinstance(box, Glyph) and box.kind == "number"


def breakable(row: Row) -> str:
    """With the document's own macros, which break a long formula and shrink a wide box."""
    if width(row) < _UNBROKEN:
        return tex(row)
    parts = []
    for n, (badness, piece) in enumerate(pieces(row)):
        written = tex(piece).strip()
        if width(piece) > _SHRUNK_FROM:
            is_operator = isinstance(piece[0], Glyph) and piece[0].kind in ("binary", "relation")
            written = f"{tex(piece[:is_operator])}\\derivefit{{{tex(piece[is_operator:])}}}"
        gap = "\n    " if n % _PIECES_IN_A_LINE == 0 else " "
        parts.append(f"{gap}\\derivebreak{min(badness, 9)} {written}" if n else written)
    return "".join(parts)


def _group(row: Row) -> str:
    return written if len(written := tex(row)) == 1 else f"{{{written}}}"


def _box(box: Box) -> str:
    match box:
        case Glyph():
            return _glyph(box)
        case Scripts(base, below, above):
            is_primed = above and all(isinstance(b, Glyph) and b.text == "′" for b in above)
            raised = "'" * len(above) if is_primed else f"^{_group(above)}" if above else ""
            return (tex(base) or "{}") + (f"_{_group(below)}" if below else "") + raised
        case Over(top, bottom):
            return f"\\frac{{{tex(top)}}}{{{tex(bottom)}}}"
        case Root(body):
            return f"\\sqrt{{{tex(body)}}}"
        case Accent(name, base):
            return f"\\{name}{{{tex(base)}}}"
        case Grid(rows, left, right):
            cells = " \\\\ ".join(" & ".join(map(tex, row)) for row in rows).replace("\\\\ [", "\\\\ {}[")
            if left == "(":
                return f"\\begin{{pmatrix}}{cells}\\end{{pmatrix}}"
            closing = COMMANDS.get(right, ".")
            return f"\\left\\{{\\begin{{array}}{{@{{}}ll@{{}}}}{cells}\\end{{array}}\\right{closing}"


def _glyph(glyph: Glyph) -> str:
    kind, text = glyph.kind, glyph.text
    symbol = COMMANDS.get(text, text)
    if kind in ("open", "close"):
        side = "l" if kind == "open" else "r"
        return (
            f"\\{_SIZES[glyph.size]}{side}{symbol}"
            if glyph.size
            else f"\\{side}vert"
            if text == "|"
            else symbol
        )
    if kind in ("binary", "relation") or text == "·":
        return f" {symbol} "
    if kind == "word":
        return f"\\{text}" if text in _OPERATORS else f"\\operatorname{{{text}}}"
    if text == "\u200b":
        return ""
    if text in COMMANDS:
        return f"\\boldsymbol{{{symbol}}}" if glyph.font in ("mathbf", "boldsymbol") else symbol
    if kind == "text" or not text.isascii() or (kind == "letter" and not text.isalnum()):
        return f"\\{'text' if kind == 'text' else 'textit'}{{{escaped(text)}}}"
    font = glyph.font or ("mathit" if kind == "letter" and len(text) > 1 else "")
    return f"\\{font}{{{text}}}" if font else text
