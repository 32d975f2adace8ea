"""Denoising by averaging centres over shifts and bases. The noise has variance 1 throughout.

A centre keeps a transform's large coefficients. Shifting the data gives another centre, with other
faults, so the average is better than any one (Coifman and Donoho's cycle spinning).
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.wavelets import Wavelet, analyse, bands, synthesise
from kcomplex.runtime.progress import advance

Values: TypeAlias = NDArray[np.float64]

_SIGNAL_SHIFTS, _PICTURE_SHIFTS = 32, 8
_LARGE, _LARGE_SHARE = 3.0, 0.0027  # A size of coefficient, and how often noise exceeds it.
# The squared threshold in a band where every coefficient is large, by the number of dimensions. A
# picture's is low, since later passes remove noise that is left but cannot bring detail back.
_LEAST_SQUARES = {1: 5.0, 2: 2.0}
_WINDOWS = (32, 128, 512, 2048, 8192)
_OVERLAP = 8
_PENALTY = 2.0  # Stein's estimate is noisy and favours what fits best, so freedom costs double.


class _ShiftedBasis(NamedTuple):
    """One transform at one shift."""

    forward: Callable[[Values], Values]
    back: Callable[[Values], Values]
    bands: list[tuple[slice, ...]]  # Coefficients that share a threshold.


def spun_picture(plane: Values) -> Values:
    """A first estimate of a picture."""
    frames = list(_wavelet_frames(plane.shape, Wavelet.CDF97, _PICTURE_SHIFTS))
    frames += _wavelet_frames(plane.shape, Wavelet.HAAR, _PICTURE_SHIFTS)
    return _shrunk(plane, frames)[0]


def spun_signal(signal: Values) -> Values:
    """A signal without its noise, from wavelets for steps and peaks and cosines for tones."""
    bases = [list(_wavelet_frames(signal.shape, wavelet, _SIGNAL_SHIFTS)) for wavelet in Wavelet]
    bases += [list(_cosine_frames(signal.size, side)) for side in _WINDOWS if side <= signal.size]
    firsts, freedoms = zip(*(_shrunk(signal, each) for each in bases), strict=True)
    weights = _stein_weights(signal, np.array(firsts), np.array(freedoms))
    pilot = weights @ np.array(firsts)
    chosen = [(weight, each) for weight, each in zip(weights, bases, strict=True) if weight > 0]
    return np.asarray(sum(weight * _filtered(signal, pilot, each) for weight, each in chosen))


def _shrunk(values: Values, frames: list[_ShiftedBasis]) -> tuple[Values, float]:
    """The mean of the centres, and its degrees of freedom: how far it follows the values."""
    total, freedom = np.zeros_like(values), 0.0
    for frame in frames:
        coefficients = frame.forward(values)
        ratio = np.minimum(np.square(coefficients), 1e9)
        for band in frame.bands:
            ratio[band] /= _squared_threshold(ratio[band], values.ndim)
        # The threshold is smooth, so that its slope can be summed.
        ratio *= ratio
        dropped = 1 / (1 + ratio * ratio)
        total += frame.back(coefficients * (1 - dropped))
        freedom += float(((1 - dropped) * (1 + 8 * dropped)).mean()) * values.size
        advance(0)
    return total / len(frames), freedom / len(frames)


def _squared_threshold(squares: Values, dimensions: int) -> float:
    """The rarer a band's large coefficients, the dearer each is to name, and the higher this."""
    by_chance = _LARGE_SHARE * squares.size
    large = int(np.count_nonzero(squares > _LARGE**2)) - by_chance - math.sqrt(by_chance)
    return _LEAST_SQUARES[dimensions] + 2 * math.log(squares.size / max(large, 0.3))


def _filtered(values: Values, pilot: Values, frames: list[_ShiftedBasis]) -> Values:
    """Wiener's filter, with the pilot's coefficients standing in for the true ones."""
    total = np.zeros_like(values)
    for frame in frames:
        power = np.square(frame.forward(pilot))
        total += frame.back(frame.forward(values) * power / (power + 1))
        advance(0)
    return total / len(frames)


