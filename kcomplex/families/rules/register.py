"""The bits that a linear feedback shift register puts out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.families.rules.repeats import code_ranks
from kcomplex.families.rules.terms import Generator, TermForm, Terms
from kcomplex.runtime.progress import advance

MAX_LENGTH = 512
_SPARE_BITS = 20  # A window must be this much longer than the 2 L bits that fix a register.
_WINDOWS = ((96, 6), (160, 6), (2 * MAX_LENGTH + 32, 1))  # Their width, and how many.
_BRIEF_WINDOWS = ((96, 6), (288, 1))
_MAX_STRIDE = 1 << 14


@dataclass(frozen=True)
class ShiftRegister(Generator):
    """Each bit is the exclusive or of those that lie `lags` before it."""

    lags: tuple[int, ...] = (1,)  # Rising; the last is the register's length.
    seed: bytes = b""

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["ShiftRegister"]:
        if terms.radix != 2:
            return
        bits = terms.digits(2).tobytes()
        for width, windows in _BRIEF_WINDOWS if terms.brief else _WINDOWS:
            for start in range(0, max(len(bits) - width // 2, 1), width)[:windows]:
                window = bits[start : start + width]
                if lags := feedback_lags(window):
                    # The same register with its lags reversed runs backwards, past any exceptions.
                    length, stop = lags[-1], start + len(window)
                    reverse = (*(length - lag for lag in lags[-2::-1]), length)
                    earlier = cls(reverse, window[::-1][:length]).run(terms.frame, stop)
                    yield cls(lags, earlier[::-1][:length].tobytes())
            if len(bits) <= width:
                break

    def code(self, coder: Coder, frame: TermForm) -> "ShiftRegister":
        length = coder.natural(self.lags[-1] - 1) + 1
        require(length <= MAX_LENGTH, "a register is too long")
        taps, seed = None, None
        if not coder.decoding:
            taps, seed = np.isin(np.arange(1, length), self.lags), np.frombuffer(self.seed, "u1")
        lags = 1 + np.flatnonzero(code_ranks(coder, 2, length - 1, taps))
        seed = code_ranks(coder, 2, length, seed).astype(np.uint8)
        return ShiftRegister((*lags.tolist(), length), seed.tobytes())

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        # Squaring is linear over GF(2), so bits `stride` = 2^k apart obey the same recurrence.
        length, lags = self.lags[-1], np.array(self.lags)
        bits = np.zeros(max(count, length) + min(count, _MAX_STRIDE), np.uint8)
        bits[:length] = np.frombuffer(self.seed, np.uint8)
        stride, row = 1, length
        while row * stride < count:
            rows = bits[: (row + 1) * stride].reshape(-1, stride)
            rows[row] = np.bitwise_xor.reduce(rows[row - lags])
            row += 1
            if row == 2 * length and stride < _MAX_STRIDE:
                stride, row = 2 * stride, length
            advance(0)
        return bits[:count]

    @property
    def description(self) -> str:
        return f"linear recurrence of order {self.lags[-1]} modulo 2 (a shift register)"


def feedback_lags(bits: bytes) -> tuple[int, ...]:
    """The lags of the shortest register for these bits, by Berlekamp and Massey; () if too long."""
    polynomial = previous = 1
    length = recent = 0
    for place, bit in enumerate(bits):
        recent, previous = recent << 1 | bit, previous << 1
        if (polynomial & recent).bit_count() & 1:
            if 2 * length <= place:
                length, previous, polynomial = place + 1 - length, polynomial, polynomial ^ previous
            else:
                polynomial ^= previous
    if 2 * length + _SPARE_BITS > len(bits) or length > MAX_LENGTH:
        return ()
    return tuple(lag for lag in range(1, polynomial.bit_length()) if polynomial >> lag & 1)
