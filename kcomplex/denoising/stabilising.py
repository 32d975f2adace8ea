"""The root or logarithm under which noise that grows with the level has one size throughout."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import IDENTITY, LOG, ROOT
from kcomplex.denoising.noise_level import noise_by_brightness
from kcomplex.model.transforms import Transform

_STEPS = 2.0**20  # `Transform` counts in steps, so the range is given this many.
_ANSCOMBE = 3 / 8  # The shift, in counts, that makes the variance of their root steadiest.
# Of the logarithm of the noise between shades. Texture alone spreads it this far in photographs.
_USUAL_VARIANCE = 0.02
_LEAST_GAIN = 4.0  # A transform must divide that variance by this.
_FITTED_VARIANCE = 0.003  # By which a shift that was searched for must beat the data's own zero.
_LEAST_RISE = 1.15
_COUNT_LEVELS = 0.85, 1.3
_SHIFTS = 2.0 ** np.arange(-8, 1)  # As shares of the range.


class Stabiliser(NamedTuple):
    """A transform of values from 0 to 1, scaled to keep both ends."""

    transform: Transform

    def apply(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The values with even noise."""
        low, high = self._ends
        return np.asarray((self.transform.apply(values * _STEPS) - low) / (high - low))

    def invert(self, clean: NDArray[np.float64], level: float) -> NDArray[np.float64]:
        """The means, from those of the transformed values: two points stand for the noise."""
        low, high = self._ends
        points = (np.maximum(clean + shift, -level) for shift in (-level, level))
        below, above = (self.transform.invert(low + (high - low) * each) for each in points)
        return np.asarray((below + above) / (2 * _STEPS))

    @property
    def _ends(self) -> NDArray[np.float64]:
        return self.transform.apply(np.array([0, _STEPS]))


def stabiliser(
    values: NDArray[np.float64], clipped: NDArray[np.bool_], zero: float, step: float
) -> Stabiliser | None:
    """None, unless the noise clearly grows with the values, which lie from 0 to 1.

    `zero` is where the data's own zero lies on that scale, and `step` the grid's step.
    """
    shades, levels = noise_by_brightness(values, clipped)
    if shades.size < 3:
        return None

    def variance(power: int, shift: float) -> float:
        slopes = Transform(power, shift * _STEPS).slopes(shades * _STEPS)
        return float(np.log(levels * slopes).var())

    def made(power: int, shift: float) -> Stabiliser:
        return Stabiliser(Transform(power, (shift + _ANSCOMBE * step) * _STEPS + 1))

    plain, shifts = variance(IDENTITY, 0), [(each, _FITTED_VARIANCE) for each in _SHIFTS.tolist()]
    if zero <= 0:
        # Counts have a known variance, their mean, to which texture only adds.
        excess = np.quantile(levels / np.sqrt(step * (shades - zero)), 0.25)
        if _COUNT_LEVELS[0] < excess < _COUNT_LEVELS[1] and variance(ROOT, -zero) < plain:
            return made(ROOT, -zero)
        shifts.append((-zero, 0.0))
    if np.median(levels) < _LEAST_RISE * levels.min():  # As where only some peaks are rough.
        return None
    least, power, shift = min(
        (variance(power, shift) + penalty, power, shift)
        for power in (ROOT, LOG)
        for shift, penalty in shifts
    )
    return made(power, shift) if plain > max(_USUAL_VARIANCE, _LEAST_GAIN * least) else None
