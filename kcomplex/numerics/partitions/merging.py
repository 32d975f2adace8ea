"""Partitions of every size at once, by always joining the two neighbours that lose least by it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.partitions.costs import (
    Bounds,
    Cost,
    Summaries,
    append,
    copy_row,
    piece_cost,
)
from kcomplex.runtime.jit import inlined, lean_kernel
from kcomplex.runtime.progress import advance


class Merges(NamedTuple):
    """The bounds between atoms, those that lasted longest first, and what removing each cost."""

    cuts: NDArray[np.int64]
    losses: NDArray[np.float64]

    def bounds(self, size: int) -> Bounds:
        """The partition into `size` pieces, or into all the atoms if they are fewer."""
        return np.concatenate(([0], np.sort(self.cuts[: size - 1]), [self.cuts.size + 1]))

    def best_size(self, penalty: float) -> int:
        """The size at which cost plus `penalty` for each piece is least."""
        return int(np.append(0, np.cumsum(self.losses - penalty)).argmax()) + 1


def merged(cost: Cost, atoms: Summaries) -> Merges:
    """Join all the atoms into one piece, in time m log m."""
    size = len(atoms)
    pieces = np.concatenate([atoms, atoms[:1]])  # The last row is for trials.
    links = np.arange(size + 1) + np.array([[-1], [1]])
    merges = Merges(np.empty(size - 1, np.int64), np.empty(size - 1))
    tree = np.full(2 * size, np.inf), np.zeros(2 * size, np.int64)
    _merge(int(cost), pieces, np.empty(size), links, *tree, merges)
    advance(0)
    return merges


@lean_kernel
def _merge(
    cost: int,
    pieces: Summaries,
    costs: NDArray[np.float64],
    links: NDArray[np.int64],
    losses: NDArray[np.float64],
    winners: NDArray[np.int64],
    merges: Merges,
) -> None:
    """A piece is named by its first atom, as is the cut before it. The cuts play a tournament."""
    size = costs.size
    for piece in range(size):
        costs[piece] = piece_cost(cost, pieces, piece)
        if piece:
            _enter(losses, winners, piece, _loss(cost, pieces, costs, piece - 1, piece))
    for rank in range(size - 2, -1, -1):
        cut, loss = winners[1], losses[1]
        merges.cuts[rank], merges.losses[rank] = cut, loss
        left, right = links[0, cut], links[1, cut]
        append(cost, pieces, left, pieces, cut)
        costs[left] += costs[cut] + loss
        links[1, left], links[0, right] = right, left
        if left:
            _enter(losses, winners, left, _loss(cost, pieces, costs, links[0, left], left))
        if right < size:
            _enter(losses, winners, right, _loss(cost, pieces, costs, left, right))
        _enter(losses, winners, cut, math.inf)


@lean_kernel
def _loss(cost: int, pieces: Summaries, costs: NDArray[np.float64], left: int, right: int) -> float:
    copy_row(pieces, left, pieces, costs.size)
    append(cost, pieces, costs.size, pieces, right)
    return float(piece_cost(cost, pieces, costs.size) - costs[left] - costs[right])


@inlined
def _enter(losses: NDArray[np.float64], winners: NDArray[np.int64], cut: int, loss: float) -> None:
    node = losses.size // 2 + cut
    losses[node], winners[node] = loss, cut
    while node > 1:
        better = node ^ (1 if losses[node ^ 1] < losses[node] else 0)
        node >>= 1
        if winners[node] == winners[better] and losses[node] == losses[better]:
            break
        losses[node], winners[node] = losses[better], winners[better]
