"""The grid that real values were recorded on. Only on a grid do they have a finite code."""

import math
import numbers
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import Data, Form

MAX_STEPS = 1 << 60  # How far from zero a value may lie, in steps.
_DEFAULT_DIGITS = 12  # Significant digits that are kept of values on no grid.
_MOST_DIGITS = 14
_SLACK_ULPS = 4  # Arithmetic on recorded values, such as a change of unit, leaves this much dust.
_GLANCE = 256
_FULL_SCALES = (255, 32767, 32768, 65535)
_LEAST_FILLER = 1e15


class Grid(NamedTuple):
    """The multiples of `digits * 10**exponent`."""

    digits: int
    exponent: int

    @property
    def precision(self) -> float:
        """The distance between neighbours."""
        return float(f"{self.digits}e{self.exponent}")

    def steps(self, values: NDArray[Any]) -> NDArray[np.int64]:
        """Each value's nearest grid point, counted from zero."""
        if values.dtype.kind in "biu" and self == (1, 0):
            return values.astype(np.int64)
        scaled = _times_power_of_ten(values.astype(np.float64), -self.exponent)
        return np.rint(scaled / self.digits).astype(np.int64)

    def values(self, steps: NDArray[np.int64]) -> NDArray[Any]:
        """The grid points: the same floats that parsing their decimals gives, on any machine."""
        if self == (1, 0):
            return steps
        return _times_power_of_ten(steps.astype(np.float64) * self.digits, self.exponent)

    def data(self, form: Form, steps: NDArray[np.int64]) -> Data:
        """The grid points as data of this form. Those beyond its type's range go to its ends."""
        values = self.values(steps)
        if form.dtype.kind == "f":
            highest = float(np.finfo(form.dtype).max)
            return form.filled(np.clip(values, -highest, highest))
        if form.dtype.kind in "iu":
            limits = np.iinfo(form.dtype)
            # As a float, the largest 64-bit integer rounds up, out of its own range.
            wide = values.dtype.kind == "f" and form.dtype.itemsize == 8
            highest = np.nextafter(limits.max, 0) if wide else min(limits.max, 2**63 - 1)
            values = np.clip(values, limits.min, highest)
        return form.filled(values)


def rounded(data: Data, precision: float | None, name: str = "data") -> tuple[Data, Grid]:
    """Numeric data moved to the nearest points of `find_grid`'s grid, and that grid."""
    if not data.form.is_numeric:
        raise TypeError(f"precision applies to arrays of real numbers, and {name} is not one")
    check_finite(data.values, name)
    precision = _scaled_step(data.values) if precision is None else precision
    grid = find_grid(data.values, precision)
    values, largest = (
        data.values,
        max(-float(data.values.min(initial=0)), float(data.values.max(initial=0))),
    )
    if values.dtype.kind != "f" and grid.exponent < 0:
        grid = Grid(1, 0)
    elif precision is None and values.dtype.kind == "f":
        _check_no_filler(values, largest, name)
        if (
            values.itemsize < 8 and largest
        ):  # Finer steps would cost more than the floats' own bits.
            finest = math.floor(math.log10(largest * float(np.finfo(values.dtype).eps) / 2))
            grid = Grid(1, max(grid.exponent, finest))
    values = grid.data(data.form, grid.steps(values)).values
    return Data(data.kind, values, data.big_endian, None if precision is None else grid), grid


