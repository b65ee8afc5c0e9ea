"""A document, before it is LaTeX or HTML."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from derive.report.maths.boxes import Row


@dataclass(frozen=True)
class Maths:
    row: Row


@dataclass(frozen=True)
class Styled:
    text: str
    style: str  # "strong", "emphasis", "code"; or a status, which only HTML colours


type Inline = tuple[str | Maths | Styled, ...]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    content: Inline


@dataclass(frozen=True)
class Link:
    row: Row  # a relation, and what follows it
    reason: Inline = ()


@dataclass(frozen=True)
class Chain:
    """A displayed formula, continued line by line."""

    first: Row
    links: Sequence[Link] = ()


@dataclass(frozen=True)
class Item:
    label: Inline
    content: Inline


@dataclass(frozen=True)
class Part:
    """A case, a condition or a claim inside a proof."""

    head: Inline
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Statement:
    kind: str  # "theorem", "claim" or "example"
    name: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Proof:
    blocks: Sequence[Block]
    label: str = "Proof"


@dataclass(frozen=True)
class Table:
    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]


type Block = Heading | Paragraph | Chain | Item | Part | Statement | Proof | Table


def listed(items: Iterable[Inline], between: str = ", ") -> Inline:
    """`a, b and c`, without repeats."""
    *first, final = list(dict.fromkeys(items)) or [()]
    start = tuple(piece for n, item in enumerate(first) for piece in ((between, *item) if n else item))
    return (*start, " and " if between == ", " else f"{between}and ", *final) if first else final


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
