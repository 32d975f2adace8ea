"""Generalised least squares for pieces whose noise is autoregressive.

A row's innovation is its value less its mean, less φ times the same at each lag. `taps` is that
filter as (lag, factor), the row's own first. Each piece has one column for its level and, if
`width` is 2, one for its rise.
"""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats, Integers
from kcomplex.numerics.partitions.costs import Bounds
from kcomplex.runtime.jit import lean_kernel

_RELATIVE_RIDGE = 1e-12  # Keeps a pivot above the rounding of its own sum.


class Taps(NamedTuple):
    """A linear filter."""

    lags: Integers
    factors: Floats


class PieceColumns(NamedTuple):
    """The pieces' columns, by row."""

    width: int
    pieces: Integers
    places: Floats  # Within its piece, from -1/2 to 1/2.
    sources: Integers  # The last row up to each that a later one may depend on; -1 if none.


def solve(
    columns: PieceColumns, taps: Taps, dense: Floats, weights: Floats, precisions: Floats
) -> tuple[Floats, float]:
    """The posterior mode, the pieces' coefficients first, and ln of its precision's determinant.

    `dense` holds the other columns and then the response, already filtered. `precisions` are those
    of independent Gaussian priors about zero.
    """
    from scipy.linalg import cho_solve_banded, cholesky_banded

    size, pieces = precisions.size - len(dense) + 1, columns.pieces
    earliest = columns.sources[np.maximum(np.arange(pieces.size) - taps.lags[-1], 0)]
    reach = int((pieces - pieces[np.maximum(earliest, 0)]).max()) + 1
    band, cross = np.zeros((reach * columns.width, size)), np.zeros((size, len(dense)))
    room = np.empty(2 * taps.lags.size, np.int64), np.empty(2 * taps.lags.size)
    _accumulate(columns, taps, dense, weights, band, cross, *room)
    band[0] += _RELATIVE_RIDGE * band[0] + precisions[:size]
    root = cholesky_banded(band, lower=True, check_finite=False)
    solved = cho_solve_banded((root, True), cross, check_finite=False)
    gram = (dense * weights) @ dense.T
    schur = (gram - cross.T @ solved)[:-1]
    square = schur[:, :-1] + np.diag(_RELATIVE_RIDGE * gram.diagonal()[:-1] + precisions[size:])
    others = np.linalg.solve(square, schur[:, -1])
    log_determinant = 2 * np.log(root[0]).sum() + np.linalg.slogdet(square)[1]
    return np.append(solved[:, -1] - solved[:, :-1] @ others, others), float(log_determinant)


@lean_kernel
def _accumulate(
    columns: PieceColumns,
    taps: Taps,
    dense: Floats,
    weights: Floats,
    band: Floats,
    cross: Floats,
    indices: Integers,
    entries: Floats,
) -> None:
    width = columns.width
    for row in range(weights.size):
        if weights[row] == 0:
            continue
        count = 0
        for tap in range(taps.lags.size):
            lag = taps.lags[tap]
            source = row if lag == 0 else (columns.sources[row - lag] if row >= lag else -1)
            if source < 0:
                break
            if count == 0 or indices[count - 1] != columns.pieces[source] * width:
                for part in range(width):
                    indices[count] = columns.pieces[source] * width + width - 1 - part
                    entries[count] = 0.0
                    count += 1
            entries[count - 1] += taps.factors[tap]
            if width == 2:
                entries[count - 2] += taps.factors[tap] * columns.places[source]
        for first in range(count):
            weighted = weights[row] * entries[first]
            for second in range(first, count):
                band[indices[first] - indices[second], indices[second]] += (
                    weighted * entries[second]
                )
            for other in range(len(dense)):
                cross[indices[first], other] += weighted * dense[other, row]


def add_cut_gains(
    width: int,
    taps: Taps,
    fit: tuple[Floats, Floats, Floats],
    prior_variance: float,
    stretches: Bounds,
    gains: Floats,
    net: bool,
) -> None:
    """Add, at each place in each (start, stop), the nats that two pieces save over one.

    `fit` is the present pieces' mean, the innovations, and their precisions. If `net`, the
    saving is less what the new coefficients cost. All else is held as it is.
    """
    longest = int((stretches[:, 1] - stretches[:, 0]).max()) + int(taps.lags[-1])
    table, grams = np.empty((longest, 2 * width + 1)), np.empty((2, 2 * width + 1, 2 * width + 1))
    _scan(taps, *fit, 1 / prior_variance, net, stretches, table, grams[0], grams[1], gains)


@lean_kernel
def _scan(
    taps: Taps,
    means: Floats,
    errors: Floats,
    weights: Floats,
    ridge: float,
    net: bool,
    stretches: Bounds,
    table: Floats,
    gram: Floats,
    room: Floats,
    gains: Floats,
) -> None:
    """`table` holds the filtered columns of the whole piece and the later one, and the response."""
    last = table.shape[1] - 1
    width = last // 2
    for stretch in range(len(stretches)):
        start, stop = stretches[stretch, 0], stretches[stretch, 1]
        rows = min(stop + taps.lags[-1], means.size) - start
        for row in range(rows):
            for column in range(last):
                table[row, column] = 0.0
            table[row, last] = errors[start + row]
        for at in range(stop - start):
            for tap in range(taps.lags.size):
                row = at + taps.lags[tap]
                if row < rows:
                    table[row, last] += taps.factors[tap] * (means[start + at] - means[start])
                    table[row, 0] += taps.factors[tap]
                    if width == 2:
                        table[row, 1] += taps.factors[tap] * (1 - at / (stop - start))
        for first in range(last + 1):
            for second in range(last + 1):
                gram[first, second] = 0.0
                for row in range(rows):
                    gram[first, second] += (
                        weights[start + row] * table[row, first] * table[row, second]
                    )
        for at in range(stop - start - 1, 0, -1):
            for tap in range(taps.lags.size):
                row = at + taps.lags[tap]
                if row < rows:
                    for column in range(width, last):
                        change = taps.factors[tap] * (
                            1 if column == width else 1 - at / (stop - start)
                        )
                        _add_entry(table, row, column, change, weights[start + row], gram)
            gains[start + at] += _later_gain(gram, room, width, ridge, net)


@lean_kernel
def _add_entry(
    table: Floats, row: int, column: int, change: float, weight: float, gram: Floats
) -> None:
    for other in range(len(gram)):
        product = weight * change * table[row, other]
        gram[column, other] += product
        gram[other, column] += product
    gram[column, column] += weight * change * change
    table[row, column] += change


@lean_kernel
def _later_gain(gram: Floats, room: Floats, width: int, ridge: float, net: bool) -> float:
    """By Gaussian elimination: what the later piece's columns explain, less their Occam factor."""
    last, explained, occam = 2 * width, 0.0, 1.0
    for first in range(last + 1):
        for second in range(first, last + 1):
            room[first, second] = gram[first, second]
    for column in range(last):
        pivot = max(room[column, column], 0.0) + _RELATIVE_RIDGE * gram[column, column] + ridge
        for first in range(column + 1, last + 1):
            factor = room[column, first] / pivot
            for second in range(first, last + 1):
                room[first, second] -= factor * room[column, second]
        if column >= width:
            explained += room[column, last] ** 2 / pivot
            occam *= pivot / ridge
    return (explained - (math.log(occam) if net else 0.0)) / 2
