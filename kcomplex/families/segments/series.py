"""A series as the search sees it: summaries of its stretches, and the best cut of each."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.numerics.partitions.costs import (
    CENTRE,
    COUNT,
    PRODUCTS,
    SQUARES,
    Bounds,
    Cost,
    Summaries,
    count_nats,
    numbers_cost,
)
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import advance

_SAFETY = 100
_FLOAT_NOISE = 1e-14  # Of the variance: what subtracting a line from sums of squares leaves.
_PROBE_SIZE = 1 << 14
_MOST_SKEWNESS = 3.0  # More comes of a few outliers, and says little of the rest.


class SummedSeries(NamedTuple):
    """Numbers, or the indices of symbols.

    A number is `(step - origin) / unit` for its step of the grid. The unit is the resolution of
    the recording, so that scores do not depend on how many digits were written.
    """

    values: NDArray[np.float64]
    symbols: int = 0  # The size of the alphabet; 0 for numbers.
    origin: int = 0
    unit: float = 1.0
    variance: float = 0.0
    dispersion: float = 1.0  # How many times a Gaussian's the variance of the noise's squares is.
    skewness: float = 0.0  # The size of the noise's, as far as it is evident.
    table_nats: float = 0.0  # What the frequencies of a piece's symbols cost to state.
    outliers: NDArray[np.int64] = np.zeros(0, np.int64)  # Where `values` holds stand-ins.
    outlier_bits: float = 0.0  # What it takes to put the real ones back.

    @property
    def size(self) -> int:
        """The number of values."""
        return self.values.size

    def least_variance(self, cost: Cost) -> float:
        """The noise that even an exact fit is taken to have."""
        return max(ROUNDING_VARIANCE, _SAFETY * self.float_noise(cost))

    def float_noise(self, cost: Cost) -> float:
        """The variance that floats' rounding may leave in an exact fit."""
        return _FLOAT_NOISE * (1 + self.variance * (cost is Cost.TREND))

    def summaries(self, bounds: Bounds) -> Summaries:
        """The summary of each stretch."""
        rows = np.zeros((bounds.size - 1, 1 + (self.symbols or 3)))
        _summarise(self.values, self.symbols, bounds, rows)
        return rows

    def best_cuts(self, cost: Cost, starts: Bounds, stops: Bounds, least: int) -> Bounds:
        """Where each stretch is best cut in two; its start, if it is too short to be."""
        cuts, room = starts.copy(), np.empty(int((stops - starts).max(initial=0)) + 1)
        _cut(int(cost), self.values, cuts, stops, least, room, np.empty(self.symbols))
        advance(0)
        return cuts

    def cut_costs(self, cost: Cost, start: int, stop: int) -> NDArray[np.float64]:
        """The cost of a stretch's two parts, for a cut at each place from its start to its stop."""
        totals = np.empty(stop - start + 1)
        _cut(
            int(cost),
            self.values,
            np.array([start]),
            np.array([stop]),
            0,
            totals,
            np.empty(self.symbols),
        )
        return totals


def number_series(steps: NDArray[np.int64]) -> SummedSeries:
    """The series of these steps of a grid."""
    origin = int(steps[0])
    values = (steps - origin).astype(np.float64)
    gaps = np.diff(np.sort(values[:: 1 + values.size // _PROBE_SIZE]))
    apart = gaps[gaps > 0]
    if 0 < 2 * apart.size <= gaps.size:  # Ties show a resolution that the digits may not.
        unit = float(apart.min())
    else:
        unit = float(np.gcd.reduce(apart[:64].astype(np.int64))) if apart.size > 1 else 1.0
    if unit > 1:
        values /= unit
    return SummedSeries(
        values, 0, origin, unit, float(values.var()), skewness=noise_skewness(values)
    )


def noise_skewness(values: NDArray[np.float64]) -> float:
    """The size of the noise's skewness, less its standard error.

    It is read from second differences, in which a line leaves nothing and a jump cancels.
    """
    bends = np.diff(values[:_PROBE_SIZE], 2)
    squares = bends * bends
    if not squares.any():
        return 0.0
    # They have six times the noise's variance, and six times its third moment.
    skewness = abs(float(squares @ bends)) * math.sqrt(6 * bends.size / float(squares.sum()) ** 3)
    return min(max(skewness - math.sqrt(12 / bends.size), 0.0), _MOST_SKEWNESS)


def symbol_series(indices: NDArray[np.int32], alphabet_size: int) -> SummedSeries:
    """The series of these symbols."""
    return SummedSeries(indices.astype(np.float64), alphabet_size)


@lean_kernel
def _summarise(values: NDArray[np.float64], symbols: int, bounds: Bounds, rows: Summaries) -> None:
    for row in range(len(rows)):
        start, stop = bounds[row], bounds[row + 1]
        rows[row, COUNT] = count = stop - start
        if symbols:
            for at in range(start, stop):
                rows[row, 1 + int(values[at])] += 1
            continue
        total, squares, products = 0.0, 0.0, 0.0
        for at in range(start, stop):
            total += values[at] - values[start]
        mean, middle = values[start] + total / count, (start + stop - 1) / 2
        for at in range(start, stop):
            squares += (values[at] - mean) ** 2
            products += (values[at] - mean) * (at - middle)
        rows[row, CENTRE], rows[row, SQUARES], rows[row, PRODUCTS] = mean, squares, products


@lean_kernel
def _cut(
    cost: int,
    values: NDArray[np.float64],
    cuts: Bounds,
    stops: Bounds,
    least: int,
    totals: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None:
    for stretch in range(cuts.size):
        start, size = cuts[stretch], stops[stretch] - cuts[stretch]
        for place in range(size + 1):
            totals[place] = 0.0
        for backward in range(2):
            _add_costs(cost, values, start, size, backward, totals, counts)
        lowest = math.inf
        for place in range(least, size - least + 1):
            if totals[place] < lowest:
                lowest, cuts[stretch] = totals[place], start + place


@lean_kernel
def _add_costs(
    cost: int,
    values: NDArray[np.float64],
    start: int,
    size: int,
    backward: int,
    totals: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None:
    """At each place in a stretch, add the cost of what lies before it, or of what lies after."""
    first, step = (size - 1, -1) if backward else (0, 1)
    total, squares, moment, anchor = 0.0, 0.0, 0.0, values[start + first]
    for symbol in range(counts.size):
        counts[symbol] = 0
    for seen in range(size):
        at, count = first + seen * step, seen + 1.0
        if cost == Cost.SYMBOLS:
            symbol = int(values[start + at])
            total += count_nats(counts[symbol] + 1) - count_nats(counts[symbol])
            counts[symbol] += 1
            found = count_nats(count) - total
        else:
            value = values[start + at] - anchor
            total, squares, moment = total + value, squares + value * value, moment + value * seen
            products = moment - total * seen / 2
            found = numbers_cost(cost, count, squares - total * total / count, products)
        totals[at + 1 - backward] += found
