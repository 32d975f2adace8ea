"""Hashes for kernels, and a table: rows of (key, value), as many as a power of two."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, signed, unsigned

KEY, VALUE = range(2)
_MULTIPLIER = 0x2545F4914F6CDD1D


@inlined
def scramble(number: int) -> int:
    """A hash of 40 bits. Only unsigned products may wrap in a kernel."""
    return signed(unsigned(number ^ number >> 29) * unsigned(_MULTIPLIER) >> unsigned(24))


@inlined
def find(slots: NDArray[np.int64], key: int) -> int:
    """The slot that holds a key other than 0, or the empty one where it belongs."""
    mask = len(slots) - 1
    slot = scramble(key) >> 12 & mask
    while slots[slot, KEY] != key and slots[slot, KEY] != 0:
        slot = (slot + 1) & mask
    return slot


@inlined
def claim(slots: NDArray[np.int64], key: int) -> int:
    """The slot of a key, which takes an empty one if it is new. The table must not be full."""
    slot = find(slots, key)
    slots[slot, KEY] = key
    return slot


@inlined
def hashed(state: int, value: int) -> int:
    """Fold `value` into a 32-bit hash."""
    mixed = ((signed(state) ^ value) + 1) * 0x2F0B4A87 & 0xFFFFFFFF
    return int(mixed ^ mixed >> 15)
