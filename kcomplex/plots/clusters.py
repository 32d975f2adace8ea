"""The picture of a table's clusters."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from kcomplex.plots.canvas import COLOURS, axes_for, label

if TYPE_CHECKING:
    from kcomplex.families.clusters.select import ClusterSelection

_MARKERS = "os^Dv"
_MOST_ROWS, _MOST_NAMED, _MOST_TICKS, _MOST_COLUMNS = 5000, 14, 20, 24
_JITTER = 0.3


def plot_clusters(selection: "ClusterSelection", ax: Axes | None = None) -> Axes:
    """The rows on the two columns that tell the clusters apart best. Labels are jittered."""
    ax, frame, rng = axes_for(ax), selection.data, np.random.default_rng(0)
    shown = np.sort(rng.permutation(frame.shape[0])[:_MOST_ROWS])
    labels, numbers = selection.labels[shown], frame.numbers[shown]
    amounts = [at for at, each in enumerate(frame.variables) if each.kind != "category"]
    usable = amounts if len(amounts) > 1 else list(range(frame.shape[1]))
    pair = [usable[at] for at in _telling(numbers[:, usable], labels)]
    places: list[Any] = []
    for axis, at in zip((ax.xaxis, ax.yaxis), pair, strict=False):
        variable, own = frame.variables[at], numbers[:, at]
        axis.set_label_text(label(frame.names[at] if frame.names else f"column {at}"))
        if variable.categories is not None:
            names = list(variable.categories) * (variable.categories.size <= _MOST_TICKS)
            axis.set_ticks(range(len(names)), [label(each, 14) for each in names])
            own = own + rng.uniform(-_JITTER, _JITTER, own.size)
        dated = variable.dtype.kind == "M"
        places.append(np.asarray(variable.values(own), "M8[us]") if dated else own)
    if len(places) == 1:
        places.append(labels + rng.uniform(-_JITTER, _JITTER, labels.size))
        ax.set(ylabel="cluster", yticks=range(selection.sizes.size))
    for k, size in enumerate(selection.sizes):
        style: Any = {"color": COLOURS[k % len(COLOURS)], "marker": _MARKERS[k % len(_MARKERS)]}
        x, y = (each[labels == k] for each in places)
        ax.plot(x, y, linestyle="", markersize=4, alpha=0.7, label=f"{k}: {size:,} rows", **style)
    if selection.sizes.size <= _MOST_NAMED:
        ax.legend(title="cluster", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set_title(label(selection.best.description.split(",")[0], 80), loc="left", size="medium")
    return ax


def _telling(numbers: NDArray[np.float64], labels: NDArray[np.intp]) -> list[int]:
    """The pair of columns with the least Wilks's lambda."""
    if numbers.shape[1] < 3:
        return list(range(numbers.shape[1]))
    known = np.ma.masked_invalid(numbers)
    values = ((known - known.mean(axis=0)) / known.std(axis=0)).filled(0.0)
    shares = np.eye(labels.max() + 1)[labels]
    errors = values - (shares.T @ values / np.maximum(shares.sum(axis=0), 1)[:, None])[labels]
    alone = (np.square(errors).sum(axis=0) + 1) / (np.square(values).sum(axis=0) + 1)
    pool = np.sort(np.argsort(alone, kind="stable")[:_MOST_COLUMNS])
    within, total = (
        each[:, pool].T @ each[:, pool] + np.eye(pool.size) for each in (errors, values)
    )
    i, j = np.triu_indices(pool.size, 1)
    areas = [each[i, i] * each[j, j] - each[i, j] ** 2 for each in (within, total)]
    best = (areas[0] / areas[1]).argmin()
    return [int(pool[i[best]]), int(pool[j[best]])]
