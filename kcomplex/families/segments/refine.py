"""One good partition of a series, for one kind of change.

The search keeps a pool of cuts: those that survive longest when short blocks are merged, and the
best cut of every stretch between the present breaks. It finds the optimal partition over the pool,
and repeats until no break moves. Changes of mean need no pool: their search is exact.
"""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.families.segments.fpop import exact_levels
from kcomplex.families.segments.lengths import Pieces
from kcomplex.families.segments.series import SummedSeries
from kcomplex.numerics.partitions.costs import (
    CENTRE,
    COUNT,
    SQUARES,
    Bounds,
    Cost,
    Summaries,
    pooled,
)
from kcomplex.numerics.partitions.merging import Merges, merged
from kcomplex.numerics.partitions.pelt import optimal

ROUNDS = 8
_BLOCK, _SKETCH_BLOCK = 8, 16
_FEWEST_BLOCKS, _MOST_BLOCKS = 256, 1 << 17
_SPARE_CUTS = 24  # In the pool, besides one for each break.
_PARAMETER_NATS = 2.2  # About what a piece's parameter costs when its change is barely worth it.
_PROBE_SIZE = 1 << 12
_STEP_VARIANCE = 1.1  # σ² over the square of the median step between Gaussian neighbours.
_DISPERSION_PER_KURTOSIS = 0.75  # 1/2 in the limit; the pieces found have soaked up some of it.
_CONVERGED_PENALTY = 1.25  # A penalty that is off by less than this factor is left to the path.


class Problem(NamedTuple):
    """A series, the kind of change to look for, and the fewest values in a piece."""

    series: SummedSeries
    cost: Cost
    least: int

    def penalty(self, pieces: int, variance: float) -> float:
        """About what one more piece adds to the mixture code, in the cost's unit."""
        nats = math.log1p(self.series.size / pieces)
        if self.cost is Cost.SYMBOLS:
            return nats + self.series.table_nats
        nats += _PARAMETER_NATS * (1 if self.cost is Cost.MEAN else 2)
        if self.cost is Cost.VARIANCE:
            return nats * self.series.dispersion
        return 2 * nats * (variance + self.series.least_variance(self.cost))


class Refined(NamedTuple):
    """A partition that no single move improves, and the pool of cuts that it was chosen from."""

    problem: Problem
    bounds: Bounds
    pool: Bounds
    penalty: float
    exact: bool  # Whether no partition at all is better under that penalty.
    bits: float  # Of its mixture code, or that of one piece if shorter.


