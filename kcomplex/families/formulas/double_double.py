"""exp, log, sin, cos, tanh and powers that are all but correctly rounded, from IEEE arithmetic.

Good C libraries round correctly too in all but a few cases in a thousand, so these give their very
bits, and the same on every machine. Each number is carried as an unrounded sum of two floats, with
Knuth's exact sum and Dekker's exact product.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from kcomplex.data.steps import exact_product

_LN2 = 0.6931471805599453, 2.3190468138462996e-17
_HALF_PI = 1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33
_LONG_TERMS = 5  # The later terms of a series are too small to need a second float.


class DoubleDouble(NamedTuple):
    """`high` is the float nearest to the sum."""

    high: Any
    low: Any = 0.0

    def plus(self, other: "DoubleDouble") -> "DoubleDouble":
        """The sum."""
        high, low = _exact_sum(self.high, other.high)
        return _exact_sum(high, low + (self.low + other.low))

    def times(self, other: "DoubleDouble") -> "DoubleDouble":
        """The product."""
        high, low = exact_product(self.high, other.high)
        return _exact_sum(high, low + (self.high * other.low + self.low * other.high))

    def over(self, other: "DoubleDouble") -> "DoubleDouble":
        """The quotient."""
        first = self.high / other.high
        return _exact_sum(first, self.plus(other.times(DoubleDouble(-first))).high / other.high)


def _exact_sum(a: Any, b: Any) -> DoubleDouble:
    high = a + b
    taken = high - a
    return DoubleDouble(high, (a - (high - taken)) + (b - taken))


def _series(x: DoubleDouble, divisors: list[int]) -> DoubleDouble:
    """The sum of x^k / divisors[k]."""
    tail = 0.0
    for divisor in divisors[: _LONG_TERMS - 1 : -1]:
        tail = tail * x.high + 1 / divisor
    total = DoubleDouble(tail)
    for divisor in divisors[_LONG_TERMS - 1 :: -1]:
        rest = float(Fraction(1, divisor) - Fraction(1 / divisor))
        total = total.times(x).plus(DoubleDouble(1 / divisor, rest))
    return total


def _exp(x: DoubleDouble) -> DoubleDouble:
    x = DoubleDouble(np.clip(x.high, -800, 800), np.where(np.abs(x.high) < 800, x.low, 0.0))
    twos = np.rint(np.nan_to_num(x.high) / _LN2[0])
    rest = x.plus(DoubleDouble(*_LN2).times(DoubleDouble(-twos)))
    series = _series(rest, [math.factorial(k) for k in range(18)])
    return DoubleDouble(*(np.ldexp(part, twos.astype(np.int32)) for part in series))


def _log(x: Any) -> DoubleDouble:
    fraction, twos = np.frexp(x)
    small = fraction < math.sqrt(0.5)
    fraction, twos = np.where(small, 2 * fraction, fraction), twos - 1.0 * small
    ratio = DoubleDouble(fraction - 1).over(_exact_sum(fraction, 1.0))
    half = ratio.times(_series(ratio.times(ratio), list(range(1, 28, 2))))
    return half.plus(half).plus(DoubleDouble(*_LN2).times(DoubleDouble(twos)))


def exp(x: Any) -> Any:
    """e^x."""
    return _exp(DoubleDouble(x)).high


def log(x: Any) -> Any:
    """The natural logarithm."""
    return np.where(x > 0, _log(x).high, np.where(x == 0, -np.inf, np.nan))


def power(x: Any, exponent: float) -> Any:
    """x^exponent. A negative x needs a whole exponent."""
    size = _exp(_log(np.abs(x)).times(DoubleDouble(exponent))).high
    size = np.where(x == 0, 0.0 if exponent > 0 else np.inf, size)
    return np.where(x < 0, {0.0: 1.0, 1.0: -1.0}.get(exponent % 2, np.nan) * size, size)


def tanh(x: Any) -> Any:
    """The hyperbolic tangent."""
    grown = _exp(DoubleDouble(2 * np.clip(x, -30, 30)))
    return grown.plus(DoubleDouble(-1.0)).over(grown.plus(DoubleDouble(1.0))).high


def sin(x: Any, quarters: int = 0) -> Any:
    """The sine of x and so many quarter turns."""
    turns, rest = np.rint(x / _HALF_PI[0]), DoubleDouble(x)
    for part in _HALF_PI:
        rest = rest.plus(DoubleDouble(part).times(DoubleDouble(-turns)))
    square = rest.times(DoubleDouble(-rest.high, -rest.low))
    sine = rest.times(_series(square, [math.factorial(k) for k in range(1, 22, 2)])).high
    cosine = _series(square, [math.factorial(k) for k in range(0, 22, 2)]).high
    quadrant = (turns + quarters) % 4
    return np.where(quadrant % 2 == 0, sine, cosine) * np.where(quadrant < 2, 1.0, -1.0)


def cos(x: Any) -> Any:
    """The cosine."""
    return sin(x, 1)
