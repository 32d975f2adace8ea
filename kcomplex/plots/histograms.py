"""The picture of a chosen histogram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter, date2num

from kcomplex.families.histogram.select import HistogramSelection
from kcomplex.plots.canvas import BLUE, GREY, SKY, axes_for, label

_MOST_MARKS = 500
_DURATIONS = {"days": "D", "hours": "h", "minutes": "m", "seconds": "s", "milliseconds": "ms"}
_LONG_TAILS = 60  # A range of this many times the middle half's needs logarithmic axes.
_TALL_SPIKE = (
    50  # So does a density of this many times that which a quarter of the values lie under.
)


def plot_histogram(selection: HistogramSelection, ax: Axes | None = None) -> Axes:
    """The density as steps, with logarithmic axes where linear ones would show only one bar."""
    ax, edges, density = axes_for(ax), selection.edges, selection.density
    values, name, per = np.sort(selection.values), selection.name, ""
    dated = values.dtype.kind == "M"
    if values.dtype.kind == "m":
        ticks = {unit: np.ones((), f"m8[{code}]") for unit, code in _DURATIONS.items()}
        unit = next((unit for unit in ticks if np.ptp(edges) > 3 * ticks[unit]), "milliseconds")
        tick = ticks[unit]
        values, edges, name = values / tick, edges / tick, f"{name} ({unit})"
        density = density * (tick / np.timedelta64(1, "D"))
    elif dated:
        zone = getattr(edges, "tz", None)
        values, edges, per = date2num(values), date2num(edges), " (share a day)"
        ax.xaxis_date(zone)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator(), zone))
    values = values.astype(np.float64)
    ax.stairs(density, edges, fill=True, color=SKY, alpha=0.45)
    ax.stairs(density, edges, color=BLUE)
    marks = values[np.linspace(0, values.size - 1, min(values.size, _MOST_MARKS)).astype(int)]
    ax.plot(marks, 0 * marks + 0.015, "|", color=GREY, transform=ax.get_xaxis_transform())
    lower, upper = values[values.size // 4], values[3 * values.size // 4]
    long_tails = not dated and 0 < upper - lower < (edges[-1] - edges[0]) / _LONG_TAILS
    if long_tails and edges[0] > 0:
        ax.set_xscale("log")
    elif long_tails and abs(lower) < _LONG_TAILS * (upper - lower):
        ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(max(-lower, upper))))
    order = density.argsort()
    usual = density[order[np.searchsorted(selection.counts[order].cumsum(), values.size / 4)]]
    if long_tails or density.max() > _TALL_SPIKE * usual:
        ax.set_yscale("log")
    ax.set(xlabel=label(name), ylabel=f"density{per}")
    ax.set_title(label(selection.best.description, 90), loc="left", fontsize="medium")
    return ax
