"""Choosing the bins of a histogram of integers so that it and the integers are short together."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.partitions.costs import Cost
from kcomplex.numerics.partitions.pelt import optimal

LEAST, BEYOND = -(1 << 63), 1 << 63  # The outermost edges.

_QUANTILES_PER_CUBE_ROOT = 3
_WIDE_GAPS = 6
# What a bin costs to state, and each digit of its edge and of its count.
_EDGE_BITS, _EDGE_DIGIT_BITS, _COUNT_DIGIT_BITS = 7, 1.3, 0.8
_PENALTY_BITS = 2.6  # With a count's digits; tuned on samples of 50 to 3,000 from six common laws.


class Bins(NamedTuple):
    """Bin k holds `edges[k] <= value < edges[k + 1]`, and its weight is `roots[k] ** 2`."""

    edges: list[int]
    roots: list[int]

    def costs(self, values: NDArray[np.int64]) -> NDArray[np.float64]:
        """The bits of each value."""
        weights = np.maximum(np.square(self.roots, dtype=np.float64), 1e-9)
        bits = np.log2(_widths(self.edges) * weights.sum() / weights)
        return np.asarray(
            bits[np.searchsorted(np.array(self.edges[1:-1], np.int64), values, "right")]
        )


def rough_bits(values: NDArray[np.int64]) -> float:
    """A quick estimate of the entropy of a few thousand values at most, in bits for each."""
    if values.size < 2:
        return 0.0
    ordered = np.sort(values)
    marks = ordered[_even_ranks(values.size)]
    common = marks[ordered.searchsorted(marks, "right") - ordered.searchsorted(marks) > 2]
    lows = np.unique(np.concatenate([marks[:-1], common, common[common < ordered[-1]] + 1]))
    starts = ordered.searchsorted(lows)
    counts = np.concatenate([starts[1:], [values.size]]) - starts
    widths = (np.concatenate([lows[1:], ordered[-1:]]) - lows).view(np.uint64).astype(np.float64)
    widths[-1] += 1
    return float(counts @ np.log2(widths * values.size / np.maximum(counts, 1))) / values.size


@functools.lru_cache(64)
def _even_ranks(size: int) -> NDArray[np.int64]:
    return np.linspace(0, size - 1, int(np.sqrt(size)) + 2).astype(np.int64)


def choose_bins(values: NDArray[np.int64]) -> tuple[Bins, float]:
    """The best bins with edges among some likely ones, and about how many bits it all takes."""
    ordered = np.sort(values)
    edges = _likely_edges(ordered)
    below = np.append(np.searchsorted(ordered, np.array(edges[:-1], np.int64)), values.size)
    widths, zeros = _widths(edges), np.array([trailing_zeros(edge) for edge in edges[1:]])
    atoms = np.column_stack([np.diff(below), widths, widths, zeros])
    penalty_bits = _PENALTY_BITS + _COUNT_DIGIT_BITS * math.log2(values.size)
    kept = optimal(Cost.BINS, atoms, 0, penalty_bits * math.log(2))
    counts = np.diff(below[kept])
    bins = Bins([edges[index] for index in kept], np.rint(np.sqrt(counts)).astype(int).tolist())
    width_bits, count_bits = np.log2(_widths(bins.edges)), np.log2(np.maximum(counts, 1))
    costs = counts * (width_bits + math.log2(values.size) - count_bits)
    costs += _EDGE_DIGIT_BITS * np.maximum(width_bits - zeros[kept[1:] - 1], 0)
    return bins, float((costs + _EDGE_BITS + _COUNT_DIGIT_BITS * count_bits).sum())


def trailing_zeros(number: int) -> int:
    """Of a binary number; 63 at most."""
    number |= BEYOND
    return (number & -number).bit_length() - 1


def _widths(edges: list[int]) -> NDArray[np.float64]:
    """Edges may be near each other and yet beyond a float's reach."""
    return np.array([high - low for low, high in itertools.pairwise(edges)], np.float64)


def _likely_edges(ordered: NDArray[np.int64]) -> list[int]:
    """Round numbers near quantiles and beside wide gaps, and both sides of common values."""
    size = ordered.size
    quantiles = int(_QUANTILES_PER_CUBE_ROOT * size ** (1 / 3))

    def at(rank: int) -> int:
        return int(ordered[min(max(rank, 0), size - 1)])

    def under(rank: int) -> int:
        return _roundest(max(at(rank) - (at(rank + 4) - at(rank)) // 2, LEAST), at(rank))

    def over(rank: int) -> int:
        return _roundest(at(rank) + 1, min(at(rank) + 1 + (at(rank) - at(rank - 4)) // 2, BEYOND))

    step = max(1, size // quantiles)
    places = [(rank, step // 4) for rank in range(step, size, step)]
    for power in range(step.bit_length()):
        places += [(1 << power, 1 << power >> 2), (size - (1 << power), 1 << power >> 2)]
    edges = {_roundest(at(rank - slack - 1) + 1, at(rank + slack)) for rank, slack in places}
    gaps = np.diff(ordered).view(np.uint64)
    starts = np.concatenate([[0], np.flatnonzero(gaps) + 1, [size]])
    if starts.size > 2:
        breaks = starts[1:-1]
        for rank in breaks[_largest(gaps[breaks - 1], _WIDE_GAPS)].tolist():
            edges |= {over(rank - 1), under(rank)}
    runs = np.diff(starts)
    common = _largest(runs, quantiles)
    for value in ordered[starts[common[runs[common] > 1 + step // 16]]].tolist():
        edges |= {value, value + 1}
    first, last = under(0), over(size - 1)
    return [first, *sorted(edge for edge in edges if first < edge < last), last]


def _largest(numbers: NDArray[np.integer], count: int) -> NDArray[np.intp]:
    """Where the `count` largest are; of equals, the first."""
    least = np.partition(numbers, -count)[-count] if numbers.size > count else 0
    above = np.flatnonzero(numbers > least)
    return np.concatenate([above, np.flatnonzero(numbers == least)[: count - above.size]])


def _roundest(low: int, high: int) -> int:
    """The number in `low..high` that ends in most zeros; `high` if there is none."""
    if low >= high:
        return high
    if low <= 0 <= high:
        return 0
    shift = ((low - 1) ^ high).bit_length() - 1
    return high >> shift << shift