def _scaled_step(values: NDArray[Any]) -> float | None:
    """The step of floats that are pixels or sound samples, divided by their full scale."""
    flat = values.reshape(-1)
    if values.dtype.kind != "f" or values.itemsize < 4 or flat.size < _GLANCE:
        return None
    glance = flat[:: flat.size // _GLANCE]
    if np.abs(glance).max() > 1:
        return None
    for scale in _FULL_SCALES:
        on_scale = (
            np.abs(part).max() <= 1 and _are_multiples(part, scale) for part in (glance, flat)
        )
        if all(on_scale):
            return 1 / scale if find_grid(values).precision < 1 / scale else None
    return None


def _are_multiples(values: NDArray[Any], scale: int) -> bool:
    steps = values.astype(np.float64) * scale
    return bool(
        np.all(np.abs(steps - np.rint(steps)) <= np.finfo(values.dtype).eps * np.abs(steps))
    )


def _check_no_filler(values: NDArray[Any], largest: float, name: str) -> None:
    """Refuse a huge stand-in for missing values, beside which all the rest would round to zero."""
    if largest >= _LEAST_FILLER:
        sizes = np.abs(values).ravel()
        rest = sizes[sizes < largest / 1000]
        if 2 * np.count_nonzero(rest) > sizes.size and rest.max() < largest / 1e9:
            index = int(sizes.argmax())
            raise ValueError(
                f"{name}[{index}] is {values.flat[index]:g}, which dwarfs the other values:"
                " remove it if it marks a gap, or state a precision"
            )


def exact_grid(data: Data) -> Grid | None:
    """The coarsest decimal grid that gives numeric data back bit for bit, if there is one."""
    if not data.form.is_numeric or not np.isfinite(data.values).all():
        return None
    grid = Grid(*data.grid) if data.grid else find_grid(data.values)
    common = int(np.gcd.reduce(grid.steps(data.values), axis=None)) or 1
    for each in (grid,) if data.grid else (Grid(common, grid.exponent), grid):
        if np.array_equal(each.data(data.form, each.steps(data.values)).raw, data.raw):
            return each
    return None


def check_finite(values: NDArray[Any], name: str) -> None:
    """Refuse NaN and the infinities, naming the first."""
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        place = np.unravel_index(finite.argmin(), values.shape)
        index = ", ".join(map(str, place))
        raise ValueError(f"{name}[{index}] is {values[place]}: remove it, or fill it in")


def find_grid(values: NDArray[Any], precision: float | None = None) -> Grid:
    """The grid of `precision`; by default the coarsest power of ten that finite `values` lie on.

    Examples
    --------
    >>> find_grid(np.array([12.34, 5.1])).precision
    0.01
    """
    floats = values.astype(np.float64).reshape(-1)
    largest = float(np.abs(floats).max(initial=0))
    if precision is not None:
        return _stated_grid(precision, largest)
    if largest == 0:
        return Grid(1, 0)
    top = math.floor(math.log10(largest))
    if values.dtype.kind in "biu" and top >= _MOST_DIGITS and largest < MAX_STEPS:
        return Grid(1, 0)
    if values.dtype.kind == "f" and values.itemsize < floats.itemsize:
        slack = np.spacing(np.abs(values) / 2).astype(np.float64).reshape(-1)
    else:
        slack = np.broadcast_to(_SLACK_ULPS * math.ulp(largest), floats.shape)
    for exponent in range(top, top - _MOST_DIGITS, -1):
        grid = Grid(1, exponent)
        if all(
            np.all(np.abs(grid.values(grid.steps(floats[part])) - floats[part]) <= slack[part])
            for part in (slice(_GLANCE), slice(_GLANCE, None))
        ):
            return grid
    # An offset must not use up the digits that tell the values apart.
    spread = float(floats.max() / 2 - floats.min() / 2) or largest
    leading = min(top, math.floor(math.log10(spread) + math.log10(2)))
    return Grid(1, max(leading + 1 - _DEFAULT_DIGITS, top + 1 - _MOST_DIGITS))


def _stated_grid(precision: float, largest: float) -> Grid:
    if not isinstance(precision, numbers.Real) or not 0 < float(precision) < math.inf:
        raise ValueError(f"precision is {precision!r}: give a positive number, such as 0.01")
    if largest / float(precision) >= 2**52:
        raise ValueError(
            f"precision {precision} is finer than floats as large as {largest:g} can hold:"
            f" give {largest / 2**51:.1g} or more"
        )
    _, digits, exponent = Decimal(str(precision)).normalize().as_tuple()
    return Grid(int("".join(map(str, digits))), int(exponent))


def _times_power_of_ten(values: NDArray[np.float64], exponent: int) -> NDArray[np.float64]:
    # Dividing by 100 rounds correctly, where multiplying by 0.01 does not.
    while exponent:
        part = min(abs(exponent), 300)
        power = float(10**part)
        with np.errstate(over="ignore"):
            values = values * power if exponent > 0 else values / power
        exponent += -part if exponent > 0 else part
    return values
