"""The picture of a selection of features: the data beside the chosen regression."""

import numpy as np
from matplotlib.axes import Axes

from kcomplex.families.linear.select import FeatureSelection
from kcomplex.plots.canvas import BLUE, GREY, ORANGE, axes_for, label

_MOST_POINTS = 20_000


def plot_features(selection: FeatureSelection, ax: Axes | None = None) -> Axes:
    """y against the predictions; against the one chosen column, or the row if there is none."""
    ax, y, features = axes_for(ax), selection.y, selection.features
    rows = np.arange(0, y.size, -(-y.size // _MOST_POINTS))
    predicted = selection.fitted[rows]
    if len(features) > 1:
        places, name = predicted, "prediction"
    elif features:
        places = selection.chosen_columns[rows, 0]
        name = f"column {features[0]}" if isinstance(features[0], int) else label(features[0])
    else:
        places, name = rows.astype(np.float64), "row"
    ax.plot(places, y[rows], ".", color=GREY, markersize=5 if rows.size < 2000 else 1, label="data")
    ends = [places.argmin(), places.argmax()]
    ax.plot(places[ends], predicted[ends], color=BLUE, label="model")
    if (left_out := np.isin(rows, selection.outliers)).any():
        ax.plot(places[left_out], y[rows][left_out], "x", color=ORANGE, label="left out")
    ax.set(xlabel=name, ylabel="y")
    ax.set_title(label(selection.best.description, 90, keep_end=False), fontsize="medium")
    ax.legend(loc="upper left" if predicted[ends[0]] <= predicted[ends[1]] else "upper right")
    return ax
