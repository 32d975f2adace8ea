"""`select_features`: the columns for a linear regression."""

from kcomplex.data.classes import record_classes
from kcomplex.data.reading import read_column
from kcomplex.data.recorded import record
from kcomplex.families.linear.amounts import AmountSearch
from kcomplex.families.linear.candidates import AmountCandidates, LabelCandidates
from kcomplex.families.linear.expansion import Expansion
from kcomplex.families.linear.model import MAX_FEATURES
from kcomplex.families.linear.result import FeatureSelection
from kcomplex.model.noise_fit import Parts
from kcomplex.model.regression import read_covariates
from kcomplex.model.scales import Rows, read_sigma
from kcomplex.runtime.options import check_choice, check_count
from kcomplex.runtime.parallel import check_jobs
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.criteria import CRITERIA, PENALISED

__all__ = ["FeatureSelection", "select_features"]

_MOST_CLASSES = 64  # The time grows as their square.


def select_features(
    X: object,
    y: object,
    *,
    sigma: object = None,
    robust: bool = True,
    max_features: int | None = None,
    criterion: str = "mixture",
    precision: float | None = None,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> FeatureSelection:
    """Choose the columns for a linear regression with an intercept, paying for which they are.

    The code length also chooses a root or logarithm of y and of each amount, and the law of the
    noise. There may be more columns than rows, and constant or repeated ones.

    Parameters
    ----------
    X : array or DataFrame of shape (n, p)
        Numbers, dates and labels, with any gaps: up to 2**28 cells. The columns' units do not
        matter. A column of labels is chosen as a whole, and so is one with its gaps.
    y : array, list or Series
        Amounts or counts; or up to 64 classes, as text or categories. Classes and any y of just
        two values get a logistic regression. A row whose y is missing is left out.
    sigma : array or scalar, optional
        The known standard error of each y.
    robust : bool
        Whether rows may be set aside as outliers, or given less weight, if that is shorter.
    max_features : int, optional
        The most columns to choose; never over 1,000, or n - 2.
    criterion : str
        "mixture", "two-part", "nml", "prequential", "cv", "aic", "aicc", "bic" or "rissanen".
        The last four judge least squares on X and y as they are. They do not pay for the choice
        of columns, and take too many when p is large.
    precision : float, optional
        The step that y was recorded at; by default it is found from y.
    n_jobs : int, optional
        Workers for the refits of "cv" and "prequential", here or in `table`; by default as
        `joblib.parallel_config` says, or else all cores. The result does not depend on it.
    progress : bool or callable
        True for a bar on standard error, or a function of (done, total).

    Examples
    --------
    >>> import numpy as np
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
    frame, column = read_covariates(X), read_column(y, "y").require("amount", "category")
    if (count := frame.shape[0]) != len(column):
        raise ValueError(
            f"X has {count:,} rows and y has {len(column):,} values: give one for each row"
        )
    usual = criterion in PENALISED
    with Tracker(progress, 1, "Searching subsets") as tracker, tracker.portion(1):
        if column.kind == "amount":
            found = record(column, precision, drop=True)
            steps, expansion = found.steps, Expansion(frame, found.observed)
            rows = Rows(steps.size)
            if sigma is not None:
                errors = read_sigma(sigma, count, found.observed)
                rows = rows._replace(sigma=errors / found.grid.precision)
            search = AmountSearch(expansion, found, rows, max_features, criterion)
            low, high = steps.min(), steps.max()
            binary = low < high and sigma is None and ((steps == low) | (steps == high)).all()
            exact = min(search.plain.squares) <= search.plain.totals.floor
            if exact or not binary or found.far.any():
                chosen = search.usual() if usual else search.run(Parts(robust=robust))
                candidates = AmountCandidates(expansion, found, *chosen, n_jobs)
                return FeatureSelection(candidates, criterion, column)
        elif sigma is not None or precision is not None:
            raise ValueError("sigma and precision are for amounts, and y holds labels")
        classes, found = record_classes(column, _MOST_CLASSES)
        most = MAX_FEATURES if max_features is None else max_features
        labelled = LabelCandidates(Expansion(frame, found.observed), found, most, not usual, n_jobs)
        return FeatureSelection(labelled, criterion, column, classes)
