"""Codes for what many methods must state: an alphabet, a grid, a real number."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, integer_bits, require
from kcomplex.data.grid import Grid
from kcomplex.data.symbols import sort_keys
from kcomplex.data.value import Form, Kind

_MAX_CODE_POINT = 0x10FFFF
_MAX_EXPONENT = 1100  # Of two or of ten: past what any float needs.


def code_alphabet(coder: Coder, form: Form, alphabet: NDArray[Any] | None = None) -> NDArray[Any]:
    """Code the alphabet of `as_symbols`, as runs of consecutive values.

    A decoder gets at most as many symbols as the data has values.
    """
    dtype = form.dtype
    alphabet = np.zeros(0, dtype) if alphabet is None else alphabet
    keys = sort_keys(alphabet)
    if keys.dtype.kind == "V":
        count = coder.natural(keys.size - 1) + 1
        require(count <= form.size, "an alphabet is larger than its data")
        words = [
            _code_word(coder, bytes(keys[k]) if keys.size else b"", dtype) for k in range(count)
        ]
        return np.frombuffer(b"".join(words), dtype)
    if dtype.kind == "f" and coder.flag(_are_small_integers(alphabet)):
        integers = _code_runs(coder, np.sort(alphabet).astype(np.int16), form.size)
        return np.sort(sort_keys(integers.astype(dtype))).view(dtype)
    keys = _code_runs(coder, keys, form.size)
    require(form.kind is not Kind.TEXT or keys[-1] <= _MAX_CODE_POINT, "a letter is not Unicode")
    return keys.view(dtype)


def _are_small_integers(floats: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore"):
        return floats.astype(np.int16).astype(floats.dtype).tobytes() == floats.tobytes()


def _code_word(coder: Coder, word: bytes, dtype: np.dtype[Any]) -> bytes:
    """Code one wide value as its letters or bytes, without the zeros that pad it."""
    unit = np.dtype("u4" if dtype.kind == "U" else "u1")
    letters = np.trim_zeros(np.frombuffer(word, unit), "b").tolist()
    length = coder.uniform(len(letters), dtype.itemsize // unit.itemsize + 1)
    for place, letter in enumerate(letters or [0] * length):
        wide = unit.itemsize > 1 and coder.flag(letter > 255, odds_against=15)
        letters[place : place + 1] = [coder.uniform(letter, _MAX_CODE_POINT + 1 if wide else 256)]
    return np.array(letters, unit).tobytes().ljust(dtype.itemsize, b"\0")


def _code_runs(coder: Coder, keys: NDArray[Any], most: int) -> NDArray[Any]:
    members = keys.tolist()
    breaks = [k for k in range(1, len(members)) if members[k] != members[k - 1] + 1]
    runs = zip([0, *breaks], [*breaks, len(members)], strict=True)
    coded: list[int] = []
    while not coded or coder.flag(len(coded) < len(members)):
        begin, end = next(runs, (0, 0))
        first = members[begin] if members else 0
        if coded:
            first = coded[-1] + 2 + coder.natural(first - coded[-1] - 2)
        else:
            first = coder.integer(first) if keys.dtype.kind == "i" else coder.natural(first)
        length = coder.natural(end - begin - 1) + 1
        require(len(coded) + length <= most, "an alphabet is larger than its data")
        coded += range(first, first + length)
    limits = np.iinfo(keys.dtype)
    require(limits.min <= coded[0] and coded[-1] <= limits.max, "a symbol is out of range")
    return np.array(coded, keys.dtype)


def code_grid(coder: Coder, grid: Grid | None = None) -> Grid:
    """Code a grid: two bits for the integers, nine or so for a power of ten."""
    digits, exponent, origin = grid or Grid(1, 0)
    digits, exponent = coder.natural(digits - 1) + 1, coder.integer(exponent)
    shifted = coder.flag(origin != 0, odds_against=255)
    grid = Grid(digits, exponent, coder.integer(origin) if shifted else 0)
    require(abs(grid.origin) < 1 << 64, "a grid is out of range")
    require(grid.digits < 10**18 and abs(grid.exponent) < _MAX_EXPONENT, "a grid is out of range")
    return grid


def round_scale(scale: float, mantissa_bits: int) -> float:
    """The nearest positive number that `code_scale` can state."""
    fraction, exponent = math.frexp(scale)
    return math.ldexp(round(math.ldexp(fraction, mantissa_bits + 1)), exponent - mantissa_bits - 1)


def scale_bits(scale: float, mantissa_bits: int) -> int:
    """The length of `code_scale`."""
    return integer_bits(math.frexp(round_scale(scale, mantissa_bits))[1] - 1) + mantissa_bits


def code_scale(coder: Coder, mantissa_bits: int, scale: float = 1.0) -> float:
    """Code a positive number, rounded to `mantissa_bits` after its leading one."""
    fraction, exponent = math.frexp(round_scale(scale, mantissa_bits))
    lead = 1 << mantissa_bits
    exponent = coder.integer(exponent - 1)
    require(abs(exponent) < 1000, "a scale is out of range")
    mantissa = lead + coder.uniform(int(fraction * 2 * lead) - lead, lead)
    return math.ldexp(mantissa, exponent - mantissa_bits)
