"""An additive model: a curve, or nothing, for each of several features."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import find_grid
from kcomplex.families.curves.select import CurveSelection
from kcomplex.families.linear.select import select_features

_MOST_SWEEPS = 8
_SETTLED_BITS = 1.0
_SETTLED_SHARE = 0.002  # Of the rows: so many may change sides without a new choice of lines.
_STRAY_SHARE = 0.1  # Up to so many departures from one value may be mere glitches.
_FINER = 16  # Partial residuals lie off y's grid, so they are kept this much more finely.


class Additive(NamedTuple):
    """y as a constant plus some features' curves."""

    intercept: float
    curves: dict[int, CurveSelection]
    noise_std: float

    def predict(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        """The sum of the curves, for each row."""
        parts = (curve.predict(features[:, column]) for column, curve in self.curves.items())
        return sum(parts, np.full(len(features), self.intercept))

    def spread(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        """The standard deviation of a new y: noise, and the curves' errors as if independent."""
        spread = np.full(len(features), self.noise_std)
        for column, curve in self.curves.items():
            total = curve.predict(features[:, column], return_std=True)[1]
            # Roots first: the squares of very large or small values are out of a float's range.
            excess = np.maximum(total - curve.noise_std, 0)
            spread = np.hypot(spread, np.sqrt(excess) * np.sqrt(total + curve.noise_std))
        return spread


def fit_additive(
    features: NDArray[np.float64],
    y: NDArray[np.float64],
    select: Callable[..., CurveSelection],
    precision: float | None,
) -> Additive:
    """Backfit `select(x, y, precision=...)`, keeping each curve that pays for naming its column."""
    count, width = features.shape
    level = float(np.median(y))
    centred = y - level
    step = max(find_grid(y, precision).precision / _FINER, 1e-12 * float(np.abs(centred).max()))
    step = float(f"{step:.0e}")
    select = functools.partial(select, precision=step)
    if _STRAY_SHARE < np.count_nonzero(centred) / count <= 1 / 2:
        # Most of y is one value, as with labels or claims. The rest is the signal, not outliers.
        select = functools.partial(select, robust=False)
    varying = np.flatnonzero(np.ptp(features, axis=0) > 0).tolist()
    curves: dict[int, CurveSelection] = {}
    # Backfitting is slow to share out what correlated columns have in common. Lines are not.
    usual = _usual(select, centred)
    for _ in range(_MOST_SWEEPS):
        chosen = select_features(features[usual], y[usual], precision=precision).features
        active = [column for column in varying if column in chosen]
        lines = _lines(features[:, active], centred, usual)
        usual, earlier = _usual(select, centred - lines.sum(axis=0)), usual
        if np.count_nonzero(usual != earlier) <= _SETTLED_SHARE * count:
            break
    parts, before = np.zeros((width, count)), math.inf
    for _ in range(_MOST_SWEEPS):
        parts[active] += _lines(features[:, active], centred - parts.sum(axis=0), usual)
        residuals = centred - parts.sum(axis=0)
        for column in sorted(varying, key=lambda each: each not in active):
            partial = residuals + parts[column]
            curve = select(features[:, column], partial)
            curves.pop(column, None)
            parts[column] = 0
            if _saved_bits(curve) > math.log2(width):
                curves[column], parts[column] = curve, curve.predict(features[:, column])
            residuals = partial - parts[column]
        usual = _usual(select, residuals)
        left = float((residuals[usual] / step).std())  # In steps, so that no square overflows.
        bits = count * math.log2(max(left, 1))
        settled = set(curves) == set(active) and abs(before - bits) < _SETTLED_BITS
        if settled or not curves:
            break
        active, before = list(curves), bits
    noise_std = min((each.noise_std for each in curves.values()), default=left * step)
    intercept = level + float(residuals[usual].mean())
    return Additive(intercept, dict(sorted(curves.items())), noise_std)


def _usual(
    select: Callable[..., CurveSelection], residuals: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Which residuals are not outliers about a constant."""
    usual = np.ones(residuals.size, np.bool_)
    usual[select(np.zeros(residuals.size), residuals).outliers] = False
    return usual


def _saved_bits(curve: CurveSelection) -> float:
    """How much shorter the best curve is than a constant, by the selection's criterion."""
    scores = curve.scores()
    constant = [order == 0 for _, order in curve.candidates.names]
    least, flat = float(np.nanmin(scores)), float(np.nanmin(scores[constant]))
    return flat - least if least < flat else 0.0


def _lines(
    columns: NDArray[np.float64], residuals: NDArray[np.float64], usual: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """A row for each column: the lines that together fit the usual residuals best."""
    lines = (columns - columns[usual].mean(axis=0)) / np.ptp(columns, axis=0)
    slopes = np.linalg.lstsq(lines[usual], residuals[usual] - residuals[usual].mean())[0]
    return np.asarray((lines * slopes).T)
