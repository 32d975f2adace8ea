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
    Refined,
    refine,
    sketch,
    union,
    widened,
)
from kcomplex.numerics.partitions.costs import Bounds, Cost, Summaries, pooled
from kcomplex.numerics.partitions.pelt import (
    QUICK_WORK,
    exhaustive_work,
    partitions_by_size,
    sizes_around,
)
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
    leader: tuple[Refined, PartitionPath] | None = None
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
            refined = refine(problem)
            bits = refined.bits
            if bits < lowest + _CONTENDING_BITS + refined.bounds.size or most is not None:
                found = partition_path(refined, _sizes(refined.bounds.size - 1, most))
                bits = float(found.bits.min())
                leader = (refined, found) if bits < lowest else leader
        shortest[problem.cost] = min(bits, shortest.get(problem.cost, math.inf))
        advance(1 / (len(problems) + 1))
    assert leader
    chosen = _perfected(*leader, most, work)
    return chosen, shortest | {chosen.problem.cost: float(chosen.bits.min())}


def partition_path(
    refined: Refined, sizes: Collection[int], work: int = QUICK_WORK
) -> PartitionPath:
    """The best partitions of these sizes, one of which is 1, over the pool."""
    problem, _, pool, penalty, _, _ = refined
    series, cost, least = problem
    atoms = series.summaries(pool)
    partitions = partitions_by_size(cost, atoms, min(least, series.size), penalty, sizes, work)
    rows, costs = zip(*(pooled(cost, atoms, each) for each in partitions), strict=True)
    pieces = Pieces(series, cost, rows)
    totals = pieces.totals(np.concatenate(costs))
    return PartitionPath(
        problem, [pool[each] for each in partitions], pieces, totals, pieces.mixture_bits()
    )


def _sizes(likeliest: int, most: int | None) -> set[int]:
    return {min(size, most or size) for size in sizes_around(likeliest, _SIZE_GROWTH, _SIZE_REACH)}


def _perfected(
    refined: Refined, found: PartitionPath, most: int | None, work: int
) -> PartitionPath:
    """Improve the best partition until it stays the best, also against the sizes next to it."""
    series, _, least = problem = refined.problem
    for _ in range(ROUNDS if work >= EXHAUSTIVE_WORK else 1):
        best = int(found.bits.argmin())
        bounds, tried = found.bounds[best], found.pieces.sizes.tolist()
        sizes = _sizes(tried[best], most)
        needed = exhaustive_work(series.size, found.pieces.rows.shape[1], max(sizes))
        if series.size <= _EXHAUSTIVE_VALUES and needed <= work:
            found = partition_path(refined._replace(pool=np.arange(series.size + 1)), sizes, work)
            if found.pieces.sizes[found.bits.argmin()] == tried[best]:
                break
            continue
        flanked = sizes & {tried[best] - 1, tried[best] + 1} <= set(tried)
        if flanked and np.array_equal(bounds, refined.bounds):
            break
        penalty = _supporting_penalty(found, best) or refined.penalty
        exact = exact_levels(series, least, penalty) if refined.exact else None
        if exact is None:
            pool = widened(problem, refined.pool, bounds, refined.bounds)
        else:
            pool = union(refined.pool, exact)
        if pool.size == refined.pool.size and flanked:
            break
        refined = refined._replace(
            bounds=bounds if exact is None else exact, pool=pool, penalty=penalty
        )
        found = partition_path(refined, sizes)
    return found


def _supporting_penalty(found: PartitionPath, index: int) -> float | None:
    """The penalty midway in the range where this partition beats the others, if there is one."""
    others = np.arange(found.costs.size) != index
    sizes = found.pieces.sizes
    slopes = (found.costs[index] - found.costs[others]) / (sizes[others] - sizes[index])
    upper, lower = slopes[:index].min(initial=np.inf), slopes[index:].max(initial=0)
    return float((lower + min(upper, 2 * lower)) / 2) if lower > 0 and upper > 0 else None
