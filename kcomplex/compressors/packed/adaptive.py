"""Adaptive codes for the flags and numbers of a recipe, which are mostly the same again."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform
from kcomplex.coding.coder import Coder
from kcomplex.runtime.jit import inlined, lean_kernel

_DIGITS = 17
MAX_COUNT = (1 << _DIGITS) - 2
_MODELLED_DIGITS = 3  # Numbers of up to so many digits after the first have a chance of their own.
COUNT_CELLS = 2 * (_DIGITS + (2 << _MODELLED_DIGITS))
COUNT_STEPS = _DIGITS + _MODELLED_DIGITS + 1
_PRIOR = 0.3
_MEMORY = 255  # Counts are halved when the rarer value has been seen this often.


@inlined
def code_flag(tape: Tape, counts: NDArray[np.int64], cell: int, bit: int) -> int:
    """Code a bit by the counts of zeros and ones at `cell` and the cell after it."""
    zeros, ones = counts[cell], counts[cell + 1]
    bit = code_bit(tape, bit, (ones + _PRIOR) / (zeros + ones + 2 * _PRIOR))
    if min(zeros, ones) >= _MEMORY:
        counts[cell], counts[cell + 1] = zeros >> 1, ones >> 1
    counts[cell + bit] += 1
    return bit


@lean_kernel
def code_count(tape: Tape, counts: NDArray[np.int64], cell: int, value: int) -> int:
    """Code a number up to MAX_COUNT in an adaptive gamma code, by COUNT_CELLS from `cell` on."""
    number, digits = value + 1, 0
    while digits < _DIGITS - 1:
        if not code_flag(tape, counts, cell + 2 * digits, 1 if number >> digits > 1 else 0):
            break
        digits += 1
    lead = 1 << digits
    if digits > _MODELLED_DIGITS:
        return lead + code_uniform(tape, number - lead, lead) - 1
    coded = 1
    for place in range(digits - 1, -1, -1):
        node = cell + 2 * (_DIGITS + lead + coded)
        coded = 2 * coded + code_flag(tape, counts, node, number >> place & 1)
    return coded - 1


class AdaptiveCoder:
    """A coder that learns, for each key, the values that it has coded under that key."""

    def __init__(self, coder: Coder) -> None:
        self.coder = coder
        self._counts: dict[Hashable, NDArray[np.int64]] = {}
        self._last: dict[Hashable, int] = {}

    def counts(self, key: Hashable, cells: int = COUNT_CELLS) -> NDArray[np.int64]:
        """What has been learnt under a key."""
        if key not in self._counts:
            self._counts[key] = np.zeros(cells, np.int64)
        return self._counts[key]

    def count(self, key: Hashable, value: int = 0) -> int:
        """Code a number in 0..MAX_COUNT that is mostly small."""
        value = 0 if self.coder.decoding else int(value)
        return code_count(self.coder.tape(COUNT_STEPS), self.counts(key), 0, value)

    def difference(self, key: Hashable, value: int, predicted: int) -> int:
        """Code a number that is mostly near `predicted`."""
        change = int(value) - int(predicted)
        folded = self.count(key, 2 * abs(change) - (change > 0))
        return int(predicted) + (-folded // 2 if folded % 2 == 0 else (folded + 1) // 2)

    def number(self, key: Hashable, value: int = 0) -> int:
        """Code a number >= 0 of any size: the key's last, one near it, or a new one."""
        last, value = self._last.get(key, 0), int(value)
        near = abs(value - last) < value >> 3
        way = self.count((key, "way"), 0 if value == last else 1 + near)
        if way == 1:
            digits = self.count((key, "digits"), value.bit_length()) % 128
            lead = 1 << digits >> 1
            last = lead + self.coder.uniform(value - lead, lead) if digits else 0
        elif way:
            last = abs(last + self.coder.integer(value - last))
        self._last[key] = last
        return last
