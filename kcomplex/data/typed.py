"""`Data`: bytes, text or an array, in the one shape that every code works on."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.lazy import lazy

MAX_DIMENSIONS = 32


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
    labels: "DataLayer | None" = None  # If the values are codes. For words only: no code sees it.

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

    def shown(self, values: NDArray[Any]) -> Any:
        """Some values of this form as the user knows them: bytes, text, numbers or labels."""
        restored = Data(self.kind, values).restore()
        return restored if self.labels is None else np.asarray(self.labels.restore(restored))

    def from_raw(self, raw: bytes | NDArray[np.uint8]) -> "Data":
        """The reverse of `Data.raw`; ValueError if the bytes do not fit this form."""
        if self.kind is Kind.TEXT:
            return self.filled(text_data(bytes(raw).decode("utf-8", "surrogatepass")).values)
        return self.filled(np.frombuffer(raw, self.dtype))


@dataclass(frozen=True, eq=False)
class DataLayer(ABC):
    """One step from the plain values that codes work on back to what the user passed.

    All that the step needs is in `parts`. A witness codes each of them, ahead of the values.
    """

    parts: tuple["Data", ...] = ()
    is_noise: ClassVar[bool] = False  # Whether its bits count with the data's or the model's.
    is_type: ClassVar[bool] = True  # Whether it holds for other values too, such as a sample.
    is_labels: ClassVar[bool] = False  # Whether the values are only codes.

    def for_any_values(self) -> "DataLayer":
        """A layer that `is_type`, without anything that holds only for the user's own values."""
        return self

    @abstractmethod
    def restore(self, inner: Any) -> Any:
        """What the values become. They may be changed in place."""


@dataclass(frozen=True, eq=False)
class Data:
    """Values that are read-only, contiguous and little-endian, whatever the user's were.

    Compressors and models see only `values`. The `layers`, outermost first, make the user's own
    data of them: labels of codes, say, or a series with its gaps.
    """

    kind: Kind
    values: NDArray[Any]
    big_endian: bool = False
    grid: tuple[int, int, int] | None = None  # The grid of the values, if that is known.
    layers: tuple[DataLayer, ...] = ()

    def __post_init__(self) -> None:
        values = np.asarray(self.values, order="C").view()
        values.flags.writeable = False
        object.__setattr__(self, "values", values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Data, (self.kind, self.values, self.big_endian, self.grid, self.layers)

    @lazy
    def form(self) -> Form:
        """The kind, type and shape."""
        labels = next((layer for layer in self.layers if layer.is_labels), None)
        return Form(self.kind, self.values.dtype, self.values.shape, labels)

    @lazy
    def raw(self) -> NDArray[np.uint8]:
        """The data as bytes: an array's memory, or text in UTF-8."""
        if self.kind is Kind.TEXT:
            return np.frombuffer(self._native().encode("utf-8", "surrogatepass"), np.uint8)
        return self.values.reshape(-1).view(np.uint8)

    @property
    def bare(self) -> "Data":
        """The values without the layers."""
        return Data(self.kind, self.values, self.big_endian, self.grid) if self.layers else self

    def under(self, *layers: DataLayer) -> "Data":
        """The same values beneath more layers."""
        return Data(self.kind, self.values, self.big_endian, self.grid, (*layers, *self.layers))

    def with_values(self, values: NDArray[Any]) -> "Data":
        """Other values, such as a sample, in this data's type."""
        types = tuple(layer.for_any_values() for layer in self.layers if layer.is_type)
        return Data(self.kind, values, self.big_endian, layers=types)

    def restore(self) -> Any:
        """What this stands for, as a new object: bytes, a str, an array or a frame."""
        restored = self._native()
        for layer in reversed(self.layers):
            restored = layer.restore(restored)
        return restored

    def _native(self) -> Any:
        if self.kind is Kind.BYTES:
            return self.values.tobytes()
        if self.kind is Kind.TEXT:
            return self.values.tobytes().decode("utf-32-le", "surrogatepass")
        return self.values.astype(self.values.dtype.newbyteorder(">" if self.big_endian else "<"))


def text_data(text: str) -> Data:
    """A str as its code points."""
    return Data(Kind.TEXT, np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32))


def array_data(array: NDArray[Any], *, copy: bool = False) -> Data:
    """An array of a type that a header can state."""
    little = array.dtype.newbyteorder("<")
    values = array.astype(np.dtype(little.str), order="C", copy=copy)
    return Data(Kind.ARRAY, values, big_endian=array.dtype != little)
