"""What `select_arma` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.additive_outliers import Fitted
from kcomplex.families.arma.candidates import ArmaCandidates
from kcomplex.families.arma.forecast import forecast_interval, forecast_means, leaders, mean_of
from kcomplex.families.arma.kalman import predictions
from kcomplex.model.predictive import check_level
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_count
from kcomplex.selection.criteria import weights_of
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

    from kcomplex.families.arma.dates import Calendar

MAX_FORECAST_STEPS = 1 << 20
_TRANSFORM_NAMES = (None, "sqrt", "log")


class Forecast(NamedTuple):
    """Point forecasts, and the ends of their prediction intervals: arrays, Series or frames."""

    mean: Any
    lower: Any
    upper: Any


@dataclass(frozen=True, eq=False, repr=False)
class ArmaSelection(Selection[ArmaCandidates]):
    """The orders (p, q), ranked, with the differences, season and transform that suit the series.

    `best.estimates` and `best.parameters` hold `ar`, `ma`, `seasonal_ar`, `seasonal_ma`, `mean` and
    `scale` of u, the series once transformed and differenced. Without a season
    u[t] - mean = Σ ar[j] (u[t-1-j] - mean) + e[t] + Σ ma[j] e[t-1-j]. `drift` is the rise a step.
    """

    far: NDArray[np.bool_]  # The rows that are infinite, or too far out for any model.
    calendar: "Calendar | None" = None
    name: Hashable = None

    @property
    def differences(self) -> int:
        """The number of ordinary differences, d."""
        return self.candidates.form.differences

    @property
    def seasonal_order(self) -> tuple[int, int, int]:
        """The seasonal AR lags, differences and MA lags: (P, D, Q)."""
        seasonal_differences, seasonal_p, seasonal_q = self.candidates.form.season
        return seasonal_p, seasonal_differences, seasonal_q

    @property
    def period(self) -> int:
        """The steps in the model's season; 1 if it has none."""
        return self.candidates.form.orders.period

    @property
    def transform(self) -> str | None:
        """ "sqrt", "log" or None."""
        return _TRANSFORM_NAMES[self.candidates.form.transform.power]

    @property
    def values(self) -> NDArray[Any]:
        """The series, with NaN for its gaps."""
        whole = self.candidates.whole
        values = self.candidates.subject.data.values.ravel()
        if whole.timeline.observed is None:
            return values
        return np.where(whole.timeline.observed, values, np.nan)

    @property
    def index(self) -> "pandas.Index | None":
        """The series' dates or other times, if it had any."""
        return self.calendar and self.calendar.index

    @property
    def precision(self) -> float:
        """The step to which the series is coded."""
        return self.candidates.whole.grid.precision

    @property
    def outliers(self) -> list[int]:
        """The positions of the additive outliers, which the fit treats as gaps."""
        whole = self.candidates.whole
        named = whole.timeline.places[whole.observed.outliers]
        return list(np.union1d(named, np.flatnonzero(self.far)).tolist())

    @property
    def fitted(self) -> Floats:
        """The best model's prediction of each value from those before it, at gaps too."""
        series, times = self.candidates.series, self.candidates.whole.timeline.row_times
        values = np.append(series.values, np.full(self._trailing_gaps, np.nan))
        setup = series.setup._replace(end=series.values.size)
        means, _ = predictions(self._best_fit.solution.process, setup, values)
        means = series.origin + series.spread * means[np.maximum(times, 0)]
        return self._in_units(mean_of([(1.0, self._best_fit)], [means]))

    @property
    def fitted_values(self) -> Floats:
        """The same as `fitted`, by the name that is usual for time series."""
        return self.fitted

    @property
    def averaged(self) -> "pandas.DataFrame":
        """The models that forecasts average, of every form, each with its weight."""
        import pandas

        rows = [
            (
                each.specification.name,
                _TRANSFORM_NAMES[each.specification.transform.power] or "",
                weight,
            )
            for weight, each in self._averaged
        ]
        return pandas.DataFrame(rows, columns=["model", "transform", "weight"])

    @overload
    def forecast(self, steps: int = 1, *, level: None = None) -> Any: ...

    @overload
    def forecast(self, steps: int = 1, *, level: float) -> Forecast: ...

    def forecast(self, steps: int = 1, *, level: float | None = None) -> Any:
        """The next values: an array, or if the series had dates, a Series that continues them.

        Under the mixture they are the weighted mean of the forecasts of the models in `averaged`;
        under any other criterion, the best model's. A model of a root or logarithm forecasts its
        median, or if the series has zeros its mean.

        Parameters
        ----------
        steps : int
            How many.
        level : float, optional
            Give `(mean, lower, upper)`, with intervals that hold each value with this
            probability. They allow for the error of each fit, and for the doubt about the model.
        """
        steps, skipped = check_count("steps", steps, most=MAX_FORECAST_STEPS), self._trailing_gaps
        if level is None:
            return self._dated(forecast_means(self._averaged, skipped + steps)[skipped:])
        found = forecast_interval(self._averaged, skipped + steps, check_level(level))
        return Forecast(*(self._dated(each[skipped:]) for each in found))

    def to_dict(self) -> dict[str, Any]:
        """The choice with its estimates, and each candidate's score, ready for JSON."""
        estimates = {name: np.asarray(each).tolist() for name, each in self.best.estimates.items()}
        names = "differences", "seasonal_order", "period", "transform", "precision", "outliers"
        own = {name: getattr(self, name) for name in names}
        return super().to_dict() | own | {"estimates": estimates}

    def plot(self, ax: "Axes | None" = None, steps: int | None = None) -> "Axes":
        """Draw the end of the series, its one-step predictions, and a forecast of some steps."""
        from kcomplex.plots.arma import plot_arma

        return plot_arma(self, ax, steps)

    @property
    def _best_fit(self) -> Fitted:
        candidates, order = self.candidates, self.candidates.orders[self.best_index]
        fitted = candidates.specification(order), candidates.estimate(order)
        return Fitted(candidates.search.observed, *fitted)

    @lazy
    def _averaged(self) -> list[tuple[float, Fitted]]:
        if self.criterion != "mixture":
            return [(1.0, self._best_fit)]
        search = self.candidates.search
        fits = [Fitted(search.observed, each, search.found[each]) for each in search.bits]
        return leaders(weights_of(np.array(list(search.bits.values()))), fits)

    @property
    def _trailing_gaps(self) -> int:
        whole = self.candidates.whole
        return int(whole.timeline.row_times[-1]) + 1 - whole.observed.length

    def _in_units(self, steps: Floats) -> Floats:
        return np.asarray(self.candidates.whole.grid.in_units(steps))

    def _dated(self, steps: Floats) -> Any:
        if self.calendar is None:
            return self._in_units(steps)
        import pandas

        index = self.calendar.following(steps.size)
        return pandas.Series(self._in_units(steps), index, name=self.name)


class ArmaSelections(dict[Hashable, ArmaSelection]):
    """The selection of each of many series, by its name."""

    def forecast(self, steps: int = 1, *, level: float | None = None) -> Any:
        """As for one series, but in frames with a column for each."""
        import pandas

        found = {name: each.forecast(steps, level=level) for name, each in self.items()}
        if level is None:
            return pandas.DataFrame(found)
        parts = ({name: each[part] for name, each in found.items()} for part in range(3))
        return Forecast(*map(pandas.DataFrame, parts))
