"""The picture of an additive model: a panel for each term."""

import math
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kcomplex.plots.canvas import COLOURS, GREY, axes_for, label, new_figure

if TYPE_CHECKING:
    import pandas

_MOST_PANELS, _ACROSS, _MOST_LEVELS = 12, 4, 24


def plot_terms(model: Any, terms: Sequence[Hashable] | None, scale: str) -> Figure:
    """Each term with two standard errors, all to one scale. A pair is a map."""
    table = model.terms_.sort_values("size", ascending=False, kind="stable")
    terms = list(dict.fromkeys(table["term"]))[:_MOST_PANELS] if terms is None else list(terms)
    across = max(min(len(terms), _ACROSS), 1)
    down = max(math.ceil(len(terms) / across), 1)
    figure = new_figure(3 * across + 0.6, 2.5 * down + 0.4, shown=True)
    figure.suptitle(label(f"What {'each term adds' if terms else 'no term adds'} to {scale}", 90))
    first: Axes | None = None
    classes = dict.fromkeys(table.get("class", [None]))
    colours = {each: COLOURS[at % len(COLOURS)] for at, each in enumerate(classes)}
    for at, term in enumerate(terms):
        own = table[[each == term for each in table["term"]]]
        effects = {each: model.effect(term, each) for each in [*own.get("class", [])] or [None]}
        name, effect = next(iter(effects.items()))
        pair = effect.index.nlevels > 1
        ax = axes_for(figure.add_subplot(down, across, at + 1, sharey=None if pair else first))
        if pair:
            _draw_pair(ax, effect["effect"].unstack(0), name)
            continue
        first = first or ax
        for name, effect in effects.items():
            _draw_column(ax, effect, colours[name], None if name is None else label(name, 20))
        ax.axhline(0, color=GREY, linewidth=0.5)
        ax.set_xlabel(_title(term))
        if name is not None:
            ax.legend(fontsize="x-small")
    return figure


def _draw_column(ax: Axes, effect: "pandas.DataFrame", colour: str, name: str | None) -> None:
    if effect.index.dtype.kind in "fM":
        heights, reach = effect["effect"], 2 * effect["std_error"]
        ax.plot(effect.index, heights, color=colour, label=name)
        ax.fill_between(
            effect.index, heights - reach, heights + reach, color=colour, alpha=0.2, lw=0
        )
        ax.tick_params("x", labelrotation=30 * (effect.index.dtype.kind == "M"))
        return
    effect = effect.iloc[np.sort(np.argsort(-effect["effect"].abs().to_numpy())[:_MOST_LEVELS])]
    levels = [label(each, 14, keep_end=False) for each in effect.index]
    places = np.arange(len(levels))
    ax.errorbar(
        places, effect["effect"], 2 * effect["std_error"], fmt="o", color=colour, label=name
    )
    ax.set_xticks(places, levels, rotation=90 * (sum(map(len, levels)) > 16), fontsize="small")
    ax.set_xlim(-0.5, len(levels) - 0.5)


def _draw_pair(ax: Axes, cells: "pandas.DataFrame", name: object) -> None:
    places = []
    for axis, values in ((ax.xaxis, cells.columns), (ax.yaxis, cells.index)):
        amounts = values.dtype.kind in "fM"
        places.append(values if amounts else np.arange(len(values)))
        axis.set_label_text(_title(values.name))
        if not amounts:
            axis.set_ticks(places[-1], [label(each, 10, keep_end=False) for each in values])
    reach = float(np.abs(cells.to_numpy()).max())
    mesh = ax.pcolormesh(*places, cells, cmap="RdBu_r", vmin=-reach, vmax=reach, shading="nearest")
    ax.figure.colorbar(mesh, ax=ax, label=None if name is None else label(name, 20))


def _title(name: object) -> str:
    return f"column {name}" if isinstance(name, int) else label(name, 32)
