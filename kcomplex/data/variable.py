"""The values of one variable, as the selections that partition them take them."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import Grid, check_finite, rounded
from kcomplex.data.value import Data, Kind, as_data

MAX_VALUES = 1 << 26


def as_variable(values: object, option: str) -> tuple[Data, str]:
    """Check and convert what a user passed as `option`."""
    data = as_data(values, option)
    shape = data.form.shape
    if not data.form.size:
        raise ValueError(f"{option} is empty: give at least one value")
    if data.form.size > max(shape, default=1):
        raise ValueError(f"{option} has the shape {shape}: give one column, or flatten it")
    if data.form.size > MAX_VALUES:
        raise ValueError(
            f"{option} has {data.form.size:,} values, more than {MAX_VALUES:,}: give a part of them"
        )
    name = next(iter(getattr(values, "columns", ())), getattr(values, "name", None))
    return data, name if isinstance(name, str) and hasattr(values, "index") else "value"


def as_numbers(data: Data, option: str) -> Data:
    """Refuse data that is not real numbers. Booleans are 0 and 1."""
    if data.form.dtype.kind == "b":
        return Data(data.kind, data.values.astype(np.uint8))
    if not data.form.is_numeric:
        held = f"has the dtype {data.form.dtype}" if data.kind is Kind.ARRAY else "is text or bytes"
        raise TypeError(f"{option} {held}: give an array, list or Series of real numbers")
    return data


def as_column(values: object, name: str, *, times: bool = False) -> NDArray[Any]:
    """What a user passed as `name`, as a flat array of finite numbers, or of times if allowed."""
    accepted = "numbers or dates" if times else "numbers"
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise TypeError(f"{name} has masked values: leave those points out")
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} is ragged: give one value for each point") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        found = f"has the shape {array.shape}" if array.ndim else f"is a {type(values).__name__}"
        raise ValueError(f"{name} {found}: give one column of {accepted}")
    if array.dtype.kind == "O":
        array = _from_objects(array, name)
    if array.dtype.kind in "Mm" and times:
        if (missing := np.isnat(array)).any():
            raise ValueError(f"{name}[{missing.argmax()}] is NaT: remove it, or fill it in")
        uneven = np.datetime_data(array.dtype)[0] in "YM"
        return array.astype(f"{array.dtype.kind}8[D]") if uneven else array
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} has the dtype {array.dtype}: give {accepted}")
    if array.dtype.kind == "b" or array.itemsize > 8:
        array = array.astype(np.uint8 if array.dtype.kind == "b" else np.float64)
    check_finite(array, name)
    return array


def _from_objects(array: NDArray[Any], name: str) -> NDArray[Any]:
    import pandas

    if (missing := pandas.isna(array)).any():
        raise ValueError(f"{name}[{missing.argmax()}] is missing: remove it, or fill it in")
    if array.size and isinstance(array[0], pandas.Period):
        return np.asarray(pandas.PeriodIndex(array).to_timestamp())
    if array.size and isinstance(array[0], datetime.date):
        return np.asarray(pandas.to_datetime(array, utc=True).tz_localize(None))
    if array.size and isinstance(array[0], datetime.timedelta):
        return np.asarray(pandas.to_timedelta(array))
    for index, item in enumerate(array):
        if isinstance(item, str) or not hasattr(item, "__float__"):
            raise TypeError(f"{name}[{index}] is {item!r}: give a number")
    return array.astype(np.float64)


def as_response(values: object, name: str, precision: float | None) -> tuple[Data, Grid]:
    """Check a list, Series or column of numbers, and move it to its grid. Booleans are 0 and 1."""
    column = as_column(values, name)
    if not column.size:
        raise ValueError(f"{name} is empty: give at least one value")
    return rounded(as_data(column, name), precision, name)
