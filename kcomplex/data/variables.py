"""`Variable`: how one variable's values become numbers, the same for new values, and back."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.column import Column, ColumnKind
from kcomplex.data.reading import read_column
from kcomplex.data.spelling import object_array

UNSEEN = -1.0
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60, "s": 1, "generic": 1}
_FRACTIONS = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}
_DAY = np.timedelta64(1, "D")
_DISTANT = 1 << 20  # Times this many spans from 1970 would lose their differences' digits.


@dataclass(frozen=True, eq=False)
class Variable:
    """What a fit must remember of a column to read new values alike. It holds no rows.

    An amount's number is `value - origin`, and a time's `(value - origin) / unit`. The origin is 0,
    or 1970, unless floats could not then tell the values apart; the unit is a day. Either may be
    changed with `dataclasses.replace`. A category's number is its place among `categories`.

    Examples
    --------
    >>> days = Variable.of(read_column(np.array(["1970-01-02", "1999-01-01"], "M8[D]")))
    >>> days.numbers(np.array(["1970-01-03T12"], "M8[ns]")).tolist()
    [2.5]
    """

    kind: ColumnKind
    dtype: np.dtype[Any]
    name: Hashable = None
    origin: Any = 0
    unit: np.timedelta64 = _DAY
    categories: NDArray[Any] | None = None
    zone: str | None = None

    @classmethod
    def of(cls, column: Column) -> "Variable":
        """The variable of a column that is fitted."""
        dtype, origin = column.values.dtype, 0
        if column.kind == "time":
            origin = np.zeros((), f"{dtype.kind}8[D]")[()]  # type: ignore[assignment]
        if column.kind != "category" and dtype.kind in "iuOMm" and not column.missing.all():
            present = column.values[~column.missing]
            low, high = present.min(), present.max()
            ends = [
                int(each.view(np.int64) if dtype.kind in "Mm" else each) for each in (low, high)
            ]
            distant = abs(ends[0]) > _DISTANT * (ends[1] - ends[0])
            if distant and (column.kind == "time" or abs(ends[0]) > 2**52):
                origin = low if column.kind == "time" else ends[0]
        return cls(column.kind, dtype, column.name, origin, _DAY, column.categories, column.zone)

    def numbers(self, values: object, label: str = "x") -> NDArray[np.float64]:
        """The numbers of a Column, one value, or whatever `read_column` takes.

        A missing value is NaN, and a label that the fit never saw is UNSEEN.
        """
        is_one = isinstance(values, str | np.generic) or not hasattr(values, "__len__")
        is_one = is_one or getattr(values, "ndim", 1) == 0
        one = [values[()] if isinstance(values, np.ndarray) else values] if is_one else None
        column = read_column(one or values, label)
        if column.missing.all():
            return np.full(len(column), np.nan)
        if self.kind == "category":
            numbers = self._codes(column)
        elif self.kind == "time":
            numbers = self._elapsed(column)
        else:
            numbers = self._amounts(column.require("amount"))
        numbers[column.missing] = np.nan
        return numbers

    def values(self, numbers: Any) -> Any:
        """The reverse of `numbers`: floats, labels or times, in a finer unit if they need one."""
        numbers = np.asarray(numbers, np.float64)
        if self.categories is not None:
            return self.categories[numbers.astype(np.intp)]
        if self.kind == "amount":
            return numbers + float(self.origin)
        times = self._times(numbers)
        if self.zone is None:
            return times
        import pandas

        zoned = pandas.DatetimeIndex(np.ravel(times), tz="UTC").tz_convert(self.zone)
        return zoned if numbers.ndim else zoned[0]

    def after(self, first: int, ticks: NDArray[np.float64]) -> Any:
        """The times at `first + ticks`, counted in the dtype's own unit."""
        start = np.int64(first).astype(self.dtype)
        if _even(np.array(start)).dtype == self.dtype:
            tick: Any = (start + 1) - start
            return replace(self, origin=start, unit=tick).values(ticks)
        whole = np.floor(ticks).astype(np.int64)
        lower, upper = (self.numbers(start + whole + step) for step in (0, 1))
        return self.values(np.floor(lower + (ticks - whole) * (upper - lower)))

    def _amounts(self, column: Column) -> NDArray[np.float64]:
        if self.origin and column.values.dtype.kind != "f":
            return np.asarray((column.values.astype(object) - self.origin).astype(np.float64))
        try:
            return column.values.astype(np.float64) - float(self.origin)
        except OverflowError:
            raise ValueError(f"{column.label} holds integers past 1e308: take logarithms") from None

    def _codes(self, column: Column) -> NDArray[np.float64]:
        assert self.categories is not None
        places = {each: code for code, each in enumerate(object_array(list(self.categories)))}
        if column.categories is None:
            return np.array([places.get(each, UNSEEN) for each in column.values], np.float64)
        codes = np.array([places.get(each, UNSEEN) for each in column.categories], np.float64)
        return codes.take(column.values, mode="clip")

    def _elapsed(self, column: Column) -> NDArray[np.float64]:
        times, wanted = column.values, "dates" if self.dtype.kind == "M" else "durations"
        if times.dtype.kind != self.dtype.kind or column.kind != "time":
            raise TypeError(f"{column.label} must hold {wanted}, as it did in the fit")
        if self.zone and not column.zone:  # A clock without a zone is read in that of the fit.
            import pandas

            times = pandas.DatetimeIndex(times).tz_localize(self.zone).tz_convert(None).to_numpy()
        (seconds, rest), (start, start_rest) = _split(times), _split(np.array([self.origin]))
        return np.asarray(
            ((seconds - start) + (rest - start_rest) / 1e18) / float(_length(self.unit))
        )

    def _times(self, numbers: NDArray[np.float64]) -> Any:
        kind, own = self.dtype.kind, _even(np.zeros(0, self.dtype)).dtype
        known = np.nan_to_num(numbers)
        start, start_rest = (int(each[0]) for each in _split(np.array([self.origin])))
        finer = (np.dtype(f"{kind}8[{unit}]") for unit in ("h", "s", "ms", "us", "ns"))
        for dtype in (own, *(each for each in finer if _tick(each) < _tick(own))):
            ticks = known * float(_length(self.unit) / _tick(dtype))
            first = (start + Fraction(start_rest, 10**18)) / _tick(dtype)
            ticks, whole = ticks + float(first % 1), math.floor(first)
            if np.abs(ticks).max(initial=0) + abs(whole) >= 2**63 and dtype != own:
                break
            times = (np.rint(ticks).astype(np.int64) + whole).astype(dtype)
            if np.allclose(ticks, np.rint(ticks), rtol=1e-13, atol=1e-6):
                break
        return np.where(np.isnan(numbers), np.array("NaT", times.dtype), times)[()]


