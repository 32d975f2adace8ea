"""Fourier series: of any smooth curve over a window, or of a periodic one at its own frequency."""

from dataclasses import dataclass, replace

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.frequency import find_period, find_tones
from kcomplex.families.curves.harmonics import Harmonics, code_harmonics
from kcomplex.families.curves.nested_fits import NestedFits, Posterior
from kcomplex.families.curves.peaks import find_peak
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import Shape

_MOST_HARMONICS = 60


@dataclass(frozen=True, eq=False)
class _PeriodicFit(NestedFits):
    deviation: float = 0.0  # The standard error of the shape's cycles.


class Fourier(CurveFamily):
    """With Gaussian spectra as priors, the window's series are stationary Gaussian processes."""

    name = "fourier"

    def constant(self, axis: Axis) -> Shape:
        return Harmonics(0)

    def nested_fits(self, sample: Sample) -> list[NestedFits]:
        if sample.most_columns < 3:
            return []
        # A prior lets a series have more coefficients than there are points.
        window = Harmonics(min(_MOST_HARMONICS, sample.most_columns))
        all_fits = [NestedFits(window, sample, range(1, window.order + 1), window.kind_bits)]
        period = None if sample.axis.frame.transform.power else find_period(sample)
        for shape, deviation, bits, _ in filter(
            None, [period, period and find_tones(sample, period.line)]
        ):
            orders = np.arange(2 if shape.others else 1, shape.order + 1)
            bits = bits[orders - 1] + shape.kind_bits + (orders > 1)
            all_fits.append(_PeriodicFit(shape, sample, orders.tolist(), bits, deviation))
        if not sample.transformed and (peaked := find_peak(sample)):
            shape, length = peaked
            orders = np.arange(1, shape.order + 1)
            all_fits.append(NestedFits(shape, sample, orders.tolist(), length + shape.kind_bits))
        return all_fits

    def posteriors(self, shares: dict[NestedFits, Floats]) -> list[tuple[float, Posterior]]:
        """A frequency's variance is carried by one fit on each side of it."""
        spread = {}
        for nested, each in shares.items():
            if isinstance(nested, _PeriodicFit) and isinstance(shape := nested.shape, Harmonics):
                for side in (-1, 1):
                    moved = replace(shape, cycles=shape.cycles + side * nested.deviation)
                    spread[NestedFits(moved, nested.sample, nested.orders)] = each / 2
            else:
                spread[nested] = each
        return super().posteriors(spread)

    def read_shape(self, coder: Coder, axis: Axis, using: object) -> Shape:
        return code_harmonics(coder, Harmonics(0))


FOURIER = Fourier()
