"""Models that come from no file. Each is written as TOML text, which certificates then carry."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from derive.model.elaborate import unbound
from derive.model.errors import InputError, Place
from derive.model.grammar import parse
from derive.model.load import model_from_text
from derive.model.model import Model, Source

CONSTANTS = ("pi", "π", "true", "false")


def model_from_table(table: Mapping[str, Any], name: str) -> Model:
    return model_from_text(Source("", tomli_w.dumps(table)), name)


def claim_model(show: str, given: Sequence[str], symbols: Mapping[str, str]) -> Model:
    """A model of one claim, in which names that `symbols` does not declare are real scalars."""
    parts = [part for text in (show, *given) for part in unbound(parse(text))]
    heads = [parse(key) for key in symbols]
    indexed = [word for words in symbols.values() if "index" in words for word in words.split()]
    taken = {*CONSTANTS, *indexed, *(head.text for head in heads)}
    taken |= {sub.text for part in (*heads, *parts) for sub in part.subs}
    if array := next((p.text for p in parts if p.kind == "entry" and p.text not in taken), None):
        raise InputError(f"`{array}` has a subscript, but undeclared names are scalars; declare `{array}[n]`")
    real = {part.text: "real" for part in parts if part.kind == "name" and part.text not in taken}
    claim = {"id": "claim", "show": show, "given": list(given)}
    try:
        return model_from_table({"symbols": {**symbols, **real}, "claim": [claim]}, "claim")
    except InputError as error:
        key = error.place.key.removeprefix("claim[1].") if error.place else ""
        raise InputError(error.cause, Place(key=key)) from None
