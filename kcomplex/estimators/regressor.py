"""`MDLRegressor`."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from kcomplex.data.aliases import Floats
from kcomplex.data.recorded import record
from kcomplex.estimators.additive import AdditiveEstimator, Training
from kcomplex.families.additive.basis import Effect, GivenTable
from kcomplex.families.additive.fitting import fit_amounts
from kcomplex.families.additive.prediction import AmountPredictor
from kcomplex.families.additive.screening import Repertoire
from kcomplex.families.additive.words import effect_at, places_along
from kcomplex.model.predictive import check_level, interval
from kcomplex.model.summary import listed, location_name
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs, configured_jobs
from kcomplex.selection.criteria import CRITERIA, PENALISED

if TYPE_CHECKING:
    from kcomplex.families.curves.result import CurveSelection

_FAMILIES = {
    "polynomial": {Effect.POWERS},
    "fourier": {Effect.WAVE, Effect.SMOOTH},
    "spline": {Effect.SMOOTH, Effect.ROUGH, Effect.LOG},
    "wavelet": {Effect.ABOVE, Effect.BELOW},
}
_DRAWN_POINTS = 200
_DRAWN_DIGITS = 3


class MDLRegressor(RegressorMixin, AdditiveEstimator):
    """Regression with nothing to tune: a sum of terms, each of which saves more bits than it costs.

    A term is a line, a curve, steps or a wave in one column, the levels of a column of labels, or
    the interaction of a pair. Columns that are each too weak to pay are shrunk together, as in
    ridge regression. The code length also chooses a transform of y and the law of its noise.

    X may hold numbers, dates, text and gaps. A row whose y is missing is left out.

    Parameters
    ----------
    families : str or list of str, optional
        The curves that a column may get besides a line: "polynomial", "fourier" (waves and
        cosines), "spline" (smooth and rough curves) or "wavelet" (steps). By default, all.
    max_degree : int, optional
        The highest degree of a polynomial. None above 5 is tried.
    criterion : str
        With "aic", "aicc", "bic" or "rissanen", terms are chosen by penalised likelihood and are
        not shrunk. The mixture stands in for the other criteria of `select_curve`.
    precision : float, optional
        The step that y was recorded at; by default it is found from y.
    robust : bool
        Whether rows may be set aside as outliers, if that is shorter.
    n_jobs : int, optional
        Threads for `curves_`. The fit uses those of NumPy's linear algebra.

    Attributes
    ----------
    support_ : array of bool
        Which columns are used.
    outliers_ : array of int
        The training rows that were set aside.
    intercept_ : float
        What is added to `curves_`.

    Examples
    --------
    >>> import numpy as np
    >>> import kcomplex as kc
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-2, 2, (200, 3))
    >>> y = X[:, 0] ** 2 - X[:, 2] + rng.normal(0, 0.1, 200)
    >>> kc.MDLRegressor().fit(X, y).support_
    array([ True, False,  True])
    """

    _predictor: AmountPredictor

    def __init__(
        self,
        *,
        families: str | Iterable[str] | None = None,
        max_degree: int | None = None,
        criterion: str = "mixture",
        precision: float | None = None,
        robust: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.families = families
        self.max_degree = max_degree
        self.criterion = criterion
        self.precision = precision
        self.robust = robust
        self.n_jobs = n_jobs

    def fit(self, X: object, y: object) -> Self:
        """Choose the terms and the noise."""
        frame, column = self._read_training(X, y)
        found = record(column.require("amount"), self.precision, drop=True)
        given, (steps, grid) = GivenTable.of(frame, found.observed), (found.steps, found.grid)
        fit = fit_amounts(given, steps, grid, self._repertoire(steps.size), self.robust)
        self._keep(frame, AmountPredictor.of(fit, given, steps, grid))
        fits = [each for each in (fit.location, fit.chance) if each]
        self._training = Training(given, found, fits, fit.noise, {})
        self._scale = location_name(fit.noise, grid), fit.noise.in_units(grid)[0]
        wild = np.flatnonzero(found.observed)[fit.noise.outlier_places]
        self.outliers_ = np.union1d(wild, np.flatnonzero(found.far))
        self.intercept_ = float(self._means_at(np.zeros(1))[0]) * (frame.shape[1] > 1)
        return self

    def predict(self, X: object, return_std: bool = False) -> Any:
        """The mean of y for each row and, if asked, the standard deviation of a new one."""
        table = self._table(X)
        new, grid = self._predictor.predictive(table, return_std), self._predictor.grid
        mean = grid.in_units(new.mean())
        return (mean, new.std() * grid.precision) if return_std else mean

    def predict_interval(self, X: object, level: float = 0.95) -> tuple[Floats, Floats]:
        """For each row, the lower and upper ends of a range that holds this share of new y."""
        table = self._table(X)
        low, high = interval([(1.0, self._predictor.predictive(table, True))], check_level(level))
        return self._predictor.grid.in_units(low), self._predictor.grid.in_units(high)

    @property
    def curves_(self) -> dict[int, "CurveSelection"]:
        """By its index, `select_curve`'s result for each numeric column that has a term.

        Each is fitted to what the other terms leave of y, when first asked for. An estimator that
        was stored holds no rows, and fits them to points along its own terms.
        """
        check_is_fitted(self)
        made = self._training.made if "_training" in vars(self) else {}
        if "curves" not in made:
            columns = [each.columns for each in self._predictor.sums[0].contributions]
            made["curves"] = {
                at: self._curve(at)
                for at, marginal in enumerate(self._predictor.marginals)
                if (at,) in columns and marginal.varies and not marginal.categorical
            }
        return made["curves"]  # type: ignore[no-any-return]

    def _curve(self, column: int) -> "CurveSelection":
        from kcomplex.families.curves.select import select_curve

        predictor, variable = self._predictor, self._variables[column]
        total, grid = predictor.sums[0], predictor.grid
        assert variable
        x, left = places_along(predictor.marginals[column], _DRAWN_POINTS), 0.0
        if "_training" in vars(self):
            given, y = self._training[:2]
            fitted = predictor._replace(marginals=given.marginals).predictive(given.table, False)
            known = ~np.isnan(given.table[column])
            x, left = given.table[column, known], (y.steps - fitted.mean())[known] * grid.precision
        own = next(each for each in total.contributions if each.columns == (column,))
        partial = self._means_at(effect_at(total, predictor.marginals, own, x)) - self.intercept_
        precision = 10.0 ** (math.floor(math.log10(np.ptp(partial) or 1)) - _DRAWN_DIGITS)
        if "_training" in vars(self):
            precision = grid.precision / (1 if self.n_features_in_ == 1 else 10)
        return select_curve(
            variable.values(x),
            partial + left,
            families=self.families,
            max_degree=self.max_degree,
            criterion=self.criterion,
            precision=precision,
            robust=self.robust,
            n_jobs=configured_jobs(1) if self.n_jobs is None else self.n_jobs,
        )

    def _means_at(self, effects: Floats) -> Any:
        """y's mean where all terms are at their own means, but for these effects."""
        sums = [
            np.full(
                effects.size, total.intercept + sum(each.centre for each in total.contributions)
            )
            for total in self._predictor.sums
        ]
        sums[0] += effects
        return self._predictor.grid.in_units(self._predictor.about(sums, 0.0).mean())

    def _facts(self) -> dict[str, str]:
        wild = self.outliers_.tolist()
        return {
            "noise": self._predictor.noise.describe(self._predictor.grid),
            "outliers": f"{len(wild):,} set aside: rows {listed(wild)}" * bool(wild),
        }

    def _repertoire(self, count: int) -> Repertoire:
        check_choice("criterion", self.criterion, CRITERIA)
        check_jobs(self.n_jobs)
        names = [self.families] if isinstance(self.families, str) else self.families
        effects = {Effect.LINE, Effect.LEVELS, Effect.MISSING}
        for name in _FAMILIES if names is None else list(names) or [""]:
            check_choice("a family", name, _FAMILIES)
            effects |= _FAMILIES[name]
        found = Repertoire(frozenset(effects))
        if self.max_degree is not None:
            found = found._replace(degree=check_count("max_degree", self.max_degree))
        if self.criterion in PENALISED:
            found = found._replace(penalty=1.0 if "aic" in self.criterion else math.log(count) / 2)
        return found
