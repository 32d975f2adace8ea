"""`Grid`: whole steps to values and back, alike on any machine."""

import math
import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.typed import Data, Form

MAX_STEPS = 1 << 60  # How far from zero a value may lie, in steps.
_EXACT_POWERS = 22  # Floats hold the powers of ten up to this one.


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
        # The power is taken as the sum of two floats.
        shift = exponent * 3322 // 1000
        exact = Fraction(10) ** exponent / Fraction(2) ** shift
        high, low = float(exact), float(exact - Fraction(float(exact)))
        fractions, shifts = np.frexp(values)
        product, error = exact_product(fractions, high)
        return np.asarray(np.ldexp(product + (error + fractions * low), shifts + shift))


def exact_product(left: Any, right: Any) -> tuple[Any, Any]:
    """The rounded product of two floats, and what the rounding lost, by Dekker's method."""
    (a, b), (c, d), product = _halves(left), _halves(right), left * right
    return product, a * c - product + a * d + b * c + b * d


def _halves(number: Any) -> tuple[Any, Any]:
    spread = number * (2.0**27 + 1)
    upper = spread - (spread - number)
    return upper, number - upper
