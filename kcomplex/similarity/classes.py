"""A table of phrases for each class, and the evidence that they give about a new item.

Each class gets two figures, both against a code for the item's phrases that pools all the examples:

- The bits that the class's own code saves. This is the sharper among many classes, but it favours
  those with the most examples, which have seen the most phrases.
- The bits that the pool loses without the class, over what any class of its size would be worth.
  This is fair to small classes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import lean_kernel
from kcomplex.similarity.bags import (
    KIND_BITS,
    KIND_SHIFT,
    KINDS,
    MAX_OWNERS,
    OWNER_BITS,
    WEIGHT_BITS,
    WEIGHT_UNIT,
    run_starts,
)

FIGURES = 4  # The bits lost on each of the two groups of phrases, and then the bits saved.
_POOLED_ODDS = 0.5  # In a class's code, the pool's weight against that of the class's own table.
_WEIGHTS, _OWNERS, _KINDS = (1 << WEIGHT_BITS) - 1, MAX_OWNERS - 1, (1 << KIND_BITS) - 1
_KIND_WEIGHTS = np.array([kind.weight for kind in KINDS], np.float64)
_KIND_GROUPS = np.array([kind.group for kind in KINDS])
_PRIOR_COUNT = WEIGHT_UNIT  # Every phrase has been seen once more, shared among the classes.
_LARGEST_SHARE = 1 - 1e-6


class PhraseTable(NamedTuple):
    """How much each class has used each phrase. It is all integers, so order cannot matter."""

    keys: NDArray[np.int64]  # Sorted: entries without their weights, owned by classes.
    counts: NDArray[np.uint32]
    totals: NDArray[np.int64]  # By class and kind, for the classes so far.


def tabulate(entries: NDArray[np.int64], labels: NDArray[np.int64]) -> PhraseTable:
    """The table of a batch's entries, given the class of each of its items."""
    owners = entries >> WEIGHT_BITS & _OWNERS
    entries = entries + ((labels - np.arange(labels.size)) << WEIGHT_BITS)[owners]
    entries.sort()
    keys, counts = _summed(entries >> WEIGHT_BITS, (entries & _WEIGHTS).astype(np.uint32))
    cells = (keys & _OWNERS) * len(KINDS) + (keys >> OWNER_BITS & _KINDS)
    totals = np.bincount(cells, counts, (int(labels.max()) + 1) * len(KINDS))
    return PhraseTable(keys, counts, totals.astype(np.int64).reshape(-1, len(KINDS)))


def merged(tables: list[PhraseTable]) -> PhraseTable:
    """The sum of one or more tables."""
    if len(tables) == 1:
        return tables[0]
    keys = np.concatenate([table.keys for table in tables])
    order = np.argsort(keys, kind="stable")  # It merges sorted runs in linear time.
    counts = np.concatenate([table.counts for table in tables])
    totals = np.zeros((max(len(table.totals) for table in tables), len(KINDS)), np.int64)
    for table in tables:
        totals[: len(table.totals)] += table.totals
    return PhraseTable(*_summed(keys[order], counts[order]), totals)


def without(table: PhraseTable, part: PhraseTable) -> PhraseTable:
    """A table less a part that went into it."""
    counts, totals = table.counts.copy(), table.totals.copy()
    counts[np.searchsorted(table.keys, part.keys)] -= part.counts
    totals[: len(part.totals)] -= part.totals
    return PhraseTable(table.keys, counts, totals)


def evidence(
    table: PhraseTable, examples: int, entries: NDArray[np.int64], items: int
) -> NDArray[np.float64]:
    """The figures by item and class, over the root of the item's size, as chance spreads them."""
    shares = np.minimum(table.totals / np.maximum(table.totals.sum(axis=0), 1), _LARGEST_SHARE)
    found, sizes = np.zeros((items, len(shares), FIGURES)), np.zeros(items)
    # A table that was loaded from disk may be read-only, and one signature serves both.
    arrays = table.keys.view(), table.counts.view(), entries.view()
    for array in arrays:
        array.flags.writeable = False
    _add_evidence(*arrays, shares, -np.log1p(-shares), examples, found, sizes)
    return np.asarray(found / np.sqrt(np.maximum(sizes, 1))[:, None, None])


def _summed(
    keys: NDArray[np.int64], counts: NDArray[np.uint32]
) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    starts = run_starts(keys)
    return keys[starts], np.add.reduceat(counts, starts, dtype=np.uint32)


@lean_kernel
def _add_evidence(
    keys: NDArray[np.int64],
    counts: NDArray[np.uint32],
    entries: NDArray[np.int64],
    shares: NDArray[np.float64],
    expected_losses: NDArray[np.float64],
    examples: int,
    found: NDArray[np.float64],
    sizes: NDArray[np.float64],
) -> None:
    start = first = 0
    while start < entries.size:
        phrase, end = entries[start] >> KIND_SHIFT, start
        kind = phrase & _KINDS
        unit = _KIND_WEIGHTS[kind] / WEIGHT_UNIT
        while end < entries.size and entries[end] >> KIND_SHIFT == phrase:
            sizes[entries[end] >> WEIGHT_BITS & _OWNERS] += unit * (entries[end] & _WEIGHTS)
            end += 1
        # Gallop, since one short item meets few of a large table's phrases.
        step = 1
        while step:
            behind = first + step <= keys.size and keys[first + step - 1] >> OWNER_BITS < phrase
            first, step = (first + step, 2 * step) if behind else (first, step // 2)
        last, pooled = first, 0.0
        while last < keys.size and keys[last] >> OWNER_BITS == phrase:
            last, pooled = last + 1, pooled + counts[last]
        for at in range(first, last):
            if not counts[at]:
                continue
            label, seen = keys[at] & _OWNERS, pooled + _PRIOR_COUNT
            rest = seen - counts[at] - _PRIOR_COUNT * shares[label, kind]
            # A class that lacks the phrase would still get this much from the prior count.
            lost = math.log(seen / rest) / expected_losses[label, kind] - _PRIOR_COUNT / seen
            lost *= math.sqrt(math.log(1 + WEIGHT_UNIT * examples / pooled))  # Rare is telling.
            saved = math.log1p(counts[at] / (shares[label, kind] * seen * _POOLED_ODDS))
            for entry in entries[start:end]:
                figures = found[entry >> WEIGHT_BITS & _OWNERS, label]
                figures[_KIND_GROUPS[kind]] += lost * unit * (entry & _WEIGHTS)
                figures[_KIND_GROUPS[kind] + 2] += saved * unit * (entry & _WEIGHTS)
        start, first = end, last
