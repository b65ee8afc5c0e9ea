"""Decision boundaries: a model's output over the plane of its two inputs, with the data on top."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter

from derive.model.binding import free_in_order
from derive.model.errors import InputError
from derive.model.expr import Expr
from derive.model.text import text
from derive.run.measure import Measure
from derive.run.plane import Grid, entries_of, window_around
from derive.run.start import Start

FINE = 300
MAX_POINTS, MAX_CLASSES = 2000, 10
MARKERS = "os^Dv<>PXh"


def _classes(rows: Any) -> Any:
    """A single number stands for itself; of several, the largest names the class."""
    flat = rows.reshape(len(rows), -1)
    return flat[:, 0] if flat.shape[1] == 1 else flat.argmax(axis=1) + 1.0


class Boundary:
    def __init__(self, start: Start, output: Expr) -> None:
        """Raises InputError unless the output has two inputs. One that is the same in every row is a bias."""
        start.require(output)
        self._start, self._output = start, output
        reach = start.model.reach(output)
        self._inputs = {name: rows for name, rows in start.rows.items() if name in reach}
        entries = entries_of({name: rows.shape[1:] for name, rows in self._inputs.items()})
        self._axes = (
            entries if len(entries) == 2 else [each for each in entries if np.ptp(each.of(start.rows))]
        )
        if len(self._axes) != 2 or any(start.model.symbols[name].domain.index for name in self._inputs):
            raise InputError(
                f"`{text(output)}` must vary with two columns of the data, not {len(self._axes)}"
            )
        self._target = next((name for name in start.rows if name not in reach), None)

    def figure(self, state: Mapping[str, Any], title: str) -> Figure:
        start = self._start
        values = {**start.sizes, **start.values, **state, **{n: rows[0] for n, rows in self._inputs.items()}}
        points = np.column_stack([each.of(start.rows) for each in self._axes])
        grid = Grid(self._axes, values, window_around(points, 0.25), FINE)
        (outputs,) = Measure(start.model, [self._output], grid.points)(values, grid.points)
        heights = grid.shaped(_classes(outputs))
        labels = _classes(start.rows[self._target]) if self._target else np.zeros(len(points))
        classes = np.unique(labels)
        figure = Figure(figsize=(6, 5.2))
        panel = figure.subplots()
        name = text(self._output).partition("[")[0] if free_in_order(self._output) else text(self._output)
        keys: list[Any] = []
        if self._target and 1 < len(classes) <= MAX_CLASSES:
            colours = colormaps["tab10"](range(len(classes)))
            if outputs[0].size > 1:
                cuts, heights = np.arange(len(classes) - 1) + 0.5, np.searchsorted(classes, heights)
                label = f"the largest entry of {name} changes"
            else:
                cuts = (classes[1:] + classes[:-1]) / 2
                label = f"{name} crosses {', '.join(f'{cut:g}' for cut in cuts)}"
            if len(np.unique(heights)) == 2:  # a threshold's edge would show the grid's steps
                heights = gaussian_filter(heights.astype(float), 1.5, mode="nearest")
            heights = np.clip(heights, cuts[0] - 1e6, cuts[-1] + 1e6)
            panel.contourf(
                grid.x, grid.y, heights, [cuts[0] - 2e6, *cuts, cuts[-1] + 2e6], colors=colours, alpha=0.18
            )
            panel.contour(grid.x, grid.y, heights, cuts, colors="black", linewidths=1.1, linestyles="solid")
            for value, colour, marker in zip(classes, colours, MARKERS, strict=False):
                chosen = points[labels == value][: MAX_POINTS // len(classes)]
                legend = (
                    f"{self._target} = {value:g}"
                    if start.rows[self._target][0].size == 1
                    else f"class {value:g}"
                )
                keys += panel.plot(*chosen.T, marker, color=colour, markeredgecolor="white", label=legend)
            keys.append(Line2D([], [], color="black", linewidth=1.1, label=label))
            figure.legend(handles=keys, loc="outside lower center", ncols=min(len(keys), 4))
        else:
            shades = panel.contourf(grid.x, grid.y, heights, 20)
            figure.colorbar(shades, label=name)
            tints = shades.to_rgba(labels[:MAX_POINTS]) if self._target else "black"
            panel.scatter(points[:MAX_POINTS, 0], points[:MAX_POINTS, 1], c=tints, edgecolors="white")
        panel.set(xlabel=self._axes[0].label, ylabel=self._axes[1].label)
        panel.set_title(title, wrap=True)
        return figure
