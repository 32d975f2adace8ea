"""Banded matrices: their Cholesky factors and inverses, and Gaussians conditioned by them.

A symmetric or lower triangular matrix is stored as a band: `band[i, lag]` is its entry at row
`i + lag` of column `i`. A band of width 1 is a diagonal matrix, so one kernel serves every shape.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.runtime.jit import inlined, lean_kernel

_RIDGE = 1e-10  # Of a variance: it keeps exact relations between columns from a zero pivot.


def lower_of(bands: Floats) -> Floats:
    """Lower triangular matrices, from their bands."""
    size, width = bands.shape[-2:]
    columns, lags = _places(size, width)
    matrices = np.zeros((*bands.shape[:-1], size))
    matrices[..., columns + lags, columns] = bands[..., columns, lags]
    return matrices


def bands_of(matrices: Floats) -> Floats:
    """The reverse of `lower_of`, at the full width."""
    columns, lags = _places(*matrices.shape[-2:])
    bands = np.zeros(matrices.shape)
    bands[..., columns, lags] = matrices[..., columns + lags, columns]
    return bands


def symmetric_of(bands: Floats) -> Floats:
    """Symmetric matrices, from their bands."""
    lower = lower_of(bands)
    return np.asarray(lower + lower.swapaxes(-1, -2) * (1 - np.eye(lower.shape[-1])))


@functools.lru_cache(8)
def _places(size: int, width: int) -> tuple[np.ndarray, ...]:
    return np.nonzero(np.add.outer(np.arange(size), np.arange(width)) < size)


@lean_kernel
def factorise(band: Floats) -> None:
    """Replace a positive definite matrix by its Cholesky factor."""
    size, width = band.shape
    for i in range(size):
        band[i, 0] *= 1 + _RIDGE
    for i in range(size):
        pivot, reach = math.sqrt(max(band[i, 0], 1e-40)), min(width, size - i)
        band[i, 0] = pivot
        for lag in range(1, reach):
            band[i, lag] /= pivot
        for lag in range(1, reach):
            for far in range(lag, reach):
                band[i + lag, far - lag] -= band[i, lag] * band[i, far]


@lean_kernel
def invert(factor: Floats, inverse: Floats, size: int) -> None:
    """The inverse of the leading part of a matrix, from its factor, by Takahashi's recurrence."""
    for i in range(size - 1, -1, -1):
        reach = min(factor.shape[1], size - i)
        for lag in range(reach - 1, -1, -1):
            total = 0.0 if lag else 1 / factor[i, 0]
            for other in range(1, reach):
                total -= factor[i, other] * inverse[i + min(lag, other), abs(lag - other)]
            inverse[i, lag] = total / factor[i, 0]


@inlined
def _entry(band: Floats, i: int, j: int) -> float:
    return float(band[min(i, j), abs(i - j)]) if abs(i - j) < band.shape[1] else 0.0


@lean_kernel
def condition(
    precision: Floats, mean: Floats, row: Floats, gaps: NDArray[np.int64], room: Floats
) -> tuple[float, float]:
    """Fill a row's gaps with what a component expects there.

    This leaves the row's deviations in `room[0, :, 0]`, and the gaps' covariance in `room[2]`.
    It returns the squared distance, and half the log determinant of the gaps' precision.
    """
    (size, width), factor, doubt, count = precision.shape, room[1], room[2], gaps.size
    for i in range(size):
        room[0, i, 0] = row[i] - mean[i] if row[i] == row[i] else 0.0
    squares = half_log = 0.0
    for i in range(size):
        total = precision[i, 0] * room[0, i, 0]
        for lag in range(1, min(width, size - i)):
            total += 2 * precision[i, lag] * room[0, i + lag, 0]
        squares += total * room[0, i, 0]
    for a in range(count):
        room[3, a, 0] = 0.0
        for j in range(size if width > 1 else 0):
            room[3, a, 0] += _entry(precision, gaps[a], j) * room[0, j, 0]
        for lag in range(min(width, count - a)):
            factor[a, lag] = _entry(precision, gaps[a], gaps[a + lag])
    factorise(factor[:count])
    invert(factor, doubt, count)
    for a in range(count):
        half_log += math.log(factor[a, 0])
        for b in range(count if width > 1 else 0):
            room[0, gaps[a], 0] -= _entry(doubt, a, b) * room[3, b, 0]
        squares += room[0, gaps[a], 0] * room[3, a, 0]
    return max(squares, 0.0), half_log
