"""Finding the tones in a series: peaks of its spectrum, refined by least squares."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kcomplex.coding.values import round_scale
from kcomplex.compressors.signals.tones import MAX_DIGITS, MAX_EXPONENT, MAX_TONES, Sinusoids, Tone
from kcomplex.data.aliases import Floats
from kcomplex.numerics.sinusoids import Observations, fit_sinusoids, periodogram

_MIN_VALUES = 24
_LEAST_PRESENT = 0.5  # The share of changes that must not be missing.
_SEARCHED = 1 << 14  # Values in which peaks are looked for,
_FITTED = 1024  # and values that one fit looks at.
_LEAST_SHARE = 0.04  # Of the variance that is left: a weaker peak is not followed up.
_LEAST_PEAK = 5  # Plus the logarithm of the size, in means of the spectrum: noise seldom has one.
_TREND_SHARE = 0.2  # A line that explains this much of the variance may be real.
_LEAST_GAIN_BITS = 8e-3  # For each value.
_MAX_ORDER = 16
_LEAST_CYCLES = 0.008  # Over the whole series, from zero and from Nyquist's limit.


class _ToneTarget(NamedTuple):
    """What the tones are fitted to."""

    changes: bool  # Where the rest wanders, as a walk does, its changes show the tones better.
    trend: bool


class _ToneFit(NamedTuple):
    frequencies: Floats
    phasors: NDArray[np.complex128]
    slope: float


def find_sinusoids(values: Floats) -> Sinusoids:
    """The tones that save more bits than they cost. NaN stands for a missing value."""
    largest = float(np.nanmax(np.abs(values)))
    if values.size < _MIN_VALUES or not 1e-200 < largest < 1e200:
        return Sinusoids()
    unit = math.frexp(largest)[1]
    scaled = values * math.ldexp(1, -unit)
    stretch = _middle(scaled, _SEARCHED)
    changes = np.diff(stretch)
    if np.isfinite(changes).mean() < _LEAST_PRESENT:
        return Sinusoids()
    level, times = _centred(stretch), _times(stretch.size)
    views = [_ToneTarget(False, False)]
    if (times @ level) ** 2 > _TREND_SHARE * (times @ times) * (level @ level):
        views.append(_ToneTarget(False, True))
    if np.nanvar(changes) < np.nanvar(stretch):
        views.append(_ToneTarget(True, False))
    best_bits, best = math.inf, None
    for view in views:
        if view.changes and best:
            break
        bits, frequencies, noise = _search(stretch, view, values.size)
        if frequencies.size and bits < best_bits:
            best_bits, best = bits, (view, frequencies, noise)
    if best is None:
        return Sinusoids()
    sinusoids = _stated(scaled, *best)
    exponent = sinusoids.exponent + unit
    return Sinusoids(sinusoids.tones, exponent) if abs(exponent) <= MAX_EXPONENT else Sinusoids()


def _search(stretch: Floats, view: _ToneTarget, count: int) -> tuple[float, Floats, float]:
    """Add the strongest peak of what is left, and refit all, while that helps.

    Returns the best length for `count` such values, its frequencies, and the size of its errors.
    """
    series = np.diff(stretch) if view.changes else stretch
    times, frequencies = _times(series.size), np.zeros(0)
    rest = _centred(series)
    rest -= view.trend * np.isfinite(series) * times * (times @ rest) / (times @ times)
    best, lengths = (math.inf, frequencies, 0.0), list[float]()
    while frequencies.size < min(MAX_TONES, series.size // 12) and (peak := _peak(rest)):
        if not lengths:
            bits, _, order = _predicted_bits(rest, count)
            if order == 1:  # A walk has peaks too, but under noise a tone needs a longer memory.
                break
            lengths.append(bits)
            best = lengths[0] - _LEAST_GAIN_BITS * count, frequencies, 0.0
        fit = _refit(series, np.append(frequencies, peak), view.trend)
        frequencies, rest = fit.frequencies, _centred(series - _curve(times, fit))
        bits, noise, _ = _predicted_bits(rest, count)
        lengths.append(bits)
        # A frequency and two amplitudes each take the digits of the tone over the noise.
        clarities = np.abs(fit.phasors) * math.sqrt(count) / noise
        bits += float(np.sum(3 * np.log2(1 + clarities / 4) + math.log2(count) + 14))
        if bits < best[0]:
            best = bits, frequencies, noise
        if len(lengths) > 3 and lengths[-1] > lengths[-4] - 20 - _LEAST_GAIN_BITS * count:
            break
    return best


def _stated(values: Floats, view: _ToneTarget, frequencies: Floats, noise: float) -> Sinusoids:
    """Fit all the values, and keep no more digits than the noise lets matter."""
    series = np.diff(values, prepend=np.nan) if view.changes else values
    frequencies, phasors, _ = _refit(series, frequencies, view.trend)
    drifts = np.abs(phasors) / noise * series.size**1.5 * np.sin(frequencies)
    digits = np.clip(np.log2(1 + drifts / 10), 0, MAX_DIGITS).astype(int).tolist()
    tangents = list(map(round_scale, np.tan(frequencies / 2).tolist(), digits))
    frequencies, phasors, _ = _refit(series, 2 * np.arctan(tangents), view.trend, held=True)
    if view.changes:
        phasors /= 1 - np.exp(-1j * frequencies)
    quantum = max(noise * math.sqrt(24 / series.size), np.abs(phasors).max() * 2.0**-60)
    exponent = math.frexp(quantum)[1] - 1
    parts = np.rint(np.ldexp([phasors.real, -phasors.imag], -exponent)).astype(np.int64).tolist()
    return Sinusoids(tuple(map(Tone, tangents, digits, *parts)), exponent)


def _peak(series: Floats) -> float:
    """The frequency of the spectrum's peak, if it stands out; else 0."""
    size = 2 << (series.size - 1).bit_length()
    powers = periodogram(series, size)[1:-1]
    top = int(powers.argmax())
    least = max(_LEAST_PEAK + math.log(series.size), _LEAST_SHARE * series.size / 2)
    return 2 * math.pi * (top + 1) / size if powers[top] > least * powers.mean() > 1e-280 else 0.0


