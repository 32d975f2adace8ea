"""The family of predictors, and the ways in which it may read an array."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.scan import MAX_CHANNELS, Scan, long_sides
from kcomplex.compressors.compressor import Setting
from kcomplex.data.given import as_given
from kcomplex.data.symbols import may_be_amounts
from kcomplex.data.value import Data
from kcomplex.families.predictor.levels import possible_levels
from kcomplex.families.predictor.model import LEAST_POSITIONS, Predictor, code_predictor
from kcomplex.families.predictor.neighbourhood import Neighbourhood
from kcomplex.families.predictor.scanned import ScannedData
from kcomplex.families.predictor.search import predictor_fits
from kcomplex.model.model import Family, Fit
from kcomplex.runtime.options import Effort

_DEPTHS = {"fast": 2, "default": 5, "best": 7}


@dataclass(frozen=True, eq=False)
class Predictors(Family):
    """Predictors for series, channels, pictures and volumes of numbers."""

    given: NDArray[Any] | None = None

    name = "predictor"

    def conditioned(self, given: Data) -> "Predictors":
        return Predictors(given.values)

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        if not may_be_amounts(data):
            return
        given, levels = self.given, list(possible_levels(data))
        arounds = [Neighbourhood.of(scan, given) for scan in _scans(data.form.shape)]
        if readings := [ScannedData(data, each, around) for each in levels for around in arounds]:
            best = min(readings, key=ScannedData.probe_bits) if readings[1:] else readings[0]
            yield from predictor_fits(best, _DEPTHS[effort])

    def read_model(self, coder: Coder, setting: Setting) -> Predictor:
        given = None if setting.given is None else as_given(setting.given).joined.values
        return code_predictor(coder, setting.form, None, given)


def _scans(shape: tuple[int, ...]) -> Iterator[Scan]:
    """By rows and by columns; a short first or last side may count channels."""
    sides = long_sides(shape)
    for channel in dict.fromkeys([None, len(sides) - 1, 0]):
        axes = [axis for axis in range(len(sides)) if axis != channel]
        if not 0 < len(axes) <= 3:
            continue
        if channel is not None and sides[channel] > min(
            MAX_CHANNELS, *(sides[each] // 2 for each in axes)
        ):
            continue
        last = () if channel is None else (channel,)
        for order in dict.fromkeys([tuple(axes), (*axes[:-2], *axes[:-3:-1])]):
            scan = Scan(shape, order + last, bool(last))
            if scan.positions >= LEAST_POSITIONS:
                yield scan


PREDICTOR = Predictors()
