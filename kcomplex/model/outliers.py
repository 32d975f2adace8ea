"""Gross outliers in a linear model's values: what counts as one, and what setting it aside costs.

Everything is in steps of the values' grid.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.model.priors import count_bits

_REACH = 6.0  # In the noise's standard deviations. Gaussian noise goes so far twice in 10^9 values.
_LEAST_VALUES = 10
_MOST_SHARE = 0.2  # More are the data's own nature.
_LEAST_SCALE = 0.5  # Where most errors are zero, a step or two is still no outlier.
_QUARTILE_SCALES = 1.15  # Three quarters of Gaussian noise lie within this many deviations.
_MEDIAN_BITS = 6  # To state the median miss roughly.
_RUINOUS = 4.0  # A factor on the noise's variance that spoils the estimates, whatever is chosen.


class Outliers(NamedTuple):
    """The places that a fit leaves out, rising, and the length of their code."""

    places: NDArray[np.intp]
    bits: float


NO_STRAYS = Outliers(np.zeros(0, np.intp), 0.0)


def gross(errors: NDArray[np.float64]) -> NDArray[np.intp]:
    """The places of the errors that lie far from the bulk of them."""
    centred = errors - np.median(errors)
    return np.flatnonzero(np.abs(centred) > reach_of(centred))


def reach_of(errors: NDArray[np.float64]) -> float:
    """The size beyond which one of these errors is gross. No few of them can move it."""
    return _REACH * robust_scale(errors)


def robust_scale(errors: NDArray[np.float64]) -> float:
    """The standard deviation of errors about zero, if they were Gaussian."""
    quartile = 3 * errors.size // 4
    scale = float(np.partition(np.abs(errors), quartile)[quartile]) / _QUARTILE_SCALES
    return max(scale, _LEAST_SCALE)


def may_set_aside(places: NDArray[np.intp], steps: NDArray[np.int64]) -> bool:
    """Whether these are few, and leave something to explain. Rare events are not outliers."""
    if steps.size < _LEAST_VALUES or not 0 < places.size <= _MOST_SHARE * steps.size:
        return False
    lower, upper = np.quantile(np.delete(steps, places), [0.1, 0.9], method="nearest")
    return bool(lower < upper)


def stray_bits(count: int, misses: NDArray[np.float64]) -> float:
    """The code of which of `count` values stray, and by how much.

    The misses' law is flat out to their median, which is stated, and then falls as 1 / d².
    """
    usual, wild = max(float(np.median(np.abs(misses))), 1), misses.size
    ways = math.lgamma(count + 1) - math.lgamma(wild + 1) - math.lgamma(count - wild + 1)
    size_bits = float(np.log2(4 * np.maximum(np.abs(misses), usual) ** 2 / usual).sum())
    return count_bits(wild) + ways / math.log(2) + _MEDIAN_BITS + size_bits


def matters(same_choice: bool, plain_variance: float, variance: float) -> bool:
    """Whether to give up the usual fit. Trimming a merely skewed noise would bias its mean."""
    return not same_choice or plain_variance > _RUINOUS * variance
