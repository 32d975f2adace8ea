"""The grid that real values were recorded on. Only on a grid do they have a finite code."""

import math
import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.typed import Data, Form

MAX_STEPS = 1 << 60  # How far from zero a value may lie, in steps.
_DEFAULT_DIGITS = 12  # Significant digits that are kept of values on no grid.
_MOST_DIGITS = 14
_SLACK_ULPS = 4  # Arithmetic on recorded values, such as a change of unit, leaves this much dust.
_GLANCE = 256
_EXACT_POWERS = 22
_FULL_SCALES = (255, 32767, 32768, 65535)
_LEAST_FILLER = 1e15


class Grid(NamedTuple):
    """The numbers `(origin + steps * digits) * 10**exponent`, for whole steps."""

    digits: int
    exponent: int
    origin: int = 0

    @property
    def precision(self) -> float:
        """The distance between neighbours."""
        return float(f"{self.digits}e{self.exponent}")

    @property
    def offset(self) -> float:
        """The value at step 0."""
        return float(f"{self.origin}e{self.exponent}")

    def in_units(self, steps: Any) -> Any:
        """A location, such as a mean, from steps to the user's units. A spread has no offset."""
        return steps * self.precision + self.offset

    def steps(self, values: NDArray[Any]) -> NDArray[np.int64]:
        """Each value's nearest grid point."""
        if values.dtype.kind in "biu" and not self.exponent and (self.origin or self.digits == 1):
            shifted = (values.astype(np.uint64) - np.uint64(self.origin % 2**64)).view(np.int64)
            return shifted if self.digits == 1 else (shifted + self.digits // 2) // self.digits
        scaled = times_power_of_ten(values.astype(np.float64), -self.exponent)
        return np.rint((scaled - float(self.origin)) / self.digits).astype(np.int64)

    def values(self, steps: NDArray[np.int64]) -> NDArray[Any]:
        """The grid points: the same floats that parsing their decimals gives, on any machine."""
        if self == (1, 0, 0):
            return steps
        scaled = steps.astype(np.float64) * self.digits + float(self.origin)
        return times_power_of_ten(scaled, self.exponent)

    def data(self, form: Form, steps: NDArray[np.int64]) -> Data:
        """The grid points as data of this form. Those beyond its type's range go to its ends."""
        values = self.values(steps)
        if form.dtype.kind == "f":
            highest = float(np.finfo(form.dtype).max)
            return form.filled(np.clip(values, -highest, highest))
        if form.dtype.kind in "iu":
            limits = np.iinfo(form.dtype)
            if self.origin and not self.exponent and limits.min <= self.origin <= limits.max:
                least = max(-((self.origin - limits.min) // self.digits), -MAX_STEPS)
                most = min((limits.max - self.origin) // self.digits, 2**63 - 1)
                whole = np.clip(steps, least, most).astype(np.uint64) * np.uint64(self.digits)
                return form.filled(whole + np.uint64(self.origin % 2**64))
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
        return stated_grid(precision, largest)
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


def stated_grid(precision: float, largest: float) -> Grid:
    """The multiples of a user's `precision`, for values up to `largest`."""
    if not isinstance(precision, numbers.Real) or not 0 < float(precision) < math.inf:
        raise ValueError(f"precision is {precision!r}: give a positive number, such as 0.01")
    if largest / float(precision) >= 2**52:
        raise ValueError(
            f"precision {precision} is finer than floats as large as {largest:g} can hold:"
            f" give {largest / 2**51:.1g} or more"
        )
    _, digits, exponent = Decimal(str(precision)).normalize().as_tuple()
    return Grid(int("".join(map(str, digits))), int(exponent))


def times_power_of_ten(values: NDArray[np.float64], exponent: int) -> NDArray[np.float64]:
    """The product, rounded once, as parsing a decimal rounds it."""
    with np.errstate(over="ignore", invalid="ignore"):
        if abs(exponent) <= _EXACT_POWERS:  # Dividing by 100 is right, where 0.01 is no float.
            power = float(10 ** abs(exponent))
            return values * power if exponent >= 0 else values / power
        # Dekker's exact product, with the power as the sum of two floats.
        shift = exponent * 3322 // 1000
        exact = Fraction(10) ** exponent / Fraction(2) ** shift
        high, low = float(exact), float(exact - Fraction(float(exact)))
        fractions, shifts = np.frexp(values)
        (a, b), (c, d), product = _halves(fractions), _halves(high), fractions * high
        error = ((a * c - product) + a * d + b * c) + b * d
        return np.asarray(np.ldexp(product + (error + fractions * low), shifts + shift))


def _halves(number: Any) -> tuple[Any, Any]:
    spread = number * (2.0**27 + 1)
    upper = spread - (spread - number)
    return upper, number - upper
