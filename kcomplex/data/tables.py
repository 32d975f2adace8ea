"""A table of pandas, Polars or Arrow as `Data`: a matrix, beneath its names, types and index."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from kcomplex.data.arrow_tables import ArrowTable, PolarsTable
from kcomplex.data.column import Column
from kcomplex.data.frame import read_frame
from kcomplex.data.grid import Grid
from kcomplex.data.layers import NO_VALUES, SideBySide
from kcomplex.data.pandas_tables import PandasTable
from kcomplex.data.recorded import record
from kcomplex.data.series import library_of
from kcomplex.data.spelling import spelled
from kcomplex.data.typed import Data, DataLayer, Form, Kind, array_data

_TABLES: dict[str, Any] = {"pandas": PandasTable, "polars": PolarsTable, "pyarrow": ArrowTable}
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


def table_data(table: Any, label: str = "data", precision: float | None = None) -> Data:
    """Data that restores to an equal table, or with its floats rounded to `precision`.

    Columns that are all of one plain type are a matrix of that type. Others are `Stacked`.
    """
    frame = read_frame(table, label)
    layer = _TABLES[str(library_of(table))].of(table)
    if isinstance(frame.source, np.ndarray):
        data = array_data(frame.source).under(layer)
        return data if precision is None else record(data, precision, label).data
    columns = frame.columns
    if not isinstance(layer, PandasTable):  # The table's own types hold the zones.
        columns = tuple(
            dataclasses.replace(each, layers=()) if each.zone else each for each in columns
        )
    return _stacked(columns, frame.shape[0], precision).under(layer)


def table_columns(data: Data) -> list[Data] | None:
    """The columns of a table's data, each with its own layers; None if it is no table."""
    if not data.layers or not isinstance(data.layers[0], PandasTable | ArrowTable):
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
    return NO_VALUES.under(data.layers[0], SideBySide(tuple(map(_own_values, columns))))


def _own_values(column: Data) -> Data:
    """A column with its last digits back in its values, for compressors that take any float."""
    depth = len(column.layers) - sum(layer.is_noise for layer in column.layers)
    if depth == len(column.layers):
        return column
    values = column.bare.under(*column.layers[depth:]).restore()
    return array_data(values).under(*column.layers[:depth])


def _stacked(columns: Sequence[Column], rows: int, precision: float | None) -> Data:
    steps, blanks, grids = np.zeros((rows, len(columns)), np.int64), [], []
    for own, column in zip(steps.T, columns, strict=True):
        data, grid = column.data, Grid(1, 0)
        if column.kind == "category":
            own[:], data = data.values, _blank(data)
        elif column.values.dtype.kind != "O" and np.isfinite(column.values[~column.missing]).any():
            real = column.values.dtype.kind == "f"
            found = record(column, precision if real else None, exact=True)
            own[:], grid, data = found.steps, found.grid, _blank(found.data)
        blanks.append(data)
        grids.append(grid)
    numbers = [each for field in zip(*grids, strict=True) for each in field]
    return array_data(steps).under(Stacked((*blanks, spelled(numbers))))


def _blank(data: Data) -> Data:
    return dataclasses.replace(data, values=data.values[:0])
