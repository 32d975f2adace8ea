"""The picture of a chain or a context tree: what follows each context."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from kcomplex.families.symbols.select_markov import MarkovSelection
from kcomplex.plots.canvas import axes_for, label

_MOST_CONTEXTS = 32
_MOST_SYMBOLS = 30
_MOST_LETTERS = 120  # That fit side by side under the grid.
_MOST_FIGURES = 12  # The cells of up to this many columns have their frequency written in them.


def plot_transitions(selection: MarkovSelection, ax: Axes | None = None) -> Axes:
    """A grid of frequencies, for the commonest contexts and symbols."""
    model = selection.best_model
    alphabet, counts = model.source_alphabet, model.table.source
    totals = counts.totals
    rows = _commonest(totals, _MOST_CONTEXTS)
    columns = _commonest(np.bincount(counts.symbols, counts.counts), _MOST_SYMBOLS)
    contexts = {row: model.context(row) for row in rows}
    rows.sort(key=lambda row: contexts[row][::-1])  # Contexts that end alike stand together.
    shares = counts.take(np.array(rows)).shares()[:, columns]

    top = shares.max() if shares.max() < 0.5 else 1
    ax = axes_for(ax, height=max(3, 1.8 + 0.17 * len(rows)))
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=top, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="frequency")
    if len(columns) <= _MOST_FIGURES:
        for (y, x), share in np.ndenumerate(shares):
            colour = "white" if share > 0.6 * top else "black"
            ax.text(x, y, f"{share:.2f}", ha="center", va="center", color=colour, size="small")
    pasts = [label(alphabet.shown(np.array(contexts[row], int)), 28) for row in rows]
    symbols = [label(alphabet.shown(np.array([column])), 12) for column in columns]
    upright = max(map(len, symbols)) * len(symbols) > _MOST_LETTERS
    ax.set_yticks(range(len(rows)), pasts if model.order else ["any"], size="small")
    ax.set_xticks(range(len(columns)), symbols, size="small", rotation=90 * upright)
    ax.set_xlabel(_named("next symbol", len(columns), alphabet.size))
    ax.set_ylabel(_named("context, oldest symbol first", len(rows), np.count_nonzero(totals)))
    ax.set_title(label(model.description, 80), size="medium")
    return ax


def _commonest(counts: NDArray[Any], most: int) -> list[int]:
    leaders = np.argsort(-counts, kind="stable")[:most]
    return sorted(leaders[counts[leaders] > 0].tolist())


def _named(name: str, shown: int, count: int | np.integer) -> str:
    return name if shown >= count else f"{name} (commonest {shown} of {count:,})"
