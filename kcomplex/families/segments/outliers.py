"""Outliers, which leave their neighbours and come straight back: no reason for a break."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.segments.series import SummedSeries, noise_skewness

_FEWEST_VALUES = 12
_BLOCK = 64  # Values over which the noise's scale is taken as constant.
_SCALE_PER_STEP = 1.05  # σ over the median step between Gaussian neighbours.
_LEAST_WAVERING, _MOST_WAVERING = 1.7, 4.0  # Factors of scale that are put down to chance.
_LEAST_SCALE = 0.4  # In units of the resolution.
_REACH = 3.3  # In scales from the median around it, beyond which a value is an outlier.
_HALF_WINDOWS = (2, 3, 5, 8)
_VALUES_PER_HALF = 25  # In a shorter series, a wider window would swallow whole segments.
_MISSES = 0.02  # Expected windows with a majority of outliers.
_LEAST_GAIN_NATS = 3.0


def without_outliers(series: SummedSeries) -> SummedSeries | None:
    """The series with its outliers replaced by the medians around them, if that saves bits."""
    values, size = series.values, series.size
    if size < _FEWEST_VALUES:
        return None
    steps = np.abs(np.diff(values))
    scales = _local_scales(steps)
    suspects = np.flatnonzero(steps > _REACH * np.repeat(scales, _BLOCK)[: steps.size])
    places, medians, deviations = _outliers(values, scales, suspects, _HALF_WINDOWS[0])
    # Common outliers come in runs by chance, and those that deviate a little less join in.
    share = 2 * places.size / size
    for half in _HALF_WINDOWS:
        misses = size * math.comb(2 * half + 1, half) * share ** (half + 1)
        if misses < _MISSES or size < _VALUES_PER_HALF * half:
            break
    if half > _HALF_WINDOWS[0]:
        places, medians, deviations = _outliers(values, scales, suspects, half)
    if not (count := places.size):
        return None
    # Each is stated by its place, and by its distance under a law that is fitted to the others.
    excess = np.log(deviations / _REACH)
    spread = max(float(excess.mean()), 0.1)
    nats = float(np.sum(np.log(deviations * spread * math.sqrt(2 / math.pi)) + excess / spread))
    nats += count * math.log(math.e * size / count) + _LEAST_GAIN_NATS
    if float(np.square(deviations).sum()) / 2 < nats:
        return None
    clean = values.copy()
    clean[places] = medians
    return series._replace(
        values=clean,
        variance=float(clean.var()),
        skewness=noise_skewness(clean),
        outliers=places,
        outlier_bits=nats / math.log(2),
    )


def _outliers(
    values: NDArray[np.float64], scales: NDArray[np.float64], suspects: NDArray[np.int64], half: int
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """The outliers near suspect steps: their places, their windows' medians, and how far off."""
    last, near = values.size - 1, np.zeros(values.size, np.bool_)
    for shift in range(1 - half, half + 1):
        near[(suspects + shift).clip(0, last)] = True
    places = np.flatnonzero(near)
    # Mirrored at the ends, so that the first and last values have neighbours on both sides.
    padded = np.concatenate((values[half:0:-1], values, values[-2 : -half - 2 : -1]))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * half + 1)[places]
    windows.sort(axis=1)
    deviations = np.abs(values[places] - windows[:, half]) / scales[places // _BLOCK]
    found = deviations > _REACH
    return places[found], windows[found, half], deviations[found]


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
