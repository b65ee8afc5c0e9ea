"""Tables of numbers, from CSV as spreadsheets save it or from `.npy`."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path
from typing import Any
lazy from zipfile import BadZipFile
lazy from zlib import error as BadCompression

lazy import numpy as np

from derive.model.errors import InputError, Place, located
from derive.model.grammar import number

MAX_TEXT_BYTES = 500_000_000
DELIMITERS = ("\t", ";", ",", "|", " ")
SAMPLED_LINES = 200

_SIGNS = str.maketrans("−–", "--")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?|[+-]?[0-9]+/0*[1-9][0-9]*")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[.,' ’][0-9]{3})+(?:[.,][0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/?[AV]|#{3,}")
_UNIT = re.compile(r"[-–—]?|\(.*\)|\[.*\]")
_TRUTH = {"true": "1", "false": "0"}
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "summe", "合计", "总计"}

Record = tuple[int, list[str]]  # a line's number, and its cells


@dataclass(frozen=True)
class Table:
    """Cells stay text until their column is asked for, so a column that nobody reads may hold anything."""

    file: str
    header: tuple[str, ...]  # empty if the file has none
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    delimiter: str = ","

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def place(self, row: int, column: int | None = None) -> Place:
        """Rows and columns count from 0."""
        if column is None:
            return Place(self.file, self.lines[row])
        name = self.header[column] if self.header else ""
        return Place(self.file, self.lines[row], f"column {f'`{name}`' if name else column + 1}")

    def exact(self, columns: Sequence[int] | None = None) -> list[list[Fraction]]:
        """A list for each row, of all columns by default. A decimal is the exact fraction."""
        known: dict[str, Fraction] = {}
        rows = self._numerals(columns)
        for position, row in enumerate(rows):
            for cell in row:
                if cell not in known:
                    with located(self.place(position)):
                        top, _, bottom = cell.partition("/")
                        known[cell] = number(top) / number(bottom or "1")
        return [[known[cell] for cell in row] for row in rows]

    def floats(self, columns: Sequence[int] | None = None) -> Any:
        # Most large files are plain, and then numpy's own reading is check enough.
        if self.delimiter != ";":
            with suppress(ValueError):
                rows = self._cells(columns)
                array = np.array(rows, dtype=float)
                if np.isfinite(array).all() and not any("_" in "".join(row) for row in rows):
                    return array
        rows = self._numerals(columns)
        try:
            array = np.array(rows, dtype=float)
        except ValueError:
            array = np.array([[float(value) for value in row] for row in self.exact(columns)])
        for row in np.flatnonzero(~np.isfinite(array).all(axis=1))[:1]:
            raise InputError("a number is too large for floating point", self.place(row))
        return array

    def _cells(self, columns: Sequence[int] | None) -> list[list[str]]:
        return [[row[column] for column in columns or range(self.width)] for row in self.rows]

    def _numerals(self, columns: Sequence[int] | None) -> list[list[str]]:
        """The cells, checked, and spelled as Python spells numbers."""
        chosen = range(self.width) if columns is None else columns
        rows = self._cells(chosen)
        spelled = {cell: _spelled(cell) for cell in dict.fromkeys(c for row in rows for c in row)}

        def refusal(cell: str, cause: str) -> InputError:
            row = next(position for position, cells in enumerate(rows) if cell in cells)
            return InputError(cause, self.place(row, chosen[rows[row].index(cell)]))

        for cell, numeral in spelled.items():
            if not _NUMBER.fullmatch(numeral):
                raise refusal(cell, _not_a_number(cell))
        commas, points = ([cell for cell in spelled if mark in spelled[cell]] for mark in ",.")
        if commas and points:
            mend = "use one decimal mark, and no thousands separators"
            raise refusal(commas[0], f"`{commas[0]}` has a comma, but `{points[0]}` has a point; {mend}")
        # Semicolons go with decimal commas, so there it is a point that may mark thousands.
        doubtful = points if self.delimiter == ";" else commas
        if doubtful and all(_THOUSANDS.fullmatch(spelled[cell]) for cell in doubtful):
            mend = "save the file with commas between cells, decimal points and no thousands separators"
            raise refusal(doubtful[0], f"`{doubtful[0]}` could be a decimal or thousands; {mend}")
        changed = {cell: numeral.replace(",", ".") for cell, numeral in spelled.items()}
        return (
            rows
            if all(old == new for old, new in changed.items())
            else [[changed[c] for c in row] for row in rows]
        )


def _spelled(cell: str) -> str:
    if not cell.isascii():
        # Only width and spacing are folded: `2²` must not become 22.
        folded = (
            unicodedata.normalize("NFKC", c) if unicodedata.east_asian_width(c) == "F" else c for c in cell
        )
        cell = "".join(folded).translate(_SIGNS)
    return _TRUTH.get(cell.lower(), cell)


def _not_a_number(cell: str) -> str:
    if not cell:
        return "the cell is empty; write 0 if that is meant, or delete the row"
    if _GROUPED.fullmatch(re.sub(r"\s", " ", _spelled(cell))):
        return f"`{cell[:40]}` has thousands separators; save the file without them"
    return f"`{cell[:40]}` is not a number; format the column as plain numbers, or delete the row"


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_spelled(cell)))


def read_table(path: str | Path) -> Table:
    """Raises InputError, with the file and line."""
    path = Path(path)
    if path.suffix.lower() in (".npy", ".npz"):
        return _array_table(path)
    text = _read_text(path)
    sample = "".join(text.splitlines(keepends=True)[:SAMPLED_LINES])
    delimiter = max(DELIMITERS, key=lambda each: _fitness(sample, each))
    return _table(str(path), _records(text, delimiter, str(path)), delimiter)


def _read_text(path: Path) -> str:
    place = Place(str(path))
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"the file is larger than {MAX_TEXT_BYTES:,} bytes; save it as .npy", place)
        raw = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", place) from None
    # Numbers are ASCII in every code page, so an undecodable title does no harm.
    text = raw.decode("utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    if "\0" in text:
        raise InputError("the file is not text; save the sheet as CSV (UTF-8)", place)
    return text


def _records(text: str, delimiter: str, file: str) -> list[Record]:
    """Without empty rows."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    records = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row if cell or delimiter != " "]
            if any(cells):
                records.append((reader.line_num, cells))
    except csv.Error as error:
        raise InputError(f"not a table: {error}", Place(file, reader.line_num)) from None
    return records


