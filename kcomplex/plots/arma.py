"""The picture of an ARMA selection: the series, its predictions and a forecast."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from kcomplex.families.arma.result import ArmaSelection
from kcomplex.plots.canvas import BLUE, GREY, ORANGE, axes_for, label

_MOST_SHOWN = 300  # With more, the predictions could not be told from the values,
_SEASONS_SHOWN = 4  # but so many seasons are shown in any case.
_LEVEL = 0.95
_TITLE_LETTERS = 64


def plot_arma(selection: ArmaSelection, ax: Axes | None = None, steps: int | None = None) -> Axes:
    """The last values with their one-step predictions, then a forecast with its interval."""
    ax, values, period = axes_for(ax), selection.values.astype(np.float64), selection.period
    first = max(0, values.size - max(_MOST_SHOWN, _SEASONS_SHOWN * period))
    steps = max(2, (values.size - first) // 8, period) if steps is None else steps
    mean, lower, upper = selection.forecast(steps, level=_LEVEL)
    times, ahead = np.arange(values.size), values.size + np.arange(steps)
    if selection.index is not None:
        times, ahead = _drawable(selection.index), _drawable(mean.index)
    outliers = [each for each in selection.outliers if each >= first]
    left_out, values[outliers] = values[outliers], np.nan
    name = f"last {values.size - first:,} values" if first else "series"
    ax.plot(
        times[first:], values[first:], ".-", color=GREY, linewidth=0.7, markersize=3, label=name
    )
    # Until the differences can be taken, a prediction is only the value before.
    start = max(first, selection.differences + selection.seasonal_order[1] * period)
    predicted = selection.fitted[start:]
    ax.plot(times[start:], predicted, color=BLUE, linewidth=1, label="one-step prediction")
    ax.fill_between(ahead, lower, upper, color=ORANGE, alpha=0.25, linewidth=0)
    ax.plot(ahead, np.asarray(mean), color=ORANGE, label=f"forecast, {_LEVEL:.0%} interval")
    if times.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator())
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    across = "index" if selection.index is None else selection.index.name or "time"
    ax.set(
        xlabel=label(across), ylabel=label("value" if selection.name is None else selection.name)
    )
    ax.set_title(textwrap.fill(selection.best.description, _TITLE_LETTERS))
    bottom, top = ax.get_ylim()
    if outliers:  # Those that would flatten the rest are drawn at the edge.
        heights = np.clip(np.nan_to_num(left_out, nan=top), bottom, top)
        ax.plot(times[outliers], heights, "x", color=ORANGE, clip_on=False, label="left out")
    ax.set_ylim(bottom, top + 0.12 * (top - bottom))
    ax.legend(loc="upper left", ncols=2 if outliers else 3, fontsize="small", frameon=False)
    return ax


def _drawable(index: Any) -> Any:
    """Periods as dates, dates on their local clock, and durations in days."""
    index = index.to_timestamp() if hasattr(index, "to_timestamp") else index
    times = np.asarray(index.tz_localize(None) if index.dtype.kind == "M" else index)
    return times / np.timedelta64(1, "D") if times.dtype.kind == "m" else times