def in_words(times: Any) -> list[str]:
    """What `Variable.values` gave for some times, with no more digits than they need."""
    if isinstance(times, np.ndarray) and times.dtype.kind == "M":
        return [each.replace("T", " ") for each in np.datetime_as_string(times, "auto").tolist()]
    if isinstance(times, np.ndarray) and times.dtype.kind == "m":
        for unit in ("D", "h", "m", "s", "ms", "us"):
            if ((coarse := times.astype(f"m8[{unit}]")) == times).all():
                return [str(each) for each in coarse]
    return [str(each) for each in times]


def numbers_of(column: Column) -> NDArray[np.float64]:
    """A fitted column's own numbers."""
    return Variable.of(column).numbers(column)


def _even(times: NDArray[Any]) -> NDArray[Any]:
    """Months and years differ in length, so they become days."""
    uneven = np.datetime_data(times.dtype)[0] in ("Y", "M")
    return times.astype(f"{times.dtype.kind}8[D]") if uneven else times


def _tick(dtype: np.dtype[Any]) -> Fraction:
    unit, count = np.datetime_data(dtype)
    return Fraction(count * _SECONDS.get(unit, 1), _FRACTIONS.get(unit, 1))


def _length(duration: np.timedelta64) -> Fraction:
    even = _even(np.array(duration))
    return int(even.astype(np.int64)) * _tick(even.dtype)


def _split(times: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Whole seconds and attoseconds, which are the same in any unit and never overflow."""
    times = _even(times)
    tick = _tick(times.dtype)
    seconds, rest = np.divmod(times.astype(np.int64) * tick.numerator, tick.denominator)
    return seconds, rest * (10**18 // tick.denominator)
