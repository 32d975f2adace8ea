"""Pictures of structure functions."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Explanation
from kcomplex.plots.canvas import BLUE, COLOURS, GREY, RED, axes_for, label, new_figure
from kcomplex.structure.result import StructureFunction

_CENTRES = 5
_MARKERS = "osD"
_MOST_POINTS = 4000
_ZOOMED_POINTS = 300
_MOST_SWINGS = 100


class _Panel(NamedTuple):
    """A model's centre or sample, for the strip under the curves."""

    model: Explanation
    values: NDArray[Any]
    kind: str = ""


def plot_structure(structure: StructureFunction, ax: Axes | None = None) -> Axes:
    """h on the given axes, or the whole figure through pyplot."""
    if ax is not None:
        ax = _plot_h(structure, axes_for(ax), logarithmic=True)
        ax.set_title(structure.headline, loc="left", fontsize="small")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
        return ax
    return structure_figure(structure, shown=True).axes[0]


def structure_figure(
    structure: StructureFunction, title: str = "", *, shown: bool = False
) -> Figure:
    """h twice, then λ and β; for images and signals also centres or samples as α grows."""
    panels = _centres(structure) or _samples(structure)
    figure = new_figure(11, 10.2 if panels else 8, shown=shown)
    best = label(structure.best.description, 110, keep_end=False)
    figure.suptitle(f"{label(title) + ': ' if title else ''}{structure.headline}\n{best}")
    heights = (1, 1, 0.55) if panels else (1, 1)
    grid = figure.add_gridspec(len(heights), 2, height_ratios=heights)
    whole, near, total, deficiency = (axes_for(figure.add_subplot(grid[at])) for at in range(4))
    _plot_h(structure, whole, logarithmic=False).set_title("h over all sizes", loc="left")
    around = _best_name(structure)
    _plot_h(structure, near, logarithmic=True).set_title(f"h around {around}", loc="left")
    _plot_lambda(structure, total).set_title("λ: the shortest two-part code", loc="left")
    _plot_beta(structure, deficiency).set_title("β: the least deficiency", loc="left")
    named = {
        text: mark
        for ax in figure.axes
        for mark, text in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(named.values(), named, loc="outside lower center", ncols=6, fontsize="small")
    if panels:
        strip = grid[2, :].subgridspec(1, len(panels))
        _plot_panels(structure, panels, list(strip.subplots(squeeze=False)[0]))
    return figure


def _plot_h(structure: StructureFunction, ax: Axes, *, logarithmic: bool) -> Axes:
    best, complexity = structure.best, structure.complexity
    line = np.geomspace(1, max(complexity, 2), 300)
    ax.plot(line, complexity - line, "--", color=GREY, label="sufficiency line, K − α")
    # Between two frontier models h is the better of a step and a split.
    places = np.unique([*structure.alpha[1:], *line[line > structure.alpha[1]]])
    heights = [structure.at(alpha).data_bits for alpha in places]
    ax.step(places, heights, where="post", color="black", linewidth=1, label="h(α)")
    shown = [each for each in structure.family_models if each.model_bits <= 1.5 * complexity]
    for index, family in enumerate(dict.fromkeys(each.family for each in shown)):
        points = [(each.model_bits, each.data_bits) for each in shown if each.family == family]
        marker, colour = _MARKERS[index // len(COLOURS) % 3], COLOURS[index % len(COLOURS)]
        ax.plot(*np.transpose(points), marker, color=colour, markersize=5, label=label(family))
    ax.plot(best.model_bits, best.data_bits, "o", color=RED, fillstyle="none", markersize=14)
    ax.set_ylabel("data bits")
    if logarithmic:
        _frame(structure, ax)
        right = min(max(8 * best.model_bits, 4 * structure.alpha[1]), 1.2 * complexity)
        right = max(right, 1.2 * best.model_bits)
        # The widest sets would flatten the rest, so the view starts at the first real gain.
        useful = [each.data_bits for each in shown if each.data_bits < _ceiling(structure)]
        low, high = max(0, complexity - right), max(useful, default=best.data_bits)
        margin = 0.08 * max(high - low, 10)
        ax.set(xlim=(ax.get_xlim()[0], right), ylim=(low - margin, high + margin))
    else:
        top = min(structure.h[1], _ceiling(structure))
        ax.set(xlabel="α, model bits", ylim=(-0.03 * top, 1.08 * top + 1))
        ax.set_xlim(-0.02 * complexity, 1.03 * max(complexity, best.model_bits))
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return ax


def _plot_lambda(structure: StructureFunction, ax: Axes) -> Axes:
    ax.step(
        structure.alpha[1:], structure.lambda_[1:], where="post", color=COLOURS[2], label="λ(α)"
    )
    ax.axhline(structure.complexity, linestyle="-.", color=GREY, label="the bound on K")
    _frame(structure, ax)
    useful = structure.lambda_[structure.lambda_ < _ceiling(structure)]
    span = max(useful.max() - structure.complexity, 10)
    ax.set(ylabel="bits", ylim=structure.complexity + np.array([-0.08, 1.1]) * span)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    return ax


def _plot_beta(structure: StructureFunction, ax: Axes) -> Axes:
    alpha, excess = structure.alpha[1:], structure.lambda_[1:] - structure.complexity
    ax.step(alpha, excess, "--", where="post", color=COLOURS[2], label="λ(α) − K")
    ax.step(alpha, structure.beta[1:], where="post", color=BLUE, label="β(α), measured")
    ax.set_yscale("symlog", linthresh=10)
    ax.set(ylabel="bits", ylim=(-1, 2 * max(excess[0], structure.beta[1], 10)))
    _frame(structure, ax)
    return ax


def _frame(structure: StructureFunction, ax: Axes) -> None:
    """A logarithmic α, on which the knee shows however early it comes."""
    knee = structure.sophistication
    name = f"{_best_name(structure)}, {knee:,.0f} bits"
    ax.axvline(knee, color=RED, linewidth=1, linestyle=":", label=name)
    ax.set(xscale="log", xlabel="α, model bits (log scale)")
    ax.set_xlim(0.7 * structure.alpha[1], 1.2 * max(structure.complexity, knee))
    ax.xaxis.set_minor_formatter("")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))


