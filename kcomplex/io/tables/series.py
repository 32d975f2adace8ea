"""A table's rows in the order of their times, with a gap for each step that has no value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

from kcomplex.io.tables.table import Table, TextColumn

# Where more steps than this are absent, as weekends and holidays are from prices, the rows
# themselves are the steps.
_MOST_ABSENT = 0.2


def read_in_order(
    table: Table, times: Sequence[TextColumn], columns: Sequence[TextColumn], *, labels: bool
) -> tuple[pandas.DataFrame, int]:
    """The columns by time, and how many rows had to move. Without times, by row in the file."""
    frame = table.frame(columns, labels=labels)
    if not times:
        return _reindexed(frame, pandas.Index(table.steps)), 0
    frame.index = index = _index(table, times)
    if times[0].kind == "label":
        return frame, 0  # Names that the user chose as times say nothing of the order.
    order = np.argsort(index, kind="stable")
    if index.is_monotonic_decreasing and not index.is_monotonic_increasing:
        order = np.arange(index.size)[::-1]  # Rows that share a time are newest first too.
    frame = frame.iloc[order]
    return _reindexed(frame, even_steps(frame.index)), int((order != np.arange(order.size)).sum())


def _index(table: Table, times: Sequence[TextColumn]) -> pandas.Index:
    """The times, from one column, or from a year with its quarter, or month and perhaps day."""
    parts = table.frame(times, labels=True)
    if (empty := parts.isna().any(axis=1)).any():
        raise ValueError(f"row {empty.idxmax()} has no {times[0].name!r}: fill it in, or delete it")
    if len(times) == 1:
        return pandas.Index(parts.iloc[:, 0])
    parts = parts.rename(columns=str.casefold)
    month = 3 * parts.pop("quarter") - 2 if "quarter" in parts else parts["month"]
    dates = pandas.to_datetime(parts.assign(month=month, day=parts.get("day", 1)), errors="coerce")
    if dates.hasnans:
        raise ValueError(f"row {dates.isna().idxmax()}: its {', '.join(parts)} make no date")
    return pandas.Index(dates)


def even_steps(index: pandas.Index) -> pandas.Index:
    """Rising times, with the few that are absent from their even steps put in."""
    if index.size < 3 or not index.is_unique or index.dtype.kind not in "iMm":
        return index
    monthly = index.dtype.kind == "M" and (
        ((index.day == index.day[0]).all() or index.is_month_end.all())
        and index.to_period("M").is_unique
    )
    ticks: NDArray[Any] = index.to_numpy().astype("M8[M]" if monthly else index.dtype).view("i8")
    gaps = np.diff(ticks)
    if (gaps % (step := gaps.min())).any():
        return index
    count = int((ticks[-1] - ticks[0]) // step) + 1
    if not 0 < count - index.size <= _MOST_ABSENT * count:
        return index
    if not monthly:
        return pandas.Index(index[0] + (index[1:] - index[:-1]).min() * np.arange(count))
    offset = pandas.offsets.MonthEnd if index.is_month_end.all() else _months
    return pandas.Index([index[0] + offset(int(step) * k) for k in range(count)])


def _months(count: int) -> pandas.DateOffset:
    return pandas.DateOffset(months=count)


def _reindexed(frame: pandas.DataFrame, index: pandas.Index) -> pandas.DataFrame:
    if index.size == len(frame):
        return frame
    integers = {name: "Int64" for name, dtype in frame.dtypes.items() if dtype == np.int64}
    return frame.astype(integers).reindex(index.rename(frame.index.name))
