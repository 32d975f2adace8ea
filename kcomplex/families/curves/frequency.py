"""The search for the frequency at which a curve repeats, for any spacing of x."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kcomplex.coding.values import round_scale
from kcomplex.families.curves.axis import Floats, Integers
from kcomplex.families.curves.harmonics import MAX_TREND, MOST_MANTISSA_BITS, Harmonics
from kcomplex.families.curves.ladder import Ladder, tail_squares
from kcomplex.families.curves.polynomial import Polynomial
from kcomplex.families.curves.sample import Sample

_LEAST_CYCLES = 0.75
_REPEATS = 2.0  # A waveform other than a sinusoid must be seen this many times.
_MOST_HARMONICS = 24
_TUNING_HARMONICS = 8
_LEAST_POINTS = 8
_MANY_POINTS = 20_000  # From here on, the periodogram is coarser and fewer peaks are tried.
_ROUNDS = 10


class Period(NamedTuple):
    """A frequency that was found, with as many harmonics as the points can tell apart."""

    shape: Harmonics
    deviation: float  # The standard error of its cycles.
    bits: float  # What a mixture over all frequencies pays, by Laplace's approximation.


def find_period(sample: Sample) -> Period | None:
    """The strongest periodicity, unless noise alone would give one as strong."""
    if sample.most_columns < _LEAST_POINTS - 1:
        return None
    tried = [_best_trend(sample, cycles) for cycles in _peaks(sample)]
    if not tried:
        return None
    shape, deviation = _tuned(sample, min(tried, key=lambda each: each[0])[1])
    if not _LEAST_CYCLES <= shape.cycles <= _highest(sample):
        return None
    # The strongest line need not be the first harmonic.
    divisors = [divisor for divisor in (1, 2, 3) if shape.cycles >= _REPEATS * divisor]
    tried = [_best_order(sample, replace(shape, cycles=shape.cycles / d)) for d in divisors]
    if tried and (rich := min(tried, key=lambda each: each[0])[1]).order > 1:
        shape, deviation = _tuned(sample, rich)
    bits = min(max(math.ceil(math.log2(shape.cycles / deviation / 2)), 2), MOST_MANTISSA_BITS)
    shape = replace(shape, cycles=round_scale(shape.cycles, bits), mantissa_bits=bits)
    prior = 1 / (shape.cycles * math.log(_highest(sample) / _LEAST_CYCLES))
    share = min(1.0, prior * math.sqrt(2 * math.pi) * deviation)
    return Period(shape.prefix(_most_harmonics(sample, shape)), deviation, -math.log2(share))


def _highest(sample: Sample) -> float:
    """Nyquist's limit, had the points been evenly spaced."""
    return (sample.axis.firsts.size - 1) / 2


def _most_harmonics(sample: Sample, shape: Harmonics) -> int:
    if shape.cycles < _REPEATS:
        return 1
    room = (sample.most_columns - 1 - shape.trend) // 2
    return max(1, min(_MOST_HARMONICS, room, int(_highest(sample) / shape.cycles + 0.01)))


def _peaks(sample: Sample) -> list[float]:
    """The periodogram's highest peaks once a line, or a cubic, is taken out."""
    many, places = sample.count > _MANY_POINTS, sample.axis.places
    bins = (sample.axis.firsts.size - 1) * (1 if many else 4)  # Even x falls on the bins.
    length = 1 << ((3 * bins // 2 if many else 4 * bins) - 1).bit_length()
    first = math.ceil(_LEAST_CYCLES * length / bins)
    stop = int(_highest(sample) * length / bins) + 1
    nearest, peaks = np.rint(places * bins).astype(np.int64), list[float]()
    trends = Ladder(Polynomial(MAX_TREND), sample, (1, MAX_TREND))
    for rung in range(1 + _has_room_to_bend(sample)):
        if (trend := trends.least_squares(rung)) is None:
            continue
        residuals = sample.y - trend.shape.values(sample.axis, trend.mean)
        binned = np.bincount(nearest, residuals * sample.masses)
        power = np.square(np.abs(np.fft.rfft(binned, length)[first:stop]))
        usual = sample.masses.sum() * trend.noise * (math.log(sample.count) - 1.5)
        for _ in range(1 if many else 3):
            top = int(power.argmax())
            cycles = (first + top) * bins / length
            if power[top] > usual and all(abs(cycles - peak) > 0.2 for peak in peaks):
                peaks.append(cycles)
            power[max(0, top - length // bins) : top + length // bins + 1] = 0
    return peaks


def _has_room_to_bend(sample: Sample) -> bool:
    return sample.most_columns >= 8 * MAX_TREND


def _rough_nats(sample: Sample, squares: Floats, sizes: Integers) -> Floats:
    nats = sample.count * np.log(squares + sample.floor) + sizes * math.log(4 * sample.count)
    return np.asarray(nats / 2)


def _best_trend(sample: Sample, cycles: float) -> tuple[float, Harmonics]:
    most = MAX_TREND if _has_room_to_bend(sample) else 1
    triangle = Ladder(Harmonics(1, cycles, 0, most), sample, [1]).triangle
    wave_first = [0, most + 1, most + 2, *range(1, most + 1), most + 3]
    squares = tail_squares(np.linalg.qr(triangle[:, wave_first]).R)[3:]
    nats = _rough_nats(sample, squares, np.arange(most + 1))
    return float(nats.min()), Harmonics(1, cycles, 0, int(nats.argmin()))


def _best_order(sample: Sample, shape: Harmonics) -> tuple[float, Harmonics]:
    most = min(_TUNING_HARMONICS, _most_harmonics(sample, shape))
    ladder = Ladder(shape.prefix(most), sample, range(1, most + 1))
    nats = _rough_nats(sample, tail_squares(ladder.triangle)[ladder.sizes], ladder.sizes)
    return float(nats.min()), shape.prefix(int(nats.argmin()) + 1)


def _tuned(sample: Sample, shape: Harmonics) -> tuple[Harmonics, float]:
    """The nearest least-squares frequency, by ever smaller parabolas, and its standard error."""

    def squares(cycles: float) -> float:
        return float(Ladder(replace(shape, cycles=cycles), sample, [1]).triangle[-1, -1] ** 2)

    cycles, reach, deviation = shape.cycles, 0.15 / shape.order, 0.3
    for _ in range(_ROUNDS):
        if not _LEAST_CYCLES / 2 < cycles < _highest(sample) + 1:
            break
        below, middle, above = (squares(cycles + side * reach) for side in (-1, 0, 1))
        bend = below + above - 2 * middle
        if not bend > 0:
            cycles += math.copysign(reach, below - above)
            continue
        move = reach * min(max((below - above) / (2 * bend), -2), 2)
        variance = (middle + sample.floor) / max(sample.count - shape.size - 1, 1)
        deviation = min(reach * math.sqrt(2 * variance / bend), 0.3)
        cycles += move
        if abs(move) < 2 * deviation and reach * reach < 4 * deviation:
            break  # A parabola errs by about the square of its reach.
        if abs(move) < reach:
            reach = min(reach, max(abs(move) / 4, 4 * deviation, 1e-13 * abs(cycles)))
    return replace(shape, cycles=cycles), deviation
