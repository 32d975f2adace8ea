"""`Frame`: a table of columns, whatever held it. `read_frame` makes one."""

import dataclasses
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.column import Column
from kcomplex.data.reading import (
    array_column,
    is_frame,
    named_series,
    read_array,
    read_column,
    series_column,
)
from kcomplex.data.series import library_of
from kcomplex.data.variables import Variable
from kcomplex.runtime.lazy import lazy

MAX_CELLS = 1 << 28


@dataclass(frozen=True, eq=False)
class Frame:
    """A row for each observation, in a copy of its own.

    Attributes
    ----------
    names : tuple or None
        The columns' names, if the table had any.
    index : pandas.Index or None
    """

    source: NDArray[Any] | tuple[Column, ...]  # A plain matrix is not taken apart unless asked.
    shape: tuple[int, int]
    names: tuple[Hashable, ...] | None = None
    index: Any = None
    label: str = "X"

    @lazy
    def columns(self) -> tuple[Column, ...]:
        """Each column, with its name."""
        if isinstance(self.source, tuple):
            return self.source
        return tuple(
            Column(
                self.source[:, place],
                name=None if self.names is None else name,
                label=_label(self.label, name),
            )
            for place, name in enumerate(self.labels(range(self.shape[1])))
        )

    @lazy
    def variables(self) -> tuple[Variable, ...]:
        """What to keep of a fitted table, for `numbers_for`."""
        return tuple(Variable.of(column) for column in self.columns)

    @lazy
    def numbers(self) -> NDArray[np.float64]:
        """The matrix of every column's `Variable.numbers`. A missing value is NaN."""
        if isinstance(self.source, np.ndarray) and self.source.dtype.kind in "bf":
            return self.source.astype(np.float64, copy=False)
        return self.numbers_for(self.variables)

    def numbers_for(self, variables: Sequence[Variable]) -> NDArray[np.float64]:
        """New rows as the numbers of a fitted table's variables, or of some of them.

        Columns are found by name where both tables have names, and otherwise by place.
        """
        wanted = [each.name for each in variables]
        places: Iterable[int] = range(len(variables))
        if self.names is not None and None not in wanted and list(self.names) != wanted:
            if absent := [name for name in wanted if name not in self.names]:
                raise ValueError(f"{self.label} lacks the column {absent[0]!r}, which the fit had")
            places = map(self.names.index, wanted)
        elif self.shape[1] != len(variables):
            raise ValueError(
                f"{self.label} has {self.shape[1]:,} columns, and the fit had {len(variables):,}"
            )
        elif isinstance(self.source, np.ndarray) and all(
            each.kind == "amount" and not each.origin for each in variables
        ):
            return self.source.astype(np.float64, copy=False)
        numbers = np.empty((len(variables), self.shape[0]))
        for row, variable, place in zip(numbers, variables, places, strict=True):
            row[:] = variable.numbers(self.columns[place])
        return numbers.T

    def labels(self, places: Iterable[int]) -> list[Hashable]:
        """These columns' names, or their places if they have none."""
        return [place if self.names is None else self.names[place] for place in places]

    def complete(self) -> "Frame":
        """This frame, or a ValueError that names a missing or infinite value."""
        if not (isinstance(self.source, np.ndarray) and np.isfinite(self.source).all()):
            for column in self.columns:
                column.complete()
        return self


def read_frame(table: Any, label: str = "X") -> Frame:
    """Check and copy a 2-D array, a list of rows, or a frame. One dimension is one column.

    Examples
    --------
    >>> frame = read_frame([[1.5, "a"], [None, "b"]])
    >>> [column.kind for column in frame.columns], frame.numbers.tolist()
    (['amount', 'category'], [[1.5, 0.0], [nan, 1.0]])
    """
    if isinstance(table, Frame):
        return table
    shape: tuple[int, ...] = getattr(table, "shape", ())
    if len(shape) == 2 and shape[0] * shape[1] > MAX_CELLS:
        raise ValueError(
            f"{label} has {shape[0]:,} rows of {shape[1]:,} columns: take a part of at most"
            f" {MAX_CELLS:,} cells"
        )
    if is_frame(table):
        return _from_library(table, label)
    if library_of(table) or isinstance(table, Column):
        column = read_column(table, label)
        names = None if column.name is None else (column.name,)
        return Frame((column,), (len(column), 1), names, column.index, label)
    if fields := getattr(getattr(table, "dtype", None), "names", None):
        columns = tuple(
            _named(read_column(table[each], _label(label, each)), each) for each in fields
        )
        return Frame(columns, (len(table), len(fields)), fields, label=label)
    array = read_array(table, label)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{label} has the shape {array.shape}: give a 2-D array, a list of rows or a DataFrame"
        )
    array = array[:, None] if array.ndim == 1 else array
    rows, width = array.shape
    if type(array) is np.ndarray and array.dtype.kind in "biuf":
        return Frame(_frozen(array), (rows, width), label=label)
    columns = tuple(array_column(array[:, place], _label(label, place)) for place in range(width))
    return Frame(columns, (rows, width), label=label)


def is_plain_matrix(frame: Any) -> bool:
    """Whether a DataFrame's columns are all of one NumPy type of real numbers."""
    dtypes = set(frame.dtypes)
    return len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "biuf"


def _from_library(table: Any, label: str) -> Frame:
    index, shape = None, (table.shape[0], table.shape[1])
    if library_of(table) == "pandas":
        index = table.index.copy(deep=True)
        if is_plain_matrix(table):
            return Frame(_frozen(table.to_numpy()), shape, tuple(table.columns), index, label)
    named = named_series(table)
    columns = tuple(
        _named(series_column(getattr(series, "array", series), _label(label, name)), name)
        for name, series in named
    )
    return Frame(columns, shape, tuple(name for name, _ in named), index, label)


def _named(column: Column, name: Hashable) -> Column:
    return dataclasses.replace(column, name=name)


def _label(label: str, name: Hashable) -> str:
    return f"{label}[{name!r}]" if isinstance(name, str) else f"{label}[:, {name!r}]"


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    copy = np.array(array)
    copy.flags.writeable = False
    return copy
