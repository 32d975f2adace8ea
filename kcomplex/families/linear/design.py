"""A regression as the searches see it: centred, with distinct columns of length 1."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.linear.model import MAX_FEATURES
from kcomplex.model.regression import Scaling, standardise
from kcomplex.numerics.least_squares import qr_update
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import advance, chunks

Indices = NDArray[np.intp]

_LEAST_NOISE_STEPS = 1 / 32  # Fits closer than this to the recorded values all count as exact,
_LEAST_NOISE_SHARE = 1e-14  # as do those within this share of y's own spread.
_LEAST_DISTANCE = 1e-10  # From the others, for a column to count as new.
_MOST_DISTANCE = 1e-5
_GRAM_WIDTH = 2048
_CHUNK_WORK = 1 << 32


class Subset(NamedTuple):
    """Some of a design's columns, rising, and the sum of squares that they leave."""

    members: tuple[int, ...]
    squares: float


class Totals:
    """y about its weighted mean, times the roots of the weights; and how many columns there are."""

    def __init__(self, response: Floats, weights: Floats, width: int) -> None:
        self.count, self.width, shifted = response.size, width, response - response[0]
        self._roots = np.sqrt(weights) if weights.min() < weights.max() else None
        mean = float(shifted @ weights / weights.sum())
        self.y = shifted - mean if self._roots is None else (shifted - mean) * self._roots
        self.level = float(response[0]) + mean
        self.floor = self.count * least_variance(self.y)
        self.empty = Subset((), max(float(self.y @ self.y), self.floor))

    def normalised(self, values: Floats) -> tuple[Floats, Scaling]:
        """Columns that are centred and weighted likewise, and of length 1 unless constant."""
        columns, scaling = standardise(values)
        if (roots := self._roots) is None:
            columns /= math.sqrt(self.count)
            return columns, scaling
        columns -= np.square(roots) @ columns / (roots @ roots)
        columns *= roots[:, None]
        columns /= np.sqrt(np.einsum("ij,ij->j", columns, columns)) + 1e-300
        return columns, scaling


class Design:
    """Constant columns are left out, and of proportional ones all but the first."""

    def __init__(self, values: Floats, totals: Totals) -> None:
        self.count, self.y, self.floor, self.empty = (
            totals.count,
            totals.y,
            totals.floor,
            totals.empty,
        )
        columns, scaling = totals.normalised(values)
        tolerance = np.clip(2.0**-50 / scaling.spreads, _LEAST_DISTANCE, _MOST_DISTANCE)
        self.kept = _distinct(columns, np.flatnonzero(np.isfinite(scaling.spreads)), tolerance)
        self.columns = columns if self.kept.size == values.shape[1] else columns[:, self.kept]
        self.width = self.kept.size
        self.least_distance = float(tolerance[self.kept].max(initial=_LEAST_DISTANCE))
        self.products: Floats = self.y @ self.columns
        self._rows: dict[int, Floats] = {}

    def gram_rows(self, members: Indices) -> Floats:
        """The products of these columns with all."""
        if self.width <= _GRAM_WIDTH:
            return self._gram[members]
        if missing := [each for each in members.tolist() if each not in self._rows]:
            self._rows.update(zip(missing, self.columns[:, missing].T @ self.columns, strict=True))
            advance(0)
        return np.array([self._rows[each] for each in members.tolist()]).reshape(-1, self.width)

    def gram(self, members: Indices) -> Floats:
        """The products of these columns with each other."""
        if self.width <= _GRAM_WIDTH:
            return self._gram[members[:, None], members]
        return _gram_of(self.columns[:, members])

    @lazy
    def _gram(self) -> Floats:
        return _gram_of(self.columns)


@functools.lru_cache(8)
def naming_bits(width: int) -> Floats:
    """For each k, the bits that name one of the subsets of at most k of so many columns.

    Counting those of exactly k would make the last columns cheaper to take than to leave.
    """
    sizes = np.arange(1, min(width, MAX_FEATURES) + 1)
    ways = np.cumsum(np.log2((width + 1 - sizes) / sizes))
    return np.logaddexp2.accumulate(np.append(0.0, ways))


def least_variance(y: Floats) -> float:
    """The noise, in steps squared, that an exact fit to `y` is taken to have."""
    return max(_LEAST_NOISE_STEPS**2, _LEAST_NOISE_SHARE**2 * float(y.var()))


def r_factor(columns: Floats, y: Floats) -> Floats:
    """The square R in the QR factorisation of [columns y]."""
    size = columns.shape[1] + 1
    triangle, chunk = np.zeros((size, size)), max(4 * size, (1 << 17) // size)
    for part in chunks(y.size, chunk):
        triangle = qr_update(triangle, np.column_stack([columns[part], y[part]]))
    return triangle


def _gram_of(columns: Floats) -> Floats:
    count, width = columns.shape
    gram, chunk = np.zeros((width, width)), _CHUNK_WORK // (width * width + 1) + 1
    for rows in chunks(count, chunk):
        part = columns[rows]
        gram += part.T @ part
    return gram


def _distinct(columns: Floats, varying: Indices, tolerance: Floats) -> Indices:
    """Equal columns have equal random projections, so only neighbours in those are compared."""
    projections = np.random.default_rng(0).normal(size=len(columns)) @ columns
    order = varying[np.argsort(np.abs(projections[varying]))]
    reach = np.maximum(tolerance[order[:-1]], tolerance[order[1:]])
    new = np.ones(order.size, np.bool_)
    for at in np.flatnonzero(np.diff(np.abs(projections[order])) < 8 * reach):
        first, second = columns[:, order[at]], columns[:, order[at + 1]]
        new[at + 1] = np.linalg.norm(first - np.sign(first @ second) * second) > reach[at]
    return np.sort(np.minimum.reduceat(order, np.flatnonzero(new))) if order.size else order
