"""The picture of a chosen curve."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from kcomplex.families.curves.select import CurveSelection
from kcomplex.plots.canvas import BLUE, GREY, axes_for, label
from kcomplex.plots.dates import tick_dates

_MOST_POINTS = 20_000
_CURVE_POINTS = 1500
_BAND_STDS = 1.96


def plot_curve(selection: CurveSelection, ax: Axes | None = None) -> Axes:
    """The points and the predicted curve, with 95% bands for the curve and for new points."""
    ax, x = axes_for(ax), selection.x
    order = np.argsort(x, kind="stable")
    x, y = x[order], selection.y[order]
    along = _spread(x)
    mean, std = selection.predict(along, return_std=True)
    curve_std = std * np.sqrt(np.maximum(1 - np.square(selection.noise_std / (std + 1e-300)), 0))
    if x.dtype.kind == "m":  # Matplotlib draws no durations.
        unit = selection.x_unit
        x, along = x / unit, along / unit
    elif x.dtype.kind == "M":
        tick_dates(ax)

    shown = np.random.default_rng(0).permutation(x.size)[:_MOST_POINTS]
    name = "data" if x.size <= _MOST_POINTS else f"{_MOST_POINTS:,} of {x.size:,} points"
    size = float(np.clip(3000 / x.size, 1, 14))
    ax.scatter(x[shown], y[shown], size, GREY, linewidths=0, label=name, rasterized=size < 2)
    for width, alpha, name in (
        (std, 0.12, "95% of new points"),
        (curve_std, 0.35, "95% for the curve"),
    ):
        low, high = mean - _BAND_STDS * width, mean + _BAND_STDS * width
        ax.fill_between(along, low, high, color=BLUE, alpha=alpha, linewidth=0, label=name)
    mixed = selection.criterion == "mixture"
    name = "the mixture's average" if mixed else f"{selection.criterion}'s choice"
    ax.plot(along, mean, color=BLUE, marker="o" if along.size == 1 else "", label=name)
    best = selection.best
    ax.set_title(label(f"best: {best.family} of order {best.order}, {best.bits:,.0f} bits", 70))
    ax.set(xlabel="x", ylabel="y")
    ax.legend(fontsize="small")
    return ax


def _spread(x: NDArray[Any]) -> NDArray[Any]:
    """Even places over the range of sorted x, and some of x itself, where a spike may be."""
    shares = np.linspace(0, 1, _CURVE_POINTS)
    if x.dtype.kind in "Mm":
        x = x.astype(np.result_type(x.dtype, f"{x.dtype.kind}8[ms]"))
        even = x[0] + (x[-1] - x[0]) * shares
    else:
        even = np.clip(x[0] * (1 - shares) + x[-1] * shares, x[0], x[-1])
    return np.union1d(even, x[:: -(-x.size // _CURVE_POINTS)])
