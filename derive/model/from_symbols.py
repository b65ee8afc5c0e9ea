"""The names in SymPy expressions: how each is spelled in the model language, its domain and its axes."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from unicodedata import normalize

import sympy as sp

from derive.model.elaborate import BUILT_IN
from derive.model.errors import InputError
from derive.model.expr import Axis
from derive.model.grammar import KEYWORDS

_SIGNS = {
    "zero": "{0}",
    "positive": "> 0",
    "negative": "< 0",
    "nonnegative": ">= 0",
    "nonpositive": "<= 0",
    "nonzero": "!= 0",
}

Position = tuple[str, int]  # an array's name, and which of its subscripts


def plain_symbol(expr: Any) -> Any:
    """The symbol that labels an Idx or an IndexedBase."""
    return expr.label if isinstance(expr, sp.Idx | sp.IndexedBase) else expr


def domain_words(symbol: Any) -> str:
    """SymPy's assumptions as a domain. One that has no word is refused: it is part of the claim."""
    facts = symbol.assumptions0
    kept = [fact for fact in _SIGNS if facts.get(fact)][:1] + ["integer"] * bool(facts.get("integer"))
    implied = sp.Symbol("x", real=True, **dict.fromkeys(kept, True)).assumptions0
    if lost := sorted(fact for fact, holds in facts.items() if implied.get(fact) != holds):
        fact = next((fact for fact in lost if facts[fact]), lost[0])
        raise InputError(
            f"`{symbol}` is assumed {fact}={facts[fact]}, which no domain says; state it as a given"
        )
    return ", ".join(_SIGNS.get(fact, fact) for fact in kept) or "real"


