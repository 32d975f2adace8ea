"""A table of features as one matrix of finite floats."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import check_finite

MAX_CELLS = 1 << 28
_ACCEPTED = "give a 2-D array, a list of rows or a DataFrame of numbers"
_DAY = np.timedelta64(1, "D")


class Matrix(NamedTuple):
    """A row for each observation, and a DataFrame's names for the columns."""

    values: NDArray[np.float64]
    names: tuple[Hashable, ...] | None

    def labels(self, columns: Iterable[int]) -> list[Hashable]:
        """These columns' names, or their indices if they have none."""
        return [column if self.names is None else self.names[column] for column in columns]


def as_matrix(table: Any, name: str) -> Matrix:
    """Check what a user passed as `name`. One dimension is one column; dates become days."""
    shape: tuple[int, ...] = getattr(table, "shape", ())
    if len(shape) == 2 and shape[0] * shape[1] > MAX_CELLS:
        raise ValueError(
            f"{name} has {shape[0]:,} rows of {shape[1]:,} columns: take a part of at most"
            f" {MAX_CELLS:,} cells"
        )
    if hasattr(table, "to_frame") and getattr(table, "name", None) is not None:
        table = table.to_frame()
    if hasattr(table, "columns") and hasattr(table, "iloc"):
        return Matrix(_from_frame(table, name), tuple(table.columns))
    if isinstance(table, np.ma.MaskedArray) and np.ma.is_masked(table):
        raise TypeError(f"{name} has masked values: leave those rows out, or fill them in")
    try:
        array = np.asarray(table.toarray() if hasattr(table, "toarray") else table)
    except ValueError:
        raise ValueError(f"{name} is ragged: its rows must all have one length") from None
    if not array.ndim:
        raise TypeError(f"{name} is a {type(table).__name__}: {_ACCEPTED}")
    if array.ndim > 2:
        raise ValueError(f"{name} has the shape {array.shape}: {_ACCEPTED}")
    values = _floats(array, name, _ACCEPTED)
    check_finite(values, name)
    names = tuple(table.columns) if hasattr(table, "columns") else None
    return Matrix(values if values.ndim == 2 else values[:, None], names)


def _from_frame(frame: Any, name: str) -> NDArray[np.float64]:
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
        values: NDArray[np.float64] = frame.to_numpy(np.float64)
    else:
        values = np.empty(frame.shape)
        for place, (label, column) in enumerate(frame.items()):
            values[:, place] = _column(column, f"{name}'s column {label!r}")
    if not (finite := np.isfinite(values)).all():
        row, place = divmod(int(finite.argmin()), values.shape[1])
        raise ValueError(
            f"{name}, column {frame.columns[place]!r}, row {row} is {values[row, place]}:"
            " remove the row, or fill it in"
        )
    return values


def _column(column: Any, name: str) -> NDArray[np.float64]:
    way_out = "leave it out, or make numbers of it, as pandas.get_dummies does"
    if column.dtype.name == "category":
        raise TypeError(f"{name} is categorical: {way_out}")
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "Mm":
        return _floats(column.to_numpy(), name, way_out)
    return _floats(column.to_numpy(object, na_value=np.nan), name, way_out)


def _floats(array: NDArray[Any], name: str, way_out: str) -> NDArray[np.float64]:
    kind = array.dtype.kind
    if kind in "Mm":
        return np.asarray((array - np.datetime64(0, "D") if kind == "M" else array) / _DAY)
    if kind in "biuf":
        return array.astype(np.float64, copy=False)
    for item in array.flat:
        if kind != "O" or isinstance(item, str) or not (item is None or hasattr(item, "__float__")):
            shown = item.item() if isinstance(item, np.generic) else item
            raise TypeError(f"{name} holds {shown!r}, which is not a real number: {way_out}")
    return array.astype(np.float64)
