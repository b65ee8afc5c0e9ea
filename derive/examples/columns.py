"""Which columns of a table hold which entries of which symbols."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count, product
from math import prod

from derive.examples.tables import Table
from derive.model.errors import InputError, Place, located
from derive.model.expr import Axis
from derive.model.model import Model
from derive.model.values import fit_shape

Position = tuple[int, ...]


@dataclass(frozen=True)
class Columns:
    """One symbol's columns, with its last subscript running fastest."""

    shape: tuple[int, ...]
    positions: list[int]


def match_columns(
    model: Model, table: Table, needed: Collection[str], given: Collection[str], sizes: dict[str, int]
) -> dict[str, Columns]:
    """The sizes that follow are added to `sizes`.

    `needed` are the symbols that the step reads, and `given` those that have a value already.
    """
    samples = [name for name, symbol in model.symbols.items() if symbol.domain.sample and name in needed]
    with located(Place(table.file)):
        if not table.header:
            found = _in_order(model, table.width, samples, sizes)
        else:
            found = _by_name(model, table.header, needed)
            used = {position for columns in found.values() for position in columns.positions}
            spare = [name for position, name in enumerate(table.header) if position not in used]
            # A misspelt heading must not leave a sample silently constant.
            absent = [name for name in samples if name not in found and (spare or name not in given)]
            if absent or not found:
                wanted = ", ".join(_headings(model, name) for name in absent or samples or needed)
                others = f"; rename or delete {', '.join(f'`{name}`' for name in spare[:8])}" * bool(spare)
                raise InputError(f"the header has no column {wanted}{others}")
        for name, columns in found.items():
            fit_shape(name, columns.shape, model.symbols[name].shape, sizes)
    return found


def _headings(model: Model, name: str) -> str:
    rank = len(model.symbols[name].shape)
    return f"`{name}{'1_' * (rank - 1)}1`, `{name}{'1_' * (rank - 1)}2`..." if rank else f"`{name}`"


def _in_order(model: Model, width: int, samples: list[str], sizes: Mapping[str, int]) -> dict[str, Columns]:
    """Without a header, the sample symbols follow one another as they are declared."""
    shapes = {name: model.symbols[name].shape for name in samples}
    unknown = sorted({a for shape in shapes.values() for a in shape if isinstance(a, str) and a not in sizes})
    if not samples:
        raise InputError("the step has no `sample` symbol; add a header that names the symbols")
    header = ", ".join(_headings(model, name) for name in samples)
    if unknown[1:]:
        raise InputError(
            f"without a header, {width} columns do not settle {' and '.join(unknown)}; "
            f"set all but one of these sizes, or add the header {header}"
        )

    def lengths(shape: tuple[Axis, ...], guess: int) -> tuple[int, ...]:
        return tuple(sizes.get(axis, guess) if isinstance(axis, str) else axis for axis in shape)

    def total(guess: int) -> int:
        return sum(prod(lengths(shape, guess)) for shape in shapes.values())

    guess = next(n for n in count(1) if not unknown or total(n) >= width)
    if total(guess) != width:
        raise InputError(f"the rows have {width} cells, but {total(guess)} are needed, for {header}")
    positions = iter(range(width))
    return {
        name: Columns(lengths(shape, guess), [next(positions) for _ in range(prod(lengths(shape, guess)))])
        for name, shape in shapes.items()
    }


def _entry(model: Model, heading: str, names: Collection[str]) -> tuple[str, Position] | None:
    """`x1`, `x_1`, `x[1]`, `x(1)`, `x 1` and `x₁` are alike. Letter case counts only where it has to."""
    heading = unicodedata.normalize("NFKC", heading).strip()
    for flags in (re.NOFLAG, re.IGNORECASE):
        found = []
        for name in names:
            rank = len(model.symbols[name].shape)
            if match := re.fullmatch(
                rf"{re.escape(name)}((?:[\s_.,\[({{-]*[0-9]{{1,9}}[\s\])}}]*+)*+)", heading, flags
            ):
                numbers = re.findall("[0-9]+", match[1])
                numbers = list(numbers[0]) if len(numbers) == 1 and len(numbers[0]) == rank else numbers
                if len(numbers) == rank or not numbers:
                    found.append((name, tuple(map(int, numbers)) or (1,) * rank))
        if exact := [each for each in found if each[0] == heading]:
            return exact[0]
        if found[1:]:
            raise InputError(f"the column `{heading}` could belong to `{found[0][0]}` or to `{found[1][0]}`")
        if found:
            return found[0]
    return None


def _by_name(model: Model, header: tuple[str, ...], needed: Collection[str]) -> dict[str, Columns]:
    names = [
        name
        for name, symbol in model.symbols.items()
        if symbol.domain.sample or (name in needed and not symbol.is_size and not symbol.is_unspecified)
    ]
    entries: dict[str, list[tuple[Position, int]]] = {}
    for column, heading in enumerate(header):
        if (entry := _entry(model, heading, names)) and (
            model.symbols[entry[0]].domain.sample or heading.startswith(entry[0])
        ):
            entries.setdefault(entry[0], []).append((entry[1], column))
    return {name: _arranged(name, found, header) for name, found in entries.items()}


def _arranged(name: str, entries: list[tuple[Position, int]], header: tuple[str, ...]) -> Columns:
    columns = dict(entries)
    if len(columns) < len(entries):
        twice = next(column for position, column in entries if columns[position] != column)
        raise InputError(
            f"the column `{header[twice]}` is given twice; number the entries of an array from 1"
        )
    # Headings may count from 0, as in x0, x1.
    first = min(1, *(min(position, default=1) for position in columns))
    spans = [range(first, max(axis) + 1) for axis in zip(*columns, strict=True)]
    if prod(map(len, spans)) != len(columns):
        gap = next(p for p in product(*(span[: len(columns) + 1] for span in spans)) if p not in columns)
        raise InputError(f"the header has no column for `{name}{list(gap)}`")
    return Columns(tuple(map(len, spans)), [columns[position] for position in product(*spans)])
