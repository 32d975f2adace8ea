"""PELT: the cheapest partitions of a row of atoms, short pieces that are never divided.

Nothing here knows what a piece costs, nor where the atoms came from. `least` is the fewest values
that a piece may hold, and bounds count atoms.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.partitions.costs import (
    COUNT,
    Bounds,
    Cost,
    Summaries,
    append,
    copy_row,
    piece_cost,
    pooled,
)
from kcomplex.numerics.partitions.merging import merged
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

QUICK_WORK = 300_000  # Steps of about a nanosecond that an exhaustive search may always take.
_COLUMN_WORK = 3  # Of joining and costing, for each column of a summary.
# The most open pieces that `optimal` keeps, which makes its time linear: fewer if they are wide.
_BEAM, _LEAST_BEAM, _BEAM_CELLS = 128, 16, 1024
_CHUNK_CELLS = 1 << 17
_EDGE_SLACK = 12.0  # Nats by which a bin's edge may get cheaper as the bin grows.
_SOFTENINGS = (1, 0.6, 0.3, 0.1, 0.01)  # Of the penalty, at the anchors of a path.
_DENSE = 4  # Sizes on either side of the likeliest that a path leaves no gaps in.


class _Open(NamedTuple):
    """Pieces that may still turn out to be the last of the best partition."""

    pieces: Summaries
    starts: NDArray[np.int64]
    totals: NDArray[np.float64]  # Of the best partition that ends in this piece.
    grace: NDArray[np.float64]  # Values that it may still take in, once it is beaten.


def optimal(cost: Cost, atoms: Summaries, least: int, penalty: float) -> Bounds:
    """The partition of least cost, with `penalty` added for each piece.

    This is Killick, Fearnhead and Eckley's pruned search. It is exact unless too many starts
    stay in the running at once: 128, for numbers.
    """
    size = len(atoms)
    best, previous = np.zeros(size + 1), np.zeros(size + 1, np.int64)
    state = _Open(np.empty_like(atoms), np.empty(size, np.int64), np.empty(size), np.empty(size))
    live, chunk = 0, max(1, _CHUNK_CELLS // atoms.shape[1])
    for part in chunks(size, chunk):
        live = _extend(
            int(cost), atoms[: part.stop], part.start, least, penalty, state, live, best, previous
        )
    return traced(previous)


def traced(previous: NDArray[np.int64]) -> Bounds:
    """The partition that ends at the last place, given where the piece ending at each starts."""
    bounds = [previous.size - 1]
    while bounds[-1]:
        bounds.append(previous.item(bounds[-1]))
    return np.array(bounds[::-1])


@lean_kernel
def _extend(
    cost: int,
    atoms: Summaries,
    first: int,
    least: int,
    penalty: float,
    state: _Open,
    live: int,
    best: NDArray[np.float64],
    previous: NDArray[np.int64],
) -> int:
    pieces, starts, totals, grace = state
    beam = min(_BEAM, max(_LEAST_BEAM, _BEAM_CELLS // atoms.shape[1]))
    slack = _EDGE_SLACK if cost == Cost.BINS else 0.0
    for atom in range(first, len(atoms)):
        for place in range(live):
            append(cost, pieces, place, atoms, atom)
            grace[place] -= atoms[atom, COUNT]
        if best[atom] < math.inf:
            copy_row(atoms, atom, pieces, live)
            starts[live], grace[live], live = atom, math.inf, live + 1
        lowest, worst = math.inf, -1
        for place in range(live):
            totals[place] = best[starts[place]] + piece_cost(cost, pieces, place)
            if pieces[place, COUNT] >= least:
                if totals[place] < lowest:
                    lowest, previous[atom + 1] = totals[place], starts[place]
                if worst < 0 or totals[place] >= totals[worst]:
                    worst = place
        best[atom + 1] = lowest + penalty
        if live > beam and worst >= 0 and totals[worst] > lowest:
            grace[worst] = 0.0
        kept = 0
        for place in range(live):
            # The start that beats this one is of no use until `least` more values have come.
            if totals[place] > best[atom + 1] + slack:
                grace[place] = min(grace[place], least)
            if grace[place] > 0:
                if kept < place:
                    copy_row(pieces, place, pieces, kept)
                    starts[kept], grace[kept] = starts[place], grace[place]
                kept += 1
        live = kept
    return live


def exhaustive_work(atoms: int, columns: int, most: int) -> int:
    """The steps that `exhaustive` takes."""
    return atoms * atoms * (most + _COLUMN_WORK * columns) // 2


def exhaustive(cost: Cost, atoms: Summaries, least: int, sizes: Collection[int]) -> list[Bounds]:
    """The cheapest partition of each size that is possible, by Bellman's recursion."""
    size, most = len(atoms), min(max(sizes), len(atoms))
    best = np.full((most + 1, size + 1), np.inf)
    previous = np.zeros(best.shape, np.int64)
    best[0, 0] = 0
    _recur(int(cost), atoms, least, np.empty_like(atoms), np.empty(size), best, previous)
    found = []
    for pieces in sorted(sizes):
        if pieces <= most and best[pieces, size] < np.inf:
            bounds = [size]
            for left in range(pieces, 0, -1):
                bounds.append(previous.item(left, bounds[-1]))
            found.append(np.array(bounds[::-1]))
    return found


@lean_kernel
def _recur(
    cost: int,
    atoms: Summaries,
    least: int,
    pieces: Summaries,
    costs: NDArray[np.float64],
    best: NDArray[np.float64],
    previous: NDArray[np.int64],
) -> None:
    for atom in range(len(atoms)):
        copy_row(atoms, atom, pieces, atom)
        allowed = 0
        for start in range(atom + 1):
            if start < atom:
                append(cost, pieces, start, atoms, atom)
            if pieces[start, COUNT] >= least:
                costs[start], allowed = piece_cost(cost, pieces, start), start + 1
        for size in range(1, len(best)):
            lowest, chosen = math.inf, 0
            for start in range(size - 1, allowed):
                total = best[size - 1, start] + costs[start]
                if total < lowest:
                    lowest, chosen = total, start
            best[size, atom + 1], previous[size, atom + 1] = lowest, chosen


def partitions_by_size(
    cost: Cost,
    atoms: Summaries,
    least: int,
    penalty: float,
    sizes: Collection[int],
    work: int = QUICK_WORK,
) -> list[Bounds]:
    """A good partition of each size that can be had, rising; the best, if `work` allows.

    Otherwise the optima under `penalty`, and under ever smaller ones, are merged down.
    """
    if exhaustive_work(len(atoms), atoms.shape[1], max(sizes)) <= work:
        return exhaustive(cost, atoms, least, sizes)
    wanted, found = sorted(sizes), list[Bounds]()
    for softening in _SOFTENINGS:
        anchor = optimal(cost, atoms, least, penalty * softening)
        reached = [size for size in wanted[len(found) :] if size < anchor.size]
        if reached:
            merges = merged(cost, pooled(cost, atoms, anchor)[0])
            found += [anchor[merges.bounds(size)] for size in reached]
        if len(found) == len(wanted):
            break
    return found


def sizes_around(likeliest: int, growth: float, reach: float) -> set[int]:
    """Numbers of pieces to try: all near `likeliest`, and ever fewer up to `reach` times it."""
    sizes, size = set(range(max(1, likeliest - _DENSE), likeliest + _DENSE + 1)), 1
    while size <= reach * likeliest + 2 * _DENSE:
        sizes.add(size)
        size = max(size + 1, int(size * growth))
    return sizes
