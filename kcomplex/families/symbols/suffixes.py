"""The tree of all the contexts that occur often enough to matter, with their counts."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.distribution import SparseCounts
from kcomplex.families.symbols.alphabet import Indices
from kcomplex.numerics.counts import counted
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import advance

MAX_DEPTH = 32
_KEY_BITS = 63
_MOST_NODES = 1 << 20
_LEAST_COUNT = 6  # A rarer context is not lengthened, and nor is one
_LEAST_SHARE = 2**-14  # with a smaller share of a long string.
_FIRST, _BEYOND, _PARENT, _EDGE, _DEPTH = range(5)


class Suffixes(NamedTuple):
    """Contexts, shortest first and then by parent. A child looks one symbol further back."""

    parents: NDArray[np.int64]  # The root, node 0, is its own.
    edges: NDArray[np.int64]  # The symbol that each adds to its parent.
    depths: NDArray[np.int64]
    counts: SparseCounts  # A row for each node.
    skipped: int  # So many of the first symbols have too short a past, and are not counted.


def grow(indices: Indices, size: int, max_depth: int = MAX_DEPTH) -> Suffixes:
    """Sort the positions by their past, newest symbol first: each context is then one range."""
    depth = min(max_depth, deepest(size), indices.size // 4)
    keys = np.empty(indices.size, np.int64)
    _pack(indices, _symbol_bits(size), depth, keys)
    return _grown(keys[depth:], size, depth)._replace(skipped=depth)


def grow_over(contexts: Iterable[NDArray[Any]], indices: Indices, size: int) -> Suffixes:
    """As `grow`, where a position's past is its symbol in each of up to `deepest` `contexts`."""
    keys, depth = np.zeros(indices.size, np.int64), -1
    for symbols in itertools.chain(contexts, [indices]):
        keys, depth = keys << _symbol_bits(size) | symbols, depth + 1
    return _grown(keys, size, depth)


def deepest(size: int) -> int:
    """The length of the longest context that is counted, over an alphabet of this size."""
    return min(MAX_DEPTH, _KEY_BITS // _symbol_bits(size) - 1)


def _symbol_bits(size: int) -> int:
    return max(1, (size - 1).bit_length())


def _grown(keys: NDArray[np.int64], size: int, depth: int) -> Suffixes:
    width = _symbol_bits(size)
    keys.sort()
    advance(0)
    nodes = np.zeros((min(_MOST_NODES, 4 * keys.size) + size, 5), np.int64)
    least = max(_LEAST_COUNT, math.ceil(keys.size * _LEAST_SHARE))
    nodes = nodes[: _split(keys, width, depth, least, len(nodes) - size, nodes)]
    keys &= (1 << width) - 1
    parents, edges, depths = (nodes[:, each].copy() for each in (_PARENT, _EDGE, _DEPTH))
    return Suffixes(parents, edges, depths, _count(nodes, keys, size), 0)


def _count(nodes: NDArray[np.int64], symbols: NDArray[np.int64], size: int) -> SparseCounts:
    """Count the leaves' symbols, and add them up from the deepest level to the root."""
    parents = nodes[:, _PARENT]
    leaves = np.flatnonzero(np.bincount(parents[1:], minlength=len(nodes)) == 0)
    leaves = leaves[np.argsort(nodes[leaves, _FIRST])]
    rows = np.repeat(leaves, nodes[leaves, _BEYOND] - nodes[leaves, _FIRST])
    own = counted(rows, symbols, (len(nodes), size))
    own_rows, bounds = own.rows, np.searchsorted(nodes[:, _DEPTH], np.arange(nodes[-1, _DEPTH] + 2))
    levels: list[SparseCounts] = []
    for first, beyond in reversed(list(itertools.pairwise(bounds.tolist()))):
        cells = slice(own.starts[first], own.starts[beyond])
        parts = [(own_rows[cells], own.symbols[cells], own.counts[cells])]
        parts += [(parents[each.rows + beyond], each.symbols, each.counts) for each in levels[-1:]]
        rows, found, weights = map(np.concatenate, zip(*parts, strict=True))
        levels.append(counted(rows - first, found, (beyond - first, size), weights))
        advance(0)
    levels.reverse()
    starts = np.cumsum(np.concatenate([[0], *(np.diff(level.starts) for level in levels)]))
    found = np.concatenate([level.symbols for level in levels])
    return SparseCounts(starts, found, np.concatenate([level.counts for level in levels]), size)


@lean_kernel
def _pack(indices: Indices, width: int, depth: int, keys: NDArray[np.int64]) -> None:
    """Each symbol in the lowest bits, under its past, which has the newest symbol on top."""
    past = 0
    for at in range(indices.size):
        keys[at] = past << width | indices[at]
        past = (signed(indices[at]) << width * depth | past) >> width


@lean_kernel
def _split(
    keys: NDArray[np.int64], width: int, depth: int, least: int, most: int, nodes: NDArray[np.int64]
) -> int:
    """Fill in the nodes, breadth first, until there are `most`; return their number."""
    nodes[0, _BEYOND], count, node, mask = keys.size, 1, 0, (1 << width) - 1
    while node < count < most:
        first, beyond = nodes[node, _FIRST], nodes[node, _BEYOND]
        shift = width * (depth - nodes[node, _DEPTH])
        if shift and beyond - first >= least and _varied(keys, first, beyond, mask):
            while first < beyond:
                stop = _end_of_run(keys, first, beyond, shift)
                nodes[count, _FIRST], nodes[count, _BEYOND] = first, stop
                nodes[count, _PARENT], nodes[count, _EDGE] = node, keys[first] >> shift & mask
                nodes[count, _DEPTH] = nodes[node, _DEPTH] + 1
                count, first = count + 1, stop
        node += 1
    return count


@inlined
def _varied(keys: NDArray[np.int64], first: int, beyond: int, mask: int) -> bool:
    """Whether more than one symbol follows a context. If not, no longer one can do better."""
    at = first + 1
    while at < beyond and not (keys[at] ^ keys[first]) & mask:
        at += 1
    return at < beyond


@inlined
def _end_of_run(keys: NDArray[np.int64], first: int, beyond: int, shift: int) -> int:
    prefix = keys[first] >> shift
    while beyond - first > 1:
        middle = (first + beyond) >> 1
        first, beyond = (middle, beyond) if keys[middle] >> shift == prefix else (first, middle)
    return beyond
