"""The picture of a series and its segments."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from kcomplex.families.segments.result import SegmentSelection
from kcomplex.plots.canvas import BLUE, COLOURS, GREY, RED, SKY, axes_for, label
from kcomplex.plots.dates import tick_dates

_MOST_POINTS = 4000
_MOST_RULES = 60
_SHOWN_SYMBOLS = 4
_WINDOWS = 200


def plot_segments(selection: SegmentSelection, ax: Axes | None = None) -> Axes:
    """The series, the model of each segment, and a rule at each break, in its range."""
    ax, size = axes_for(ax, 8), len(selection.values)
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
        for place, earliest, latest in selection.break_table[
            ["position", "earliest", "latest"]
        ].to_numpy():
            ax.axvspan(times[earliest - 1], times[latest], color=GREY, alpha=0.15, linewidth=0)
            between = times[place - 1] + (times[place] - times[place - 1]) / 2
            ax.axvline(between, color=GREY, linestyle=":", linewidth=1)
    title = textwrap.fill(label(selection.best.description, 180, keep_end=False), 75)
    ax.set_title(title, loc="left", fontsize="small")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    return ax


def _draw_numbers(
    ax: Axes, selection: SegmentSelection, times: NDArray[Any], ends: NDArray[np.int64]
) -> None:
    assert selection.fitted is not None
    values, fitted = (
        selection.values.reshape(times.size, -1),
        selection.fitted.reshape(times.size, -1),
    )
    if (columns := values.shape[1]) > 1:  # Each on its own scale, one above another.
        low, span = np.nanmin(values, axis=0), np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
        lifts = columns - 1 - np.arange(columns)
        values, fitted = (
            0.9 * (each - low) / np.where(span, span, 1) + lifts for each in (values, fitted)
        )
        ax.set_yticks(lifts + 0.45, [label(name, 20) for name in selection.names])
    else:
        ax.set_ylabel(label(selection.names[0]))
    own = "line" if selection.kind == "trend" else "mean"
    for column, (series, levels) in enumerate(zip(values.T, fitted.T, strict=True)):
        shown, hidden = _extremes(series), "_" * bool(column)
        ax.plot(times[shown], series[shown], color=SKY, linewidth=0.7, label=f"{hidden}series")
        ax.plot(times[ends], levels[ends], color=BLUE, linewidth=2, label=hidden + own)
    if selection.kind == "variance" and columns == 1:
        band = 2 * np.repeat(selection.best.estimates["scales"], 2)
        for sign, name in ((1, "± 2σ"), (-1, None)):
            ax.plot(times[ends], fitted[ends, 0] + sign * band, color=RED, linewidth=1, label=name)
    outliers = selection.outliers[:: 1 + len(selection.outliers) // _MOST_POINTS]
    if outliers and columns == 1:
        ax.plot(times[outliers], values[outliers, 0], "x", color=RED, markersize=4, label="outlier")


def _extremes(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """Of a long series, the places of each stretch's extremes: the line looks the same."""
    width = -(-values.size // _MOST_POINTS)
    stretches = values[: values.size // width * width].reshape(-1, width)
    lows, highs = np.nan_to_num(stretches, nan=np.inf), np.nan_to_num(stretches, nan=-np.inf)
    extremes = np.sort([lows.argmin(axis=1), highs.argmax(axis=1)], axis=0).T
    return np.asarray(extremes + width * np.arange(len(stretches))[:, None]).ravel()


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
