"""`select_arma`: the orders of an autoregression and a moving average, with forecasts."""

import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.variable import as_response
from kcomplex.families.arma.candidates import ArmaCandidates, most_lags, robust_candidates
from kcomplex.families.arma.forecast import forecast_means, forecast_variances
from kcomplex.families.arma.likelihood import Solution
from kcomplex.families.arma.process import Floats, check_order, predictions
from kcomplex.families.arma.search import Order, long_order
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_VALUES = 1 << 24
MAX_FORECAST_STEPS = 1 << 20
_USUAL_MIXED_LAGS = 5


class Forecast(NamedTuple):
    """Point forecasts, and the ends of their prediction intervals."""

    mean: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False, repr=False)
class ArmaSelection(Selection[ArmaCandidates]):
    """ARMA orders, ranked. `best.order` is (p, q).

    `best.estimates` and `best.parameters` hold `ar`, `ma`, `mean` and `scale` of
    x[t] - mean = Σ ar[j] (x[t-1-j] - mean) + e[t] + Σ ma[j] e[t-1-j].
    """

    @property
    def values(self) -> NDArray[Any]:
        """The series."""
        return self.candidates.subject.data.values.ravel()

    @property
    def precision(self) -> float:
        """The step to which the series is coded."""
        return self.candidates.grid.precision

    @property
    def outliers(self) -> list[int]:
        """The positions of the additive outliers, which fit and forecast treat as missing."""
        return list(self.candidates.outliers.places.tolist())

    @property
    def fitted(self) -> Floats:
        """The prediction of each value from those before it."""
        values = self.candidates.series.values
        return self._in_units(predictions(self._solution.process, values).means)

    @property
    def fitted_values(self) -> Floats:
        """The same as `fitted`, by the name that is usual for time series."""
        return self.fitted

    @overload
    def forecast(self, steps: int = 1, *, level: None = None) -> Floats: ...

    @overload
    def forecast(self, steps: int = 1, *, level: float) -> Forecast: ...

    def forecast(self, steps: int = 1, *, level: float | None = None) -> Floats | Forecast:
        """The next values of the series, by the chosen order's maximum-likelihood fit.

        Parameters
        ----------
        steps : int
            How many.
        level : float, optional
            Give `(mean, lower, upper)`, with intervals that hold each value with this
            probability. They allow for the error of the fit, but take the order as right.
        """
        steps = check_count("steps", steps, most=MAX_FORECAST_STEPS)
        if level is not None and not (isinstance(level, numbers.Real) and 0 < level < 1):
            raise ValueError(f"level is {level!r}: give a probability, such as 0.95")
        series, solution = self.candidates.series, self._solution
        means = forecast_means(series.values, solution.p, solution.point, steps)
        if level is None:
            return self._in_units(means)
        from scipy.special import stdtrit

        quantile = stdtrit(max(series.counted - solution.point.size, 1), (1 + level) / 2)
        reach = quantile * np.sqrt(forecast_variances(series, solution, steps))
        return Forecast(*map(self._in_units, (means, means - reach, means + reach)))

    def to_dict(self) -> dict[str, Any]:
        """The choice with its estimates, and each candidate's score, ready for JSON."""
        estimates = {name: np.asarray(each).tolist() for name, each in self.best.estimates.items()}
        return super().to_dict() | {
            "precision": self.precision,
            "estimates": estimates,
            "outliers": self.outliers,
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the end of the series, its one-step predictions, and a forecast."""
        from kcomplex.plots.arma import plot_arma

        return plot_arma(self, ax)

    @property
    def _solution(self) -> Solution:
        return self.candidates.estimate(self.candidates.orders[self.best_index])

    def _in_units(self, standardised: Floats) -> Floats:
        series = self.candidates.series
        return (series.origin + series.spread * standardised) * self.precision


def select_arma(
    series: object,
    max_p: int | None = None,
    max_q: int | None = None,
    *,
    criterion: str = "mixture",
    precision: float | None = None,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> ArmaSelection:
    """Choose the orders of a stationary ARMA model with a mean.

    Every order is scored on all the values, the first ones included, by the exact likelihood.
    Additive outliers are treated as missing if that shortens the code; `outliers` lists them.

    Parameters
    ----------
    series : array, list or Series
        Up to 2**24 real values, evenly spaced in time.
    max_p, max_q : int, optional
        The most autoregressive and moving-average lags; `max_q=0` means autoregressions alone.
        With both given, every pair is tried. By default mixed models go up to 5 lags in either
        part, and autoregressions up to 10 log10(n). Orders with p + q >= n / 2 are left out.
    criterion : str
        "mixture", "two-part", "prequential", "cv", "aic", "aicc", "bic" or "rissanen".
    precision : float, optional
        The step that the values were recorded at; by default it is found from them.
    n_jobs : int, optional
        Workers for the refits of "cv" and "prequential", here or in `table`; by default as
        `joblib.parallel_config` says, or else all cores. The result does not depend on it.
    progress : bool or callable
        True for a bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> series = np.random.default_rng(0).normal(size=500)
    >>> for t in range(2, 500):
    ...     series[t] += 1.2 * series[t - 1] - 0.6 * series[t - 2]
    >>> result = select_arma(series)
    >>> result.best.order
    (2, 0)
    >>> result.forecast(3).shape
    (3,)
    """
    check_choice("criterion", criterion, [name for name in CRITERIA if name != "nml"])
    check_jobs(n_jobs)
    data, grid = as_response(series, "series", precision)
    if (count := data.values.size) > MAX_VALUES:
        raise ValueError(f"series has {count:,} values: take a part of at most {MAX_VALUES:,}")
    orders = _orders(count, max_p, max_q)
    with Tracker(progress, 1, "Fitting orders") as tracker, tracker.portion(1):
        return ArmaSelection(robust_candidates(data, grid, orders, criterion, n_jobs), criterion)


def _orders(count: int, max_p: int | None, max_q: int | None) -> list[Order]:
    """The orders to try, those with the fewest lags first."""
    most = most_lags(count)
    usual = long_order(count)
    pure_p = min(usual if max_p is None else check_count("max_p", max_p), most)
    mixed_q = min(_USUAL_MIXED_LAGS, usual) if max_q is None else check_count("max_q", max_q)
    mixed_p = pure_p if max_p is not None and max_q is not None else min(pure_p, _USUAL_MIXED_LAGS)
    mixed_q = min(mixed_q, most)
    check_order(pure_p, 0)
    check_order(mixed_p, mixed_q)
    orders = [(p, 0) for p in range(pure_p + 1)]
    orders += [(p, q) for p in range(mixed_p + 1) for q in range(1, mixed_q + 1) if p + q <= most]
    return sorted(orders, key=lambda order: (sum(order), order[1]))
