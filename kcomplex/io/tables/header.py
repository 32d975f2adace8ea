"""Where a sheet's titles end, which row names its columns, and where its data begins."""

import re
from typing import NamedTuple

from kcomplex.io.tables.cells import EMPTY, is_value
from kcomplex.io.tables.sheet import SAMPLE_ROWS, SPACES, Sheet

_SPOILT = re.compile(r"[<>≤≥~≈] ?-?[\d.,]")  # A reading beyond a limit is data, and no name.


class Header(NamedTuple):
    """Rows of names, the nearest to the data first, and the index of the first row of data."""

    names: list[list[str]]
    start: int


def find_header(sheet: Sheet, row: int | None = None) -> Header:
    """The header, at the stated `row` (0 for none) or where the cells' kinds show it."""
    if row is not None:
        start = int(sheet.rows.searchsorted(row, side="right"))
        if row and row not in sheet.rows:
            raise ValueError(f"row {row} is blank or a comment, so it cannot be the header")
        return Header([list(sheet.cells[start - 1])] if row else [], start)
    rows = sheet.cells[:SAMPLE_ROWS].tolist()
    valued = [each for each in rows if any(map(is_value, each))]
    body = valued[len(valued) // 2 :]
    if 4 * len(valued) < len(rows) - 8 or not valued:
        # Only labels: the first row is a header unless it comes again.
        named = (len(rows) > 1 or len(rows[0]) > 1) and not any(
            rows[0][-1] == each[-1] for each in rows[1:]
        )
        return Header(rows[:1] if named else [], int(named))
    used = [k for k in range(len(rows[0])) if any(each[k] for each in body)]
    numeric = [k for k in used if _mostly_values([each[k] for each in body])] or used
    first = next((at for at, each in enumerate(rows) if _is_data(each, numeric, used)), len(rows))
    if first + 1 < len(rows) and _are_numbered_names(sheet, first, used, numeric):
        return Header([rows[first]], first + 1)
    above = {at: _as_names(sheet, at, used, numeric) for at in reversed(range(first))}
    headers = {at: names for at, names in above.items() if names}
    if headers:
        return Header(list(headers.values()), max(headers) + 1)
    # A full row that mixes words and numbers is no title: it stays, and reading it will complain.
    while first and all(rows[first - 1][k] for k in used) and any(map(is_value, rows[first - 1])):
        first -= 1
    return Header(_commented_names(sheet, first, len(used)), first)


def _mostly_values(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell not in EMPTY]
    return 2 * sum(map(is_value, present)) > len(present)


def _is_data(row: list[str], numeric: list[int], used: list[int]) -> bool:
    values = [row[k] for k in numeric if row[k] not in EMPTY]
    filled = sum(bool(row[k]) for k in used)
    return bool(values) and all(map(is_value, values)) and filled >= min(2, len(used))


def _are_numbered_names(sheet: Sheet, at: int, used: list[int], numeric: list[int]) -> bool:
    """Whether the first row of numbers is a header: years, or pandas' 0, 1, 2."""
    row, below = sheet.cells[at], sheet.cells[at + 1 : at + SAMPLE_ROWS]
    cells = row[used].tolist()
    if at and all(sheet.cells[at - 1, used]) and len(used) > 1:
        return False
    if len(used) > 1 and cells == ["", *_counted(0, len(used) - 1)]:
        return True
    if len(used) > len(numeric) > 1 and re.fullmatch(r"(19|20)\d\d", row[numeric[0]]):
        return bool(row[numeric].tolist() == _counted(int(row[numeric[0]]), len(numeric)))
    fractions = ["." in cell for cell in below[:, used].ravel().tolist()]
    if cells != _counted(0, len(used)) or at or not (any if len(used) > 2 else all)(fractions):
        return False
    if len(used) <= 2:
        raise ValueError(
            f"row {sheet.rows[at]}: {' and '.join(cells)} may be data, or the names that pandas"
            f" gives: pass --header 0 or --header {sheet.rows[at]}"
        )
    return True


def _counted(first: int, count: int) -> list[str]:
    return list(map(str, range(first, first + count)))


def _as_names(sheet: Sheet, at: int, used: list[int], numeric: list[int]) -> list[str]:
    """A row above the data as names for the columns, or nothing if it is a title or data."""
    row: list[str] = sheet.cells[at].tolist()
    cells, width = [row[k] for k in used], used[-1] + 1
    if any(is_value(row[k]) or _SPOILT.match(row[k]) for k in numeric) or set(cells) <= EMPTY:
        return []
    if any(row[width:]):  # Its last columns are empty, or its words were split at their spaces.
        return row if all(row[:width]) and sheet.separator != SPACES else []
    if all(cells[1:]):
        return row
    if len(cells) > 2 and all(cells[:-1]) and _has_row_names(sheet, at, used):
        return ["", *row[:-1]]
    return row if 2 * sum(map(bool, cells)) > len(cells) > 3 else []


def _has_row_names(sheet: Sheet, at: int, used: list[int]) -> bool:
    """Whether this is R's layout, in which the column of row names has no cell in the header."""
    below = sheet.cells[at + 1 : at + SAMPLE_ROWS]
    labels = below[:, used[0]].tolist()
    named = labels == _counted(1, len(labels)) or not any(map(is_value, labels))
    return sheet.separator in (SPACES, "\t") and named and all(below[:, used[-1]])


def _commented_names(sheet: Sheet, first: int, width: int) -> list[list[str]]:
    """Names in a comment just above the data, as NumPy and gnuplot write them."""
    for row, cells in sheet.comments:
        names = [cell for cell in cells if cell] if sheet.separator == SPACES else cells
        if row == sheet.rows[first] - 1 and len(names) == width and not any(map(is_value, names)):
            return [names + [""] * (sheet.cells.shape[1] - width)]
    return []
