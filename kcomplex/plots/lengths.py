"""The picture that every selection shares: the two parts of the code, by order."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kcomplex.plots.canvas import BLUE, ORANGE, RED, axes_for, label, new_figure
from kcomplex.selection.result import Selection

_MOST_BARS = 61
_MOST_TICKS = 12


def selection_figure(selection: Selection[Any], across: str | None, up: str | None) -> Figure:
    """The data with its model, on axes of these names if any, beside the lengths by order."""
    figure = new_figure(12, 4.6)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    selection.plot(left)
    left.set_xlabel(label(across) if across else left.get_xlabel())
    left.set_ylabel(label(up) if up else left.get_ylabel())
    plot_lengths(selection, right).set_title("the two parts of the code", loc="left")
    return figure


def plot_lengths(selection: Selection[Any], ax: Axes | None = None) -> Axes:
    """Stacked bars for the candidates of the chosen family, around the chosen one."""
    ax, (family, chosen) = axes_for(ax), selection.candidates.names[selection.best_index]
    orders = [order for name, order in selection.candidates.names if name == family]
    first = max(0, min(orders.index(chosen) + 10, len(orders)) - _MOST_BARS)
    orders = orders[first : first + _MOST_BARS]
    models = [selection.model(family, order) for order in orders]
    data_bits = np.array([model.data_bits for model in models])
    totals = np.array([model.bits for model in models])
    places, best = np.arange(len(orders)), orders.index(chosen)
    ax.bar(places, data_bits, color=BLUE, label="data given the model")
    ax.bar(places, totals - data_bits, bottom=data_bits, color=ORANGE, label="model")
    ax.plot(
        best, totals[best], "v", color=RED, markersize=9, label=f"{selection.criterion}'s choice"
    )
    # A few hopeless candidates must not flatten the differences among the rest.
    least = data_bits.min()
    span = max(min(totals.max(), np.percentile(totals, 75) * 2 - least), totals[best]) - least
    span = min(span, 4 * (totals[best] - least))
    ticks = places[:: -(-len(orders) // _MOST_TICKS)]
    ax.set_xticks(ticks, [label(orders[tick], 12) for tick in ticks], fontsize="small")
    ax.tick_params(axis="x", labelrotation=45 if isinstance(chosen, tuple) else 0)
    ax.set(xlabel=f"order ({label(family)})", ylabel="two-part code, bits")
    ax.set_ylim(max(0, least - 0.15 * span), least + 1.35 * span)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.legend(loc="upper right", fontsize="small")
    return ax
