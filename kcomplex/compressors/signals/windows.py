"""Sums over the known pixels around each pixel, in windows that fade with distance.

Each pixel adds a cell of numbers, each with fades of its own. Three recursions give the sums at a
constant cost: down each column, from the left along this row, and from the right along those above.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, unsigned
from kcomplex.runtime.lanes import WIDTH, Lanes, aligned_zeros, load, store

TARGET = WIDTH - 1  # In a matrix of products, the lane after the regressors.
MATRIX = WIDTH * WIDTH

_RIDGE, _ROUNDING = np.array([0.22, 1e-5], np.float32)  # Added to pivots: fixed, and as a share.
_FLOOR = 1e-25  # Keeps fading sums from becoming subnormal, which is slow.


class Windows(NamedTuple):
    """The sums, and room to solve normal equations among them."""

    across: NDArray[np.float32]  # A cell of fades,
    downward: NDArray[np.float32]  # and another.
    down: NDArray[np.float32]  # A cell for each column and channel,
    right: NDArray[np.float32]
    left: NDArray[np.float32]  # and for each channel.
    factors: NDArray[np.float32]


class Spot(NamedTuple):
    """Where a value's cells start: in `left`, and in the arrays by column."""

    channel: int
    column: int


def new_windows(columns: int, channels: int, fades: NDArray[np.float32]) -> Windows:
    """Empty sums. The two rows of `fades` are those across and those downward."""
    step = channels * fades.shape[1]
    sizes = columns * step, (columns + 1) * step, step, MATRIX + 2 * WIDTH
    return Windows(fades[0], fades[1], *(aligned_zeros(size, np.float32) for size in sizes))


@inlined
def begin_row(windows: Windows) -> None:
    """Sum the rows above from the right, and clear the sums from the left."""
    cell, step = windows.across.size, windows.left.size
    for at in range(windows.down.size - cell, -1, -cell):
        for lane in range(0, cell, WIDTH):
            beyond = load(windows.right, at + step + lane) * load(windows.across, lane)
            store(windows.right, at + lane, load(windows.down, at + lane) + beyond)
    for at in range(step):
        windows.left[at] = 0


@inlined
def summed(windows: Windows, spot: Spot, lane: int) -> Lanes:
    """The sums of the cells' lanes from `lane` on."""
    return load(windows.left, spot.channel + lane) + load(windows.right, spot.column + lane)


@inlined
def add(windows: Windows, spot: Spot, lane: int, new: Lanes) -> None:
    """Add to the sums the lanes of this pixel's cell from `lane` on."""
    column = load(windows.down, spot.column + lane) * load(windows.downward, lane) + (new + _FLOOR)
    store(windows.down, spot.column + lane, column)
    row = load(windows.left, spot.channel + lane) + column
    store(windows.left, spot.channel + lane, row * load(windows.across, lane))


@inlined
def solve(
    windows: Windows,
    spot: Spot,
    lane: int,
    regressors: NDArray[np.float32],
    results: NDArray[np.float64],
) -> float:
    """Eliminate the matrix of products at `lane`; return its weighted sum of squared errors.

    Row k of `results` gets the prediction from the first k regressors, and its variance.
    """
    factors, inverses, novelties = windows.factors, MATRIX, MATRIX + WIDTH
    prediction, fit_variance, pivot = 0.0, 0.0, np.float32(1)
    for order in range(WIDTH):
        at = order * WIDTH
        results[order, 0], results[order, 1] = prediction, fit_variance
        row, novelty = summed(windows, spot, lane + at), regressors[order]
        least = _RIDGE + _ROUNDING * windows.right[unsigned(spot.column + lane + at + order)]
        for before in range(order):
            factor = factors[before * WIDTH + order] * factors[inverses + before]
            row = row - load(factors, before * WIDTH) * factor
            novelty -= factors[novelties + before] * factor
        store(factors, at, row)
        pivot = abs(factors[at + order])
        inverse = np.float32(1) / (pivot + least)
        factors[inverses + order], factors[novelties + order] = inverse, novelty
        prediction += factors[at + TARGET] * inverse * novelty
        fit_variance += novelty * inverse * novelty
    return float(pivot)
