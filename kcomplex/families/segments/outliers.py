"""Values that stray from their neighbours and come straight back: no reason for a break."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.segments.series import Series

_FEWEST_VALUES = 18
_BLOCK = 64  # Values over which the noise's scale is taken as constant.
_SCALE_PER_STEP = 1.05  # σ over the median step between Gaussian neighbours.
_LEAST_WAVERING, _MOST_WAVERING = 1.7, 4.0  # Factors of scale that are put down to chance.
_LEAST_SCALE = 0.4  # In units of the resolution.
_REACH = 3.3  # In scales from the median around it, beyond which a value is an outlier.
_HALF_WINDOWS = (2, 3, 5, 8)
_MISSES = 0.02  # Expected windows with a majority of outliers.
_LEAST_GAIN_NATS = 3.0


def without_outliers(series: Series) -> Series | None:
    """The series with its outliers replaced by the medians around them, if that saves bits."""
    values, size = series.values, series.size
    if size < _FEWEST_VALUES:
        return None
    steps = np.abs(np.diff(values))
    scales = _local_scales(steps)
    suspects = np.flatnonzero(steps > _REACH * np.repeat(scales, _BLOCK)[: steps.size])
    for half in _HALF_WINDOWS:
        near = np.zeros(size, np.bool_)
        near[(suspects[:, None] + np.arange(1 - half, half + 1)).clip(0, size - 1)] = True
        places = np.flatnonzero(near)
        # Mirrored at the ends, where a one-sided window would not follow a trend.
        window = size - 1 - np.abs(size - 1 - np.abs(places[:, None] + np.arange(-half, half + 1)))
        medians = np.sort(values[window], axis=1)[:, half]
        strays = np.abs(values[places] - medians) / scales[places // _BLOCK]
        found = strays > _REACH
        count = int(found.sum())
        # Values that stray a little less are about as many, and could join in a run too.
        if size * math.comb(2 * half + 1, half) * (2 * count / size) ** (half + 1) < _MISSES:
            break
    if not count:
        return None
    # Each is stated by its place, and by its distance under a law that is fitted to the others.
    excess = np.log(strays[found] / _REACH)
    spread = max(float(excess.mean()), 0.1)
    nats = float(np.sum(np.log(strays[found] * spread * math.sqrt(2 / math.pi)) + excess / spread))
    nats += count * math.log(math.e * size / count) + _LEAST_GAIN_NATS
    if float(np.square(strays[found]).sum()) / 2 < nats:
        return None
    clean = values.copy()
    clean[places[found]] = medians[found]
    return series._replace(
        values=clean,
        variance=float(clean.var()),
        outliers=places[found],
        outlier_bits=nats / math.log(2),
    )


def _local_scales(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """By block, the largest of its own scale and its neighbours': noise may grow anywhere."""
    width = min(_BLOCK, steps.size)
    whole = steps[: steps.size // width * width].reshape(-1, width)
    medians = np.sort(np.vstack([whole, steps[-width:]]), axis=1)[:, width // 2]
    padded = np.concatenate([medians[:1], medians, medians[-1:]])
    widest = np.maximum(np.maximum(padded[:-2], padded[2:]), medians)
    # A threshold that wavered by chance would itself leave stretches of unlike variance.
    usual = np.sort(widest)[widest.size // 2]
    chance = np.sort(np.abs(np.diff(np.log(medians + _LEAST_SCALE))))[(medians.size - 1) // 2]
    wavering = min(
        max(math.exp(chance * math.sqrt(3 * math.log(medians.size))), _LEAST_WAVERING),
        _MOST_WAVERING,
    )
    widest[(widest < wavering * usual) & (widest > usual / wavering)] = usual
    return np.asarray(np.maximum(_SCALE_PER_STEP * widest, _LEAST_SCALE))
