"""The picture of a chain or a context tree: what follows each context."""

import numpy as np
from matplotlib.axes import Axes

from kcomplex.families.symbols.select_markov import MarkovSelection
from kcomplex.plots.canvas import axes_for, label

_MOST_CONTEXTS = 32
_MOST_SYMBOLS = 30
_MOST_LETTERS = 120  # That fit side by side under the grid.
_MOST_FIGURES = 12  # The cells of up to this many columns have their frequency written in them.


def plot_transitions(selection: MarkovSelection, ax: Axes | None = None) -> Axes:
    """A grid of frequencies, for the commonest contexts and symbols."""
    contexts, names, shares, all_contexts = selection.commonest(_MOST_CONTEXTS, _MOST_SYMBOLS)
    best, (rows, columns) = selection.best, shares.shape
    top = shares.max() if shares.max() < 0.5 else 1
    ax = axes_for(ax, height=max(3, 1.8 + 0.17 * rows))
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=top, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="frequency")
    if columns <= _MOST_FIGURES:
        for (y, x), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 * top else "black"
            ax.text(x, y, f"{share:.2f}", ha="center", va="center", color=colour, size="small")
    pasts, symbols = [label(each, 28) for each in contexts], [label(each, 12) for each in names]
    upright = max(map(len, symbols)) * len(symbols) > _MOST_LETTERS
    ax.set_yticks(range(rows), pasts if best.order else ["any"], size="small")
    ax.set_xticks(range(columns), symbols, size="small", rotation=90 * upright)
    ax.set_xlabel(_named("next symbol", columns, len(selection.alphabet)))
    ax.set_ylabel(_named("context, oldest symbol first", rows, all_contexts))
    ax.set_title(label(best.description, 80), size="medium")
    return ax


def _named(name: str, shown: int, count: int) -> str:
    return name if shown >= count else f"{name} (commonest {shown} of {count:,})"
