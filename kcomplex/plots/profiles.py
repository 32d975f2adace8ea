"""The picture of a profile: complexity along a recording."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import NDArray

from kcomplex.plots.canvas import COLOURS, axes_for, label, new_figure

_MOST_LINES, _MOST_NAMED, _MOST_MARKED = 6, 32, 60


def profile_figure(
    places: Sequence[float], figures: NDArray[np.float64], names: list[str], unit: str, what: str
) -> Figure:
    """A line for each column of `figures`, or if they are many, a row of a heat map."""
    figure = new_figure(9, 4 if len(names) <= _MOST_LINES else 6)
    ax = axes_for(figure.subplots())
    if len(names) <= _MOST_LINES:
        ax.set_prop_cycle(color=COLOURS)
        lines = ax.plot(places, figures, marker="." if len(places) <= _MOST_MARKED else "", lw=1.2)
        ax.set_ylabel(what)
        ax.set_ylim(bottom=0)
        if len(names) > 1:
            figure.legend(lines, [label(name, 24) for name in names], loc="outside right upper")
    else:
        half = (places[1] - places[0]) / 2 if len(places) > 1 else places[0]
        extent = places[0] - half, places[-1] + half, len(names) - 0.5, -0.5
        image = ax.imshow(figures.T, aspect="auto", extent=extent, interpolation="nearest")
        figure.colorbar(image, label=what)
        named = range(0, len(names), -(-len(names) // _MOST_NAMED))
        ax.set_yticks(named, [label(names[place], 24) for place in named], fontsize="small")
    ax.set_xlabel(f"{unit} at the window's middle")
    ax.xaxis.set(major_formatter=EngFormatter(sep=""), major_locator=MaxNLocator(integer=True))
    return figure
