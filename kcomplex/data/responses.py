"""The values that a linear model explains: one real number for each row or time."""

import numpy as np

from kcomplex.data.grid import Grid, rounded
from kcomplex.data.value import Data, Kind, as_data


def as_response(values: object, name: str, precision: float | None) -> tuple[Data, Grid]:
    """Check a list, Series or column of numbers, and move it to its grid. Booleans are 0 and 1."""
    data = as_data(values, name)
    array = data.values
    if data.kind is not Kind.ARRAY or array.dtype.kind not in "biuf":
        held = f"has the dtype {array.dtype}" if data.kind is Kind.ARRAY else "is text or bytes"
        raise TypeError(f"{name} {held}: give an array, list or Series of real numbers")
    if not array.size:
        raise ValueError(f"{name} is empty: give at least one value")
    if array.shape not in ((array.size,), (array.size, 1)):
        raise ValueError(f"{name} has the shape {array.shape}: give one column of values")
    array = array.astype(np.uint8) if array.dtype.kind == "b" else array
    return rounded(Data(Kind.ARRAY, array.reshape(-1), data.big_endian), precision, name)
