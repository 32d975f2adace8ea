"""Seeded regressions whose true columns are known."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class SparseRegression(NamedTuple):
    """y is a weighted sum of the columns `features` of X, plus Gaussian noise."""

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    features: list[int]


def sparse_regression(
    n: int, columns: int, true: int, correlation: float = 0.5, noise: float = 1.0, seed: int = 0
) -> SparseRegression:
    """Columns j apart have `correlation`^j. True weights are 0.5 to 1.5, of either sign."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    for column in range(1, columns):
        X[:, column] = correlation * X[:, column - 1] + math.sqrt(1 - correlation**2) * X[:, column]
    features = np.sort(rng.choice(columns, true, replace=False))
    weights = rng.choice([-1, 1], true) * rng.uniform(0.5, 1.5, true)
    y = X[:, features] @ weights + noise * rng.normal(size=n)
    return SparseRegression(X, y, features.tolist())
