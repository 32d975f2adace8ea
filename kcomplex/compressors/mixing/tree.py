"""The binary tree that spells a byte as a few decisions.

A tree fitted to the data's own byte counts asks about 4.7 questions a letter of English instead
of 8, two a base of DNA, and none about bytes that never occur. It keeps the bytes in a fixed
order in which similar ones are neighbours, so that early questions are about the kind of byte.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform
from kcomplex.coding.coder import Coder, require
from kcomplex.runtime.jit import lean_kernel

BUCKET_NODES = 7  # Nodes whose counters share a hash bucket with its check word.

# Columns of `Tree.nodes`. A node covers the ranks FIRST..LAST and asks "at least SPLIT?".
# CHILD and CHILD + 1 hold its children: a node's index, or ~byte for a leaf.
FIRST, SPLIT, LAST, CHILD, _ONE, BUCKET, PLACE, _FILLED, _DEPTH = range(9)

NUMERIC_ORDER = bytes(range(256))
_LETTERS = b"aeiouyhrlnmwszxcktdpbgfvjq"
_TEXT = b" \n\r\t,.;:!?)]}>\"'`-_/\\|([{<=+*&%$#@^~0123456789" + _LETTERS.upper() + _LETTERS
TEXT_ORDER = bytes(sorted(NUMERIC_ORDER, key=lambda b: _TEXT.find(b) if b < 128 else 256))


class Tree(NamedTuple):
    """Nodes in breadth-first order, and each byte's rank among the leaves (-1 if absent)."""

    nodes: NDArray[np.int32]
    ranks: NDArray[np.int32]
    root: int
    depth: int  # The most decisions that a byte takes.


def code_tree(coder: Coder, counts: NDArray[np.int64], order: bytes) -> Tree:
    """Code the tree that balances `counts` of the bytes, kept in `order`."""
    nodes, ranks = np.zeros((256, 9), np.int32), np.full(256, -1, np.int32)
    scratch = np.zeros((3, 257), np.int64)
    in_order = np.frombuffer(order, np.uint8)
    leaves = _code_leaves(coder.tape(512), counts, in_order, ranks, scratch)
    require(leaves, "an alphabet is empty")
    _code_splits(coder.tape(256), nodes[: leaves - 1], scratch)
    root = 0 if leaves > 1 else ~int(scratch[0, 0])
    return Tree(nodes[: leaves - 1], ranks, root, int(nodes[leaves - 2, _DEPTH]) + 1)


@functools.cache
def standard_tree(order: bytes) -> Tree:
    """A tree over all bytes, for data too short to pay for its own."""
    counts = np.ones(256, np.int64)
    if order == TEXT_ORDER:
        # Rough shares in prose and program text, by tier.
        tiers = {_TEXT: 12, b"\n,.0123456789": 50, _LETTERS: 25, b"bcdfglmpuwy": 130}
        for members, share in (tiers | {b"ahinorst": 380, b"e": 600, b" ": 1000}).items():
            counts[list(members)] = share
    return code_tree(Coder(), counts, order)


@lean_kernel
def _code_leaves(
    tape: Tape,
    counts: NDArray[np.int64],
    order: NDArray[np.uint8],
    ranks: NDArray[np.int32],
    scratch: NDArray[np.int64],
) -> int:
    """Code which bytes occur. Leave them in `scratch[0]`, their cumulative counts in `[1]`."""
    leaves, before = 0, 0
    seen = scratch[2]
    for byte in order:
        zeros, ones = seen[2 * before], seen[2 * before + 1]
        present = code_bit(tape, 1 if counts[byte] else 0, (ones + 0.4) / (zeros + ones + 0.8))
        seen[2 * before + present] += 1
        before = present
        if present:
            ranks[byte] = leaves
            scratch[0, leaves] = byte
            scratch[1, leaves + 1] = scratch[1, leaves] + counts[byte]
            leaves += 1
    return leaves


@lean_kernel
def _code_splits(tape: Tape, nodes: NDArray[np.int32], scratch: NDArray[np.int64]) -> None:
    leaves, cumulative = scratch[0], scratch[1]
    made = 1
    for index in range(len(nodes)):
        node = nodes[index]
        if index == 0:
            node[LAST] = len(nodes)
        first, last = node[FIRST], node[LAST]
        middle = cumulative[first] + cumulative[last + 1]
        split = first + 1
        while split < last and cumulative[split] + cumulative[split + 1] < middle:
            split += 1
        split = first + 1 + code_uniform(tape, split - first - 1, last - first)
        node[SPLIT] = split
        if nodes[node[BUCKET], _FILLED] == BUCKET_NODES:
            node[BUCKET] = index
        nodes[node[BUCKET], _FILLED] += 1
        node[PLACE] = nodes[node[BUCKET], _FILLED]
        for side in range(2):
            low, high = (split, last) if side else (first, split - 1)
            if low == high:
                node[CHILD + side] = ~leaves[low]
            else:
                node[CHILD + side] = made
                nodes[made, FIRST], nodes[made, LAST] = low, high
                nodes[made, BUCKET], nodes[made, _DEPTH] = node[BUCKET], node[_DEPTH] + 1
                made += 1
