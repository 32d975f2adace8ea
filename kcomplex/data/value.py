"""`as_data`: whatever a user passes to be measured, as `Data`."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from kcomplex.data.column import Column
from kcomplex.data.layers import plain_data, with_shape
from kcomplex.data.reading import array_column, is_frame, read_array, series_column
from kcomplex.data.series import library_of
from kcomplex.data.typed import MAX_DIMENSIONS, Data, Form, Kind, array_data, text_data

__all__ = ["MAX_DIMENSIONS", "Data", "Form", "Kind", "as_data"]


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
            data = _rows(data)
        elif not _is_plain(data):
            return series_column(data, name).data
        elif hasattr(data, "to_list") and data.dtype.kind == "O":  # type: ignore[attr-defined]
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


def _rows(frame: Any) -> Any:
    return (
        frame.astype(object).to_numpy().tolist()
        if len(set(frame.dtypes)) > 1
        else np.asarray(frame)
    )