def _stein_weights(signal: Values, estimates: Values, freedoms: Values) -> Values:
    """Shares of the estimates that make Stein's estimate of the squared error least."""
    errors = estimates - signal
    gram, weights = errors @ errors.T, np.full(len(estimates), 1 / len(estimates))
    for _ in range(200):  # Move weight from the worst estimate to the best, as far as it pays.
        slopes = gram @ weights + _PENALTY * freedoms
        best, worst = slopes.argmin(), np.where(weights > 0, slopes, -np.inf).argmax()
        curvature = gram[best, best] + gram[worst, worst] - 2 * gram[best, worst]
        moved = min(weights[worst], (slopes[worst] - slopes[best]) / max(curvature, 1e-9))
        weights[best] += moved
        weights[worst] -= moved
    return weights


def _wavelet_frames(
    shape: tuple[int, ...], wavelet: Wavelet, count: int
) -> Iterator[_ShiftedBasis]:
    """Shifts that take every phase at the fine scales, and scattered ones at the coarse."""
    reach = 1 << max(min(shape).bit_length() - 3, 0) if len(shape) == 1 else count
    for index in range(count):
        shift = index + count * int(index * 0.618 % 1 * (reach // count))
        shifts = [shift * (2 * axis + 1) % max(reach, count) for axis in range(len(shape))]
        pads = [(shift, 0) for shift in shifts]
        yield _ShiftedBasis(
            functools.partial(_wavelet_forward, pads, wavelet),
            functools.partial(_wavelet_back, pads, wavelet),
            [band.where for band in bands(tuple(np.add(shape, shifts).tolist()))],
        )


def _wavelet_forward(pads: list[tuple[int, int]], wavelet: Wavelet, values: Values) -> Values:
    return analyse(np.pad(values, pads, mode="reflect"), wavelet)


def _wavelet_back(pads: list[tuple[int, int]], wavelet: Wavelet, coefficients: Values) -> Values:
    return synthesise(coefficients, wavelet)[tuple(slice(before, None) for before, _ in pads)]


def _cosine_frames(size: int, side: int) -> Iterator[_ShiftedBasis]:
    """Orthonormal cosines under sine windows that overlap by half, at several shifts."""
    edges = [0, *np.unique(np.geomspace(1, side, 16).round().astype(int)).tolist()]
    for shift in range(0, side, side // _OVERLAP):
        pads = (side // 2 + shift, side // 2 + -(size + shift) % side)
        yield _ShiftedBasis(
            functools.partial(_cosine_forward, pads, side),
            functools.partial(_cosine_back, pads),
            [(slice(None), slice(low, high)) for low, high in itertools.pairwise(edges)],
        )


def _cosine_forward(pads: tuple[int, int], side: int, values: Values) -> Values:
    import scipy.fft

    blocks = np.pad(values, pads, mode="reflect").reshape(-1, side)
    return np.asarray(scipy.fft.dct(_folded(blocks, 1), type=4, norm="ortho"))


def _cosine_back(pads: tuple[int, int], coefficients: Values) -> Values:
    import scipy.fft

    blocks = scipy.fft.dct(coefficients, type=4, norm="ortho")
    return _folded(blocks, -1).ravel()[pads[0] : -pads[1]]


def _folded(blocks: Values, sign: int) -> Values:
    """Rotate, in place, the values that mirror each other across each border between blocks."""
    half = blocks.shape[1] // 2
    angles = math.pi / 4 * (1 + (np.arange(half) + 0.5) / half)
    near, far = np.sin(angles), sign * np.cos(angles)
    before, after = blocks[:-1, : half - 1 : -1], blocks[1:, :half]
    before[:], after[:] = near * before - far * after, near * after + far * before
    return blocks
