"""The discrete wavelet transform, by lifting, for arrays of any shape.

Only elementwise IEEE products and sums are used, so every machine computes the same bits. Ends are
mirrored. Both wavelets are scaled to be close to orthonormal: an error in a coefficient is about
the same squared error in the values.
"""

import itertools
import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Daubechies and Sweldens' factors of the 9/7 filter pair: predict, update, predict, update.
_LIFTS = (-1.586134342059924, -0.052980118572961, 0.882911075530934, 0.443506852043971)
_SMOOTH_GAIN = 1.149604398860241
_ROOT_TWO = math.sqrt(2)


class Wavelet(IntEnum):
    """A wavelet: one for smooth things, and one for steps."""

    CDF97 = 0
    HAAR = 1

    @property
    def label(self) -> str:
        """Its usual name."""
        return ("CDF 9/7", "Haar")[self]


class Band(NamedTuple):
    """The coefficients of one scale and direction."""

    level: int  # 1 is the finest.
    details: tuple[bool, ...]  # The axes along which it holds differences; none for the mean.
    where: tuple[slice, ...]


def analyse(
    values: NDArray[np.float64], wavelet: Wavelet = Wavelet.CDF97, axes: Sequence[int] | None = None
) -> NDArray[np.float64]:
    """The coefficients along `axes` (by default all), in an array of the same shape.

    Each level halves the smooth part, which comes first along each axis, until one value is left.

    Examples
    --------
    >>> analyse(np.array([3.0, 3, 1, 1]), Wavelet.HAAR).round(6).tolist()
    [4.0, -2.0, 0.0, 0.0]
    """
    coefficients = np.array(values, np.float64, order="C")
    for corner, halved in _levels(coefficients.shape, axes):
        for axis in halved:
            _split(coefficients[corner].swapaxes(0, axis), wavelet)
    return coefficients


def synthesise(
    coefficients: NDArray[np.float64],
    wavelet: Wavelet = Wavelet.CDF97,
    axes: Sequence[int] | None = None,
) -> NDArray[np.float64]:
    """The reverse of `analyse`, but for rounding."""
    values = np.array(coefficients, np.float64, order="C")
    for corner, halved in reversed(_levels(values.shape, axes)):
        for axis in reversed(halved):
            _merge(values[corner].swapaxes(0, axis), wavelet)
    return values


def bands(shape: tuple[int, ...], axes: Sequence[int] | None = None) -> list[Band]:
    """The bands that tile `analyse`'s result: the mean, then details from coarse to fine."""
    levels = _levels(shape, axes)
    moved = levels[0][1] if levels else []
    mean = tuple(slice(0, 1 if axis in moved else side) for axis, side in enumerate(shape))
    found = [Band(len(levels), (False,) * len(shape), mean)]
    for level, (corner, halved) in reversed(list(enumerate(levels, 1))):
        choices = [
            [slice(0, (part.stop + 1) // 2), slice((part.stop + 1) // 2, part.stop)]
            if axis in halved
            else [part]
            for axis, part in enumerate(corner)
        ]
        for where in itertools.islice(itertools.product(*choices), 1, None):
            found.append(Band(level, tuple(part.start > 0 for part in where), where))
    return found


def _levels(
    shape: tuple[int, ...], axes: Sequence[int] | None
) -> list[tuple[tuple[slice, ...], list[int]]]:
    """For each level from the finest: the smooth part that it splits, and along which axes."""
    sides, levels = list(shape), []
    chosen = range(len(shape)) if axes is None else [axis % len(shape) for axis in axes]
    while halved := [axis for axis in chosen if sides[axis] > 1]:
        levels.append((tuple(slice(0, side) for side in sides), halved))
        for axis in halved:
            sides[axis] = (sides[axis] + 1) // 2
    return levels


def _split(part: NDArray[np.float64], wavelet: Wavelet) -> None:
    even, odd = part[0::2].copy("K"), part[1::2].copy("K")
    if wavelet is Wavelet.HAAR:
        odd -= even[: len(odd)]
        even[: len(odd)] += 0.5 * odd
    else:
        for step in range(len(_LIFTS)):
            _lift(even, odd, step, _LIFTS[step])
    gain = _ROOT_TWO if wavelet is Wavelet.HAAR else _SMOOTH_GAIN
    np.multiply(even, gain, out=part[: len(even)])
    np.multiply(odd, 1 / gain, out=part[len(even) :])


def _merge(part: NDArray[np.float64], wavelet: Wavelet) -> None:
    gain = _ROOT_TWO if wavelet is Wavelet.HAAR else _SMOOTH_GAIN
    half = (len(part) + 1) // 2
    even, odd = part[:half] * (1 / gain), part[half:] * gain
    if wavelet is Wavelet.HAAR:
        even[: len(odd)] -= 0.5 * odd
        odd += even[: len(odd)]
    else:
        for step in reversed(range(len(_LIFTS))):
            _lift(even, odd, step, -_LIFTS[step])
    part[0::2], part[1::2] = even, odd


def _lift(even: NDArray[np.float64], odd: NDArray[np.float64], step: int, factor: float) -> None:
    """Add to each odd value, or at odd steps to each even one, a multiple of its neighbours."""
    source, target = (odd, even) if step % 2 else (even, odd)
    first = step % 2  # The first even value has a neighbour on one side only.
    sums = source[:-1] + source[1:]
    sums *= factor
    target[first : first + len(sums)] += sums
    if first:
        target[:1] += 2 * factor * source[:1]
    if first + len(sums) < len(target):
        target[-1:] += 2 * factor * source[-1:]
