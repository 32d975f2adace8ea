"""The picture of a selection of features: the data beside the chosen regression."""

import numpy as np
from matplotlib.axes import Axes

from kcomplex.families.linear.result import FeatureSelection
from kcomplex.plots.canvas import BLUE, GREY, axes_for, label
from kcomplex.plots.curves import mark_outliers

_MOST_POINTS = 20_000
_MOST_NUMBERED = 12


def plot_features(selection: FeatureSelection, ax: Axes | None = None) -> Axes:
    """y against the predictions; against the one chosen column, or the row if there is none."""
    ax, title = axes_for(ax), selection.best.description.replace(", with ", "\nwith ", 1)
    lines = (label(each, 90, keep_end=False) for each in title.split("\n"))
    ax.set_title("\n".join(lines), fontsize="medium")
    if selection.classes is not None and selection.y.dtype.kind not in "biuf":
        return _plot_confusion(selection, ax)
    y, features, predicted = selection.y.astype(np.float64), selection.features, selection.fitted
    name = label(selection.name)
    places, across = predicted, f"predicted mean of {name}"
    if not features:
        places, across = np.arange(y.size, dtype=np.float64), "row"
    elif selection.terms["term"].size == 2 and np.unique(selection.chosen_columns).size > 2:
        places = selection.chosen_columns[:, 0]
        across = f"column {features[0]}" if isinstance(features[0], int) else label(features[0])
    usual = np.isfinite(y)
    usual[wild := selection.outliers] = False
    rows = np.flatnonzero(usual)[:: y.size // _MOST_POINTS + 1]
    ax.plot(places[rows], y[rows], ".", color=GREY, ms=5 if rows.size < 2000 else 1, label="data")
    rows = rows[np.argsort(places[rows])]
    ax.plot(places[rows], predicted[rows], color=BLUE, label="predicted mean")
    if wild:
        mark_outliers(ax, places[wild], y[wild])
    ax.set(xlabel=across, ylabel=name)
    ax.legend(fontsize="small")
    return ax


def _plot_confusion(selection: FeatureSelection, ax: Axes) -> Axes:
    assert selection.classes is not None
    y, predicted, classes = selection.y, selection.fitted, selection.classes
    counts = (y == classes[:, None]) * 1 @ (predicted == classes[:, None]).T
    ax.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max())
    for (row, column), count in np.ndenumerate(counts if classes.size <= _MOST_NUMBERED else []):
        ax.text(column, row, f"{count:,}", ha="center", va="center")
    names = [label(each, 16, keep_end=False) for each in classes]
    ax.set_xticks(range(classes.size), names, rotation=90 * (classes.size > 4))
    ax.set_yticks(range(classes.size), names)
    ax.set(xlabel="likeliest class", ylabel=label(selection.name))
    return ax
