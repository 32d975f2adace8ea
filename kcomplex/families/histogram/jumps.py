"""Edges at which the density jumps, placed more finely than the shortest code would state them.

The code rounds an edge until a further digit would cost more than it gains, which leaves it a
value or two from the jump. The median of its posterior is nearer.
"""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.histogram.axis import address_bits, roundest
from kcomplex.families.histogram.lengths import Binning
from kcomplex.families.histogram.tally import Tally

_REACH = 24  # Values on either side of an edge among which it may move.
_LEAST_RATIO = 3.0  # Of the densities on its two sides.
_TOLERANCE = 0.15  # Of the mean gap between values on its denser side.


def sharpened(tally: Tally, binning: Binning) -> Binning:
    """The same bins, with the edges at jumps moved to where those probably are."""
    edges, counts, addresses, edge_bits = binning
    if addresses is None:
        return binning
    axis, moved = tally.axis, addresses.copy()
    scale = math.ldexp(axis.cells, -axis.depth)
    rates = (counts + 0.5) / np.diff(edges)
    for at in np.flatnonzero(np.abs(np.diff(np.log(rates))) > math.log(_LEAST_RATIO)).tolist():
        (before, edge, after), (lower, upper) = edges[at : at + 3].tolist(), rates[at : at + 2]
        place = int(np.searchsorted(tally.cells, edge))
        near = slice(max(place - _REACH, 0), place + _REACH)
        slack = _TOLERANCE / max(lower, upper)
        if slack < 1 or tally.rooms[near].any():  # Among tied values, the cells decide.
            continue
        # An edge stays in the nearer third of each bin, so that it cannot meet its neighbour.
        low, high = (2 * edge + before) / 3, (2 * edge + after) / 3
        values = tally.cells[near] + 0.5
        low = max(low, values[0]) if place > _REACH else low
        high = min(high, values[-1]) if near.stop < tally.cells.size else high
        knots = np.concatenate(([low], values[(values > low) & (values < high)], [high]))
        median = _posterior_median(knots - edge, lower, upper) + edge
        ends = np.array([[max(median - slack, low)], [min(median + slack, high)]]) / scale
        lowest, highest = np.ceil(ends[0]).astype(np.int64), ends[1].astype(np.int64)
        if lowest[0] <= highest[0]:
            moved[at + 1] = roundest(lowest, highest)[0]
    edges = axis.edges_at(moved)
    if not np.diff(edges).all():
        return binning
    extra_bits = float(np.diff(address_bits(axis.depth, [addresses, moved]))[0])
    return Binning(edges, np.diff(tally.count_below(edges)), moved, edge_bits + extra_bits)


def _posterior_median(knots: NDArray[np.float64], lower: float, upper: float) -> float:
    """Of the place where a Poisson rate changes. Between values it falls exponentially."""
    if lower < upper:
        return -_posterior_median(-knots[::-1], upper, lower)
    fall = lower - upper
    peaks = np.arange(knots.size - 1) * math.log(lower / upper) - fall * knots[:-1]
    shares = -np.expm1(-fall * np.diff(knots))
    masses = np.exp(peaks - peaks.max()) * shares
    excess = masses.cumsum() - masses.sum() / 2
    gap = int(np.argmax(excess > 0))
    return float(knots[gap] - math.log1p((excess[gap] / masses[gap] - 1) * shares[gap]) / fall)
