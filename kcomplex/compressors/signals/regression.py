"""A sum of broken lines in some covariates, which a code states once, like its tones.

The knots are quantiles of each covariate, so only the heights are paid for.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.signals.tones import MAX_EXPONENT
from kcomplex.data.aliases import Floats

_SEGMENTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_FITTED = 1 << 14  # Values that a fit looks at, and that set the knots.
_GRID, _EVEN_PART = 2048, 2
_HEIGHT_BITS = 5  # What a height costs beyond half the logarithm of the values that rest on it.
_PATIENCE = 5  # A wave shows only once there are more segments than bends.
_ROUNDS = 4
_FREEDOM = 9.0  # Of the Student's t law that weighs the errors, in squared median errors.


class BrokenLines(NamedTuple):
    """For each covariate, the rise along each segment, in units of 2^exponent. It may have none."""

    rises: tuple[tuple[int, ...], ...] = ()
    exponent: int = 0

    @property
    def is_straight(self) -> bool:
        """Whether no line has a bend."""
        return all(len(rises) < 2 for rises in self.rises)

    def at(self, covariates: Floats) -> Floats:
        """The sum for each column of values: the same bits on any machine."""
        summed = np.zeros(covariates.shape[1])
        for rises, values in zip(self.rises, covariates, strict=False):
            if rises:
                heights = np.cumsum(np.array([0, *rises], np.float64))
                summed += _line(heights, *_places(values, _knots(values, len(rises))))
        return np.asarray(summed * math.ldexp(1, self.exponent))


def code_lines(coder: Coder, lines: BrokenLines, count: int) -> BrokenLines:
    """Code the lines of `count` covariates. Each rise is stated as a change from the last."""
    if not count or not coder.flag(any(lines.rises)):
        return BrokenLines()
    exponent, coded = coder.integer(lines.exponent), []
    require(abs(exponent) <= MAX_EXPONENT, "a height is out of range")
    for known in lines.rises or [()] * count:
        choice = coder.natural(_SEGMENTS.index(len(known)) + 1 if known else 0)
        require(choice <= len(_SEGMENTS), "a line has too many segments")
        rises = [0]
        for rise in known or [0] * (0, *_SEGMENTS)[choice]:
            rises.append(rises[-1] + coder.integer(rise - rises[-1]))
            require(abs(rises[-1]) < 1 << 62, "a height is out of range")
        coded.append(tuple(rises[1:]))
    return BrokenLines(tuple(coded), exponent)


def fit_lines(values: Floats, covariates: Floats) -> BrokenLines:
    """The lines that save more bits than they cost, by backfitting. NaN is a missing value."""
    some = np.flatnonzero(np.isfinite(values))
    count, some = some.size, some[:: 1 + some.size // _FITTED]
    largest = float(np.abs(values[some]).max(initial=0))
    if some.size < 4 * (len(covariates) + 1) or not 1e-200 < largest < 1e200:
        return BrokenLines()
    unit = math.frexp(largest)[1]
    target = np.ldexp(values[some], -unit)
    target -= np.median(target)
    weights = _weights(target)
    fitted = _straight(target, covariates[:, some], weights)
    chosen = {}
    for place, each in enumerate(covariates):
        rest = target - fitted.sum(axis=0) + fitted[place]
        segments, fitted[place] = _best_line(rest, each, some, weights, count)
        if segments:
            chosen[place] = _places(each[some], _knots(each, segments)), segments
    if not chosen:
        return BrokenLines()
    heights, rest = {}, target - fitted.sum(axis=0)
    for _ in range(_ROUNDS):
        weights = _weights(rest - np.median(rest))
        for place, (places, segments) in chosen.items():
            rest += fitted[place]
            heights[place] = _heights(rest, places, segments, weights)
            fitted[place] = _line(heights[place], *places)
            rest -= fitted[place]
    most = max(segments for _, segments in chosen.values())
    quantum = max(3 * float(np.median(np.abs(rest))) * math.sqrt(4 * most / count), 2.0**-54)
    exponent = math.frexp(quantum)[1]
    rises: list[tuple[int, ...]] = [()] * len(covariates)
    for place, each in heights.items():
        steps = np.rint(np.ldexp(each - each[0], -exponent)).clip(-(2.0**60), 2.0**60)
        rises[place] = tuple(np.diff(steps.astype(np.int64)).tolist())
    return BrokenLines(tuple(rises), exponent + unit)


def _weights(errors: Floats) -> Floats:
    """A wild value must bend nothing."""
    squares = np.square(errors)
    usual = max(float(np.median(squares)), 1e-6 * float(squares.mean()), 1e-200)
    return np.asarray(1 / (1 + squares / (_FREEDOM * usual)))


def _straight(target: Floats, covariates: Floats, weights: Floats) -> Floats:
    """Each covariate's part of their joint linear fit."""
    rows = covariates - np.average(covariates, axis=1, weights=weights)[:, None]
    rows /= np.abs(rows).max(axis=1, keepdims=True) + 1e-300
    slopes = np.linalg.lstsq(rows * weights @ rows.T, rows @ (weights * target))[0]
    return np.asarray(slopes[:, None] * rows)


