"""Text to syntax trees. Names mean nothing yet at this stage."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from types import SimpleNamespace
from typing import Any

# Workers are sent models that are already parsed.
lazy from lark import Lark, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from derive.model.errors import MAX_EXPRESSION_LENGTH, MAX_INDICES, MAX_NESTING, MAX_NUMBER_BITS, InputError

GRAMMAR = r"""
?start: either
?either: both ("or" both)*
?both: denial ("and" denial)*
?denial: "not" denial -> deny | chain
?chain: terms (COMPARE terms)*
?terms: factors ((PLUS | MINUS) factors)*
?factors: signed ((TIMES | OVER) signed)*
?signed: MINUS signed -> minus | PLUS signed -> plus | raised
?raised: atom _POWER signed | atom
?atom: NUMBER -> number
    | NAME -> name
    | NAME "[" items "]" -> entry
    | NAME [PRIMES] "(" items ")" ["[" items "]"] -> call
    | "(" either ")"
items: item ("," item)*
?item: either | NAME "in" atom -> over
COMPARE: "<=" | ">=" | "==" | "!=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
_POWER: "**" | "^"
PRIMES: /'+/
NAME: /[^\W\d]\w*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
%ignore /\s+/
"""

KEYWORDS = frozenset({"and", "or", "not", "in", "true", "false"})

_RAISED = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_VULGAR = re.compile("(?<![0-9])[¼-¾⅐-⅞]")
_ROOT = re.compile(r"√\s*([^\W\d]\w*+(?:\[[^\[\]]*\])?+|[0-9.]++)(?![(^]|\*\*)")
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("−–—‐", "-")
    | dict.fromkeys("·⋅∙×∗•・\u2062", "*")
    | dict.fromkeys("÷∕⁄", "/")
    | dict.fromkeys("′’", "'")
    | dict.fromkeys("≤⩽≦", "<=")
    | dict.fromkeys("≥⩾≧", ">=")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\u2061\ufeff", "")
    | {"≠": "!=", "【": "[", "】": "]", "、": ",", "∧": " and ", "∨": " or ", "¬": " not ", "∈": " in "}
)


@dataclass(frozen=True, slots=True)
class Syntax:
    kind: str
    text: str = ""
    parts: tuple[Syntax, ...] = ()
    marks: tuple[str, ...] = ()  # the operators between the parts, or a call's primes
    subs: tuple[Syntax, ...] = ()
    depth: int = 0


def _node(kind: str, text: str = "", parts: Any = (), marks: Any = (), subs: Any = ()) -> Syntax:
    depth = 1 + max((part.depth for part in (*parts, *subs)), default=0)
    if depth > MAX_NESTING:
        raise InputError(f"nested more than {MAX_NESTING} deep; name the inner parts under [define]")
    if len(subs) > MAX_INDICES or (text == "sum" and len(parts) > MAX_INDICES + 1):
        raise InputError(f"`{text}` has more than {MAX_INDICES} indices")
    return Syntax(kind, str(text), tuple(parts), tuple(map(str, marks)), tuple(subs), depth)


def _built(rule: str, children: list[Any], meta: object = None) -> Any:
    match kind := str(rule):
        case "number" | "name":
            return Syntax(kind, str(children[0]))
        case "chain" | "terms" | "factors":
            return _node(kind, "", children[::2], children[1::2])
        case "either" | "both" | "deny" | "raised":
            return _node(kind, "", children)
        case "minus":
            return _node(kind, "", children[1:])
        case "plus":
            return children[1]
        case "items":
            return children
        case "entry":
            return _node(kind, children[0], subs=children[1])
        case "over":
            return _node(kind, children[0], children[1:])
        case "call":
            return _node(kind, children[0], children[2], children[1] or "", children[3] or ())
    return SimpleNamespace(children=children)  # a repetition, which lark splices into its parent


@cache
def _parser() -> Any:
    return Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=SimpleNamespace(__default__=_built))


def plain(text: str) -> str:
    """Mathematics as pasted from a document, in the grammar's own signs."""
    if text.isascii():
        return text
    if re.search("[0-9][¼-¾⅐-⅞]", text):
        raise InputError("a mixed number is ambiguous; write it as a sum or a product, such as `(1 + 1/2)`")
    if re.search(r"[⁰¹²³⁴⁵⁶⁷⁸⁹]\s*(\^|\*\*)", text):
        raise InputError("a power of a raised digit is ambiguous; write `(x^2)^3` or `x^(2^3)`")
    if re.search("[⁺⁻](?![⁰¹²³⁴⁵⁶⁷⁸⁹])|[⁰¹²³⁴⁵⁶⁷⁸⁹ᵃ-ᵪⁱⁿˣ][⁺⁻]|[₊₋]", text):
        raise InputError("only a whole number can be raised or lowered; write a power as `x^(n - 1)`")
    text = _VULGAR.sub(r"(\g<0>)", _RAISED.sub(r"^(\g<0>)", text))
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return re.sub(r"√\s*\(", " sqrt(", _ROOT.sub(r" sqrt(\1)", text))


