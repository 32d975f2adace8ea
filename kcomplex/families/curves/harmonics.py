"""`Harmonics`: sinusoids at the multiples of one frequency, or at several, on a trend."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kcomplex.coding.cells import exact_exps
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_scale
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.polynomial import Polynomial
from kcomplex.families.curves.shape import Shape, Terms, code_order
from kcomplex.numerics.sinusoids import fill_harmonics

# A curve that does not repeat gets a period of 4/3 of the range, so that its ends need not meet.
WINDOW_CYCLES = 0.75
MAX_TREND = 3
MOST_MANTISSA_BITS = 50
MOST_PHASE_BITS, MOST_SHARPNESS = 30, 383
_PEAK_ODDS = 15
_TREND_WEIGHTS = (4, 2, 1, 1)
_BANDWIDTHS = (1.5, 2.4, 3.8, 6.0, 10.0, 16.0, 25.0)  # Of Gaussian spectra, in harmonics.
_MATERN = ((0.0, 1.0), (0.0, 2.0), (3.0, 2.0), (8.0, 2.0), (20.0, 2.0))  # Corner and power.


class CodedFrequency(NamedTuple):
    """A frequency as it is coded."""

    cycles: float  # Over the data's range.
    mantissa_bits: int


class RecurringPeak(NamedTuple):
    """exp(concentration · (cos(angle) - 1)), once in each period: von Mises's bell."""

    multiple: int
    phase_bits: int
    sharpness: int  # The concentration, in steps of which eight make an octave.

    @property
    def phase(self) -> float:
        """Where it first comes, in periods."""
        return math.ldexp(self.multiple, -self.phase_bits)

    @property
    def concentration(self) -> float:
        """One over its squared width in radians."""
        return math.ldexp(1 + self.sharpness % 8 / 8, self.sharpness // 8)


@dataclass(frozen=True)
class Harmonics(Shape):
    """The order is the number of sinusoids."""

    family = "fourier"
    stride = 2
    order: int
    cycles: float = WINDOW_CYCLES  # Of the first harmonic, over the data's range.
    mantissa_bits: int | None = None  # Of `cycles`; None if the curve does not repeat.
    trend: int = 0  # The degree of the polynomial beneath.
    others: tuple[CodedFrequency, ...] = ()  # If any, they take the places of the higher harmonics.
    peak: RecurringPeak | None = None  # Its function comes between the trend's and the waves.

    @property
    def periodic(self) -> bool:
        """Whether the frequency was found in the data."""
        return self.mantissa_bits is not None

    @property
    def lawlike(self) -> bool:
        return self.periodic

    @property
    def size(self) -> int:
        return 1 + self.trend + bool(self.peak) + 2 * self.order

    @property
    def searched(self) -> int:
        return self.periodic + len(self.others) + 2 * bool(self.peak)

    @property
    def frequencies(self) -> list[float]:
        """The cycles of each sinusoid."""
        harmonics = [self.cycles * harmonic for harmonic in range(1, self.order + 1)]
        return [self.cycles, *(tone.cycles for tone in self.others)] if self.others else harmonics

    @property
    def kind_bits(self) -> float:
        """The length of stating whether the curve repeats, its trend's degree, and any peak."""
        peak_bits = math.log2((_PEAK_ODDS + 1) / (1 if self.peak else _PEAK_ODDS))
        trend_bits = math.log2(sum(_TREND_WEIGHTS) / _TREND_WEIGHTS[self.trend])
        return 1 + self.periodic * (trend_bits + peak_bits)

    def prefix(self, order: int) -> Self:
        return replace(self, order=order, others=self.others[: max(order - 1, 0)])

    def columns(self, axis: Axis) -> Floats:
        rows = np.empty((self.size, axis.places.size))
        rows[0] = 1
        if self.trend:  # Beyond the data, only the trend's straight part goes on.
            held = axis.moved(np.clip(axis.places, 0, 1))
            rows[: self.trend + 1] = Polynomial(self.trend).columns(held)
            rows[1] = Polynomial(1).columns(axis)[1]
        waves = rows[self.size - 2 * self.order :]
        if peak := self.peak:
            wave = np.empty((2, axis.places.size))
            fill_harmonics(axis.places - peak.phase / self.cycles, self.cycles, wave)
            falls = peak.concentration * (wave[0] / math.sqrt(2) - 1)
            rows[self.trend + 1] = exact_exps(np.maximum(falls, -40.0))
        if self.others:
            for at, cycles in enumerate(self.frequencies):
                fill_harmonics(axis.places, cycles, waves[2 * at : 2 * at + 2])
        elif self.order:
            fill_harmonics(axis.places, self.cycles, waves)
        return rows

    def write(self, coder: Coder) -> None:
        code_harmonics(coder, self)

    def profiles(self) -> Floats:
        harmonic = np.arange(2 * self.order) // 2 + 1.0
        if self.periodic:
            spectra = [harmonic**-power for power in (0, 2, 4)]
            trends = (1, 100) if self.trend else (1,)
            if self.peak:  # It may stand far above a faint season, and a fainter trend.
                firsts = [(t, height) for t in (1e-2, 1, 100) for height in (1e2, 1e4, 1e6)]
                return np.array([np.r_[[t] * self.trend, h, spectra[1]] for t, h in firsts])
            return np.array([np.r_[[t] * self.trend, each] for each in spectra for t in trends])
        spectra = [np.exp((1 - harmonic**2) / (2 * width**2)) for width in _BANDWIDTHS]
        spectra += [((c * c + 1) / (c * c + harmonic**2)) ** power for c, power in _MATERN]
        return np.array(spectra)

    def terms(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        terms = Polynomial(self.trend).terms(frame, coefficients[: self.trend + 1])
        if peak := self.peak:
            rate = frame.shown(2 * math.pi * self.cycles / frame.span)
            first = frame.shown(frame.low + frame.span * peak.phase / self.cycles)
            angle = f"{rate}*({frame.less(-first, frame.letter)})"
            bell = f"exp({peak.concentration:.17g}*(cos({angle}) - 1))"
            terms.append((bell, coefficients[self.trend + 1]))
        pairs = coefficients[self.size - 2 * self.order :].reshape(-1, 2)
        for cycles, (a, b) in zip(self.frequencies, pairs, strict=True):
            rate = 2 * math.pi * cycles / np.float64(frame.span)
            turned = math.sqrt(2) * complex(a, b) * np.exp(1j * rate * frame.low)
            angle = f"({frame.shown(rate)}*{frame.letter})"
            for name, factor in (("cos", turned.real), ("sin", turned.imag)):
                terms.append((name + angle, factor if abs(factor) >= frame.tolerance else 0.0))
        return terms

    def describe(self, frame: FormulaVariable) -> str:
        harmonics = f"{self.order} harmonic{'s' * (self.order > 1)}"
        if not self.periodic:
            return f"Fourier series of {harmonics}"
        periods = [f"{frame.span / cycles:.6g}" for cycles in self.frequencies]
        if self.others:
            waves = f"{self.order} sinusoids of periods {', '.join(periods)}"
        else:
            waves = f"{'sinusoid' if self.order == 1 else harmonics} of period {periods[0]}"
        waves = "recurring peak and " * bool(self.peak) + waves
        trend = f" on a trend of degree {self.trend}" * bool(self.trend)
        return f"{waves} {frame.unit_name}".rstrip() + trend

    def lost_digits(self, frame: FormulaVariable) -> float:
        return max(
            Polynomial(self.trend).lost_digits(frame),
            math.log10(1 + max(self.frequencies, default=0) * frame.furthest)
            + (math.log10(self.peak.concentration) / 2 if self.peak else 0),
        )

    def reach(self) -> float:
        return math.inf if self.periodic or not self.order else min(0.1, 1 / self.order)


def code_harmonics(coder: Coder, shape: Harmonics) -> Harmonics:
    """Code a shape; a decoder passes any."""
    order = code_order(coder, shape.order)
    if not order or not coder.flag(shape.periodic):
        return Harmonics(order)
    trend = coder.choice(shape.trend, _TREND_WEIGHTS)
    first = _code_tone(coder, CodedFrequency(shape.cycles, shape.mantissa_bits or 0))
    if coder.flag(shape.peak is not None, _PEAK_ODDS):
        return Harmonics(order, *first, trend, peak=_code_peak(coder, shape.peak))
    if order == 1 or not coder.flag(bool(shape.others)):
        return Harmonics(order, *first, trend)
    others = tuple(_code_tone(coder, tone) for tone in shape.others or [first] * (order - 1))
    return Harmonics(order, *first, trend, others)


def _code_peak(coder: Coder, peak: RecurringPeak | None) -> RecurringPeak:
    multiple, phase_bits, sharpness = peak or (0, 0, 0)
    phase_bits = coder.uniform(phase_bits, MOST_PHASE_BITS + 1)
    multiple = coder.uniform(multiple, 1 << phase_bits)
    return RecurringPeak(multiple, phase_bits, coder.uniform(sharpness, MOST_SHARPNESS + 1))


def _code_tone(coder: Coder, tone: CodedFrequency) -> CodedFrequency:
    mantissa_bits = coder.uniform(tone.mantissa_bits, MOST_MANTISSA_BITS + 1)
    cycles = code_scale(coder, mantissa_bits, tone.cycles)
    require(2.0**-4 < cycles < 2.0**40, "a frequency is out of range")
    return CodedFrequency(cycles, mantissa_bits)
