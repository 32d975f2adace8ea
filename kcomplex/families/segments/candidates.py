"""The partitions of a series, under every criterion."""

import math
from abc import abstractmethod
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.data.aliases import Floats
from kcomplex.families.segments.fitting import fitted_shape, number_fit, symbol_fit
from kcomplex.families.segments.models import shape_means
from kcomplex.families.segments.refine import Problem, refine
from kcomplex.families.segments.search import PartitionPath, partition_path
from kcomplex.families.segments.series import symbol_series
from kcomplex.families.segments.source import SeriesInput
from kcomplex.families.symbols.alphabet import spell
from kcomplex.model.model import Fit
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.numerics.partitions.costs import Bounds, Cost, log_gamma
from kcomplex.selection.criteria import Candidates, Likelihoods, multinomial_regret
from kcomplex.selection.holdout import student_bits

_BOUND_BITS = 6  # To state a bound on the noise's scale, as one of 64 powers of two.
_FREEDOM = 30  # Of the law that predicts a value: nearly Gaussian, but safe from one surprise.


class PartitionCandidates(Candidates):
    """Partitions of a series, one for each number of segments."""

    source: SeriesInput

    @abstractmethod
    def cost(self, index: int) -> Cost:
        """What changes at a candidate's breaks."""

    @abstractmethod
    def bounds(self, index: int) -> Bounds:
        """Where its segments start, and where the last ends."""

    @abstractmethod
    def outliers(self, index: int) -> NDArray[np.intp]:
        """The rows that it sets aside."""

    @abstractmethod
    def fitted_values(self, index: int) -> Floats:
        """Its means or lines at each row, in the user's units."""

    @abstractmethod
    def cut_gains(self, index: int, stretches: Bounds) -> Floats:
        """At each place in each (start, stop), the nats that a break there saves on the values."""


