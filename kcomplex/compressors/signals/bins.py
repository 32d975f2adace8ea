"""Choosing the bins of a histogram of integers so that it and the integers are short together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAST, BEYOND = -(1 << 63), 1 << 63  # The outermost edges.

_QUANTILES_PER_CUBE_ROOT = 3
_WIDE_GAPS = 6
_EDGE_BITS = 7  # What an edge and a count cost beyond their digits.


class Bins(NamedTuple):
    """Bin k holds `edges[k] <= value < edges[k + 1]`, and its weight is `roots[k] ** 2`."""

    edges: list[int]
    roots: list[int]

    def costs(self, values: NDArray[np.int64]) -> NDArray[np.float64]:
        """The bits of each value."""
        weights = np.maximum(np.square(self.roots, dtype=np.float64), 1e-9)
        bits = np.log2(np.diagonal(_widths(self.edges), 1) * weights.sum() / weights)
        return np.asarray(
            bits[np.searchsorted(np.array(self.edges[1:-1], np.int64), values, "right")]
        )


def rough_bits(values: NDArray[np.int64]) -> float:
    """A quick estimate of the entropy of a few thousand values at most, in bits for each."""
    if values.size < 2:
        return 0.0
    ordered = np.sort(values)
    ranks = np.linspace(0, values.size - 1, int(np.sqrt(values.size)) + 2).astype(np.int64)
    marks = ordered[ranks]
    common = marks[np.searchsorted(ordered, marks, "right") - np.searchsorted(ordered, marks) > 2]
    lows = np.unique(np.concatenate([marks[:-1], common, common[common < ordered[-1]] + 1]))
    counts = np.diff(np.searchsorted(ordered, lows), append=values.size)
    widths = np.diff(lows, append=ordered[-1]).view(np.uint64).astype(np.float64)
    widths[-1] += 1
    return float(counts @ np.log2(widths * values.size / np.maximum(counts, 1))) / values.size


def choose_bins(values: NDArray[np.int64]) -> tuple[Bins, float]:
    """The best bins with edges among some likely ones, and about how many bits it all takes."""
    ordered = np.sort(values)
    edges = _likely_edges(ordered)
    below = np.append(np.searchsorted(ordered, np.array(edges[:-1], np.int64)), values.size)
    counts = np.maximum(below - below[:, None], 0)
    width_bits = np.log2(np.maximum(_widths(edges), 1))
    count_bits = np.log2(np.maximum(counts, 1))
    digits = np.maximum(width_bits - [trailing_zeros(edge) for edge in edges], 0)
    costs = counts * (width_bits + np.log2(values.size) - count_bits)
    costs += _EDGE_BITS + 1.3 * digits + 0.8 * count_bits
    totals, previous = np.zeros(len(edges)), [0] * len(edges)
    for stop in range(1, len(edges)):
        options = totals[:stop] + costs[:stop, stop]
        previous[stop] = int(options.argmin())
        totals[stop] = options[previous[stop]]
    kept = [len(edges) - 1]
    while kept[0]:
        kept.insert(0, previous[kept[0]])
    roots = np.rint(np.sqrt(np.diff(below[kept]))).astype(np.int64).tolist()
    return Bins([edges[index] for index in kept], roots), float(totals[-1])


def trailing_zeros(number: int) -> int:
    """Of a binary number; 63 at most."""
    number |= BEYOND
    return (number & -number).bit_length() - 1


def _widths(edges: list[int]) -> NDArray[np.float64]:
    """From each edge to each other. They may be near each other and yet beyond a float's reach."""
    upper, lower = np.array([divmod(edge, 1 << 32) for edge in edges], np.float64).T
    return np.asarray((upper - upper[:, None]) * 2.0**32 + (lower - lower[:, None]))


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
