"""Data seen as a string over its own alphabet."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.typed import Data

FEW_LEVELS = 7  # Numbers with no more distinct values are only symbols,
MANY_LEVELS = 32  # and those with more are only amounts.
_LEAST_REPEATS = 4
_PROBE_SIZE = 4096  # Values that are looked at before the whole is sorted.
_DENSE_SPAN = 1 << 16  # Integers within this span are counted instead of sorted.


class Symbols(NamedTuple):
    """`alphabet[indices]` are the data's values, flattened, bit for bit."""

    alphabet: NDArray[Any]  # Rising for integers and text; other types by their bits.
    indices: NDArray[np.int32]


def as_symbols(data: Data, max_symbols: int | None = None) -> Symbols | None:
    """The data over the values that occur in it, or None if more than `max_symbols` do."""
    values = data.values.reshape(-1)
    keys = sort_keys(values)
    if max_symbols is not None and keys.size > _PROBE_SIZE > max_symbols and keys.itemsize > 1:
        probed = np.sort(keys[:: keys.size // _PROBE_SIZE])
        if np.count_nonzero(probed[1:] != probed[:-1]) >= max_symbols:
            return None
    if (
        keys.size
        and keys.dtype.kind != "V"
        and int(keys.max()) - int(low := keys.min()) < _DENSE_SPAN
    ):
        offsets = (keys - low).view(f"u{keys.itemsize}")
        present = np.zeros(int(offsets.max()) + 1, np.bool_)
        present[offsets] = True
        distinct = np.flatnonzero(present).astype(keys.dtype) + low
        indices = (np.cumsum(present, dtype=np.int32) - 1)[offsets]
    else:
        distinct, inverse = np.unique(keys, return_inverse=True)
        indices = inverse.astype(np.int32)
    if max_symbols is not None and distinct.size > max_symbols:
        return None
    return Symbols(distinct.view(values.dtype), indices)


def may_be_amounts(data: Data) -> bool:
    """Whether models of size and distance, such as curves, are worth trying on the data."""
    return data.form.is_numeric and not is_labels(data) and not as_symbols(data, FEW_LEVELS)


def may_be_symbols(data: Data) -> bool:
    """Whether the values can stand for themselves: no numbers, or a few that recur.

    Some data may be either, and then the code length chooses.
    """
    if is_labels(data) or (not data.form.is_numeric and data.form.dtype.kind not in "Mmc"):
        return True
    return as_symbols(data, min(MANY_LEVELS, max(2, data.form.size // _LEAST_REPEATS))) is not None


def is_labels(data: Data) -> bool:
    """Whether the values are codes for labels, whose order and distances mean nothing."""
    return data.form.labels is not None


def sort_keys(values: NDArray[Any]) -> NDArray[Any]:
    """A view in which two values are equal only if all their bits are, as NaN and -0.0 need."""
    if values.dtype.kind in "iu":
        return values
    return values.view(f"{'u' if values.itemsize in (1, 2, 4, 8) else 'V'}{values.itemsize}")
