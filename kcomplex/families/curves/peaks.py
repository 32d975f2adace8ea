"""The search for a narrow peak that recurs. Its harmonics are too many and too faint to find."""

import math

import numpy as np

from kcomplex.coding.values import round_scale
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.harmonics import (
    MOST_MANTISSA_BITS,
    MOST_PHASE_BITS,
    MOST_SHARPNESS,
    Harmonics,
    RecurringPeak,
)
from kcomplex.families.curves.sample import Sample

_LEAST_REPEATS = 3
_LEAST_PERIOD = 6  # In points. A shorter one has few harmonics.
_HIGH = 5.5  # In median residuals: about 3.7 standard deviations.
_LATE = 0.05  # In periods. A spike that is further from its turn is a stray.
_ONE_POINT = 0.5  # In spacings of the points: the width of a peak that its neighbours hardly feel.
_SEASON_HARMONICS = 6
_MOST_POINTS = 4096  # The peak is tuned on so many points: those nearest to it, and an even sample.


def find_peak(sample: Sample) -> tuple[Harmonics, float] | None:
    """A season with a recurring peak, if spikes come evenly; and the bits of where and how wide."""
    if sample.most_columns < _LEAST_REPEATS * _LEAST_PERIOD or not (turns := _even_spikes(sample)):
        return None
    cycles, phase, width, doubt = _tuned(sample, *turns)
    mantissa_bits, phase_bits = (
        min(max(math.ceil(math.log2(each / doubt)), 2), most)
        for each, most in ((cycles, MOST_MANTISSA_BITS), (1.0, MOST_PHASE_BITS))
    )
    fraction, twos = math.frexp((2 * math.pi * width) ** -2)
    sharpness = min(max(round(16 * fraction) + 8 * twos - 16, 0), MOST_SHARPNESS)
    peak = RecurringPeak(round(phase * 2**phase_bits) % 2**phase_bits, phase_bits, sharpness)
    order = min(_SEASON_HARMONICS, max(int(sample.most_columns / cycles / 4), 1))
    shape = Harmonics(order, round_scale(cycles, mantissa_bits), mantissa_bits, 1, peak=peak)
    return shape, mantissa_bits + phase_bits + math.log2(MOST_SHARPNESS * math.log2(sample.count))


def _even_spikes(sample: Sample) -> tuple[float, float] | None:
    """The cycles and phase of the commoner kind of spike, up or down, if most come in turn."""
    residuals = sample.local_residuals * np.sqrt(sample.masses)
    high = max(_HIGH * float(np.median(np.abs(residuals))), 1.0)
    residuals = residuals * np.sign(residuals[np.abs(residuals) > high].sum())
    spikes = np.flatnonzero(residuals > max(high, np.sort(residuals)[-_LEAST_REPEATS] / 3))
    starts = np.flatnonzero(np.diff(spikes, prepend=-_LEAST_PERIOD) > _LEAST_PERIOD // 2)
    if starts.size < _LEAST_REPEATS:
        return None
    heights = residuals[spikes]
    places = np.add.reduceat(heights * sample.axis.places[spikes], starts)
    places /= np.add.reduceat(heights, starts)
    gaps = np.diff(places)
    period = float(np.quantile(gaps, 0.5, method="higher"))
    if period * sample.axis.firsts.size < _LEAST_PERIOD:
        return None
    turns = np.append(0, np.cumsum(np.rint(gaps / period)))
    regular = np.abs(gaps / period - np.diff(turns)) < _LATE
    timely = np.append(regular, False) | np.append(False, regular)
    if np.unique(turns[timely]).size < max(_LEAST_REPEATS, 0.6 * timely.size, 0.6 / period):
        return None
    period, first = np.polyfit(turns[timely], places[timely], 1)
    return 1 / period, first / period


def _tuned(sample: Sample, cycles: float, phase: float) -> tuple[float, float, float, float]:
    """The least-squares cycles, phase and width, and how far the phase may be off, in periods."""
    from scipy.optimize import least_squares

    kept = np.arange(0, sample.y.size, sample.y.size // _MOST_POINTS + 1)
    distances = np.abs((sample.axis.places * cycles - phase + 0.5) % 1 - 0.5)
    kept = np.union1d(kept, np.argsort(distances)[:_MOST_POINTS])
    places, roots = sample.axis.places[kept], np.sqrt(sample.masses[kept])
    season = Harmonics(2, cycles, trend=1).columns(sample.axis.moved(places))
    basis, spacing = np.linalg.qr((season * roots).T).Q, cycles / sample.axis.firsts.size
    y = sample.y[kept] * roots
    y -= basis @ (y @ basis)

    def misses(moves: Floats) -> Floats:
        """For moves of the cycles and the phase, and a width, all in spacings of the points."""
        angles = 2 * math.pi * (places * (cycles + moves[0] * spacing) - phase - moves[1] * spacing)
        peak = roots * np.exp((np.cos(angles) - 1) / (2 * math.pi * moves[2] * spacing) ** 2)
        peak -= basis @ (peak @ basis)
        return np.asarray(y - peak * (peak @ y) / (peak @ peak + 1e-300))

    fit = least_squares(misses, [0, 0, 0.7], bounds=([-4, -4, 0.2], [4, 4, 8]), max_nfev=20)
    # A spike of one point says nothing of where it lies between its neighbours: noise would decide.
    still = least_squares(lambda width: misses(np.r_[0, 0, width]), [0.7], bounds=(0.2, 8))
    left = 2 * fit.cost + sample.floor
    gain = (still.cost - fit.cost) / left * kept.size
    moved = still.x[0] > _ONE_POINT or gain > math.log(kept.size)
    clarity = math.sqrt(max(y @ y / left - 1, 0) * kept.size) + 1
    faster, later, width = (fit.x if moved else np.r_[0, 0, still.x]) * spacing
    return cycles + faster, phase + later, width, 2 * width / clarity
