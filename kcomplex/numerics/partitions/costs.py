"""What a piece of a partition costs, from a summary that adjacent pieces can join.

A summary is a row of floats that starts with the number of values. Sums are kept about the
piece's own mean, so a large level or jump elsewhere costs no precision.

| cost                  | the rest of the row                                         | unit    |
|-----------------------|-------------------------------------------------------------|---------|
| MEAN, TREND           | mean, sum of squares, sum of products with the position     | squares |
| VARIANCE              | the same                                                    | nats    |
| SYMBOLS               | the count of each symbol                                    | nats    |
| BINS                  | width in cells and in addresses, the upper edge's roundness | nats    |
"""

import math
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.runtime.jit import inlined, kernel, lean_kernel, unsigned

Summaries: TypeAlias = NDArray[np.float64]
Bounds: TypeAlias = NDArray[np.int64]  # Where each piece starts, and then where the last ends.

COUNT, CENTRE, SQUARES, PRODUCTS = range(4)
CELLS, ADDRESSES, ROUNDNESS = range(1, 4)

# An edge with f binary digits beyond those of its bin's width: the odds of f, and its digits.
FINENESS_WEIGHTS = (1 << 16) // (1 + np.arange(64) ** 2)
_EDGE_NATS = np.log(2.0**17 / FINENESS_WEIGHTS) + np.maximum(np.arange(64) - 1, 0) * math.log(2)
_COUNT_NATS = np.arange(2048) * np.log(np.arange(2048).clip(1))


class Cost(IntEnum):
    """The model of one piece."""

    MEAN = 0  # Its own mean; the noise is shared.
    VARIANCE = 1  # Its own mean and noise.
    TREND = 2  # Its own line; the noise is shared.
    SYMBOLS = 3  # Its own frequencies.
    BINS = 4  # Its own uniform density.


@inlined
def copy_row(source: Summaries, row: int, target: Summaries, place: int) -> None:
    """Copy one summary."""
    for column in range(source.shape[1]):
        target[place, column] = source[row, column]


@inlined
def append(cost: int, left: Summaries, place: int, right: Summaries, row: int) -> None:
    """Grow the piece `left[place]` by the piece that follows it, `right[row]`."""
    if cost == Cost.SYMBOLS:
        for column in range(left.shape[1]):
            left[place, column] += right[row, column]
    elif cost == Cost.BINS:
        for column in range(ROUNDNESS):
            left[place, column] += right[row, column]
        left[place, ROUNDNESS] = right[row, ROUNDNESS]
    else:
        before, added = left[place, COUNT], right[row, COUNT]
        gap, share = right[row, CENTRE] - left[place, CENTRE], added / (before + added)
        left[place, COUNT] = before + added
        left[place, CENTRE] += gap * share
        left[place, SQUARES] += right[row, SQUARES] + gap * gap * before * share
        left[place, PRODUCTS] += right[row, PRODUCTS] + gap * before * added / 2


@inlined
def numbers_cost(cost: int, count: float, squares: float, products: float) -> float:
    """The cost of a piece of numbers."""
    if cost == Cost.VARIANCE:  # The rounding keeps a constant piece's cost finite.
        return count / 2 * math.log(max(squares, 0.0) / count + ROUNDING_VARIANCE)
    if cost == Cost.TREND and count > 1:
        return max(0.0, squares - 12 * products * products / (count * (count * count - 1)))
    return squares


@inlined
def count_nats(count: float) -> float:
    """count · ln(count), of which entropies are made."""
    return (
        float(_COUNT_NATS[unsigned(count)]) if count < _COUNT_NATS.size else count * math.log(count)
    )


@lean_kernel
def piece_cost(cost: int, pieces: Summaries, row: int) -> float:
    """The cost of a piece under its own maximum-likelihood fit, up to a term linear in its size."""
    count = pieces[row, COUNT]
    if cost == Cost.SYMBOLS:
        nats = count_nats(count)
        for column in range(1, pieces.shape[1]):
            nats -= count_nats(pieces[row, column])
        return nats
    if cost == Cost.BINS:
        fineness = math.frexp(pieces[row, ADDRESSES])[1] - 1 - int(pieces[row, ROUNDNESS])
        nats = count * math.log(pieces[row, CELLS] / count) if count else 0.0
        return float(nats + _EDGE_NATS[max(fineness, 0)])
    return numbers_cost(cost, count, pieces[row, SQUARES], pieces[row, PRODUCTS])


def pooled(cost: Cost, atoms: Summaries, bounds: Bounds) -> tuple[Summaries, NDArray[np.float64]]:
    """The summary and the cost of each piece of a partition of `atoms`."""
    pieces, costs = np.empty((bounds.size - 1, atoms.shape[1])), np.empty(bounds.size - 1)
    _pool(int(cost), atoms, bounds, pieces, costs)
    return pieces, costs


@lean_kernel
def _pool(
    cost: int, atoms: Summaries, bounds: Bounds, pieces: Summaries, costs: NDArray[np.float64]
) -> None:
    for piece in range(costs.size):
        copy_row(atoms, bounds[piece], pieces, piece)
        for atom in range(bounds[piece] + 1, bounds[piece + 1]):
            append(cost, pieces, piece, atoms, atom)
        costs[piece] = piece_cost(cost, pieces, piece)


def log_gamma(values: NDArray[Any]) -> NDArray[np.float64]:
    """ln Γ of each positive value, without the wait for SciPy."""
    return _log_gamma(values.astype(np.float64).ravel()).reshape(values.shape)


@kernel
def _log_gamma(values: NDArray[np.float64]) -> NDArray[np.float64]:
    for at in range(values.size):
        values[at] = math.lgamma(values[at])
    return values
