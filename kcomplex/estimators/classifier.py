"""`CompressionClassifier`."""

from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target, unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from kcomplex.data.reading import is_frame, read_array
from kcomplex.data.series import library_of, narwhals_series
from kcomplex.data.value import Data, as_data, items_of
from kcomplex.estimators.stored import StoredEstimator
from kcomplex.runtime.progress import Progress
from kcomplex.similarity.items import Item, as_items
from kcomplex.similarity.training import MAX_CLASSES, Learner


class CompressionClassifier(ClassifierMixin, StoredEstimator):
    """Give each item the class whose examples do most to shorten its code.

    Each class has a table of the phrases in its examples. The bits that a table saves on an item
    are calibrated on held-out examples into probabilities. `X` is a list, Series or one-column
    frame of texts, bytes, Paths or arrays, or a 2-D array of numbers with an item in each row.

    Parameters
    ----------
    progress : bool or callable
        True draws a bar on long work; a function is called with (done, total).
    n_jobs : int, optional
        Workers that read the items; by default as `joblib.parallel_config` says, or else one. The
        result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted, in the order of `predict_proba`'s columns.
    class_count_ : ndarray
        The number of examples of each.
    n_features_in_ : int
        Only after training on a 2-D array of numbers: its width.

    Examples
    --------
    >>> import kcomplex as kc
    >>> texts = ["the weather is fine today", "das Wetter ist heute schön"]
    >>> kc.CompressionClassifier().fit(texts, ["en", "de"]).predict(["ist es heute kalt?"])
    array(['de'], dtype='<U2')
    """

    classes_: NDArray[Any]
    _learner: Learner
    _columns: NDArray[np.intp]  # Where each of the learner's classes stands in `classes_`.

    def __init__(self, *, progress: Progress = False, n_jobs: int | None = None) -> None:
        self.progress = progress
        self.n_jobs = n_jobs

    def fit(self, X: object, y: ArrayLike) -> Self:
        """Forget everything, and learn from these examples."""
        return self._learn(X, y, None, afresh=True)

    def partial_fit(self, X: object, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from more examples; the result is that of one `fit` on all of them.

        A new label makes a new class. `classes` adds columns for labels that have yet to come,
        whose probability is 0 until they do.
        """
        return self._learn(X, y, classes, afresh=not hasattr(self, "classes_"))

    def predict(self, X: object) -> NDArray[Any]:
        """The most probable class of each item; of equals, the first in `classes_`."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: object) -> NDArray[np.float64]:
        """The probability of each class, a row for each item."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: object) -> NDArray[np.float64]:
        """The natural logarithm of `predict_proba`, without its underflow."""
        check_is_fitted(self)
        items = as_items(X, "X")
        self._check_columns(X, _table_width(X, items))
        found = np.full((len(items), self.classes_.size), -np.inf)
        found[:, self._columns] = self._learner.log_probabilities(items, self.progress, self.n_jobs)
        return found

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    def _learn(self, X: object, y: ArrayLike, classes: ArrayLike | None, *, afresh: bool) -> Self:
        items = as_items(X, "X")
        labels = _checked_labels(y, len(items))
        known = [labels, *([] if classes is None else [np.asarray(classes)])]
        width = _table_width(X, items)
        if not afresh:
            self._check_columns(X, width)
            known.append(self.classes_)
        all_classes = unique_labels(*known)
        if all_classes.size > MAX_CLASSES:
            raise ValueError(
                f"y has {all_classes.size:,} classes, and the limit is {MAX_CLASSES:,}: to match"
                " items one to one, use distance_matrix"
            )
        # The learner numbers classes as they first come, so that a new one moves no other.
        earlier = [] if afresh else self.classes_[self._columns].tolist()
        numbers = {label: number for number, label in enumerate(earlier)}
        numbered = np.array([numbers.setdefault(label, len(numbers)) for label in labels.tolist()])
        learner = Learner() if afresh else self._learner

        self._learner = learner.taught(items, numbered, self.progress, self.n_jobs)
        # Strings of one width would each take the room of the longest.
        self.classes_ = all_classes.astype(object) if labels.dtype == object else all_classes
        self._columns = np.searchsorted(all_classes, list(numbers))
        self.class_count_ = np.zeros(all_classes.size, np.int64)
        self.class_count_[self._columns] = self._learner.class_counts
        if afresh:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
            if width:
                validate_data(self, X, skip_check_array=True)
                self.n_features_in_ = width
        return self

    def _to_plain(self, attributes: dict[str, Any]) -> dict[str, Any]:
        fitted = "_learner" in attributes
        return attributes | {"_learner": self._learner.to_plain()} if fitted else attributes

    def _from_plain(self, state: dict[str, Any]) -> dict[str, Any]:
        fitted = "_learner" in state
        return state | {"_learner": Learner.from_plain(state["_learner"])} if fitted else state

    def _check_columns(self, X: object, width: int | None) -> None:
        if width and hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=False, skip_check_array=True)
        if width and width != getattr(self, "n_features_in_", width):
            raise ValueError(
                f"X has {width} features, but {type(self).__name__} is expecting"
                f" {self.n_features_in_} features as input. If its rows are series of another"
                " length, pass them as a list of arrays"
            )


def _table_width(X: object, items: list[Item]) -> int | None:
    """The number of columns, if `X` is a 2-D array or frame of numbers, or nested lists of one."""
    nested = isinstance(X, list) and all(isinstance(row, list) for row in X)
    if not (nested or getattr(X, "ndim", 0) == 2):
        return None
    widths = {
        item.values.size if isinstance(item, Data) and item.values.dtype.kind not in "SU" else None
        for item in items
    }
    in_cells = not nested and np.shape(cast(Any, X))[1] not in widths  # One column of arrays.
    if widths == {0} and not in_cells:
        raise ValueError(
            f"X has 0 feature(s) (shape=({len(items)}, 0)) while a minimum of 1 is required."
        )
    return widths.pop() if len(widths) == 1 and not in_cells else None


def _checked_labels(y: ArrayLike | None, items: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("the classifier requires y to be passed, but the target y is None")
    import pandas

    if library_of(y) in ("polars", "pyarrow") and not is_frame(y):
        y = narwhals_series(y).to_list()
    if isinstance(y, list | tuple):
        y = read_array(y, "y")
    if np.ma.is_masked(y):
        y = items_of(as_data(y, "y"))
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    if labels.size != items or not items:
        raise ValueError(
            f"X has {items} items and y has {labels.size} labels: give one or more items, and a"
            " label for each"
        )
    missing = pandas.isna(labels) | (np.isinf(labels) if labels.dtype.kind == "f" else False)
    if missing.any():
        index = missing.argmax()
        raise ValueError(
            f"y[{index}] is {labels[index]}: leave out the examples that have no label"
        )
    if labels.dtype.kind == "O" and len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("y mixes types of label: give all strings, or all numbers")
    if type_of_target(labels, "y") not in ("binary", "multiclass"):
        check_classification_targets(labels)  # On good labels it would warn of one example a class.
    return labels
