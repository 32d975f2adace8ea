"""Pictures of the experiments."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from kcomplex.plots.canvas import BLUE, GREEN, GREY, ORANGE, RED, axes_for, label, new_figure
from kcomplex.studies.critical import CriticalPoints
from kcomplex.studies.overfitting import Study
from kcomplex.studies.redundancy import Redundancy
from kcomplex.studies.trial import Curves, Sizes

_HEADROOM = 30  # Errors of more than this many times the origin's run off the top.


def plot_critical(points: CriticalPoints, ax: Axes | None = None) -> Axes:
    """Test error by degree, with the critical points."""
    ax, errors = axes_for(ax), points.errors
    for region, colour, name in (
        (points.initial_region, GREY, "initial region"),
        (points.good_region, GREEN, "good generalisation"),
        (range(points.overfitting or errors.size, errors.size), RED, "overfitting"),
    ):
        inside = np.repeat(np.isin(np.arange(errors.size), region), 2)
        sides = np.repeat(np.arange(errors.size + 1) - 0.5, 2)[1:-1]
        style: dict[str, Any] = {
            "color": colour,
            "alpha": 0.15,
            "linewidth": 0,
            "label": name if region else None,
        }
        ax.fill_between(
            sides, 0, 1, where=inside.tolist(), transform=ax.get_xaxis_transform(), **style
        )
    ax.plot(errors, ".-", color="black", linewidth=1)
    ax.axhline(errors[0], color=GREY, linestyle="--", linewidth=1, label="the origin's error")
    ax.plot(
        points.optimum, errors[points.optimum], "*", color=GREEN, markersize=15, label="optimum"
    )
    if minima := list(points.false_minima):
        ax.plot(minima, errors[minima], "x", color=RED, markersize=9, label="false minimum")
    if errors.min() > 0:
        _logarithmic(ax)
        ax.set_ylim(errors.min() / 1.3, min(errors.max(), _HEADROOM * errors[0]) * 2)
    ax.set(xlabel="degree", ylabel="test error", xlim=(-0.5, errors.size - 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(fontsize="small", loc="upper left", ncols=2)
    return ax


def _logarithmic(ax: Axes) -> None:
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("")


def plot_study(study: Study, ax: Axes | None = None) -> Axes:
    """A typical trial's errors and choices on `ax`, or the whole figure through pyplot."""
    if ax is None:
        return study_figure(study, shown=True).axes[0]
    trial = study.trials[study.typical.trial]
    errors, ax = trial.critical.errors, plot_critical(trial.critical, ax)
    chosen: dict[int, list[str]] = {}
    for method, choice in trial.choices.items():
        if choice.degree is not None:
            chosen.setdefault(choice.degree, []).append(method)
    # The names stand in a row of their own under the curve, in the order of their degrees.
    low, high = ax.get_ylim()
    ax.set_ylim(low * (low / high) ** 0.3, high)
    for place, (degree, methods) in enumerate(sorted(chosen.items())):
        ax.annotate(
            "\n".join(", ".join(methods[at : at + 3]) for at in range(0, len(methods), 3))
            + f": {degree}",
            (degree, min(errors[degree], high)),
            ((place + 0.5) / len(chosen), 0.03 + 0.07 * (place % 2)),
            textcoords="axes fraction",
            arrowprops={"arrowstyle": "->", "color": BLUE, "linewidth": 0.8},
            color=BLUE,
            fontsize="small",
            horizontalalignment="center",
        )
    return ax


def study_figure(study: Study, *, shown: bool = False) -> Figure:
    """A typical trial: its fits, error by degree, and error by model size beside λ and β."""
    figure = new_figure(13, 8, shown=shown)
    figure.suptitle(f"{label(study.source)}, n = {study.n:,}: a typical trial")
    axes = figure.subplot_mosaic("ab;ac;dd", width_ratios=(3, 2), height_ratios=(2, 2, 3))
    plot_study(study, axes["a"]).set_title("least squares, and each method's degree", loc="left")
    axes["c"].sharex(axes["b"])
    _plot_sizes(study.trials[study.typical.trial].sizes, axes_for(axes["b"]), axes_for(axes["c"]))
    _plot_fits(study.typical, axes_for(axes["d"]))
    return figure


def _plot_fits(curves: Curves, ax: Axes) -> None:
    ax.plot(curves.x, curves.y, ".", color=GREY, markersize=3, label="sample")
    colours = ["black", *[RED] * (len(curves.fits) - 2), BLUE]
    for (name, values), colour in zip(curves.fits.items(), colours, strict=True):
        ax.plot(curves.grid, values, color=colour, linewidth=1.2, label=name)
    margin = 0.3 * np.ptp(curves.y)
    ax.set(xlabel="x", ylabel="y", ylim=(curves.y.min() - margin, curves.y.max() + margin))
    ax.set_title("the fitted curves: AIC's choice, and select_curve's", loc="left")
    ax.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _plot_sizes(sizes: Sizes, upper: Axes, lower: Axes) -> None:
    alpha, bits, deficiency, error = np.array(sizes)[:, sizes.model_bits.argsort()]
    upper.plot(alpha, error, ".", color="black")
    upper.set_ylabel("held-out error")
    _logarithmic(upper)
    upper.set_ylim(error.min() / 1.2, 1.2 * min(error.max(), _HEADROOM * sizes.error[0]))
    upper.set_title("the two-part models, by size", loc="left")
    least = np.minimum.accumulate
    lower.plot(alpha, bits - bits.min(), ".", color=ORANGE, alpha=0.4)
    lower.step(
        alpha, least(bits) - bits.min(), where="post", color=ORANGE, label="λ(α), above its least"
    )
    lower.step(alpha, least(deficiency), where="post", color=BLUE, label="β(α), measured")
    lower.set(xlabel="α, model bits", ylabel="bits")
    lower.legend(fontsize="small")


def plot_redundancy(redundancy: Redundancy, ax: Axes | None = None) -> Axes:
    """The measured waste against its bound, as n grows."""
    ax, (n, waste, error, bound) = axes_for(ax), np.array(redundancy.points).T
    ax.plot(n, bound, "s--", color=GREY, label="index of resolvability")
    name = f"measured: mean of {redundancy.trials:,} trials, ± 2 standard errors"
    ax.errorbar(n, waste, 2 * error, fmt="o-", color=BLUE, capsize=3, label=name)
    ax.set(xscale="log", xlabel="n", ylabel="bits over the source's own code", ylim=(0, None))
    ax.set_title(f"redundancy of the two-part code: {redundancy.source}", loc="left")
    ax.legend(fontsize="small")
    return ax


def redundancy_figure(results: list[Redundancy]) -> Figure:
    """A panel for each source."""
    figure = new_figure(5.8 * len(results), 4.2)
    for result, ax in zip(results, figure.subplots(1, len(results), squeeze=False)[0], strict=True):
        plot_redundancy(result, ax)
    return figure
