"""`select_features`: the columns for a linear regression."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.matrices import as_matrix
from kcomplex.data.variable import as_response
from kcomplex.families.linear.candidates import FeatureCandidates
from kcomplex.families.linear.model import MAX_FEATURES, Floats
from kcomplex.families.linear.regression import Regression
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA
from kcomplex.selection.result import Selection

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class FeatureSelection(Selection[FeatureCandidates]):
    """The best subset of each size, ranked. A candidate's `order` is its number of columns."""

    @property
    def features(self) -> list[Hashable]:
        """The chosen columns, in X's order: their indices, or names for a DataFrame."""
        return self._named(self.best_index)

    @property
    def support(self) -> NDArray[np.bool_]:
        """For each column of X, whether it was chosen."""
        width = self.candidates.matrix.values.shape[1]
        return np.isin(np.arange(width), self.candidates.columns[self.best_index])

    @property
    def coefficients(self) -> Floats:
        """The least-squares coefficient of each of `features`, in your units."""
        return np.array(self.best.estimates["coefficients"])

    @property
    def intercept(self) -> float:
        """The least-squares intercept, in y's units."""
        return float(self.best.estimates["intercept"])

    @property
    def chosen_columns(self) -> Floats:
        """The values of `features`, with a row for each of yours."""
        return self.candidates.matrix.values[:, self.support]

    @property
    def y(self) -> NDArray[Any]:
        """The y of each row."""
        return self.candidates.subject.data.values.copy()

    @property
    def fitted(self) -> Floats:
        """The prediction for each row, in your order."""
        return self.predict(self.candidates.matrix.values)

    @property
    def outliers(self) -> list[int]:
        """The positions of the rows that the fit leaves out as gross errors. Usually none."""
        return list(self.candidates.strays.places.tolist())

    @property
    def exact(self) -> bool:
        """Whether the search proved that no subset fits better than the candidate of its size."""
        return self.candidates.exact

    @property
    def precision(self) -> float:
        """The step to which y is coded."""
        return self.candidates.grid.precision

    @overload
    def predict(self, X: object, return_std: Literal[False] = False) -> Floats: ...

    @overload
    def predict(self, X: object, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: object, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict y by least squares on the chosen columns.

        Parameters
        ----------
        X : array or DataFrame
            Rows with all the columns that were selected from. If those had names, a DataFrame
            needs only the chosen ones, in any order.
        return_std : bool
            Also give the standard error of each new value: the noise's and the fit's together.
        """
        chosen = self._chosen_columns(X)
        means = self._regression.means(chosen) * self.precision
        if return_std:
            return means, np.sqrt(self._regression.variances(chosen)) * self.precision
        return means

    def frame(self, criteria: Iterable[str]) -> "pandas.DataFrame":
        """The table, with only these criteria. Its last column has each candidate's features."""
        named = [self._named(index) for index in range(len(self.candidates.names))]
        return super().frame(criteria).assign(features=named)

    def to_dict(self) -> dict[str, Any]:
        """The choice with its coefficients, and each candidate's score, ready for JSON."""
        result = super().to_dict()
        for index, candidate in enumerate(result["candidates"]):
            named = self._named(index)
            candidate["features"] = [each if type(each) is int else str(each) for each in named]
        return result | {
            "features": result["candidates"][self.best_index]["features"],
            "coefficients": self.coefficients.tolist(),
            "intercept": self.intercept,
            "precision": self.precision,
            "outliers": self.outliers,
            "exact": self.exact,
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw y against its predictions, or against the column if only one was chosen."""
        from kcomplex.plots.features import plot_features

        return plot_features(self, ax)

    @lazy
    def _regression(self) -> Regression:
        return self.candidates.regression(self.best_index)

    def _named(self, index: int) -> list[Hashable]:
        return self.candidates.matrix.labels(self.candidates.columns[index])

    def _chosen_columns(self, X: Any) -> Floats:
        known, names = self.candidates.matrix
        if names is not None and hasattr(X, "columns") and len(set(names)) == len(names):
            if missing := [name for name in self.features if name not in X.columns]:
                raise ValueError(f"X has no column {missing[0]!r}, which the model needs")
            values = as_matrix(X[self.features], "X").values
            if values.shape[1] != len(self.features):
                raise ValueError("X repeats the name of a chosen column: keep one of each")
            return values
        values = as_matrix(X, "X").values
        if values.shape[1] != known.shape[1]:
            raise ValueError(
                f"X has the shape {np.shape(X)}: give rows of all the {known.shape[1]:,} columns"
                " that were selected from"
            )
        return values[:, self._regression.columns]


def select_features(
    X: object,
    y: object,
    *,
    max_features: int | None = None,
    criterion: str = "mixture",
    precision: float | None = None,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> FeatureSelection:
    """Choose the columns for a linear regression with an intercept, paying for which they are.

    The search is exact for up to 21 columns, and mostly for up to 40; `exact` says if it was.
    There may be more columns than rows, and constant or repeated ones. Rows that are gross
    errors are left out of the fit if that shortens the code; `outliers` lists them.

    Parameters
    ----------
    X : array or DataFrame of shape (n, p)
        Numbers, booleans or dates: up to 2**28 cells. The columns' units do not matter.
    y : array, list or Series of n numbers
    max_features : int, optional
        The most columns to choose; never over 1,000, or n - 2.
    criterion : str
        "mixture", "two-part", "nml", "prequential", "cv", "aic", "aicc", "bic" or "rissanen".
        The last four do not pay for the choice of columns, and take too many when p is large.
    precision : float, optional
        The step that y was recorded at; by default it is found from y.
    n_jobs : int, optional
        Workers for the refits of "cv" and "prequential", here or in `table`; by default as
        `joblib.parallel_config` says, or else all cores. The result does not depend on it.
    progress : bool or callable
        True for a bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 12))
    >>> result = select_features(X, 3 * X[:, 2] - X[:, 7] + rng.normal(size=200))
    >>> result.features, result.coefficients.round().tolist()
    ([2, 7], [3.0, -1.0])
    """
    check_choice("criterion", criterion, CRITERIA)
    check_jobs(n_jobs)
    if max_features is not None:
        max_features = min(check_count("max_features", max_features), MAX_FEATURES)
    matrix, (data, grid) = as_matrix(X, "X"), as_response(y, "y", precision)
    if (rows := len(matrix.values)) != data.values.size:
        raise ValueError(
            f"X has {rows:,} rows and y has {data.values.size:,} values: give one for each row"
        )
    # Models are made when asked for, so they must not see later changes to the user's array.
    matrix = matrix._replace(values=matrix.values.copy())
    with Tracker(progress, 1, "Searching subsets") as tracker, tracker.portion(1):
        candidates = FeatureCandidates(matrix, data, grid, max_features, criterion, n_jobs)
        return FeatureSelection(candidates, criterion)
