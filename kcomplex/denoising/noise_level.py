"""The level of white noise in a signal or picture.

White noise adds the same variance to every direction of a patch, and things worth keeping leave
some directions empty. So the noise is the floor of the patches' principal variances.
"""

import math
import statistics
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_SIGNAL_PATCH, _PICTURE_PATCH = 20, 7
_LEAST_PIXELS = 256
_MAX_PATCHES = 40_000
_PATCHES_PER_VALUE = 8  # Of a patch: fewer patches than this say too little about their variances.
_ROUNDS = 6
_SHADES = 8
_FLAT_RUN = 12  # Noise that is clipped half the time makes such a run once in 8,000 places.
_QUIET_SHARE = 0.1
_CLIPPED_SHARE = 0.03
_MEDIAN_SLACK = 1.5
_MEDIAN_SIZE = 0.6745 * math.sqrt(6)  # Of a second difference of standard Gaussian noise.


def noise_level(plane: NDArray[np.float64], clipped: NDArray[np.bool_]) -> float:
    """The standard deviation of the noise; 0 if there is none, or too little data to tell.

    Patches that are constant, and if possible those with `clipped` values, are left out.
    """
    if (shape := _patch_shape(plane)) is None:
        return 0.0
    patches, least = _patches(plane, shape), _PATCHES_PER_VALUE * math.prod(shape)
    varied = np.ptp(patches, axis=1) > 0
    if len(plane) > 1 and _is_drawn(plane, shape, varied):
        return 0.0
    shares = _patches(clipped, shape).mean(axis=1)
    chosen, spread = varied & (shares <= _CLIPPED_SHARE), 1.0
    if varied.any() and chosen.sum() < max(least, _QUIET_SHARE * varied.sum()):
        chosen, spread = varied, _clipped_spread(float(np.median(shares[varied])))
    patches = patches[chosen]
    if len(patches) <= 2 * patches.shape[1]:
        return 0.0
    # Sharp steps between flat areas fill every direction too, but leave most values in line.
    bends = np.diff(patches[:: 1 + len(patches) // 4000].reshape(-1, shape[1]), 2)
    most = _MEDIAN_SLACK * float(np.median(np.abs(bends))) / _MEDIAN_SIZE
    floor = _quiet_floor(patches - patches.mean(axis=1, keepdims=True), least)
    return min(most, math.sqrt(floor)) / spread


def noise_by_brightness(
    plane: NDArray[np.float64], clipped: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean of each of a few bands of patches, from dark to bright, and its level of noise."""
    shape, found = _patch_shape(plane) or (1, 1), []
    patches, least = _patches(plane, shape), _PATCHES_PER_VALUE * math.prod(shape)
    kept = (np.ptp(patches, axis=1) > 0) & (_patches(clipped, shape).mean(axis=1) <= _CLIPPED_SHARE)
    patches = patches[kept]
    means = patches.mean(axis=1)
    if (count := min(_SHADES, len(patches) // least)) > 1:
        for band in np.array_split(np.argsort(means, kind="stable"), count):
            floor = _quiet_floor(patches[band] - means[band, None], least // 2)
            found += [(means[band].mean(), math.sqrt(floor))] * (floor > 0)
    shades, levels = np.reshape(found, (-1, 2)).T
    return shades, levels


def _patch_shape(plane: NDArray[np.float64]) -> tuple[int, int] | None:
    height, width = plane.shape
    shape = (1, min(_SIGNAL_PATCH, width // 12))
    if height > 1:
        shape = (min(_PICTURE_PATCH, height // 3 or 1), min(_PICTURE_PATCH, max(width // 3, 3)))
    if not 3 <= shape[1] <= width or (height > 1 and plane.size < _LEAST_PIXELS):
        return None
    return shape


def _is_drawn(
    plane: NDArray[np.float64], shape: tuple[int, int], varied: NDArray[np.bool_]
) -> bool:
    """Whether most detail borders on runs of one value, as print does. Noise would break them."""
    flat = np.zeros(plane.shape, np.bool_)
    for values, marks in (plane, flat), (plane.T, flat.T):
        changes = np.cumsum(np.diff(values, prepend=values[:, :1]) != 0, axis=1, dtype=np.int32)
        runs = changes[:, _FLAT_RUN:] == changes[:, :-_FLAT_RUN]
        marks[:, _FLAT_RUN:] |= runs
        marks[:, :-_FLAT_RUN] |= runs
    return bool(2 * np.count_nonzero(_patches(flat, shape)[varied].any(axis=1)) > varied.sum())


def _clipped_spread(share: float) -> float:
    """The standard deviation of standard Gaussian noise whose lowest `share` is clipped."""
    share, normal = min(max(share, 1e-9), 0.5), statistics.NormalDist()
    cut = normal.inv_cdf(share)
    mean = cut * share + normal.pdf(cut)
    return math.sqrt(cut * cut * share + cut * normal.pdf(cut) + 1 - share - mean * mean)


def _patches(plane: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    windows = sliding_window_view(plane, shape)
    count = windows.shape[0] * windows.shape[1]
    chosen = np.linspace(0, count - 1, min(count, _MAX_PATCHES)).astype(np.int64)
    return windows[np.divmod(chosen, windows.shape[1])].reshape(chosen.size, -1)


def _quiet_floor(patches: NDArray[np.float64], least: int) -> float:
    """The floor among the patches that hold little else, outside their strongest directions."""
    chosen, floor = patches, math.inf
    for _ in range(_ROUNDS):
        variances, directions = np.linalg.eigh(chosen.T @ chosen / len(chosen))
        floor, last = _floor(variances[1:], len(chosen)), floor  # Their mean is gone already.
        weak = directions[:, 1 : 1 + math.ceil(0.8 * (len(variances) - 1))]
        energies = np.square(patches @ weak).sum(axis=1)
        quiet = energies <= floor * (weak.shape[1] + 3.5 * math.sqrt(2 * weak.shape[1]))
        if floor > 0.98 * last or quiet.sum() < max(least, _QUIET_SHARE * len(patches)):
            break
        chosen = patches[quiet]
    return floor


def _floor(variances: NDArray[np.float64], samples: int) -> float:
    """The mean of the most of the rising `variances` that chance alone could spread so far."""
    counts = np.arange(1, variances.size + 1)
    means = np.cumsum(variances) / counts
    within = variances <= means * (1 + np.sqrt(variances.size / samples)) ** 2
    return max(float(means[np.flatnonzero(within).max(initial=0)]), 0.0)
