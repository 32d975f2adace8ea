"""Integers under a discretised Gaussian, Laplace or Student-t law.

The integer v gets the law's mass between v - 1/2 and v + 1/2. It is coded as a side of the mean,
then a distance that is bracketed by doubling and found by halving. No decision costs over 32 bits,
so every integer within 2^60 of zero has a code, however badly the law fits.
"""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform, tally
from kcomplex.coding.coder import Coder
from kcomplex.coding.elementary import exact_exp
from kcomplex.data.grid import MAX_STEPS
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import advance

VALUE_STEPS = 128  # The most coding steps that one value takes.
_CHUNK = 1 << 13
# A bracket this share of the scale is taken as flat. Wider ones lose nothing on average, but tied
# values all err the same way, and their code would part from its stated length.
_FLAT_SHARE = 1 / 512
_MILLS_KNOTS = 2048


class Law(IntEnum):
    """A symmetric law. Its scale is the usual one: σ, Laplace's b, or the t law's s."""

    GAUSSIAN = 0
    LAPLACE = 1
    STUDENT4 = 2  # Student's t with 4 degrees of freedom,
    STUDENT2 = 3  # and with 2.


def _mills_table() -> NDArray[np.float64]:
    """The Gaussian tail over e^(-z²/2), at evenly spaced values of 1 / (1 + z)."""
    z = _MILLS_KNOTS / np.arange(1.0, _MILLS_KNOTS + 1) - 1
    near, fraction = np.minimum(z, 3.0), z + 1.0
    even, odd, series = np.full_like(z, math.sqrt(math.pi / 2)), near, np.zeros_like(z)
    for k in range(1, 61):
        series = series + (even - odd)
        even, odd = even * near * near / (2 * k), odd * near * near / (2 * k + 1)
        fraction = z + (61 - k) / fraction
    ratios = np.where(z < 3.0, series, 1 / fraction) / math.sqrt(2 * math.pi)
    return np.concatenate([[0.0], ratios, ratios[-1:]])


_MILLS = _mills_table()


@lean_kernel
def upper_tail(law: int, z: float) -> float:
    """The mass of the standard law above z."""
    far = min(abs(z), 1e100)
    if law == Law.GAUSSIAN:
        place = _MILLS_KNOTS / (1 + far)
        knot = int(place)
        ratio = _MILLS[knot] + (place - knot) * (_MILLS[knot + 1] - _MILLS[knot])
        tail = ratio * exact_exp(-0.5 * far * far)
    elif law == Law.LAPLACE:
        tail = 0.5 * exact_exp(-far)
    elif law == Law.STUDENT4:
        root = math.sqrt(4 + far * far)
        gap = 4 / (root * (root + far))
        tail = gap * gap * (3 - gap) / 4
    else:
        root = math.sqrt(2 + far * far)
        tail = 1 / (root * (root + far))
    return float(tail if z >= 0 else 1 - tail)


@lean_kernel
def code_value(tape: Tape, law: int, value: int, mean: float, scale: float) -> int:
    """Code one integer, in at most VALUE_STEPS steps. Any mean and scale are safe, even NaN."""
    mean = mean if abs(mean) < MAX_STEPS else 0.0
    scale = scale if 1e-9 < scale < MAX_STEPS else (float(MAX_STEPS) if scale > 1 else 1e-9)
    below = math.floor(mean)
    edge = below - mean + 0.5  # Between `below` and the next integer, seen from the mean.
    above = code_bit(tape, 1 if value > below else 0, upper_tail(law, edge / scale))
    distance = value - below - 1 if above else below - value
    edge = edge if above else -edge

    low, low_tail = 0, upper_tail(law, edge / scale)
    high = max(1, int(scale))
    high_tail = upper_tail(law, (edge + high) / scale)
    while high <= 2 * MAX_STEPS and code_bit(
        tape, 1 if distance >= high else 0, share_of(high_tail, low_tail)
    ):
        low, low_tail, high = high, high_tail, 2 * high
        high_tail = upper_tail(law, (edge + high) / scale)
    while high - low > max(1.0, min(scale * _FLAT_SHARE, 2.0**32)):
        middle = (low + high) >> 1
        tail = upper_tail(law, (edge + middle) / scale)
        if code_bit(
            tape, 1 if distance >= middle else 0, share_of(tail - high_tail, low_tail - high_tail)
        ):
            low, low_tail = middle, tail
        else:
            high, high_tail = middle, tail
    distance = low + code_uniform(tape, distance - low, high - low)
    return below + 1 + distance if above else below - distance


@lean_kernel
def share_of(part: float, whole: float) -> float:
    """The chance of part of a tail; even where the tail has underflowed."""
    return part / whole if whole > 1e-290 else 0.5


def code_values(
    coder: Coder,
    law: Law,
    means: NDArray[np.float64],
    scales: NDArray[np.float64] | float,
    values: NDArray[np.int64] | None = None,
) -> NDArray[np.int64]:
    """Code one integer for each of `means`. A decoder passes no `values`."""
    coded = np.zeros(means.size, np.int64) if values is None else values.astype(np.int64).ravel()
    moments = np.empty((means.size, 2))
    moments[:, 0], moments[:, 1] = means.ravel(), np.ravel(scales)
    for start in range(0, coded.size, _CHUNK):
        chunk = coded[start : start + _CHUNK]
        _code_chunk(coder.tape(VALUE_STEPS * chunk.size), int(law), chunk, moments[start:])
        advance(0)
    return coded


@lean_kernel
def _code_chunk(
    tape: Tape, law: int, values: NDArray[np.int64], moments: NDArray[np.float64]
) -> None:
    for at in range(values.size):
        values[at] = code_value(tape, law, values[at], moments[at, 0], moments[at, 1])
        tally(tape, 1)
