"""An item's dictionary: the phrases that are cheaper to name than to spell, each with a weight.

Spelling a phrase by the item's own letter frequencies says how often chance alone would bring it
up. Only a phrase that beats chance gets a weight, so unrelated noise has next to nothing in
common, whatever its alphabet and length. Repeats add only logarithmically, as in a real code.

Of a long item a sample of each length's phrases is kept, by their hashes, so items sample alike.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import Data
from kcomplex.numerics.hashing import extended, leaving_factor, phrase_name, rolled
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import advance
from kcomplex.similarity.readings import (
    Symbols,
    Tokeniser,
    array_readings,
    as_bases,
    as_text,
    dna_readings,
    letters,
)

# An entry is one integer: from the top, the phrase's name, room for its item's place in a tile,
# the number of times that its kind of phrase was halved by sampling, and its weight.
WEIGHT_BITS, HALVING_BITS, PLACE_BITS = 11, 5, 9
PLACE_SHIFT = WEIGHT_BITS + HALVING_BITS
NAME_SHIFT = PLACE_SHIFT + PLACE_BITS
_WEIGHT_UNIT = 16

_PIECE = 1 << 20  # Symbols that are counted at a time. Phrases across two pieces are lost.
_LETTER_SLOTS = 1 << 16
_PRIORITIES = 1 << 31  # A phrase's priority, from its hash, says whether it is in a sample.
_TELLING_BITS = 24.0  # Longer phrases say the same thing again, and so weigh less.


class PhraseLengths(NamedTuple):
    """The phrases that are taken from one reading."""

    lengths: tuple[int, ...]
    all_up_to: int  # Longer phrases overlap so much that a share of them will do.
    most_phrases: int  # Of each length. More are sampled, by their hashes.
    sure_bits: float = 4  # A phrase that saves this much is no accident, and has its full weight.
    letter_weight: float = 0.15  # Single letters never beat their own frequencies.


_TEXT = {
    Tokeniser.LETTERS: PhraseLengths((1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 64, 256), 8, 1 << 14)
}
# Distant relatives share little beyond chance, so DNA gets larger samples and a lower bar.
_DNA = {
    Tokeniser.LETTERS: PhraseLengths((1, 4, 8, 9, 10, 12, 16, 24, 48), 12, 1 << 16, sure_bits=2),
    Tokeniser.CODONS: PhraseLengths((4, 5), 8, 1 << 16, sure_bits=2),
}
_ARRAY = {
    **_TEXT,
    Tokeniser.STEPS: PhraseLengths((1, 2, 3, 4, 8), 8, 1 << 14, letter_weight=0.5),
    Tokeniser.OFFSETS: PhraseLengths((1, 2, 3), 8, 1 << 14, letter_weight=0.5),
    Tokeniser.BANDS: PhraseLengths((2, 3, 4, 6, 8, 16, 32), 8, 1 << 14),
}


class Dictionary(NamedTuple):
    """What is kept of an item."""

    entries: NDArray[np.int64]
    size: int  # The sum of the squared weights: the item's overlap with itself.


class _PhraseCounts(NamedTuple):
    """A hash table for each phrase length, with a row in each of these arrays."""

    names: NDArray[np.int64]
    counts: NDArray[np.int32]  # Zero in a free slot.
    spelt_bits: NDArray[np.float32]
    lengths: NDArray[np.int64]
    thresholds: NDArray[np.int64]  # Phrases are kept whose priority is lower, once halved.
    halvings: NDArray[np.int64]
    filled: NDArray[np.int64]


def dictionary(item: object) -> Dictionary:
    """Model one item, a piece at a time, in tables of bounded size."""
    content = as_text(item)
    size = content.values.size if isinstance(content, Data) else len(content)
    tables: dict[tuple[Tokeniser, PhraseLengths], _PhraseCounts] = {}
    seen: dict[tuple[Tokeniser, PhraseLengths], int] = {}
    for start in range(0, size, _PIECE):
        plans, readings = _readings(content, slice(start, start + _PIECE))
        for tokeniser, symbols in readings:
            key = tokeniser, plans[tokeniser]
            if key not in tables:
                tables[key] = _new_table(plans[tokeniser], size * (2 if plans is _DNA else 1))
            seen[key] = seen.get(key, 0) + symbols.size
            _count(tables[key], tokeniser, symbols)
        if size > _PIECE:
            advance(_PIECE / size)
    parts = [_weighed(table, key[1], seen[key]) for key, table in tables.items()]
    entries = np.concatenate([np.zeros(0, np.int64), *(part.entries for part in parts)])
    return Dictionary(entries, sum(part.size for part in parts))


def _readings(
    content: str | Data, piece: slice
) -> tuple[dict[Tokeniser, PhraseLengths], Iterator[tuple[Tokeniser, Symbols]]]:
    if isinstance(content, Data):
        return _ARRAY, array_readings(content.values.reshape(-1)[piece])
    if bases := as_bases(content[piece]):
        return _DNA, dna_readings(bases)
    return _TEXT, iter([(Tokeniser.LETTERS, letters(content[piece]))])


def _new_table(plan: PhraseLengths, size: int) -> _PhraseCounts:
    lengths = np.array(plan.lengths)
    # A table is at most half full.
    shape = lengths.size, 2 << (min(size, plan.most_phrases) - 1).bit_length()
    return _PhraseCounts(
        np.empty(shape, np.int64),
        np.zeros(shape, np.int32),
        np.empty(shape, np.float32),
        lengths,
        np.minimum(_PRIORITIES, _PRIORITIES * plan.all_up_to // lengths),
        *np.zeros((2, lengths.size), np.int64),
    )


def _count(table: _PhraseCounts, tokeniser: Tokeniser, symbols: Symbols) -> None:
    slots = symbols & (_LETTER_SLOTS - 1)
    spelt_bits = np.zeros(symbols.size + 1)
    np.cumsum(np.log2(symbols.size / np.bincount(slots)[slots]), out=spelt_bits[1:])
    _count_phrases(table, tokeniser.value, symbols.astype(np.int64), spelt_bits)


@lean_kernel
def _count_phrases(
    table: _PhraseCounts, salt: int, symbols: NDArray[np.int64], spelt_bits: NDArray[np.float64]
) -> None:
    for row in range(table.lengths.size):
        length = table.lengths[row]
        leaving, state = leaving_factor(length), 0
        threshold = table.thresholds[row] >> table.halvings[row]
        for end in range(symbols.size):
            start = end + 1 - length
            state = rolled(state, symbols, end, length, leaving)
            name = phrase_name(state, salt + (length << 8))
            if start >= 0 and _priority(name) < threshold:
                _add(table, row, name, 1, spelt_bits[end + 1] - spelt_bits[start])
                while 2 * table.filled[row] > table.names.shape[1]:
                    table.halvings[row] += 1
                    threshold >>= 1
                    _thin(table, row, threshold)


@inlined
def _priority(name: int) -> int:
    return (extended(name, 0) >> 32) & (_PRIORITIES - 1)


@inlined
def _add(table: _PhraseCounts, row: int, name: int, count: int, spelt_bits: float) -> None:
    last = table.names.shape[1] - 1
    slot = (name >> NAME_SHIFT) & last
    while table.counts[row, slot] and table.names[row, slot] != name:
        slot = (slot + 1) & last
    if not table.counts[row, slot]:
        table.names[row, slot], table.spelt_bits[row, slot] = name, spelt_bits
        table.filled[row] += 1
    table.counts[row, slot] += count


@inlined
def _thin(table: _PhraseCounts, row: int, threshold: int) -> None:
    """Take out each phrase and put back those kept. Starting at a free slot breaks no chain."""
    slots, first = table.names.shape[1], 0
    while table.counts[row, first]:
        first += 1
    for step in range(slots):
        slot = (first + step) & (slots - 1)
        name, count = table.names[row, slot], signed(table.counts[row, slot])
        if count:
            table.counts[row, slot] = 0
            table.filled[row] -= 1
            if _priority(name) < threshold:
                _add(table, row, name, count, float(table.spelt_bits[row, slot]))


def _weighed(table: _PhraseCounts, plan: PhraseLengths, size: int) -> Dictionary:
    slots = np.flatnonzero(table.counts.reshape(-1) > 0)
    counts = table.counts.take(slots).astype(np.float32)
    spelt_bits = table.spelt_bits.take(slots)
    naming_bits = math.log2(size) - np.log2(counts)
    weights = np.clip((spelt_bits - naming_bits) / plan.sure_bits, 0, 1)
    if plan.lengths[0] == 1:
        weights[: table.filled[0]] = plan.letter_weight
    weights *= np.log2(1 + counts)
    kept = np.repeat((table.thresholds / _PRIORITIES).astype(np.float32), table.filled)
    weights *= np.sqrt(_TELLING_BITS / (np.maximum(spelt_bits, _TELLING_BITS) * kept))
    whole = np.minimum(_WEIGHT_UNIT * weights + 0.5, (1 << WEIGHT_BITS) - 1).astype(np.int64)
    halvings = np.repeat(table.halvings, table.filled)
    names = table.names.take(slots) & -(1 << NAME_SHIFT)
    entries = names | halvings << WEIGHT_BITS | whole
    return Dictionary(entries[whole > 0], int((whole * whole << halvings).sum()))
