"""An additive model: a curve, or nothing, for each of several features."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import find_grid
from kcomplex.selection.curves import CurveSelection
from kcomplex.selection.features import select_features

_MOST_SWEEPS = 8
_SETTLED_BITS = 1.0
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
        """The standard deviation of a new y: noise, and the curves' doubts as if independent."""
        variance = np.full(len(features), self.noise_std**2)
        for column, curve in self.curves.items():
            total = curve.predict(features[:, column], return_std=True)[1]
            variance += np.maximum(total**2 - curve.noise_std**2, 0)
        return np.sqrt(variance)


def fit_additive(
    features: NDArray[np.float64],
    y: NDArray[np.float64],
    select: Callable[..., CurveSelection],
    precision: float | None,
) -> Additive:
    """Backfit `select(x, y, precision=...)`, keeping each curve that pays for naming its column."""
    count, width = features.shape
    centred = y - y.mean()
    step = max(find_grid(y, precision).precision / _FINER, 1e-12 * float(np.abs(centred).max()))
    step = float(f"{step:.0e}")
    varying = np.flatnonzero(np.ptp(features, axis=0) > 0).tolist()
    parts = np.zeros((width, count))
    curves: dict[int, CurveSelection] = {}
    # Backfitting is slow to share out what correlated columns have in common. Lines are not.
    active = list(select_features(features, y, precision=precision).features)
    before = math.inf
    for _ in range(_MOST_SWEEPS):
        _add_lines(parts, features, active, centred - parts.sum(axis=0))
        residuals = centred - parts.sum(axis=0)
        for column in sorted(varying, key=lambda each: each not in active):
            partial = residuals + parts[column]
            curve = select(features[:, column], partial, precision=step)
            curves.pop(column, None)
            parts[column] = 0
            if _saved_bits(curve) > math.log2(width):
                curves[column], parts[column] = curve, curve.predict(features[:, column])
            residuals = partial - parts[column]
        bits = count * math.log2(max(float(residuals.std()), step))
        settled = set(curves) == set(active) and abs(before - bits) < _SETTLED_BITS
        if settled or not curves:
            break
        active, before = list(curves), bits
    noise_std = min((each.noise_std for each in curves.values()), default=float(centred.std()))
    return Additive(float(y.mean() + residuals.mean()), dict(sorted(curves.items())), noise_std)


def _saved_bits(curve: CurveSelection) -> float:
    """How much shorter the best curve is than a constant, by the selection's criterion."""
    scores = curve.scores()
    constant = [order == 0 for _, order in curve.candidates.names]
    least, flat = float(np.nanmin(scores)), float(np.nanmin(scores[constant]))
    return flat - least if least < flat else 0.0


def _add_lines(
    parts: NDArray[np.float64],
    features: NDArray[np.float64],
    columns: list[int],
    residuals: NDArray[np.float64],
) -> None:
    """Add to the columns' parts the lines that together fit the residuals best."""
    lines = features[:, columns] - features[:, columns].mean(axis=0)
    lines /= np.ptp(lines, axis=0)
    parts[columns] += (lines * np.linalg.lstsq(lines, residuals)[0]).T
