"""The hash table of counters.

A bucket holds a header (a check on the context, and a count of uses) and the counters of up to
seven nodes of the tree. Two buckets share a cache line, and a context may take either. While a byte
is coded its buckets are open: transposed, so that one vector holds a node's counter for every lane.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, unsigned
from kcomplex.runtime.lanes import (
    BUCKET_WORDS,
    WIDTH,
    Lanes,
    aligned_zeros,
    buckets_to_rows,
    gather,
    if_below,
    load,
    prefetch,
    rows_to_buckets,
    store,
)

OPEN_WORDS = BUCKET_WORDS * WIDTH


class Buckets(NamedTuple):
    """The table, and for each group of WIDTH open buckets their slots and rows."""

    table: NDArray[np.uint32]
    slots: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    wanted: NDArray[np.uint32]  # Cache lines to prefetch.


def new_buckets(table_bits: int, groups: int) -> Buckets:
    """An empty table of 2^table_bits words, with room to open `groups` of buckets at once."""
    words = aligned_zeros((1 << table_bits) + groups * (OPEN_WORDS + WIDTH) + WIDTH, np.uint32)
    rows, slots = 1 << table_bits, (1 << table_bits) + groups * OPEN_WORDS
    return Buckets(words[:rows], words[slots:-WIDTH], words[rows:slots], words[-WIDTH:])


@inlined
def fetch_buckets(buckets: Buckets, contexts: Lanes, node: int) -> None:
    """Start to bring into the cache what `open_buckets` will read."""
    store(buckets.wanted, 0, _lines(buckets, _keys(contexts, node)))
    for lane in range(WIDTH):
        prefetch(buckets.table, buckets.wanted[lane])


@inlined
def open_buckets(buckets: Buckets, group: int, contexts: Lanes, node: int) -> None:
    """Open each context's bucket for `node`. A new context takes over the less used of two."""
    key = _keys(contexts, node)
    line = _lines(buckets, key)
    check = (key * 0x6F4F2A35) >> 9 << 8
    left, right = gather(buckets.table, line, 0), gather(buckets.table, line, BUCKET_WORDS)
    # A bucket's claim is -1 if it holds this context, and else its uses.
    left_claim = if_below(left ^ check, 256, -1, left & 255)
    right_claim = if_below(right ^ check, 256, -1, right & 255)
    slot = if_below(right_claim, left_claim, line + BUCKET_WORDS, line)
    header = if_below(right_claim, left_claim, right, left)
    found = if_below(header ^ check, 256, -1, 0)
    rows = buckets.rows[unsigned(group * OPEN_WORDS) :]
    buckets_to_rows(buckets.table, slot, 0, rows, found)
    uses = header & found & 255
    store(rows, 0, check | if_below(uses, 255, uses + 1, uses))
    store(buckets.slots, group * WIDTH, slot)


@inlined
def close_buckets(buckets: Buckets, groups: int) -> None:
    """Write the first `groups` of open buckets back to the table."""
    for group in range(groups):
        rows = buckets.rows[unsigned(group * OPEN_WORDS) :]
        rows_to_buckets(buckets.table, load(buckets.slots, group * WIDTH), 0, rows)


@inlined
def _keys(contexts: Lanes, node: int) -> Lanes:
    key = (contexts + node * 0x3D4D51CB) * 0x2F0B4A87
    return key ^ key >> 16


@inlined
def _lines(buckets: Buckets, key: Lanes) -> Lanes:
    return key * (2 * BUCKET_WORDS) & (buckets.table.size - 1)
