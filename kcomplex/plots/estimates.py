"""Pictures of estimates: the methods compared, and where in a file the bits go."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from kcomplex.bounds.estimate import Lengths
from kcomplex.bounds.files import FileCosts, Measured
from kcomplex.plots.canvas import BLUE, GREY, axes_for, label, new_figure

_MOST_FILES = 12


def plot_methods(lengths: Lengths, ax: Axes | None = None) -> Axes:
    """A bar for each method that was tried."""
    ax = axes_for(ax, 7, 1.2 + 0.35 * len(lengths.candidates))
    names, bits = list(lengths.candidates), list(lengths.candidates.values())
    colours = [BLUE if name == lengths.method else GREY for name in names]
    bars = ax.barh(range(len(names)), bits, color=colours)
    ax.bar_label(bars, [f"{each:,}" for each in bits], padding=3, fontsize="small")
    ax.set_yticks(
        range(len(names)), [name if len(name) < 32 else name[:30] + "…" for name in names]
    )
    ax.set(xlabel="bits", xlim=(0, 1.25 * max(bits)), ylim=(len(names) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return ax


def plot_profile(profile: FileCosts, ax: Axes | None = None) -> Axes:
    """The bits spent at each position, averaged over short stretches."""
    ax = axes_for(ax)
    edges = np.concatenate([[0], np.cumsum(profile.sizes)])
    ax.stairs(profile.bits / profile.sizes, edges, fill=True, color=BLUE)
    ax.set(xlabel="position", ylabel="bits a position", xlim=(0, edges[-1]))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return ax


def files_figure(measured: list[tuple[str, Measured]]) -> Figure:
    """A row for each file, or for the most complex ones if there are many."""
    shown = measured
    if len(measured) > _MOST_FILES:
        shown = sorted(measured, key=lambda each: -each[1].lengths.bits)[:_MOST_FILES]
    figure = new_figure(11, 0.4 + 2.1 * len(shown))
    if len(shown) < len(measured):
        figure.suptitle(f"The {len(shown)} most complex of {len(measured):,} files")
    rows = figure.subplots(len(shown), 2, squeeze=False, width_ratios=(2, 3))
    for (name, each), (left, right) in zip(shown, rows, strict=True):
        plot_methods(each.lengths, left).set_title(label(name), loc="left")
        if each.profile:
            plot_profile(each.profile, right).set_title("where the bits go", loc="left")
        else:
            right.set_axis_off()
    return figure
