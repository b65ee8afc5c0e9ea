"""A model's structure, given as Python dicts and lists, to the plain tables that a file would hold."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePath
from typing import Any

import sympy as sp

from derive.model.errors import InputError, Place, located
from derive.model.from_python import Translator, decimal_of
from derive.model.from_symbols import domain_words, plain_symbol
from derive.model.grammar import parse
from derive.model.inline import read_symbols
from derive.model.load import load_model
from derive.model.model import Model

_FORMULAS = ("show", "given", "invariant", "initially", "within", "lyapunov", "find", "in_terms_of")


def translator_of(
    symbols: Mapping[str, Any], defined: Iterable[str] = (), model: Model | None = None
) -> Translator:
    """One that knows these declarations, these defined names, and all that `model` has."""
    declared = [*(model.symbols.values() if model else ()), *read_symbols(symbols)]
    sizes = (
        axis for symbol in declared for axis in (*symbol.shape, symbol.domain.index) if isinstance(axis, str)
    )
    known = {*(symbol.name for symbol in declared), *sizes, *defined, *(model.definitions if model else ())}
    return Translator(known, [symbol.name for symbol in declared if symbol.domain.index is not None])


def plain_table(parts: Mapping[str, Any]) -> dict[str, Any]:
    """Symbols that are used but not declared take their domains from their SymPy assumptions."""
    symbols = _symbols(parts.get("symbols", {}))
    defined = [_parsed(str(key), "define").text for key in _table(parts.get("define", {}), "define")]
    translator = translator_of(symbols, defined, load_model(parts["extends"]) if "extends" in parts else None)
    translator.study(_leaves({key: part for key, part in parts.items() if key != "symbols"}))
    rest = {key: _Writer(translator).part(key, part) for key, part in parts.items() if key != "symbols"}
    return {"symbols": symbols | translator.names.declarations(), **rest}


def _parsed(key: str, table: str) -> Any:
    with located(Place(key=f"{table}.{key}")):
        return parse(key)


def _table(value: Any, key: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"a dict is needed, not a {type(value).__name__}", Place(key=key))
    return value


def _symbols(declared: Any) -> dict[str, Any]:
    if isinstance(declared, list | tuple) and all(isinstance(each, sp.Basic) for each in declared):
        declared = {symbol: domain_words(symbol) for symbol in declared}
    return {_shaped(key): words for key, words in _table(declared, "symbols").items()}


def _shaped(key: Any) -> str:
    shape = key.shape if isinstance(key, sp.IndexedBase) else None
    return f"{plain_symbol(key)}[{','.join(map(str, shape))}]" if shape else str(key)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        yield from (leaf for item in value for leaf in _leaves(item))
    else:
        yield value


class _Writer:
    def __init__(self, translator: Translator) -> None:
        self._translator = translator

    def part(self, key: str, value: Any) -> Any:
        with located(Place(key=key)):
            if key == "define":
                return self._equations(value)
            if key in ("step", "flow"):
                return {str(name): self._equations(_table(r, key)) for name, r in _table(value, key).items()}
            if key in ("claim", "example", "then") and isinstance(value, list | tuple):
                return [{k: self.part(k, v) for k, v in _table(each, key).items()} for each in value]
            if key in _FORMULAS:
                write = self._translator.text
                return [*map(write, value)] if isinstance(value, list | tuple) else write(value)
            return self._value(value)

    def _equations(self, equations: Mapping[Any, Any]) -> dict[str, str]:
        written = {}
        for key, value in equations.items():
            left = str(key) if isinstance(key, sp.Function) else self._translator.text(key)
            head = parse(left)
            indices = [sub.text for sub in head.subs if sub.kind != "number"]
            written[left] = self._translator.text(value, indices, [part.text for part in head.parts])
        return written

    def _value(self, value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, Mapping):
            return {self._key(key): self._value(item) for key, item in value.items()}
        if isinstance(value, float | sp.Float):
            return Decimal(decimal_of(value))
        if isinstance(value, str | int | Decimal):
            return value
        if isinstance(value, Fraction | PurePath):
            return str(value)
        if isinstance(value, Iterable):
            return [self._value(item) for item in value]
        return self._translator.text(value, arguments=["z"])

    def _key(self, key: Any) -> str:
        return (
            self._translator.names.spelled(key.label)
            if isinstance(key, sp.IndexedBase)
            else self._translator.text(key)
        )
