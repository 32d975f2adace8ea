"""Seeded series whose true orders are known."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_BURN_IN = 2000  # Values that are dropped, so that a series starts as if it had always run.


def arma_series(
    n: int, ar: Sequence[float] = (), ma: Sequence[float] = (), seed: int = 0
) -> NDArray[np.float64]:
    """x[t] = Σ ar[j] x[t-1-j] + e[t] + Σ ma[j] e[t-1-j], for standard Gaussian e."""
    from scipy.signal import lfilter

    noise = np.random.default_rng(seed).normal(size=n + _BURN_IN)
    return np.asarray(lfilter([1, *ma], [1, *(-each for each in ar)], noise)[_BURN_IN:])
