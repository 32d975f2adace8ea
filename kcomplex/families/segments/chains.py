"""Symbols with memory: each segment is a Markov chain of order 1.

A chain that tends to stay where it is makes runs, which independent symbols can explain only by
breaks. The segments are split greedily, at the cut that raises the likelihood most.
"""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.distribution import quantise
from kcomplex.data.aliases import Floats
from kcomplex.families.segments.candidates import PartitionCandidates
from kcomplex.families.segments.family import MAX_SYMBOLS
from kcomplex.families.segments.lengths import partition_nats
from kcomplex.families.segments.models import ChainPieces, transitions
from kcomplex.families.segments.series import symbol_series
from kcomplex.families.segments.source import SeriesInput, is_levels
from kcomplex.families.symbols.alphabet import Indices, spell
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.numerics.partitions.costs import Bounds, Cost
from kcomplex.selection.criteria import Likelihoods

_MEMORY_BITS = 4.0  # The odds against memory.
_PATIENCE = 4  # Splits that may fail to pay before the search ends.
_MOST_PIECES = 256
_STRAY_SYMBOLS = 8  # So many may lie outside the symbols that all lead to each other.


class ChainCandidates(PartitionCandidates):
    """Partitions into chains. The search leaves the gaps out."""

    def __init__(self, source: SeriesInput) -> None:
        assert source.symbols
        self.source, self.subject, self._symbols = source, Subject(source.data), source.symbols
        self._rows = np.append(source.times, len(source.observed))
        self._size = size = source.symbols.alphabet.size
        pairs = transitions(source.symbols.indices[source.times], size)
        self._pairs, self._pasts = symbol_series(pairs, size**2), symbol_series(pairs // size, size)
        self._partitions, self.names = [np.array([0, pairs.size])], [("piecewise", 1)]

    def bits(self, bounds: Bounds) -> float:
        """The mixture's length for any partition of the values that are present."""
        lengths = np.diff(bounds).astype(np.float64)
        nats = partition_nats(lengths, np.array([lengths.size]), self._pairs.size)[0]
        return float(nats / math.log(2) + dirichlet_bits(self._counts(bounds)).sum() + _MEMORY_BITS)

    def split(self, least: int, most: int) -> None:
        """Add partitions of up to `most` pieces, none shorter than `least`."""

        @cache
        def best_cut(start: int, stop: int) -> tuple[float, int]:
            if stop - start < 2 * least:
                return -math.inf, start
            gains = self._gains(start, stop)[least : stop - start - least + 1]
            return float(gains.max()), start + least + int(gains.argmax())

        bounds = self._partitions[0]
        lengths = [self.bits(bounds)]
        while len(lengths) < min(most, int(np.argmin(lengths)) + 1 + _PATIENCE):
            gain, cut = max(best_cut(*piece) for piece in pairwise(bounds.tolist()))
            if not gain > 0:
                break
            bounds = np.union1d(bounds, [cut])
            for at in range(1, bounds.size - 1):  # Each break moves to its best place.
                bounds[at] = best_cut(int(bounds[at - 1]), int(bounds[at + 1]))[1]
            self._partitions.append(bounds)
            self.names = [*self.names, ("piecewise", bounds.size - 1)]
            lengths.append(self.bits(bounds))

    @property
    def is_recurrent(self) -> bool:
        """Whether the symbols all lead to each other. If some never return, that is a change."""
        counts = self._counts(self._partitions[0])
        reach = np.linalg.matrix_power((counts > 0) | np.eye(self._size, dtype=bool), self._size)
        return bool(counts.sum() - ((reach & reach.T) @ counts.sum(axis=0)).max() <= _STRAY_SYMBOLS)

    def cost(self, index: int) -> Cost:
        return Cost.SYMBOLS

    def bounds(self, index: int) -> Bounds:
        return np.append(0, self._rows[self._partitions[index][1:]])

    def outliers(self, index: int) -> NDArray[np.intp]:
        return np.zeros(0, np.intp)

    def fitted_values(self, index: int) -> Floats:
        present = self._partitions[index]
        sums = np.add.reduceat(self.source.steps[self._rows[:-1], 0] * 1.0, present[:-1])
        steps = np.repeat(sums / np.diff(present), np.diff(self.bounds(index)))
        return np.asarray(self.source.grids[0].in_units(steps))

    def cut_gains(self, index: int, stretches: Bounds) -> Floats:
        gains = np.full(self._rows[-1], -np.inf)
        for start, stop in self._rows.searchsorted(stretches).tolist():
            gains[self._rows[start:stop]] = self._gains(start, stop)[:-1]
        return gains

    def fit(self, index: int) -> Fit:
        bounds, size = self.bounds(index), self._size
        pairs = symbol_series(transitions(self._symbols.indices, size), size**2)
        counts = pairs.summaries(bounds)[:, 1:].reshape(-1, size, size)
        alphabet = spell(self.source.data.form, self._symbols)
        table = quantise(counts.reshape(-1, size), alphabet.length)
        model = ChainPieces(alphabet, bounds, table, counts.sum(axis=1) / np.diff(bounds)[:, None])
        return Fit(model, parameter_bits(model), table.data_bits)

    def likelihoods(self) -> Likelihoods:
        bits = [
            (seen * np.log2(seen.sum(axis=1, keepdims=True).clip(1) / seen.clip(1))).sum()
            for seen in map(self._counts, self._partitions)
        ]
        pieces = np.arange(1.0, len(bits) + 1)
        return Likelihoods(np.array(bits), (self._size * (self._size - 1) + 1) * pieces - 1)

    def mixture(self) -> Floats:
        return np.array([self.bits(bounds) for bounds in self._partitions])

    def _counts(self, bounds: Bounds) -> Floats:
        """A row for each piece and symbol, of the symbols that follow it."""
        return self._pairs.summaries(bounds)[:, 1:].reshape(-1, self._size)

    def _gains(self, start: int, stop: int) -> Floats:
        costs = self._pairs.cut_costs(Cost.SYMBOLS, start, stop)
        costs -= self._pasts.cut_costs(Cost.SYMBOLS, start, stop)
        return np.asarray(costs[0] - costs)


def shorter_chains(
    rival: PartitionCandidates, least: int, most: int | None
) -> ChainCandidates | None:
    """The partitions into chains, if the `rival` has breaks and they are shorter than it."""
    source, best = rival.source, int(rival.mixture().argmin())
    if not source.symbols or (size := source.symbols.alphabet.size) ** 2 > MAX_SYMBOLS:
        return None
    indices: Indices = source.symbols.indices[source.times]
    bounds = np.unique(source.times.searchsorted(rival.bounds(best)))
    if bounds.size <= 2 or is_levels(indices, size):
        return None
    chains, bits = ChainCandidates(source), rival.mixture()[best]
    if min(chains.bits(bounds), chains.bits(bounds[[0, -1]])) >= bits or not chains.is_recurrent:
        return None
    chains.split(least, min(most or _MOST_PIECES, _MOST_PIECES))
    return chains if chains.mixture().min() < bits else None
