"""A dendrogram beside the heat map of its distances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from kcomplex.plots.canvas import BLUE, label, new_figure

_MOST_NAMED = 150
_MOST_CELLS = 1000  # Along a side. More would be smaller than a pixel.
_INCHES_PER_ROW = 0.14
_NAME_LETTERS = 32


class _Scale(NamedTuple):
    """Distances crowd together just below the largest, so a logarithm spreads them out there."""

    ceiling: float

    def place(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        return -np.log(self.ceiling - distances)

    def ticks(self, low: float, high: float, count: int) -> tuple[NDArray[np.float64], list[str]]:
        places = np.linspace(low, high, count)
        distances = np.maximum(self.ceiling - np.exp(-places), 0)
        digits = max(2, 1 - int(np.log10(np.diff(distances).min() + 1e-9)))
        return places, [f"{distance:.{digits}f}" for distance in distances]


def distances_figure(
    matrix: NDArray[np.float64], links: NDArray[np.float64], names: Sequence[str]
) -> Figure:
    """The tree of SciPy's linkage matrix `links`, and `matrix` in the order of its leaves."""
    from scipy.cluster.hierarchy import leaves_list

    order, count = leaves_list(links), len(names)
    named = count <= _MOST_NAMED
    labels = [label(names[index], _NAME_LETTERS) for index in order] if named else []
    side = max(3.5, _INCHES_PER_ROW * count) if named else 8
    margin = 0.065 * max(map(len, labels), default=0)
    figure = new_figure(1.4 * side + margin + 1.3, side + margin + 0.6)
    tree, heat = figure.subplots(1, 2, width_ratios=[0.4, 1])

    step = -(-count // _MOST_CELLS)
    cells = matrix[np.ix_(order[::step], order[::step])]
    most, usual = matrix.max(), np.quantile(cells[np.triu_indices(len(cells), 1)], 0.4)
    scale = _Scale(most + max(most - usual, 0.02 * (most - links[0, 2])) if usual < most else 2)
    # From a little below the nearest pair: the diagonal's zeros would use up the colours.
    low, high = scale.place(np.array([links[0, 2], most or 1]))
    low = max(low - (0.1 * (high - low) or 1), float(scale.place(np.zeros(1))[0]))
    _draw_tree(tree, links, scale.place(links[:, 2]), order, low)
    tree.set_xticks(*scale.ticks(low, high, 3))
    tree.set_xlim(high + 0.03 * (high - low), low)

    extent = -0.5, count - 0.5, count - 0.5, -0.5
    image = heat.imshow(
        scale.place(cells), "viridis_r", vmin=low, vmax=high, aspect="auto", extent=extent
    )
    heat.yaxis.tick_right()
    heat.set_xticks(range(len(labels)), labels, rotation=90, fontsize=8)
    heat.set_yticks(range(len(labels)), labels, fontsize=8)
    heat.set_title(f"Distances among {count:,} files")
    bar = figure.colorbar(image, ax=heat, label="distance", shrink=0.6, aspect=30)
    bar.ax.set_yticks(*scale.ticks(low, high, 6))
    return figure


def _draw_tree(
    ax: Axes,
    links: NDArray[np.float64],
    heights: NDArray[np.float64],
    order: NDArray[np.intp],
    leaf_height: float,
) -> None:
    # SciPy's own drawing recurses, and so fails on a deep tree.
    nodes = [(leaf_height, float(row)) for row in np.argsort(order)]
    brackets = []
    for (left, right), height in zip(links[:, :2].astype(int), heights, strict=True):
        upper, lower = nodes[left], nodes[right]
        brackets.append([upper, (height, upper[1]), (height, lower[1]), lower])
        nodes.append((height, (upper[1] + lower[1]) / 2))
    ax.add_collection(LineCollection(brackets, colors=BLUE, linewidths=1))
    ax.set(ylim=(order.size - 0.5, -0.5), yticks=[])
    ax.set_xlabel("average distance")
    ax.spines[["top", "left", "right"]].set_visible(False)
