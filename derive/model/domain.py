"""What is known about a symbol: the words of `[symbols]`, and the formulas that they stand for."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

from derive.model.binding import at, fresh, names_in
from derive.model.errors import MAX_AXIS, MAX_DOMAIN_LENGTH, InputError, suggestion
from derive.model.expr import (
    Array,
    Axis,
    Expr,
    Holds,
    any_of,
    compare,
    for_all,
)
from derive.model.grammar import number, plain

_NUMBER = r"(?:[+-]\s*)?(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:e[+-]?[0-9]+)?(?:\s*/\s*[0-9]+)?"
_END = rf"{_NUMBER}|[+-]?\s*(?:inf|infinity|∞)"
_ITEM = re.compile(r"\s*([\[({][^\])}]*[\])}]|[^,]+?)\s*(?:,|$)")
_FLAGS = {
    "real": (),
    "integer": ("integer",),
    "sample": ("sample",),
    "symmetric": ("symmetric",),
    "zero diagonal": ("zero_diagonal",),
    "positive definite": ("symmetric", "semidefinite", "definite"),
    "positive semidefinite": ("symmetric", "semidefinite"),
    "positive semi definite": ("symmetric", "semidefinite"),
    "function": ("function",),
    "increasing": ("increasing",),
}
_AS_BOUND = {"positive": "> 0", "nonnegative": ">= 0", "non negative": ">= 0", "negative": "< 0"}


@dataclass(frozen=True)
class Domain:
    bounds: tuple[tuple[str, Fraction], ...] = ()  # each entry compares so with the number
    values: tuple[Fraction, ...] = ()  # a finite set, if not empty
    integer: bool = False
    symmetric: bool = False
    zero_diagonal: bool = False
    semidefinite: bool = False
    definite: bool = False
    sample: bool = False
    index: Axis | None = None
    function: bool = False
    increasing: bool = False
    arguments: tuple[str, ...] = ()  # of `function of ...`

    def entry_conditions(self, entry: Expr) -> list[Expr]:
        conditions: list[Expr] = [compare(entry, op, bound) for op, bound in self.bounds]
        if self.values:
            conditions.append(any_of(*(compare(entry, "==", value) for value in self.values)))
        return [*conditions, Holds("integer", entry)] if self.integer else conditions

    def conditions(self, value: Array) -> list[Expr]:
        """Formulas that together say that `value` lies in this domain. A scalar is an Array of no indices."""
        found = [for_all(value.vars, condition) for condition in self.entry_conditions(value.body)]
        if self.symmetric or self.zero_diagonal:
            i, j = fresh((v.axis for v in value.vars), names_in(value))
            if self.symmetric:
                found.append(for_all((i, j), compare(at(value, (i, j)), "==", at(value, (j, i)))))
            if self.zero_diagonal:
                found.append(for_all((i,), compare(at(value, (i, i)), "==")))
        if self.semidefinite:
            found.append(Holds("positive_definite" if self.definite else "positive_semidefinite", value))
        return found


def _fraction(text: str) -> Fraction:
    top, _, bottom = "".join(text.split()).partition("/")
    if bottom and not number(bottom):
        raise InputError(f"`{text}` divides by zero")
    return number(top) / number(bottom or "1")


def _with_item(domain: Domain, item: str) -> Domain:
    word = " ".join(re.sub(r"(?<=[a-z])[-_](?=[a-z])", " ", item.lower()).split())
    word = _AS_BOUND.get(word, word)
    if word in _FLAGS:
        return replace(domain, **dict.fromkeys(_FLAGS[word], True))  # type: ignore[arg-type]
    if found := re.fullmatch(rf"(<=|>=|<|>|!=)\s*({_NUMBER})", word):
        return replace(domain, bounds=(*domain.bounds, (found[1], _fraction(found[2]))))
    if found := re.fullmatch(rf"([\[(])\s*({_END})\s*,\s*({_END})\s*([\])])", word):
        if re.fullmatch(r"\+?\s*[i∞].*", found[2]) or re.fullmatch(r"-\s*[i∞].*", found[3]):
            raise InputError(f"the interval `{item}` is empty")
        ends = ((">=" if found[1] == "[" else ">", found[2]), ("<=" if found[4] == "]" else "<", found[3]))
        finite = [(op, _fraction(end)) for op, end in ends if re.fullmatch(_NUMBER, end)]
        return replace(domain, bounds=(*domain.bounds, *finite))
    if found := re.fullmatch(rf"\{{\s*((?:{_NUMBER})(?:\s*,\s*(?:{_NUMBER}))*)\s*\}}", word):
        if domain.values:
            raise InputError("give one finite set, not two")
        return replace(domain, values=tuple(sorted({_fraction(v) for v in found[1].split(",")})))
    if found := re.fullmatch(r"(?i)index\s+(\w+)", item):
        return replace(domain, index=int(found[1]) if found[1].isdecimal() else found[1])
    if found := re.fullmatch(r"(?i)function\s+of\s+(.+)", item):
        if len(set(arguments := found[1].split())) < len(arguments):
            raise InputError(f"`{item}` repeats an argument")
        return replace(domain, arguments=tuple(arguments))
    if word in ("increasing function", "function increasing"):
        return replace(domain, function=True, increasing=True)
    if domain.arguments and item.isidentifier():
        raise InputError(
            f"separate the arguments with spaces: `function of {' '.join(domain.arguments)} {item}`"
        )
    if word.startswith(("<", ">", "(", "[", "{")):
        raise InputError(
            f"cannot read `{item}`: bounds are numbers; put any other condition in a claim's `given`"
        )
    hint = suggestion(word, [*_FLAGS, "index n", "function of"])
    if not hint or any(re.match(f"{flag}\\W", word) for flag in _FLAGS):
        hint = "; separate with commas such words as `integer`, `> 0`, `(0, 1]`, `{0, 1}` or `symmetric`"
    raise InputError(f"unknown domain word `{item}`{hint}")


def _admits(domain: Domain, value: Fraction) -> bool:
    holds = {"<": value.__lt__, "<=": value.__le__, ">": value.__gt__, ">=": value.__ge__, "!=": value.__ne__}
    return all(holds[op](b) for op, b in domain.bounds) and (value.denominator == 1 or not domain.integer)


def _is_empty(domain: Domain) -> bool:
    ends = sorted(bound for _, bound in domain.bounds) or [Fraction(0)]
    near = [Fraction(end // 1 + offset) for end in ends for offset in (-1, 0, 1)]
    middles = [(low + high) / 2 for low, high in pairwise(ends)]
    return not any(_admits(domain, value) for value in domain.values or (*ends, *near, *middles))


def parse_domain(text: str, shape: tuple[Axis, ...]) -> Domain:
    if len(text) > MAX_DOMAIN_LENGTH:
        raise InputError(f"the domain is longer than {MAX_DOMAIN_LENGTH:,} characters")
    domain = Domain()
    for item in _ITEM.findall(" ".join(plain(text).split())):
        domain = _with_item(domain, item)
    if (domain.symmetric or domain.zero_diagonal) and (len(shape) != 2 or shape[0] != shape[1]):
        raise InputError(
            "`symmetric`, `zero diagonal` and definiteness need a square matrix, such as `w[n,n]`"
        )
    if domain.increasing and not domain.function:
        raise InputError("`increasing` goes with `function`")
    kinds = (domain.index is not None) + domain.function + bool(domain.arguments)
    if kinds > 1 or (kinds and (shape or domain.bounds or domain.values)):
        raise InputError(
            "an index or a function has no shape, bounds or set; state those in a claim's `given`"
        )
    if isinstance(domain.index, int) and not 0 < domain.index <= MAX_AXIS:
        raise InputError(f"an axis has from 1 to {MAX_AXIS} positions")
    zero_fits = _admits(domain, Fraction(0)) and (not domain.values or 0 in domain.values)
    if _is_empty(domain) or (domain.zero_diagonal and (domain.definite or not zero_fits)):
        raise InputError(f"no value satisfies `{text}`")
    return replace(domain, values=tuple(value for value in domain.values if _admits(domain, value)))
