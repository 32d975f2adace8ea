"""Sparse sums of wavelets, for spikes and for curves whose roughness varies."""

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.matching_pursuit import (
    MOST_CELLS,
    Phase,
    code_atoms,
    no_atoms,
    pursue,
)
from kcomplex.families.curves.nested_fits import NestedFits, Posterior
from kcomplex.families.curves.sample import Cells, Sample
from kcomplex.families.curves.shape import Shape

# A greedy choice from one frame leaves its marks. Choices from moved frames leave other marks.
_SPINS = tuple(Phase(2 ** (spin / 8 - 0.5), spin * 0.375 % 1) for spin in (1, 2, 3, 5, 6, 7, 8))
_LEAST_POINTS = 6


class Wavelets(CurveFamily):
    """The order is the number of wavelets, each of which the code names."""

    name = "wavelet"

    def constant(self, axis: Axis) -> Shape:
        return no_atoms(axis.firsts.size)

    def nested_fits(self, sample: Sample) -> list[NestedFits]:
        if sample.most_columns < _LEAST_POINTS:
            return []
        return [_fits_at(sample, sample.cells(MOST_CELLS), Phase())]

    def posteriors(self, shares: dict[NestedFits, Floats]) -> list[tuple[float, Posterior]]:
        """The family's weight is spread over fits in several frames: cycle spinning."""
        spread = {}
        for nested, each in shares.items():
            if not nested.shape.order:
                spread[nested] = each
                continue
            cells = nested.sample.cells(MOST_CELLS)
            spins = [nested, *(_fits_at(nested.sample, cells, phase) for phase in _SPINS)]
            lengths = np.array([spin.bits.min() for spin in spins])
            atoms = nested.orders[int(nested.bits.argmin())]
            weights = np.exp2((lengths.min() - lengths) / atoms)  # By bits an atom.
            for spin, weight in zip(spins, weights / weights.sum(), strict=True):
                odds = np.exp2(spin.bits.min() - spin.bits)
                spread[spin] = odds * (weight * each.sum() / odds.sum() + 1e-30)
        return super().posteriors(spread)

    def read_shape(self, coder: Coder, axis: Axis, using: object) -> Shape:
        return code_atoms(coder, no_atoms(axis.firsts.size))


def _fits_at(sample: Sample, cells: Cells, phase: Phase) -> NestedFits:
    shape = pursue(sample, cells, phase)
    # The mixture sums over the k! orders in which the same atoms could be named.
    bits = np.cumsum(shape.atom_bits - np.log2(np.arange(1, shape.order + 1)))
    return NestedFits(shape, sample, range(1, shape.order + 1), bits)


WAVELET = Wavelets()
