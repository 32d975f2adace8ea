"""Outliers: a set of points, which the code names, whose noise is wider by a stated factor."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.coding.elementary import LN2
from kcomplex.families.curves.axis import Floats, Integers
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.polynomial import Polynomial
from kcomplex.families.curves.sample import Sample

_LEAST_POINTS = 8
_MOST_SHARE = 1 / 4
_SLACK_BITS = 3.0  # The error of a quick estimate of what naming outliers saves.
_FEW_POINTS = 150
_POINTS_A_GUESS = 25
_WIDENING = 8.0  # Outliers have the noise's variance times a power of this.
_USUAL_POWER = 3
_PILOT_DEGREE = 30
_REFITS = 3  # Of one curve, while its outliers change.
_SETTLED = 0.004  # The share of the outliers that may change without a new search.
_MANY_POINTS = 5000  # From here on, no point has enough leverage to matter.
# From so many points on, so many neighbours on each side: outliers then come in longer runs.
_HALF_WINDOWS = ((0, 2), (200, 3), (5000, 7))


def suspected(sample: Sample, plain: NestedFits) -> Sample | None:
    """A first guess at the outliers, given the best nested fits of the points as they are."""
    if sample.count < _LEAST_POINTS or sample.most_columns < 2:
        return confirmed(plain)
    local = local_residuals(sample)
    if sample.count > _FEW_POINTS:
        guess = discounted(sample, local)
        if guess and least_bits(plain.on(guess)) < least_bits(plain) + 3 * _SLACK_BITS:
            return guess
        return confirmed(plain)
    # Among few points an outlier passes for a feature, or hides the curve that would expose it.
    # Only a fit without it tells, so a quick family tries several guesses.
    guesses = [discounted(sample, local), confirmed(plain)]
    wild = max(1, sample.count // _POINTS_A_GUESS)
    for residuals in (local, held_out_residuals(plain)):
        ranked = np.argsort(-np.abs(residuals))
        guesses += [_named(sample, ranked[:wild]), _named(sample, ranked[1 : wild + 1])]
    degree = min(sample.most_columns - 1, _PILOT_DEGREE)
    pilot = NestedFits(Polynomial(degree), sample, range(degree + 1))
    distinct = {guess.masses.tobytes(): guess for guess in guesses if guess}
    best = min(map(pilot.on, distinct.values()), key=least_bits)
    if least_bits(best) < least_bits(pilot) + _SLACK_BITS:
        return best.sample
    return guesses[0] or guesses[1]


def confirmed(nested: NestedFits) -> Sample | None:
    """The outliers of the best of these curves, once that has been refitted without them."""
    for _ in range(_REFITS):
        weighted = discounted(nested.sample, held_out_residuals(nested))
        if weighted is None or same_outliers(nested.sample, weighted):
            break
        nested = nested.on(weighted)
    return weighted


def least_bits(nested: NestedFits) -> float:
    """The length of the best of these fits."""
    return float(nested.bits.min())


def same_outliers(one: Sample, other: Sample) -> bool:
    """Whether a new search with the other's weights would find much the same."""
    changed = np.count_nonzero((one.masses < 1) != (other.masses < 1))
    ratio = one.masses.min() / other.masses.min()
    return bool(changed <= _SETTLED * np.count_nonzero(other.masses < 1) and 0.1 < ratio < 10)


def discounted(sample: Sample, residuals: Floats) -> Sample | None:
    """The sample with little weight on the largest residuals, if naming them may pay."""
    count = sample.count
    if count < _LEAST_POINTS:
        return None
    squares = np.square(residuals) + ROUNDING_VARIANCE
    rising, wild = np.sort(squares), np.arange(1, int(count * _MOST_SHARE) + 1)
    inner = np.cumsum(rising)[-1 - wild] / (count - wild)
    outer = np.cumsum(rising[::-1])[wild - 1] / wild
    power = np.maximum(np.rint(np.log(outer / inner) / math.log(_WIDENING)), 1)
    saved = count * math.log(squares.mean()) - (count - wild) * np.log(inner) - wild * np.log(outer)
    saved = saved / (2 * LN2) - _naming_bits(count, wild.size, power)
    # Among many points, a doubtful outlier changes too little to be worth a search.
    if saved[best := int(saved.argmax())] < (_SLACK_BITS if count > _FEW_POINTS else -_SLACK_BITS):
        return None
    return _named(sample, np.argpartition(squares, -1 - best)[-1 - best :], power[best])


def _naming_bits(count: int, most: int, power: Floats | float) -> Floats:
    """The length of naming 1, 2, ... `most` outliers: their number, places and width."""
    wild = np.arange(1.0, most + 1)
    bits = np.cumsum(np.log2((count + 1 - wild) / wild)) + np.log2(wild * (wild + 1))
    return np.asarray(bits + np.log2((power + 2) * (power + 3) / 3))


def _named(sample: Sample, wild: Integers, power: float = _USUAL_POWER) -> Sample:
    weights = np.ones(sample.count)
    weights[wild] = _WIDENING**-power
    return sample.weighted(weights, float(_naming_bits(sample.count, wild.size, power)[-1]))


def local_residuals(sample: Sample) -> Floats:
    """Each y less the median of its neighbours. No fit is needed, so no outlier can bend one."""
    y, half = sample.y, max(half for least, half in _HALF_WINDOWS if sample.count >= least)
    padded = np.r_[y[2 * half : half : -1], y, y[-half - 2 : -2 * half - 2 : -1]]
    windows, middles = sliding_window_view(padded, 2 * half + 1), np.empty((sample.count, 2))
    for part, _ in sample.axis.chunks(2 * half):
        middles[part] = np.sort(np.delete(windows[part], half, axis=1))[:, half - 1 : half + 1]
    lower, upper = middles.T
    residuals = sample.y - (lower + upper) / 2
    # Beside a jump, a point agrees with half of its neighbours.
    beside = np.abs(sample.y - np.clip(sample.y, lower, upper)) < np.abs(residuals) / 2
    usual = 2 * np.median(np.abs(residuals))
    return np.asarray(np.where(beside, np.clip(residuals, -usual, usual), residuals))


def held_out_residuals(nested: NestedFits) -> Floats:
    """Each y less the best fit to the other points, scaled to the noise's own variance."""
    sample, curve = nested.sample, nested.shrunk(int(nested.bits.argmin()))
    mean, variance = curve.moments(sample.axis, sample.count < _MANY_POINTS)
    leverage = variance / curve.noise
    spare = np.maximum(1 - sample.masses * leverage, 1e-9)
    return np.asarray((sample.y - mean) / np.sqrt(spare * (spare + leverage)))
