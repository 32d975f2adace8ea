"""A text file or a workbook as rows of cells, all still text."""

import collections
import csv
import io
import re
import warnings
import zipfile
from typing import Any, NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray

from kcomplex.io.inputs import check_content_size, decode_text
from kcomplex.io.tables.cells import EMPTY, is_value

MAX_CELLS = 50_000_000
SPACES = " "
SAMPLE_ROWS = 300
_ONE_COLUMN = "\x1f"
_SEPARATORS = ("\t", ";", "|", ",", SPACES, _ONE_COLUMN)  # The earlier wins a tie.
# Not a cell that begins with #: a colour, a header or a spreadsheet's error.
_COMMENT = re.compile(r"^[ \t]*#+(?!\w+[,;\t|]|[A-Z/0]{3,}[!?,;\t]|N/A)(.*)", re.MULTILINE)
_PAIR = re.compile(r"[-+]?\d+,\d+")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


class Sheet(NamedTuple):
    """The rows that are not blank."""

    cells: NDArray[np.object_]  # Stripped strings, by row and column.
    rows: NDArray[np.int64]  # Each row's number, as an editor or a spreadsheet shows it.
    separator: str | None = None
    comments: tuple[tuple[int, list[str]], ...] = ()  # The first ones' rows and cells.


def read_sheet(raw: bytes, separator: str | None = None, sheet: str | None = None) -> Sheet:
    """The cells of CSV, TSV, whitespace columns or xlsx."""
    if raw.startswith(_OLD_WORKBOOK):
        raise ValueError("it is an old or encrypted workbook: save it as xlsx or CSV")
    if raw.startswith(b"PK\x03\x04"):
        return Sheet(*_filled(_read_workbook(raw, sheet)))
    # Bytes of another encoding can only be in names and labels, where an escape does no harm.
    text = io.StringIO(decode_text(raw, "backslashreplace"), newline=None).read().rstrip("\x1a")
    if "\0" in text:
        raise ValueError("it is not a text table: give CSV, TSV, whitespace columns or xlsx")
    opening = text.split("\n", 4 * SAMPLE_ROWS)[: 4 * SAMPLE_ROWS]
    text = _COMMENT.sub("", text) if "#" in text else text
    lines = text.split("\n")
    separator = separator or _find_separator(lines)
    comments = tuple(
        (row, _split([found[1].rstrip(separator)], separator)[0])
        for row, found in enumerate(map(_COMMENT.match, opening), 1)
        if found
    )
    spaced = separator == SPACES
    width = max(len(line.split()) if spaced else line.count(separator) + 1 for line in lines)
    _check_cells(len(lines) * width)
    try:
        frame = pandas.read_csv(
            io.StringIO(text),
            sep=r"\s+" if spaced else separator,
            names=range(width + 1),  # One more, which a quoted line break may call for.
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pandas.errors.EmptyDataError:
        frame = pandas.DataFrame()
    except pandas.errors.ParserError as error:
        unclosed = re.search(r"inside string starting at row (\d+)", str(error))
        cause = f"row {int(unclosed[1]) + 1}: a quote is never closed" if unclosed else error
        raise ValueError(cause) from None
    return Sheet(*_filled(frame.to_numpy()), separator, comments)


def _filled(cells: NDArray[Any]) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """The stripped cells without blank rows and columns, and the rows' numbers."""
    cells = np.frompyfunc(str.strip, 1, 1)(cells)
    filled = cells != ""
    rows = np.flatnonzero(filled.any(axis=1))
    if not rows.size:
        raise ValueError("it has no rows")
    return cells[rows][:, filled.any(axis=0)], rows + 1


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """The cells of a few lines."""
    if separator == SPACES:
        lines = [" ".join(line.split()) for line in lines]
    cut = (line[:100_000] for line in lines)  # The reader's limit a cell.
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in cut)
    return [[cell.strip() for cell in row] for row in rows]


def _find_separator(lines: list[str]) -> str:
    """The separator that gives rows of one width, with numbers and dates in their cells."""
    sample = [line for line in lines[:: 1 + len(lines) // SAMPLE_ROWS] if line.strip()]

    def merit(separator: str) -> tuple[float, float]:
        rows = [row for row in _split(sample, separator) if row]
        valued = [row for row in rows if any(map(is_value, row))] or rows
        widths = collections.Counter(map(len, valued))
        width = max(widths, key=lambda each: (widths[each], each), default=1)
        if (width == 1) != (separator == _ONE_COLUMN):
            return -1, 0
        even = [cell for row in valued if len(row) == width for cell in row if cell not in EMPTY]
        share = sum(map(is_value, even)) / max(len(even), 1) * widths[width] / max(len(rows), 1)
        # Words split at their spaces give numbers too, so a real separator gets the benefit.
        regular = sum(len(row) == width for row in rows) / max(len(rows), 1)
        return share * (2 if separator in "\t;|" else 1), regular

    separator = max(_SEPARATORS, key=merit)
    pairs = [line.strip() for line in sample if _PAIR.fullmatch(line.strip())]
    if separator == _ONE_COLUMN and pairs and merit(",")[0] == merit(separator)[0]:
        row = next(row for row, line in enumerate(lines, 1) if line.strip() == pairs[0])
        raise ValueError(
            f"row {row}: {pairs[0]!r} may be two columns, or one number with a decimal comma:"
            " pass --separator , or --separator ';'"
        )
    return separator


def _read_workbook(raw: bytes, sheet: str | None) -> NDArray[np.object_]:
    try:
        check_content_size(
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).filelist)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # About styles and extensions.
            book = pandas.ExcelFile(io.BytesIO(raw), engine="openpyxl")
            for each in book.book.worksheets:
                _check_cells((each.max_row or 0) * (each.max_column or 0))
            sheets = pandas.read_excel(book, None, header=None, dtype=object, na_filter=False)
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise ValueError(f"it cannot be read as an xlsx workbook: {error}") from None
    names = [name for name, frame in sheets.items() if frame.size]
    chosen = [name for name in names if sheet is None or name.casefold() == sheet.casefold()]
    if len(chosen) != 1:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"pass --sheet with one of {listed}" if names else "it has no rows")
    return np.asarray(np.frompyfunc(str, 1, 1)(sheets[chosen[0]].to_numpy()))


def _check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise ValueError(f"it has over {MAX_CELLS:,} cells: keep only the columns that you need")