def refine(problem: Problem) -> Refined:
    """A partition that is optimal, or nearly, under the penalty that suits its own size."""
    series, cost, least = problem
    edges = _blocks(problem, _BLOCK)
    atoms = series.summaries(edges)
    merges = merged(cost, atoms)
    if cost is Cost.SYMBOLS:
        problem = problem._replace(
            series=series._replace(table_nats=_table_nats(series, atoms, merges))
        )
    steps = np.abs(np.diff(series.values[: _PROBE_SIZE * 16]))
    variance = _STEP_VARIANCE * np.sort(steps)[steps.size // 2] ** 2 if steps.size else 0.0
    pieces = _likely_size(problem, merges, variance)
    bounds, pool = edges[merges.bounds(pieces)], edges[merges.bounds(2 * pieces + _SPARE_CUTS)]
    before, wanted = np.zeros(0, np.int64), problem.penalty(pieces, variance)
    for _ in range(ROUNDS):
        penalty = wanted
        exact = exact_levels(series, least, penalty) if cost is Cost.MEAN else None
        if exact is None:
            pool = widened(problem, pool, bounds, before)
            places = optimal(cost, series.summaries(pool), min(least, series.size), penalty)
            before, bounds = bounds, pool[places]
        else:
            before = bounds = exact
        rows = series.summaries(bounds)
        if cost is Cost.VARIANCE:
            problem = problem._replace(series=series._replace(dispersion=_dispersion(series, rows)))
        wanted = problem.penalty(len(rows), _variance(cost, rows))
        if (
            np.array_equal(bounds, before)
            and max(wanted / penalty, penalty / wanted) < _CONVERGED_PENALTY
        ):
            break
    if exact is not None:
        pool = union(pool, bounds, series.best_cuts(cost, bounds[:-1], bounds[1:], least))
    return Refined(problem, bounds, pool, penalty, exact is not None, _bits(problem, rows))


def sketch(problem: Problem, rival: Refined) -> tuple[float, int]:
    """A quick look from a rival's breaks: a code's length, and how many breaks are its own.

    Its own are placed only to within a block, so each may yet gain some bits.
    """
    series, cost, least = problem
    edges = union(_blocks(problem, _SKETCH_BLOCK), rival.bounds)
    # A sliver between a block's edge and a break would pass for a piece with no noise.
    close = np.flatnonzero(np.diff(edges) < least)
    slivers = np.setdiff1d(edges[np.concatenate((close, close + 1))], rival.bounds)
    edges = np.delete(edges, np.searchsorted(edges, slivers))
    atoms = series.summaries(edges)
    merges = merged(cost, atoms)
    places = merges.bounds(_likely_size(problem, merges, _variance(cost, atoms)))
    own = union(edges[places], rival.bounds).size - rival.bounds.size
    return _bits(problem, pooled(cost, atoms, places)[0]), own


def widened(problem: Problem, pool: Bounds, bounds: Bounds, done: Bounds) -> Bounds:
    """Add the best cut of each piece and of each two neighbours, unless `done` had them too."""
    series, cost, least = problem
    places = np.searchsorted(done, bounds)
    places[np.append(done, -1)[places] != bounds] = -3
    stale = np.diff(places) == 1
    fresh = ~np.concatenate((stale, stale[1:] & stale[:-1]))
    starts = np.concatenate((bounds[:-1], bounds[:-2]))[fresh]
    stops = np.concatenate((bounds[1:], bounds[2:]))[fresh]
    # A piece that would rather be shorter than it may be moves with both its ends.
    tight = np.diff(bounds) <= least + least // 4
    shifts = np.arange(-least, least + 1, max(1, least // 4))
    around = np.add.outer(np.concatenate((bounds[:-1][tight], bounds[1:][tight])), shifts)
    cuts = series.best_cuts(cost, starts, stops, least)
    return union(pool, cuts, around.ravel().clip(0, series.size))


def union(*cuts: Bounds) -> Bounds:
    """All the cuts, rising, each once."""
    joined = np.sort(np.concatenate(cuts))  # np.unique hashes, which is several times as slow.
    return np.compress(np.append(True, joined[1:] != joined[:-1]), joined)


def _blocks(problem: Problem, longest: int) -> Bounds:
    series, _, least = problem
    size = series.size
    block = max(min(size // _FEWEST_BLOCKS, longest), 2 * series.symbols * (size > _PROBE_SIZE))
    block = max(block, min(least, _BLOCK // 2), least // 4, size // _MOST_BLOCKS)
    return np.append(np.arange(0, max(size - block + 1, 1), block), size)


def _likely_size(problem: Problem, merges: Merges, variance: float) -> int:
    pieces, most = 1, max(1, problem.series.size // problem.least)
    for _ in range(3):
        pieces = min(merges.best_size(problem.penalty(pieces, variance)), most)
    return pieces


def _variance(cost: Cost, rows: Summaries) -> float:
    """The noise that the pieces leave. It matters only to the costs that share it."""
    size, costs = rows[:, COUNT].sum(), pooled(cost, rows, np.arange(len(rows) + 1))[1]
    return float(costs.sum() / max(size - 2 * len(rows), size / 2))


def _table_nats(series: SummedSeries, atoms: Summaries, merges: Merges) -> float:
    """What the mixture charges for a piece's frequencies, near the best size among the merges."""
    size, shortest, charge = 2, math.inf, 0.0
    while size < 2 * len(atoms):
        halves = [pooled(Cost.SYMBOLS, atoms, merges.bounds(each))[0] for each in (size // 2, size)]
        pieces = Pieces(series, Cost.SYMBOLS, halves)
        nats = pieces.mixture_bits() * math.log(2)
        if nats[0] >= shortest:
            break
        charges = nats - pieces.fitted_nats() - pieces.break_nats()
        charge = float(np.diff(charges)[0] / np.diff(pieces.sizes)[0])
        size, shortest = 2 * size, nats[0]
    return max(charge, _PARAMETER_NATS)


def _dispersion(series: SummedSeries, rows: Summaries) -> float:
    """From the kurtosis of the residuals, each over its piece's scale, less its standard error."""
    lengths = rows[:, COUNT].astype(np.int64)
    variances = rows[:, SQUARES] / lengths + ROUNDING_VARIANCE
    squares = np.square(series.values - np.repeat(rows[:, CENTRE], lengths))
    squares /= np.repeat(variances, lengths)
    # A piece's own mean and scale hide some of its kurtosis.
    gaussian = float(3 * lengths @ ((lengths - 1) / (lengths + 1))) / series.size
    excess = float(np.square(squares).mean()) - gaussian - math.sqrt(6 / series.size)
    return 1 + max(excess, 0.0) * _DISPERSION_PER_KURTOSIS


def _bits(problem: Problem, rows: Summaries) -> float:
    series, cost, _ = problem
    whole = pooled(cost, rows, np.array([0, len(rows)]))[0]
    return float(Pieces(series, cost, [whole, rows]).mixture_bits().min())
