"""FPOP: the exact search for changes of mean, by Maidstone, Hocking, Rigaill and Fearnhead.

A start of the last piece is kept only while there is some mean for which it is the best. About
log n starts are, whether or not the series has breaks.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.segments.series import SummedSeries
from kcomplex.numerics.partitions.costs import Bounds
from kcomplex.numerics.partitions.pelt import traced
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_MOST_INTERVALS = 256
_CHUNK = 1 << 17
_PRECISION = 1e-11  # The least penalty, as a share of the sum of squares, that floats can weigh.


class _Intervals(NamedTuple):
    """The means for which each start is best: two tables, of which one is being rewritten."""

    uppers: NDArray[np.float64]
    starts: NDArray[np.int64]


def exact_levels(series: SummedSeries, least: int, penalty: float) -> Bounds | None:
    """The partition with the least sum of squares, with `penalty` added for each piece.

    None if floats are too coarse for that, or if too many starts stay in the running, as they do
    on a smooth curve with next to no noise.
    """
    size = series.size
    if size < 2 * least or penalty < _PRECISION * size * series.variance:
        return None
    sums = np.zeros(size + 1)
    np.cumsum(series.values - series.values.mean(), out=sums[1:])
    best, previous = np.zeros(size + 1), np.zeros(size + 1, np.int64)
    shape = 2, _MOST_INTERVALS + 3
    intervals, count = _Intervals(np.full(shape, np.inf), np.zeros(shape, np.int64)), 1
    for part in chunks(size + 1, _CHUNK, start=least):
        count = _extend(
            sums[: part.stop], part.start, least, penalty, intervals, count, best, previous
        )
        if not count:
            return None
    return traced(previous)


@lean_kernel
def _extend(
    sums: NDArray[np.float64],
    first: int,
    least: int,
    penalty: float,
    intervals: _Intervals,
    count: int,
    best: NDArray[np.float64],
    previous: NDArray[np.int64],
) -> int:
    """Costs leave out the values' squares, which every partition shares. Returns 0 to give up."""
    uppers, starts = intervals
    for stop in range(first, sums.size):
        new, old, fresh = stop - least, stop & 1, 1 - (stop & 1)
        lower, kept, lowest, chosen = -math.inf, 0, math.inf, 0
        for place in range(count):
            start, upper = starts[old, place], uppers[old, place]
            low, high = lower, upper
            if new >= least:  # The old start stays the better within some reach of its own mean.
                share = 1 / (new - start)
                mean = (sums[new] - sums[start]) * share
                reach = math.sqrt(max(0.0, (best[new] - best[start]) * share + mean * mean))
                low, high = max(lower, mean - reach), min(upper, mean + reach)
            if low < high:
                if lower < low and (kept == 0 or starts[fresh, kept - 1] != new):
                    kept += 1
                if lower < low:
                    starts[fresh, kept - 1], uppers[fresh, kept - 1] = new, low
                starts[fresh, kept], uppers[fresh, kept], kept = start, high, kept + 1
                total = best[start] - (sums[stop] - sums[start]) ** 2 / (stop - start)
                if total < lowest:
                    lowest, chosen = total, start
            if low >= high or high < upper:
                if kept == 0 or starts[fresh, kept - 1] != new:
                    kept += 1
                starts[fresh, kept - 1], uppers[fresh, kept - 1] = new, upper
            if kept > _MOST_INTERVALS:
                return 0
            lower = upper
        total = best[new] - (sums[stop] - sums[new]) ** 2 / least
        if new >= least and total < lowest:
            lowest, chosen = total, new
        best[stop], previous[stop], count = lowest + penalty, chosen, kept
    return count
