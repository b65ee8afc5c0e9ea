"""The shape of a model file, and where in the file each key stands."""

import re
import tomllib
from collections import Counter
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

import msgspec

from derive.model.errors import MAX_NESTING, InputError, Place, suggestion
from derive.model.model import Source

Count = Annotated[int, msgspec.Meta(ge=0)]
Relations = list[str] | str


class Described(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    title: str = ""
    source: str = ""
    note: str = ""


class ClaimTable(Described, kw_only=True):
    id: str
    show: str | None = None
    given: Relations = []
    set: dict[str, Any] = {}
    expect: str = "proved"
    invariant: Relations = []
    under: str | None = None
    initially: Relations = []
    find: str | None = None
    in_terms_of: list[str] | str = []
    stable: str | None = None
    at: dict[str, Any] = {}
    within: Relations = []
    lyapunov: str | None = None


class StageTable(Described, kw_only=True):
    set: dict[str, Any] = {}
    apply: str | None = None
    times: Count | None = None
    epochs: Count | None = None
    data: dict[str, Any] | str | None = None
    expect: dict[str, Any] = {}
    errata: list[str] = []


class ExampleTable(StageTable, kw_only=True):
    id: str
    then: list[StageTable] = []


class FileTable(Described, kw_only=True):
    extends: str | None = None
    symbols: dict[str, Any] = {}
    define: dict[str, Any] = {}
    step: dict[str, dict[str, Any]] = {}
    flow: dict[str, dict[str, Any]] = {}
    latex: dict[str, str] = {}
    claim: list[ClaimTable] = []
    example: list[ExampleTable] = []


_TABLES: dict[object, type[Described]] = {"claim": ClaimTable, "example": ExampleTable, "then": StageTable}
_PART = r"""(?:"[^"\n]*"|'[^'\n]*'|[\w-]++)"""
_DOTTED = rf"{_PART}(?:[ \t]*\.[ \t]*{_PART})*"
_LINE = re.compile(rf"[ \t]*(?:(\[\[?)[ \t]*({_DOTTED})[ \t]*\]|({_DOTTED})[ \t]*=)")

# Each slip in TOML is known by the parser's message, and by the look of the line outside its quotes.
_MENDS = [
    ("overwrite|twice|Duplicate", "", "the key is given twice"),
    ("Unescaped", "", "put text with a backslash in single quotes, as in '\\theta'"),
    ("Illegal character '.n'", "", 'close the quotes, or use triple ones (""") for several lines'),
    ("", "[“”‘’＂]", 'use straight quotes (")'),
    (
        "",
        "[＝，［］｛｝（）−–\u00a0\u3000]",
        "outside quotes, use plain ASCII spaces, brackets, commas and signs",
    ),
    ("", r"[\[,]\s*,", "an array has an empty cell; give every entry"),
    ("", r"=\s*-?\d+,\d+\s*($|[,}])", "write a decimal with a point"),
    (
        "Expected '='|Invalid statement|Invalid initial",
        r"(^|[{,])\s*(\w[\w\s]*[\[(^]|\w*[^\x00-\x7f]|\w+ \w)[^=]*=",
        'a key with brackets, spaces or non-ASCII letters needs quotes, as in "w[i]" = ...',
    ),
    ("", r"\{[^}]*$", "a table in braces stays on one line; or write a header, as in [example.set]"),
    (
        "Invalid value|Expected newline|Unclosed",
        "=",
        "an expression or a fraction needs quotes, and a decimal needs digits on both sides of its point",
    ),
]

Path = tuple[str | int, ...]


class Document:
    """One file, checked against the schema."""

    def __init__(self, source: Source) -> None:
        self.source = source
        if re.search(
            rf"(?:\.[ \t]*+{_PART}[ \t]*+){{{MAX_NESTING}}}", source.text
        ):  # tomllib is quadratic there
            raise InputError(f"a dotted key has more than {MAX_NESTING} parts", Place(source.file))
        try:
            data = tomllib.loads(source.text, parse_float=Decimal)
        except (ValueError, ArithmeticError, RecursionError) as error:
            raise self._not_toml(error) from None
        try:
            self.table = msgspec.convert(data, FileTable)
        except msgspec.ValidationError as error:
            raise self._off_schema(str(error)) from None

    def place(self, *path: str | int) -> Place:
        line = next((self._lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self._lines), 0)
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in path)
        return Place(self.source.file, line if self.source.file else 0, key.removeprefix("."))

    @cached_property
    def _lines(self) -> dict[Path, int]:
        # tomllib keeps no positions, so headers and keys are found by their look at the start of a line.
        lines: dict[Path, int] = {}
        repeats: Counter[Path] = Counter()
        table: Path = ()
        in_text = False
        for number, line in enumerate(self.source.text.split("\n"), 1):
            found = None if in_text else _LINE.match(line)
            in_text ^= (line.count('"""') + line.count("'''")) % 2 == 1
            if not found:
                continue
            parts = [part.strip("\"'") for part in re.findall(_PART, found[2] or found[3])]
            if found[3]:
                lines.setdefault((*table, *parts), number)
            elif found[2][0].isalpha() or parts[0] in FileTable.__struct_fields__:
                table = ()
                for position, part in enumerate(parts, 1):
                    table = (*table, part)
                    lines.setdefault(table, number)
                    repeats[table] += found[1] == "[[" and position == len(parts)
                    if repeats[table]:
                        table = (*table, repeats[table] - 1)
                lines.setdefault(table, number)
        return lines

    def _not_toml(self, error: Exception) -> InputError:
        if not isinstance(error, tomllib.TOMLDecodeError):
            return InputError("a number is too long or an array nests too deeply", Place(self.source.file))
        lines = self.source.text.split("\n")
        found = re.search(r"at line (\d+)", str(error))
        number = int(found[1]) if found else len(lines)
        line = lines[number - 1][:2_000]
        bare = re.sub(r"""("[^"]*"|'[^']*')|#.*""", lambda found: '""' if found[1] else "", line)
        mends = (m for message, look, m in _MENDS if re.search(message, str(error)) and re.search(look, bare))
        cause = "; ".join([f"not valid TOML: {error}", *islice(mends, 1)])
        key = re.match(r"""\s*["']?([^="'\[][^="']{0,60}?)["']?\s*=""", line)
        return InputError(cause, Place(self.source.file, number, key[1] if key else ""))

    def _off_schema(self, message: str) -> InputError:
        cause, _, trail = message.rpartition(" - at `$") if " - at `$" in message else (message, "", "")
        path: Path = tuple(int(n) if n else key for key, n in re.findall(r"\.(\w+)|\[(\d+)\]", trail))
        if found := re.fullmatch("Object contains unknown field `(.*)`", cause, re.DOTALL):
            known = _TABLES.get(path[-2] if len(path) > 1 else None, FileTable).__struct_fields__
            return InputError(
                f"unknown key `{found[1]}`{suggestion(found[1], known)}", self.place(*path, found[1])
            )
        if path and path[-1] in _TABLES and "`array`" in cause:
            cause = f"write [[{path[-1]}]], with double brackets"
        elif path in (("step",), ("flow",)):
            cause = f"give the {path[0]} a name, as in [{path[0]}.learn]"
        cause = cause.replace("Object missing required field", "missing key").replace("`object`", "a table")
        cause = cause.replace(" | null", "").replace("`str`", "text in quotes").replace("`array`", "a list")
        cause = cause.replace("`decimal`", "a decimal").replace("`int`", "a whole number")
        return InputError(cause[0].lower() + cause[1:], self.place(*path))
