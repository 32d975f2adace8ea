"""`read_column`: anything that users bring as one variable."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.column import Column
from kcomplex.data.layers import Masked, places_data
from kcomplex.data.objects import numpy_column
from kcomplex.data.series import index_column, library_of, narwhals_column
from kcomplex.data.spelling import object_array

MAX_VALUES = 1 << 26
WIDEST_BYTES = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16, "M": 8, "m": 8}
ACCEPTED = "give an array, list or Series of real numbers, dates or labels"
_PADDING = 8  # Strings share one width unless that takes more than this many times their room.


def read_column(values: object, label: str = "data") -> Column:
    """Check and copy what a user passed as `label`: a list, array, Series, or table of one column.

    Examples
    --------
    >>> column = read_column(["b", "a", None, "b"])
    >>> column.kind, column.categories.tolist(), column.missing.tolist()
    ('category', ['a', 'b'], [False, False, True, False])
    """
    if isinstance(values, Column):
        return values
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) and shape[0] > MAX_VALUES:
        raise ValueError(
            f"{label} has {shape[0]:,} values, more than {MAX_VALUES:,}: give a part of them"
        )
    if library_of(values) and not is_frame(values):
        return series_column(values, label)
    if is_frame(values):
        if shape[1] != 1:
            raise ValueError(f"{label} has the shape {shape}: give one column")
        ((name, series),) = named_series(values)
        return dataclasses.replace(series_column(series, label), name=name)
    array = read_array(values, label)
    if not array.ndim:
        raise ValueError(f"{label} is a single value: {ACCEPTED}")
    if array.size != max(array.shape) and array.size:
        raise ValueError(f"{label} has the shape {array.shape}: give one column, or flatten it")
    return array_column(array.reshape(-1), label)


def is_frame(thing: object) -> bool:
    """Whether this is a table of pandas, Polars or Arrow."""
    return library_of(thing) is not None and len(getattr(thing, "shape", ())) == 2


def named_series(frame: Any) -> list[tuple[Any, Any]]:
    """A table's columns with their names, each in its library's own type."""
    if library_of(frame) == "pandas":
        return list(frame.items())
    names = frame.columns if library_of(frame) == "polars" else frame.column_names
    return [(name, frame[name]) for name in names]


def series_column(series: Any, label: str) -> Column:
    """The column of one of pandas', Polars' or Arrow's arrays."""
    if not hasattr(series, "__len__"):
        raise TypeError(f"{label} is a {type(series).__name__}: {ACCEPTED}")
    if library_of(series) != "pandas":
        return narwhals_column(series, label)
    column = index_column(series, label)
    index = series.index.copy(deep=True) if hasattr(series, "iloc") else None
    return dataclasses.replace(column, name=getattr(series, "name", None), index=index)


def array_column(array: NDArray[Any], label: str) -> Column:
    """The column of a flat NumPy array, which may be masked."""
    if np.ma.isMaskedArray(array):
        mask = np.ma.getmaskarray(array).copy()
        column = numpy_column(np.asarray(array), label)
        if column.layers:
            layers = Masked((places_data(mask),)), *column.layers
            column = dataclasses.replace(column, layers=layers)
        return dataclasses.replace(column, masked=mask | column.missing if column.layers else mask)
    return numpy_column(array, label)


def read_array(values: object, label: str) -> NDArray[Any]:
    """A list or array of any shape as a NumPy array, with no item changed. It need be no copy."""
    array: NDArray[Any]
    if isinstance(values, list | tuple | range):
        array = _from_list(list(values), label)
    elif hasattr(values, "toarray"):
        array = values.toarray()
    elif hasattr(values, "__array__"):
        masked = type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray)
        array = np.asanyarray(values) if masked else np.asarray(values)
    else:
        raise TypeError(f"{label} is a {type(values).__name__}: {ACCEPTED}")
    kind, size_bytes = array.dtype.kind, array.dtype.itemsize
    if kind == "f" and size_bytes > WIDEST_BYTES[kind]:
        with np.errstate(over="ignore"):
            if np.array_equal(narrow := array.astype(np.float64), array, equal_nan=True):
                return narrow
    if not 0 < size_bytes <= (size_bytes if kind in "SUOT" else WIDEST_BYTES.get(kind, 0)):
        raise TypeError(
            f"{label} has the dtype {array.dtype}, which cannot be measured: {ACCEPTED}"
        )
    return array


def _from_list(items: list[Any], label: str) -> NDArray[Any]:
    """NumPy would round integers, or spell them, to find one type, and pad every string."""
    types = set(map(type, items))
    if types <= {float} or types == {bool}:
        return np.array(items)
    try:
        if all(issubclass(each, np.ndarray) for each in types) and (
            len({each.dtype for each in items}) == 1
        ):
            return np.ma.stack(items) if np.ma.MaskedArray in types else np.array(items)
        objects = object_array(items) if types <= {str, int} else np.array(items, object)
    except ValueError:
        raise ValueError(f"{label} is ragged: its rows must all have one length") from None
    flat = objects.ravel()
    types = set(map(type, flat))
    if any(issubclass(each, list | tuple | np.ndarray) for each in types):
        raise ValueError(f"{label} is ragged: its rows must all have one length")
    if texts := [each for each in types if issubclass(each, str | bytes)]:
        if len(texts) < len(types):
            return objects
        lengths = np.fromiter(map(len, flat), np.int64, flat.size)
        if lengths.max() * flat.size > _PADDING * (lengths.sum() + flat.size):
            return objects
    array = np.array(items)
    if types == {int} and array.dtype.kind == "f":  # Some fit int64, and some only uint64.
        return objects.astype(np.uint64) if min(flat) >= 0 else objects
    if array.dtype.kind in "fcSU" and np.any((objects != array.astype(object)) & (array == array)):
        return objects
    return array
