"""Checks on what `prequential` is given: the estimator, the classes and the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.reading import read_column

MAX_LABELS = 1 << 24
MAX_SCORES = 1 << 28  # Labels times classes.


def is_classifier(estimator: Any) -> bool:
    """Whether this is one of scikit-learn's."""
    tagged = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    return tagged and estimator.__sklearn_tags__().estimator_type == "classifier"


def is_function(estimator: Any) -> bool:
    """Whether this is to be called, not fitted."""
    return callable(estimator) and not hasattr(estimator, "fit")


def check_density(estimator: Any) -> None:
    """Refuse what gives no density of X itself."""
    from sklearn.base import is_outlier_detector

    if is_function(estimator):
        return
    if (
        isinstance(estimator, type)
        or not hasattr(estimator, "score_samples")
        or is_outlier_detector(estimator)
    ):
        raise TypeError(
            f"without y, estimator must give the density of X, and {name_of(estimator)} does not:"
            " pass y, or an instance of a class such as GaussianMixture"
        )
    if hasattr(getattr(estimator, "estimator", estimator), "steps"):
        raise TypeError("a pipeline gives the density of its transformed X: transform X beforehand")


def kind_of(estimator: Any) -> tuple[bool, bool]:
    """Whether the estimator classifies, and whether it takes a kernel or distances for X."""
    from sklearn.utils import get_tags

    if isinstance(estimator, type):
        raise TypeError(f"estimator is a class: give an instance, {estimator.__name__}()")
    tags = get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
    if tags is None or tags.estimator_type not in ("classifier", "regressor"):
        raise TypeError(
            f"estimator is a {type(estimator).__name__}: give a scikit-learn classifier or"
            " regressor, or a function; a class of your own inherits ClassifierMixin or"
            " RegressorMixin, and then BaseEstimator"
        )
    return tags.estimator_type == "classifier", tags.input_tags.pairwise


def name_of(estimator: Any) -> str:
    """The estimator's class; for a pipeline or a search, that of the one inside."""
    if hasattr(estimator, "__name__"):
        return str(estimator.__name__)
    if hasattr(estimator, "steps"):
        return name_of(estimator.steps[-1][1])
    searches = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return f"tuned {name_of(estimator.estimator)}" if searches else type(estimator).__name__


def as_classes(
    y: object, precision: float | None
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.int64]]:
    """The labels as an array, their sorted classes, and each label's index among those."""
    import pandas

    if precision is not None:
        raise ValueError("precision applies to a regressor's labels: leave it out for a classifier")
    column = read_column(y, "y")
    if not len(column):
        raise ValueError("y is empty: give a label for each row")
    if column.missing.any():
        raise ValueError(f"y[{column.missing.argmax()}] is missing: remove the row, or fill it in")
    targets = column.values if column.categories is None else column.categories[column.values]
    if targets.dtype.kind == "O":
        targets = np.asarray(pandas.Series(targets).infer_objects())
    if targets.dtype.kind == "f" and (fractions := targets != np.rint(targets)).any():
        raise ValueError(
            f"y[{fractions.argmax()}] is {targets[fractions.argmax()]}, which is not a class:"
            " give a regressor, or labels that are whole numbers or strings"
        )
    try:
        classes, labels = np.unique(targets, return_inverse=True)
    except TypeError:
        raise TypeError("y mixes types of label: give all strings, or all numbers") from None
    if classes.size * targets.size > MAX_SCORES:
        raise ValueError(
            f"y has {targets.size:,} labels of {classes.size:,} classes: take a part, so that"
            f" their product is at most {MAX_SCORES:,}"
        )
    if targets.dtype.kind == "O" and not isinstance(classes[0], str):
        targets, classes = labels, np.arange(classes.size)  # scikit-learn takes no other objects.
    return targets, classes, labels.astype(np.int64)


def row_order(X: Any, labels: int, shuffle: bool, seed: int) -> NDArray[np.intp]:
    """The order in which the rows are sent. It owes nothing to the labels."""
    if not (getattr(X, "shape", ()) or isinstance(X, list | tuple)):
        raise TypeError(f"X is a {type(X).__name__}: give an array, DataFrame or list of rows")
    if (rows := X.shape[0] if hasattr(X, "shape") else len(X)) != labels:
        raise ValueError(f"X has {rows:,} rows and y has {labels:,} labels: give one for each row")
    if labels > MAX_LABELS:
        raise ValueError(f"y has {labels:,} labels: take a part of at most {MAX_LABELS:,}")
    return np.random.default_rng(seed).permutation(labels) if shuffle else np.arange(labels)


def indexable(X: Any) -> Any:
    """X in a form that rows can be taken from, which some sparse formats are not."""
    return X.tocsr() if hasattr(X, "tocsr") else X