class WhiteCandidates(PartitionCandidates):
    """Partitions with one kind of change, in independent noise. The path leaves the gaps out."""

    def __init__(self, source: SeriesInput, path: PartitionPath) -> None:
        self.source, self.subject, self.path = source, Subject(source.data), path
        numeric = path.problem.cost is not Cost.SYMBOLS
        # One unit of the series, in the user's.
        self._resolution = path.problem.series.unit * source.grids[0].precision if numeric else 1.0
        self.names = [("piecewise", size) for size in path.pieces.sizes.tolist()]
        self._rows = np.append(source.times, len(source.observed))

    def cost(self, index: int) -> Cost:
        return self.path.problem.cost

    def bounds(self, index: int) -> Bounds:
        return np.append(0, self._rows[self.path.bounds[index][1:]])

    def outliers(self, index: int) -> NDArray[np.intp]:
        return self._rows[self.path.problem.series.outliers]

    def fitted_values(self, index: int) -> Floats:
        bounds, present = self.bounds(index), self.path.bounds[index]
        if self.cost(index) is Cost.SYMBOLS:
            sums = np.add.reduceat(self.source.steps[self._rows[:-1], 0] * 1.0, present[:-1])
            steps = np.repeat(sums / np.diff(present), np.diff(bounds))
        else:
            steps = shape_means(fitted_shape(self.path, index), bounds)
        return np.asarray(self.source.grids[0].in_units(steps))

    def cut_gains(self, index: int, stretches: Bounds) -> Floats:
        (series, cost, _), pieces = self.path.problem, self.path.pieces
        shared = cost in (Cost.MEAN, Cost.TREND)
        unit = 2 * pieces.lines.variances[pieces.firsts[index]] if shared else 1.0
        gains = np.full(self._rows[-1], -np.inf)
        for start, stop in self._rows.searchsorted(stretches).tolist():
            costs = series.cut_costs(cost, start, stop)
            gains[self._rows[start:stop]] = (costs[0] - costs[:-1]) / unit
        return gains

    def fit(self, index: int) -> Fit:
        source, bounds = self.source, self.bounds(index)
        if source.symbols and self.cost(index) is Cost.SYMBOLS:
            counts = symbol_series(source.symbols.indices, source.symbols.alphabet.size).summaries(
                bounds
            )
            return symbol_fit(counts, bounds, spell(source.data.form, source.symbols))
        grid, steps = source.grids[0], source.steps[:, 0]
        return number_fit(self.path, index, source.data.form, grid, steps, bounds=bounds)

    def likelihoods(self) -> Likelihoods:
        (series, cost, _), pieces = self.path.problem, self.path.pieces
        bits = pieces.fitted_nats() / math.log(2) + series.size * math.log2(self._resolution)
        own = {Cost.MEAN: 1, Cost.SYMBOLS: series.symbols - 1}.get(cost, 2)
        shared = cost in (Cost.MEAN, Cost.TREND)
        # A break counts as one parameter.
        return Likelihoods(bits + series.outlier_bits, (own + 1.0) * pieces.sizes - 1 + shared)

    def mixture(self) -> Floats:
        return self.path.bits

    def nml(self) -> Floats:
        """For numbers, with each level and rise within the data's range, and σ above a bound."""
        (series, cost, _), pieces = self.path.problem, self.path.pieces
        counts, nats = pieces.counts, pieces.fitted_nats() + pieces.break_nats()
        if cost is Cost.SYMBOLS:
            lengths, places = np.unique(counts.astype(np.int64), return_inverse=True)
            regrets = np.array([multinomial_regret(m, series.symbols) for m in lengths.tolist()])
            return np.asarray(nats / math.log(2) + pieces.totals(regrets[places]))
        lines, span = pieces.lines, float(np.ptp(series.values)) + 1
        volumes = np.log(span * np.sqrt(counts))
        if cost is Cost.TREND:
            volumes += np.log(2 * span / counts * np.sqrt(lines.spreads))
        if cost is Cost.VARIANCE:
            nats += pieces.totals(
                _regression_regret(counts, counts * 0 + 1, lines.squares, volumes)
            )
        else:
            size, free = np.full(nats.size, series.size), pieces.sizes * pieces.coefficients
            sums = pieces.totals(lines.squares), pieces.totals(volumes)
            nats += _regression_regret(size.astype(np.float64), free.astype(np.float64), *sums)
        return np.asarray(nats / math.log(2) + series.outlier_bits)

    def prequential(self) -> Floats:
        """The breaks are stated first; each value is then predicted from its segment's past."""
        problem, pieces = self.path.problem, self.path.pieces
        if problem.cost is Cost.SYMBOLS:
            bits = pieces.totals(dirichlet_bits(pieces.rows[:, 1:]))
        else:
            bits = np.array([_online_bits(problem, bounds) for bounds in self.path.bounds])
        return np.asarray(bits + pieces.break_nats() / math.log(2) + problem.series.outlier_bits)

    def cv(self) -> Floats:
        """The values at odd places are segmented anew to predict the others, and the reverse."""
        (series, cost, least), sizes = self.path.problem, self.path.pieces.sizes.tolist()
        pairs = series.size // 2
        if pairs < 2:
            return self._undefined()
        bits = np.zeros(len(sizes))
        for side in (0, 1):
            known, held = (series.values[first : 2 * pairs : 2] for first in (side, 1 - side))
            problem = Problem(
                series._replace(values=known.copy()), cost, max(least // 2, min(least, 3))
            )
            found, path = dict.fromkeys(sizes, math.nan), partition_path(refine(problem), sizes)
            for index, bounds in enumerate(path.bounds):
                found[bounds.size - 1] = _held_out_bits(path, index, held)
            bits += list(found.values())
        return bits + series.outlier_bits


def _regression_regret(count: Floats, free: Floats, squares: Floats, log_volume: Floats) -> Floats:
    """ln of NML's sum for a Gaussian regression: the density of the estimate at itself, summed."""
    spare = np.where(count > free, count - free, np.nan) / 2
    bound = 4 ** np.floor(np.log2(squares / count) / 2)
    nats = log_volume - free / 2 * np.log(2 * math.pi * bound) + np.log(2 / free)
    nats += spare * np.log(count / 2) - count / 2 - log_gamma(spare)
    return np.asarray(np.maximum(nats, 0) + _BOUND_BITS * math.log(2))


def _online_bits(problem: Problem, bounds: Bounds) -> float:
    series, cost, _ = problem
    values, lengths = series.values, np.diff(bounds)
    starts = np.repeat(bounds[:-1], lengths)
    seen = np.arange(values.size) - starts

    def so_far(terms: Floats, own: bool = True) -> Floats:
        sums = terms.cumsum() - terms
        return np.asarray(sums - sums[starts] if own else sums)

    shifted, some = values - values[starts], np.maximum(seen, 1.0)
    errors, leverages = shifted - so_far(shifted) / some, 1 + 1 / some
    if cost is Cost.TREND:
        spreads, reach = np.maximum(some * (some * some - 1) / 12, 0.5), (some + 1) / 2
        errors -= (so_far(shifted * seen) - so_far(shifted) * (some - 1) / 2) / spreads * reach
        leverages += reach * reach / spreads
    # A segment's first values, and those before any residual, are known only as the series'.
    fitted, own = seen >= (2 if cost is Cost.TREND else 1), cost is Cost.VARIANCE
    residuals = so_far(fitted.astype(np.float64), own)
    variances = so_far(fitted * errors * errors / leverages, own).clip(0) / np.maximum(residuals, 1)
    variances = (variances + series.least_variance(cost)) * leverages
    vague = (values - values.mean())[~fitted | (residuals == 0)]
    bits = student_bits(vague, series.variance + series.least_variance(cost), 2)
    for freedom, beyond in pairwise((1, 2, 4, 8, 16, 64, 1024, math.inf)):
        now = fitted & (residuals >= freedom) & (residuals < beyond)
        bits += student_bits(errors[now], variances[now], int(freedom))
    return bits


def _held_out_bits(path: PartitionPath, index: int, held: Floats) -> float:
    bounds, pieces = path.bounds[index], path.pieces
    owners = pieces.firsts[index] + np.repeat(np.arange(bounds.size - 1), np.diff(bounds))
    if path.problem.cost is Cost.SYMBOLS:
        whole = pieces.counts[owners] + path.problem.series.symbols / 2
        return float(np.log2(whole / (pieces.rows[owners, 1 + held.astype(np.intp)] + 0.5)).sum())
    lines = pieces.lines
    places = np.arange(held.size) - np.repeat((bounds[:-1] + bounds[1:] - 1) / 2, np.diff(bounds))
    errors = held - lines.levels[owners] - lines.slopes[owners] * places
    return student_bits(errors, lines.variances[owners], _FREEDOM)
