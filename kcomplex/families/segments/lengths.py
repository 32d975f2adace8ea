"""The fits of several partitions of one series, and the mixture code that each gives it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.data.aliases import Floats
from kcomplex.families.segments.series import SummedSeries
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.numerics.partitions.costs import (
    CENTRE,
    COUNT,
    PRODUCTS,
    SQUARES,
    Cost,
    Summaries,
    log_gamma,
)
from kcomplex.runtime.lazy import lazy

_CERTAIN_VARIANCE = 1 / (2 * math.pi * math.e)  # At which a value costs no bits.
_LOG_SCALES = 40.0  # The range of ln σ under its uniform prior.
_CONCENTRATIONS = (1 / 2, 1 / 8, 1 / 32)  # Of Dirichlet priors: large alphabets are used sparsely.
_LIKE_SIZES = 3.0  # How many times narrower the second law for the sizes of changes is.
_EVENNESS = np.array([1, 1.8, 4])  # The concentrations of Dirichlet priors on the pieces' lengths.
_LOG_GAMMAS = [math.lgamma(each) for each in _EVENNESS]
_RARER_NATS = 1.7  # Changes of variance or trend are believed less readily than those of mean.
_SKEW_NATS = 2 / 3  # The expansion's factor, for each of the two breaks around a piece.
_HALF_LOG_TAU = math.log(2 * math.pi) / 2


class LineFits(NamedTuple):
    """For each piece of numbers: its least-squares fit, and the noise around it."""

    levels: Floats  # At its middle.
    slopes: Floats
    spreads: Floats  # The sum of its positions' squares, about the middle.
    squares: Floats  # Of its residuals, the rounding of its values included.
    variances: Floats  # Its own, or those that its partition shares.


class Pieces:
    """The pieces of several partitions, end to end, so that all are scored at once."""

    def __init__(self, series: SummedSeries, cost: Cost, partitions: Sequence[Summaries]) -> None:
        self.series, self.cost, self.rows = series, cost, np.concatenate(partitions)
        self.sizes = np.array([len(each) for each in partitions])
        self.firsts, self.counts = self.sizes.cumsum() - self.sizes, self.rows[:, COUNT]
        self.coefficients = 2 if cost is Cost.TREND else 1

    def totals(self, by_piece: Floats) -> Floats:
        """The sum over each partition's pieces."""
        return np.add.reduceat(by_piece, self.firsts)

    @lazy
    def lines(self) -> LineFits:
        """The fits to numbers."""
        rows, counts = self.rows, self.counts
        spreads = np.maximum(counts * (counts * counts - 1) / 12, 0.5)
        slopes = rows[:, PRODUCTS] / spreads * (self.cost is Cost.TREND)
        squares = np.maximum(rows[:, SQUARES] - slopes * rows[:, PRODUCTS], 0)
        freedom = np.maximum(counts - self.coefficients, 0)
        pooled, floor = self.totals(squares), self.series.least_variance(self.cost)
        if self.cost is Cost.VARIANCE:
            variances = squares / np.maximum(freedom, 1) + floor
            return LineFits(rows[:, CENTRE], slopes, spreads, squares + counts * floor, variances)
        exact = (pooled <= self.series.size * self.series.float_noise(self.cost)) & (
            floor == ROUNDING_VARIANCE
        )
        floors = np.repeat(np.where(exact, _CERTAIN_VARIANCE, floor), self.sizes)
        variances = np.repeat(pooled / np.maximum(self.totals(freedom), 1), self.sizes) + floors
        return LineFits(rows[:, CENTRE], slopes, spreads, squares + counts * floors, variances)

    def fitted_nats(self) -> Floats:
        """-ln of each partition's greatest likelihood."""
        counts = self.counts
        if self.cost is Cost.SYMBOLS:
            seen = self.rows[:, 1:]
            return self.totals((seen * np.log(counts[:, None] / np.maximum(seen, 1))).sum(axis=1))
        squares, size = self.lines.squares, self.series.size
        if self.cost is Cost.VARIANCE:
            return self.totals(counts / 2 * np.log(squares / counts / _CERTAIN_VARIANCE))
        return size / 2 * np.log(self.totals(squares) / size / _CERTAIN_VARIANCE)

    def break_nats(self) -> Floats:
        """The code of the number of pieces, and of the breaks among all sets of that many."""
        return _uniform_nats(self.sizes, self.series.size)

    def mixture_bits(self) -> Floats:
        """-log2 of each partition's prior and marginal likelihood, nearby breaks' included.

        Two hand-set charges are added, and come from no normalised prior: `_RARER_NATS` for the
        rarer kinds of change, and `_skew_nats` for breaks in skewed noise.
        """
        nats, contrasts = self._symbol_nats() if self.cost is Cost.SYMBOLS else self._number_nats()
        # A faint change could as well have come a little earlier or later: about 1 / contrast
        # places, all of which the mixture adds up.
        shorter = np.minimum(self.counts, _before(self.counts))
        places = 1 + 1 / np.maximum(contrasts, 4 / shorter)
        nats += partition_nats(self.counts, self.sizes, self.series.size)
        nats += self._skew_nats(shorter) - self._over_breaks(np.log(places))
        return np.asarray(nats / math.log(2) + self.series.outlier_bits)

    def _skew_nats(self, shorter: Floats) -> Floats:
        """What breaks cost besides under skewed noise, given the shorter piece beside each.

        The mean of m such values deviates further than a Gaussian's. By Cornish and Fisher's
        expansion, what chance gains once in e^L tries grows by about skewness * L^1.5 / √m.
        """
        tries = np.log1p(self.series.size / self.sizes)
        unit = _SKEW_NATS * self.series.skewness * tries**1.5
        return np.asarray(unit * self._over_breaks(shorter**-0.5))

    def _over_breaks(self, by_piece: Floats) -> Floats:
        by_piece = by_piece.copy()
        by_piece[self.firsts] = 0
        return self.totals(by_piece)

    def _symbol_nats(self) -> tuple[Floats, Floats]:
        seen, symbols = self.rows[:, 1:], self.series.symbols
        priors = _CONCENTRATIONS[: 1 if symbols == 2 else None]
        mixed = [self.totals(dirichlet_bits(seen, prior)) * math.log(2) for prior in priors]
        roots = np.sqrt(seen / self.counts[:, None])
        contrasts = 4 * np.square(roots - _before(roots)).sum(axis=1)
        # Jeffreys' prior favours the lopsided shares of short pieces: a steeper prior on their
        # number makes up for it.
        return np.log(len(mixed) * self.sizes) - np.logaddexp.reduce(-np.array(mixed)), contrasts

    def _number_nats(self) -> tuple[Floats, Floats]:
        """By Laplace's approximation, with each parameter a random walk from piece to piece."""
        counts, series, firsts = self.counts, self.series, self.firsts
        levels, slopes, spreads, squares, variances = self.lines
        log_scales = np.log(variances) / 2
        nats = self.totals(counts * (log_scales + _HALF_LOG_TAU) + squares / variances / 2)
        if self.cost is Cost.VARIANCE:
            # Heavy tails make scales differ by chance, so that evidence is discounted. A weighted
            # mean of two codes' lengths is still a code's.
            shared = (
                np.log(self.totals(squares) / series.size / _CERTAIN_VARIANCE) * series.size / 2
            )
            nats += (shared - nats) * (1 - 1 / series.dispersion)
        rises = slopes * counts / 2
        jumps = levels - rises - _before(levels + rises)
        nats += self._walk_nats(jumps, variances / counts, series.variance)
        contrasts = jumps * jumps * 2 / (variances + _before(variances))
        if self.cost is Cost.TREND:
            bends = slopes - _before(slopes)
            usual = slopes[firsts] ** 2 + 12 * series.variance / series.size**2
            nats += self._walk_nats(bends, variances / spreads, usual) + _RARER_NATS
            contrasts += np.cbrt(bends * bends / variances)
        if self.cost is Cost.VARIANCE:
            widenings = log_scales - _before(log_scales)
            nats += self._walk_nats(widenings, 0.5 / np.maximum(counts - 1, 1), _LOG_SCALES**2)
            return nats + _RARER_NATS, contrasts + 2 * widenings**2
        freedom = np.maximum(series.size - self.coefficients * self.sizes, 1)
        return nats + np.log1p(2 * freedom * _LOG_SCALES**2) / 2, contrasts

    def _walk_nats(self, changes: Floats, errors: Floats, first_prior: Floats | float) -> Floats:
        """What a parameter costs, given its changes and the variances of its estimates.

        The logarithms of the changes' sizes follow a hyperbolic secant law, whose centre is fitted
        and paid for. A wide one is Cauchy's law, under which one huge change does not make the
        others dear. A narrow one penalises a faint change among changes that are all alike.
        """
        breaks, blurs = self.sizes - 1, errors + _before(errors)
        logs = np.log(changes * changes + blurs) / 2
        gaps = np.abs(logs - np.repeat(self._over_breaks(logs) / np.maximum(breaks, 1), self.sizes))
        fixed = logs + np.log(math.pi / 2 / errors) / 2
        wide, narrow = (
            self._over_breaks(fixed + each * gaps + np.log1p(np.exp(-2 * each * gaps)))
            - np.maximum(breaks - 1, 0) * math.log(each)
            for each in (1, _LIKE_SIZES)
        )
        first = np.log1p(first_prior / errors[self.firsts]) / 2
        return np.asarray(first + _either(wide, narrow) + np.log1p(breaks) / 2)


