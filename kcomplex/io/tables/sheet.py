"""A text file or a workbook as rows of cells, all still text."""

import collections
import csv
import io
import re
from typing import Any, NamedTuple

import numpy as np
import pandas
from numpy.typing import NDArray

from kcomplex.io.archives import unpacked
from kcomplex.io.inputs import check_cells, decode_text
from kcomplex.io.tables.cells import EMPTY, is_value
from kcomplex.io.tables.workbook import read_workbook

SPACES = " "
SAMPLE_ROWS = 300
_ONE_COLUMN = "\x1f"
_SEPARATORS = ("\t", ";", "|", ",", SPACES, _ONE_COLUMN)  # The earlier wins a tie.
_HASHED = re.compile(r"[ \t]*#+(.*)")
# Not a cell that begins with #: a colour, a header or a spreadsheet's error.
_COMMENT = re.compile(r"[ \t]*#+(?!\w+[,;\t|]|[A-Z/0]{3,}[!?,;\t]|N/A)")
_PAIR = re.compile(r"[-+]?\d+,\d+")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


class Sheet(NamedTuple):
    """The rows that are not blank."""

    cells: NDArray[np.object_]  # Stripped strings, by row and column.
    rows: NDArray[np.int64]  # Each row's number, as an editor or a spreadsheet shows it.
    separator: str | None = None
    comments: tuple[tuple[int, list[str]], ...] = ()  # The first ones' rows and cells.
    comment_rows: NDArray[np.int64] = np.zeros(0, np.int64)


def read_sheet(raw: bytes, separator: str | None = None, sheet: str | None = None) -> Sheet:
    """The cells of CSV, TSV, whitespace columns or xlsx."""
    raw = unpacked(raw, table=True)
    if raw.startswith(_OLD_WORKBOOK):
        raise ValueError("it is an old or encrypted workbook: save it as xlsx or CSV")
    if raw.startswith(b"PK\x03\x04"):
        return Sheet(*_filled(*read_workbook(raw, sheet)))
    check_cells(max(map(raw.count, (b"\n", b"\r", b",", b";", b"\t"))))
    # Bytes of another encoding can only be in names and labels, where an escape does no harm.
    text = io.StringIO(decode_text(raw, "backslashreplace"), newline=None).read().rstrip("\x1a")
    if "\0" in text:
        raise ValueError("it is not a text table: give CSV, TSV, whitespace columns or xlsx")
    lines = text.split("\n")
    plain = [line for line in lines if not _COMMENT.match(line)] if "#" in text else lines
    separator = separator or _find_separator(plain if any(plain) else lines, lines)
    comments: dict[int, str] = {}
    if "#" in text:
        text, comments = _without_comments(text, lines, separator)
        lines = text.split("\n")
    opening = tuple(
        (row, _split([line.rstrip(separator)], separator)[0])
        for row, line in list(comments.items())[: 4 * SAMPLE_ROWS]
    )
    spaced = separator == SPACES
    width = max(len(line.split()) if spaced else line.count(separator) + 1 for line in lines)
    check_cells(len(lines) * width)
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
    cells, rows = _filled(frame.to_numpy(), np.arange(1, len(frame) + 1))
    return Sheet(cells, rows, separator, opening, np.array(list(comments), np.int64))


def _without_comments(text: str, lines: list[str], separator: str) -> tuple[str, dict[int, str]]:
    """The text with its comments blank, and their words by row.

    A line that begins with # is data if it lies in a quoted cell, or is shaped like the other rows.
    """
    later = [line for line in lines[len(lines) // 2 :][:SAMPLE_ROWS] if line.strip()] or [""]
    shapes = collections.Counter(tuple(map(is_value, row)) for row in _split(later, separator))
    shape = max(shapes, key=lambda each: (any(each), shapes[each]))
    comments: dict[int, str] = {}
    row, counted = 1, 0

    def is_data(line: str) -> bool:
        cells = _split([line], separator)[0]
        fits = len(cells) == len(shape) and all(
            is_value(cell) or cell in EMPTY or not valued
            for cell, valued in zip(cells, shape, strict=True)
        )
        return fits and (any(shape) or not line.lstrip("# \t") or "# " not in line[:3])

    def replaced(found: re.Match[str]) -> str:
        nonlocal row, counted
        row, counted = row + text.count("\n", counted, found.start()), found.end()
        if found[1] is None or not _COMMENT.match(found[0]) or is_data(found[0]):
            return found[0]
        comments[row] = found[1]
        return ""

    quoted = rf'(?:^|(?<=[{re.escape(separator)}])) *+"(?:[^"]++|"")*+"'
    return re.sub(rf"^{_HASHED.pattern}|{quoted}", replaced, text, flags=re.MULTILINE), comments


def _filled(
    cells: NDArray[Any], rows: NDArray[np.int64]
) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """The stripped cells without blank rows and columns, and the rows' numbers."""
    cells = np.frompyfunc(str.strip, 1, 1)(cells)
    filled = cells != ""
    kept = filled.any(axis=1)
    if not kept.any():
        raise ValueError("it has no rows")
    return cells[kept][:, filled.any(axis=0)], rows[kept]


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """The cells of a few lines."""
    if separator == SPACES:
        lines = [" ".join(line.split()) for line in lines]
    cut = (line[:100_000] for line in lines)  # The reader's limit a cell.
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in cut)
    return [[cell.strip() for cell in row] for row in rows]


def _find_separator(plain: list[str], lines: list[str]) -> str:
    """The separator that gives rows of one width, with numbers and dates in their cells."""
    sample = [line for line in plain[:: 1 + len(plain) // SAMPLE_ROWS] if line.strip()]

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
