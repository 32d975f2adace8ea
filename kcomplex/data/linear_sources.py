"""Seeded series and regressions whose true orders and columns are known."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BURN_IN = 2000  # Values that are dropped, so that a series starts as if it had always run.


class SparseRegression(NamedTuple):
    """y is a weighted sum of the columns `features` of X, plus Gaussian noise."""

    X: NDArray[np.float64]
    y: NDArray[np.float64]
    features: list[int]


def arma_series(
    n: int, ar: Sequence[float] = (), ma: Sequence[float] = (), seed: int = 0
) -> NDArray[np.float64]:
    """x[t] = Σ ar[j] x[t-1-j] + e[t] + Σ ma[j] e[t-1-j], for standard Gaussian e."""
    from scipy.signal import lfilter

    noise = np.random.default_rng(seed).normal(size=n + _BURN_IN)
    return np.asarray(lfilter([1, *ma], [1, *(-each for each in ar)], noise)[_BURN_IN:])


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
