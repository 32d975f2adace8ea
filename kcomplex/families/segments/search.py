"""Where a series changes, and how: the kinds of change compete, and the winner is perfected.

Short series are searched exhaustively, and changes of mean exactly at any length.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.segments.fpop import exact_levels
from kcomplex.families.segments.lengths import Pieces
from kcomplex.families.segments.refine import (
    ROUNDS,
    Problem,
    Settled,
    settle,
    sketch,
    union,
    widened,
)
from kcomplex.numerics.partitions.costs import Bounds, Cost, Summaries, pooled
from kcomplex.numerics.partitions.pelt import QUICK_WORK, exhaustive_work, ladder, sizes_around
from kcomplex.runtime.progress import advance

EXHAUSTIVE_WORK = 150_000_000  # Enough for 2,000 values in 60 pieces.
_EXHAUSTIVE_VALUES = 2000
_CONTENDING_BITS = 12.0  # What a kind of change may yet gain from a closer search,
_UNPLACED_BITS = 10.0  # and for each break that was only sketched.
_FEW_BREAKS = 12  # With more, a leader's breaks say enough to rule out its rivals cheaply.
_SIZE_GROWTH, _SIZE_REACH = 1.35, 1.4


class PartitionPath(NamedTuple):
    """Partitions of one series into ever more pieces."""

    problem: Problem
    bounds: list[Bounds]
    pieces: Pieces
    costs: NDArray[np.float64]
    bits: NDArray[np.float64]  # Of the mixture code.

    def summaries(self, index: int) -> Summaries:
        """The pieces of one partition."""
        first = self.pieces.firsts[index]
        return self.pieces.rows[first : first + self.pieces.sizes[index]]


def segmented(
    problems: Sequence[Problem], *, most: int | None = None, work: int = EXHAUSTIVE_WORK
) -> tuple[PartitionPath, dict[Cost, float]]:
    """The partitions of the problem that has the shortest code; and each cost's shortest.

    They have at most `most` pieces. Exhaustive search is used if it takes at most `work`.
    """
    shortest: dict[Cost, float] = {}
    leader: tuple[Settled, PartitionPath] | None = None
    for problem in problems:
        bits, own, lowest = -math.inf, 0, leader[1].bits.min() if leader else math.inf
        if (
            leader
            and most is None
            and not problem.series.symbols
            and leader[0].bounds.size > _FEW_BREAKS
        ):
            bits, own = sketch(problem, leader[0])
        if bits < lowest + _CONTENDING_BITS + _UNPLACED_BITS * own:
            settled = settle(problem)
            bits = settled.bits
            if bits < lowest + _CONTENDING_BITS + settled.bounds.size or most is not None:
                found = climb(settled, _sizes(settled.bounds.size - 1, most))
                bits = float(found.bits.min())
                leader = (settled, found) if bits < lowest else leader
        shortest[problem.cost] = min(bits, shortest.get(problem.cost, math.inf))
        advance(1 / (len(problems) + 1))
    assert leader
    chosen = _perfected(*leader, most, work)
    return chosen, shortest | {chosen.problem.cost: float(chosen.bits.min())}


def climb(settled: Settled, sizes: Collection[int], work: int = QUICK_WORK) -> PartitionPath:
    """The best partitions of these sizes, one of which is 1, over the pool."""
    problem, _, pool, penalty, _, _ = settled
    series, cost, least = problem
    atoms = series.summaries(pool)
    rungs = ladder(cost, atoms, min(least, series.size), penalty, sizes, work)
    rows, costs = zip(*(pooled(cost, atoms, each) for each in rungs), strict=True)
    pieces = Pieces(series, cost, rows)
    totals = pieces.totals(np.concatenate(costs))
    return PartitionPath(
        problem, [pool[each] for each in rungs], pieces, totals, pieces.mixture_bits()
    )


def _sizes(likeliest: int, most: int | None) -> set[int]:
    return {min(size, most or size) for size in sizes_around(likeliest, _SIZE_GROWTH, _SIZE_REACH)}


def _perfected(
    settled: Settled, found: PartitionPath, most: int | None, work: int
) -> PartitionPath:
    """Improve the best rung until it stays the best, with the sizes next to it tried as well."""
    series, _, least = problem = settled.problem
    for _ in range(ROUNDS if work >= EXHAUSTIVE_WORK else 1):
        best = int(found.bits.argmin())
        bounds, tried = found.bounds[best], found.pieces.sizes.tolist()
        sizes = _sizes(tried[best], most)
        needed = exhaustive_work(series.size, found.pieces.rows.shape[1], max(sizes))
        if series.size <= _EXHAUSTIVE_VALUES and needed <= work:
            found = climb(settled._replace(pool=np.arange(series.size + 1)), sizes, work)
            if found.pieces.sizes[found.bits.argmin()] == tried[best]:
                break
            continue
        flanked = sizes & {tried[best] - 1, tried[best] + 1} <= set(tried)
        if flanked and np.array_equal(bounds, settled.bounds):
            break
        penalty = _supporting_penalty(found, best) or settled.penalty
        exact = exact_levels(series, least, penalty) if settled.exact else None
        if exact is None:
            pool = widened(problem, settled.pool, bounds, settled.bounds)
        else:
            pool = union(settled.pool, exact)
        if pool.size == settled.pool.size and flanked:
            break
        settled = settled._replace(
            bounds=bounds if exact is None else exact, pool=pool, penalty=penalty
        )
        found = climb(settled, sizes)
    return found


def _supporting_penalty(found: PartitionPath, index: int) -> float | None:
    """The penalty midway in the range under which this rung beats the others; None if none is."""
    others = np.arange(found.costs.size) != index
    sizes = found.pieces.sizes
    slopes = (found.costs[index] - found.costs[others]) / (sizes[others] - sizes[index])
    upper, lower = slopes[:index].min(initial=np.inf), slopes[index:].max(initial=0)
    return float((lower + min(upper, 2 * lower)) / 2) if lower > 0 and upper > 0 else None
