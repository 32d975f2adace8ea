"""Keys: integers that rise with the values that they stand for.

An integer is its own key. A float's key is its magnitude's bits, less the `shift` low ones that are
zero in all the data, and complemented if it is negative.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform
from kcomplex.runtime.jit import inlined, lean_kernel, signed, unsigned

INTEGERS = -1  # In place of a shift.
MANTISSA_BITS = 52
MAX_SPAN = 1 << 62  # Of the integers that are predicted.

MAX_HALVINGS = 24
_MAGNITUDE = (1 << 63) - 1
_LARGEST_FLOAT = (0x7FF << MANTISSA_BITS) - 1


def ordered_bits(floats: NDArray[Any]) -> NDArray[np.int64]:
    """The keys of floats of any width, in that width, with no shift."""
    return _folded(floats.view(f"i{floats.itemsize}")).astype(np.int64, copy=False)


def from_ordered_bits(keys: NDArray[np.int64], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The reverse of `ordered_bits`."""
    return _folded(keys.astype(f"i{dtype.itemsize}", copy=False)).view(dtype)


def _folded(words: NDArray[Any]) -> NDArray[Any]:
    sign = 8 * words.itemsize - 1
    return np.asarray(words ^ (words >> sign & (1 << sign) - 1))


def common_shift(floats: NDArray[np.float64]) -> int:
    """How many low bits are zero in every mantissa."""
    union = int(np.bitwise_or.reduce(floats.view(np.int64))) | 1 << MANTISSA_BITS
    return (union & -union).bit_length() - 1


def float_keys(floats: NDArray[np.float64], shift: int) -> NDArray[np.int64]:
    """The keys of floats whose low `shift` bits are zero."""
    return ordered_bits(floats) >> shift


def key_values(keys: NDArray[np.int64], shift: int) -> NDArray[np.float64]:
    """What keys stand for; always finite."""
    if shift == INTEGERS:
        return keys.astype(np.float64)
    signs = keys >> 63
    magnitudes = np.minimum((keys ^ signs) << shift & _MAGNITUDE, _LARGEST_FLOAT)
    return np.asarray(magnitudes | signs << 63).view(np.float64)


@inlined
def value_of(key: int, shift: int) -> float:
    """`key_values`, for one key."""
    if shift < 0:
        return float(key)
    magnitude = min((key ^ key >> 63) << shift & _MAGNITUDE, _LARGEST_FLOAT)
    return float(np.int64(magnitude | key >> 63 << 63).view(np.float64))


@inlined
def key_above(value: float, shift: int) -> int:
    """The first key above `value`, give or take a tie."""
    if shift < 0:
        return math.floor(min(value, 1.5 * MAX_SPAN) if value > -1.0 else -1.0) + 1
    magnitude = signed(np.float64(abs(value)).view(np.int64)) >> shift
    return ~magnitude if value < 0 else magnitude + 1


@inlined
def code_evenly(tape: Tape, key: int, low: int, high: int, shift: int) -> int:
    """Code one of `low..high` as if its value were uniform, in MAX_HALVINGS + 2 steps at most."""
    # Floats lie evenly only within one power of two.
    for _ in range(MAX_HALVINGS if shift >= 0 else 0):
        split = key_above(0.5 * value_of(low, shift) + 0.5 * value_of(high, shift), shift)
        if (low ^ high) >> MANTISSA_BITS - shift == 0 or not low < split <= high:
            break
        low, high = (split, high) if code_bit(tape, signed(key >= split), 0.5) else (low, split - 1)
    return code_between(tape, key, low, high) if low < high else low


@lean_kernel
def code_between(tape: Tape, key: int, low: int, high: int) -> int:
    """Code any of `low..high` alike, in two steps at most. The span may pass 2^63."""
    # Only unsigned arithmetic may wrap.
    last, offset = signed(unsigned(high) - unsigned(low)), signed(unsigned(key) - unsigned(low))
    if 0 <= last < 1 << 36:
        return low + code_uniform(tape, offset, last + 1)
    # The last upper part may be nearly empty, so there must be very many.
    shift = 32 if last >> 56 else 24 if last >> 48 else 12
    upper = signed(unsigned(offset) >> unsigned(shift))
    uppers = signed(unsigned(last) >> unsigned(shift)) + 1
    upper = code_uniform(tape, upper, uppers)
    mask = (1 << shift) - 1
    lowers = (last & mask if upper == uppers - 1 else mask) + 1
    offset = upper << shift | code_uniform(tape, offset & mask, lowers)
    return signed(unsigned(low) + unsigned(offset))
