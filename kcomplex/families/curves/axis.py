"""The x of a curve, sorted and mapped to [0, 1] in the same way on every machine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import chunks

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

_CHUNK_VALUES = 1 << 17  # A table of functions this large stays in the cache.
_LEAST_CHUNK = 1 << 11
_EXACT_INTEGER = 1 << 53
_DAY, _SECOND = np.timedelta64(1, "D"), np.timedelta64(1, "s")


class FormulaVariable(NamedTuple):
    """The variable of a formula: x itself, or t, which is x less `origin`, in `unit`s."""

    low: float
    high: float
    origin: Any = None
    unit: np.timedelta64 | None = None
    digits: int = 8  # To which a formula states knots, frequencies and the like.
    tolerance: float = 0.0  # A formula need not show a change of y that is less than this.

    @property
    def span(self) -> float:
        """The width of the data's range, or 1 if it has none."""
        return self.high - self.low or 1.0

    @property
    def furthest(self) -> float:
        """How many spans the range reaches from zero, and at least 1."""
        return max(abs(self.low) / self.span, abs(self.high) / self.span, 1.0)

    @property
    def letter(self) -> str:
        """The variable's name."""
        return "x" if self.origin is None else "t"

    @property
    def unit_name(self) -> str:
        """What the variable counts, if x is a time."""
        return "" if self.unit is None else "days" if self.unit == _DAY else "seconds"

    @property
    def legend(self) -> str:
        """What t is, if a formula needs it."""
        if self.unit is not None:
            return f"t is the {self.unit_name} since {self.origin}"
        return "" if self.origin is None else f"t = {self.less(-self.origin, 'x')}"

    def shown(self, number: float) -> float:
        """A number as a formula states it."""
        return float(f"{number:.{min(self.digits, 17)}g}")

    def anchored(self) -> "FormulaVariable":
        """The same range, counted from its start."""
        return FormulaVariable(0.0, self.high - self.low, self.low) if self.origin is None else self

    @staticmethod
    def less(amount: float, letter: str) -> str:
        """A variable plus an amount, in words."""
        return f"{letter} {'-' if amount <= 0 else '+'} {abs(amount)}".removesuffix(".0")

    def places(self, x: NDArray[Any]) -> Floats:
        """x on the scale where the data's range is [0, 1]."""
        if self.unit is not None:
            numbers = (x - self.origin) / self.unit
        elif self.origin is not None and x.dtype.kind in "iu":
            numbers = (x.astype(object) - self.origin).astype(np.float64)
        else:
            numbers = x.astype(np.float64) - float(self.origin or 0)
        with np.errstate(over="ignore"):  # Halves, since the range itself may overflow.
            return np.asarray((numbers / 2 - self.low / 2) / (self.high / 2 - self.low / 2 or 1.0))


@dataclass(frozen=True, eq=False)
class Axis:
    """Values of x in rising order."""

    x: NDArray[Any]
    places: Floats
    frame: FormulaVariable
    ranks: NDArray[np.intp] | None = None  # Where each came from; None if they came sorted.
    given: bool = True  # False where x is only the index.

    @classmethod
    def of(cls, x: NDArray[Any], frame: FormulaVariable | None = None) -> "Axis":
        """The axis of `as_column`'s result: over its own range, or in an earlier one's frame."""
        ranks = None if np.all(x[1:] >= x[:-1]) else np.argsort(x, kind="stable")
        x = x.copy() if ranks is None else x[ranks]
        frame = frame or _frame_of(x)
        return cls(x, frame.places(x), frame, ranks)

    @classmethod
    def index(cls, count: int) -> "Axis":
        """The axis of a signal."""
        x, frame = np.arange(count), FormulaVariable(0.0, count - 1.0)
        return cls(x, frame.places(x), frame, given=False)

    @lazy
    def firsts(self) -> Integers:
        """The first point at each distinct place."""
        return np.flatnonzero(np.diff(self.places, prepend=-np.inf))

    @lazy
    def distinct(self) -> Floats:
        """The places, each once."""
        return self.places if self.firsts.size == self.places.size else self.places[self.firsts]

    def sorted(self, values: NDArray[Any]) -> NDArray[Any]:
        """One value for each point, from the user's order into the axis's."""
        return values if self.ranks is None else values[self.ranks]

    def unsorted(self, values: Floats) -> Floats:
        """The reverse of `sorted`."""
        if self.ranks is None:
            return values
        restored = np.empty_like(values)
        restored[self.ranks] = values
        return restored

    def moved(self, places: Floats) -> "Axis":
        """Other rising places, for functions that need no more than those."""
        return Axis(self.x, places, self.frame)

    def chunks(self, functions: int) -> Iterator[tuple[slice, "Axis"]]:
        """The axis in stretches short enough to tabulate this many functions on."""
        length = max(_LEAST_CHUNK, _CHUNK_VALUES // (functions + 4))
        for part in chunks(self.places.size, length):
            yield part, Axis(self.x[part], self.places[part], self.frame)


def _frame_of(x: NDArray[Any]) -> FormulaVariable:
    low, high = x[0], x[-1]
    if x.dtype.kind in "Mm":
        unit = _DAY if high - low >= 2 * _DAY else _SECOND
        return FormulaVariable(0.0, float((high - low) / unit), low, unit)
    if x.dtype.kind in "iu" and max(-int(low), int(high)) > _EXACT_INTEGER:
        return FormulaVariable(0.0, float(int(high) - int(low)), int(low))
    return FormulaVariable(float(low), float(high))
