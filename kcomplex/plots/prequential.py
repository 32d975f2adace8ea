"""The picture of an online code: its learning curve."""

import numpy as np
from matplotlib.axes import Axes

from kcomplex.plots.canvas import COLOURS, GREY, axes_for, label
from kcomplex.selection.prequential.result import OnlineCode

_BASELINE = "baseline"
_LEAST_POOLED = 8  # Labels in a point: the cost of fewer is mostly luck.


def plot_online(code: OnlineCode, ax: Axes | None = None) -> Axes:
    """Bits per label by training size. Codes drawn on the same axes share one baseline."""
    ax, count = axes_for(ax), code.order.size
    starts = [min(2, count - 1)]  # The first labels pay for a regression's level and scale.
    for start in code.train_sizes.tolist():
        if start >= starts[-1] + _LEAST_POOLED and count - start >= _LEAST_POOLED:
            starts.append(start)
    sizes, places = np.diff(starts, append=count), np.maximum(starts, 1)
    if not any(line.get_gid() == _BASELINE for line in ax.lines):
        curve = np.add.reduceat(code.baseline_costs[code.order], starts) / sizes
        name = f"without X: {code.baseline_bits:,.0f} bits"
        ax.plot(places, curve, "--", color=GREY, label=name, gid=_BASELINE)
    curve = np.add.reduceat(code.costs[code.order], starts) / sizes
    colour = COLOURS[(len(ax.lines) - 1) % len(COLOURS)]
    ax.plot(places, curve, ".-", color=colour, label=f"{label(code.name)}: {code.bits:,.0f} bits")
    ax.set(xscale="log", xlabel="rows trained on", ylabel="bits per label of the next rows")
    ax.legend(fontsize="small")
    return ax
