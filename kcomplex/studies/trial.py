"""One trial of the overfitting experiment."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.curves.select import CurveSelection, select_curve
from kcomplex.selection.criteria import CRITERIA
from kcomplex.studies.critical import CriticalPoints, critical_points
from kcomplex.studies.curve_sources import Curve, noisy_sample

TEST_POINTS = 3000
CLASSICAL = ("aic", "aicc", "bic", "cv")
DEFICIENCY, DEFAULT = "least deficiency", "default"
_CODED = ("two-part", "mixture", DEFICIENCY)  # The rest score, and so get, plain least squares.
METHODS = (*(each for each in CRITERIA if each != "rissanen"), DEFICIENCY, DEFAULT)


class StudyDesign(NamedTuple):
    """What all the trials of a study share."""

    curve: Curve
    n: int
    sigma: float
    max_degree: int
    seed: int


class Choice(NamedTuple):
    """What one method did in one trial."""

    degree: int | None  # None for the default, which may leave the polynomials.
    error: float
    correlation: float  # Spearman's, of its scores with the test errors.
    critical: CriticalPoints  # Of the fits that it chose among: least squares, or two-part models.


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

    fitted = select_curve(x, y, families="polynomial", max_degree=design.max_degree, n_jobs=1)
    degrees = range(len(fitted.candidates.names))
    critical = critical_points([error(fitted, degree, "least-squares") for degree in degrees])
    shortest = min(each.bits for each in fitted.models)
    models = [dataclasses.replace(each, bound_bits=shortest) for each in fitted.models]
    rows = [
        (each.model_bits, each.bits, each.deficiency, error(fitted, degree, "coded"))
        for degree, each in enumerate(models)
    ]
    sizes = Sizes(*np.array(rows).T)
    choices, coded = {}, critical_points(sizes.error)
    for method in METHODS[:-1]:
        scores = sizes.deficiency if method == DEFICIENCY else fitted.scores(method)
        degree = int(np.nan_to_num(scores, nan=np.inf).argmin())
        points = coded if method in _CODED else critical
        if method == "mixture":
            found = error(fitted)
        else:
            found = error(fitted, degree, "shrunk") if method in _CODED else critical.errors[degree]
        choices[method] = Choice(
            degree, float(found), _rank_correlation(scores, points.errors), points
        )
    choices[DEFAULT] = Choice(None, error(select_curve(x, y, n_jobs=1)), np.nan, critical)
    return Trial(critical, choices, sizes)


def _rank_correlation(scores: NDArray[np.float64], errors: NDArray[np.float64]) -> float:
    from scipy.stats import spearmanr

    known = ~np.isnan(scores)
    if min(np.unique(scores[known]).size, np.unique(errors[known]).size) < 2:
        return np.nan
    return float(spearmanr(scores[known], errors[known]).statistic)
