"""A table's columns as the selectors take them. No row is left out or moved without a notice."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas

from kcomplex.cli.selectors.request import Request, some
from kcomplex.cli.terminal import notice
from kcomplex.io.tables.roles import series_columns
from kcomplex.io.tables.series import read_in_order
from kcomplex.io.tables.table import Table, TextColumn, listed


class UsedRows(NamedTuple):
    """Some columns, with their description for JSON and for people."""

    frame: pandas.DataFrame  # By the rows' numbers in the file; a series, by its times if any.
    source: dict[str, Any]
    facts: dict[str, str]
    timed: bool = False

    @property
    def y(self) -> pandas.Series:
        """The last column."""
        return self.frame.iloc[:, -1]

    def names(self, places: Sequence[int]) -> list[str]:
        """Places in the frame, as their times or else their rows in the file."""
        spelt = map(_spelt, self.frame.index.to_numpy()[list(places)])
        return [each if self.timed else f"row {each}" for each in spelt]

    def outlier_facts(self, places: Sequence[int]) -> dict[str, str]:
        """The report's line on the values that a fit set aside, if there are any."""
        line = (
            f"{len(places):,} left out of the fit: {'at ' * self.timed}{some(self.names(places))}"
        )
        return {"outliers": line} if len(places) else {}


def read_rows(
    table: Table,
    xs: Sequence[TextColumn],
    y: TextColumn,
    *,
    labels: bool = False,
    gaps_in_x: bool = False,
) -> UsedRows:
    """The columns `xs` and then `y`, less the rows where y, or unless `gaps_in_x` an x, is empty.

    With `labels`, a column that is mostly text is read as text; otherwise that is an error.
    """
    frame = table.frame([*xs, y], labels=labels)
    empty = frame.iloc[:, -1 if gaps_in_x else 0 :].isna().any(axis=1).to_numpy()
    if empty.all():
        raise ValueError(f"no row has a value in each of {listed([y] if gaps_in_x else [*xs, y])}")
    left_out = table.rows[empty]
    if left_out.size:
        many = f"{left_out.size:,} rows with empty cells"
        rows = "1 row that has an empty cell" if left_out.size == 1 else many
        notice(f"left out {rows}: row {some(left_out)}")
    return _described(frame[~empty], xs, [y], left_out.tolist())


def read_series(
    table: Table, request: Request, *, labels: bool = False, several: bool = False
) -> UsedRows:
    """One series, or if `several` any number, in the order of time. An empty cell is a gap."""
    names = request.ys if several or not request.y else [request.y]
    times, ys = series_columns(table, request.one_x, names, labels=labels, several=several)
    frame, moved_rows = read_in_order(table, times, ys, labels=labels)
    if moved_rows:
        notice(f"{moved_rows:,} rows were put in the order of {times[0].name!r}")
    if (gaps := frame.isna()).all(axis=None):
        raise ValueError(f"no row has a value in {listed(ys)}")
    rows = _described(frame, times, ys, [])._replace(timed=bool(times))
    if (places := np.flatnonzero(gaps.any(axis=1))).size:
        first = rows.names(places[:99].tolist())
        notice(f"{places.size:,} gap{'s' * (places.size > 1)}: {some(first)}")
    return rows


def read_new_rows(request: Request, xs: Sequence[TextColumn]) -> pandas.DataFrame | None:
    """The same columns in the table of --predict, each read as it was in the first table."""
    if (table := request.new_rows) is None:
        return None
    try:
        return table.frame(
            [table.column(each.name)._replace(kind=each.kind) for each in xs], labels=True
        )
    except ValueError as error:
        raise ValueError(f"--predict: {error}") from None


def _described(
    frame: pandas.DataFrame, xs: Sequence[TextColumn], ys: list[TextColumn], left_out: list[int]
) -> UsedRows:
    y = ys[0].name if len(ys) == 1 else [each.name for each in ys]
    source = {"x": [each.name for each in xs], "y": y, "rows": len(frame)}
    against = f" against {listed(xs)}" if xs else ""
    facts = {"data": f"{len(frame):,} rows of {listed(ys)}{against}"}
    return UsedRows(frame, source | {"rows_left_out": left_out}, facts)


def _spelt(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, "auto"))
    return f"{time:.12g}" if isinstance(time, float) else str(pandas.array([time])[0])
