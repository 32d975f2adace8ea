"""`Table`: named columns, which are read as numbers, dates or labels only when asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray

from kcomplex.io.tables.cells import (
    EMPTY,
    CellError,
    certain_marks,
    is_date,
    is_number,
    parse_numbers,
)
from kcomplex.io.tables.dates import parse_dates, read_dates
from kcomplex.io.tables.header import find_header
from kcomplex.io.tables.sheet import SAMPLE_ROWS, SPACES, Sheet, read_sheet

_COUNTER_NAMES = re.compile(
    r"|unnamed: 0|index|idx|row ?(names?|number)?|#|id|no\.?|nr\.?|\.\.\.1|obs"
)
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)


class Dialect(NamedTuple):
    """What the user may state, where a file is ambiguous."""

    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    header: int | None = None


class TextColumn(NamedTuple):
    """One column, still as text."""

    name: str  # Its number from 1, if it has no other.
    aliases: tuple[str, ...]  # What any row of the header calls it.
    cells: NDArray[np.object_]
    kind: str  # "number", "date" or "label", by most of its cells.


@dataclass(frozen=True)
class Table:
    """Columns of equal length, with each row's number in the file."""

    columns: list[TextColumn]
    rows: NDArray[np.int64]
    steps: NDArray[np.int64]  # Those rows, and the blank ones that are gaps in a series.
    comments: int  # Lines among the rows that were skipped.
    dialect: Dialect
    marks: set[str]  # The decimal marks that the table is seen to use.

    def column(self, name: str) -> TextColumn:
        """The column of this name, in any letter case, or of this number from 1."""
        exact = [each for each in self.columns if name in each.aliases]
        folded = name.strip().casefold()
        found = exact or [
            each for each in self.columns if folded in map(str.casefold, each.aliases)
        ]
        if not found and name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}: give its number, from 1")
        if not found:
            raise ValueError(f"there is no column {name!r}: choose from {listed(self.columns)}")
        return found[0]

    def counts_rows(self, column: TextColumn) -> bool:
        """Whether this is a column of row numbers, as spreadsheets, R and pandas add in front."""
        name = column.aliases[0].casefold() if column.aliases else ""
        if column is not self.columns[0] or not _COUNTER_NAMES.fullmatch(name):
            return False
        if column.aliases and name in ("", "unnamed: 0", "rownames"):
            return all(map(str.isdecimal, column.cells))  # Filtering may have left gaps.
        runs = (list(map(str, range(first, first + self.rows.size))) for first in (0, 1))
        return column.cells.tolist() in runs

    def frame(self, columns: Sequence[TextColumn], *, labels: bool = False) -> pandas.DataFrame:
        """The columns' values by row number, with pandas' missing values for empty cells.

        With `labels`, a column that is mostly text stays text; otherwise all must be numbers or
        dates.
        """
        series = [self._values(each, labels).rename(each.name) for each in columns]
        return pandas.concat(series, axis=1)

    def _values(self, column: TextColumn, labels: bool) -> pandas.Series:
        kept = np.array([cell not in EMPTY for cell in column.cells])
        cells, rows = column.cells[kept].tolist(), self.rows[kept]
        try:
            if labels and column.kind == "label":
                values = pandas.Series(cells, rows, object)
            elif column.kind == "date" and cells:
                values = pandas.Series(parse_dates(cells, self.dialect.dates), rows)
            else:
                values = pandas.Series(parse_numbers(cells, self.dialect.decimal, self.marks), rows)
        except CellError as error:
            raise ValueError(f"column {column.name!r}, row {rows[error.index]}: {error}") from None
        if values.dtype == np.int64 and not kept.all():
            values = values.astype("Int64")  # NaN would make floats of them.
        return values.reindex(self.rows)


def listed(columns: Sequence[TextColumn]) -> str:
    """The columns' names, for a message."""
    return ", ".join(repr(each.name) for each in columns[:20]) + ", ..." * (len(columns) > 20)


def read_table(raw: bytes, dialect: Dialect) -> Table:
    """The table in a CSV, TSV, whitespace or xlsx file."""
    sheet = read_sheet(raw, dialect.separator, dialect.sheet)
    names, start = find_header(sheet, dialect.header)
    cells, rows = sheet.cells[start:], sheet.rows[start:]
    if not rows.size:
        raise ValueError("it has a header, and no rows of data")
    _check_rows(sheet, start, names)
    named = [bool(each) for each in names[0]] if names else False
    columns: list[TextColumn] = []
    for index in np.flatnonzero((cells != "").any(axis=0) | named):
        aliases = tuple(re.sub(r"^#(?=\w)", "", each[index]) for each in names)
        name = aliases[0] if aliases and aliases[0] else str(len(columns) + 1)
        columns.append(TextColumn(name, aliases, cells[:, index], _kind(cells[:, index])))
    if dialect.dates:
        columns = _with_dates(columns, dialect.dates)
    sample = cells[:: 1 + rows.size // SAMPLE_ROWS].ravel().tolist()
    # Semicolons stand in for commas where those are decimal, and a workbook's numbers have points.
    usual = {";": {","}, None: {"."}}.get(sheet.separator, set())
    comments = sheet.comment_rows[(sheet.comment_rows > rows[0]) & (sheet.comment_rows < rows[-1])]
    steps = np.setdiff1d(np.arange(rows[0], rows[-1] + 1), comments)
    if rows.size > 2 and np.diff(steps.searchsorted(rows)).min() > 1:  # It is double spaced.
        steps = rows
    return Table(columns, rows, steps, comments.size, dialect, certain_marks(sample) or usual)


def _with_dates(columns: list[TextColumn], pattern: str) -> list[TextColumn]:
    """The columns, with the first that mostly fits the user's pattern taken as dates."""
    for at, column in enumerate(columns):
        if read_dates(column.cells[:SAMPLE_ROWS].tolist(), pattern).notna().mean() > 0.5:
            return [*columns[:at], column._replace(kind="date"), *columns[at + 1 :]]
    raise ValueError(f"no column has dates like {pattern!r}")


def _kind(cells: NDArray[np.object_]) -> str:
    present = [cell for cell in cells[:: 1 + cells.size // SAMPLE_ROWS] if cell not in EMPTY]
    for kind, test in (("number", is_number), ("date", is_date)):
        if present and 2 * sum(map(test, present)) >= len(present):
            return kind
    return "label"


def _check_rows(sheet: Sheet, start: int, names: list[list[str]]) -> None:
    """Refuse a row whose cells may stand under the wrong names, or that only sums the others."""
    cells, rows = sheet.cells[start:], sheet.rows[start:]
    widths = cells.shape[1] - (cells != "")[:, ::-1].argmax(axis=1)
    usual = int(np.bincount(widths).argmax())
    named = max((k + 1 for k, name in enumerate(names[0]) if name), default=0) if names else 0
    width = max(usual, named)
    wrong = widths != width if sheet.separator == SPACES else widths > width
    if sheet.separator is not None and wrong.any():
        at = int(wrong.argmax())
        raise ValueError(
            f"row {rows[at]} has {widths[at]} cells where the table has {width} columns:"
            " mend it, or quote a cell that holds the separator"
        )
    if _SUMMARY.fullmatch(cells[-1, 0]) and np.count_nonzero(cells[:, 0] == cells[-1, 0]) == 1:
        raise ValueError(f"row {rows[-1]}: {cells[-1, 0]!r} looks like a summary: delete that row")
