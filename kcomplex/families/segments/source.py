"""The series as `select_segments` reads it: numbers in columns, symbols, or either."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.column import Column
from kcomplex.data.frame import Frame, read_frame
from kcomplex.data.grid import Grid
from kcomplex.data.reading import read_column
from kcomplex.data.recorded import record
from kcomplex.data.symbols import Symbols, as_symbols, may_be_symbols
from kcomplex.data.tables import record_columns
from kcomplex.data.typed import Data
from kcomplex.data.value import as_data
from kcomplex.families.segments.family import MAX_SYMBOLS

MAX_VALUES = 1 << 26
MAX_COLUMNS = 256
_FEW_VALUES = 16  # Numbers with no more distinct values than this may be symbols,
_LEAST_REPEATS = 4  # if each occurs this often on average.
_LONG_RUN = 4


class SeriesInput(NamedTuple):
    """The data for the witness, and what the searches see of it."""

    data: Data
    observed: NDArray[np.bool_]  # By row and column: neither missing nor far.
    names: tuple[str, ...]
    index: Any = None  # A pandas object's.
    symbols: Symbols | None = None
    grids: tuple[Grid, ...] = ()  # Each column's, if the values are numbers.
    steps: NDArray[np.int64] = np.zeros((0, 0), np.int64)  # By row and column.
    far: NDArray[np.intp] = np.zeros(0, np.intp)  # Rows.

    @property
    def data_grid(self) -> Grid:
        """The grid of `data`'s own values."""
        return Grid(*self.data.grid) if self.data.grid else Grid(1, 0)

    @property
    def times(self) -> NDArray[np.intp]:
        """The rows that have a value."""
        return np.flatnonzero(self.observed.any(axis=1))


def read_series(series: object, numbers: bool | None, precision: float | None) -> SeriesInput:
    """Check the user's series. `numbers` says how it must be read, if the user has said."""
    if isinstance(series, str | bytes | bytearray | memoryview | os.PathLike):
        if numbers or precision is not None:
            raise TypeError(
                "series is text or bytes: give an array, list or Series of real numbers"
            )
        data = as_data(series, "series")
        return _as_labels(data, np.ones(data.form.size, np.bool_), "value", None)
    frame = read_frame(series, "series") if _is_table(series) else None
    if frame and min(frame.shape) > 1:
        return _columns(series, frame, numbers, precision)
    column = read_column(
        series.ravel() if frame and isinstance(series, np.ndarray) else series, "series"
    )
    name = column.name if isinstance(column.name, str) else "value"
    _check_size(len(column))
    if not numbers and precision is None and (numbers is False or not _is_amounts(column)):
        return _as_labels(column.data, ~column.missing, name, column.index)
    found = record(column, precision, "series")
    symbols = _few_symbols(found.data) if numbers is None else None
    source = SeriesInput(found.data, found.observed.reshape(-1, 1), (name,), column.index, symbols)
    if numbers is False:
        return _as_labels(found.data, found.observed, name, column.index)
    return source._replace(
        grids=(found.grid,), steps=found.steps.reshape(-1, 1), far=_far(found.far, column.values)
    )


def _is_table(series: Any) -> bool:
    first = series[0] if isinstance(series, list | tuple) and series else None
    return len(getattr(series, "shape", ())) == 2 or isinstance(first, list | tuple | np.ndarray)


def _columns(
    series: object, frame: Frame, numbers: bool | None, precision: float | None
) -> SeriesInput:
    rows, count = frame.shape
    _check_size(rows * count)
    if numbers is False:
        raise ValueError("kind='symbols' takes one column: give one, or join each row into a label")
    if count > min(MAX_COLUMNS, rows):
        raise ValueError(
            f"series has {rows:,} rows of {count:,} columns: give a row for each time, and at most"
            f" {MAX_COLUMNS:,} columns"
        )
    for column in frame.columns:
        if column.require("amount").missing.all():
            raise ValueError(f"{column.label} has only missing values: leave it out")
    found = record_columns(series, precision, "series")
    far = _far(found.far, frame.numbers)
    names = tuple(map(str, frame.labels(range(count))))
    return SeriesInput(
        found.data, found.observed, names, frame.index, None, found.grids, found.steps, far
    )


def _check_size(size: int) -> None:
    if not size:
        raise ValueError("series is empty: give at least one value")
    if size > MAX_VALUES:
        raise ValueError(
            f"series has {size:,} values, more than {MAX_VALUES:,}: give a part of them"
        )


def _far(far: NDArray[np.bool_], values: NDArray[Any]) -> NDArray[np.intp]:
    """The rows with a far value, which is an outlier whatever the model."""
    if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        place = np.argwhere(infinite)[0]
        raise ValueError(
            f"series{place.tolist()} is {values[tuple(place)]}: remove it, or make it NaN"
        )
    return np.flatnonzero(far.reshape(len(far), -1).any(axis=1))


def _is_amounts(column: Column) -> bool:
    """Booleans are labels here, and so are a few dates that recur."""
    labels = column.categories
    if labels is not None and labels.dtype.kind == "c" and labels.size > _FEW_VALUES:
        raise TypeError("series is complex: give real numbers, or pass kind='symbols'")
    if column.kind == "time":
        return not may_be_symbols(column.data)
    return column.kind == "amount" and column.values.dtype.kind != "b"


def _as_labels(data: Data, observed: NDArray[np.bool_], name: str, index: Any) -> SeriesInput:
    _check_size(int(np.count_nonzero(observed)))
    if (symbols := as_symbols(data, MAX_SYMBOLS)) is None:
        raise ValueError(
            f"series has more than {MAX_SYMBOLS:,} kinds of symbol: merge the rare ones into one"
        )
    return SeriesInput(data, observed.reshape(-1, 1), (name,), index, symbols)


def _few_symbols(data: Data) -> Symbols | None:
    """Numbers as symbols, if they look it."""
    if (symbols := as_symbols(data, min(_FEW_VALUES, data.form.size // _LEAST_REPEATS))) is None:
        return None
    return None if is_levels(symbols.indices, symbols.alphabet.size) else symbols


def is_levels(indices: NDArray[np.int32], alphabet_size: int) -> bool:
    """Values that come in a few runs, or only in long ones, are better told as levels."""
    runs = np.diff(np.flatnonzero(np.diff(indices, prepend=-1, append=-1)))
    return bool(runs.size <= 2 * alphabet_size or runs.min() >= _LONG_RUN)