def parse(text: str) -> Syntax:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(f"the expression is longer than {MAX_EXPRESSION_LENGTH:,} characters")
    text = plain(text)
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        raise InputError(_explain(text, error)) from None


def number(text: str) -> Fraction:
    """A decimal is the exact fraction."""
    digits, _, exponent = text.lower().partition("e")
    if len(exponent) > 6 or 3.33 * (len(digits) + abs(int(exponent or 0))) > MAX_NUMBER_BITS:
        raise InputError(f"the number `{text[:20]}` has more than {MAX_NUMBER_BITS} bits")
    return Fraction(text)


_STRAY = {
    "=": "`=` is not a comparison; write `==` (or `<=`, `>=`)",
    "|": "write `abs(x)` for an absolute value, and `or` between conditions",
    "&": "write `and` between conditions",
    "!": "write `!=` or `not`",
    "{": "group with round brackets",
    "√": "write `sqrt(...)`, with brackets",
    "∑": "write `sum(expr, i)`",
    "⇒": "put the hypothesis in `given`, or write `not a or b`",
    "@": "there are no matrix products; write the entries, as in `sum(w[i]*x[i], i)`",
    ".": "unexpected `.`; write `exp(x)` with no prefix, and `sum(w[i]*x[i], i)` for a dot product",
    "\\": "LaTeX commands are not read; write `theta`, not `\\theta`",
}

_FUNCTION = "(?:sin|cos|tan|atan|sinh|cosh|tanh|exp|log|ln|sqrt|abs|sign|sigmoid|relu)"

# Each slip is known by what stands before and after the point where parsing stops.
_SLIPS = [
    ("", r"=[<>]", "write `<=` or `>=`; a hypothesis goes in `given`"),
    ("<", ">", "write `!=`"),
    ("", r"(?:AND|And|OR|Or)\b", "`and` and `or` are written in lower case"),
    (r"\]", r"\[", "write all the subscripts in one pair of brackets, as in `w[i,j]`"),
    ("", r"\[", "group with round brackets; square ones hold subscripts"),
    (r"\d", r",\d", "write a decimal with a point, and no separator between thousands"),
    (r"\d\s*", r"_?\d", "write a number with no separator between its digits"),
    ("", ",", 'unexpected `,`; join conditions with `and`, or list them as ["a > 0", "b > 0"]'),
    (rf"\b{_FUNCTION}\^\(?\d\)?\s*", "", "write the power after the call, as in `sin(x)^2`"),
    (rf"\b{_FUNCTION}\s+", r"\w", "a function takes brackets, as in `sin(x)`"),
    ("'", r"[^(]|$", "`'` belongs to a function, as in `f'(z)`; for a time derivative write `rate(x, FLOW)`"),
    ("", "[\a\b\f]", _STRAY["\\"]),
]


def _explain(text: str, error: Any) -> str:
    if not text.strip():
        return "the expression is empty"
    at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    position = len(text) if at_end else error.pos_in_stream or 0
    before = text[max(0, position - 20) : position]
    after = text[position : position + 12]
    slips = (
        mend for ends, starts, mend in _SLIPS if re.search(f"{ends}$", before) and re.match(starts, after)
    )
    if slip := next(slips, None):
        cause = slip
    elif isinstance(error, UnexpectedCharacters):
        cause = _STRAY.get(error.char, f"unexpected character {error.char!r}")
    elif at_end:
        unclosed = text.count("(") + text.count("[") > text.count(")") + text.count("]")
        cause = "a bracket is not closed" if unclosed else "the expression stops too soon"
    elif isinstance(error, UnexpectedToken) and error.token.type in ("NAME", "NUMBER", "LPAR"):
        factor = "(...)" if error.token == "(" else error.token
        cause = f"an operator is missing; for a product write `{before.strip()}*{factor}`"
    else:
        cause = f"unexpected `{getattr(error, 'token', '')}`"
    return f"{cause} (at character {position + 1}, near `{before}{after}`)"
