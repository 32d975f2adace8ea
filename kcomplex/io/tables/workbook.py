"""The cells of an xlsx workbook, as text."""

import datetime
import io
import warnings
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.io.inputs import check_cells, check_content_size


def read_workbook(raw: bytes, sheet: str | None) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """The rows that hold anything, in the sheet of that name or the only one, and their numbers."""
    import openpyxl

    try:
        parts = zipfile.ZipFile(io.BytesIO(raw)).filelist
        check_content_size(sum(part.file_size for part in parts))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # About styles and extensions.
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
            sheets = {each.title: rows for each in book.worksheets if (rows := _rows(each))}
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise ValueError(f"it cannot be read as an xlsx workbook: {error}") from None
    chosen = [name for name in sheets if sheet is None or name.casefold() == sheet.casefold()]
    if len(chosen) != 1:
        listed = ", ".join(map(repr, sheets))
        raise ValueError(f"pass --sheet with one of {listed}" if sheets else "it has no rows")
    rows = sheets[chosen[0]]
    cells = np.full((len(rows), max(map(len, rows.values()))), "", object)
    for line, row in zip(cells, rows.values(), strict=True):
        line[: len(row)] = row
    return cells, np.array(list(rows), np.int64)


def _rows(sheet: Any) -> dict[int, list[str]]:
    sheet.reset_dimensions()  # The stated size counts cells that are only formatted.
    rows, width = {}, 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if filled := [at for at, value in enumerate(values) if value is not None]:
            rows[number] = list(map(_spelt, values[: filled[-1] + 1]))
            width = max(width, filled[-1] + 1)
            check_cells(len(rows) * width)
    return rows


def _spelt(value: object) -> str:
    if isinstance(value, datetime.timedelta) and value.days >= 0:
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return "" if value is None else str(value)
