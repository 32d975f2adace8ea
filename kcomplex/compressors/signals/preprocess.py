"""What would hide a signal from prediction: sentinels, wrapping round, a common factor."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.signals.differences import excerpts, rough_rate

_MIN_VALUES = 16  # Among fewer, nothing stands out.
_PAIRS = 600
_FACTORS_TRIED = 3
_LEAST_GAIN_BITS = 0.1  # For each value.
_LEAST_SKEW_BITS = 0.3  # By which remainders must beat random ones.


def find_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    """What is not finite, and an extreme that recurs far from all the rest, such as -9999."""
    missing: NDArray[np.bool_] = ~np.isfinite(values)
    for extreme in (np.min, np.max):
        kept = values[~missing] if missing.any() else values
        if kept.size < _MIN_VALUES:
            break
        same = kept == (sentinel := extreme(kept))
        if 1 < np.count_nonzero(same) < kept.size - _MIN_VALUES // 2:
            others = kept[~same]
            low, high = float(others.min()), float(others.max())
            if 0 < high - low < abs(float(sentinel) - float(extreme(others))):
                with np.errstate(invalid="ignore"):
                    missing |= values == sentinel
    return missing


def unwrapped(integers: NDArray[Any]) -> NDArray[np.int64]:
    """As int64. A series that never jumps but to wrap round its type's range goes on instead."""
    wide = integers.astype(np.int64)
    if integers.itemsize < wide.itemsize and integers.size > 1:
        changes = np.diff(integers).view(f"i{integers.itemsize}").astype(np.int64)
        if np.abs(changes).max() < 1 << 8 * integers.itemsize - 2:
            wide[1:] = wide[0] + changes.cumsum()
    return wide


def factored(steps: NDArray[np.int64]) -> tuple[int, NDArray[np.int64], NDArray[np.int64]]:
    """A factor, multiples of it and what they leave, if the two are shorter than the steps."""
    best = 1
    changes = np.diff(steps)
    changes = changes[changes != 0]
    if changes.size >= 3:
        sample = excerpts(changes).ravel()
        common = int(np.gcd.reduce(changes)) if np.gcd.reduce(sample) > 1 else 1
        best = common if common > 1 else _usual_factor(excerpts(steps), sample)
    return (best, *_divided(steps, best)) if best > 1 else (1, steps, steps[:0])


def _usual_factor(stretches: NDArray[np.int64], changes: NDArray[np.int64]) -> int:
    """The best of the numbers that divide pairs of changes more often than chance would have it."""
    pairs = changes[: min(changes.size // 2, _PAIRS) * 2].reshape(-1, 2)
    factors, counts = np.unique(np.gcd(pairs[:, 0], pairs[:, 1]), return_counts=True)
    chance = len(pairs) / np.square(np.maximum(factors, 1), dtype=np.float64)
    scores = np.where(counts > 1 + chance, (counts - chance) * np.log2(np.maximum(factors, 1)), 0)
    likely = [
        int(factors[k])
        for k in np.argsort(-scores, kind="stable")[:_FACTORS_TRIED]
        if scores[k] > 0
    ]
    rates = {}
    for factor in likely:
        multiples_rate, remainders_rate = map(rough_rate, _divided(stretches, factor))
        if remainders_rate < math.log2(factor) - _LEAST_SKEW_BITS:
            rates[factor] = multiples_rate + remainders_rate
    rates[1] = rough_rate(stretches) - _LEAST_GAIN_BITS if rates else 0
    return min(rates, key=rates.__getitem__)


def _divided(steps: NDArray[np.int64], factor: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The remainders lie around the commonest, so that jitter never changes a multiple."""
    remainders, counts = np.unique(excerpts(steps.ravel()) % factor, return_counts=True)
    multiples = (steps - (int(remainders[counts.argmax()]) - factor // 2)) // factor
    return multiples, steps - multiples * factor
