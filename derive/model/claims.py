"""The `[[claim]]` and `[[example]]` tables of a file."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from derive.model.elaborate import Scope
from derive.model.errors import InputError, Place, located, suggestion
from derive.model.expr import FALSE, Expr, for_all
from derive.model.grammar import plain
from derive.model.greek import spelling
from derive.model.model import Claim, Example, Expectation, Stage
from derive.model.schema import ClaimTable, Document, StageTable
from derive.model.values import dimensions, read_array, read_values, sizes_of

# Each of these keys is only meaningful beside the other.
_NEEDS = {
    "invariant": "under",
    "initially": "under",
    "in_terms_of": "find",
    "at": "stable",
    "within": "stable",
    "lyapunov": "stable",
}


def read_relation(text: str, scope: Scope) -> Expr:
    syntax = scope.parse(text)
    free = scope.free_indices(syntax)
    return for_all(free.values(), scope.formula(syntax, free))


def read_open(text: str, scope: Scope) -> Expr:
    """Any expression. Indices may stay free, and a bare array name stands for its general entry."""
    syntax = scope.parse(text)
    return replace(scope, implicit={}).read(syntax, scope.free_indices(syntax))


def _listed(texts: list[str] | str) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _one_of(name: str | None, known: Collection[str], what: str, place: Place) -> str | None:
    with located(place):
        name = name and spelling(plain(name).strip(), known.__contains__)
    if name is not None and name not in known:
        raise InputError(f"`{name}` is not {what} of this model{suggestion(name, known)}", place)
    return name


def _claim(table: ClaimTable, scope: Scope, document: Document, position: int) -> Claim:
    def place(*key: str) -> Place:
        return document.place("claim", position, *key)

    def relations(key: str) -> tuple[Expr, ...]:
        with located(place(key)):
            return tuple(read_relation(text, scope) for text in _listed(getattr(table, key)))

    for key, needed in _NEEDS.items():
        if getattr(table, key) and getattr(table, needed) is None:
            raise InputError(f"`{key}` needs `{needed}` beside it", place(key))
    if (table.show is None) == (table.stable is None):
        raise InputError("a claim has either `show` or `stable`", place())
    if sum(kind is not None for kind in (table.under, table.find, table.stable)) > 1:
        raise InputError("a claim has at most one of `under`, `find` and `stable`", place())
    with located(place("set")):
        fixed = read_values(table.set, scope)
        sizes = sizes_of(fixed, scope)
        if function := next((name for name in fixed if scope.symbols[name].is_unspecified), None):
            raise InputError(
                f"a claim cannot set the function `{function}`; define it in a model that extends this one"
            )
    with located(place("at")):
        at = read_values(table.at, scope)
        sizes = sizes_of({**fixed, **at}, scope) if at else sizes
    with located(place("lyapunov")):
        lyapunov = scope.value(scope.parse(table.lyapunov), {}) if table.lyapunov is not None else None
    symbols = scope.symbols.items() if table.find is not None else ()
    scalars = [n for n, s in symbols if not (s.shape or s.is_unspecified or scope.is_index(n))]
    terms = [_one_of(n, scalars, "a scalar symbol", place("in_terms_of")) for n in _listed(table.in_terms_of)]
    if (expect := normalize("NFKC", table.expect).strip().lower()) not in ("proved", "refuted", "vacuous"):
        raise InputError('a claim can expect "proved", "refuted" or "vacuous"', place("expect"))
    if table.id.startswith("domain of "):
        raise InputError("an id that starts with `domain of` is kept for the checks on steps", place("id"))
    is_auto = isinstance(table.within, str) and table.within.strip().lower() == "auto"
    return Claim(
        id=table.id,
        show=FALSE if table.show is None else relations("show")[0],
        given=relations("given"),
        fixed=fixed,
        sizes=sizes,
        expect=expect,
        under=_one_of(table.under, scope.steps, "a step", place("under")),
        invariant=relations("invariant"),
        initially=relations("initially"),
        find=_one_of(
            table.find, [n for n in scalars if n not in fixed], "a free scalar symbol", place("find")
        ),
        in_terms_of=tuple(name for name in terms if name),
        stable=_one_of(table.stable, [*scope.flows, *scope.steps], "a flow or step", place("stable")),
        at=at,
        within="auto" if is_auto else relations("within"),
        lyapunov=lyapunov,
        title=table.title,
        source=table.source,
        note=table.note,
        place=place(),
    )


def _squeezed(key: str) -> str:
    return "".join(plain(key).split())


def _stage(table: StageTable, scope: Scope, document: Document, path: tuple[str | int, ...]) -> Stage:
    places = {key: document.place(*path, key) for key in StageTable.__struct_fields__}
    for key in ("times", "epochs", "data"):
        if getattr(table, key) is not None and table.apply is None:
            raise InputError(f"`{key}` needs `apply` beside it", places[key])
    if table.times is not None and (table.data is not None or table.epochs is not None):
        raise InputError("give `times`, or `data` and `epochs`, not both", places["times"])
    with located(places["set"]):
        values = read_values(table.set, scope)
        sizes_of(values, scope)
    with located(places["data"]):
        data: dict[str, object] | str | None = None
        if isinstance(table.data, str):
            data = str(Path(document.source.file).parent / table.data)
        elif table.data is not None:
            names = [_one_of(key, scope.symbols, "a symbol", places["data"]) or "" for key in table.data]
            if len(set(names)) < len(names):
                raise InputError("a symbol is given twice")
            data = {n: read_array(rows, n) for n, rows in zip(names, table.data.values(), strict=True)}
    with located(places["expect"]):
        squeezed = {_squeezed(key): key for key in table.expect}
    errata = set()
    for key in table.errata:
        with located(places["errata"]):
            if (found := squeezed.get(_squeezed(key))) is None:
                raise InputError(f"`{key}` is not a key of `expect`{suggestion(key, table.expect)}")
        errata.add(found)
    expectations = []
    for key, printed in table.expect.items():
        with located(place := document.place(*path, "expect", key)):
            dimensions(printed, key)
            expectations.append(Expectation(key, read_open(key, scope), printed, key in errata, place))
    step = _one_of(table.apply, scope.steps, "a step", places["apply"])
    return Stage(
        values, step, table.times, table.epochs, data, tuple(expectations), document.place(*path), places
    )


def _refuse_repeats(document: Document, kind: str) -> None:
    seen = set()
    for position, table in enumerate(getattr(document.table, kind)):
        if table.id in seen or not table.id.strip():
            raise InputError(f"each {kind} needs an id of its own", document.place(kind, position, "id"))
        seen.add(table.id)


def read_claims(document: Document, scope: Scope) -> tuple[Claim, ...]:
    _refuse_repeats(document, "claim")
    return tuple(_claim(table, scope, document, n) for n, table in enumerate(document.table.claim))


def read_examples(document: Document, scope: Scope) -> tuple[Example, ...]:
    _refuse_repeats(document, "example")
    examples = []
    for n, table in enumerate(document.table.example):
        later = (
            _stage(then, scope, document, ("example", n, "then", m)) for m, then in enumerate(table.then)
        )
        stages = (_stage(table, scope, document, ("example", n)), *later)
        examples.append(Example(table.id, stages, table.title, table.source, table.note))
    return tuple(examples)
