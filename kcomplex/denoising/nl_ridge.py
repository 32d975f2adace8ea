"""Denoising a picture by groups of patches that look alike. The noise has variance 1 throughout.

A first estimate, the pilot, says which patches belong together. Each patch is then replaced by the
combination of its group's noisy patches that would be best if the pilot were the clean picture: a
ridge regression, as in Herbreteau and Kervrann's NL-Ridge.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import advance

REACH = 16  # How far from a patch its like are sought.
_BATCH = 128
_SIDE, _STRIDE = 7, 4  # Of the patches, and between those that lead a group.
_FLAT_VARIANCE = 0.015
# Members of a group, and the ridge. The first pilot is too smooth, so its ridge is small.
_PASSES = ((32, 0.5), (56, 0.85))


def regrouped(noisy: NDArray[np.float64], pilot: NDArray[np.float64]) -> NDArray[np.float64]:
    """A better estimate than `pilot`. Both are by channel, row and column."""
    for members, ridge in _PASSES:
        pilot = _one_pass(noisy, pilot, members, ridge)
    return pilot


def _one_pass(
    noisy: NDArray[np.float64], pilot: NDArray[np.float64], members: int, ridge: float
) -> NDArray[np.float64]:
    _, height, width = noisy.shape
    side = min(_SIDE, height, width)
    spans = min(2 * REACH, height - side + 1), min(2 * REACH, width - side + 1)
    members = min(members, spans[0] * spans[1])
    rows, columns = (
        np.unique([*range(0, n - side, min(_STRIDE, side)), n - side]) for n in (height, width)
    )
    references = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)
    guide = np.ascontiguousarray(pilot - pilot.mean(axis=(1, 2), keepdims=True), np.float32)
    noisy_patches = sliding_window_view(noisy, (side, side), axis=(1, 2))
    pilot_patches = sliding_window_view(pilot, (side, side), axis=(1, 2))
    sums, weights = np.zeros(noisy.shape), np.zeros(noisy.shape)
    for start in range(0, len(references), _BATCH):
        y, x = _groups(guide, references[start : start + _BATCH], side, spans, members)
        for channel in range(len(noisy)):
            group = noisy_patches[channel][y, x], pilot_patches[channel][y, x]
            patches, trust = _expected(*group, ridge)
            _add_patches(sums[channel], weights[channel], y, x, patches, trust)
        advance(len(y) / len(references) / len(_PASSES))
    return sums / weights


def _groups(
    guide: NDArray[np.float32],
    references: NDArray[np.int64],
    side: int,
    spans: tuple[int, int],
    members: int,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows and columns of the patches most like each reference, which is always among them."""
    corners = np.clip(references - REACH, 0, np.array(guide.shape[1:]) - side + 1 - spans)
    distances = np.zeros((len(references), *spans), np.float32)
    _measure(guide, references, corners, side, distances)
    nearest = np.argpartition(distances.reshape(len(references), -1), members - 1)[:, :members]
    down, right = np.divmod(nearest, spans[1])
    return corners[:, :1] + down, corners[:, 1:] + right


def _expected(
    noisy: NDArray[np.float64], pilot: NDArray[np.float64], ridge: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The clean patches of each group, and the inverse of the noise that is left in them."""
    shape = noisy.shape
    noisy, pilot = noisy.reshape(*shape[:2], -1), pilot.reshape(*shape[:2], -1)
    members, size = noisy.shape[1:]
    noisy_mean, pilot_mean = noisy.mean(axis=1, keepdims=True), pilot.mean(axis=1, keepdims=True)
    noisy -= noisy_mean
    pilot -= pilot_mean
    gram, identity = pilot @ pilot.swapaxes(1, 2), np.eye(members)
    kept = identity - size * ridge * np.linalg.inv(gram + size * ridge * identity)
    # Where all is flat, the pilot has averaged over more pixels than the group can.
    variance = np.trace(gram, axis1=1, axis2=2)[:, None, None] / (members * size)
    clean = kept @ noisy
    clean += pilot_mean + (noisy_mean - pilot_mean) * (variance / (variance + _FLAT_VARIANCE))
    return clean.reshape(shape), 1 / (np.square(kept).sum(axis=2) + 1 / members)


@lean_kernel
def _measure(
    guide: NDArray[np.float32],
    references: NDArray[np.int64],
    corners: NDArray[np.int64],
    side: int,
    distances: NDArray[np.float32],
) -> None:
    for group in range(len(references)):
        y, x, top, left = (
            references[group, 0],
            references[group, 1],
            corners[group, 0],
            corners[group, 1],
        )
        for down in range(distances.shape[1]):
            found = distances[group, down]
            for channel in range(len(guide)):
                for row in range(side):
                    for column in range(side):
                        own = guide[channel, y + row, x + column]
                        others = guide[channel, top + down + row, left + column :]
                        for right in range(found.size):
                            found[right] += (others[right] - own) * (others[right] - own)
        distances[group, y - top, x - left] = -1


@lean_kernel
def _add_patches(
    sums: NDArray[np.float64],
    weights: NDArray[np.float64],
    y: NDArray[np.int64],
    x: NDArray[np.int64],
    patches: NDArray[np.float64],
    trust: NDArray[np.float64],
) -> None:
    groups, members, side, _ = patches.shape
    for group in range(groups):
        for member in range(members):
            top, left, weight = y[group, member], x[group, member], trust[group, member]
            for row in range(side):
                for column in range(side):
                    sums[top + row, left + column] += weight * patches[group, member, row, column]
                    weights[top + row, left + column] += weight
