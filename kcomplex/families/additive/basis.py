"""The terms of an additive model, and their basis functions.

A factor is a few functions of one column, and a term is one factor or the products of two. The
functions rest on X alone and use IEEE arithmetic in a fixed order, so a decoder gets the same bits.
"""

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import exact_log, exact_sin_cos
from kcomplex.data.aliases import Floats
from kcomplex.data.frame import Frame
from kcomplex.numerics.sinusoids import fill_harmonics
from kcomplex.runtime.jit import lean_kernel

MAX_LEVELS = 1024  # Rarer levels get the average effect, as do those of a single row.
CHUNK_ROWS = 1 << 11  # The design of so many rows stays near the processor.
FEW_LEVELS = 12  # Up to so many, a column of labels may share a variance, or be one of a pair.
_RANK_KNOTS = 32
_FENCE = 400.0  # In spans between the outer deciles: cells beyond so wide a gap are glitches.
_FURTHEST = 1e12  # In ranges.
_MARGIN = 0.15  # Cosines are flat at the ends of their interval, so it is wider than the data.


class Effect(IntEnum):
    """What a factor makes of its column."""

    LINE = 0
    LOG = 1  # A line in the logarithm, which is shifted where there are zeros.
    LEVELS = 2
    MISSING = 3
    SMOOTH = 4  # Cosines of the value, or of its logarithm, with quickly falling weights.
    ROUGH = 5  # Cosines of the rank, weighted as in a random walk.
    POWERS = 6  # Chebyshev's polynomials, from the square up.
    ABOVE = 7
    BELOW = 8
    WAVE = 9  # The harmonics of one frequency.


class Factor(NamedTuple):
    """`size` functions of a column. `place` is the value at a step, or a wave's frequency."""

    column: int
    effect: Effect
    size: int = 1
    place: float = 0.0


Term = tuple[Factor, ...]


class Marginal(NamedTuple):
    """What the basis functions need to know of one column. A scaled value lies in [0, 1]."""

    knots: Floats  # Quantiles from the least value to the greatest; or the levels' codes.
    shares: Floats  # The share of the rows below each knot; or in each level.
    categorical: bool
    distinct: int  # The number of different values.
    missing: float  # The share of the rows with no value.
    shift: float  # Added to a scaled value before its logarithm; 0 if none is offered.
    moments: Floats  # Mean and deviation of the scaled value, and then of its scaled logarithm.
    fenced: bool = False  # Whether there were glitches, which the knots leave out.

    @property
    def varies(self) -> bool:
        """Whether the rows that have a value differ."""
        return self.knots.size > 1

    def scaled(self, values: Floats) -> Floats:
        """Values as shares of the range. A glitch is moved to the nearest end."""
        low, high = self.knots[0] / 2, self.knots[-1] / 2
        with np.errstate(over="ignore"):
            scaled = (values / 2 - low) / (high - low)
        return np.asarray(scaled.clip(*((0, 1) if self.fenced else (-_FURTHEST, _FURTHEST))))

    def warped(self, values: Floats) -> Floats:
        """The logarithm, scaled likewise, where one is offered."""
        scaled = self.scaled(values)
        if self.shift:
            _scale_logarithms(scaled, self.shift)
        return scaled

    def ranks(self, values: Floats) -> Floats:
        """The share of the rows below each value, by lines between the knots."""
        knots, shares = self.scaled(self.knots), self.shares
        scaled = np.clip(self.scaled(values), 0, 1)
        left = np.minimum(np.searchsorted(knots, scaled, "right"), knots.size - 1) - 1
        slopes = np.diff(shares) / np.maximum(np.diff(knots), 1e-300)
        return np.asarray(shares[left] + (scaled - knots[left]) * slopes[left])


class GivenTable(NamedTuple):
    """X as the basis functions see it: a row of numbers for each column, and its summary."""

    table: Floats
    marginals: tuple[Marginal, ...]

    @classmethod
    def of(cls, frame: Frame, observed: NDArray[np.bool_] | None) -> "GivenTable":
        """The rows that have a y."""
        table = frame.numbers.T if observed is None or observed.all() else frame.numbers[observed].T
        table, kinds = np.ascontiguousarray(table), (each.kind for each in frame.columns)
        pairs = zip(table, kinds, strict=True)
        return cls(table, tuple(marginal_of(row, kind == "category") for row, kind in pairs))


