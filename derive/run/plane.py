"""Two entries of a model's symbols as the axes of a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.model.expr import Expr, Ref, lift
from derive.model.text import text

Window = tuple[Any, Any]  # the lower corner and the upper


@dataclass(frozen=True)
class Entry:
    name: str
    position: tuple[int, ...]  # from 0

    @property
    def expr(self) -> Expr:
        return Ref(self.name, tuple(lift(p + 1) for p in self.position))

    @property
    def label(self) -> str:
        return text(self.expr)

    def of(self, rows: Mapping[str, Any]) -> Any:
        return rows[self.name][:, *self.position]


def entries_of(shapes: Mapping[str, tuple[int, ...]]) -> list[Entry]:
    return [Entry(name, position) for name, shape in shapes.items() for position in np.ndindex(shape)]


def window_around(points: Any, margin: float) -> Window:
    """`points` has two columns."""
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.maximum(high - low, (high - low).max() / 1000)
    span = np.where(span > 1e-9 * np.abs(high), span, np.maximum(np.abs(high), 1))
    return low - margin * span, high + margin * span


class Grid:
    """Points over a window. The symbols' other entries are as in `values`."""

    def __init__(self, axes: Sequence[Entry], values: Mapping[str, Any], window: Window, count: int) -> None:
        self.x, self.y = np.meshgrid(*np.linspace(*window, count).T)
        self.points = {
            each.name: np.repeat(np.asarray(values[each.name], float)[None], self.x.size, 0) for each in axes
        }
        for entry, coordinate in zip(axes, (self.x, self.y), strict=True):
            entry.of(self.points)[:] = coordinate.ravel()

    def shaped(self, values: Any) -> Any:
        return np.broadcast_to(values, self.x.size).reshape(self.x.shape)
