"""Data as a search for predictors sees it: a sample of each channel, with its candidates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.clipping import UNCLIPPED, Ends, piled_ends
from kcomplex.coding.coder import Coder
from kcomplex.data.value import Data
from kcomplex.families.predictor.channels import (
    Units,
)
from kcomplex.families.predictor.fitting import (
    Cases,
    first_leaf,
)
from kcomplex.families.predictor.kernel import FEATURES
from kcomplex.families.predictor.levels import Levels, code_levels
from kcomplex.families.predictor.neighbourhood import Neighbourhood

_PROBE_SAMPLE = 1 << 12


@dataclass(frozen=True, eq=False)
class ScannedData:
    """One way to read the data: its levels and its scan."""

    data: Data
    levels: Levels
    around: Neighbourhood

    def probe_bits(self) -> float:
        """A rough length, by least squares on a small sample, to compare readings by."""
        sample, bits = self.sample(_PROBE_SAMPLE), 0.0
        for cases, _ in self.cases(sample):
            errors = cases.steps - cases.unit * first_leaf(cases)[1]
            bits += float(np.log2(np.abs(errors) + 0.25).mean()) * self.around.scan.positions
            bits += len(cases.inputs) * self.around.scan.positions / sample.size
        code_levels(coder := Coder(), self.data.form, self.levels)
        return bits + coder.ideal_bits

    def sample(self, most: int) -> NDArray[np.int64]:
        """Rising positions, without the first, which lack neighbours."""
        count = self.around.scan.positions
        first = min(self.around.own_inputs, count // 16) if self.around.is_series else 1
        if count - first <= most:
            return np.arange(first, count)
        return first + np.sort(np.random.default_rng(0).choice(count - first, most, replace=False))

    def cases(self, sample: NDArray[np.int64]) -> Iterator[tuple[Cases, Units]]:
        """Each channel at these positions, with all its candidates."""
        around, steps = self.around, self.around.scan.arranged(self.levels.steps(self.data))
        ranked = Ends(0, int(steps.max())) if self.levels.grid is None else None
        all_units = [Units.of(column, ranked or piled_ends(column)) for column in steps.T]
        own = [
            (column - each.origin) / each.unit
            for column, each in zip(steps.T, all_units, strict=True)
        ]
        values = np.pad([*own, *around.given.T], ((0, 0), (0, 1)))
        near = around.slots(sample).T.copy()
        for channel, units in enumerate(all_units):
            candidates = around.candidates(channel)
            inputs = np.ones((1 + len(candidates), sample.size))
            for row, (slot, column) in zip(inputs[1:], candidates, strict=True):
                values[column].take(near[slot], out=row, mode="wrap")
            features = np.zeros((FEATURES, sample.size))
            features[0] = 1
            unit, origin, ends = units
            ends = Ends(ends.low - origin, ends.high - origin) if ends else UNCLIPPED
            yield Cases(inputs, features, steps[sample, channel] - origin, unit, ends), units
