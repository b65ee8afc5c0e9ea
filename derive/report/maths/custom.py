"""The `[latex]` table. Each entry is read into boxes and printed anew, so none of its commands runs."""

import re
from dataclasses import replace

from derive.model.errors import InputError, suggestion
from derive.report.maths.boxes import (
    BESIDE,
    COMMA,
    Accent,
    Glyph,
    Over,
    Root,
    Row,
    Scripts,
    fenced,
    scripted,
    words,
)
from derive.report.maths.symbols import ACCENTS, FONTS, LETTERS, SYMBOLS

MAX_LENGTH = 200
_TOKEN = re.compile(r"\\(?:text|textrm|operatorname)\s*\{[^{}\\]*\}|\\[A-Za-z]+|\\.|\S", re.DOTALL)
_BARS = {"\\|": "‖", "\\lVert": "‖", "\\rVert": "‖", "\\lvert": "|", "\\rvert": "|", "\\{": "{", "\\}": "}"}
_IGNORED = ("\\left", "\\right", "\\!")
_ALIASES = {"bm": "boldsymbol", "mathscr": "mathcal", "tfrac": "frac", "dfrac": "frac", "to": "rightarrow"}


def read_latex(source: str) -> Row:
    """Raises InputError on anything but letters, scripts, accents, fonts, fractions and common signs."""
    if len(source) > MAX_LENGTH:
        raise InputError(f"a symbol's LaTeX is at most {MAX_LENGTH} characters long")
    if re.search(r"[\x00-\x1f]", source):
        raise InputError("TOML has read a backslash as an escape; put the LaTeX in single quotes")
    tokens = [t for t in reversed(_TOKEN.findall(source.strip().strip("$"))) if t not in _IGNORED]
    row = _row(tokens)
    if tokens or not row:
        raise InputError("the LaTeX is empty, or has a `}` too many")
    # Scripts and products must bind to the whole symbol.
    return fenced(row) if any(isinstance(b, Glyph) and b.text in ("+", "−", "/") for b in row) else row


def _row(tokens: list[str]) -> Row:
    row: Row = ()
    while tokens and tokens[-1] != "}":
        match token := tokens.pop():
            case "_":
                row = scripted(row, below=_item(tokens))
            case "^":
                row = scripted(row, above=_item(tokens))
            case "'":
                row = scripted(row, above=(Glyph("symbol", "′"),))
            case _:
                tokens.append(token)
                row += _item(tokens)
    return row


def _item(tokens: list[str]) -> Row:
    if not tokens or (token := tokens.pop()) in ("}", "_", "^"):
        raise InputError("the LaTeX stops short: a script or a command has nothing after it")
    if token == "{":
        row = _row(tokens)
        if not tokens:
            raise InputError("the LaTeX has a `{` that is not closed")
        tokens.pop()
        return row
    if token.startswith("\\"):
        return _command(token, tokens)
    if token.isalnum():
        return (Glyph("letter" if token.isalpha() else "number", token),)
    if token not in "+-*/()[]|,.:;<>=!" and token not in SYMBOLS.values():
        raise InputError(f"`{token}` cannot stand in a symbol's LaTeX")
    return (COMMA,) if token == "," else (Glyph("symbol", {"-": "−", "*": "∗"}.get(token, token)),)


def _command(token: str, tokens: list[str]) -> Row:
    name = _ALIASES.get(token[1:], token[1:])
    if token in _BARS:
        return (Glyph("symbol", _BARS[token]),)
    if name in (",", ";", " "):
        return (BESIDE,)
    if "{" in name:
        return words(token.partition("{")[2][:-1])
    if name in ("min", "max"):
        return (Glyph("word", name),)
    if name in LETTERS or name in SYMBOLS:
        return (Glyph("letter", LETTERS[name]) if name in LETTERS else Glyph("symbol", SYMBOLS[name]),)
    if name in ACCENTS:
        return (Accent(name, _item(tokens)),)
    if name in FONTS:
        return _in_font(_item(tokens), name)
    if name in ("frac", "sqrt"):
        return (Root(_item(tokens)) if name == "sqrt" else Over(_item(tokens), _item(tokens)),)
    known = (f"\\{command}" for command in (*LETTERS, *SYMBOLS, *ACCENTS, *FONTS))
    raise InputError(
        f"`{token}` is not allowed here: only letters, scripts, accents, fonts and common signs are"
        + suggestion(token, known)
    )


def _in_font(row: Row, font: str) -> Row:
    letters = [
        box.text for box in row if isinstance(box, Glyph) and box.kind == "letter" and box.text.isascii()
    ]
    if letters and len(letters) == len(row):
        return (Glyph("letter", "".join(letters), font=font),)
    return tuple(
        replace(box, font=font)
        if isinstance(box, Glyph)
        else replace(box, base=_in_font(box.base, font))
        if isinstance(box, Accent | Scripts)
        else box
        for box in row
    )
