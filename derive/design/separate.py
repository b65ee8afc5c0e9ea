"""A user's own labelled points: are they linearly separable, and which network classifies them?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from derive.design.hyperplane import Overlap, Unit, Vector, decide
from derive.design.network import Network, build_network, units_by_regions
from derive.design.starter import rendered
from derive.evaluate.numbers import exact
from derive.examples.tables import Table, read_table
from derive.model.errors import InputError, Place, suggestion

MAX_NETWORK_POINTS = 1_000  # checking the network takes the square of this

_NEGATIVE_WORDS = ("false", "no", "n", "negative", "neg", "-", "off")
_LABEL_NAMES = ("label", "class", "target")
_LONGEST_LINE = 300
_ROW_NAMES = ("", "id", "index", "row", "#")


@dataclass(frozen=True)
class Separation:
    points: tuple[Vector, ...]
    signs: tuple[int, ...]
    labels: tuple[str, str]  # the classes -1 and +1, as they were written
    answer: Unit | Overlap
    network: Network | None
    columns: tuple[str, ...]
    rows: tuple[str, ...]  # how each point is named: by its line, or its position

    @property
    def separable(self) -> bool:
        return isinstance(self.answer, Unit)

    @property
    def distinct(self) -> int:
        return len(set(self.points))

    @property
    def no_network_because(self) -> str:
        if self.network:
            return ""
        if clash := _clash(self.points, self.signs):
            return f"{self.rows[clash[0]]} and {self.rows[clash[1]]} are one point with both labels"
        return f"it is built for at most {MAX_NETWORK_POINTS:,} distinct points"

    def as_json(self) -> dict[str, Any]:
        """Numbers are exact, so they are strings."""

        def unit(each: Unit) -> dict[str, Any]:
            return {"weights": list(map(_written, each.weights)), "threshold": _written(each.threshold)}

        certificate = None
        if isinstance(self.answer, Overlap):
            shares = [
                {"row": n + 1, "sign": self.signs[n], "share": _written(x)}
                for n, x in self.answer.shares.items()
            ]
            certificate = {"point": list(map(_written, self.answer.point)), "shares": shares}
        network = self.network and {
            "hidden": list(map(unit, self.network.hidden)),
            "output": unit(self.network.output),
        }
        return {
            "points": len(self.points),
            "distinct": self.distinct,
            "columns": list(self.columns),
            "labels": {"negative": self.labels[0], "positive": self.labels[1]},
            "separable": self.separable,
            "separator": unit(self.answer) if isinstance(self.answer, Unit) else None,
            "certificate": certificate,
            "hidden_units": {"upper": self.distinct - 1, "by_regions": self._by_regions},
            "network": network,
            "no_network_because": self.no_network_because,
        }

    @property
    def _by_regions(self) -> int:
        return units_by_regions(self.distinct, len(self.columns))

    def summary(self) -> str:
        negative, positive = self.labels
        lines = [
            f"{len(self.points)} points in {', '.join(self.columns)}: "
            f"{self.signs.count(1)} labelled {positive} and {self.signs.count(-1)} labelled {negative}."
        ]
        if isinstance(self.answer, Unit):
            net = _combination(zip(self.answer.weights, self.columns, strict=True))
            lines += [
                f"Separable. The label is {positive} exactly where",
                f"  {net} > {_written(self.answer.threshold)}",
            ]
        else:
            lines += self._overlap_lines(self.answer)
        lines.append(
            f"Hidden units: at most {self.distinct - 1} for any labels on {self.distinct} distinct points; "
            f"counting regions suggests {self._by_regions}, which is no guarantee either way."
        )
        lines.append(
            f"Built a network with {len(self.network.hidden)} hidden unit(s), and checked it on every point."
            if self.network
            else f"No network was built: {self.no_network_because}."
        )
        return "\n".join(lines)

    def _overlap_lines(self, overlap: Overlap) -> list[str]:
        point = ", ".join(map(_written, overlap.point))
        exact_lines = [f"Not separable. The point ({point}) is a mix of each class:"]
        brief_lines = [
            "Not separable. These points of each class mix to the same point (--json has the shares):"
        ]
        for sign, label in ((1, self.labels[1]), (-1, self.labels[0])):
            own = {self.rows[n]: share for n, share in overlap.shares.items() if self.signs[n] == sign}
            exact_lines.append(f"  {label}: {_combination((x, f'({row})') for row, x in own.items())}")
            brief_lines.append(f"  {label}: {', '.join(own)}")
        return exact_lines if max(map(len, exact_lines)) <= _LONGEST_LINE else brief_lines

    def model_text(self) -> str:
        """The separator, or else the network, as a model whose example replays every point."""
        hidden: tuple[Unit, ...]
        if isinstance(self.answer, Unit):
            hidden, output = (), self.answer
        elif self.network:
            hidden, output = self.network.hidden, self.network.output
        else:
            raise InputError(f"the points are not separable and have no network: {self.no_network_because}")
        return rendered("classifier.toml.jinja", result=self, hidden=hidden, output=output, toml=_toml)


def _written(number: Fraction) -> str:
    """Python refuses to print very long integers."""
    return str(exact(number))


def _toml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return str(value) if value.denominator == 1 and abs(value) < 2**63 else f'"{value}"'


def _combination(terms: Iterable[tuple[Fraction, str]]) -> str:
    parts = [
        f"{'-' if x < 0 else '+'} {f'{_written(abs(x))}*' * (abs(x) != 1)}{name}" for x, name in terms if x
    ]
    text = " ".join(parts)
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def _clash(points: Sequence[Vector], signs: Sequence[int]) -> tuple[int, int] | None:
    first: dict[Vector, int] = {}
    return next(
        ((first[p], n) for n, p in enumerate(points) if signs[first.setdefault(p, n)] != signs[n]), None
    )


def _label_key(label: str) -> tuple[int, Any]:
    """Spellings of one label share a key, and the class -1 has the lower key."""
    word = label.strip().casefold().replace("−", "-")
    try:
        return 0, Fraction(float(word.replace(",", ".")))
    except ValueError, OverflowError:
        return 1 + (word not in _NEGATIVE_WORDS), word


def _fraction(value: Any) -> Fraction:
    try:
        return Fraction(str(value))
    except ValueError, ZeroDivisionError:
        raise InputError(f"`{value}` is not a finite number") from None


def separate_points(points: Iterable[Iterable[Any]], labels: Iterable[Any]) -> Separation:
    """Of the two labels, the larger is the class +1. A float stands for the decimal that it prints as."""
    exact_points, words = tuple(tuple(map(_fraction, point)) for point in points), list(map(str, labels))
    if len(words) != len(exact_points):
        raise InputError(f"there are {len(exact_points)} points, but {len(words)} labels")
    classes = {_label_key(word): word for word in reversed(words)}
    if len(classes) != 2:
        seen = ", ".join(f"`{word[:20]}`" for word in list(classes.values())[::-1][:5])
        raise InputError(f"there must be two different labels, but there are {len(classes)}: {seen}")
    if len({len(point) for point in exact_points}) != 1 or not exact_points[0]:
        raise InputError("the points must all have the same number of coordinates, at least one")
    negative, positive = sorted(classes)
    signs = tuple(1 if _label_key(word) == positive else -1 for word in words)
    distinct = dict(zip(exact_points, signs, strict=True))
    can_build = len(distinct) <= MAX_NETWORK_POINTS and not _clash(exact_points, signs)
    return Separation(
        exact_points,
        signs,
        (classes[negative], classes[positive]),
        decide(exact_points, signs),
        build_network(list(distinct), list(distinct.values())) if can_build else None,
        tuple(f"x{i + 1}" for i in range(len(exact_points[0]))),
        tuple(f"point {n + 1}" for n in range(len(signs))),
    )


def _label_column(table: Table, label: str | None) -> int:
    names = [name.casefold() for name in table.header]
    if label is None:
        return next((n for n, name in enumerate(names) if name in _LABEL_NAMES), table.width - 1)
    if label.casefold() in names:
        return table.header.index(label) if label in table.header else names.index(label.casefold())
    if label.isdecimal() and len(label) < 10 and 1 <= int(label) <= table.width:
        return int(label) - 1
    mend = (
        suggestion(label, table.header) or f"; give a name from the header, or a number up to {table.width}"
    )
    raise InputError(f"there is no column `{label}`{mend}", Place(table.file))


def separate(path: str | Path, label: str | None = None) -> Separation:
    """A table with a point in each row. `label` names or numbers the labels' column.

    By default that is the column headed `label`, `class` or `target`, or else the last.
    A first column that is headed `id`, `index`, `row` or nothing only names the rows.
    """
    table = read_table(path)
    target = _label_column(table, label)
    start = int(bool(table.header) and table.header[0].casefold() in _ROW_NAMES)
    if not (columns := [column for column in range(start, table.width) if column != target]):
        raise InputError("the table needs a column of coordinates beside the labels", Place(table.file))
    labels = [str(row[target]) for row in table.rows]
    for row in (
        row for row, word in enumerate(labels) if word.casefold() in ("", "nan", "na", "n/a", "#n/a")
    ):
        raise InputError("the label is missing; fill it in, or delete the row", table.place(row, target))
    points = table.exact(columns)
    try:
        result = separate_points(points, labels)
    except InputError as error:
        place = replace(table.place(0, target), line=0)
        raise InputError(
            f"{error.cause}; if another column holds the labels, name it with --label", place
        ) from None
    names = tuple(table.header[column] for column in columns) if table.header else result.columns
    return replace(result, columns=names, rows=tuple(f"line {line}" for line in table.lines))
