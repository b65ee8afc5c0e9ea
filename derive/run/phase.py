"""Phase portraits: the field, a trajectory, V's level sets, and a proved region of attraction."""

from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import ndimage

from derive.examples.script import read_by
from derive.kernel.stability import Lyapunov
from derive.model.errors import InputError
from derive.model.expr import Change, Expr, Rate
from derive.model.model import Claim
from derive.model.text import text
from derive.prove.verdict import Verdict
from derive.run.measure import Measure
from derive.run.plane import Entry, Grid, Window, entries_of, window_around
from derive.run.settings import option
from derive.run.start import Start, as_floats

FINE, STREAMS, ARROWS = 241, 41, 19
LARGEST, RUNAWAY = 1e100, 1000
FIELD, LEVELS, REGION, EDGE, PATH = "#9aa3ad", "#2c6fb3", "#d5eed8", "#2e7d3c", "#c8372d"


@dataclass(frozen=True)
class Attraction:
    """What a proved `stable` claim says at the run's own constants."""

    function: Expr
    level: Expr | None  # None if the claim is global
    centre: Mapping[str, Any]
    fences: tuple[Expr, ...]  # the region lies where none of these is positive


def state_entries(start: Start) -> list[Entry]:
    entries = entries_of({name: start.shape(name) for name in start.targets if name not in start.clocks})
    if len(entries) < 2:
        raise InputError("a phase portrait needs a state of two entries or more; use --plot", option("phase"))
    return entries


def applies(claim: Claim, start: Start) -> bool:
    """Whether the claim is about this rule, and its `set` and `given` hold for the run's constants."""
    known = {**start.sizes, **start.values}
    if claim.stable != start.rule or claim.expect != "proved" or start.missing(*claim.given):
        return False
    if not all(np.array_equal(known.get(name, np.nan), as_floats(v)) for name, v in claim.fixed.items()):
        return False
    if any(known.get(name) != size for name, size in claim.sizes.items()):
        return False
    if not start.model.reach(*claim.given).isdisjoint([*start.targets, *start.rows]):
        return False
    return not claim.given or all(each.all() for each in Measure(start.model, claim.given, ())(known, {}))


def attraction_of(claim: Claim, verdict: Verdict, start: Start) -> Attraction | None:
    function, level = verdict.found.get("V", claim.lyapunov), verdict.found.get("level")
    if verdict.verdict != "proved" or not isinstance(function, Expr) or start.missing(function):
        return None
    if claim.within and not isinstance(level, Expr):
        return None
    at = {n: as_floats(claim.at[n]) if n in claim.at else np.zeros(start.shape(n)) for n in start.targets}
    fences = verdict.evidence.fences if isinstance(verdict.evidence, Lyapunov) else ()
    return Attraction(function, level if claim.within else None, at, fences)


def _in_view(path: Any, region: Any | None) -> Any:
    """A path that runs away is cut off, so that it does not dwarf the rest."""
    distances = np.abs(path - path[0]).max(axis=1)
    if region is not None:
        return path[distances <= 1.5 * np.abs(region - path[0]).max()]
    usual = np.median(distances)
    return path[distances <= 4 * usual] if distances.max() > RUNAWAY * usual > 0 else path


