"""A formula as it looks. Brackets are glyphs in a flat row, so that a line can break inside them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

type Kind = Literal[
    "letter",
    "word",
    "number",
    "symbol",
    "text",
    "binary",
    "relation",
    "comma",
    "times",
    "large",
    "open",
    "close",
]


@dataclass(frozen=True)
class Glyph:
    kind: Kind
    text: str
    size: int = 0  # of a bracket, from 0 to 4
    font: str = ""  # the name of a LaTeX command, such as `mathbf`


@dataclass(frozen=True)
class Scripts:
    base: Row
    below: Row = ()
    above: Row = ()


@dataclass(frozen=True)
class Over:
    top: Row
    bottom: Row


@dataclass(frozen=True)
class Root:
    body: Row


@dataclass(frozen=True)
class Accent:
    name: str  # of the LaTeX command
    base: Row


@dataclass(frozen=True)
class Grid:
    """A matrix, or the cases of a function."""

    rows: tuple[tuple[Row, ...], ...]
    left: str = "("
    right: str = ")"


type Box = Glyph | Scripts | Over | Root | Accent | Grid
type Row = tuple[Box, ...]

PLUS, MINUS, NEGATIVE = Glyph("binary", "+"), Glyph("binary", "−"), Glyph("symbol", "−")
COMMA, BESIDE, DOT = Glyph("comma", ","), Glyph("times", ""), Glyph("times", "·")
EQUALS = Glyph("relation", "=")

_LONG_PRODUCT = 5  # ems; a shorter one does not break
_SPACED = {"binary": 1.25, "relation": 1.35, "comma": 0.45, "large": 1.65, "open": 0.45, "close": 0.45}


def words(text: str) -> Row:
    return (Glyph("text", text),)


def joined(rows: Iterable[Row], *between: Box) -> Row:
    return tuple(box for n, row in enumerate(rows) for box in ((*between, *row) if n else row))


def _leaf(box: Box) -> Box:
    return _leaf(box.base[-1]) if isinstance(box, Scripts) and box.base else box


def fenced(row: Row, left: str = "(", right: str = ")") -> Row:
    """In brackets that are tall enough for what they hold."""

    def needs(box: Box) -> int:
        match _leaf(box):
            case Glyph("large") | Over():
                return 2
            case Glyph("close", _, size):
                return size or int(left == "(" and len(row) > 8)
            case Grid():
                return 4
            case Root(body):
                return max(map(needs, body), default=0)
        return 0

    size = max(map(needs, row), default=0)
    return (Glyph("open", left, size), *row, Glyph("close", right, size))


def scripted(row: Row, below: Row = (), above: Row = ()) -> Row:
    """With scripts on its last box. A second subscript joins the first; a second power needs brackets."""
    if not below and not above:
        return row
    last = row[-1] if row else Scripts(())
    if not isinstance(last, Scripts):
        return (*row[:-1], Scripts((last,), below, above))
    if above and last.above:
        return scripted(fenced(row), below, above)
    lower = joined(filter(None, (last.below, below)), COMMA)
    return (*row[:-1], Scripts(last.base, lower, last.above or above))


def width(row: Row) -> float:
    """A guess, in ems."""
    return sum(map(_width, row))


def _width(box: Box) -> float:
    match box:
        case Glyph(kind, text):
            return _SPACED.get(kind) or 0.1 + sum(0.52 if ord(c) < 0x2E80 else 1.1 for c in text)
        case Scripts(base, below, above):
            return width(base) + 0.65 * max(width(below), width(above))
        case Over(top, bottom):
            return 0.3 + max(width(top), width(bottom))
        case Root(body):
            return 0.9 + width(body)
        case Accent(_, base):
            return width(base)
    return 1 + sum(1 + max(map(width, column)) for column in zip(*box.rows, strict=True))


def pieces(row: Row) -> Iterator[tuple[int, Row]]:
    """The row cut wherever a line may break, with how bad a break before each piece would be."""
    depth = start = badness = 0
    for n, box in enumerate(row):
        leaf, before = _leaf(box), row[n - 1]
        kind = leaf.kind if isinstance(leaf, Glyph) else None
        is_after_pause = isinstance(before, Glyph) and before.kind in ("comma", "text")
        is_long_product = kind == "times" and width(row[start:n]) > _LONG_PRODUCT
        if n and (kind in ("relation", "binary") or is_long_product or is_after_pause):
            yield badness, row[start:n]
            start, badness = (
                n,
                2 * depth + (0 if is_after_pause else {"relation": 1, "binary": 2}.get(kind or "", 5)),
            )
        depth += (kind == "open") - (kind == "close")
    yield badness, row[start:]
