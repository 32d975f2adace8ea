"""Two pointers to where the latest bytes occurred before, each predicting the next byte.

The long one follows a repeat through occasional differences. The short one jumps to the most
recent occurrence of a few bytes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.mixing.features import F
from kcomplex.numerics.hash_table import hashed
from kcomplex.runtime.jit import inlined, signed
from kcomplex.runtime.lanes import prefetch

POINTERS = 2
TRUST_LEVELS = 64
AT, LENGTH, _MISSES, _KEY = range(4)

_CHECKED_BYTES = 40  # How far back a candidate is compared.
_MAX_MISSES = 8
_LENGTH_LEVELS = np.searchsorted(
    [1, 2, 4, 6, 8, 10, 12, 16, 20, 24, 32, 48, 96, 192], np.arange(256), side="right"
).astype(np.uint8)


class Matches(NamedTuple):
    """The pointers, and for each the last position of every hashed context."""

    pointers: NDArray[np.int64]
    positions: NDArray[np.uint32]


def new_matches(size_bytes: int) -> Matches:
    """Empty tables for data of this size."""
    entries = 1 << min(22, (2 * size_bytes).bit_length())
    return Matches(np.zeros((POINTERS, 4), np.int64), np.zeros((POINTERS, entries), np.uint32))


@inlined
def note_matches(
    matches: Matches, f: NDArray[np.uint32], history: NDArray[np.uint8], position: int, sparse: bool
) -> None:
    """Move the pointers past `history[position - 1]`. A `sparse` alphabet needs longer keys."""
    # A key's last byte is added last, so that an encoder can fetch the next slot a byte early.
    long_key = hashed(hashed(f[F.ORDER4], position & 0), signed(f[F.BYTES5TO8] & 0xFFFFFF))
    short_key = hashed(f[F.ORDER3], position & 0)
    if sparse:
        short_key = hashed(hashed(f[F.ORDER4], position & 0), signed(f[F.BYTES5TO8]))
        short_key = hashed(short_key, signed(f[F.BYTES9TO12] & 0xFFFFFF))
        long_key = hashed(hashed(short_key, signed(f[F.BYTES9TO12])), signed(f[F.BYTES13TO16]))
    mask = matches.positions.shape[1] - 1
    for which in range(POINTERS):
        pointer = matches.pointers[which]
        at, length, misses = pointer[AT], pointer[LENGTH], pointer[_MISSES]
        if at:
            hit = history[at] == history[position - 1]
            length = length + 1 if hit else 0
            misses = (misses if length < 16 else 0) if hit else misses + 1
            at = at + 1 if misses <= _MAX_MISSES else 0
        slot = hashed(pointer[_KEY], signed(history[position - 1])) & mask
        pointer[_KEY] = short_key if which else long_key
        upcoming = hashed(pointer[_KEY], signed(history[position])) & mask
        prefetch(matches.positions[which], upcoming)
        candidate = signed(matches.positions[which, slot])
        matches.positions[which, slot] = position
        if candidate and candidate != at and (which or length < _CHECKED_BYTES):
            agreed = _agreement(history, candidate, position)
            if agreed >= 4 and (which or agreed > length):
                at, length, misses = candidate, agreed, 0
        pointer[AT], pointer[LENGTH], pointer[_MISSES] = at, length, misses
        trust = 1 + _LENGTH_LEVELS[min(length, 255)] + 16 * min((misses + 1) >> 1, 3)
        f[F.LONG_BYTE.value + 2 * which] = history[at] if at else 0
        f[F.LONG_TRUST.value + 2 * which] = trust if at else 0


@inlined
def _agreement(history: NDArray[np.uint8], earlier: int, later: int) -> int:
    length, limit = 0, min(earlier, _CHECKED_BYTES)
    while length < limit and history[earlier - 1 - length] == history[later - 1 - length]:
        length += 1
    return length
