"""The search for the frequency at which a curve repeats, for any spacing of x."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kcomplex.coding.values import round_scale
from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.harmonics import (
    MAX_TREND,
    MOST_MANTISSA_BITS,
    CodedFrequency,
    Harmonics,
)
from kcomplex.families.curves.nested_fits import NestedFits, tail_squares
from kcomplex.families.curves.polynomial import Polynomial
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import MAX_ORDER
from kcomplex.numerics.sinusoids import Observations, fit_sinusoids, periodogram

_LEAST_CYCLES = 0.75
_REPEATS = 2.0  # A waveform other than a sinusoid must be seen this many times.
_USUAL_HARMONICS = 24
_TUNING_HARMONICS = 8
_LEAST_POINTS = 8
_MANY_POINTS = 20_000  # From here on, the periodogram is coarser and fewer peaks are tried.
_RUNS_A_WAVE = 4  # Of the highest harmonic, where points are averaged.
_MOST_TONES = 6
_MOST_DEVIATION = 0.3  # In cycles: a peak is no wider, however faint.
_SURROUNDING_CYCLES = 8
_SHARPNESS = 12
_COMB_POWER = 3.0  # In units of the noise: a harmonic that is weaker counts against a period.


class Period(NamedTuple):
    """Frequencies that were found: several, or one with all the harmonics that the points allow."""

    shape: Harmonics
    deviation: float  # The standard error of its cycles.
    bits: Floats  # By order, what the mixture over frequencies pays, by Laplace's method.
    line: Harmonics  # The strongest sinusoid, which may be a higher harmonic of `shape`.


def find_period(sample: Sample) -> Period | None:
    """The strongest periodicity, unless noise alone would give one as strong."""
    if sample.most_columns < _LEAST_POINTS - 1:
        return None
    tried = [_best_trend(sample, cycles) for cycles in _peaks(sample)]
    if not tried:
        return None
    shape, deviation = _tuned(sample, min(tried, key=lambda each: each[0])[1])
    # A trend may only have made up for the error of the periodogram's frequency, or hidden in it.
    if (again := _best_trend(sample, shape.cycles)[1]).trend != shape.trend:
        shape, deviation = _tuned(sample, again)
    if not _LEAST_CYCLES <= shape.cycles <= _highest(sample):
        return None
    line = shape  # It need not be the first harmonic.
    runs = _averaged(sample, max(_MANY_POINTS, int(_RUNS_A_WAVE * MAX_ORDER * shape.cycles)))
    divisors = [divisor for divisor in (1, 2, 3) if shape.cycles >= _REPEATS * divisor]
    tried = [_best_order(runs, replace(shape, cycles=shape.cycles / d)) for d in divisors]
    if tried and (comb := _comb(runs, line)):
        tried.append(_best_order(runs, comb, comb.order))
    if tried and (rich := min(tried, key=lambda each: each[0])[1]).order > 1:
        few = rich.order <= _TUNING_HARMONICS
        shape = rich.prefix(min(rich.order, _TUNING_HARMONICS))
        shape, deviation = _tuned(sample if few else runs, shape)
        if not few:
            shape, deviation = _tuned(runs, shape.prefix(rich.order))
    tone, bits = _stated(sample, shape.cycles, deviation)
    shape = replace(shape, cycles=tone.cycles, mantissa_bits=tone.mantissa_bits)
    shape = shape.prefix(_most_harmonics(sample, shape, max(_USUAL_HARMONICS, 2 * shape.order)))
    return Period(shape, deviation, np.full(shape.order, bits), line)


def find_tones(sample: Sample, first: Harmonics) -> Period | None:
    """Further sharp lines of the spectrum beside a first, unless they are only its harmonics."""
    if first.cycles < _REPEATS:
        return None
    tones, deviations = [first.cycles], [0.0]
    while len(tones) < min(_MOST_TONES, sample.most_columns // _LEAST_POINTS):
        line = _sharp_line(sample, _residuals(sample, _with_tones(first, tones)))
        if line is None or min(abs(line - tone) for tone in tones) < 1:
            break
        if len(tones) == 1 and abs(line - first.cycles * round(line / first.cycles)) < 0.3:
            return None
        tones, deviations = _refined(sample, first, [*tones, line], 0)
    if len(tones) == 1:
        return None
    stated, bits = zip(*map(functools.partial(_stated, sample), tones, deviations), strict=True)
    (cycles, mantissa_bits), others = stated[0], stated[1:]
    shape = Harmonics(len(tones), cycles, mantissa_bits, first.trend, others)
    return Period(shape, deviations[0], np.cumsum(bits), first)


def _averaged(sample: Sample, least: int) -> Sample:
    """The means of at least so many runs of points. They tell as much of slow waves."""
    if (length := sample.y.size // least) < 2:
        return sample
    starts, axis = np.arange(0, sample.y.size, length), sample.axis
    weights = np.add.reduceat(sample.masses, starts)
    places, y = (
        np.add.reduceat(sample.masses * each, starts) / weights for each in (axis.places, sample.y)
    )
    axis = Axis(axis.x[starts], np.maximum.accumulate(places), axis.frame)
    return replace(sample, axis=axis, y=y, weights=weights)


def _with_tones(first: Harmonics, tones: list[float]) -> Harmonics:
    others = tuple(CodedFrequency(cycles, 0) for cycles in tones[1:])
    return replace(first, order=len(tones), cycles=tones[0], others=others)


def _residuals(sample: Sample, shape: Harmonics) -> Floats:
    return sample.y - shape.values(
        sample.axis, NestedFits(shape, sample, [shape.order]).shrunk(0).mean
    )


def _stated(sample: Sample, cycles: float, deviation: float) -> tuple[CodedFrequency, float]:
    """A frequency rounded as finely as it is known, and what the mixture pays for it."""
    bits = min(max(math.ceil(math.log2(cycles / deviation / 2)), 2), MOST_MANTISSA_BITS)
    prior = 1 / (cycles * math.log(_highest(sample) / _LEAST_CYCLES))
    share = min(1.0, prior * math.sqrt(2 * math.pi) * deviation)
    return CodedFrequency(round_scale(cycles, bits), bits), -math.log2(share)


def _highest(sample: Sample) -> float:
    """Nyquist's limit, had the points been evenly spaced."""
    return (sample.axis.firsts.size - 1) / 2


