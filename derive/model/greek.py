"""A pasted `η` stands for the model's `eta`, unless the model has an `η` of its own."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace

from derive.model.grammar import Syntax


def _spelled_out(letter: str) -> str:
    word = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return word.title() if letter.isupper() else word


# π is left out: it is the constant.
_WORDS = str.maketrans({c: _spelled_out(c) for c in "αβγδεζηθικλμνξρστυφχψωΓΔΘΛΞΠΣΦΨΩ"})


def spelling(name: str, knows: Callable[[str], bool]) -> str:
    spelled = name.translate(_WORDS)
    return spelled if not knows(name) and knows(spelled) else name


def respelled(syntax: Syntax, knows: Callable[[str], bool]) -> Syntax:
    """A letter that may be bound somewhere in the expression is left as it is."""
    bound = set(_bound(syntax))

    def visit(node: Syntax) -> Syntax:
        text = node.text if node.text in bound else spelling(node.text, knows)
        return replace(node, text=text, parts=tuple(map(visit, node.parts)))

    return visit(syntax)


def _bound(node: Syntax) -> Iterator[str]:
    yield from (sub.text for sub in node.subs)
    if node.kind == "equation":
        yield from (argument.text for argument in node.parts[0].parts)
    elif node.kind == "call" and node.text in ("sum", "integral", "next", "change", "rate"):
        yield from (part.text for part in node.parts[1 : 2 if node.text == "integral" else None])
    for part in node.parts:
        yield from _bound(part)
