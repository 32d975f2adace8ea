"""`compare`: the user's own models, ranked by the bits that each needs."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.runtime.progress import Progress, Tracker
from kcomplex.selection.prequential.code import prequential
from kcomplex.selection.prequential.inputs import is_classifier

if TYPE_CHECKING:
    import pandas


def compare(
    models: Mapping[Any, Any],
    X: object,
    y: object = None,
    *,
    precision: float | None = None,
    shuffle: bool = True,
    growth: float = 1.25,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> "pandas.DataFrame":
    """Rank models by their `prequential` codes of y given X or, without y, of X.

    Parameters
    ----------
    models : dict
        By name, whatever `prequential` takes: scikit-learn predictors, density estimators, and
        functions that fit and return a SciPy distribution. The other parameters are as there.

    Returns
    -------
    DataFrame
        A row for each name, the shortest first. `bits` is the length and `std_error` its standard
        error. `margin` is the bits lost to the first, and `margin_error` the standard error of
        that, from the rows' own differences: a margin under twice its error may be luck.
        `saved_bits` is the gain over a code that has no model.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import RidgeCV
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> models = {"tree": DecisionTreeRegressor(), "ridge": RidgeCV()}
    >>> compare(models, *load_diabetes(return_X_y=True)).index.tolist()
    ['ridge', 'tree']
    """
    import pandas

    if not isinstance(models, Mapping) or not models:
        raise TypeError("models must be a dict of at least one name and its model")
    # A classifier is told the classes, so its rivals must be told them too.
    classes = any(map(is_classifier, models.values()))
    options: dict[str, Any] = {"shuffle": shuffle, "growth": growth, "seed": seed, "n_jobs": n_jobs}
    codes = []
    with Tracker(progress, len(models), "Comparing") as tracker:
        for name, model in models.items():
            try:
                with tracker.portion(1):
                    codes.append(
                        prequential(
                            model, X, y, precision=precision, classes=classes or None, **options
                        )
                    )
            except Exception as error:
                error.add_note(f"in the model {name!r}")
                raise
    best = min(codes, key=lambda each: each.bits)
    columns = {
        "bits": [each.bits for each in codes],
        "std_error": [_error_of_sum(each.costs[each.order]) for each in codes],
        "margin": [each.bits - best.bits for each in codes],
        "margin_error": [_error_of_sum((each.costs - best.costs)[each.order]) for each in codes],
        "saved_bits": [each.saved_bits for each in codes],
    }
    names = pandas.Index(list(models), name="model", tupleize_cols=False)
    return pandas.DataFrame(columns, names).sort_values("bits", kind="stable")


def _error_of_sum(bits: Floats) -> float:
    return float(np.std(bits)) * math.sqrt(bits.size)
