"""One trial of the overfitting experiment."""

import contextlib
import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.curves.select import CurveSelection, select_curve
from kcomplex.selection.criteria import CRITERIA
from kcomplex.studies.critical import CriticalPoints, critical_points
from kcomplex.studies.curve_sources import SPAN, Curve, noisy_sample

TEST_POINTS = 3000
CLASSICAL = ("aic", "aicc", "bic", "cv")
DEFICIENCY, DEFAULT = "least deficiency", "default"
# A criterion's degree is judged by plain least squares. Better fits have rows of their own.
CHOOSERS = (*(each for each in CRITERIA if each != "rissanen"), DEFICIENCY)
SHRUNK = {"bic, shrunk": "bic", "two-part, shrunk": "two-part"}
AVERAGED = "mixture, averaged"
METHODS = (*CHOOSERS, *SHRUNK, AVERAGED, DEFAULT)
_DRAWN_POINTS = 600


class StudyDesign(NamedTuple):
    """What all the trials of a study share."""

    curve: Curve
    n: int
    sigma: float
    max_degree: int
    seed: int


class Choice(NamedTuple):
    """What one method did in one trial."""

    degree: int | None  # None for the fits that are no plain least squares.
    error: float
    correlation: float  # Spearman's, of its scores with the test errors.


class Sizes(NamedTuple):
    """For each degree's two-part model: the structure function's view, beside its test error."""

    model_bits: NDArray[np.float64]
    bits: NDArray[np.float64]
    deficiency: NDArray[np.float64]
    error: NDArray[np.float64]


class Trial(NamedTuple):
    """Errors are mean squares on fresh points: the noise's variance, plus the curve's own error."""

    critical: CriticalPoints  # Of the plain least-squares fits.
    choices: dict[str, Choice]
    sizes: Sizes


class Curves(NamedTuple):
    """One trial's sample, and the truth and some fits along a grid."""

    trial: int
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    grid: NDArray[np.float64]
    fits: dict[str, NDArray[np.float64]]


def trial_curves(design: StudyDesign, index: int, degree: int) -> Curves:
    """What a trial's least-squares fit of this degree, and its default fit, look like."""
    x, y = noisy_sample(
        design.curve, design.n, np.random.default_rng([design.seed, index]), design.sigma
    )
    grid, fitted = np.linspace(0, SPAN, _DRAWN_POINTS), _polynomials(design, x, y)
    fits = {"truth": design.curve(grid)}
    with contextlib.suppress(ValueError):  # The points do not determine so high a degree.
        plain = fitted.predict(
            grid, candidate=("polynomial", degree), fit="least-squares", tame=False
        )
        fits[f"least squares, degree {degree}"] = plain
    fits[DEFAULT] = select_curve(x, y, n_jobs=1).predict(grid)
    return Curves(index, x[:_DRAWN_POINTS], y[:_DRAWN_POINTS], grid, fits)


def _polynomials(
    design: StudyDesign, x: NDArray[np.float64], y: NDArray[np.float64]
) -> CurveSelection:
    return select_curve(x, y, families="polynomial", max_degree=design.max_degree, n_jobs=1)


def run_trial(design: StudyDesign, index: int) -> Trial:
    """Draw a sample, fit every degree, and let each method choose."""
    rng = np.random.default_rng([design.seed, index])
    x, y = noisy_sample(design.curve, design.n, rng, design.sigma)
    fresh, truth = noisy_sample(design.curve, TEST_POINTS, rng, 0.0)

    def error(
        selection: CurveSelection, degree: int | None = None, fit: str | None = None
    ) -> float:
        candidate = None if degree is None else ("polynomial", degree)
        try:
            predicted = selection.predict(
                fresh, candidate=candidate, fit=fit, tame=fit != "least-squares"
            )
        except ValueError:  # The points do not determine so high a degree.
            return np.inf
        with np.errstate(over="ignore"):
            return float(np.mean((predicted - truth) ** 2)) + design.sigma**2

    fitted = _polynomials(design, x, y)
    degrees = range(fitted.weights.size)
    critical = critical_points([error(fitted, degree, "least-squares") for degree in degrees])
    shortest = min(each.bits for each in fitted.models)
    models = [dataclasses.replace(each, bound_bits=shortest) for each in fitted.models]
    rows = [
        (each.model_bits, each.bits, each.deficiency, error(fitted, degree, "coded"))
        for degree, each in enumerate(models)
    ]
    sizes = Sizes(*np.array(rows).T)
    choices = {}
    for method in CHOOSERS:
        scores = sizes.deficiency if method == DEFICIENCY else fitted.scores(method)
        degree = int(np.nan_to_num(scores, nan=np.inf).argmin())
        correlation = _rank_correlation(scores, critical.errors)
        choices[method] = Choice(degree, float(critical.errors[degree]), correlation)
    for method, chooser in SHRUNK.items():
        choices[method] = Choice(None, error(fitted, choices[chooser].degree, "shrunk"), np.nan)
    choices[AVERAGED] = Choice(None, error(fitted), np.nan)
    choices[DEFAULT] = Choice(None, error(select_curve(x, y, n_jobs=1)), np.nan)
    return Trial(critical, choices, sizes)


def _rank_correlation(scores: NDArray[np.float64], errors: NDArray[np.float64]) -> float:
    from scipy.stats import spearmanr

    known = ~np.isnan(scores)
    if min(np.unique(scores[known]).size, np.unique(errors[known]).size) < 2:
        return np.nan
    return float(spearmanr(scores[known], errors[known]).statistic)
