"""Files to models."""

import sys
from collections.abc import Sequence
from pathlib import Path

from derive.model.claims import read_claims, read_examples, read_open, read_relation
from derive.model.declare import Declarations
from derive.model.elaborate import Scope
from derive.model.errors import MAX_EXTENDS, MAX_FILE_BYTES, InputError, Place, suggestion
from derive.model.expr import Expr
from derive.model.grammar import plain
from derive.model.model import Model, Source
from derive.model.schema import Document

BUILT_IN_FOLDER = Path(__file__).parent.parent / "models"

# The calculus recurses through chains of definitions; the limits on nesting keep that finite.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 12_000))


def built_in_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN_FOLDER.glob("*.toml"))}


def built_in_titles() -> dict[str, str]:
    return {name: Document(read_source(path)).table.title for name, path in built_in_models().items()}


def find_model(name: str | Path, folder: Path = Path()) -> Path:
    """A path, with or without `.toml`, or else the name of a built-in model."""
    try:
        for candidate in (folder / name, built_in_models().get(str(name)), folder / f"{name}.toml"):
            if candidate and candidate.is_file():
                return candidate
    except OSError as error:
        raise InputError(f"cannot open `{name}`: {error.strerror}") from None
    nearby = [*built_in_models(), *(path.name for path in folder.glob("*.toml"))]
    raise InputError(f"no file or built-in model `{name}`{suggestion(str(name), nearby)}")


def read_source(path: Path) -> Source:
    # A built-in model is named alike wherever the package is installed.
    file = path.name if path.parent == BUILT_IN_FOLDER else str(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than {MAX_FILE_BYTES:,} bytes", Place(file))
        return Source(file, path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", Place(file)) from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError("the file is not UTF-8; save it again as UTF-8", Place(file, line)) from None


def load_model(name: str | Path) -> Model:
    path = find_model(name)
    return model_from_text(read_source(path), path.stem, path)


def model_from_text(source: Source, name: str, path: Path | None = None) -> Model:
    """`extends` is followed from the folder of `path`, or from the current one."""
    documents, seen = [Document(source)], [path.resolve()] if path else []
    while (parent := documents[-1].table.extends) is not None:
        place = documents[-1].place("extends")
        try:
            path = find_model(parent.replace("\\", "/"), path.parent if path else Path())
        except InputError as error:
            raise InputError(error.cause, place) from None
        if path.resolve() in seen:
            raise InputError(f"`extends` forms a cycle: {' -> '.join(p.name for p in (*seen, path))}", place)
        if len(documents) > MAX_EXTENDS:
            raise InputError(f"`extends` goes more than {MAX_EXTENDS} files deep", place)
        seen.append(path.resolve())
        documents.append(Document(read_source(path)))
    return _assemble(name, documents)


def model_from_sources(sources: Sequence[Source], name: str) -> Model:
    """A model from the texts that it carries, touching no file."""
    documents = [Document(source) for source in sources]
    if [d.table.extends is None for d in documents] != [False] * (len(documents) - 1) + [True]:
        raise InputError("the model's text is not complete: a file that it extends is missing")
    return _assemble(name, documents)


def _assemble(name: str, documents: list[Document]) -> Model:
    own, declared = documents[0], Declarations(documents[::-1])
    return Model(
        name=name,
        symbols=declared.symbols,
        definitions=declared.definitions,
        steps=declared.rules["step"],
        flows=declared.rules["flow"],
        claims=read_claims(own, declared.scope),
        examples=read_examples(own, declared.scope),
        title=own.table.title,
        source=own.table.source,
        note=own.table.note,
        latex={plain(key).strip(): tex for d in reversed(documents) for key, tex in d.table.latex.items()},
        sources=tuple(document.source for document in documents),
    )


def scope_of(model: Model) -> Scope:
    return Scope(model.symbols, model.definitions, model.steps, model.flows)


def parse_expression(model: Model, text: str) -> Expr:
    """Indices stay free, and a bare array name stands for its general entry."""
    return read_open(text, scope_of(model))


def parse_relation(model: Model, text: str) -> Expr:
    """A closed formula: a free index means "for every index"."""
    return read_relation(text, scope_of(model))
