"""The arithmetic coder as Python sees it, with prefix codes for integers."""

import functools
import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding import arithmetic
from kcomplex.coding.arithmetic import MAX_TOTAL, STEP_BYTES, WINDOW_BITS, Tape

_NO_LEDGER = np.zeros(0)
_PART_BITS = 32  # A uniform value too large for one step is coded in parts of this size.
MAX_INTEGER_BITS = 1 << 16


class DamagedCodeError(ValueError):
    """The bits being decoded are not a code that kcomplex wrote."""


def require(condition: object, cause: str) -> None:
    """Refuse a code in which something just read is impossible."""
    if not condition:
        raise DamagedCodeError(f"the code is damaged: {cause}")


class Code(NamedTuple):
    """A finished code: `bits` bits, padded with zeros to whole bytes."""

    head: bytes
    payload: bytes | memoryview  # Apart, since most codes lose and need never be joined.
    bits: int
    ideal_bits: float  # Before rounding to whole bits.

    @property
    def content(self) -> bytes:
        """All the bytes."""
        return self.head + self.payload


class Coder:
    """Writes one prefix-free code or, given its bytes, reads it.

    Each method returns the value in the code: the one passed when encoding, the one read when
    decoding, where the argument is ignored. One function thus states a format for both.

    Examples
    --------
    >>> writer = Coder()
    >>> writer.natural(1000), writer.flag(True)
    (1000, True)
    >>> reader = Coder(writer.finish().content)
    >>> reader.natural(), reader.flag()
    (1000, True)
    """

    def __init__(self, code: bytes | NDArray[np.uint8] | None = None) -> None:
        self.decoding = code is not None
        self._registers = np.array([self.decoding, 0, 1 << WINDOW_BITS, 0, 0, 0], np.int64)
        self._payload: bytes | memoryview = b""
        if code is None:
            code = np.zeros(256, np.uint8)
        else:
            # Kernels are compiled for writable arrays.
            code = code if isinstance(code, np.ndarray) else np.frombuffer(code, np.uint8).copy()
            window = int.from_bytes(code[:8].tobytes().ljust(8, b"\0"))
            self._registers[arithmetic.OFFSET] = window >> (64 - WINDOW_BITS)
        self._tape = Tape(self._registers, code, _NO_LEDGER)

    def copy(self) -> "Coder":
        """An encoder that has written the same, and goes on by itself."""
        twin = object.__new__(Coder)
        twin.decoding, twin._payload = self.decoding, self._payload
        twin._registers = self._registers.copy()
        twin._tape = Tape(twin._registers, self._tape.code.copy(), _NO_LEDGER)
        return twin

    def tape(self, steps: int) -> Tape:
        """The state to hand to a kernel that takes at most `steps` coding steps."""
        tape = self._tape
        written = self._registers.item(arithmetic.WRITTEN)
        if self.decoding:
            require(written <= tape.code.size, "it ends too early")
        elif (needed := written + STEP_BYTES * steps + 8) > tape.code.size:
            if written > tape.code.size:
                raise RuntimeError("a kernel took more coding steps than it asked for")
            grown = np.zeros(needed + written, np.uint8)
            grown[:written] = tape.code[:written]
            tape = self._tape = Tape(self._registers, grown, tape.ledger)
        return tape

    @property
    def ideal_bits(self) -> float:
        """The length so far, unrounded: -log2 of the probability of all that was coded."""
        _, _, width, _, written, _ = self._registers.tolist()
        return float(8 * (written + len(self._payload)) + WINDOW_BITS - math.log2(width))

    def uniform(self, value: int, count: int) -> int:
        """Code one of `count` equally likely values, from 0; `count` may be any size."""
        if not self.decoding and not 0 <= value < count:
            raise ValueError(f"{value} is not in 0..{count - 1}")
        if count <= MAX_TOTAL:
            value = 0 if self.decoding else int(value)
            return arithmetic.code_uniform(self.tape(1), value, int(count))
        value, count = int(value), int(count)
        shift = ((count - 1).bit_length() - 9) // _PART_BITS * _PART_BITS
        coded = self.uniform(value >> shift, ((count - 1) >> shift) + 1)
        for lower in range(shift - _PART_BITS, -1, -_PART_BITS):
            part = self.uniform(value >> lower & (1 << _PART_BITS) - 1, 1 << _PART_BITS)
            coded = coded << _PART_BITS | part
        require(coded < count, "a number is out of range")
        return coded

    def choice(self, index: int, weights: Sequence[int]) -> int:
        """Code an index with probability proportional to its weight."""
        if not self.decoding and not (0 <= index < len(weights) and weights[index] > 0):
            raise ValueError(f"choice {index} has no weight")
        return arithmetic.code_weighted(self.tape(1), int(index), _cumulative(tuple(weights)))

    def flag(self, value: bool = False, odds_against: int = 1) -> bool:
        """Code a truth value that is false `odds_against` times as often as true."""
        if odds_against == 1:
            return bool(self.uniform(int(value), 2))
        return bool(self.choice(int(value), (odds_against, 1)))

    def natural(self, value: int = 0) -> int:
        """Code an integer >= 0 in Elias's delta code of `value + 1`: `natural_bits` long."""
        number = int(value) + 1
        if not self.decoding and (number < 1 or number.bit_length() > MAX_INTEGER_BITS):
            raise ValueError(f"a natural number must be in 0..2^{MAX_INTEGER_BITS} - 2")
        digits = arithmetic.code_gamma(self.tape(41), number.bit_length())
        require(digits <= MAX_INTEGER_BITS, "a number is too long")
        lead = 1 << digits - 1
        return lead + self.uniform(number - lead, lead) - 1 if digits > 1 else 0

    def integer(self, value: int = 0) -> int:
        """Code any integer, in `integer_bits`."""
        size = self.natural(abs(int(value)))
        return -size if size and self.flag(value < 0) else size

    def payload(self, content: bytes | memoryview, size_bytes: int) -> bytes | memoryview:
        """Code `size_bytes` bytes as they are, from the next whole byte. Nothing may follow."""
        if self.decoding:
            start = -(-self._arithmetic_bits() // 8)
            content = self._tape.code[start : start + size_bytes].data
            require(len(content) == size_bytes, "it ends too early")
        self._payload = content
        return content

    def finish(self) -> Code:
        """End the code. A decoder learns how many bits it has read."""
        ideal_bits = self.ideal_bits
        bits = self._arithmetic_bits()
        size_bytes = -(-bits // 8)
        require(size_bytes <= self._tape.code.size, "it ends too early")
        if self._payload:
            bits = 8 * (size_bytes + len(self._payload))
        return Code(self._tape.code[:size_bytes].tobytes(), self._payload, bits, ideal_bits)

    def _arithmetic_bits(self) -> int:
        tape = self.tape(2)
        # A decoder may ask twice, so it finishes a copy of its registers.
        registers = tape.registers.copy() if self.decoding else tape.registers
        return arithmetic.finish(Tape(registers, tape.code, tape.ledger))

    def open_ledger(self, positions: int) -> None:
        """Have kernels record, for up to `positions`, where the bits go."""
        self._tape = self._tape._replace(ledger=np.zeros(positions))

    def ledger(self) -> NDArray[np.float64]:
        """The bits charged to each position that was tallied; the first bears the header."""
        return np.diff(self._tape.ledger[: self._registers[arithmetic.TALLIED]], prepend=0.0)


@functools.lru_cache(256)
def _cumulative(weights: tuple[int, ...]) -> NDArray[np.int64]:
    return np.array([0, *accumulate(weights)], np.int64)


def natural_bits(value: int) -> int:
    """The length of `Coder.natural(value)`."""
    digits = (int(value) + 1).bit_length()
    return digits + 2 * digits.bit_length() - 2


def integer_bits(value: int) -> int:
    """The length of `Coder.integer(value)`."""
    return natural_bits(abs(value)) + int(value != 0)
