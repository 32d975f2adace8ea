"""Where a sheet's titles end, which row names its columns, and where its data begins."""

from typing import NamedTuple

from kcomplex.data.tables.cells import EMPTY, is_date, is_value
from kcomplex.data.tables.sheet import SAMPLE_ROWS, SPACES, Sheet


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
    if len(used) > 1 and [rows[first % len(rows)][k] for k in used] == _numbered(len(used)):
        return Header([rows[first]], first + 1)
    above = {at: _as_names(rows[at], used, numeric, body[0]) for at in reversed(range(first))}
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


def _numbered(width: int) -> list[str]:
    """The header that pandas writes for a frame with no names."""
    return ["", *map(str, range(width - 1))]


def _as_names(row: list[str], used: list[int], numeric: list[int], data: list[str]) -> list[str]:
    """The row as names for the columns, or nothing if it is a title or data."""
    cells = [row[k] for k in used]
    if any(is_value(row[k]) for k in numeric):
        return []
    if any(row[used[-1] + 1 :]):  # Either its last columns are empty, or it is a title.
        return row if all(row[: used[-1] + 1]) else []
    if all(cells[1:]) and any(cells):
        return row
    # R gives the column of row names no cell in the header.
    label = data[used[0]]
    if len(cells) > 2 and all(cells[:-1]) and (label.isdigit() or not is_value(label)):
        return ["", *row[:-1]] if not is_date(label) else []
    return row if 2 * sum(map(bool, cells)) > len(cells) > 3 else []


def _commented_names(sheet: Sheet, first: int, width: int) -> list[list[str]]:
    """Names in a comment just above the data, as NumPy and gnuplot write them."""
    for row, cells in sheet.comments:
        names = [cell for cell in cells if cell] if sheet.separator == SPACES else cells
        if row == sheet.rows[first] - 1 and len(names) == width and not any(map(is_value, names)):
            return [names + [""] * (sheet.cells.shape[1] - width)]
    return []
