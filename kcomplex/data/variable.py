"""The values of one variable, as the selections that partition them take them."""

from typing import NamedTuple

import numpy as np

from kcomplex.data.value import Data, Kind, as_data

MAX_VALUES = 1 << 26


class Variable(NamedTuple):
    """Values in one row or column, and what the user calls them."""

    data: Data
    name: str


def as_variable(values: object, option: str) -> Variable:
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
    return Variable(data, name if isinstance(name, str) and hasattr(values, "index") else "value")


def as_numbers(data: Data, option: str) -> Data:
    """Refuse data that is not real numbers. Booleans are 0 and 1."""
    if data.form.dtype.kind == "b":
        return Data(data.kind, data.values.astype(np.uint8))
    if not data.form.is_numeric:
        held = f"has the dtype {data.form.dtype}" if data.kind is Kind.ARRAY else "is text or bytes"
        raise TypeError(f"{option} {held}: give an array, list or Series of real numbers")
    return data
