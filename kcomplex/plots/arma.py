"""The picture of an ARMA selection: the series, its predictions and a forecast."""

import numpy as np
from matplotlib.axes import Axes

from kcomplex.families.arma.select import ArmaSelection
from kcomplex.plots.canvas import BLUE, GREY, ORANGE, axes_for

_MOST_SHOWN = 300  # With more, the predictions could not be told from the values.
_LEVEL = 0.95


def plot_arma(selection: ArmaSelection, ax: Axes | None = None) -> Axes:
    """The last values with their one-step predictions, then a forecast with its interval."""
    ax, values = axes_for(ax), selection.values
    shown = np.arange(max(0, values.size - _MOST_SHOWN), values.size)
    ahead = values.size + np.arange(max(2, shown.size // 8))
    mean, lower, upper = selection.forecast(ahead.size, level=_LEVEL)
    name = "series" if shown.size == values.size else f"last {shown.size} values"
    ax.plot(shown, values[shown], ".-", color=GREY, linewidth=0.7, markersize=3, label=name)
    predicted = selection.fitted[shown]
    ax.plot(shown, predicted, color=BLUE, linewidth=1, label="one-step prediction")
    if outliers := [each for each in selection.outliers if each >= shown[0]]:
        ax.plot(outliers, values[outliers], "x", color=ORANGE, label="left out")
    ax.fill_between(ahead, lower, upper, color=ORANGE, alpha=0.25, linewidth=0)
    ax.plot(ahead, mean, color=ORANGE, label=f"forecast, {_LEVEL:.0%} interval")
    ax.set(xlabel="index", ylabel="value", title=selection.best.description)
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top + 0.12 * (top - bottom))
    ax.legend(loc="upper left", ncols=2 if outliers else 3, fontsize="small", frameon=False)
    return ax
