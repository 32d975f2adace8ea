"""The default distance, for a tile of pairs at a time: how much two dictionaries overlap.

With c the cosine between them, it is 1 - c / (2 - c): for items of equal size, the share of their
joint phrases that they do not have in common. For unequal sizes, the odds c / (1 - c) are first
multiplied by the root of the sizes' arithmetic mean over their geometric mean, up to √3.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks
from kcomplex.similarity.dictionary import (
    HALVING_BITS,
    NAME_SHIFT,
    PLACE_BITS,
    PLACE_SHIFT,
    WEIGHT_BITS,
    Dictionary,
)

MAX_BLOCK_ITEMS = 1 << PLACE_BITS
_MOST_IMBALANCE = 3.0  # With more allowance, a few common words would be near to every text.
_CHUNK_ENTRIES = 1 << 19  # Each meets at most MAX_BLOCK_ITEMS others.


class DictionaryBlock(NamedTuple):
    """The dictionaries of a few items, merged and sorted by phrase."""

    entries: NDArray[np.int64]
    sizes: NDArray[np.float64]


def as_block(dictionaries: Sequence[Dictionary]) -> DictionaryBlock:
    """Merge up to MAX_BLOCK_ITEMS dictionaries."""
    entries = np.concatenate(
        [each.entries | place << PLACE_SHIFT for place, each in enumerate(dictionaries)]
    )
    entries.sort()
    return DictionaryBlock(entries, np.array([each.size for each in dictionaries], np.float64))


def block_distances(rows: DictionaryBlock, columns: DictionaryBlock) -> NDArray[np.float64]:
    """The distance from each item in one block to each in the other.

    Overlaps are sums of integers, so a pair's is the same in whatever tile it falls.
    """
    overlaps = np.zeros((rows.sizes.size, columns.sizes.size), np.int64)
    # Arrays that came from another process may be read-only, and one signature serves both.
    mine, theirs = rows.entries.view(), columns.entries.view()
    mine.flags.writeable = theirs.flags.writeable = False
    for part in chunks(mine.size, _CHUNK_ENTRIES, share=1):
        chunk = mine[part]
        first = np.searchsorted(theirs, chunk[0] & -(1 << NAME_SHIFT))
        _add_overlaps(chunk, theirs[first:], overlaps)
    geometric = np.maximum(np.sqrt(np.outer(rows.sizes, columns.sizes)), 1)
    cosines = np.minimum(overlaps / geometric, 1)
    # A short item cannot hold most of a long one's phrases, however alike they are. Without an
    # allowance for that it would be nearest to other short items, whatever they say.
    imbalance = np.add.outer(rows.sizes, columns.sizes) / (2 * geometric)
    allowed = cosines * np.sqrt(np.clip(imbalance, 1, _MOST_IMBALANCE))
    shared = allowed / (allowed + (1 - cosines))
    shared[np.ix_(rows.sizes == 0, columns.sizes == 0)] = 1
    return np.asarray(1 - shared / (2 - shared))


@lean_kernel
def _add_overlaps(
    rows: NDArray[np.int64], columns: NDArray[np.int64], overlaps: NDArray[np.int64]
) -> None:
    weights, halvings, places = (1 << WEIGHT_BITS) - 1, (1 << HALVING_BITS) - 1, MAX_BLOCK_ITEMS - 1
    row = column = 0
    while row < rows.size and column < columns.size:
        name, other_name = rows[row] >> NAME_SHIFT, columns[column] >> NAME_SHIFT
        if name != other_name:  # Without a branch on which is behind: that is unpredictable.
            row += name < other_name
            column += name > other_name
            continue
        end = column + 1
        while end < columns.size and columns[end] >> NAME_SHIFT == name:
            end += 1
        while row < rows.size and rows[row] >> NAME_SHIFT == name:
            mine = rows[row]
            sums = overlaps[mine >> PLACE_SHIFT & places]
            for theirs in columns[column:end]:
                # The smaller sample lies within the larger, so it says how much a match stands for.
                scale = max(mine >> WEIGHT_BITS & halvings, theirs >> WEIGHT_BITS & halvings)
                product = (mine & weights) * (theirs & weights)
                sums[theirs >> PLACE_SHIFT & places] += product << scale
            row += 1
        column = end
