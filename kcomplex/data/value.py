"""`Data`: bytes, text or an array, in the one shape that every code works on."""

import math
import os
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.lazy import lazy

MAX_DIMENSIONS = 32
_WIDEST_NUMBER_BYTES = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16, "M": 8, "m": 8}
_ACCEPTED = "give bytes, a str, a Path, or an array, list or Series of numbers or strings"


class Kind(IntEnum):
    """What the user handed over, and gets back from a witness."""

    BYTES = 0
    TEXT = 1
    ARRAY = 2


class Form(NamedTuple):
    """All about some data but its values. A decoder knows it before it reads a method's code."""

    kind: Kind
    dtype: np.dtype[Any]  # Of `Data.values`: uint8 for bytes, uint32 code points for text.
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @property
    def is_numeric(self) -> bool:
        """Whether this is an array of integers or reals."""
        return self.kind is Kind.ARRAY and self.dtype.kind in "iuf"

    def filled(self, values: NDArray[Any]) -> "Data":
        """Data of this form with these values, cast and reshaped to fit."""
        return Data(self.kind, values.astype(self.dtype, copy=False).reshape(self.shape))

    def from_raw(self, raw: bytes | NDArray[np.uint8]) -> "Data":
        """The reverse of `Data.raw`; ValueError if the bytes do not fit this form."""
        if self.kind is Kind.TEXT:
            return self.filled(_code_points(bytes(raw).decode("utf-8", "surrogatepass")))
        return self.filled(np.frombuffer(raw, self.dtype))


@dataclass(frozen=True, eq=False)
class Data:
    """Values that are read-only, contiguous and little-endian, whatever the user's were."""

    kind: Kind
    values: NDArray[Any]
    big_endian: bool = False
    grid: tuple[int, int] | None = None  # What the values were rounded to, if that is known.

    def __post_init__(self) -> None:
        values = np.asarray(self.values, order="C").view()
        values.flags.writeable = False
        object.__setattr__(self, "values", values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Data, (self.kind, self.values, self.big_endian, self.grid)

    @lazy
    def form(self) -> Form:
        """The kind, type and shape."""
        return Form(self.kind, self.values.dtype, self.values.shape)

    @lazy
    def raw(self) -> NDArray[np.uint8]:
        """The data as bytes: an array's memory, or text in UTF-8."""
        if self.kind is Kind.TEXT:
            return np.frombuffer(self.restore().encode("utf-8", "surrogatepass"), np.uint8)
        return self.values.reshape(-1).view(np.uint8)

    def restore(self) -> Any:
        """The bytes, str or array that this stands for."""
        if self.kind is Kind.BYTES:
            return self.values.tobytes()
        if self.kind is Kind.TEXT:
            return self.values.tobytes().decode("utf-32-le", "surrogatepass")
        return self.values.astype(self.values.dtype.newbyteorder(">" if self.big_endian else "<"))


def as_data(data: object, name: str = "data") -> Data:
    """Check and convert what a user passed as `name`. A str is text, never a file's name."""
    if isinstance(data, Data):
        return data
    if isinstance(data, os.PathLike):
        data = Path(data).read_bytes()
    if isinstance(data, bytes | bytearray | memoryview):
        return Data(Kind.BYTES, np.frombuffer(bytes(data), np.uint8))
    if isinstance(data, str):
        return Data(Kind.TEXT, _code_points(data))
    array = _as_array(data, name)
    little = array.dtype.newbyteorder("<")
    values = array.astype(np.dtype(little.str), copy=False)
    return Data(Kind.ARRAY, values, big_endian=array.dtype != little)


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _as_array(data: object, name: str) -> NDArray[Any]:
    if type(data) is not np.ndarray and isinstance(data, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array: pass .filled(value) or .compressed()")
    if isinstance(data, list | tuple | range):
        array = _from_list(list(data), name)
    elif hasattr(data, "__array__"):
        array = np.asarray(data)
        if array.dtype.kind == "O" and hasattr(data, "to_list"):  # A Series of strings.
            array = _from_list(data.to_list(), name)
        elif array.dtype.kind == "f" and hasattr(data, "iloc") and (np.abs(array) >= 2**53).any():
            # pandas may have rounded large integers to put them beside floats.
            array = _from_list(cast(Any, data).astype(object).to_numpy().tolist(), name)
    else:
        raise TypeError(f"{name} is a {type(data).__name__}: {_ACCEPTED}")
    kind, size_bytes = array.dtype.kind, array.dtype.itemsize
    if not 0 < size_bytes <= (size_bytes if kind in "SU" else _WIDEST_NUMBER_BYTES.get(kind, 0)):
        raise TypeError(
            f"{name} has the dtype {array.dtype}, which cannot be measured: {_ACCEPTED}"
        )
    if array.ndim > MAX_DIMENSIONS:
        raise ValueError(
            f"{name} has {array.ndim} dimensions: reshape it to {MAX_DIMENSIONS} or fewer"
        )
    return array


def _from_list(items: list[Any], name: str) -> NDArray[Any]:
    try:
        array = np.array(items)
    except ValueError:
        raise ValueError(f"{name} is ragged: its rows must all have one length") from None
    if array.dtype.kind in "fcSU":  # NumPy rounds integers, or spells them, to find one type.
        originals, kept = np.array(items, object).ravel(), array.astype(object).ravel()
        if array.size and all(isinstance(each, int) and each >= 0 for each in originals):
            return np.array(items, np.uint64)  # Some fit int64, and some only this.
        changed = np.flatnonzero((originals != kept) & (array == array).ravel())  # NaN stays NaN.
        if changed.size:
            raise TypeError(
                f"{name}, item {changed[0]}: {originals[changed[0]]!r} cannot share one array"
                " with the others unchanged; give items of one type"
            )
    return array
