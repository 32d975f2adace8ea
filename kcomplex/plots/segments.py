"""The picture of a series and its segments."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from kcomplex.families.segments.select import SegmentSelection
from kcomplex.plots.canvas import BLUE, COLOURS, GREY, RED, SKY, axes_for, label
from kcomplex.plots.dates import tick_dates

_MOST_POINTS = 4000
_MOST_RULES = 60
_SHOWN_SYMBOLS = 4
_WINDOWS = 200


def plot_segments(selection: SegmentSelection, ax: Axes | None = None) -> Axes:
    """The series, the model of each segment, and a rule at each break."""
    ax, size = axes_for(ax, 8), selection.values.size
    times, index = np.arange(size), selection.index
    ax.set_xlabel("index")
    if index is not None and index.dtype.kind in "iufM" and index.is_monotonic_increasing:
        times = np.asarray(index.tz_localize(None) if index.dtype.kind == "M" else index)
        ax.set_xlabel(label(index.name or ("time" if index.dtype.kind == "M" else "index")))
    if times.dtype.kind == "M":
        tick_dates(ax)
    bounds = np.array([0, *selection.breaks, size])
    ends = np.column_stack([bounds[:-1], bounds[1:] - 1]).ravel()
    symbols = selection.best.estimates["shares"].shape[1] if selection.kind == "symbols" else 0
    draw = _draw_symbols if selection.precision is None or symbols == 2 else _draw_numbers
    draw(ax, selection, times, ends)
    if bounds.size <= _MOST_RULES:
        for place in selection.breaks:
            between = times[place - 1] + (times[place] - times[place - 1]) / 2
            ax.axvline(between, color=GREY, linestyle=":", linewidth=1)
    ax.set_title(label(selection.best.description, 110), loc="left", fontsize="small")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    return ax


def _draw_numbers(
    ax: Axes, selection: SegmentSelection, times: NDArray[Any], ends: NDArray[np.int64]
) -> None:
    values, fitted = selection.values, selection.fitted
    assert fitted is not None
    # Of a long series, each stretch's extremes: the line looks the same.
    width = -(-values.size // _MOST_POINTS)
    stretches = values[: values.size // width * width].reshape(-1, width)
    extremes = np.sort([stretches.argmin(axis=1), stretches.argmax(axis=1)], axis=0).T
    shown = (extremes + width * np.arange(len(stretches))[:, None]).ravel()
    ax.plot(times[shown], values[shown], color=SKY, linewidth=0.7, label="series")
    own = "line" if selection.kind == "trend" else "mean"
    ax.plot(times[ends], fitted[ends], color=BLUE, linewidth=2, label=own)
    if selection.kind == "variance":
        band = 2 * np.repeat(selection.best.estimates["scales"], 2)
        for sign, name in ((1, "± 2σ"), (-1, None)):
            ax.plot(times[ends], fitted[ends] + sign * band, color=RED, linewidth=1, label=name)
    if outliers := selection.outliers[:: 1 + len(selection.outliers) // _MOST_POINTS]:
        ax.plot(times[outliers], values[outliers], "x", color=RED, markersize=4, label="outlier")
    ax.set_ylabel(label(selection.name))


def _draw_symbols(
    ax: Axes, selection: SegmentSelection, times: NDArray[Any], ends: NDArray[np.int64]
) -> None:
    size, estimates = selection.values.size, selection.best.estimates
    edges = np.linspace(0, size, min(_WINDOWS, 1 + size // 20) + 1).astype(np.int64)
    counts = selection.symbol_counts(edges)
    shares, middles = estimates["shares"], times[(edges[:-1] + edges[1:]) // 2]
    commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:_SHOWN_SYMBOLS].tolist()
    for symbol, colour in zip([1] if counts.shape[1] == 2 else commonest, COLOURS, strict=False):
        ax.plot(middles, counts[:, symbol] / np.diff(edges), ".", color=colour, alpha=0.4)
        name = estimates["symbols"][symbol : symbol + 1]
        name = label(repr(name[0] if isinstance(name, tuple) else name).removeprefix("b"), 20)
        ax.plot(
            times[ends], np.repeat(shares[:, symbol], 2), color=colour, label=f"share of {name}"
        )
    ax.set_ylabel("share")