def _entries(expr: Any, limits: Mapping[str, Any]) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Each entry of an array, with the limits of the sums around it."""
    if isinstance(expr, sp.Indexed):
        yield expr, limits
    elif isinstance(expr, sp.Sum):
        yield from _entries(
            expr.function, {**limits, **{each[0].name: each for each in reversed(expr.limits)}}
        )
    else:
        for arg in expr.args:
            yield from _entries(arg, limits)


def _split(subscript: Any) -> tuple[Any, int]:
    """`i - 1` as (i, -1), and `2` as (None, 2)."""
    shift, rest = subscript.as_coeff_Add()
    if not shift.is_Integer or not (rest == 0 or type(rest) in (sp.Symbol, sp.Dummy, sp.Idx)):
        raise InputError(f"the subscript `{subscript}` is neither an index nor a whole number")
    return (None if rest == 0 else rest), int(shift)


class Names:
    def __init__(self, known: Collection[str], index_symbols: Collection[str]) -> None:
        self.known, self.index_symbols = known, index_symbols
        self.spellings: dict[Any, str] = {}  # by SymPy's name, or by the symbol itself for a Dummy
        self._words: dict[str, str] = {}
        self._ranks: dict[str, int] = {}
        self._axes: dict[Position, Axis] = {}
        self._origins: dict[Position, int] = {}  # the subscript of the first entry, where that is not 0
        self._free: set[str] = set()
        self._sizes: set[str] = set()

    def declarations(self) -> dict[str, str]:
        """The `[symbols]` that the expressions need, beside those that are known."""
        declared = {self._key(name): words for name, words in self._words.items() if name not in self._sizes}
        # Only an array or an index can bring a size into a model.
        spare = sorted(self._sizes - {axis for (name, _), axis in self._axes.items() if name in self._words})
        return declared | {self._unused(f"index_of_{size}"): f"index {size}" for size in spare}

    def _key(self, name: str) -> str:
        axes = [str(self._axes[name, n]) for n in range(self._ranks.get(name, 0))]
        return f"{name}[{','.join(axes)}]" if axes else name

    def spelled(self, symbol: Any) -> str:
        identity = symbol if isinstance(symbol, sp.Dummy) else symbol.name
        if identity not in self.spellings:
            wish = re.sub(r"\W", "", normalize("NFKC", symbol.name))
            wish += "_" * isinstance(symbol, sp.Dummy)
            is_known = wish in self.known and wish not in self.spellings.values()
            self.spellings[identity] = wish if is_known else self._unused(wish)
        return self.spellings[identity]

    def _unused(self, wish: str) -> str:
        name = wish if re.match(r"[^\W\d]", wish) else f"x{wish}"
        taken = {*KEYWORDS, "pi", *self.known, *self.spellings.values()}
        while name in taken:
            name += "_"
        return name

    def _declare(self, name: str, words: str, rank: int = 0) -> str:
        if (self._words.setdefault(name, words), self._ranks.setdefault(name, rank)) != (words, rank):
            raise InputError(f"two different symbols are called `{name}`; make one, and use it throughout")
        return name

    def scalar(self, symbol: Any) -> str:
        name = self.spelled(symbol)
        if name in self._free:
            raise InputError(f"`{name}` is an index in one expression and a number in another; rename one")
        return name if name in self.known else self._declare(name, domain_words(symbol))

    def function(self, function: Any) -> str:
        if {*function.default_assumptions} - {*sp.Symbol("x", real=True).assumptions0}:
            raise InputError(f"the function `{function}` has assumptions; state them as givens")
        name = function.__name__.rstrip("'")
        return self._declare(self.spelled(sp.Symbol(f"{name}_" if name in BUILT_IN else name)), "function")

    def range_of(self, limit: Any) -> tuple[str, int, Axis]:
        """A sum's index, its first value, and its axis."""
        index, first, last = limit
        if not first.is_Integer:
            raise InputError(f"a sum runs over a whole axis, from 0 to n - 1, not from `{first}`")
        return self.spelled(plain_symbol(index)), int(first), self._axis(last - first + 1)

    def _axis(self, length: Any) -> Axis:
        if length.is_Integer and length > 0:
            return int(length)
        if type(length) not in (sp.Symbol, sp.Dummy) or length.is_nonpositive:
            raise InputError(f"an axis has `{length}` positions; a sum runs from 0 to n - 1, for a size n")
        if (name := self.scalar(length)) not in self.known:
            self._sizes.add(name)
        return name

    def free_indices(self, expr: Any) -> set[str]:
        return {
            self.spelled(plain_symbol(index))
            for entry, limits in _entries(expr, {})
            for index, _ in map(_split, entry.indices)
            if index is not None and index.name not in limits
        }

    def study(self, exprs: list[Any]) -> None:
        """An axis follows from a declared shape, or a sum, or an index that is shared with another array."""
        shared: dict[str, list[Position]] = {}
        longest: dict[Position, int] = {}
        for entry, limits in (found for expr in exprs for found in _entries(expr, {})):
            name = self.spelled(entry.base.label)
            if name not in self.known:
                self._declare(name, domain_words(entry.base), len(entry.indices))
            for n, (index, shift) in enumerate(map(_split, entry.indices)):
                if entry.base.shape:
                    self._settle((name, n), self._axis(entry.base.shape[n]), 0)
                if index is None:
                    longest[name, n] = max(longest.get((name, n), 1), shift + 1)
                elif index.name in limits:
                    _, first, axis = self.range_of(limits[index.name])
                    self._settle((name, n), axis, first + shift)
                else:
                    if isinstance(index, sp.Idx) and index.upper is not None:
                        self._settle((name, n), self._axis(index.upper + 1), index.lower)
                    shared.setdefault(self.spelled(plain_symbol(index)), []).append((name, n))
        self._free = shared.keys() - {*self.index_symbols}
        self._share_axes(list(shared.values()))
        self._axes = {**longest, **self._axes}

    def _settle(self, position: Position, axis: Axis, origin: int) -> None:
        if position[0] in self.known and origin != 0:
            raise InputError(f"SymPy subscripts count from 0, but those of `{position[0]}` start at {origin}")
        if (self._axes.setdefault(position, axis), self._origins.setdefault(position, origin)) != (
            axis,
            origin,
        ):
            raise InputError(f"`{position[0]}` is used over two ranges; a sum runs over a whole axis")

    def _share_axes(self, groups: list[list[Position]]) -> None:
        while groups:
            group = next((g for g in groups if any(p in self._axes for p in g)), groups[0])
            groups.remove(group)
            if missing := [p for p in group if p not in self._axes and p[0] not in self.known]:
                axis = next((self._axes[p] for p in group if p in self._axes), None)
                self._axes |= dict.fromkeys(missing, axis or self._axis(sp.Dummy("size")))

    def entry(self, entry: Any, firsts: Mapping[str, int]) -> str:
        name, subs = self.spelled(entry.base.label), []
        for n, (index, shift) in enumerate(map(_split, entry.indices)):
            origin = self._origins.get((name, n), 0)
            if index is None and shift < origin:
                raise InputError(f"`{entry}` is before the first entry, which has the subscript {origin}")
            subs.append(str(shift - origin + 1) if index is None else self.spelled(plain_symbol(index)))
            if index is not None and firsts[subs[-1]] + shift != origin:
                raise InputError(f"in `{entry}`, the index does not run over the whole axis, counted from 0")
        return f"{name}[{','.join(subs)}]"
