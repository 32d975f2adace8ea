"""The points that curves are fitted to, and a summary of them that searches can afford."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.axis import Axis
from kcomplex.model.composed import NoiseModel, Working
from kcomplex.model.laws import Continuous
from kcomplex.runtime.lazy import lazy

_FAINT = 1e-12
_EVEN_PARTS = 4  # One in so many of the cuts is made blindly,
_SPLIT_ROUNDS = 6  # and the others in this many rounds.
# From so many points on, so many neighbours on each side: outliers then come in longer runs.
_HALF_WINDOWS = ((0, 2), (200, 3), (5000, 7))


class Level(NamedTuple):
    """About the mean of y, in steps of its grid. Coefficients count from it."""

    multiple: int
    shift: int

    @property
    def steps(self) -> int:
        """The level itself."""
        return self.multiple << self.shift


class Cells(NamedTuple):
    """Runs of neighbouring points, each standing for all its members."""

    starts: Integers  # Indices into `Axis.distinct`.
    places: Floats
    weights: Floats
    means: Floats
    squares: float  # What a curve that is straight within each cell leaves unexplained.


@dataclass(frozen=True, eq=False)
class Sample:
    """A weighted least-squares problem in the order of an axis: y, or a working response."""

    axis: Axis
    level: Level
    y: Floats  # In steps from `level`.
    weights: Floats | None = None  # The noise's variance is inversely proportional to them.
    noise: NoiseModel | None = None  # Whose working scale y is on; None for y's own.

    @classmethod
    def of(cls, axis: Axis, working: Working, noise: NoiseModel | None = None) -> "Sample":
        """A problem whose rows are in the axis's order."""
        response, weights = working.response, working.weights
        low, middle, high = np.quantile(response, [0.05, 0.5, 0.95], method="nearest").tolist()
        room = 2 * (high - low)  # A wild value must not drag the level away from all the others.
        y = np.clip(response - middle, -room, room)
        shift = max(0, math.frexp(y.std() / math.sqrt(y.size))[1] - 1)
        level = Level((round(middle) + round(y.mean()) + (1 << shift) // 2) >> shift, shift)
        equal = bool((weights == 1).all())
        return cls(axis, level, response - level.steps, None if equal else weights, noise)

    def on(self, axis: Axis) -> "Sample":
        """The same problem, against a transform of x."""
        return self if axis is self.axis else replace(self, axis=axis)

    @property
    def known(self) -> bool:
        """Whether y only stands for counts or outcomes, near the last fit."""
        return self.noise is not None and not isinstance(self.noise.law, Continuous)

    @property
    def transformed(self) -> bool:
        """Whether y or x is under a transform or a link."""
        bent = self.noise is not None and bool(self.noise.transform.power)
        return bent or self.known or bool(self.axis.frame.transform.power)

    def same_as(self, other: "Sample") -> bool:
        """Whether both are one problem, whatever stands at the points that they leave out."""
        if self.axis is not other.axis or not np.allclose(self.masses, other.masses):
            return False
        rises = (self.y - other.y)[self.masses > _FAINT]
        return bool(np.allclose(rises, other.level.steps - self.level.steps))

    @lazy
    def count(self) -> int:
        """The number of points that are not left out."""
        return self.y.size if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def floor(self) -> float:
        """What rounding to the grid adds to any sum of squares."""
        return self.count * ROUNDING_VARIANCE

    @lazy
    def most_columns(self) -> int:
        """How many coefficients the points determine, with something left to tell the noise."""
        if self.count <= 2 or self.y.min() == self.y.max():
            return 1
        return min(self.axis.firsts.size, self.count - 1)

    @lazy
    def masses(self) -> Floats:
        """The weights, which are 1 by default, and never quite 0."""
        return np.ones(self.y.size) if self.weights is None else np.maximum(self.weights, _FAINT)

    @lazy
    def total_squares(self) -> float:
        """The weighted sum of the squares of y."""
        return float(self.masses @ np.square(self.y))

    @lazy
    def log_weights(self) -> float:
        """The sum of the weights' natural logarithms."""
        return 0.0 if self.weights is None else float(np.log(self.weights[self.weights > 0]).sum())

    @lazy
    def local_residuals(self) -> Floats:
        """Each y less the median of its neighbours. They need no fit, so no outlier bends one."""
        y, half = self.y, max(half for least, half in _HALF_WINDOWS if self.count >= least)
        padded = np.r_[y[2 * half : half : -1], y, y[-half - 2 : -2 * half - 2 : -1]]
        windows, middles = sliding_window_view(padded, 2 * half + 1), np.empty((y.size, 2))
        for part, _ in self.axis.chunks(2 * half):
            middles[part] = np.sort(np.delete(windows[part], half, axis=1))[:, half - 1 : half + 1]
        lower, upper = middles.T
        residuals = y - (lower + upper) / 2
        # Beside a jump, a point agrees with half of its neighbours.
        beside = np.abs(y - np.clip(y, lower, upper)) < np.abs(residuals) / 2
        usual = 2 * np.median(np.abs(residuals))
        return np.asarray(np.where(beside, np.clip(residuals, -usual, usual), residuals))

    def squares(self, residuals: Floats) -> float:
        """The weighted sum of their squares. A point that is left out adds nothing, however far."""
        squares = np.square(residuals)
        return float(squares.sum() if self.weights is None else self.weights @ squares)

    def cells(self, most: int) -> Cells:
        """The distinct places; or, if there are over `most`, cells that end where y jumps."""
        if most not in self._cells:
            self._cells[most] = self._summed(most)
        return self._cells[most]

    @lazy
    def _cells(self) -> dict[int, Cells]:
        return {}

    def _summed(self, most: int) -> Cells:
        firsts, masses, places = self.axis.firsts, self.masses, self.axis.places
        starts = np.arange(firsts.size) if firsts.size <= most else self._cut(most)
        edges = firsts[starts]
        sizes = np.diff(edges, append=self.y.size)
        weights = np.add.reduceat(masses, edges)
        means = np.add.reduceat(masses * self.y, edges) / weights
        rises = self.y - np.repeat(means, sizes)
        squares = float(masses @ np.square(rises))
        if firsts.size <= most:
            return Cells(starts, self.axis.distinct.copy(), weights, means, squares)
        centres = np.add.reduceat(masses * places, edges) / weights
        runs = places - np.repeat(centres, sizes)
        sloped = np.diff(starts, append=firsts.size) > 1
        explained = np.add.reduceat(masses * runs * rises, edges)[sloped] ** 2
        explained /= np.add.reduceat(masses * runs * runs, edges)[sloped] + 1e-300
        spare = self.count - starts.size
        if spare > 2 * explained.size:
            detrended = max(squares - explained.sum(), 0.0) * spare / (spare - explained.size)
            squares = min(squares, detrended)
        centres = np.clip(centres, places[edges], places[edges + sizes - 1])
        return Cells(starts, centres, weights, means, squares)

    def _cut(self, most: int) -> Integers:
        """Even cells; then those that two means fit best are split, so that no jump is blurred."""
        firsts = self.axis.firsts
        ends = np.append(firsts, self.y.size)
        weights = np.append(0, np.cumsum(self.masses))[ends]
        sums = np.append(0, np.cumsum(self.masses * self.y))[ends]
        even = most // _EVEN_PARTS
        starts = np.arange(even) * firsts.size // even
        for _ in range(_SPLIT_ROUNDS):
            stops = np.append(starts[1:], firsts.size)
            sizes = stops - starts
            whole = weights[stops] - weights[starts] + 1e-300
            left = weights[:-1] - np.repeat(weights[starts], sizes)
            gains = sums[:-1] - np.repeat(sums[starts], sizes)
            gains -= left * np.repeat((sums[stops] - sums[starts]) / whole, sizes)
            gains *= gains / (np.abs(left - left * left / np.repeat(whole, sizes)) + 1e-9)
            best = np.flatnonzero(gains == np.repeat(np.maximum.reduceat(gains, starts), sizes))
            best = best[np.searchsorted(best, starts)]
            ranked = np.argsort(-gains[best], kind="stable")
            starts = np.union1d(starts, best[ranked[: (most - even) // _SPLIT_ROUNDS]])
        return starts
