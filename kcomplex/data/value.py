"""`as_data`: whatever a user passes to be measured, as `Data`."""

import contextlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.column import Column
from kcomplex.data.layers import plain_data, with_shape
from kcomplex.data.objects import labelled_column
from kcomplex.data.reading import array_column, is_frame, read_array, series_column
from kcomplex.data.recorded import record
from kcomplex.data.series import library_of
from kcomplex.data.tables import Stacked, table_columns, table_data
from kcomplex.data.typed import MAX_DIMENSIONS, Data, Form, Kind, array_data, text_data

__all__ = [
    "MAX_DIMENSIONS",
    "Data",
    "Form",
    "Kind",
    "as_data",
    "as_sequence",
    "at_precision",
    "self_contained",
]


def as_data(data: object, name: str = "data", *, copy: bool = True) -> Data:
    """Check and convert what a user passed as `name`. A str is text, never a file's name.

    Only a call that keeps nothing of the data may do without the `copy`.
    """
    if isinstance(data, Data):
        return data
    if isinstance(data, os.PathLike):
        data = Path(data).read_bytes()
    if isinstance(data, bytes | bytearray | memoryview):
        return Data(Kind.BYTES, np.frombuffer(bytes(data), np.uint8))
    if isinstance(data, str):
        return text_data(data)
    if isinstance(data, Column):
        return data.data
    if type(data) is not np.ndarray and library_of(data):
        if is_frame(data):
            return table_data(data, name)
        if not _is_plain(data):
            return series_column(data, name).data
        if hasattr(data, "to_list") and data.dtype.kind == "O":  # type: ignore[attr-defined]
            data = data.to_list()
    array = read_array(data, name)
    if array.ndim > MAX_DIMENSIONS:
        raise ValueError(
            f"{name} has {array.ndim} dimensions: reshape it to {MAX_DIMENSIONS} or fewer"
        )
    if array.dtype.kind in "OT":
        return with_shape(array_column(array.reshape(-1), name).data, array.shape)
    if type(array) is not np.ndarray:
        return plain_data(array, name)
    return array_data(array, copy=copy)


def _is_plain(series: Any) -> bool:
    dtype = getattr(series, "dtype", None)
    return isinstance(dtype, np.dtype) or (str(dtype) == "str" and not series.isna().any())


def at_precision(data: object, precision: float, name: str = "data") -> Data:
    """Numbers at the nearest multiples of `precision`. In a mixed table, only the floats move."""
    if is_frame(data):
        return table_data(data, name, precision)
    return record(as_data(data, name, copy=False), precision, name).data


def as_sequence(data: object, name: str = "data") -> Data:
    """Data with one value for each of the user's symbols. A gap is a symbol of its own."""
    found = as_data(data, name)
    if not found.layers or is_frame(data):
        return found
    if found.kind is Kind.ARRAY and all(layer.is_type for layer in found.layers):
        return found
    items = items_of(found)
    return with_shape(labelled_column(items.reshape(-1), name).data, items.shape)


def self_contained(data: object, name: str = "data") -> Data:
    """Data whose raw bytes say all that matters, to be compared with other data's.

    Codes mean something else in each, so labels, gaps and mixed tables are written out.
    """
    found = as_data(data, name)
    if found.kind is not Kind.ARRAY or not any(
        layer.is_labels or not layer.is_type or isinstance(layer, Stacked) for layer in found.layers
    ):
        return found.bare
    if columns := table_columns(found):
        rows = zip(*map(items_of, columns), strict=True)
        return text_data("".join(",".join(map(str, row)) + "\n" for row in rows))
    items = items_of(found)
    if found.form.labels is None:
        with contextlib.suppress(TypeError):
            return array_data(items.astype(np.float64))
    plain = as_data([str(each) for each in items.flat], name)
    return text_data("".join(f"{each}\n" for each in items.flat)) if plain.layers else plain


def items_of(data: Data) -> NDArray[Any]:
    """The user's values as objects, with None where they are masked."""
    restored = data.restore()
    items = np.array(restored, object)
    if np.ma.isMaskedArray(restored):
        items[np.ma.getmaskarray(restored)] = None
    return items