def marginal_of(values: Floats, categorical: bool) -> Marginal:
    """Summarise a column of numbers, or of levels' codes. NaN is missing."""
    known = np.sort(values[~np.isnan(values)])
    missing, count = 1 - known.size / values.size, known.size
    distinct = int(np.count_nonzero(known[1:] != known[:-1])) + (count > 0)
    blank = Marginal(known[:1], np.ones(1), categorical, distinct, missing, 0.0, np.ones(4))
    if distinct < 2:
        return blank
    if categorical:
        codes, counts = np.unique(known, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_LEVELS])
        kept = kept[counts[kept] > 1] if distinct > FEW_LEVELS else kept
        return blank._replace(knots=codes[kept], shares=counts[kept] / count)
    lower, upper = known[count // 10] / 2, known[-1 - count // 10] / 2
    if upper > lower:
        with np.errstate(over="ignore"):
            gaps = np.diff(known / 2) > _FENCE * (upper - lower)
        first = np.flatnonzero(np.append(True, gaps[: count // 2]))[-1]
        known = known[first : count // 2 + np.append(gaps[count // 2 :], True).argmax() + 1]
    knots = np.unique(known[np.arange(_RANK_KNOTS + 1) * (known.size - 1) // _RANK_KNOTS])
    below = np.searchsorted(known, knots) + np.searchsorted(known, knots, "right")
    marginal = blank._replace(
        knots=knots, shares=below / (2 * known.size), fenced=known.size < count
    )
    if distinct > 2 and knots[0] >= 0:
        least = known[np.searchsorted(known, 0, "right")]
        shift = least / 2 / (knots[-1] / 2 - knots[0] / 2)
        if 1e-200 < shift < 1:
            marginal = marginal._replace(shift=float(shift))
    moments = [_moments(each) for each in (marginal.scaled(known), marginal.warped(known))]
    return marginal._replace(moments=np.ravel(moments))


def size_of(term: Term) -> int:
    """The number of a term's functions."""
    return math.prod(factor.size for factor in term)


def spans_of(terms: Iterable[Term]) -> dict[Term, slice]:
    """Where each term's functions lie among those of all."""
    start = 0
    return {term: slice(start, start := start + size_of(term)) for term in dict.fromkeys(terms)}


def factor_basis(factor: Factor, marginal: Marginal, values: Floats) -> Floats:
    """A row for each function, which is 0 where the value is missing. Their variance is near 1."""
    effect, missing = factor.effect, np.isnan(values)
    if effect is Effect.MISSING:
        return 2 * (missing[None] - marginal.missing)
    if effect is Effect.LEVELS:
        matches = values == marginal.knots[:, None]
        return np.asarray(1.4 * (matches - marginal.shares[:, None] * matches.any(axis=0)))
    if marginal.categorical:  # Of two labels, and so one that is new tells nothing.
        missing |= (values != marginal.knots[0]) & (values != marginal.knots[-1])
    values = np.where(missing, marginal.knots[0], values)
    basis = np.empty((factor.size, values.size))
    if effect is Effect.LINE:
        basis[0] = (marginal.scaled(values) - marginal.moments[0]) / marginal.moments[1]
    elif effect is Effect.LOG:
        basis[0] = (marginal.warped(values) - marginal.moments[2]) / marginal.moments[3]
    elif effect is Effect.ABOVE:
        basis[0] = values > factor.place
    elif effect is Effect.BELOW:
        basis[0] = values <= factor.place
    elif effect is Effect.ROUGH:
        _fill_chebyshev(_cosines(marginal.ranks(values) / 2), 1, basis)
    elif effect is Effect.SMOOTH:
        places = np.clip(marginal.warped(values), -_MARGIN, 1 + _MARGIN)
        _fill_chebyshev(_cosines((places + _MARGIN) / (2 + 4 * _MARGIN)), 2, basis)
    elif effect is Effect.POWERS:
        places = np.clip(marginal.scaled(values), -_MARGIN, 1 + _MARGIN)
        _fill_chebyshev(2 * places - 1, 1, basis := np.empty((factor.size + 1, values.size)))
        basis = 2 * basis[1:]
    else:
        fill_harmonics(marginal.scaled(values), factor.place, basis)
        basis /= np.arange(factor.size)[:, None] // 2 + 1
    basis[:, missing] = 0
    return basis


def design_of(terms: Sequence[Term], marginals: Sequence[Marginal], table: Floats) -> Floats:
    """A row for each function of these terms. `table` has a row for each column of X."""
    design = np.empty((sum(map(size_of, terms)), table.shape[1]))
    bases = {
        factor: factor_basis(factor, marginals[factor.column], table[factor.column])
        for factor in {factor for term in terms for factor in term}
    }
    for (first, *rest), span in spans_of(terms).items():
        if rest:
            products = design[span].reshape(first.size, rest[0].size, table.shape[1])
            np.multiply(bases[first][:, None], bases[rest[0]], out=products)
        else:
            design[span] = bases[first]
    return design


@lean_kernel
def _moments(values: Floats) -> tuple[float, float]:
    mean, squares = 0.0, 0.0
    for value in values:
        mean += value
    mean /= values.size
    for value in values:
        squares += (value - mean) ** 2
    return mean, math.sqrt(squares / values.size)


@lean_kernel
def _scale_logarithms(scaled: Floats, shift: float) -> None:
    """Below half the least value the logarithm goes on along its tangent."""
    span = exact_log(1 + 1 / shift)
    for at in range(scaled.size):
        ratio = 1 + scaled[at] / shift
        scaled[at] = (exact_log(max(ratio, 0.5)) + 2 * min(max(ratio, 0.0) - 0.5, 0.0)) / span


def _cosines(turns: Floats) -> Floats:
    _take_cosines(turns)
    return turns


@lean_kernel
def _take_cosines(turns: Floats) -> None:
    for at in range(turns.size):
        turns[at] = exact_sin_cos(turns[at])[1]


@lean_kernel
def _fill_chebyshev(places: Floats, decay: int, basis: Floats) -> None:
    """Row k - 1 gets T_k(places) / k^decay. At cos θ, T_k is cos kθ."""
    for row in range(len(basis)):
        for at in range(places.size):
            last, before = (
                basis[max(row - 1, 0), at],
                basis[max(row - 2, 0), at] if row > 1 else 1.0,
            )
            basis[row, at] = 2 * places[at] * last - before if row else places[at]
    for row in range(len(basis)):
        weight = 1.4 / ((row + 1) * (row + 1) if decay == 2 else row + 1)
        for at in range(places.size):
            basis[row, at] *= weight
