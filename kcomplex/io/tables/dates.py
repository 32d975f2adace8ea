"""Dates and times of day, as tables spell them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

from kcomplex.io.tables.cells import CLOCK, CellError

_NUMBERED = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)")
_NAMED_MONTH = re.compile(r"\d\d?([- ])([A-Za-z]+)\1\d\d\b")  # With a year of two digits.
_QUARTER = re.compile(r"-?Q([1-4])")
_SECONDS_COMMA = re.compile(r"(?<=:\d\d:\d\d),")
_TIME = re.compile(r"(,?[ T]+)\d+:\d\d(:\d\d)?(\.\d+)?( ?)([AP]M)?(.*)")
_HALF_DAY = pandas.Timedelta(hours=12)
_HALF_CENTURY = pandas.Timedelta(days=50 * 366)


def parse_dates(cells: Sequence[str], pattern: str | None) -> NDArray[Any]:
    """Cells as instants in UTC, by a strptime `pattern` or by the only one that fits them all.

    Times with no date become durations.
    """
    if not pattern:
        text = _SECONDS_COMMA.sub(".", "\n".join(cells))
        cells = _QUARTER.sub(lambda found: f"-{3 * int(found[1]) - 2:02}", text).split("\n")
    if not pattern and CLOCK.fullmatch(cells[0]):
        return _durations(cells)
    patterns = [pattern] if pattern else _patterns(cells[0])
    readings = [read_dates(cells, each) for each in patterns]
    whole = [each for each in readings if not each.hasnans]
    if not whole:
        index = int(min(readings, key=lambda each: each.isna().sum()).isna().argmax())
        raise CellError(index, f"{cells[index]!r} is not a date like the rest: see --dates")
    rivals = {"the day or the month": whole[-1]}
    if "%y" in patterns[0]:
        if _span(whole[0]) > _HALF_CENTURY:
            raise CellError(0, f"{cells[0]!r} may be in either century: write years in full")
        if not pattern and _NUMBERED.match(cells[0]):
            other = read_dates(cells, re.sub(r"%.(.)%.(.)%y", r"%y\1%m\2%d", patterns[0]))
            if not other.hasnans and _span(other) < _span(whole[0]):
                rivals["the day or the year"] = other
    for first, rival in rivals.items():
        if (differing := whole[0] != rival).any():
            index = int(differing.argmax())
            raise CellError(
                index,
                f"{cells[index]!r} may have {first} first:"
                " pass --dates with its pattern, such as %d/%m/%Y",
            )
    return np.asarray(whole[0].tz_localize(None))


def read_dates(cells: Sequence[str], pattern: str) -> Any:
    """The cells by one pattern, with NaT for those that it does not fit."""
    try:
        return pandas.to_datetime(list(cells), format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error):
        raise ValueError(f"{pattern!r} is not a pattern for dates, such as %d/%m/%Y") from None


def _span(dates: Any) -> Any:
    return dates.max() - dates.min()


def _patterns(cell: str) -> list[str]:
    if numbered := _NUMBERED.match(cell):
        mark, year = numbered[1], "%Y" if len(numbered[2]) == 4 else "%y"
        orders = [("%d", "%m"), ("%m", "%d")][: 1 if mark == "." else 2]
        return [
            mark.join([*order, year]) + _time_pattern(cell[numbered.end() :]) for order in orders
        ]
    if named := _NAMED_MONTH.match(cell):  # Left to guess, pandas would put 70 in the future.
        date = named[1].join(["%d", "%b" if len(named[2]) == 3 else "%B", "%y"])
        return [date + _time_pattern(cell[named.end() :])]
    # With the year first or the month by name, no two readings are possible.
    return ["ISO8601" if re.match(r"\d{4}-\d\d", cell) else "mixed"]


def _time_pattern(rest: str) -> str:
    if not (time := _TIME.fullmatch(rest)):
        return ""
    gap, seconds, fraction, space, half, zone = time.groups()
    clock = ("%I:%M" if half else "%H:%M") + ":%S" * bool(seconds) + ".%f" * bool(fraction)
    return gap + clock + space + "%p" * bool(half) + ("%Z" if zone == "UTC" else "%z" * bool(zone))


def _durations(cells: Sequence[str]) -> NDArray[Any]:
    spelt = [
        cell + ":00" * (cell.count(":") == 1) if CLOCK.fullmatch(cell) else "" for cell in cells
    ]
    times = pandas.to_timedelta(spelt, errors="coerce")
    if times.hasnans:
        index = int(times.isna().argmax())
        raise CellError(index, f"{cells[index]!r} is not a time like the rest")
    steps = times[1:] - times[:-1]
    if (back := steps < -_HALF_DAY).any() and 2 * (steps > 0 * _HALF_DAY).sum() > steps.size:
        index = int(back.argmax()) + 1
        raise CellError(index, f"{cells[index]!r} may be on the next day: add the dates")
    return np.asarray(times)
