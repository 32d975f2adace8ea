"""Choosing the scan, the neighbours and the boundary, by the length of their counts on a sample."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.scan import Boundary, Scan, long_sides
from kcomplex.families.context.lattice import CellLattice, given_planes
from kcomplex.families.symbols.alphabet import Alphabet, Indices
from kcomplex.families.symbols.suffixes import deepest
from kcomplex.numerics.counts import counted
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.runtime.progress import advance

_SAMPLE, _PROBE_SAMPLE = 1 << 15, 1 << 13
_POOL = 14  # So many of the nearest unchosen neighbours are tried at each step.
_NEIGHBOUR_BITS = 4  # What naming one costs, about.
_MOST_NEIGHBOURS = 24
_DENSE_CONTEXTS = 1 << 12


class SampledCells:
    """Some cells, with the symbol at each candidate neighbour."""

    def __init__(self, lattice: CellLattice, indices: Indices, size: int, most: int) -> None:
        cells = np.arange(lattice.seed_cells, indices.size)
        if cells.size > most:
            cells = np.sort(np.random.default_rng(0).choice(cells, most, replace=False))
        self.lattice, self.size, self.cells = lattice, size, cells
        self._canvas = lattice.canvas(indices)
        self._symbols, self._columns = self._canvas[cells], dict[int, Indices]()

    def bits(self, chosen: list[int], known: NDArray[np.int64] | None = None) -> float:
        """The length of all the cells, were each pattern of these neighbours a context."""
        contexts = self.contexts(chosen, known)
        counts = counted(contexts, self._symbols, (int(contexts.max()) + 1, self.size))
        bits = dirichlet_bits(counts.counts, 1 / self.size, counts.starts, self.size).sum()
        share = self.cells.size / (self.lattice.scan.positions - self.lattice.seed_cells)
        bits = float(bits + _NEIGHBOUR_BITS * len(chosen)) / share
        return bits + self.lattice.seed_cells * math.log2(self.size)

    def contexts(
        self, chosen: list[int], known: NDArray[np.int64] | None = None
    ) -> NDArray[np.int64]:
        """A number for each cell's pattern. `known` are those for all but the last neighbour."""
        contexts = np.zeros(self.cells.size, np.int64) if known is None else known
        for each in chosen if known is None else chosen[-1:]:
            if each not in self._columns:
                self._columns[each] = self._canvas[self.lattice.places([each], self.cells)[:, 0]]
            contexts = _renumbered(contexts) * self.size + self._columns[each]
        return contexts

    def start(self) -> tuple[float, list[int]]:
        """The best of a few whole neighbourhoods. Under a parity rule no neighbour helps alone."""
        candidates = self.lattice.candidates
        own, reach = candidates[:, 0] == 0, np.abs(candidates[:, 1:]).max(axis=1)
        above = own & (candidates[:, 1] == -1)
        masks = reach == 0, above & (reach == 1), above & (reach <= 2), own & (reach == 1)
        starts = [np.flatnonzero(mask).tolist() for mask in masks]
        starts.append(np.flatnonzero(own)[: candidates.shape[1] - 1].tolist())
        return min((self.bits(each), each) for each in starts if len(each) <= deepest(self.size))

    def pruned(self, chosen: list[int]) -> list[int]:
        """Backward elimination."""
        while chosen:
            fewer = min(([each for each in chosen if each != out] for out in chosen), key=self.bits)
            if self.bits(fewer) > self.bits(chosen):
                break
            chosen = fewer
        return chosen

    def best_next(self, chosen: list[int], pool: list[int]) -> tuple[float, int]:
        """A step of forward selection."""
        known = _renumbered(self.contexts(chosen))
        advance(0)
        return min((self.bits([*chosen, each], known), each) for each in pool)


def _renumbered(contexts: NDArray[np.int64]) -> NDArray[np.int64]:
    if contexts.max() < _DENSE_CONTEXTS:
        return contexts
    return np.asarray((np.cumsum(np.bincount(contexts) > 0) - 1)[contexts])


def chosen_lattice(
    alphabet: Alphabet, indices: Indices, given: NDArray[Any] | None
) -> tuple[CellLattice, list[int]]:
    """The lattice, and its neighbours in the order in which a tree should ask about them."""
    size, fill = alphabet.size, int(np.bincount(indices).argmax())

    def probed(lattice: CellLattice) -> float:
        return SampledCells(lattice, indices, size, _PROBE_SAMPLE).start()[0]

    scans = _scans(alphabet.form.shape)
    lattice = min(
        (CellLattice(each, given_planes(each, given, size), fill=fill) for each in scans),
        key=probed,
    )
    chosen = SampledCells(lattice, indices, size, _PROBE_SAMPLE).start()[1]
    edges = itertools.product(Boundary, (False, True), dict.fromkeys([fill, 0]))
    lattices = [
        replace(lattice, boundary=boundary, has_seed=has_seed, fill=symbol)
        for boundary, has_seed, symbol in edges
        if boundary is Boundary.CONSTANT or symbol == fill
    ]
    # A sample would drown the boundary's few cells in its own noise.
    lattice = min(
        lattices, key=lambda each: SampledCells(each, indices, size, indices.size).bits(chosen)
    )
    return lattice, _ordered(SampledCells(lattice, indices, size, _SAMPLE), chosen)


def _ordered(sample: SampledCells, chosen: list[int]) -> list[int]:
    """Those that pay in a full table, the most telling first; then the nearest of the others."""
    most = min(_MOST_NEIGHBOURS, deepest(sample.size))
    chosen, order = sample.pruned(chosen), list[int]()
    left = [each for each in range(len(sample.lattice.candidates)) if each not in chosen]
    while left and len(chosen) < most:
        bits, best = sample.best_next(chosen, left[:_POOL])
        if bits >= sample.bits(chosen):
            break
        chosen.append(best)
        left.remove(best)
    while chosen:
        order.append(sample.best_next(order, chosen)[1])
        chosen.remove(order[-1])
    return (order + left)[:most]


def _scans(shape: tuple[int, ...]) -> Iterator[Scan]:
    """Time may run along any axis, either way."""
    count = len(long_sides(shape))
    for axes in itertools.permutations(range(count)):
        yield from (Scan(shape, axes, backward=back) for back in (False, True)[:count])
