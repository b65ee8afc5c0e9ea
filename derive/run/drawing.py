"""Figures: their common look, curves over time, and their bytes."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import rc_context, style
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from derive.run.result import History

MAX_CURVES, MAX_LABELS = 60, 10
LOGARITHMIC_SPAN = 1000
LOOK: dict[str, Any] = {
    "text.parse_math": False,  # a name is text, whatever signs it holds
    "svg.fonttype": "none",
    "svg.hashsalt": "derive",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
}
UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": dict.fromkeys(("CreationDate", "Creator", "Producer")),
    "png": {"Software": None},
}


@contextmanager
def look() -> Iterator[None]:
    """Figures are made and rendered inside this."""
    with style.context("default"), rc_context(LOOK), warnings.catch_warnings(), np.errstate(all="ignore"):  # type: ignore[arg-type]
        warnings.simplefilter("ignore", UserWarning)
        yield


def rendered(figure: Figure, kind: str) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, metadata=UNDATED[kind])
    return stream.getvalue()


def over_time(history: History, title: str) -> Figure:
    """One panel for each expression."""
    names = list(history.series)
    figure = Figure(figsize=(6.4, 1.3 + 1.9 * len(names)))
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for panel, name in zip(panels, names, strict=True):
        values = np.where(np.abs(history.series[name]) < 1e150, history.series[name], np.nan)
        curves = dict(list(History("", None, {name: values}).entries(name).items())[:MAX_CURVES])
        is_short = history.unit != "time" and len(history.times) <= 50
        for label, curve in curves.items():
            panel.plot(history.times, curve, marker="o" if is_short else "", markersize=3, label=label)
        finite = values[np.isfinite(values)]
        if finite.size and 0 < finite.min() < finite.max() / LOGARITHMIC_SPAN:
            panel.set_yscale("log")
            panel.yaxis.set_major_formatter("{x:g}")
        if 1 < len(curves) <= MAX_LABELS:
            panel.legend(loc="upper left", bbox_to_anchor=(1, 1))
        panel.set_ylabel(name + f" (first {MAX_CURVES} entries)" * (values[0].size > MAX_CURVES))
        panel.grid(alpha=0.25)
    if history.unit != "time" and history.times[-1] >= 1:
        panels[-1].xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    panels[-1].set_xlabel(history.unit)
    panels[0].set_title(title, wrap=True)
    return figure
