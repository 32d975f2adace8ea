"""What a pandas index says of a series: the times without a row, its seasons, what follows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray

from kcomplex.families.arma.process import MAX_PERIOD
from kcomplex.io.tables.series import even_steps

_HOUR, _DAY, _WEEK, _YEAR = 1 / 24, 1.0, 7.0, 365.25  # In days.
_SATURDAY = 5


@dataclass(frozen=True, eq=False)
class Calendar:
    """The index of a series whose rows are in the order of time."""

    index: pandas.Index
    even: pandas.Index  # Its dates on the local clock, or numbers, with any absent ones put in.
    present: NDArray[np.bool_] | None  # Which of those have a row, unless all do.

    @property
    def periods(self) -> list[int]:
        """The steps in a year, and for shorter steps in a week, a day or an hour."""
        dates = self.even
        if isinstance(self.index, pandas.PeriodIndex):
            dates = pandas.PeriodIndex.from_ordinals(dates, freq=self.index.freq).to_timestamp()
        if dates.dtype.kind not in "Mm":
            return []
        days = _usual_step(dates) / pandas.Timedelta(days=1)
        if _is_working_days(dates):
            return [5]
        if days > 2 * _DAY:
            counts = [_YEAR / days]
        else:
            counts = [cycle / days for cycle in (_HOUR, _DAY, _WEEK, _YEAR)]
        return [round(count) for count in counts if 1.5 < count < MAX_PERIOD + 0.5][-2:]

    def following(self, steps: int) -> pandas.Index:
        """The next times."""
        index, even, ahead = self.index, self.even, np.arange(1, steps + 1)
        if even.dtype.kind != "M":
            numbers = even[-1] + _usual_step(even) * ahead
            if isinstance(index, pandas.PeriodIndex):
                return pandas.PeriodIndex.from_ordinals(numbers, freq=index.freq, name=index.name)
            return pandas.Index(numbers, name=index.name)
        step = getattr(index, "freq", None) or _offset(even)
        if type(step) is pandas.DateOffset:
            dates = pandas.DatetimeIndex([even[-1] + step * int(each) for each in ahead])
        else:
            dates = pandas.date_range(even[-1], periods=steps + 1, freq=step)[1:]
        if (zone := getattr(index, "tz", None)) is not None and _is_daily(index):
            dates = dates.tz_localize(zone, ambiguous=ahead > 0, nonexistent="shift_forward")
        elif zone is not None:
            dates = dates.tz_localize("UTC").tz_convert(zone)
        return dates.rename(index.name)


def calendar_of(index: Any, label: str) -> Calendar | None:
    """None for an index that only counts or names the rows."""
    if index is None or index.size < 2 or index.equals(pandas.RangeIndex(index.size)):
        return None
    if index.inferred_type == "string":
        dates = pandas.to_datetime(index, format="ISO8601", errors="coerce", utc=True)
        if not dates.hasnans:
            _check_order(dates, label)
    if index.inferred_type in ("date", "datetime"):
        index = pandas.DatetimeIndex(pandas.to_datetime(index), name=index.name)
    dated = index.dtype.kind in "Mm" or isinstance(index, pandas.PeriodIndex)
    if not (dated or index.dtype.kind in "if") or index.hasnans:
        return None
    # Numbers that fall in even steps are years or the like, newest first.
    backward = not dated and index[0] > index[-1] and np.unique(np.diff(index)).size == 1
    if dated or (backward and index[-1] != 0):
        _check_order(index, label)
    if not (index.is_monotonic_increasing and index.is_unique):
        return None
    if isinstance(index, pandas.PeriodIndex):
        own = pandas.Index(index.asi8)
    elif getattr(index, "tz", None) is not None:
        own = index.tz_localize(None) if _is_daily(index) else index.tz_convert(None)
    else:
        own = index if dated else pandas.Index(np.asarray(index, f"{index.dtype.kind}8"))
    even = even_steps(own)
    if not dated and not np.allclose(np.diff(even), _usual_step(even), rtol=0.02, atol=0):
        return None
    return Calendar(index, even, None if even.size == own.size else np.asarray(even.isin(own)))


def _check_order(index: pandas.Index, label: str) -> None:
    if not index.is_monotonic_increasing:
        raise ValueError(f"the times of {label} are out of order: call its sort_index() first")


def _usual_step(index: pandas.Index) -> Any:
    steps = (index[1:] - index[:-1]).sort_values()
    return (
        (index[-1] - index[0]) / steps.size if index.dtype.kind == "f" else steps[steps.size // 2]
    )


def _is_daily(index: pandas.Index) -> bool:
    """Whether the steps are days or more, which keep to the local clock as that changes."""
    return bool(_usual_step(index) > pandas.Timedelta(hours=22))


def _is_working_days(dates: pandas.Index) -> bool:
    daily = dates.dtype.kind == "M" and _usual_step(dates) == pandas.Timedelta(days=1)
    return bool(daily and dates.size > _SATURDAY and dates.day_of_week.max() < _SATURDAY)


def _offset(dates: pandas.Index) -> Any:
    """The step of dates that do not state their frequency."""
    if _is_working_days(dates):
        return pandas.offsets.BDay()
    months = (step := _usual_step(dates)) / pandas.Timedelta(days=_YEAR / 12)
    if months < 0.9 or abs(months - round(months)) > 0.1:
        return step
    if (dates.day == dates.days_in_month).all():
        return pandas.offsets.MonthEnd(round(months))
    if (dates.day == 1).all():
        return pandas.offsets.MonthBegin(round(months))
    for working in (pandas.offsets.BMonthEnd, pandas.offsets.BMonthBegin):
        if all(map(working().is_on_offset, dates)):
            return working(round(months))
    return pandas.DateOffset(months=round(months))
