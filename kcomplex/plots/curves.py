"""The picture of a chosen curve."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from kcomplex.coding.cells import LOG
from kcomplex.families.curves.model import CurveModel
from kcomplex.families.curves.result import CurveSelection
from kcomplex.plots.canvas import BLUE, GREY, RED, axes_for, label
from kcomplex.plots.dates import tick_dates

_MOST_POINTS = 20_000
_CURVE_POINTS = 1000
_WIDE_RATIO = 100  # A logarithm that the model chose is drawn as one over a range this wide.


def plot_curve(selection: CurveSelection, ax: Axes | None = None) -> Axes:
    """The points, any outliers, the predicted mean, and the 95% interval for new points."""
    ax, x, y = axes_for(ax), selection.x, selection.y.astype(np.float64)
    usual = np.isfinite(y)
    usual[wild := selection.outliers] = False
    model = selection.best.model
    assert isinstance(model, CurveModel)
    log_y = model.noise.transform.power == LOG and _is_wide(y[usual])
    log_x = log_y or model.axis.frame.transform.power == LOG
    log_x = log_x and x.dtype.kind not in "Mm" and _is_wide(x) and np.median(x) < x.max() / 10
    along = _spread(np.sort(x), log_x)
    mean, (low, high) = selection.predict(along), selection.interval(along)
    if x.dtype.kind == "m":  # Matplotlib draws no durations.
        x, along = x / selection.x_unit, along / selection.x_unit
    elif x.dtype.kind == "M":
        tick_dates(ax)
    if log_x:
        ax.set_xscale("log")
    if log_y:
        ax.set_yscale("log")

    shown = np.random.default_rng(0).permutation(np.flatnonzero(usual))[:_MOST_POINTS]
    name = "data" if x.size <= _MOST_POINTS else f"{shown.size:,} of {x.size:,} points"
    size = float(np.clip(3000 / x.size, 1, 14))
    ax.scatter(x[shown], y[shown], size, GREY, linewidths=0, label=name, rasterized=size < 2)
    ax.fill_between(
        along, low, high, color=BLUE, alpha=0.15, linewidth=0, label="95% of new points"
    )
    ax.plot(along, mean, color=BLUE, marker="o" if along.size == 1 else "", label="predicted mean")
    if wild:
        mark_outliers(ax, x[wild], y[wild])
    lines = (
        model.curve + "; a toss-up" * bool(selection.toss_up),
        model.noise.describe(model.grid),
    )
    ax.set_title("\n".join(label(each, 75, keep_end=False) for each in lines), fontsize="medium")
    across, up = selection.names
    ax.set(xlabel=label(across), ylabel=label(up))
    ax.legend(fontsize="small")
    return ax


def mark_outliers(ax: Axes, x: NDArray[Any], y: NDArray[np.float64]) -> None:
    """Those that would squash the rest stand at the frame, as arrows."""
    low, high = ax.get_ylim()
    room = 0.0 if ax.get_yscale() == "log" else high - low
    below, above = y < low - room, y > high + room
    near, name = ~(below | above), f"{y.size:,} outlier{'s' * (y.size > 1)} set aside"
    ax.scatter(x[near], y[near], 30, RED, marker="x", label=name)
    for far, height, marker in ((below, 0.02, "v"), (above, 0.98, "^")):
        if far.any():
            ax.plot(
                x[far],
                np.full(far.sum(), height),
                marker,
                color=RED,
                transform=ax.get_xaxis_transform(),
                scaley=False,
            )


def _is_wide(values: NDArray[Any]) -> bool:
    return bool(0 < _WIDE_RATIO * float(values.min()) < values.max())


def _spread(x: NDArray[Any], log: bool) -> NDArray[Any]:
    """Even places over the range of sorted x, and some of x itself, where a spike may be."""
    shares = np.linspace(0, 1, _CURVE_POINTS)
    if x.dtype.kind in "Mm":
        x = x.astype(np.result_type(x.dtype, f"{x.dtype.kind}8[ms]"))
        even = x[0] + (x[-1] - x[0]) * shares
    elif log:
        even = np.clip(np.geomspace(x[0], x[-1], _CURVE_POINTS), x[0], x[-1])
    else:
        even = np.clip(x[0] * (1 - shares) + x[-1] * shares, x[0], x[-1])
    return np.union1d(even, x[:: -(-x.size // _CURVE_POINTS)])
