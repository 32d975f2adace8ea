"""The code for a formula's constants: decimals in the user's units, short if they are round."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np

from kcomplex.coding.coder import Coder, integer_bits, require
from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats

_MOST_DIGITS = 17
_DIGIT_WEIGHTS = (8, 16, 16, 12, 8, 5, 3, 2, 2, *[1] * 9)  # For 0, then for 1 to 17 digits.
_FIRST_WEIGHTS = (30, 18, 12, 10, 8, 7, 6, 5, 4)  # Benford's law.
_LAST_WEIGHTS = (1, 1, 1, 1, 4, 1, 1, 1, 1)  # A last 5 halves the step before it.
_MOST_DECADE = 300
_DENOMINATORS = {1: 12, 2: 6, 3: 2, 4: 1}
_ROUND_ERRORS = 50.0  # A last digit that is worth so many standard errors is no accident.
_SHOWN_STIFFNESS = 400.0  # A printed constant is rounded this many times more finely, in variance.

# The simple exponents, with their weights.
SIMPLE = {
    Fraction(top, bottom): weight * 4096 // (2 + abs(top) // bottom) ** 3
    for bottom, weight in _DENOMINATORS.items()
    for top in range(-12, 13)
    if top and math.gcd(top, bottom) == 1 and (bottom == 1 or abs(top) <= 7)
}
SIMPLE_BITS = {float(each): math.log2(sum(SIMPLE.values()) / SIMPLE[each]) for each in SIMPLE}


def code_simple(coder: Coder, exponent: float = 1.0) -> float:
    """Code one of SIMPLE."""
    known = list(SIMPLE_BITS)
    return known[coder.choice(known.index(exponent), list(SIMPLE.values()))]


def decade_of(size: float) -> int:
    """The power of ten of a number's first digit, with no logarithm to differ between machines."""
    return Decimal(size).adjusted() if math.isfinite(size) else 0


def code_decimal(coder: Coder, decade: int, value: float = 0.0) -> float:
    """Code a float by its shortest decimal. Those whose first digit is at `decade` cost least."""
    figures, own = _figures(value)
    count = coder.choice(len(figures), _DIGIT_WEIGHTS)
    if not count:
        return 0.0
    figures = "1" * count if coder.decoding else figures
    sign, own = "-" * coder.flag(value < 0), decade + coder.integer(own - decade)
    require(abs(own) <= _MOST_DECADE, "a constant is out of range")
    text = str(coder.choice(int(figures[0]) - 1, _FIRST_WEIGHTS) + 1)
    if count > 2:
        text += f"{coder.uniform(int(figures[1:-1]), 10 ** (count - 2)):0{count - 2}}"
    if count > 1:
        text += str(coder.choice(int(figures[-1]) - 1, _LAST_WEIGHTS) + 1)
    return float(f"{sign}{text}e{own + 1 - count}")


def decimal_bits(decade: int, value: float) -> float:
    """The length of `code_decimal`."""
    figures, own = _figures(value)
    bits = math.log2(sum(_DIGIT_WEIGHTS) / _DIGIT_WEIGHTS[len(figures)])
    if figures:
        bits += (
            1 + integer_bits(own - decade) + math.log2(100 / _FIRST_WEIGHTS[int(figures[0]) - 1])
        )
    if len(figures) > 1:
        bits += math.log2(sum(_LAST_WEIGHTS) / _LAST_WEIGHTS[int(figures[-1]) - 1])
    return bits + max(len(figures) - 2, 0) * math.log2(10) if abs(own) <= _MOST_DECADE else math.inf


def _figures(value: float) -> tuple[str, int]:
    """The significant digits, and the power of ten of the first."""
    number = Decimal(repr(float(value)))
    return "".join(map(str, number.as_tuple().digits)).rstrip("0"), number.adjusted()


def like(value: float, other: float) -> float:
    """A value to as many digits as another has, and at least four."""
    return float(f"{value:.{max(len(_figures(other)[0]), 4)}g}")


def roundings(value: float) -> Iterator[float]:
    """0, and the value to ever more digits, of which the last may be a 5."""
    yield 0.0
    for digits in range(_MOST_DIGITS):
        yield (near := float(f"{value:.{digits}e}"))
        if near == value:
            return
        if digits < _MOST_DIGITS - 2:
            half = math.copysign(5, value - near) * 10.0 ** (decade_of(value) - digits - 1)
            yield float(f"{near + half:.{digits + 1}e}")


def rounded(values: Floats, upper: Floats, decades: Sequence[int], shown: bool = False) -> Floats:
    """The decimals for which their own bits, and those that the data loses, are fewest.

    `upper` is the R of the Fisher information. The last constant is rounded first, and the earlier
    ones make up for it. To be `shown`, those that are not plainly round keep a digit more.
    """
    result = np.array(values, np.float64)
    for at in reversed(range(result.size)):
        pivot = abs(float(upper[at, at]))
        moved = upper[at, at + 1 :] @ (result - values)[at + 1 :]
        wanted = float(values[at] - moved / upper[at, at])
        best = _shortest(wanted, pivot, decades[at])
        figures, decade = _figures(best)
        last = 10.0 ** (decade + 1 - len(figures))
        if shown and not (last * pivot > _ROUND_ERRORS if best else abs(wanted) * pivot < 2):
            best = _shortest(wanted, pivot * math.sqrt(_SHOWN_STIFFNESS), decades[at])
        result[at] = best
    return result


def _shortest(value: float, pivot: float, decade: int) -> float:
    best, least = value, math.inf
    for near in roundings(value):
        if (loss := min(abs(near - value) * pivot, 1e100) ** 2 / (2 * LN2)) < least:
            best, least = min((best, least), (near, loss + decimal_bits(decade, near)), key=_bits)
        if loss < 0.01:
            break
    return best


def _bits(choice: tuple[float, float]) -> float:
    return choice[1]