def _ceiling(structure: StructureFunction) -> float:
    """Longer codes are out of view, but for the last one before the best."""
    best = structure.best
    smaller = [each.bits for each in structure.family_models if each.model_bits < best.model_bits]
    return max(3 * best.bits, 1.01 * min(smaller, default=0))


def _best_name(structure: StructureFunction) -> str:
    return "the knee" if structure.sufficient else "the best model"


def _samples(structure: StructureFunction) -> list[_Panel]:
    """For a picture whose best model has no centre: what models of growing size would draw."""
    best = structure.best
    if best.family not in ("context", "predictor") or not _is_picture(structure):
        return []
    smaller = [each for each in structure.family_models if each.model_bits < best.model_bits]
    models = [*smaller[:: -(-len(smaller) // (_CENTRES - 2)) or 1], best]
    panels = [
        _Panel(each, each.model.sample(np.random.default_rng(0)).values, "a sample at ")
        for each in models
    ]
    return [*panels, _Panel(structure.models[-1], best.subject.data.values)]


def _is_picture(structure: StructureFunction) -> bool:
    values = structure.best.subject.data.values
    shaped = values.ndim == 2 or (values.ndim == 3 and values.shape[2] in (3, 4))
    return shaped and values.dtype.kind in "biuf"


def _centres(structure: StructureFunction) -> list[_Panel]:
    """A few models with centres, of growing size, and the data itself."""
    values = structure.best.subject.data.values
    image = _is_picture(structure)
    if values.dtype.kind not in "biuf" or (image and structure.best.model.centre is None):
        return []
    if not image and (values.ndim != 1 or np.unique(values[:_MOST_POINTS]).size < 3):
        return []
    models = sorted({structure.best, *structure.family_models}, key=lambda each: each.model_bits)
    # A hidden chain's centre is inferred from the data, and is no part of its α bits.
    models = [each for each in models if each.family != "hidden" and each.model.centre is not None]
    if not models:
        return []
    knee = models.index(structure.best) if structure.best in models else len(models) - 1
    places = [*np.linspace(0, knee, _CENTRES - 1), (knee + len(models)) // 2]
    shown = [*(models[place] for place in sorted(set(map(int, places)))), structure.models[-1]]
    return [_Panel(each, centre.values) for each in shown if (centre := each.model.centre)]


def _plot_panels(structure: StructureFunction, panels: list[_Panel], axes: list[Axes]) -> None:
    values = structure.best.subject.data.values
    low, high = float(values.min()), float(values.max())
    # A long signal that swings all the time would fill its panel with ink.
    finest = np.asarray(panels[-2].values, np.float64).reshape(len(values), -1)[:, 0]
    swings = np.abs(np.diff(finest)).sum()
    zoomed = bool(len(values) > 2 * _ZOOMED_POINTS and swings > _MOST_SWINGS * (high - low))
    shown = slice(_ZOOMED_POINTS) if zoomed else slice(None, None, -(-len(values) // _MOST_POINTS))
    for (model, drawn, kind), ax in zip(panels, axes, strict=True):
        centre = np.asarray(drawn, np.float64)
        if centre.ndim == 1 or (centre.ndim == 2 and centre.shape[1] <= 8):
            ax.plot(centre[shown], linewidth=0.8)
            ax.set_xlabel(f"the first {_ZOOMED_POINTS} values" * zoomed, fontsize="small")
            ax.set_ylim(low - 0.05 * (high - low) - 1e-9, high + 0.05 * (high - low) + 1e-9)
        else:
            shades = np.clip((centre - low) / (high - low or 1), 0, 1)
            ax.imshow(shades, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        knee = model is structure.best
        name = "the data" if model is panels[-1].model else f"{kind}α = {model.model_bits:,.0f}"
        ax.set_title(
            name + f",\n{_best_name(structure)}" * knee,
            fontsize="medium",
            color=RED if knee else "black",
        )
        ax.set(xticks=[], yticks=[])
