"""All that the mixer keeps while it runs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.buckets import (
    Buckets,
    new_buckets,
)
from kcomplex.compressors.mixing.features import (
    Memory,
    new_memory,
)
from kcomplex.compressors.mixing.fields import Fields, new_fields
from kcomplex.compressors.mixing.layouts import PARTS, ContextLayout
from kcomplex.compressors.mixing.matches import (
    POINTERS,
    TRUST_LEVELS,
    Matches,
    new_matches,
)
from kcomplex.compressors.mixing.network import (
    Network,
    new_network,
)
from kcomplex.compressors.mixing.refiner import Refiner, new_refiner
from kcomplex.compressors.mixing.tree import Tree
from kcomplex.runtime.lanes import WIDTH

# Up to here the table has four words a byte and lane. Beyond, the usual mixer's has one: that costs
# 0.2% in length, and saves much of the time that the system takes to find and zero the memory.
_ROOMY_WORDS = 1 << 22

# Columns of `Engine.outlooks`; the selectors' values follow them.
SURE, PREDICTIONS = 0, 1
SELECTIONS = PREDICTIONS + 2 * POINTERS

# Columns of `Engine.path`; the match pointers' counters follow them.
BIT, ROW, VOTES = range(3)

# The first weight sets in a sum are picked by the decision at hand, the others by the layout.
OWN_SELECTORS = 4


class Engine(NamedTuple):
    """Everything that the mixer has learnt, and how it looks at the data."""

    network: Network
    refiner: Refiner | None  # Only the large mixer has one.
    buckets: Buckets
    tree: Tree
    memory: Memory
    fields: Fields
    matches: Matches
    vote_counters: NDArray[np.uint32]  # For the first lanes, which are the match pointers'.
    parts: NDArray[np.uint32]  # The features of each lane's context.
    selectors: NDArray[np.uint32]
    contexts: NDArray[np.uint32]  # For an even and an odd position, each lane's hash,
    outlooks: NDArray[np.uint32]  # and what else is known before the byte.
    path: NDArray[np.uint32]  # The decisions about the current byte.
    repeats: NDArray[np.int64]  # How often a sure repeat has ended, and gone on.
    words: bool
    sparse: bool
    period: int
    stride: int


def new_engine(layout: ContextLayout, tree: Tree, size_bytes: int, step: int) -> Engine:
    """An untrained mixer. `step` is the record's length or the lines' period, as `layout` needs."""
    lanes, selectors = layout.parts.size // PARTS, OWN_SELECTORS + layout.selectors.size
    words = 4 * size_bytes * lanes + 256
    if not layout.large:
        words = max(size_bytes * lanes, min(words, _ROOMY_WORDS - 1))
    table_bits = min(layout.max_table_bits, words.bit_length())
    period = step if layout.fields else 0
    return Engine(
        network=new_network(layout.tuning, lanes, selectors, tree.depth),
        refiner=new_refiner(lanes, selectors, tree.depth) if layout.large else None,
        buckets=new_buckets(table_bits, (tree.depth // 3 + 1) * lanes // WIDTH),
        tree=tree,
        memory=new_memory(size_bytes, large=layout.large),
        fields=new_fields(period),
        matches=new_matches(size_bytes),
        vote_counters=np.zeros(POINTERS * TRUST_LEVELS * 4, np.uint32),
        parts=layout.parts,
        selectors=layout.selectors,
        contexts=np.zeros(2 * lanes, np.uint32),
        outlooks=np.zeros((2, SELECTIONS + layout.selectors.size), np.uint32),
        path=np.zeros((tree.depth, VOTES + POINTERS), np.uint32),
        repeats=np.zeros(2, np.int64),
        words=layout.words,
        sparse=layout.sparse,
        period=period,
        stride=step if layout.records else 0,
    )
