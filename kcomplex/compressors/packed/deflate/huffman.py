"""Deflate's alphabets (RFC 1951), and the Huffman codes that zlib and gzip would choose.

A token is `length << 16 | distance`, and a literal has length 1. A dynamic block's header is an
array: its three counts, the lengths of the code for code lengths in their order of sending, and
then each symbol of that code as `extra << 5 | symbol`.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Integers
from kcomplex.runtime.jit import inlined, kernel, signed

Tokens: TypeAlias = NDArray[np.int32]
Octets: TypeAlias = NDArray[np.uint8]

LITERAL = 1 << 16
END_OF_BLOCK = 256
DISTANCES, SYMBOLS = 288, 320  # One array holds both alphabets; the distances' begins at 288.
MAX_BITS = 15
REPEAT, ZEROS, MANY_ZEROS = 16, 17, 18
SENDING_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
FIRST_RUN = 3 + len(SENDING_ORDER)
RUN_BITS = np.array([0] * 16 + [2, 3, 7])
LEAST_RUNS = np.array([1] * 16 + [3, 3, 11])
FIXED_LENGTHS = np.repeat([8, 9, 7, 8, 5], [144, 112, 24, 8, 32])

_LENGTH_BITS = np.maximum(np.arange(28) // 4 - 1, 0)
_DISTANCE_BITS = np.maximum(np.arange(30) // 2 - 1, 0)
EXTRA_BITS, BASES = np.zeros((2, SYMBOLS), np.int64)
EXTRA_BITS[257:285], EXTRA_BITS[DISTANCES:318] = _LENGTH_BITS, _DISTANCE_BITS
BASES[257:286] = *(3 + np.cumsum(1 << _LENGTH_BITS) - (1 << _LENGTH_BITS)), 258
BASES[DISTANCES:318] = 1 + np.cumsum(1 << _DISTANCE_BITS) - (1 << _DISTANCE_BITS)
LENGTH_SYMBOLS = 256 + np.searchsorted(BASES[257:286], np.arange(259), "right")
_DISTANCE_SYMBOLS: Integers = 287 + np.searchsorted(
    BASES[DISTANCES:318], np.array([*range(1, 257), *range(1, 32769, 128)]), "right"
)


@inlined
def distance_symbol(distance: int) -> int:
    """The symbol of a distance, counted from DISTANCES."""
    return int(_DISTANCE_SYMBOLS[distance - 1 if distance <= 256 else 256 + (distance - 1 >> 7)])


@kernel
def canonical_codes(lengths: Integers) -> Integers:
    """The codewords of these lengths, with their bits in the order of writing."""
    codes, following = np.zeros(lengths.size, np.int64), np.zeros(MAX_BITS + 2, np.int64)
    for length in lengths:
        following[length + 1] += length > 0
    for length in range(1, MAX_BITS + 1):
        following[length] = following[length] + following[length - 1] << 1
    for symbol in range(lengths.size):
        length = lengths[symbol]
        for place in range(length):
            codes[symbol] = codes[symbol] << 1 | following[length] >> place & 1
        following[length] += 1
    return codes


@inlined
def _sift_down(heap: Integers, size: int, keys: Integers, place: int) -> None:
    node = heap[place]
    while 2 * place <= size:
        child = 2 * place
        if child < size and keys[heap[child + 1]] <= keys[heap[child]]:
            child += 1
        if keys[node] <= keys[heap[child]]:
            break
        heap[place], place = heap[child], child
    heap[place] = node


@kernel
def code_lengths(counts: Integers, most_bits: int) -> Integers:
    """Huffman's code lengths, with ties broken and long codes shortened as zlib does."""
    leaves, size, highest = counts.size, 0, -1
    work = np.zeros((6, 2 * leaves + MAX_BITS), np.int64)
    heap, keys, parents, merged, depths, tally = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    for symbol in range(leaves):
        if counts[symbol]:
            size += 1
            heap[size], keys[symbol], highest = symbol, counts[symbol] << 8, symbol
    while size < 2:  # A code has at least two words.
        size += 1
        heap[size] = highest + 1 if highest < 2 else 0
        keys[heap[size]], highest = 1 << 8, max(highest, heap[size])
    for place in range(size // 2, 0, -1):
        _sift_down(heap, size, keys, place)
    done = 0
    for node in range(leaves, leaves + size - 1):  # A key is a count, and then a height.
        first, heap[1] = heap[1], heap[size]
        size -= 1
        _sift_down(heap, size, keys, 1)
        second, heap[1] = heap[1], node
        height = max(keys[first] & 255, keys[second] & 255) + 1
        keys[node] = (keys[first] >> 8) + (keys[second] >> 8) << 8 | height
        parents[first] = parents[second] = node
        merged[done], merged[done + 1] = first, second
        done += 2
        _sift_down(heap, size, keys, 1)
    too_deep = 0
    for place in range(done - 1, -1, -1):
        node = merged[place]
        too_deep += depths[parents[node]] == most_bits
        depths[node] = min(depths[parents[node]] + 1, most_bits)
        tally[depths[node]] += node < leaves
    if too_deep:
        for _ in range((too_deep + 1) // 2):
            bits = most_bits - 1
            while not tally[bits]:
                bits -= 1
            tally[bits] -= 1
            tally[bits + 1] += 2
            tally[most_bits] -= 1
        bits = most_bits
        for place in range(done):
            if merged[place] < leaves:
                while not tally[bits]:
                    bits -= 1
                depths[merged[place]] = bits
                tally[bits] -= 1
    return np.asarray(depths[:leaves])


@kernel
def symbol_counts(content: Octets, start: int, tokens: Tokens) -> Integers:
    """How often a block that begins at `start` uses each symbol."""
    counts = np.zeros(SYMBOLS, np.int64)
    counts[END_OF_BLOCK] = 1
    for token in tokens:
        if token == LITERAL:
            counts[content[start]] += 1
        else:
            counts[LENGTH_SYMBOLS[token >> 16]] += 1
            counts[distance_symbol(token & 0xFFFF)] += 1
        start += token >> 16
    return counts


def usual_lengths(content: Octets, start: int, tokens: Tokens) -> Integers:
    """The code lengths that zlib would give a block's symbols."""
    counts = symbol_counts(content, start, tokens)
    halves = counts[:DISTANCES], counts[DISTANCES:]
    return np.concatenate([code_lengths(half, MAX_BITS) for half in halves])


@kernel
def usual_header(lengths: Integers) -> Integers:
    """The header in which zlib would send these code lengths."""
    header, counts = np.zeros(FIRST_RUN + SYMBOLS, np.int64), np.zeros(len(RUN_BITS), np.int64)
    size = FIRST_RUN
    for half in range(2):
        first, stop = half * DISTANCES, SYMBOLS if half else DISTANCES
        while stop > (first + 1 if half else END_OF_BLOCK + 1) and not lengths[stop - 1]:
            stop -= 1
        header[half], at = stop - first, first
        while at < stop:
            symbol, run = lengths[at], 1
            while at + run < stop and run < (6 if symbol else 138) and lengths[at + run] == symbol:
                run += 1
            if run < 3 or (symbol and (at == first or lengths[at - 1] != symbol)):
                run = 1
            else:
                symbol = REPEAT if symbol else ZEROS if run < 11 else MANY_ZEROS
            header[size] = run - LEAST_RUNS[symbol] << 5 | symbol
            counts[symbol] += 1
            at, size = at + run, size + 1
    run_lengths, header[2] = code_lengths(counts, signed(7)), 4
    for place in range(len(SENDING_ORDER)):
        header[3 + place] = run_lengths[SENDING_ORDER[place]]
        if header[3 + place]:
            header[2] = max(header[2], place + 1)
    return header[:size]


@kernel
def header_lengths(header: Integers) -> tuple[Integers, Integers]:
    """The code lengths that a header sends, and those of the code that it sends them in."""
    lengths, run_lengths = np.zeros(SYMBOLS, np.int64), np.zeros(len(RUN_BITS), np.int64)
    for place in range(len(SENDING_ORDER)):
        run_lengths[SENDING_ORDER[place]] = header[3 + place]
    sent = length = 0
    for run in header[FIRST_RUN:]:
        symbol = run & 31
        length = symbol if symbol < REPEAT else length if symbol == REPEAT else 0
        for _ in range(LEAST_RUNS[symbol] + (run >> 5)):
            lengths[sent if sent < header[0] else sent - header[0] + DISTANCES] = length
            sent += 1
    return lengths, run_lengths
