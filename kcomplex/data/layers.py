"""The layers that give plain values the type that the user's had."""

from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.spelling import object_array, spelled
from kcomplex.data.typed import Data, DataLayer, array_data, text_data

NO_VALUES = text_data("")


class Cast(DataLayer):
    """Values of another NumPy type. Part: an empty array of that type."""

    def restore(self, inner: Any) -> Any:
        return cast_to(inner, self.parts[0].restore().dtype)


class Reshaped(DataLayer):
    """An array of objects that has other than one dimension. Part: its shape."""

    def restore(self, inner: Any) -> Any:
        return inner.reshape(self.parts[0].restore().tolist())


class Masked(DataLayer):
    """A masked array. Part: the masked places."""

    is_type = False

    def restore(self, inner: Any) -> Any:
        mask = np.zeros(inner.shape, np.bool_)
        mask.flat[places_in(self.parts[0])] = True
        return np.ma.MaskedArray(inner, mask)


class Labels(DataLayer):
    """Labels, of codes that count from 0. Part: the labels."""

    is_labels = True

    def restore(self, inner: Any) -> Any:
        return self.parts[0].restore()[inner]


class Objects(DataLayer):
    """Python's own numbers and dates, of NumPy's."""

    def restore(self, inner: Any) -> Any:
        return np.asarray(inner).astype(object)


class Decimals(DataLayer):
    """Decimals, of the floats that are written with the same digits."""

    def restore(self, inner: Any) -> Any:
        return object_array([Decimal(repr(each)) for each in np.asarray(inner).tolist()])


class Replaced(DataLayer):
    """Objects, some of which the plain values do not give. Parts: their places, and they."""

    is_type = False

    def restore(self, inner: Any) -> Any:
        inner[places_in(self.parts[0])] = self.parts[1].restore()
        return inner


class VariableWidth(DataLayer):
    """Strings of NumPy's `StringDType`. Part: the object that marks a gap, if it has one."""

    def restore(self, inner: Any) -> Any:
        marker = dict(zip(["na_object"], self.parts[0].restore(), strict=False))
        return inner.astype(np.dtypes.StringDType(**marker))


class SideBySide(DataLayer):
    """A list of columns, each coded by itself. Parts: the columns. No values lie beneath."""

    def restore(self, inner: Any) -> list[Any]:
        return [part.restore() for part in self.parts]


def cast_to(numbers: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A copy in another type. In a damaged code, the values may be anything."""
    if numbers.dtype.kind == "c":
        raise ValueError("complex numbers have no other type")
    return numbers.astype(dtype)


def places_data(mask: NDArray[np.bool_]) -> Data:
    """A mask's places as the distances between them, in which runs and periods are plain."""
    return array_data(np.diff(np.flatnonzero(mask), prepend=0))


def places_in(part: Data) -> NDArray[np.int64]:
    """The flat places that `places_data` was made of."""
    return np.cumsum(part.values, dtype=np.int64)


def filled_forward(values: NDArray[Any], gaps: NDArray[np.bool_]) -> NDArray[Any]:
    """A copy in which a gap repeats the last value above it, or failing that the first below."""
    if gaps.all():
        return np.zeros_like(values)
    if not gaps.any():
        return values.copy()
    rows = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    sources = np.maximum.accumulate(np.where(gaps, gaps.argmin(axis=0), rows), axis=0)
    filled = np.take_along_axis(values, sources, axis=0)
    return np.where(gaps.all(axis=0), values.flat[gaps.argmin()], filled).astype(values.dtype)


def plain_data(array: NDArray[Any], name: str = "data") -> Data:
    """Any array, with its mask, as data. Objects are spelt out."""
    if np.ma.isMaskedArray(array):
        mask = np.ma.getmaskarray(array)
        filled = filled_forward(np.asarray(array), mask)
        return plain_data(filled, name).under(Masked((places_data(mask),)))
    if array.dtype.kind != "O":
        return array_data(array)
    return with_shape(spelled(array.flat, name), array.shape)


def with_shape(data: Data, shape: tuple[int, ...]) -> Data:
    """Data that restores to one dimension, made to restore to this shape."""
    if len(shape) == 1:
        return data
    return data.under(Reshaped((array_data(np.array(shape, np.int64)),)))