def _best_line(
    target: Floats, values: Floats, some: NDArray[np.intp], weights: Floats, count: int
) -> tuple[int, Floats]:
    """The number of segments that promises the shortest code, which may be 0, and their fit."""

    def bits(fit: Floats, segments: int) -> float:
        squares = float(weights @ np.square(target - fit)) + 1e-40
        stated = segments * (_HEIGHT_BITS + math.log2(count / max(segments, 1)) / 2)
        return count / 2 * math.log2(squares) + stated * count / some.size

    fit = np.full(some.size, np.average(target, weights=weights))
    best, misses = (bits(fit, 0), 0, fit), -_PATIENCE
    ordered, sample = _ordered(values), values[some]
    for segments in _SEGMENTS:
        if 4 * segments > some.size or misses >= _PATIENCE // 2:
            break
        places = _places(sample, _knots(ordered, segments, in_order=True))
        fit = _line(_heights(target, places, segments, weights), *places)
        misses += 1
        if (length := bits(fit, segments)) < best[0]:
            best, misses = (length, segments, fit), min(misses - 1, 0)
    return best[1:]


def _ordered(values: Floats) -> Floats:
    return np.sort(values[:: 1 + values.size // _FITTED])


def _knots(values: Floats, segments: int, *, in_order: bool = False) -> Floats:
    """Each distinct value, if there are few enough. Else quantiles, drawn toward even steps."""
    ordered = values if in_order else _ordered(values)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    steps = np.arange(segments + 1)
    if distinct.size <= segments + 1:
        return np.asarray(distinct[np.minimum(steps, distinct.size - 1)])
    # Quantiles alone would leave the tails straight, and even steps would follow one wild value.
    grid = np.arange(_GRID + 1)
    even = ordered[0] + (ordered[-1] - ordered[0]) * (grid[::_EVEN_PART] / _GRID)
    marks = np.sort(np.append(ordered[grid * (ordered.size - 1) // _GRID], even))
    return np.asarray(marks[steps * (marks.size - 1) // segments])


def _places(values: Floats, knots: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each value's segment, and how far along it the value lies."""
    segment = np.searchsorted(knots[1:-1], values)
    widths = np.diff(knots)
    along = (values - knots[segment]) / np.where(widths > 0, widths, np.inf)[segment]
    return segment, along.clip(-1e6, 1e6)


def _line(heights: Floats, segment: NDArray[np.intp], along: Floats) -> Floats:
    return np.asarray(heights[segment] + np.diff(heights)[segment] * along)


def _heights(
    target: Floats, places: tuple[NDArray[np.intp], Floats], segments: int, weights: Floats
) -> Floats:
    """Weighted least squares. A trace of stiffness decides the heights that no value rests on."""
    segment, along = places
    left, right, size = weights * (1 - along), weights * along, segments + 1

    def sums(lower: Floats, upper: Floats) -> Floats:
        return np.asarray(np.bincount(segment, lower, size) + np.bincount(segment + 1, upper, size))

    beside = np.diag(np.bincount(segment, left * along, segments), 1)
    changes = np.diff(np.eye(size), axis=0)
    products = np.diag(sums(left * (1 - along), right * along)) + beside + beside.T
    products += 1e-12 * changes.T @ changes
    return np.asarray(np.linalg.solve(products, sums(left * target, right * target)))