def partition_nats(lengths: Floats, sizes: NDArray[np.int64], size: int) -> Floats:
    """The prior of each partition of `size` values, whose pieces' `lengths` stand end to end.

    Beside the uniform prior on breaks stand two that expect no very short pieces.
    """
    shapes = np.multiply.outer(_EVENNESS, sizes)
    odds = log_gamma(shapes) - log_gamma(sizes) - np.outer(_LOG_GAMMAS, sizes)
    odds += np.outer(_EVENNESS - 1, np.add.reduceat(np.log(lengths / size), sizes.cumsum() - sizes))
    uneven = math.log(_EVENNESS.size) - np.logaddexp.reduce(odds)
    return np.asarray(_uniform_nats(sizes, size) + uneven)


def _uniform_nats(sizes: NDArray[np.int64], size: int) -> Floats:
    choices = math.lgamma(size) - log_gamma(sizes) - log_gamma(size - sizes + 1)
    return np.asarray(np.log(sizes * (sizes + 1.0)) + choices)


def _either(one: Floats, other: Floats) -> Floats:
    """The nats of an even mixture of two codes."""
    return np.asarray(math.log(2) - np.logaddexp(-one, -other))


def _before(by_piece: Floats) -> Floats:
    """What the piece before has. It means nothing for the first of a partition."""
    return np.concatenate((by_piece[:1], by_piece[:-1]))
