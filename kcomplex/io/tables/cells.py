"""What the text of a cell can mean: nothing, a number in either convention, or a date."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# As R, pandas, databases and spreadsheets write a cell with no value.
EMPTY = frozenset(["", "NA", "NaN", "nan", "NaT", "null", "NULL", "#N/A"])

_GAPS = " \u00a0\u202f'’"  # Between groups of thousands, in either convention.
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{_GAPS}][0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:[eE][-+−]?[0-9]+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_TIME = r"(?:,?[ T]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AP]M|Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
CLOCK = re.compile(r"\d+:\d\d(?::\d\d(?:[.,]\d+)?)?")
_DATE = re.compile(
    r"(?:\d{4}[-/]\d\d?(?:[-/]\d\d?)?|\d{4}\.\d\d?\.\d\d?|\d\d?/\d{4}"
    r"|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\d\d?[- ][A-Za-z]{3,9}[- ](?:\d\d){1,2}"
    rf"|[A-Z][a-z]{{2,8}} (?:\d\d?,? )?\d{{4}}){_TIME}|{CLOCK.pattern}|\d{{4}}-?Q[1-4]"
)


class CellError(ValueError):
    """A complaint about the cell at `index` among those that were passed."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with a decimal point or a decimal comma."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def is_date(cell: str) -> bool:
    """Whether the cell looks like a date, a time, or both."""
    return bool(_DATE.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether the cell is a number or a date."""
    return is_number(cell) or is_date(cell)


def certain_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the cells that can be read in only one convention."""
    readings = ([mark for mark, form in _NUMBER.items() if form.fullmatch(cell)] for cell in cells)
    return {marks[0] for marks in readings if len(marks) == 1}


def parse_numbers(cells: Sequence[str], mark: str | None, usual: set[str]) -> NDArray[Any]:
    """Cells as floats, or as exact integers if all are.

    With no decimal `mark`, theirs is used if they show it, else the `usual`.
    """
    mark = mark or _decimal_mark(cells, usual)
    form = _NUMBER[mark].fullmatch
    if not all(map(form, cells)):
        index = next(index for index, cell in enumerate(cells) if not form(cell))
        cause = "is not a number"
        if is_number(cells[index]):
            cause = f"does not have the decimal mark {mark!r} of the rest"
        raise CellError(index, f"{cells[index]!r} {cause}")
    plain = str.maketrans(f"{mark}−", ".-", _OTHER_MARK[mark] + _GAPS)
    text = "\n".join(cells).translate(plain)
    numbers = np.array(text.split(), np.float64)
    if not np.isfinite(numbers).all():
        index = int(np.isfinite(numbers).argmin())
        raise CellError(index, f"{cells[index]!r} is too large")
    if not cells or any(sign in text for sign in ".eE"):
        return numbers
    if np.abs(numbers).max() < 2**53:
        return numbers.astype(np.int64)
    integers = np.array(list(map(int, text.split())), object)
    return integers.astype(np.int64) if np.abs(integers).max() < 2**63 else integers


def _decimal_mark(cells: Sequence[str], usual: set[str]) -> str:
    doubtful = None
    for index, cell in enumerate(cells):
        if "." in cell or "," in cell:
            if certain := certain_marks([cell]):
                return certain.pop()
            doubtful = index if doubtful is None and is_number(cell) else doubtful
    # All that is left is like 1.234 or 1,234: a fraction, or over a thousand.
    if doubtful is None or ("." in cells[doubtful] and "," not in usual):
        return "."
    if usual == {","} and "," in cells[doubtful]:
        return ","
    if usual == {"."}:
        return "."
    raise CellError(
        doubtful,
        f"{cells[doubtful]!r} may be a fraction or in the thousands: pass --decimal . or ,",
    )