def _most_harmonics(sample: Sample, shape: Harmonics, most: int) -> int:
    if shape.cycles < _REPEATS:
        return 1
    room = (sample.most_columns - 1 - shape.trend) // 2
    return max(1, min(most, MAX_ORDER, room, int(_highest(sample) / shape.cycles + 0.01)))


def _periodogram(sample: Sample, residuals: Floats) -> tuple[Floats, float]:
    """The power at each multiple of a step, in units of what noise alone has; and that step."""
    many = sample.count > _MANY_POINTS
    bins = (sample.axis.firsts.size - 1) * (1 if many else 4)  # Even x falls on the bins.
    length = 1 << ((3 * bins // 2 if many else 4 * bins) - 1).bit_length()
    weighted, step = residuals * sample.masses, bins / length
    binned = np.bincount(np.rint(sample.axis.places * bins).astype(np.int64), weighted)
    power = periodogram(binned, length)[: int(_highest(sample) / step) + 1]
    power[: math.ceil(_LEAST_CYCLES / step)] = 0
    return power / (weighted @ weighted + sample.floor), step


def _peaks(sample: Sample) -> list[float]:
    """The periodogram's highest peaks once a line, or a cubic, is taken out."""
    trends, peaks = NestedFits(Polynomial(MAX_TREND), sample, (1, MAX_TREND)), list[float]()
    for candidate in range(1 + _has_room_to_bend(sample)):
        if (trend := trends.least_squares(candidate)) is None:
            continue
        power, step = _periodogram(sample, sample.y - trend.shape.values(sample.axis, trend.mean))
        for _ in range(1 if sample.count > _MANY_POINTS else 3):
            top, lobe = int(power.argmax()), int(1 / step)
            new = all(abs(top * step - peak) > 0.2 for peak in peaks)
            if new and power[top] > math.log(sample.count) - 1.5:
                peaks.append(top * step)
            power[max(0, top - lobe) : top + lobe + 1] = 0
    return peaks


def _comb(sample: Sample, line: Harmonics) -> Harmonics | None:
    """The many harmonics of a repeated spike, of which the strongest line may be any one."""
    trend = Polynomial(line.trend)
    mean = NestedFits(trend, sample, [line.trend]).shrunk(0).moments(sample.axis, False)[0]
    power, step = _periodogram(sample, sample.y - mean)
    # Where spikes are all the variance, each line's power is about the number of repeats.
    gains, best = np.sqrt(power) - math.sqrt(_COMB_POWER), (0.0, 1, 1)
    for divisor in range(1, min(int(line.cycles / _COMB_POWER), MAX_ORDER) + 1):
        places = np.arange(1, MAX_ORDER + 1) * (line.cycles / divisor / step)
        places = np.rint(places[places < power.size + 1 / step]).astype(np.intp)
        sums = np.cumsum(gains[np.minimum(places, power.size - 1)])
        best = max(best, (float(sums.max()), -divisor, sums.size))
    _, divisor, order = best
    found = replace(line, cycles=line.cycles / -divisor, order=order)
    rich = best[0] > _TUNING_HARMONICS / 2 and (order > _TUNING_HARMONICS or -divisor > 3)
    return found if rich else None


def _sharp_line(sample: Sample, residuals: Floats) -> float | None:
    """The strongest frequency, if it stands far above both the noise and its own surroundings."""
    power, step = _periodogram(sample, residuals)
    top, around = int(power.argmax()), int(_SURROUNDING_CYCLES / step)
    surroundings = np.quantile(power[max(0, top - around) : top + around], 0.7)
    least = max(math.log(sample.count) + 4, _SHARPNESS * surroundings)
    return top * step if power[top] > least else None


def _has_room_to_bend(sample: Sample) -> bool:
    return sample.most_columns >= 8 * MAX_TREND


def _rough_nats(sample: Sample, squares: Floats, sizes: Integers) -> Floats:
    nats = sample.count * np.log(squares + sample.floor) + sizes * math.log(4 * sample.count)
    return np.asarray(nats / 2)


def _best_trend(sample: Sample, cycles: float) -> tuple[float, Harmonics]:
    most = MAX_TREND if _has_room_to_bend(sample) else 1
    triangle = NestedFits(Harmonics(1, cycles, 0, most), sample, [1]).triangle
    wave_first = [0, most + 1, most + 2, *range(1, most + 1), most + 3]
    squares = tail_squares(np.linalg.qr(triangle[:, wave_first]).R)[3:]
    nats = _rough_nats(sample, squares, np.arange(most + 1))
    return float(nats.min()), Harmonics(1, cycles, 0, int(nats.argmin()))


def _best_order(
    sample: Sample, shape: Harmonics, most: int = _TUNING_HARMONICS
) -> tuple[float, Harmonics]:
    most = _most_harmonics(sample, shape, most)
    nested = NestedFits(shape.prefix(most), sample, range(1, most + 1))
    nats = _rough_nats(sample, tail_squares(nested.triangle)[nested.sizes], nested.sizes)
    return float(nats.min()), shape.prefix(int(nats.argmin()) + 1)


def _tuned(sample: Sample, shape: Harmonics) -> tuple[Harmonics, float]:
    """The shape at the nearest least-squares frequency, and that frequency's standard error."""
    (cycles,), (deviation,) = _refined(sample, shape, [shape.cycles], _LEAST_CYCLES / 2)
    return replace(shape, cycles=cycles), deviation


def _refined(
    sample: Sample, shape: Harmonics, tones: list[float], slack: float
) -> tuple[list[float], list[float]]:
    """Frequencies fitted with the trend and order of `shape`, to within `slack` of their limits."""
    trend = Polynomial(shape.trend).columns(sample.axis)
    seen = Observations(sample.axis.places - 0.5, sample.y, trend, sample.weights, sample.floor)
    limits = _LEAST_CYCLES - slack, _highest(sample) + slack
    fit = fit_sinusoids(seen, np.array(tones), limits, shape.order)
    return fit.cycles.tolist(), fit.deviations.clip(1e-16, _MOST_DEVIATION).tolist()