def _refit(series: Floats, frequencies: Floats, trend: bool, held: bool = False) -> _ToneFit:
    """The least-squares tones for a sample of the series, at nearby frequencies unless `held`."""
    size, some = series.size, np.flatnonzero(np.isfinite(series))
    some = np.random.default_rng(0).choice(some, _FITTED) if some.size > _FITTED else some
    times, turn = (some - size // 2) / size, 2 * math.pi / size
    seen = Observations(times, series[some], np.array([np.ones(some.size), times][: 1 + trend]))
    limits = None if held else (_LEAST_CYCLES, size / 2 - _LEAST_CYCLES)
    fit = fit_sinusoids(seen, frequencies / turn, limits)
    return _ToneFit(fit.cycles * turn, fit.phasors[:, 0], fit.trend[1:].sum() / size)


def _curve(times: Floats, fit: _ToneFit) -> Floats:
    """The fit less its constant, from few sines: the times are in a row."""
    side = math.isqrt(times.size) + 1
    coarse = np.exp(1j * np.outer(times[::side], fit.frequencies)) * fit.phasors
    fine = np.exp(1j * np.outer(fit.frequencies, np.arange(side)))
    return np.asarray((coarse @ fine).real.ravel()[: times.size] + fit.slope * times)


def _predicted_bits(series: Floats, count: int) -> tuple[float, float, int]:
    """The bits of `count` such values by the best autoregression, its errors' size, its order."""
    stretch = _middle(series, _FITTED)
    top = min(_MAX_ORDER, stretch.size // 6)
    windows = sliding_window_view(stretch, top + 1)
    table = np.column_stack([np.ones(len(windows)), windows[:, -2::-1], windows[:, -1]])
    explained = np.asarray(np.linalg.qr(table, mode="r"))[1:, -1] ** 2
    variances = np.cumsum(explained[::-1])[::-1] / len(windows) + 1e-40
    # Each order has a weight to learn, and a value at the start that it cannot predict.
    startup_bits = np.log2(variances[0] / variances) / 2
    learning = np.arange(top + 1) * (math.log2(count) / 2 + count / len(windows) + 2 * startup_bits)
    lengths = count / 2 * np.log2(variances) + learning
    order = int(lengths.argmin())
    return float(lengths[order]), math.sqrt(variances[order]), order


def _centred(series: Floats) -> Floats:
    """Less its mean, with zeros for missing values."""
    return np.nan_to_num(series - np.nanmean(series))


def _middle(series: Floats, size: int) -> Floats:
    return series[max(0, series.size - size) // 2 :][:size]


def _times(size: int) -> Floats:
    return np.arange(size, dtype=np.float64) - size // 2
