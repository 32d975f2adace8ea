"""Pictures of estimates: the methods compared, and where in a file the bits go."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from kcomplex.bounds.files import FileCosts, Measured
from kcomplex.bounds.result import Lengths
from kcomplex.bounds.tasks import OUTSIDE
from kcomplex.plots.canvas import BLUE, GREY, axes_for, label, new_figure

_MOST_FILES, _MOST_MEMBERS = 12, 8


def plot_methods(lengths: Lengths, ax: Axes | None = None) -> Axes:
    """A bar for each method that was tried."""
    names, bits = list(lengths.candidates), list(lengths.candidates.values())
    colours = [BLUE if name == lengths.method else GREY for name in names]
    return _bars(ax, [label(name, 31, keep_end=False) for name in names], bits, colours)


def _bars(ax: Axes | None, names: list[str], bits: list[int], colours: list[str]) -> Axes:
    ax = axes_for(ax, 7, 1.2 + 0.35 * len(names))
    bars = ax.barh(range(len(names)), bits, color=colours)
    ax.bar_label(bars, [f"{each:,}" for each in bits], padding=3, fontsize="small")
    ax.set_yticks(range(len(names)), names)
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


def plot_members(member_bits: dict[str, float], ax: Axes | None = None) -> Axes:
    """A bar for each of the members that take the most bits, and one for all else."""
    ranked = sorted(member_bits.keys() - {OUTSIDE}, key=lambda name: (-member_bits[name], name))
    names, hidden = ranked[:_MOST_MEMBERS], len(ranked[_MOST_MEMBERS:])
    bits = [member_bits[name] for name in names]
    bits.append(sum(member_bits.values()) - sum(bits))
    rest = f"{hidden:,} more, and all else" if hidden else "all else"
    labels = [*(label(name, 32) for name in names), rest]
    return _bars(ax, labels, [round(each) for each in bits], [BLUE] * len(names) + [GREY])


def files_figure(measured: list[tuple[str, Measured]]) -> Figure:
    """A row for each file, or for the most complex ones if there are many."""
    shown = measured
    if len(measured) > _MOST_FILES:
        shown = sorted(measured, key=lambda each: -each[1].lengths.bits)[:_MOST_FILES]
    panels = 2 + any(len(each.member_bits) > 1 for _, each in shown)
    figure = new_figure(1 + 5 * panels, 0.4 + 2.1 * len(shown))
    if len(shown) < len(measured):
        figure.suptitle(f"The {len(shown)} most complex of {len(measured):,} files")
    rows = figure.subplots(len(shown), panels, squeeze=False, width_ratios=(2, 3, 2)[:panels])
    for (name, each), (left, right, *third) in zip(shown, rows, strict=True):
        plot_methods(each.lengths, left).set_title(label(name, 32), loc="left")
        if each.profile:
            plot_profile(each.profile, right).set_title("where the bits go", loc="left")
        else:
            right.set_axis_off()
        for ax in third:
            if len(each.member_bits) > 1:
                plot_members(each.member_bits, ax).set_title("by member", loc="left")
            else:
                ax.set_axis_off()
    return figure
