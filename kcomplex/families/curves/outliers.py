"""Outliers: a set of points, which the code names, whose noise is some power of two times wider."""

import math

import numpy as np

from kcomplex.coding.elementary import LN2
from kcomplex.families.coefficients import ROUNDING_VARIANCE
from kcomplex.families.curves.axis import Floats
from kcomplex.families.curves.ladder import Ladder
from kcomplex.families.curves.sample import Sample

_LEAST_POINTS = 8
_MOST_SHARE = 1 / 4
_PRIOR_BITS = 3.0  # Most data has no outliers.
_WORTH_TRYING_BITS = -2.0
_MANY_POINTS = 5000  # From here on, no point has enough leverage to matter.
_WIDE_WINDOW_POINTS = 200


def discounted(sample: Sample, residuals: Floats) -> Sample | None:
    """The sample with little weight on the largest residuals, if naming them may pay."""
    count = sample.count
    if count < _LEAST_POINTS:
        return None
    squares = np.square(residuals) + ROUNDING_VARIANCE
    rising, wild = np.sort(squares), np.arange(1, int(count * _MOST_SHARE) + 1)
    inner = np.cumsum(rising)[-1 - wild] / (count - wild)
    outer = np.cumsum(rising[::-1])[wild - 1] / wild
    octaves = np.maximum(np.rint(np.log2(outer / inner) / 2), 1)
    naming = np.cumsum(np.log2((count + 1 - wild) / wild)) + np.log2(wild * (wild + 1.0))
    naming += _PRIOR_BITS + np.log2(octaves * (octaves + 1))
    saved = count * math.log(squares.mean()) - (count - wild) * np.log(inner) - wild * np.log(outer)
    best = int((saved / (2 * LN2) - naming).argmax())
    if saved[best] / (2 * LN2) - naming[best] < _WORTH_TRYING_BITS:
        return None
    weights = np.ones(count)
    weights[np.argpartition(squares, -1 - best)[-1 - best :]] = 4.0 ** -octaves[best]
    return sample.weighted(weights, float(naming[best]))


def local_residuals(sample: Sample) -> Floats:
    """Each y less the median of its neighbours. No fit is needed, so no outlier can bend one."""
    if sample.count < _LEAST_POINTS:
        return np.zeros(sample.count)
    half = 3 if sample.count >= _WIDE_WINDOW_POINTS else 2
    padded = np.r_[
        sample.y[2 * half : half : -1], sample.y, sample.y[-half - 2 : -2 * half - 2 : -1]
    ]
    others = [padded[at : at + sample.count] for at in range(2 * half + 1) if at != half]
    lower, upper = np.sort(np.stack(others, axis=1), axis=1)[:, half - 1 : half + 1].T
    residuals = sample.y - (lower + upper) / 2
    # Beside a jump, a point agrees with half of its neighbours.
    beside = np.abs(sample.y - np.clip(sample.y, lower, upper)) < np.abs(residuals) / 2
    usual = 2 * np.median(np.abs(residuals))
    return np.asarray(np.where(beside, np.clip(residuals, -usual, usual), residuals))


def held_out_residuals(ladder: Ladder, rung: int) -> Floats:
    """Each y less a rung's fit to the other points, scaled to the noise's own variance."""
    sample, curve = ladder.sample, ladder.shrunk(rung)
    mean, variance = curve.moments(sample.axis, sample.count < _MANY_POINTS)
    doubt = variance / curve.noise
    spare = np.maximum(1 - sample.masses * doubt, 1e-9)
    return np.asarray((sample.y - mean) / np.sqrt(spare * (spare + doubt)))
