"""Which columns are x and y, where the user has not said. A choice in doubt is refused."""

import re
from collections.abc import Sequence

from kcomplex.io.tables.cells import EMPTY, is_number
from kcomplex.io.tables.table import Table, TextColumn, listed

_TIME_NAMES = [("year", "month", "day"), ("year", "month"), ("year", "quarter")]
_TIME_NAMES += [(name,) for name in ("year", "yr", "date", "timestamp", "epoch")]
_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[^\d\s.,:/-]{1,4}")
_YEARS = 1000, 2200
_TIME_LIKE = re.compile(
    r"(?<!\d)(19|20)\d\d(?!\d)|\d[-/.:]\d|\b[QW]\d|\bweek|\bday"
    r"|(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d",
    re.IGNORECASE,
)


def curve_columns(
    table: Table, x: str | None, y: str | None
) -> tuple[TextColumn | None, TextColumn]:
    """x and y of a curve. With only one column there is no x: the rows are evenly spaced."""
    if not x and not y and {"x", "y"} <= {each.name.casefold() for each in table.columns}:
        x, y = "x", "y"
    across = table.column(x) if x else None
    others = _unclaimed(table, across)
    if y:
        down = table.column(y)
    elif len(others) > (1 if across else 2) or not others:
        raise _undecided(table, "--y" if across else "--x and --y")
    else:
        down = _response(table, others, across)
    others = [each for each in others if each is not down]
    if across is down:
        raise ValueError(f"x and y are both {down.name!r}: name two columns")
    if across is None and len(others) > 1:
        raise _undecided(table, "--x")
    if across is None and not others:
        _check_no_unread_times(table, [down])
    counters = [each for each in table.columns if table.counts_rows(each) and each is not down]
    return across or next(iter(others + counters), None), down


def series_columns(
    table: Table, x: str | None, ys: Sequence[str], *, labels: bool = False, several: bool = False
) -> tuple[list[TextColumn], list[TextColumn]]:
    """The columns that hold a series' times, if any do, and those that hold its values."""
    values = [table.column(name) for name in ys]
    times = [table.column(x)] if x else _time_columns(table, values)
    others = _unclaimed(table, *times, labels=labels)
    if not values and (not others or (len(others) > 1 and not several)):
        raise _undecided(table, "--y")
    if not values:
        values = others if labels or len(others) > 1 else [_response(table, others, *times[:1])]
    if not times:
        _check_no_unread_times(table, values)
    # Codes such as 01 and 1 are different symbols.
    return times, [
        each._replace(kind="label") if labels and _has_codes(each) else each for each in values
    ]


def value_column(table: Table, name: str | None) -> TextColumn:
    """The one column of values, beside any row numbers and times."""
    if name:
        return table.column(name)
    if len(others := _unclaimed(table, *_time_columns(table, []))) != 1:
        raise _undecided(table, "--y")
    return others[0]


def feature_columns(
    table: Table, x: Sequence[str], y: str | None
) -> tuple[list[TextColumn], TextColumn]:
    """The response, by default the last numeric column, and the features, by default the rest."""
    named = [table.column(name) for name in x]
    others = _unclaimed(table, *named, labels=True)
    numeric = [each for each in others if each.kind == "number"]
    if not y and not numeric:
        raise _undecided(table, "--y")
    # A last column of amounts with their units must not hand its place to the one before.
    with_units = not y and _WITH_UNIT.fullmatch(others[-1].cells[0])
    response = table.column(y) if y else others[-1] if with_units else numeric[-1]
    response = response._replace(kind="number") if with_units else response
    features = named or [each for each in others if each.cells is not response.cells]
    if not features or any(each is response for each in features):
        raise ValueError(f"features need columns besides {response.name!r}")
    return features, response


def _time_columns(table: Table, values: list[TextColumn]) -> list[TextColumn]:
    """A column of dates; those named as a date's parts; or a first one that rises or falls."""
    free = [each for each in _unclaimed(table, *values, labels=True) if each.kind != "label"]
    if len(_unclaimed(table, labels=True)) < 2:
        return []
    if dates := [each for each in free if each.kind == "date"]:
        return dates[:1]
    named = {each.name.casefold(): each for each in free}
    for parts in _TIME_NAMES:
        if all(part in named for part in parts) and len(table.columns) > len(parts):
            return [named[part] for part in parts]
    if not free or (len(free) < 2 and not values and len(_unclaimed(table, labels=True)) > 2):
        return []
    first = table.frame(free[:1]).iloc[:, 0].dropna()
    steady = first.is_monotonic_increasing or (
        first.is_monotonic_decreasing and first.between(*_YEARS).all()
    )
    leads = values or free[0] is _unclaimed(table, labels=True)[0] or len(free) > 1
    return free[:1] if steady and leads and first.is_unique and first.size > 1 else []


def _check_no_unread_times(table: Table, used: Sequence[TextColumn | None]) -> None:
    """Times that could not be read must not pass for even steps, in the file's order."""
    for each in table.columns:
        unused = each.kind == "label" and not any(
            each.cells is other.cells for other in used if other
        )
        if unused and _TIME_LIKE.search(each.cells[0]) and each.cells[0] != each.cells[-1]:
            raise ValueError(
                f"column {each.name!r}, row {table.rows[0]}: {each.cells[0]!r} is not a number or a"
                " date that can be x: pass --dates with its pattern, or delete the column"
            )


def _has_codes(column: TextColumn) -> bool:
    """Whether some cells are no numbers, or are numbers with leading zeros."""
    cells = set(column.cells) - EMPTY
    return any(not is_number(cell) or re.match(r"0\d", cell) for cell in cells)


def _response(
    table: Table, candidates: list[TextColumn], x: TextColumn | None = None
) -> TextColumn:
    """The last column of numbers, unless it is the only one and looks like the x of another."""
    free = [each for each in table.columns if not table.counts_rows(each)]
    if x is None and len(free) == 2 and free[0] is candidates[-1]:
        return free[1]  # It is empty or unreadable, and reading it will say so.
    return max(reversed(candidates), key=lambda each: each.kind == "number")


def _unclaimed(table: Table, *claimed: TextColumn | None, labels: bool = False) -> list[TextColumn]:
    free = [each for each in table.columns if not any(each is other for other in claimed)]
    free = [each for each in free if not table.counts_rows(each)] or free
    valued = [each for each in free if each.kind != "label"]
    return free if labels or not valued else valued


def _undecided(table: Table, options: str) -> ValueError:
    return ValueError(f"say which column to use with {options}: there are {listed(table.columns)}")
