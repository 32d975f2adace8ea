"""`study`: the overfitting experiment, over many trials."""

import functools
import math
import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import check_finite
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.studies.curve_sources import CURVES, SPAN, Curve
from kcomplex.studies.trial import (
    CLASSICAL,
    METHODS,
    Curves,
    StudyDesign,
    Trial,
    run_trial,
    trial_curves,
)

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

MAX_POINTS, MAX_TRIALS = 1_000_000, 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """How each criterion chose among polynomials, in each of `trials`."""

    source: str
    n: int
    sigma: float
    trials: tuple[Trial, ...]
    typical: Curves  # Of the trial in which the highest degree has its median error.

    def __repr__(self) -> str:
        return f"Study({self.source}, n={self.n:,}, {len(self.trials):,} trials)"

    def _repr_html_(self) -> str:
        return str(self.table.to_html(float_format="{:.3g}".format))

    @property
    def table(self) -> "pandas.DataFrame":
        """A row for each method. Shares are of the trials, and the rest are medians over them.

        `error` is the test error, and `excess` its part above the noise, divided by that of the
        best of AIC, AICc, BIC and cross-validation. A catastrophe is a fit worse than degree 0's.
        `good_region` is the share of choices in it, `distance` the degrees left before overfitting
        or the last degree, and `correlation` Spearman's between the scores and the test errors.
        Every criterion is judged on the same plain least-squares fits. The last four rows are
        better fits: two criteria's degrees with shrunk coefficients, and two averages.
        """
        import pandas

        return pandas.DataFrame.from_dict(self.summary, orient="index").rename_axis("method")

    @lazy
    def summary(self) -> dict[str, dict[str, float]]:
        """`table`, as a dict for each method."""
        rows = {method: self._row(method) for method in METHODS}
        usual = min(rows[method]["excess"] for method in CLASSICAL)
        for row in rows.values():
            row["excess"] = row["excess"] / usual if usual else math.nan
        return rows

    def to_dict(self) -> dict[str, Any]:
        """The table and the first trial's critical points, ready for JSON."""
        design = {
            "source": self.source,
            "n": self.n,
            "sigma": self.sigma,
            "trials": len(self.trials),
        }
        return design | {"methods": self.summary, "first_trial": self.trials[0].critical.to_dict()}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a typical trial's test error by degree; without `ax`, its fitted curves too."""
        from kcomplex.plots.studies import plot_study

        return plot_study(self, ax)

    def _row(self, method: str) -> dict[str, float]:
        pairs = [(trial.choices[method], trial.critical) for trial in self.trials]
        placed = [(each.degree, points) for each, points in pairs if each.degree is not None]
        error = _median([each.error for each, _ in pairs])
        good = [degree in points.good_region for degree, points in placed]
        return {
            "degree": _median([degree for degree, _ in placed]),
            "error": error,
            "excess": error - self.sigma**2,
            "catastrophes": float(
                np.mean([each.error > at.errors[0] * 1.001 for each, at in pairs])
            ),
            "good_region": float(np.mean(good)) if good else math.nan,
            "distance": _median([(at.overfitting or at.errors.size) - each for each, at in placed]),
            "correlation": _median([each.correlation for each, _ in pairs]),
        }


def _median(values: list[float]) -> float:
    known = [each for each in values if not math.isnan(each)]
    return float(np.median(known)) if known else math.nan


def study(
    source: str | Curve = "lorenz",
    *,
    n: int = 300,
    trials: int = 20,
    sigma: float = 1.0,
    max_degree: int = 60,
    seed: int = 0,
    progress: Progress = False,
    n_jobs: int | None = None,
) -> Study:
    """Run the overfitting experiment: which criterion picks a polynomial that predicts well?

    Each trial draws `n` points with x uniform on [0, 10] and Gaussian noise, fits every degree,
    and scores the fits at 3,000 fresh points.

    Parameters
    ----------
    source : str or callable
        "lorenz", "quartic", "sine", "step", "doppler", "runge", or your function of an array of x.
    n : int
        Points in each sample, from 4 to a million.
    trials : int
        Samples to draw.
    sigma : float
        The noise's standard deviation. The built-in curves have variance 17.
    max_degree : int
        The highest degree; never more than n - 3.
    seed : int
        Each trial's sample depends on this and on the trial's number alone.
    progress : bool or callable
        True draws a bar on long work; a function is called with (done, total).
    n_jobs : int, optional
        Workers for the trials. The result does not depend on it.

    Examples
    --------
    >>> import kcomplex as kc
    >>> result = kc.study("quartic", n=100, trials=3, max_degree=10)
    >>> float(result.table.loc["two-part", "degree"])
    4.0
    """
    if callable(source):
        name = getattr(source, "__name__", "your function")
        curve: Curve = functools.partial(_evaluated, source)
        curve(np.linspace(0, SPAN, 5)[1:])
    else:
        check_choice("source", source, CURVES)
        name, curve = source, CURVES[source]
    if not isinstance(sigma, numbers.Real) or not 1e-100 < sigma < 1e100:
        raise ValueError(f"sigma is {sigma!r}: give a positive number below 1e100")
    n, trials = check_count("n", n, 4, MAX_POINTS), check_count("trials", trials, 1, MAX_TRIALS)
    degree = min(check_count("max_degree", max_degree, 1), n - 3)
    design = StudyDesign(curve, n, sigma, degree, check_count("seed", seed))
    with Tracker(progress, trials, "Running trials") as tracker:
        work = functools.partial(run_trial, design)
        found = tuple(parallel_map(work, range(trials), n_jobs=n_jobs, tracker=tracker))
    typical = int(np.argsort([trial.critical.errors[-1] for trial in found])[trials // 2])
    curves = trial_curves(design, typical, found[typical].choices["aic"].degree or 0)
    return Study(name, n, sigma, found, curves)


def _evaluated(function: Curve, x: NDArray[np.float64]) -> NDArray[np.float64]:
    values = np.asarray(function(x.copy()), np.float64)
    if values.shape not in (x.shape, ()):
        raise ValueError(
            f"source gave the shape {values.shape} for {x.size} x: give one y for each"
        )
    check_finite(values := np.broadcast_to(values, x.shape), "source(x)")
    return values
