"""`MDLRegressor`."""

import functools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from kcomplex.estimators.stored import StoredEstimator
from kcomplex.families.additive.model import Additive, fit_additive
from kcomplex.families.curves.select import select_curve
from kcomplex.runtime.parallel import configured_jobs


class MDLRegressor(RegressorMixin, StoredEstimator):
    """Regression with nothing to tune: a curve for one feature, an additive model for several.

    With several features, each gets a curve only if that saves more bits than naming it costs.
    Interactions are not modelled. The parameters are those of `select_curve`.

    Attributes
    ----------
    curves_ : dict
        The `select_curve` result of each feature that has a curve, by its column's index. With
        several features, each was fitted to what the other curves leave of y.
    support_ : array of bool
        Which features have a curve.
    intercept_ : float
        What is added to the curves.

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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Select the curves."""
        features, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        target = target if target.dtype.kind == "f" else target.astype(np.float64)
        select = functools.partial(
            select_curve,
            families=self.families,
            max_degree=self.max_degree,
            criterion=self.criterion,
            robust=self.robust,
            n_jobs=configured_jobs(1) if self.n_jobs is None else self.n_jobs,
        )
        if features.shape[1] == 1:
            curve = select(features[:, 0], target, precision=self.precision)
            self.model_ = Additive(0.0, {0: curve}, curve.noise_std)
        else:
            self.model_ = fit_additive(features, target.astype(np.float64), select, self.precision)
        self.intercept_, self.curves_ = self.model_.intercept, self.model_.curves
        self.support_ = np.isin(np.arange(features.shape[1]), list(self.curves_))
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The expected y for each row and, if asked, the standard deviation of a new one."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, reset=False)
        mean = self.model_.predict(features)
        return (mean, self.model_.spread(features)) if return_std else mean
