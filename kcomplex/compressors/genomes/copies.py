"""Pointers to earlier copies of the latest bases, on either strand, followed through mutations."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.hash_table import scramble
from kcomplex.runtime.jit import inlined, signed
from kcomplex.runtime.lanes import prefetch

POINTERS = 6
AT, STEP, MISSES, STATE = range(4)  # STEP is 1 along this strand, -1 along the other, 0 if idle.
RECENT, REVERSED, SLOT, ACTIVE = range(4)

_MEMORY = 32  # Outcomes that a pointer remembers, a bit each.
LOST = 16  # With more misses than this among them, it is given up.
_MOST_MISSES_AT_START = 13


class Copies(NamedTuple):
    """The pointers, and where each word of `length` bases was last seen."""

    pointers: NDArray[np.int64]
    registers: NDArray[np.int64]  # The latest bases, their reverse complement, and bookkeeping.
    places: NDArray[np.uint32]
    length: int


def new_copies(count: int) -> Copies:
    """Empty tables for so many bases."""
    # Words are just long enough that few of them recur by chance.
    length = max(count.bit_length() + 5, 16) // 2
    places = np.zeros(1 << min(count.bit_length() + 1, 24), np.uint32)
    return Copies(np.zeros((POINTERS, 4), np.int64), np.zeros(4, np.int64), places, length)


@inlined
def expected(copies: Copies, which: int, bases: NDArray[np.uint8]) -> int:
    """The base that a pointer predicts."""
    step = signed(copies.pointers[which, STEP])
    return signed(bases[copies.pointers[which, AT]]) ^ (step >> 1 & 3)


@inlined
def misses(outcomes: int) -> int:
    """The number of ones in 32 bits."""
    outcomes -= outcomes >> 1 & 0x55555555
    outcomes = (outcomes & 0x33333333) + (outcomes >> 2 & 0x33333333)
    return ((outcomes + (outcomes >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 255


@inlined
def follow(copies: Copies, bases: NDArray[np.uint8], position: int) -> None:
    """Move the pointers past `bases[position]`, and start one if the latest word is known."""
    pointers, registers, base = copies.pointers, copies.registers, signed(bases[position])
    for which in range(POINTERS if registers[ACTIVE] else 0):
        if pointers[which, STEP]:
            missed = 1 if expected(copies, which, bases) != base else 0
            outcomes = (pointers[which, MISSES] << 1 | missed) & (1 << _MEMORY) - 1
            pointers[which, MISSES] = outcomes
            pointers[which, AT] += pointers[which, STEP]
            if misses(outcomes) > LOST or pointers[which, AT] < 0:
                pointers[which, STEP] = pointers[which, AT] = 0
                registers[ACTIVE] -= 1

    # A word and its reverse complement share a slot. It is read a base late, once it is in cache.
    slot, turned = registers[SLOT] >> 1, registers[SLOT] & 1
    seen = signed(copies.places[slot])
    copies.places[slot] = position << 1 | turned
    if seen >> 1 > copies.length + 1:
        step = -1 if (seen ^ turned) & 1 else 1
        _start(copies, bases, position, (seen >> 1) + (1 if step > 0 else -copies.length - 2), step)
    recent = (registers[RECENT] << 2 | base) & (1 << 2 * copies.length) - 1
    reverse = registers[REVERSED] >> 2 | (3 - base) << 2 * copies.length - 2
    slot = scramble(min(recent, reverse)) >> 12 & copies.places.size - 1
    prefetch(copies.places, slot)
    registers[RECENT], registers[REVERSED] = recent, reverse
    registers[SLOT] = slot << 1 | (1 if reverse < recent else 0)


@inlined
def _start(copies: Copies, bases: NDArray[np.uint8], position: int, at: int, step: int) -> None:
    """Point at `at`, in place of the worst pointer, if the bases before it agree well enough."""
    pointers, worst, most = copies.pointers, 0, -1
    outcomes = 0
    for back in range(_MEMORY):
        there = at - step * (back + 1)
        known = 0 <= there <= position and back <= position
        if not known or signed(bases[there]) ^ (step >> 1 & 3) != bases[position - back]:
            if back < copies.length:
                return
            outcomes |= 1 << back
        if back == 0:
            for which in range(POINTERS):
                if pointers[which, AT] == at and pointers[which, STEP] == step:
                    return
    for which in range(POINTERS):
        count = misses(pointers[which, MISSES]) if pointers[which, STEP] else _MEMORY
        if count > most:
            worst, most = which, count
    if misses(outcomes) < min(most, _MOST_MISSES_AT_START):
        copies.registers[ACTIVE] += 0 if pointers[worst, STEP] else 1
        pointers[worst, AT], pointers[worst, STEP], pointers[worst, MISSES] = at, step, outcomes
