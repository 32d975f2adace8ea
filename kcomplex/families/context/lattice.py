"""An array of symbols as a context tree sees it: a scan, a boundary, and each cell's neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.scan import Boundary, Scan, code_scan
from kcomplex.families.symbols.alphabet import Alphabet, Indices
from kcomplex.runtime.lazy import lazy

_NEIGHBOURS, _GIVEN_NEIGHBOURS = 40, 6
_MOST_PLANES = 6


@dataclass(frozen=True, eq=False)
class CellLattice:
    """The cells in the order of their code.

    A canvas holds the data's cells and then each plane of given data, each followed by `fill`.
    """

    scan: Scan
    given: Indices  # By plane and cell, in the data's own alphabet.
    boundary: Boundary = Boundary.NEAREST
    fill: int = 0  # The symbol for a neighbour that is missing.
    has_seed: bool = False  # Whether the first row is arbitrary, as an automaton's may be.
    relative: bool = False  # Whether symbols count from the first neighbour's, round the alphabet.

    @property
    def seed_cells(self) -> int:
        """How many of the first cells are uniform."""
        return self.scan.positions // self.scan.sides[0] * self.has_seed

    @lazy
    def candidates(self) -> NDArray[np.int64]:
        """Each possible neighbour's plane, which is 0 for the data's own, and its offset."""
        earlier, planes = self.scan.offsets(_NEIGHBOURS), range(1, len(self.given) + 1)
        found = [(plane, *[0] * len(self.scan.sides)) for plane in planes]
        for rank, offset in enumerate(earlier):
            found.append((0, *offset))
            if rank < _GIVEN_NEIGHBOURS:
                found += [(plane, *(sign * offset)) for plane in planes for sign in (1, -1)]
        return np.array(found, np.int64).reshape(-1, 1 + len(self.scan.sides))

    def canvas(self, indices: Indices) -> Indices:
        """Of the data's symbols, which come in the array's own order."""
        planes = np.vstack([self.scan.arranged(indices).T, self.given])
        return np.pad(planes, ((0, 0), (0, 1)), constant_values=self.fill).astype(np.int32).ravel()

    def places(self, chosen: list[int], cells: NDArray[np.int64]) -> NDArray[np.int64]:
        """By cell and chosen candidate, the neighbour's place on the canvas."""
        planes, offsets = self.candidates[chosen, 0], self.candidates[chosen, 1:]
        near = self.scan.neighbours(offsets, cells, self.boundary)
        return near + planes * (self.scan.positions + 1)


def given_planes(scan: Scan, given: NDArray[Any] | None, size: int) -> Indices:
    """Given data of the same shape as ranks, by their leading digits in the alphabet's base."""
    if given is None or (table := scan.beside(given)) is None:
        return np.zeros((0, scan.positions), np.int32)
    planes = []
    for column in table.T[:_MOST_PLANES]:
        distinct, ranks = np.unique(column, return_inverse=True)
        digits = 1
        while size**digits < distinct.size and digits < _MOST_PLANES // table.shape[1]:
            digits += 1
        ranks = ranks * size**digits // max(distinct.size, size**digits)
        planes += [ranks // size**digit % size for digit in reversed(range(digits))]
    return np.array(planes, np.int32).reshape(-1, scan.positions)


def code_lattice(
    coder: Coder, alphabet: Alphabet, lattice: CellLattice | None, given: NDArray[Any] | None = None
) -> CellLattice:
    """Code a lattice. A decoder passes none, and the values of any given data."""
    scan = code_scan(coder, alphabet.form.shape, lattice.scan if lattice else None)
    require(not scan.has_channels, "a lattice has channels")
    conditional = coder.flag(bool(lattice and lattice.given.size), odds_against=7)
    if lattice is None:
        lattice = CellLattice(
            scan, given_planes(scan, given if conditional else None, alphabet.size)
        )
    require(conditional == bool(lattice.given.size), "it refers to given data of its own shape")
    boundary = Boundary(coder.uniform(lattice.boundary, len(Boundary)))
    fill = coder.uniform(lattice.fill, alphabet.size)
    flags = coder.flag(lattice.has_seed), coder.flag(lattice.relative)
    return CellLattice(scan, lattice.given, boundary, fill, *flags)
