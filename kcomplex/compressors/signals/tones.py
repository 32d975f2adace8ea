"""Steady tones, which a code states once and the predictor never sees.

Prediction from the last few values carries their noise along, and a stated tone does not: so a
noisy sine costs no more than its noise.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_scale

MAX_TONES = 8
MAX_DIGITS = 52
MAX_EXPONENT = 900


class Tone(NamedTuple):
    """`cosine * cos(ωt) + sine * sin(ωt)`, with t counted from the middle of the series."""

    tangent: float = 1.0  # Of ω / 2: from it, exact arithmetic gives ω's cosine and sine.
    digits: int = 0  # Of the tangent, after its leading one.
    cosine: int = 0
    sine: int = 0


class Sinusoids(NamedTuple):
    """Some tones, whose amplitudes are in units of 2^exponent."""

    tones: tuple[Tone, ...] = ()
    exponent: int = 0

    def sound(self, size: int) -> NDArray[np.float64]:
        """The sum of the tones: the same bits on any machine."""
        middle, summed = size // 2, np.zeros(size)
        for tone in self.tones:
            cosines, sines = _turns(tone.tangent, middle + 1)
            even = cosines * math.ldexp(tone.cosine, self.exponent)
            odd = sines * math.ldexp(tone.sine, self.exponent)
            summed += np.concatenate([(even - odd)[:0:-1], (even + odd)[: size - middle]])
        return summed


def _turns(tangent: float, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """cos(ωt) and sin(ωt) from t = 0, by turning all that are known to get as many again."""
    square = tangent * tangent
    cosine, sine = (1 - square) / (1 + square), 2 * tangent / (1 + square)
    cosines, sines = np.ones(1), np.zeros(1)
    while cosines.size < count:
        cosines, sines = (
            np.concatenate([cosines, cosines * cosine - sines * sine]),
            np.concatenate([sines, cosines * sine + sines * cosine]),
        )
        cosine, sine = cosine * cosine - sine * sine, 2 * cosine * sine
    return cosines[:count], sines[:count]


def code_sinusoids(coder: Coder, sinusoids: Sinusoids) -> Sinusoids:
    """Code a channel's tones: one bit if it has none."""
    count = coder.natural(len(sinusoids.tones))
    require(count <= MAX_TONES, "there are too many tones")
    exponent = coder.integer(sinusoids.exponent) if count else 0
    require(abs(exponent) <= MAX_EXPONENT, "an amplitude is out of range")
    coded = []
    for tone in sinusoids.tones or [Tone()] * count:
        digits = coder.uniform(tone.digits, MAX_DIGITS + 1)
        tangent = code_scale(coder, digits, tone.tangent)
        require(tangent < 1e30, "a frequency is out of range")
        reach = 1 << coder.uniform(max(abs(tone.cosine), abs(tone.sine)).bit_length(), 64)
        cosine, sine = (coder.uniform(part + reach, 2 * reach) - reach for part in tone[2:])
        coded.append(Tone(tangent, digits, cosine, sine))
    return Sinusoids(tuple(coded), exponent)
