"""What a code says before its method: the kind of data, and each block's length.

    code  = kind [dtype shape] block+
    block = last-flag [length] [method, method's code]

An array's shape implies its last block's length, and an empty block has no method. Each block is
one arithmetic code, perhaps with a payload; all but the last are padded to whole bytes.
"""

import functools
from typing import Any

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.data.blocks import Block
from kcomplex.data.value import MAX_DIMENSIONS, Form, Kind
from kcomplex.witness.methods import code_method

# Weights of the types; "M" and "m" go on to state a unit, "S" and "U" a width. The last is the
# escape for data with layers, such as a frame.
_TYPES = {"i8": 16, "f8": 12, "u1": 10, "b1": 8, "f4": 3, "i4": 3, "i2": 2, "i1": 2, "U": 1}
_TYPES |= dict.fromkeys(["u2", "u4", "u8", "f2", "c8", "c16", "S", "M", "m", "layered"], 1)
_UNITS = ["generic", "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"]
_MAX_WIDTH = 1 << 28
_MAX_EXTENT = 1 << 56  # NumPy refuses even an empty array whose other sides multiply beyond this.
_STREAM_TYPES: dict[Kind, np.dtype[Any]] = {Kind.BYTES: np.dtype("u1"), Kind.TEXT: np.dtype("u4")}
UNKNOWN = Form(Kind.BYTES, np.dtype("u1"), (0,))


def begin_block(block: Block, method: str | None) -> Coder:
    """A coder that has written all that precedes the method's own code, or its name if None."""
    size = block.data.values.size
    coder = _opening(block.whole, block.data.big_endian, block.start, size, block.last).copy()
    if size and method:
        code_method(coder, method)
    return coder


@functools.lru_cache(16)
def _opening(whole: Form, big_endian: bool, start: int, size: int, last: bool) -> Coder:
    """All of a block's contestants start from a copy of this."""
    coder = Coder()
    if start == 0:
        code_form(coder, whole, big_endian)
    code_extent(coder, whole, start, size, last)
    return coder


def code_form(coder: Coder, form: Form = UNKNOWN, big_endian: bool = False) -> tuple[Form, bool]:
    """Code the kind of data and, for an array, its type, byte order and shape."""
    kind = Kind(coder.uniform(form.kind, len(Kind)))
    if kind is not Kind.ARRAY:
        return Form(kind, _STREAM_TYPES[kind], (0,)), False
    dtype = _code_type(coder, form.dtype)
    big_endian = dtype.itemsize > 1 and coder.flag(big_endian, odds_against=63)
    dimensions = len(form.shape)
    if coder.flag(dimensions != 1, odds_against=2):
        dimensions = coder.natural(dimensions - 1 if dimensions else 0)
        dimensions += dimensions > 0
    else:
        dimensions = 1
    require(dimensions <= MAX_DIMENSIONS, "an array has too many dimensions")
    sides = form.shape + (0,) * dimensions
    shape = tuple(coder.natural(side) for side in sides[:dimensions])
    extent = Form(kind, dtype, tuple(side or 1 for side in shape)).size * dtype.itemsize
    require(extent < _MAX_EXTENT, "an array is too large")
    return Form(kind, dtype, shape), big_endian


def code_layered(coder: Coder) -> bool:
    """Write the escape for data with layers, or read whether a code starts with it."""
    last = len(_TYPES) - 1
    is_array = coder.uniform(Kind.ARRAY, len(Kind)) == Kind.ARRAY
    return is_array and coder.choice(last, list(_TYPES.values())) == last


def code_extent(
    coder: Coder, whole: Form, start: int, size: int = 0, last: bool = True
) -> tuple[int, bool]:
    """Code a block's number of values, and whether it is the last."""
    last = not coder.flag(not last, odds_against=255)
    if whole.kind is Kind.ARRAY and last:
        return whole.size - start, last
    size = coder.natural(size)
    require(last or size, "a block is empty")
    require(whole.kind is not Kind.ARRAY or start + size < whole.size, "a block overruns its array")
    return size, last


def _code_type(coder: Coder, dtype: np.dtype[Any]) -> np.dtype[Any]:
    names = list(_TYPES)
    name = dtype.kind if dtype.kind in "SUMm" else f"{dtype.kind}{dtype.itemsize}"
    name = names[coder.choice(names.index(name), list(_TYPES.values()))]
    require(name != "layered", "an array has no type")
    if name in ("S", "U"):
        width = coder.natural(dtype.itemsize // (4 if name == "U" else 1) - 1) + 1
        require(width < _MAX_WIDTH, "strings are too wide")
        return np.dtype(f"<{name}{width}")
    if name in ("M", "m"):
        unit, count = np.datetime_data(dtype) if dtype.kind in "Mm" else ("generic", 1)
        unit, count = (
            _UNITS[coder.uniform(_UNITS.index(unit), len(_UNITS))],
            coder.natural(count - 1) + 1,
        )
        require(count < 1 << 31, "a unit of time is too long")
        return np.dtype(f"<{name}8" if unit == "generic" else f"<{name}8[{count}{unit}]")
    return np.dtype(f"<{name}")
