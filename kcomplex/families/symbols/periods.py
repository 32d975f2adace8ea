"""Which periods a string may have, and the template that each gives."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.distribution import SparseCounts
from kcomplex.numerics.counts import counted
from kcomplex.numerics.periods import lagged_products

_WINDOW = 1 << 21  # Of a longer string, only the start is searched.
_TEMPLATE_COST = 0.35  # Half of ln 2: a bit of template, in the units of the summed correlation.
_GOLDEN_TURN = (math.sqrt(5) - 1) / 2


def likely_periods(indices: NDArray[np.int32], size: int, most: int) -> list[int]:
    """Up to 2 × `most` periods, from 2 to half the length, by the autocorrelation at all multiples.

    The most significant are right for a faint template. Those that promise the most bits are right
    for one that nearly repeats within itself.
    """
    string = indices[:_WINDOW]
    sums, periods = _sums_over_multiples(_autocorrelation(string, size)), np.arange(string.size)
    periods = periods[2 : string.size // 2 + 1]
    sums, repeats = sums[periods], string.size // periods
    pairs = repeats * string.size - periods * (repeats * (repeats + 1) // 2)
    scores = sums / np.sqrt(pairs), periods * (sums / string.size - _TEMPLATE_COST)
    found = {int(period) for each in scores for period in periods[_largest(each, most)]}
    return sorted(found)


def phase_counts(indices: NDArray[np.int32], size: int, period: int) -> SparseCounts:
    """How often each symbol stands at each place of the period."""
    return counted(np.resize(np.arange(period), indices.size), indices, (period, size))


def majority(counts: SparseCounts) -> NDArray[np.int32]:
    """Each row's commonest symbol; in a tie, the one that is commoner overall. No row is empty."""
    overall = np.bincount(counts.symbols, counts.counts)
    votes = counts.counts + (overall / (2 * overall.max()))[counts.symbols]
    winners = np.flatnonzero(votes == np.maximum.reduceat(votes, counts.starts[:-1])[counts.rows])
    return counts.symbols[winners[np.searchsorted(winners, counts.starts[:-1])]]


def _autocorrelation(string: NDArray[np.int32], size: int) -> NDArray[np.float64]:
    """By lag, the sum of products of unit variance. Symbols are points spread around a circle."""
    turns = np.arange(size) * (1 / size if size <= 4 else _GOLDEN_TURN)
    signals = (wave(2 * math.pi * turns)[string] for wave in (np.cos, np.sin)[: size - 1])
    products = lagged_products(signals, 1 << (2 * string.size - 1).bit_length())[: string.size]
    return np.asarray(products * string.size / max(products[0], 1e-9))


def _sums_over_multiples(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each p > 0, the sum of values[p], values[2p], ..., in about 2√n slices."""
    sums, first = np.zeros(values.size), math.isqrt(values.size) + 1
    for step in range(1, min(first, values.size)):
        sums[step] = values[step::step].sum()
    for multiple in range(1, first):
        terms = values[multiple * first :: multiple]
        sums[first : first + terms.size] += terms
    return sums


def _largest(scores: NDArray[np.float64], most: int) -> NDArray[np.int64]:
    if scores.size <= most:
        return np.arange(scores.size)
    return np.argpartition(-scores, most)[:most]