def _fitness(sample: str, delimiter: str) -> tuple[bool, bool, int]:
    """The right delimiter leaves the fewest digits in cells that are not numbers."""
    try:
        rows = [cells for _, cells in _records(sample, delimiter, "")]
    except InputError:
        return False, False, 0
    numeric = [cells for cells in rows if any(map(_is_number, cells))]
    digits = sum(c.isdigit() for cells in numeric for cell in cells if _is_number(cell) for c in cell)
    is_split = not any(re.search(r"[0-9][;\t]\s*[-+]?[0-9]", cell) for cells in numeric for cell in cells)
    return any(cells[1:] for cells in numeric), is_split, digits


def _filled(cells: list[str]) -> int:
    return max((position for position, cell in enumerate(cells, 1) if cell), default=0)


def _is_comment(cells: list[str]) -> bool:
    """Spreadsheets also write their errors with `#`, and those must not vanish."""
    return cells[0].startswith("#") and not _SHEET_ERROR.fullmatch(cells[0])


def _is_data(cells: list[str]) -> bool:
    return not _is_comment(cells) and any(map(_is_number, cells))


def _header_position(records: list[Record], width: int) -> int | None:
    """The last row of words above the first full row of numbers."""
    found = None
    for position, (_, cells) in enumerate(records[:SAMPLED_LINES]):
        if not _is_data(cells):
            if _filled(cells) >= min(width, 2) and (_filled(cells) >= width or not _is_comment(cells)):
                found = position
        elif sum(map(_is_number, cells)) >= min(width, 2) or (found is not None and _filled(cells) == width):
            break
    return found


