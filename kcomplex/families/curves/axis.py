"""The x of a curve, sorted and mapped to [0, 1] in the same way on every machine."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import LOG
from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats, Integers
from kcomplex.data.column import Column
from kcomplex.data.reading import read_column
from kcomplex.data.variables import Variable
from kcomplex.model.transforms import UNTRANSFORMED, Transform, transforms_of_x
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import chunks

_CHUNK_VALUES = 1 << 17  # A table of functions this large stays in the cache.
_LEAST_CHUNK = 1 << 11
_TRANSFORM_WEIGHTS = (5, 1, 2)  # Of none, the root and the logarithm.
_DAY, _SECOND = np.timedelta64(1, "D"), np.timedelta64(1, "s")


class FormulaVariable(NamedTuple):
    """The variable of a formula: x, its root or logarithm, or a time t; perhaps less a centre."""

    low: float
    high: float
    variable: Variable | None = None  # What reads x as numbers; None for an index.
    transform: Transform = UNTRANSFORMED
    centre: float = 0.0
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
    def unit(self) -> np.timedelta64 | None:
        """What t counts, if x is a time."""
        return self.variable.unit if self.variable and self.variable.kind == "time" else None

    @property
    def unit_name(self) -> str:
        """The same in words."""
        return "" if self.unit is None else "days" if self.unit == _DAY else "seconds"

    @property
    def letter(self) -> str:
        """The variable as an expression."""
        name = "t" if self.unit is not None else self.transform.spelled("x")
        if self.unit is None and self.variable and self.variable.origin:
            name = f"({self.less(-self.variable.origin, name)})"
        return f"({self.less(-self.centre, name)})" if self.centre else name

    @property
    def legend(self) -> str:
        """What t is, if x is a time."""
        if self.variable is None or self.unit is None:
            return ""
        zone = " UTC" if self.variable.zone else ""
        start = self.variable.origin
        shown = np.datetime_as_string(start, "auto") if isinstance(start, np.datetime64) else start
        return f"t is the {self.unit_name} since {shown}{zone}"

    def shown(self, number: float) -> float:
        """A number as a formula states it."""
        return float(f"{number:.{min(self.digits, 17)}g}")

    def centred(self) -> "FormulaVariable":
        """The same range, counted from a round number near its middle."""
        middle = self.low / 2 + self.high / 2
        centre = round(middle, 1 - math.floor(math.log10(self.high / 2 - self.low / 2 or 1.0)))
        return self._replace(low=self.low - centre, high=self.high - centre, centre=centre)

    @staticmethod
    def less(amount: float, letter: str) -> str:
        """A variable plus an amount, in words."""
        return f"{letter} {'-' if amount <= 0 else '+'} {abs(amount)}".removesuffix(".0")

    def places(self, numbers: Floats) -> Floats:
        """x on the scale where the data's range is [0, 1]."""
        with np.errstate(over="ignore"):  # Halves, since the range itself may overflow.
            halves = self.transform.apply(numbers) / 2 - self.low / 2
            places = halves / (self.high / 2 - self.low / 2 or 1.0)
        if self.transform.power:  # At x = 0 a logarithm would run away, and below it has no value.
            places = np.maximum(
                places, -1.0 if self.transform.power == LOG else -self.low / self.span
            )
        return places


@dataclass(frozen=True, eq=False)
class Axis:
    """Values of x in rising order."""

    x: NDArray[Any]
    places: Floats
    frame: FormulaVariable
    ranks: NDArray[np.intp] | None = None  # Where each came from; None if they came sorted.

    @classmethod
    def of(
        cls, x: object, frame: FormulaVariable | None = None, kept: NDArray[np.bool_] | None = None
    ) -> "Axis":
        """The axis of a user's x, or of its `kept` rows: over its range, or in an earlier frame."""
        column = read_x(x)
        variable = frame.variable if frame and frame.variable else _variable_of(column)
        values, numbers = column.values, variable.numbers(column)
        if kept is not None:
            values, numbers = values[kept], numbers[kept]
        ranks = None if np.all(numbers[1:] >= numbers[:-1]) else np.argsort(numbers, kind="stable")
        if ranks is not None:
            values, numbers = values[ranks], numbers[ranks]
        frame = frame or FormulaVariable(float(numbers[0]), float(numbers[-1]), variable)
        return cls(values, frame.places(numbers), frame, ranks)

    @classmethod
    def index(cls, count: int) -> "Axis":
        """The axis of a signal."""
        x, frame = np.arange(count), FormulaVariable(0.0, count - 1.0)
        return cls(x, frame.places(x.astype(np.float64)), frame)

    @property
    def given(self) -> bool:
        """False where x is only the index."""
        return self.frame.variable is not None

    @lazy
    def transforms(self) -> list[Transform]:
        """None, and then those that a model may apply to x."""
        variable = self.frame.variable
        if variable is None or variable.kind == "time" or variable.origin:
            return [UNTRANSFORMED]
        return transforms_of_x(self.x[[0, int(np.argmax(self.x > 0)), -1]].astype(np.float64))

    @property
    def transform_bits(self) -> float:
        """The length of `code_transform`."""
        weights = _TRANSFORM_WEIGHTS[: len(self.transforms)]
        return math.log2(sum(weights) / weights[self.frame.transform.power])

    def code_transform(self, coder: Coder) -> "Axis":
        """Code the axis's transform. A decoder calls this on the axis that has none."""
        power = coder.choice(self.frame.transform.power, _TRANSFORM_WEIGHTS[: len(self.transforms)])
        return self.transformed(self.transforms[power]) if coder.decoding else self

    def transformed(self, transform: Transform) -> "Axis":
        """The same points under one of `transforms`."""
        if not transform.power:
            return self
        low, high = transform.apply(self.x[[0, -1]].astype(np.float64)).tolist()
        return self.framed(self.frame._replace(low=low, high=high, transform=transform))

    def framed(self, frame: FormulaVariable) -> "Axis":
        """The same points, in a frame that may differ from its own by a transform."""
        if frame.transform == self.frame.transform:
            return self
        places = np.maximum.accumulate(frame.places(self.x.astype(np.float64)))
        return Axis(self.x, places, frame, self.ranks)

    @lazy
    def shares(self) -> Floats:
        """Each point's rank as a share, ties taking their middle. The noise may vary with it."""
        sizes = np.diff(self.firsts, append=self.places.size)
        return np.repeat((self.firsts + sizes / 2) / self.places.size, sizes)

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

    def unsorted(self, values: NDArray[Any]) -> NDArray[Any]:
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


def read_x(x: object, label: str = "x") -> Column:
    """What a user passed as x: numbers, dates or durations, none of them missing."""
    return read_column(x, label).require("amount", "time").complete()


def _variable_of(column: Column) -> Variable:
    """Times count from the first, in days or else in seconds."""
    variable = Variable.of(column)
    if variable.kind != "time":
        return variable
    variable = replace(variable, origin=column.values.min())
    return (
        variable
        if variable.numbers(column.values.max())[0] >= 2
        else replace(variable, unit=_SECOND)
    )
