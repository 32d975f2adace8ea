"""`MDLClassifier`."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from kcomplex.data.aliases import Floats
from kcomplex.data.classes import record_classes
from kcomplex.estimators.additive import AdditiveEstimator, Training
from kcomplex.families.additive.basis import GivenTable
from kcomplex.families.additive.labels import fit_labels
from kcomplex.families.additive.prediction import LabelPredictor
from kcomplex.families.additive.screening import Repertoire
from kcomplex.families.additive.sums import TermSum
from kcomplex.model.laws import LINK_STEPS
from kcomplex.model.regression import MAX_CLASSES, law_of_labels


class MDLClassifier(ClassifierMixin, AdditiveEstimator):
    """Classification of a table's rows with nothing to tune: `MDLRegressor`'s sum, as log odds.

    Two classes have one sum, and more have a sum each. X may hold numbers, dates, text and gaps.
    A row whose label is missing is left out.

    Attributes
    ----------
    classes_ : array
        At most 256.
    support_ : array of bool
        Which columns are used.

    Examples
    --------
    >>> import numpy as np
    >>> import kcomplex as kc
    >>> X = np.random.default_rng(0).normal(size=(300, 3))
    >>> model = kc.MDLClassifier().fit(X, np.where(X[:, 0] * X[:, 2] > 0, "same", "unlike"))
    >>> model.predict([[1, 0, 1], [1, 0, -1]]).tolist()
    ['same', 'unlike']
    """

    _predictor: LabelPredictor

    def __init__(self) -> None:
        """There is nothing to tune."""

    def fit(self, X: object, y: object) -> Self:
        """Choose the terms."""
        frame, column = self._read_training(X, y)
        if column.kind == "amount":
            with np.errstate(invalid="ignore"):  # It casts an infinite y before it refuses it.
                check_classification_targets(column.values[~column.missing])
        self.classes_, found = record_classes(column, MAX_CLASSES)
        given = GivenTable.of(frame, found.observed)
        fits = fit_labels(given, found.steps, Repertoire())[0]
        sums = tuple(TermSum.of(each, given.marginals, given.table) for each in fits)
        self._keep(frame, LabelPredictor(given.marginals, sums))
        law = law_of_labels(found.steps.size, self.classes_.size)
        self._training = Training(given, found, fits, law, {})
        odds = f"the log odds of {self.classes_[-1]}" if len(sums) == 1 else "each class's score"
        self._scale = odds, 1 / LINK_STEPS
        return self

    def predict_proba(self, X: object) -> Floats:
        """For each row, the chance of each of `classes_`."""
        table = self._table(X)
        return self._predictor.probabilities(table)

    def predict(self, X: object) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    @property
    def _targets(self) -> list[Any]:
        labels: list[Any] = self.classes_.tolist()
        return labels if len(labels) > 2 else labels[1:]
