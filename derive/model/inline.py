"""Models that come from no file. Each is written as TOML text, which certificates then carry."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import tomli_w

from derive.model.declare import read_symbol
from derive.model.elaborate import unbound
from derive.model.errors import InputError, Place, located
from derive.model.grammar import parse
from derive.model.load import model_from_text, parse_relation
from derive.model.model import Claim, Model, Source, Symbol

CONSTANTS = ("pi", "π", "true", "false")


def model_from_table(table: Mapping[str, Any], name: str) -> Model:
    return model_from_text(Source("", tomli_w.dumps(table)), name)


def read_symbols(table: Mapping[str, Any]) -> list[Symbol]:
    symbols = []
    for key, words in table.items():
        with located(place := Place(key=f"symbols.{key}")):
            symbols.append(read_symbol(key, words, place))
    return symbols


def with_claim(model: Model, show: str, given: Sequence[str]) -> Model:
    """The model with this claim in place of its own, to be decided but not built."""
    formulas = []
    for position, text in enumerate((show, *given)):
        with located(Place(key=f"given {position}" if position else "")):
            formulas.append(parse_relation(model, text))
    return replace(model, claims=(Claim("claim", formulas[0], tuple(formulas[1:])),), examples=())


def claim_model(show: str, given: Sequence[str], symbols: Mapping[str, str]) -> Model:
    """A model of one claim, in which names that `symbols` does not declare are real scalars."""
    parts = [part for text in (show, *given) for part in unbound(parse(text))]
    taken = {name for s in read_symbols(symbols) for name in (s.name, *s.shape, s.domain.index)}
    if array := next((p.text for p in parts if p.kind == "entry" and p.text not in taken), None):
        raise InputError(f"`{array}` has a subscript, but undeclared names are scalars; declare `{array}[n]`")
    taken |= {*CONSTANTS}
    real = {part.text: "real" for part in parts if part.kind == "name" and part.text not in taken}
    return with_claim(model_from_table({"symbols": {**symbols, **real}}, "claim"), show, given)
