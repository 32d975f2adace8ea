"""Pruning a tree of contexts: the subtree with the least data bits + penalty × model bits.

A node keeps all its children, or none, or only those that repay a row of their own, while the rest
stay with its row. That matters for large alphabets, where most children are rare.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.symbols.suffixes import MAX_DEPTH, Suffixes
from kcomplex.numerics.counts import times_log
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import advance

# What the codes for tables and shapes spend, roughly. The search alone relies on these.
_LEVEL_BITS = 2.5
_ROUNDING_BITS = 1.1  # For each parameter, beyond half the logarithm of its count.
_LEARNT_SHARE = 0.75  # Of the bits that name a subset of the alphabet: its flags are learnt.
_SPACING = 1.35  # The path is not divided between trees whose sizes are closer than this.
_NEAR_BEST = (0.5, 0.7, 0.85, 1.0, 1.2, 1.5)  # Penalties that bracket the estimates' error.
_OWN, _INHERITED, _ROW, _EDGE = range(4)
_DATA, _MODEL = range(2)


class Pruning(NamedTuple):
    """A subtree, with its estimated lengths."""

    kept: NDArray[np.bool_]
    penalty: float
    model_bits: float
    data_bits: float


class Pruner:
    """Finds the best subtree for any penalty, exactly, by dynamic programming."""

    def __init__(self, suffixes: Suffixes) -> None:
        self.suffixes, self.costs = suffixes, _costs(suffixes)

    def best(self, penalty: float, max_depth: int = MAX_DEPTH) -> Pruning:
        """The best subtree of at most this depth."""
        parents = self.suffixes.parents
        nodes = int(np.searchsorted(self.suffixes.depths, max_depth, "right"))
        kept, lengths = np.zeros(parents.size, np.bool_), np.empty((nodes, 2))
        _prune(parents[:nodes], self.costs, float(penalty), lengths, kept)
        advance(0)
        return Pruning(kept, penalty, float(lengths[0, _MODEL]), float(lengths[0, _DATA]))

    def path(self) -> list[Pruning]:
        """The corners of the convex hull of (model bits, data bits), from the root alone on.

        Between two corners, the penalty at which they tie finds a third if there is one.
        """
        found = {each.model_bits: each for each in map(self.best, _NEAR_BEST)}
        root = self.best(1.0, max_depth=0)
        pending = [(root, found[min(found)])]
        found[root.model_bits] = root
        while pending:
            small, large = pending.pop()
            if large.model_bits > _SPACING * small.model_bits:
                gain = small.data_bits - large.data_bits
                middle = self.best(gain / (large.model_bits - small.model_bits))
                if small.model_bits < middle.model_bits < large.model_bits:
                    found[middle.model_bits] = middle
                    pending += [(small, middle), (middle, large)]
        return [found[bits] for bits in sorted(found)]


def _costs(suffixes: Suffixes) -> NDArray[np.float64]:
    """By node: its symbols' bits under its own and its parent's frequencies; its row; its edge."""
    counts, size = suffixes.counts, suffixes.counts.alphabet_size
    rows, totals, kinds = counts.rows, counts.totals, np.diff(counts.starts)
    parents = suffixes.parents[rows]
    above = np.searchsorted(rows * size + counts.symbols, parents * size + counts.symbols)
    costs = np.empty((totals.size, 4))
    costs[:, _OWN] = times_log(totals) - np.bincount(rows, times_log(counts.counts))
    surprise = np.log2(totals[parents] / counts.counts[above])
    costs[:, _INHERITED] = np.bincount(rows, counts.counts * surprise)
    places = np.arange(size)
    subset_bits = np.append(0, np.cumsum(np.log2((size - places) / (places + 1))))
    costs[:, _ROW] = (kinds - 1) * (np.log2(totals / kinds) / 2 + _ROUNDING_BITS)
    costs[:, _ROW] += _LEVEL_BITS + _LEARNT_SHARE * subset_bits[kinds]
    costs[:, _EDGE] = 1 + math.log2(size) / 2
    return costs


@lean_kernel
def _prune(
    parents: NDArray[np.int64],
    costs: NDArray[np.float64],
    penalty: float,
    lengths: NDArray[np.float64],
    kept: NDArray[np.bool_],
) -> None:
    """Mark the best subtree, and leave the two lengths of each node's own in `lengths`."""
    beyond = parents.size
    for node in range(parents.size - 1, -1, -1):
        first = beyond
        all_data, all_model, some_data, some_model = 0.0, 0.0, 0.0, costs[node, _ROW]
        while first > 1 and parents[first - 1] == node:
            first -= 1
            data, model = lengths[first, _DATA], lengths[first, _MODEL] + costs[first, _EDGE]
            all_data, all_model = all_data + data, all_model + model
            kept[first] = data + penalty * model < costs[first, _INHERITED]
            some_data += data if kept[first] else costs[first, _INHERITED]
            some_model += model if kept[first] else 0.0
        if first == beyond:
            some_data = costs[node, _OWN]
        elif all_data + penalty * all_model < some_data + penalty * some_model:
            some_data, some_model = all_data, all_model
            for child in range(first, beyond):
                kept[child] = True
        lengths[node, _DATA], lengths[node, _MODEL], beyond = some_data, some_model, first
    kept[0] = True
    for node in range(1, parents.size):
        kept[node] = kept[node] and kept[parents[node]]