class Portrait:
    def __init__(self, start: Start, function: Expr | None, attraction: Attraction | None) -> None:
        self._start, self._attraction = start, attraction
        entries = state_entries(start)
        self._axes, self._is_whole = entries[:2], len(entries) == 2
        self._function = attraction.function if attraction else function
        self._values = {**start.sizes, **start.values}
        self._varying = list(dict.fromkeys(each.name for each in self._axes))
        if self._function and not (
            self._is_whole and start.model.reach(self._function).isdisjoint(start.rows)
        ):
            self._function = self._attraction = None
        if self._function is not None:
            self._height = Measure(start.model, [self._function], self._varying)
            self._fences = Measure(start.model, attraction.fences if attraction else (), self._varying)

    def _heights(self, window: Window) -> tuple[Grid, Any]:
        grid = Grid(self._axes, self._values, window, FINE)
        return grid, grid.shaped(self._height(self._values, grid.points)[0])

    def _inside(self, window: Window, centre: Any, level: float) -> tuple[Grid, Any, Any]:
        """The part of V < level around the centre."""
        grid, heights = self._heights(window)
        inside = heights < level
        for fence in self._fences(self._values, grid.points):
            inside &= grid.shaped(fence) <= 0
        labels, _ = ndimage.label(inside)
        column, row = np.rint((centre - window[0]) / (window[1] - window[0]) * (FINE - 1)).astype(int)
        return grid, heights, (labels == labels[row, column]) & (labels > 0)

    def _extent(self, centre: Any, level: float) -> Any:
        """Two corners of a box around the region."""
        radius = np.ones(2)
        for _ in range(16):
            grid, _, inside = self._inside((centre - radius, centre + radius), centre, level)
            points = np.array([centre, *np.column_stack([grid.x[inside], grid.y[inside]])])
            reach = np.abs(points - centre).max(axis=0) / radius
            if reach.min() > 0.1 and reach.max() < 0.99:
                break
            radius = radius * np.where(reach >= 0.99, 2.5, np.where(reach <= 0.1, 0.2, 1))
        return np.array([points.min(axis=0), points.max(axis=0)])

    def figure(self, path: Any | None, title: str) -> Figure:
        """`path` has a row for each recorded state."""
        figure = Figure(figsize=(6, 5.4))
        panel = figure.subplots()
        keys: list[Any] = []
        points = []
        attraction, level, centre = self._attraction, None, None
        if attraction:
            centre = np.array([attraction.centre[each.name][each.position] for each in self._axes])
            if attraction.level is not None:
                level = float(Measure(self._start.model, [attraction.level], ())(self._values, {})[0][0])
                points.append(self._extent(centre, level))
            else:
                points.append(centre + np.array([[-1.5, -1.5], [1.5, 1.5]]) * (path is None))
        if path is not None:
            path = np.clip(path, -LARGEST, LARGEST)
            points.append(_in_view(path, points[0] if level is not None else None))
        window = window_around(np.concatenate(points), 0.25)
        if level is not None:
            keys += self._draw_region(panel, window, centre, level)
        elif self._function is not None:
            keys.append(self._draw_levels(panel, *self._heights(window)))
        if self._is_whole and self._start.model.reach(*read_by(self._start.assignments)).isdisjoint(
            self._start.rows
        ):
            self._draw_field(panel, window)
        if centre is not None:
            label = "equilibrium" + ", proved globally stable" * (level is None)
            keys += panel.plot(*centre, "k*", markersize=9, zorder=5, label=label)
        if path is not None:
            marker = "" if self._start.is_flow else "."
            label = "simulated path" + " (a projection)" * (not self._is_whole)
            keys += panel.plot(*path.T, color=PATH, marker=marker, linewidth=1.3, zorder=4, label=label)
            keys += panel.plot(*path[:1].T, "o", color=PATH, fillstyle="none", zorder=4, label="start")
        low, high = window
        panel.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        panel.set(xlabel=self._axes[0].label, ylabel=self._axes[1].label)
        panel.set_title(title, wrap=True)
        figure.legend(handles=keys, loc="outside lower center", ncols=2)
        return figure

    def _draw_region(self, panel: Any, window: Window, centre: Any, level: float) -> list[Any]:
        grid, heights, inside = self._inside(window, centre, level)
        # Other parts of V < level are not proved, so they are lifted out of it.
        lifted = np.where(inside | (heights >= level), np.clip(heights, 0, 2 * level), 2 * level)
        panel.contourf(grid.x, grid.y, lifted, [-level, level], colors=REGION)
        panel.contour(grid.x, grid.y, lifted, [level], colors=EDGE, linewidths=1.3)
        shown = f"{level:g}" if float(f"{level:g}") == level else f"about {level:.4g}"
        patch = Patch(facecolor=REGION, edgecolor=EDGE, label=f"proved region of attraction, V < {shown}")
        return [patch, self._draw_levels(panel, grid, lifted, level * np.array([0.05, 0.2, 0.45, 0.7]))]

    def _draw_field(self, panel: Any, window: Window) -> None:
        start = self._start
        motion = [(Rate if start.is_flow else Change)(each.expr, start.rule) for each in self._axes]
        grid = Grid(self._axes, self._values, window, STREAMS if start.is_flow else ARROWS)
        found = Measure(start.model, motion, self._varying)(self._values, grid.points)
        across, up = (np.ma.masked_invalid(grid.shaped(each)) for each in found)
        if start.is_flow:
            panel.streamplot(
                grid.x, grid.y, across, up, color=FIELD, density=0.8, linewidth=0.6, arrowsize=0.8
            )
        else:
            panel.quiver(grid.x, grid.y, across, up, color=FIELD, angles="xy", width=0.003)

    def _draw_levels(self, panel: Any, grid: Grid, heights: Any, levels: Any = None) -> Line2D:
        if (finite := heights[np.isfinite(heights)]).size:
            levels = np.quantile(finite, np.linspace(0.12, 0.95, 7) ** 2) if levels is None else levels
            rounded = sorted({float(f"{each:.2g}") for each in levels})
            lines = panel.contour(grid.x, grid.y, heights, rounded, colors=LEVELS, linewidths=0.7)
            panel.clabel(lines, fmt="%g", fontsize=7)
        name = text(self._function) if self._function and not self._attraction else "V"
        return Line2D([], [], color=LEVELS, linewidth=0.7, label=f"level sets of {shorten(name, 40)}")
