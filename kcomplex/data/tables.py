"""A table of pandas, Polars or Arrow as `Data`: a matrix, beneath its names, types and index."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.arrow_tables import ArrowTable, PolarsTable
from kcomplex.data.exceptions import Apart
from kcomplex.data.frame import Frame, is_plain_matrix, read_frame
from kcomplex.data.layers import NO_VALUES, SideBySide, filled_forward
from kcomplex.data.pandas_tables import PandasTable
from kcomplex.data.reading import is_frame
from kcomplex.data.recorded import record, with_last_digits
from kcomplex.data.series import library_of
from kcomplex.data.spelling import spelled
from kcomplex.data.steps import Grid
from kcomplex.data.typed import Data, DataLayer, Form, Kind, array_data

_TABLES: dict[str, Any] = {"pandas": PandasTable, "polars": PolarsTable, "pyarrow": ArrowTable}
_WIDEST_TABLE = 64  # A wider array is taken for a picture or a matrix.
_WIDEST_APART = 256  # More columns of one type are a matrix, and each would pay for a header.


class Stacked(DataLayer):
    """A list of columns, of a matrix of their steps or codes.

    Parts: for each column its layers, over no values of its type; and last, the columns' grids. A
    column that has no steps brings its own values.
    """

    def restore(self, inner: Any) -> list[Any]:
        return [column.restore() for column in self.columns(inner)]

    def for_any_values(self) -> DataLayer:
        return Stacked(
            tuple(
                part if part.values.size else part.with_values(part.values) for part in self.parts
            )
        )

    def observed(self, size: int) -> NDArray[np.bool_]:
        """Which of the matrix's `size` values, row by row, a model explains."""
        blanks = self.parts[:-1]
        mask = np.ones((size // max(len(blanks), 1), len(blanks)), np.bool_)
        for own, blank in zip(mask.T, blanks, strict=True):
            own &= not blank.values.size
            for layer in blank.layers:
                if isinstance(layer, Apart) and not blank.values.size:
                    own &= layer.observed(own.size)
        return mask.ravel()

    def refilled(self, steps: NDArray[Any]) -> NDArray[Any]:
        """The matrix, from any that is right where it is observed."""
        gaps = ~self.observed(steps.size).reshape(steps.shape)
        return np.where(gaps.all(axis=0), 0, filled_forward(steps, gaps))

    def columns(self, steps: Any) -> list[Data]:
        """Each column's regular values, with its grid and its own layers."""
        *blanks, numbers = self.parts
        grids = [Grid(*row) for row in numbers.restore().reshape(3, -1).T.tolist()]
        if not all(0 < grid.digits < 10**18 and abs(grid.exponent) < 400 for grid in grids):
            raise ValueError("a grid is out of range")
        columns = []
        for blank, grid, own in zip(blanks, grids, steps.T, strict=True):
            if not blank.values.size and blank.kind is Kind.ARRAY:
                values = grid.data(Form(Kind.ARRAY, blank.values.dtype, own.shape), own).values
                blank = dataclasses.replace(blank, values=values, grid=grid)
            columns.append(blank)
        return columns


class Joined(DataLayer):
    """A 2-D array, of a list of its columns."""

    def restore(self, inner: Any) -> Any:
        if len({each.dtype for each in inner}) > 1:
            inner = [np.asarray(each).astype(object) for each in inner]
        stack = np.ma.stack if any(map(np.ma.isMaskedArray, inner)) else np.stack
        return stack(inner, axis=1)


@dataclass(frozen=True, eq=False)
class RecordedColumns:
    """A table with each column on its own grid, as `Recorded` has one.

    Attributes
    ----------
    data : Data
        For `Subject`. Its values are the `steps`, and its layers make the user's table of them.
    grids : tuple
        Each column's. Labels have codes on the grid of the integers, and their gaps a code too.
    observed, far : ndarray of bool
        By row and column. Where a value is not observed, its step repeats a neighbour's.
    """

    data: Data
    frame: Frame
    grids: tuple[Grid, ...]
    observed: NDArray[np.bool_]
    far: NDArray[np.bool_]

    @property
    def steps(self) -> NDArray[np.int64]:
        """By row and column."""
        return self.data.values


def record_columns(
    table: Any, precision: float | None = None, label: str = "X", *, exact: bool = False
) -> RecordedColumns:
    """`record` for each column of a frame or a 2-D array. A `precision` applies to its floats.

    Examples
    --------
    >>> found = record_columns([[1.5, 200], [np.nan, 300], [2.1, 700]])
    >>> found.steps.tolist(), found.observed[:, 0].tolist()
    ([[15, 2], [15, 3], [21, 7]], [True, False, True])
    """
    frame = read_frame(table, label)
    outer = _TABLES[str(library_of(table))].of(table) if is_frame(table) else Joined()
    steps, far = np.zeros(frame.shape, np.int64), np.zeros(frame.shape, np.bool_)
    all_whole = all(each.values.dtype.kind in "iu" for each in frame.columns)
    blanks, grids = [], []
    for place, column in enumerate(frame.columns):
        if isinstance(outer, ArrowTable) and column.zone:  # The table's own types hold the zones.
            column = dataclasses.replace(column, layers=())
        data, grid, kind = column.data, Grid(1, 0), column.values.dtype.kind
        if column.kind == "category":
            steps[:, place], data = data.values, _blank(data)
        elif kind != "O" and np.isfinite(column.values[~column.missing]).any():
            found = record(column, precision if kind == "f" or all_whole else None, exact=exact)
            steps[:, place], far[:, place] = found.steps, found.far
            grid, data = found.grid, _blank(found.data)
        blanks.append(data)
        grids.append(grid)
    numbers = [each for field in zip(*grids, strict=True) for each in field]
    stacked = Stacked((*blanks, spelled(numbers)))
    observed = stacked.observed(steps.size).reshape(steps.shape)
    return RecordedColumns(
        array_data(steps).under(outer, stacked), frame, tuple(grids), observed, far
    )


def table_data(table: Any, label: str = "data", precision: float | None = None) -> Data:
    """Data that restores to an equal table, or with its floats rounded to `precision`.

    Columns that are all of one plain type are a matrix of that type. Others are `Stacked`.
    """
    if library_of(table) != "pandas" or not is_plain_matrix(table):
        return record_columns(table, precision, label, exact=True).data
    data = array_data(table.to_numpy(), copy=True).under(PandasTable.of(table))
    return data if precision is None else record(data, precision, label).data


def is_frame_data(data: Data) -> bool:
    """Whether this is the matrix of a frame, or of an array that was recorded column by column."""
    outer = isinstance(next(iter(data.layers), None), PandasTable | ArrowTable | Joined)
    return outer and data.values.ndim == 2


def may_be_table(data: Data) -> bool:
    """Whether this is a frame, or a matrix of numbers that is tall and narrow enough to be one."""
    shape = data.form.shape
    tall = len(shape) == 2 and 1 < shape[1] <= min(_WIDEST_TABLE, shape[0] // 2)
    return (tall and data.form.is_numeric) or is_frame_data(data)


def as_stacked(data: Data) -> Data:
    """A frame's data with each column on its own grid, bit for bit."""
    if isinstance(data.layers[-1], Stacked):
        return data
    return record_columns(data.restore(), exact=True).data


def table_columns(data: Data) -> list[Data] | None:
    """The columns of a table's data, each with its own layers; None if it is no table."""
    if not is_frame_data(data):
        return None
    if isinstance(data.layers[-1], Stacked):
        return data.layers[-1].columns(data.values)
    if len(data.layers) > 1:
        return None
    return [dataclasses.replace(data, values=each, layers=()) for each in data.values.T]


def column_by_column(data: Data) -> Data | None:
    """The same table with each column coded by itself, if that is worth trying."""
    stacked = bool(data.layers) and isinstance(data.layers[-1], Stacked)
    if not stacked and (data.values.ndim != 2 or data.values.shape[1] > _WIDEST_APART):
        return None
    if (columns := table_columns(data)) is None:
        return None
    return table_of(data, [with_last_digits(each) for each in columns])


def table_of(like: Data, columns: list[Data]) -> Data:
    """Columns under the names, types and index of another table."""
    return NO_VALUES.under(like.layers[0], SideBySide(tuple(columns)))


def _blank(data: Data) -> Data:
    return dataclasses.replace(data, values=data.values[:0])