def _table(file: str, records: list[Record], delimiter: str) -> Table:
    widths = Counter(_filled(cells) for _, cells in records[:SAMPLED_LINES] if _is_data(cells))
    if not widths:
        raise InputError("the file has no row of numbers", Place(file))
    first = next(position for position, (_, cells) in enumerate(records) if _is_data(cells))
    if first > 1 and all(map(_UNIT.fullmatch, records[first - 1][1])):
        del records[first - 1]
    width, header = widths.most_common(1)[0][0], []
    if (position := _header_position(records, width)) is None:
        records = list(dropwhile(lambda record: not _is_data(record[1]), records))
    else:
        written = records[position][1]
        header = written[written[0] == "#" : _filled(written)]
        header[0] = header[0].lstrip("# ")
        width, records = len(header), [record for record in records[position:] if record[1] != written]
    records = [record for record in records if not _is_comment(record[1])]
    if not records:
        raise InputError("the file has no row of numbers below its header", Place(file))
    for line, cells in records:
        if len(cells) > width and any(cells[width:]):
            mend = "; with decimal commas, separate the cells by semicolons" * (delimiter == ",")
            others = "the header has" if header else "the others have"
            raise InputError(
                f"the row has {_filled(cells)} cells, but {others} {width}{mend}", Place(file, line)
            )
        cells[width:] = [""] * (width - len(cells))
    if records[-1][1][0].lower().rstrip(":") in _SUMMARIES:
        raise InputError("the last row sums up the others; delete it", Place(file, records[-1][0]))
    # A margin of empty columns is no part of the table.
    kept = [c for c in range(width) if (header and header[c]) or any(cells[c] for _, cells in records)]
    rows = [cells if len(kept) == width else [cells[c] for c in kept] for _, cells in records]
    names = tuple(header[c] for c in kept) if header else ()
    return Table(file, names, rows, [line for line, _ in records], delimiter)


def read_arrays(path: Path) -> dict[str, Any]:
    """The arrays of a `.npz` file by name, or that of a `.npy` file under "". Nothing is unpickled."""
    place = Place(str(path))
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            arrays = {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror or error}", place) from None
    except ValueError, EOFError, MemoryError, BadZipFile, BadCompression:
        cause = (
            "the file is damaged, or holds Python objects; save arrays of numbers with numpy.save or savez"
        )
        raise InputError(cause, place) from None
    with located(place):
        return {name: finite_array(array, name or "the array") for name, array in arrays.items()}


def finite_array(value: Any, name: str) -> Any:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"`{name}` is ragged: its rows differ in length") from None
    if array.dtype.kind not in "biuf" or not array.size:
        raise InputError(f"`{name}` must hold real numbers, at least one")
    if not np.isfinite(array).all():
        position = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0] + 1
        raise InputError(f"`{name}` has nan or inf at {position.tolist()}, counting from 1")
    return array.astype(np.uint8) if array.dtype.kind == "b" else array


class ArrayTable(Table):
    """Its rows are a numpy array. A float stands for the shortest decimal that gives it."""

    def floats(self, columns: Sequence[int] | None = None) -> Any:
        return np.asarray(self.rows, float)[:, slice(None) if columns is None else list(columns)]

    def _numerals(self, columns: Sequence[int] | None) -> list[list[str]]:
        return [list(map(str, row)) for row in self._cells(columns)]


def _array_table(path: Path) -> Table:
    """Several arrays stand side by side, each under its name and the position within a row."""
    arrays, place = read_arrays(path), Place(str(path))
    lengths = {name: len(array) if array.ndim else 0 for name, array in arrays.items()}
    if len(set(lengths.values())) != 1 or 0 in lengths.values():
        found = ", ".join(f"`{name or 'the array'}` has {length}" for name, length in lengths.items())
        raise InputError(f"each array needs one row for each sample, but {found or 'there is none'}", place)
    header = [
        f"{name}{[p + 1 for p in position] or ''}"
        for name, array in arrays.items()
        for position in np.ndindex(array.shape[1:])
        if name
    ]
    blocks = [array.reshape(len(array), -1) for array in arrays.values()]
    rows: Any = np.hstack(blocks) if blocks[1:] else blocks[0]
    return ArrayTable(str(path), tuple(header), rows, range(1, len(rows) + 1))
