"""An estimator's outputs for each block of rows, after training on the rows before the block."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats

_MOST_RETRIES = 64  # Further calls of `predict` in one block, to find the rows that it refuses.


class Outputs(NamedTuple):
    """What an estimator said about a block. Rows on which it failed are NaN.

    A regressor gives its predictions. A classifier gives a score for each class, whose softmax is
    its distribution, and which is -inf for a class that it rules out or has not seen.
    """

    values: Floats
    error: str | None = None


@dataclass(frozen=True)
class Trainer:
    """Fits fresh copies of an estimator to ever more of the rows, taken in the order of `rows`."""

    estimator: Any
    X: Any
    y: NDArray[Any]
    classes: NDArray[Any] | None  # Sorted; None for a regressor.
    rows: NDArray[np.intp]
    pairwise: bool  # Whether X holds the rows' kernel or distances.

    def __call__(self, block: slice) -> Outputs:
        known, unseen = self.rows[: block.start], self.rows[block]
        shape = (unseen.size,) if self.classes is None else (unseen.size, self.classes.size)
        values, error = np.full(shape, np.nan), None
        with quiet():
            try:
                model = self.fitted(known)
            except MemoryError:
                raise  # A decoder could not foresee this failure, as it can the others.
            except Exception as failure:  # Too few rows or classes raise errors of every type.
                return Outputs(values, in_words(failure))
            pending, retries = [slice(0, unseen.size)], _MOST_RETRIES
            while pending:
                part = pending.pop(0)
                try:
                    values[part] = self.outputs(model, unseen[part], known)
                except MemoryError:
                    raise
                except Exception as failure:  # As when an encoder meets a new category.
                    error, middle = in_words(failure), (part.start + part.stop) // 2
                    if middle > part.start and retries > 0:
                        pending += [slice(part.start, middle), slice(middle, part.stop)]
                        retries -= 2
        return Outputs(values, error)

    def fitted(self, known: NDArray[np.intp]) -> Any:
        """A copy of the estimator, trained on these rows."""
        from sklearn.base import clone

        model = clone(self.estimator)
        model.fit(self._features(known, known), self.y[known])
        return model

    def outputs(self, model: Any, rows: NDArray[np.intp], known: NDArray[np.intp]) -> Floats:
        """The `Outputs.values` of a model that was trained on `known`."""
        features = self._features(rows, known)
        if self.classes is None:
            values = np.asarray(model.predict(features), np.float64).reshape(rows.size)
            return np.where(np.isfinite(values), values, np.nan)
        scores = np.full((rows.size, self.classes.size), -np.inf)
        seen = getattr(model, "classes_", None)
        seen = np.unique(self.y[known]) if seen is None else np.asarray(seen)
        if (given := _scores(model, features, seen.size)) is not None:
            scores[:, np.searchsorted(self.classes, seen)] = given
        else:
            predicted = np.asarray(model.predict(features)).reshape(rows.size)
            matches = predicted[:, None] == self.classes
            scores[matches | ~matches.any(axis=1, keepdims=True)] = 0
        scores[~np.isfinite(scores.max(axis=1))] = np.nan
        return scores

    def check(self) -> None:
        """Let the estimator raise its own error, if it cannot work even with all the rows."""
        with quiet():
            self.outputs(self.fitted(self.rows), self.rows, self.rows)

    def _features(self, rows: NDArray[np.intp], known: NDArray[np.intp]) -> Any:
        from sklearn.utils import _safe_indexing  # Public, despite its name.

        features = _safe_indexing(self.X, rows)
        return _safe_indexing(features, known, axis=1) if self.pairwise else features


def seeded(estimator: Any, seed: int) -> Any:
    """A copy with every open `random_state` fixed: a decoder must train the very same models."""
    from sklearn.base import clone

    copy = clone(estimator)
    open_states = {
        name: seed
        for name, value in copy.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return copy.set_params(**open_states) if open_states else copy


def _scores(model: Any, features: Any, classes: int) -> Floats | None:
    """Log probabilities, or else decision values; None if there is not one for each class."""
    if hasattr(model, "predict_proba"):
        scores = np.log(np.maximum(np.asarray(model.predict_proba(features), np.float64), 0))
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(features), np.float64)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(scores.size), scores])
        elif any(str(value) == "ovo" for value in model.get_params().values()):
            return None  # Those columns are pairs of classes.
    else:
        return None
    return scores if scores.shape[1:] == (classes,) else None


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Fits to a handful of rows warn of much that says nothing about the estimator."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def in_words(error: Exception) -> str:
    """Its type and first line."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
